//! All that follows a run while it is balanced.

use std::ops::ControlFlow;

use super::Driver;
use crate::error::Result;
use crate::event::{Event, Progress, Watcher};
use crate::run::live::LiveView;
use crate::run::outputs::Outputs;

/// The watcher and the view are called on the caller's own thread.
pub(crate) struct Audience<'a, 'b> {
    pub watcher: &'a mut Watcher<'b>,
    pub outputs: Outputs,
    pub view: Option<LiveView>,
}

impl<'a, 'b> Audience<'a, 'b> {
    /// It keeps and shows nothing.
    pub fn of(watcher: &'a mut Watcher<'b>) -> Self {
        Self { watcher, outputs: Outputs::default(), view: None }
    }

    pub(super) fn hear(&mut self, progress: Progress) -> ControlFlow<()> {
        (self.watcher)(Event::Progress(progress))
    }

    /// Shows the grains and writes the checkpoint, each if that is due.
    pub(super) fn keep_up(&mut self, driver: &mut Driver, progress: &Progress) -> Result<()> {
        let Self { watcher, outputs, view } = self;
        if let Some(view) = view.as_mut().filter(|view| view.is_due(progress.steps)) {
            let packing = driver.snapshot()?.packing;
            view.show(&driver.frame.units.restore(packing), progress, false, watcher);
        }
        let has_written = outputs.checkpoints.as_mut().is_some_and(|writer| writer.write_if_due(watcher));
        if let Some(view) = view.as_ref().filter(|_| has_written) {
            view.store(watcher);
        }
        Ok(())
    }
}
