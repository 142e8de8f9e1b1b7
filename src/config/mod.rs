//! The settings of a packing run.

mod container;
mod defaults;
mod deformation;
pub(crate) mod file;
mod file_name;
mod identity;
mod keys;
mod lenient;
pub(crate) mod limits;
mod material;
mod materials;
mod mixture;
mod output;
mod setup;
pub(crate) mod shape;
mod sizes;
mod void_ratio;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::deformation::{Deformation, Hold};
pub(crate) use self::deformation::{FlowRate, Loading, PathPoint, Straining};
pub(crate) use self::keys::Mark;
pub use self::materials::{Material, MaterialPair};
pub use self::output::{Cadence, ContactAnalysis, OutputFormat};
pub(crate) use self::setup::Setup;
pub use self::shape::FixedSides;
pub use self::sizes::{Distribution, Sieved};

use self::mixture::Mixture;
use crate::engine::Backend;
use crate::error::{Result, require};
use crate::io::table::sieve::SieveKind;
use crate::message::Message;
use crate::model::contact::{Friction, Law, Model, Tangential, customary_diameter};
use crate::model::record::Target;
use crate::protocol::Protocol;
use crate::protocol::anneal::ANNEAL_FROM_GRAINS;
use crate::support::number::Rounded;

/// In units of the grains.
const DEFAULT_PRESSURE: f64 = 1e-4;
pub(crate) const DEFAULT_CHECKPOINT_SECONDS: f64 = 60.0;
pub(crate) const DEFAULT_MAX_STEPS: u64 = 20_000_000;

/// Everything that [`pack`](crate::pack) can be told. The fields are also the keys of a configuration file.
///
/// A setting that others can imply is `None` until it is given, so that a contradiction is noticed.
///
/// ```
/// let mut config = grainpack::Config::default();
/// config.n = Some(1000);
/// config.pressure = Some(1e-3);
/// assert_eq!(config.file_name(), "2D_N1000_P0.001_Width32_Seed1.mat");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// N, the number of grains: 100.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub n: Option<usize>,
    /// The dimension: 2, or 3.
    pub dim: usize,
    /// The target of the overlap scale P. Without any target, it is 1e-4 D. A material's constants need one.
    pub pressure: Option<f64>,
    /// The target of the virial pressure p, instead of P.
    pub virial_pressure: Option<f64>,
    /// φ, instead of a pressure. Above jamming the result is balanced, and below it no grains overlap.
    pub packing_fraction: Option<f64>,
    /// e = (1 − φ)/φ, beside a pressure and a friction. The grains are compacted at the lower friction that gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub void_ratio: Option<f64>,
    /// Fixes the sizes and the start, alike on every engine: 1.
    pub seed: u64,
    /// K: 100.
    pub stiffness: Option<f64>,
    /// E. With `poisson_ratio` it selects Hertz's law with K = E/(2(1 − ν²)), and with friction `mindlin`, at a
    /// `kt_ratio` of 2(1 − ν)/(2 − ν).
    pub youngs_modulus: Option<f64>,
    /// ν.
    pub poisson_ratio: Option<f64>,
    /// Gives the masses, in place of `mass`. In 2D it is a mass per area.
    pub density: Option<f64>,
    /// D: 1.
    pub diameter: Option<f64>,
    /// G: 1.4.
    pub size_ratio: f64,
    /// How the diameters are drawn: two sizes, D and G·D.
    pub distribution: Distribution,
    /// The share of a binary mixture's grains that have diameter D, rounded down: 0.5.
    pub number_fraction: f64,
    /// The standard deviation of log-normal diameters over their mean: 0.2.
    pub polydispersity: f64,
    /// Under [`Distribution::Power`], the density of diameters falls with this power of them: 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_exponent: Option<f64>,
    /// The diameter of every grain, in place of a distribution. N is then their number, and D their median.
    pub diameters: Option<Vec<f64>>,
    /// A text file of such diameters: one a row, or a table with a column `diameter` or `radius`.
    pub diameters_file: Option<PathBuf>,
    /// A text file of a sieve analysis by mass, which the N grains follow. Sizes with a unit become metres.
    pub sieve: Option<PathBuf>,
    /// Its columns of sizes and of amounts, by name or counted from 1, where the header does not tell.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "lenient::columns")]
    pub sieve_columns: Option<Vec<String>>,
    /// What its amounts are, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sieve_kind: Option<SieveKind>,
    /// The unit of its sizes, likewise: `nm`, `um`, `mm`, `cm`, `m`, `in`, or `mesh` for the numbers of ASTM E11.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sieve_unit: Option<String>,
    /// Cuts the sieve curve below this diameter. Unasked, only a tail beyond the limit on the size ratio is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smallest: Option<f64>,
    /// Cuts it above this diameter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest: Option<f64>,
    /// A sieve curve itself: pairs of a size and the percentage of the mass that passes it.
    pub sieve_curve: Option<Vec<Vec<f64>>>,
    /// The proportions of the sides, one number for each axis. `None` is a square or a cube.
    pub aspect: Option<Vec<f64>>,
    /// Which of x, y and z end in walls: none. In a file, letters such as `"x"` or `"x,y"`.
    #[serde(with = "lenient::axes")]
    pub walls: [bool; 3],
    /// The sides that keep a given length, whatever `aspect` says: none.
    pub fixed_sides: FixedSides,
    /// Lets each free side move on its own, until their normal stresses are equal: off.
    pub independent_sides: bool,
    /// Lets the sides and the tilts move, until the stress is isotropic and the packing stable to every shear: off.
    pub shear_stabilized: bool,
    /// M, the mass of every grain: 1.
    pub mass: Option<f64>,
    /// Makes masses proportional to volume, M being that of a grain of diameter 1: off.
    pub mass_by_volume: Option<bool>,
    /// The normal force law: Hooke's.
    pub law: Option<Law>,
    /// α of the harmonic law, U = (K/α)(δ/σ)^α: 2. It may be 2.5, 3, 3.5 or 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exponent: Option<f64>,
    /// The Coulomb coefficient μ: 0, which is frictionless. In a file, `true` means 0.5.
    #[serde(deserialize_with = "lenient::friction")]
    pub friction: f64,
    /// Kt/K: 1/3.
    pub kt_ratio: Option<f64>,
    /// Makes the tangential stiffness `kt_ratio` times each contact's own normal stiffness: off.
    pub mindlin: Option<bool>,
    /// μ_r: a contact resists rolling with a torque of up to μ_r R\* f. 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_friction: Option<f64>,
    /// μ_w: the same for twisting, in 3D. 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twisting_friction: Option<f64>,
    /// The stiffness against rolling over the tangential one: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_ratio: Option<f64>,
    /// The same against twisting: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twisting_ratio: Option<f64>,
    /// μ between a grain and a wall: 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_friction: Option<f64>,
    /// e, the share of its speed with which a collision rebounds, in pouring and in flow: 1, or 0.5 under gravity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restitution: Option<f64>,
    /// Puts the grains in a cylinder about z, of which only the length changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tube_diameter: Option<f64>,
    /// g, along minus the last axis. The grains are then poured onto a floor, and there is no target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gravity: Option<f64>,
    /// Up to 16 kinds of grain, each with its own sizes and constants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub materials: Vec<Material>,
    /// What holds between two of those, in place of the rules of mixing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<MaterialPair>,
    /// γn, a rate: adds a force −γn (M/2) × the normal relative velocity at each contact. 0.
    pub gamma_normal: f64,
    /// γt: the same for the slip velocity at a frictional contact. 0.
    pub gamma_tangential: f64,
    /// I = ε̇ d √(ρ/p), the highest rate at which frictional grains are compressed to a pressure: 0.01.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inertial_number: Option<f64>,
    /// Also writes GranE's `_FricState` file of a frictional packing: off.
    pub save_friction_state: bool,
    /// `None` is `Verlet` with friction. Without, it is `Anneal` from 10,000 grains on, and `Quench` below that or
    /// at a `packing_fraction`.
    pub protocol: Option<Protocol>,
    /// Whether a quench steps the pressure down from P = 0.01 D, which is faster and ends slightly denser: on.
    pub descent: bool,
    /// How often [`Protocol::Swap`] deals the sizes anew: 300. More rounds give a more stable packing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub swap_rounds: Option<u32>,
    /// The residual to reach. `None` is 1e-8, or 1e-5 with friction, raised where f64 coordinates cannot express that.
    pub tol: Option<f64>,
    /// The run fails when it has taken this many steps: 20,000,000.
    #[serde(deserialize_with = "lenient::count")]
    pub max_steps: u64,
    /// The engine: chosen by rule.
    pub backend: Backend,
    /// A GPU, by its index in [`adapters`](crate::adapters) or by part of its name. `None` is the first.
    pub adapter: Option<String>,
    /// `None` is one for each core. The result does not depend on it.
    pub threads: Option<usize>,
    /// The folder for the result: `junkyard`.
    pub out: PathBuf,
    /// The format of the result and of its tiling: `.mat`.
    pub format: OutputFormat,
    /// Makes the packing even if a file of its name exists, and replaces that file: off.
    pub force: bool,
    /// The least time between two periodic checkpoints: 60 s. One is also left whenever a run stops early.
    pub checkpoint_seconds: f64,
    /// Shows the run in a window, or without a display in `<name>_live.png`: off.
    pub plot: bool,
    /// Records the run as `<name>.gif`: off.
    pub animation: bool,
    /// Also saves the packing repeated this many times along each axis, in a `_Tiled` file.
    pub tile: Option<Vec<usize>>,
    /// Also saves the packing with its radii shrunk until none overlap, in a `_NoOverlap` file: off.
    pub no_overlap: bool,
    /// The least distance between the surfaces in that file: 0.
    pub gap: f64,
    /// Also deforms the packing, into a `_Deformed` file and its table: not at all.
    pub deform: Deformation,
    /// Also saves the eigenvalues and eigenvectors of H, in the packing's file and in its tiling's: off.
    pub eig: bool,
    /// Leaves the prestress out of that H, as GranE does: off.
    pub unstressed: bool,
    /// Contact files during the run, and quantities for the thermo log.
    pub contact_analysis: ContactAnalysis,
    /// The log `<name>_thermo.csv`. Choosing a quantity in `contact_analysis` makes its default interval 1000.
    pub thermo: Cadence,
    /// The frames of `<name>_trajectory.dump`, a LAMMPS dump with a column `coordination`.
    pub trajectory: Cadence,
    /// Once the settings have been resolved, what the user should hear of that.
    #[serde(skip)]
    pub(crate) resolution: Option<Resolution>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Resolution {
    warnings: Vec<Message>,
    /// If there are too few grains to follow the sieve curve.
    shortage: Option<Message>,
    mixture: Option<Arc<Mixture>>,
}

impl Config {
    pub(crate) fn is_frictional(&self) -> bool {
        self.highest_friction() > 0.0
    }

    /// Of any contact, those with walls included.
    pub(crate) fn highest_friction(&self) -> f64 {
        let of_materials = self.materials.iter().map(|material| material.friction.unwrap_or(self.friction));
        let of_pairs = self.pairs.iter().filter_map(|pair| pair.friction);
        let own = self.materials.is_empty().then_some(self.friction);
        of_materials.chain(of_pairs).chain(own).chain(self.wall_friction).fold(0.0, f64::max)
    }

    /// `None` is a packing fraction, or a bed.
    pub(crate) fn target(&self) -> Option<Target> {
        // With the digits that the file's name shows.
        let default = || Rounded::new(DEFAULT_PRESSURE * self.law().pressure_unit(self.diameter()), 5).value;
        let pressure = self.pressure.or_else(|| (self.packing_fraction.is_none() && !self.is_bed()).then(default));
        self.virial_pressure.map(Target::VirialPressure).or(pressure.map(Target::Pressure))
    }

    /// The same settings with all that files, a sieve curve and the material imply filled in.
    pub(crate) fn resolved(&self) -> Result<Cow<'_, Self>> {
        if self.resolution.is_some() {
            return Ok(Cow::Borrowed(self));
        }
        require!(matches!(self.dim, 2 | 3), format!("dim is {}", self.dim), "give 2 or 3");
        let mut config = Self { exponent: self.checked_law()?.stated_exponent(), ..self.clone() };
        config.resolve_container()?;
        config.resolution = Some(if config.materials.is_empty() {
            config.resolve_material()?;
            config.resolve_sizes()?
        } else {
            config.resolve_mixture()?
        });
        Ok(Cow::Owned(config))
    }

    fn resolution(&self) -> Resolution {
        self.resolution.clone().unwrap_or_default()
    }

    pub(crate) fn chosen_protocol(&self) -> Protocol {
        if self.anneals_by_default() {
            Protocol::Anneal
        } else {
            Protocol::chosen(self.protocol, self.is_frictional() || self.is_bed())
        }
    }

    /// To turn the descent off is to ask for a quench.
    pub(crate) fn anneals_by_default(&self) -> bool {
        let is_open = self.protocol.is_none() && self.packing_fraction.is_none() && !self.is_bed();
        is_open && !self.is_frictional() && self.descent && self.n() >= ANNEAL_FROM_GRAINS
    }

    pub(crate) fn model(&self) -> Model {
        if let Some(mixture) = self.mixture() {
            return mixture.model;
        }
        let tangential = || {
            if self.mindlin() {
                return Tangential::Mindlin(self.kt_ratio());
            }
            let diameter =
                self.diameters.as_ref().map_or(self.diameter(), |list| customary_diameter(list.iter().copied()));
            Tangential::from_ratio(self.kt_ratio(), self.law(), self.stiffness(), diameter)
        };
        let model = self.model_with(tangential());
        Model { friction: model.friction.filter(|_| self.is_frictional()), ..model }
    }

    /// With a friction even if all of its coefficients are 0.
    fn model_with(&self, tangential: Tangential) -> Model {
        let friction = Friction {
            coefficient: self.friction,
            tangential,
            rolling: self.rolling_friction.unwrap_or(0.0),
            twisting: self.twisting_friction.unwrap_or(0.0),
            rolling_ratio: self.rolling_ratio.unwrap_or(1.0),
            twisting_ratio: self.twisting_ratio.unwrap_or(1.0),
            wall: self.wall_friction.unwrap_or(0.0),
        };
        Model {
            law: self.law(),
            stiffness: self.stiffness(),
            friction: Some(friction),
            restitution: self.restitution.unwrap_or(1.0),
        }
    }
}
