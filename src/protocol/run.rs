//! The loop that joins a schedule to an engine, reports progress and applies the final test.

use std::ops::ControlFlow;

use rayon::ThreadPool;

use super::{Action, BATCH, Plan, Schedule};
use crate::engine::{Reading, State, Stepper};
use crate::error::{Error, Result};
use crate::packing::Packing;

/// Grains wander, so they are put back into storage order this often.
const STEPS_BETWEEN_SORTS: u64 = 10_000;

/// An engine that keeps finding balance where the f64 test does not is up against the rounding of the coordinates.
const MOST_FAILED_TESTS: u32 = 100;

/// What a run tells its watcher.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Something worth a line in a log, such as the engine that was chosen.
    Notice(String),
    /// Something that the user may not expect, and should see.
    Warning(String),
    /// Sent every 100 steps.
    Progress(Progress),
}

/// Where a run stands. The figures are the engine's own, in f32; the final ones are recomputed in f64.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// A word for the current part of the protocol, for people to read.
    pub phase: &'static str,
    /// Steps so far.
    pub steps: u64,
    /// The targeted pressure over its target; 1 in a fixed box.
    pub pressure_ratio: f64,
    /// The larger of the force and torque residuals; infinite while nothing touches.
    pub residual: f64,
    /// The residual to reach.
    pub tolerance: f64,
}

pub(crate) type Watcher<'a> = dyn FnMut(Event) -> ControlFlow<()> + 'a;

/// Looks at the state at steps of its own choice.
pub(crate) trait Observer: Send {
    /// The first step from `from` on at which it wants to look.
    fn next_due(&self, from: u64) -> Option<u64>;
    fn observe(&mut self, step: u64, state: State) -> Result<()>;
}

pub(crate) struct Run<'a, 'b> {
    pub stepper: &'a mut Stepper,
    pub pool: &'a ThreadPool,
    pub plan: Plan,
    pub schedule: Schedule,
    pub max_steps: u64,
    pub failed_tests: u32,
    pub observer: Option<&'b mut dyn Observer>,
}

impl Run<'_, '_> {
    /// Runs until `test` returns something for a state. The watcher is called on the caller's own thread.
    pub fn finish<T: Send>(
        mut self,
        start: State,
        test: impl Fn(Packing) -> Result<Option<T>> + Sync,
        watcher: &mut Watcher,
    ) -> Result<T> {
        let pool = self.pool;
        pool.install(|| self.stepper.load(start).and_then(|()| self.show_if_due()))?;
        loop {
            let (progress, passed) = pool.install(|| self.batch(&test))?;
            let flow = watcher(Event::Progress(progress));
            let Progress { phase, steps, pressure_ratio, residual, .. } = progress;
            if let Some(passed) = passed {
                return Ok(passed);
            } else if flow.is_break() {
                return Err(Error::Cancelled { steps });
            } else if steps >= self.max_steps {
                let pressure = self.plan.target.map(|_| format!("{pressure_ratio:.4} times the target pressure and "));
                let reason = format!(
                    "the step cap came in phase `{phase}`, at {}a residual of {residual:.1e}; raise `--max-steps`",
                    pressure.unwrap_or_default()
                );
                return Err(Error::NotConverged { steps, reason });
            }
        }
    }

    fn batch<T>(&mut self, test: impl Fn(Packing) -> Result<Option<T>>) -> Result<(Progress, Option<T>)> {
        let reading = self.advance_to(self.max_steps.min(self.stepper.steps() + u64::from(BATCH)))?;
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
        if progress.residual < 0.7 * progress.tolerance && self.plan.miss(&reading) < 0.9 {
            if let Some(passed) = test(self.stepper.snapshot()?.packing)? {
                return Ok((progress, Some(passed)));
            }
            self.failed_tests += 1;
            if self.failed_tests == MOST_FAILED_TESTS {
                let reason = "the forces balance, but not once the coordinates are rounded to f64; raise `--tol`";
                return Err(Error::NotConverged { steps, reason: reason.into() });
            }
            // The engine's view was off by rounding; a fresh anchor corrects it.
            self.stepper.scale(1.0)?;
        }
        if let Action::Scale(scale) = self.schedule.decide(&self.plan, &reading) {
            self.stepper.scale(scale)?;
        }
        if steps.is_multiple_of(STEPS_BETWEEN_SORTS) {
            let state = self.stepper.snapshot()?;
            self.stepper.load(state)?;
        }
        Ok((progress, None))
    }

    /// Pauses wherever the observer wants to look, which changes nothing in the motion.
    fn advance_to(&mut self, end: u64) -> Result<Reading> {
        let mut motion = self.schedule.motion();
        loop {
            let now = self.stepper.steps();
            let pause = self.next_due(now + 1).map_or(end, |due| due.min(end));
            let reading = self.stepper.advance(motion, (pause - now) as u32)?;
            self.show_if_due()?;
            if pause == end {
                return Ok(reading);
            }
            motion = motion.continued();
        }
    }

    fn next_due(&self, from: u64) -> Option<u64> {
        self.observer.as_ref()?.next_due(from)
    }

    fn show_if_due(&mut self) -> Result<()> {
        let step = self.stepper.steps();
        match &mut self.observer {
            Some(observer) if observer.next_due(step) == Some(step) => observer.observe(step, self.stepper.snapshot()?),
            _ => Ok(()),
        }
    }
}
