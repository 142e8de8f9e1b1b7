//! The `Observables` over one chunk; `shaders/step/observables.wgsl` is their twin.

use nalgebra::Matrix3;

use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::scene::{PairBuffer, Scene, for_each_neighbor};
use super::vectors::{Block, KernelStrain, lane_sum};
use crate::engine::arithmetic::Vectors;
use crate::engine::contact::{Geometry, History, PairParameters, RelativeMotion, contact};
use crate::engine::{Dynamics, Observables};
use crate::model::contact::Model;
use crate::model::grain::inertia_factor;

pub(super) struct ChunkObservables<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub model: &'a Model,
    /// Those of the last step, if the stress is to be the whole one.
    pub moving: Option<&'a Dynamics>,
    /// Empty without friction.
    pub histories: &'a [Block<D>],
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
        let frozen = Dynamics { time_step: 0.0, ..self.moving.copied().unwrap_or_default() };
        let parameters = PairParameters::<V>::of_grains(self.model, &frozen);
        let closing_rate = KernelStrain::of(frozen.strain_rate * -1.0);
        let mut pair_buffer = PairBuffer::new(chunk);
        let [mut work, mut spring_work, mut translation, mut rotation] = [V::zero(); 4];
        let mut virial = [Vectors::<V, D>::zero(); D];
        let mut wall_forces = [Vectors::<V, D>::zero(); 2];
        for block in 0..chunk.anchor_forces.len() {
            let index = chunk.first_block + block;
            let displacement = Vectors::<V, D>::load_points(scene.displacements, index);
            let spin =
                if parameters.has_friction { Vectors::load_points(self.spins[0], index) } else { Vectors::zero() };
            let own =
                RelativeMotion { velocity: Vectors::load_points(self.velocities[0], index), spin, own_spin: spin };
            for_each_neighbor!(pairs in (pair_buffer, &scene, chunk, block, displacement) {
                let Geometry { separation, distance_squared, overlap_ratio, force_ratio } = pairs.geometry;
                work = (force_ratio * overlap_ratio * pairs.weight()).mul_add(distance_squared, work);
                let mut force = pairs.force();
                let pair = chunk.parameters(&parameters, pairs.row, pairs.is_wall);
                let history = History::load(self.histories, chunk.history_width, pairs.row);
                let stiffness = pair.tangential_stiffness(pair.normal_stiffness(force_ratio, overlap_ratio));
                let compliance = stiffness.guarded_recip().where_positive(overlap_ratio).where_positive(stiffness);
                spring_work = spring_squares(&pair, &pairs.geometry, &history).mul_add(compliance * pairs.weight(), spring_work);
                if self.moving.is_some() {
                    let mut motion = own;
                    let neighbors = &chunk.slots[pairs.row].neighbors;
                    if !pairs.is_wall {
                        motion.velocity = motion.velocity - Vectors::gather(self.velocities[0], neighbors);
                    }
                    if !pairs.is_wall && pair.has_friction {
                        motion.spin = motion.spin + Vectors::gather(self.spins[0], neighbors);
                    }
                    motion.velocity = motion.velocity.add_strained(&closing_rate, pairs.branch);
                    let response = contact(&pair, pairs.geometry, motion, history);
                    force = force.add_scaled(response.damping_ratio, separation) - response.tangential_force;
                } else {
                    force = force - history.tangential_force.where_positive(overlap_ratio);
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
            let inverse_mass = V::load(&self.inverse_masses[index]);
            let mass = inverse_mass.guarded_recip().where_positive(inverse_mass);
            let velocity = mean_of::<V, D>(self.velocities, index);
            translation = velocity.dot(velocity).mul_add(mass, translation);
            if parameters.has_friction {
                let spin = mean_of::<V, D>(self.spins, index);
                rotation = spin.dot(spin).mul_add(mass, rotation);
            }
            if self.moving.is_some() {
                for axis in 0..D {
                    virial[axis] = virial[axis].add_scaled(V::splat(2.0) * mass * velocity.0[axis], velocity);
                }
            }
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
            kinetic_energy: (lane_sum(translation) + inertia_factor(D) * lane_sum(rotation)) / 2.0,
            translational_energy: lane_sum(translation) / 2.0,
        }
    }
}

#[inline(always)]
fn mean_of<V: Lanes, const D: usize>([before, after]: [&[Row]; 2], block: usize) -> Vectors<V, D> {
    (Vectors::<V, D>::load_points(before, block) + Vectors::load_points(after, block)) * V::splat(0.5)
}

/// Twice the energy of a contact's springs, times k_t.
#[inline(always)]
fn spring_squares<V: Lanes, const D: usize>(
    pair: &PairParameters<V>,
    geometry: &Geometry<V, D>,
    history: &History<Vectors<V, D>>,
) -> V {
    let History { tangential_force, couple } = *history;
    let sliding = tangential_force.dot(tangential_force);
    if !pair.has_couples {
        return sliding;
    }
    let along = if D == 2 { V::zero() } else { couple.dot(geometry.separation) };
    let twisting = along * along / geometry.distance_squared.max(V::of(1e-30));
    sliding + (couple.dot(couple) - twisting) / pair.rolling_ratio + twisting / pair.twisting_ratio
}
