//! What a list of materials comes to: the grains of each, their masses, and the constants of every pair.

use std::sync::Arc;

use super::{Config, Material, MaterialPair, Resolution};
use crate::error::{Result, bad_input, require, require_positive, require_unit};
use crate::message::{Key, message};
use crate::model::contact::{Law, Model, Tangential, customary_diameter};
use crate::model::grain::grain_volume;
use crate::model::makeup::{MOST_MATERIALS, Materials, PairConstants};
use crate::model::masses::Masses;
use crate::model::material::Elasticity;
use crate::model::packing::Packing;
use crate::model::record::{Record, Traits};
use crate::protocol::random::Random;

/// Fractions such as three of 0.333 count as a whole.
const SUM_SLACK: f64 = 2e-3;
/// A material that misses its volume fraction by more gets a warning.
const NOTABLE_MISS: f64 = 0.02;
/// The grains from which a material's mean volume is first estimated.
const TRIAL_GRAINS: usize = 4096;

#[derive(Debug, PartialEq)]
pub(super) struct Mixture {
    pub model: Model,
    pub materials: Materials,
    pub traits: Traits,
    pub diameters: Vec<f64>,
    pub median_diameter: f64,
}

/// A material's constants, with those that it takes from the whole.
#[derive(Clone, Copy)]
struct Solid {
    elasticity: Option<Elasticity>,
    stiffness: f64,
    /// μ, μ_r, μ_w and e.
    coefficients: [f64; 4],
}

impl Solid {
    /// K, and Mindlin's ratio if the elastic constants give it.
    fn stiffnesses_with(self, other: Self) -> (f64, Option<f64>) {
        let in_series = 2.0 / (self.stiffness.recip() + other.stiffness.recip());
        let stiffness = if self.stiffness == other.stiffness { self.stiffness } else { in_series };
        (stiffness, self.elasticity.zip(other.elasticity).map(|(own, other)| own.kt_ratio_with(other)))
    }
}

fn in_material<T>(name: &str, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| error.about(format!("the material {name:?}")))
}

impl Config {
    pub(super) fn mixture(&self) -> Option<&Mixture> {
        self.resolution.as_ref()?.mixture.as_deref()
    }

    /// Of resolved settings.
    pub(crate) fn grain_materials(&self) -> Option<Materials> {
        self.mixture().map(|mixture| mixture.materials.clone())
    }

    pub(super) fn resolve_mixture(&mut self) -> Result<Resolution> {
        self.check_names()?;
        self.require_grain_count()?;
        crate::engine::require_memory(self.n(), self.dim, self.is_frictional())?;
        self.hand_down_sizes();
        self.law = Some(self.law.unwrap_or(self.chosen_law()));
        let mut resolution = Resolution::default();
        let samples = self.sample_materials(&mut resolution)?;
        let types: Vec<u32> =
            samples.iter().zip(1..).flat_map(|(sample, own)| std::iter::repeat_n(own, sample.len())).collect();
        resolution.mixture = Some(Arc::new(self.mixture_of(samples.concat(), &types)?));
        Ok(resolution)
    }

    fn check_names(&self) -> Result<()> {
        let count = self.materials.len();
        require!((1..=MOST_MATERIALS).contains(&count), "there are {count} materials", "give 1 to {MOST_MATERIALS}");
        for (place, Material { name, .. }) in self.materials.iter().enumerate() {
            let is_new = self.materials[..place].iter().all(|earlier| earlier.name != *name);
            require!(
                !name.is_empty() && is_new,
                format!("material {} has no name of its own", place + 1),
                "give it one"
            );
        }
        for (place, MaterialPair { materials, .. }) in self.pairs.iter().enumerate() {
            let is_known = |name: &String| self.materials.iter().any(|own| own.name == *name);
            require!(
                materials.len() == 2 && materials.iter().all(is_known),
                format!("pair {} has the materials {materials:?}", place + 1),
                "give two of the names that are listed"
            );
            require!(
                self.pair_named(&materials[0], &materials[1]).count() == 1,
                "the pair {materials:?} is listed twice",
                "join the two"
            );
        }
        Ok(())
    }

    fn pair_named(&self, first: &str, second: &str) -> impl Iterator<Item = &MaterialPair> {
        self.pairs.iter().filter(move |pair| pair.materials == [first, second] || pair.materials == [second, first])
    }

    fn volume_fractions(&self) -> Result<Vec<f64>> {
        let of = |Material { name, volume_fraction, .. }: &Material| {
            let fraction = volume_fraction.ok_or_else(|| {
                bad_input!("the material {name:?} has no volume_fraction", "give its share of the solids")
            })?;
            in_material(name, require_positive("volume_fraction", fraction)).map(|()| fraction)
        };
        let fractions = self.materials.iter().map(of).collect::<Result<Vec<f64>>>()?;
        let sum: f64 = fractions.iter().sum();
        require!(
            (sum - 1.0).abs() <= SUM_SLACK,
            "the volume fractions of the materials add up to {sum:.4}",
            "make it 1"
        );
        Ok(fractions.into_iter().map(|fraction| fraction / sum).collect())
    }

    /// The diameters of each material's grains.
    fn sample_materials(&mut self, resolution: &mut Resolution) -> Result<Vec<Vec<f64>>> {
        let fractions = self.volume_fractions()?;
        let whole = Config { materials: Vec::new(), ..self.clone() };
        let volume_of = |sample: &Vec<f64>| sample.iter().map(|size| grain_volume(whole.dim, size / 2.0)).sum::<f64>();
        let mut counts = vec![TRIAL_GRAINS; fractions.len()];
        let mut samples = Vec::new();
        for is_trial in [true, false] {
            // A stream of its own, since that of the seed itself places the grains.
            let random = &mut Random::new(!whole.seed);
            samples.clear();
            for (material, &count) in self.materials.iter_mut().zip(&counts) {
                let name = material.name.clone();
                let (sample, own) = in_material(&name, material.sample(count, &whole, random))?;
                let warnings = own.warnings.into_iter().chain(own.shortage.filter(|_| !is_trial));
                for warning in warnings.map(|warning| message!("the material {name:?}: ", warning)) {
                    resolution.warnings.extend((!resolution.warnings.contains(&warning)).then_some(warning));
                }
                samples.push(sample);
            }
            if is_trial {
                let numbers: Vec<f64> =
                    samples.iter().zip(&fractions).map(|(sample, fraction)| fraction / volume_of(sample)).collect();
                counts = self.counts_in_proportion(&numbers)?;
            }
        }
        let volume: f64 = samples.iter().map(volume_of).sum();
        for ((Material { name, .. }, sample), wanted) in self.materials.iter().zip(&samples).zip(fractions) {
            let found = volume_of(sample) / volume;
            if (found - wanted).abs() > NOTABLE_MISS {
                resolution.warnings.push(message!(
                    "the material {name:?} has {found:.3} of the volume, not {wanted:.3}; more grains come closer"
                ));
            }
        }
        Ok(samples)
    }

    fn counts_in_proportion(&self, numbers: &[f64]) -> Result<Vec<usize>> {
        let total: f64 = numbers.iter().sum();
        let up_to = |end: usize| (self.n() as f64 * numbers[..end].iter().sum::<f64>() / total).round() as usize;
        let count = |(place, Material { name, .. }): (usize, &Material)| {
            let own = up_to(place + 1) - up_to(place);
            require!(
                own > 0,
                format!("none of the {} grains would be of the material {name:?}", self.n()),
                message!("give an ", Key("n"), format!(" of {} or more", (total / numbers[place]).ceil()))
            );
            Ok(own)
        };
        self.materials.iter().enumerate().map(count).collect()
    }

    fn solid(&self, material: &Material) -> Result<Solid> {
        let youngs_modulus = material.youngs_modulus.or(self.youngs_modulus);
        let elasticity = Elasticity::given(youngs_modulus, material.poisson_ratio.or(self.poisson_ratio))?;
        let stiffness = material.stiffness.or(self.stiffness);
        require!(
            elasticity.is_some() == self.is_elastic(),
            "it has no youngs_modulus, but another material has",
            "give one to all"
        );
        require!(
            elasticity.is_none()
                || (stiffness.is_none()
                    && self.chosen_law() == self.law.unwrap_or(Law::Hertz)
                    && self.kt_ratio.is_none()
                    && self.mindlin != Some(false)),
            "youngs_modulus gives the laws of Hertz and Mindlin, and their stiffnesses",
            "leave out law, stiffness, kt_ratio and mindlin"
        );
        let stiffness = elasticity.map(Elasticity::stiffness).or(stiffness).unwrap_or(self.stiffness());
        require_unit("stiffness", stiffness)?;
        let coefficients = [
            material.friction.unwrap_or(self.friction),
            material.rolling_friction.or(self.rolling_friction).unwrap_or(0.0),
            material.twisting_friction.or(self.twisting_friction).unwrap_or(0.0),
            material.restitution.or(self.restitution).unwrap_or(1.0),
        ];
        Ok(Solid { elasticity, stiffness, coefficients })
    }

    /// For these grains, whose types count from 1.
    fn mixture_of(&self, diameters: Vec<f64>, types: &[u32]) -> Result<Mixture> {
        let solids =
            self.materials.iter().map(|own| in_material(&own.name, self.solid(own))).collect::<Result<Vec<Solid>>>()?;
        let count = solids.len();
        let stray = types.iter().find(|&&own| !(1..=count as u32).contains(&own));
        require!(
            stray.is_none(),
            format!("a grain has the type {}", stray.unwrap_or(&0)),
            "count the {count} materials from 1"
        );
        let grains =
            || diameters.iter().zip(types).map(|(size, &own)| (grain_volume(self.dim, size / 2.0), own as usize - 1));
        // The grains bear the load in series, so this K gives about the mean overlap.
        let compliance = grains().map(|(volume, own)| volume / solids[own].stiffness).sum::<f64>();
        let is_uniform = solids.iter().all(|solid| solid.stiffness == solids[0].stiffness);
        let stiffness =
            if is_uniform { solids[0].stiffness } else { grains().map(|grain| grain.0).sum::<f64>() / compliance };
        let law = self.chosen_law();
        let kt_ratio = solids[0].elasticity.map_or(self.kt_ratio(), Elasticity::kt_ratio);
        let is_mindlin = self.is_elastic() || self.mindlin();
        let constants = |place: usize| {
            let [first, second] = [place / count, place % count];
            let given = self
                .pair_named(&self.materials[first].name, &self.materials[second].name)
                .next()
                .cloned()
                .unwrap_or_default();
            let (own_stiffness, own_ratio) = solids[first].stiffnesses_with(solids[second]);
            let share = given.stiffness.unwrap_or(own_stiffness) / stiffness;
            let tangential = given.kt_ratio.or(own_ratio).map_or(1.0, |ratio| ratio / kt_ratio)
                * if is_mindlin { 1.0 } else { share };
            let mixed = |kind: usize, given: Option<f64>| {
                let [own, other] = [first, second].map(|material| solids[material].coefficients[kind]);
                given.unwrap_or(if own == other { own } else { (own * other).sqrt() })
            };
            PairConstants {
                stiffness: share,
                tangential,
                friction: mixed(0, given.friction),
                rolling: mixed(1, given.rolling_friction),
                twisting: mixed(2, given.twisting_friction),
                restitution: mixed(3, given.restitution),
            }
        };
        let names = self.materials.iter().map(|own| own.name.clone()).collect();
        let materials = Materials::new(names, (0..count * count).map(constants).collect(), types)?;
        let constant =
            || Tangential::from_ratio(kt_ratio, law, stiffness, customary_diameter(diameters.iter().copied()));
        let tangential = if is_mindlin { Tangential::Mindlin(kt_ratio) } else { constant() };
        let model = materials.bounding(Model { law, stiffness, ..self.model_with(tangential) }).checked()?;
        let poisson_ratio = solids[0].elasticity.and(self.materials[0].poisson_ratio.or(self.poisson_ratio));
        let traits = Traits { masses: self.masses_of(grains())?, poisson_ratio, ..Traits::default() };
        let median_diameter = *diameters.clone().select_nth_unstable_by(diameters.len() / 2, f64::total_cmp).1;
        Ok(Mixture { model, materials, traits, diameters, median_diameter })
    }

    /// Of grains with these volumes and materials.
    fn masses_of(&self, grains: impl Iterator<Item = (f64, usize)>) -> Result<Masses> {
        let densities: Vec<f64> = self.materials.iter().filter_map(|own| own.density.or(self.density)).collect();
        if densities.is_empty() {
            return Ok(Masses::by_rule(self.mass(), self.mass_by_volume()));
        }
        require!(densities.len() == self.materials.len(), "only some materials have a density", "give one to all");
        require!(self.mass.is_none(), "the densities give the masses", message!("leave out ", Key("mass")));
        densities.iter().try_for_each(|&density| require_unit("density", density))?;
        Ok(Masses::Listed(grains.map(|(volume, own)| volume * densities[own]).collect()))
    }
}

impl Record {
    /// The same grains, of the `materials` and with the contact model that these settings give. `types` has the place
    /// of each grain's material in that list, from 1.
    pub fn with_materials(&self, config: &Config, types: &[u32]) -> Result<Self> {
        let grains = self.packing.len();
        require!(
            grains > 0 && types.len() == grains,
            format!("there are {} types for {grains} grains", types.len()),
            "give one for each"
        );
        let config = Config { dim: self.packing.space.dim, ..config.clone() };
        config.check_names()?;
        let diameters = self.packing.radii.iter().map(|radius| 2.0 * radius).collect();
        let Mixture { model, materials, traits, .. } = config.mixture_of(diameters, types)?;
        model.require_fits(config.dim)?;
        let mut packing = Packing { model, springs: Default::default(), ..self.packing.clone() };
        packing.makeup.materials = Some(materials);
        let mut record = self.with_packing(packing).with_traits(traits);
        record.weigh();
        Ok(record)
    }
}
