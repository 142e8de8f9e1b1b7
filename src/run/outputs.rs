//! All that a run keeps on disk before its result: the checkpoint and the logs.

use crate::engine::State;
use crate::error::{Error, Result};
use crate::event::{Watcher, notify, warn};
use crate::protocol::{Observer, RunState};
use crate::run::checkpoint::{Checkpoint, CheckpointWriter};
use crate::run::logs::Logs;

/// The default keeps nothing.
#[derive(Default)]
pub(crate) struct Outputs {
    pub checkpoints: Option<CheckpointWriter>,
    pub logs: Option<Logs>,
}

impl Outputs {
    /// Takes the logs back to the checkpoint, and returns that if the run resumes from it.
    pub fn take_up(&mut self, checkpoint: Option<Checkpoint>, watcher: &mut Watcher) -> Result<Option<Checkpoint>> {
        let Some(checkpoint) = checkpoint else {
            self.logs.iter().filter_map(Logs::warning).for_each(|warning| warn(watcher, warning));
            return Ok(None);
        };
        if let Some(logs) = &mut self.logs {
            if let Some(log) = logs.damaged(&checkpoint.log_lengths) {
                let log = log.display();
                warn(watcher, format!("{log} lacks what the checkpoint follows, so the run starts from the beginning"));
                return Ok(None);
            }
            logs.rewind(&checkpoint.log_lengths)?;
        }
        notify(watcher, format!("resuming from step {}", checkpoint.run_state.stepping.steps));
        Ok(Some(checkpoint))
    }

    /// `outcome` includes saving the result. The checkpoint goes if that worked, and is left if it can help.
    pub fn close<T>(self, outcome: Result<T>, max_steps: u64, watcher: &mut Watcher) -> Result<T> {
        let closed = self.logs.map_or(Ok(()), |logs| logs.close(outcome.is_ok()));
        if let Some(mut checkpoints) = self.checkpoints {
            match outcome {
                Ok(_) => checkpoints.remove()?,
                // These would only happen again.
                Err(Error::Input(_)) => {}
                Err(Error::NotConverged { steps, .. }) if steps < max_steps => {}
                Err(_) => checkpoints.leave(watcher),
            }
        }
        outcome.and_then(|value| closed.map(|()| value))
    }
}

impl Observer for Outputs {
    fn next_due(&self, from: u64) -> Option<u64> {
        self.logs.as_ref()?.next_due(from)
    }

    fn observe(&mut self, step: u64, state: State) -> Result<()> {
        self.logs.as_mut().map_or(Ok(()), |logs| logs.observe(step, state))
    }

    fn waypoint(&mut self, run_state: RunState, state: &State) {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.remember(run_state, self.logs.as_ref().map(Logs::lengths).unwrap_or_default(), state, None);
        }
    }
}
