//! The two ways in which an engine moves the grains.

use super::{Bath, Thermostat};
use crate::model::space::Strain;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Motion {
    Verlet(Dynamics),
    Minimise(Minimisation),
}

impl Motion {
    /// The motion that carries on from this one.
    pub fn continued(self) -> Self {
        if let Self::Minimise(minimisation) = self {
            Self::Minimise(Minimisation { restart: false, ..minimisation })
        } else {
            self
        }
    }
}

/// Velocity Verlet in its leapfrog form: drift, then forces from the half-step velocities, then a kick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Dynamics {
    pub time_step: f64,
    /// By how much the kick outlasts the drift. Without a drift, it takes velocities from a whole step to a half.
    pub extra_kick: f64,
    /// b in the force −b v. Spins decay at the same rate as velocities.
    pub drag: f64,
    /// α in the further force −α m v, which slows grains of every mass alike.
    pub braking: f64,
    /// Force per relative velocity at a contact.
    pub normal_dashpot: f64,
    /// The same against slip. It does not turn frictionless grains.
    pub tangential_dashpot: f64,
    /// Whether a grain that touches nothing stops at once.
    pub stop_free_grains: bool,
    /// The rate at which the box and all positions are strained.
    pub strain_rate: Strain,
    /// With scaled masses, the most for any grain's speed beyond the affine flow. 0 is no limit.
    pub speed_limit: f64,
    /// Scales the masses, among contacts whose typical overlap is this share of the diameter. The time step must then
    /// be at most 1, and the dashpots above count in each contact's k_n. See `mass_scaling.rs`.
    pub mass_scaling: Option<f64>,
    /// Whether the model's restitution acts, and a strain rate enters by SLLOD's equations. Otherwise the affine flow is
    /// that at each grain's anchor, which will do for a slow one.
    pub is_physical: bool,
    /// With noise, the grains need their labels.
    pub thermostat: Thermostat,
}

impl Dynamics {
    /// The rate at which the affine flow changes displacements and velocities, if it does.
    pub(super) fn advection(&self) -> Option<Strain> {
        Some(self.strain_rate).filter(|&rate| self.is_physical && rate != Strain::ZERO)
    }

    /// The strain since the anchor, one step after this one.
    pub(super) fn strain_after(&self, strain: Strain) -> Strain {
        let step = self.strain_rate * self.time_step;
        if self.is_physical { strain.followed_by(&step) } else { strain + step }
    }
}

/// Conjugate gradients on U + pV, or in a bath, Langevin dynamics on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Minimisation {
    pub pressure: f64,
    /// The sides that may change. With none, the box is frozen.
    pub free_axes: [bool; 3],
    /// Whether each free side moves on its own, or all in proportion.
    pub independent: bool,
    /// Whether the tilts may change too.
    pub free_tilts: bool,
    /// By what share the load on each independent side exceeds the pressure.
    pub load_excess: [f64; 3],
    /// Whether to forget the search direction first, as is needed whenever the function changes.
    pub restart: bool,
    /// Whether forces are divided by the masses, and clusters of grains are moved as wholes too.
    pub preconditioned: bool,
    pub bath: Option<Bath>,
}
