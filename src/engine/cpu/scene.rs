//! What the force kernels see of sixteen neighbours, be they grains or a wall; `shaders/shared/scene.wgsl` is its twin.

use super::lanes::{Lanes, Row};
use super::law::{self, closed_part};
use super::list::{Chunk, Slots};
use super::vectors::{KernelStrain, prefetch_points};
use crate::engine::arithmetic::Vectors;
use crate::engine::contact::Geometry;
use crate::model::contact::Law;
use crate::model::space::Wall;

/// How far the prefetch runs ahead. A list that outgrows the cache is otherwise waited for, a block at a time.
pub(super) const ROWS_AHEAD: usize = 16;

/// What every kernel needs to know about the current positions.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub law: Law,
    pub displacements: &'a [Row],
    pub strain: KernelStrain,
    /// At the anchor, if there is a tube.
    pub tube_radius: f32,
}

/// One row of slots, as it stands now.
pub(super) struct Pairs<V, const D: usize> {
    /// In its chunk.
    pub row: usize,
    /// The kernels know it at compile time.
    pub is_wall: bool,
    pub geometry: Geometry<V, D>,
    /// The lever of the virial: to the other centre, or to the nearest point of the wall.
    pub branch: Vectors<V, D>,
    pub anchor_branch: Vectors<V, D>,
    anchor_separation: Vectors<V, D>,
    /// The change of separation since the anchor.
    shift: Vectors<V, D>,
    force_ratio_change: V,
}

/// Runs the body on the [`Pairs`] of each row of a block. A closure would be compiled without the instruction set.
macro_rules! for_each_neighbor {
    ($pairs:ident in ($buffer:expr, $scene:expr, $chunk:expr, $block:expr, $displacement:expr) $body:block) => {
        for (row, pair_shift) in $buffer.rows($scene, $chunk, $block, $displacement) {
            let $pairs = $crate::engine::cpu::scene::Pairs::of_grains($scene, $chunk, row, pair_shift);
            $body
        }
        for row in $chunk.wall_rows($block) {
            let $pairs = $crate::engine::cpu::scene::Pairs::of_wall($scene, $chunk, $block, row, $displacement);
            $body
        }
    };
}

pub(super) use for_each_neighbor;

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

    /// Returns the block's rows of grains, each with what [`Pairs::of_grains`] takes.
    #[inline(always)]
    pub fn rows<'a>(
        &'a mut self,
        scene: &Scene,
        chunk: &'a Chunk<D>,
        block: usize,
        own_displacement: Vectors<V, D>,
    ) -> impl Iterator<Item = (usize, (&'a Slots<D>, &'a PairShift<V, D>))> {
        prefetch_points::<V, D>(scene.displacements, chunk.first_block + block);
        let rows = chunk.grain_rows(block);
        let slots = &chunk.slots[rows.clone()];
        for (slots, pair_shift) in slots.iter().zip(&mut self.0) {
            pair_shift.shift = Vectors::gather(scene.displacements, &slots.neighbors) - own_displacement;
        }
        for (slots, pair_shift) in slots.iter().zip(&mut self.0) {
            V::prefetch(std::slice::from_ref(slots), ROWS_AHEAD);
            let anchor_separation = Vectors::load(&slots.separation);
            let shift = pair_shift.shift.add_strained(&scene.strain, anchor_separation);
            // 1 − r₀/r = (r² − r₀²)/(r² + r r₀).
            let stretch = shift.dot(shift.add_scaled(V::splat(2.0), anchor_separation));
            let before = anchor_separation.dot(anchor_separation);
            let now = before + stretch;
            *pair_shift = PairShift { shift, growth: stretch / (now + (now * before).sqrt()) };
        }
        rows.zip(slots.iter().zip(&self.0))
    }
}

impl<V: Lanes, const D: usize> Pairs<V, D> {
    #[inline(always)]
    pub fn of_grains(
        scene: &Scene,
        chunk: &Chunk<D>,
        row: usize,
        (slots, pair_shift): (&Slots<D>, &PairShift<V, D>),
    ) -> Self {
        let anchor_separation = Vectors::load(&slots.separation);
        let PairShift { shift, growth } = *pair_shift;
        let separation = anchor_separation + shift;
        let distance_squared = separation.dot(separation);
        // σ/r − σ/r₀ = −(σ/r₀) × growth.
        let before = V::load(&slots.overlap_ratio);
        let overlap_ratio = closed_part(before, V::splat(-1.0) - before, growth);
        let weight = if law::uses_radii(scene.law) { V::load(&chunk.weights[row]) } else { V::one() };
        let force_ratio = law::pair_force_ratio(scene.law, overlap_ratio, weight);
        Self {
            row,
            is_wall: false,
            geometry: Geometry {
                separation,
                distance_squared,
                overlap_ratio: overlap_ratio.now,
                force_ratio: force_ratio.now,
            },
            branch: separation,
            anchor_branch: anchor_separation,
            anchor_separation,
            shift,
            force_ratio_change: force_ratio.change,
        }
    }

    #[inline(always)]
    pub fn of_wall(scene: &Scene, chunk: &Chunk<D>, block: usize, row: usize, displacement: Vectors<V, D>) -> Self {
        let anchor_normal = Vectors::load(&chunk.slots[row].separation);
        let anchor_overlap = V::load(&chunk.slots[row].overlap_ratio);
        let anchor_distance = V::load(&chunk.radii[block]) - anchor_overlap;
        let anchor_branch = anchor_normal * anchor_distance;
        let mut retreat =
            (Vectors::zero() - displacement).add_strained(&scene.strain, anchor_branch).dot(anchor_normal);
        let mut shift = Vectors::zero();
        if D == 3 && chunk.slots[row].neighbors.0[0] == Wall::TUBE_INDEX {
            let mut across = displacement;
            across.0[D - 1] = V::zero();
            // ρ is the distance from the axis, and ρ − ρ₀ = (ρ² − ρ₀²)/(ρ + ρ₀).
            let before = V::zero().max(V::splat(scene.tube_radius) - anchor_distance);
            let off_axis = across.add_scaled(before, anchor_normal);
            let now = off_axis.dot(off_axis).sqrt();
            let outward = across.dot(off_axis.add_scaled(before, anchor_normal)) * (now + before).guarded_recip();
            retreat = V::splat(scene.strain.stretch[0]) * anchor_distance - outward;
            shift = across.add_scaled(V::zero() - outward, anchor_normal) * now.guarded_recip();
        }
        let normal = anchor_normal + shift;
        let overlap = closed_part(anchor_overlap, V::splat(-1.0), retreat);
        let weight = if law::uses_radii(scene.law) { V::load(&chunk.weights[row]) } else { V::one() };
        let force = law::wall_force(scene.law, overlap, weight);
        Self {
            row,
            is_wall: true,
            geometry: Geometry {
                separation: normal,
                distance_squared: V::one(),
                overlap_ratio: overlap.now,
                force_ratio: force.now,
            },
            branch: normal * (anchor_distance + retreat),
            anchor_branch,
            anchor_separation: anchor_normal,
            shift,
            force_ratio_change: force.change,
        }
    }

    /// The elastic normal force on the *neighbour*.
    #[inline(always)]
    pub fn force(&self) -> Vectors<V, D> {
        self.geometry.separation * self.geometry.force_ratio
    }

    /// Adds the change of that force since the anchor.
    #[inline(always)]
    pub fn add_reaction(&self, reaction: Vectors<V, D>) -> Vectors<V, D> {
        reaction
            .add_scaled(self.force_ratio_change, self.anchor_separation)
            .add_scaled(self.geometry.force_ratio, self.shift)
    }

    /// Its weight in a sum that meets each pair of grains twice, and a wall's contact once.
    #[inline(always)]
    pub fn weight(&self) -> V {
        V::splat(if self.is_wall { 2.0 } else { 1.0 })
    }
}
