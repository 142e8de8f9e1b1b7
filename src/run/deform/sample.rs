//! The grains of a deformation, and the ways in which they are brought to a certified state.

use super::DeformOptions;
use crate::engine::{Opened, State, StepperState};
use crate::error::{Error, Result};
use crate::event::{Event, Progress, Watcher};
use crate::model::packing::Packing;
use crate::model::space::{Affine, Space};
use crate::protocol::servo::Servo;
use crate::protocol::{BATCH, Balance, Certified, Dashpots, Fraction, Frame, Goal, Margins, Plan, Protocol, Schedule};
use crate::run::driver::{Audience, Balancing, Driver};

/// What an increment does, and where it must end.
pub(super) struct Increment {
    /// Its own number, and that of the last one.
    pub numbers: [u64; 2],
    /// `None` leaves the box to the schedule.
    pub map: Option<Affine>,
    pub nudges: Vec<[f32; 3]>,
    pub goal: Balance,
    /// P before it, in reduced units.
    pub pressure: f64,
    /// The overlaps over the diameters before it.
    pub strain: f64,
    /// The mean stress on the free sides before it, in reduced units.
    pub load: f64,
}

pub(super) struct Sample {
    pub driver: Driver,
    protocol: Protocol,
    pub max_steps: u64,
    /// Its sizes and masses, as at the start.
    pub plan: Plan,
    masses: Vec<f64>,
    /// Whether the watcher has asked to stop, in a batch that was then certified.
    is_interrupted: bool,
}

impl Sample {
    /// For the grains of this state, which it does not load.
    pub fn new(engine: Opened, frame: Frame, options: &DeformOptions, state: &State) -> Self {
        let conditions = Balance::in_fixed_box(frame.units, None).conditions();
        Self {
            driver: Driver::new(engine, frame),
            protocol: Protocol::chosen(options.protocol, state.packing.model.friction.is_some()),
            max_steps: options.max_steps,
            plan: Plan::as_given(state, conditions, Dashpots::default()),
            masses: state.masses.clone(),
            is_interrupted: false,
        }
    }

    /// Whether the state that an increment ends in is the same from a better first guess. A minimum is.
    pub fn is_predictable(&self) -> bool {
        self.protocol == Protocol::Quench
    }

    /// `before` is the state on the engine, in the user's units.
    pub fn advance(&mut self, increment: Increment, before: &Packing, watcher: &mut Watcher) -> Result<Certified> {
        let plan = self.plan_of(&increment);
        let mut space = before.space;
        let schedule = match increment.map {
            Some(map) => {
                space = space.mapped(&map);
                self.driver.strain(map, &increment.nudges)?;
                Schedule::after_increment(&plan, self.protocol, increment.load)
            }
            None => Schedule::relax(&plan, self.protocol),
        };
        let margins = self.margins(&increment, space.with_sides(self.driver.frame.sides), before);
        let certified = self.balance(&increment, schedule, margins, watcher)?;
        if certified.record.is_unjammed {
            // The engine holds it in a box that is too small by a margin.
            let packing = self.driver.frame.units.reduce(certified.record.packing.clone());
            self.driver.unload()?;
            self.driver.load(self.driver.stepping(), State::at_rest(packing, self.masses.clone()))?;
        }
        Ok(certified)
    }

    /// Brings frictional grains to rest, from a state in the user's units that a path has reached after so many steps.
    /// The result depends on nothing that was on the engine. Returns the steps that it took too.
    pub fn rest(
        &mut self,
        increment: Increment,
        state: State,
        servo: Servo,
        steps: u64,
        watcher: &mut Watcher,
    ) -> Result<(Certified, u64)> {
        let margins = self.margins(&increment, state.packing.space, &state.packing);
        // Loads fall on the ends of batches.
        let first_step = steps.next_multiple_of(BATCH.into());
        let state = State { packing: self.driver.frame.units.reduce(state.packing), ..state };
        self.driver.load(StepperState { steps: first_step, ..StepperState::SETTLED }, state)?;
        let certified = self.balance(&increment, Schedule::Servo(servo), margins, watcher)?;
        Ok((certified, self.driver.steps() - first_step))
    }

    fn plan_of(&self, increment: &Increment) -> Plan {
        self.plan.under(increment.goal.conditions(), increment.strain)
    }

    /// For grains that come apart in this box, as they cannot under a held stress.
    fn margins(&self, increment: &Increment, space: Space, grains: &Packing) -> Option<Margins> {
        increment.goal.target.is_none().then(|| {
            let apart = Fraction::in_box(space, increment.goal, grains);
            Margins::new(apart, grains, self.protocol).once_apart(increment.pressure)
        })
    }

    fn balance(
        &mut self,
        increment: &Increment,
        schedule: Schedule,
        mut margins: Option<Margins>,
        watcher: &mut Watcher,
    ) -> Result<Certified> {
        let steps = self.driver.steps();
        if self.is_interrupted {
            return Err(Error::Cancelled { steps });
        }
        let balancing =
            Balancing::new(self.plan_of(increment), schedule, &increment.goal, steps.saturating_add(self.max_steps));
        let mut numbering = |event| match event {
            Event::Progress(progress) => {
                let flow = watcher(Event::Progress(Progress { increment: Some(increment.numbers), ..progress }));
                self.is_interrupted = flow.is_break();
                flow
            }
            other => watcher(other),
        };
        let balancing = Balancing { margins: margins.as_mut(), ..balancing };
        self.driver.balance(balancing, &mut Audience::of(&mut numbering))?.require_certified()
    }
}
