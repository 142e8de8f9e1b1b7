//! `grainpack waves`, and the flags of an oscillating drive.

use std::path::PathBuf;

use clap::Args;
use grainpack::internal::WaveFiles;
use grainpack::{FarEnd, Oscillation, Polarization, Record, Wave, WaveOptions};

use super::drive::DriveFlags;
use super::input::Input;
use super::progress::{Monitor, warn};
use super::report::{Failure, Report};
use super::vibration::Approximation;

#[derive(Args)]
#[command(mut_arg("omega", |omega| omega.required(true)))]
pub struct Waves {
    #[command(flatten)]
    drive: DriveFlags,
    /// x for a longitudinal wave, y or z for a transverse one
    #[arg(long, default_value = "x")]
    polarization: Polarization,
    /// absorbing, or pinned as in GranE
    #[arg(long, default_value = "absorbing")]
    far_end: FarEnd,
    /// Write the table to this .csv file, or with each grain's complex displacement to this .mat file
    #[arg(short, long)]
    out: Option<PathBuf>,
    /// Draw α/ω and the speed against ωγ, as .png or .svg
    #[arg(long, value_name = "PICTURE")]
    plot: Option<PathBuf>,
    /// Draw the amplitude and the phase along the channel, with the fits
    #[arg(long, value_name = "PICTURE")]
    profile: Option<PathBuf>,
    /// Draw the displacements near the source, for one frequency and damping
    #[arg(long, value_name = "PICTURE")]
    field: Option<PathBuf>,
    /// CPU threads [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    approximation: Approximation,
}

impl Waves {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let oscillation = self.drive.oscillation(self.threads);
        self.input.require_spared_by([&self.out, &self.plot, &self.profile, &self.field])?;
        self.input.read_for(|record| self.solve(record, &oscillation, monitor))
    }

    fn solve(&self, mut record: Record, oscillation: &Oscillation, monitor: &mut Monitor) -> Result<Report, Failure> {
        let (vibrations, report) = self.approximation.of(&mut record)?;
        let [out, plot, profile, field] = [&self.out, &self.plot, &self.profile, &self.field].map(Clone::clone);
        let files = WaveFiles { out, plot, profile, field };
        let mut options = WaveOptions::default();
        options.polarization = self.polarization;
        options.far_end = self.far_end;
        options.keep_fields = files.prepare(&vibrations, oscillation)?;
        let mut waves = vibrations.waves(oscillation, &options, monitor.display())?;
        monitor.clear();
        waves.iter().flat_map(|wave| &wave.warnings).for_each(warn);
        files.save(&record, &vibrations, &waves, self.polarization)?.iter().for_each(warn);
        waves.iter_mut().for_each(|wave| wave.field = None);
        let files = [&self.out, &self.plot, &self.profile, &self.field].into_iter().flatten();
        let report = report.with("polarization", self.polarization).with("far_end", self.far_end);
        let report = report.with("files", files.map(|file| file.to_string_lossy()).collect::<Vec<_>>());
        Ok(report.with_for_scripts("results", &waves).followed_by(&table(&waves)))
    }
}

/// A figure that has a warning is marked.
fn table(waves: &[Wave]) -> String {
    let line = |cells: [String; 5]| cells.map(|cell| format!("{cell:<14}")).concat().trim_end().to_owned() + "\n";
    let figure = |value: f64, is_ok: bool| format!("{value:.5e}{}", if is_ok { "" } else { " ?" });
    let row = |wave: &Wave| {
        let measured =
            [(wave.attenuation, wave.attenuation_ok), (wave.wavenumber, wave.speed_ok), (wave.speed, wave.speed_ok)];
        let [attenuation, wavenumber, speed] = measured.map(|(value, is_ok)| figure(value, is_ok));
        line([figure(wave.omega, true), figure(wave.gamma, true), attenuation, wavenumber, speed])
    };
    let header = line(["omega", "gamma", "attenuation", "wavenumber", "speed"].map(String::from));
    [header].into_iter().chain(waves.iter().map(row)).collect()
}
