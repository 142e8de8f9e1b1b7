//! Makes jammed packings of discs and spheres, on any GPU or on the CPU, and analyses them.
//!
//! [`pack`] takes a [`Config`] to a saved packing whose force balance and pressure have been checked in f64.
//! The library never prints: progress and warnings arrive as [`Event`]s.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! let mut config = grainpack::Config::default();
//! config.n = 400;
//! config.pressure = Some(1e-3);
//! let packed = grainpack::jam(&config, |_| ControlFlow::Continue(()))?;
//! assert!((packed.summary.packing_fraction - 0.84).abs() < 0.01);
//! # Ok::<(), grainpack::Error>(())
//! ```
#![deny(unsafe_code)]
#![warn(missing_docs, clippy::print_stdout, clippy::print_stderr)]

mod analysis;
mod bench;
mod checkpoint;
mod claim;
mod config;
mod contact;
mod engine;
mod error;
mod event;
mod extras;
mod files;
mod io;
mod job;
mod journal;
mod linear;
mod live;
mod memory;
mod names;
mod neighbors;
mod network;
#[cfg(test)]
mod oracle;
mod pack;
mod packing;
mod plot;
mod protocol;
#[cfg(feature = "python")]
mod python;
mod record;
mod recorder;
mod relax;
mod space;
mod spectra;
mod sweep;
mod tile;
mod units;
mod vibration;

pub use analysis::balance::Summary;
pub use analysis::contacts::{Analysis, Contact, analyze, contacts};
pub use analysis::distributions::{Histogram, force_distribution, pair_correlation};
pub use analysis::rattlers::{Backbone, CleanOptions, clean_rats};
pub use analysis::verify::{Verdict, verify};
pub use config::{Cadence, Config, ContactAnalysis, Distribution, FixedSides};
pub use contact::{Friction, Law, Model, Tangential};
pub use engine::{Adapter, Backend, adapters};
pub use error::{Error, Result};
pub use event::{Event, Progress};
pub use files::{Loaded, load, save};
pub use io::ReadOptions;
pub use io::contact_table::save_contacts;
pub use job::Packed;
pub use linear::SparseMatrix;
pub use pack::{jam, pack};
pub use packing::Packing;
pub use protocol::Protocol;
pub use record::{Record, Target};
pub use relax::{RelaxOptions, relax};
pub use space::Space;
pub use spectra::Spectra;
pub use tile::tile;
pub use vibration::{DampedModes, DensityOfStates, ElasticTensor, Modes, Moduli, VibrationOptions, Vibrations};

/// For the command and the benchmarks of this crate. No part of the stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::bench::{Kernel, Rig, Speed, workload};
    pub use crate::config::state_sizes;
    pub use crate::plot::{Chart, Colouring, Figure, Kind, PictureOptions, Series, TableOptions};
    pub use crate::space::parse_axes;
    pub use crate::sweep::{Listing, Row, Shard, Status, Sweep};
}
