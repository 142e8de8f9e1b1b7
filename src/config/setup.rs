//! Checks a configuration, once, and turns it into the values that a run needs.

use super::limits::{EXTREME, bearable_overlap, dashpots, require_up_to, run_settings, tolerance};
use super::sizes::WIDEST_SIZE_RATIO;
use super::{Config, OutputFormat};
use crate::analysis::tile::checked_counts;
use crate::engine::{EngineRequest, require_memory};
use crate::error::{Result, require, require_not_negative, require_unit};
use crate::io::{mat, require_format_holds};
use crate::model::grain::{freedoms_per_grain, grain_mass};
use crate::model::packing::{MOST_GRAINS, most_springs};
use crate::model::tolerance::warning_if_raised;
use crate::model::units::Units;
use crate::protocol::random::Random;
use crate::protocol::start::Recipe;
use crate::protocol::{Balance, Bearers, Dashpots, Frame, Route, RunSpec, Start};
use crate::vibration::require_dense_fits;

const STIFFEST_KT_RATIO: f64 = 1e3;

pub(crate) struct Setup {
    /// With any list of diameters read. What is left to ask of it is its identity, and the outputs.
    pub config: Config,
    pub spec: RunSpec,
    pub engine: EngineRequest,
    /// The residual that the result must meet.
    pub tolerance: f64,
    /// For a run that does take place.
    pub warnings: Vec<String>,
}

impl Config {
    /// Refuses settings that cannot work, before anything runs.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let config = self.resolved()?.into_owned();
        config.check_ranges()?;
        config.check_shape()?;
        require_memory(config.n, config.dim, config.is_frictional())?;
        let units = config.units();
        let recipe = config.recipe(&units)?;
        let tolerance = config.tolerance_for(&recipe, &units)?;
        config.check_companions()?;
        let mut warnings = config.warnings(tolerance);
        if self.stated.diameter.is_some() && self.diameter != config.diameter {
            warnings.push("diameter has no effect, since the listed diameters are lengths of their own".into());
        }
        Ok(Setup {
            spec: config.spec(recipe, units, tolerance),
            engine: EngineRequest {
                backend: config.backend,
                adapter: config.adapter.clone(),
                threads: config.threads,
                grains: config.n,
                dim: config.dim,
                friction: config.is_frictional(),
            },
            tolerance,
            warnings,
            config,
        })
    }

    fn units(&self) -> Units {
        let length = self.length_unit();
        Units::new(self.model(), self.dim, length, grain_mass(self.dim, length / 2.0, self.mass, self.mass_by_volume))
    }

    fn recipe(&self, units: &Units) -> Result<Recipe> {
        let mut random = Random::new(self.seed);
        let radii = self.draw_radii(&mut random);
        let spread = radii.iter().copied().fold(0.0, f64::max) / radii.iter().copied().fold(f64::INFINITY, f64::min);
        require!(
            spread <= WIDEST_SIZE_RATIO * (1.0 + 1e-9),
            "the largest grain is {spread:.0} times the smallest, and the limit is {WIDEST_SIZE_RATIO}; narrow the sizes"
        );
        let model = units.reduced_model();
        Ok(Recipe { radii, shape: self.shape(), mass_by_volume: self.mass_by_volume, model, random })
    }

    /// It also refuses a target that the grains cannot bear, or a box that will be too narrow for them.
    fn tolerance_for(&self, recipe: &Recipe, units: &Units) -> Result<f64> {
        let target = units.reduced_target(self.target());
        let bearers = Bearers::new(self.law, self.dim, &recipe.radii);
        let longest_side = self.require_room(recipe, bearable_overlap(self.law, &bearers, target)?)?;
        tolerance(self.tol, recipe.model, longest_side, &bearers, target)
    }

    fn spec(&self, recipe: Recipe, units: Units, tolerance: f64) -> RunSpec {
        let sides = self.fixed_sides.by_axis();
        let radii = self.diameters.as_ref().map(|list| list.iter().map(|diameter| diameter / 2.0).collect());
        let gamma_tangential = if self.is_frictional() { self.gamma_tangential } else { 0.0 };
        RunSpec {
            start: Start::Drawn(recipe.into()),
            route: Route {
                protocol: self.chosen_protocol(),
                descent: self.descent,
                dashpots: Dashpots::reduced(&units, self.gamma_normal, gamma_tangential),
            },
            frame: Frame { units, sides, radii },
            goal: Box::new(Balance {
                units,
                target: Some(self.target()),
                tolerance: Some(tolerance),
                fixed_axes: sides.map(|side| side.is_some()),
                independent_sides: self.independent_sides,
            }),
            max_steps: self.max_steps,
        }
    }

    fn warnings(&self, tolerance: f64) -> Vec<String> {
        let raised = warning_if_raised(tolerance, self.is_frictional()).filter(|_| self.tol.is_none());
        raised.into_iter().chain(self.unused_dynamics().into_iter().map(super::limits::has_no_effect)).collect()
    }

    /// Refuses results that their files could not hold. It leaves other mistakes to [`setup`](Self::setup).
    pub(crate) fn require_format_holds(&self) -> Result<()> {
        require!(
            !self.eig || self.format == OutputFormat::Mat,
            "eig adds its modes to a .mat file; leave out `format`, or find them with the command modes"
        );
        let Ok(config) = self.resolved().and_then(|config| config.check_ranges().map(|()| config)) else {
            return Ok(());
        };
        let Self { n, dim, .. } = *config;
        let copies = self.tile.iter().flatten().try_fold(1usize, |copies, &count| copies.checked_mul(count));
        let grains =
            copies.and_then(|copies| copies.checked_mul(n)).filter(|grains| (n..=MOST_GRAINS).contains(grains));
        let (grains, friction) = (grains.unwrap_or(n), self.is_frictional());
        require_format_holds(&config.path(), grains, dim, most_springs(grains, dim, friction))?;
        if self.save_friction_state {
            mat::require_sidecar_holds(n, dim, most_springs(n, dim, friction))
        } else {
            Ok(())
        }
    }

    /// The tiling and the modes, which are made after the run.
    fn check_companions(&self) -> Result<()> {
        let periodic = &self.walls.map(|wall| !wall)[..self.dim];
        let tiling =
            self.tile.as_ref().map(|counts| checked_counts(counts, periodic, self.n, &self.model())).transpose()?;
        if self.eig {
            let grains = self.n * tiling.map_or(1, |counts| counts.iter().product());
            let size = grains * freedoms_per_grain(self.dim, self.is_frictional());
            require_dense_fits(size, 4.0, 8.0 * (size as f64).powi(2))?;
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        require!((1..=MOST_GRAINS).contains(&self.n), "n is {}; give 1 to {MOST_GRAINS} grains", self.n);
        require!(matches!(self.dim, 2 | 3), "dim is {}; give 2 or 3", self.dim);
        require!(
            self.pressure.is_none() || self.virial_pressure.is_none(),
            "both pressure and virial_pressure are set; give one"
        );
        run_settings(Some(self.target()), self.tol, self.max_steps, self.protocol, self.is_frictional())?;
        self.check_model()?;
        require_not_negative("checkpoint_seconds", self.checkpoint_seconds)?;
        let unused = self.unused_size_settings().join(" and ");
        let sizes = if self.diameters.is_some() { "listed".to_owned() } else { self.distribution.to_string() };
        require!(
            unused.is_empty(),
            "{unused} would have no effect on {sizes} sizes; leave it out, or change distribution"
        );
        let prefix = &self.contact_analysis.file_prefix;
        require!(
            !prefix.contains(['/', '\\', '\0']) && prefix.len() <= 200,
            "file_prefix is {prefix:?}; give a short name without folders, and choose the folder with `out`"
        );
        Ok(())
    }

    /// The numbers that describe the grains and their contacts.
    pub(crate) fn check_model(&self) -> Result<()> {
        for (name, value) in [("stiffness", self.stiffness), ("diameter", self.diameter), ("mass", self.mass)] {
            require_unit(name, value)?;
        }
        let (ratio, least) = (self.size_ratio, WIDEST_SIZE_RATIO.recip());
        require!(
            (least..=WIDEST_SIZE_RATIO).contains(&ratio),
            "size_ratio is {ratio}; give {least} to {WIDEST_SIZE_RATIO}"
        );
        for (name, value, most) in [
            ("friction", self.friction, EXTREME),
            ("number_fraction", self.number_fraction, 1.0),
            ("polydispersity", self.polydispersity, 1.0),
            ("kt_ratio", self.kt_ratio, STIFFEST_KT_RATIO),
        ] {
            require_up_to(name, value, most)?;
        }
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
            let grains = Config { law, stiffness: 400.0, diameter: 2.0, mass: 4.0, ..Config::default() };
            let config = Config { friction: 0.5, gamma_normal: 3.0, gamma_tangential: 5.0, ..grains };
            let Dashpots { normal, tangential } = config.setup().unwrap().spec.route.dashpots;
            let unit = (4.0 * spring_constant).sqrt();
            assert!((normal * unit - 6.0).abs() < 1e-12 && (tangential * unit - 10.0).abs() < 1e-12, "{law}");
        }
    }
}
