//! The arithmetic that a contact needs, so that it is written once: for sixteen f32 lanes, and for one f64.
//!
//! All of it is `#[inline(always)]` and free of closures, which would be compiled without the SIMD instructions.

use std::ops::{Add, Div, Mul, Sub};

pub(super) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn of(value: f64) -> Self;
    /// self × factor + term.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn sqrt(self) -> Self;
    /// `other` where either is NaN, as in `min`.
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    /// `self` where `test` is above zero, and zero elsewhere.
    fn where_positive(self, test: Self) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::of(0.0)
    }

    #[inline(always)]
    fn one() -> Self {
        Self::of(1.0)
    }

    /// The reciprocal, but finite at zero, for quotients whose numerator vanishes there too.
    #[inline(always)]
    fn guarded_recip(self) -> Self {
        Self::one() / Self::of(1e-30).max(self)
    }
}

impl Real for f64 {
    fn of(value: f64) -> Self {
        value
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        // Without the instruction, a fused operation is a slow library call.
        self * factor + term
    }

    fn sqrt(self) -> Self {
        self.sqrt()
    }

    fn max(self, other: Self) -> Self {
        if self > other { self } else { other }
    }

    fn min(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    fn where_positive(self, test: Self) -> Self {
        if test > 0.0 { self } else { 0.0 }
    }
}

/// A vector for each lane.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V, const D: usize>(pub [V; D]);

/// Builds a [`Vectors`] from an expression in the axis.
macro_rules! by_axis {
    ($axis:ident => $component:expr) => {{
        let mut components = [V::zero(); D];
        #[allow(clippy::needless_range_loop)]
        for $axis in 0..D {
            components[$axis] = $component;
        }
        Vectors(components)
    }};
}

pub(super) use by_axis;

// An iterator over an array of registers would be kept in memory.
#[allow(clippy::needless_range_loop)]
impl<V: Real, const D: usize> Vectors<V, D> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self([V::zero(); D])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> V {
        let mut sum = self.0[0] * other.0[0];
        for axis in 1..D {
            sum = self.0[axis].mul_add(other.0[axis], sum);
        }
        sum
    }

    /// self + factor × other.
    #[inline(always)]
    pub fn add_scaled(self, factor: V, other: Self) -> Self {
        by_axis!(axis => factor.mul_add(other.0[axis], self.0[axis]))
    }

    /// self + a × b, component by component.
    #[inline(always)]
    pub fn add_product(self, a: Self, b: Self) -> Self {
        by_axis!(axis => a.0[axis].mul_add(b.0[axis], self.0[axis]))
    }

    #[inline(always)]
    pub fn where_positive(self, test: V) -> Self {
        by_axis!(axis => self.0[axis].where_positive(test))
    }

    /// self × other. In 2D the product points along z, and is kept in the first component, as spins are.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let a = self.0;
        let b = other.0;
        if D == 2 {
            by_axis!(axis => if axis == 0 { a[0] * b[1] - a[1] * b[0] } else { V::zero() })
        } else {
            by_axis!(axis => a[(axis + 1) % D] * b[(axis + 2) % D] - a[(axis + 2) % D] * b[(axis + 1) % D])
        }
    }

    /// self × vector, where self is a spin.
    #[inline(always)]
    pub fn spin_cross(self, vector: Self) -> Self {
        if D == 2 {
            by_axis!(axis => self.0[0] * if axis == 0 { V::zero() - vector.0[1] } else { vector.0[0] })
        } else {
            self.cross(vector)
        }
    }
}

impl<V: Real, const D: usize> Add for Vectors<V, D> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        by_axis!(axis => self.0[axis] + other.0[axis])
    }
}

impl<V: Real, const D: usize> Sub for Vectors<V, D> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        by_axis!(axis => self.0[axis] - other.0[axis])
    }
}

impl<V: Real, const D: usize> Mul<V> for Vectors<V, D> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: V) -> Self {
        by_axis!(axis => self.0[axis] * factor)
    }
}
