//! Moves the free sides of the box so that they keep their stress.
//!
//! An affine strain changes the stress at once, by no more than the contacts' stiffness says, whatever the size of the
//! packing. So that stiffness sets a gain that is always stable. What the grains give way by, a drift makes up for.

use super::Plan;
use crate::engine::Thermo;
use crate::model::space::{SHEAR_AXES, Strain, Vector};

/// The steps between two moves of the piston. At 100, a held stress swings by half of itself.
pub(crate) const STROKE: u32 = 10;
/// The share of an excess stress that one stroke would undo if the grains moved affinely. They give way, and even
/// otherwise the piston is stable while this times (2 + `DRIFT_GAIN`) is below 4.
const GAIN: f64 = 1.4;
/// The share of each correction that the drift takes over.
const DRIFT_GAIN: f64 = 0.3;
/// A loading slows down once a held stress is off by this share.
const SLOWING_EXCESS: f64 = 0.01;
/// It waits for the piston once that stress is off by this share.
const WAITING_EXCESS: f64 = 0.025;
/// The share of its full rate that it regains in a stroke. A sudden start would throw the stress off again.
const RECOVERY: f64 = 0.02;

#[derive(Clone, Debug, Default)]
pub(crate) struct Piston {
    /// The strain per step that each side has needed of late.
    pub drift: [f64; 3],
    /// What each side added to that in the last stroke.
    pub correction: [f64; 3],
    /// The share of its rate that a loading gives up, so that the piston keeps up.
    pub restraint: f64,
    /// The same two for the tilts.
    pub tilt_drift: [f64; 3],
    pub tilt_correction: [f64; 3],
}

impl Piston {
    /// The share of its rate that a loading may have in the next stroke, while a held stress is off by this share.
    pub fn throttle(&mut self, excess: f64) -> f64 {
        let needed = (excess - SLOWING_EXCESS) / (WAITING_EXCESS - SLOWING_EXCESS);
        self.restraint = needed.max(self.restraint - RECOVERY).clamp(0.0, 1.0);
        1.0 - self.restraint
    }

    /// The strain per step in the next stroke, none of whose parts is above `fastest`.
    pub fn rates(&mut self, plan: &Plan, thermo: &Thermo, fastest: f64) -> Strain {
        Strain {
            stretch: rates(&mut self.drift, &mut self.correction, relieving_stretch(plan, thermo), fastest),
            shear: rates(&mut self.tilt_drift, &mut self.tilt_correction, relieving_shear(plan, thermo), fastest),
        }
    }
}

fn rates(drift: &mut [f64; 3], correction: &mut [f64; 3], relieving: Vector, fastest: f64) -> Vector {
    let limited = |rates: Vector| rates.map(|rate| rate.clamp(-fastest, fastest));
    let wanted = limited(relieving * (GAIN / f64::from(STROKE)));
    // A side that has overshot goes half of the way back. Otherwise a few grains may ring in time with the strokes.
    let next = wanted.zip_map(&Vector::from(*correction), |new, last| if new * last < 0.0 { new / 2.0 } else { new });
    *drift = limited(Vector::from(*drift) + next * DRIFT_GAIN).into();
    *correction = next.into();
    limited(Vector::from(*drift) + next)
}

/// Without a contact along it, a side moves as fast as it may.
fn strain(stress: f64, stiffness: f64) -> f64 {
    stress / stiffness.max(1e-100)
}

/// The affine strain of each free side that would undo its excess stress, and 0 for the others.
fn relieving_stretch(plan: &Plan, thermo: &Thermo) -> Vector {
    let conditions = &plan.conditions;
    let free = conditions.free_directions();
    let stiffnesses = thermo.stiffness_virial / thermo.space.volume();
    let side_by_side =
        |wanted: Vector| (thermo.normal_stresses() - wanted).zip_map(&stiffnesses, strain).component_mul(&free);
    match (conditions.held_stresses, conditions.target) {
        (Some(held), _) => side_by_side(held),
        (None, Some(_)) => {
            let pressure = thermo.virial_pressure();
            let ratio = conditions.overlap_ratio(thermo);
            let wanted =
                if ratio > 0.0 { pressure / ratio.powf(plan.model.law.exponent()) } else { plan.virial_pressure() };
            if conditions.independent_sides {
                side_by_side(Vector::repeat(thermo.normal_stresses().dot(&free) / free.sum() + wanted - pressure))
            } else {
                free * strain(pressure - wanted, stiffnesses.dot(&free) / thermo.space.dim as f64)
            }
        }
        (None, None) => Vector::zeros(),
    }
}

/// The simple shears that would undo the shear stresses, if the tilts are free.
fn relieving_shear(plan: &Plan, thermo: &Thermo) -> Vector {
    if !plan.conditions.shear_stabilized {
        return Vector::zeros();
    }
    let stiffnesses =
        SHEAR_AXES.map(|axes| axes.map(|axis| thermo.stiffness_virial[axis]).into_iter().fold(0.0, f64::max));
    thermo.shear_virial.zip_map(&Vector::from(stiffnesses), strain)
}
