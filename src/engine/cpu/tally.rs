//! The sums of a `Tally` over one chunk; `shaders/step/tally.wgsl` is their twin.

use nalgebra::Matrix3;

use super::contact::tangential_stiffness;
use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::scene::{PairBuffer, Pairs, Scene, wall_contact};
use super::vectors::{Block, Vectors, lane_sum};
use crate::engine::Tally;
use crate::model::contact::Friction;
use crate::model::grain::inertia_factor;

pub(super) struct TallyChunk<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub friction: Option<&'a Friction>,
    pub springs: &'a [Block<D>],
    pub inverse_masses: &'a [Row],
    /// Before and after the last step.
    pub velocities: [&'a [Row]; 2],
    pub spins: [&'a [Row]; 2],
}

impl<const D: usize> Kernel for TallyChunk<'_, D> {
    type Output = Tally;

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn run<V: Lanes>(self) -> Tally {
        let Self { scene, chunk, .. } = self;
        let mut pair_buffer = PairBuffer::new(chunk);
        let [mut work, mut wall_work, mut spring_work, mut kinetic] = [V::zero(); 4];
        let (mut virial, mut wall_forces) = ([Vectors::<V, D>::zero(); D], [Vectors::<V, D>::zero(); 2]);
        for block in 0..chunk.anchor_forces.len() {
            let index = chunk.first_block + block;
            let displacement = Vectors::<V, D>::load_points(scene.displacements, index);
            for (row, pair_shift) in pair_buffer.rows(&scene, chunk, block, displacement) {
                let pairs = Pairs::new(&scene, chunk, row, pair_shift);
                work = (pairs.force_ratio * pairs.overlap_ratio).mul_add(pairs.distance_squared, work);
                let mut force = pairs.separation * pairs.force_ratio;
                if let Some(friction) = self.friction {
                    let spring = Vectors::load(&self.springs[row]).where_positive(pairs.overlap_ratio);
                    let stiffness = tangential_stiffness(friction, scene.law, pairs.overlap_ratio, pairs.force_ratio);
                    spring_work = spring.dot(spring).mul_add(stiffness.guarded_recip(), spring_work);
                    force = force - spring;
                }
                for axis in 0..D {
                    virial[axis] = virial[axis].add_scaled(pairs.separation.0[axis], force);
                }
            }
            if let Some(walls) = chunk.walls.get(block) {
                for (side, inward) in [(0, V::one()), (1, V::splat(-1.0))] {
                    for axis in 0..D {
                        let (radius, depth) = (V::load(&walls.radius), &walls.depths[side][axis]);
                        let wall = wall_contact(&scene, axis, inward, radius, depth, displacement.0[axis]);
                        wall_forces[side].0[axis] = wall_forces[side].0[axis] + wall.force.now;
                        // Twice, as every pair is.
                        virial[axis].0[axis] =
                            (wall.force.now + wall.force.now).mul_add(radius - wall.depth, virial[axis].0[axis]);
                        wall_work = wall.force.now.mul_add(wall.depth, wall_work);
                    }
                }
            }
            let mut speeds = square_of_mean::<V, D>(self.velocities, index);
            if self.friction.is_some() {
                speeds = V::splat(inertia_factor(D) as f32).mul_add(square_of_mean::<V, D>(self.spins, index), speeds);
            }
            let inverse_mass = V::load(&self.inverse_masses[index]);
            kinetic = speeds.where_positive(inverse_mass).mul_add(inverse_mass.guarded_recip(), kinetic);
        }
        // Each pair has been met twice.
        let mut pair_virial = Matrix3::zeros();
        for axis in 0..D {
            pair_virial.set_column(axis, &(virial[axis].lane_sums() / 2.0));
        }
        let normal_work = lane_sum(work) / 2.0 + lane_sum(wall_work);
        Tally {
            virial: pair_virial,
            wall_forces: [wall_forces[0].lane_sums(), wall_forces[1].lane_sums()],
            potential_energy: normal_work / (scene.law.exponent() + 1.0) + lane_sum(spring_work) / 4.0,
            kinetic_energy: lane_sum(kinetic) / 2.0,
        }
    }
}

#[inline(always)]
fn square_of_mean<V: Lanes, const D: usize>([before, after]: [&[Row]; 2], block: usize) -> V {
    let mean = (Vectors::<V, D>::load_points(before, block) + Vectors::load_points(after, block)) * V::splat(0.5);
    mean.dot(mean)
}
