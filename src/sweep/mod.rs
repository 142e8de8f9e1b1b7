//! Many packings from one file of lists and ranges: their settings, and where each goes.

mod earlier;
mod entry;
mod grid;
mod outcome;
mod runner;
mod schedule;
mod slurm;
mod structure;
mod summaries;
mod tables;
mod waves;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use self::entry::{SweepOptions, Swept, sweep, sweep_jobs};
pub use self::outcome::{JobOutcome, Status};
pub use self::runner::Shard;

use self::grid::Grid;
use self::slurm::Slurm;
use self::summaries::Summaries;
use crate::config::file::{from_values, read_document};
use crate::config::{Config, Mark};
use crate::error::{Error, Result, bad_input, require};
use crate::protocol::Protocol;
use crate::support::number::Number;

const LONGEST_FOLDER_NAME: usize = 120;

/// A checked sweep file.
pub struct Sweep {
    path: PathBuf,
    grid: Grid,
    summaries: Summaries,
    slurm: Slurm,
    /// Whether even the settings in the name leave two jobs with one file, as two close pressures do.
    names_collide: bool,
    /// The folder of the tables.
    out: PathBuf,
    threads: Option<usize>,
    /// Those that would `anneal` by default, but belong to a sweep that began with `quench`.
    quenched_jobs: HashSet<usize>,
}

/// A job, as a dry run shows it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SweepJob {
    /// The settings that vary. Only its serialised form has them, so that no type of serde_json is public.
    settings: Map<String, Value>,
    /// Where the result goes.
    pub file: String,
    /// Whether a file of that name is there.
    pub exists: bool,
    /// Why the job will be refused, if it will.
    pub problem: Option<String>,
}

impl Sweep {
    /// Reads RON or TOML. `overrides` replace the file's settings.
    pub fn from_file(path: &Path, overrides: Map<String, Value>) -> Result<Self> {
        Self::new(path, read_document(path)?, overrides).map_err(|error| error.in_file(path))
    }

    /// Its tables are named `sweep`.
    #[cfg(feature = "python")]
    pub(crate) fn from_values(settings: Map<String, Value>) -> Result<Self> {
        Self::new(Path::new("sweep.toml"), Value::Null, settings)
    }

    fn new(path: &Path, document: Value, overrides: Map<String, Value>) -> Result<Self> {
        let mut settings = section(Some(document), "a sweep")?;
        settings.extend(overrides);
        let summaries = take(&mut settings, "summaries")?;
        let slurm = take(&mut settings, "slurm")?;
        Summaries::check(&summaries)?;
        let grid = Grid::new(settings)?;
        let Config { out, threads, .. } = from_values(&grid.settings(0))?;
        let path = path.to_owned();
        let quenched_jobs = HashSet::new();
        let mut sweep = Self { path, grid, summaries, slurm, names_collide: false, out, threads, quenched_jobs };
        sweep.names_collide = sweep.find_collision()?.is_some();
        match sweep.names_collide.then(|| sweep.find_collision()).transpose()?.flatten() {
            Some(job) => {
                Err(bad_input!(format!("the job {} comes twice", sweep.label(job)), "remove the repeated value"))
            }
            None => Ok(Self { quenched_jobs: sweep.find_quenched_jobs()?, ..sweep }),
        }
    }

    /// It reads every job's settings, and so finds their mistakes too.
    fn find_collision(&self) -> Result<Option<usize>> {
        let mut files = HashMap::new();
        let mut collision = None;
        for job in 0..self.grid.len() {
            let config = self.resolved_config(job)?;
            require!(!config.plot, "a sweep cannot show its runs", "remove `plot`, or use `animation`");
            // Some file systems ignore letter case.
            collision = collision.or(files.insert(config.path().to_string_lossy().to_lowercase(), job));
        }
        Ok(collision)
    }

    fn config(&self, job: usize) -> Result<Config> {
        let mut config = crate::config::file::from_values::<Config>(&self.grid.settings(job))?.read_from(&self.path);
        if self.quenched_jobs.contains(&job) {
            config.protocol = Some(Protocol::Quench);
        }
        let unnamed = |key: &str| !Mark::InFileName.is_on(key) || (self.names_collide && tables::is_target(key));
        config.out.extend(folder_name(&describe(self.grid.point(job).into_iter().filter(|(key, _)| unnamed(key)))));
        // Jobs in one folder share that of the contact files.
        let stem = config.file_name().trim_end_matches(&format!(".{}", config.format)).to_owned();
        config.contact_analysis.file_prefix = format!("{stem}_{}", config.contact_analysis.file_prefix);
        Ok(config)
    }

    /// With N and D taken from any list of diameters that can be read.
    fn resolved_config(&self, job: usize) -> Result<Config> {
        let config = self.config(job)?;
        Ok(config.resolved().ok().map(std::borrow::Cow::into_owned).unwrap_or(config))
    }

    fn label(&self, job: usize) -> String {
        describe(self.grid.point(job).into_iter())
    }

    /// The jobs of a shard, without running any.
    pub fn list(&self, shard: Shard) -> Result<Vec<SweepJob>> {
        let listing = |job: usize| {
            let config = self.resolved_config(job)?;
            Ok(SweepJob {
                settings: self
                    .grid
                    .point(job)
                    .into_iter()
                    .map(|(key, value)| (key.to_owned(), value.clone()))
                    .collect(),
                file: config.path().to_string_lossy().into_owned(),
                exists: config.path().is_file(),
                problem: config.setup().err().map(|error| error.to_string()),
            })
        };
        shard.jobs(self.grid.len()).map(listing).collect()
    }
}

fn section(value: Option<Value>, name: &str) -> Result<Map<String, Value>> {
    match value {
        Some(Value::Object(settings)) => Ok(settings),
        None | Some(Value::Null) => Ok(Map::new()),
        Some(_) => Err(bad_input!("{name} must hold named settings", "in RON they stand in one pair of parentheses")),
    }
}

fn take<T: DeserializeOwned>(settings: &mut Map<String, Value>, name: &str) -> Result<T> {
    from_values(&section(settings.shift_remove(name), name)?)
        .map_err(|error| Error::Input(error.problem().after(format!("{name}."))))
}

/// A value as a table or a folder's name shows it. 1 and 1.0 are the same.
fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => Number(number.as_f64().unwrap_or_default()).to_string(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join("x"),
        Value::Object(fields) => describe(fields.iter().map(|(key, value)| (key.as_str(), value))),
        other => other.to_string(),
    }
}

fn describe<'a>(point: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    point.map(|(key, value)| format!("{key}={}", plain(value))).collect::<Vec<_>>().join(",")
}

/// The label itself if every system allows it, or else a tamed form with a checksum.
fn folder_name(label: &str) -> Option<String> {
    let tame = |letter: char| if letter.is_ascii_alphanumeric() || "=,.-+_".contains(letter) { letter } else { '_' };
    let tamed: String = label.chars().map(tame).take(LONGEST_FOLDER_NAME).collect();
    let name = if tamed == label { tamed } else { format!("{tamed}_{:08x}", crc32fast::hash(label.as_bytes())) };
    (!name.is_empty()).then_some(name)
}
