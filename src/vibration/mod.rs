//! Small motions of the backbone about its balance: matrices, modes, the density of states, moduli and waves.

mod complex_moduli;
mod damped;
mod density;
mod footprint;
mod modes;
mod moduli;
mod oscillation;
mod solver;
mod terms;
mod waves;

pub use self::complex_moduli::ComplexModuli;
pub use self::damped::DampedModes;
pub use self::density::DensityOfStates;
pub(crate) use self::footprint::{dense_bytes, sparse_bytes};
pub use self::modes::Modes;
pub(crate) use self::modes::require_dense_fits;
pub use self::moduli::{ElasticTensor, Moduli};
pub use self::oscillation::Oscillation;
pub use self::solver::{Method, SolverOptions};
pub use self::waves::{FarEnd, Polarization, Profile, Wave, WaveOptions};

use self::terms::Terms;
use crate::analysis::rattlers::{CleanOptions, clean_rats};
use crate::error::{Result, require, require_not_negative, require_unit};
use crate::linear::SparseMatrix;
use crate::message::Message;
use crate::model::grain::{freedoms_per_grain, inertia_factor};
use crate::model::packing::Packing;
use crate::model::record::{Record, no_masses};
use crate::model::tolerance::attainable_tolerance;
use crate::support::memory;

/// Which harmonic approximation a [`Vibrations`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct VibrationOptions {
    /// Leaves out the prestress, the term −(f/r)(du² − dn²), as GranE does: off.
    pub unstressed: bool,
    /// Gives no tangential stiffness to contacts within 1e-6 of the Coulomb limit: off, so all contacts stick.
    pub free_sliding: bool,
    /// GranE's wall springs: K on every axis, for each grain at a wall or, in a periodic box, at an x face. Off.
    pub grane_walls: bool,
    /// Leaves out grains whose contacts all carry less than this share of the mean normal force: 0.
    pub min_force: f64,
}

/// The equation M ẍ + Γ ẋ + H x = 0 of a packing's backbone.
///
/// Degrees of freedom run grain by grain: d translations, and then with friction the 1 or 3 angles of rotation.
///
/// ```
/// use grainpack::{Config, VibrationOptions, Vibrations};
/// let packed = grainpack::jam(&Config::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// let vibrations = Vibrations::new(&packed.record, &VibrationOptions::default())?;
/// let modes = vibrations.lowest_modes(5, &Default::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// assert_eq!((modes.n_zero, modes.n_negative), (2, 0));
/// assert!(vibrations.moduli(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.bulk > 0.0);
/// # Ok::<(), grainpack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Vibrations {
    backbone: Packing,
    grains: Vec<usize>,
    options: VibrationOptions,
    hessian: SparseMatrix,
    masses: Vec<f64>,
    coordination: f64,
    virial_pressure: f64,
    /// The mass of all grains over the volume.
    density: f64,
    /// √(k_n/m) of the mean contact and the mean grain.
    typical_frequency: f64,
    /// Over all grains.
    mean_mass: f64,
    mean_diameter: f64,
    lacks_masses: bool,
    warnings: Vec<Message>,
}

/// A residual this many times the tolerance gets a warning. Other codes stop just short of our own tolerance.
const UNBALANCED: f64 = 10.0;

impl Vibrations {
    /// Removes the rattlers, and assembles H and M.
    pub fn new(record: &Record, options: &VibrationOptions) -> Result<Self> {
        require_unit("mass", record.masses.scale())?;
        let mut examined = record.examine()?;
        if options.min_force != 0.0 {
            let min_contacts = Some(examined.backbone.min_contacts);
            let rule = CleanOptions { min_contacts, min_force: options.min_force, ..CleanOptions::default() };
            examined.backbone = clean_rats(&record.packing, &rule)?;
        }
        let backbone = examined.backbone.extract(&record.packing)?;
        require!(
            examined.backbone.contacts > 0,
            "no grain is left without the rattlers, so there is nothing to vibrate",
            "check the box, walls and sizes"
        );
        let dim = backbone.space.dim;
        let friction = backbone.model.friction.is_some();
        let bytes =
            footprint::matrix_bytes(backbone.len(), examined.backbone.contacts, freedoms_per_grain(dim, friction));
        memory::require(bytes, &format!("the Hessian of {} grains", backbone.len()), |_| "use fewer grains".into())?;
        let mut warnings: Vec<Message> = Vec::new();
        let residual = examined.summary.force_residual.max(examined.summary.torque_residual);
        if residual > UNBALANCED * attainable_tolerance(&examined.network) {
            warnings.push(format!("the packing is not balanced (residual {residual:.1e}), so its modes and moduli are rough; `relax` it first").into());
        }
        if friction {
            warnings.push("frictional contacts are taken as stuck springs, which is an approximation".into());
        }
        let grain_masses: Vec<f64> = record.grain_masses().collect();
        let freedoms = |grain: usize| {
            let mass = grain_masses[grain];
            let radius = record.packing.radii[grain];
            (0..freedoms_per_grain(dim, friction))
                .map(move |freedom| mass * if freedom < dim { 1.0 } else { inertia_factor(dim) * radius * radius })
        };
        let total_mass: f64 = grain_masses.iter().sum();
        let terms = Terms::new(&backbone, options)?;
        Ok(Self {
            hessian: terms.assemble(|term| term.stiffness),
            typical_frequency: (terms.mean_normal_stiffness() * record.packing.len() as f64 / total_mass).sqrt(),
            masses: examined.backbone.grains().flat_map(freedoms).collect(),
            density: total_mass / backbone.space.volume(),
            grains: examined.backbone.grains().collect(),
            coordination: examined.backbone.coordination(),
            virial_pressure: examined.summary.virial_pressure,
            mean_mass: total_mass / record.packing.len() as f64,
            mean_diameter: crate::model::neighbors::mean_diameter(&record.packing.radii),
            lacks_masses: record.lacks_masses(),
            options: *options,
            backbone,
            warnings,
        })
    }

    /// Doubts that the user should see, such as a packing out of balance.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// Fails for a material without a density, of which only the moduli are known.
    #[doc(hidden)]
    pub fn require_masses(&self) -> Result<()> {
        if self.lacks_masses { Err(no_masses()) } else { Ok(()) }
    }

    /// The index in the packing of each backbone grain.
    pub fn grains(&self) -> &[usize] {
        &self.grains
    }

    /// The options that it was made with.
    pub fn options(&self) -> &VibrationOptions {
        &self.options
    }

    /// H.
    pub fn hessian(&self) -> &SparseMatrix {
        &self.hessian
    }

    /// The diagonal of M: masses, and moments of inertia.
    pub fn masses(&self) -> &[f64] {
        &self.masses
    }

    /// Γ, for contact dashpots of `gamma`, a mass per time.
    ///
    /// Without friction they resist all relative motion. With it they resist normal motion, and `gamma_tangential`,
    /// which defaults to `gamma`, resists slip.
    pub fn damping(&self, gamma: f64, gamma_tangential: Option<f64>) -> Result<SparseMatrix> {
        let gamma_tangential = gamma_tangential.unwrap_or(gamma);
        require_not_negative("the damping", gamma)?;
        require_not_negative("the tangential damping", gamma_tangential)?;
        memory::require(footprint::entry_bytes(self.hessian.values().len()), "the damping matrix", |_| {
            "use fewer grains".into()
        })?;
        Ok(self.terms()?.assemble(|term| term.damping[0] * gamma + term.damping[1] * gamma_tangential))
    }

    pub(crate) fn freedoms_per_grain(&self) -> usize {
        self.masses.len() / self.grains.len()
    }

    fn terms(&self) -> Result<Terms<'_>> {
        Terms::new(&self.backbone, &self.options)
    }

    /// M^-1/2 H M^-1/2, in units of the typical frequency squared, so that no solver sees the user's units.
    fn dynamical_matrix(&self) -> SparseMatrix {
        self.hessian.clone().mass_weighted(&self.masses, self.typical_frequency.powi(2))
    }
}
