//! All that an engine needs to carry on from where another left off.

use crate::engine::conjugate::SearchLine;
use crate::engine::forcing::{Forcing, permuted};
use crate::model::grain::inertia_factor;
use crate::model::packing::{Packing, picked};
use crate::model::space::{Vector, to_f64};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State {
    pub packing: Packing,
    pub masses: Vec<f64>,
    /// Half a step ahead of the positions. Like every f32 field, empty when all are zero.
    pub velocities: Vec<[f32; 3]>,
    /// Angular velocity times radius.
    pub spins: Vec<[f32; 3]>,
    /// The minimiser's net forces at the start of its line, and the direction of the line.
    pub base_forces: Vec<[f32; 3]>,
    pub directions: Vec<[f32; 3]>,
    pub line: SearchLine,
    pub forcing: Forcing,
}

/// Velocities and spins, in the form of those of a [`State`].
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rates {
    pub velocities: Vec<[f32; 3]>,
    pub spins: Vec<[f32; 3]>,
}

impl Rates {
    pub(super) fn permuted(&self, order: &[u32]) -> Self {
        Self { velocities: permuted(&self.velocities, order), spins: permuted(&self.spins, order) }
    }
}

pub(super) fn midway((before, after): ([f32; 3], [f32; 3])) -> [f32; 3] {
    std::array::from_fn(|axis| 0.5 * (before[axis] + after[axis]))
}

impl State {
    pub fn at_rest(packing: Packing, masses: Vec<f64>) -> Self {
        Self {
            packing,
            masses,
            velocities: Vec::new(),
            spins: Vec::new(),
            base_forces: Vec::new(),
            directions: Vec::new(),
            line: SearchLine::default(),
            forcing: Forcing::default(),
        }
    }

    /// The external force and the weight of each grain; empty if there are none.
    pub(super) fn outside_forces(&self) -> Vec<Vector> {
        let Packing { space, makeup, .. } = &self.packing;
        if !makeup.has_gravity() {
            return self.forcing.external_forces.clone();
        }
        let down = Vector::ith(space.dim - 1, -1.0 - self.forcing.extra_gravity);
        makeup
            .weights
            .iter()
            .enumerate()
            .map(|(grain, &weight)| self.forcing.external_force(grain) + down * weight)
            .collect()
    }

    pub fn kinetic_energy(&self) -> f64 {
        let energy = |rates: &[[f32; 3]]| {
            rates
                .iter()
                .zip(&self.masses)
                .fold(0.0, |sum, (&rate, mass)| sum + mass * to_f64(rate).norm_squared() / 2.0)
        };
        energy(&self.velocities) + inertia_factor(self.packing.space.dim) * energy(&self.spins)
    }

    /// The same state with the grains in the given order.
    pub fn permuted(&self, order: &[u32]) -> Self {
        let field = |values: &[[f32; 3]]| permuted(values, order);
        Self {
            packing: self.packing.select(order),
            masses: picked(&self.masses, order),
            velocities: field(&self.velocities),
            spins: field(&self.spins),
            base_forces: field(&self.base_forces),
            directions: field(&self.directions),
            line: self.line,
            forcing: self.forcing.permuted(order),
        }
    }
}

/// A field of [`State`] from its values, empty if all are zero.
pub(super) fn field(values: impl Iterator<Item = [f32; 3]> + Clone) -> Vec<[f32; 3]> {
    if values.clone().all(|value| value == [0.0; 3]) { Vec::new() } else { values.collect() }
}

/// From the inverse masses that the kernels have left. A pinned grain keeps the mass that it was loaded with.
pub(super) fn scaled_masses(loaded: &[f64], inverse_masses: impl Iterator<Item = f32>) -> Vec<f64> {
    let mass = |(&loaded, inverse): (&f64, f32)| if inverse > 0.0 { f64::from(inverse).recip() } else { loaded };
    loaded.iter().zip(inverse_masses).map(mass).collect()
}

/// A 2D spin points along z, but the engines store it first. This converts either way.
pub(super) fn swap_spin_axes<T>(dim: usize, [x, y, z]: [T; 3]) -> [T; 3] {
    if dim == 2 { [z, y, x] } else { [x, y, z] }
}
