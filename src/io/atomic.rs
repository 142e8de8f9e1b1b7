//! Writes a file whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// Added to the name of a result.
pub(crate) const CHECKPOINT_EXTENSION: &str = "checkpoint";

/// Writes under a temporary name in the same folder, syncs, and renames.
pub(crate) fn write(path: &Path, content: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>) -> Result<()> {
    let file = temporary_for(path)?;
    let attempt = || {
        let mut writer = BufWriter::with_capacity(1 << 16, file.as_file());
        content(&mut writer)?;
        writer.flush()?;
        file.as_file().sync_all()
    };
    attempt().map_err(Error::io("write", path))?;
    file.persist(path).map(drop).map_err(|failure| Error::io("write", path)(failure.error))
}

/// Creates the folder, and proves before a long run that its result can be saved.
pub(crate) fn require_writable(path: &Path) -> Result<()> {
    temporary_for(path).map(drop)
}

/// Removes what a killed process left of this file and of its checkpoint. The caller must have claimed it.
pub(crate) fn remove_leftovers(path: &Path) {
    let prefix = temporary_prefix(path);
    let entries = folder_of(path).read_dir().into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix)) {
        // One that stays only takes up room.
        let _ = std::fs::remove_file(entry.path());
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A result and its checkpoint share it. A hash keeps it short, however long the name.
fn temporary_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.trim_end_matches(&format!(".{CHECKPOINT_EXTENSION}"));
    format!(".grainpack-{:08x}-", crc32fast::hash(stem.as_bytes()))
}

fn temporary_for(path: &Path) -> Result<NamedTempFile> {
    if path.is_dir() {
        return Err(Error::io("write", path)(std::io::ErrorKind::IsADirectory.into()));
    }
    let (folder, prefix) = (folder_of(path), temporary_prefix(path));
    std::fs::create_dir_all(folder).map_err(Error::io("create the folder", folder))?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(".tmp");
    // Temporary files are private by default; a result should follow the umask.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder).map_err(Error::io("write in", folder))
}
