//! Builds the list at a new anchor.

use super::lanes::{Kernel, Lanes, Row, WIDTH, point_size};
use super::list::{CHUNK_BLOCKS, List, Slots, VACANT_SEPARATION, Walls, take_front};
use super::search::{Found, Image, Neighbors, search};
use super::vectors::{Block, write_lane};
use super::{Simd, law, run_all};
use crate::model::contact::{ContactGeometry, Law};
use crate::model::packing::Packing;
use crate::model::space::{Vector, to_f32};
use crate::support::groups::Groups;

impl<const D: usize> List<D> {
    /// Also gives each slot its tangential force from `packing`, whose centres must be wrapped.
    pub fn rebuild(
        &mut self,
        simd: Simd,
        springs: &mut Vec<Block<D>>,
        packing: &Packing,
        external_forces: &[Vector],
        skin: f64,
    ) {
        let Packing { space, model, positions, radii, .. } = packing;
        let (found, blocks) = (search::<D>(simd, space, positions, radii, skin), packing.len().div_ceil(WIDTH));
        self.row_starts = vec![0];
        for (block, width) in found.iter().flat_map(|found| &found.widths).enumerate() {
            self.row_starts.push(self.row_starts[block] + width);
        }
        let (rows, zeros) = (self.row_starts[blocks], [Row::default(); D]);
        resize(&mut self.slots, rows, Slots::zeroed());
        resize(&mut self.weights, if law::uses_radii(model.law) { rows } else { 0 }, Row::default());
        resize(springs, if model.friction.is_some() { rows } else { 0 }, zeros);
        resize(&mut self.anchor_forces, blocks, zeros);
        let far = Walls { radius: Row([1.0; WIDTH]), depths: [[Row([-1e9; WIDTH]); D]; 2] };
        resize(&mut self.walls, if space.has_walls() { blocks } else { 0 }, far);

        let keyed_springs = packing.springs.iter().map(|spring| (spring.first as usize, ()));
        let springs_of = &Groups::new(if model.friction.is_some() { packing.len() } else { 0 }, keyed_springs);
        let (mut slots, mut weights, mut springs) = (&mut self.slots[..], &mut self.weights[..], &mut springs[..]);
        let mut walls = self.walls.chunks_mut(CHUNK_BLOCKS);
        let chunks = found.into_iter().zip(self.anchor_forces.chunks_mut(CHUNK_BLOCKS)).enumerate();
        let fills = chunks.map(|(chunk, (found, anchor_forces))| Fill {
            packing,
            external_forces,
            springs_of,
            first_block: chunk * CHUNK_BLOCKS,
            slots: take_front(&mut slots, found.rows.len()),
            weights: take_front(&mut weights, found.rows.len()),
            springs: take_front(&mut springs, found.rows.len()),
            found,
            anchor_forces,
            walls: walls.next().unwrap_or_default(),
        });
        run_all(simd, fills);
    }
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
        let (positions, radii) = (&positions[..], &radii[..positions.len()]);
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
    springs: &'a mut [Block<D>],
    anchor_forces: &'a mut [Block<D>],
    walls: &'a mut [Walls<D>],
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
        }
    }
}

#[allow(clippy::needless_range_loop)]
impl<const D: usize> Fill<'_, D> {
    #[inline(always)]
    fn fill(mut self, law: Law) {
        let longest_list = self.found.widths.iter().copied().max().unwrap_or(0);
        let (mut first_row, mut own, mut others) = (0, Bodies::ZEROS, vec![Bodies::ZEROS; longest_list]);
        for block in 0..self.anchor_forces.len() {
            let first_grain = (self.first_block + block) * WIDTH;
            let (rows, mut forces) = (first_row..first_row + self.found.widths[block], [[0.0; WIDTH]; D]);
            own.fetch(
                self.packing,
                &std::array::from_fn(|lane| (first_grain + lane).min(self.packing.len() - 1) as u32),
            );
            // A vector load would wait for the sixteen stores just before it.
            for (others, neighbors) in others.iter_mut().zip(&self.found.rows[rows.clone()]) {
                others.fetch(self.packing, &neighbors.grains);
            }
            for (row, others) in rows.zip(&others) {
                self.fill_row(law, row, &own, others, &mut forces);
                if !self.springs.is_empty() {
                    self.fill_springs(row, first_grain);
                }
            }
            first_row += self.found.widths[block];
            if !self.walls.is_empty() {
                self.fill_walls(block, &mut forces);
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
    fn fill_row(&mut self, law: Law, row: usize, own: &Bodies<D>, others: &Bodies<D>, forces: &mut [Exact; D]) {
        let (neighbors, slots) = (&self.found.rows[row], &mut self.slots[row]);
        let (Neighbors { grains, images }, Bodies { centres: mut separations, radii }) = (*neighbors, *others);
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
            let (geometry, closeness) =
                (ContactGeometry::pair(own.radii[lane], radii[lane], distance), distance.recip());
            let force_ratio = law.force(geometry) * closeness;
            for axis in 0..D {
                forces[axis][lane] -= separations[axis][lane] * force_ratio;
                slots.separation[axis].0[lane] = separations[axis][lane] as f32;
            }
            slots.overlap_ratio.0[lane] = (geometry.overlap * closeness) as f32;
        }
        if law::uses_radii(law) {
            let weights = &mut self.weights[row];
            for lane in 0..WIDTH {
                weights.0[lane] = law::weight(law, own.radii[lane], radii[lane]) as f32;
            }
        }
    }

    fn fill_springs(&mut self, row: usize, first_grain: usize) {
        self.springs[row] = [Row::default(); D];
        for lane in (0..WIDTH).filter(|&lane| self.slots[row].overlap_ratio.0[lane] > 0.0) {
            let (grain, other) = (first_grain + lane, self.found.rows[row].grains[lane] as usize);
            let (first, second, sign) = if grain < other { (grain, other, 1.0) } else { (other, grain, -1.0) };
            let history = &self.packing.springs[self.springs_of.range(first)];
            // A giant grain has thousands.
            let place = history.partition_point(|spring| (spring.second as usize) < second);
            if let Some(spring) = history.get(place).filter(|spring| spring.second as usize == second) {
                write_lane(&mut self.springs[row], lane, to_f32(&(spring.force * sign)));
            }
        }
    }

    fn fill_walls(&mut self, block: usize, forces: &mut [Exact; D]) {
        let Packing { model, space, positions, radii, .. } = self.packing;
        let (walls, first_grain) = (&mut self.walls[block], (self.first_block + block) * WIDTH);
        for (lane, (position, &radius)) in
            positions[first_grain..].iter().zip(&radii[first_grain..]).take(WIDTH).enumerate()
        {
            walls.radius.0[lane] = radius as f32;
            for axis in space.wall_axes() {
                for (side, depth) in space.wall_depths(axis, position, radius).into_iter().enumerate() {
                    walls.depths[side][axis].0[lane] = depth as f32;
                    forces[axis][lane] += [1.0, -1.0][side] * model.law.force(ContactGeometry::wall(radius, depth));
                }
            }
        }
    }
}

#[inline(always)]
fn rounded(values: &Exact) -> Row {
    Row(values.map(|value| value as f32))
}
