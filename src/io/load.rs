//! Loads and saves packings in every format.

use std::path::Path;

use super::doubts::doubts;
use crate::error::Result;
use crate::io::{self, ReadOptions, Reading};
use crate::message::{Message, message};
use crate::model::record::Record;

/// What [`load`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The packing, and what the file says about it.
    pub record: Record,
    /// Doubts that the user should see, such as too few digits or a likely wall.
    pub warnings: Vec<Message>,
    /// What was taken from the file, from the options and from defaults.
    pub reading: Reading,
    /// What the file holds for each grain but the record does not, such as velocities.
    pub unread: Vec<String>,
}

/// Reads a packing from `.mat`, a table, LAMMPS data or dump, XYZ, NPZ, GSD or a few other programs' files, told apart
/// by content. It may be compressed with gzip.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("grains.csv");
/// std::fs::write(&path, "x;y;Diameter\n1,0;1,0;1\n1,9;1,0;1\n").unwrap();
/// let mut options = grainpack::ReadOptions::default();
/// options.sides = Some(vec![10.0, 10.0]);
/// assert_eq!(grainpack::load(&path, &options)?.record.packing.radii(), [0.5, 0.5]);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn load(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Loaded> {
    let path = path.as_ref();
    let mut draft = io::read(path, options)?;
    let record = draft.complete(options).map_err(|error| error.in_file(path))?;
    let doubts = doubts(&draft, &record, options).map_err(|error| error.in_file(path))?;
    let warnings =
        draft.warnings.iter().chain(&doubts).map(|warning| message!(format!("{}: ", path.display()), warning));
    Ok(Loaded { record, warnings: warnings.collect(), reading: draft.reading, unread: draft.unread })
}

/// Writes a packing, whole or not at all, in the format of the extension: `mat`, `csv`, `tsv`, `txt`, `data`, `dump`,
/// `xyz`, `npz`, `gsd` or `vtk`, with or without `.gz` after it. Returns a warning
/// for each thing that the format cannot hold.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// assert!(grainpack::save(folder.join("packing.npz"), &record)?.is_empty());
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn save(path: impl AsRef<Path>, record: &Record) -> Result<Vec<Message>> {
    io::write(path.as_ref(), record)
}
