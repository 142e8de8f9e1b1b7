//! Lets one process at a time work towards a file.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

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
            Some(Event::Notice(format!("waiting for another process that is making {}", result.display()).into()));
        loop {
            let was_left = path.exists();
            // Windows locks no file that is open for appending alone.
            let open = || File::options().read(true).write(true).create(true).truncate(false).open(&path);
            let file = atomic::while_held_by_others(open).map_err(Error::io("write", &path))?;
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

fn is_named(file: &File, path: &Path) -> bool {
    let open = file.try_clone().and_then(Handle::from_file);
    open.is_ok_and(|open| Handle::from_path(path).is_ok_and(|named| named == open))
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // A lock file that stays does no harm.
        let _ = std::fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;

    #[test]
    fn a_second_claim_waits_for_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let claim = || FileLock::wait_for(&folder.path().join("a.mat"), &mut |_| ControlFlow::Break(()));
        let first = claim().unwrap();
        assert!(matches!(claim(), Err(Error::Cancelled { .. })));
        drop(first);
        drop(claim().unwrap());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
