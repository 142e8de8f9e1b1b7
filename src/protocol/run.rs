//! Joins a schedule to an engine, batch by batch, and applies the final test.

use serde::{Deserialize, Serialize};

use super::stall::StallWatch;
use super::{Action, BATCH, Plan, Schedule};
use crate::engine::{Pace, Reading, State, Stepper};
use crate::error::{Error, Result};
use crate::event::Progress;
use crate::model::contact::Model;
use crate::model::packing::Packing;

/// An engine that keeps finding balance where the f64 test does not is up against the rounding of the coordinates.
const MOST_FAILED_TESTS: u32 = 100;

/// Looks at the state at steps of its own choice.
pub(crate) trait Observer: Send {
    /// The first step from `from` on at which it wants to look.
    fn next_due(&self, from: u64) -> Option<u64>;
    fn observe(&mut self, step: u64, state: State) -> Result<()>;
    /// A run that starts from these two goes on exactly as this one will.
    fn waypoint(&mut self, position: Position, state: &State);
}

/// How far a run has come, apart from the state of its grains.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Position {
    pub pace: Pace,
    schedule: Schedule,
    failed_tests: u32,
}

impl From<Schedule> for Position {
    fn from(schedule: Schedule) -> Self {
        Self { pace: Pace::FRESH, schedule, failed_tests: 0 }
    }
}

impl Position {
    /// How the dynamics from here on will differ from what the user set, whose model this is.
    pub fn stand_ins(&self, plan: &Plan, given: &Model) -> Vec<String> {
        match self.schedule {
            Schedule::Servo(_) => plan.servo_stand_ins(given),
            Schedule::Verlet(_) => plan.frictionless_stand_in().into_iter().collect(),
            Schedule::Landing(_) => Vec::new(),
        }
    }
}

pub(crate) struct Run<'a> {
    pub stepper: &'a mut Stepper,
    plan: Plan,
    schedule: Schedule,
    failed_tests: u32,
    watch: StallWatch,
}

impl<'a> Run<'a> {
    pub fn start(
        stepper: &'a mut Stepper,
        plan: Plan,
        (position, mut state): (Position, State),
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        observer.waypoint(position.clone(), &state);
        stepper.pace = position.pace;
        state.packing.model = plan.model;
        stepper.load(state)?;
        let watch = StallWatch::new(position.pace.steps);
        let mut run = Self { stepper, plan, schedule: position.schedule, failed_tests: position.failed_tests, watch };
        // A later waypoint was observed before it was stored.
        if position.pace.steps == 0 {
            run.show_if_due(observer)?;
        }
        Ok(run)
    }

    /// Takes one batch of steps, or fewer to end at `max_steps`. If the state then looks finished, `test` judges it.
    pub fn batch<T>(
        &mut self,
        max_steps: u64,
        observer: &mut dyn Observer,
        test: impl Fn(Packing) -> Result<Option<T>>,
    ) -> Result<(Progress, Option<T>)> {
        let reading = self.advance_to(max_steps.min(self.stepper.steps() + u64::from(BATCH)), observer)?;
        let steps = self.stepper.steps();
        let progress = Progress {
            phase: self.schedule.phase(),
            steps,
            pressure_ratio: self.plan.ratio(&reading),
            residual: reading.residual(),
            tolerance: self.plan.tolerance(&reading, steps)?,
        };
        self.stepper.match_precision(&reading)?;
        // The margins are for rounding, here and in whoever checks the file.
        let miss = self.plan.miss(&reading).max(self.plan.stress_miss(&reading));
        if progress.residual < 0.7 * progress.tolerance && miss < 0.9 {
            // The test needs the memory that the engine holds.
            let state = self.stepper.unload()?;
            if let Some(passed) = test(state.packing.clone())? {
                return Ok((progress, Some(passed)));
            }
            self.failed_tests += 1;
            if self.failed_tests >= MOST_FAILED_TESTS {
                let reason = "the forces balance, but not once the coordinates are rounded to f64; raise `--tol`";
                return Err(Error::NotConverged { steps, reason: reason.into() });
            }
            // The engine's view was off by rounding; a fresh anchor corrects it.
            self.stepper.load(state)?;
        }
        self.watch.check(&self.plan, &reading, &progress)?;
        if let Action::Scale(scale) = self.schedule.decide(&self.plan, &reading) {
            self.stepper.stretch(self.plan.free_axes.map(|free| if free { scale } else { 1.0 }).into())?;
        }
        if self.stepper.is_due_for_load() {
            let state = self.stepper.unload()?;
            self.stepper.choose_precision(&state, &reading);
            let pace = self.stepper.pace;
            observer
                .waypoint(Position { pace, schedule: self.schedule.clone(), failed_tests: self.failed_tests }, &state);
            self.stepper.load(state)?;
        }
        Ok((progress, None))
    }

    /// Pauses wherever the observer wants to look, which changes nothing in the motion.
    fn advance_to(&mut self, end: u64, observer: &mut dyn Observer) -> Result<Reading> {
        let mut motion = self.schedule.motion();
        loop {
            let now = self.stepper.steps();
            let pause = observer.next_due(now + 1).map_or(end, |due| due.min(end));
            let reading = self.stepper.advance(motion, (pause - now) as u32)?;
            self.show_if_due(observer)?;
            if pause == end {
                return Ok(reading);
            }
            motion = motion.continued();
        }
    }

    fn show_if_due(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let step = self.stepper.steps();
        if observer.next_due(step) == Some(step) { observer.observe(step, self.stepper.snapshot()?) } else { Ok(()) }
    }
}
