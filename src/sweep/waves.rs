//! The waves that a sweep sends through each packing.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::analysis::tile::tile;
use crate::config::Config;
use crate::config::file::from_values;
use crate::error::{Result, bad_input, require};
use crate::event::Watcher;
use crate::io::waves::cell;
use crate::model::record::Record;
use crate::support::range::{Range, parse_range};
use crate::vibration::{FarEnd, Oscillation, Polarization, VibrationOptions, Vibrations, WaveOptions};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WaveSummary {
    omega: Value,
    damping: Value,
    damping_tangential: Option<f64>,
    polarization: Polarization,
    far_end: FarEnd,
    /// Of the packing, along x.
    copies: Option<usize>,
}

/// A job's waves, and the settings that they answer.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, Deserialize)]
#[serde(default)]
pub(super) struct WaveRows {
    settings: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

fn values(name: &str, given: &Value) -> Result<Vec<f64>> {
    match given {
        Value::Null => Ok(Vec::new()),
        Value::Object(range) => from_values(range).and_then(Range::values),
        Value::Array(list) => {
            list.iter().map(|it| it.as_f64().ok_or_else(|| bad_input!("{it} is no number"))).collect()
        }
        other => parse_range(&super::plain(other)),
    }
    .map_err(|error| error.about(format!("summaries.waves.{name}")))
}

impl WaveSummary {
    pub fn copies(&self) -> usize {
        self.copies.unwrap_or(1)
    }

    pub fn oscillation(&self) -> Result<Oscillation> {
        let omega = values("omega", &self.omega)?;
        let damping = values("damping", &self.damping)?;
        let oscillation = Oscillation { omega, damping, damping_tangential: self.damping_tangential, threads: None };
        require!(self.copies() > 0, "summaries.waves.copies is 0", "give 1 or more");
        oscillation.check().map(|()| oscillation).map_err(|error| error.about("summaries.waves"))
    }

    fn settings(&self) -> String {
        let Self { omega, damping, damping_tangential, polarization, far_end, copies } = self;
        json!([omega, damping, damping_tangential, polarization, far_end, copies]).to_string()
    }

    pub fn is_answered_by(&self, rows: &WaveRows) -> bool {
        rows.settings == self.settings()
    }

    pub fn measure(&self, config: &Config, record: &Record, watcher: &mut Watcher) -> Result<WaveRows> {
        let approximation = VibrationOptions { unstressed: config.unstressed, ..Default::default() };
        let channel = Vibrations::new(&tile(record, &[self.copies(), 1, 1])?, &approximation)?;
        let options = WaveOptions { polarization: self.polarization, far_end: self.far_end, keep_fields: false };
        let waves =
            channel.waves(&Oscillation { threads: config.threads, ..self.oscillation()? }, &options, &mut *watcher)?;
        let doubted: Vec<_> = waves.iter().filter_map(|wave| wave.warnings.first()).collect();
        if let Some(first) = doubted.first() {
            let count = doubted.len();
            let all = waves.len();
            crate::event::warn(
                watcher,
                format!("{count} of {all} waves have a warning in the table, the first {first}"),
            );
        }
        let columns = waves[0].figures().into_iter().map(|(name, _)| name).chain(["warnings".into()]).collect();
        let rows = waves.iter().map(|wave| {
            wave.figures()
                .iter()
                .map(|it| cell(it.1))
                .chain([wave.warnings.iter().map(|warning| &**warning).collect::<Vec<&str>>().join(". ")])
                .collect()
        });
        Ok(WaveRows { settings: self.settings(), columns, rows: rows.collect() })
    }
}
