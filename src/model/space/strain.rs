//! A uniform deformation of the box and of all positions in it.
//!
//! Both kinds here are upper triangular, so that the box's first edge stays along x and its second in the xy-plane.
//! Their *shear* has the components xy, xz and yz: xy moves a point along x by so much of its y.

use std::ops::{Add, AddAssign, Mul};

use super::{Vector, to_f32, to_f64};

/// The axes of each component of a shear or a tilt.
pub(crate) const SHEAR_AXES: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];
/// Over the norm of a shear, the most by which it shortens any length. The exact bound is 1/√3.
pub(crate) const SHRINKAGE_PER_SHEAR: f64 = 0.6;

fn sheared(shear: &Vector, point: &Vector) -> Vector {
    Vector::new(shear.x * point.y + shear.y * point.z, shear.z * point.z, 0.0)
}

/// a_x b_y, a_x b_z and a_y b_z.
pub(crate) fn shear_product(a: &Vector, b: &Vector) -> Vector {
    Vector::new(a.x * b.y, a.x * b.z, a.y * b.z)
}

/// x → F x, for a change of any size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Affine {
    /// The diagonal of F.
    pub scale: Vector,
    pub shear: Vector,
}

impl Affine {
    pub const IDENTITY: Self = Self::scaling(Vector::new(1.0, 1.0, 1.0));

    pub const fn scaling(scale: Vector) -> Self {
        Self { scale, shear: Vector::new(0.0, 0.0, 0.0) }
    }

    #[inline]
    pub fn apply(&self, point: &Vector) -> Vector {
        point.component_mul(&self.scale) + sheared(&self.shear, point)
    }
}

/// ε in x → x + ε x, or its rate. Unlike an [`Affine`], it keeps all digits of a small change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Strain {
    /// ε_xx, ε_yy and ε_zz.
    pub stretch: Vector,
    pub shear: Vector,
}

impl Strain {
    pub const ZERO: Self = Self::along_axes(Vector::new(0.0, 0.0, 0.0));

    pub const fn along_axes(stretch: Vector) -> Self {
        Self { stretch, shear: Vector::new(0.0, 0.0, 0.0) }
    }

    pub fn has_shear(&self) -> bool {
        self.shear != Vector::zeros()
    }

    /// ε x.
    #[inline]
    pub fn displacement(&self, point: &Vector) -> Vector {
        point.component_mul(&self.stretch) + sheared(&self.shear, point)
    }

    /// No length shrinks by a larger share.
    pub fn shrinkage(&self) -> f64 {
        SHRINKAGE_PER_SHEAR * self.shear.norm() - self.stretch.min().min(0.0)
    }

    /// The largest component.
    pub fn size(&self) -> f64 {
        self.stretch.amax().max(self.shear.amax())
    }

    /// This strain, and then the map.
    pub fn then(&self, map: &Affine) -> Self {
        let [xy, xz, yz] = self.shear.into();
        let stretch = self.stretch;
        let second = Vector::new(xy, 1.0 + stretch.y, 0.0);
        let third = Vector::new(xz, yz, 1.0 + stretch.z);
        let [second, third] = [second, third].map(|column| map.apply(&column));
        Self {
            stretch: stretch.zip_map(&map.scale, |strain, factor| strain * factor + (factor - 1.0)),
            shear: Vector::new(second.x, third.x, third.y),
        }
    }

    /// This strain, and then that one.
    pub fn followed_by(self, next: &Self) -> Self {
        let [xy, xz, yz] = self.shear.into();
        let second = next.displacement(&Vector::new(xy, self.stretch.y, 0.0));
        let third = next.displacement(&Vector::new(xz, yz, self.stretch.z));
        self + *next
            + Self {
                stretch: self.stretch.component_mul(&next.stretch),
                shear: Vector::new(second.x, third.x, third.y),
            }
    }

    pub fn as_map(&self) -> Affine {
        Affine { scale: self.stretch.add_scalar(1.0), shear: self.shear }
    }

    /// The stretch and the shear, as the kernels take them.
    pub fn to_f32(self) -> [[f32; 3]; 2] {
        [to_f32(&self.stretch), to_f32(&self.shear)]
    }

    pub fn from_f32([stretch, shear]: [[f32; 3]; 2]) -> Self {
        Self { stretch: to_f64(stretch), shear: to_f64(shear) }
    }

    /// As the kernels saw it.
    pub fn rounded(self) -> Self {
        Self::from_f32(self.to_f32())
    }
}

impl Add for Strain {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { stretch: self.stretch + other.stretch, shear: self.shear + other.shear }
    }
}

impl AddAssign for Strain {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Strain {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { stretch: self.stretch * factor, shear: self.shear * factor }
    }
}
