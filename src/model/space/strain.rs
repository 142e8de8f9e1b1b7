//! A uniform deformation of the box and of all positions in it.

use std::ops::{Add, AddAssign, Mul};

use super::{Vector, to_f32, to_f64};

/// ε in x → x + ε x, or its rate. So far it only stretches along the axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Strain(Vector);

impl Strain {
    pub const ZERO: Self = Self(Vector::new(0.0, 0.0, 0.0));

    pub fn along_axes(components: Vector) -> Self {
        Self(components)
    }

    /// ε_xx, ε_yy and ε_zz.
    pub fn diagonal(&self) -> Vector {
        self.0
    }

    /// ε x.
    pub fn displacement(&self, point: &Vector) -> Vector {
        point.component_mul(&self.0)
    }

    /// The largest share by which any length shrinks; 0 if none does.
    pub fn shrinkage(&self) -> f64 {
        -self.0.min().min(0.0)
    }

    /// The largest share by which any length changes.
    pub fn size(&self) -> f64 {
        self.0.amax()
    }

    /// This strain, and then a multiplication along each axis.
    pub fn then_scaled(&self, factors: &Vector) -> Self {
        Self(self.0.zip_map(factors, |strain, factor| strain * factor + (factor - 1.0)))
    }

    /// As the kernels take it.
    pub fn to_f32(self) -> [f32; 3] {
        to_f32(&self.0)
    }

    pub fn from_f32(components: [f32; 3]) -> Self {
        Self(to_f64(components))
    }

    /// As the kernels saw it.
    pub fn rounded(self) -> Self {
        Self::from_f32(self.to_f32())
    }
}

impl Add for Strain {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Strain {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Mul<f64> for Strain {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor)
    }
}

impl From<[f64; 3]> for Strain {
    fn from(diagonal: [f64; 3]) -> Self {
        Self(diagonal.into())
    }
}

impl From<Strain> for [f64; 3] {
    fn from(strain: Strain) -> Self {
        strain.0.into()
    }
}
