//! `grainpack modes` and `grainpack moduli`.

use std::path::PathBuf;

use clap::Args;
use grainpack::internal::{Spectrum, save_table};
use grainpack::{
    Backend, ComplexModuli, Masses, MeasureOptions, Method, Record, SolverOptions, Spectra, VibrationOptions,
    Vibrations,
};
use serde_json::json;

use super::batch::{Batch, for_one_packing};
use super::drive::DriveFlags;
use super::input::{Input, warn_of_frictional_spheres};
use super::progress::{Monitor, warn};
use super::report::{Failure, Report};

#[derive(Args)]
#[command(next_help_heading = "The harmonic approximation")]
pub struct Approximation {
    /// Leave out the prestress, as GranE does
    #[arg(long)]
    unstressed: bool,
    /// Give no tangential stiffness to contacts at the Coulomb limit
    #[arg(long)]
    free_sliding: bool,
    /// GranE's wall springs: K on every axis for each grain at a wall, or at an x face of a periodic box
    #[arg(long)]
    grane_walls: bool,
    /// The fewest contacts of a backbone grain [default: as in `clean`]
    #[arg(long, value_name = "Z")]
    min_contacts: Option<u32>,
    /// Also drop grains whose contacts all carry less than F times the mean force
    #[arg(long, value_name = "F", default_value_t = 0.0, allow_hyphen_values = true)]
    min_force: f64,
}

impl Approximation {
    /// With the report's first entries.
    pub fn of(&self, record: &mut Record) -> grainpack::Result<(Vibrations, Report)> {
        record.min_contacts = self.min_contacts.or(record.min_contacts);
        warn_of_frictional_spheres(&record.packing, record.min_contacts);
        let mut options = VibrationOptions::default();
        options.unstressed = self.unstressed;
        options.free_sliding = self.free_sliding;
        options.grane_walls = self.grane_walls;
        options.min_force = self.min_force;
        let vibrations = Vibrations::new(record, &options)?;
        vibrations.warnings().iter().for_each(warn);
        let report = Report::default().with("n", record.packing.len()).with("n_backbone", vibrations.grains().len());
        let mean_mass = record.grain_masses().sum::<f64>() / record.packing.len() as f64;
        let mass = if let Masses::Listed { .. } = record.masses { mean_mass } else { record.masses.scale() };
        let report = match vibrations.require_masses() {
            Err(_) => report.with("mass", None::<f64>),
            // M is then that of a grain of diameter 1, which in SI would only puzzle a reader.
            Ok(()) if matches!(record.masses, Masses::ByVolume(_)) => {
                report.with_for_scripts("mass", mass).with("mean_mass", mean_mass)
            }
            Ok(()) => report.with("mass", mass),
        };
        Ok((vibrations, report.with("prestress", !self.unstressed)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Solver")]
struct SolverFlags {
    /// auto, direct (a sparse factor) or iterative (products with H)
    #[arg(long, default_value = "auto")]
    method: Method,
    /// Where the products run: auto, gpu or cpu; auto takes a hardware GPU from 20,000 grains on
    #[arg(long, default_value = "auto")]
    backend: Backend,
    /// The GPU to use: its index in `grainpack devices`, or part of its name
    #[arg(long)]
    adapter: Option<String>,
    /// CPU threads [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
}

impl SolverFlags {
    fn options(&self) -> SolverOptions {
        let mut options = SolverOptions::default();
        options.method = self.method;
        options.backend = self.backend;
        options.adapter = self.adapter.clone();
        // Among files that run side by side, each keeps to its own thread.
        options.threads = self.threads.filter(|_| rayon::current_thread_index().is_none());
        options
    }

    /// The threads for files that run side by side. A GPU takes them in turn.
    fn batch_threads(&self) -> Option<usize> {
        if self.backend == Backend::Gpu || self.adapter.is_some() { Some(1) } else { self.threads }
    }
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("binned").multiple(true))]
pub struct Modes {
    /// Write the results to this .mat file, or without the vectors to this .csv file
    #[arg(short, long)]
    out: Option<PathBuf>,
    /// Find only this many of the lowest modes, with a sparse solver
    #[arg(long, value_name = "COUNT")]
    lowest: Option<usize>,
    /// Estimate the density of states without diagonalising
    #[arg(long, group = "binned")]
    dos: bool,
    /// Write the distribution of the frequencies to this CSV file; of several packings, its mean with errors
    #[arg(long, value_name = "OUT.csv", group = "binned")]
    distribution: Option<PathBuf>,
    /// The bins of the density of states and of the distribution
    #[arg(long, default_value_t = 100, requires = "binned")]
    bins: usize,
    /// Space the bins of the distribution by ratio
    #[arg(long, requires = "distribution")]
    log_bins: bool,
    /// Also find the damped modes for each of these dashpots, a mass per time
    #[arg(long, value_name = "GAMMA,...", value_delimiter = ',', allow_hyphen_values = true)]
    damping: Vec<f64>,
    /// The dashpot against slip at frictional contacts [default: each GAMMA]
    #[arg(long, value_name = "GAMMA_T", allow_hyphen_values = true)]
    damping_tangential: Option<f64>,
    /// Write the sparse H, M and Γ (for the first GAMMA, or 1) as .mat or .mtx; without -o, --lowest or --dos, nothing is solved
    #[arg(long, value_name = "OUT")]
    matrices: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    batch: Batch,
    #[command(flatten)]
    approximation: Approximation,
    #[command(flatten)]
    solver: SolverFlags,
}

impl Modes {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let mut rows = self.batch.open(&self.input, &[&self.out, &self.matrices, &self.distribution])?;
        if !self.batch.is_wanted() {
            return self.input.read_for(|record| {
                let (report, found) = self.solve(record, self.out.as_ref(), monitor)?;
                self.with_distribution(report, vec![(0, found)])
            });
        }
        let is_table = |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
        let refused = [
            ("`--matrices`", self.matrices.is_some()),
            ("`--damping`", !self.damping.is_empty()),
            ("a file with the modes' vectors, which a .csv lacks,", !self.out.iter().all(is_table)),
            ("`-o` with `--dos`, which `--distribution` pools,", self.out.is_some() && self.dos),
        ];
        if let Some((flag, _)) = refused.into_iter().find(|flag| flag.1) {
            return Err(for_one_packing(flag));
        }
        // Dense solves take turns, and each would hold its matrix while it waits.
        let threads = if self.lowest.is_none() && !self.dos { Some(1) } else { self.solver.batch_threads() };
        let found = rows.fill(threads, monitor, |record, monitor| self.solve(record, None, monitor))?;
        if let Some(path) = self.out.as_ref().filter(|_| !found.is_empty()) {
            let modes = found.iter().flat_map(|(sample, found)| found.modes.iter().map(move |mode| (sample, mode)));
            let row = |(sample, mode): (&usize, &[f64; 3])| {
                mode.iter().map(|value| format!("{value:e}")).chain([sample.to_string()]).collect()
            };
            save_table(path, &["omega_squared", "participation", "residual", "sample"], modes.map(row))?;
        }
        rows.finish(self.with_distribution(Report::default(), found)?)
    }

    fn with_distribution(&self, report: Report, found: Vec<(usize, Frequencies)>) -> Result<Report, Failure> {
        let spectra: Vec<(usize, Spectrum)> =
            found.into_iter().filter_map(|(sample, found)| Some((sample, found.spectrum?))).collect();
        let Some(path) = self.distribution.as_ref().filter(|_| !spectra.is_empty()) else { return Ok(report) };
        let mut options = MeasureOptions::default();
        options.bins = Some(self.bins);
        options.log_bins = self.log_bins;
        let distribution = Spectrum::pooled(&spectra, &options)?;
        distribution.save(path)?;
        Ok(report.with_measurement(&distribution))
    }

    fn solve(
        &self,
        mut record: Record,
        out: Option<&PathBuf>,
        monitor: &mut Monitor,
    ) -> Result<(Report, Frequencies), Failure> {
        let (vibrations, report) = self.approximation.of(&mut record)?;
        let solver = self.solver.options();
        drop(record);
        let size = vibrations.masses().len();
        let only_matrices = self.matrices.is_some()
            && out.or(self.distribution.as_ref()).is_none()
            && self.lowest.is_none()
            && !self.dos;
        let count = self.lowest.or((!self.dos && !only_matrices).then_some(size));
        let gammas = if only_matrices { &[] } else { &self.damping[..] };
        let prepare = |path| vibrations.prepare_spectra(path, count.unwrap_or(0), 2 * size * gammas.len());
        let with_vectors = out.map_or(Ok(false), prepare)?;
        let mut files = Vec::new();
        if let Some(path) = &self.matrices {
            let damping = vibrations.damping(self.damping.first().copied().unwrap_or(1.0), self.damping_tangential)?;
            files = vibrations.save_matrices(path, &damping)?;
        }
        let mut spectra = Spectra::default();
        // The largest problem comes first, so that a refusal is prompt.
        let damped = |&gamma: &f64| vibrations.damped_modes(gamma, self.damping_tangential, with_vectors);
        spectra.damped = gammas.iter().map(damped).collect::<Result<_, _>>()?;
        spectra.modes = count.map(|count| vibrations.lowest_modes(count, &solver, monitor.display())).transpose()?;
        spectra.density =
            self.dos.then(|| vibrations.density_of_states(self.bins, &solver, monitor.display())).transpose()?;
        let spectrum = self.distribution.as_ref().map(|_| match &spectra.modes {
            Some(modes) => Spectrum::of_modes(&vibrations, modes),
            None => Spectrum::of_density(&vibrations, &solver, monitor.display()),
        });
        monitor.clear();
        if let Some(path) = out {
            files.extend(vibrations.save_spectra(path, &spectra)?);
        }
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let modes = spectra.modes.iter().flat_map(|modes| {
            (0..modes.omega_squared.len())
                .map(|mode| [modes.omega_squared[mode], modes.participation[mode], modes.residuals[mode]])
        });
        let found = Frequencies { modes: modes.collect(), spectrum: spectrum.transpose()? };
        Ok((describe(report.with("degrees_of_freedom", size).with("files", files), &spectra), found))
    }
}

/// What is kept of one packing's modes until all are solved.
struct Frequencies {
    /// ω², the participation ratio and the residual of each.
    modes: Vec<[f64; 3]>,
    spectrum: Option<Spectrum>,
}

fn describe(mut report: Report, spectra: &Spectra) -> Report {
    let backends = [spectra.modes.as_ref().map(|it| it.backend), spectra.density.as_ref().map(|it| it.backend)];
    report = report.with("backend", if backends.contains(&Some(Backend::Gpu)) { Backend::Gpu } else { Backend::Cpu });
    if let Some(modes) = &spectra.modes {
        let values = &modes.omega_squared;
        if modes.n_negative > 0 {
            warn(format!(
                "{} modes have ω² below zero, so this state is unstable in this approximation",
                modes.n_negative
            ));
        }
        report = (report.with("solver", modes.solver).with("n_modes", values.len()))
            .with("n_zero", modes.n_zero)
            .with("n_negative", modes.n_negative)
            .with("lowest_omega", values.get(modes.n_zero + modes.n_negative).map(|value| value.sqrt()))
            .with("highest_omega", values.last().map(|value| value.max(0.0).sqrt()))
            .with("largest_residual", modes.residuals.iter().copied().fold(0.0, f64::max))
            .with_for_scripts("omega_squared", values)
            .with_for_scripts("participation", &modes.participation)
            .with_for_scripts("residuals", &modes.residuals);
    }
    if let Some(density) = &spectra.density {
        report = (report.with("omega_star", density.omega_star).with("dos_plateau", density.plateau)).with_for_scripts(
            "dos",
            json!({ "omega": density.omega, "density": density.density, "error": density.error, "n_zero": density.n_zero }),
        );
    }
    if !spectra.damped.is_empty() {
        let damped = spectra.damped.iter().map(|modes| json!({ "gamma": modes.gamma, "re": modes.re, "im": modes.im }));
        let fastest = spectra.damped.iter().map(|modes| -modes.re.iter().copied().fold(0.0, f64::min));
        report = report
            .with("fastest_decay", fastest.collect::<Vec<_>>())
            .with_for_scripts("damped", damped.collect::<Vec<_>>());
    }
    report
}

#[derive(Args)]
pub struct Moduli {
    #[command(flatten)]
    drive: DriveFlags,
    /// With --omega, write the complex moduli to this .csv or .mat file
    #[arg(short, long, requires = "omega")]
    out: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    batch: Batch,
    #[command(flatten)]
    approximation: Approximation,
    #[command(flatten)]
    solver: SolverFlags,
}

impl Moduli {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let mut rows = self.batch.open(&self.input, &[&self.out])?;
        if !self.batch.is_wanted() {
            return self.input.read_for(|record| self.solve(record, monitor));
        }
        if !self.drive.oscillation(None).omega.is_empty() {
            return Err(for_one_packing("`--omega`"));
        }
        rows.fill(self.solver.batch_threads(), monitor, |record, monitor| Ok((self.solve(record, monitor)?, ())))?;
        rows.finish(Report::default())
    }

    fn solve(&self, mut record: Record, monitor: &mut Monitor) -> Result<Report, Failure> {
        let (vibrations, mut report) = self.approximation.of(&mut record)?;
        drop(record);
        self.out.iter().try_for_each(|path| vibrations.prepare_waves(path, 0).map(drop))?;
        let oscillation = self.drive.oscillation(self.solver.threads);
        let mut complex = Vec::new();
        // The larger problem comes first, so that a refusal is prompt.
        if !oscillation.omega.is_empty() {
            complex = vibrations.complex_moduli(&oscillation, monitor.display())?;
            self.out.iter().try_for_each(|path| vibrations.save_complex_moduli(path, &complex))?;
        }
        let moduli = vibrations.moduli(&self.solver.options(), monitor.display())?;
        monitor.clear();
        if !moduli.stable {
            warn(
                "H has a negative eigenvalue, so these are the moduli of a saddle; `modes --lowest 10` shows it, and \
                 `--min-force 1e-3` whether only barely loaded grains give way",
            );
        }
        moduli.warnings.iter().for_each(warn);
        report = (report.with("solver", moduli.solver).with("backend", moduli.backend))
            .with("bulk", moduli.bulk)
            .with("shear", moduli.shear)
            .with("longitudinal_speed", moduli.longitudinal_speed)
            .with("transverse_speed", moduli.transverse_speed)
            .with("shear_moduli", &moduli.shear_moduli)
            .with("shear_stable", moduli.shear_stable)
            .with("stable", moduli.stable)
            .with_for_scripts("warnings", &moduli.warnings)
            .with("c", &moduli.tensor)
            .with("c_affine", &moduli.affine)
            .with("c_non_affine", &moduli.non_affine);
        if complex.is_empty() {
            return Ok(report);
        }
        let line = |it: &ComplexModuli| {
            let ComplexModuli { omega, gamma, bulk_storage, bulk_loss, shear_storage, shear_loss, .. } = it;
            format!(
                "ω {omega:.3e}  γ {gamma:.3e}  B* {bulk_storage:.5e}{bulk_loss:+.5e}i  G* {shear_storage:.5e}{shear_loss:+.5e}i\n"
            )
        };
        Ok(report.with_for_scripts("complex", &complex).followed_by(&complex.iter().map(line).collect::<String>()))
    }
}
