//! What every law shares, on sixteen contacts at once; `shaders/shared/contact.wgsl` is its twin.

use super::lanes::Lanes;
use super::vectors::Vectors;
use crate::model::contact::{Friction, Law};

/// The positive part of a quantity now and at the anchor, and their difference.
#[derive(Clone, Copy)]
pub(super) struct Closed<V> {
    pub now: V,
    pub before: V,
    pub change: V,
}

/// A quantity now, and its change since the anchor.
#[derive(Clone, Copy)]
pub(super) struct Changed<V> {
    pub now: V,
    pub change: V,
}

/// Of a quantity that was `before` at the anchor, and has changed by `slope × shift`.
#[inline(always)]
pub(super) fn closed_part<V: Lanes>(before: V, slope: V, shift: V) -> Closed<V> {
    let closed_before = V::zero().max(before);
    let open_change = slope.mul_add(shift, before - closed_before);
    let change = (V::zero() - closed_before).max(open_change);
    Closed { now: closed_before + change, before: closed_before, change }
}

/// What the contact history needs to know of a contact.
#[derive(Clone, Copy)]
pub(super) struct NormalLoad<V, const D: usize> {
    pub normal: Vectors<V, D>,
    pub distance: V,
    /// δ/r and f/r.
    pub overlap_ratio: V,
    pub force_ratio: V,
}

#[inline(always)]
pub(super) fn tangential_stiffness<V: Lanes>(friction: &Friction, law: Law, overlap_ratio: V, force_ratio: V) -> V {
    let (constant, ratio) = friction.tangential.terms();
    if ratio > 0.0 {
        return V::splat((ratio * law.exponent()) as f32) * force_ratio * overlap_ratio.guarded_recip();
    }
    V::splat(constant as f32)
}

/// k_n of a contact with this force and overlap, or with their ratios to the distance; 0 if it is open.
#[inline(always)]
pub(super) fn normal_stiffness<V: Lanes>(law: Law, overlap: V, force: V) -> V {
    V::splat(law.exponent() as f32) * force * overlap.guarded_recip()
}

/// The larger of k_n and k_t; 0 if the contact is open.
#[inline(always)]
pub(super) fn contact_stiffness<V: Lanes>(friction: &Friction, normal_stiffness: V) -> V {
    let (constant, ratio) = friction.tangential.terms();
    let tangential = V::splat(ratio as f32).mul_add(normal_stiffness, V::splat(constant as f32));
    tangential.max(normal_stiffness).where_positive(normal_stiffness)
}

/// Advances the tangential forces, or contact history, of contacts that slipped by `slip`, and lets them slide at the
/// Coulomb limit.
#[inline(always)]
pub(super) fn advance_history<V: Lanes, const D: usize>(
    friction: &Friction,
    law: Law,
    NormalLoad { normal, distance, overlap_ratio, force_ratio }: NormalLoad<V, D>,
    history: Vectors<V, D>,
    slip: Vectors<V, D>,
) -> Vectors<V, D> {
    let stiffness = tangential_stiffness(friction, law, overlap_ratio, force_ratio);
    // Written so that a spring that needs no turning keeps its bits: rounding it at every step would make it creep.
    let along = history.dot(normal);
    let flattened = history.add_scaled(V::zero() - along, normal);
    let lengthening = along * along / V::splat(f32::MIN_POSITIVE).max(flattened.dot(flattened));
    let turned = flattened * (V::one() + lengthening).sqrt();
    let stretched = turned.add_scaled(V::zero() - stiffness, slip);
    let limit = V::splat(friction.coefficient as f32) * force_ratio * distance;
    stretched * V::one().min(limit / V::splat(1e-30).max(stretched.dot(stretched).sqrt()))
}
