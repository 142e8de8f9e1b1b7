//! [`Lanes`] in AVX-512 and AVX2.
//!
//! SAFETY, for every intrinsic in this file: the two types are private, so their methods run only inside `run_avx512`
//! and `run_avx2`, whose callers vouch for the instructions. `docs/performance.md` has the gain over safe arrays.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use bytemuck::cast;

use super::lanes::{Kernel, Lanes, Offsets, Row, WIDTH, point_size};
use crate::engine::arithmetic::Real;

#[target_feature(enable = "avx512f,popcnt,bmi2")]
pub(super) fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

#[target_feature(enable = "avx2,fma,popcnt,bmi2")]
pub(super) fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[derive(Clone, Copy)]
struct Avx512([__m512; 1]);

#[derive(Clone, Copy)]
struct Avx2([__m256; 2]);

/// Implements everything for a type whose registers have the listed indices.
macro_rules! lanes {
    ($type:ident, $parts:tt, $add:ident, $sub:ident, $mul:ident, $div:ident, $($rest:ident),+) => {
        lanes!(@operator $type, $parts, Add, add, $add);
        lanes!(@operator $type, $parts, Sub, sub, $sub);
        lanes!(@operator $type, $parts, Mul, mul, $mul);
        lanes!(@operator $type, $parts, Div, div, $div);
        lanes!(@rest $type, $parts, $($rest),+);
    };
    (@operator $type:ident, [$($part:tt),+], $operator:ident, $method:ident, $intrinsic:ident) => {
        impl $operator for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                unsafe { Self([$($intrinsic(self.0[$part], other.0[$part])),+]) }
            }
        }
    };
    (
        @rest $type:ident, [$($part:tt),+], $splat:ident, $mul_add:ident, $sqrt:ident, $max:ident, $min:ident,
        $where_positive:ident, $positive_bits:ident, $join:ident
    ) => {
        impl $type {
            #[inline(always)]
            fn joined<const D: usize>(halves: [[__m256; 3]; 2]) -> [Self; D] {
                let mut components = [Self::zero(); D];
                for axis in 0..D {
                    components[axis] = unsafe { Self($join(halves[0][axis], halves[1][axis])) };
                }
                components
            }
        }

        impl Real for $type {
            #[inline(always)]
            fn of(value: f64) -> Self {
                Self::splat(value as f32)
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                unsafe { Self([$($mul_add(self.0[$part], factor.0[$part], term.0[$part])),+]) }
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                unsafe { Self([$($sqrt(self.0[$part])),+]) }
            }

            #[inline(always)]
            fn max(self, other: Self) -> Self {
                unsafe { Self([$($max(self.0[$part], other.0[$part])),+]) }
            }

            #[inline(always)]
            fn min(self, other: Self) -> Self {
                unsafe { Self([$($min(self.0[$part], other.0[$part])),+]) }
            }

            #[inline(always)]
            fn where_positive(self, test: Self) -> Self {
                unsafe { Self([$($where_positive(self.0[$part], test.0[$part])),+]) }
            }
        }

        impl Lanes for $type {
            #[inline(always)]
            fn splat(value: f32) -> Self {
                unsafe { Self([$splat(value); _]) }
            }

            #[inline(always)]
            fn load(row: &Row) -> Self {
                Self(cast(*row))
            }

            #[inline(always)]
            fn row(self) -> Row {
                cast(self.0)
            }

            #[inline(always)]
            fn gather<const D: usize>(points: &[Row], offsets: &Offsets) -> [Self; D] {
                Self::joined(unsafe { gather_halves::<D>(points, offsets) })
            }

            #[inline(always)]
            fn load_points<const D: usize>(block: &[Row]) -> [Self; D] {
                let (low, high) = bytemuck::cast_slice(&block[..point_size(D)]).split_at(2 * point_size(D));
                Self::joined(unsafe { [load_eight::<D>(low), load_eight::<D>(high)] })
            }

            #[inline(always)]
            fn prefetch<T>(items: &[T], index: usize) {
                for line in 0..size_of::<T>().div_ceil(size_of::<Row>()) {
                    // SAFETY: a prefetch reads nothing, and cannot fault.
                     unsafe { _mm_prefetch::<_MM_HINT_T1>(items.as_ptr().wrapping_add(index).cast::<Row>().wrapping_add(line).cast()) }
                }
            }

            #[inline(always)]
            fn store_points<const D: usize>(components: [Self; D], block: &mut [Row]) {
                let mut halves = [[cast([0f32; 8]); 3]; 2];
                for axis in 0..D {
                    [halves[0][axis], halves[1][axis]] = cast::<_, [__m256; 2]>(components[axis].0);
                }
                let (low, high) = bytemuck::cast_slice_mut(&mut block[..point_size(D)]).split_at_mut(point_size(D));
                unsafe {
                    interleave::<D>(halves[0], low);
                    interleave::<D>(halves[1], high);
                }
            }

            #[inline(always)]
            fn positive_bits(self) -> u32 {
                unsafe { $positive_bits(self.0) }
            }
        }
    };
}

lanes! {
    Avx512, [0], _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps, _mm512_div_ps, _mm512_set1_ps, _mm512_fmadd_ps,
    _mm512_sqrt_ps, _mm512_max_ps, _mm512_min_ps, where_positive_512, positive_bits_512, join_512
}

lanes! {
    Avx2, [0, 1], _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_div_ps, _mm256_set1_ps, _mm256_fmadd_ps,
    _mm256_sqrt_ps, _mm256_max_ps, _mm256_min_ps, where_positive_256, positive_bits_256, join_256
}

#[inline(always)]
unsafe fn where_positive_512(value: __m512, test: __m512) -> __m512 {
    unsafe { _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_GT_OQ>(test, _mm512_setzero_ps()), value) }
}

#[inline(always)]
unsafe fn where_positive_256(value: __m256, test: __m256) -> __m256 {
    unsafe { _mm256_and_ps(_mm256_cmp_ps::<_CMP_GT_OQ>(test, _mm256_setzero_ps()), value) }
}

#[inline(always)]
unsafe fn positive_bits_512([lanes]: [__m512; 1]) -> u32 {
    unsafe { _mm512_cmp_ps_mask::<_CMP_GT_OQ>(lanes, _mm512_setzero_ps()).into() }
}

#[inline(always)]
unsafe fn positive_bits_256([low, high]: [__m256; 2]) -> u32 {
    unsafe {
        let low = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GT_OQ>(low, _mm256_setzero_ps()));
        (low | _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GT_OQ>(high, _mm256_setzero_ps())) << 8) as u32
    }
}

#[inline(always)]
unsafe fn join_512(low: __m256, high: __m256) -> [__m512; 1] {
    unsafe { [cast(_mm512_insertf64x4::<1>(_mm512_castpd256_pd512(cast(low)), cast(high)))] }
}

#[inline(always)]
unsafe fn join_256(low: __m256, high: __m256) -> [__m256; 2] {
    [low, high]
}

/// One load for each point, and shuffles. The gather instructions take one load for each component, and are slow on
/// AMD's processors and on Intel's with the Downfall microcode.
#[inline(always)]
unsafe fn gather_halves<const D: usize>(points: &[Row], offsets: &Offsets) -> [[__m256; 3]; 2] {
    let room = (points.len() * WIDTH + 1).saturating_sub(point_size(D)) as u32;
    let [low, high]: [__m256i; 2] = cast(*offsets);
    unsafe {
        let limit = _mm256_set1_epi32(room as i32);
        let highest = _mm256_max_epu32(low, high);
        let too_high = _mm256_cmpeq_epi32(_mm256_min_epu32(highest, limit), limit);
        assert!(_mm256_testz_si256(too_high, too_high) == 1, "a neighbour lies outside the field");
        // SAFETY: a whole point was just found to fit at every offset.
        let [low, high]: &[[u32; 8]; 2] = bytemuck::cast_ref(offsets);
        [gather_eight::<D>(points.as_ptr().cast(), low), gather_eight::<D>(points.as_ptr().cast(), high)]
    }
}

#[inline(always)]
unsafe fn gather_eight<const D: usize>(values: *const f32, offsets: &[u32; 8]) -> [__m256; 3] {
    // Volatile, or the compiler would extract the offsets from the registers of the check: slower than loading them.
    macro_rules! at {
        ($lane:literal) => {
            values.add((&raw const offsets[$lane]).read_volatile() as usize)
        };
    }
    macro_rules! four {
        ($($lane:literal)+) => { cast(_mm256_setr_pd($(at!($lane).cast::<f64>().read_unaligned()),+)) };
    }
    macro_rules! two {
        ($low:literal $high:literal) => {
            _mm256_loadu2_m128(at!($high), at!($low))
        };
    }
    unsafe {
        if D == 2 {
            split_pairs(four!(0 1 4 5), four!(2 3 6 7))
        } else {
            split_quads([two!(0 4), two!(1 5), two!(2 6), two!(3 7)])
        }
    }
}

#[inline(always)]
unsafe fn load_eight<const D: usize>(quads: &[__m128]) -> [__m256; 3] {
    macro_rules! two {
        ($low:literal) => {
            _mm256_setr_m128(quads[$low], quads[$low + point_size(D)])
        };
    }
    unsafe { if D == 2 { split_pairs(two!(0), two!(1)) } else { split_quads([two!(0), two!(1), two!(2), two!(3)]) } }
}

/// The components of the points 0, 1, 4, 5 and 2, 3, 6, 7.
#[inline(always)]
unsafe fn split_pairs(first: __m256, second: __m256) -> [__m256; 3] {
    unsafe { [_mm256_shuffle_ps::<0x88>(first, second), _mm256_shuffle_ps::<0xdd>(first, second), _mm256_setzero_ps()] }
}

/// The components of the points 0, 4 and 1, 5 and 2, 6 and 3, 7.
#[inline(always)]
unsafe fn split_quads(quads: [__m256; 4]) -> [__m256; 3] {
    let [x, y, z, _] = unsafe { transpose(quads) };
    [x, y, z]
}

/// Stores eight points in `point_size(D)` registers.
#[inline(always)]
unsafe fn interleave<const D: usize>([x, y, z]: [__m256; 3], out: &mut [__m256]) {
    unsafe {
        let quads = if D == 2 {
            [_mm256_unpacklo_ps(x, y), _mm256_unpackhi_ps(x, y), z, z]
        } else {
            transpose([x, y, z, _mm256_setzero_ps()])
        };
        let pairs = point_size(D) / 2;
        for pair in 0..pairs {
            out[pair] = _mm256_permute2f128_ps::<0x20>(quads[2 * pair], quads[2 * pair + 1]);
            out[pairs + pair] = _mm256_permute2f128_ps::<0x31>(quads[2 * pair], quads[2 * pair + 1]);
        }
    }
}

/// Transposes the 4 × 4 matrix in each half of the registers.
#[inline(always)]
unsafe fn transpose([a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
    unsafe {
        let low_ab = _mm256_unpacklo_ps(a, b);
        let low_cd = _mm256_unpacklo_ps(c, d);
        let high_ab = _mm256_unpackhi_ps(a, b);
        let high_cd = _mm256_unpackhi_ps(c, d);
        [
            _mm256_shuffle_ps::<0x44>(low_ab, low_cd),
            _mm256_shuffle_ps::<0xee>(low_ab, low_cd),
            _mm256_shuffle_ps::<0x44>(high_ab, high_cd),
            _mm256_shuffle_ps::<0xee>(high_ab, high_cd),
        ]
    }
}
