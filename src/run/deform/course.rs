//! Takes a sample along its path: a row for each certified state, the states that are kept, and the waypoints.

use std::path::{Path as FilePath, PathBuf};

use super::path::Path;
use super::predictor::Predictor;
use super::sample::Sample;
use super::table::{Row, Table};
use crate::analysis::balance::Summary;
use crate::analysis::compare::Footprint;
use crate::analysis::contacts::Analysis;
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::engine::State;
use crate::error::Result;
use crate::event::{Watcher, warn};
use crate::io::{self, load::save};
use crate::model::record::{Origin, Record};
use crate::protocol::{Certified, Finding, Goal, RunState, Schedule};
use crate::run::checkpoint::{CheckpointWriter, LogLengths};

/// An increment ends in a waypoint once so many steps have passed since the last, which then costs next to nothing.
const STEPS_BETWEEN_WAYPOINTS: u64 = 10_000;
/// What a checkpoint notes beside the state. Its search directions hold the predictor's rates.
pub(super) const TABLE_BYTES: &str = "table";
pub(super) const ROWS: &str = "rows";
const IS_PREDICTING: &str = "predicting";

pub(super) struct Course<'a> {
    /// The start, for all that its states share.
    pub record: &'a Record,
    pub path: &'a Path,
    pub sample: Sample,
    pub table: &'a mut Table,
    pub checkpoints: Option<&'a mut CheckpointWriter>,
    pub predictor: Predictor,
    /// The result's path, and the increments between the states that are kept beside it.
    pub keeping: Option<(&'a FilePath, u64)>,
}

impl Predictor {
    /// Takes what a waypoint has stored out of its state.
    pub fn resumed(state: &mut State, notes: &LogLengths) -> Self {
        Self { rates: std::mem::take(&mut state.directions), is_trusted: notes.get(IS_PREDICTING) == Some(&1) }
    }
}

pub(super) fn kept_path(result: &FilePath, increment: u64) -> PathBuf {
    let name = result.file_name().unwrap_or_default().to_string_lossy();
    let stem = io::beside(&super::table::path_beside(result), "");
    let ending = &name[stem.file_name().unwrap_or_default().to_string_lossy().len()..];
    io::beside(&super::table::path_beside(result), &format!("_{increment:06}{ending}"))
}

impl Course<'_> {
    /// `resumed` is the state on the engine, if the table has rows. Returns the last state.
    pub fn follow(&mut self, resumed: Option<State>, watcher: &mut Watcher) -> Result<(Record, Summary)> {
        let mut previous = match resumed {
            Some(state) => self.footprint_of(&state)?,
            None => self.start(watcher)?,
        };
        let (total, mut last_waypoint) = (self.path.loading.increments(), self.sample.steps());
        loop {
            let (index, first_step) = (self.table.rows.len() as u64, self.sample.steps());
            let order = self.path.next_order(self.table, &self.predictor);
            let certified = self.sample.advance(order, &previous.packing, [index, total], watcher)?;
            let (record, summary) = self.labelled(certified);
            previous = self.add_row(&record, Some(&previous), self.sample.steps() - first_step, watcher)?;
            if index == total {
                return Ok((record, summary));
            }
            if self.sample.steps() - last_waypoint >= STEPS_BETWEEN_WAYPOINTS {
                (previous, last_waypoint) = (self.waypoint()?, self.sample.steps());
            }
            self.checkpoints.as_mut().map(|writer| writer.write_if_due(watcher));
        }
    }

    /// Row 0. An unbalanced start is balanced first.
    fn start(&mut self, watcher: &mut Watcher) -> Result<Footprint> {
        let packing = &self.record.packing;
        let certified = match self.sample.engine.pool.install(|| self.path.in_box.certify(packing.clone()))? {
            Finding::Reached(certified) => *certified,
            _ => self.sample.advance(self.path.first_order(), packing, [0, self.path.loading.increments()], watcher)?,
        };
        let record = self.labelled(certified).0;
        self.add_row(&record, None, self.sample.steps(), watcher)?;
        self.path.check_start(self.table)?.into_iter().for_each(|doubt| warn(watcher, doubt));
        self.waypoint()
    }

    fn labelled(&self, Certified { record, summary }: Certified) -> (Record, Summary) {
        let Record { mass, mass_by_volume, fixed_axes, .. } = *self.record;
        let (backend, steps) = (self.sample.engine.backend.to_string(), self.sample.steps());
        let (origin, own_masses) = (Origin { config: String::new(), backend, steps }, self.record.own_masses.clone());
        (Record { mass, mass_by_volume, fixed_axes, own_masses, origin, ..record }, summary)
    }

    fn add_row(
        &mut self,
        record: &Record,
        previous: Option<&Footprint>,
        steps: u64,
        watcher: &mut Watcher,
    ) -> Result<Footprint> {
        let index = self.table.rows.len() as u64;
        let examined = self.sample.engine.pool.install(|| record.examine())?;
        let (footprint, analysis) = (Footprint::of(&examined), &Analysis::of(&examined));
        let change = previous.map(|previous| previous.changes_to(&footprint));
        if let Some(change) = change.as_ref().filter(|_| self.sample.is_predictable()) {
            let strain = self.path.strain_of(index);
            if strain != 0.0 {
                self.predictor.learn(change, strain * self.sample.frame.units.length);
            }
        }
        if let Some((result, _)) = self.keeping.filter(|&(_, interval)| index.is_multiple_of(interval)) {
            let losses = save(kept_path(result, index), record)?;
            losses.into_iter().filter(|_| index == 0).for_each(|loss| warn(watcher, loss));
        }
        let at = self.path.after(index, analysis.summary.packing_fraction, self.table);
        let (space, energy) = (record.packing.space, examined.network.elastic_energy());
        let normal_stresses = examined.network.normal_stresses();
        let row = Row { index, at, space, analysis, normal_stresses, energy, change: change.as_ref(), steps };
        self.table.push(&row, &self.path.loading)?;
        Ok(footprint)
    }

    fn footprint_of(&self, state: &State) -> Result<Footprint> {
        let packing = self.sample.frame.restore(state.packing.clone());
        let record = Record { min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() };
        Ok(Footprint::of(&self.sample.engine.pool.install(|| record.examine())?))
    }

    /// Every run passes the same waypoints, whether or not it writes them. Returns what a resumed run would see.
    fn waypoint(&mut self) -> Result<Footprint> {
        let (stepping, state) = self.sample.reload()?;
        let footprint = self.footprint_of(&state)?;
        if let Some(writer) = &mut self.checkpoints {
            let Predictor { rates, is_trusted } = &self.predictor;
            let notes = [
                (TABLE_BYTES, self.table.length()),
                (ROWS, self.table.rows.len() as u64),
                (IS_PREDICTING, u64::from(*is_trusted)),
            ];
            let run_state = RunState { stepping, ..Schedule::quench(&self.sample.plan, false).into() };
            let state = State { directions: rates.clone(), ..state };
            writer.remember(run_state, notes.map(|(name, value)| (name.to_owned(), value)).into(), &state);
        }
        Ok(footprint)
    }
}
