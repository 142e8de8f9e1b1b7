//! The tables of a sweep: a row for each job, means over the seeds, and a row for each wave.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::outcome::last_state;
use super::{JobOutcome, Status, Sweep, plain};
use crate::config::{Config, Mark};
use crate::engine::Backend;
use crate::error::Result;
use crate::event::Watcher;
use crate::io::atomic;
use crate::io::lock::FileLock;
use crate::io::replace::{Claim, require_replaceable};
use crate::run::deform::table_path;
use crate::support::number::Number;
use crate::support::statistics::mean_and_error;

/// The columns that say what made a packing. Those of the settings `backend` and `adapter` say what was asked for.
const MAKERS: [&str; 2] = ["engine", "adapter_name"];

const OF_DEFORMED: [&str; 2] = ["start_file", "deformation_table"];
const HEADER_START: &str = "n,dim,pressure_target";

/// The settings that every table shows, whether or not they vary. A section gives a column for each of its keys.
fn shown_keys() -> Vec<String> {
    let defaults = json!(Config::default().with_defaults());
    let columns = |key: &str| match defaults[key].as_object() {
        Some(section) => section.keys().map(|inner| format!("{key}.{inner}")).collect(),
        None => vec![key.to_owned()],
    };
    Mark::Column.keys().flat_map(columns).collect()
}

pub(super) fn is_target(key: &str) -> bool {
    matches!(key, "pressure" | "virial_pressure" | "packing_fraction" | "void_ratio")
}

impl Sweep {
    /// The paths of the table of jobs and of the table of means.
    pub fn tables(&self) -> [PathBuf; 2] {
        let name = self.out.join(self.path.file_name().unwrap_or_default());
        [".csv", "_means.csv"].map(|ending| crate::io::beside(&name, ending))
    }

    /// The path of the table of waves, if the sweep asks for any.
    pub fn wave_table(&self) -> Option<PathBuf> {
        self.summaries.waves.as_ref().map(|_| crate::io::beside(&self.tables()[0], "_waves.csv"))
    }

    /// Refuses to replace files that merely have the tables' names.
    pub(super) fn require_room_for_tables(&self) -> Result<()> {
        let tables = self.tables().into_iter().chain(self.wave_table());
        let outputs: Vec<_> = tables.map(|path| (path, Claim::Kind(HEADER_START))).collect();
        let Config { force, sieve, diameters_file, .. } = self.config(0)?;
        let inputs = [&sieve, &diameters_file].into_iter().flatten().chain([&self.path]);
        require_replaceable(&outputs, &inputs.map(PathBuf::as_path).collect::<Vec<_>>(), Some(force))
    }

    /// Writes the tables from what the jobs have left on disk, and returns every job's outcome.
    ///
    /// `fresh` are those of this process, in order, which a full disk may not have taken.
    pub fn merge(&self, fresh: &[(usize, JobOutcome)], watcher: &mut Watcher) -> Result<Vec<JobOutcome>> {
        self.require_room_for_tables()?;
        let _lock = FileLock::wait_for(&self.tables()[0], watcher)?;
        let read = |job: usize| match fresh.binary_search_by_key(&job, |own| own.0) {
            Ok(at) => Ok(fresh[at].1.clone()),
            Err(_) => self.resolved_config(job).map(|config| JobOutcome::read(&config)),
        };
        write_until_current(|| (0..self.grid.len()).map(read).collect(), |rows: &Vec<_>| self.write_tables(rows))
    }

    fn write_tables(&self, rows: &[JobOutcome]) -> Result<()> {
        let [jobs_path, means_path] = self.tables();
        let shown = shown_keys();
        let mut keys: Vec<&str> = shown.iter().map(String::as_str).collect();
        let varied = self.grid.axes.iter().map(|axis| axis.key.as_str());
        keys.extend(varied.filter(|key| *key != "seed" && !keys.contains(key)).collect::<Vec<_>>());
        // The results have columns of these names too.
        let named = |key: &&str| if is_target(key) { format!("{key}_target") } else { (*key).to_owned() };
        let parameter_names: Vec<String> = keys.iter().map(named).collect();
        let figures = self.summaries.figures(&self.config(0)?);

        let is_deformed = self.config(0)?.deform != Default::default();
        let relative = |file: PathBuf| file.strip_prefix(&self.out).unwrap_or(&file).to_string_lossy().into_owned();
        let header = ["seed", "status"]
            .iter()
            .chain(&figures)
            .chain(&["file", "error"])
            .chain(&MAKERS)
            .chain(&["unjammed"])
            .chain(OF_DEFORMED.iter().filter(|_| is_deformed))
            .map(|name| (*name).to_owned());
        let mut job_table = vec![parameter_names.iter().cloned().chain(header).collect::<Vec<_>>()];
        let mut wave_table = Vec::new();
        let mut ensembles = Vec::new();
        let mut places = HashMap::new();
        for (job, row) in rows.iter().enumerate() {
            let config = self.resolved_config(job)?;
            let parameters = self.parameters(job, &config, &keys);
            let mut cells = [parameters.clone(), vec![config.seed.to_string(), plain(&json!(row.status))]].concat();
            cells.extend(figures.iter().map(|name| row.cell(name).to_owned()));
            cells.push(relative(last_state(&config)));
            cells.push(row.error.clone().unwrap_or_default());
            cells.extend(MAKERS.map(|name| row.figure(name).to_owned()));
            cells.push(row.is_unjammed().map_or(String::new(), |is_unjammed| is_unjammed.to_string()));
            cells.extend(
                [config.path(), table_path(&last_state(&config))].map(relative).into_iter().filter(|_| is_deformed),
            );
            job_table.push(cells);
            if self.summaries.waves.as_ref().is_some_and(|wanted| wanted.is_answered_by(&row.waves)) {
                if wave_table.is_empty() {
                    wave_table.push([&parameter_names[..], &["seed".into()], &row.waves.columns].concat());
                }
                let seed = [config.seed.to_string()];
                wave_table.extend(row.waves.rows.iter().map(|wave| [&parameters[..], &seed, wave].concat()));
            }
            let place = *places.entry(parameters.clone()).or_insert_with(|| {
                ensembles.push((parameters, Vec::new()));
                ensembles.len() - 1
            });
            ensembles[place].1.push(job);
        }

        let statistics = figures.iter().flat_map(|name| [format!("{name}_mean"), format!("{name}_error")]);
        let mut mean_table = vec![
            [
                parameter_names,
                vec!["jobs".into(), "converged".into()],
                statistics.collect(),
                vec!["jammed_share".into()],
            ]
            .concat(),
        ];
        for (parameters, jobs) in ensembles {
            let rows = || jobs.iter().map(|&job| &rows[job]);
            let counts = [jobs.len(), rows().filter(|row| row.status == Status::Converged).count()];
            let certified: Vec<&JobOutcome> = rows().filter(|row| row.is_unjammed().is_some()).collect();
            let jammed = certified.iter().filter(|row| row.is_unjammed() == Some(false)).count();
            let share = (!certified.is_empty()).then(|| Number(jammed as f64 / certified.len() as f64).to_string());
            let means = figures.iter().flat_map(|name| statistic(&certified, name));
            let counts = counts.map(|count| count.to_string());
            mean_table
                .push(parameters.into_iter().chain(counts).chain(means).chain([share.unwrap_or_default()]).collect());
        }
        self.wave_table().iter().try_for_each(|path| write(path, &wave_table))?;
        write(&jobs_path, &job_table).and_then(|()| write(&means_path, &mean_table))
    }

    fn parameters(&self, job: usize, config: &Config, keys: &[&str]) -> Vec<String> {
        let spelled_out =
            json!(Config { diameters: None, unstressed: config.unstressed, ..config.portable(Backend::Auto) });
        let point = self.grid.point(job);
        let idle = config.idle_keys();
        let value = |key: &&str| match point.iter().find(|(varied, _)| varied == key) {
            Some((_, value)) if *key != "friction" => plain(value),
            None if idle.contains(key) => String::new(),
            _ => plain(key.split('.').fold(&spelled_out, |section, name| &section[name])),
        };
        keys.iter().map(value).collect()
    }
}

/// On some cluster file systems a lock holds on one node only, so a slow task may replace a later table by its own.
/// Each therefore reads again after it has written: the last to write then sees any row that it lacks.
fn write_until_current<T: PartialEq>(read: impl Fn() -> Result<T>, write: impl Fn(&T) -> Result<()>) -> Result<T> {
    let mut rows = read()?;
    loop {
        write(&rows)?;
        let written = std::mem::replace(&mut rows, read()?);
        if rows == written {
            return Ok(rows);
        }
    }
}

/// The mean and its standard error, each empty where there are too few values.
fn statistic(rows: &[&JobOutcome], name: &str) -> [String; 2] {
    let values: Vec<f64> = rows.iter().filter_map(|row| row.sample(name)?.parse().ok()).collect();
    mean_and_error(&values).map(|value| if value.is_nan() { String::new() } else { Number(value).to_string() })
}

fn write(path: &Path, table: &[Vec<String>]) -> Result<()> {
    atomic::write(path, |out| crate::io::csv::write_rows(out, b',', table))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    #[test]
    fn a_table_that_another_task_overtook_is_written_again() {
        let rows = Cell::new(1);
        let table = Cell::new(0);
        let write = |seen: &i32| {
            // The other task ends, and merges, between this one's reading and writing.
            if rows.replace(2) == 1 {
                table.set(2);
            }
            table.set(*seen);
            Ok(())
        };
        assert_eq!((super::write_until_current(|| Ok(rows.get()), write).unwrap(), table.get()), (2, 2));
    }
}
