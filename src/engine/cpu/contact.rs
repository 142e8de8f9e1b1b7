//! The contact laws on sixteen pairs at once; `shaders/shared/contact.wgsl` is their twin.
//!
//! Normal forces come as the change since the anchor, written so that nothing large cancels.

use super::lanes::{Lanes, Row};
use super::list::{Chunk, Slots, Walls};
use super::vectors::{Vectors, prefetch_points};
use crate::model::contact::{Friction, Law};

/// How far the prefetch runs ahead. A list that outgrows the cache is otherwise waited for, a block at a time.
pub(super) const ROWS_AHEAD: usize = 16;

/// What every kernel needs to know about the current positions.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub law: Law,
    pub displacements: &'a [Row],
    pub strain: [f32; 3],
}

pub(super) struct Pairs<V, const D: usize> {
    pub anchor_separation: Vectors<V, D>,
    /// The change of separation since the anchor.
    pub shift: Vectors<V, D>,
    pub separation: Vectors<V, D>,
    pub distance_squared: V,
    /// δ/r, or 0 out of contact.
    pub overlap_ratio: V,
    /// f/r.
    pub force_ratio: V,
    pub force_ratio_change: V,
}

/// The first half of the work on a block's slots, done for all its rows before the second half starts on any.
/// In one loop, the wait for the loads, the root and the quotient would leave the processor idle.
pub(super) struct PairBuffer<V, const D: usize>(Vec<PairShift<V, D>>);

#[derive(Clone, Copy)]
pub(super) struct PairShift<V, const D: usize> {
    shift: Vectors<V, D>,
    /// 1 − r₀/r.
    growth: V,
}

impl<V: Lanes, const D: usize> PairBuffer<V, D> {
    #[inline(always)]
    pub fn new(chunk: &Chunk<D>) -> Self {
        Self(vec![PairShift { shift: Vectors::zero(), growth: V::zero() }; chunk.longest_list])
    }

    /// Returns the rows of the block, each with what [`Pairs::new`] takes.
    #[inline(always)]
    pub fn rows<'a>(
        &'a mut self,
        scene: &Scene,
        chunk: &'a Chunk<D>,
        block: usize,
        own_displacement: Vectors<V, D>,
    ) -> impl Iterator<Item = (usize, (&'a Slots<D>, &'a PairShift<V, D>))> {
        prefetch_points::<V, D>(scene.displacements, chunk.first_block + block);
        let rows = chunk.rows(block);
        let slots = &chunk.slots[rows.clone()];
        for (slots, pair_shift) in slots.iter().zip(&mut self.0) {
            pair_shift.shift = Vectors::gather(scene.displacements, &slots.neighbors) - own_displacement;
        }
        for (slots, pair_shift) in slots.iter().zip(&mut self.0) {
            V::prefetch(std::slice::from_ref(slots), ROWS_AHEAD);
            let anchor_separation = Vectors::load(&slots.separation);
            let shift = pair_shift.shift.add_product(Vectors::splat(scene.strain), anchor_separation);
            // 1 − r₀/r = (r² − r₀²)/(r² + r r₀).
            let (stretch, before) = (
                shift.dot(shift.add_scaled(V::splat(2.0), anchor_separation)),
                anchor_separation.dot(anchor_separation),
            );
            let now = before + stretch;
            *pair_shift = PairShift { shift, growth: stretch / (now + (now * before).sqrt()) };
        }
        rows.zip(slots.iter().zip(&self.0))
    }
}

impl<V: Lanes, const D: usize> Pairs<V, D> {
    #[inline(always)]
    pub fn new(
        scene: &Scene,
        chunk: &Chunk<D>,
        row: usize,
        (slots, pair_shift): (&Slots<D>, &PairShift<V, D>),
    ) -> Self {
        let (anchor_separation, PairShift { shift, growth }) = (Vectors::load(&slots.separation), *pair_shift);
        let separation = anchor_separation + shift;
        let distance_squared = separation.dot(separation);
        // σ/r − σ/r₀ = −(σ/r₀) × growth.
        let slack = V::load(&slots.slack);
        let (overlap_ratio, before, change) = closed_part(slack, slack - V::one(), growth);
        let (force_ratio, force_ratio_change) = match scene.law {
            Law::Hooke => (overlap_ratio, change),
            Law::Harmonic => {
                let weight = V::load(&chunk.weights[row]);
                (weight * overlap_ratio, weight * change)
            }
            Law::Hertz => hertz_push(V::load(&chunk.weights[row]), overlap_ratio, before, change),
        };
        Self { anchor_separation, shift, separation, distance_squared, overlap_ratio, force_ratio, force_ratio_change }
    }

    /// Adds the change since the anchor of the normal force on the *neighbour*.
    #[inline(always)]
    pub fn add_reaction(&self, reaction: Vectors<V, D>) -> Vectors<V, D> {
        reaction.add_scaled(self.force_ratio_change, self.anchor_separation).add_scaled(self.force_ratio, self.shift)
    }
}

/// The positive parts of `a × b − slack` and of `−slack`, and their difference.
#[inline(always)]
fn closed_part<V: Lanes>(slack: V, a: V, b: V) -> (V, V, V) {
    let opening = V::zero().min(slack);
    let closed_change = opening.max(a.mul_add(b, opening - slack));
    (closed_change - opening, V::zero() - opening, closed_change)
}

/// f/r = weight × √(κ³/(1 + κ)) for the squeeze κ; its change comes from the difference of the squares.
#[inline(always)]
fn hertz_push<V: Lanes>(weight: V, now: V, before: V, change: V) -> (V, V) {
    let (ratio, ratio_before) = (V::one() + now, V::one() + before);
    let root = now * (now * ratio).sqrt();
    let roots = root.mul_add(ratio_before, before * (before * ratio_before).sqrt() * ratio);
    let scale = weight * (roots * ratio).guarded_recip();
    let sum = now + before;
    let squares = sum.mul_add(sum, now * before * (sum - V::one()));
    (root * (roots * scale), change * (squares * ratio * scale))
}

/// What the walls do to a block.
pub(super) struct WallLoad<V, const D: usize> {
    pub force_change: Vectors<V, D>,
    /// −∂U/∂strain.
    pub virial: Vectors<V, D>,
    /// Above zero for a grain that touches a wall.
    pub depth: V,
}

impl<V: Lanes, const D: usize> WallLoad<V, D> {
    #[inline(always)]
    pub fn new(scene: &Scene, walls: &Walls<D>, displacement: Vectors<V, D>) -> Self {
        let radius = V::load(&walls.radius);
        let mut load = Self { force_change: Vectors::zero(), virial: Vectors::zero(), depth: V::zero() };
        for (depths, inward) in walls.depths.iter().zip([1.0, -1.0]) {
            for (axis, depth) in depths.iter().enumerate() {
                load.add(scene, axis, V::splat(inward), radius, depth, displacement.0[axis]);
            }
        }
        load
    }

    #[inline(always)]
    fn add(&mut self, scene: &Scene, axis: usize, inward: V, radius: V, depth: &Row, displacement: V) {
        let distance = radius - V::load(depth);
        let retreat = V::splat(scene.strain[axis]).mul_add(distance, inward * displacement);
        let (now, before, change) = closed_part(V::zero() - V::load(depth), V::splat(-1.0), retreat);
        let (force, force_change) = match scene.law {
            Law::Hooke => (now, change),
            Law::Harmonic => (now / (radius * radius), change / (radius * radius)),
            Law::Hertz => {
                let (weight, root, root_before) = (V::splat(4.0 / 3.0) * radius.sqrt(), now.sqrt(), before.sqrt());
                let slope = root.mul_add(root_before, now + before) * (root + root_before).guarded_recip();
                (weight * now * root, weight * slope * change)
            }
        };
        self.force_change.0[axis] = inward.mul_add(force_change, self.force_change.0[axis]);
        self.virial.0[axis] = force.mul_add(distance, self.virial.0[axis]);
        self.depth = self.depth + now;
    }
}

/// Advances the tangential forces of contacts that slipped by `slip`, and lets them slide at the Coulomb limit.
#[inline(always)]
pub(super) fn advance_springs<V: Lanes, const D: usize>(
    friction: &Friction,
    law: Law,
    pairs: &Pairs<V, D>,
    (normal, distance): (Vectors<V, D>, V),
    history: Vectors<V, D>,
    slip: Vectors<V, D>,
) -> Vectors<V, D> {
    let (constant, ratio) = friction.tangential.terms();
    let mut stiffness = V::splat(constant as f32);
    if ratio > 0.0 {
        stiffness = V::splat((ratio * law.exponent()) as f32) * pairs.force_ratio * pairs.overlap_ratio.guarded_recip();
    }
    // Written so that a spring that needs no turning keeps its bits: rounding it at every step would make it creep.
    let along = history.dot(normal);
    let flattened = history.add_scaled(V::zero() - along, normal);
    let lengthening = along * along / V::splat(f32::MIN_POSITIVE).max(flattened.dot(flattened));
    let turned = flattened * (V::one() + lengthening).sqrt();
    let stretched = turned.add_scaled(V::zero() - stiffness, slip);
    let limit = V::splat(friction.coefficient as f32) * pairs.force_ratio * distance;
    stretched * V::one().min(limit / V::splat(1e-30).max(stretched.dot(stretched).sqrt()))
}
