//! Measurements and histograms as CSV.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::waves::cell;
use super::{atomic, csv};
use crate::error::Result;
use crate::structure::distributions::Histogram;
use crate::structure::measurement::Measurement;

const ROWS_PER_TASK: usize = 4096;

impl Measurement {
    pub(crate) fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.0.clone()).collect()
    }

    fn lines(&self, rows: Range<usize>) -> String {
        let mut text = String::new();
        for row in rows {
            for (place, (_, values)) in self.columns.iter().enumerate() {
                text += &cell(values[row]);
                text.push(if place + 1 == self.columns.len() { '\n' } else { ',' });
            }
        }
        text
    }

    /// Saves the columns as CSV, with every digit. NaN is an empty cell.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let starts: Vec<usize> = (0..self.rows()).step_by(ROWS_PER_TASK).collect();
        let lines = |&start: &usize| self.lines(start..self.rows().min(start + ROWS_PER_TASK));
        atomic::write(path.as_ref(), |out| {
            csv::write_rows(&mut *out, b',', [self.names()])?;
            // Numbers need no quoting, and a row for each of a million grains is worth all threads.
            let mut parts = starts
                .chunks(rayon::current_num_threads() * 4)
                .flat_map(|starts| starts.par_iter().map(lines).collect::<Vec<_>>());
            parts.try_for_each(|part| out.write_all(part.as_bytes()))
        })
    }
}

impl Histogram {
    /// Saves the centres and values of the bins as CSV, under a header of [`names`](Self::names).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let [centres, values] = self.names;
        csv::save_columns(path.as_ref(), &[(centres, &self.centres), (values, &self.values)])
    }
}
