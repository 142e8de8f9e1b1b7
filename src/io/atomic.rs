//! Writes a file whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// Added to the name of a result.
pub(crate) const CHECKPOINT_EXTENSION: &str = "checkpoint";
/// No write takes so long, so a temporary file of this age has been abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);
/// Tells this machine's temporary files from those of the other nodes of a cluster.
static NODE: LazyLock<u32> =
    LazyLock::new(|| crc32fast::hash(sysinfo::System::host_name().unwrap_or_default().as_bytes()));

/// Writes under a temporary name in the same folder, syncs, and renames. A name that ends in `.gz` is compressed.
pub(crate) fn write(path: &Path, content: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>) -> Result<()> {
    let file = temporary_for(path)?;
    // Some formats go back over what they have written, which they cannot do in a compressed stream.
    let plain = super::gzip::is_named_in(path).then(|| temporary_for(path)).transpose()?;
    let attempt = || {
        let mut writer = BufWriter::with_capacity(1 << 16, plain.as_ref().unwrap_or(&file).as_file());
        content(&mut writer)?;
        writer.flush()?;
        plain.iter().try_for_each(|plain| super::gzip::compress(plain.as_file(), file.as_file()))?;
        file.as_file().sync_all()
    };
    attempt().map_err(Error::io("write", path))?;
    // Unlike `persist`, the standard rename replaces a file that is being read on Windows too.
    let (_, temporary) = file.keep().map_err(|failure| Error::io("write", path)(failure.error))?;
    while_held_by_others(|| std::fs::rename(&temporary, path)).map_err(|cause| {
        let _ = std::fs::remove_file(&temporary);
        let cause = if is_held_by_others(&cause) {
            std::io::Error::new(cause.kind(), format!("{cause}; close any program that has it open"))
        } else {
            cause
        };
        Error::io("write", path)(cause)
    })
}

/// On Windows a file is out of reach while a spreadsheet, a virus scanner or its own removal holds it.
fn is_held_by_others(error: &std::io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows)
        && (error.kind() == std::io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION))
}

/// Goes on trying for a second, which outlasts all but the spreadsheet.
pub(super) fn while_held_by_others<T>(attempt: impl Fn() -> std::io::Result<T>) -> std::io::Result<T> {
    for _ in 0..20 {
        match attempt() {
            Err(error) if is_held_by_others(&error) => std::thread::sleep(Duration::from_millis(50)),
            outcome => return outcome,
        }
    }
    attempt()
}

/// Creates the folder, and proves before a long run that its result can be saved.
pub(crate) fn require_writable(path: &Path) -> Result<()> {
    temporary_for(path).map(drop)
}

/// The bytes that a file at this path may take. Where the system does not say, any.
pub(super) fn free_space(path: &Path) -> f64 {
    fs4::available_space(folder_of(path)).map_or(f64::INFINITY, |bytes| bytes as f64)
}

/// Removes what a killed process left of this file and of its checkpoint. The caller must have claimed it, but that
/// may not bind other nodes, so their files go only once they are old.
pub(crate) fn remove_leftovers(path: &Path) {
    let prefix = temporary_prefix(path);
    let is_leftover = |entry: &std::fs::DirEntry| {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        (entry.file_name().to_string_lossy().strip_prefix(&prefix))
            .is_some_and(|rest| rest.starts_with(&format!("{:08x}-", *NODE)) || age() > Some(ABANDONED_AFTER))
    };
    for entry in folder_of(path).read_dir().into_iter().flatten().flatten().filter(is_leftover) {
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
    let folder = folder_of(path);
    let prefix = format!("{}{:08x}-", temporary_prefix(path), *NODE);
    std::fs::create_dir_all(folder).map_err(Error::io("create the folder", folder))?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(".tmp");
    // Temporary files are private by default; a result should follow the umask.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder).map_err(Error::io("write in", folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_nodes_temporary_file_stays_until_it_is_old() {
        let folder = tempfile::tempdir().unwrap();
        let result = folder.path().join("a.csv");
        let own = temporary_for(&result).unwrap().keep().unwrap().1;
        let [busy, abandoned] = ["busy", "old"].map(|node| folder.path().join(temporary_prefix(&result) + node));
        File::create(&busy).unwrap();
        File::create(&abandoned).unwrap().set_modified(std::time::SystemTime::now() - 2 * ABANDONED_AFTER).unwrap();
        remove_leftovers(&result);
        assert_eq!([own, busy, abandoned].map(|path| path.exists()), [false, true, false]);
    }

    #[test]
    fn a_file_is_replaced_while_it_is_being_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        write(&path, |out| out.write_all(b"old")).unwrap();
        let reader = File::open(&path).unwrap();
        write(&path, |out| out.write_all(b"new")).unwrap();
        assert_eq!(
            (std::io::read_to_string(reader).unwrap(), std::fs::read_to_string(&path).unwrap()),
            ("old".into(), "new".into())
        );
    }

    /// As Excel holds a table.
    #[cfg(windows)]
    #[test]
    fn a_file_that_another_program_holds_stays_whole() {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARE_READ: u32 = 1;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        write(&path, |out| out.write_all(b"old")).unwrap();
        let _held = File::options().read(true).share_mode(SHARE_READ).open(&path).unwrap();
        assert!(write(&path, |out| out.write_all(b"new")).unwrap_err().to_string().contains("close any program"));
        assert_eq!(
            (std::fs::read_to_string(&path).unwrap(), folder.path().read_dir().unwrap().count()),
            ("old".into(), 1)
        );
    }
}
