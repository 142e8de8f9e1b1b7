//! What a long call tells its caller.

use std::ops::ControlFlow;

use crate::message::Message;

/// What a run tells its watcher.
///
/// A watcher that wants the run to stop must go on answering [`ControlFlow::Break`]: the answer to a notice or a
/// warning may go unheard.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Something worth a line in a log, such as the engine that was chosen.
    Notice(Message),
    /// Something that the user may not expect, and should see.
    Warning(Message),
    /// Sent every 100 steps.
    Progress(Progress),
    /// Sent several times a second by a call that has many jobs, or that waits for another process.
    #[non_exhaustive]
    Jobs {
        /// The jobs that have ended, well or not.
        done: usize,
        /// All jobs of this call.
        total: usize,
    },
    /// Sent as a solver for modes, moduli or waves advances.
    #[non_exhaustive]
    Solving {
        /// What is being solved for, for people to read.
        task: &'static str,
        /// From 0 to 1. For an iteration it is the share of the digits reached, which may fall back.
        share: f64,
    },
}

/// Where a run stands. The figures are the engine's own, in f32; the final ones are recomputed in f64.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// A word for the current part of the protocol, for people to read.
    pub phase: &'static str,
    /// Steps so far.
    pub steps: u64,
    /// The targeted pressure over its target; exactly 1 without a target.
    pub pressure_ratio: f64,
    /// The larger of the force and torque residuals; infinite while nothing touches.
    pub residual: f64,
    /// The residual to reach.
    pub tolerance: f64,
    /// In a deformation: the number of this increment, and that of the last.
    pub increment: Option<[u64; 2]>,
}

pub(crate) type Watcher<'a> = dyn FnMut(Event) -> ControlFlow<()> + 'a;

/// A wish to stop is heard again at the next batch, so the answer may be dropped.
pub(crate) fn warn(watcher: &mut Watcher, warning: impl Into<Message>) {
    let _ = watcher(Event::Warning(warning.into()));
}

pub(crate) fn notify(watcher: &mut Watcher, notice: impl Into<Message>) {
    let _ = watcher(Event::Notice(notice.into()));
}
