//! The box. Its shape is private to this module: all else asks it to wrap a point, find an image or take a strain.

mod shape;
mod strain;
mod tilt;
mod wall;

pub(crate) use self::shape::Shape;
pub(crate) use self::strain::{Affine, SHEAR_AXES, SHRINKAGE_PER_SHEAR, Strain, shear_product};
pub(crate) use self::wall::Wall;

use crate::error::{Result, require, require_positive};

/// Host vectors always have three components, so that 2D and 3D share all f64 code. In 2D, z is 0.
pub(crate) type Vector = nalgebra::Vector3<f64>;

pub(crate) const AXIS_NAMES: [char; 3] = ['x', 'y', 'z'];

/// A box in two or three dimensions, with a corner at the origin. It is rectangular unless it is
/// [tilted](Self::with_tilt).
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
    sides: Vector,
    /// xy, xz and yz.
    tilt: Vector,
    periodic: [bool; 3],
    has_tube: bool,
    has_lid: bool,
}

impl Space {
    /// A box that wraps on every axis, from its two or three side lengths.
    pub fn periodic(sides: &[f64]) -> Result<Self> {
        let dim = sides.len();
        require!(matches!(dim, 2 | 3), "a box has 2 or 3 sides, not {dim}");
        for (side, name) in sides.iter().zip(AXIS_NAMES) {
            require_positive(format!("the box side along {name}"), *side)?;
        }
        let sides = Vector::from_fn(|axis, _| sides.get(axis).copied().unwrap_or(0.0));
        Ok(Self { dim, sides, tilt: Vector::zeros(), periodic: [true; 3], has_tube: false, has_lid: true })
    }

    /// The same box with flat walls at both ends of `axis` (0 is x).
    pub fn with_walls(mut self, axis: usize) -> Result<Self> {
        require!(
            axis < self.dim,
            format!("a {}D box has no axis {} to put walls on", self.dim, AXIS_NAMES.get(axis).unwrap_or(&'?'))
        );
        self.periodic[axis] = false;
        self.require_upright_walls()?;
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

    /// The volume, which in 2D is the area. In a tube it is the tube's.
    pub fn volume(&self) -> f64 {
        self.sides().iter().product::<f64>() * if self.has_tube { std::f64::consts::FRAC_PI_4 } else { 1.0 }
    }

    /// [`sides`](Self::sides) as a vector, whose z is 0 in 2D. It is for files and pictures.
    pub(crate) fn lengths(&self) -> Vector {
        self.sides
    }

    /// The distance between the faces of the rectangle across each axis, which is the room for grains and cells. 0 for
    /// z in 2D.
    pub(crate) fn width(&self, axis: usize) -> f64 {
        self.sides[axis]
    }

    /// It bounds the coordinates, and so their rounding.
    pub(crate) fn longest_side(&self) -> f64 {
        self.sides.max()
    }

    /// In 2D, z does.
    #[inline]
    pub(crate) fn wraps(&self, axis: usize) -> bool {
        self.periodic[axis]
    }

    pub(crate) fn periodic_axes(&self) -> [bool; 3] {
        self.periodic
    }

    pub(crate) fn with_periodic_axes(self, periodic: [bool; 3]) -> Self {
        Self { periodic, ..self }
    }

    /// The same box, but for the sides that are given.
    pub(crate) fn with_sides(self, given: [Option<f64>; 3]) -> Self {
        Self { sides: Vector::from_fn(|axis, _| given[axis].unwrap_or(self.sides[axis])), ..self }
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
        for axis in (0..self.dim).rev() {
            let side = self.sides[axis];
            if self.periodic[axis] && !(0.0..side).contains(&point[axis]) {
                // A tiny negative coordinate rounds to the side itself.
                let inside = point[axis].rem_euclid(side) % side;
                if self.is_tilted() {
                    point -= self.edge(axis) * ((point[axis] - inside) / side).round();
                }
                point[axis] = inside;
            }
        }
        point
    }

    /// From a point to its image so many edges away along each axis.
    #[inline]
    pub(crate) fn image_shift(&self, image: [i8; 3]) -> Vector {
        self.point_at(&Vector::from(image.map(f64::from)))
    }

    /// The edges along each axis that a shift between two images spans.
    pub(crate) fn image_of(&self, shift: &Vector) -> [i64; 3] {
        let mut rest = *shift;
        let mut image = [0; 3];
        for axis in (0..self.dim).rev() {
            let edges = (rest[axis] / self.sides[axis]).round();
            rest -= self.edge(axis) * edges;
            image[axis] = edges as i64;
        }
        image
    }

    /// The point with these fractional coordinates.
    #[inline]
    pub(crate) fn point_at(&self, fractions: &Vector) -> Vector {
        Affine { scale: self.sides, shear: self.tilt }.apply(fractions)
    }

    pub(crate) fn strained(self, strain: &Strain) -> Self {
        self.with_edges(|_, edge| edge + strain.displacement(&edge))
    }

    pub(crate) fn mapped(self, map: &Affine) -> Self {
        self.with_edges(|_, edge| map.apply(&edge))
    }

    /// The box of so many copies along each edge.
    pub(crate) fn repeated(self, counts: [usize; 3]) -> Self {
        self.with_edges(|axis, edge| edge * counts[axis] as f64)
    }

    /// The box with each side multiplied by its factor.
    pub(crate) fn stretched(self, factors: &Vector) -> Self {
        self.mapped(&Affine::scaling(*factors))
    }

    /// Those that stretch this box into the other.
    pub(crate) fn factors_to(&self, other: &Self) -> Vector {
        Vector::from_fn(|axis, _| if axis < self.dim { other.sides[axis] / self.sides[axis] } else { 1.0 })
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.sides.iter().chain(&self.tilt).all(|length| length.is_finite())
    }

    /// Refuses a box in which a grain of this diameter would touch its own image.
    pub(crate) fn require_room(&self, diameter: f64) -> Result<()> {
        for (axis, &side) in self.sides().iter().enumerate() {
            require!(
                !self.periodic[axis] || side >= diameter,
                format!(
                    "the box is {side:?} long in {}, too small for a grain of diameter {diameter:?}",
                    AXIS_NAMES[axis]
                ),
                "check the box and the sizes"
            );
        }
        Ok(())
    }
}

pub(crate) fn to_f64(vector: [f32; 3]) -> Vector {
    vector.map(f64::from).into()
}

pub(crate) fn to_f32(vector: &Vector) -> [f32; 3] {
    vector.cast::<f32>().into()
}

/// Two or three components as three.
pub(crate) fn padded<T: Copy + Default>(components: &[T]) -> [T; 3] {
    std::array::from_fn(|axis| components.get(axis).copied().unwrap_or_default())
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
    require!(valid, "{text:?} names no axes", "give letters from x, y and z, or none");
    Ok(AXIS_NAMES.map(|name| text.contains(name)))
}

/// The text that [`parse_axes`] reads.
pub(crate) fn name_axes(axes: [bool; 3]) -> String {
    let names: Vec<String> = (0..3).filter(|&axis| axes[axis]).map(|axis| AXIS_NAMES[axis].into()).collect();
    if names.is_empty() { "none".into() } else { names.join(",") }
}
