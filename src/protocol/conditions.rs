//! What a balanced state must meet, in reduced units, and how far a thermo reading is from it.

use crate::engine::Thermo;
use crate::model::contact::Model;
use crate::model::record::Target;
use crate::model::space::Vector;
use crate::model::tolerance::{pressure_band, stress_excess};

/// A run counts as finished below this miss. The rest of the band is for rounding, here and in whoever checks the file.
/// A schedule must therefore move the box again before the miss is this large.
pub(super) const FINISHED_MISS: f64 = 0.9;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditions {
    pub model: Model,
    /// `None` keeps the box.
    pub target: Option<Target>,
    pub free_axes: [bool; 3],
    /// Whether each free side moves on its own, to equal normal stresses.
    pub independent_sides: bool,
}

impl Conditions {
    /// Force balance alone.
    pub fn in_fixed_box(model: Model) -> Self {
        Self { model, target: None, free_axes: [false; 3], independent_sides: false }
    }

    /// 1 along each free axis, and 0 along the others.
    pub(super) fn free_directions(&self) -> Vector {
        Vector::from(self.free_axes.map(f64::from))
    }

    /// By what share the normal stress on each independent side exceeds their mean.
    pub(super) fn stress_excess(&self, thermo: &Thermo) -> Vector {
        if self.independent_sides { stress_excess(&thermo.virial, self.free_axes) } else { Vector::zeros() }
    }

    pub(super) fn pressure(&self, thermo: &Thermo) -> f64 {
        self.model.law.pressure(thermo.work, thermo.grains)
    }

    /// The targeted pressure over its target; 1 without one.
    pub(super) fn pressure_ratio(&self, thermo: &Thermo) -> f64 {
        self.target.map_or(1.0, |target| target.ratio(self.pressure(thermo), thermo.virial_pressure()))
    }

    /// The same, as a ratio of overlaps: P ∝ δ, and p ∝ δ^exponent.
    pub(super) fn overlap_ratio(&self, thermo: &Thermo) -> f64 {
        let exponent = if let Some(Target::VirialPressure(_)) = self.target { self.model.law.exponent() } else { 1.0 };
        self.pressure_ratio(thermo).powf(exponent.recip())
    }

    fn band(&self) -> f64 {
        pressure_band(self.model.friction.is_some())
    }

    /// The distance from the target, as a share of what is allowed.
    pub(super) fn pressure_miss(&self, thermo: &Thermo) -> f64 {
        (self.pressure_ratio(thermo) - 1.0).abs() / self.band()
    }

    /// The largest stress excess, as a share of what is allowed.
    pub(super) fn stress_miss(&self, thermo: &Thermo) -> f64 {
        self.stress_excess(thermo).amax() / self.band()
    }

    /// The larger of the two misses.
    pub(super) fn miss(&self, thermo: &Thermo) -> f64 {
        self.pressure_miss(thermo).max(self.stress_miss(thermo))
    }
}
