//! What the force kernels see of sixteen neighbours and of the walls; `shaders/shared/scene.wgsl` is its twin.

use super::contact::{Changed, closed_part, normal_stiffness};
use super::lanes::{Lanes, Row};
use super::law;
use super::list::{Chunk, Slots, Walls};
use super::vectors::{KernelStrain, Vectors, prefetch_points};
use crate::model::contact::Law;

/// How far the prefetch runs ahead. A list that outgrows the cache is otherwise waited for, a block at a time.
pub(super) const ROWS_AHEAD: usize = 16;

/// What every kernel needs to know about the current positions.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub law: Law,
    pub displacements: &'a [Row],
    pub strain: KernelStrain,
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
            let shift = pair_shift.shift.add_strained(&scene.strain, anchor_separation);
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
        let before = V::load(&slots.overlap_ratio);
        let overlap_ratio = closed_part(before, V::splat(-1.0) - before, growth);
        let weight = if law::uses_radii(scene.law) { V::load(&chunk.weights[row]) } else { V::one() };
        let force_ratio = law::pair_force_ratio(scene.law, overlap_ratio, weight);
        Self {
            anchor_separation,
            shift,
            separation,
            distance_squared,
            overlap_ratio: overlap_ratio.now,
            force_ratio: force_ratio.now,
            force_ratio_change: force_ratio.change,
        }
    }

    /// Adds the change since the anchor of the normal force on the *neighbour*.
    #[inline(always)]
    pub fn add_reaction(&self, reaction: Vectors<V, D>) -> Vectors<V, D> {
        reaction.add_scaled(self.force_ratio_change, self.anchor_separation).add_scaled(self.force_ratio, self.shift)
    }
}

/// What the walls do to a block.
pub(super) struct WallLoad<V, const D: usize> {
    pub force_change: Vectors<V, D>,
    /// −∂U/∂strain.
    pub virial: Vectors<V, D>,
    /// Above zero for a grain that touches a wall.
    pub depth: V,
    /// Σ k_n along each axis.
    pub stiffness: Vectors<V, D>,
}

impl<V: Lanes, const D: usize> WallLoad<V, D> {
    #[inline(always)]
    pub fn new(scene: &Scene, walls: &Walls<D>, displacement: Vectors<V, D>) -> Self {
        let radius = V::load(&walls.radius);
        let mut load = Self {
            force_change: Vectors::zero(),
            virial: Vectors::zero(),
            depth: V::zero(),
            stiffness: Vectors::zero(),
        };
        for (depths, inward) in walls.depths.iter().zip([1.0, -1.0]) {
            for (axis, depth) in depths.iter().enumerate() {
                load.add(scene, axis, V::splat(inward), radius, depth, displacement.0[axis]);
            }
        }
        load
    }

    #[inline(always)]
    fn add(&mut self, scene: &Scene, axis: usize, inward: V, radius: V, depth: &Row, displacement: V) {
        let WallContact { distance, depth, force } = wall_contact(scene, axis, inward, radius, depth, displacement);
        self.force_change.0[axis] = inward.mul_add(force.change, self.force_change.0[axis]);
        self.virial.0[axis] = force.now.mul_add(distance, self.virial.0[axis]);
        self.depth = self.depth + depth;
        self.stiffness.0[axis] = self.stiffness.0[axis] + normal_stiffness(scene.law, depth, force.now);
    }
}

/// Of a block with one wall.
pub(super) struct WallContact<V> {
    /// From the wall to the centre, at the anchor.
    pub distance: V,
    pub depth: V,
    pub force: Changed<V>,
}

#[inline(always)]
pub(super) fn wall_contact<V: Lanes>(
    scene: &Scene,
    axis: usize,
    inward: V,
    radius: V,
    depth: &Row,
    displacement: V,
) -> WallContact<V> {
    let distance = radius - V::load(depth);
    let retreat = V::splat(scene.strain.stretch[axis]).mul_add(distance, inward * displacement);
    let depth = closed_part(V::load(depth), V::splat(-1.0), retreat);
    WallContact { distance, depth: depth.now, force: law::wall_force(scene.law, depth, radius) }
}
