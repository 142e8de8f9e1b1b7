//! A step of the dynamics on one chunk; `shaders/step/verlet.wgsl` is its twin.

use super::contact::{NormalLoad, advance_history, contact_stiffness, normal_stiffness};
use super::lanes::{Kernel, Lanes, Row, point_size};
use super::list::Chunk;
use super::scene::{PairBuffer, Pairs, ROWS_AHEAD, Scene, WallLoad};
use super::vectors::{Block, KernelStrain, Vectors, lane_peak, prefetch_points};
use crate::engine::Dynamics;
use crate::engine::mass_scaling::{DASHPOT_TIME, KEPT_MASS, LEAST_CONTACTS, MASS_PER_STIFFNESS};
use crate::model::contact::{Friction, Law};
use crate::model::grain::inertia_factor;

/// Finds where the next step will put the grains. Returns the square of their largest displacement.
pub(super) struct Drift<'a, const D: usize> {
    pub time_step: f32,
    pub displacements: &'a [Row],
    pub velocities: &'a [Row],
    pub ahead: &'a mut [Row],
}

impl<const D: usize> Kernel for Drift<'_, D> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Lanes>(self) -> f64 {
        let mut travel = V::zero();
        for block in 0..self.ahead.len() / point_size(D) {
            let moved = Vectors::<V, D>::load_points(self.displacements, block)
                .add_scaled(V::splat(self.time_step), Vectors::load_points(self.velocities, block));
            travel = travel.max(moved.dot(moved));
            moved.store_points(self.ahead, block);
        }
        lane_peak(travel)
    }
}

/// Forces, the kick, and the [`Drift`] of the next step, whose result it returns.
pub(super) struct Verlet<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub dynamics: &'a Dynamics,
    pub friction: Option<&'a Friction>,
    /// Of this chunk.
    pub inverse_masses: &'a mut [Row],
    /// With scaled masses, k_n of each grain against its like at a strain of 1.
    pub unit_stiffnesses: &'a [Row],
    /// Of all grains, if contacts depend on them. Otherwise `new_velocities` is updated in place.
    pub old_velocities: Option<&'a [Row]>,
    pub old_spins: &'a [Row],
    pub springs: &'a mut [Block<D>],
    pub new_velocities: &'a mut [Row],
    pub new_spins: &'a mut [Row],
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

impl<V: Lanes, const D: usize> Load<V, D> {
    #[inline(always)]
    fn frictionless(force: Vectors<V, D>, touching: V) -> Self {
        Self { force, torque: Vectors::zero(), touching, stiffness: V::zero() }
    }
}

impl<const D: usize> Kernel for Verlet<'_, D> {
    type Output = f64;

    #[inline(always)]
    fn run<V: Lanes>(self) -> f64 {
        // A copy for the usual law has no branch in its inner loop.
        match self.scene.law {
            _ if self.dynamics.mass_scaling.is_some() => self.step::<V, true>(),
            Law::Hooke => Self { scene: Scene { law: Law::Hooke, ..self.scene }, ..self }.step::<V, false>(),
            _ => self.step::<V, false>(),
        }
    }
}

impl<const D: usize> Verlet<'_, D> {
    #[inline(always)]
    fn step<V: Lanes, const SCALES_MASSES: bool>(mut self) -> f64 {
        let time_step = V::splat(self.dynamics.time_step as f32);
        let kick_time = V::splat((self.dynamics.time_step + self.dynamics.extra_kick) as f32);
        let mut pair_buffer = PairBuffer::new(self.chunk);
        let mut rates = vec![[Vectors::zero(); 2]; if self.friction.is_none() { 0 } else { self.chunk.longest_list }];
        let (drag, braking) = (V::splat(-self.dynamics.drag as f32), V::splat(-self.dynamics.braking as f32));
        let typical_strain = self.dynamics.mass_scaling.unwrap_or(1.0);
        let typical_share = V::splat(typical_strain.powf(self.scene.law.exponent() - 1.0) as f32);
        let inertia = if SCALES_MASSES { 1.0 } else { inertia_factor(D) };
        let mut travel = V::zero();
        for block in 0..self.chunk.anchor_forces.len() {
            let index = self.chunk.first_block + block;
            V::prefetch(self.chunk.anchor_forces, block + 2);
            match self.old_velocities {
                Some(old) => prefetch_points::<V, D>(old, index),
                None => prefetch_points::<V, D>(self.new_velocities, block),
            }
            if self.friction.is_some() {
                prefetch_points::<V, D>(self.old_spins, index);
            }
            let displacement = Vectors::load_points(self.scene.displacements, index);
            let mut velocity = match self.old_velocities {
                Some(old) => Vectors::load_points(old, index),
                None => Vectors::load_points(self.new_velocities, block),
            };
            let mut spin =
                if self.friction.is_some() { Vectors::load_points(self.old_spins, index) } else { Vectors::zero() };
            let mut load = match (self.old_velocities, self.friction) {
                (None, _) => self.elastic_load(&mut pair_buffer, block, displacement),
                (Some(old), None) => self.damped_load(old, &mut pair_buffer, block, displacement, velocity),
                (Some(_), Some(friction)) => self.frictional_load::<V, SCALES_MASSES>(
                    friction,
                    &mut pair_buffer,
                    &mut rates,
                    block,
                    displacement,
                    [velocity, spin],
                ),
            };
            if let Some(walls) = self.chunk.walls.get(block) {
                let walls = WallLoad::new(&self.scene, walls, displacement);
                load.force = load.force + walls.force_change;
                load.touching = load.touching + walls.depth;
                load.stiffness = load.stiffness + walls.stiffness.dot(Vectors::splat([1.0; 3]));
            }
            if let (true, Some(friction)) = (SCALES_MASSES, self.friction) {
                let typical = contact_stiffness(friction, typical_share * V::load(&self.unit_stiffnesses[index]));
                let kept_speed = scale_masses(&mut self.inverse_masses[block], load.stiffness, typical);
                (velocity, spin) = (velocity * kept_speed, spin * kept_speed);
            }
            let moving = if self.dynamics.stop_free_grains { load.touching } else { V::one() };
            let kick = kick_time * V::load(&self.inverse_masses[block]);
            let slowing = kick.mul_add(drag, time_step * braking);
            velocity = velocity.add_scaled(slowing, velocity).add_scaled(kick, load.force).where_positive(moving);
            velocity.store_points(self.new_velocities, block);
            if self.friction.is_some() {
                let torque = load.torque * V::splat(inertia.recip() as f32);
                spin = spin.add_scaled(slowing, spin).add_scaled(kick, torque).where_positive(moving);
                spin.store_points(self.new_spins, block);
            }
            let moved = displacement.add_scaled(time_step, velocity);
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
        let (mut reaction, mut touching) = (Vectors::zero(), V::zero());
        for (row, pair_shift) in pair_buffer.rows(&self.scene, self.chunk, block, displacement) {
            let pairs = Pairs::new(&self.scene, self.chunk, row, pair_shift);
            reaction = pairs.add_reaction(reaction);
            touching = touching + pairs.overlap_ratio;
        }
        Load::frictionless(Vectors::load(&self.chunk.anchor_forces[block]) - reaction, touching)
    }

    #[inline(always)]
    fn damped_load<V: Lanes>(
        &self,
        old_velocities: &[Row],
        pair_buffer: &mut PairBuffer<V, D>,
        block: usize,
        displacement: Vectors<V, D>,
        velocity: Vectors<V, D>,
    ) -> Load<V, D> {
        let closing_rate = KernelStrain::of(self.dynamics.strain_rate * -1.0);
        let Dynamics { normal_dashpot, shear_dashpot, .. } = *self.dynamics;
        let dashpot = V::splat((normal_dashpot - shear_dashpot) as f32);
        let (mut reaction, mut touching) = (Vectors::zero(), V::zero());
        for (row, pair_shift) in pair_buffer.rows(&self.scene, self.chunk, block, displacement) {
            let relative = velocity - Vectors::gather(old_velocities, &pair_shift.0.neighbors);
            let pairs = Pairs::new(&self.scene, self.chunk, row, pair_shift);
            let relative = relative.add_strained(&closing_rate, pairs.anchor_separation);
            let damping_ratio = dashpot * relative.dot(pairs.separation) / pairs.distance_squared;
            reaction = pairs
                .add_reaction(reaction)
                .add_scaled(damping_ratio.where_positive(pairs.overlap_ratio), pairs.separation);
            if shear_dashpot > 0.0 {
                reaction =
                    reaction.add_scaled(V::splat(shear_dashpot as f32).where_positive(pairs.overlap_ratio), relative);
            }
            touching = touching + pairs.overlap_ratio;
        }
        Load::frictionless(Vectors::load(&self.chunk.anchor_forces[block]) - reaction, touching)
    }

    #[inline(always)]
    fn frictional_load<V: Lanes, const SCALES_MASSES: bool>(
        &mut self,
        friction: &Friction,
        pair_buffer: &mut PairBuffer<V, D>,
        rates: &mut [[Vectors<V, D>; 2]],
        block: usize,
        displacement: Vectors<V, D>,
        [velocity, spin]: [Vectors<V, D>; 2],
    ) -> Load<V, D> {
        let Dynamics { time_step, normal_dashpot, tangential_dashpot, strain_rate, .. } = *self.dynamics;
        let old_velocities = self.old_velocities.unwrap_or_default();
        let closing_rate = KernelStrain::of(strain_rate * -1.0);
        let (mut reaction, mut torque, mut touching) = (Vectors::zero(), Vectors::zero(), V::zero());
        let (mut stiffness, dashpot_time) = (V::zero(), V::splat(DASHPOT_TIME as f32));
        // A loop that only fetches keeps many cache misses in flight at once.
        for (slots, [relative, spins]) in self.chunk.slots[self.chunk.rows(block)].iter().zip(&mut *rates) {
            *relative = velocity - Vectors::gather(old_velocities, &slots.neighbors);
            *spins = spin + Vectors::gather(self.old_spins, &slots.neighbors);
        }
        for ((row, pair_shift), &[relative, spins]) in
            pair_buffer.rows(&self.scene, self.chunk, block, displacement).zip(&*rates)
        {
            let pairs = Pairs::new(&self.scene, self.chunk, row, pair_shift);
            let relative = relative.add_strained(&closing_rate, pairs.anchor_separation);
            let distance = pairs.distance_squared.sqrt();
            let normal = pairs.separation * (V::one() / distance);
            let approach = relative.dot(normal);
            let mut dashpot = V::splat(normal_dashpot as f32);
            if SCALES_MASSES {
                let normal_stiffness = normal_stiffness(self.scene.law, pairs.overlap_ratio, pairs.force_ratio);
                stiffness = stiffness + contact_stiffness(friction, normal_stiffness);
                dashpot = dashpot_time * normal_stiffness;
            }
            let damping = (dashpot * approach).where_positive(pairs.overlap_ratio);
            reaction = pairs.add_reaction(reaction).add_scaled(damping, normal);
            touching = touching + pairs.overlap_ratio;
            let rolling = spins.spin_cross(normal);
            let slip = relative.add_scaled(V::zero() - approach, normal) + rolling;
            V::prefetch(self.springs, row + ROWS_AHEAD);
            let history = Vectors::load(&self.springs[row]);
            let step_slip = slip * V::splat(time_step as f32);
            let load =
                NormalLoad { normal, distance, overlap_ratio: pairs.overlap_ratio, force_ratio: pairs.force_ratio };
            let spring = advance_history(friction, self.scene.law, load, history, step_slip);
            spring.store(&mut self.springs[row]);
            let force = if SCALES_MASSES {
                // It acts on the spring's change, so it lets a contact slide freely.
                spring.add_scaled(dashpot_time.where_positive(pairs.overlap_ratio), spring - history)
            } else {
                spring.add_scaled(V::splat(-tangential_dashpot as f32).where_positive(pairs.overlap_ratio), slip)
            };
            reaction = reaction - force;
            torque = torque + normal.cross(force);
        }
        Load { force: Vectors::load(&self.chunk.anchor_forces[block]) - reaction, torque, touching, stiffness }
    }
}

/// The twin of `mass_scaling::next_mass`. Returns the share of their speeds with which the grains gain no energy.
#[inline(always)]
fn scale_masses<V: Lanes>(inverse_masses: &mut Row, stiffness: V, typical_stiffness: V) -> V {
    let before = V::load(inverse_masses);
    let needed =
        V::splat(MASS_PER_STIFFNESS as f32) * stiffness.max(V::splat(LEAST_CONTACTS as f32) * typical_stiffness);
    let now = needed.guarded_recip().min(before * V::splat(KEPT_MASS.recip() as f32));
    *inverse_masses = now.row();
    V::one().min(now * before.guarded_recip()).sqrt()
}
