//! All that a run keeps on disk before its result: the checkpoint and the logs.

use crate::engine::State;
use crate::error::{Error, Result};
use crate::event::{Event, Watcher};
use crate::protocol::{Observer, Position};
use crate::run::checkpoint::{Checkpoint, Keeper};
use crate::run::logs::Recorder;

/// The default keeps nothing.
#[derive(Default)]
pub(crate) struct Journal {
    pub keeper: Option<Keeper>,
    pub recorder: Option<Recorder>,
}

impl Journal {
    /// Takes the logs back to a checkpoint, and returns where the run starts.
    pub fn resume(&mut self, checkpoint: Checkpoint, watcher: &mut Watcher) -> Result<(Position, State)> {
        if let Some(recorder) = &mut self.recorder {
            recorder.rewind(checkpoint.log_lengths)?;
        }
        let _ = watcher(Event::Notice(format!("resuming from step {}", checkpoint.position.pace.steps)));
        Ok((checkpoint.position, checkpoint.state))
    }

    /// `outcome` includes saving the result. The checkpoint goes if that worked, and is left if it can help.
    pub fn close<T>(self, outcome: Result<T>, max_steps: u64, watcher: &mut Watcher) -> Result<T> {
        let closed = self.recorder.map_or(Ok(()), Recorder::close);
        if let Some(mut keeper) = self.keeper {
            match outcome {
                Ok(_) => keeper.remove()?,
                // These would only happen again.
                Err(Error::Input(_)) => {}
                Err(Error::NotConverged { steps, .. }) if steps < max_steps => {}
                Err(_) => keeper.leave(watcher),
            }
        }
        outcome.and_then(|value| closed.map(|()| value))
    }
}

impl Observer for Journal {
    fn next_due(&self, from: u64) -> Option<u64> {
        self.recorder.as_ref()?.next_due(from)
    }

    fn observe(&mut self, step: u64, state: State) -> Result<()> {
        self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.observe(step, state))
    }

    fn waypoint(&mut self, position: Position, state: &State) {
        if let Some(keeper) = &mut self.keeper {
            keeper.remember(position, self.recorder.as_ref().map_or([0; 2], Recorder::log_lengths), state);
        }
    }
}
