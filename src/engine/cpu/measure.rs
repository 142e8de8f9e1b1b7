//! The sums of a `Thermo` over one chunk; `shaders/step/measure.wgsl` is their twin. No spring is advanced.

use super::contact::{contact_stiffness, normal_stiffness};
use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::scene::{PairBuffer, Pairs, Scene, WallLoad};
use super::vectors::{Block, Vectors, lane_peak, lane_sum};
use crate::engine::FORCE_GAIN;
use crate::engine::thermo::Sums;
use crate::model::contact::Friction;
use crate::model::grain::inertia_factor;

pub(super) struct Measure<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub friction: Option<&'a Friction>,
    pub springs: &'a [Block<D>],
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
        let mut pair_buffer = PairBuffer::new(chunk);
        let [mut contacts, mut force_sum, mut work, mut kinetic, mut squares, mut pair_virial] = [V::zero(); 6];
        let [mut largest_force_squared, mut largest_torque_squared, mut travel_squared] = [V::zero(); 3];
        let [mut virial, mut shear_virial, mut stiffness_virial] = [Vectors::<V, D>::zero(); 3];
        for (block, anchor_force) in chunk.anchor_forces.iter().enumerate() {
            let index = chunk.first_block + block;
            let displacement = Vectors::<V, D>::load_points(scene.displacements, index);
            let (mut reaction, mut torque) = (Vectors::zero(), Vectors::<V, D>::zero());
            for (row, pair_shift) in pair_buffer.rows(&scene, chunk, block, displacement) {
                let pairs = Pairs::new(&scene, chunk, row, pair_shift);
                let distance = pairs.distance_squared.sqrt();
                reaction = pairs.add_reaction(reaction);
                contacts = contacts + V::one().where_positive(pairs.overlap_ratio);
                force_sum = pairs.force_ratio.mul_add(distance, force_sum);
                work = (pairs.force_ratio * pairs.overlap_ratio).mul_add(pairs.distance_squared, work);
                pair_virial = pairs.force_ratio.mul_add(pairs.distance_squared, pair_virial);
                virial = virial.add_product(pairs.separation * pairs.force_ratio, pairs.separation);
                shear_virial = shear_virial.add_shear_product(pairs.separation * pairs.force_ratio, pairs.separation);
                if let (Some(friction), Some(spring)) = (self.friction, self.springs.get(row)) {
                    let stiffness = normal_stiffness(scene.law, pairs.overlap_ratio, pairs.force_ratio);
                    stiffness_virial = stiffness_virial
                        .add_product(pairs.separation * contact_stiffness(friction, stiffness), pairs.separation);
                    shear_virial =
                        shear_virial.add_shear_product(Vectors::zero() - Vectors::load(spring), pairs.separation);
                    reaction = reaction - Vectors::load(spring);
                    virial = virial.add_product(Vectors::zero() - Vectors::load(spring), pairs.separation);
                    torque = torque
                        .add_scaled(V::splat(FORCE_GAIN) / distance, pairs.separation.cross(Vectors::load(spring)));
                }
            }
            if let Some(walls) = chunk.walls.get(block) {
                let radius = V::load(&walls.radius);
                let walls = WallLoad::new(&scene, walls, displacement);
                reaction = reaction - walls.force_change;
                // Twice, as every pair is.
                virial = virial.add_scaled(V::splat(2.0), walls.virial);
                if self.friction.is_some() {
                    stiffness_virial = stiffness_virial.add_scaled(V::splat(2.0) * radius * radius, walls.stiffness);
                }
            }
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
