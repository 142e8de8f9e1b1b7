//! f = δ.

use super::{Changed, Closed, Lanes};

pub(super) const USES_RADII: bool = false;

pub(super) fn weight(_radius: f64, _other_radius: f64) -> f64 {
    1.0
}

pub(super) fn wall_weight(_radius: f64) -> f64 {
    1.0
}

#[inline(always)]
pub(super) fn pair_force_ratio<V: Lanes>(overlap_ratio: Closed<V>, _weight: V) -> Changed<V> {
    Changed { now: overlap_ratio.now, change: overlap_ratio.change }
}

#[inline(always)]
pub(super) fn wall_force<V: Lanes>(depth: Closed<V>, _weight: V) -> Changed<V> {
    Changed { now: depth.now, change: depth.change }
}
