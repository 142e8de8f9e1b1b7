//! The two per-grain passes of the minimiser on one chunk; `shaders/step/probe.wgsl` and `descend.wgsl` are their twins.

use super::contact::{PairBuffer, Pairs, Scene, WallLoad};
use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::vectors::{Block, Vectors, lane_peak, lane_sum};
use crate::engine::FORCE_GAIN;
use crate::engine::conjugate::{Products, Update};
use crate::model::contact::Law;

/// Finds the forces at the trial point, and their products with the line's vectors.
pub(super) struct Probe<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub base_forces: &'a [Block<D>],
    pub directions: &'a [Block<D>],
    pub forces: &'a mut [Block<D>],
}

impl<const D: usize> Kernel for Probe<'_, D> {
    type Output = Products;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Products {
        // A copy for the usual law has no branch in its inner loop.
        match self.scene.law {
            Law::Hooke => Self { scene: Scene { law: Law::Hooke, ..self.scene }, ..self }.probe::<V>(),
            _ => self.probe::<V>(),
        }
    }
}

impl<const D: usize> Probe<'_, D> {
    #[inline(always)]
    fn probe<V: Lanes>(self) -> Products {
        let Self { scene, chunk, .. } = self;
        let mut pair_buffer = PairBuffer::new(chunk);
        let (mut dots, mut peaks) = ([V::zero(); 5], [V::zero(); 3]);
        let mut twice_virial = Vectors::<V, D>::zero();
        for (block, stored_force) in self.forces.iter_mut().enumerate() {
            let index = chunk.first_block + block;
            V::prefetch(chunk.anchor_forces, block + 2);
            V::prefetch(self.base_forces, index + 2);
            V::prefetch(self.directions, index + 2);
            let displacement = Vectors::load_points(scene.displacements, index);
            let mut reaction = Vectors::zero();
            for (row, pair_shift) in pair_buffer.rows(&scene, chunk, block, displacement) {
                let pairs = Pairs::new(&scene, chunk, row, pair_shift);
                reaction = pairs.add_reaction(reaction);
                twice_virial = twice_virial.add_product(pairs.separation * pairs.force_ratio, pairs.anchor_separation);
            }
            if let Some(walls) = chunk.walls.get(block) {
                let walls = WallLoad::new(&scene, walls, displacement);
                reaction = reaction - walls.force_change;
                twice_virial = twice_virial.add_scaled(V::splat(2.0), walls.virial);
            }
            let force = (Vectors::load(&chunk.anchor_forces[block]) - reaction) * V::splat(FORCE_GAIN);
            force.store(stored_force);
            let (base, direction) = (Vectors::load(&self.base_forces[index]), Vectors::load(&self.directions[index]));
            dots[0] = dots[0] + force.dot(direction);
            dots[1] = dots[1] + base.dot(direction);
            dots[2] = dots[2] + force.dot(force);
            dots[3] = dots[3] + force.dot(base);
            dots[4] = dots[4] + base.dot(base);
            peaks = [force.raise_peak(peaks[0]), base.raise_peak(peaks[1]), direction.raise_peak(peaks[2])];
        }
        let mut products = Products::default();
        for (sum, lanes) in products.dots.iter_mut().zip(dots) {
            *sum = lane_sum(lanes);
        }
        for (peak, lanes) in products.peaks.iter_mut().zip(peaks) {
            *peak = lane_peak(lanes);
        }
        for (axis, lanes) in twice_virial.0.into_iter().enumerate() {
            products.virial[axis] = lane_sum(lanes) / 2.0;
        }
        products
    }
}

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
