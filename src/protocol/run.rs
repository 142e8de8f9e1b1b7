//! Joins a schedule to an engine, batch by batch, until the goal is reached.

use super::piston::STROKE;
use super::stall::StallWatch;
use super::{Action, BATCH, Finding, Goal, Plan, Schedule};
use crate::engine::{State, Stepper, StepperState, Thermo};
use crate::error::{Error, Result};
use crate::event::Progress;
use crate::model::packing::Packing;

/// An engine that keeps finding balance where the f64 test does not is up against the rounding of the coordinates.
const MOST_FAILED_TESTS: u32 = 100;

/// Looks at the state at steps of its own choice.
pub(crate) trait Observer: Send {
    /// The first step from `from` on at which it wants to look.
    fn next_due(&self, from: u64) -> Option<u64>;
    fn observe(&mut self, step: u64, state: State) -> Result<()>;
    /// A run that starts from these two goes on exactly as this one will.
    fn waypoint(&mut self, run_state: RunState, state: &State);
}

/// How far a run has come, apart from the state of its grains.
#[derive(Clone, Debug)]
pub(crate) struct RunState {
    pub stepping: StepperState,
    pub schedule: Schedule,
    pub failed_tests: u32,
    /// How often the grains have been drawn anew.
    pub restarts: u32,
}

impl From<Schedule> for RunState {
    fn from(schedule: Schedule) -> Self {
        Self { stepping: StepperState::FRESH, schedule, failed_tests: 0, restarts: 0 }
    }
}

impl RunState {
    /// How the dynamics from here on will differ from what the user set.
    pub fn stand_ins(&self, plan: &Plan) -> Vec<String> {
        match self.schedule {
            Schedule::Barostat(_) => plan.barostat_stand_ins(),
            Schedule::Stepwise(_) => plan.frictionless_stand_in().into_iter().collect(),
            Schedule::Quench(_) | Schedule::Anneal(_) | Schedule::Servo(_) => Vec::new(),
        }
    }
}

pub(crate) struct Run<'a> {
    pub stepper: &'a mut Stepper,
    plan: Plan,
    schedule: Schedule,
    failed_tests: u32,
    pub restarts: u32,
    watch: StallWatch,
    /// Whether the state must still be on the engine when the goal is reached.
    stays_loaded: bool,
}

impl<'a> Run<'a> {
    pub fn start(
        stepper: &'a mut Stepper,
        plan: Plan,
        run_state: RunState,
        mut state: State,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        observer.waypoint(run_state.clone(), &state);
        stepper.stepping = run_state.stepping;
        state.packing.model = plan.model;
        stepper.load(state)?;
        let watch = StallWatch::new(run_state.stepping.steps);
        let mut run = Self {
            stepper,
            plan,
            schedule: run_state.schedule,
            failed_tests: run_state.failed_tests,
            restarts: run_state.restarts,
            watch,
            stays_loaded: false,
        };
        // A later waypoint was observed before it was stored.
        if run_state.stepping.steps == 0 {
            run.show_if_due(observer)?;
        }
        Ok(run)
    }

    /// From the state that is on the engine, where it also stays.
    pub fn carry_on(stepper: &'a mut Stepper, plan: Plan, schedule: Schedule) -> Self {
        let watch = StallWatch::new(stepper.steps());
        Self { stepper, plan, schedule, failed_tests: 0, restarts: 0, watch, stays_loaded: true }
    }

    /// Takes one batch of steps, or fewer to end at `max_steps`. If the goal then looks reached, it is given the
    /// packing that `restore` makes of the state.
    pub fn batch(
        &mut self,
        max_steps: u64,
        goal: &dyn Goal,
        restore: impl Fn(Packing) -> Packing,
        observer: &mut dyn Observer,
    ) -> Result<(Progress, Finding)> {
        let first_step = self.stepper.steps();
        let thermo = self.advance_to(max_steps.clamp(first_step, first_step + u64::from(BATCH)), observer)?;
        let steps = self.stepper.steps();
        let assessment = goal.assess(&thermo, steps)?;
        let progress = Progress {
            phase: self.schedule.phase(),
            steps,
            pressure_ratio: self.plan.conditions.pressure_ratio(&thermo),
            residual: goal.residual(&thermo),
            tolerance: assessment.tolerance,
            increment: None,
        };
        self.stepper.match_precision(&thermo)?;
        if assessment.looks_reached {
            // The test needs the memory that the engine holds.
            let state = if self.stays_loaded { self.stepper.snapshot() } else { self.stepper.unload() }?;
            match goal.certify(restore(state.packing.clone()))? {
                Finding::NotYet => {}
                finding => return Ok((progress, finding)),
            }
            self.failed_tests += 1;
            if self.failed_tests >= MOST_FAILED_TESTS {
                let reason = "the forces balance, but not once the coordinates are rounded to f64; raise `tol`";
                return Err(Error::NotConverged { steps, reason: reason.into() });
            }
            // The engine's view was off by rounding; a fresh anchor corrects it.
            self.stepper.load(state)?;
        }
        self.watch.check(&self.plan, &thermo, &progress)?;
        self.plan.follow(thermo.strain());
        if let Action::Scale(scale) = self.schedule.decide(&self.plan, &thermo) {
            self.stepper.stretch(self.plan.conditions.free_axes.map(|free| if free { scale } else { 1.0 }).into())?;
        }
        if let Some(factors) = assessment.stretch {
            self.stepper.stretch(factors)?;
            self.schedule.restart();
            self.watch = StallWatch::new(steps);
        }
        if self.stepper.is_due_for_load() {
            let state = self.stepper.unload()?;
            self.stepper.choose_precision(&state, &thermo);
            let stepping = self.stepper.stepping;
            observer.waypoint(
                RunState {
                    stepping,
                    schedule: self.schedule.clone(),
                    failed_tests: self.failed_tests,
                    restarts: self.restarts,
                },
                &state,
            );
            self.stepper.load(state)?;
        }
        Ok((progress, Finding::NotYet))
    }

    /// Pauses wherever the observer wants to look, which changes nothing in the motion.
    fn advance_to(&mut self, end: u64, observer: &mut dyn Observer) -> Result<Thermo> {
        let mut motion = self.schedule.motion();
        loop {
            let now = self.stepper.steps();
            let has_piston = matches!(&self.schedule, Schedule::Servo(servo) if !servo.is_frozen);
            let stroke_end = if has_piston { (now + 1).next_multiple_of(STROKE.into()) } else { end };
            let pause = observer.next_due(now + 1).unwrap_or(end).min(stroke_end).min(end);
            let thermo = self.stepper.advance(motion, (pause - now) as u32)?;
            self.show_if_due(observer)?;
            motion = motion.continued();
            if let Schedule::Servo(servo) = &mut self.schedule
                && pause == stroke_end
            {
                servo.settle(&self.plan, &thermo);
                motion = self.schedule.motion();
            }
            if pause == end {
                return Ok(thermo);
            }
        }
    }

    fn show_if_due(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let step = self.stepper.steps();
        if observer.next_due(step) == Some(step) { observer.observe(step, self.stepper.snapshot()?) } else { Ok(()) }
    }
}
