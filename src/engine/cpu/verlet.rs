//! A step of the dynamics on one chunk; `shaders/step/verlet.wgsl` is its twin.

use super::descend::block_noise;
use super::lanes::{Kernel, Lanes, Row, WIDTH, point_size};
use super::list::Chunk;
use super::scene::{PairBuffer, ROWS_AHEAD, Scene, for_each_neighbor};
use super::vectors::{Block, KernelStrain, lane_peak, prefetch_points};
use crate::engine::Dynamics;
use crate::engine::arithmetic::Vectors;
use crate::engine::bath::hash;
use crate::engine::contact::{History, PairParameters, RelativeMotion, capped, contact};
use crate::engine::mass_scaling::{kept_speed, next_inverse_mass};
use crate::model::contact::{Law, Model};
use crate::model::grain::inertia_factor;

/// Finds where the next step will put the grains. Returns the square of their largest displacement.
pub(super) struct Drift<'a, const D: usize> {
    pub dynamics: &'a Dynamics,
    pub displacements: &'a [Row],
    pub velocities: &'a [Row],
    pub ahead: &'a mut [Row],
}

impl<const D: usize> Kernel for Drift<'_, D> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Lanes>(self) -> f64 {
        let advection = self.dynamics.advection().map(KernelStrain::of);
        let mut travel = V::zero();
        for block in 0..self.ahead.len() / point_size(D) {
            let displacement = Vectors::<V, D>::load_points(self.displacements, block);
            let moved = drifted(
                displacement,
                Vectors::load_points(self.velocities, block),
                V::of(self.dynamics.time_step),
                &advection,
            );
            travel = travel.max(moved.dot(moved));
            moved.store_points(self.ahead, block);
        }
        lane_peak(travel)
    }
}

#[inline(always)]
fn drifted<V: Lanes, const D: usize>(
    displacement: Vectors<V, D>,
    mut velocity: Vectors<V, D>,
    time_step: V,
    advection: &Option<KernelStrain>,
) -> Vectors<V, D> {
    if let Some(rate) = advection {
        velocity = velocity.add_strained(rate, displacement);
    }
    displacement.add_scaled(time_step, velocity)
}

/// Forces, the kick, and the [`Drift`] of the next step, whose result it returns.
pub(super) struct Verlet<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub dynamics: &'a Dynamics,
    pub model: &'a Model,
    /// Whether the slots have no values of their own.
    pub is_plain: bool,
    /// Of this chunk.
    pub inverse_masses: &'a mut [Row],
    /// With scaled masses, k_n of each grain against its like at a strain of 1.
    pub unit_stiffnesses: &'a [Row],
    /// With several materials, the tangential constant of that contact.
    pub own_tangentials: &'a [Row],
    /// Of all grains, if contacts depend on them. Otherwise `new_velocities` is updated in place.
    pub old_velocities: Option<&'a [Row]>,
    pub old_spins: &'a [Row],
    pub histories: &'a mut [Block<D>],
    pub new_velocities: &'a mut [Row],
    pub new_spins: &'a mut [Row],
    /// Of all grains, if there is noise.
    pub labels: &'a [[u32; WIDTH]],
    pub noise_key: u32,
    pub ahead: &'a mut [Row],
}

struct Load<V, const D: usize> {
    force: Vectors<V, D>,
    /// Over the radius.
    torque: Vectors<V, D>,
    /// Above zero for a grain that touches something.
    touching: V,
    /// Σ max(k_n, k_t), if the masses are scaled.
    stiffness: V,
}

impl<const D: usize> Kernel for Verlet<'_, D> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Lanes>(self) -> f64 {
        // A copy for the usual law has no branch in its inner loop.
        let hooke = Scene { law: Law::Hooke, ..self.scene };
        match (self.scene.law, self.model.friction.is_some(), self.dynamics.mass_scaling.is_some(), self.is_plain) {
            (Law::Hooke, false, false, true) => Self { scene: hooke, ..self }.step::<V, false, false, true>(),
            (Law::Hooke, true, false, true) => Self { scene: hooke, ..self }.step::<V, true, false, true>(),
            (Law::Hooke, true, true, true) => Self { scene: hooke, ..self }.step::<V, true, true, true>(),
            (_, true, false, true) => self.step::<V, true, false, true>(),
            (_, true, true, true) => self.step::<V, true, true, true>(),
            (_, false, false, _) => self.step::<V, false, false, false>(),
            (_, false, true, _) => self.step::<V, false, true, false>(),
            (_, true, false, false) => self.step::<V, true, false, false>(),
            (_, true, true, false) => self.step::<V, true, true, false>(),
        }
    }
}

impl<const D: usize> Verlet<'_, D> {
    #[inline(always)]
    fn step<V: Lanes, const FRICTION: bool, const SCALED_MASSES: bool, const PLAIN: bool>(mut self) -> f64 {
        let mut parameters = PairParameters::<V>::of_grains(self.model, self.dynamics);
        parameters.has_friction = FRICTION;
        parameters.has_scaled_masses = SCALED_MASSES;
        parameters.has_couples &= FRICTION && !PLAIN;
        parameters.has_restitution &= !SCALED_MASSES && !PLAIN;
        let advection = if SCALED_MASSES { None } else { self.dynamics.advection().map(KernelStrain::of) };
        let time_step = V::of(self.dynamics.time_step);
        let kick_time = V::of(self.dynamics.time_step + self.dynamics.extra_kick);
        let drag = V::of(-self.dynamics.drag);
        let braking = V::of(-self.dynamics.braking);
        let typical_strain = self.dynamics.mass_scaling.unwrap_or(1.0);
        let typical_share = V::of(typical_strain.powf(self.scene.law.exponent() - 1.0));
        let inertia = if SCALED_MASSES { 1.0 } else { inertia_factor(D) };
        let thermostat = self.dynamics.thermostat;
        let is_overdamped = !SCALED_MASSES && thermostat.mobility > 0.0;
        let mut pair_buffer = PairBuffer::new(self.chunk);
        let mut motions = vec![[Vectors::zero(); 2]; if FRICTION { self.chunk.longest_list } else { 0 }];
        let mut travel = V::zero();
        for block in 0..self.chunk.anchor_forces.len() {
            let index = self.chunk.first_block + block;
            V::prefetch(self.chunk.anchor_forces, block + 2);
            let (velocities, place) = match self.old_velocities {
                Some(old) => (old, index),
                None => (&*self.new_velocities, block),
            };
            prefetch_points::<V, D>(velocities, place);
            let mut velocity = Vectors::load_points(velocities, place);
            let mut spin = Vectors::zero();
            if FRICTION {
                prefetch_points::<V, D>(self.old_spins, index);
                spin = Vectors::load_points(self.old_spins, index);
            }
            let displacement = Vectors::load_points(self.scene.displacements, index);
            let mut load = if FRICTION || self.old_velocities.is_some() {
                let own = RelativeMotion { velocity, spin, own_spin: spin };
                self.dissipative_load::<V, PLAIN>(&parameters, &mut pair_buffer, &mut motions, block, displacement, own)
            } else {
                self.elastic_load(&mut pair_buffer, block, displacement)
            };
            if SCALED_MASSES {
                let own = match self.own_tangentials.get(index) {
                    Some(row) if !PLAIN => parameters.with_tangential(V::load(row)),
                    _ => parameters,
                };
                let typical = own.larger_stiffness(typical_share * V::load(&self.unit_stiffnesses[index]));
                let before = V::load(&self.inverse_masses[block]);
                let now = next_inverse_mass(before, load.stiffness, typical);
                self.inverse_masses[block] = now.row();
                let share = kept_speed(before, now);
                velocity = velocity * share;
                spin = spin * share;
            }
            let moving = if self.dynamics.stop_free_grains { load.touching } else { V::one() };
            let mut kick = kick_time * V::load(&self.inverse_masses[block]);
            let mut slowing = kick.mul_add(drag, time_step * braking);
            if !SCALED_MASSES && thermostat.noise > 0.0 {
                let bits = |lane: usize| hash(self.noise_key ^ self.labels[index][lane]);
                load.force = load.force.add_scaled(V::of(thermostat.noise), block_noise(bits));
                if FRICTION {
                    let mut torque = block_noise::<V, D>(|lane| hash(bits(lane)));
                    // A disc turns about one axis.
                    torque.0[1] = if D == 2 { V::zero() } else { torque.0[1] };
                    load.torque = load.torque.add_scaled(V::of(thermostat.noise * inertia.sqrt()), torque);
                }
            }
            if is_overdamped {
                slowing = V::of(-1.0).where_positive(kick);
                kick = V::of(thermostat.mobility).where_positive(kick);
            }
            let before = velocity;
            velocity = velocity.add_scaled(slowing, velocity).add_scaled(kick, load.force).where_positive(moving);
            if let Some(rate) = advection.as_ref().filter(|_| !is_overdamped) {
                velocity = velocity.add_strained(rate, before * (V::zero() - kick_time).where_positive(kick));
            }
            if SCALED_MASSES && self.dynamics.speed_limit > 0.0 {
                velocity = capped(velocity, V::of(self.dynamics.speed_limit));
            }
            velocity.store_points(self.new_velocities, block);
            if FRICTION {
                let torque = load.torque * V::of(inertia.recip());
                spin = spin.add_scaled(slowing, spin).add_scaled(kick, torque).where_positive(moving);
                spin.store_points(self.new_spins, block);
            }
            let moved = drifted(displacement, velocity, time_step, &advection);
            travel = travel.max(moved.dot(moved));
            moved.store_points(self.ahead, block);
        }
        lane_peak(travel)
    }

    #[inline(always)]
    fn elastic_load<V: Lanes>(
        &self,
        pair_buffer: &mut PairBuffer<V, D>,
        block: usize,
        displacement: Vectors<V, D>,
    ) -> Load<V, D> {
        let mut reaction = Vectors::zero();
        let mut touching = V::zero();
        for_each_neighbor!(pairs in (pair_buffer, &self.scene, self.chunk, block, displacement) {
            reaction = pairs.add_reaction(reaction);
            touching = touching + pairs.geometry.overlap_ratio;
        });
        let force = Vectors::load(&self.chunk.anchor_forces[block]) - reaction;
        Load { force, torque: Vectors::zero(), touching, stiffness: V::zero() }
    }

    /// `own` is the motion of the block, and `motions` is room for those relative to its neighbours.
    #[inline(always)]
    fn dissipative_load<V: Lanes, const PLAIN: bool>(
        &mut self,
        parameters: &PairParameters<V>,
        pair_buffer: &mut PairBuffer<V, D>,
        motions: &mut [[Vectors<V, D>; 2]],
        block: usize,
        displacement: Vectors<V, D>,
        own: RelativeMotion<V, D>,
    ) -> Load<V, D> {
        let old_velocities = self.old_velocities.unwrap_or_default();
        let closing_rate = KernelStrain::of(self.dynamics.strain_rate * -1.0);
        let grain_rows = self.chunk.grain_rows(block);
        if parameters.has_friction {
            // A loop that only fetches keeps many cache misses in flight at once.
            for (slots, [velocity, spin]) in self.chunk.slots[grain_rows.clone()].iter().zip(&mut *motions) {
                *velocity = own.velocity - Vectors::gather(old_velocities, &slots.neighbors);
                *spin = own.spin + Vectors::gather(self.old_spins, &slots.neighbors);
            }
        }
        let width = usize::from(parameters.has_friction) + usize::from(parameters.has_couples);
        let is_physical = !parameters.has_scaled_masses && self.dynamics.is_physical;
        let mut reaction = Vectors::zero();
        let mut torque = Vectors::zero();
        let mut touching = V::zero();
        let mut stiffness = V::zero();
        for_each_neighbor!(pairs in (pair_buffer, &self.scene, self.chunk, block, displacement) {
            let mut motion = own;
            for place in 0..width {
                V::prefetch(self.histories, width * (pairs.row + ROWS_AHEAD) + place);
            }
            let history = History::load(self.histories, width, pairs.row);
            if !pairs.is_wall && parameters.has_friction {
                [motion.velocity, motion.spin] = motions[pairs.row - grain_rows.start];
            } else if !pairs.is_wall {
                let neighbors = &self.chunk.slots[pairs.row].neighbors;
                motion.velocity = own.velocity - Vectors::gather(old_velocities, neighbors);
            }
            let branch = if is_physical { pairs.branch } else { pairs.anchor_branch };
            motion.velocity = motion.velocity.add_strained(&closing_rate, branch);
            let pair = if PLAIN {
                parameters.with_neighbor(pairs.is_wall)
            } else {
                self.chunk.parameters(parameters, pairs.row, pairs.is_wall)
            };
            let response = contact(&pair, pairs.geometry, motion, history);
            response.history.store(self.histories, width, pairs.row);
            reaction = pairs.add_reaction(reaction).add_scaled(response.damping_ratio, pairs.geometry.separation);
            reaction = reaction - response.tangential_force;
            torque = torque + response.torque;
            touching = touching + pairs.geometry.overlap_ratio;
            stiffness = stiffness + response.stiffness;
        });
        Load { force: Vectors::load(&self.chunk.anchor_forces[block]) - reaction, torque, touching, stiffness }
    }
}
