//! One contact, of a grain with another or with a wall. `shaders/shared/contact.wgsl` is its twin.
//!
//! The elastic normal force is its input, since each engine finds that in its own way, from the law. The f64 check of a
//! result, in `model/network.rs`, shares nothing with this.

use super::Dynamics;
use super::arithmetic::{Real, Vectors};
use super::mass_scaling::DASHPOT_TIME;
use crate::model::contact::Model;
use crate::model::packing::Spring;
use crate::model::space::Vector;

/// What a contact carries from step to step, as its first grain sees it. Each field is a vector.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct History<T> {
    pub tangential_force: T,
}

/// The vectors of a [`History`]. All storage of histories follows from it.
pub(super) const HISTORY_WIDTH: usize = size_of::<History<u8>>();

impl<T> History<T> {
    #[inline(always)]
    pub fn vectors(self) -> [T; HISTORY_WIDTH] {
        [self.tangential_force]
    }

    #[inline(always)]
    pub fn from_vectors([tangential_force]: [T; HISTORY_WIDTH]) -> Self {
        Self { tangential_force }
    }
}

impl History<Vector> {
    pub fn of(spring: &Spring) -> Self {
        Self { tangential_force: spring.force }
    }

    pub fn spring(self, first: u32, second: u32) -> Spring {
        Spring { first, second, force: self.tangential_force }
    }

    /// As the other grain sees it.
    pub fn mirrored(self) -> Self {
        Self { tangential_force: -self.tangential_force }
    }
}

/// The constants of a pair in one step. The kernels know the switches at compile time, and so lose their branches.
#[derive(Clone, Copy)]
pub(super) struct PairParameters<V> {
    /// Whether the grains turn, and their contacts have a history.
    pub has_friction: bool,
    /// Whether the dashpots go by the stiffnesses.
    pub has_scaled_masses: bool,
    has_tangential_dashpot: bool,
    is_mindlin: bool,
    /// The power of δ in the normal force.
    exponent: V,
    /// μ.
    coefficient: V,
    /// k_t, or under Mindlin's rule k_t/k_n.
    tangential: V,
    /// Force per relative velocity.
    normal_dashpot: V,
    tangential_dashpot: V,
    /// With scaled masses, each dashpot over the stiffness of its spring.
    dashpot_time: V,
    time_step: V,
}

impl<V: Real> PairParameters<V> {
    #[inline(always)]
    pub fn of_grains(model: &Model, dynamics: &Dynamics) -> Self {
        let (constant, ratio) = model.friction.map_or((0.0, 0.0), |friction| friction.tangential.terms());
        Self {
            has_friction: model.friction.is_some(),
            has_scaled_masses: dynamics.mass_scaling.is_some(),
            has_tangential_dashpot: dynamics.tangential_dashpot > 0.0,
            is_mindlin: ratio > 0.0,
            exponent: V::of(model.law.exponent()),
            coefficient: V::of(model.friction.map_or(0.0, |friction| friction.coefficient)),
            tangential: V::of(constant + ratio),
            normal_dashpot: V::of(dynamics.normal_dashpot),
            tangential_dashpot: V::of(dynamics.tangential_dashpot),
            dashpot_time: V::of(DASHPOT_TIME),
            time_step: V::of(dynamics.time_step),
        }
    }

    /// Those of the same grain with this neighbour. A wall is smooth, and has no dashpots.
    #[inline(always)]
    pub fn with_neighbor(self, is_wall: bool) -> Self {
        if !is_wall {
            return self;
        }
        Self {
            coefficient: V::zero(),
            tangential: V::zero(),
            normal_dashpot: V::zero(),
            tangential_dashpot: V::zero(),
            dashpot_time: V::zero(),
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

    /// max(k_n, k_t); 0 if the contact is open.
    #[inline(always)]
    pub fn larger_stiffness(&self, normal_stiffness: V) -> V {
        self.tangential_stiffness(normal_stiffness).max(normal_stiffness).where_positive(normal_stiffness)
    }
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
        normal_dashpot = (pair.dashpot_time + normal_dashpot) * normal_stiffness;
        slip_dashpot = slip_dashpot * normal_stiffness;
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
    let slip = motion.velocity.add_scaled(V::zero() - approach, normal) + motion.spin.spin_cross(normal);

    let stretch = V::zero() - pair.tangential_stiffness(normal_stiffness) * pair.time_step;
    let stretched = turned(history.tangential_force, normal).add_scaled(stretch, slip);
    let spring = capped(stretched, pair.coefficient * force_ratio * distance);

    let mut tangential_force = spring.add_scaled(slip_dashpot, slip);
    if pair.has_scaled_masses {
        // This dashpot acts on the spring's change, so it lets a contact slide freely.
        let change = spring - history.tangential_force;
        tangential_force = tangential_force.add_scaled(pair.dashpot_time.where_positive(overlap_ratio), change);
    }
    Response {
        damping_ratio: (normal_dashpot * approach * closeness).where_positive(overlap_ratio),
        tangential_force,
        torque: normal.cross(tangential_force),
        history: History { tangential_force: spring },
        stiffness: pair.larger_stiffness(normal_stiffness),
    }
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
