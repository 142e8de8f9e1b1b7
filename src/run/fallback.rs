//! Hands a run to the CPU engine when the GPU that `auto` chose for it fails.

use crate::engine::{EngineRequest, Opened};
use crate::error::{Error, Result};
use crate::event::{Watcher, warn};

/// A run uses up its job, so the second one takes a fresh job from `renew`. It resumes from any checkpoint of the
/// first.
pub(super) fn run_or_fall_back<Job, T>(
    (job, renew): (Job, impl FnOnce() -> Result<Job>),
    (engine, request): (Opened, &EngineRequest),
    watcher: &mut Watcher,
    run: impl Fn(Job, Opened, &mut Watcher) -> Result<T>,
) -> Result<T> {
    engine.warnings.iter().for_each(|warning| warn(watcher, warning));
    let may_fall_back = engine.adapter.is_some() && !request.insists_on_gpu();
    match run(job, engine, watcher) {
        Err(failure @ Error::Device(_)) if may_fall_back => {
            let engine = request.open_cpu_after(&failure)?;
            engine.warnings.iter().for_each(|warning| warn(watcher, warning));
            run(renew()?, engine, watcher)
        }
        outcome => outcome,
    }
}
