//! All that a path leaves behind: its rows, the states that are kept, and the checkpoints.

use std::path::PathBuf;

use super::files::Series;
use super::path::Path;
use super::row::{Cells, Row};
use super::sample::Sample;
use super::table::Table;
use crate::analysis::balance::Summary;
use crate::analysis::compare::{Comparison, Footprint};
use crate::analysis::examine::Examined;
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::engine::State;
use crate::error::Result;
use crate::event::{Watcher, warn};
use crate::io::load::save;
use crate::model::packing::Packing;
use crate::model::record::{Origin, Record};
use crate::model::space::Space;
use crate::protocol::{Certified, Finding, Goal, RunState};
use crate::run::checkpoint::{CheckpointWriter, LoadingState, LogLengths};

/// The note in a checkpoint of the rows that come before it.
pub(super) const ROWS: &str = "rows";

pub(super) struct Recorder<'a> {
    /// The start, for all that its states share.
    pub record: &'a Record,
    pub path: &'a Path,
    pub table: &'a mut Table,
    pub checkpoints: Option<&'a mut CheckpointWriter>,
    pub series: Option<&'a Series<'a>>,
}

/// A state, and how the path came to it from the row before.
pub(super) struct Arrival<'a> {
    pub examined: &'a Examined<'a>,
    /// The box at the row's very strain, which a moving state misses by up to half a step.
    pub space: Space,
    pub change: Option<&'a Comparison>,
    pub steps: u64,
    pub inertial_number: f64,
}

/// With the backbone that a certificate would give it.
pub(super) fn uncertified(packing: Packing) -> Record {
    Record { min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() }
}

impl Recorder<'_> {
    pub fn next_row(&self) -> u64 {
        self.table.rows.len() as u64
    }

    /// The number of the next row, and that of the last.
    pub fn increment(&self) -> [u64; 2] {
        [self.next_row(), self.path.loading.increments()]
    }

    /// Row 0, and its state. An unbalanced start is balanced first.
    pub fn start(&mut self, sample: &mut Sample, watcher: &mut Watcher) -> Result<Record> {
        let packing = &self.record.packing;
        let certified = match sample.engine.pool.install(|| self.path.in_box.certify(packing.clone()))? {
            Finding::Reached(certified) => *certified,
            _ => sample.advance(self.path.first_order(), packing, self.increment(), watcher)?,
        };
        let record = self.labelled(certified, sample, sample.steps()).0;
        self.keep_if_due(&record, watcher)?;
        let examined = &sample.engine.pool.install(|| record.examine())?;
        let (space, steps) = (record.packing.space, sample.steps());
        let cells = self.cells(Arrival { examined, space, change: None, steps, inertial_number: 0.0 });
        self.table.push(cells)?;
        self.path.check_start(self.table)?.into_iter().for_each(|doubt| warn(watcher, doubt));
        Ok(record)
    }

    pub fn labelled(&self, certified: Certified, sample: &Sample, steps: u64) -> (Record, Summary) {
        let origin = Origin { backend: sample.engine.backend.to_string(), steps, ..Origin::default() };
        let record = Record { fixed_axes: self.record.fixed_axes, origin, ..certified.record };
        let sheared = self.record.sheared + self.path.shear_after(self.next_row());
        (Record { sheared, ..record.with_traits(self.record.traits()) }, certified.summary)
    }

    /// Where the state of the next row goes, if it is kept.
    pub fn kept_path(&self) -> Option<PathBuf> {
        self.series?.destination(self.next_row())
    }

    /// `record` is the state of the next row.
    pub fn keep_if_due(&self, record: &Record, watcher: &mut Watcher) -> Result<()> {
        let losses = self.kept_path().map_or(Ok(Vec::new()), |path| save(path, record))?;
        losses.into_iter().filter(|_| self.next_row() == 0).for_each(|loss| warn(watcher, loss));
        Ok(())
    }

    /// Of the next row.
    pub fn cells(&self, Arrival { examined, space, change, steps, inertial_number }: Arrival) -> Cells {
        let (index, own_volume) = (self.next_row(), examined.network.packing.space.volume());
        let packing_fraction = examined.summary.packing_fraction * (own_volume / space.volume());
        let first_fraction = if index == 0 { packing_fraction } else { self.table.cell(0, "packing_fraction") };
        let at = self.path.after(index, packing_fraction / first_fraction);
        let row = Row { index, at, space, packing_fraction, examined, change, steps, inertial_number };
        row.cells(&self.path.loading, first_fraction)
    }

    pub fn remember(
        &mut self,
        run_state: RunState,
        mut notes: LogLengths,
        state: &State,
        loading: Option<&LoadingState>,
    ) {
        notes.insert(ROWS.to_owned(), self.next_row());
        self.checkpoints
            .iter_mut()
            .for_each(|writer| writer.remember(run_state.clone(), notes.clone(), state, loading));
    }

    pub fn write_checkpoint_if_due(&mut self, watcher: &mut Watcher) {
        self.checkpoints.as_mut().map(|writer| writer.write_if_due(watcher));
    }
}

/// Of a packing in the user's units.
pub(super) fn footprint_of(packing: Packing, sample: &Sample) -> Result<Footprint> {
    let record = uncertified(packing);
    Ok(Footprint::of(&sample.engine.pool.install(|| record.examine())?))
}
