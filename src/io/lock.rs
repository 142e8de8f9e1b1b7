//! Lets one process at a time work towards a file.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::event::{Event, Watcher};
use crate::io::atomic;

const POLL: Duration = Duration::from_millis(50);

/// A lock on `<path>.lock`. The system releases it however the process ends.
pub(crate) struct FileLock {
    path: PathBuf,
    _locked: File,
}

impl FileLock {
    /// Proves that the file can be written, and waits for any process that has claimed it.
    pub fn wait_for(result: &Path, watcher: &mut Watcher) -> Result<Self> {
        atomic::require_writable(result)?;
        let path = result.with_added_extension("lock");
        let mut notice =
            Some(Event::Notice(format!("waiting for another process that is making {}", result.display())));
        loop {
            let was_left = path.exists();
            let file = File::options().append(true).create(true).open(&path).map_err(Error::io("write", &path))?;
            match file.try_lock() {
                Ok(()) if is_named(&file, &path) => {
                    if was_left {
                        atomic::remove_leftovers(result);
                    }
                    return Ok(Self { path, _locked: file });
                }
                // The last holder removed this file as it left.
                Ok(()) => {}
                // Some cluster file systems have no locks. Files are still written whole.
                Err(TryLockError::Error(_)) => return Ok(Self { path, _locked: file }),
                Err(TryLockError::WouldBlock) => {
                    if watcher(notice.take().unwrap_or(Event::Jobs { done: 0, total: 1 })).is_break() {
                        return Err(Error::Cancelled { steps: 0 });
                    }
                    std::thread::sleep(POLL);
                }
            }
        }
    }
}

#[cfg(unix)]
fn is_named(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|open| path.metadata().is_ok_and(|named| open.ino() == named.ino()))
}

#[cfg(not(unix))]
fn is_named(_: &File, path: &Path) -> bool {
    path.exists()
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // A lock file that stays does no harm.
        let _ = std::fs::remove_file(&self.path);
    }
}
