//! f = (4/3) √R* δ^1.5.

use super::{Changed, Closed, Lanes};

pub(super) const USES_RADII: bool = true;

pub(super) fn weight(radius: f64, other_radius: f64) -> f64 {
    4.0 / 3.0 * (radius * other_radius).sqrt()
}

pub(super) fn wall_weight(radius: f64) -> f64 {
    4.0 / 3.0 * radius.sqrt()
}

/// f/r = weight × √(κ³/(1 + κ)) with κ = δ/r. Its change is the difference of the squares, over the sum of the roots.
#[inline(always)]
pub(super) fn pair_force_ratio<V: Lanes>(overlap_ratio: Closed<V>, weight: V) -> Changed<V> {
    let Closed { now, before, change } = overlap_ratio;
    let ratio = V::one() + now;
    let ratio_before = V::one() + before;
    let root = now * (now * ratio).sqrt();
    let roots = root.mul_add(ratio_before, before * (before * ratio_before).sqrt() * ratio);
    let scale = weight * (roots * ratio).guarded_recip();
    let sum = now + before;
    let squares = sum.mul_add(sum, now * before * (sum - V::one()));
    Changed { now: root * (roots * scale), change: change * (squares * ratio * scale) }
}

/// a^1.5 − b^1.5 = (a − b) (a + √(a b) + b)/(√a + √b).
#[inline(always)]
pub(super) fn wall_force<V: Lanes>(depth: Closed<V>, weight: V) -> Changed<V> {
    let root = depth.now.sqrt();
    let root_before = depth.before.sqrt();
    let slope = root.mul_add(root_before, depth.now + depth.before) * (root + root_before).guarded_recip();
    Changed { now: weight * depth.now * root, change: weight * slope * depth.change }
}
