//! A packing on an engine, and the ways in which it is brought to a certified state.

use super::DeformOptions;
use crate::engine::{Opened, State, StepperState};
use crate::error::{Error, Result};
use crate::event::{Event, Progress, Watcher};
use crate::model::packing::Packing;
use crate::model::space::Affine;
use crate::protocol::servo::Servo;
use crate::protocol::{
    BATCH, Balance, Certified, Dashpots, Finding, Fraction, Frame, Goal, MayUnjam, Plan, Protocol, Run, Schedule,
};
use crate::run::outputs::Outputs;
use crate::run::pipeline::at_step_cap;

/// What an increment does, and where it must end.
pub(super) struct Order {
    /// `None` leaves the box to the schedule.
    pub map: Option<Affine>,
    pub nudges: Vec<[f32; 3]>,
    pub goal: Balance,
    /// Of the last state, in reduced units: P, the overlaps over the diameters, and the mean stress on the free sides.
    pub pressure: f64,
    pub strain: f64,
    pub load: f64,
}

pub(super) struct Sample {
    pub engine: Opened,
    pub frame: Frame,
    protocol: Protocol,
    pub max_steps: u64,
    /// Its sizes and masses, as at the start.
    pub plan: Plan,
    masses: Vec<f64>,
}

impl Sample {
    /// For the grains of this state, which it does not load.
    pub fn new(engine: Opened, frame: Frame, options: &DeformOptions, state: &State) -> Self {
        let protocol = Protocol::chosen(options.protocol, state.packing.model.friction.is_some());
        let conditions = Balance::in_fixed_box(frame.units, None).conditions();
        let (plan, masses) = (Plan::without_stand_ins(state, conditions, Dashpots::default()), state.masses.clone());
        Self { engine, frame, protocol, max_steps: options.max_steps, plan, masses }
    }

    pub fn load(&mut self, stepping: StepperState, state: State) -> Result<()> {
        let Opened { stepper, pool, .. } = &mut self.engine;
        stepper.stepping = stepping;
        pool.install(|| stepper.load(state))
    }

    /// Whether the state that an increment ends in is the same from a better first guess. A minimum is.
    pub fn is_predictable(&self) -> bool {
        self.protocol == Protocol::Quench
    }

    pub fn steps(&self) -> u64 {
        self.engine.stepper.steps()
    }

    /// Takes the state off the engine and loads it again, so that a run from that state goes on alike.
    pub fn reload(&mut self) -> Result<(StepperState, State)> {
        let Opened { stepper, pool, .. } = &mut self.engine;
        pool.install(|| {
            let state = stepper.unload()?;
            let state = State { base_forces: Vec::new(), directions: Vec::new(), line: Default::default(), ..state };
            stepper.load(state.clone()).map(|()| (stepper.stepping, state))
        })
    }

    /// `before` is the state on the engine, in the user's units. `increment` is this one's number, and the last one's.
    pub fn advance(
        &mut self,
        order: Order,
        before: &Packing,
        increment: [u64; 2],
        watcher: &mut Watcher,
    ) -> Result<Certified> {
        let Self { engine: Opened { stepper, pool, .. }, frame, protocol, .. } = self;
        let (plan, protocol) = (self.plan.under(order.goal.conditions(), order.strain), *protocol);
        let schedule = pool.install(|| match order.map {
            Some(map) => {
                stepper.deform(map, &order.nudges)?;
                Schedule::after_increment(&plan, protocol, order.load, stepper)
            }
            None => Ok(Schedule::relax(&plan, protocol)),
        })?;
        let space = order.map.map_or(before.space, |map| before.space.mapped(&map)).with_sides(frame.sides);
        let apart = Fraction::in_box(space, order.goal, before, protocol);
        let certified = self.balance(&order, (schedule, apart), increment, watcher)?;
        if certified.record.is_unjammed {
            // The engine holds it in a box that is too small by a margin.
            let state = State::at_rest(self.frame.units.reduce(certified.record.packing.clone()), self.masses.clone());
            let Opened { stepper, pool, .. } = &mut self.engine;
            pool.install(|| stepper.unload().and_then(|_| stepper.load(state)))?;
        }
        Ok(certified)
    }

    /// Brings frictional grains to rest, from a state in the user's units that a path has reached after so many steps.
    /// The result depends on nothing that was on the engine. Returns the steps that it took too.
    pub fn rest(
        &mut self,
        order: Order,
        (state, servo, steps): (State, Servo, u64),
        increment: [u64; 2],
        watcher: &mut Watcher,
    ) -> Result<(Certified, u64)> {
        let apart = Fraction::in_box(state.packing.space, order.goal, &state.packing, self.protocol);
        // Loads fall on the ends of batches.
        let first_step = steps.next_multiple_of(BATCH.into());
        let state = State { packing: self.frame.units.reduce(state.packing), ..state };
        self.load(StepperState { steps: first_step, ..StepperState::SETTLED }, state)?;
        let certified = self.balance(&order, (Schedule::Servo(servo), apart), increment, watcher)?;
        Ok((certified, self.steps() - first_step))
    }

    /// `apart` is the goal of grains that come apart.
    fn balance(
        &mut self,
        order: &Order,
        (schedule, apart): (Schedule, Fraction),
        increment: [u64; 2],
        watcher: &mut Watcher,
    ) -> Result<Certified> {
        let Self { engine: Opened { stepper, pool, .. }, frame, .. } = self;
        let (plan, first_step) = (self.plan.under(order.goal.conditions(), order.strain), stepper.steps());
        let goal = MayUnjam::new(order.goal, apart, order.pressure);
        let mut run = Run::carry_on(stepper, plan, schedule);
        let last_step = first_step.saturating_add(self.max_steps);
        loop {
            let (progress, finding) = pool
                .install(|| run.batch(last_step, &goal, |reduced| frame.restore(reduced), &mut Outputs::default()))?;
            let steps = progress.steps;
            if watcher(Event::Progress(Progress { increment: Some(increment), ..progress })).is_break() {
                return Err(Error::Cancelled { steps });
            }
            match finding {
                Finding::Reached(certified) => return Ok(*certified),
                Finding::TooNarrow => {
                    let reason =
                        "the box has become so thin that a pair touches on both sides; use more grains or less strain";
                    return Err(Error::NotConverged { steps, reason: reason.into() });
                }
                Finding::NotYet if steps >= last_step => {
                    return Err(at_step_cap(progress, order.goal.target.is_some()));
                }
                Finding::NotYet => {}
            }
        }
    }
}
