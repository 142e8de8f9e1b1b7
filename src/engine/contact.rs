//! One contact, of a grain with another or with a wall. `shaders/shared/contact.wgsl` is its twin.
//!
//! The elastic normal force is its input, since each engine finds that in its own way, from the law. The f64 check of a
//! result, in `model/network.rs`, shares nothing with this.

use super::Dynamics;
use super::arithmetic::{Real, Vectors};
use super::mass_scaling::DASHPOT_TIME;
use super::state::swap_spin_axes;
use crate::model::contact::{Friction, Model, Tangential};
use crate::model::space::Vector;
use crate::model::springs::Spring;

/// What a contact carries from step to step, as its first grain sees it. [`Spring`] explains both vectors.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct History<T> {
    pub tangential_force: T,
    pub couple: T,
}

/// How many of a history's vectors, from the first, the engines store.
pub(super) fn history_width(model: &Model) -> usize {
    usize::from(model.friction.is_some()) + usize::from(model.has_couples())
}

impl<T> History<T> {
    #[inline(always)]
    pub fn vectors(self) -> [T; 2] {
        [self.tangential_force, self.couple]
    }

    #[inline(always)]
    pub fn from_vectors([tangential_force, couple]: [T; 2]) -> Self {
        Self { tangential_force, couple }
    }
}

impl History<Vector> {
    /// For kernels with so many components.
    pub fn of(spring: &Spring, components: usize) -> Self {
        Self { tangential_force: spring.force, couple: swap_spin_axes(components, spring.couple.into()).into() }
    }

    pub fn spring(self, first: u32, second: u32, components: usize) -> Spring {
        Spring {
            first,
            second,
            force: self.tangential_force,
            couple: swap_spin_axes(components, self.couple.into()).into(),
        }
    }
}

/// The constants of a pair in one step. The kernels know the switches at compile time, and so lose their branches.
#[derive(Clone, Copy)]
pub(super) struct PairParameters<V> {
    /// Whether the grains turn, and their contacts have a history.
    pub has_friction: bool,
    /// Whether the dashpots go by the stiffnesses.
    pub has_scaled_masses: bool,
    pub has_couples: bool,
    pub has_restitution: bool,
    is_wall: bool,
    has_tangential_dashpot: bool,
    is_mindlin: bool,
    /// The power of δ in the normal force.
    exponent: V,
    /// μ.
    coefficient: V,
    /// k_t, or under Mindlin's rule k_t/k_n.
    tangential: V,
    /// μ_r and μ_w.
    rolling: V,
    twisting: V,
    /// k_r and k_w over k_t, and the largest of those and 1.
    pub rolling_ratio: V,
    pub twisting_ratio: V,
    stiffest_ratio: V,
    /// μ at a wall.
    wall_coefficient: V,
    /// R* over the grain's own radius.
    pub lever: V,
    /// A √m*, of the dashpot that gives the restitution.
    pub rebound_dashpot: V,
    /// Force per relative velocity.
    normal_dashpot: V,
    tangential_dashpot: V,
    time_step: V,
}

impl<V: Real> PairParameters<V> {
    #[inline(always)]
    pub fn of_grains(model: &Model, dynamics: &Dynamics) -> Self {
        let friction = model.friction.unwrap_or(Friction::new(0.0, 0.0));
        Self {
            has_friction: model.friction.is_some(),
            has_scaled_masses: dynamics.mass_scaling.is_some(),
            has_tangential_dashpot: dynamics.tangential_dashpot > 0.0,
            has_couples: model.has_couples(),
            has_restitution: dynamics.is_physical && model.restitution < 1.0,
            is_wall: false,
            is_mindlin: matches!(friction.tangential, Tangential::Mindlin(_)),
            rolling: V::of(friction.rolling),
            twisting: V::of(friction.twisting),
            rolling_ratio: V::of(friction.rolling_ratio),
            twisting_ratio: V::of(friction.twisting_ratio),
            stiffest_ratio: V::of(friction.couple_ratio().max(1.0)),
            wall_coefficient: V::of(friction.wall),
            lever: V::one(),
            rebound_dashpot: V::zero(),
            exponent: V::of(model.law.exponent()),
            coefficient: V::of(friction.coefficient),
            tangential: V::of(friction.tangential.value()),
            normal_dashpot: V::of(dynamics.normal_dashpot),
            tangential_dashpot: V::of(dynamics.tangential_dashpot),
            time_step: V::of(dynamics.time_step),
        }
    }

    /// Of two materials, from the values of [`material_values`].
    #[inline(always)]
    pub fn with_materials(self, [coefficient, tangential, rolling, twisting]: [V; 4]) -> Self {
        Self { coefficient, tangential, rolling, twisting, ..self }
    }

    #[inline(always)]
    pub fn with_tangential(self, tangential: V) -> Self {
        Self { tangential, ..self }
    }

    /// Those of the same grain with this neighbour. A wall has none of the user's dashpots, and a smooth one no springs.
    #[inline(always)]
    pub fn with_neighbor(self, is_wall: bool) -> Self {
        if !is_wall {
            return self;
        }
        Self {
            is_wall,
            coefficient: self.wall_coefficient,
            tangential: self.tangential.where_positive(self.wall_coefficient),
            normal_dashpot: V::zero(),
            tangential_dashpot: V::zero(),
            ..self
        }
    }

    /// k_n of a contact with this force and overlap, or with their ratios to the distance; 0 if it is open.
    #[inline(always)]
    pub fn normal_stiffness(&self, force: V, overlap: V) -> V {
        self.exponent * force * overlap.guarded_recip()
    }

    #[inline(always)]
    pub fn tangential_stiffness(&self, normal_stiffness: V) -> V {
        if self.is_mindlin { self.tangential * normal_stiffness } else { self.tangential }
    }

    /// The largest of its springs' stiffnesses; 0 if the contact is open.
    #[inline(always)]
    pub fn larger_stiffness(&self, normal_stiffness: V) -> V {
        let mut tangential = self.tangential_stiffness(normal_stiffness);
        if self.has_couples {
            tangential = tangential * self.stiffest_ratio;
        }
        tangential.max(normal_stiffness).where_positive(normal_stiffness)
    }
}

/// What differs from one pair of materials to the next, apart from K and the restitution.
pub(super) fn material_values(model: &Model) -> [f64; 4] {
    model.friction.map_or([0.0; 4], |own| [own.coefficient, own.tangential.value(), own.rolling, own.twisting])
}

/// A √m*, for two bodies with this sum of inverse masses. Two that are pinned have no dashpot.
pub(super) fn rebound_dashpot(dashpot_factor: f64, inverse_masses: f64) -> f64 {
    if inverse_masses > 0.0 { dashpot_factor / inverse_masses.sqrt() } else { 0.0 }
}

#[derive(Clone, Copy)]
pub(super) struct Geometry<V, const D: usize> {
    /// To the other centre. For a wall it is the unit normal, so that the ratios are δ and f themselves.
    pub separation: Vectors<V, D>,
    pub distance_squared: V,
    /// δ/r, or 0 out of contact.
    pub overlap_ratio: V,
    /// f/r, of the elastic normal force.
    pub force_ratio: V,
}

#[derive(Clone, Copy)]
pub(super) struct RelativeMotion<V, const D: usize> {
    /// Of the grain, less that of its neighbour.
    pub velocity: Vectors<V, D>,
    /// The sum of each angular velocity times its radius.
    pub spin: Vectors<V, D>,
    /// The grain's own part of that.
    pub own_spin: Vectors<V, D>,
}

/// What a contact adds to its elastic normal force.
#[derive(Clone, Copy)]
pub(super) struct Response<V, const D: usize> {
    /// The push of the normal dashpot, over the distance.
    pub damping_ratio: V,
    /// On the grain.
    pub tangential_force: Vectors<V, D>,
    /// On the grain, over its radius.
    pub torque: Vectors<V, D>,
    pub history: History<Vectors<V, D>>,
    /// max(k_n, k_t), with scaled masses.
    pub stiffness: V,
}

/// Advances a contact by one step. An open one answers with zeros.
#[inline(always)]
pub(super) fn contact<V: Real, const D: usize>(
    pair: &PairParameters<V>,
    geometry: Geometry<V, D>,
    motion: RelativeMotion<V, D>,
    history: History<Vectors<V, D>>,
) -> Response<V, D> {
    let Geometry { separation, distance_squared, overlap_ratio, force_ratio } = geometry;
    // Only these two need its quotient.
    let needs_stiffness = pair.has_scaled_masses || (pair.has_friction && pair.is_mindlin);
    let normal_stiffness = if needs_stiffness { pair.normal_stiffness(force_ratio, overlap_ratio) } else { V::zero() };
    let mut normal_dashpot = pair.normal_dashpot;
    let mut slip_dashpot = (V::zero() - pair.tangential_dashpot).where_positive(overlap_ratio);
    if pair.has_scaled_masses {
        normal_dashpot = (V::of(DASHPOT_TIME) + normal_dashpot) * normal_stiffness;
        slip_dashpot = slip_dashpot * normal_stiffness;
    }
    if pair.has_restitution {
        normal_dashpot =
            pair.rebound_dashpot.mul_add((force_ratio * overlap_ratio.guarded_recip()).sqrt(), normal_dashpot);
    }
    if !pair.has_friction {
        // This needs no root.
        let closing = motion.velocity.dot(separation);
        let damping_ratio = (normal_dashpot * closing / distance_squared).where_positive(overlap_ratio);
        let mut tangential_force = Vectors::zero();
        if pair.has_tangential_dashpot {
            tangential_force = (motion.velocity - separation * (closing / distance_squared)) * slip_dashpot;
        }
        return Response {
            damping_ratio,
            tangential_force,
            torque: Vectors::zero(),
            history,
            stiffness: normal_stiffness,
        };
    }
    let distance = distance_squared.sqrt();
    let closeness = V::one() / distance;
    let normal = separation * closeness;
    let approach = motion.velocity.dot(normal);
    let across = motion.velocity.add_scaled(V::zero() - approach, normal);
    let slip = across + motion.spin.spin_cross(normal);

    let stretch = V::zero() - pair.tangential_stiffness(normal_stiffness) * pair.time_step;
    let stretched = turned(history.tangential_force, normal).add_scaled(stretch, slip);
    let spring = capped(stretched, pair.coefficient * force_ratio * distance);

    let mut tangential_force = spring.add_scaled(slip_dashpot, slip);
    if pair.has_scaled_masses {
        // This dashpot acts on the spring's change, so it lets a contact slide freely.
        let change = spring - history.tangential_force;
        tangential_force = tangential_force.add_scaled(V::of(DASHPOT_TIME).where_positive(overlap_ratio), change);
    }
    let mut torque = normal.cross(tangential_force);
    let mut couple = history.couple;
    if pair.has_couples {
        if !pair.is_wall {
            couple = carried(couple, normal, across * (V::zero() - pair.time_step * closeness));
        }
        // R* (ω_i − ω_j).
        let turning = motion.own_spin.add_scaled(pair.lever - V::one(), motion.spin);
        couple =
            next_couple(pair, couple, normal, turning * stretch, force_ratio * distance).where_positive(overlap_ratio);
        torque = torque.add_scaled(pair.lever, couple);
        if pair.has_scaled_masses {
            torque = torque
                .add_scaled((pair.lever * V::of(DASHPOT_TIME)).where_positive(overlap_ratio), couple - history.couple);
        }
    }
    Response {
        damping_ratio: (normal_dashpot * approach * closeness).where_positive(overlap_ratio),
        tangential_force,
        torque,
        history: History { tangential_force: spring, couple },
        stiffness: pair.larger_stiffness(normal_stiffness),
    }
}

/// Turned with the normal, which has changed by `swing`. Its part along the normal stays what it was.
#[inline(always)]
fn carried<V: Real, const D: usize>(
    couple: Vectors<V, D>,
    normal: Vectors<V, D>,
    swing: Vectors<V, D>,
) -> Vectors<V, D> {
    if D == 2 {
        return couple;
    }
    couple.add_scaled(couple.dot(normal), swing).add_scaled(V::zero() - couple.dot(swing), normal)
}

/// `change` is what springs as stiff as k_t would gain. A couple that is within its bounds and at rest keeps its bits.
#[inline(always)]
fn next_couple<V: Real, const D: usize>(
    pair: &PairParameters<V>,
    couple: Vectors<V, D>,
    normal: Vectors<V, D>,
    change: Vectors<V, D>,
    force: V,
) -> Vectors<V, D> {
    let rolled = couple.add_scaled(pair.rolling_ratio, change);
    if D == 2 {
        return capped(rolled, pair.rolling * force);
    }
    let stretched = rolled.add_scaled((pair.twisting_ratio - pair.rolling_ratio) * change.dot(normal), normal);
    let twist = stretched.dot(normal);
    let roll = stretched.add_scaled(V::zero() - twist, normal);
    let most_twist = pair.twisting * force;
    let kept_twist = twist.min(most_twist).max(V::zero() - most_twist);
    (stretched + (capped(roll, pair.rolling * force) - roll)).add_scaled(kept_twist - twist, normal)
}

/// Into the plane of the contact, at the same length. One that needs no turning keeps its bits: rounding it at every
/// step would make it creep.
#[inline(always)]
fn turned<V: Real, const D: usize>(spring: Vectors<V, D>, normal: Vectors<V, D>) -> Vectors<V, D> {
    let along = spring.dot(normal);
    let flattened = spring.add_scaled(V::zero() - along, normal);
    let lengthening = along * along / V::of(f32::MIN_POSITIVE as f64).max(flattened.dot(flattened));
    flattened * (V::one() + lengthening).sqrt()
}

#[inline(always)]
pub(super) fn capped<V: Real, const D: usize>(vector: Vectors<V, D>, limit: V) -> Vectors<V, D> {
    vector * V::one().min(limit / V::of(1e-30).max(vector.dot(vector).sqrt()))
}
