//! Masses that follow the stiffness of each grain's contacts, so that a time step of 1 is stable at any overlap, size
//! ratio and pressure. They suit a motion so slow that its result does not depend on the masses.
//!
//! The moment of inertia is then m R², and each contact has dashpots in proportion to its stiffnesses.

use super::arithmetic::Real;
use crate::model::contact::ContactGeometry;
use crate::model::packing::Packing;

/// The mass over Σ max(k_n, k_t) of a grain's contacts. At 0.8, Hertzian grains never come to rest.
pub(crate) const MASS_PER_STIFFNESS: f64 = 1.3;
/// A mass that the first step raises to the scaled one.
pub(crate) const WEIGHTLESS: f64 = 1e-20;
/// A grain weighs at least what so many typical contacts would give it, since the next step may close them.
pub(super) const LEAST_CONTACTS: f64 = 3.0;
/// The share of its mass that a grain keeps in one step, at least. A rattling contact would otherwise pump energy.
pub(crate) const KEPT_MASS: f64 = 0.99;
/// A dashpot over the stiffness of its spring, in steps.
pub(crate) const DASHPOT_TIME: f64 = 0.3;

/// k_n of a grain against its like, under the force that presses grains of the model's K together by this share of their
/// diameter.
pub(super) fn typical_normal_stiffness(
    Packing { model, radii, makeup, .. }: &Packing,
    grain: usize,
    strain: f64,
) -> f64 {
    let radius = radii[grain];
    let of_material = makeup.relative_stiffness(grain, grain).powf(model.law.exponent().recip());
    of_material * model.law.stiffness(ContactGeometry::pair(radius, radius, 2.0 * radius * (1.0 - strain)))
}

/// Its k_t, or under Mindlin's rule k_t/k_n.
pub(super) fn typical_tangential(packing: &Packing, grain: usize) -> f64 {
    packing.model_between(grain, grain).friction.map_or(0.0, |friction| friction.tangential.value())
}

/// Of a grain whose contacts have this stiffness in all, and of which a typical one would have that.
#[inline(always)]
pub(super) fn next_inverse_mass<V: Real>(inverse_mass: V, stiffness: V, typical_stiffness: V) -> V {
    let needed = V::of(MASS_PER_STIFFNESS) * stiffness.max(V::of(LEAST_CONTACTS) * typical_stiffness);
    needed.guarded_recip().min(inverse_mass * V::of(KEPT_MASS.recip()))
}

/// The share of its speed with which a grain that has grown heavier gains no energy.
#[inline(always)]
pub(super) fn kept_speed<V: Real>(inverse_mass: V, next_inverse_mass: V) -> V {
    V::one().min(next_inverse_mass * inverse_mass.guarded_recip()).sqrt()
}
