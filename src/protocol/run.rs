//! The loop that joins a schedule to an engine, reports progress and applies the final test.

use std::ops::ControlFlow;

use rayon::ThreadPool;

use super::{Action, BATCH, Plan, Schedule};
use crate::engine::{Reading, State, Stepper};
use crate::error::{Error, Result};
use crate::packing::Packing;

/// Grains wander, so they are put back into storage order this often.
const STEPS_BETWEEN_SORTS: u64 = 10_000;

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
    /// The targeted pressure over its target.
    pub pressure_ratio: f64,
    /// The larger of the force and torque residuals; infinite while nothing touches.
    pub residual: f64,
    /// The residual to reach.
    pub tolerance: f64,
}

pub(crate) type Watcher<'a> = dyn FnMut(Event) -> ControlFlow<()> + 'a;

pub(crate) struct Run<'a> {
    pub stepper: &'a mut Stepper,
    pub pool: &'a ThreadPool,
    pub plan: Plan,
    pub schedule: Schedule,
    pub max_steps: u64,
}

impl Run<'_> {
    /// Runs until `test` returns something for a state. The watcher is called on the caller's own thread.
    pub fn finish<T: Send>(
        mut self,
        start: State,
        test: impl Fn(Packing) -> Result<Option<T>> + Sync,
        watcher: &mut Watcher,
    ) -> Result<T> {
        let pool = self.pool;
        pool.install(|| self.stepper.load(start))?;
        loop {
            let phase = self.schedule.phase();
            let (reading, passed) = pool.install(|| self.batch(&test))?;
            let progress = Progress {
                phase,
                steps: self.stepper.steps(),
                pressure_ratio: self.plan.ratio(&reading),
                residual: reading.residual(),
                tolerance: self.plan.tolerance,
            };
            let flow = watcher(Event::Progress(progress));
            let Progress { steps, pressure_ratio, residual, .. } = progress;
            if let Some(passed) = passed {
                return Ok(passed);
            } else if flow.is_break() {
                return Err(Error::Cancelled { steps });
            } else if steps >= self.max_steps {
                let reason = format!(
                    "the step cap came in phase `{phase}`, at {pressure_ratio:.4} times the target pressure and a \
                     residual of {residual:.1e}; raise `--max-steps`"
                );
                return Err(Error::NotConverged { steps, reason });
            }
        }
    }

    fn batch<T>(&mut self, test: impl Fn(Packing) -> Result<Option<T>>) -> Result<(Reading, Option<T>)> {
        let steps = self.max_steps.saturating_sub(self.stepper.steps()).min(u64::from(BATCH));
        let reading = self.stepper.advance(self.schedule.motion(), steps as u32)?;
        self.stepper.match_precision(&reading)?;
        match self.schedule.decide(&self.plan, &reading) {
            Action::Continue => {}
            Action::Scale(scale) => self.stepper.scale(scale)?,
            Action::Test => {
                if let Some(passed) = test(self.stepper.snapshot()?.packing)? {
                    return Ok((reading, Some(passed)));
                }
                // The engine's view was off by rounding; a fresh anchor corrects it.
                self.stepper.scale(1.0)?;
            }
        }
        if self.stepper.steps().is_multiple_of(STEPS_BETWEEN_SORTS) {
            let state = self.stepper.snapshot()?;
            self.stepper.load(state)?;
        }
        Ok((reading, None))
    }
}
