//! Refuses settings that cannot work, before anything runs.

use super::Config;
use crate::analysis::balance::{default_tolerance, rounding_residual};
use crate::error::{Result, require, require_not_negative, require_positive};
use crate::packing::MOST_GRAINS;
use crate::protocol::start::Recipe;
use crate::protocol::{Protocol, overlap_scale};

/// Overlaps beyond this share of a diameter let grains pass through each other.
const DEEPEST_OVERLAP: f64 = 0.4;
/// Below this, the coordinates hold too few digits of the overlaps.
const LOOSEST_DEFAULT_TOLERANCE: f64 = 1e-3;
const WIDEST_SIZE_RATIO: f64 = 100.0;
/// Keeps every product of the units, such as K D³, within f64.
const EXTREME_UNIT: f64 = 1e30;
const STIFFEST_KT_RATIO: f64 = 1e3;

impl Config {
    /// Returns the residual that the run must reach.
    pub(crate) fn check(&self) -> Result<f64> {
        self.check_ranges()?;
        let overlap = overlap_scale(self.law, self.units().reduced_target(self.target()));
        require!(
            overlap <= DEEPEST_OVERLAP,
            "the target pressure means overlaps of about {overlap:.2} diameters, and above {DEEPEST_OVERLAP} grains pass \
             through each other; lower it (P is an overlap scale in units of length, and p is a stress)"
        );
        let recipe = self.recipe();
        let fits = |recipe: &Recipe| recipe.jammed_side(overlap) > 2.0 * recipe.largest_diameter();
        require!(
            fits(&recipe),
            "the box of {} jammed grains would be under two diameters wide, too small for its grains: a pair could \
             touch on both sides; use n = {} or more",
            self.n,
            (self.n..).find(|&grains| fits(&Recipe { grains, ..self.recipe() })).unwrap_or_default()
        );
        let rounding = rounding_residual(recipe.jammed_side(overlap), overlap);
        let default = default_tolerance(self.is_frictional(), rounding);
        require!(
            default <= LOOSEST_DEFAULT_TOLERANCE,
            "the target pressure means overlaps of {overlap:.1e} diameters, which f64 coordinates cannot resolve in this \
             box; raise it"
        );
        let Some(tolerance) = self.tol else { return Ok(default) };
        require!(
            tolerance >= rounding,
            "tol is {tolerance:e}, but rounding the coordinates to f64 leaves a residual of about {rounding:.1e} at this \
             size and pressure; raise it, or leave it unset"
        );
        Ok(tolerance)
    }

    fn check_ranges(&self) -> Result<()> {
        require!((1..=MOST_GRAINS).contains(&self.n), "n is {}; give 1 to {MOST_GRAINS} grains", self.n);
        require!(matches!(self.dim, 2 | 3), "dim is {}; give 2 or 3", self.dim);
        require!(
            self.pressure.is_none() || self.virial_pressure.is_none(),
            "both pressure and virial_pressure are set; give one"
        );
        for (name, value) in [("pressure", self.pressure), ("virial_pressure", self.virial_pressure), ("tol", self.tol)]
        {
            value.map_or(Ok(()), |value| require_positive(name, value))?;
        }
        require!(self.tol.is_none_or(|tol| tol < 1.0), "tol is a share of the mean contact force; give less than 1");
        for (name, value, extreme) in [
            ("stiffness", self.stiffness, EXTREME_UNIT),
            ("diameter", self.diameter, EXTREME_UNIT),
            ("mass", self.mass, EXTREME_UNIT),
            ("size_ratio", self.size_ratio, WIDEST_SIZE_RATIO),
        ] {
            require_positive(name, value)?;
            let least = extreme.recip();
            require!((least..=extreme).contains(&value), "{name} is {value:e}; give {least:.0e} to {extreme:e}");
        }
        for (name, value, most) in [
            ("friction", self.friction, EXTREME_UNIT),
            ("kt_ratio", self.kt_ratio, STIFFEST_KT_RATIO),
            ("gamma_normal", self.gamma_normal, EXTREME_UNIT),
            ("gamma_tangential", self.gamma_tangential, EXTREME_UNIT),
        ] {
            require_not_negative(name, value)?;
            require!(value <= most, "{name} is {value:e}; give at most {most:e}");
        }
        require!(self.max_steps > 0, "max_steps is 0; give 1 or more");
        require!(
            !(self.is_frictional() && self.protocol == Some(Protocol::Quench)),
            "the quench protocol minimises an energy, but frictional forces depend on the path and have none; use \
             `--protocol verlet`, or no friction"
        );
        Ok(())
    }
}
