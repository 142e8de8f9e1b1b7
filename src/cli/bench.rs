//! `grainpack bench`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use grainpack::internal::{Chart, Claim, Kernel, PNG_MAKER, Rig, Speed, require_replaceable, workload};
use grainpack::{Backend, Config, Error, Packing, ReadOptions};
use grainpack::{Figure, Series};
use serde::Serialize;

use super::flags::count;
use super::progress::{Monitor, warn};
use super::report::{Failure, Report};

const SECONDS_PER_KERNEL: f64 = 0.5;
/// No packing of a thousand grains or more takes fewer.
const FEWEST_STEPS: f64 = 2000.0;

#[derive(Args)]
pub struct Bench {
    /// The numbers of grains, rounded to thousands
    #[arg(short, long, value_delimiter = ',', value_parser = count::<usize>, default_value = "1e3,1e4,1e5,1e6")]
    n: Vec<usize>,
    /// 2 or 3
    #[arg(long, default_value_t = 2)]
    dim: usize,
    /// Only with friction (true) or only without (false) [default: both]
    #[arg(long, value_name = "BOOL")]
    frictional: Option<bool>,
    /// Time this packing, from rest, in place of the built-in ones
    #[arg(long, value_name = "FILE", conflicts_with_all = ["n", "dim", "frictional"])]
    state: Option<PathBuf>,
    /// cpu or gpu [default: the CPU engine and every adapter]
    #[arg(long)]
    backend: Option<Backend>,
    /// Only this GPU: its index in `grainpack devices`, or part of its name
    #[arg(long)]
    adapter: Option<String>,
    /// CPU threads [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
    /// Time so many steps of each kernel [default: half a second's worth, and at least 100]
    #[arg(long, value_parser = count::<u64>)]
    steps: Option<u64>,
    /// Give up a certified packing after so many seconds; 0 makes none
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    patience: u32,
    /// The plot, as .png or .svg [default: bench.png]
    #[arg(short, long)]
    out: Option<PathBuf>,
}

struct Engine {
    name: String,
    backend: Backend,
    adapter: Option<String>,
    copy_bandwidth: Option<f64>,
}

#[derive(Serialize)]
struct Measurement {
    engine: String,
    n: usize,
    dim: usize,
    friction: bool,
    verlet: Speed,
    /// There is no energy to minimise with friction.
    minimiser: Option<Speed>,
    rebuild_nanoseconds: f64,
    /// Of the Verlet step and of a plain copy, in bytes per second.
    bandwidth: f64,
    copy_bandwidth: f64,
    /// At P = 0.01 D; none if it would take too long.
    packing_seconds: Option<f64>,
    packing_steps: Option<u64>,
}

impl Bench {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let (out, claim) =
            self.out.clone().map_or(("bench.png".into(), Claim::Kind(PNG_MAKER)), |out| (out, Claim::Named));
        require_replaceable(&[(out.clone(), claim)], &[], None)?;
        Figure::prepare(&out)?;
        let mut engines = self.engines();
        let mut rows = Vec::new();
        let frictions = self.frictional.map_or(vec![false, true], |only| vec![only]);
        let cases = frictions.into_iter().flat_map(|friction| self.n.iter().map(move |&grains| (grains, friction)));
        for (grains, friction) in cases.take(if self.state.is_some() { 1 } else { usize::MAX }) {
            let packing = match &self.state {
                Some(path) => grainpack::load(path, &ReadOptions::default())?.record.packing,
                None => workload(self.dim, grains, friction)?,
            };
            for engine in &mut engines {
                monitor.notice(&format!("{}: {} grains", engine.name, packing.len()));
                match self.measure(engine, &packing) {
                    // One adapter that cannot hold a size should not cost the other results.
                    Err(Error::Input(refusal) | Error::Memory(refusal) | Error::Device(refusal))
                        if !rows.is_empty() =>
                    {
                        warn(refusal.message())
                    }
                    outcome => rows.push(outcome?),
                }
            }
        }
        Figure::of_charts(&charts(&rows))?.save(&out, None)?;
        let text = format!("{}The plot is in {}.\n", table(&rows), out.display());
        Ok(Report::default().with("file", out.to_string_lossy()).with("results", rows).worded(text))
    }

    fn engines(&self) -> Vec<Engine> {
        let engine = |name, backend, adapter| Engine { name, backend, adapter, copy_bandwidth: None };
        let cpu = engine("CPU".to_owned(), Backend::Cpu, None);
        let every_adapter = || {
            grainpack::adapters().into_iter().map(|adapter| {
                let software = if adapter.kind == "software" { ", software rendering" } else { "" };
                engine(format!("{}{software}", adapter.name), Backend::Gpu, Some(adapter.index.to_string()))
            })
        };
        match (self.backend, &self.adapter) {
            (Some(Backend::Cpu), _) => vec![cpu],
            (_, Some(adapter)) => vec![engine(format!("adapter {adapter}"), Backend::Gpu, Some(adapter.clone()))],
            // With no adapter, opening one gives the message.
            (Some(Backend::Gpu), None) => Some(every_adapter().collect::<Vec<_>>())
                .filter(|found| !found.is_empty())
                .unwrap_or_else(|| vec![engine("GPU".to_owned(), Backend::Gpu, None)]),
            _ => [cpu].into_iter().chain(every_adapter()).collect(),
        }
    }

    fn measure(&self, engine: &mut Engine, packing: &Packing) -> grainpack::Result<Measurement> {
        let n = packing.len();
        let dim = packing.space().dim();
        let friction = packing.model().friction.is_some();
        let mut rig = Rig::new(packing, engine.backend, engine.adapter.as_deref(), self.threads)?;
        let is_enough = |steps, seconds| self.steps.map_or(seconds >= SECONDS_PER_KERNEL, |wanted| steps >= wanted);
        let verlet = rig.time(Kernel::Verlet, is_enough)?;
        let minimiser =
            (!friction && self.state.is_none()).then(|| rig.time(Kernel::Minimiser, is_enough)).transpose()?;
        // The first rebuild may compile a shader.
        rig.rebuild()?;
        let started = Instant::now();
        rig.rebuild()?;
        let rebuild_nanoseconds = started.elapsed().as_secs_f64() * 1e9 / n as f64;
        let copy_bandwidth = engine.copy_bandwidth.map_or_else(|| rig.copy_bandwidth(), Ok)?;
        engine.copy_bandwidth = Some(copy_bandwidth);
        drop(rig);
        let least_seconds = FEWEST_STEPS * n as f64 * minimiser.unwrap_or(verlet).nanoseconds / 1e9;
        let has_hope = self.state.is_none() && least_seconds < f64::from(self.patience);
        let packing = if has_hope { self.pack(engine, n, friction)? } else { None };
        let (packing_seconds, packing_steps) = packing.unzip();
        let engine = engine.name.clone();
        let bandwidth = 1e9 * verlet.bytes / verlet.nanoseconds;
        Ok(Measurement {
            engine,
            n,
            dim,
            friction,
            verlet,
            minimiser,
            rebuild_nanoseconds,
            bandwidth,
            copy_bandwidth,
            packing_seconds,
            packing_steps,
        })
    }

    fn pack(&self, engine: &Engine, grains: usize, friction: bool) -> grainpack::Result<Option<(f64, u64)>> {
        let mut config = Config::default();
        config.n = Some(grains);
        config.dim = self.dim;
        config.pressure = Some(0.01);
        config.friction = 0.5 * f64::from(friction);
        config.backend = engine.backend;
        config.adapter = engine.adapter.clone();
        config.threads = self.threads;
        let started = Instant::now();
        let in_time = |_| {
            if started.elapsed().as_secs() < self.patience.into() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        match grainpack::jam(&config, in_time) {
            Err(Error::Cancelled { .. }) => Ok(None),
            outcome => outcome.map(|packed| Some((started.elapsed().as_secs_f64(), packed.steps))),
        }
    }
}

fn charts(rows: &[Measurement]) -> Vec<Chart> {
    let chart = |title: &str, unit: &str, value: fn(&Measurement) -> Option<f64>| {
        let mut series: Vec<Series> = Vec::new();
        for row in rows {
            let name = format!("{}{}", row.engine, if row.friction { ", friction" } else { "" });
            if !series.iter().any(|own| own.name == name) {
                series.push(Series::new(name.clone(), Vec::new()));
            }
            let own = series.iter_mut().filter(|own| own.name == name);
            own.for_each(|own| own.points.extend(value(row).map(|value| [row.n as f64, value, f64::NAN])));
        }
        Chart { title: title.into(), labels: ["N".into(), unit.into()], log: [true; 2], series, ..Chart::default() }
    };
    let mut charts = vec![chart("A Verlet step", "ns per grain", |row| Some(row.verlet.nanoseconds))];
    if rows.iter().any(|row| row.packing_seconds.is_some()) {
        // One key serves both.
        charts[0].series.iter_mut().for_each(|series| series.name.clear());
        charts.push(chart("A certified packing at P = 0.01 D", "seconds", |row| row.packing_seconds));
    }
    charts
}

fn table(rows: &[Measurement]) -> String {
    const HEADER: &str =
        "        N  friction  Verlet ns  minimiser ns  rebuild ns     GB/s  of copy  dispatches  trips/100  packing s";
    let mut text = String::new();
    for (_, first) in
        rows.iter().enumerate().filter(|(place, row)| rows[..*place].iter().all(|earlier| earlier.engine != row.engine))
    {
        text += &format!("{} (copies {:.1} GB/s)\n{HEADER}\n", first.engine, first.copy_bandwidth / 1e9);
        for row in rows.iter().filter(|row| row.engine == first.engine) {
            let shown =
                |value: Option<f64>, digits: usize| value.map_or("-".to_owned(), |value| format!("{value:.digits$}"));
            let dispatches =
                [Some(row.verlet), row.minimiser].map(|speed| shown(speed.map(|speed| speed.dispatches_per_step), 2));
            text += &format!(
                "{:9}  {:>8}  {:9.3}  {:>12}  {:10.1}  {:7.1}  {:6.0}%  {:>10}  {:9}  {:>9}\n",
                row.n,
                if row.friction { "yes" } else { "no" },
                row.verlet.nanoseconds,
                shown(row.minimiser.map(|speed| speed.nanoseconds), 3),
                row.rebuild_nanoseconds,
                row.bandwidth / 1e9,
                100.0 * row.bandwidth / row.copy_bandwidth,
                dispatches.join("/"),
                row.verlet.round_trips_per_100_steps,
                shown(row.packing_seconds, 2),
            );
        }
    }
    text + "Times are per grain and step. Dispatches are per Verlet/minimiser step. Packings are at P = 0.01 D.\n"
}
