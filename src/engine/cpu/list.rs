//! The neighbour list and everything else that is fixed at an anchor.

use rayon::prelude::*;

use super::lanes::{Offsets, Row, WIDTH, point_size};
use super::vectors::{Block, HistoryRow, read_lane};
use crate::engine::contact::History;
use crate::model::packing::Spring;
use crate::model::space::to_f64;

/// The blocks in one task. Fixed, so that sums never depend on the thread count.
pub(super) const CHUNK_BLOCKS: usize = 32;
/// Of the slots that fill up a short list. It is far beyond any skin, so that they never touch, and the grains' travel
/// never brings their distance to zero.
pub(super) const VACANT_SEPARATION: f64 = 1e6;

/// One neighbour for each grain of a block, as it stood at the anchor. In the row of a wall, the separation is its
/// unit normal and the ratio is δ itself.
#[derive(Clone, Copy)]
pub(super) struct Slots<const D: usize> {
    pub neighbors: Offsets,
    pub separation: Block<D>,
    /// δ/r: above zero in contact.
    pub overlap_ratio: Row,
}

impl<const D: usize> Slots<D> {
    pub fn zeroed() -> Self {
        Self { neighbors: Offsets::default(), separation: [Row::default(); D], overlap_ratio: Row::default() }
    }
}

/// A few long arrays: with short ones for each chunk, the allocator would keep half as much memory again.
#[derive(Default)]
pub(super) struct List<const D: usize> {
    /// The rows of slots of block b are `row_starts[b]..row_starts[b + 1]`.
    pub row_starts: Vec<usize>,
    pub slots: Vec<Slots<D>>,
    /// The law's constant for each slot; empty if the law needs none.
    pub weights: Vec<Row>,
    /// The net normal force, summed in f64.
    pub anchor_forces: Vec<Block<D>>,
    /// How many of each block's rows, the last ones, are those of walls within the skin. Empty in a periodic box.
    pub wall_counts: Vec<usize>,
    /// Of each block. Likewise.
    pub radii: Vec<Row>,
}

/// The part of a [`List`] for up to [`CHUNK_BLOCKS`] blocks. Its blocks and rows count from 0.
pub(super) struct Chunk<'a, const D: usize> {
    pub first_block: usize,
    row_starts: &'a [usize],
    pub longest_list: usize,
    pub slots: &'a [Slots<D>],
    pub weights: &'a [Row],
    pub anchor_forces: &'a [Block<D>],
    wall_counts: &'a [usize],
    pub radii: &'a [Row],
}

impl<const D: usize> Chunk<'_, D> {
    #[inline(always)]
    pub fn grain_rows(&self, block: usize) -> std::ops::Range<usize> {
        self.row_starts[block] - self.row_starts[0]..self.wall_rows(block).start
    }

    #[inline(always)]
    pub fn wall_rows(&self, block: usize) -> std::ops::Range<usize> {
        let end = self.row_starts[block + 1] - self.row_starts[0];
        end - self.wall_counts.get(block).copied().unwrap_or(0)..end
    }
}

impl<const D: usize> List<D> {
    pub fn chunks(&self) -> Vec<Chunk<'_, D>> {
        let chunk = |first_block: usize| {
            let blocks = first_block..(first_block + CHUNK_BLOCKS).min(self.anchor_forces.len());
            let row_starts = &self.row_starts[blocks.start..=blocks.end];
            let rows = row_starts[0]..row_starts[blocks.len()];
            Chunk {
                first_block,
                row_starts,
                longest_list: row_starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0),
                slots: &self.slots[rows.clone()],
                weights: self.weights.get(rows).unwrap_or_default(),
                anchor_forces: &self.anchor_forces[blocks.clone()],
                wall_counts: self.wall_counts.get(blocks.clone()).unwrap_or_default(),
                radii: self.radii.get(blocks).unwrap_or_default(),
            }
        };
        (0..self.anchor_forces.len()).step_by(CHUNK_BLOCKS).map(chunk).collect()
    }

    /// The histories between grains that are not zero: each once, and in order.
    pub fn loaded_springs(&self, histories: &[HistoryRow<D>]) -> Vec<Spring> {
        if histories.is_empty() {
            return Vec::new();
        }
        let of_block = |(block, rows): (usize, &[usize])| {
            let mut loaded = Vec::with_capacity((rows[1] - rows[0]) * WIDTH / 2);
            for (lane, row) in (0..WIDTH).flat_map(|lane| (rows[0]..rows[1]).map(move |row| (lane, row))) {
                let first = (block * WIDTH + lane) as u32;
                let second = self.slots[row].neighbors.0[lane] / point_size(D) as u32;
                let vectors = histories[row].each_ref().map(|block| read_lane(block, lane));
                if first < second && vectors.as_flattened().iter().any(|&component| component != 0.0) {
                    loaded.push(History::from_vectors(vectors.map(to_f64)).spring(first, second));
                }
            }
            loaded.sort_by_key(Spring::key);
            loaded
        };
        self.row_starts.par_windows(2).enumerate().with_min_len(CHUNK_BLOCKS).flat_map_iter(of_block).collect()
    }
}

/// Cuts so many items off the front of `rest`. An array that is not in use gives none.
pub(super) fn take_front<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count).unwrap_or_default()
}
