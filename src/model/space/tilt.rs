//! The lattice of a tilted box.
//!
//! Its edges are a = (Lx, 0, 0), b = (xy, Ly, 0) and c = (xz, yz, Lz). Points are still wrapped into the rectangle of
//! the sides, as with Lees and Edwards's sliding bricks. So cells stay rectangular, and a flip of the tilt moves
//! nothing.

use nalgebra::Matrix3;

use super::strain::SHEAR_AXES;
use super::{AXIS_NAMES, Affine, Space, Vector, padded};
use crate::error::{Result, require};
use crate::message::{Key, message};

impl Space {
    /// The same box with its edges tilted by `[xy]` in 2D or `[xy, xz, yz]` in 3D, which are lengths as in LAMMPS. A
    /// tilt beyond half a side is reduced to the one that gives the same lattice.
    ///
    /// ```
    /// let tilted = grainpack::Space::periodic(&[10.0, 8.0])?.with_tilt(&[7.0])?;
    /// assert_eq!(tilted.tilt(), [-3.0]);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn with_tilt(self, tilt: &[f64]) -> Result<Self> {
        let usage = if self.dim == 2 { "XY" } else { "XY,XZ,YZ" };
        let is_sound = tilt.len() == self.tilt().len() && tilt.iter().all(|length| length.is_finite());
        require!(
            is_sound,
            "the tilt is {tilt:?}",
            message!(format!("in {}D give ", self.dim), Key("tilt").set_to(usage), ", as finite lengths")
        );
        let tilted = Self { tilt: padded(tilt).into(), ..self };
        tilted.require_upright_walls()?;
        let reduced = tilted.reduced();
        require!(
            reduced.is_finite() && reduced == reduced.reduced(),
            "the tilt {tilt:?} is beyond all measure",
            "reduce it"
        );
        Ok(reduced)
    }

    /// `[xy]` in 2D and `[xy, xz, yz]` in 3D, each at most half the side that it lies along.
    pub fn tilt(&self) -> &[f64] {
        &self.tilt.as_slice()[..2 * self.dim - 3]
    }

    #[inline]
    pub(crate) fn is_tilted(&self) -> bool {
        self.tilt != Vector::zeros()
    }

    pub(super) fn require_upright_walls(&self) -> Result<()> {
        for (&tilt, axes) in self.tilt.iter().zip(SHEAR_AXES) {
            let [first, second] = axes.map(|axis| AXIS_NAMES[axis]);
            require!(
                tilt == 0.0 || axes.iter().all(|&axis| self.periodic[axis]),
                "the box is tilted in {first}{second}, so it cannot have walls in {first} or {second}",
                message!("check ", Key("walls"), " and ", Key("tilt"))
            );
        }
        Ok(())
    }

    /// a, b or c.
    #[inline]
    pub(crate) fn edge(&self, axis: usize) -> Vector {
        let sides = self.sides;
        let tilt = self.tilt;
        match axis {
            0 => Vector::new(sides.x, 0.0, 0.0),
            1 => Vector::new(tilt.x, sides.y, 0.0),
            _ => Vector::new(tilt.y, tilt.z, sides.z),
        }
    }

    /// Takes a point to its fractional coordinates. Its rows are the reciprocal lattice's edges, over 2π.
    pub(crate) fn reciprocal(&self) -> Matrix3<f64> {
        let edges =
            Matrix3::from_columns(&[0, 1, 2].map(|axis| if axis < self.dim { self.edge(axis) } else { Vector::z() }));
        edges.solve_upper_triangular(&Matrix3::identity()).expect("no side is 0")
    }

    /// Along each axis, a bound on how far a point is from the nearest image of another. Between walls it is infinite.
    pub(crate) fn farthest_image(&self) -> Vector {
        let is_sheared =
            |axis: usize| self.tilt.iter().zip(SHEAR_AXES).any(|(&tilt, axes)| tilt != 0.0 && axes.contains(&axis));
        let diagonal = (0..3).filter(|&axis| is_sheared(axis)).fold(0.0, |sum, axis| self.sides[axis].hypot(sum));
        Vector::from_fn(|axis, _| match (self.periodic[axis], is_sheared(axis)) {
            (false, _) => f64::INFINITY,
            (true, false) => self.sides[axis] / 2.0,
            (true, true) => diagonal / 2.0,
        })
    }

    /// The shifts of the lattice that take a wrapped point to within `reach` of the rectangle, along each axis.
    pub(crate) fn shifts_near(self, point: Vector, reach: Vector) -> impl Iterator<Item = Vector> {
        let along = move |axis: usize, shift: Vector| {
            let at = point[axis] + shift[axis];
            let side = self.sides[axis];
            let ends = [((-reach[axis] - at) / side).ceil(), ((side + reach[axis] - at) / side).floor()];
            let [first, last] =
                if axis < self.dim && self.periodic[axis] { ends.map(|end| end as i64) } else { [0; 2] };
            (first..=last).map(move |edges| shift + self.edge(axis) * edges as f64)
        };
        along(2, Vector::zeros()).flat_map(move |shift| along(1, shift)).flat_map(move |shift| along(0, shift))
    }

    /// The box whose edges are this one's, each changed in a way that keeps them triangular.
    pub(super) fn with_edges(self, change: impl Fn(usize, Vector) -> Vector) -> Self {
        let [a, b, c] = [0, 1, 2].map(|axis| change(axis, self.edge(axis)));
        Self { sides: Vector::new(a.x, b.y, c.z), tilt: Vector::new(b.x, c.x, c.y), ..self }.reduced()
    }

    fn reduced(mut self) -> Self {
        let sides_in = |tilt: f64, side: f64| if tilt.abs() > side / 2.0 { (tilt / side).round() } else { 0.0 };
        let [mut xy, mut xz, mut yz] = self.tilt.into();
        let rows = sides_in(yz, self.sides.y);
        xz -= rows * xy;
        yz -= rows * self.sides.y;
        for tilt in [&mut xy, &mut xz] {
            *tilt -= sides_in(*tilt, self.sides.x) * self.sides.x;
        }
        self.tilt = Vector::new(xy, xz, yz);
        self
    }

    /// The map that takes this lattice to the other, with the least shear among all that do.
    pub(crate) fn map_to(&self, other: &Self) -> Affine {
        let mut map = Affine::scaling(self.factors_to(other));
        let a = other.edge(0);
        let mut b = other.edge(1);
        let c = other.edge(2);
        let miss = |map: &Affine, axis: usize, edge: Vector| edge - map.apply(&self.edge(axis));
        b -= a * (miss(&map, 1, b).x / a.x).round();
        map.shear.x = miss(&map, 1, b).x / self.sides.y;
        if self.dim == 3 {
            let c = c - b * (miss(&map, 2, c).y / b.y).round();
            let miss = miss(&map, 2, c - a * (miss(&map, 2, c).x / a.x).round()) / self.sides.z;
            map.shear.y = miss.x;
            map.shear.z = miss.y;
        }
        map
    }

    /// The shortest image of a vector that is short against the box.
    pub(crate) fn nearest_image(&self, mut vector: Vector) -> Vector {
        for axis in (0..self.dim).rev().filter(|&axis| self.periodic[axis]) {
            vector -= self.edge(axis) * (vector[axis] / self.sides[axis]).round();
        }
        vector
    }

    /// The image of a point within the edges themselves, where other programs want it.
    pub(crate) fn wrap_into_cell(&self, point: Vector) -> Vector {
        let mut point = self.wrap(point);
        if self.is_tilted() {
            let along_c = if self.dim == 3 { point.z / self.sides.z } else { 0.0 };
            let along_b = (point.y - along_c * self.tilt.z) / self.sides.y;
            let along_a = (point.x - along_b * self.tilt.x - along_c * self.tilt.y) / self.sides.x;
            for (axis, along) in [along_a, along_b].into_iter().enumerate().filter(|&(axis, _)| self.periodic[axis]) {
                point -= self.edge(axis) * along.floor();
            }
        }
        point
    }
}
