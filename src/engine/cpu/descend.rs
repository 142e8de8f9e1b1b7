//! The minimiser's move on one chunk; `shaders/step/descend.wgsl` is its twin.

use super::lanes::{Kernel, Lanes, Row};
use super::vectors::{Block, Vectors, lane_peak};
use crate::engine::conjugate::Update;

/// Moves to the next trial point. Returns the square of the largest displacement.
pub(super) struct Descend<'a, const D: usize> {
    pub update: Update,
    pub forces: &'a [Block<D>],
    pub base_forces: &'a mut [Block<D>],
    pub directions: &'a mut [Block<D>],
    pub displacements: &'a mut [Row],
}

impl<const D: usize> Kernel for Descend<'_, D> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Lanes>(self) -> f64 {
        let Update { alpha, rewind, steer, beta, step } = self.update;
        let mut travel = V::zero();
        for (block, force) in self.forces.iter().enumerate() {
            let base = (Vectors::load(force) * V::splat(alpha))
                .add_scaled(V::splat(1.0 - alpha), Vectors::load(&self.base_forces[block]));
            let old_direction = Vectors::load(&self.directions[block]);
            let direction = (base * V::splat(steer)).add_scaled(V::splat(beta), old_direction);
            let moved = Vectors::load_points(self.displacements, block)
                + (old_direction * V::splat(rewind)).add_scaled(V::splat(step), direction);
            base.store(&mut self.base_forces[block]);
            direction.store(&mut self.directions[block]);
            moved.store_points(self.displacements, block);
            travel = travel.max(moved.dot(moved));
        }
        lane_peak(travel)
    }
}
