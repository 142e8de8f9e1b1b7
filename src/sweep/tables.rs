//! The tables of a sweep: a row for each job, means over the seeds, and a row for each wave.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::outcome::last_state;
use super::{JobOutcome, Status, Sweep, plain, structure};
use crate::config::{Config, Mark};
use crate::engine::Backend;
use crate::error::Result;
use crate::event::Watcher;
use crate::io::atomic;
use crate::io::lock::FileLock;
use crate::io::replace::{Claim, require_replaceable};
use crate::io::waves::cell;
use crate::run::deform::table_path;
use crate::structure::{MeasureOptions, Quantity};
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

/// The results have columns with the targets' names too.
fn column_name(key: &str) -> String {
    if is_target(key) { format!("{key}_target") } else { key.to_owned() }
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

    /// The paths of the curves that it pools.
    pub fn curve_tables(&self) -> Vec<PathBuf> {
        self.summaries
            .curves()
            .map(|(quantity, _)| crate::io::beside(&self.tables()[0], &format!("_{quantity}.csv")))
            .collect()
    }

    /// Refuses to replace files that merely have the tables' names.
    pub(super) fn require_room_for_tables(&self) -> Result<()> {
        let tables = self.tables().into_iter().chain(self.wave_table()).chain(self.curve_tables());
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
        let rows =
            write_until_current(|| (0..self.grid.len()).map(read).collect(), |rows: &Vec<_>| self.write_tables(rows))?;
        // They take every packing, so the tasks of an array leave them to the last.
        if rows.iter().all(|row| row.status != Status::Pending) {
            for (path, (quantity, options)) in self.curve_tables().iter().zip(self.summaries.curves()) {
                write(path, &self.curve_table(&rows, quantity, options, watcher)?)?;
            }
        }
        Ok(rows)
    }

    /// The settings that the tables show, but for the seed.
    fn shown_settings(&self) -> Vec<String> {
        let mut keys = shown_keys();
        let varied = self.grid.axes.iter().map(|axis| axis.key.clone());
        keys.extend(varied.filter(|key| key != "seed" && !keys.contains(key)).collect::<Vec<_>>());
        keys
    }

    /// The jobs that differ only in their seed, with their settings as the tables show them.
    fn ensembles(&self, keys: &[String]) -> Result<Vec<(Vec<String>, Vec<usize>)>> {
        let mut ensembles = Vec::new();
        let mut places = HashMap::new();
        for job in 0..self.grid.len() {
            let parameters = self.parameters(job, &self.resolved_config(job)?, keys);
            let place = *places.entry(parameters.clone()).or_insert_with(|| {
                ensembles.push((parameters, Vec::new()));
                ensembles.len() - 1
            });
            ensembles[place].1.push(job);
        }
        Ok(ensembles)
    }

    fn curve_table(
        &self,
        rows: &[JobOutcome],
        quantity: Quantity,
        options: &MeasureOptions,
        watcher: &mut Watcher,
    ) -> Result<Vec<Vec<String>>> {
        let keys = self.shown_settings();
        let mut names: Vec<String> = Vec::new();
        let mut curves = Vec::new();
        for (parameters, jobs) in self.ensembles(&keys)? {
            let certified = jobs.iter().filter(|&&job| rows[job].is_unjammed().is_some());
            let files: Vec<PathBuf> =
                certified.map(|&job| Ok(last_state(&self.resolved_config(job)?))).collect::<Result<_>>()?;
            let unstressed = options.unstressed || self.config(jobs[0])?.unstressed;
            let options = MeasureOptions { unstressed, ..options.clone() };
            if !files.is_empty()
                && let Some(curve) = structure::pooled(&files, quantity, &options, watcher)?
            {
                names.extend(curve.names().into_iter().filter(|name| !names.contains(name)).collect::<Vec<_>>());
                curves.push(([parameters, vec![files.len().to_string()]].concat(), curve));
            }
        }
        let mut table =
            vec![keys.iter().map(|key| column_name(key)).chain(["jobs".into()]).chain(names.clone()).collect()];
        for (parameters, curve) in curves {
            let cells = |row: usize| {
                names.iter().map(|name| curve.column(name).map_or(String::new(), |values| cell(values[row]))).collect()
            };
            table.extend((0..curve.rows()).map(|row| [parameters.clone(), cells(row)].concat()));
        }
        Ok(table)
    }

    fn write_tables(&self, rows: &[JobOutcome]) -> Result<()> {
        let [jobs_path, means_path] = self.tables();
        let keys = self.shown_settings();
        let parameter_names: Vec<String> = keys.iter().map(|key| column_name(key)).collect();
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
        for (parameters, jobs) in self.ensembles(&keys)? {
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

    fn parameters(&self, job: usize, config: &Config, keys: &[String]) -> Vec<String> {
        let spelled_out =
            json!(Config { diameters: None, unstressed: config.unstressed, ..config.portable(Backend::Auto) });
        let point = self.grid.point(job);
        let idle = config.idle_keys();
        let value = |key: &&str| match point.iter().find(|(varied, _)| varied == key) {
            Some((_, value)) if *key != "friction" => plain(value),
            None if idle.contains(key) => String::new(),
            _ => plain(key.split('.').fold(&spelled_out, |section, name| &section[name])),
        };
        keys.iter().map(|key| value(&key.as_str())).collect()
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
    mean_and_error(&values).map(cell)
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
