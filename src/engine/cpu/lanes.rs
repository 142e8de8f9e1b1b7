//! Sixteen f32 lanes, in the instruction set found at run time.
//!
//! Every operation is exactly rounded and the width never changes, so all instruction sets with a fused multiply-add
//! give the same bits. The portable SIMD crates offer no gather, which is half of the kernel.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use crate::engine::arithmetic::Real;

pub(super) const WIDTH: usize = 16;

/// One value for each grain of a block, on a cache line of its own.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(in crate::engine) struct Row(pub [f32; WIDTH]);

/// Where the points of sixteen grains start in a field, counted in f32s.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(in crate::engine) struct Offsets(pub [u32; WIDTH]);

/// The f32s of a *point*: a vector whose components lie side by side, so that a neighbour can fetch it in one load.
/// It is also the number of rows that a block of points fills.
pub(super) const fn point_size(dim: usize) -> usize {
    dim.next_power_of_two()
}

pub(in crate::engine) trait Lanes: Real {
    fn splat(value: f32) -> Self;
    fn load(row: &Row) -> Self;
    fn row(self) -> Row;
    /// The components of the points at `offsets`.
    fn gather<const D: usize>(points: &[Row], offsets: &Offsets) -> [Self; D];
    /// The components of the first sixteen points.
    fn load_points<const D: usize>(block: &[Row]) -> [Self; D];
    fn store_points<const D: usize>(components: [Self; D], block: &mut [Row]);
    /// A bit for each lane that is above zero.
    fn positive_bits(self) -> u32;

    /// Asks for the item at `index` to be brought into the cache. It need not exist.
    #[inline(always)]
    fn prefetch<T>(_items: &[T], _index: usize) {}
}

/// Work that is compiled once for each instruction set. `run` and all it calls must be `#[inline(always)]` and free of
/// closures, or they are compiled without the instructions.
pub(super) trait Kernel {
    type Output;
    fn run<V: Lanes>(self) -> Self::Output;
}

/// Without the instruction, a fused multiply-add is a slow library call.
pub(super) const HAS_FUSED_OPERATION: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// Plain arrays, which the compiler turns into NEON or SSE2.
#[derive(Clone, Copy)]
pub(super) struct Portable<const FUSED: bool>([f32; WIDTH]);

impl<const FUSED: bool> Portable<FUSED> {
    #[inline(always)]
    fn zip(self, other: Self, operation: impl Fn(f32, f32) -> f32) -> Self {
        Self(std::array::from_fn(|lane| operation(self.0[lane], other.0[lane])))
    }
}

macro_rules! portable_operators {
    ($($operator:ident $method:ident),+) => {$(
        impl<const FUSED: bool> $operator for Portable<FUSED> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32::$method)
            }
        }
    )+};
}

portable_operators!(Add add, Sub sub, Mul mul, Div div);

impl<const FUSED: bool> Lanes for Portable<FUSED> {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    fn load(row: &Row) -> Self {
        Self(row.0)
    }

    #[inline(always)]
    fn row(self) -> Row {
        Row(self.0)
    }

    #[inline(always)]
    fn gather<const D: usize>(points: &[Row], offsets: &Offsets) -> [Self; D] {
        let values: &[f32] = bytemuck::cast_slice(points);
        let mut components = [Self::zero(); D];
        for (lane, &offset) in offsets.0.iter().enumerate() {
            let point = &values[offset as usize..][..D];
            components.iter_mut().zip(point).for_each(|(component, &value)| component.0[lane] = value);
        }
        components
    }

    #[inline(always)]
    fn load_points<const D: usize>(block: &[Row]) -> [Self; D] {
        let values: &[f32] = bytemuck::cast_slice(&block[..point_size(D)]);
        std::array::from_fn(|axis| Self(std::array::from_fn(|lane| values[lane * point_size(D) + axis])))
    }

    #[inline(always)]
    fn store_points<const D: usize>(components: [Self; D], block: &mut [Row]) {
        let values: &mut [f32] = bytemuck::cast_slice_mut(&mut block[..point_size(D)]);
        for (lane, point) in values.chunks_exact_mut(point_size(D)).enumerate() {
            point.iter_mut().zip(&components).for_each(|(value, component)| *value = component.0[lane]);
        }
    }

    #[inline(always)]
    fn positive_bits(self) -> u32 {
        (0..WIDTH).fold(0, |bits, lane| bits | u32::from(self.0[lane] > 0.0) << lane)
    }
}

impl<const FUSED: bool> Real for Portable<FUSED> {
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::splat(value as f32)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        if FUSED {
            Self(std::array::from_fn(|lane| self.0[lane].mul_add(factor.0[lane], term.0[lane])))
        } else {
            self * factor + term
        }
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.zip(self, |value, _| value.sqrt())
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }

    #[inline(always)]
    fn where_positive(self, test: Self) -> Self {
        self.zip(test, |value, test| if test > 0.0 { value } else { 0.0 })
    }
}
