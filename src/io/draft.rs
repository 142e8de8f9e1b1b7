//! What a file says about a packing, and how the user's options complete it.

use rayon::slice::ParallelSliceMut;

use crate::error::{Result, bad_input, require, require_unit};
use crate::model::contact::{
    DEFAULT_KT_RATIO, DEFAULT_STIFFNESS, Friction, Law, Model, Tangential, customary_diameter,
};
use crate::model::network::require_memory_to_analyse;
use crate::model::packing::{Packing, Spring};
use crate::model::record::{Origin, Record, Target};
use crate::model::space::{AXIS_NAMES, Space, Vector};

/// What a file does not say. An option that contradicts the file wins, with a warning.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The two or three sides of the box.
    pub sides: Option<Vec<f64>>,
    /// For x, y and z, whether the axis ends in walls. Otherwise the box is periodic.
    pub walls: Option<[bool; 3]>,
    /// Otherwise Hooke's.
    pub law: Option<Law>,
    /// K; otherwise 100.
    pub stiffness: Option<f64>,
    /// μ; otherwise 0. Where the file has no tangential stiffness, it is that of a [`Config`](crate::Config) with the
    /// same list of diameters.
    pub friction: Option<f64>,
    /// The names of a table's columns, in place of its header, such as `["id", "x", "y", "radius"]`.
    pub columns: Option<Vec<String>>,
    /// The frame of a trajectory, counted from 0; otherwise the last.
    pub frame: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub dim: Option<usize>,
    pub sides: [Option<f64>; 3],
    /// What the format calls the sides, for a message about one that is missing.
    pub side_names: Option<[&'static str; 3]>,
    pub walls: Option<[bool; 3]>,
    pub law: Option<Law>,
    pub stiffness: Option<f64>,
    pub friction: Option<f64>,
    pub tangential: Option<Tangential>,
    pub positions: Vec<[f64; 3]>,
    pub radii: Vec<f64>,
    pub springs: Vec<Spring>,
    /// The line of each grain in a text file.
    pub lines: Vec<usize>,
    /// The arrays that hold the grains in a binary file.
    pub arrays: String,
    /// The spacing of the coordinates that the file can express, where that is coarser than f64's.
    pub resolution: Option<f64>,
    pub target: Option<Target>,
    pub tolerance: Option<f64>,
    pub min_contacts: Option<u32>,
    pub mass: Option<f64>,
    pub mass_by_volume: bool,
    pub fixed_axes: [bool; 3],
    pub independent_sides: bool,
    /// Whether `frame` has been heeded.
    pub is_trajectory: bool,
    pub origin: Origin,
    pub warnings: Vec<String>,
}

impl Draft {
    /// Takes the frame that the user wants from those of a trajectory.
    pub fn choose_frame(&mut self, count: usize, options: &ReadOptions) -> Result<usize> {
        require!(count > 0, "the file holds no frame");
        self.is_trajectory = true;
        let frame = options.frame.unwrap_or(count - 1);
        require!(frame < count, "there is no frame {frame}; give `frame` 0 to {}", count - 1);
        if count > 1 && options.frame.is_none() {
            self.warnings.push(format!("this is the last of {count} frames; `frame` chooses another"));
        }
        Ok(frame)
    }

    /// Moves the grains out into a record. The warnings stay.
    pub fn complete(&mut self, options: &ReadOptions) -> Result<Record> {
        require!(!self.radii.is_empty(), "the file holds no grains");
        require!(
            self.is_trajectory || options.frame.unwrap_or(0) == 0,
            "the file holds one packing; leave out `frame`"
        );
        let warnings = self.warnings.len();
        let (space, model) = (self.space(options)?, self.model(options));
        if self.warnings.len() > warnings {
            // What the file certifies is another system.
            self.target = None;
            self.tolerance = None;
            self.min_contacts = None;
            self.independent_sides = false;
            self.origin = Origin::default();
        }
        require_memory_to_analyse(self.radii.len(), space.dim, &model)?;
        self.check_grains(&space)?;
        let mut packing = Packing::new(space, &std::mem::take(&mut self.positions), &self.radii, model)?;
        if packing.model.friction.is_some() {
            packing.set_springs(std::mem::take(&mut self.springs))?;
        }
        let beyond =
            |position: &&Vector| space.wall_axes().any(|axis| !(0.0..=space.width(axis)).contains(&position[axis]));
        if let count @ 1.. = packing.positions.iter().filter(beyond).count() {
            self.warnings.push(format!(
                "{count} centres lie beyond the walls, which stand at 0 and L; shift the origin to a corner"
            ));
        }
        let Self { target, tolerance, min_contacts, mass_by_volume, fixed_axes, independent_sides, .. } = *self;
        let mass = self.mass.unwrap_or(1.0);
        require_unit("the mass", mass)?;
        Ok(Record {
            packing,
            target,
            tolerance,
            min_contacts,
            mass,
            mass_by_volume,
            fixed_axes,
            independent_sides,
            origin: std::mem::take(&mut self.origin),
        })
    }

    fn prefer<T: PartialEq + std::fmt::Debug>(&mut self, key: &str, given: Option<T>, stated: Option<T>) -> Option<T> {
        if let (Some(given), Some(stated)) = (&given, &stated)
            && given != stated
        {
            self.warnings.push(format!("`{key}` overrides the file, which says {stated:?}"));
        }
        given.or(stated)
    }

    fn space(&mut self, options: &ReadOptions) -> Result<Space> {
        let flat = self.positions.iter().all(|position| position[2] == 0.0);
        let given = options.sides.as_deref().unwrap_or_default();
        let likely = if flat && self.sides[2].is_none() && given.len() != 3 { 2 } else { 3 };
        let dim = self.dim.unwrap_or(likely);
        let usage = if dim == 2 { "`box = LX,LY`" } else { "`box = LX,LY,LZ`" };
        require!(
            options.sides.is_none() || given.len() == dim,
            "the grains are in {dim}D, going by the values named z; give {usage}"
        );
        let mut sides = Vec::new();
        for axis in 0..dim {
            sides.push(self.prefer("box", given.get(axis).copied(), self.sides[axis]).ok_or_else(|| {
                match self.side_names {
                    Some(names) => bad_input!("the box side {} is missing; give {usage}", names[axis]),
                    None => bad_input!("the file does not state the box side along {}; give {usage}", AXIS_NAMES[axis]),
                }
            })?);
        }
        let stated = self.walls.map(|[x, y, z]| [x, y, z && dim == 3]);
        let walls = self.prefer("walls", options.walls, stated).unwrap_or_default();
        (0..3).filter(|&axis| walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)
    }

    fn model(&mut self, options: &ReadOptions) -> Model {
        let law = self.prefer("law", options.law, self.law).unwrap_or_default();
        let stiffness = self.prefer("stiffness", options.stiffness, self.stiffness).unwrap_or(DEFAULT_STIFFNESS);
        let coefficient = self.prefer("friction", options.friction, self.friction);
        let customary = || {
            let diameter = customary_diameter(self.radii.iter().map(|radius| 2.0 * radius));
            Tangential::from_ratio(DEFAULT_KT_RATIO, law, stiffness, diameter)
        };
        let friction = |coefficient| Friction { coefficient, tangential: self.tangential.unwrap_or_else(customary) };
        Model { law, stiffness, friction: coefficient.filter(|&coefficient| coefficient != 0.0).map(friction) }
    }

    fn place(&self, grain: usize) -> String {
        self.lines
            .get(grain)
            .map_or_else(|| format!("entry {} of {}", grain + 1, self.arrays), |line| format!("line {line}"))
    }

    fn check_grains(&self, space: &Space) -> Result<()> {
        for (grain, (position, &radius)) in self.positions.iter().zip(&self.radii).enumerate() {
            let finite = position.iter().all(|coordinate| coordinate.is_finite());
            require!(finite, "{}: the centre {position:?} is not finite; mend or remove that grain", self.place(grain));
            require!(
                radius.is_finite() && radius > 0.0,
                "{}: the radius is {radius}, but must be above 0; mend or remove that grain",
                self.place(grain)
            );
        }
        // Adding 0 turns −0 into 0.
        let bits =
            |&position: &[f64; 3]| space.wrap(Vector::from(position)).map(|value| (value + 0.0).to_bits()).into();
        let mut centres: Vec<([u64; 3], usize)> = self.positions.iter().map(bits).zip(0..).collect();
        centres.par_sort_unstable();
        match centres.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(bad_input!(
                "{} and {} have the same centre, so their force has no direction; remove or move one",
                self.place(pair[0].1),
                self.place(pair[1].1)
            )),
            None => Ok(()),
        }
    }
}

/// Whether a column or an array holds radii or diameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Size {
    Radius,
    Diameter,
}

impl Size {
    /// From a name in lower case.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "r" | "rad" | "radius" | "radii" => Some(Self::Radius),
            "d" | "dn" | "dia" | "diam" | "diameter" | "diameters" | "vecdiameter" => Some(Self::Diameter),
            _ => None,
        }
    }

    /// Refuses a second size that contradicts the radius.
    pub fn require_agreement(self, value: f64, radius: f64, place: impl FnOnce() -> String) -> Result<()> {
        let agrees = (self.radius(value) - radius).abs() <= 1e-3 * radius.abs();
        require!(agrees, "{}: the diameter is not twice the radius; remove the wrong one", place());
        Ok(())
    }

    pub fn radius(self, value: f64) -> f64 {
        if self == Self::Radius { value } else { value / 2.0 }
    }
}

/// The spacing of f32 numbers as large as these coordinates.
pub(super) fn single_resolution(positions: &[[f64; 3]]) -> f64 {
    f64::from(f32::EPSILON) * positions.as_flattened().iter().fold(0.0, |largest, value| value.abs().max(largest))
}
