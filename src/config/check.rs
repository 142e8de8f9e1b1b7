//! Refuses settings that cannot work, before anything runs.

use super::Config;
use super::sizes::WIDEST_SIZE_RATIO;
use crate::analysis::balance::{LOOSEST_DEFAULT_TOLERANCE, default_tolerance, require_attainable, rounding_residual};
use crate::analysis::tile::checked_counts;
use crate::engine::require_memory;
use crate::error::{Result, require, require_not_negative, require_positive, require_unit};
use crate::model::contact::Law;
use crate::model::packing::MOST_GRAINS;
use crate::model::record::Target;
use crate::model::space::freedoms_per_grain;
use crate::protocol::start::Recipe;
use crate::protocol::{Bearers, Protocol};
use crate::vibration::require_dense_fits;

/// Overlaps beyond this share of a diameter let grains pass through each other.
const DEEPEST_OVERLAP: f64 = 0.4;
/// Within f32, which the engines compute in.
const EXTREME: f64 = 1e30;
const STIFFEST_KT_RATIO: f64 = 1e3;

impl Config {
    /// Returns the grains, and the residual that the run must reach.
    pub(crate) fn check(&self) -> Result<(Recipe, f64)> {
        self.check_ranges()?;
        self.check_shape()?;
        let target = self.units().reduced_target(self.target());
        require_memory(self.n, self.dim, self.is_frictional(), 0)?;
        let recipe = self.recipe();
        let bearers = Bearers::new(self.law, self.dim, &recipe.radii);
        let depth = bearable_overlap(self.law, &bearers, target)?;
        let spread = recipe.largest_diameter() / (2.0 * recipe.radii.iter().copied().fold(f64::INFINITY, f64::min));
        require!(
            spread <= WIDEST_SIZE_RATIO * (1.0 + 1e-9),
            "the largest grain is {spread:.0} times the smallest, and the limit is {WIDEST_SIZE_RATIO}; narrow the sizes"
        );
        let longest_side = self.require_room(&recipe, depth)?;
        let overlap = bearers.overlap_scale(target);
        let periodic = &recipe.shape.periodic[..self.dim];
        let tiling = self.tile.as_ref().map(|counts| checked_counts(counts, periodic, self.n)).transpose()?;
        if self.eig {
            let grains = self.n * tiling.map_or(1, |counts| counts.iter().product());
            let size = grains * freedoms_per_grain(self.dim, self.is_frictional());
            require_dense_fits(size, 4.0, 8.0 * (size as f64).powi(2))?;
        }
        Ok((recipe, tolerance(self.tol, self.is_frictional(), longest_side, overlap)?))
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
        let idle = self.idle_size_settings().join(" and ");
        let sizes = if self.diameters.is_some() { "listed".to_owned() } else { self.distribution.to_string() };
        require!(idle.is_empty(), "{idle} would have no effect on {sizes} sizes; leave it out, or change distribution");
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

fn require_up_to(name: &str, value: f64, most: f64) -> Result<()> {
    require_not_negative(name, value)?;
    require!(value <= most, "{name} is {value:e}; give at most {most:e}");
    Ok(())
}

pub(crate) fn dashpots(gamma_normal: f64, gamma_tangential: f64) -> Result<()> {
    require_up_to("gamma_normal", gamma_normal, EXTREME)?;
    require_up_to("gamma_tangential", gamma_tangential, EXTREME)
}

/// The settings that `pack` and `relax` share.
pub(crate) fn run_settings(
    target: Option<Target>,
    tol: Option<f64>,
    max_steps: u64,
    protocol: Option<Protocol>,
    frictional: bool,
) -> Result<()> {
    match target {
        Some(Target::Pressure(pressure)) => require_positive("pressure", pressure)?,
        Some(Target::VirialPressure(virial)) => require_positive("virial_pressure", virial)?,
        None => {}
    }
    tol.map_or(Ok(()), |tol| require_positive("tol", tol))?;
    require!(tol.is_none_or(|tol| tol < 1.0), "tol is a share of the mean contact force; give less than 1");
    require!(max_steps > 0, "max_steps is 0; give 1 or more");
    require!(
        !(frictional && protocol == Some(Protocol::Quench)),
        "the quench protocol minimises an energy, but frictional forces depend on the path and have none; use \
         `--protocol verlet`, or no friction"
    );
    Ok(())
}

/// The overlap over the diameter at a reduced target, or an error if neither the grains that bear the load nor those of
/// unit size could take it.
pub(crate) fn bearable_overlap(law: Law, bearers: &Bearers, target: Target) -> Result<f64> {
    let overlap = match Bearers::of_unit_size(law).strain(target) {
        usual if usual <= DEEPEST_OVERLAP => usual,
        _ => bearers.strain(target),
    };
    require!(
        overlap <= DEEPEST_OVERLAP,
        "the target pressure means overlaps of about {overlap:.2} diameters, and above {DEEPEST_OVERLAP} grains pass \
         through each other; lower it (P is an overlap scale in units of length, and p is a stress)"
    );
    Ok(overlap)
}

/// The residual to reach in a box with this longest side, at this overlap scale.
pub(crate) fn tolerance(wanted: Option<f64>, frictional: bool, side: f64, overlap: f64) -> Result<f64> {
    let rounding = rounding_residual(side, overlap);
    let default = default_tolerance(frictional, rounding);
    require!(
        default <= LOOSEST_DEFAULT_TOLERANCE,
        "the target pressure means overlaps of {overlap:.1e} diameters, which f64 coordinates cannot resolve in this \
         box; raise it"
    );
    wanted.map_or(Ok(default), |wanted| require_attainable(wanted, rounding).map(|()| wanted))
}
