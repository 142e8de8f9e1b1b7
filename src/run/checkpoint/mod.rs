//! Keeps a run's latest restart point on the host, and puts it on disk from time to time and when the run stops early.
//!
//! Every run reloads its engine at the same restart points, whether or not it writes them, so a resumed run ends in the
//! same bits. Since the host holds the restart point, a lost device cannot take it along.

mod fingerprint;
mod format;
mod identity;
mod schema;
mod task;
mod v1;
mod v2;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(crate) use self::format::Checkpoint;
pub(crate) use self::identity::Identity;
pub(crate) use self::task::{Landmarks, LoadingState, LogLengths, PathMotion, PathState, Prediction, RowState, Task};

use self::format::Flaw;
use crate::engine::State;
use crate::error::{Error, Result, bad_input, require};
use crate::event::{Watcher, notify, warn};
use crate::io::atomic;
use crate::message::{Key, message};
use crate::model::contact::Model;

const SECONDS_BETWEEN_RETRIES: f64 = 10.0;

pub(crate) struct CheckpointWriter {
    pub path: PathBuf,
    identity: Identity,
    identity_text: String,
    seconds_between: f64,
    last_attempt: Instant,
    latest: Vec<u8>,
    latest_step: u64,
    is_on_disk: bool,
    has_failed: bool,
}

impl CheckpointWriter {
    /// For the run whose result goes to `result`.
    pub fn new(result: &Path, identity: Identity, seconds_between: f64) -> Result<Self> {
        Ok(Self {
            path: result.with_added_extension(atomic::CHECKPOINT_EXTENSION),
            identity_text: identity.to_text()?,
            identity,
            seconds_between,
            last_attempt: Instant::now(),
            latest: Vec::new(),
            latest_step: 0,
            is_on_disk: true,
            has_failed: false,
        })
    }

    /// The checkpoint on disk, if it is this run's. Another's is given up only under `force`.
    pub fn find_own(&self, model: Model, force: bool, watcher: &mut Watcher) -> Result<Option<Checkpoint>> {
        let Some(checkpoint) = self.find(model, watcher)? else { return Ok(None) };
        let Some(other) = self.identity.other_run(&checkpoint.identity) else { return Ok(Some(checkpoint)) };
        require!(
            force,
            message!(format!("{} holds ", self.path.display()), other),
            message!("use ", Key("force"), " to replace it, or another ", Key("out"))
        );
        Ok(None)
    }

    /// The checkpoint on disk, if there is a sound one. It may be another run's.
    fn find(&self, model: Model, watcher: &mut Watcher) -> Result<Option<Checkpoint>> {
        let bytes = match std::fs::read(&self.path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            outcome => outcome.map_err(Error::io("read", &self.path))?,
        };
        let path = self.path.display();
        match format::decode(&bytes, model) {
            Ok(checkpoint) => Ok(Some(checkpoint)),
            Err(Flaw::Newer(version)) => Err(bad_input!(
                "{path} has format {version}, from a later grainpack",
                "upgrade, or delete it to start again"
            )),
            Err(Flaw::Damaged(sign)) => {
                warn(watcher, format!("{path} is damaged ({sign}), so the run starts from the beginning"));
                Ok(None)
            }
        }
    }

    pub fn remember(&mut self, task: &Task, state: &State) {
        self.latest_step = task.steps();
        self.is_on_disk = false;
        format::encode(&mut self.latest, &self.identity_text, task, state);
    }

    /// Returns whether it wrote. A full disk must not end a run that may yet find room for its result.
    pub fn write_if_due(&mut self, watcher: &mut Watcher) -> bool {
        let pause = self.seconds_between.max(if self.has_failed { SECONDS_BETWEEN_RETRIES } else { 0.0 });
        !self.is_on_disk && self.last_attempt.elapsed().as_secs_f64() >= pause && self.write(watcher)
    }

    /// `outcome` includes saving the result. The checkpoint goes if that worked, and is left if the run may get
    /// further.
    pub fn close<T>(mut self, outcome: &Result<T>, watcher: &mut Watcher) -> Result<()> {
        match outcome {
            Ok(_) => return self.remove(),
            Err(failure) if failure.is_refusal() => {}
            Err(_) => self.leave(watcher),
        }
        Ok(())
    }

    fn leave(&mut self, watcher: &mut Watcher) {
        if self.write(watcher) && !self.latest.is_empty() {
            let path = self.path.display();
            let step = self.latest_step;
            notify(watcher, format!("{path} holds step {step}; the same command resumes from it"));
        }
    }

    fn write(&mut self, watcher: &mut Watcher) -> bool {
        if !self.is_on_disk {
            let outcome = atomic::write(&self.path, |out| out.write_all(&self.latest));
            self.last_attempt = Instant::now();
            self.is_on_disk = outcome.is_ok();
            self.has_failed = outcome.is_err();
            if let Err(error) = outcome {
                warn(watcher, message!(error.problem().message(), "; any earlier checkpoint is kept"));
            }
        }
        self.is_on_disk
    }

    fn remove(&self) -> Result<()> {
        match std::fs::remove_file(&self.path) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", &self.path)(cause)),
            _ => Ok(()),
        }
    }
}

/// Whether these bytes are a sound checkpoint.
pub fn is_checkpoint(bytes: &[u8]) -> bool {
    identity_in(bytes).is_some()
}

/// What the run was asked for that has left a sound checkpoint for this result.
pub(super) fn identity_beside(result: &Path) -> Option<String> {
    identity_in(&std::fs::read(result.with_added_extension(atomic::CHECKPOINT_EXTENSION)).ok()?)
}

fn identity_in(bytes: &[u8]) -> Option<String> {
    format::decode(bytes, Model::new(Default::default(), 1.0)).ok().map(|checkpoint| checkpoint.identity)
}
