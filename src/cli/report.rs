//! A command's result on stdout, as a table or as JSON, and its exit code.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use grainpack::{Error, Measurement, Message, Reading, Record};
use serde::Serialize;
use serde_json::{Map, Value};

use super::progress::note;
use super::wording::Naming;

const SUCCESS: u8 = 0;
pub const SYSTEM_FAILURE: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const NOT_CONVERGED: u8 = 3;
const INTERRUPTED: u8 = 128;

#[derive(Default)]
pub struct Report {
    values: Map<String, Value>,
    /// Too long for a table, and kept as JSON text, which is far smaller than a tree of a million values.
    for_scripts: Vec<(String, String)>,
    /// For people: what some of the values mean, by their keys.
    remarks: Vec<(&'static str, &'static str)>,
    /// Whether the table for people shows the stress before P.
    leads_with_stress: bool,
    /// For people, where a table of the values will not do.
    text: Option<String>,
    /// How the input was read.
    reading: Option<Reading>,
}

impl Report {
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.values.insert(key.to_owned(), serde_json::json!(value));
        self
    }

    pub fn with_for_scripts(mut self, key: &str, value: impl Serialize) -> Self {
        self.for_scripts.push((key.to_owned(), serde_json::to_string(&value).unwrap_or_default()));
        self
    }

    /// Its figures, and if it is a curve, its columns.
    pub fn with_measurement(self, measurement: &Measurement) -> Self {
        let report = self.with_figures(&measurement.figures);
        if measurement.column("tag").is_some() {
            return report;
        }
        let columns: Map<String, Value> =
            measurement.columns.iter().map(|(name, values)| (name.clone(), values[..].into())).collect();
        report.with_for_scripts(&measurement.quantity.to_string(), columns)
    }

    pub fn with_figures(self, figures: &[(String, f64)]) -> Self {
        figures.iter().fold(self, |report, (name, value)| {
            // A count is shown as one.
            if name.starts_with("n_") && value.fract() == 0.0 {
                report.with(name, *value as u64)
            } else {
                report.with(name, value)
            }
        })
    }

    /// Those that a table for people shows.
    pub fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    /// Without what is too long to keep for each of many files.
    pub fn brief(self) -> Self {
        Self { for_scripts: Vec::new(), ..self }
    }

    /// Adds every field of a struct.
    pub fn with_all(mut self, fields: impl Serialize) -> Self {
        if let Value::Object(fields) = serde_json::json!(fields) {
            self.values.extend(fields);
        }
        self
    }

    pub fn remarking(mut self, key: &'static str, remark: &'static str) -> Self {
        self.remarks.push((key, remark));
        self
    }

    /// For the figures of this packing. Whoever asks for a stress should not take P for it.
    pub fn about(self, record: &Record) -> Self {
        if !record.is_given_in_stress() {
            return self;
        }
        Self { leads_with_stress: true, ..self }.remarking("pressure", "P, a scale of overlap")
    }

    pub fn worded(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    /// For people: the values so far, and then this.
    pub fn followed_by(self, text: &str) -> Self {
        Self { text: Some(self.table() + text), ..self }
    }

    pub fn with_reading(self, reading: Reading) -> Self {
        Self { reading: Some(reading), ..self }
    }

    fn print(mut self, json: bool) -> std::io::Result<()> {
        let text = if json {
            self.values.extend(self.reading.map(|reading| ("input".into(), serde_json::json!(reading))));
            let entries = self.values.into_iter().map(|(key, value)| (key, value.to_string())).chain(self.for_scripts);
            format!(
                "{{{}}}\n",
                entries.map(|(key, value)| format!("{}:{value}", Value::from(key))).collect::<Vec<_>>().join(",")
            )
        } else {
            let reading = self.reading.take().map(|reading| format!("input\n{reading}").replace('\n', "\n  "));
            let reading = reading.as_deref().unwrap_or_default().trim_end_matches(' ');
            self.text.take().unwrap_or_else(|| self.table()) + reading
        };
        match std::io::stdout().write_all(text.as_bytes()) {
            // The reader has seen all it wanted.
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }

    pub fn with_bed_height(self, packing: &grainpack::Packing) -> Self {
        packing.bed_height().into_iter().fold(self, |report, height| report.with("bed_height", height))
    }

    fn table(&self) -> String {
        let mut keys: Vec<&str> = self.values.keys().map(String::as_str).collect();
        let [overlap, stress] =
            ["pressure", "virial_pressure"].map(|wanted| keys.iter().position(|&key| key == wanted));
        if let Some((overlap, stress)) = overlap.zip(stress).filter(|_| self.leads_with_stress) {
            keys.swap(overlap, stress);
        }
        let width = keys.iter().map(|key| key.len()).max().unwrap_or(0);
        let line = |key: &str| {
            let remark = self.remarks.iter().find(|remark| remark.0 == key).map(|remark| format!("  ({})", remark.1));
            format!("{key:width$}  {}{}\n", readable(&self.values[key]), remark.unwrap_or_default())
        };
        keys.into_iter().map(line).collect()
    }
}

pub fn readable(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(readable).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => fields.iter().map(|(key, value)| format!("\n  {key}  {}", readable(value))).collect(),
        Value::Number(number) if number.is_f64() => match number.as_f64().unwrap_or_default() {
            number if number == 0.0 || (0.01..1e6).contains(&number.abs()) => format!("{number:.6}"),
            number => format!("{number:.6e}"),
        },
        other => other.to_string(),
    }
}

pub struct Failure {
    message: Message,
    naming: Naming,
    code: u8,
    /// What is known in spite of the failure.
    report: Box<Report>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Input(_) | Error::Memory(_) => BAD_INPUT,
            Error::NotConverged { .. } => NOT_CONVERGED,
            Error::Cancelled { .. } => INTERRUPTED,
            _ => SYSTEM_FAILURE,
        };
        Self { message: error.problem().message(), naming: Naming::Flags, code, report: Box::default() }
    }
}

impl Failure {
    pub fn new(message: String, code: u8, report: Report) -> Self {
        Self { message: message.into(), naming: Naming::Flags, code, report: report.into() }
    }

    pub fn message(&self) -> String {
        self.naming.spell(&self.message)
    }

    pub fn code(&self) -> u8 {
        self.code
    }

    /// For a failure of settings that stand in a file.
    pub fn naming_keys(self) -> Self {
        Self { naming: Naming::Keys, ..self }
    }

    pub fn with_reading(self, reading: Reading) -> Self {
        Self { report: self.report.with_reading(reading).into(), ..self }
    }

    pub fn of_sweep(error: Error) -> Self {
        match error {
            Error::Cancelled { .. } => {
                Self { message: "interrupted; the same command carries on".into(), ..error.into() }
            }
            other => other.into(),
        }
    }

    /// For a command that runs an engine.
    pub fn of_run(error: Error, started: Instant) -> Self {
        let mut report = Report::default().with("converged", false).with("skipped", false);
        if let Error::NotConverged { steps, .. } | Error::Cancelled { steps, .. } = error {
            report = report.with("steps", steps).with("seconds", started.elapsed().as_secs_f64());
        }
        Self { report: report.into(), ..error.into() }
    }

    pub fn of_verdict(file: &Path, failures: &[String], report: Report) -> Self {
        let message = format!("{} is not converged: {}; `relax` can balance it", file.display(), failures.join("; "));
        Self::new(message, NOT_CONVERGED, report)
    }
}

pub fn finish(outcome: Result<Report, Failure>, json: bool, signal: u8) -> u8 {
    let failure = match outcome.map(|report| report.print(json)) {
        Ok(Ok(())) => return SUCCESS,
        Ok(Err(cause)) => {
            note(&format!("error: cannot write to stdout: {cause}"));
            return SYSTEM_FAILURE;
        }
        Err(failure) => failure,
    };
    let message = failure.message();
    note(&format!("error: {message}"));
    // The exit code already tells of a failure, if this fails too.
    let _ = if json { failure.report.with("error", message).print(json) } else { failure.report.print(json) };
    failure.code + if failure.code == INTERRUPTED { signal } else { 0 }
}

/// Prints clap's help, version or complaint.
pub fn usage(error: &clap::Error, json: bool) -> u8 {
    let _ = error.print();
    if !error.use_stderr() {
        return SUCCESS;
    }
    if json {
        let message = error.to_string();
        let complaint = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let _ = Report::default().with("error", complaint).print(json);
    }
    BAD_INPUT
}
