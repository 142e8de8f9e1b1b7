//! The one owner of grains on an engine. `pack`, `relax`, `deform` and `Simulation` all strain, step and balance them
//! here.
//!
//! States, maps and dynamics are in reduced units, and packings in the user's.

mod audience;
mod balancing;
mod stragglers;

use std::sync::Arc;

pub(crate) use self::audience::Audience;
pub(crate) use self::balancing::{Balancing, Ending};

use crate::engine::{
    Backend, Dynamics, Forcing, Motion, Observables, Opened, Pool, Rates, State, Stepper, StepperState, Thermo,
};
use crate::error::Result;
use crate::model::packing::Packing;
use crate::model::space::{Affine, Space, Strain, Vector};
use crate::protocol::{BATCH, Frame};

/// The CPU engine takes the steps of so few grains on one thread, and waking another would cost more than a step.
const MOST_GRAINS_INLINE: usize = 1536;
/// A time step, in reduced units, so short that the grains stay where a strain puts them.
const INSTANT: f64 = 1e-12;

pub(crate) struct Driver {
    stepper: Stepper,
    pool: Arc<Pool>,
    /// Never `Auto`.
    pub backend: Backend,
    /// The name of the GPU engine's.
    pub adapter: Option<String>,
    pub frame: Frame,
    /// In the user's units. It acts from the next load on.
    pub forcing: Forcing,
    grains: usize,
    has_friction: bool,
}

impl Driver {
    /// It holds no grains yet.
    pub fn new(Opened { stepper, pool, backend, adapter, .. }: Opened, frame: Frame) -> Self {
        let forcing = Forcing::default();
        Self { stepper, pool: pool.into(), backend, adapter, frame, forcing, grains: 0, has_friction: false }
    }

    /// Runs work on the driver's threads. Its other calls do so themselves, but within this one they hand nothing over.
    pub fn on_threads<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> T + Send) -> T {
        self.pool.clone().install(|| work(self))
    }

    /// For the calls that a user may make at every step.
    fn quickly<T: Send>(&mut self, work: impl FnOnce(&mut Stepper) -> T + Send) -> T {
        let Self { stepper, pool, .. } = self;
        if self.grains <= MOST_GRAINS_INLINE { work(stepper) } else { pool.install(|| work(stepper)) }
    }

    pub fn stepping(&self) -> StepperState {
        self.stepper.stepping()
    }

    pub fn steps(&self) -> u64 {
        self.stepper.steps()
    }

    /// Counts on from the end of a batch, where loads fall due.
    pub fn align_to_batch(&mut self) {
        self.stepper.align_steps(BATCH);
    }

    /// Whether it holds a state, as it does not after an unload, or after some failures.
    pub fn is_loaded(&self) -> bool {
        self.stepper.is_loaded()
    }

    pub fn is_due_for_load(&self) -> bool {
        self.stepper.is_due_for_load()
    }

    /// What follows depends on these two and on the forcing alone.
    pub fn load(&mut self, stepping: StepperState, mut state: State) -> Result<()> {
        let unit = self.frame.units.force();
        let external_forces = self.forcing.external_forces.iter().map(|force| force / unit).collect();
        state.forcing = Forcing {
            pinned: self.forcing.pinned.clone(),
            external_forces,
            labels: self.forcing.labels.clone(),
            ..state.forcing
        };
        self.grains = state.packing.len();
        self.has_friction = state.packing.model.friction.is_some();
        self.on_threads(|driver| driver.stepper.resume(stepping, state))
    }

    /// A load must follow.
    pub fn unload(&mut self) -> Result<State> {
        self.on_threads(|driver| driver.stepper.unload())
    }

    /// Sorts the grains anew.
    pub fn reload(&mut self) -> Result<()> {
        let state = self.unload()?;
        self.load(self.stepping(), state)
    }

    pub fn snapshot(&mut self) -> Result<State> {
        self.quickly(Stepper::snapshot)
    }

    pub fn packing(&mut self) -> Result<Packing> {
        self.snapshot().map(|state| self.frame.restore(state.packing))
    }

    pub fn measure(&mut self) -> Result<Thermo> {
        self.quickly(Stepper::measure)
    }

    pub fn observables(&mut self, moving: Option<&Dynamics>) -> Result<Observables> {
        self.quickly(|stepper| stepper.observables(moving))
    }

    pub fn whole_step_rates(&mut self) -> Result<Rates> {
        self.quickly(Stepper::whole_step_rates)
    }

    pub fn set_rates(&mut self, rates: &Rates) -> Result<()> {
        self.quickly(|stepper| stepper.set_rates(rates))
    }

    /// From now on keeps track of these images of the centres in this reduced box. They are in the user's units.
    pub fn follow(&mut self, space: Space, unwrapped: Vec<Vector>) {
        let length = self.frame.units.length;
        self.stepper.follow(space, unwrapped.into_iter().map(|position| position / length).collect());
    }

    /// The images that are followed, in the user's units.
    pub fn unwrapped(&mut self) -> Result<Vec<Vector>> {
        let packing = self.snapshot()?.packing;
        Ok(self.stepper.unwrapped(&packing).into_iter().map(|position| position * self.frame.units.length).collect())
    }

    /// Takes so many steps, and reads the state after them.
    pub fn step(&mut self, dynamics: Dynamics, steps: u32) -> Result<Thermo> {
        self.quickly(|stepper| stepper.advance(Motion::Verlet(dynamics), steps))
    }

    /// The same steps, without the cost of the reading.
    pub fn coast(&mut self, dynamics: Dynamics, steps: u32) -> Result<()> {
        self.quickly(|stepper| stepper.coast(dynamics, steps))
    }

    /// After a batch of steps, with their reading.
    pub fn end_batch(&mut self, thermo: &Thermo) -> Result<()> {
        self.quickly(|stepper| stepper.match_precision(thermo))
    }

    /// Maps the box and all positions, which loads the tangential springs as slip does. Without friction, each grain
    /// first moves by its nudge, if there are any.
    pub fn strain(&mut self, map: Affine, nudges: &[[f32; 3]]) -> Result<()> {
        if !self.has_friction {
            return self.quickly(|stepper| stepper.deform(map, nudges));
        }
        let wanted = self.exact_space()?.mapped(&map);
        let strain_rate = Strain::ZERO.then(&map) * (INSTANT * f64::from(BATCH)).recip();
        self.step(Dynamics { time_step: INSTANT, strain_rate, ..Dynamics::default() }, BATCH)?;
        // The strain of those steps was in f32.
        self.exact_space()?;
        self.set_space(&wanted)
    }

    /// Takes the grains along to a box that is all but the same, and leaves their springs as they are.
    pub fn set_space(&mut self, wanted: &Space) -> Result<()> {
        let space = self.measure()?.space;
        if space == *wanted { Ok(()) } else { self.quickly(|stepper| stepper.deform(space.map_to(wanted), &[])) }
    }

    /// A reading gives the box in f64 only while there is no strain since the anchor.
    fn exact_space(&mut self) -> Result<Space> {
        self.quickly(Stepper::anchor)?;
        Ok(self.measure()?.space)
    }
}
