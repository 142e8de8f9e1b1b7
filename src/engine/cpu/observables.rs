//! The `Observables` over one chunk; `shaders/step/observables.wgsl` is their twin.

use nalgebra::Matrix3;

use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::scene::{PairBuffer, Scene, for_each_neighbor};
use super::vectors::{HistoryRow, lane_sum};
use crate::engine::arithmetic::Vectors;
use crate::engine::contact::{Geometry, History, PairParameters};
use crate::engine::{Dynamics, Observables};
use crate::model::contact::Model;
use crate::model::grain::inertia_factor;

pub(super) struct ChunkObservables<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub model: &'a Model,
    /// Empty without friction.
    pub histories: &'a [HistoryRow<D>],
    pub inverse_masses: &'a [Row],
    /// Before and after the last step.
    pub velocities: [&'a [Row]; 2],
    pub spins: [&'a [Row]; 2],
}

impl<const D: usize> Kernel for ChunkObservables<'_, D> {
    type Output = Observables;

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn run<V: Lanes>(self) -> Observables {
        let Self { scene, chunk, .. } = self;
        let parameters = PairParameters::<V>::of_grains(self.model, &Dynamics::default());
        let mut pair_buffer = PairBuffer::new(chunk);
        let [mut work, mut spring_work, mut kinetic] = [V::zero(); 3];
        let mut virial = [Vectors::<V, D>::zero(); D];
        let mut wall_forces = [Vectors::<V, D>::zero(); 2];
        for block in 0..chunk.anchor_forces.len() {
            let index = chunk.first_block + block;
            let displacement = Vectors::<V, D>::load_points(scene.displacements, index);
            for_each_neighbor!(pairs in (pair_buffer, &scene, chunk, block, displacement) {
                let Geometry { separation, distance_squared, overlap_ratio, force_ratio } = pairs.geometry;
                work = (force_ratio * overlap_ratio * pairs.weight()).mul_add(distance_squared, work);
                let mut force = pairs.force();
                if let Some(history) = self.histories.get(pairs.row) {
                    let spring = History::load(history).tangential_force.where_positive(overlap_ratio);
                    let pair = parameters.with_neighbor(pairs.is_wall);
                    let stiffness = pair.tangential_stiffness(pair.normal_stiffness(force_ratio, overlap_ratio));
                    spring_work = spring.dot(spring).mul_add(stiffness.guarded_recip() * pairs.weight(), spring_work);
                    force = force - spring;
                }
                for axis in 0..D {
                    virial[axis] = virial[axis].add_scaled(pairs.branch.0[axis] * pairs.weight(), force);
                    if pairs.is_wall {
                        let outward = separation.0[axis];
                        let [near, far] = &mut wall_forces;
                        near.0[axis] = near.0[axis] + force_ratio.where_positive(V::zero() - outward);
                        far.0[axis] = far.0[axis] + force_ratio.where_positive(outward);
                    }
                }
            });
            let mut speeds = square_of_mean::<V, D>(self.velocities, index);
            if parameters.has_friction {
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
        let normal_work = lane_sum(work) / 2.0;
        Observables {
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
