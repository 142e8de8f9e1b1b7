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
mod config;
mod contact;
mod engine;
mod error;
mod files;
mod io;
mod job;
mod linear;
mod memory;
mod names;
mod neighbors;
mod network;
#[cfg(test)]
mod oracle;
mod pack;
mod packing;
mod protocol;
mod record;
mod recorder;
mod relax;
mod space;
mod spectra;
mod tile;
mod units;
mod vibration;

pub use analysis::balance::{Summary, Target};
pub use analysis::contacts::{Analysis, Contact, analyze, contacts};
pub use analysis::distributions::{Histogram, force_distribution, pair_correlation};
pub use analysis::rattlers::{Backbone, CleanOptions, clean_rats};
pub use analysis::verify::{Verdict, verify};
pub use config::{Cadence, Config, ContactAnalysis};
pub use contact::{Friction, Law, Model, Tangential};
pub use engine::{Adapter, Backend, adapters};
pub use error::{Error, Result};
pub use files::{Loaded, load, prepare_save, save};
pub use io::ReadOptions;
pub use io::contact_table::save_contacts;
pub use job::Packed;
pub use linear::SparseMatrix;
pub use pack::{jam, pack};
pub use packing::Packing;
pub use protocol::{Event, Progress, Protocol};
pub use record::Record;
pub use relax::{RelaxOptions, relax};
pub use space::{Space, parse_axes};
pub use spectra::Spectra;
pub use tile::tile;
pub use vibration::{DampedModes, DensityOfStates, ElasticTensor, Modes, Moduli, VibrationOptions, Vibrations};
