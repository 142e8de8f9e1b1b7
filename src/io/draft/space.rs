//! The dimension, the box and the boundaries of a packing that is being read.

use super::Draft;
use crate::error::{Error, Result, bad_input, require};
use crate::io::ReadOptions;
use crate::io::reading::Source;
use crate::model::space::{AXIS_NAMES, Space, padded};

/// Grains whose heights differ by less than this share of a diameter are one layer.
const LEVEL: f64 = 1e-4;
/// A tilt below this share of the longest side is what rounding leaves of cos 90°.
const UPRIGHT: f64 = 1e-13;

/// The low and high end of each axis.
pub(in crate::io) type Bounds = [[f64; 2]; 3];

pub(in crate::io) fn tilted(place: &str) -> Error {
    bad_input!("{place}: the box is tilted (triclinic), and only rectangular boxes can be read")
}

/// The sides of a box that is given as two or three vectors, one after another. A side of 0 is not stated.
pub(in crate::io) fn sides_of_lattice(vectors: &[f64], place: &str) -> Result<[Option<f64>; 3]> {
    require!(matches!(vectors.len(), 4 | 9), "{place}: the lattice is not nine numbers; mend it");
    let dim = vectors.len().isqrt();
    let longest = vectors.iter().fold(0.0, |longest, component| component.abs().max(longest));
    let is_upright = |(index, component): (usize, &f64)| index % (dim + 1) == 0 || component.abs() <= UPRIGHT * longest;
    if !vectors.iter().enumerate().all(is_upright) {
        return Err(tilted(place));
    }
    Ok(std::array::from_fn(|axis| vectors.get(axis * (dim + 1)).copied().filter(|&side| side != 0.0)))
}

impl Draft {
    /// Takes the corner off the positions, which must all have been read.
    pub(in crate::io) fn set_corner(&mut self, corner: [f64; 3]) {
        let old = self.corner.replace(corner).unwrap_or_default();
        for axis in (0..3).filter(|&axis| corner[axis] != old[axis]) {
            self.positions.iter_mut().for_each(|position| position[axis] -= corner[axis] - old[axis]);
        }
    }

    pub(in crate::io) fn set_bounds(&mut self, bounds: Bounds) {
        self.sides = bounds.map(|[low, high]| Some(high - low));
        self.set_corner(bounds.map(|[low, _]| low));
    }

    pub(super) fn space(&mut self, options: &ReadOptions) -> Result<Space> {
        let dim = self.settle_dim(options)?;
        let sides = self.settle_sides(dim, options.sides.as_deref())?;
        self.settle_corner(dim, options.origin.as_deref())?;
        if dim == 2 {
            self.positions.iter_mut().for_each(|position| position[2] = 0.0);
        }
        let stated = self.walls.map(|[x, y, z]| [x, y, z && dim == 3]);
        let walls = self.prefer("walls", options.walls, stated).unwrap_or_default();
        let boundaries = walls.map(|wall| if wall { "walls" } else { "periodic" });
        self.reading.note("boundaries", &boundaries[..dim], Source::of(options.walls.is_some(), stated.is_some()));
        (0..3).filter(|&axis| walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)
    }

    fn settle_dim(&mut self, options: &ReadOptions) -> Result<usize> {
        require!(matches!(options.dim, None | Some(2 | 3)), "`dim` is neither 2 nor 3; give one of these");
        let largest = 2.0 * self.radii.iter().copied().fold(0.0, f64::max);
        let height = self.positions[0][2];
        let astray = self.positions.iter().position(|position| {
            let rise = (position[2] - height).abs();
            rise.is_nan() || rise > LEVEL * largest
        });
        let sides_given = options.sides.as_ref().map(Vec::len);
        let given = options.dim.or(sides_given.filter(|&sides| sides == 2 && astray.is_none()));
        let has_depth = self.sides[2].is_some() || sides_given == Some(3);
        let is_stated = self.dim.is_some() || astray.is_some();
        if astray.is_none() && given.is_none() && self.dim != Some(2) && self.sides[2].is_some() && self.radii.len() > 3
        {
            self.warnings
                .push("all grains lie in one layer, which is read as 3D; `dim = 2` makes discs of them".into());
        }
        let likely = if astray.is_some() || has_depth { 3 } else { 2 };
        let dim = self.prefer("dim", given, self.dim).unwrap_or(likely);
        if let (2, Some(grain)) = (dim, astray) {
            let place = self.place(grain);
            return Err(bad_input!(
                "{place} has a z apart from the first grain's, so these are no discs; give `dim = 3`"
            ));
        }
        self.reading.note("dim", dim, Source::of(given.is_some(), is_stated));
        Ok(dim)
    }

    fn settle_sides(&mut self, dim: usize, given: Option<&[f64]>) -> Result<Vec<f64>> {
        let usage = if dim == 2 { "`box = LX,LY`" } else { "`box = LX,LY,LZ`" };
        require!(
            given.is_none_or(|given| given.len() == dim),
            "the grains are in {dim}D, going by `dim` or the values named z; give {usage}"
        );
        let mut sides = Vec::new();
        for axis in 0..dim {
            let side = self.prefer("box", given.map(|given| given[axis]), self.sides[axis]);
            sides.push(side.ok_or_else(|| match self.side_names {
                Some(names) => bad_input!("the box side {} is missing; give {usage}", names[axis]),
                None => bad_input!("the file does not state the box side along {}; give {usage}", AXIS_NAMES[axis]),
            })?);
        }
        self.reading.note("box", &sides, Source::of(given.is_some(), true));
        Ok(sides)
    }

    fn settle_corner(&mut self, dim: usize, given: Option<&[f64]>) -> Result<()> {
        require!(
            given.is_none_or(|given| given.len() == dim && given.iter().all(|coordinate| coordinate.is_finite())),
            "`origin` is the lowest corner of the box; give {dim} finite numbers"
        );
        let stated = self.corner;
        let corner = self.prefer("origin", given, stated.as_ref().map(|corner| &corner[..dim]));
        let corner: [f64; 3] = corner.map(padded).unwrap_or_default();
        self.set_corner(corner);
        self.reading.note("origin", &corner[..dim], Source::of(given.is_some(), stated.is_some()));
        Ok(())
    }
}
