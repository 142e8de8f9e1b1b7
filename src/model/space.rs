//! The box: its sides, and whether each axis wraps or ends in walls.

use std::f64::consts::PI;

use crate::error::{Result, require, require_positive};

/// Host vectors always have three components, so that 2D and 3D share all f64 code. In 2D, z is 0.
pub(crate) type Vector = nalgebra::Vector3<f64>;

/// Stores a [`Vector`] as its three components.
pub(crate) mod components {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(vector: &super::Vector, serializer: S) -> Result<S::Ok, S::Error> {
        <[f64; 3]>::from(*vector).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<super::Vector, D::Error> {
        <[f64; 3]>::deserialize(deserializer).map(Into::into)
    }
}

/// Its translations, and with friction its rotations.
pub(crate) fn freedoms_per_grain(dim: usize, friction: bool) -> usize {
    dim + if friction { 2 * dim - 3 } else { 0 }
}

pub(crate) const AXIS_NAMES: [char; 3] = ['x', 'y', 'z'];

/// A rectangular box in two or three dimensions, with a corner at the origin.
///
/// ```
/// let channel = grainpack::Space::periodic(&[100.0, 7.0])?.with_walls(0)?;
/// assert_eq!(channel.is_periodic(), [false, true]);
/// assert_eq!(channel.volume(), 700.0);
/// # Ok::<(), grainpack::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space {
    pub(crate) dim: usize,
    pub(crate) sides: Vector,
    pub(crate) periodic: [bool; 3],
}

impl Space {
    /// A box that wraps on every axis, from its two or three side lengths.
    pub fn periodic(sides: &[f64]) -> Result<Self> {
        let dim = sides.len();
        require!(matches!(dim, 2 | 3), "a box has 2 or 3 sides, not {dim}");
        for (side, name) in sides.iter().zip(AXIS_NAMES) {
            require_positive(&format!("the box side along {name}"), *side)?;
        }
        let sides = Vector::from_fn(|axis, _| sides.get(axis).copied().unwrap_or(0.0));
        Ok(Self { dim, sides, periodic: [true; 3] })
    }

    /// The same box with flat, frictionless walls at both ends of `axis` (0 is x).
    pub fn with_walls(mut self, axis: usize) -> Result<Self> {
        require!(
            axis < self.dim,
            "a {}D box has no axis {} to put walls on",
            self.dim,
            AXIS_NAMES.get(axis).unwrap_or(&'?')
        );
        self.periodic[axis] = false;
        Ok(self)
    }

    /// The dimension: 2 or 3.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The length of each side.
    pub fn sides(&self) -> &[f64] {
        &self.sides.as_slice()[..self.dim]
    }

    /// For each axis, `true` if it wraps and `false` if it ends in walls.
    pub fn is_periodic(&self) -> &[bool] {
        &self.periodic[..self.dim]
    }

    /// The volume, which in 2D is the area.
    pub fn volume(&self) -> f64 {
        self.sides().iter().product()
    }

    pub(crate) fn wall_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.dim).filter(|&axis| !self.periodic[axis])
    }

    pub(crate) fn has_walls(&self) -> bool {
        self.wall_axes().next().is_some()
    }

    /// Moves a point into [0, L) on every periodic axis.
    #[inline]
    pub(crate) fn wrap(&self, mut point: Vector) -> Vector {
        for axis in 0..self.dim {
            let side = self.sides[axis];
            if self.periodic[axis] && !(0.0..side).contains(&point[axis]) {
                // A tiny negative coordinate rounds to the side itself.
                point[axis] = point[axis].rem_euclid(side) % side;
            }
        }
        point
    }

    /// From a point to its image so many sides away along each axis.
    #[inline]
    pub(crate) fn image_shift(&self, image: [i8; 3]) -> Vector {
        self.sides.component_mul(&Vector::from(image.map(f64::from)))
    }

    /// How far a grain reaches into the wall at 0 and the wall at L; negative for a gap.
    pub(crate) fn wall_depths(&self, axis: usize, position: &Vector, radius: f64) -> [f64; 2] {
        [radius - position[axis], radius - (self.sides[axis] - position[axis])]
    }

    pub(crate) fn touches_wall(&self, position: &Vector, radius: f64) -> bool {
        self.wall_axes().flat_map(|axis| self.wall_depths(axis, position, radius)).any(|depth| depth > 0.0)
    }

    /// The box with each side multiplied by 1 + strain.
    pub(crate) fn strained(mut self, strain: &Vector) -> Self {
        self.sides += self.sides.component_mul(strain);
        self
    }
}

/// Two or three components as three.
pub(crate) fn padded<T: Copy + Default>(components: &[T]) -> [T; 3] {
    std::array::from_fn(|axis| components.get(axis).copied().unwrap_or_default())
}

pub(crate) fn grain_volume(dim: usize, radius: f64) -> f64 {
    if dim == 2 { PI * radius.powi(2) } else { 4.0 / 3.0 * PI * radius.powi(3) }
}

/// `mass` itself, or if `by_volume`, scaled from a grain of diameter 1.
pub(crate) fn grain_mass(dim: usize, radius: f64, mass: f64, by_volume: bool) -> f64 {
    if by_volume { mass * (2.0 * radius).powi(dim as i32) } else { mass }
}

/// The moment of inertia over m R², for a disc or a sphere.
pub(crate) fn inertia_factor(dim: usize) -> f64 {
    if dim == 2 { 0.5 } else { 0.4 }
}

/// Which of x, y and z a text such as `"x"`, `"x,z"`, `"xy"` or `"none"` names.
///
/// ```
/// assert_eq!(grainpack::internal::parse_axes("x,z")?, [true, false, true]);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn parse_axes(text: &str) -> Result<[bool; 3]> {
    let text = text.to_lowercase();
    let valid = text == "none" || text.chars().all(|letter| "xyz, ".contains(letter));
    require!(valid, "{text:?} names no axes; give letters from x, y and z, or none");
    Ok(AXIS_NAMES.map(|name| text.contains(name)))
}

/// The text that [`parse_axes`] reads.
pub(crate) fn name_axes(axes: [bool; 3]) -> String {
    let names: Vec<String> = (0..3).filter(|&axis| axes[axis]).map(|axis| AXIS_NAMES[axis].into()).collect();
    if names.is_empty() { "none".into() } else { names.join(",") }
}
