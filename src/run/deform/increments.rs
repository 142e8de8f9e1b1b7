//! The path of frictionless grains: an affine increment, a balance and a certificate for each row.
//!
//! Newton's method on an updated factor is no faster, since contacts that open and close cost it tens of iterations.

use super::events::period;
use super::recorder::{Arrival, Recorder, contact_snapshot};
use super::sample::Sample;
use crate::analysis::compare::ContactSnapshot;
use crate::engine::State;
use crate::error::Result;
use crate::event::Watcher;
use crate::model::record::Record;
use crate::protocol::Certified;
use crate::run::checkpoint::{PathMotion, PathState, Prediction};

/// An increment ends in a restart point once so many steps have passed since the last, which then costs next to
/// nothing.
const STEPS_BETWEEN_RESTART_POINTS: u64 = 10_000;

struct Increments<'a> {
    recorder: Recorder<'a>,
    sample: Sample,
    prediction: Prediction,
}

/// Returns the last state. Unless the run resumes, the start is on the engine.
pub(super) fn follow(
    recorder: Recorder,
    sample: Sample,
    resumed: Option<(PathState, State)>,
    watcher: &mut Watcher,
) -> Result<Certified> {
    let mut increments = Increments { recorder, sample, prediction: Prediction::default() };
    let previous = match resumed {
        Some((path_state, state)) => increments.resume(path_state, state)?,
        None => {
            increments.recorder.start(&mut increments.sample, watcher)?;
            increments.pass_restart_point()?
        }
    };
    increments.go_on(previous, watcher)
}

impl Increments<'_> {
    fn resume(&mut self, PathState { stepping, motion, .. }: PathState, state: State) -> Result<ContactSnapshot> {
        if let PathMotion::Increments(prediction) = motion {
            self.prediction = prediction;
        }
        let driver = &mut self.sample.driver;
        let packing = driver.frame.restore(state.packing.clone());
        driver.load(stepping, state)?;
        contact_snapshot(packing, driver)
    }

    fn go_on(&mut self, mut previous: ContactSnapshot, watcher: &mut Watcher) -> Result<Certified> {
        let mut last_restart_point = self.sample.driver.steps();
        loop {
            let [row, last_row] = self.recorder.increment();
            let increment = self.recorder.path.increment_to(row, &self.recorder.landmarks, &self.prediction);
            let certified = self.sample.advance(increment, &previous.packing, watcher)?;
            let steps = self.sample.driver.steps();
            let certified = self.recorder.labelled(certified, &self.sample, steps);
            self.recorder.keep_if_due(&certified.record, watcher)?;
            previous = self.add_row(&certified.record, &previous)?;
            if row == last_row || period(self.recorder.table, &self.recorder.path.loading).is_some() {
                return Ok(certified);
            }
            if steps - last_restart_point >= STEPS_BETWEEN_RESTART_POINTS {
                previous = self.pass_restart_point()?;
                last_restart_point = steps;
            }
            self.recorder.write_checkpoint_if_due(watcher);
        }
    }

    fn add_row(&mut self, record: &Record, previous: &ContactSnapshot) -> Result<ContactSnapshot> {
        let examined = &self.sample.driver.on_threads(|_| record.examine())?;
        let snapshot = ContactSnapshot::of(examined);
        let change = previous.changes_to(&snapshot);
        let strain = self.recorder.path.strain_of(self.recorder.next_row());
        if self.sample.is_predictable() && strain != 0.0 {
            self.prediction.learn(&change, strain * self.sample.driver.frame.units.length);
        }
        let step = self.sample.driver.steps();
        let row = self.recorder.row(Arrival { examined, space: record.packing.space, change: Some(&change), step });
        self.recorder.push(row).map(|()| snapshot)
    }

    /// Every run passes the same restart points, whether or not it writes them. Returns what a resumed run would see.
    fn pass_restart_point(&mut self) -> Result<ContactSnapshot> {
        let driver = &mut self.sample.driver;
        let state =
            State { base_forces: Vec::new(), directions: Vec::new(), line: Default::default(), ..driver.unload()? };
        let stepping = driver.stepping();
        self.recorder.remember(stepping, PathMotion::Increments(self.prediction.clone()), &state);
        let packing = driver.frame.restore(state.packing.clone());
        driver.load(stepping, state)?;
        contact_snapshot(packing, driver)
    }
}
