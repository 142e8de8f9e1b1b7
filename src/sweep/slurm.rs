//! The job-array script that runs a sweep under Slurm.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Sweep;
use crate::error::{Error, Result, bad_input, require};
use crate::io::atomic;

const TEMPLATE: &str = include_str!("array.sbatch");
/// Slurm's default `MaxArraySize` allows indices up to this.
const MOST_TASKS: usize = 1000;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Slurm {
    /// Fewer if there are fewer jobs.
    tasks: usize,
    /// How long before its time limit a task leaves checkpoints and requeues itself.
    warning_seconds: u16,
    /// Further options of `sbatch`, such as `--time=4:00:00`.
    options: Vec<String>,
}

impl Default for Slurm {
    fn default() -> Self {
        Self { tasks: 16, warning_seconds: 120, options: Vec::new() }
    }
}

impl Sweep {
    /// Writes the script beside the tables, and returns its path. `command` runs this sweep from the current folder.
    pub fn write_slurm_script(&self, command: &[String]) -> Result<PathBuf> {
        let Slurm { tasks, warning_seconds, options } = &self.slurm;
        require!((1..=MOST_TASKS).contains(tasks), "slurm.tasks is {tasks}; give 1 to {MOST_TASKS}");
        require!(!self.config(0)?.force, "with `force`, a requeued task would never get further; remove it");
        let (tasks, cores) = ((*tasks).min(self.grid.len()), crate::engine::thread_count(self.threads.or(Some(1)))?);
        let own = [
            "--job-name=grainpack".to_owned(),
            format!("--array=1-{tasks}"),
            format!("--cpus-per-task={cores}"),
            format!("--signal=B:USR1@{warning_seconds}"),
            "--requeue".to_owned(),
            "--open-mode=append".to_owned(),
        ];
        require!(
            !options.iter().any(|option| option.starts_with("--array")),
            "set slurm.tasks, not the option --array"
        );
        let directives: String = own.iter().chain(options).map(|option| directive(option)).collect::<Result<_>>()?;
        let folder = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
        let folder = folder.to_str().ok_or_else(|| bad_input!("the name of this folder is not UTF-8; use another"))?;
        let quoted =
            |words: &mut dyn Iterator<Item = &str>| shlex::try_join(words).map_err(|error| bad_input!("{error}"));
        let (folder, command) = (quoted(&mut [folder].into_iter())?, quoted(&mut command.iter().map(String::as_str))?);
        let path = self.tables()[0].with_extension("sbatch");
        let script = format!(
            "#!/bin/bash\n{directives}\ncd {folder} || exit 1\nsweep=({command})\ntasks={tasks}\npatience={}\n{TEMPLATE}",
            warning_seconds / 2
        );
        atomic::write(&path, |out| out.write_all(script.as_bytes())).map(|()| path)
    }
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
