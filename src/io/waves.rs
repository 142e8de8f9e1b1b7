//! Saves waves and complex moduli as `.mat` or CSV.

use std::path::Path;

use serde::Serialize;
use serde_json::Value as Json;

use super::mat::{self, Value};
use super::spectra::is_mat;
use crate::error::Result;
use crate::support::number::Number;
use crate::vibration::{ComplexModuli, Vibrations, Wave};

/// A result's numbers and flags by name, in the order of its fields.
pub(crate) fn figures(result: &impl Serialize) -> Vec<(String, f64)> {
    let Json::Object(fields) = serde_json::json!(result) else { return Vec::new() };
    let number = |value: Json| match value {
        Json::Null => Some(f64::NAN),
        Json::Bool(flag) => Some(flag.into()),
        other => other.as_f64(),
    };
    fields.into_iter().filter_map(|(name, value)| Some((name, number(value)?))).collect()
}

/// Empty for NaN.
pub(crate) fn cell(value: f64) -> String {
    if value.is_nan() { String::new() } else { Number(value).to_string() }
}

impl Wave {
    pub(crate) fn figures(&self) -> Vec<(String, f64)> {
        figures(&self.without_arrays())
    }
}

impl Vibrations {
    /// Fails if [`save_waves`](Self::save_waves) would for so many fields. Returns whether the format holds them.
    #[doc(hidden)]
    pub fn prepare_waves(&self, path: impl AsRef<Path>, count: usize) -> Result<bool> {
        let path = path.as_ref();
        let bytes = 16.0 * self.masses().len() as f64 * count as f64;
        crate::error::require!(
            !is_mat(path)? || bytes < f64::from(i32::MAX) - 1e3,
            format!("the fields would take {:.1} GB, but a .mat file holds 2.1 GB a variable", bytes / 1e9),
            "solve fewer, or save a .csv"
        );
        super::atomic::require_writable(path).and_then(|()| is_mat(path))
    }

    /// Saves a row for each wave as `.csv`. A `.mat` file has the columns in the struct `sWaves`, and any fields as the
    /// complex columns of `matDisplacements`.
    pub fn save_waves(&self, path: impl AsRef<Path>, waves: &[Wave]) -> Result<()> {
        let fields: Vec<&[Vec<f64>; 2]> = waves.iter().flat_map(|wave| &wave.field).collect();
        let rows: Vec<_> = waves.iter().map(Wave::figures).collect();
        self.save_rows(path.as_ref(), "sWaves", &rows, |file| {
            if !fields.is_empty() {
                let parts = [0, 1].map(|part| fields.iter().flat_map(|field| &field[part]).copied().collect());
                file.set("matDisplacements", Value::Complex { shape: vec![self.masses().len(), fields.len()], parts });
            }
        })
    }

    /// Saves ω, γ, B* and G* as `.csv`, or in the struct `sModuli` of a `.mat` file.
    pub fn save_complex_moduli(&self, path: impl AsRef<Path>, moduli: &[ComplexModuli]) -> Result<()> {
        self.save_rows(path.as_ref(), "sModuli", &moduli.iter().map(figures).collect::<Vec<_>>(), |_| ())
    }

    fn save_rows(
        &self,
        path: &Path,
        name: &str,
        rows: &[Vec<(String, f64)>],
        add_variables: impl FnOnce(&mut mat::Fields),
    ) -> Result<()> {
        let names: Vec<&String> = rows.iter().take(1).flatten().map(|(name, _)| name).collect();
        if !is_mat(path)? {
            return super::csv::save(path, &names, rows.iter().map(|row| row.iter().map(|it| cell(it.1)).collect()));
        }
        let mut file = self.description();
        let mut table = mat::Fields::default();
        for (place, name) in names.iter().enumerate() {
            table.set(name, Value::column(rows.iter().map(|row| row[place].1)));
        }
        file.set(name, Value::Struct(table));
        add_variables(&mut file);
        mat::save(path, &file)
    }
}
