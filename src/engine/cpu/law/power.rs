//! f = (δ/σ)^(α − 1)/σ: the harmonic force, times so many `roots` of δ/σ.

use super::{Changed, Closed, Lanes};

pub(super) use super::harmonic::{USES_RADII, weight};

pub(super) fn wall_weight(roots: u8, radius: f64) -> f64 {
    radius.sqrt().powi(-4 - i32::from(roots))
}

/// A quantity times a power of the root of another. With a and b the two roots, a^n − b^n = (a² − b²) Σ a^i b^(n−1−i)/(a + b).
#[inline(always)]
fn times_roots<V: Lanes>(roots: u8, own: Closed<V>, other: Closed<V>, weight: V) -> Changed<V> {
    let root = other.now.sqrt();
    let root_before = other.before.sqrt();
    let mut power = root;
    let mut sum = V::one();
    for _ in 1..roots {
        sum = sum.mul_add(root_before, power);
        power = power * root;
    }
    let power_change = other.change * (sum * (root + root_before).guarded_recip());
    Changed { now: weight * own.now * power, change: weight * own.change.mul_add(power, own.before * power_change) }
}

/// With κ = δ/r, δ/σ = κ/(1 + κ).
#[inline(always)]
pub(super) fn pair_force_ratio<V: Lanes>(roots: u8, overlap_ratio: Closed<V>, weight: V) -> Changed<V> {
    let Closed { now, before, change } = overlap_ratio;
    let ratio = V::one() + now;
    let ratio_before = V::one() + before;
    let scale = (ratio * ratio_before).guarded_recip();
    let strain = Closed { now: now * ratio_before * scale, before: before * ratio * scale, change: change * scale };
    times_roots(roots, overlap_ratio, strain, weight)
}

#[inline(always)]
pub(super) fn wall_force<V: Lanes>(roots: u8, depth: Closed<V>, weight: V) -> Changed<V> {
    times_roots(roots, depth, depth, weight)
}
