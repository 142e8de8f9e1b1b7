//! MATLAB's `.mat` files: the containers, and our variables in them.

mod decode;
mod encode;
mod extensions;
mod hdf5;
mod read;
mod sidecar;
mod value;
mod write;

pub(crate) use encode::{SIGNATURE, save};
pub(crate) use hdf5::HDF5_START;
pub(crate) use read::{read, read_hdf5, stored_config, stored_scalars};
pub(crate) use sidecar::{require_sidecar_holds, write_sidecar};
pub(crate) use value::{Fields, Value};
pub(crate) use write::{require_holds, write, write_with_modes};

const FORMAT_VERSION: f64 = 1.0;
/// Only for a tilted box, which a reader of the first version would take for an upright one.
const TILTED_FORMAT_VERSION: f64 = 2.0;
/// Only between walls, whose contacts the earlier versions leave out of the stress, or with what `extensions.rs` holds.
const WALLED_FORMAT_VERSION: f64 = 3.0;
const POSITIONS: [&str; 3] = ["vecPosX", "vecPosY", "vecPosZ"];
const SIDES: [&str; 3] = ["scalBoxWidthX", "scalBoxHeightY", "scalBoxDepthZ"];
