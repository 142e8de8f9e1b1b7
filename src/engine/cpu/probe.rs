//! The minimiser's forces on one chunk; `shaders/step/probe.wgsl` is its twin.

use super::lanes::{Kernel, Lanes};
use super::list::Chunk;
use super::scene::{PairBuffer, Pairs, Scene, WallLoad};
use super::vectors::{Block, Vectors, lane_peak, lane_sum};
use crate::engine::FORCE_GAIN;
use crate::engine::conjugate::Products;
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
        let [mut force_direction, mut base_direction, mut force_force, mut force_base, mut base_base] = [V::zero(); 5];
        let [mut force_peak, mut base_peak, mut direction_peak] = [V::zero(); 3];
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
            force_direction = force_direction + force.dot(direction);
            base_direction = base_direction + base.dot(direction);
            force_force = force_force + force.dot(force);
            force_base = force_base + force.dot(base);
            base_base = base_base + base.dot(base);
            force_peak = force.raise_peak(force_peak);
            base_peak = base.raise_peak(base_peak);
            direction_peak = direction.raise_peak(direction_peak);
        }
        Products {
            force_direction: lane_sum(force_direction),
            base_direction: lane_sum(base_direction),
            force_force: lane_sum(force_force),
            force_base: lane_sum(force_base),
            base_base: lane_sum(base_base),
            virial: twice_virial.lane_sums() / 2.0,
            force_peak: lane_peak(force_peak),
            base_peak: lane_peak(base_peak),
            direction_peak: lane_peak(direction_peak),
        }
    }
}
