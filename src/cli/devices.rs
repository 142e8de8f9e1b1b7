//! `grainpack devices`.

use std::time::Instant;

use clap::Args;
use grainpack::{Adapter, Check, check_adapter};
use serde_json::json;

use super::progress::Monitor;
use super::report::{Failure, Report, SYSTEM_FAILURE};

#[derive(Args)]
pub struct Devices {
    /// Test every adapter against f64, and print a verdict that suits a bug report
    #[arg(long)]
    check: bool,
}

impl Devices {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let adapters = grainpack::adapters();
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let report = Report::default().with("adapters", &adapters).with("cpu_threads", threads);
        if self.check {
            return check(&adapters, report, monitor);
        }
        let line = |adapter: &Adapter| {
            let Adapter { most_grains_2d, most_grains_3d, .. } = adapter;
            format!("{}; buffers for {most_grains_2d} discs or {most_grains_3d} spheres\n", title(adapter))
        };
        let listed = if adapters.is_empty() {
            "No GPU adapter was found.\n".into()
        } else {
            adapters.iter().map(line).collect::<String>()
        };
        Ok(report.worded(format!("{listed}The CPU engine has {threads} threads.\n")))
    }
}

fn title(Adapter { index, name, kind, api, driver, .. }: &Adapter) -> String {
    format!("{index}: {name} ({kind}, {api}, {driver})")
}

fn check(adapters: &[Adapter], report: Report, monitor: &mut Monitor) -> Result<Report, Failure> {
    use std::env::consts::{ARCH, OS};
    let version = env!("CARGO_PKG_VERSION");
    let mut text = format!("grainpack {version} on {OS}, {ARCH}\n");
    let mut verdicts = Vec::new();
    let mut failed = 0;
    let mut watcher = monitor.watcher();
    for adapter in adapters {
        // A faulty driver may end the process, and this line then says which.
        let _ = watcher(grainpack::Event::Notice(format!("checking {}", title(adapter)).into()));
        let started = Instant::now();
        let checks = check_adapter(adapter.index, &mut watcher)?;
        let passed = checks.iter().all(|check| check.failure.is_none());
        let seconds = started.elapsed().as_secs_f64();
        let line = |Check { name, failure, .. }: &Check| match failure {
            None => format!("  ok      {name}\n"),
            Some(failure) => format!("  FAILED  {name}: {failure}\n"),
        };
        let lines = checks.iter().map(line).collect::<String>();
        let verdict = if passed { "Passed" } else { "FAILED" };
        text += &format!("{}\n{lines}  {verdict} in {seconds:.0} s\n", title(adapter));
        verdicts.push(json!({ "index": adapter.index, "passed": passed, "seconds": seconds, "checks": checks }));
        failed += usize::from(!passed);
    }
    let complaint = match (adapters.len(), failed) {
        (0, _) => Some("no GPU adapter was found; install your card's driver, or use the CPU engine".to_owned()),
        (_, 0) => None,
        (all, _) => Some(format!("{failed} of {all} adapters failed; update the driver, or report this output")),
    };
    let report = report.with("version", version).with("passed", complaint.is_none()).with("verdicts", verdicts);
    let report = report.worded(text);
    match complaint {
        None => Ok(report),
        Some(complaint) => Err(Failure::new(complaint, SYSTEM_FAILURE, report)),
    }
}
