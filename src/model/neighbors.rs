//! Finds every pair of grains closer than a gap, in f64 and O(N).
//!
//! The larger grain of a pair finds it, so cells can be sized for the typical grain however wide the size
//! distribution. In a narrow box a pair is reported once for each periodic image within reach.

use rayon::prelude::*;

use crate::model::space::{Space, Vector};
use crate::support::groups::Groups;

/// Two grains, `first < second`, and the vector from the first to the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair {
    pub first: u32,
    pub second: u32,
    pub separation: Vector,
    /// The sides between the second grain, wrapped, and the image of it that is meant.
    pub image: [i8; 3],
}

/// Grains searched by one task. Fixed, so that the order of the pairs never depends on the thread count.
const TASK_SIZE: usize = 2048;

/// The cells along each axis: about one typical reach wide, and at most a few per grain.
pub(crate) fn cell_counts(space: &Space, grains: usize, reach: f64) -> [usize; 3] {
    let mut width = reach;
    loop {
        let counts: [f64; 3] = std::array::from_fn(|axis| (space.width(axis) / width).floor().max(1.0));
        if counts.iter().product::<f64>() <= most_cells(grains) as f64 {
            return counts.map(|count| count as usize);
        }
        width *= 1.25;
    }
}

pub(crate) fn most_cells(grains: usize) -> usize {
    2 * grains + 8
}

pub(crate) fn mean_diameter(radii: &[f64]) -> f64 {
    2.0 * radii.iter().sum::<f64>() / radii.len() as f64
}

/// What `convert` makes of all pairs whose surfaces are at most `gap` apart, in an order that depends on the input alone.
pub(crate) fn map_pairs_within<T: Send + Copy>(
    space: &Space,
    positions: &[Vector],
    radii: &[f64],
    gap: f64,
    convert: impl Fn(Pair) -> Option<T> + Sync,
) -> Vec<T> {
    if positions.is_empty() {
        return Vec::new();
    }
    let grid = Grid::new(space, positions, radii, gap);
    let parts: Vec<Vec<T>> = (grid.members.par_chunks(TASK_SIZE))
        .map(|members| {
            let mut found = Vec::with_capacity(members.len() * (space.dim + 1));
            for member in members {
                grid.visit_smaller_neighbors(member, |pair| found.extend(convert(pair)));
            }
            found.shrink_to_fit();
            found
        })
        .collect();
    let mut pairs = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|part| pairs.extend(part));
    pairs
}

#[derive(Clone, Copy, Default)]
struct Member {
    position: Vector,
    radius: f64,
    index: u32,
}

struct Grid<'a> {
    layout: Layout<'a>,
    gap: f64,
    cell_starts: Vec<u32>,
    members: Vec<Member>,
}

struct Layout<'a> {
    space: &'a Space,
    counts: [i64; 3],
    cells_per_length: [f64; 3],
}

impl Layout<'_> {
    /// Beyond a wall the outermost cell goes on; beyond a periodic face the count does.
    fn cell_along(&self, axis: usize, coordinate: f64) -> i64 {
        let scaled = coordinate * self.cells_per_length[axis];
        // `floor` is a library call on the baseline x86-64 target.
        let cell = (scaled as i64).saturating_sub(i64::from(scaled < 0.0));
        if self.space.wraps(axis) { cell } else { cell.clamp(0, self.counts[axis] - 1) }
    }

    fn cell_of(&self, position: &Vector) -> usize {
        let along = |axis: usize| self.cell_along(axis, position[axis]).min(self.counts[axis] - 1);
        (along(0) + self.counts[0] * (along(1) + self.counts[1] * along(2))) as usize
    }

    /// The cell inside the box, and the sides from it to the image that `cell` lies in.
    fn fold(&self, axis: usize, mut cell: i64) -> (i64, i8) {
        let mut shift = 0i8;
        while cell < 0 {
            (cell, shift) = (cell + self.counts[axis], shift.saturating_sub(1));
        }
        while cell >= self.counts[axis] {
            (cell, shift) = (cell - self.counts[axis], shift.saturating_add(1));
        }
        (cell, shift)
    }
}

impl<'a> Grid<'a> {
    fn new(space: &'a Space, positions: &[Vector], radii: &[f64], gap: f64) -> Self {
        let counts = cell_counts(space, positions.len(), mean_diameter(radii) + gap);
        let layout = Layout {
            space,
            counts: counts.map(|count| count as i64),
            cells_per_length: std::array::from_fn(|axis| {
                if axis < space.dim { counts[axis] as f64 / space.width(axis) } else { 0.0 }
            }),
        };
        let cells: Vec<u32> = positions.par_iter().map(|&point| layout.cell_of(&space.wrap(point)) as u32).collect();
        let (starts, items) =
            Groups::new(counts.iter().product(), cells.iter().zip(0u32..).map(|(&cell, index)| (cell as usize, index)))
                .into_parts();
        let fetch = |&index: &u32| Member { position: positions[index as usize], radius: radii[index as usize], index };
        // Fetching alone keeps many cache misses in flight at once.
        let mut members: Vec<Member> = items.par_iter().map(fetch).collect();
        members.par_iter_mut().for_each(|member| member.position = space.wrap(member.position));
        Self { layout, gap, cell_starts: starts, members }
    }

    fn visit_smaller_neighbors(&self, own: &Member, mut visit: impl FnMut(Pair)) {
        let layout = &self.layout;
        // The margin covers rounding at the edge of a cell.
        let reach = (2.0 * own.radius + self.gap) * (1.0 + 1e-6);
        let [(x_low, x_high), (y_low, y_high), (z_low, z_high)] = std::array::from_fn(|axis| {
            (layout.cell_along(axis, own.position[axis] - reach), layout.cell_along(axis, own.position[axis] + reach))
        });
        for (z, z_shift) in (z_low..=z_high).map(|z| layout.fold(2, z)) {
            for (y, y_shift) in (y_low..=y_high).map(|y| layout.fold(1, y)) {
                let row = layout.counts[0] * (y + layout.counts[1] * z);
                let mut next = x_low;
                while next <= x_high {
                    // Cells along x are adjacent in memory, up to the face of the box.
                    let (x, x_shift) = layout.fold(0, next);
                    let length = (x_high - next + 1).min(layout.counts[0] - x);
                    let [start, end] = [x, x + length].map(|x| self.cell_starts[(row + x) as usize] as usize);
                    self.visit_run(own, &self.members[start..end], [x_shift, y_shift, z_shift], &mut visit);
                    next += length;
                }
            }
        }
    }

    fn visit_run(&self, own: &Member, run: &[Member], image: [i8; 3], visit: &mut impl FnMut(Pair)) {
        let shift = self.layout.space.image_shift(image);
        for other in run {
            let separation = (other.position - own.position) + shift;
            // Slightly generous, so that the caller's own test decides the borderline pairs.
            let near = separation.norm_squared() <= (own.radius + other.radius + self.gap).powi(2) * (1.0 + 1e-15);
            // `&` and `|` keep this to one unpredictable branch.
            let smaller = (other.radius < own.radius) | ((other.radius == own.radius) & (other.index > own.index));
            if near & smaller {
                let sign = if own.index < other.index { 1 } else { -1 };
                let (first, second) = (own.index.min(other.index), own.index.max(other.index));
                visit(Pair {
                    first,
                    second,
                    separation: separation * f64::from(sign),
                    image: image.map(|sides| sides * sign),
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use crate::model::contact::{Law, Model};
    use crate::model::oracle;
    use crate::model::packing::Packing;
    use crate::model::space::Space;

    proptest! {
        #![proptest_config(crate::model::oracle::seeded(300))]

        #[test]
        fn pairs_match_brute_force(
            sides in vec(2.0..9.0, 2..=3),
            walls in any::<[bool; 3]>(),
            grains in vec(([-2.0..3.0, -2.0..3.0, -2.0..3.0], 0.05..1.0f64), 0..40),
            gap in 0.0..0.6,
        ) {
            let space = Space::periodic(&sides).unwrap().with_periodic_axes(walls.map(|wall| !wall));
            let place = |(shares, _): &([f64; 3], f64)| std::array::from_fn(|axis| shares[axis] * space.width(axis));
            let positions: Vec<[f64; 3]> = grains.iter().map(place).collect();
            let radii: Vec<f64> = grains.iter().map(|grain| grain.1).collect();
            let packing = Packing::new(space, &positions, &radii, Model::new(Law::Hooke, 1.0)).unwrap();
            let found = super::map_pairs_within(&space, &packing.positions, &radii, gap, Some);
            let expected = oracle::pairs(&packing, gap);
            prop_assert_eq!(found.len(), expected.len());
            for (first, second, separation) in expected {
                let same_grains = |pair: &&super::Pair| (pair.first as usize, pair.second as usize) == (first, second);
                prop_assert!(found.iter().filter(same_grains).any(|pair| (pair.separation - separation).norm() < 1e-12));
            }
        }
    }
}
