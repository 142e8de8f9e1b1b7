//! Files. Each format sees only packings and the results of analysis.

pub(crate) mod atomic;
mod binary;
pub(crate) mod contact_table;
pub(crate) mod draft;
mod format;
pub(crate) mod gsd;
pub(crate) mod lammps;
pub(crate) mod mat;
mod notes;
pub(crate) mod npz;
pub(crate) mod table;
pub(crate) mod text;
mod vtk;
pub(crate) mod xyz;

pub use draft::ReadOptions;
pub(crate) use format::{read, require_known_format, write};
