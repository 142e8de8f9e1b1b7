//! The job-array script that runs a sweep under Slurm.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Sweep;
use crate::error::{Error, Result, bad_input, require};
use crate::io::atomic;
use crate::io::replace::{Claim, require_replaceable};
use crate::message::{Key, message};

const TEMPLATE: &str = include_str!("array.sbatch");
/// Slurm's default `MaxArraySize` allows indices up to this.
const MOST_TASKS: usize = 1000;
/// Slurm may send its warning so much earlier than it is asked to.
const EARLY_SECONDS: u64 = 60;
/// The request for memory: the jobs' estimate times this.
const MEMORY_FACTOR: f64 = 1.25;
/// The request has so many bytes more, for the program itself.
const PROGRAM_BYTES: f64 = 200e6;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Slurm {
    /// Fewer if there are fewer jobs.
    tasks: usize,
    /// How long before its time limit a task leaves checkpoints and requeues itself.
    warning_seconds: u16,
    /// How often a task does that before it gives up.
    most_requeues: u16,
    /// Further options of `sbatch`, such as `--time=4:00:00`.
    options: Vec<String>,
}

impl Default for Slurm {
    fn default() -> Self {
        Self { tasks: 16, warning_seconds: 120, most_requeues: 20, options: Vec::new() }
    }
}

impl Sweep {
    /// Writes the script beside the tables, and returns its path. `command` runs this sweep from the current folder.
    pub fn write_slurm_script(&self, command: &[String]) -> Result<PathBuf> {
        let Slurm { tasks, warning_seconds, most_requeues, options } = &self.slurm;
        require!((1..=MOST_TASKS).contains(tasks), "slurm.tasks is {tasks}", "give 1 to {MOST_TASKS}");
        require!(
            !self.config(0)?.force,
            message!("with ", Key("force"), ", a requeued task would never get further"),
            "remove it"
        );
        let tasks = (*tasks).min(self.grid.len());
        let cores = crate::engine::thread_count(self.threads.or(Some(1)))?;
        options.iter().try_for_each(|option| require_time_to_work(option, *warning_seconds))?;
        let mut own = vec![
            "--job-name=grainpack".to_owned(),
            format!("--array=1-{tasks}"),
            format!("--signal=B:USR1@{warning_seconds}"),
            "--requeue".to_owned(),
            "--open-mode=append".to_owned(),
        ];
        // Slurm refuses two ways of asking, for cores as for memory.
        if !options.iter().any(|option| option.starts_with("--cpus-per-gpu")) {
            own.insert(2, format!("--cpus-per-task={cores}"));
        }
        if !options.iter().any(|option| option.starts_with("--mem=") || option.starts_with("--mem-per-")) {
            own.push(format!("--mem={}M", self.task_mebibytes(cores)?));
        }
        require!(
            !options.iter().any(|option| option.starts_with("--array")),
            "set slurm.tasks, not the option --array"
        );
        let directives: String = own.iter().chain(options).map(|option| directive(option)).collect::<Result<_>>()?;
        let folder = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
        let folder =
            folder.to_str().ok_or_else(|| bad_input!("the name of this folder is not UTF-8", "use another"))?;
        let quoted =
            |words: &mut dyn Iterator<Item = &str>| shlex::try_join(words).map_err(|error| bad_input!("{error}"));
        let folder = quoted(&mut [folder].into_iter())?;
        let command = quoted(&mut command.iter().map(String::as_str))?;
        let path = self.tables()[0].with_extension("sbatch");
        require_replaceable(&[(path.clone(), Claim::Kind("#SBATCH --job-name=grainpack"))], &[&self.path], None)?;
        let script = format!(
            "#!/bin/bash\n{directives}\ncd {folder} || exit 1\nsweep=({command})\ntasks={tasks}\n\
             warning={warning_seconds}\nmost_requeues={most_requeues}\n{TEMPLATE}"
        );
        atomic::write(&path, |out| out.write_all(script.as_bytes())).map(|()| path)
    }

    fn task_mebibytes(&self, cores: usize) -> Result<u64> {
        let [small, large] = self.lots(0..self.grid.len())?;
        let peak = large.bytes.max(small.bytes * small.workers(cores, f64::INFINITY) as f64);
        Ok(((MEMORY_FACTOR * peak + PROGRAM_BYTES) / f64::from(1 << 20)).ceil() as u64)
    }
}

fn require_time_to_work(option: &str, warning_seconds: u16) -> Result<()> {
    let limit = ["--time=", "--time-min="].iter().find_map(|name| option.strip_prefix(name)).and_then(seconds_of);
    let shortest = u64::from(warning_seconds) + EARLY_SECONDS;
    require!(
        // 0 is no limit.
        limit.is_none_or(|seconds| seconds == 0 || seconds > shortest),
        "with {option} a task would be told to stop as soon as it starts",
        "give it more than {shortest} s, which is slurm.warning_seconds and a minute, or lower that"
    );
    Ok(())
}

/// A time limit in any of Slurm's six forms, rounded up to whole minutes as Slurm does.
fn seconds_of(limit: &str) -> Option<u64> {
    let numbers: Vec<u32> = limit.split(['-', ':']).map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
    let units: &[u64] = match (limit.contains('-'), numbers.len()) {
        (true, _) => &[86_400, 3600, 60, 1],
        (false, 3) => &[3600, 60, 1],
        (false, _) => &[60, 1],
    };
    Some(numbers.iter().zip(units).map(|(&number, unit)| u64::from(number) * unit).sum::<u64>().next_multiple_of(60))
}

/// Slurm splits these lines by rules of its own: quotes group, and a backslash escapes.
fn directive(option: &str) -> Result<String> {
    let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
    require!(
        name.starts_with("--")
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
            && !option.contains(char::is_control),
        "the Slurm option {option:?} must be one line of the form --name or --name=value"
    );
    Ok(match value {
        Some(value) if value.contains([' ', '"', '\'', '#', '\\']) => {
            format!("#SBATCH {name}=\"{}\"\n", value.replace('\\', "\\\\").replace('"', "\\\""))
        }
        _ => format!("#SBATCH {option}\n"),
    })
}
