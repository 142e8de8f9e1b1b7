//! One command over many packings: a row for each, and the means over all.

use std::path::{Path, PathBuf};

use clap::Args;
use grainpack::internal::{mean_and_error, save_table, side_by_side};
use grainpack::{MeasureOptions, Measurement, Quantity, Record};
use serde_json::{Map, Value};

use super::input::Input;
use super::progress::{Monitor, about, naming, warn};
use super::report::{Failure, Report, readable};

/// Files below this size run side by side, since one alone would leave cores idle. It holds about 5,000 grains.
const SMALL_FILE: u64 = 1 << 20;
/// The files between two reports of progress, for each core.
const FILES_PER_CORE: usize = 8;

#[derive(Args)]
pub struct Batch {
    /// Further packings, which are read with the same flags; each then gets a row, and distributions are pooled
    #[arg(index = 2, help_heading = None)]
    more: Vec<PathBuf>,
    /// Write a row for each packing to this CSV file
    #[arg(long, value_name = "OUT.csv", help_heading = None)]
    table: Option<PathBuf>,
}

impl Batch {
    pub fn is_wanted(&self) -> bool {
        !self.more.is_empty() || self.table.is_some()
    }

    /// `outputs` are the command's other files.
    pub fn open(&self, first: &Input, outputs: &[&Option<PathBuf>]) -> grainpack::Result<Rows> {
        let inputs: Vec<Input> = [&first.file].into_iter().chain(&self.more).map(|file| first.of_file(file)).collect();
        inputs.iter().try_for_each(|input| input.require_spared_by(outputs.iter().copied().chain([&self.table])))?;
        let outcomes = inputs.iter().map(|_| Ok(Report::default())).collect();
        Ok(Rows { inputs, outcomes, table: self.table.clone() })
    }
}

/// The error for a flag that makes sense for one packing alone.
pub fn for_one_packing(flag: &str) -> Failure {
    let cause = format!("{flag} is for one packing at a time");
    grainpack::Error::Input(grainpack::Problem::new(cause, "leave it out, or run the command for each")).into()
}

/// What has become of each file.
pub struct Rows {
    inputs: Vec<Input>,
    outcomes: Vec<Result<Report, Failure>>,
    table: Option<PathBuf>,
}

impl Rows {
    /// Makes each file's row, and returns what else the jobs have found. With one thread they run in turn, each on all
    /// cores.
    pub fn fill<T: Send>(
        &mut self,
        threads: Option<usize>,
        monitor: &mut Monitor,
        job: impl Fn(Record, &mut Monitor) -> Result<(Report, T), Failure> + Sync,
    ) -> grainpack::Result<Vec<(usize, T)>> {
        let of_input = |input: &Input| {
            about(&input.file, || {
                job(input.load()?.record, &mut Monitor::new(true)).map(|(report, found)| (report.brief(), found))
            })
        };
        let is_small = |input: &Input| input.file.metadata().map_or(true, |file| file.len() < SMALL_FILE);
        let in_turn = threads == Some(1) || self.inputs.len() == 1 || !self.inputs.iter().all(is_small);
        let at_a_time =
            if in_turn { 1 } else { FILES_PER_CORE * threads.unwrap_or_else(rayon::current_num_threads).max(1) };
        let mut all_found = Vec::new();
        for (first, inputs) in (0..).step_by(at_a_time).zip(self.inputs.chunks(at_a_time)) {
            monitor.show_files(first, self.inputs.len());
            let outcomes = if in_turn {
                vec![of_input(&inputs[0])]
            } else {
                side_by_side(inputs.len(), threads, |place| of_input(&inputs[place]))?
            };
            for (sample, outcome) in (first..).zip(outcomes) {
                self.outcomes[sample] = outcome.map(|(report, found)| {
                    all_found.push((sample, found));
                    report
                });
            }
        }
        monitor.clear();
        Ok(all_found)
    }

    /// Over the files that have not failed. `None` if all have.
    pub fn pool(
        &mut self,
        quantity: Quantity,
        options: &MeasureOptions,
        monitor: &mut Monitor,
    ) -> grainpack::Result<Option<Measurement>> {
        if self.outcomes.iter().all(Result::is_err) {
            return Ok(None);
        }
        let left: Vec<usize> = (0..self.inputs.len()).filter(|&sample| self.outcomes[sample].is_ok()).collect();
        let mut pooled = grainpack::pool(
            left.len(),
            |place| self.inputs[left[place]].load_again(),
            quantity,
            options,
            monitor.display(),
        )?;
        monitor.clear();
        for (&sample, figures) in left.iter().zip(pooled.samples) {
            let report = std::mem::replace(&mut self.outcomes[sample], Ok(Report::default()));
            self.outcomes[sample] = report.and_then(|report| Ok(report.with_figures(&figures?)));
        }
        // The samples are counted as on the command line.
        let samples = pooled
            .measurement
            .columns
            .iter_mut()
            .filter(|column| column.0 == "sample")
            .flat_map(|column| &mut column.1);
        samples.for_each(|sample| *sample = left[*sample as usize] as f64);
        pooled.measurement.figures.clear();
        Ok(Some(pooled.measurement))
    }

    fn rows(&self) -> Vec<Map<String, Value>> {
        let row = |(input, outcome): (&Input, &Result<Report, Failure>)| {
            let mut row = Map::from_iter([("file".into(), input.file.to_string_lossy().into())]);
            match outcome {
                Ok(report) => row.extend(report.values().clone()),
                Err(failure) => row.extend([("error".into(), failure.message().into())]),
            }
            row
        };
        self.inputs.iter().zip(&self.outcomes).map(row).collect()
    }

    /// Adds the rows and their means to the report. If any file has failed, so has the command, as the first did.
    pub fn finish(self, report: Report) -> Result<Report, Failure> {
        let rows = self.rows();
        let mut names: Vec<&str> = Vec::new();
        for (name, value) in rows.iter().flatten() {
            let is_cell = !(value.is_array() || value.is_object() || name == "error");
            names.extend((is_cell && !names.contains(&name.as_str())).then_some(name.as_str()));
        }
        self.table.iter().try_for_each(|path| save(path, &names, &rows))?;
        let statistic = |&name: &&str| {
            let values: Vec<f64> = rows.iter().filter_map(|row| row.get(name)?.as_f64()).collect();
            (!values.is_empty()).then(|| (name.to_owned(), mean_and_error(&values)))
        };
        let statistics: Vec<(String, [f64; 2])> = names.iter().filter_map(statistic).collect();
        let [means, errors] = [0, 1]
            .map(|part| statistics.iter().map(|(name, own)| (name.clone(), own[part].into())).collect::<Map<_, _>>());
        let failures: Vec<_> = self
            .inputs
            .iter()
            .zip(&self.outcomes)
            .filter_map(|(input, outcome)| Some((input, outcome.as_ref().err()?)))
            .collect();
        let report = report
            .with("packings", rows.len())
            .with("failed", failures.len())
            .followed_by(&for_people(&names, &rows, &statistics))
            .with_for_scripts("results", &rows)
            .with_for_scripts("means", means)
            .with_for_scripts("standard_errors", errors);
        let Some((_, first)) = failures.first() else { return Ok(report) };
        failures
            .iter()
            .for_each(|(input, failure)| warn(naming(&input.file.display().to_string(), &failure.message())));
        Err(Failure::new(
            format!("{} of {} packings failed, and are left out", failures.len(), rows.len()),
            first.code(),
            report,
        ))
    }
}

fn save(path: &Path, names: &[&str], rows: &[Map<String, Value>]) -> grainpack::Result<()> {
    let header = [names, &["error"]].concat();
    let cell = |value: Option<&Value>| match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    save_table(path, &header, rows.iter().map(|row| header.iter().map(|&name| cell(row.get(name))).collect()))
}

/// A line for each file with its chief figures, and one for each mean.
fn for_people(names: &[&str], rows: &[Map<String, Value>], statistics: &[(String, [f64; 2])]) -> String {
    let chief =
        ["n", "pressure", "packing_fraction", "z_backbone", "bulk", "shear", "lowest_omega", "omega_star", "file"];
    let shown: Vec<&str> = chief.into_iter().filter(|name| names.contains(name)).collect();
    let line = |cells: Vec<String>| {
        cells.iter().map(|cell| format!("{cell:<16}  ")).collect::<String>().trim_end().to_owned() + "\n"
    };
    let of_row = |row: &Map<String, Value>| {
        line(shown.iter().map(|&name| readable(row.get(name).unwrap_or(&Value::Null))).collect())
    };
    let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
    let of_mean = |(name, [mean, error]): &(String, [f64; 2])| {
        format!("{name:width$}  {} ± {}\n", readable(&(*mean).into()), readable(&(*error).into()))
    };
    let header = line(shown.iter().map(|&name| name.into()).collect());
    format!(
        "\n{header}{}\n{}",
        rows.iter().map(of_row).collect::<String>(),
        statistics.iter().map(of_mean).collect::<String>()
    )
}
