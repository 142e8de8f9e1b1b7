//! `grainpack sweep`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use grainpack::internal::{Shard, Status, Sweep as Study};
use grainpack::{Error, SweepJob};
use serde_json::{Map, Value, json};

use super::flags::EngineFlags;
use super::progress::Monitor;
use super::report::{BAD_INPUT, Failure, NOT_CONVERGED, Report, SYSTEM_FAILURE};

#[derive(Args)]
pub struct Sweep {
    /// A RON or TOML file of settings, any of which may be a list or a range
    file: PathBuf,
    /// List the jobs, and run none
    #[arg(long, conflicts_with_all = ["slurm", "merge"])]
    dry_run: bool,
    /// Write a job-array script for `sbatch` beside the tables, and run nothing
    #[arg(long, conflicts_with_all = ["shard", "merge", "force"])]
    slurm: bool,
    /// Run every COUNT-th job, from the I-th, and write no tables; I may count from 0 or from 1
    #[arg(long, value_name = "I/COUNT")]
    shard: Option<Shard>,
    /// Only write the tables, from the jobs that have ended
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
    /// Folder for the packings and the tables [default: junkyard]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    /// Make finished packings again
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    engine: EngineFlags,
}

impl Sweep {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let started = Instant::now();
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        let study = Study::from_file(&self.file, self.overrides())?;
        if self.dry_run {
            return Ok(listed(study.list(shard)?));
        }
        if self.slurm {
            let script = study.write_slurm_script(&self.command()?)?;
            let text = format!("Wrote {}; submit it with `sbatch`.\n", script.display());
            return Ok(Report::default().with("script", script.to_string_lossy()).worded(text));
        }
        let (swept, first_failure) =
            study.conduct(self.shard, self.merge, &mut monitor.watcher()).map_err(Failure::of_sweep)?;
        let mut report = Report::default();
        if self.shard.is_none() {
            let [table, means, waves] =
                [&swept.table, &swept.means, &swept.waves].map(|path| path.as_ref().map(|it| it.to_string_lossy()));
            report = report.with("table", table).with("means", means).with("waves", waves);
            report = report.with("curves", swept.curves.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>());
        }
        let report = (report.with("jobs", swept.jobs).with("converged", swept.converged))
            .with("skipped", swept.skipped)
            .with("failed", swept.errors.len())
            .with("pending", swept.pending)
            .with("seconds", started.elapsed().as_secs_f64());
        // Merging did its work, whatever the jobs did.
        let code = match first_failure.filter(|_| !self.merge) {
            None => return Ok(report),
            Some(Status::Refused) => BAD_INPUT,
            Some(Status::Failed) => SYSTEM_FAILURE,
            Some(_) => NOT_CONVERGED,
        };
        let message =
            format!("{} of {} jobs failed, the first with: {}", swept.errors.len(), swept.jobs, swept.errors[0]);
        Err(Failure::new(message, code, report))
    }

    fn overrides(&self) -> Map<String, Value> {
        let mut given = json!(self.engine).as_object().cloned().unwrap_or_default();
        given.extend([("out".into(), json!(self.out)), ("force".into(), json!(self.force.then_some(true)))]);
        given.retain(|_, value| !value.is_null());
        given
    }

    /// This command without `--slurm`. The script sets the threads itself.
    fn command(&self) -> grainpack::Result<Vec<String>> {
        let program = std::env::current_exe().unwrap_or_else(|_| "grainpack".into());
        let mut words = Vec::new();
        for path in [program, "sweep".into(), std::path::absolute(&self.file).unwrap_or_else(|_| self.file.clone())] {
            let refusal = || {
                Error::Input(grainpack::Problem::new(
                    format!("{} is not UTF-8, so no script can name it", path.display()),
                    "rename it",
                ))
            };
            words.push(path.to_str().ok_or_else(refusal)?.to_owned());
        }
        let flag = |(key, value): (String, Value)| {
            format!("--{}={}", key.replace('_', "-"), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        words.extend(self.overrides().into_iter().filter(|(key, _)| key != "threads").map(flag));
        Ok(words)
    }
}

fn listed(jobs: Vec<SweepJob>) -> Report {
    let line = |job: &SweepJob| match (&job.problem, job.exists) {
        (Some(problem), _) => format!("refused  {}: {problem}\n", job.file),
        (None, exists) => format!("{}  {}\n", if exists { "exists " } else { "to make" }, job.file),
    };
    let text = format!("{}{} jobs\n", jobs.iter().map(line).collect::<String>(), jobs.len());
    Report::default().with("jobs", jobs.len()).with_for_scripts("list", jobs).worded(text)
}
