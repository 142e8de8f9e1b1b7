//! When the rounding of f32 begins to matter, and what then takes its place.

use super::{State, Thermo};

/// Below this typical residual, the error of an f32 sum of forces would mislead the minimiser.
const EXACT_BELOW: f64 = 1e-5;
/// The rounding of a force, ε × travel × k_n, may be this share of the typical net force before a new anchor is due.
const MOST_ROUNDING: f64 = 0.1;
/// A run goes to the f64 engine below this largest net force, in roundings of the largest tangential force.
const F64_BELOW: f64 = 8.0;
/// It does so below this many if it has got no further since the last load.
const F64_IF_STUCK_BELOW: f64 = 1e3;
/// It comes back above this many.
const F64_UNTIL: f64 = 1e4;

pub(super) fn needs_exact_anchor(thermo: &Thermo, has_external_forces: bool) -> bool {
    // An external force may be borne by a wall alone.
    thermo.typical_residual() < EXACT_BELOW || (has_external_forces && thermo.contacts == 0.0)
}

pub(super) fn needs_new_anchor(thermo: &Thermo) -> bool {
    let stiffness = thermo.force_sum.powi(2) / (thermo.work * thermo.contacts);
    let rounding = f64::from(f32::EPSILON) * thermo.travel * stiffness;
    rounding > MOST_ROUNDING * thermo.typical_force()
}

/// An imbalance is the largest net force, or torque over the radius: now, and at the last load.
pub(super) fn needs_f64(state: &State, imbalance: f64, last_imbalance: f64, is_in_f64: bool) -> bool {
    let largest_spring = state.packing.springs.iter().map(|spring| spring.size()).fold(0.0, f64::max);
    let is_stuck = (last_imbalance..2.0 * last_imbalance).contains(&imbalance);
    let limit = match (is_in_f64, is_stuck) {
        (true, _) => F64_UNTIL,
        (false, true) => F64_IF_STUCK_BELOW,
        (false, false) => F64_BELOW,
    };
    imbalance < limit * f64::from(f32::EPSILON) * largest_spring
}
