//! Vectors of sixteen grains at once, and the fields that store them.

use super::lanes::{Lanes, Offsets, Row, WIDTH, point_size};
use crate::engine::arithmetic::{Vectors, by_axis};
use crate::engine::contact::History;
use crate::model::space::{Strain, Vector};

/// A strain or its rate, as the kernels take it.
#[derive(Clone, Copy)]
pub(super) struct KernelStrain {
    pub stretch: [f32; 3],
    /// `None` spares the kernels all work on shear.
    pub shear: Option<[f32; 3]>,
}

impl KernelStrain {
    pub fn of(strain: Strain) -> Self {
        let [stretch, shear] = strain.to_f32();
        Self { stretch, shear: strain.has_shear().then_some(shear) }
    }
}

/// The vectors of sixteen consecutive grains, component by component.
pub(super) type Block<const D: usize> = [Row; D];

/// A vector for every grain.
pub(super) type Field<const D: usize> = Vec<Block<D>>;

pub(super) fn zero_field<const D: usize>(grains: usize) -> Field<D> {
    vec![[Row::default(); D]; grains.div_ceil(WIDTH)]
}

/// The field of `values`, with zeros for the grains beyond them.
pub(super) fn field_from<const D: usize>(grains: usize, values: impl IntoIterator<Item = [f32; 3]>) -> Field<D> {
    let mut field = zero_field(grains);
    for (grain, value) in values.into_iter().enumerate() {
        write_lane(&mut field[grain / WIDTH], grain % WIDTH, value);
    }
    field
}

pub(super) fn field_values<const D: usize>(
    field: &[Block<D>],
    grains: usize,
) -> impl Iterator<Item = [f32; 3]> + Clone {
    (0..grains).map(|grain| read_lane(&field[grain / WIDTH], grain % WIDTH))
}

pub(super) fn read_lane<const D: usize>(block: &Block<D>, lane: usize) -> [f32; 3] {
    std::array::from_fn(|axis| block.get(axis).map_or(0.0, |row| row.0[lane]))
}

pub(super) fn write_lane<const D: usize>(block: &mut Block<D>, lane: usize, value: [f32; 3]) {
    block.iter_mut().zip(value).for_each(|(row, component)| row.0[lane] = component);
}

/// A point for every grain: the layout of whatever neighbours read.
pub(super) type Points = Vec<Row>;

/// The points of `values`, with zeros for the grains beyond them.
pub(super) fn points_from<const D: usize>(grains: usize, values: impl IntoIterator<Item = [f32; 3]>) -> Points {
    let mut points = vec![Row::default(); grains.div_ceil(WIDTH) * point_size(D)];
    let stored = bytemuck::cast_slice_mut::<Row, f32>(&mut points).chunks_exact_mut(point_size(D));
    stored.zip(values).for_each(|(point, value)| point[..D].copy_from_slice(&value[..D]));
    points
}

pub(super) fn point_values<const D: usize>(points: &[Row], grains: usize) -> impl Iterator<Item = [f32; 3]> + Clone {
    let stored = bytemuck::cast_slice::<Row, f32>(points).chunks_exact(point_size(D)).take(grains);
    stored.map(|point| std::array::from_fn(|axis| if axis < D { point[axis] } else { 0.0 }))
}

/// Neighbours are read in no order that the processor could foresee, but nearly all lie within this many blocks.
const BLOCKS_AHEAD: usize = 64;

/// Asks for the points that blocks after this one will gather.
#[inline(always)]
pub(super) fn prefetch_points<V: Lanes, const D: usize>(points: &[Row], block: usize) {
    for row in 0..point_size(D) {
        V::prefetch(points, (block + BLOCKS_AHEAD) * point_size(D) + row);
    }
}

// An iterator over an array of registers would be kept in memory.
#[allow(clippy::needless_range_loop)]
impl<V: Lanes, const D: usize> Vectors<V, D> {
    #[inline(always)]
    pub(super) fn splat(vector: [f32; 3]) -> Self {
        by_axis!(axis => V::splat(vector[axis]))
    }

    #[inline(always)]
    pub(super) fn load(block: &Block<D>) -> Self {
        by_axis!(axis => V::load(&block[axis]))
    }

    #[inline(always)]
    pub(super) fn store(self, block: &mut Block<D>) {
        for axis in 0..D {
            block[axis] = self.0[axis].row();
        }
    }

    #[inline(always)]
    pub(super) fn gather(points: &[Row], offsets: &Offsets) -> Self {
        Self(V::gather(points, offsets))
    }

    #[inline(always)]
    pub(super) fn load_points(points: &[Row], block: usize) -> Self {
        Self(V::load_points(&points[block * point_size(D)..]))
    }

    #[inline(always)]
    pub(super) fn store_points(self, points: &mut [Row], block: usize) {
        V::store_points(self.0, &mut points[block * point_size(D)..]);
    }

    /// self + ε × other.
    #[inline(always)]
    pub(super) fn add_strained(self, strain: &KernelStrain, other: Self) -> Self {
        let mut sum = self.add_product(Self::splat(strain.stretch), other);
        if let Some([xy, xz, yz]) = strain.shear {
            sum.0[0] = V::splat(xy).mul_add(other.0[1], sum.0[0]);
            if D == 3 {
                sum.0[0] = V::splat(xz).mul_add(other.0[D - 1], sum.0[0]);
                sum.0[1] = V::splat(yz).mul_add(other.0[D - 1], sum.0[1]);
            }
        }
        sum
    }

    /// self + (a_x b_y, a_x b_z, a_y b_z). In 2D there is only the first.
    #[inline(always)]
    pub(super) fn add_shear_product(mut self, a: Self, b: Self) -> Self {
        self.0[0] = a.0[0].mul_add(b.0[1], self.0[0]);
        if D == 3 {
            self.0[1] = a.0[0].mul_add(b.0[D - 1], self.0[1]);
            self.0[D - 1] = a.0[1].mul_add(b.0[D - 1], self.0[D - 1]);
        }
        self
    }

    /// The larger of `peak` and the size of every component.
    #[inline(always)]
    pub(super) fn raise_peak(self, mut peak: V) -> V {
        for axis in 0..D {
            peak = peak.max(self.0[axis]).max(V::zero() - self.0[axis]);
        }
        peak
    }
}

/// The sum of the lanes, always in the same order.
#[inline(always)]
pub(super) fn lane_sum<V: Lanes>(lanes: V) -> f64 {
    lanes.row().0.iter().map(|&lane| f64::from(lane)).sum()
}

#[inline(always)]
pub(super) fn lane_peak<V: Lanes>(lanes: V) -> f64 {
    f64::from(lanes.row().0.into_iter().fold(0.0, f32::max))
}

impl<V: Lanes, const D: usize> Vectors<V, D> {
    /// Of each component.
    #[inline(always)]
    pub(super) fn lane_sums(self) -> Vector {
        let mut sums = Vector::zeros();
        for axis in 0..D {
            sums[axis] = lane_sum(self.0[axis]);
        }
        sums
    }
}

impl<V: Lanes, const D: usize> History<Vectors<V, D>> {
    /// That of a row of slots, where each has so many blocks.
    #[inline(always)]
    pub(super) fn load(blocks: &[Block<D>], width: usize, row: usize) -> Self {
        Self {
            tangential_force: if width > 0 { Vectors::load(&blocks[width * row]) } else { Vectors::zero() },
            couple: if width > 1 { Vectors::load(&blocks[width * row + 1]) } else { Vectors::zero() },
        }
    }

    #[inline(always)]
    pub(super) fn store(self, blocks: &mut [Block<D>], width: usize, row: usize) {
        if width > 0 {
            self.tangential_force.store(&mut blocks[width * row]);
        }
        if width > 1 {
            self.couple.store(&mut blocks[width * row + 1]);
        }
    }
}
