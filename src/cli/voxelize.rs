//! `grainpack voxelize`.

use std::path::PathBuf;

use clap::Args;
use grainpack::VoxelOptions;

use super::input::Input;
use super::progress::Monitor;
use super::report::{Failure, Report};

#[derive(Args)]
pub struct Voxelize {
    /// The block, as .npy, .tif or .vti; arrays are indexed by z, y and x
    #[arg(short, long)]
    out: PathBuf,
    /// The edge of a voxel, which is adjusted to divide each side
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    size: f64,
    /// Write each voxel's share of solid, in place of 0 or 1
    #[arg(long)]
    fraction: bool,
    /// Write the grain's type in place of 1, or 1 and 2 for two sizes; outside a tube is 255
    #[arg(long)]
    types: bool,
    #[command(flatten)]
    input: Input,
}

impl Voxelize {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        self.input.require_spared_by([&Some(self.out.clone())])?;
        let mut options = VoxelOptions::default();
        options.size = self.size;
        options.fraction = self.fraction;
        options.types = self.types;
        self.input.read_for(|record| {
            let voxels = grainpack::save_voxels(&self.out, &record, &options, monitor.watcher())?;
            let report = Report::default().with("file", self.out.to_string_lossy());
            Ok(report.with("counts", voxels.counts).with("size", voxels.size).with("porosity", voxels.porosity))
        })
    }
}
