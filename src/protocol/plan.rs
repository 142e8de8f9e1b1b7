//! What a run aims at, and how far a reading is from it.

use super::BATCH;
use super::bearers::{Bearers, mean_by_volume};
use super::time_step::{DEEPEST_OVER_TYPICAL, Dashpots, Stability};
use crate::analysis::balance::{
    LOOSEST_DEFAULT_TOLERANCE, default_tolerance, pressure_band, require_attainable, rounding_residual, stress_excess,
};
use crate::engine::{Reading, State};
use crate::error::{Error, Result};
use crate::model::contact::Model;
use crate::model::packing::Packing;
use crate::model::record::Target;
use crate::model::space::Vector;

/// The overlap scale that sizes the time step and the damping in a fixed box.
const USUAL_OVERLAP: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    /// As the grains move with it, which may be with a stand-in for k_t.
    pub model: Model,
    /// `None` keeps the box.
    pub target: Option<Target>,
    /// `None` is the default for the pressure that results.
    pub tolerance: Option<f64>,
    pub free_axes: [bool; 3],
    /// Whether each free side moves on its own, to equal normal stresses.
    pub independent_sides: bool,
    /// The user's.
    pub dashpots: Dashpots,
    pub(super) bearers: Bearers,
    pub(super) bearer_mass: f64,
    pub(super) stability: Stability,
}

impl Plan {
    /// For a box that keeps its shape. Only the sizes and masses of the state count.
    pub fn new(state: &State, target: Option<Target>, tolerance: Option<f64>) -> Self {
        let Packing { space, model, radii, .. } = &state.packing;
        let mut plan = Self {
            model: *model,
            target,
            tolerance,
            free_axes: std::array::from_fn(|axis| axis < space.dim),
            independent_sides: false,
            dashpots: Dashpots::default(),
            bearers: Bearers::new(model.law, space.dim, radii),
            bearer_mass: mean_by_volume(space.dim, radii, &state.masses),
            stability: Stability::of(state),
        };
        plan.soften_tangential_springs();
        plan
    }

    /// 1 along each free axis, and 0 along the others.
    pub(super) fn free_directions(&self) -> Vector {
        Vector::from(self.free_axes.map(f64::from))
    }

    /// By what share the normal stress on each independent side exceeds their mean.
    pub(super) fn stress_excess(&self, reading: &Reading) -> Vector {
        if self.independent_sides { stress_excess(&reading.virial, self.free_axes) } else { Vector::zeros() }
    }

    /// The largest such excess, as a share of what is allowed.
    pub(super) fn stress_miss(&self, reading: &Reading) -> f64 {
        self.stress_excess(reading).amax() / pressure_band(self.model.friction.is_some())
    }

    pub(super) fn pressure(&self, reading: &Reading) -> f64 {
        self.model.law.pressure(reading.work, reading.grains)
    }

    /// The targeted pressure over its target; 1 without one.
    pub(super) fn ratio(&self, reading: &Reading) -> f64 {
        self.target.map_or(1.0, |target| target.ratio(self.pressure(reading), reading.virial_pressure()))
    }

    /// The same, as a ratio of overlaps.
    pub(super) fn overlap_ratio(&self, reading: &Reading) -> f64 {
        let exponent = if let Some(Target::VirialPressure(_)) = self.target { self.model.law.exponent() } else { 1.0 };
        self.ratio(reading).powf(exponent.recip())
    }

    /// The distance from the target, as a share of what is allowed.
    pub(super) fn miss(&self, reading: &Reading) -> f64 {
        (self.ratio(reading) - 1.0).abs() / pressure_band(self.model.friction.is_some())
    }

    pub(super) fn overlap_scale(&self) -> f64 {
        self.target.map_or(USUAL_OVERLAP, |target| self.bearers.overlap_scale(target))
    }

    /// About the share of their diameter by which the grains that bear the load overlap at the target.
    pub(super) fn strain(&self) -> f64 {
        self.target.map_or(USUAL_OVERLAP, |target| self.bearers.strain(target))
    }

    /// √M, with the lightest grain's mass for M where that is more.
    pub(super) fn damping_weight(&self) -> f64 {
        self.stability.lightest.max(1.0).sqrt()
    }

    /// √(m d/f): the time in which one contact at this strain moves a bearer by about its diameter.
    pub(super) fn inertial_time(&self, strain: f64) -> f64 {
        (self.bearer_mass * self.model.law.exponent() / (self.bearers.stiffness(strain) * strain)).sqrt()
    }

    /// The length of an undamped batch of steps at this strain, in inertial times.
    pub(super) fn longest_span(&self, strain: f64) -> f64 {
        f64::from(BATCH) / self.stability.frequency(DEEPEST_OVER_TYPICAL * strain) / self.inertial_time(strain)
    }

    /// √(k m) of two bearers at the target: about the dashpot that keeps their contact from ringing.
    pub(super) fn critical_dashpot(&self) -> f64 {
        (self.bearers.stiffness(self.strain()) * self.bearer_mass).sqrt()
    }

    /// k_t over k_n, of two bearers at the target.
    pub(super) fn stiffness_ratio(&self) -> f64 {
        let normal = self.bearers.stiffness(self.strain());
        self.model.friction.map_or(0.0, |friction| friction.tangential.stiffness(normal) / normal)
    }

    /// About the virial pressure at the target.
    pub(super) fn virial_pressure(&self) -> f64 {
        self.bearers.virial_pressure(self.strain())
    }

    /// The residual to reach. In a fixed box it depends on the pressure, and may turn out to be out of reach.
    pub(super) fn tolerance(&self, reading: &Reading, steps: u64) -> Result<f64> {
        let rounding = rounding_residual(reading.space.sides.max(), self.pressure(reading));
        let default = default_tolerance(self.model.friction.is_some(), rounding);
        if self.target.is_none() && default > LOOSEST_DEFAULT_TOLERANCE {
            let reason = "the grains come apart in this box, which is below jamming; give `--pressure` to compress it";
            return Err(Error::NotConverged { steps, reason: reason.into() });
        }
        if let (None, Some(tolerance)) = (self.target, self.tolerance)
            && reading.residual() < default
        {
            require_attainable(tolerance, rounding)?;
        }
        Ok(self.tolerance.unwrap_or(default))
    }
}
