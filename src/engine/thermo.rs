//! The thermo output of an engine: what it reports after a batch of steps.

use super::FORCE_GAIN;
use crate::model::space::{Space, Vector};

/// Sums over the current state, to f32 accuracy. Only the virials of stress and stiffness, and the net forces, include
/// the walls.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thermo {
    pub space: Space,
    pub grains: usize,
    pub contacts: f64,
    pub force_sum: f64,
    /// Σ f δ.
    pub work: f64,
    /// Σ f r.
    pub pair_virial: f64,
    /// The normal stress on each axis times the volume: Σ (force on j)_a s_a, and for a wall its force times the
    /// distance to the centre.
    pub virial: Vector,
    /// The same for σ_xy, σ_xz and σ_yz.
    pub shear_virial: Vector,
    /// Σ max(k_n, k_t) s_a², which bounds how fast `virial` rises with an affine strain.
    pub stiffness_virial: Vector,
    pub kinetic_energy: f64,
    /// Σ |net force|².
    pub net_force_squares: f64,
    pub largest_force: f64,
    /// The largest net torque over radius.
    pub largest_torque: f64,
    /// The largest displacement since the anchor.
    pub travel: f64,
    /// Of a grain, or 0 without gravity. Residuals are shares of this where it exceeds the mean contact force.
    pub mean_weight: f64,
    /// That of the [makeup](crate::model::makeup::Makeup::stiffest_pair).
    pub stiffest_pair: f64,
}

impl Thermo {
    pub(super) fn from_sums(space: Space, grains: usize, sums: Sums) -> Self {
        let gain = f64::from(FORCE_GAIN);
        Self {
            space,
            grains,
            contacts: sums.contacts / 2.0,
            force_sum: sums.force_sum / 2.0,
            work: sums.work / 2.0,
            pair_virial: sums.pair_virial / 2.0,
            virial: sums.virial / 2.0,
            shear_virial: sums.shear_virial / 2.0,
            stiffness_virial: sums.stiffness_virial / 2.0,
            kinetic_energy: sums.kinetic_energy,
            net_force_squares: sums.net_force_squares / (gain * gain),
            largest_force: sums.largest_force_squared.sqrt() / gain,
            largest_torque: sums.largest_torque_squared.sqrt() / gain,
            travel: sums.travel_squared.sqrt(),
            mean_weight: 0.0,
            stiffest_pair: 1.0,
        }
    }

    pub fn virial_pressure(&self) -> f64 {
        let virial = if self.space.has_walls() { self.virial.sum() } else { self.pair_virial };
        virial / (self.space.dim as f64 * self.space.volume())
    }

    pub fn normal_stresses(&self) -> Vector {
        self.virial / self.space.volume()
    }

    /// The overlap over the distance, averaged with the weight of the forces; 0 without contacts.
    pub fn strain(&self) -> f64 {
        if self.pair_virial > 0.0 { self.work / self.pair_virial } else { 0.0 }
    }

    /// The larger of the force and torque residuals; infinite without contacts.
    pub fn residual(&self) -> f64 {
        self.over_mean_force(self.largest_force.max(self.largest_torque))
    }

    /// The root-mean-square net force over the mean contact force; infinite without contacts.
    pub fn typical_residual(&self) -> f64 {
        self.over_mean_force(self.typical_force())
    }

    /// That of which the residuals are shares.
    pub fn force_scale(&self) -> f64 {
        self.over_mean_force(1.0).recip()
    }

    pub(super) fn typical_force(&self) -> f64 {
        (self.net_force_squares / self.grains as f64).sqrt()
    }

    fn over_mean_force(&self, force: f64) -> f64 {
        let over_contacts = if self.force_sum > 0.0 { force * self.contacts / self.force_sum } else { f64::INFINITY };
        if self.mean_weight > 0.0 { over_contacts.min(force / self.mean_weight) } else { over_contacts }
    }

    /// Maxima may swallow a NaN, but sums keep it.
    pub(super) fn is_finite(&self) -> bool {
        (self.net_force_squares + self.kinetic_energy + self.work + self.space.volume()).is_finite()
    }
}

/// What the kernels add up over grains, and so count twice for each contact. Net forces and torques are multiplied by
/// [`FORCE_GAIN`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub contacts: f64,
    pub force_sum: f64,
    pub work: f64,
    pub kinetic_energy: f64,
    pub net_force_squares: f64,
    pub virial: Vector,
    pub shear_virial: Vector,
    pub stiffness_virial: Vector,
    pub largest_force_squared: f64,
    pub largest_torque_squared: f64,
    pub travel_squared: f64,
    pub pair_virial: f64,
}

impl Sums {
    /// Over the grains of both.
    pub fn combined(self, other: Self) -> Self {
        Self {
            contacts: self.contacts + other.contacts,
            force_sum: self.force_sum + other.force_sum,
            work: self.work + other.work,
            kinetic_energy: self.kinetic_energy + other.kinetic_energy,
            net_force_squares: self.net_force_squares + other.net_force_squares,
            virial: self.virial + other.virial,
            shear_virial: self.shear_virial + other.shear_virial,
            stiffness_virial: self.stiffness_virial + other.stiffness_virial,
            largest_force_squared: self.largest_force_squared.max(other.largest_force_squared),
            largest_torque_squared: self.largest_torque_squared.max(other.largest_torque_squared),
            travel_squared: self.travel_squared.max(other.travel_squared),
            pair_virial: self.pair_virial + other.pair_virial,
        }
    }
}
