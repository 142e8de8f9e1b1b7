//! All that a path leaves behind: its rows, the states that are kept, and the checkpoints.

use std::path::PathBuf;

use super::files::Series;
use super::path::Path;
use super::row::{Reading, Row};
use super::sample::Sample;
use super::table::Table;
use crate::analysis::compare::{Comparison, ContactSnapshot};
use crate::analysis::examine::Examined;
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::engine::{State, StepperState};
use crate::error::Result;
use crate::event::{Watcher, warn};
use crate::io::load::save;
use crate::model::packing::Packing;
use crate::model::record::{Origin, Record};
use crate::model::space::Space;
use crate::protocol::{Certified, Finding, Goal};
use crate::run::checkpoint::{CheckpointWriter, Landmarks, PathMotion, PathState, Task};
use crate::run::driver::Driver;

pub(super) struct Recorder<'a> {
    /// The start, for all that its states share.
    pub record: &'a Record,
    pub path: &'a Path,
    /// Those so far.
    pub rows: u64,
    pub landmarks: Landmarks,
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
    /// The count of steps.
    pub step: u64,
}

/// With the backbone that a certificate would give it.
pub(super) fn uncertified(packing: Packing) -> Record {
    Record { min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() }
}

impl Recorder<'_> {
    pub fn next_row(&self) -> u64 {
        self.rows
    }

    /// The number of the next row, and that of the last.
    pub fn increment(&self) -> [u64; 2] {
        [self.next_row(), self.path.loading.increments()]
    }

    /// Row 0, and its state. An unbalanced start is balanced first.
    pub fn start(&mut self, sample: &mut Sample, watcher: &mut Watcher) -> Result<Record> {
        let packing = &self.record.packing;
        let certified = match sample.driver.on_threads(|_| self.path.in_box.certify(packing.clone()))? {
            Finding::Reached(certified) => *certified,
            _ => sample.advance(self.path.first_increment(), packing, watcher)?,
        };
        let step = sample.driver.steps();
        let record = self.labelled(certified, sample, step).record;
        self.keep_if_due(&record, watcher)?;
        let examined = &sample.driver.on_threads(|_| record.examine())?;
        self.push(self.row(Arrival { examined, space: record.packing.space, change: None, step }))?;
        self.path.check_start(&self.landmarks.start)?.into_iter().for_each(|doubt| warn(watcher, doubt));
        Ok(record)
    }

    pub fn labelled(&self, certified: Certified, sample: &Sample, steps: u64) -> Certified {
        let origin = Origin { backend: sample.driver.backend.to_string(), steps, ..Origin::default() };
        let record = Record { fixed_axes: self.record.fixed_axes, origin, ..certified.record };
        let sheared = self.record.sheared + self.path.shear_after(self.next_row());
        Certified { record: Record { sheared, ..record.with_traits(self.record.traits()) }, summary: certified.summary }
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

    /// The next row.
    pub fn row(&self, Arrival { examined, space, change, step }: Arrival) -> Row {
        let index = self.rows;
        let packing_fraction =
            examined.summary.packing_fraction * (examined.network.packing.space.volume() / space.volume());
        let first_fraction = if index == 0 { packing_fraction } else { self.landmarks.start.packing_fraction };
        let at = self.path.after(index, packing_fraction / first_fraction);
        let previous_step = self.landmarks.last_row.step;
        Reading { index, at, space, packing_fraction, examined, change, step, previous_step }
            .row(&self.path.loading, first_fraction)
    }

    pub fn push(&mut self, Row { cells, state }: Row) -> Result<()> {
        self.table.push(cells)?;
        if self.rows == 0 {
            self.landmarks.start = state;
        }
        self.landmarks.last_row = state;
        self.rows += 1;
        Ok(())
    }

    pub fn remember(&mut self, stepping: StepperState, motion: PathMotion, state: &State) {
        if let Some(checkpoints) = &mut self.checkpoints {
            let path_state = PathState { stepping, rows: self.rows, landmarks: Some(self.landmarks), motion };
            checkpoints.remember(&Task::Deforming(path_state), state);
        }
    }

    pub fn write_checkpoint_if_due(&mut self, watcher: &mut Watcher) {
        self.checkpoints.as_mut().map(|writer| writer.write_if_due(watcher));
    }
}

/// Of a packing in the user's units.
pub(super) fn contact_snapshot(packing: Packing, driver: &mut Driver) -> Result<ContactSnapshot> {
    let record = uncertified(packing);
    Ok(ContactSnapshot::of(&driver.on_threads(|_| record.examine())?))
}
