//! Builds the list at a new anchor.

use rayon::prelude::*;

use super::lanes::{Kernel, Lanes, Row, WIDTH, point_size};
use super::list::{CHUNK_BLOCKS, List, Slots, VACANT_SEPARATION, take_front};
use super::pair_values::PairValues;
use super::search::{Found, Image, Neighbors, search};
use super::vectors::{Block, write_lane};
use super::{Simd, law, run_all};
use crate::engine::contact::{History, history_width};
use crate::model::contact::{ContactGeometry, Law};
use crate::model::packing::{GRAINS_PER_TASK, Packing};
use crate::model::space::{Vector, Wall, to_f32};
use crate::model::springs::Spring;
use crate::support::groups::Groups;

impl<const D: usize> List<D> {
    /// Also gives each slot its history from `packing`, whose centres must be wrapped.
    pub fn rebuild(
        &mut self,
        simd: Simd,
        histories: &mut Vec<Block<D>>,
        packing: &Packing,
        external_forces: &[Vector],
        inverse_masses: &[Row],
        skin: f64,
    ) {
        let Packing { space, model, positions, radii, .. } = packing;
        let found = search::<D>(simd, space, positions, radii, skin);
        let blocks = packing.len().div_ceil(WIDTH);
        self.wall_counts = Vec::new();
        if space.has_walls() {
            let count = |block| walls_near(packing, block, skin).count();
            self.wall_counts = (0..blocks).into_par_iter().with_min_len(GRAINS_PER_TASK / WIDTH).map(count).collect();
        }
        self.row_starts = vec![0];
        for (block, width) in found.iter().flat_map(|found| &found.widths).enumerate() {
            self.row_starts.push(self.row_starts[block] + width + self.wall_counts.get(block).unwrap_or(&0));
        }
        let rows = self.row_starts[blocks];
        let zeros = [Row::default(); D];
        resize(&mut self.slots, rows, Slots::zeroed());
        self.law = if packing.makeup.mixture().is_some() { law::with_weights(model.law) } else { model.law };
        self.history_width = history_width(model);
        self.value_layout = PairValues::of(packing);
        let Self { history_width, value_layout, .. } = *self;
        resize(&mut self.weights, if law::uses_radii(self.law) { rows } else { 0 }, Row::default());
        resize(&mut self.pair_values, rows * value_layout.width, Row::default());
        resize(histories, rows * history_width, zeros);
        resize(&mut self.anchor_forces, blocks, zeros);
        resize(&mut self.radii, self.wall_counts.len(), Row::default());

        let keyed_springs = packing.springs.iter().map(|spring| (spring.first as usize, ()));
        let springs_of = &Groups::new(if model.friction.is_some() { packing.len() } else { 0 }, keyed_springs);
        let mut slots = &mut self.slots[..];
        let mut weights = &mut self.weights[..];
        let mut pair_values = &mut self.pair_values[..];
        let mut histories = &mut histories[..];
        let mut radii = self.radii.chunks_mut(CHUNK_BLOCKS);
        let row_starts = &self.row_starts;
        let chunks = found.into_iter().zip(self.anchor_forces.chunks_mut(CHUNK_BLOCKS)).enumerate();
        let fills = chunks.map(|(chunk, (found, anchor_forces))| {
            let first_block = chunk * CHUNK_BLOCKS;
            let rows = row_starts[first_block + anchor_forces.len()] - row_starts[first_block];
            Fill {
                packing,
                external_forces,
                springs_of,
                first_block,
                found,
                slots: take_front(&mut slots, rows),
                weights: take_front(&mut weights, rows),
                histories: take_front(&mut histories, rows * history_width),
                history_width,
                value_layout,
                inverse_masses,
                pair_values: take_front(&mut pair_values, rows * value_layout.width),
                anchor_forces,
                radii: radii.next().unwrap_or_default(),
                skin,
            }
        });
        run_all(simd, fills);
    }
}

/// Those within the skin of any grain of this block.
fn walls_near(
    Packing { space, positions, radii, .. }: &Packing,
    block: usize,
    skin: f64,
) -> impl Iterator<Item = Wall> {
    let grains = positions[block * WIDTH..].iter().zip(&radii[block * WIDTH..]).take(WIDTH);
    space.walls().filter(move |&wall| {
        grains.clone().any(|(position, radius)| space.distance_to(wall, position) <= radius + skin)
    })
}

/// Keeps the memory while it roughly fits, and otherwise frees it before it takes more.
fn resize<T: Copy>(values: &mut Vec<T>, length: usize, value: T) {
    if !(length..=length + length / 3).contains(&values.capacity()) {
        *values = Vec::new();
        values.reserve_exact(length + length / 8);
    }
    values.resize(length, value);
}

/// One f64 for each grain of a block. The compiler vectorises the loops over them, and changes no bit by that.
type Exact = [f64; WIDTH];

/// The centres and radii of sixteen grains.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Bodies<const D: usize> {
    centres: [Exact; D],
    radii: Exact,
}

impl<const D: usize> Bodies<D> {
    const ZEROS: Self = Self { centres: [[0.0; WIDTH]; D], radii: [0.0; WIDTH] };

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn fetch(&mut self, Packing { positions, radii, .. }: &Packing, grains: &[u32; WIDTH]) {
        let positions = &positions[..];
        let radii = &radii[..positions.len()];
        for lane in 0..WIDTH {
            let grain = grains[lane] as usize;
            for axis in 0..D {
                self.centres[axis][lane] = positions[grain][axis];
            }
            self.radii[lane] = radii[grain];
        }
    }
}

/// Fills the part of the list that belongs to one chunk.
struct Fill<'a, const D: usize> {
    packing: &'a Packing,
    external_forces: &'a [Vector],
    springs_of: &'a Groups<()>,
    first_block: usize,
    found: Found,
    slots: &'a mut [Slots<D>],
    weights: &'a mut [Row],
    histories: &'a mut [Block<D>],
    history_width: usize,
    value_layout: PairValues,
    pair_values: &'a mut [Row],
    inverse_masses: &'a [Row],
    anchor_forces: &'a mut [Block<D>],
    radii: &'a mut [Row],
    skin: f64,
}

impl<const D: usize> Kernel for Fill<'_, D> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes>(self) {
        // A loop with the choice of law in it would not be vectorised.
        match self.packing.model.law {
            Law::Hooke => self.fill(Law::Hooke),
            Law::Hertz => self.fill(Law::Hertz),
            Law::Harmonic => self.fill(Law::Harmonic),
            law @ Law::Power(_) => self.fill(law),
        }
    }
}

#[allow(clippy::needless_range_loop)]
impl<const D: usize> Fill<'_, D> {
    #[inline(always)]
    fn fill(mut self, law: Law) {
        let longest_list = self.found.widths.iter().copied().max().unwrap_or(0);
        let mut own = Bodies::ZEROS;
        let mut others = vec![Bodies::ZEROS; longest_list];
        let mut first_found = 0;
        let mut row = 0;
        for block in 0..self.anchor_forces.len() {
            let first_grain = (self.first_block + block) * WIDTH;
            let rows = first_found..first_found + self.found.widths[block];
            let mut forces = [[0.0; WIDTH]; D];
            own.fetch(
                self.packing,
                &std::array::from_fn(|lane| (first_grain + lane).min(self.packing.len() - 1) as u32),
            );
            // A vector load would wait for the sixteen stores just before it.
            for (others, neighbors) in others.iter_mut().zip(&self.found.rows[rows.clone()]) {
                others.fetch(self.packing, &neighbors.grains);
            }
            for (found_row, others) in rows.zip(&others) {
                let neighbors = self.found.rows[found_row];
                self.fill_row(law, [row, first_grain], &neighbors, &own, others, &mut forces);
                self.fill_histories(row, first_grain, &neighbors.grains);
                self.fill_pair_values(row, first_grain, Some(&neighbors.grains));
                row += 1;
            }
            first_found += self.found.widths[block];
            if !self.radii.is_empty() {
                self.radii[block] = rounded(&own.radii);
                for wall in walls_near(self.packing, self.first_block + block, self.skin) {
                    self.fill_wall_row(row, first_grain, wall, &mut forces);
                    row += 1;
                }
            }
            for (lane, external) in self.external_forces.iter().skip(first_grain).take(WIDTH).enumerate() {
                (0..D).for_each(|axis| forces[axis][lane] += external[axis]);
            }
            for axis in 0..D {
                self.anchor_forces[block][axis] = rounded(&forces[axis]);
            }
        }
    }

    #[inline(always)]
    fn fill_row(
        &mut self,
        law: Law,
        [row, first_grain]: [usize; 2],
        neighbors: &Neighbors,
        own: &Bodies<D>,
        others: &Bodies<D>,
        forces: &mut [Exact; D],
    ) {
        let slots = &mut self.slots[row];
        let Neighbors { grains, images } = *neighbors;
        let Bodies { centres: mut separations, radii } = *others;
        let mut stiffnesses = [1.0; WIDTH];
        if let Some(materials) = &self.packing.makeup.materials {
            for lane in 0..WIDTH.min(self.packing.len() - first_grain) {
                stiffnesses[lane] = materials.between(first_grain + lane, grains[lane] as usize).stiffness;
            }
        }
        let mut has_images = false;
        for lane in 0..WIDTH {
            slots.neighbors.0[lane] = grains[lane] * point_size(D) as u32;
            has_images |= images[lane].is_shifted();
        }
        for axis in 0..D {
            for lane in 0..WIDTH {
                let separation = separations[axis][lane] - own.centres[axis][lane];
                separations[axis][lane] = if images[lane] == Image::VACANT { VACANT_SEPARATION } else { separation };
            }
        }
        if has_images {
            for lane in 0..WIDTH {
                let shift = self.packing.space.image_shift(images[lane].sides());
                for axis in 0..D {
                    separations[axis][lane] += shift[axis];
                }
            }
        }
        for lane in 0..WIDTH {
            let mut squared = 0.0;
            for axis in 0..D {
                squared += separations[axis][lane] * separations[axis][lane];
            }
            let distance = f64::sqrt(squared);
            let geometry = ContactGeometry::pair(own.radii[lane], radii[lane], distance);
            let closeness = distance.recip();
            let force_ratio = stiffnesses[lane] * law.force(geometry) * closeness;
            for axis in 0..D {
                forces[axis][lane] -= separations[axis][lane] * force_ratio;
                slots.separation[axis].0[lane] = separations[axis][lane] as f32;
            }
            slots.overlap_ratio.0[lane] = (geometry.overlap * closeness) as f32;
        }
        if let Some(weights) = self.weights.get_mut(row) {
            for lane in 0..WIDTH {
                weights.0[lane] = (stiffnesses[lane] * law::weight(law, own.radii[lane], radii[lane])) as f32;
            }
        }
    }

    /// `neighbors` are the second ends of springs.
    fn fill_histories(&mut self, row: usize, first_grain: usize, neighbors: &[u32; WIDTH]) {
        let blocks = &mut self.histories[row * self.history_width..][..self.history_width];
        blocks.fill([Row::default(); D]);
        for lane in (0..WIDTH).filter(|&lane| self.history_width > 0 && self.slots[row].overlap_ratio.0[lane] > 0.0) {
            let grain = (first_grain + lane) as u32;
            let first = grain.min(neighbors[lane]);
            let second = grain.max(neighbors[lane]);
            let spring = self.packing.springs.of_among((first, second), self.springs_of.range(first as usize));
            let history = History::of(&if grain == first { spring } else { spring.mirrored() }, D);
            for (block, vector) in blocks.iter_mut().zip(history.vectors()) {
                write_lane(block, lane, to_f32(&vector));
            }
        }
    }

    fn fill_pair_values(&mut self, row: usize, first_grain: usize, neighbors: Option<&[u32; WIDTH]>) {
        if self.value_layout.width > 0 {
            let rows = &mut self.pair_values[row * self.value_layout.width..];
            self.value_layout.fill(rows, self.packing, self.inverse_masses, first_grain, neighbors);
        }
    }

    fn fill_wall_row(&mut self, row: usize, first_grain: usize, wall: Wall, forces: &mut [Exact; D]) {
        let Packing { model, space, positions, radii, makeup, .. } = self.packing;
        let slots = &mut self.slots[row];
        // The lanes beyond the last grain never touch it.
        *slots = Slots { overlap_ratio: Row([-VACANT_SEPARATION as f32; WIDTH]), ..Slots::zeroed() };
        slots.neighbors.0 = [wall.index(); WIDTH];
        for (lane, grain) in (first_grain..radii.len()).take(WIDTH).enumerate() {
            let normal = space.normal_to(wall, &positions[grain]);
            let overlap = radii[grain] - space.distance_to(wall, &positions[grain]);
            write_lane(&mut slots.separation, lane, to_f32(&normal));
            slots.overlap_ratio.0[lane] = overlap as f32;
            let stiffness = makeup.relative_stiffness(grain, grain);
            if let Some(weights) = self.weights.get_mut(row) {
                weights.0[lane] = (stiffness * law::wall_weight(model.law, radii[grain])) as f32;
            }
            let force = stiffness * model.law.force(ContactGeometry::wall(radii[grain], overlap));
            (0..D).for_each(|axis| forces[axis][lane] -= normal[axis] * force);
        }
        self.fill_histories(row, first_grain, &[Spring::number_of(wall); WIDTH]);
        self.fill_pair_values(row, first_grain, None);
    }
}

#[inline(always)]
fn rounded(values: &Exact) -> Row {
    Row(values.map(|value| value as f32))
}
