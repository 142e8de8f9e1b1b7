//! A packing on an engine, which is taken from one certified state to the next.

use super::DeformOptions;
use crate::engine::{Opened, State, StepperState};
use crate::error::{Error, Result};
use crate::event::{Event, Progress, Watcher};
use crate::model::packing::Packing;
use crate::model::space::Affine;
use crate::protocol::{
    Balance, Certified, Dashpots, Finding, Fraction, Frame, Goal, MayUnjam, Plan, Protocol, Run, Schedule,
    strain_affinely,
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
    max_steps: u64,
    /// Its sizes and masses, which never change.
    pub plan: Plan,
    masses: Vec<f64>,
}

impl Sample {
    pub fn new(
        mut engine: Opened,
        frame: Frame,
        options: &DeformOptions,
        start: (StepperState, State),
    ) -> Result<Self> {
        let (stepping, state) = start;
        let protocol = Protocol::chosen(options.protocol, state.packing.model.friction.is_some());
        let conditions = Balance::in_fixed_box(frame.units, None).conditions();
        let (plan, masses) = (Plan::without_stand_ins(&state, conditions, Dashpots::default()), state.masses.clone());
        engine.stepper.stepping = stepping;
        engine.pool.install(|| engine.stepper.load(state))?;
        Ok(Self { engine, frame, protocol, max_steps: options.max_steps, plan, masses })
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
        let (first_step, protocol) = (stepper.steps(), *protocol);
        let plan = self.plan.under(order.goal.conditions(), order.strain);
        let schedule = pool.install(|| match order.map {
            Some(map) => {
                strain_affinely(stepper, map, &order.nudges, plan.model.friction.is_some())?;
                Schedule::after_increment(&plan, protocol, order.load, stepper)
            }
            None => Ok(Schedule::relax(&plan, protocol)),
        })?;
        let space = order.map.map_or(before.space, |map| before.space.mapped(&map)).with_sides(frame.sides);
        let apart = Fraction::in_box(space, order.goal, before, protocol);
        let goal = MayUnjam::new(order.goal, apart, order.pressure);
        let mut run = Run::carry_on(stepper, plan, schedule);
        let last_step = first_step.saturating_add(self.max_steps);
        let certified = loop {
            let (progress, finding) = pool
                .install(|| run.batch(last_step, &goal, |reduced| frame.restore(reduced), &mut Outputs::default()))?;
            let steps = progress.steps;
            if watcher(Event::Progress(Progress { increment: Some(increment), ..progress })).is_break() {
                return Err(Error::Cancelled { steps });
            }
            match finding {
                Finding::Reached(certified) => break *certified,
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
        };
        if certified.record.is_unjammed {
            // The engine holds it in a box that is too small by a margin.
            let state = State::at_rest(frame.units.reduce(certified.record.packing.clone()), self.masses.clone());
            pool.install(|| stepper.unload().and_then(|_| stepper.load(state)))?;
        }
        Ok(certified)
    }
}
