//! Finds the neighbours of one chunk, sixteen candidates at a time.
//!
//! It works in f32 and errs on the side of too many. Each grain finds its whole list, so no pairs need sorting after.

use super::cells::{Cells, cells_around};
use super::lanes::{Kernel, Lanes, Row, WIDTH};
use super::list::CHUNK_BLOCKS;
use super::{Simd, run_all};
use crate::model::cells::{Grid, Run};
use crate::model::space::{Space, Vector};

/// In a box so long that f32 coordinates are coarser than this, they would swell the lists.
const MOST_ROUNDING: f64 = 0.03;

/// Which periodic image of a grain is meant: the sides from the box to it, a byte for each axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Image(u32);

impl Image {
    const IN_BOX: Self = Self(0);
    /// None, for a grain with fewer neighbours than others of its block.
    pub const VACANT: Self = Self(1 << 24);

    #[inline(always)]
    fn new([x, y, z]: [i8; 3]) -> Self {
        Self(u32::from_le_bytes([x as u8, y as u8, z as u8, 0]))
    }

    #[inline(always)]
    pub fn is_shifted(self) -> bool {
        self.0 & 0xff_ffff != 0
    }

    #[inline(always)]
    pub fn sides(self) -> [i8; 3] {
        [self.0 as i8, (self.0 >> 8) as i8, (self.0 >> 16) as i8]
    }
}

/// One neighbour for each grain of a block.
#[derive(Clone, Copy)]
pub(super) struct Neighbors {
    pub grains: [u32; WIDTH],
    pub images: [Image; WIDTH],
}

/// The lists of a chunk.
pub(super) struct Found {
    pub rows: Vec<Neighbors>,
    /// The rows of each block.
    pub widths: Vec<usize>,
}

/// Chunk by chunk, all grains whose surfaces are within `skin` of each grain's. The centres must be wrapped.
pub(super) fn search<const D: usize>(
    simd: Simd,
    space: &Space,
    positions: &[Vector],
    radii: &[f64],
    skin: f64,
) -> Vec<Found> {
    let cells = &Cells::<D>::new(space, positions, radii, skin);
    let firsts = (0..radii.len()).step_by(CHUNK_BLOCKS * WIDTH);
    run_all(simd, firsts.map(|first_grain| Search { space, positions, radii, skin, cells, first_grain }))
}

/// How many neighbours each grain has.
pub(in crate::engine) fn list_lengths(space: &Space, positions: &[Vector], radii: &[f64], skin: f64) -> Vec<u32> {
    let search = if space.dim == 2 { search::<2> } else { search::<3> };
    let mut lengths = Vec::with_capacity(radii.len() + WIDTH);
    for Found { rows, widths } in search(Simd::available()[0], space, positions, radii, skin) {
        let mut rows = rows.iter();
        lengths.extend(widths.into_iter().flat_map(|width| {
            rows.by_ref().take(width).fold([0; WIDTH], |counts, row| {
                std::array::from_fn(|lane| counts[lane] + u32::from(row.images[lane] != Image::VACANT))
            })
        }));
    }
    lengths.truncate(radii.len());
    lengths
}

/// For each byte, where its set bits are. With it, hits are appended without a branch.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0;
    while entry < 8 * 256 {
        let byte: usize = entry / 8;
        let bit = entry % 8;
        if byte >> bit & 1 == 1 {
            table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
        }
        entry += 1;
    }
    table
};

/// What one grain has found.
#[derive(Default)]
struct Hits {
    /// With room behind the first `count`.
    members: Vec<u32>,
    count: usize,
    /// Up to the last hit that is not in the box.
    images: Vec<Image>,
}

struct Search<'a, const D: usize> {
    space: &'a Space,
    positions: &'a [Vector],
    radii: &'a [f64],
    skin: f64,
    cells: &'a Cells<D>,
    first_grain: usize,
}

impl<const D: usize> Kernel for Search<'_, D> {
    type Output = Found;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Found {
        let mut found = Found { rows: Vec::with_capacity(CHUNK_BLOCKS * 4 * D), widths: Vec::new() };
        let mut hits = Hits::default();
        let members = Members::of(self.cells);
        let end = (self.first_grain + CHUNK_BLOCKS * WIDTH).min(self.radii.len());
        for first in (self.first_grain..end).step_by(WIDTH) {
            let first_row = found.rows.len();
            for grain in first..(first + WIDTH).min(end) {
                hits.count = 0;
                hits.images.clear();
                for (class, grid) in self.cells.classes.iter().zip(&self.cells.grids) {
                    self.search_grid::<V>(grain, class.largest_radius, grid, members, &mut hits);
                }
                if found.rows.len() < first_row + hits.count {
                    let vacant = Neighbors { grains: [first as u32; WIDTH], images: [Image::VACANT; WIDTH] };
                    found.rows.resize(first_row + hits.count, vacant);
                }
                let rows = &mut found.rows[first_row..];
                let lane = grain % WIDTH;
                let grains = &self.cells.grains[..];
                for (row, &member) in rows.iter_mut().zip(&hits.members[..hits.count]) {
                    row.grains[lane] = grains[member as usize];
                    row.images[lane] = Image::IN_BOX;
                }
                for (row, &image) in rows.iter_mut().zip(&hits.images) {
                    row.images[lane] = image;
                }
            }
            found.widths.push(found.rows.len() - first_row);
        }
        found.rows.shrink_to_fit();
        found
    }
}

impl<const D: usize> Search<'_, D> {
    #[inline(always)]
    fn search_grid<V: Lanes>(
        &self,
        grain: usize,
        largest_radius: f64,
        grid: &Grid,
        members: Members<D>,
        hits: &mut Hits,
    ) {
        let position = self.positions[grain];
        let reach = self.radii[grain] + self.skin;
        let mut low = [0; 3];
        let mut high = [0; 3];
        let mut crosses_face = false;
        for axis in 0..D {
            [low[axis], high[axis]] = cells_around(grid, axis, position[axis], reach + largest_radius);
            if !self.space.wraps(axis) {
                low[axis] = low[axis].max(0);
                high[axis] = high[axis].min(grid.counts[axis] - 1);
            }
            crosses_face |= (low[axis] < 0) | (high[axis] >= grid.counts[axis]);
        }
        let mut seeker: Seeker<V, D> = Seeker {
            centre: splat_each(&position),
            reach: V::splat((reach + self.cells.rounding) as f32),
            member: self.cells.members[grain],
        };
        let needs_sifting = grid.is_hashed || self.cells.rounding > MOST_ROUNDING;
        if !crosses_face && !needs_sifting {
            let length = (high[0] + 1 - low[0]) as usize;
            let mut count = hits.count;
            for z in low[2]..high[2] + 1 {
                for y in low[1]..high[1] + 1 {
                    count = members.search(&seeker, grid.own_bucket([low[0], y, z]), length, &mut hits.members, count);
                }
            }
            hits.count = count;
            return;
        }
        hits.images.resize(hits.count, Image::IN_BOX);
        grid.visit_runs(
            self.space,
            &position,
            reach + largest_radius,
            #[inline(always)]
            |run| {
                let centre = position - self.space.image_shift(run.image);
                let earlier = hits.count;
                seeker.centre = splat_each(&centre);
                hits.count = members.search(&seeker, run.buckets.start, run.buckets.len(), &mut hits.members, earlier);
                if needs_sifting {
                    hits.count = earlier + self.sift(&mut hits.members[earlier..hits.count], grain, grid, &run);
                }
                hits.images.resize(hits.count, Image::new(run.image));
            },
        );
    }

    /// Moves the hits that are neighbours in f64 too to the front, and counts them.
    #[inline(always)]
    fn sift(&self, hits: &mut [u32], grain: usize, grid: &Grid, run: &Run) -> usize {
        let shift = self.space.image_shift(run.image);
        let mut kept = 0;
        for hit in 0..hits.len() {
            let other = self.cells.grains[hits[hit] as usize] as usize;
            let separation = (self.positions[other] - self.positions[grain]) + shift;
            let is_near = separation.norm_squared() <= (self.radii[grain] + self.radii[other] + self.skin).powi(2);
            hits[kept] = hits[hit];
            kept += usize::from(is_near && grid.is_in_row(&self.positions[other], run.row));
        }
        kept
    }
}

/// A grain as a run of members sees it.
#[derive(Clone, Copy)]
struct Seeker<V, const D: usize> {
    centre: [V; D],
    /// Its radius and the skin.
    reach: V,
    member: u32,
}

/// The columns of [`Cells`], cut to one length so that one test of bounds serves all.
#[derive(Clone, Copy)]
struct Members<'a, const D: usize> {
    starts: &'a [u32],
    coordinates: [&'a [f32]; D],
    radii: &'a [f32],
}

#[allow(clippy::needless_range_loop)]
impl<'a, const D: usize> Members<'a, D> {
    #[inline(always)]
    fn of(cells: &'a Cells<D>) -> Self {
        let mut coordinates = [&cells.radii[..]; D];
        for axis in 0..D {
            coordinates[axis] = &cells.coordinates[axis][..cells.radii.len()];
        }
        Self { starts: &cells.starts, coordinates, radii: &cells.radii }
    }

    /// Searches `length` buckets, and writes behind the first `count` hits. Returns their new count.
    #[inline(always)]
    fn search<V: Lanes>(
        self,
        seeker: &Seeker<V, D>,
        bucket: usize,
        length: usize,
        hits: &mut Vec<u32>,
        mut count: usize,
    ) -> usize {
        let mut first = self.starts[bucket];
        let end = self.starts[bucket + length];
        loop {
            let reach = seeker.reach + row_from(self.radii, first);
            let mut room = reach * reach;
            for axis in 0..D {
                let separation = row_from::<V>(self.coordinates[axis], first) - seeker.centre[axis];
                room = room - separation * separation;
            }
            let in_run = (1 << (end - first).min(WIDTH as u32)) - 1;
            let itself = 1 << seeker.member.wrapping_sub(first).min(WIDTH as u32);
            let bits = room.positive_bits() & in_run & !itself;
            if hits.len() < count + WIDTH {
                make_room(hits);
            }
            let free = &mut hits[count..count + WIDTH];
            let low_count = (bits as u8).count_ones() as usize;
            for (byte, start) in [(0, 0), (1, low_count)] {
                let places = SET_BITS[(bits >> (8 * byte) & 0xff) as usize];
                for hit in 0..8 {
                    free[start + hit] = first + 8 * byte + places[hit];
                }
            }
            count += bits.count_ones() as usize;
            first += WIDTH as u32;
            if first >= end {
                return count;
            }
        }
    }
}

#[cold]
#[inline(never)]
fn make_room(hits: &mut Vec<u32>) {
    hits.resize(2 * hits.len() + 4 * WIDTH, 0);
}

#[inline(always)]
fn splat_each<V: Lanes, const D: usize>(point: &Vector) -> [V; D] {
    crate::engine::arithmetic::Vectors::splat([point.x as f32, point.y as f32, point.z as f32]).0
}

#[inline(always)]
fn row_from<V: Lanes>(column: &[f32], first: u32) -> V {
    let mut row = Row::default();
    row.0.copy_from_slice(&column[first as usize..first as usize + WIDTH]);
    V::load(&row)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::model::contact::{Law, Model};
    use crate::model::oracle;
    use crate::model::packing::Packing;

    #[test]
    fn walls_may_stand_any_small_distance_apart() {
        for thin in 0..2 {
            let mut sides = [9.0; 2];
            let mut places = [Vector::zeros(); 2];
            sides[thin] = 1e-12;
            places[1][1 - thin] = 0.9;
            let space = Space::periodic(&sides).unwrap().with_periodic_axes([false; 3]);
            assert_eq!(list_lengths(&space, &places, &[0.5; 2], 0.1), [1, 1]);
        }
    }

    proptest! {
        #![proptest_config(oracle::seeded(200))]

        #[test]
        fn lists_match_brute_force(
            sides in vec(2.0..12.0, 2..=3),
            walls in any::<[bool; 3]>(),
            grains in vec(([-0.1..1.1, -0.1..1.1, -0.1..1.1], -4.0..0.0f64), 1..120),
            skin in 0.01..0.6,
            emptiness in proptest::sample::select(&[1.0, 1.0, 30.0, 1e6]),
        ) {
            let wide: Vec<f64> = sides.iter().map(|side| side * emptiness).collect();
            let space = Space::periodic(&wide).unwrap().with_periodic_axes(walls.map(|wall| !wall));
            let place = |(shares, _): &([f64; 3], f64)| std::array::from_fn(|axis| shares[axis] * space.width(axis) / emptiness);
            let positions: Vec<[f64; 3]> = grains.iter().map(place).collect();
            let radii: Vec<f64> = grains.iter().map(|grain| grain.1.exp()).collect();
            let mut packing = Packing::new(space, &positions, &radii, Model::new(Law::Hooke, 1.0)).unwrap();
            packing.scale(1.0);
            for simd in Simd::available() {
                let search = if space.dim == 2 { search::<2> } else { search::<3> };
                let Found { rows, widths } = search(simd, &space, &packing.positions, &radii, skin).remove(0);
                let blocks = widths.iter().enumerate().flat_map(|(block, &width)| std::iter::repeat_n(block, width));
                let slots = blocks.zip(&rows).flat_map(|(block, row)| (block * WIDTH..).zip(row.grains).zip(row.images));
                let listed: Vec<_> = (slots.filter(|(_, image)| *image != Image::VACANT))
                    .map(|((own, other), image)| {
                        let centre = packing.positions[other as usize] + space.image_shift(image.sides());
                        (own, other as usize, centre - packing.positions[own])
                    })
                    .collect();
                let count = |own, other, wanted: Vector| {
                    listed.iter().filter(|it| (it.0, it.1) == (own, other) && (it.2 - wanted).norm() < 1e-12 * emptiness).count()
                };
                for (first, second, separation) in oracle::pairs(&packing, skin) {
                    prop_assert_eq!([count(first, second, separation), count(second, first, -separation)], [1, 1]);
                }
                prop_assert!(listed.len() <= 2 * oracle::pairs(&packing, skin + 1e-4 * emptiness.min(30.0)).len());
            }
        }
    }
}
