//! The radical tessellation, in which a point belongs to the grain with the shortest tangent from it.
//!
//! Each cell is cut on its own, with its grain at the origin. A grain's *power* at a point is |x − centre|² − R², and a
//! neighbour's is that at the origin, less the own grain's.

mod neighborhood;
mod polyhedron;
mod search;
mod tree;
mod tube;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use self::neighborhood::Neighborhood;
use self::polyhedron::{Plane, Polyhedron};
use self::search::Search;
use self::tree::{Site, Tree};
use self::tube::Tube;
use super::Quantity;
use super::measurement::{Measurement, mean_of_known};
use crate::error::Result;
use crate::model::grain::grain_volume;
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector};
use crate::support::memory;
use crate::support::tracker::Tracker;

/// Fixed, so that sums do not depend on the thread count.
const LEAVES_PER_TASK: u32 = 64;
/// The guess for the reach of a leaf's cells, over the median of the last leaf's.
const SPARE_REACH: f64 = 1.25;
/// A face with less than this share of a cell's surface is a sliver of rounding, where the cells of a lattice meet.
const SLIVER: f64 = 1e-10;
/// The tree, the results in two orders, and their table.
const BYTES_PER_GRAIN: f64 = 170.0;

/// Whether a neighbour that is at least so far, and has at least this power, can cut a cell of this reach.
#[inline]
fn may_reach(distance_squared: f64, power: f64, reach_squared: f64) -> bool {
    (power <= 0.0) | (distance_squared <= reach_squared) | (power * power <= 4.0 * distance_squared * reach_squared)
}

/// Of two grains with one centre and one radius, the earlier has the cell.
#[inline]
fn cut_by(cell: &mut Polyhedron, separation: Vector, power: f64, is_earlier: bool) {
    if power == 0.0 && is_earlier && separation == Vector::zeros() {
        cell.clear();
    }
    cell.cut(Plane { normal: separation, offset: power / 2.0 });
}

/// What a cell shares with a neighbour.
pub(super) struct Face {
    /// The unit vector to the neighbour.
    pub normal: Vector,
    /// An area, or in 2D in proportion to a length.
    pub size: f64,
}

pub(super) struct Cell<'a> {
    space: &'a Space,
    site: &'a Site,
    polyhedron: &'a mut Polyhedron,
}

impl Cell<'_> {
    fn tube(&self) -> Option<Tube> {
        let axis = -self.space.off_axis(&self.site.position);
        self.space.tube_diameter().map(|diameter| Tube { axis, radius: diameter / 2.0 })
    }

    /// The volume, and the faces that are no walls.
    pub fn measure(&self) -> (f64, Vec<Face>) {
        let planes = &self.polyhedron.planes;
        let mut areas = vec![0.0; planes.len()];
        let mut volume = 0.0;
        if let Some(tube) = self.tube().filter(|tube| self.polyhedron.has_corner(|corner| !tube.holds(corner))) {
            self.polyhedron.visit_outlines(|face, outline| {
                let [area, flux] = tube.integrate(&planes[face], outline);
                areas[face] += area;
                volume += flux;
            });
        } else {
            self.polyhedron
                .edges()
                .for_each(|(face, [start, end])| areas[face] += start.cross(&end).dot(&planes[face].normal));
            for (area, plane) in areas.iter_mut().zip(planes).filter(|face| *face.0 != 0.0) {
                let length = plane.normal.norm();
                *area /= 2.0 * length;
                volume += *area * plane.offset / (3.0 * length);
            }
        }
        let least = SLIVER * areas.iter().sum::<f64>();
        let shared = planes.iter().zip(areas).skip(Polyhedron::BOX_FACES).filter(|face| face.1 > least);
        let faces = shared.map(|(plane, size)| Face { normal: plane.normal.normalize(), size }).collect();
        (if self.space.dim == 2 { volume / search::thickness(self.site) } else { volume }, faces)
    }

    /// The edges of its cut by the plane at this height above the centre.
    fn into_section(self, height: f64) -> Vec<[Vector; 2]> {
        let tube = self.tube();
        if !self.polyhedron.cut(Plane { normal: Vector::z(), offset: height }) {
            return Vec::new();
        }
        let edges = self.polyhedron.edges().filter(|edge| edge.0 + 1 == self.polyhedron.planes.len());
        edges.filter_map(|(_, ends)| tube.map_or(Some(ends), |tube| tube.part_of(ends))).collect()
    }
}

/// What `convert` makes of each grain's cell, and the sums that it keeps for each group of cells.
pub(super) fn map_cells<T: Default + Send, Sums: Default + Send>(
    packing: &Packing,
    tracker: &Tracker,
    convert: impl Fn(Cell, &mut Sums) -> T + Sync,
) -> Result<(Vec<T>, Vec<Sums>)> {
    let grains = packing.len();
    memory::require(BYTES_PER_GRAIN * grains as f64, &format!("a tessellation of {grains} grains"), |share| {
        format!("use up to {:.0} grains", share * grains as f64).into()
    })?;
    let space = &packing.space;
    let tree = Tree::of(packing);
    let done = AtomicUsize::new(0);
    let of_task = |first: u32| {
        let mut search = Search::new(space, &tree);
        let mut neighborhood = Neighborhood::default();
        let mut sums = Sums::default();
        let mut found = Vec::new();
        let mut reaches: Vec<f64> = Vec::new();
        for leaf in first..tree.leaves().end.min(first + LEAVES_PER_TASK) {
            reaches.sort_by(f64::total_cmp);
            let guess = reaches.get(reaches.len() / 2).map_or(0.0, |median| SPARE_REACH * median);
            neighborhood.gather(space, &tree, leaf, guess);
            reaches.clear();
            for site in tree.sites_of(leaf) {
                search.find_cell(site, &mut neighborhood);
                reaches.extend((!search.cell.is_empty()).then(|| search.cell.reach_squared.sqrt()));
                found.push(convert(Cell { space, site, polyhedron: &mut search.cell }, &mut sums));
            }
        }
        tracker.report(done.fetch_add(found.len(), Ordering::Relaxed) as f64 / grains as f64, 0)?;
        Ok((found, sums))
    };
    let (parts, sums): (Vec<Vec<T>>, Vec<Sums>) =
        tree.leaves().into_par_iter().step_by(LEAVES_PER_TASK as usize).map(of_task).collect::<Result<_>>()?;
    let mut by_grain: Vec<T> = std::iter::repeat_with(T::default).take(grains).collect();
    tree.sites.iter().zip(parts.into_iter().flatten()).for_each(|(site, found)| by_grain[site.grain as usize] = found);
    Ok((by_grain, sums))
}

pub(super) fn measure(packing: &Packing, tracker: &Tracker) -> Result<Measurement> {
    let (cells, _) = map_cells(packing, tracker, |cell, (): &mut ()| {
        let (volume, faces) = cell.measure();
        [volume.max(0.0), faces.len() as f64]
    })?;
    let fraction = |(&[volume, _], &radius): (&[f64; 2], &f64)| {
        if volume > 0.0 { grain_volume(packing.space.dim, radius) / volume } else { f64::NAN }
    };
    let fractions: Vec<f64> = cells.iter().zip(&packing.radii).map(fraction).collect();
    let present = || cells.iter().filter(|cell| cell[0] > 0.0);
    let [mean, error] = mean_of_known(fractions.iter().copied());
    Ok(Measurement::per_grain(Quantity::Voronoi, packing.len())
        .with("volume", cells.iter().map(|cell| cell[0]))
        .with("neighbors", cells.iter().map(|cell| cell[1]))
        .with("local_packing_fraction", fractions)
        .with_figure("mean_neighbors", mean_of_known(present().map(|cell| cell[1]))[0])
        .with_figure("mean_local_packing_fraction", mean)
        .with_figure("std_local_packing_fraction", error * (present().count() as f64).sqrt())
        .with_figure("n_without_cell", (cells.len() - present().count()) as f64))
}

/// For each grain, the edges of its cell in the plane at a height above its centre, as seen from that centre.
pub(crate) fn sections(packing: &Packing, height: impl Fn(usize) -> f64 + Sync) -> Result<Vec<Vec<[Vector; 2]>>> {
    let of_cell = |cell: Cell, (): &mut ()| {
        let height = height(cell.site.grain as usize);
        cell.into_section(height)
    };
    Ok(map_cells(packing, &Tracker::UNWATCHED, of_cell)?.0)
}
