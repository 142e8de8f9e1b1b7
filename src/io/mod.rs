//! Files. Each format sees only packings and the results of analysis.

pub(crate) mod atomic;
mod binary;
mod comparison;
pub(crate) mod contact_table;
pub(crate) mod csv;
mod doubts;
pub(crate) mod draft;
mod format;
pub(crate) mod gsd;
mod gzip;
pub(crate) mod lammps;
pub(crate) mod load;
pub(crate) mod lock;
pub(crate) mod mat;
mod measurement;
mod mercury;
mod notes;
pub(crate) mod npz;
mod options;
mod reading;
pub(crate) mod replace;
mod size;
pub(crate) mod spectra;
pub(crate) mod table;
pub(crate) mod text;
mod torquato;
mod unread;
pub(crate) mod voxels;
mod vtk;
pub(crate) mod waves;
pub(crate) mod xyz;
mod xyzd;

use std::path::{Path, PathBuf};

/// The memory that a file takes until it is parsed: its bytes, its text, and the numbers in it.
const BYTES_PER_BYTE: f64 = 3.0;

pub(crate) use format::{read, require_format_holds, stored_config, stored_figures, write};
pub use options::ReadOptions;
pub use reading::Reading;

/// In lower case; empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The path with another ending in place of its extension.
pub(crate) fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(ending);
    path.with_file_name(name)
}

/// For so many bytes more than the process holds already.
fn require_memory_to_read(bytes: f64) -> crate::error::Result<()> {
    crate::support::memory::require(bytes, "reading it", |_| "use a smaller file".into())
}
