//! The commands that make one packing from another: `relax`, `clean`, `tile` and `convert`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use grainpack::{CleanOptions, Record, RelaxOptions, Shrunk, Target};

use super::flags::{BoxFlags, Copies, DashpotFlags, EngineFlags, apply};
use super::input::{Input, save, warn_of_frictional_spheres};
use super::progress::{Monitor, warn};
use super::report::{Failure, Report};

#[derive(Args)]
pub struct Relax {
    /// The file to write, in the format of its extension
    #[arg(short, long)]
    out: PathBuf,
    /// Scale the box to this P [default: keep the box]
    #[arg(long, value_name = "P", allow_hyphen_values = true)]
    pressure: Option<f64>,
    /// Scale the box to this virial pressure
    #[arg(long, value_name = "p", conflicts_with = "pressure", allow_hyphen_values = true)]
    virial_pressure: Option<f64>,
    /// Scale the box to this packing fraction; below jamming, the result has no overlap
    #[arg(long, value_name = "PHI", conflicts_with_all = ["pressure", "virial_pressure"], allow_hyphen_values = true)]
    packing_fraction: Option<f64>,
    /// Replace another run's checkpoint beside the output
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten, next_help_heading = "Box")]
    shape: BoxFlags,
    #[command(flatten, next_help_heading = "Damping")]
    dashpots: DashpotFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

impl Relax {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let started = Instant::now();
        let mut options = RelaxOptions::default();
        options.packing_fraction = self.packing_fraction;
        options.target = self.pressure.map(Target::Pressure).or(self.virial_pressure.map(Target::VirialPressure));
        apply!(self.engine => options; backend, adapter, threads, protocol, tol, max_steps, checkpoint_seconds);
        apply!(self.shape => options; aspect, fixed_sides);
        apply!(self.dashpots => options; gamma_normal, gamma_tangential);
        options.independent_sides = self.shape.independent_sides;
        options.force = self.force;
        options.shear_stabilized = self.shape.shear_stabilized;
        options.out = Some(self.out);
        self.input.read_to_save(|record| {
            let outcome = grainpack::relax(&record, &options, monitor.watcher());
            let packed = outcome.map_err(|error| Failure::of_run(error, started))?;
            Ok(super::pack::describe(&packed, started))
        })
    }
}

#[derive(Args)]
pub struct Clean {
    /// Write the backbone to this file, in the format of its extension
    #[arg(short, long)]
    out: Option<PathBuf>,
    /// The fewest contacts of a kept grain [default: the file's own rule, else 3 in 2D, 2 in 2D with friction, 4 in 3D]
    #[arg(long, value_name = "Z")]
    min_contacts: Option<u32>,
    /// Count surfaces closer than this as touching
    #[arg(long, value_name = "G", default_value_t = 0.0, allow_hyphen_values = true)]
    gap: f64,
    /// Also drop grains whose contacts all carry less than F times the mean force
    #[arg(long, value_name = "F", default_value_t = 0.0, allow_hyphen_values = true)]
    min_force: f64,
    #[command(flatten)]
    input: Input,
}

impl Clean {
    pub fn run(self) -> Result<Report, Failure> {
        let job = |record: Record| self.clean(&record);
        if self.out.is_some() { self.input.read_to_save(job) } else { self.input.read_for(job) }
    }

    fn clean(&self, record: &Record) -> Result<Report, Failure> {
        let packing = &record.packing;
        let mut options = CleanOptions::default();
        options.min_contacts = self.min_contacts.or(record.min_contacts);
        options.gap = self.gap;
        options.min_force = self.min_force;
        warn_of_frictional_spheres(packing, options.min_contacts);
        let (cleaned, backbone) = record.cleaned(&options)?;
        if backbone.count() == 0 {
            warn("no grain is left: the packing is not jammed, or its box, boundaries or sizes are wrong");
        }
        if let Some(path) = &self.out {
            save(path, &cleaned)?;
        }
        Ok(Report::default()
            .with("file", self.out.as_deref().map(Path::to_string_lossy))
            .with("n", packing.len())
            .with("n_backbone", backbone.count())
            .with("z_backbone", backbone.coordination())
            .with("min_contacts", backbone.min_contacts)
            .with("removed_per_pass", backbone.removed_per_pass)
            .with_for_scripts("keep", backbone.keep))
    }
}

#[derive(Args)]
pub struct Tile {
    /// The file to write, in the format of its extension
    #[arg(short, long)]
    out: PathBuf,
    #[command(flatten)]
    input: Input,
    /// The copies along each axis, such as 2x2 or 4x1x2
    #[arg(help_heading = None)]
    copies: Copies,
}

impl Tile {
    pub fn run(self) -> Result<Report, Failure> {
        self.input.read_to_save(|record| self.tile(&record))
    }

    fn tile(&self, record: &Record) -> Result<Report, Failure> {
        let tiled = grainpack::tile(record, &self.copies.0)?;
        if let Some(raised) = tiled.tolerance.filter(|&own| Some(own) > record.tolerance) {
            warn(format!(
                "f64 coordinates limit the balance of the larger box, so the tolerance is raised to {raised:.2e}"
            ));
        }
        written(&self.out, &tiled)
    }
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    input: Input,
    /// The file to write: .mat, .csv, .tsv, .txt, .data, .dump, .xyz, .npz, .gsd or .vtk, with or without .gz
    #[arg(help_heading = None)]
    out: PathBuf,
    /// Shrink all radii by the least common factor that clears every overlap
    #[arg(long, help_heading = None)]
    no_overlap: bool,
    /// The least distance between two surfaces after that [default: 0]
    #[arg(long, value_name = "G", requires = "no_overlap", allow_hyphen_values = true, help_heading = None)]
    gap: Option<f64>,
    /// With a .data file, also write the input script for LAMMPS: the model, the container and a safe time step
    #[arg(long, value_name = "FILE", help_heading = None)]
    script: Option<PathBuf>,
}

impl Convert {
    fn write(&self, record: &Record) -> Result<Report, Failure> {
        let Some(script) = &self.script else { return written(&self.out, record) };
        let differences = grainpack::save_lammps_script(script, &self.out, record)?;
        let report = written(&self.out, record)?;
        differences.iter().for_each(warn);
        Ok(report.with("script", script.to_string_lossy()))
    }

    pub fn run(self) -> Result<Report, Failure> {
        self.input.require_spared_by([&self.script])?;
        self.input.read_to_save(|record| {
            if !self.no_overlap {
                return self.write(&record);
            }
            let Shrunk { record, factor, .. } = grainpack::without_overlap(&record, self.gap.unwrap_or(0.0))?;
            let report = self.write(&record)?.with("radius_factor", factor);
            Ok(report
                .with("packing_fraction", record.packing.packing_fraction())
                .with_all(grainpack::grading(&record.packing)))
        })
    }
}

fn written(path: &Path, record: &Record) -> Result<Report, Failure> {
    save(path, record)?;
    Ok(Report::default().with("file", path.to_string_lossy()).with("n", record.packing.len()))
}
