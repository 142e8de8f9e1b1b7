//! The files of a deformation. Those of a finished run stay whole until the next one has finished too.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::table::path_beside;
use crate::error::{Error, Result};
use crate::io::beside;
use crate::io::replace::{Claim, require_replaceable};

const TABLE_HEADER: &str = "increment,cycle,strain";

/// The states that are kept beside a result.
pub(super) struct Series<'a> {
    result: &'a Path,
    /// The rows between them, if there are any.
    interval: Option<u64>,
    last_row: u64,
    /// Those of an earlier run that this one does not write again.
    stale: Vec<PathBuf>,
    /// Whether they wait under other names, for the sake of an earlier run's.
    are_staged: bool,
}

fn named(result: &Path, label: &str) -> PathBuf {
    let name = result.file_name().unwrap_or_default().to_string_lossy();
    let stem = beside(&path_beside(result), "");
    let ending = &name[stem.file_name().unwrap_or_default().to_string_lossy().len()..];
    beside(&path_beside(result), &format!("_{label}{ending}"))
}

/// The rows of the states that an earlier run has kept beside this result: 0 and the multiples of an interval,
/// unbroken.
fn earlier_series(result: &Path) -> Vec<u64> {
    let path_of = |row: u64| named(result, &format!("{row:06}"));
    if !path_of(0).is_file() {
        return Vec::new();
    }
    let folder = result.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let row_in = |name: OsString| {
        let row = name.to_str()?.rsplit_once('_')?.1.split('.').next()?.parse().ok()?;
        (row > 0 && path_of(row).file_name() == Some(&name)).then_some(row)
    };
    let Some(interval) = names.filter_map(row_in).min() else { return vec![0] };
    std::iter::successors(Some(0), |row| interval.checked_add(*row)).take_while(|&row| path_of(row).is_file()).collect()
}

impl<'a> Series<'a> {
    /// Refuses a run that would replace what it may not, or leave another run's states among its own.
    pub fn claim(
        result: &'a Path,
        (interval, last_row): (Option<u64>, u64),
        events: Option<&Path>,
        input: Option<&Path>,
        force: bool,
    ) -> Result<Self> {
        let mut series = Self { result, interval, last_row, stale: Vec::new(), are_staged: result.is_file() };
        let table = path_beside(result);
        let earlier = earlier_series(result);
        let has_run = table.is_file() || table.with_added_extension("part").is_file();
        let is_earlier = |row: u64| has_run && earlier.binary_search(&row).is_ok();
        let mut outputs = vec![(result.to_owned(), Claim::Packing), (table.clone(), Claim::Kind(TABLE_HEADER))];
        outputs.extend(events.map(|path| (path.to_owned(), Claim::Kind(super::events::HEADER))));
        outputs.extend(series.rows().map(|row| (series.path(row), Claim::Earlier(is_earlier(row)))));
        series.stale = earlier.iter().filter(|&&row| !series.keeps(row)).map(|&row| series.path(row)).collect();
        outputs.extend(series.stale.iter().map(|path| (path.clone(), Claim::Earlier(false))));
        require_replaceable(&outputs, input.as_slice(), Some(force)).map(|()| series)
    }

    fn keeps(&self, row: u64) -> bool {
        row <= self.last_row && self.interval.is_some_and(|interval| row.is_multiple_of(interval))
    }

    pub fn is_empty(&self) -> bool {
        self.interval.is_none()
    }

    fn rows(&self) -> impl Iterator<Item = u64> + use<> {
        let last_row = self.last_row;
        self.interval.into_iter().flat_map(move |interval| (0..=last_row / interval).map(move |count| count * interval))
    }

    fn path(&self, row: u64) -> PathBuf {
        named(self.result, &format!("{row:06}"))
    }

    fn staged_path(&self, row: u64) -> PathBuf {
        named(self.result, &format!("{row:06}.part"))
    }

    /// Of a run that has written so many rows.
    pub fn paths(&self, written: u64) -> Vec<PathBuf> {
        self.rows().filter(|&row| row < written).map(|row| self.path(row)).collect()
    }

    /// Where the state of this row is written, if it is kept.
    pub fn destination(&self, row: u64) -> Option<PathBuf> {
        self.keeps(row).then(|| if self.are_staged { self.staged_path(row) } else { self.path(row) })
    }

    /// For a run that has finished, with so many rows. An earlier run may have gone further.
    pub fn complete(&self, written: u64) -> Result<()> {
        for row in self.rows().filter(|&row| row < written && self.are_staged && self.staged_path(row).is_file()) {
            std::fs::rename(self.staged_path(row), self.path(row)).map_err(Error::io("write", &self.path(row)))?;
        }
        let beyond = self.rows().filter(|&row| row >= written).map(|row| self.path(row)).filter(|path| path.is_file());
        self.stale
            .iter()
            .cloned()
            .chain(beyond)
            .try_for_each(|path| std::fs::remove_file(&path).map_err(Error::io("remove", &path)))
    }
}
