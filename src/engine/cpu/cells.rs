//! Sorts the grains into cells, for the search of their neighbours.

use rayon::prelude::*;

use super::lanes::WIDTH;
use crate::model::cells::{Grid, SizeClass, bucket_count};
use crate::model::packing::GRAINS_PER_TASK;
use crate::model::space::{Space, Vector};
use crate::support::groups::Groups;

/// Covers the rounding at the edge of a cell.
const WIDENING: f64 = 1.0 + 1e-6;

/// The first and last cell within this distance, counted on through the faces of the box.
#[inline(always)]
pub(super) fn cells_around(grid: &Grid, axis: usize, coordinate: f64, distance: f64) -> [i64; 2] {
    let own = grid.cell_along(axis, coordinate);
    let span = (distance * WIDENING * grid.cells_per_length[axis]) as i64;
    // Walls may stand any small distance apart.
    let span = span.min(1 << 29) + 1;
    [own - span, own + span]
}

/// The *members* of the cells are the grains, in the order of their buckets.
pub(super) struct Cells<const D: usize> {
    pub classes: Vec<SizeClass>,
    pub grids: Vec<Grid>,
    /// The first member of each bucket, and the end of the last.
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
        let classes = SizeClass::all(radii, skin);
        let width = |class: &SizeClass| (2.0 * class.largest_radius + skin) * WIDENING * WIDENING;
        let grids = Grid::of_classes(space, (positions, radii), &classes, width);
        let bucket_of =
            |(position, &radius): (&Vector, &f64)| grids[SizeClass::place(&classes, radius)].bucket_of(position) as u32;
        let buckets: Vec<u32> = positions.par_iter().zip(radii).with_min_len(GRAINS_PER_TASK).map(bucket_of).collect();
        let groups = Groups::of_places(bucket_count(&grids), &buckets);
        let mut members = buckets;
        members.par_iter_mut().enumerate().with_min_len(GRAINS_PER_TASK).for_each(|(grain, entry)| {
            let bucket = *entry as usize;
            let earlier = groups.get(bucket).partition_point(|&other| (other as usize) < grain);
            *entry = (groups.range(bucket).start + earlier) as u32;
        });
        let (starts, grains) = groups.into_parts();
        let coordinates = std::array::from_fn(|axis| column(&grains, |grain| positions[grain][axis]));
        let peak = |values: &[f32]| values.iter().map(|value| value.abs().to_bits()).max();
        let tasks = coordinates.par_iter().flat_map(|column: &Vec<f32>| column.par_chunks(GRAINS_PER_TASK));
        let farthest = tasks.filter_map(peak).max().map_or(0.0, f32::from_bits);
        let extent = f64::from(farthest) + if space.is_tilted() { 4.0 } else { 2.0 } * space.longest_side();
        let radii = column(&grains, |grain| radii[grain]);
        Self {
            classes,
            grids,
            starts,
            grains,
            coordinates,
            radii,
            members,
            rounding: 2.0 * f64::from(f32::EPSILON) * extent,
        }
    }
}

fn column(grains: &[u32], value: impl Fn(usize) -> f64 + Sync) -> Vec<f32> {
    let mut column = Vec::with_capacity(grains.len() + WIDTH);
    column.par_extend(grains.par_iter().with_min_len(GRAINS_PER_TASK).map(|&grain| value(grain as usize) as f32));
    column.extend([0.0; WIDTH]);
    column
}
