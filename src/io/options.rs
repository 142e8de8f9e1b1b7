//! What the user says about a file.

use crate::model::contact::Law;

/// What a file does not say. An option that contradicts the file wins, with a warning, and one that cannot apply to
/// the file is refused.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The two or three sides of the box.
    pub sides: Option<Vec<f64>>,
    /// Its tilt: xy, and in 3D also xz and yz, as lengths.
    pub tilt: Option<Vec<f64>>,
    /// For x, y and z, whether the axis ends in walls. Otherwise the box is periodic.
    pub walls: Option<[bool; 3]>,
    /// Otherwise Hooke's.
    pub law: Option<Law>,
    /// α of the harmonic law: 2.
    pub exponent: Option<f64>,
    /// K; otherwise 100.
    pub stiffness: Option<f64>,
    /// μ; otherwise 0. Where the file has no tangential stiffness, it is that of a [`Config`](crate::Config) with the
    /// same list of diameters.
    pub friction: Option<f64>,
    /// μ_r; otherwise 0. Like `friction`, it replaces that of every material.
    pub rolling_friction: Option<f64>,
    /// μ_w; otherwise 0.
    pub twisting_friction: Option<f64>,
    /// μ at the walls; otherwise 0.
    pub wall_friction: Option<f64>,
    /// e; otherwise 1.
    pub restitution: Option<f64>,
    /// That of a tube about z, which fills the box in x and y.
    pub tube_diameter: Option<f64>,
    /// g, along minus the last axis; otherwise 0.
    pub gravity: Option<f64>,
    /// The names of the columns of a text file, in place of its own, such as `["id", "x", "y", "radius"]`.
    pub columns: Option<Vec<String>>,
    /// The frame of a trajectory, counted from 0; otherwise the last.
    pub frame: Option<usize>,
    /// 2 or 3. Only one layer of grains can be read as 2D.
    pub dim: Option<usize>,
    /// The lowest corner of the box, in the file's coordinates; otherwise 0.
    pub origin: Option<Vec<f64>>,
    /// The diameter of every grain.
    pub diameter: Option<f64>,
    /// Or the diameter of each type of grain. GSD's types count from 1 here.
    pub diameter_by_type: Vec<(u32, f64)>,
    /// The lines at the start of a text file that are not read.
    pub skip_rows: usize,
    /// With `poisson_ratio`, it selects the laws of Hertz and Mindlin as in a [`Config`](crate::Config).
    pub youngs_modulus: Option<f64>,
    /// ν.
    pub poisson_ratio: Option<f64>,
    /// M, the mass of every grain; otherwise 1.
    pub mass: Option<f64>,
    /// Makes masses proportional to volume, M being that of a grain of diameter 1.
    pub mass_by_volume: bool,
    /// Gives the masses instead. In 2D it is a mass per area.
    pub density: Option<f64>,
    /// Whether the frictions are those of a test, which may well differ from the file's.
    #[doc(hidden)]
    pub is_friction_of_test: bool,
}

impl ReadOptions {
    pub(super) fn gives_sizes(&self) -> bool {
        self.diameter.is_some() || !self.diameter_by_type.is_empty()
    }
}
