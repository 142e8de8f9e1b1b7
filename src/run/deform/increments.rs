//! The path of frictionless grains: an affine increment, a balance and a certificate for each row.

use super::predictor::Predictor;
use super::recorder::{Arrival, Recorder, footprint_of};
use super::sample::Sample;
use crate::analysis::balance::Summary;
use crate::analysis::compare::Footprint;
use crate::engine::State;
use crate::error::Result;
use crate::event::Watcher;
use crate::model::record::Record;
use crate::protocol::{RunState, Schedule};
use crate::run::checkpoint::Checkpoint;

/// An increment ends in a waypoint once so many steps have passed since the last, which then costs next to nothing.
const STEPS_BETWEEN_WAYPOINTS: u64 = 10_000;
/// The note in a checkpoint of whether the predictor is trusted. The search directions hold its rates.
const IS_PREDICTING: &str = "predicting";

struct Increments<'a> {
    recorder: Recorder<'a>,
    sample: Sample,
    predictor: Predictor,
}

/// Returns the last state. Without a checkpoint, the start is on the engine.
pub(super) fn follow(
    recorder: Recorder,
    sample: Sample,
    checkpoint: Option<Checkpoint>,
    watcher: &mut Watcher,
) -> Result<(Record, Summary)> {
    let mut increments = Increments { recorder, sample, predictor: Predictor::default() };
    let previous = match checkpoint {
        Some(checkpoint) => increments.resume(checkpoint)?,
        None => {
            increments.recorder.start(&mut increments.sample, watcher)?;
            increments.waypoint()?
        }
    };
    increments.go_on(previous, watcher)
}

impl Increments<'_> {
    fn resume(&mut self, Checkpoint { run_state, log_lengths, mut state, .. }: Checkpoint) -> Result<Footprint> {
        let is_trusted = log_lengths.get(IS_PREDICTING) == Some(&1);
        self.predictor = Predictor { rates: std::mem::take(&mut state.directions), is_trusted };
        let packing = self.sample.frame.restore(state.packing.clone());
        self.sample.load(run_state.stepping, state)?;
        footprint_of(packing, &self.sample)
    }

    fn go_on(&mut self, mut previous: Footprint, watcher: &mut Watcher) -> Result<(Record, Summary)> {
        let mut last_waypoint = self.sample.steps();
        loop {
            let ([index, total], first_step) = (self.recorder.increment(), self.sample.steps());
            let order = self.recorder.path.next_order(self.recorder.table, &self.predictor);
            let certified = self.sample.advance(order, &previous.packing, [index, total], watcher)?;
            let (record, summary) = self.recorder.labelled(certified, &self.sample, self.sample.steps());
            self.recorder.keep_if_due(&record, watcher)?;
            previous = self.add_row(&record, &previous, self.sample.steps() - first_step)?;
            if index == total {
                return Ok((record, summary));
            }
            if self.sample.steps() - last_waypoint >= STEPS_BETWEEN_WAYPOINTS {
                (previous, last_waypoint) = (self.waypoint()?, self.sample.steps());
            }
            self.recorder.write_checkpoint_if_due(watcher);
        }
    }

    fn add_row(&mut self, record: &Record, previous: &Footprint, steps: u64) -> Result<Footprint> {
        let examined = &self.sample.engine.pool.install(|| record.examine())?;
        let footprint = Footprint::of(examined);
        let (change, strain) =
            (previous.changes_to(&footprint), self.recorder.path.strain_of(self.recorder.next_row()));
        if self.sample.is_predictable() && strain != 0.0 {
            self.predictor.learn(&change, strain * self.sample.frame.units.length);
        }
        let (space, change) = (record.packing.space, Some(&change));
        let cells = self.recorder.cells(Arrival { examined, space, change, steps, inertial_number: 0.0 });
        self.recorder.table.push(cells).map(|()| footprint)
    }

    /// Every run passes the same waypoints, whether or not it writes them. Returns what a resumed run would see.
    fn waypoint(&mut self) -> Result<Footprint> {
        let (stepping, state) = self.sample.reload()?;
        let footprint = footprint_of(self.sample.frame.restore(state.packing.clone()), &self.sample)?;
        let notes = [(IS_PREDICTING.to_owned(), u64::from(self.predictor.is_trusted))];
        let run_state = RunState { stepping, ..Schedule::quench(&self.sample.plan, false).into() };
        let state = State { directions: self.predictor.rates.clone(), ..state };
        self.recorder.remember(run_state, notes.into(), &state, None);
        Ok(footprint)
    }
}
