//! The neighbour list and everything else that is fixed at an anchor.

use rayon::prelude::*;

use super::lanes::{Offsets, Row, WIDTH, point_size};
use super::vectors::{Block, read_lane, write_lane};
use crate::contact::{Law, Touch};
use crate::engine::state::{narrow, widen};
use crate::neighbors::{Groups, map_pairs_in_parts};
use crate::packing::{Packing, Spring};
use crate::space::Vector;

/// The blocks in one task. Fixed, so that sums never depend on the thread count.
pub(super) const CHUNK_BLOCKS: usize = 32;
const CHUNK_GRAINS: usize = CHUNK_BLOCKS * WIDTH;

/// One neighbour for each grain of a block, as it stood at the anchor.
#[derive(Clone, Copy)]
pub(super) struct Slots<const D: usize> {
    pub neighbors: Offsets,
    pub separation: Block<D>,
    /// −δ/r: below zero in contact.
    pub slack: Row,
}

impl<const D: usize> Slots<D> {
    /// Slots that never touch, for grains with fewer neighbours than others of their block.
    fn vacant(block: usize) -> Self {
        Self {
            neighbors: Offsets([(block * WIDTH * point_size(D)) as u32; WIDTH]),
            separation: [Row([4.0; WIDTH]); D],
            slack: Row([1.0; WIDTH]),
        }
    }
}

/// The walls as the grains of a block saw them at the anchor.
#[derive(Clone, Copy)]
pub(super) struct Walls<const D: usize> {
    pub radius: Row,
    /// Into the walls at 0, and into those at L.
    pub depths: [Block<D>; 2],
}

/// The list of up to [`CHUNK_BLOCKS`] blocks.
#[derive(Default)]
pub(super) struct Chunk<const D: usize> {
    pub first_block: usize,
    /// The rows of slots of block b are `row_starts[b]..row_starts[b + 1]`.
    pub row_starts: Vec<usize>,
    pub longest_list: usize,
    pub slots: Vec<Slots<D>>,
    /// The law's constant for each slot; empty under Hooke's law.
    pub weights: Vec<Row>,
    /// The net normal force, summed in f64.
    pub anchor_forces: Vec<Block<D>>,
    /// Empty in a periodic box.
    pub walls: Vec<Walls<D>>,
}

/// The tangential force on the owner of each slot of a chunk; empty without friction.
pub(super) type Springs<const D: usize> = Vec<Block<D>>;

/// Rebuilds the chunks in their own memory, and fills their springs from those of `packing`, which must be wrapped.
pub(super) fn rebuild<const D: usize>(
    chunks: &mut Vec<Chunk<D>>,
    springs: &mut Vec<Springs<D>>,
    packing: &Packing,
    skin: f64,
) {
    let Packing { space, positions, radii, .. } = packing;
    // Separations are found again from the images, since keeping them would take more memory than the list itself.
    let parts = map_pairs_in_parts(space, positions, radii, skin, |pair| Some((pair.first, pair.second, pair.image)));
    let both_ends = parts.iter().flatten().flat_map(|&(first, second, image)| {
        [(first as usize, (second, image)), (second as usize, (first, image.map(|sides| -sides)))]
    });
    let neighbors_of = Groups::new(packing.len(), both_ends);
    drop(parts);
    let keyed_springs = packing.springs.iter().map(|spring| (spring.first as usize, ()));
    let source = Source {
        packing,
        neighbors_of,
        springs_of: Groups::new(if packing.model.friction.is_some() { packing.len() } else { 0 }, keyed_springs),
    };
    let count = packing.len().div_ceil(CHUNK_GRAINS);
    chunks.resize_with(count, Chunk::default);
    springs.resize_with(count, Vec::new);
    (chunks.par_iter_mut().zip(springs).enumerate()).for_each(|(index, (chunk, springs))| {
        chunk.first_block = index * CHUNK_BLOCKS;
        source.fill(chunk, springs);
    });
}

/// Every spring that holds a force, once.
pub(super) fn loaded_springs<const D: usize>(chunks: &[Chunk<D>], springs: &[Springs<D>]) -> Vec<Spring> {
    let of_chunk = |(chunk, springs): (&Chunk<D>, &Springs<D>)| {
        let mut loaded = Vec::new();
        for (block, rows) in chunk.row_starts.windows(2).enumerate().filter(|_| !springs.is_empty()) {
            for (lane, row) in (0..WIDTH).flat_map(|lane| (rows[0]..rows[1]).map(move |row| (lane, row))) {
                let first = ((chunk.first_block + block) * WIDTH + lane) as u32;
                let second = chunk.slots[row].neighbors.0[lane] / point_size(D) as u32;
                let force = read_lane(&springs[row], lane);
                if first < second && force != [0.0; 3] {
                    loaded.push(Spring { first, second, force: widen(force) });
                }
            }
        }
        loaded.sort_unstable_by_key(Spring::key);
        loaded
    };
    chunks.par_iter().zip(springs).flat_map_iter(of_chunk).collect()
}

struct Source<'a> {
    packing: &'a Packing,
    /// Each with its periodic image.
    neighbors_of: Groups<(u32, [i8; 3])>,
    springs_of: Groups<()>,
}

impl Source<'_> {
    fn fill<const D: usize>(&self, chunk: &mut Chunk<D>, springs: &mut Springs<D>) {
        let Packing { model, space, .. } = self.packing;
        let start = chunk.first_block * WIDTH;
        let end = (start + CHUNK_GRAINS).min(self.packing.len());
        let blocks = (start..end).step_by(WIDTH).map(|first| first..(first + WIDTH).min(end));
        (chunk.row_starts, chunk.longest_list) = (vec![0], 0);
        for grains in blocks.clone() {
            let rows = grains.map(|grain| self.neighbors_of.get(grain).len()).max().unwrap_or(0);
            chunk.longest_list = chunk.longest_list.max(rows);
            chunk.row_starts.push(chunk.row_starts[chunk.row_starts.len() - 1] + rows);
        }
        let rows = chunk.row_starts[blocks.len()];
        let zeros = [Row::default(); D];
        refill(&mut chunk.slots, rows, Slots::vacant(chunk.first_block));
        refill(&mut chunk.weights, if model.law == Law::Hooke { 0 } else { rows }, Row::default());
        refill(springs, if model.friction.is_some() { rows } else { 0 }, zeros);
        refill(&mut chunk.anchor_forces, blocks.len(), zeros);
        let far = Walls { radius: Row([1.0; WIDTH]), depths: [[Row([-1e9; WIDTH]); D]; 2] };
        refill(&mut chunk.walls, if space.has_walls() { blocks.len() } else { 0 }, far);
        for grain in start..end {
            let (block, lane) = ((grain - start) / WIDTH, grain % WIDTH);
            let mut force = self.fill_slots(grain, chunk.row_starts[block], chunk, springs);
            if let Some(walls) = chunk.walls.get_mut(block) {
                force += self.fill_walls(grain, walls);
            }
            write_lane(&mut chunk.anchor_forces[block], lane, narrow(&force));
        }
    }

    /// Returns the net force of the neighbours.
    fn fill_slots<const D: usize>(
        &self,
        grain: usize,
        first_row: usize,
        chunk: &mut Chunk<D>,
        springs: &mut Springs<D>,
    ) -> Vector {
        let Packing { model, space, positions, radii, .. } = self.packing;
        let lane = grain % WIDTH;
        let mut force = Vector::zeros();
        for (row, &(other, image)) in (first_row..).zip(self.neighbors_of.get(grain)) {
            let other = other as usize;
            let separation = (positions[other] - positions[grain]) + space.image_shift(image);
            let distance = separation.norm();
            let touch = Touch::pair(radii[grain], radii[other], distance);
            let closeness = distance.recip();
            force -= separation * (model.law.force(touch) * closeness);
            let slots = &mut chunk.slots[row];
            slots.neighbors.0[lane] = (other * point_size(D)) as u32;
            write_lane(&mut slots.separation, lane, narrow(&separation));
            slots.slack.0[lane] = (-touch.overlap * closeness) as f32;
            match model.law {
                Law::Hooke => {}
                Law::Hertz => chunk.weights[row].0[lane] = (4.0 / 3.0 * (radii[grain] * radii[other]).sqrt()) as f32,
                Law::Harmonic => chunk.weights[row].0[lane] = touch.reach.powi(-2) as f32,
            }
            if touch.overlap > 0.0 && !springs.is_empty() {
                let (first, second, sign) = if grain < other { (grain, other, 1.0) } else { (other, grain, -1.0) };
                let held = &self.packing.springs[self.springs_of.range(first)];
                if let Some(spring) = held.iter().find(|spring| spring.second as usize == second) {
                    write_lane(&mut springs[row], lane, narrow(&(spring.force * sign)));
                }
            }
        }
        force
    }

    /// Returns the net force of the walls.
    fn fill_walls<const D: usize>(&self, grain: usize, walls: &mut Walls<D>) -> Vector {
        let Packing { model, space, positions, radii, .. } = self.packing;
        let (lane, radius) = (grain % WIDTH, radii[grain]);
        walls.radius.0[lane] = radius as f32;
        let mut force = Vector::zeros();
        for axis in space.wall_axes() {
            for (side, depth) in space.wall_depths(axis, &positions[grain], radius).into_iter().enumerate() {
                walls.depths[side][axis].0[lane] = depth as f32;
                force[axis] += [1.0, -1.0][side] * model.law.force(Touch::wall(radius, depth));
            }
        }
        force
    }
}

/// Resizes without the doubling that would waste a third of the list's memory.
fn refill<T: Copy>(values: &mut Vec<T>, length: usize, value: T) {
    values.clear();
    if values.capacity() > length + length / 4 {
        values.shrink_to(0);
    }
    values.reserve_exact(length);
    values.resize(length, value);
}
