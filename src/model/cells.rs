//! Divides the grains into classes of sizes, and the box into cells for each class. Every search for pairs uses them.
//!
//! The grains of a cell lie in a *bucket*, of which there are about two a grain. Where the grains crowd a small part of
//! the box, cells stay as small as the grains and share the buckets by a hash.

use std::ops::Range;

use crate::model::space::{Space, Vector};

/// The widest ratio within a class, of diameters with the gap.
const CLASS_RATIO: f64 = 2.5;
/// Cells this much larger than they should be cost less than finding out whether they are crowded.
const HARMLESS_WIDENING: f64 = 1.5;
/// A grain's widened cell may hold so many on average, itself included. Beyond that, hashing is faster.
const MOST_CROWDING: f64 = 4.0;
/// The last takes the rest of a longer box, at whose far end f64 cannot place a grain within reach of the face.
const MOST_CELLS_ALONG: i64 = 1 << 60;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SizeClass {
    pub largest_radius: f64,
    pub mean_diameter: f64,
    pub grains: usize,
    /// Grains up to this radius belong to the classes that follow.
    limit: f64,
}

impl SizeClass {
    /// From the largest grains down.
    pub fn all(radii: &[f64], gap: f64) -> Vec<Self> {
        let mut classes = Vec::new();
        let mut left = radii.len();
        let mut above = f64::INFINITY;
        while left > 0 {
            let largest_radius =
                radii.iter().fold(0.0, |most, &radius| if radius <= above && radius > most { radius } else { most });
            // Strictly below, even where the gap swamps the radius.
            let limit = ((largest_radius + gap / 2.0) / CLASS_RATIO - gap / 2.0).min(largest_radius.next_down());
            let own = radii.iter().filter(|&&radius| radius <= above && radius > limit);
            let (grains, sum) = own.fold((0, 0.0), |(count, sum), radius| (count + 1, sum + radius));
            classes.push(Self { largest_radius, mean_diameter: 2.0 * sum / grains as f64, grains, limit });
            left -= grains;
            above = limit;
        }
        classes
    }

    /// The same, but the last takes all grains that would need further classes.
    pub fn at_most(count: usize, radii: &[f64], gap: f64) -> Vec<Self> {
        let mut classes = Self::all(radii, gap);
        let rest = classes.split_off(classes.len().min(count - 1));
        classes.extend(rest.into_iter().reduce(|larger, smaller| {
            let grains = larger.grains + smaller.grains;
            let [first, second] = [larger, smaller].map(|class| class.mean_diameter * class.grains as f64);
            Self { mean_diameter: (first + second) / grains as f64, grains, limit: smaller.limit, ..larger }
        }));
        classes
    }

    fn holds(&self, radius: f64) -> bool {
        radius <= self.largest_radius && radius > self.limit
    }

    /// The place among `classes` of the one that holds this radius.
    #[inline]
    pub fn place(classes: &[Self], radius: f64) -> usize {
        classes.iter().position(|class| radius > class.limit).unwrap_or(0)
    }
}

pub(crate) fn most_buckets(grains: usize) -> usize {
    2 * grains + 8
}

/// The cells of one class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub counts: [i64; 3],
    pub cells_per_length: [f64; 3],
    /// Among the buckets of all classes.
    pub first_bucket: usize,
    pub buckets: usize,
    pub is_hashed: bool,
}

/// Cells that follow each other along x, and in their buckets.
pub(crate) struct Run {
    pub buckets: Range<usize>,
    /// The sides from the box to the image that they lie in.
    pub image: [i8; 3],
    /// Their place along y and z.
    pub row: [i64; 2],
}

impl Grid {
    /// A grid for each class, with cells of at least its `width`, hashed if these grains would crowd wider ones.
    pub fn of_classes(
        space: &Space,
        (positions, radii): (&[Vector], &[f64]),
        classes: &[SizeClass],
        width: impl Fn(&SizeClass) -> f64,
    ) -> Vec<Self> {
        let suited = |class: &SizeClass| {
            let [widened, hashed] = [false, true].map(|is_hashed| Self::new(space, class, width(class), is_hashed));
            let own = positions.iter().zip(radii).filter(|&(_, &radius)| class.holds(radius));
            let is_crowded = hashed.cells() > HARMLESS_WIDENING * widened.cells()
                && widened.crowding(own.map(|(&position, _)| space.wrap(position))) > MOST_CROWDING;
            if is_crowded { hashed } else { widened }
        };
        Self::in_sequence(classes.iter().map(suited))
    }

    /// Unless they are hashed, the cells widen until each has a bucket.
    pub fn new(space: &Space, class: &SizeClass, mut width: f64, is_hashed: bool) -> Self {
        let most = most_buckets(class.grains);
        let counts_at = |width: f64| std::array::from_fn(|axis| (space.width(axis) / width).floor().max(1.0));
        let mut counts: [f64; 3] = counts_at(width);
        while !is_hashed && counts.iter().product::<f64>() > most as f64 {
            width *= 1.25;
            counts = counts_at(width);
        }
        Self {
            counts: counts.map(|count| (count as i64).min(MOST_CELLS_ALONG + 1)),
            cells_per_length: std::array::from_fn(|axis| {
                if axis < space.dim { counts[axis] / space.width(axis) } else { 0.0 }
            }),
            first_bucket: 0,
            buckets: if is_hashed { most } else { counts.iter().product::<f64>() as usize },
            is_hashed,
        }
    }

    /// Numbers their buckets one after another.
    pub fn in_sequence(grids: impl Iterator<Item = Self>) -> Vec<Self> {
        let place = |next: &mut usize, grid: Self| {
            Some(Self { first_bucket: std::mem::replace(next, *next + grid.buckets), ..grid })
        };
        grids.scan(0, place).collect()
    }

    fn cells(&self) -> f64 {
        self.counts.iter().map(|&count| count as f64).product()
    }

    fn crowding(&self, positions: impl Iterator<Item = Vector>) -> f64 {
        let mut tallies = vec![0u32; self.buckets];
        positions.for_each(|position| tallies[self.bucket_of(&position)] += 1);
        let sum = |power: i32| tallies.iter().map(|&observables| f64::from(observables).powi(power)).sum::<f64>();
        sum(2) / sum(1)
    }

    /// It counts on beyond the faces of the box.
    #[inline]
    fn open_cell_along(&self, axis: usize, coordinate: f64) -> i64 {
        let scaled = coordinate * self.cells_per_length[axis];
        // `floor` is a library call on the baseline x86-64 target.
        (scaled as i64).saturating_sub(i64::from(scaled < 0.0)).min(MOST_CELLS_ALONG)
    }

    /// Beyond a wall the outermost cell goes on.
    #[inline(always)]
    pub fn cell_along(&self, axis: usize, coordinate: f64) -> i64 {
        ((coordinate * self.cells_per_length[axis]) as i64).max(0).min(self.counts[axis] - 1)
    }

    /// The position must be wrapped.
    #[inline]
    pub fn bucket_of(&self, position: &Vector) -> usize {
        self.bucket(std::array::from_fn(|axis| self.cell_along(axis, position[axis])))
    }

    #[inline]
    fn bucket(&self, cell @ [x, y, z]: [i64; 3]) -> usize {
        if !self.is_hashed {
            return self.own_bucket(cell);
        }
        let mixed = [y, z].into_iter().fold(0u64, |hash, along| {
            let product = (hash ^ along as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            product ^ product >> 29
        });
        self.first_bucket + (((mixed >> 8) + x as u64) % self.buckets as u64) as usize
    }

    /// For a grid that is not hashed.
    #[inline(always)]
    pub fn own_bucket(&self, [x, y, z]: [i64; 3]) -> usize {
        self.first_bucket + (x + self.counts[0] * (y + self.counts[1] * z)) as usize
    }

    /// Whether a neighbour that lies in the buckets of a run does so by right. Two rows may share buckets, and a
    /// search through both would otherwise find it twice.
    #[inline]
    pub fn is_in_row(&self, position: &Vector, row: [i64; 2]) -> bool {
        !self.is_hashed || [1, 2].map(|axis| self.cell_along(axis, position[axis])) == row
    }

    /// Covers every cell within `reach` of a wrapped position, once for each periodic image.
    #[inline(always)]
    pub fn visit_runs(&self, space: &Space, position: &Vector, reach: f64, mut visit: impl FnMut(Run)) {
        // The margin covers rounding at the edge of a cell.
        let reach = reach * (1.0 + 1e-6);
        let range = |axis: usize, centre: f64| {
            [centre - reach, centre + reach].map(|coordinate| {
                if space.wraps(axis) {
                    self.open_cell_along(axis, coordinate)
                } else {
                    self.cell_along(axis, coordinate)
                }
            })
        };
        let ranges: [[i64; 2]; 3] = std::array::from_fn(|axis| range(axis, position[axis]));
        // In a tilted box, the images beyond a face have slid along it.
        let range_in = |axis: usize, image: [i8; 3]| {
            let has_slid = image != [0; 3] && space.is_tilted();
            if has_slid { range(axis, position[axis] - space.image_shift(image)[axis]) } else { ranges[axis] }
        };
        for (z, z_shift) in (ranges[2][0]..ranges[2][1] + 1).map(|z| self.fold(2, z)) {
            let [y_low, y_high] = range_in(1, [0, 0, z_shift]);
            for (y, y_shift) in (y_low..y_high + 1).map(|y| self.fold(1, y)) {
                let [mut next, x_high] = range_in(0, [0, y_shift, z_shift]);
                while next <= x_high {
                    let (x, x_shift) = self.fold(0, next);
                    let first = self.bucket([x, y, z]);
                    let buckets_left = (self.first_bucket + self.buckets - first) as i64;
                    let length = (x_high - next + 1).min(self.counts[0] - x).min(buckets_left);
                    let image = [x_shift, y_shift, z_shift];
                    visit(Run { buckets: first..first + length as usize, image, row: [y, z] });
                    next += length;
                }
            }
        }
    }

    /// The cell inside the box, and the sides from it to the image that `cell` lies in.
    #[inline(always)]
    fn fold(&self, axis: usize, mut cell: i64) -> (i64, i8) {
        let mut shift = 0i8;
        while cell < 0 {
            cell += self.counts[axis];
            shift = shift.saturating_sub(1);
        }
        while cell >= self.counts[axis] {
            cell -= self.counts[axis];
            shift = shift.saturating_add(1);
        }
        (cell, shift)
    }
}

/// The buckets of grids that are in sequence.
pub(crate) fn bucket_count(grids: &[Grid]) -> usize {
    grids.last().map_or(0, |last| last.first_bucket + last.buckets)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::oracle;

    /// The grains that a search would have to look at, for each grain.
    fn candidates(space: &Space, positions: &[Vector], radii: &[f64]) -> f64 {
        let classes = SizeClass::all(radii, 0.0);
        let grids = Grid::of_classes(space, (positions, radii), &classes, |class| class.mean_diameter);
        let mut tallies = vec![0; bucket_count(&grids)];
        let grid_of = |radius: f64| grids[SizeClass::place(&classes, radius)];
        positions.iter().zip(radii).for_each(|(position, &radius)| tallies[grid_of(radius).bucket_of(position)] += 1);
        let mut total = 0;
        for (position, &radius) in positions.iter().zip(radii) {
            grid_of(radius).visit_runs(space, position, 2.0 * radius, |run| {
                total += run.buckets.len() + tallies[run.buckets].iter().sum::<usize>();
            });
        }
        total as f64 / radii.len() as f64
    }

    #[test]
    fn empty_space_and_giants_add_no_work() {
        for dim in [2, 3] {
            let dense = oracle::lattice(dim, [70, 14][dim - 2], 1.0);
            let usual = candidates(&dense.space, &dense.positions, &dense.radii);
            let line = |axis: usize| (0..dense.len()).map(move |grain| Vector::ith(axis, grain as f64)).collect();
            for side in [3e6, 1e30] {
                let space = Space::periodic(&[side; 3][..dim]).unwrap();
                for mut positions in [dense.positions.clone(), line(0), line(1), line(dim - 1)] {
                    positions.push(Vector::new(side / 2.0, side / 2.0, 0.0));
                    let radii = [dense.radii.clone(), vec![side / 4.0]].concat();
                    let found = candidates(&space, &positions, &radii);
                    assert!(found < 2.0 * usual, "{dim}D, {side}: {found} against {usual}");
                }
            }
        }
    }
}
