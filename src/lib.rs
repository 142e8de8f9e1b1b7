//! Makes jammed packings of discs and spheres, on any GPU or on the CPU, and analyses them.
//!
//! [`pack`] takes a [`Config`] to a saved packing whose force balance and pressure have been checked in f64.
//! The library never prints: progress and warnings arrive as [`Event`]s.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! let mut config = grainpack::Config::default();
//! config.n = Some(400);
//! config.pressure = Some(1e-3);
//! let packed = grainpack::jam(&config, |_| ControlFlow::Continue(()))?;
//! assert!((packed.summary.packing_fraction - 0.84).abs() < 0.01);
//! # Ok::<(), grainpack::Error>(())
//! ```
#![deny(unsafe_code)]
#![warn(missing_docs, clippy::print_stdout, clippy::print_stderr)]

mod analysis;
mod config;
mod engine;
mod error;
mod event;
mod gpu;
mod io;
mod linear;
mod message;
mod model;
mod plot;
mod protocol;
#[cfg(feature = "python")]
mod python;
mod run;
mod structure;
mod support;
mod sweep;
mod vibration;

pub use analysis::balance::Summary;
pub use analysis::compare::{Comparison, compare};
pub use analysis::contacts::{Analysis, Contact, analyze, contacts};
pub use analysis::grading::{Grading, grading};
pub use analysis::materials::MaterialContacts;
pub use analysis::rattlers::{Backbone, CleanOptions, clean_rats};
pub use analysis::shrink::{Shrunk, without_overlap};
pub use analysis::tile::tile;
pub use analysis::verify::{Verdict, verify};
pub use config::{
    Cadence, Config, ContactAnalysis, Deformation, Distribution, FixedSides, Hold, Material, MaterialPair,
    OutputFormat, Sieved,
};
pub use engine::{Adapter, Backend, adapters};
pub use error::{Error, Problem, Result};
pub use event::{Event, Progress};
pub use io::contact_table::save_contacts;
pub use io::lammps::script::save_lammps_script;
pub use io::load::{Loaded, load, save};
pub use io::spectra::Spectra;
pub use io::table::sieve::SieveKind;
pub use io::voxels::save_voxels;
pub use io::{ReadOptions, Reading};
pub use linear::SparseMatrix;
pub use message::Message;
pub use model::contact::{Exponent, Friction, Law, Model, Tangential};
pub use model::masses::Masses;
pub use model::packing::Packing;
pub use model::record::{Record, Target};
pub use model::space::Space;
pub use plot::{Axes, Colouring, Figure, PictureKind, PictureOptions, Series, TableOptions};
pub use protocol::Protocol;
pub use run::deform::{DeformOptions, Deformed, PlasticEvent, SteadyFlow, Strength, deform};
pub use run::pack::{jam, pack};
pub use run::packed::Packed;
pub use run::relax::{RelaxOptions, relax};
pub use run::self_test::{Check, check_adapter};
pub use run::simulation::{BalanceOptions, Balanced, Simulation, SimulationOptions, StepOptions};
pub use structure::distributions::{Histogram, force_distribution, pair_correlation};
pub use structure::measurement::Measurement;
pub use structure::pool::{Pooled, pool};
pub use structure::profile::ProfileAxis;
pub use structure::voxels::{VoxelOptions, Voxels, voxelize};
pub use structure::{MeasureOptions, Quantity, measure};
pub use sweep::{SweepJob, SweepOptions, Swept, sweep, sweep_jobs};
pub use vibration::{
    ComplexModuli, DampedModes, DensityOfStates, ElasticTensor, FarEnd, Method, Modes, Moduli, Oscillation,
    Polarization, Profile, SolverOptions, VibrationOptions, Vibrations, Wave, WaveOptions,
};

/// For the command, the benchmarks and the fuzzers of this crate. No part of the stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::io::csv::save as save_table;
    pub use crate::io::replace::{Claim, require_replaceable};
    pub use crate::io::table::diameters::read as read_diameters;
    pub use crate::io::table::per_grain::GrainTable;
    pub use crate::io::table::sieve::{SieveLayout, read as read_sieve};
    pub use crate::model::space::parse_axes;
    pub use crate::plot::{Chart, PNG_MAKER, WaveFiles, is_plain_table};
    pub use crate::run::bench::{Kernel, Rig, Speed, workload};
    pub use crate::run::checkpoint::is_checkpoint;
    pub use crate::structure::spectrum::Spectrum;
    pub use crate::support::range::parse_range;
    pub use crate::support::statistics::mean_and_error;
    pub use crate::support::threads::side_by_side;
    pub use crate::sweep::{JobOutcome, Shard, Status, Sweep};
}
