//! The dimension, the box and the boundaries of a packing that is being read.

use nalgebra::Matrix3;

use super::Draft;
use crate::error::{Result, bad_input, require};
use crate::io::ReadOptions;
use crate::io::reading::Source;
use crate::message::{Key, message};
use crate::model::space::{AXIS_NAMES, Space, Vector, padded};

/// Grains whose heights differ by less than this share of a diameter are one layer.
const LEVEL: f64 = 1e-4;
/// A tilt below this share of the longest side is what rounding leaves of cos 90°.
const UPRIGHT: f64 = 1e-13;

/// The low and high end of each axis.
pub(in crate::io) type Bounds = [[f64; 2]; 3];

impl Draft {
    /// From two or three edges, one after another. An edge of 0 is not stated. Where the first does not lie along x, or
    /// the second in the xy-plane, the positions that have been read are turned with the box.
    pub(in crate::io) fn set_lattice(&mut self, edges: &[f64], place: &str) -> Result<()> {
        let is_sound = matches!(edges.len(), 4 | 9) && edges.iter().all(|component| component.is_finite());
        require!(is_sound, "{place}: the lattice is not nine finite numbers", "mend it");
        let dim = edges.len().isqrt();
        let mut cell = Matrix3::from_fn(|axis, edge| if axis.max(edge) < dim { edges[edge * dim + axis] } else { 0.0 });
        let rounding = UPRIGHT * cell.amax();
        if [cell.m21, cell.m31, cell.m32].iter().any(|component| component.abs() > rounding) {
            require!(
                !self.positions.is_empty(),
                "{place}: the first edge of the box does not lie along x",
                "turn it there"
            );
            let a = cell.column(0).normalize();
            let b = cell.column(1);
            let c = a.cross(&b).normalize();
            let c = if c.dot(&cell.column(2)) < 0.0 { -c } else { c };
            let turn = Matrix3::from_columns(&[a, (b - a * a.dot(&b)).normalize(), c]).transpose();
            require!(
                turn.iter().all(|it| it.is_finite()),
                "{place}: the edges of the lattice span no box",
                "mend them"
            );
            self.positions.iter_mut().for_each(|position| *position = (turn * Vector::from(*position)).into());
            self.warnings.push("the packing is turned, so that the first edge of its box lies along x".into());
            cell = turn * cell;
        }
        // An edge that points backwards spans the same box from its other end.
        for axis in 0..3 {
            if cell[(axis, axis)] < 0.0 {
                cell.column_mut(axis).neg_mut();
                let edge = cell.column(axis).into_owned();
                self.positions.iter_mut().for_each(|position| *position = (Vector::from(*position) + edge).into());
            }
        }
        self.sides = std::array::from_fn(|axis| Some(cell[(axis, axis)]).filter(|&side| side != 0.0));
        self.tilt = [cell.m12, cell.m13, cell.m23];
        Ok(())
    }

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
        let tube_diameter = self.settle_tube(options);
        self.sides[..2].iter_mut().for_each(|side| *side = side.or(tube_diameter));
        let sides = self.settle_sides(dim, options.sides.as_deref())?;
        self.settle_corner(dim, options.origin.as_deref())?;
        if dim == 2 {
            self.positions.iter_mut().for_each(|position| position[2] = 0.0);
        }
        let stated = self.walls.map(|[x, y, z]| [x, y, z && dim == 3]);
        let walls = self.prefer("walls", options.walls, stated).unwrap_or_default();
        let boundaries = walls.map(|wall| if wall { "walls" } else { "periodic" });
        self.reading.note("boundaries", &boundaries[..dim], Source::of(options.walls.is_some(), stated.is_some()));
        let space = (0..3).filter(|&axis| walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)?;
        let space = if tube_diameter.is_some() { space.with_tube()? } else { space };
        require!(
            space.tube_diameter() == tube_diameter,
            "a tube fills its box in x and y",
            message!("give ", Key("box"), " and ", Key("origin"), " to suit it")
        );
        self.settle_tilt(space, options.tilt.as_deref())
    }

    fn settle_tilt(&mut self, upright: Space, given: Option<&[f64]>) -> Result<Space> {
        let own = self.tilt.map(|tilt| if tilt.abs() <= UPRIGHT * upright.longest_side() { 0.0 } else { tilt });
        let stated = Some(&own[..upright.tilt().len()]).filter(|own| own.iter().any(|&tilt| tilt != 0.0));
        let space = self.prefer("tilt", given, stated).map_or(Ok(upright), |tilt| upright.with_tilt(tilt))?;
        if given.or(stated).is_some() {
            self.reading.note("tilt", space.tilt(), Source::of(given.is_some(), true));
            // A file that states no tilt certifies an upright box.
            self.is_overridden |= stated.is_none() && space.is_tilted();
        }
        Ok(space)
    }

    fn settle_dim(&mut self, options: &ReadOptions) -> Result<usize> {
        require!(
            matches!(options.dim, None | Some(2 | 3)),
            message!(Key("dim"), " is neither 2 nor 3"),
            "give one of these"
        );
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
            self.warnings.push(message!(
                "all grains lie in one layer, which is read as 3D; ",
                Key("dim").set_to("2"),
                " makes discs of them"
            ));
        }
        let likely = if astray.is_some() || has_depth { 3 } else { 2 };
        let dim = self.prefer("dim", given, self.dim).unwrap_or(likely);
        if let (2, Some(grain)) = (dim, astray) {
            let place = self.place(grain);
            return Err(bad_input!(
                "{place} has a z apart from the first grain's, so these are no discs",
                message!("give ", Key("dim").set_to("3"))
            ));
        }
        self.reading.note("dim", dim, Source::of(given.is_some(), is_stated));
        Ok(dim)
    }

    fn settle_sides(&mut self, dim: usize, given: Option<&[f64]>) -> Result<Vec<f64>> {
        let usage = if dim == 2 { Key("box").set_to("LX,LY") } else { Key("box").set_to("LX,LY,LZ") };
        require!(
            given.is_none_or(|given| given.len() == dim),
            message!("the grains are in {dim}D, going by ", Key("dim"), " or the values named z"),
            message!("give ", &usage)
        );
        let mut sides = Vec::new();
        for axis in 0..dim {
            let side = self.prefer("box", given.map(|given| given[axis]), self.sides[axis]);
            sides.push(side.ok_or_else(|| match self.side_names {
                Some(names) => {
                    bad_input!(format!("the box side {} is missing", names[axis]), message!("give ", &usage))
                }
                None => bad_input!(
                    format!("the file does not state the box side along {}", AXIS_NAMES[axis]),
                    message!("give ", &usage)
                ),
            })?);
        }
        self.reading.note("box", &sides, Source::of(given.is_some(), true));
        Ok(sides)
    }

    fn settle_corner(&mut self, dim: usize, given: Option<&[f64]>) -> Result<()> {
        require!(
            given.is_none_or(|given| given.len() == dim && given.iter().all(|coordinate| coordinate.is_finite())),
            message!(Key("origin"), " is the lowest corner of the box"),
            "give {dim} finite numbers"
        );
        let stated = self.corner;
        let corner = self.prefer("origin", given, stated.as_ref().map(|corner| &corner[..dim]));
        let corner: [f64; 3] = corner.map(padded).unwrap_or_default();
        self.set_corner(corner);
        self.reading.note("origin", &corner[..dim], Source::of(given.is_some(), stated.is_some()));
        Ok(())
    }
}
