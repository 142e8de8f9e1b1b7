//! A sweep as one call.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{JobOutcome, Shard, Status, Sweep, SweepJob};
use crate::engine::Backend;
use crate::error::{Result, require};
use crate::event::{Event, Watcher};
use crate::message::{Key, message};

/// How [`sweep`] runs a file. Those that are set replace the file's own.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SweepOptions {
    /// The folder for the packings and the tables.
    pub out: Option<PathBuf>,
    /// Makes finished packings again.
    pub force: bool,
    /// The engine.
    pub backend: Option<Backend>,
    /// The GPU.
    pub adapter: Option<String>,
    /// For all jobs together.
    pub threads: Option<usize>,
    /// `[i, count]` runs every count-th job from the i-th, and writes no tables. i may count from 0 or from 1.
    pub shard: Option<[usize; 2]>,
    /// Only writes the tables, from the jobs that have ended.
    pub merge: bool,
}

/// What a sweep has left. A job that fails is a row of the table, and no error of the call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Swept {
    /// The table of jobs. A shard has none.
    pub table: Option<PathBuf>,
    /// The table of means over the seeds.
    pub means: Option<PathBuf>,
    /// The table of waves, if the sweep asks for any.
    pub waves: Option<PathBuf>,
    /// The tables of the curves that it pools, once every job has ended.
    pub curves: Vec<PathBuf>,
    /// All jobs of the sweep, or of the shard.
    pub jobs: usize,
    /// Those that are certified.
    pub converged: usize,
    /// Those of them that were made before this call.
    pub skipped: usize,
    /// Those that have not ended.
    pub pending: usize,
    /// Why each of the others failed.
    pub errors: Vec<String>,
}

impl SweepOptions {
    fn open(&self, path: &Path) -> Result<(Sweep, Option<Shard>)> {
        let Self { out, force, backend, adapter, threads, shard, .. } = self;
        let out = out.as_deref().map(Path::to_str);
        require!(out != Some(None), message!("the name of the folder ", Key("out"), " is not UTF-8"), "rename it");
        let settings = json!({ "out": out, "force": force.then_some(true), "backend": backend, "adapter": adapter, "threads": threads });
        let given: Map<String, Value> = settings
            .as_object()
            .into_iter()
            .flatten()
            .filter(|it| !it.1.is_null())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        Ok((Sweep::from_file(path, given)?, shard.map(Shard::new).transpose()?))
    }
}

/// Makes the packings of a sweep file that are not made yet, and writes its tables.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// let file = folder.path().join("study.toml");
/// std::fs::write(&file, "n = 64\npressure = [1e-3, 1e-2]\n").unwrap();
/// let mut options = grainpack::SweepOptions::default();
/// options.out = Some(folder.path().into());
/// assert_eq!(grainpack::sweep_jobs(&file, &options)?.len(), 2);
/// assert_eq!(grainpack::sweep(&file, &options, |_| std::ops::ControlFlow::Continue(()))?.converged, 2);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn sweep(
    path: impl AsRef<Path>,
    options: &SweepOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Swept> {
    let (sweep, shard) = options.open(path.as_ref())?;
    sweep.conduct(shard, options.merge, &mut watcher).map(|(swept, _)| swept)
}

/// The jobs that [`sweep`] would run.
pub fn sweep_jobs(path: impl AsRef<Path>, options: &SweepOptions) -> Result<Vec<SweepJob>> {
    let (sweep, shard) = options.open(path.as_ref())?;
    sweep.list(shard.unwrap_or(Shard::WHOLE))
}

impl Sweep {
    /// Runs a shard, or runs all and merges, or only merges. It also returns how the first job that failed did.
    pub fn conduct(&self, shard: Option<Shard>, merge: bool, watcher: &mut Watcher) -> Result<(Swept, Option<Status>)> {
        require!(
            !merge || shard.is_none(),
            message!(Key("merge"), " gathers all shards"),
            message!("leave ", Key("shard"), " out")
        );
        let fresh = if merge { Vec::new() } else { self.run(shard.unwrap_or(Shard::WHOLE), watcher)? };
        let rows = if shard.is_some() {
            fresh.into_iter().map(|(_, row)| row).collect()
        } else {
            self.merge(&fresh, watcher)?
        };
        let count = |holds: fn(&JobOutcome) -> bool| rows.iter().filter(|row| holds(row)).count();
        let [table, means] = self.tables().map(|path| shard.is_none().then_some(path));
        let pending = count(|row| row.status == Status::Pending);
        let swept = Swept {
            table,
            means,
            waves: self.wave_table().filter(|_| shard.is_none()),
            curves: self.curve_tables().into_iter().filter(|_| shard.is_none() && pending == 0).collect(),
            jobs: rows.len(),
            converged: count(|row| row.status == Status::Converged),
            skipped: count(|row| row.skipped),
            pending,
            errors: rows.iter().filter_map(|row| row.error.clone()).collect(),
        };
        Ok((swept, rows.iter().find(|row| row.error.is_some()).map(|row| row.status)))
    }
}
