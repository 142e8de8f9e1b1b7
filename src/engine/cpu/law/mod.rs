//! The normal laws on sixteen contacts at once, a file each; those of `shaders/law/` are their twins.
//!
//! Each gives a force and its change since the anchor, written so that nothing large cancels.

mod harmonic;
mod hertz;
mod hooke;

use super::contact::{Changed, Closed};
use super::lanes::Lanes;
use crate::model::contact::Law;

macro_rules! of_law {
    ($law:expr, $($item:tt)+) => {
        match $law {
            Law::Hooke => hooke::$($item)+,
            Law::Hertz => hertz::$($item)+,
            Law::Harmonic => harmonic::$($item)+,
        }
    };
}

/// Whether a pair's force depends on its radii. The list then stores a weight for each slot.
#[inline(always)]
pub(super) fn uses_radii(law: Law) -> bool {
    of_law!(law, USES_RADII)
}

#[inline(always)]
pub(super) fn weight(law: Law, radius: f64, other_radius: f64) -> f64 {
    of_law!(law, weight(radius, other_radius))
}

/// f/r, from δ/r.
#[inline(always)]
pub(super) fn pair_force_ratio<V: Lanes>(law: Law, overlap_ratio: Closed<V>, weight: V) -> Changed<V> {
    of_law!(law, pair_force_ratio(overlap_ratio, weight))
}

#[inline(always)]
pub(super) fn wall_force<V: Lanes>(law: Law, depth: Closed<V>, radius: V) -> Changed<V> {
    of_law!(law, wall_force(depth, radius))
}
