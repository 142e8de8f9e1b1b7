//! Measurements and histograms as CSV.

use std::path::Path;

use super::csv;
use super::waves::cell;
use crate::error::Result;
use crate::structure::distributions::Histogram;
use crate::structure::measurement::Measurement;

impl Measurement {
    pub(crate) fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.0.clone()).collect()
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Vec<String>> {
        (0..self.rows()).map(|row| self.columns.iter().map(|column| cell(column.1[row])).collect())
    }

    /// Saves the columns as CSV, with every digit. NaN is an empty cell.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        csv::save(path.as_ref(), &self.names(), self.cells())
    }
}

impl Histogram {
    /// Saves the centres and values of the bins as CSV, under a header of [`names`](Self::names).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let [centres, values] = self.names;
        csv::save_columns(path.as_ref(), &[(centres, &self.centres), (values, &self.values)])
    }
}
