//! Sorts the grains into cells, for the search of their neighbours.
//!
//! Each class of sizes has a grid of its own, so that cells suit their grains however wide the distribution.

use rayon::prelude::*;

use super::lanes::WIDTH;
use crate::model::neighbors::cell_counts;
use crate::model::packing::GRAINS_PER_TASK;
use crate::model::space::{Space, Vector};
use crate::support::groups::Groups;

/// The widest ratio within a class, of diameters with the skin. Every grain searches every class.
const CLASS_RATIO: f64 = 2.5;
/// Covers the rounding at the edge of a cell.
const WIDENING: f64 = 1.0 + 1e-6;

pub(super) struct Grid {
    pub largest_radius: f64,
    pub counts: [i32; 3],
    cells_per_length: [f64; 3],
    first_cell: usize,
}

impl Grid {
    /// Beyond a wall the outermost cell goes on.
    #[inline(always)]
    pub fn cell_along(&self, axis: usize, coordinate: f64) -> i32 {
        ((coordinate * self.cells_per_length[axis]) as i32).max(0).min(self.counts[axis] - 1)
    }

    /// The first and last cell within this distance, counted on through the faces of the box.
    #[inline(always)]
    pub fn cells_around(&self, axis: usize, coordinate: f64, distance: f64) -> [i32; 2] {
        let (own, span) =
            (self.cell_along(axis, coordinate), (distance * WIDENING * self.cells_per_length[axis]) as i32);
        // Walls may stand any small distance apart.
        let span = span.min(1 << 29) + 1;
        [own - span, own + span]
    }

    /// Among the cells of all grids. Those along x follow each other.
    #[inline(always)]
    pub fn number(&self, [x, y, z]: [i32; 3]) -> usize {
        self.first_cell + x as usize + self.counts[0] as usize * (y as usize + self.counts[1] as usize * z as usize)
    }
}

/// The *members* of the cells are the grains, in the order of their cells.
pub(super) struct Cells<const D: usize> {
    pub grids: Vec<Grid>,
    /// The first member of each cell, and the end of the last.
    pub starts: Vec<u32>,
    /// Of each member. The f32 columns go on for a further row, so that one can be loaded from any member on.
    pub grains: Vec<u32>,
    pub coordinates: [Vec<f32>; D],
    pub radii: Vec<f32>,
    /// Which member each grain is.
    pub members: Vec<u32>,
    /// The most that f32 can add to the distance between two members.
    pub rounding: f64,
}

impl<const D: usize> Cells<D> {
    /// The centres must be wrapped.
    pub fn new(space: &Space, positions: &[Vector], radii: &[f64], skin: f64) -> Self {
        let grids = grids(space, radii, skin);
        let cell_of = |(position, &radius): (&Vector, &f64)| {
            let grid = grids.iter().rfind(|grid| radius <= grid.largest_radius).unwrap_or(&grids[0]);
            grid.number(std::array::from_fn(|axis| if axis < D { grid.cell_along(axis, position[axis]) } else { 0 }))
                as u32
        };
        let cells: Vec<u32> = positions.par_iter().zip(radii).with_min_len(GRAINS_PER_TASK).map(cell_of).collect();
        let total = grids.last().map_or(0, |last| last.number(last.counts.map(|count| count - 1)) + 1);
        let (starts, grains) = Groups::new(total, cells.iter().map(|&cell| cell as usize).zip(0u32..)).into_parts();
        let mut members = cells;
        grains.iter().zip(0..).for_each(|(&grain, member)| members[grain as usize] = member);
        let coordinates = std::array::from_fn(|axis| column(&grains, |grain| positions[grain][axis]));
        let farthest =
            coordinates.iter().flatten().map(|it: &f32| it.abs().to_bits()).max().map_or(0.0, f32::from_bits);
        let extent = f64::from(farthest) + 2.0 * space.longest_side();
        let radii = column(&grains, |grain| radii[grain]);
        Self { grids, starts, grains, coordinates, radii, members, rounding: 2.0 * f64::from(f32::EPSILON) * extent }
    }
}

fn column(grains: &[u32], value: impl Fn(usize) -> f64 + Sync) -> Vec<f32> {
    let mut column = Vec::with_capacity(grains.len() + WIDTH);
    column.par_extend(grains.par_iter().with_min_len(GRAINS_PER_TASK).map(|&grain| value(grain as usize) as f32));
    column.extend([0.0; WIDTH]);
    column
}

/// From the largest grains down.
fn grids(space: &Space, radii: &[f64], skin: f64) -> Vec<Grid> {
    let largest_up_to = |limit: f64| {
        radii.iter().fold(0.0, |most, &radius| if radius <= limit && radius > most { radius } else { most })
    };
    let (mut grids, mut first_cell, mut left) = (Vec::new(), 0, radii.len());
    let mut limit = f64::INFINITY;
    while left > 0 {
        let largest_radius = largest_up_to(limit);
        limit = (largest_radius + skin / 2.0) / CLASS_RATIO - skin / 2.0;
        let smaller = radii.iter().filter(|&&radius| radius <= limit).count();
        let counts = cell_counts(space, left - smaller, (2.0 * largest_radius + skin) * WIDENING * WIDENING);
        let cells_per_length = std::array::from_fn(|axis| counts[axis] as f64 / space.width(axis));
        grids.push(Grid { largest_radius, counts: counts.map(|count| count as i32), cells_per_length, first_cell });
        first_cell += counts.iter().product::<usize>();
        left = smaller;
    }
    grids
}
