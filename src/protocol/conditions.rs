//! What a balanced state must meet, in reduced units, and how far a thermo reading is from it.

use crate::engine::{Minimisation, Thermo};
use crate::model::contact::Model;
use crate::model::record::Target;
use crate::model::space::Vector;
use crate::model::tolerance::{isotropy_band, pressure_band, relative_shear, stress_excess};

/// A run counts as finished below this miss. The rest of the band is for rounding, here and in whoever checks the file.
/// A schedule must therefore move the box again before the miss is this large.
pub(super) const FINISHED_MISS: f64 = 0.9;
/// Within this miss the box may freeze.
pub(super) const ON_TARGET: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditions {
    pub model: Model,
    /// `None` keeps the box.
    pub target: Option<Target>,
    pub free_axes: [bool; 3],
    /// Whether each free side moves on its own, to equal normal stresses.
    pub independent_sides: bool,
    /// Whether the tilts move too, until no shear stress is left. The sides must then be independent.
    pub shear_stabilized: bool,
    /// The normal stress that each free side keeps. The sides must then be independent, and the target is only a scale.
    pub held_stresses: Option<Vector>,
}

impl Conditions {
    /// Force balance alone.
    pub fn in_fixed_box(model: Model) -> Self {
        Self {
            model,
            target: None,
            free_axes: [false; 3],
            independent_sides: false,
            shear_stabilized: false,
            held_stresses: None,
        }
    }

    /// 1 along each free axis, and 0 along the others.
    pub(super) fn free_directions(&self) -> Vector {
        Vector::from(self.free_axes.map(f64::from))
    }

    /// By what share the normal stress on each independent side exceeds their mean.
    pub(super) fn stress_excess(&self, thermo: &Thermo) -> Vector {
        let stresses = self.over_held(thermo).unwrap_or(thermo.virial);
        if self.independent_sides { stress_excess(&stresses, self.free_axes) } else { Vector::zeros() }
    }

    /// Each free side's stress over the one that it should keep, and 0 for the others.
    fn over_held(&self, thermo: &Thermo) -> Option<Vector> {
        let ratio = |held: Vector, axis: usize| thermo.virial[axis] / (thermo.space.volume() * held[axis]);
        self.held_stresses
            .map(|held| Vector::from_fn(|axis, _| if self.free_axes[axis] { ratio(held, axis) } else { 0.0 }))
    }

    /// The largest share by which a held stress, or else the targeted pressure, is off.
    pub fn held_excess(&self, thermo: &Thermo) -> f64 {
        match self.over_held(thermo) {
            Some(ratios) => (ratios - self.free_directions()).amax(),
            None => (self.pressure_ratio(thermo) - 1.0).abs(),
        }
    }

    /// The shear stresses that are still to go, over the pressure.
    pub(super) fn shear_excess(&self, thermo: &Thermo) -> Vector {
        let shear = relative_shear(&thermo.virial, &thermo.shear_virial, thermo.space.dim);
        if self.shear_stabilized { shear } else { Vector::zeros() }
    }

    /// A minimisation under this pressure, in which the box has yet to be freed.
    pub(super) fn minimisation(&self, pressure: f64) -> Minimisation {
        let load_excess = self.held_stresses.map_or([0.0; 3], |held| stress_excess(&held, self.free_axes).into());
        Minimisation { pressure, independent: self.independent_sides, load_excess, ..Minimisation::default() }
    }

    pub(super) fn free_box(&self, minimisation: &mut Minimisation, is_free: bool) {
        minimisation.free_axes = self.free_axes.map(|free| free && is_free);
        minimisation.free_tilts = self.shear_stabilized && is_free;
    }

    pub(super) fn pressure(&self, thermo: &Thermo) -> f64 {
        self.model.law.pressure(thermo.work, thermo.grains)
    }

    /// The targeted pressure over its target; 1 without one.
    pub fn pressure_ratio(&self, thermo: &Thermo) -> f64 {
        if let Some(ratios) = self.over_held(thermo) {
            return ratios.sum() / self.free_directions().sum();
        }
        self.target.map_or(1.0, |target| target.ratio(self.pressure(thermo), thermo.virial_pressure()))
    }

    /// The same, as a ratio of overlaps: P ∝ δ, and p ∝ δ^exponent.
    pub(super) fn overlap_ratio(&self, thermo: &Thermo) -> f64 {
        let exponent = if let Some(Target::VirialPressure(_)) = self.target { self.model.law.exponent() } else { 1.0 };
        // A centre that has been pushed beyond a wall can make p negative.
        self.pressure_ratio(thermo).max(0.0).powf(exponent.recip())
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
        if self.held_stresses.is_some() {
            // The certificate tests each side on its own, where the misses of the mean and from the mean add up.
            return self.held_excess(thermo) / self.band();
        }
        let band = if self.shear_stabilized { isotropy_band(self.model.friction.is_some()) } else { self.band() };
        self.stress_excess(thermo).amax().max(self.shear_excess(thermo).amax()) / band
    }

    /// The larger of the two misses.
    pub(super) fn miss(&self, thermo: &Thermo) -> f64 {
        self.pressure_miss(thermo).max(self.stress_miss(thermo))
    }
}
