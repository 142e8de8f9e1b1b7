//! The contact model and the masses of a packing that is being read.

use super::Draft;
use crate::error::{Result, require, require_unit};
use crate::io::ReadOptions;
use crate::io::reading::Source;
use crate::message::{Key, message};
use crate::model::contact::{DEFAULT_KT_RATIO, DEFAULT_STIFFNESS, Law, Model, Tangential, customary_diameter};
use crate::model::grain::grain_volume;
use crate::model::masses::Masses;
use crate::model::material::{Elasticity, agrees, mass_at_unit_diameter, mindlin_ratio};
use crate::model::record::Record;
use crate::support::number::printf_g;

/// Masses this close are equal but for the rounding of their densities.
const EQUAL: f64 = 1e-12;

impl Draft {
    pub(super) fn model(&mut self, options: &ReadOptions) -> Result<Model> {
        let elasticity = Elasticity::given(options.youngs_modulus, options.poisson_ratio)?;
        require!(
            elasticity.is_none() || (options.stiffness.is_none() && matches!(options.law, None | Some(Law::Hertz))),
            message!(Key("youngs_modulus"), " selects Hertz's law and its stiffness"),
            message!("leave out ", Key("law"), " and ", Key("stiffness"))
        );
        let given_law = options.law.or(elasticity.map(|_| Law::Hertz));
        let law = self.prefer("law", given_law, self.law).unwrap_or_default();
        self.reading.note("law", law, Source::of(given_law.is_some(), self.law.is_some()));
        let stated_exponent = self.exponent.filter(|_| Some(law) == self.law);
        let exponent = self.prefer("exponent", options.exponent, stated_exponent);
        let source = Source::of(options.exponent.is_some(), stated_exponent.is_some());
        exponent.into_iter().for_each(|exponent| self.reading.note("exponent", exponent, source));
        let law = exponent.map_or(Ok(law), |exponent| law.with_exponent(exponent))?;
        let given_stiffness = options.stiffness.or(elasticity.map(Elasticity::stiffness));
        let stiffness = self.prefer("stiffness", given_stiffness, self.stiffness).unwrap_or(DEFAULT_STIFFNESS);
        self.reading.note("stiffness", stiffness, Source::of(given_stiffness.is_some(), self.stiffness.is_some()));
        let is_material_kept = Some(law) == self.law && Some(stiffness) == self.stiffness && law == Law::Hertz;
        let own_ratio =
            is_material_kept.then(|| self.poisson_ratio.or_else(|| stated_poisson_ratio(&self.origin.config)));
        self.poisson_ratio =
            options.poisson_ratio.or(own_ratio.flatten().filter(|ratio| *ratio > -1.0 && *ratio <= 0.5));
        let warnings = self.warnings.len();
        let coefficient = self.prefer("friction", options.friction, self.friction).unwrap_or(0.0);
        if options.is_friction_of_test {
            self.warnings.truncate(warnings);
        }
        self.reading.note("friction", coefficient, Source::of(options.friction.is_some(), self.friction.is_some()));
        let frictionless = Model::new(law, stiffness);
        if coefficient == 0.0 && options.wall_friction.or(self.extensions.coefficients.wall).is_none() {
            return self.with_coefficients(frictionless, Tangential::Constant(0.0), options);
        }
        let mindlin = elasticity.map(|elasticity| Tangential::Mindlin(elasticity.kt_ratio()));
        let of_material = self.poisson_ratio.map(|ratio| Tangential::Mindlin(mindlin_ratio(ratio)));
        let tangential = self.prefer("poisson_ratio", mindlin, self.tangential).or(of_material).unwrap_or_else(|| {
            let diameter = customary_diameter(self.radii.iter().map(|radius| 2.0 * radius));
            Tangential::from_ratio(DEFAULT_KT_RATIO, law, stiffness, diameter)
        });
        let source = Source::of(mindlin.is_some(), self.tangential.or(of_material).is_some());
        self.reading.note(crate::io::notes::tangential_key(tangential), tangential.value(), source);
        self.with_coefficients(frictionless, tangential, options)
    }

    /// Gives the record the masses of the options, or else those of the file.
    pub(super) fn weigh(&mut self, record: &mut Record, options: &ReadOptions) -> Result<()> {
        let dim = record.packing.space.dim;
        let rule = Masses::by_rule(self.mass.unwrap_or(1.0), self.mass_by_volume);
        record.masses = rule.clone();
        let listed = self.listed_masses(dim);
        let is_stated = self.mass.is_some() || !listed.is_empty();
        let is_near = |mass: f64, other: f64| (mass - other).abs() <= EQUAL * other;
        let are_all = |other: f64| listed.iter().all(|&mass| is_near(mass, other));
        let follows_rule = || listed.iter().zip(record.grain_masses()).all(|(&mass, ruled)| agrees(mass, ruled));
        // A data file of 0.1.0 has the rule in its title, and densities that give unit masses.
        if !(are_all(1.0) || (self.mass.is_some() && follows_rule())) {
            record.masses = if are_all(listed[0]) { Masses::Equal(listed[0]) } else { Masses::Listed(listed) };
        }
        let is_given = options.mass.is_some() || options.mass_by_volume || options.density.is_some();
        if is_given {
            let stated = record.grain_masses().collect::<Vec<f64>>();
            record.masses = given_rule(options, dim, &rule)?;
            let differs = record.grain_masses().zip(&stated).any(|(mass, &stated)| !agrees(mass, stated));
            if differs && stated.iter().any(|&mass| mass != 1.0) {
                let key = if options.density.is_some() { "density" } else { "mass" };
                self.warnings.push(message!(Key(key), " overrides the masses in the file"));
            }
        }
        require_unit("the mass", record.masses.scale())?;
        self.reading.note("masses", describe_masses(record), Source::of(is_given, is_stated));
        Ok(())
    }

    /// One for each grain, or none.
    fn listed_masses(&mut self, dim: usize) -> Vec<f64> {
        let volume = |radius: f64| grain_volume(if self.weighs_spheres { 3 } else { dim }, radius);
        let mut masses = std::mem::take(&mut self.masses);
        if masses.is_empty() {
            masses =
                self.densities.iter().zip(&self.radii).map(|(density, &radius)| density * volume(radius)).collect();
        }
        let Some(grain) = masses.iter().position(|&mass| require_unit("", mass).is_err()) else { return masses };
        self.warnings.push(message!(
            format!(
                "{} has no usable mass, so none of the file's masses are taken; mend it, or give ",
                self.place(grain)
            ),
            Key("density")
        ));
        Vec::new()
    }
}

/// The files of 0.2.0 name their material in their configuration alone.
fn stated_poisson_ratio(config: &str) -> Option<f64> {
    let value = config.split_once("poisson_ratio:")?.1.split([',', ')']).next()?;
    value.trim().trim_start_matches("Some(").parse().ok()
}

/// What the options leave open stays as in the file's own rule.
fn given_rule(options: &ReadOptions, dim: usize, own: &Masses) -> Result<Masses> {
    let Some(density) = options.density else {
        let mass = options.mass.unwrap_or(own.scale());
        return Ok(if options.mass_by_volume || own.is_by_volume() {
            Masses::ByVolume(mass)
        } else {
            Masses::Equal(mass)
        });
    };
    require!(
        options.mass.is_none(),
        message!(Key("density"), " gives the masses"),
        message!("leave out ", Key("mass"))
    );
    mass_at_unit_diameter(dim, density).map(Masses::ByVolume)
}

fn describe_masses(record: &Record) -> String {
    let (least, most) =
        record.grain_masses().fold((f64::INFINITY, 0.0f64), |(least, most), mass| (least.min(mass), most.max(mass)));
    let kind = if record.masses.is_by_volume() { "by volume" } else { "each its own" };
    if least == most {
        format!("all {}", printf_g(least, 6))
    } else {
        format!("{kind}, {} to {}", printf_g(least, 6), printf_g(most, 6))
    }
}
