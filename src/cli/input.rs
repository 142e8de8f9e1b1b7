//! The flags of every command that reads a packing.

use std::path::{Path, PathBuf};

use clap::Args;
use grainpack::{Law, Packing, ReadOptions, Record};

use super::progress::warn;

#[derive(Args)]
pub struct Input {
    /// A packing: .mat, a table, LAMMPS data or dump, extended XYZ, NPZ or GSD
    pub file: PathBuf,
    #[command(flatten)]
    flags: InputFlags,
}

#[derive(Args)]
#[command(next_help_heading = "What the file does not say")]
struct InputFlags {
    /// The sides of the box
    #[arg(long = "box", value_name = "LX,LY[,LZ]", value_delimiter = ',', allow_hyphen_values = true)]
    sides: Option<Vec<f64>>,
    /// The axes that end in walls, such as x or x,y, or none [default: none]
    #[arg(long, value_name = "AXES", value_parser = grainpack::internal::parse_axes)]
    walls: Option<[bool; 3]>,
    /// hooke, hertz or harmonic [default: hooke]
    #[arg(long)]
    law: Option<Law>,
    /// Contact stiffness [default: 100]
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    stiffness: Option<f64>,
    /// Coulomb coefficient [default: 0]
    #[arg(long, value_name = "MU", allow_hyphen_values = true)]
    friction: Option<f64>,
    /// The columns of a table without a header, such as id,x,y,radius
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// The frame of a trajectory, from 0 [default: the last]
    #[arg(long)]
    frame: Option<usize>,
}

impl Input {
    /// Refuses to write something that is no packing over the input.
    pub fn require_other_than(&self, output: &Path) -> grainpack::Result<()> {
        if output.canonicalize().is_ok_and(|output| self.file.canonicalize().is_ok_and(|input| input == output)) {
            return Err(grainpack::Error::Input(format!(
                "{} is the input; give the output another name",
                output.display()
            )));
        }
        Ok(())
    }

    pub fn load(&self) -> grainpack::Result<Record> {
        let InputFlags { walls, law, stiffness, friction, frame, .. } = self.flags;
        let mut options = ReadOptions::default();
        (options.walls, options.law, options.stiffness, options.friction) = (walls, law, stiffness, friction);
        (options.sides, options.columns, options.frame) = (self.flags.sides.clone(), self.flags.columns.clone(), frame);
        let loaded = grainpack::load(&self.file, &options)?;
        loaded.warnings.iter().for_each(|warning| warn(warning));
        Ok(loaded.record)
    }
}

/// Saves a packing, and says what its format loses.
pub fn save(path: &Path, record: &Record) -> grainpack::Result<()> {
    grainpack::save(path, record).map(|losses| losses.iter().for_each(|loss| warn(loss)))
}

/// For a backbone that is about to be found under the customary rule.
pub fn warn_of_frictional_spheres(packing: &Packing, min_contacts: Option<u32>) {
    if min_contacts.is_none() && packing.space().dim() == 3 && packing.model().friction.is_some() {
        warn("frictional spheres carry load on two or three contacts, but these go too; `--min-contacts 2` keeps them");
    }
}
