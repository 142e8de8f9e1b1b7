//! The normal laws on sixteen contacts at once, a file each; those of `shaders/law/` are their twins.
//!
//! Each gives a force and its change since the anchor, written so that nothing large cancels.

mod harmonic;
mod hertz;
mod hooke;
mod power;

use super::lanes::Lanes;
use crate::model::contact::Law;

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

/// An item of the law's file. After `with roots`, a function that for a power takes those first.
macro_rules! of_law {
    ($law:expr, with roots $function:ident($($argument:expr),+)) => {
        match $law {
            Law::Hooke => hooke::$function($($argument),+),
            Law::Hertz => hertz::$function($($argument),+),
            Law::Harmonic => harmonic::$function($($argument),+),
            Law::Power(exponent) => power::$function(exponent.roots, $($argument),+),
        }
    };
    ($law:expr, $($item:tt)+) => {
        match $law {
            Law::Power(_) => power::$($item)+,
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

/// The law whose kernel serves this one, if a factor on each pair's K is to go into the weights.
pub(super) fn with_weights(law: Law) -> Law {
    if law == Law::Hooke { Law::Harmonic } else { law }
}

pub(super) fn wall_weight(law: Law, radius: f64) -> f64 {
    of_law!(law, with roots wall_weight(radius))
}

#[inline(always)]
pub(super) fn weight(law: Law, radius: f64, other_radius: f64) -> f64 {
    of_law!(law, weight(radius, other_radius))
}

/// f/r, from δ/r.
#[inline(always)]
pub(super) fn pair_force_ratio<V: Lanes>(law: Law, overlap_ratio: Closed<V>, weight: V) -> Changed<V> {
    of_law!(law, with roots pair_force_ratio(overlap_ratio, weight))
}

#[inline(always)]
pub(super) fn wall_force<V: Lanes>(law: Law, depth: Closed<V>, weight: V) -> Changed<V> {
    of_law!(law, with roots wall_force(depth, weight))
}
