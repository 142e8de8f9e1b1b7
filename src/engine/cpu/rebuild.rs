//! Builds the list at a new anchor.

use rayon::prelude::*;

use super::lanes::{Row, WIDTH, point_size};
use super::law;
use super::list::{CHUNK_BLOCKS, List, Slots, Walls, take_front};
use super::vectors::{Block, write_lane};
use crate::model::contact::ContactGeometry;
use crate::model::neighbors::map_pairs_in_parts;
use crate::model::packing::Packing;
use crate::model::space::{Vector, to_f32};
use crate::support::groups::Groups;

/// What one block fills.
struct Part<'a, const D: usize> {
    slots: &'a mut [Slots<D>],
    weights: &'a mut [Row],
    springs: &'a mut [Block<D>],
    anchor_force: &'a mut Block<D>,
    walls: Option<&'a mut Walls<D>>,
}

impl<const D: usize> List<D> {
    /// Also gives each slot its tangential force from `packing`, whose centres must be wrapped.
    pub fn rebuild(&mut self, springs: &mut Vec<Block<D>>, packing: &Packing, skin: f64) {
        let (source, blocks) = (Source::new(packing, skin), packing.len().div_ceil(WIDTH));
        let widths =
            (0..blocks).map(|block| source.grains(block).map(|grain| source.neighbors_of.get(grain).len()).max());
        let widths: Vec<usize> = widths.map(Option::unwrap_or_default).collect();
        self.row_starts = vec![0];
        widths.iter().enumerate().for_each(|(block, width)| self.row_starts.push(self.row_starts[block] + width));
        let (rows, zeros) = (self.row_starts[blocks], [Row::default(); D]);
        resize(&mut self.slots, rows, Slots::vacant(0));
        resize(&mut self.weights, if law::uses_radii(packing.model.law) { rows } else { 0 }, Row::default());
        resize(springs, if packing.model.friction.is_some() { rows } else { 0 }, zeros);
        resize(&mut self.anchor_forces, blocks, zeros);
        let far = Walls { radius: Row([1.0; WIDTH]), depths: [[Row([-1e9; WIDTH]); D]; 2] };
        resize(&mut self.walls, if packing.space.has_walls() { blocks } else { 0 }, far);

        let (mut slots, mut weights, mut springs) = (&mut self.slots[..], &mut self.weights[..], &mut springs[..]);
        let mut walls = self.walls.iter_mut();
        let parts: Vec<Part<D>> = (widths.into_iter().zip(&mut self.anchor_forces))
            .map(|(width, anchor_force)| Part {
                slots: take_front(&mut slots, width),
                weights: take_front(&mut weights, width),
                springs: take_front(&mut springs, width),
                anchor_force,
                walls: walls.next(),
            })
            .collect();
        parts.into_par_iter().with_min_len(CHUNK_BLOCKS).enumerate().for_each(|(block, part)| source.fill(block, part));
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

struct Source<'a> {
    packing: &'a Packing,
    /// Each with its periodic image. Keeping the separations would take more memory than the list itself.
    neighbors_of: Groups<(u32, [i8; 3])>,
    springs_of: Groups<()>,
}

impl<'a> Source<'a> {
    fn new(packing: &'a Packing, skin: f64) -> Self {
        let Packing { space, model, positions, radii, springs } = packing;
        let parts =
            map_pairs_in_parts(space, positions, radii, skin, |pair| Some((pair.first, pair.second, pair.image)));
        let both_ends = parts.iter().flatten().flat_map(|&(first, second, image)| {
            [(first as usize, (second, image)), (second as usize, (first, image.map(|sides| -sides)))]
        });
        let keyed_springs = springs.iter().map(|spring| (spring.first as usize, ()));
        let springs_of = Groups::new(if model.friction.is_some() { packing.len() } else { 0 }, keyed_springs);
        Self { packing, neighbors_of: Groups::new(packing.len(), both_ends), springs_of }
    }

    fn grains(&self, block: usize) -> std::ops::Range<usize> {
        block * WIDTH..((block + 1) * WIDTH).min(self.packing.len())
    }

    fn fill<const D: usize>(&self, block: usize, mut part: Part<D>) {
        part.slots.fill(Slots::vacant(block));
        part.weights.fill(Row::default());
        part.springs.fill([Row::default(); D]);
        for grain in self.grains(block) {
            let mut force = self.fill_slots(grain, &mut part);
            if let Some(walls) = &mut part.walls {
                force += self.fill_walls(grain, walls);
            }
            write_lane(part.anchor_force, grain % WIDTH, to_f32(&force));
        }
    }

    /// Returns the net force of the neighbours.
    fn fill_slots<const D: usize>(&self, grain: usize, part: &mut Part<D>) -> Vector {
        let Packing { model, space, positions, radii, .. } = self.packing;
        let lane = grain % WIDTH;
        let mut force = Vector::zeros();
        for (row, &(other, image)) in self.neighbors_of.get(grain).iter().enumerate() {
            let other = other as usize;
            let separation = (positions[other] - positions[grain]) + space.image_shift(image);
            let distance = separation.norm();
            let geometry = ContactGeometry::pair(radii[grain], radii[other], distance);
            let closeness = distance.recip();
            force -= separation * (model.law.force(geometry) * closeness);
            let slots = &mut part.slots[row];
            slots.neighbors.0[lane] = (other * point_size(D)) as u32;
            write_lane(&mut slots.separation, lane, to_f32(&separation));
            slots.overlap_ratio.0[lane] = (geometry.overlap * closeness) as f32;
            if law::uses_radii(model.law) {
                part.weights[row].0[lane] = law::weight(model.law, radii[grain], radii[other]) as f32;
            }
            if geometry.overlap > 0.0 && !part.springs.is_empty() {
                let (first, second, sign) = if grain < other { (grain, other, 1.0) } else { (other, grain, -1.0) };
                let history = &self.packing.springs[self.springs_of.range(first)];
                if let Some(spring) = history.iter().find(|spring| spring.second as usize == second) {
                    write_lane(&mut part.springs[row], lane, to_f32(&(spring.force * sign)));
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
                force[axis] += [1.0, -1.0][side] * model.law.force(ContactGeometry::wall(radius, depth));
            }
        }
        force
    }
}
