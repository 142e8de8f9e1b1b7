//! The engines that move grains, and the one interface to them. Everything here is in reduced units.
//!
//! Both engines compute in f32 on displacements from an *anchor*: a state known to f64 precision, at which the
//! neighbour list was built and the net forces were summed. `docs/architecture.md` derives the kernel.

mod arithmetic;
mod bath;
mod conjugate;
mod contact;
mod cpu;
mod f64_engine;
mod forcing;
mod gpu;
mod image_counters;
mod mass_scaling;
mod motion;
mod multilevel;
mod observables;
mod order;
mod precision;
mod select;
mod skin;
mod state;
mod stepper;
#[cfg(test)]
mod tests;
mod thermo;
mod thermostat;
pub(crate) mod trials;

pub(crate) use bath::Bath;
pub(crate) use conjugate::SearchLine;
pub(crate) use forcing::Forcing;
#[cfg(test)]
pub(crate) use gpu::tests::{cramped, damaged, losable};
pub use gpu::{Adapter, adapters};
pub(crate) use mass_scaling::{DASHPOT_TIME, KEPT_MASS, MASS_PER_STIFFNESS, WEIGHTLESS};
pub(crate) use motion::{Dynamics, Minimisation, Motion};
pub(crate) use observables::Observables;
pub(crate) use select::{EngineRequest, Opened, gpu_host_bytes, require_memory, run_bytes};
pub(crate) use state::{Rates, State};
pub(crate) use stepper::{Stepper, StepperState};
pub(crate) use thermo::Thermo;
pub(crate) use thermostat::Thermostat;

use crate::error::{Error, Result, problem};
pub use crate::gpu::Backend;
pub(crate) use crate::gpu::GPU_FROM_GRAINS;
use crate::gpu::Traffic;
use crate::model::space::{Affine, Space, Strain};
pub(crate) use crate::support::threads::{Pool, thread_count};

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

    /// Takes up to `steps` steps, stopping when the list may miss a contact. Noise depends on a step's number.
    fn advance(&mut self, motion: &Motion, first_step: u64, steps: u32) -> Result<Outcome>;

    /// The same, but it may leave out the thermo.
    fn coast(&mut self, motion: &Motion, first_step: u64, steps: u32) -> Result<Outcome> {
        self.advance(motion, first_step, steps)
    }

    /// The mean of the rates before and after the last Verlet step, or those that were set since.
    fn whole_step_rates(&mut self) -> Result<Rates>;

    /// Replaces the rates, which needs no new list.
    fn set_rates(&mut self, rates: &Rates) -> Result<()>;

    /// After a Verlet step or [`set_rates`](Self::set_rates). Taking it changes nothing. With the dynamics of that step, the stress
    /// is the whole one: it counts their dashpots and the grains' momentum too.
    fn observables(&mut self, moving: Option<&Dynamics>) -> Result<Observables>;

    /// The steps after which it pays to sort the grains on the host and load them again.
    fn steps_between_loads(&self) -> u64;

    /// About how many steps take as long as a rebuild.
    fn steps_per_rebuild(&self) -> f64;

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

#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchoring<'a> {
    pub skin: f64,
    /// A small move for each grain, or none at all.
    pub nudges: &'a [[f32; 3]],
    /// For the box and all positions, after those moves.
    pub map: Affine,
    /// Whether the anchor's net forces must be as good as f64's. An f32 sum is wrong by 1e-7 of a contact force.
    pub exact: bool,
}

#[expect(clippy::large_enum_variant, reason = "it is returned once a batch, and never stored")]
pub(crate) enum Outcome {
    Done(Thermo),
    /// Done, without a thermo.
    Coasted,
    /// The list went stale after this many steps.
    Stale(u32),
}

/// How far any grain may move from the anchor before an unlisted pair could touch. A shrinking box uses up skin too.
fn travel_limit(skin: f64, largest_diameter: f64, strain: &Strain) -> f64 {
    (skin - strain.shrinkage() * (largest_diameter + skin)) / 2.0
}

/// The stepper fills in the number of steps.
pub(crate) fn unstable() -> Error {
    let reason = problem!(
        "the motion became unstable: a force is not a number, or a grain crosses a fifth of a diameter in one step",
        "look for extreme overlaps or settings"
    );
    Error::NotConverged { steps: 0, reason }
}

/// Fails if a grain would touch its own image. The stepper fills in the number of steps.
fn require_room(space: &Space, largest_diameter: f64) -> Result<()> {
    space.require_room(largest_diameter).map_err(|_| Error::NotConverged {
        steps: 0,
        reason: problem!("the box shrinks below the size of a grain", "use more grains"),
    })
}
