//! The flags of every command that reads a packing.

use std::path::{Path, PathBuf};

use clap::Args;
use grainpack::internal::{Claim, require_replaceable};
use grainpack::{Law, Loaded, Packing, ReadOptions, Record};

use super::flags::{ContactFlags, ContainerFlags, MaterialFlags, apply};
use super::progress::warn;
use super::report::{Failure, Report};

#[derive(Args)]
pub struct Input {
    /// A packing: .mat, a table, LAMMPS data or dump, XYZ, NPZ, GSD and others, with or without gzip
    pub file: PathBuf,
    #[command(flatten)]
    flags: InputFlags,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "What the file does not say")]
struct InputFlags {
    /// The sides of the box
    #[arg(long = "box", value_name = "LX,LY[,LZ]", value_delimiter = ',', allow_hyphen_values = true)]
    sides: Option<Vec<f64>>,
    /// The tilt of the box, as lengths
    #[arg(long, value_name = "XY[,XZ,YZ]", value_delimiter = ',', allow_hyphen_values = true)]
    tilt: Option<Vec<f64>>,
    /// The axes that end in walls, such as x or x,y, or none [default: none]
    #[arg(long, value_name = "AXES", value_parser = grainpack::internal::parse_axes)]
    walls: Option<[bool; 3]>,
    /// hooke, hertz or harmonic [default: hooke]
    #[arg(long)]
    law: Option<Law>,
    /// α of the harmonic law, U = (K/α)(δ/σ)^α: 2, 2.5, 3, 3.5 or 4 [default: 2]
    #[arg(long, value_name = "ALPHA", allow_hyphen_values = true)]
    exponent: Option<f64>,
    /// Contact stiffness [default: 100]
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    stiffness: Option<f64>,
    /// Coulomb coefficient [default: 0]
    #[arg(long, value_name = "MU", allow_hyphen_values = true)]
    friction: Option<f64>,
    #[command(flatten)]
    contact: ContactFlags,
    #[command(flatten)]
    container: ContainerFlags,
    /// The columns of a text file, in place of its own names, such as id,x,y,radius
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// The lines at the start of a text file that are not read [default: 0]
    #[arg(long, value_name = "COUNT")]
    skip_rows: Option<usize>,
    /// The frame of a trajectory, from 0 [default: the last]
    #[arg(long)]
    frame: Option<usize>,
    /// 2 or 3
    #[arg(long)]
    dim: Option<usize>,
    /// The lowest corner of the box [default: 0]
    #[arg(long, value_name = "X,Y[,Z]", value_delimiter = ',', allow_hyphen_values = true)]
    origin: Option<Vec<f64>>,
    /// The diameter of every grain, or of each type, as in 1=0.9,2=1.1
    #[arg(long, value_name = "D", value_parser = diameters, allow_hyphen_values = true)]
    diameter: Option<Diameters>,
    #[command(flatten)]
    material: MaterialFlags,
    #[arg(skip)]
    is_friction_of_test: bool,
}

#[derive(Clone)]
enum Diameters {
    Common(f64),
    ByType(Vec<(u32, f64)>),
}

fn diameters(text: &str) -> Result<Diameters, &'static str> {
    let of_type = |entry: &str| {
        entry.split_once('=').and_then(|(own, size)| own.trim().parse().ok().zip(size.trim().parse().ok()))
    };
    let by_type = || text.split(',').map(of_type).collect::<Option<_>>().map(Diameters::ByType);
    text.parse()
        .ok()
        .map(Diameters::Common)
        .or_else(by_type)
        .ok_or("give a number, or one for each type, as in 1=0.9,2=1.1")
}

impl Input {
    /// For outputs that the user has named, and that are no packings.
    pub fn require_spared_by<'a>(
        &self,
        outputs: impl IntoIterator<Item = &'a Option<PathBuf>>,
    ) -> grainpack::Result<()> {
        let outputs: Vec<_> = outputs.into_iter().flatten().map(|path| (path.clone(), Claim::Named)).collect();
        require_replaceable(&outputs, &[&self.file], None)
    }

    pub fn with_frame(mut self, frame: usize) -> Self {
        self.flags.frame = Some(frame);
        self
    }

    /// For a test, whose friction is its own.
    pub fn for_test(mut self) -> Self {
        self.flags.is_friction_of_test = true;
        self
    }

    pub fn has_flags(&self) -> bool {
        self.options() != ReadOptions::default()
    }

    fn options(&self) -> ReadOptions {
        let flags = self.flags.clone();
        let mut options = ReadOptions::default();
        apply!(flags => options; sides, tilt, walls, law, exponent, stiffness, friction, columns, skip_rows, frame, dim, origin);
        apply!(flags.contact => options; rolling_friction, twisting_friction, wall_friction, restitution);
        apply!(flags.container => options; tube_diameter, gravity);
        match flags.diameter {
            Some(Diameters::Common(diameter)) => options.diameter = Some(diameter),
            Some(Diameters::ByType(diameters)) => options.diameter_by_type = diameters,
            None => {}
        }
        options.is_friction_of_test = flags.is_friction_of_test;
        apply!(flags.material => options; youngs_modulus, poisson_ratio, density, mass);
        options.mass_by_volume = flags.material.mass_by_volume;
        options
    }

    /// Another file under the same flags.
    pub fn of_file(&self, file: &Path) -> Self {
        Self { file: file.into(), flags: self.flags.clone() }
    }

    pub fn load(&self) -> grainpack::Result<Loaded> {
        grainpack::load(&self.file, &self.options()).inspect(|loaded| loaded.warnings.iter().for_each(warn))
    }

    /// For a file whose warnings have been shown.
    pub fn load_again(&self) -> grainpack::Result<Record> {
        grainpack::load(&self.file, &self.options()).map(|loaded| loaded.record)
    }

    /// Gives the packing to a job, and adds to its report, even of a failure, how the file was read.
    pub fn read_for(&self, job: impl FnOnce(Record) -> Result<Report, Failure>) -> Result<Report, Failure> {
        Self::give(self.load()?, job)
    }

    /// The same for a job that saves the grains again, and so loses what was not read.
    pub fn read_to_save(&self, job: impl FnOnce(Record) -> Result<Report, Failure>) -> Result<Report, Failure> {
        let loaded = self.load()?;
        if !loaded.unread.is_empty() {
            warn(format!(
                "{} also holds {}, which the output does not get",
                self.file.display(),
                loaded.unread.join(", ")
            ));
        }
        Self::give(loaded, job)
    }

    pub fn give(
        Loaded { record, reading, .. }: Loaded,
        job: impl FnOnce(Record) -> Result<Report, Failure>,
    ) -> Result<Report, Failure> {
        match job(record) {
            Ok(report) => Ok(report.with_reading(reading)),
            Err(failure) => Err(failure.with_reading(reading)),
        }
    }
}

/// Saves a packing, and says what its format loses.
pub fn save(path: &Path, record: &Record) -> grainpack::Result<()> {
    grainpack::save(path, record).map(|losses| losses.iter().for_each(warn))
}

/// For a backbone that is about to be found under the customary rule.
pub fn warn_of_frictional_spheres(packing: &Packing, min_contacts: Option<u32>) {
    if min_contacts.is_none()
        && packing.space().dim() == 3
        && packing.model().friction.is_some()
        && packing.customary_min_contacts() > 2
    {
        warn("frictional spheres carry load on two or three contacts, but these go too; `--min-contacts 2` keeps them");
    }
}
