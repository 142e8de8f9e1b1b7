//! All that a run keeps on disk before its result: the checkpoint and the logs.

use crate::engine::State;
use crate::error::{Error, Result};
use crate::event::{Watcher, notify, warn};
use crate::protocol::RunState;
use crate::run::checkpoint::{Checkpoint, CheckpointWriter, Task};
use crate::run::logs::Logs;

/// The default keeps nothing.
#[derive(Default)]
pub(crate) struct Outputs {
    pub checkpoints: Option<CheckpointWriter>,
    pub logs: Option<Logs>,
}

impl Outputs {
    /// Takes the logs back to the checkpoint, and returns what it holds if the run resumes from it.
    pub fn take_up(
        &mut self,
        checkpoint: Option<Checkpoint>,
        watcher: &mut Watcher,
    ) -> Result<Option<(RunState, State)>> {
        let Some(Checkpoint { task: Task::Balancing { run_state, log_lengths }, state, .. }) = checkpoint else {
            self.logs.iter().filter_map(Logs::warning).for_each(|warning| warn(watcher, warning));
            return Ok(None);
        };
        if let Some(logs) = &mut self.logs {
            if let Some(log) = logs.damaged(&log_lengths) {
                let log = log.display();
                warn(watcher, format!("{log} lacks what the checkpoint follows, so the run starts from the beginning"));
                return Ok(None);
            }
            logs.rewind(&log_lengths)?;
        }
        notify(watcher, format!("resuming from step {}", run_state.stepping.steps));
        Ok(Some((run_state, state)))
    }

    /// `outcome` includes saving the result. The checkpoint goes if that worked, and is left if it can help.
    pub fn close<T>(self, outcome: Result<T>, max_steps: u64, watcher: &mut Watcher) -> Result<T> {
        let closed = self.logs.map_or(Ok(()), |logs| logs.close(outcome.is_ok()));
        // It would only stop there again.
        let is_stuck = matches!(outcome, Err(Error::NotConverged { steps, .. }) if steps < max_steps);
        if let Some(checkpoints) = self.checkpoints.filter(|_| !is_stuck) {
            checkpoints.close(&outcome, watcher)?;
        }
        outcome.and_then(|value| closed.map(|()| value))
    }

    /// The first step from this one on at which a log wants the state.
    pub fn next_log(&self, from: u64) -> Option<u64> {
        self.logs.as_ref()?.next_due(from)
    }

    pub fn log(&mut self, step: u64, state: State) -> Result<()> {
        self.logs.as_mut().map_or(Ok(()), |logs| logs.observe(step, state))
    }

    /// At a restart point: a run that starts from these two goes on exactly as this one will.
    pub fn remember(&mut self, run_state: RunState, state: &State) {
        if let Some(checkpoints) = &mut self.checkpoints {
            let log_lengths = self.logs.as_ref().map(Logs::lengths).unwrap_or_default();
            checkpoints.remember(&Task::Balancing { run_state, log_lengths }, state);
        }
    }
}
