//! The engines that move grains, and the one interface to them. Everything here is in reduced units.
//!
//! Both engines compute in f32 on displacements from an *anchor*: a state known to f64 precision, at which the
//! neighbour list was built and the net forces were summed. `docs/architecture.md` derives the kernel.

mod conjugate;
mod cpu;
mod finisher;
mod gpu;
mod order;
mod select;
mod state;
mod stepper;
#[cfg(test)]
mod tests;

pub(crate) use conjugate::SearchLine;
#[cfg(test)]
pub(crate) use gpu::tests::losable;
pub use gpu::{Adapter, adapters};
pub use select::Backend;
pub(crate) use select::{EngineRequest, GPU_FROM_GRAINS, Opened, Pool, require_memory, thread_count};
pub(crate) use state::State;
pub(crate) use stepper::{Stepper, StepperState};

use crate::error::{Error, Result};
use crate::model::space::{Space, Strain, Vector};

/// Net forces are multiplied by this before they are squared, or those of a nearly balanced packing at low pressure
/// would underflow f32.
const FORCE_GAIN: f32 = 16_777_216.0;

pub(crate) trait Engine: Send {
    /// Takes a state as the anchor, and lists the pairs within `skin` of touching.
    fn load(&mut self, state: State, skin: f64) -> Result<()>;

    /// The current state, for which it gives up its own memory. A load must follow.
    fn unload(&mut self) -> Result<State>;

    /// The current state. Taking it changes nothing.
    fn snapshot(&mut self) -> Result<State>;

    /// Makes the current state the anchor and rebuilds the list.
    fn anchor(&mut self, anchoring: &Anchoring) -> Result<()>;

    /// Takes up to `steps` steps, stopping when the list may miss a contact.
    fn advance(&mut self, motion: &Motion, steps: u32) -> Result<Outcome>;

    /// The steps after which it pays to sort the grains on the host and load them again.
    fn steps_between_loads(&self) -> u64;

    /// What the work so far has cost, and what a step on the current list moves.
    fn usage(&mut self) -> Usage;

    /// The bytes read and written per second by a plain copy in the engine's memory.
    fn copy_bandwidth(&mut self) -> Result<f64>;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub slots_per_grain: f64,
    /// Bytes read and written for a grain in one step, if what its neighbours hold is found in a cache.
    pub verlet_bytes: f64,
    pub minimiser_bytes: f64,
    pub traffic: Traffic,
}

/// Running totals of the exchange with a device.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub dispatches: u64,
    pub round_trips: u64,
    /// To the device and from it.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchoring {
    pub skin: f64,
    /// Multiplies the box and all positions, axis by axis.
    pub scale: Vector,
    /// Whether the anchor's net forces must be as good as f64's. An f32 sum is wrong by 1e-7 of a contact force.
    pub exact: bool,
}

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
    /// b in the force −b v. Spins decay at the same rate as velocities.
    pub drag: f64,
    /// α in the further force −α m v, which slows grains of every mass alike.
    pub braking: f64,
    /// Force per relative velocity at a contact.
    pub normal_dashpot: f64,
    pub tangential_dashpot: f64,
    /// Whether a grain that touches nothing stops at once.
    pub stop_free_grains: bool,
    /// The rate at which the box and all positions stretch along each axis.
    pub strain_rate: Strain,
}

/// Conjugate gradients on U + pV.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Minimisation {
    pub pressure: f64,
    /// The sides that may change. With none, the box is frozen.
    pub free_axes: [bool; 3],
    /// Whether each free side moves on its own, or all in proportion.
    pub independent: bool,
    /// Whether to forget the search direction first, as is needed whenever the function changes.
    pub restart: bool,
}

pub(crate) enum Outcome {
    Done(Thermo),
    /// The list went stale after this many steps.
    Stale(u32),
}

/// Sums over the current state, to f32 accuracy. Only `virial` and the net forces include the walls.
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
    pub kinetic_energy: f64,
    /// Σ |net force|².
    pub net_force_squares: f64,
    pub largest_force: f64,
    /// The largest net torque over radius.
    pub largest_torque: f64,
    /// The largest displacement since the anchor.
    pub travel: f64,
}

impl Thermo {
    /// From sums over grains, which count each contact twice, and maxima of squares, in the order of the kernels.
    fn from_kernel(space: Space, grains: usize, sums: [f64; 9], peaks: [f64; 3]) -> Self {
        let [contacts, force_sum, work, kinetic_energy, net_force_squares, virial @ .., pair_virial] = sums;
        let gain = f64::from(FORCE_GAIN);
        Self {
            space,
            grains,
            contacts: contacts / 2.0,
            force_sum: force_sum / 2.0,
            work: work / 2.0,
            pair_virial: pair_virial / 2.0,
            virial: Vector::from(virial) / 2.0,
            kinetic_energy,
            net_force_squares: net_force_squares / (gain * gain),
            largest_force: peaks[0].sqrt() / gain,
            largest_torque: peaks[1].sqrt() / gain,
            travel: peaks[2].sqrt(),
        }
    }

    pub fn virial_pressure(&self) -> f64 {
        self.pair_virial / (self.space.dim as f64 * self.space.volume())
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

    fn typical_force(&self) -> f64 {
        (self.net_force_squares / self.grains as f64).sqrt()
    }

    fn over_mean_force(&self, force: f64) -> f64 {
        if self.force_sum > 0.0 { force * self.contacts / self.force_sum } else { f64::INFINITY }
    }

    /// Maxima may swallow a NaN, but sums keep it.
    fn is_finite(&self) -> bool {
        (self.net_force_squares + self.kinetic_energy + self.work + self.space.volume()).is_finite()
    }
}

/// How far any grain may move from the anchor before an unlisted pair could touch. A shrinking box uses up skin too.
fn travel_limit(skin: f64, largest_diameter: f64, strain: &Strain) -> f64 {
    (skin - strain.shrinkage() * (largest_diameter + skin)) / 2.0
}

/// The stepper fills in the number of steps.
fn unstable() -> Error {
    let reason = "the motion became unstable: a force is not a number, or a grain crosses a fifth of a diameter in \
                  one step; look for extreme overlaps or settings";
    Error::NotConverged { steps: 0, reason: reason.into() }
}
