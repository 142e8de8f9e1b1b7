//! The damping of the `verlet` protocol, and a time step that is stable for the grains at hand.

use std::f64::consts::PI;

use super::Plan;
use crate::contact::Touch;
use crate::engine::{Dynamics, State};
use crate::space::inertia_factor;

/// GranE's values, in units of √(K M).
const DRAG: f64 = 0.05;
const NORMAL_DASHPOT: f64 = 0.005;

/// Of a grain among others that are so many times smaller.
fn most_contacts(dim: usize, size_ratio: f64) -> f64 {
    let size = 1.0 + size_ratio;
    if dim == 2 { PI * size } else { 3.0 * size * size }
}

/// The normal dashpot that can be added to [`standard_dynamics`] without making its time step unstable.
pub(super) fn spare_dashpot(state: &State, time_step: f64) -> f64 {
    let (dim, smallest) = (state.packing.space.dim, state.packing.smallest_diameter() / 2.0);
    let mass_per_contact = |(&radius, &mass): (&f64, &f64)| mass / most_contacts(dim, radius / smallest);
    let least = state.packing.radii.iter().zip(&state.masses).map(mass_per_contact).fold(f64::INFINITY, f64::min);
    dim as f64 * least / (2.0 * time_step)
}

/// Half the longest step that is stable when a grain is fully ringed by the smallest ones.
pub(crate) fn standard_dynamics(plan: &Plan, state: &State) -> Dynamics {
    let packing = &state.packing;
    let dim = packing.space.dim as f64;
    let smallest = packing.smallest_diameter() / 2.0;
    let lightest = state.masses.iter().copied().fold(f64::INFINITY, f64::min);
    // Hertz's law stiffens with overlap; a jump of the box can leave several hundredths of a diameter.
    let overlap = (4.0 * plan.overlap_scale()).max(0.05);
    let normal_dashpot = NORMAL_DASHPOT + plan.normal_dashpot;
    let tangential_dashpot = if plan.model.friction.is_some() { plan.tangential_dashpot } else { 0.0 };
    let fastest_rate = |(&radius, &mass): (&f64, &f64)| {
        let contacts = most_contacts(packing.space.dim, radius / smallest);
        // Of a lattice with such contacts, the larger of the highest translation and rotation eigenvalues.
        let eigenvalue = |normal: f64, tangential: f64| {
            let spin = tangential * if dim == 2.0 { 1.0 } else { 2.0 / 3.0 } / inertia_factor(packing.space.dim);
            2.0 * contacts * ((normal + (dim - 1.0) * tangential) / dim).max(spin) / mass
        };
        let normal = plan.model.law.stiffness(Touch { overlap, ..Touch::pair(radius, smallest, 0.0) });
        let tangential = plan.model.friction.map_or(0.0, |friction| friction.tangential.stiffness(normal));
        eigenvalue(normal, tangential).sqrt() + eigenvalue(normal_dashpot, tangential_dashpot)
    };
    let rate = packing.radii.iter().zip(&state.masses).map(fastest_rate).fold(0.0, f64::max) + DRAG / lightest;
    Dynamics {
        time_step: rate.recip(),
        drag: DRAG,
        normal_dashpot,
        tangential_dashpot,
        stop_free_grains: true,
        ..Dynamics::default()
    }
}
