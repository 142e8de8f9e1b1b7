//! Checks a configuration, once, and turns it into the values that a run needs.

use super::limits::{EXTREME, bearable_overlap, dashpots, require_up_to, run_settings, tolerance};
use super::sizes::WIDEST_SIZE_RATIO;
use super::{Config, OutputFormat, Resolution};
use crate::analysis::tile::checked_counts;
use crate::engine::{EngineRequest, require_memory};
use crate::error::{Result, require, require_not_negative, require_unit};
use crate::io::{mat, require_format_holds};
use crate::message::{Key, Message, message};
use crate::model::contact::Tangential;
use crate::model::grain::freedoms_per_grain;
use crate::model::makeup::Makeup;
use crate::model::masses::Masses;
use crate::model::packing::{MOST_GRAINS, most_springs};
use crate::model::record::Target;
use crate::model::record::no_masses;
use crate::model::tolerance::warning_if_raised;
use crate::model::units::Units;
use crate::protocol::random::Random;
use crate::protocol::start::Recipe;
use crate::protocol::swap::USUAL_ROUNDS;
use crate::protocol::{
    Balance, DEFAULT_INERTIAL_NUMBER, Dashpots, Fraction, Frame, Margins, Protocol, Route, RunSpec, Start,
    TypicalGrain, floor_strain,
};
use crate::vibration::require_dense_fits;

const STEEPEST_SIZES: f64 = 20.0;
const STIFFEST_KT_RATIO: f64 = 1e3;
/// The overlap over the diameter on the floor of a bed.
const DEEPEST_IN_BED: f64 = 0.03;

pub(crate) struct Setup {
    /// With any list of diameters read. What is left to ask of it is its identity, and the outputs.
    pub config: Config,
    pub spec: RunSpec,
    pub engine: EngineRequest,
    /// The residual that the result must meet. At a packing fraction, the default depends on the pressure that results.
    pub tolerance: Option<f64>,
    /// For a run that does take place.
    pub warnings: Vec<Message>,
}

impl Config {
    /// Refuses settings that cannot work, before anything runs.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let config = self.resolved()?.into_owned();
        config.check_ranges()?;
        config.check_shape()?;
        require_memory(config.n(), config.dim, config.is_frictional())?;
        let units = config.units();
        let recipe = config.recipe(&units)?;
        config.check_swap(&recipe)?;
        let tolerance = config.tolerance_for(&recipe, &units)?;
        config.check_companions()?;
        Ok(Setup {
            warnings: config.warnings(tolerance),
            spec: config.spec(recipe, units, tolerance)?,
            engine: EngineRequest {
                backend: config.backend,
                adapter: config.adapter.clone(),
                threads: config.threads,
                grains: config.n(),
                dim: config.dim,
                friction: config.is_frictional(),
            },
            tolerance,
            config,
        })
    }

    fn units(&self) -> Units {
        let length = self.length_unit();
        Units::new(self.model(), self.dim, length, self.traits().masses.at_radius(self.dim, length / 2.0))
    }

    fn recipe(&self, units: &Units) -> Result<Recipe> {
        let mut random = Random::new(self.seed);
        let radii = self.draw_radii(&mut random);
        let spread = radii.iter().copied().fold(0.0, f64::max) / radii.iter().copied().fold(f64::INFINITY, f64::min);
        require!(
            spread <= WIDEST_SIZE_RATIO * (1.0 + 1e-9),
            "the largest grain is {spread:.2e} times the smallest, and the limit is {WIDEST_SIZE_RATIO}",
            "narrow the sizes"
        );
        let model = units.reduced_model();
        let masses = match self.traits().masses {
            Masses::ByVolume(_) => Masses::ByVolume(1.0),
            Masses::Listed(masses) => Masses::Listed(masses.iter().map(|mass| mass / units.mass).collect()),
            _ => Masses::Unstated,
        };
        let makeup = Makeup { materials: self.grain_materials(), ..Makeup::default() };
        let mut recipe = Recipe { radii, shape: self.shape(), masses, makeup, model, random };
        if let Some(gravity) = self.gravity {
            recipe.makeup.gravity = gravity;
            recipe.makeup.weights =
                recipe.grain_masses().iter().map(|mass| mass * units.mass * gravity / units.force()).collect();
        }
        Ok(recipe)
    }

    fn check_swap(&self, recipe: &Recipe) -> Result<()> {
        if self.protocol != Some(Protocol::Swap) {
            return Ok(());
        }
        require!(
            self.target().is_some(),
            "`swap` works under a pressure",
            "give one, and no packing fraction or gravity"
        );
        require!(self.materials.is_empty(), "`swap` would move sizes from one material to another", "use one material");
        require!(self.swap_rounds != Some(0), message!(Key("swap_rounds"), " is 0"), "give 1 or more");
        let mut sizes = recipe.radii.clone();
        sizes.sort_by(f64::total_cmp);
        sizes.dedup();
        require!(
            sizes.len() > 2,
            "`swap` moves each size to its neighbour in rank, but there are only one or two sizes",
            message!("give ", Key("distribution").set_to("power"), " or another continuous one")
        );
        Ok(())
    }

    fn check_bed(&self, recipe: &Recipe) -> Result<()> {
        if self.is_elastic() && self.traits().masses == Masses::Unstated {
            return Err(no_masses());
        }
        require!(
            recipe.model.restitution < 1.0,
            "grains that lose no energy in a collision never land",
            message!("give a ", Key("restitution"), " below 1")
        );
        let jammed = recipe.jammed_box(0.0);
        self.require_room(recipe, &jammed)?;
        let typical_grain = TypicalGrain::new(self.law(), self.dim, &recipe.radii);
        let overlap = floor_strain(&typical_grain, &recipe.makeup.weights, jammed.floor_area());
        require!(
            overlap <= DEEPEST_IN_BED,
            "the weight of the bed would press the grains on its floor {overlap:.2e} diameters into each other, and as they land they would pass through each other",
            message!("lower ", Key("gravity"), ", or give stiffer grains")
        );
        let floor_stress = Target::VirialPressure(recipe.makeup.weights.iter().sum::<f64>() / jammed.floor_area());
        tolerance(
            self.tol,
            recipe.model,
            jammed.longest_side() * recipe.makeup.stiffest_pair(),
            &typical_grain,
            floor_stress,
        )
        .map(drop)
    }

    /// It also refuses a target that the grains cannot bear, or a box that will be too narrow for them.
    fn tolerance_for(&self, recipe: &Recipe, units: &Units) -> Result<Option<f64>> {
        let Some(target) = self.target().map(|target| units.reduced_target(target)) else {
            if self.is_bed() {
                self.check_bed(recipe)?;
            }
            self.packing_fraction
                .iter()
                .try_for_each(|&fraction| self.require_room(recipe, &recipe.box_at(fraction)))?;
            return Ok(self.tol);
        };
        let typical_grain = TypicalGrain::new(self.law(), self.dim, &recipe.radii);
        let jammed = recipe.jammed_box(bearable_overlap(&typical_grain, target)?);
        self.require_room(recipe, &jammed)?;
        tolerance(self.tol, recipe.model, jammed.longest_side() * recipe.makeup.stiffest_pair(), &typical_grain, target)
            .map(Some)
    }

    fn spec(&self, recipe: Recipe, units: Units, tolerance: Option<f64>) -> Result<RunSpec> {
        let sides = self.fixed_sides.by_axis();
        let radii = self.listed_diameters().map(|list| list.iter().map(|diameter| diameter / 2.0).collect());
        let gamma_tangential = if self.is_frictional() { self.gamma_tangential } else { 0.0 };
        let protocol = self.chosen_protocol();
        let dashpots = Dashpots::reduced(&units, self.gamma_normal, gamma_tangential);
        let route = Route {
            protocol,
            descent: self.descent,
            swap_rounds: self.swap_rounds.unwrap_or(USUAL_ROUNDS),
            floor_area: self.is_bed().then(|| recipe.box_at(1.0).floor_area()),
            dashpots,
            inertial_number: self.inertial_number.unwrap_or(DEFAULT_INERTIAL_NUMBER),
        };
        let max_steps = self.max_steps;
        let frame = Frame { units, sides, radii };
        let fixed_axes = sides.map(|side| side.is_some());
        let Self { independent_sides, shear_stabilized, .. } = *self;
        let target = self.target();
        let in_box = Balance::in_fixed_box(units, tolerance);
        let balance = Balance { target, fixed_axes, independent_sides, shear_stabilized, ..in_box };
        let Some(fraction) = self.packing_fraction else {
            return Ok(RunSpec { start: Start::Drawn(recipe.into()), route, frame, balance, margins: None, max_steps });
        };
        let packing = frame.restore(recipe.scattered_for(fraction, protocol));
        let margins = Some(Margins::new(Fraction::new(fraction, balance, &packing)?, &packing, protocol));
        let frame = Frame { sides: [None; 3], ..frame };
        Ok(RunSpec { start: Start::Given(packing.into()), route, frame, balance, margins, max_steps })
    }

    fn warnings(&self, tolerance: Option<f64>) -> Vec<Message> {
        let raised =
            tolerance.filter(|_| self.tol.is_none()).and_then(|own| warning_if_raised(own, self.is_frictional()));
        let unused = self.unused_dynamics().into_iter().map(super::limits::has_no_effect);
        let Resolution { warnings, shortage, .. } = self.resolution();
        raised.into_iter().chain(unused).map(Message::from).chain(warnings).chain(shortage).collect()
    }

    /// Refuses results that their files could not hold. It leaves other mistakes to [`setup`](Self::setup).
    pub(crate) fn require_format_holds(&self) -> Result<()> {
        require!(
            !self.eig || self.format == OutputFormat::Mat,
            "eig adds its modes to a .mat file",
            message!("leave out ", Key("format"), ", or find them with the command modes")
        );
        let Ok(config) = self.resolved().and_then(|config| config.check_ranges().map(|()| config)) else {
            return Ok(());
        };
        let n = config.n();
        let dim = config.dim;
        let copies = self.tile.iter().flatten().try_fold(1usize, |copies, &count| copies.checked_mul(count));
        let grains =
            copies.and_then(|copies| copies.checked_mul(n)).filter(|grains| (n..=MOST_GRAINS).contains(grains));
        let grains = grains.unwrap_or(n);
        let friction = self.is_frictional();
        require_format_holds(&config.path(), grains, dim, most_springs(grains, dim, friction))?;
        if self.save_friction_state {
            mat::require_sidecar_holds(n, dim, most_springs(n, dim, friction))
        } else {
            Ok(())
        }
    }

    /// The files that are made after the run.
    fn check_companions(&self) -> Result<()> {
        require_not_negative("gap", self.gap)?;
        require!(self.no_overlap || self.gap == 0.0, "gap is the room that no_overlap leaves", "set that too");
        if self.deform != Default::default() {
            self.deform.loading(self.dim, self.walls.map(|wall| !wall))?;
        }
        let periodic = &self.walls.map(|wall| !wall)[..self.dim];
        let tiling =
            self.tile.as_ref().map(|counts| checked_counts(counts, periodic, self.n(), &self.model())).transpose()?;
        if self.eig {
            let grains = self.n() * tiling.map_or(1, |counts| counts.iter().product());
            let size = grains * freedoms_per_grain(self.dim, self.is_frictional());
            require_dense_fits(size, 4.0, 8.0 * (size as f64).powi(2))?;
        }
        Ok(())
    }

    pub(super) fn require_grain_count(&self) -> Result<()> {
        require!((1..=MOST_GRAINS).contains(&self.n()), format!("n is {}", self.n()), "give 1 to {MOST_GRAINS} grains");
        Ok(())
    }

    fn check_fraction(&self) -> Result<()> {
        super::limits::packing_fraction(self.packing_fraction, self.target().is_some())?;
        if self.packing_fraction.is_some() {
            require!(
                !self.independent_sides,
                "independent sides move to reach a pressure",
                "give one, not a packing fraction"
            );
            require!(
                self.protocol != Some(Protocol::Anneal),
                "`anneal` cools the grains under a pressure",
                "at a packing fraction use `quench` or `verlet`"
            );
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        self.require_grain_count()?;
        require!(
            (self.youngs_modulus.is_none() && self.materials.is_empty())
                || self.pressure.or(self.virial_pressure).or(self.packing_fraction).or(self.gravity).is_some(),
            "a material has no default pressure",
            message!("give a stress as ", Key("virial_pressure"), ", or a ", Key("packing_fraction"))
        );
        self.check_fraction()?;
        self.check_void_ratio()?;
        super::limits::inertial_number(self.inertial_number)?;
        require!(
            self.pressure.is_none() || self.virial_pressure.is_none(),
            "both pressure and virial_pressure are set",
            "give one"
        );
        self.check_model()?;
        run_settings(self.target(), self.tol, self.max_steps, self.protocol, self.is_frictional())?;
        require_not_negative("checkpoint_seconds", self.checkpoint_seconds)?;
        self.require_sizes_used()?;
        let prefix = &self.contact_analysis.file_prefix;
        require!(
            !prefix.contains(['/', '\\', '\0']) && prefix.len() <= 200,
            "file_prefix is {prefix:?}",
            message!("give a short name without folders, and choose the folder with ", Key("out"))
        );
        Ok(())
    }

    pub(super) fn require_sizes_used(&self) -> Result<()> {
        let unused = self.unused_size_settings().join(" and ");
        let sizes = if self.diameters.is_some() { "listed".to_owned() } else { self.distribution.to_string() };
        require!(
            unused.is_empty(),
            "{unused} would have no effect on {sizes} sizes",
            "leave it out, or change distribution"
        );
        Ok(())
    }

    /// The numbers that describe the grains and their contacts.
    pub(crate) fn check_model(&self) -> Result<()> {
        self.checked_law()?;
        for (name, value) in [("stiffness", self.stiffness()), ("diameter", self.diameter()), ("mass", self.mass())] {
            require_unit(name, value)?;
        }
        let power = self.size_exponent.unwrap_or_default();
        require!(
            power.abs() <= STEEPEST_SIZES,
            message!(Key("size_exponent"), " is {power:?}"),
            "give -{STEEPEST_SIZES} to {STEEPEST_SIZES}"
        );
        let ratio = self.size_ratio;
        let least = WIDEST_SIZE_RATIO.recip();
        require!(
            (least..=WIDEST_SIZE_RATIO).contains(&ratio),
            "size_ratio is {ratio:?}",
            "give {least} to {WIDEST_SIZE_RATIO}"
        );
        for (name, value, most) in [
            ("friction", self.friction, EXTREME),
            ("number_fraction", self.number_fraction, 1.0),
            ("polydispersity", self.polydispersity, 1.0),
            ("kt_ratio", self.kt_ratio(), STIFFEST_KT_RATIO),
        ] {
            require_up_to(name, value, most)?;
        }
        if self.materials.is_empty() {
            self.model_with(Tangential::Mindlin(1.0)).checked()?;
        }
        self.model().require_fits(self.dim)?;
        dashpots(self.gamma_normal, self.gamma_tangential)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::contact::Law;

    /// A rate γ is a dashpot of γ M/2, whose unit is the root of M times the spring constant.
    #[test]
    fn rates_become_dashpots() {
        for (law, spring_constant) in [(Law::Hooke, 400.0), (Law::Hertz, 800.0), (Law::Harmonic, 100.0f64)] {
            let grains = Config {
                law: Some(law),
                stiffness: Some(400.0),
                diameter: Some(2.0),
                mass: Some(4.0),
                ..Config::default()
            };
            let config = Config { friction: 0.5, gamma_normal: 3.0, gamma_tangential: 5.0, ..grains };
            let Dashpots { normal, tangential } = config.setup().unwrap().spec.route.dashpots;
            let unit = (4.0 * spring_constant).sqrt();
            assert!((normal * unit - 6.0).abs() < 1e-12 && (tangential * unit - 10.0).abs() < 1e-12, "{law}");
        }
    }
}
