//! The sums of a `Thermo` over one chunk; `shaders/step/measure.wgsl` is their twin. No spring is advanced.

use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::scene::{PairBuffer, Scene, for_each_neighbor};
use super::vectors::{Block, lane_peak, lane_sum};
use crate::engine::arithmetic::Vectors;
use crate::engine::contact::{Geometry, History, PairParameters};
use crate::engine::thermo::Sums;
use crate::engine::{Dynamics, FORCE_GAIN};
use crate::model::contact::Model;
use crate::model::grain::inertia_factor;

pub(super) struct Measure<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub model: &'a Model,
    /// Empty without friction.
    pub histories: &'a [Block<D>],
    pub inverse_masses: &'a [Row],
    pub velocities: &'a [Row],
    /// Empty without friction.
    pub spins: &'a [Row],
}

impl<const D: usize> Kernel for Measure<'_, D> {
    type Output = Sums;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Self::Output {
        let Self { scene, chunk, .. } = self;
        let parameters = PairParameters::<V>::of_grains(self.model, &Dynamics::default());
        let mut pair_buffer = PairBuffer::new(chunk);
        let [mut contacts, mut force_sum, mut work, mut kinetic, mut squares, mut pair_virial] = [V::zero(); 6];
        let [mut largest_force_squared, mut largest_torque_squared, mut travel_squared] = [V::zero(); 3];
        let [mut virial, mut shear_virial, mut stiffness_virial] = [Vectors::<V, D>::zero(); 3];
        for (block, anchor_force) in chunk.anchor_forces.iter().enumerate() {
            let index = chunk.first_block + block;
            let displacement = Vectors::<V, D>::load_points(scene.displacements, index);
            let mut reaction = Vectors::zero();
            let mut torque = Vectors::<V, D>::zero();
            for_each_neighbor!(pairs in (pair_buffer, &scene, chunk, block, displacement) {
                let Geometry { separation, distance_squared, overlap_ratio, force_ratio } = pairs.geometry;
                let distance = distance_squared.sqrt();
                let lever = pairs.branch * pairs.weight();
                reaction = pairs.add_reaction(reaction);
                if !pairs.is_wall {
                    contacts = contacts + V::one().where_positive(overlap_ratio);
                    force_sum = force_ratio.mul_add(distance, force_sum);
                    work = (force_ratio * overlap_ratio).mul_add(distance_squared, work);
                    pair_virial = force_ratio.mul_add(distance_squared, pair_virial);
                }
                let pair = chunk.parameters(&parameters, pairs.row, pairs.is_wall);
                let stiffness = pair.larger_stiffness(pair.normal_stiffness(force_ratio, overlap_ratio));
                stiffness_virial = stiffness_virial.add_product(pairs.branch * stiffness, lever);
                let mut force = pairs.force();
                if pair.has_friction {
                    let History { tangential_force: spring, couple } = History::load(self.histories, chunk.history_width, pairs.row);
                    torque = torque.add_scaled(V::splat(FORCE_GAIN) * pair.lever, couple);
                    force = force - spring;
                    reaction = reaction - spring;
                    torque = torque.add_scaled(V::splat(FORCE_GAIN) / distance, separation.cross(spring));
                }
                virial = virial.add_product(force, lever);
                shear_virial = shear_virial.add_shear_product(force, lever);
            });
            let inverse_mass = V::load(&self.inverse_masses[index]);
            let force = (Vectors::load(anchor_force) - reaction).where_positive(inverse_mass) * V::splat(FORCE_GAIN);
            squares = squares + force.dot(force);
            largest_force_squared = largest_force_squared.max(force.dot(force));
            largest_torque_squared = largest_torque_squared.max(torque.dot(torque).where_positive(inverse_mass));
            travel_squared = travel_squared.max(displacement.dot(displacement));
            let velocity = Vectors::<V, D>::load_points(self.velocities, index);
            let mut speeds = velocity.dot(velocity);
            if !self.spins.is_empty() {
                let spin = Vectors::<V, D>::load_points(self.spins, index);
                speeds = V::splat(inertia_factor(D) as f32).mul_add(spin.dot(spin), speeds);
            }
            kinetic = kinetic + V::splat(0.5) * speeds.where_positive(inverse_mass) * inverse_mass.guarded_recip();
        }
        Sums {
            contacts: lane_sum(contacts),
            force_sum: lane_sum(force_sum),
            work: lane_sum(work),
            kinetic_energy: lane_sum(kinetic),
            net_force_squares: lane_sum(squares),
            virial: virial.lane_sums(),
            shear_virial: shear_virial.lane_sums(),
            stiffness_virial: stiffness_virial.lane_sums(),
            largest_force_squared: lane_peak(largest_force_squared),
            largest_torque_squared: lane_peak(largest_torque_squared),
            travel_squared: lane_peak(travel_squared),
            pair_virial: lane_sum(pair_virial),
        }
    }
}
