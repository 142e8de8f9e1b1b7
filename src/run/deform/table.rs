//! The table of a deformation, in memory and in its file.

use std::path::{Path, PathBuf};

use super::row::Cells;
use crate::config::Loading;
use crate::error::{Error, Result};
use crate::io::{beside, csv};
use crate::run::growing_file::GrowingFile;
use crate::support::number::Number;

#[derive(Default)]
pub(super) struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<f64>>,
    log: Option<GrowingFile>,
}

/// Where the table of a deformation with this result goes.
pub(crate) fn path_beside(result: &Path) -> PathBuf {
    beside(&if crate::io::extension(result) == "gz" { result.with_extension("") } else { result.into() }, ".csv")
}

fn texts(row: &[f64]) -> Vec<String> {
    row.iter().map(|&value| Number(value).to_string()).collect()
}

impl Table {
    /// It is also kept beside the result, if there is to be one.
    pub fn new(result: Option<&Path>) -> Self {
        Self { log: result.map(|result| GrowingFile::new(path_beside(result), result)), ..Self::default() }
    }

    /// The first rows of a file that this or an earlier release wrote for this path, if it has enough whole ones.
    pub fn read(path: &Path, rows: std::ops::RangeInclusive<u64>, loading: &Loading) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        // A killed run may have written a part of a row.
        let whole_lines = &bytes[..bytes.iter().rposition(|&byte| byte == b'\n')?];
        let mut reader = ::csv::Reader::from_reader(whole_lines);
        let columns: Vec<String> = reader.headers().ok()?.iter().map(str::to_owned).collect();
        let records = reader.deserialize::<Vec<f64>>();
        let mut table = Self::default();
        let mut first_fraction = None;
        for values in records.take(*rows.end() as usize) {
            let values = values.ok()?;
            let cells = Cells(columns.iter().cloned().zip(values).collect());
            let first_fraction = *first_fraction.get_or_insert(cells.get("packing_fraction"));
            if !(first_fraction + cells.get("stress_xx") + cells.get("stress_xy") + cells.get("stress_yy")).is_finite()
            {
                return None;
            }
            table.push(cells.migrated(loading, first_fraction)).ok()?;
        }
        rows.contains(&(table.rows.len() as u64)).then_some(table)
    }

    pub fn push(&mut self, cells: Cells) -> Result<()> {
        // Adding 0 turns −0 into 0.
        let (names, values): (Vec<String>, Vec<f64>) =
            cells.0.into_iter().map(|(name, value)| (name, value + 0.0)).unzip();
        if let Some(log) = &mut self.log {
            let header = self.rows.is_empty().then_some(&names);
            log.append(|out| csv::write_rows(out, b',', header.into_iter().chain([&texts(&values)])))?;
        }
        self.columns = names;
        self.rows.push(values);
        Ok(())
    }

    /// NaN if there is no such cell.
    pub fn cell(&self, row: usize, column: &str) -> f64 {
        let place = self.columns.iter().position(|name| name == column);
        place.and_then(|place| self.rows.get(row)?.get(place).copied()).unwrap_or(f64::NAN)
    }

    pub fn column(&self, name: &str) -> Vec<f64> {
        (0..self.rows.len()).map(|row| self.cell(row, name)).collect()
    }

    /// Takes up so many rows of an earlier run's file. Returns whether it has them.
    pub fn take_up(&mut self, rows: u64, loading: &Loading) -> Result<bool> {
        let Some(log) = &mut self.log else { return Ok(false) };
        let Some(Self { columns, rows, .. }) = Self::read(&log.earlier_path(), rows..=rows, loading) else {
            return Ok(false);
        };
        let mut bytes = Vec::new();
        let lines = rows.iter().map(|row| texts(row));
        csv::write_rows(&mut bytes, b',', [columns.clone()].into_iter().chain(lines))
            .map_err(Error::io("write", &log.path))?;
        log.replace(&bytes)?;
        self.columns = columns;
        self.rows = rows;
        Ok(true)
    }

    pub fn close(&mut self, has_finished: bool) -> Result<()> {
        self.log.as_mut().map_or(Ok(()), |log| log.close(has_finished))
    }
}
