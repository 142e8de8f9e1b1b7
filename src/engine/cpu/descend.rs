//! The minimiser's move on one chunk; `shaders/step/descend.wgsl` is its twin.

use super::lanes::{Kernel, Lanes, Row, WIDTH};
use super::vectors::{Block, lane_peak};
use crate::engine::arithmetic::Vectors;
use crate::engine::bath::{hash, noise};
use crate::engine::conjugate::Update;

/// Moves to the next trial point. Returns the square of the largest displacement.
pub(super) struct Descend<'a, const D: usize> {
    pub update: Update,
    pub first_block: usize,
    /// Of all grains.
    pub mobilities: &'a [Row],
    /// The preconditioner's push on the chunk as one body, at the new base.
    pub push: [f32; 3],
    pub noise_key: u32,
    pub forces: &'a [Block<D>],
    pub base_forces: &'a mut [Block<D>],
    pub directions: &'a mut [Block<D>],
    pub displacements: &'a mut [Row],
}

impl<const D: usize> Kernel for Descend<'_, D> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Lanes>(self) -> f64 {
        let Update { alpha, rewind, steer, beta, step, noise } = self.update;
        let mut travel = V::zero();
        for (block, force) in self.forces.iter().enumerate() {
            let index = self.first_block + block;
            let base = (Vectors::load(force) * V::splat(alpha))
                .add_scaled(V::splat(1.0 - alpha), Vectors::load(&self.base_forces[block]));
            let mobility = V::load(&self.mobilities[index]);
            // Pinned grains and the lanes beyond the last have no mobility, and must stay put.
            let downhill = Vectors::splat(self.push).where_positive(mobility).add_scaled(mobility, base);
            let old_direction = Vectors::load(&self.directions[block]);
            let mut direction = (downhill * V::splat(steer)).add_scaled(V::splat(beta), old_direction);
            if noise > 0.0 {
                let random = block_noise(|lane| hash(self.noise_key ^ (index * WIDTH + lane) as u32));
                direction = direction.add_scaled(V::splat(noise) * mobility.sqrt(), random);
            }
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

/// From the random bits of each lane.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub(super) fn block_noise<V: Lanes, const D: usize>(bits_of: impl Fn(usize) -> u32) -> Vectors<V, D> {
    let mut rows = [Row::default(); D];
    for lane in 0..WIDTH {
        let bits = bits_of(lane);
        for axis in 0..D {
            rows[axis].0[lane] = noise(bits, axis);
        }
    }
    Vectors::load(&rows)
}
