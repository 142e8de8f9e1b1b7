//! What a run aims at, and how far a reading is from it.

use crate::analysis::balance::{
    LOOSEST_DEFAULT_TOLERANCE, default_tolerance, pressure_band, require_attainable, rounding_residual,
};
use crate::contact::{Law, Model};
use crate::engine::Reading;
use crate::error::{Error, Result};
use crate::record::Target;
use crate::space::Vector;

/// The overlap scale that sizes the time step and the damping in a fixed box.
const USUAL_OVERLAP: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub model: Model,
    /// `None` keeps the box.
    pub target: Option<Target>,
    /// `None` is the default for the pressure that results.
    pub tolerance: Option<f64>,
    pub free_axes: [bool; 3],
    /// Whether each free side moves on its own, to equal normal stresses.
    pub independent_sides: bool,
    /// The user's dashpots, as force per relative velocity.
    pub normal_dashpot: f64,
    pub tangential_dashpot: f64,
}

impl Plan {
    pub fn new(model: Model, dim: usize, target: Option<Target>, tolerance: Option<f64>) -> Self {
        let free_axes = std::array::from_fn(|axis| axis < dim);
        let (independent_sides, normal_dashpot, tangential_dashpot) = Default::default();
        Self { model, target, tolerance, free_axes, independent_sides, normal_dashpot, tangential_dashpot }
    }

    /// 1 along each free axis, and 0 along the others.
    pub(super) fn free_directions(&self) -> Vector {
        Vector::from(self.free_axes.map(f64::from))
    }

    /// By what share the normal stress on each independent side exceeds their mean.
    pub(super) fn stress_excess(&self, reading: &Reading) -> Vector {
        let free = self.free_directions();
        let mean = reading.virial.dot(&free) / free.sum();
        if self.independent_sides && mean > 0.0 {
            (reading.virial / mean - free).component_mul(&free)
        } else {
            Vector::zeros()
        }
    }

    /// The largest such excess, as a share of what is allowed.
    pub(super) fn stress_miss(&self, reading: &Reading) -> f64 {
        self.stress_excess(reading).amax() / pressure_band(self.model.friction.is_some())
    }

    fn pressure(&self, reading: &Reading) -> f64 {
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
        self.target.map_or(USUAL_OVERLAP, |target| overlap_scale(self.model.law, target))
    }

    /// About the virial pressure at the target.
    pub fn virial_pressure(&self) -> f64 {
        virial_factor(self.model.law) * self.overlap_scale().powf(self.model.law.exponent())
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

/// About p/P^exponent in a jammed packing of grains of unit size.
fn virial_factor(law: Law) -> f64 {
    if law == Law::Hooke { 0.45 } else { 0.3 }
}

/// The target as a value of P; for a virial target, an estimate.
pub(crate) fn overlap_scale(law: Law, target: Target) -> f64 {
    match target {
        Target::Pressure(pressure) => pressure,
        Target::VirialPressure(virial) => (virial / virial_factor(law)).powf(law.exponent().recip()),
    }
}
