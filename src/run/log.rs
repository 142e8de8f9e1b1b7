//! A file that a run adds to as it goes, and that a resumed run takes up again.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;

use crate::error::{Error, Result};

/// A file that grows under the name `<path>.part`, and takes its own when the run ends.
pub(super) struct Log {
    pub path: PathBuf,
    file: Option<BufWriter<File>>,
    /// The bytes of its whole entries.
    pub length: u64,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, length: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.file.is_some()
    }

    fn partial_path(&self) -> PathBuf {
        self.path.with_added_extension("part")
    }

    pub fn append(&mut self, entry: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
        let path = self.partial_path();
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(BufWriter::new(File::create(&path).map_err(Error::io("write", &path))?)),
        };
        self.length = entry(file).and_then(|()| file.stream_position()).map_err(Error::io("write", &path))?;
        Ok(())
    }

    /// A run that was killed had no time to rename it.
    pub fn earlier_path(&self) -> PathBuf {
        Some(self.partial_path()).filter(|partial| partial.exists()).unwrap_or_else(|| self.path.clone())
    }

    /// Takes up what an earlier run wrote, as far as `length`. A log that lacks so much starts anew.
    pub fn rewind(&mut self, length: u64) -> std::io::Result<()> {
        let (partial, earlier) = (self.partial_path(), self.earlier_path());
        if length > 0 && earlier.metadata().is_ok_and(|found| found.len() >= length) {
            std::fs::rename(earlier, &partial)?;
            let mut file = File::options().write(true).open(&partial)?;
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
            (self.file, self.length) = (Some(BufWriter::new(file)), length);
        }
        Ok(())
    }

    /// Takes up these whole entries in place of what an earlier run wrote.
    pub fn replace(&mut self, entries: &[u8]) -> Result<()> {
        crate::io::atomic::write(&self.partial_path(), |out| out.write_all(entries))?;
        self.rewind(entries.len() as u64).map_err(Error::io("write", &self.path))
    }

    pub fn close(&mut self) -> Result<()> {
        let Some((file, _unwritten)) = self.file.take().map(BufWriter::into_parts) else { return Ok(()) };
        // A full disk may have left half an entry.
        let whole = file.set_len(self.length);
        drop(file);
        whole.and_then(|()| std::fs::rename(self.partial_path(), &self.path)).map_err(Error::io("write", &self.path))
    }
}
