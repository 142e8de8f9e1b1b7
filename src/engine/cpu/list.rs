//! The neighbour list and everything else that is fixed at an anchor.

use rayon::prelude::*;

use super::lanes::{Lanes, Offsets, Row, WIDTH, point_size};
use super::pair_values::PairValues;
use super::vectors::{Block, read_lane};
use crate::engine::contact::{History, PairParameters};
use crate::model::contact::Law;
use crate::model::space::{Wall, to_f64};
use crate::model::springs::{Spring, Springs};

/// The blocks in one task. Fixed, so that sums never depend on the thread count.
pub(super) const CHUNK_BLOCKS: usize = 32;
/// Of the slots that fill up a short list. It is far beyond any skin, so that they never touch, and the grains' travel
/// never brings their distance to zero.
pub(super) const VACANT_SEPARATION: f64 = 1e6;

/// One neighbour for each grain of a block, as it stood at the anchor. In the row of a wall, the separation is its
/// unit normal, the ratio is δ itself, and the neighbours are the wall's index.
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
    /// The one whose kernel is run.
    pub law: Law,
    /// The blocks of history in each row of slots.
    pub history_width: usize,
    pub value_layout: PairValues,
    pub pair_values: Vec<Row>,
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
    pub history_width: usize,
    value_layout: PairValues,
    pair_values: &'a [Row],
    row_starts: &'a [usize],
    pub longest_list: usize,
    pub slots: &'a [Slots<D>],
    pub weights: &'a [Row],
    pub anchor_forces: &'a [Block<D>],
    wall_counts: &'a [usize],
    pub radii: &'a [Row],
}

impl<const D: usize> Chunk<'_, D> {
    /// Those of one row of slots.
    #[inline(always)]
    pub fn parameters<V: Lanes>(&self, common: &PairParameters<V>, row: usize, is_wall: bool) -> PairParameters<V> {
        self.value_layout.apply(&self.pair_values[row * self.value_layout.width..], *common).with_neighbor(is_wall)
    }

    pub fn history_blocks(&self) -> usize {
        self.history_width * self.slots.len()
    }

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
                history_width: self.history_width,
                value_layout: self.value_layout,
                pair_values: &self.pair_values[rows.start * self.value_layout.width..],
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

    /// The histories that are not zero, each once.
    pub fn loaded_springs(&self, histories: &[Block<D>]) -> Springs {
        if histories.is_empty() {
            return Springs::default();
        }
        let of_chunk = |first_block: usize| {
            let mut springs = Springs::default();
            let mut of_grain = Vec::new();
            for grain in first_block * WIDTH..(first_block + CHUNK_BLOCKS).min(self.anchor_forces.len()) * WIDTH {
                self.read_springs(histories, grain, &mut of_grain);
                of_grain.sort_unstable_by_key(Spring::key);
                of_grain.drain(..).for_each(|spring| springs.push(spring));
            }
            springs
        };
        Springs::joined((0..self.anchor_forces.len()).into_par_iter().step_by(CHUNK_BLOCKS).map(of_chunk).collect())
    }

    /// Adds those with later grains and with walls.
    fn read_springs(&self, histories: &[Block<D>], grain: usize, springs: &mut Vec<Spring>) {
        let block = grain / WIDTH;
        let lane = grain % WIDTH;
        let end = self.row_starts[block + 1];
        let first_wall = end - self.wall_counts.get(block).unwrap_or(&0);
        for row in self.row_starts[block]..end {
            let neighbor = self.slots[row].neighbors.0[lane];
            let wall = Wall::from_index(neighbor).filter(|_| row >= first_wall);
            let second = wall.map_or(neighbor / point_size(D) as u32, Spring::number_of);
            if grain < second as usize {
                let blocks = &histories[row * self.history_width..][..self.history_width];
                let vectors = [0, 1].map(|place| blocks.get(place).map_or([0.0; 3], |block| read_lane(block, lane)));
                if vectors != [[0.0; 3]; 2] {
                    springs.push(History::from_vectors(vectors.map(to_f64)).spring(grain as u32, second, D));
                }
            }
        }
    }
}

/// Cuts so many items off the front of `rest`. An array that is not in use gives none.
pub(super) fn take_front<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count).unwrap_or_default()
}
