//! f = δ/σ².

use super::{Changed, Closed, Lanes};

pub(super) const USES_RADII: bool = true;

pub(super) fn weight(radius: f64, other_radius: f64) -> f64 {
    (radius + other_radius).powi(-2)
}

pub(super) fn wall_weight(radius: f64) -> f64 {
    radius.powi(-2)
}

#[inline(always)]
pub(super) fn pair_force_ratio<V: Lanes>(overlap_ratio: Closed<V>, weight: V) -> Changed<V> {
    Changed { now: weight * overlap_ratio.now, change: weight * overlap_ratio.change }
}

#[inline(always)]
pub(super) fn wall_force<V: Lanes>(depth: Closed<V>, weight: V) -> Changed<V> {
    pair_force_ratio(depth, weight)
}
