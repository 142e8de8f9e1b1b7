//! `grainpack pack`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use grainpack::{Config, Distribution, Law, OutputFormat, Packed, SieveKind};

use super::flags::{
    BoxFlags, ContactFlags, ContainerFlags, Copies, DashpotFlags, EngineFlags, MaterialFlags, apply, count,
};
use super::progress::Monitor;
use super::report::{Failure, Report};

#[derive(Args)]
pub struct Pack {
    /// Number of grains [default: 100]
    #[arg(short, long, value_parser = count::<usize>, allow_hyphen_values = true)]
    n: Option<usize>,
    /// 2 or 3 [default: 2]
    #[arg(long)]
    dim: Option<usize>,
    /// Target of P, GranE's scale of overlap [default: 1e-4 D; none for a material]
    #[arg(long, value_name = "P", allow_hyphen_values = true)]
    pressure: Option<f64>,
    /// Target of the virial pressure, a stress, instead of P
    #[arg(long, value_name = "p", conflicts_with = "pressure", allow_hyphen_values = true)]
    virial_pressure: Option<f64>,
    /// Target of the packing fraction instead; below jamming, the result has no overlap
    #[arg(long, value_name = "PHI", conflicts_with_all = ["pressure", "virial_pressure"], allow_hyphen_values = true)]
    packing_fraction: Option<f64>,
    /// With a pressure and friction, also this void ratio: compacts at the lower friction that gives it
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    void_ratio: Option<f64>,
    /// Fixes the sizes and the start [default: 1]
    #[arg(long)]
    seed: Option<u64>,
    /// Contact stiffness [default: 100]
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    stiffness: Option<f64>,
    /// hooke, hertz or harmonic [default: hooke]
    #[arg(long)]
    law: Option<Law>,
    /// α of the harmonic law, U = (K/α)(δ/σ)^α: 2, 2.5, 3, 3.5 or 4 [default: 2]
    #[arg(long, value_name = "ALPHA", allow_hyphen_values = true)]
    exponent: Option<f64>,
    /// How often `--protocol swap` deals the sizes anew; more gives a more stable packing [default: 300]
    #[arg(long, value_name = "ROUNDS", value_parser = count::<u32>)]
    swap_rounds: Option<u32>,
    /// Quench straight to the target, instead of stepping down from P = 0.01 D
    #[arg(long)]
    no_descent: bool,
    /// Also save the packing repeated along each axis
    #[arg(long, value_name = "2x2")]
    tile: Option<Copies>,
    /// Also save the packing with its radii shrunk until none overlap
    #[arg(long)]
    no_overlap: bool,
    /// The least distance between two surfaces in that file [default: 0]
    #[arg(long, value_name = "G", allow_hyphen_values = true)]
    gap: Option<f64>,
    /// Also save the eigenvalues and eigenvectors of the Hessian
    #[arg(long)]
    eig: bool,
    /// Leave the prestress out of that Hessian, as GranE does
    #[arg(long)]
    unstressed: bool,
    /// Watch the run in a window, or without a display in <name>_live.png
    #[arg(long)]
    plot: bool,
    /// Record the run as <name>.gif
    #[arg(long)]
    animation: bool,
    /// Log pressure, energies and residuals to <name>_thermo.csv, every so many steps
    #[arg(long, value_name = "STEPS", value_parser = count::<u64>)]
    thermo: Option<u64>,
    /// A RON or TOML file of settings, which flags override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Folder for the result [default: junkyard]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// mat, or npz for a result too large for that [default: mat]
    #[arg(long)]
    format: Option<OutputFormat>,
    /// Replace a file of the same name
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    sizes: SizeFlags,
    /// The axes that end in walls, such as x or x,y [default: none]
    #[arg(long, value_name = "AXES", value_parser = grainpack::internal::parse_axes, help_heading = "Box")]
    walls: Option<[bool; 3]>,
    #[command(flatten, next_help_heading = "Box")]
    shape: BoxFlags,
    #[command(flatten, next_help_heading = "Box")]
    container: ContainerFlags,
    #[command(flatten)]
    material: MaterialFlags,
    #[command(flatten)]
    friction: FrictionFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Sizes")]
struct SizeFlags {
    /// The diameter that the distribution starts from [default: 1]
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    diameter: Option<f64>,
    /// binary (D and G·D), uniform or power (from D to G·D), or lognormal (mean D) [default: binary]
    #[arg(long)]
    distribution: Option<Distribution>,
    /// G [default: 1.4]
    #[arg(long, value_name = "G", allow_hyphen_values = true)]
    size_ratio: Option<f64>,
    /// The share of a binary mixture's grains that have diameter D [default: 0.5]
    #[arg(long, value_name = "SHARE", allow_hyphen_values = true)]
    number_fraction: Option<f64>,
    /// The standard deviation of log-normal diameters over their mean [default: 0.2]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    polydispersity: Option<f64>,
    /// The density of a power law's diameters falls with this power of them [default: 3]
    #[arg(long, value_name = "POWER", allow_hyphen_values = true)]
    size_exponent: Option<f64>,
    /// The diameter of every grain: one a row, or a table with a column `diameter` or `radius`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["n", "diameter"])]
    diameters_file: Option<PathBuf>,
    /// A sieve curve by mass: sizes with percent passing or mass retained; sizes with a unit become metres
    #[arg(long, value_name = "FILE", conflicts_with_all = ["diameters_file", "diameter"])]
    sieve: Option<PathBuf>,
    /// Its columns of sizes and of amounts, by name or counted from 1
    #[arg(long, value_name = "SIZE,VALUE", value_delimiter = ',')]
    sieve_columns: Option<Vec<String>>,
    /// What its amounts are: passing, coarser, retained (the class above the size) or up_to (the class below)
    #[arg(long, value_name = "KIND")]
    sieve_kind: Option<SieveKind>,
    /// The unit of its sizes: nm, um, mm, cm, m, in, or mesh for the numbers of ASTM E11
    #[arg(long, value_name = "UNIT")]
    sieve_unit: Option<String>,
    /// Cut the curve below this diameter, in metres if its sizes have a unit
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    smallest: Option<f64>,
    /// Cut the curve above this diameter
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    largest: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Friction and damping")]
struct FrictionFlags {
    /// Coulomb coefficient; 0.5 if given without a value [default: 0]
    #[arg(long, value_name = "MU", num_args = 0..=1, default_missing_value = "0.5", allow_negative_numbers = true)]
    friction: Option<f64>,
    /// Tangential over normal stiffness [default: 1/3]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    kt_ratio: Option<f64>,
    #[command(flatten)]
    contact: ContactFlags,
    /// The stiffness against rolling over the tangential one [default: 1]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    rolling_ratio: Option<f64>,
    /// The same against twisting [default: 1]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    twisting_ratio: Option<f64>,
    /// The highest rate of the compression, as strain rate times d √(ρ/p) [default: 0.01]
    #[arg(long, value_name = "I", allow_hyphen_values = true)]
    inertial_number: Option<f64>,
    /// Scale the tangential stiffness with each contact's normal stiffness (Hertz–Mindlin)
    #[arg(long)]
    mindlin: bool,
    #[command(flatten)]
    dashpots: DashpotFlags,
    /// Also write GranE's _FricState file
    #[arg(long)]
    save_friction_state: bool,
}

impl Pack {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let started = Instant::now();
        let config = self.into_config()?;
        let packed = grainpack::pack(&config, monitor.watcher()).map_err(|error| Failure::of_run(error, started))?;
        Ok(describe(&packed, started))
    }

    fn into_config(self) -> Result<Config, Failure> {
        let read = |path| Config::from_file(path).map_err(|error| Failure::from(error).naming_keys());
        let mut config = self.config.map_or_else(|| Ok(Config::default()), read)?;
        // A target on the command line replaces the file's, of any kind, and so does a file of sizes.
        if self.pressure.or(self.virial_pressure).or(self.packing_fraction).is_some() {
            config.pressure = None;
            config.virial_pressure = None;
            config.packing_fraction = None;
        }
        if self.sizes.diameters_file.is_some() || self.sizes.sieve.is_some() {
            config.diameters = None;
            config.diameters_file = None;
            config.sieve = None;
            config.sieve_curve = None;
        }
        apply!(self => config; pressure, virial_pressure, packing_fraction, void_ratio);
        apply!(self => config; n, dim, seed, stiffness, law, walls, gap, out, format);
        apply!(self.material => config; youngs_modulus, poisson_ratio, density, mass);
        apply!(self.sizes => config; diameter, distribution, size_ratio, number_fraction, polydispersity);
        apply!(self.sizes => config; diameters_file, sieve, sieve_columns, sieve_kind, sieve_unit, smallest, largest);
        apply!(self.shape => config; aspect, fixed_sides);
        apply!(self.friction => config; friction, kt_ratio, rolling_ratio, twisting_ratio, inertial_number);
        apply!(self => config; exponent, swap_rounds);
        apply!(self.sizes => config; size_exponent);
        apply!(self.friction.contact => config; rolling_friction, twisting_friction, wall_friction, restitution);
        apply!(self.container => config; tube_diameter, gravity);
        apply!(self.friction.dashpots => config; gamma_normal, gamma_tangential);
        apply!(self.engine => config; backend, adapter, threads, protocol, tol, max_steps, checkpoint_seconds);
        config.tile = self.tile.map(|copies| copies.0).or(config.tile);
        config.mass_by_volume = self.material.mass_by_volume.then_some(true).or(config.mass_by_volume);
        config.no_overlap |= self.no_overlap;
        config.descent &= !self.no_descent;
        config.thermo.interval = self.thermo.unwrap_or(config.thermo.interval);
        config.independent_sides |= self.shape.independent_sides;
        config.shear_stabilized |= self.shape.shear_stabilized;
        config.plot |= self.plot;
        config.animation |= self.animation;
        config.eig |= self.eig;
        config.unstressed |= self.unstressed;
        config.force |= self.force;
        config.mindlin = self.friction.mindlin.then_some(true).or(config.mindlin);
        config.save_friction_state |= self.friction.save_friction_state;
        Ok(config)
    }
}

pub fn describe(packed: &Packed, started: Instant) -> Report {
    let report = Report::default()
        .with("file", packed.file.as_ref().map(|file| file.to_string_lossy()))
        .with("other_files", packed.other_files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>())
        .with("skipped", packed.skipped)
        .with("converged", true)
        .with("backend", packed.backend)
        .with("adapter", &packed.adapter)
        .with("steps", packed.steps)
        .with("resumed_from_step", packed.resumed_from_step)
        .with("seconds", started.elapsed().as_secs_f64())
        .with_all(packed.summary)
        .with("tolerance", packed.record.tolerance)
        .with("unjammed", packed.record.is_unjammed())
        .with_all(grainpack::grading(&packed.record.packing))
        .about(&packed.record);
    let report = report.with_bed_height(&packed.record.packing);
    let report = packed.record.sieved().into_iter().fold(report, |report, sieved| {
        report.with("sieve_curve", sieved.curve).with("sieve_cut_share", sieved.cut_share)
    });
    packed.compaction_friction.into_iter().fold(report, |report, friction| report.with("compaction_friction", friction))
}
