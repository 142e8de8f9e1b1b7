//! `grainpack deform` and `grainpack compare`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use grainpack::{DeformOptions, Hold, Record};

use super::flags::{EngineFlags, apply, count, pair};
use super::input::Input;
use super::progress::Monitor;
use super::report::{Failure, Report};

#[derive(Args)]
pub struct Deform {
    /// The file for the last state; the table goes beside it, as .csv
    #[arg(short, long)]
    out: PathBuf,
    /// Simple shear, x += γ y, up to this γ
    #[arg(long, value_name = "STRAIN", allow_hyphen_values = true)]
    shear: Option<f64>,
    /// Compress the last axis up to this logarithmic strain
    #[arg(long, value_name = "STRAIN", allow_hyphen_values = true)]
    axial: Option<f64>,
    /// Scale the box to each of these values of P in turn
    #[arg(long, value_name = "P,...", value_delimiter = ',', allow_hyphen_values = true)]
    pressures: Option<Vec<f64>>,
    /// The same for virial pressures
    #[arg(long, value_name = "p,...", value_delimiter = ',', allow_hyphen_values = true)]
    virial_pressures: Option<Vec<f64>>,
    /// The strain between rows, and without friction that of an increment [default: 1e-4; 0.1 in a flow]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    step: Option<f64>,
    /// volume; pressure; lateral, the stress on the sides beside the last; or sides, their lengths [default: volume]
    #[arg(long)]
    hold: Option<Hold>,
    /// Go to the strain, to its opposite and back to 0, so many times
    #[arg(long, value_name = "C", value_parser = count::<u32>)]
    cycles: Option<u32>,
    /// Stop once a cycle ends in a state that an earlier one did, and report the period
    #[arg(long)]
    until_limit_cycle: bool,
    /// Also save the start, and the state after each such number of increments
    #[arg(long, value_name = "K", value_parser = count::<u64>)]
    keep_every: Option<u64>,
    /// With friction, the rate of loading over the default one [default: 1]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    relative_rate: Option<f64>,
    /// Makes the path a flow, of grains with their own masses and restitution, at this strain rate times d √(ρ/p)
    #[arg(long, value_name = "I", allow_hyphen_values = true)]
    inertial_number: Option<f64>,
    /// Or at this strain rate itself
    #[arg(long, value_name = "RATE", allow_hyphen_values = true)]
    strain_rate: Option<f64>,
    /// Replace another run's checkpoint and states beside the output, and any file that has the table's name
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    engine: EngineFlags,
}

impl Deform {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let started = Instant::now();
        let mut options = DeformOptions::default();
        apply!(self => options.deformation; shear, axial, pressures, virial_pressures, step, hold, cycles, keep_every);
        apply!(self => options.deformation; relative_rate, inertial_number, strain_rate);
        apply!(self.engine => options; backend, adapter, threads, protocol, tol, max_steps, checkpoint_seconds);
        options.out = Some(self.out);
        options.force = self.force;
        options.deformation.until_limit_cycle = self.until_limit_cycle;
        options.input = Some(self.input.file.clone());
        self.input.for_test().read_to_save(|record| {
            let outcome = grainpack::deform(&record, &options, monitor.watcher());
            let deformed = outcome.map_err(|error| Failure::of_run(error, started))?;
            let report = super::pack::describe(&deformed.last, started).with("increments", deformed.rows.len() - 1);
            // A flow claims no balance.
            let report = report.with("converged", deformed.last.record.tolerance.is_some());
            let report = deformed.strength.into_iter().fold(report, Report::with_all);
            let report = deformed.events.iter().fold(report, |report, events| {
                report
                    .with("events", events.len())
                    .with("events_table", deformed.events_table.as_deref().map(Path::to_string_lossy))
            });
            let report =
                if options.deformation.until_limit_cycle { report.with("period", deformed.period) } else { report };
            Ok(report.with("table", deformed.table.as_deref().map(Path::to_string_lossy)))
        })
    }
}

#[derive(Args)]
pub struct Compare {
    /// Write a row for each grain to this CSV file, and the changed contacts beside it
    #[arg(short, long, value_name = "OUT.csv")]
    out: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    /// A later state of the same grains, which is read with the same flags
    #[arg(help_heading = None)]
    later: PathBuf,
    /// The frame of each state, from 0
    #[arg(long, value_name = "A,B", value_parser = pair::<usize>, conflicts_with = "frame", help_heading = None)]
    frames: Option<[usize; 2]>,
}

impl Compare {
    pub fn run(self) -> Result<Report, Failure> {
        let files = [&self.input.file, &self.later];
        let [earlier, later] = [0, 1].map(|state| {
            self.frames.iter().fold(self.input.of_file(files[state]), |input, frames| input.with_frame(frames[state]))
        });
        [&earlier, &later].iter().try_for_each(|input| input.require_spared_by([&self.out]))?;
        let before = earlier.load()?;
        let after = later.load()?;
        if files[0] == files[1] && self.frames.is_none() && serde_json::json!(after.reading)["frames"]["value"] != 1 {
            let refusal =
                grainpack::Problem::new("both states are one frame of one file", "choose two, as with `--frames 0,1`");
            return Err(grainpack::Error::Input(refusal).into());
        }
        Input::give(before, |before| Ok(self.compare(&before, &after.record)?.with("later_input", after.reading)))
    }

    fn compare(&self, before: &Record, after: &Record) -> grainpack::Result<Report> {
        let comparison = grainpack::compare(before, after)?;
        let files = self.out.as_ref().map(|out| comparison.save(out)).transpose()?;
        let dim = before.packing.space().dim();
        Ok(Report::default()
            .with("files", files.iter().flatten().map(|file| file.to_string_lossy()).collect::<Vec<_>>())
            .with("n", before.packing.len())
            .with("nonaffine_rms", comparison.nonaffine_rms)
            .with("largest_d2min", comparison.d2min.iter().copied().fold(0.0, f64::max))
            .with("contacts_made", comparison.contacts_made.len())
            .with("contacts_broken", comparison.contacts_broken.len())
            .with_for_scripts("nonaffine", comparison.nonaffine.iter().map(|moved| &moved[..dim]).collect::<Vec<_>>())
            .with_for_scripts("d2min", &comparison.d2min)
            .with_for_scripts("made", &comparison.contacts_made)
            .with_for_scripts("broken", &comparison.contacts_broken))
    }
}
