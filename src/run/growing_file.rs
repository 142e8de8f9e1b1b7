//! A file that a run adds to as it goes, and that a resumed run takes up again.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::{Crc, CrcReader, CrcWriter};

use crate::error::{Error, Result};

/// A file that grows under the name `<path>.part`, and takes its own when the run ends.
pub(super) struct GrowingFile {
    pub path: PathBuf,
    /// Whether an earlier run has finished there. A run that fails then leaves its own log under the other name.
    has_predecessor: bool,
    file: Option<BufWriter<File>>,
    /// The bytes of its whole entries, and their checksum.
    pub length: u64,
    pub checksum: Crc,
}

impl GrowingFile {
    pub fn new(path: PathBuf, result: &Path) -> Self {
        Self { path, has_predecessor: result.is_file(), file: None, length: 0, checksum: Crc::new() }
    }

    pub fn is_open(&self) -> bool {
        self.file.is_some()
    }

    fn partial_path(&self) -> PathBuf {
        self.path.with_added_extension("part")
    }

    pub fn append(
        &mut self,
        entry: impl FnOnce(&mut BufWriter<CrcWriter<&mut BufWriter<File>>>) -> std::io::Result<()>,
    ) -> Result<()> {
        let path = self.partial_path();
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(BufWriter::new(File::create(&path).map_err(Error::io("write", &path))?)),
        };
        let mut summed = BufWriter::new(CrcWriter::new(&mut *file));
        entry(&mut summed).and_then(|()| summed.flush()).map_err(Error::io("write", &path))?;
        self.checksum.combine(summed.get_ref().crc());
        drop(summed);
        self.length = file.stream_position().map_err(Error::io("write", &path))?;
        Ok(())
    }

    /// Where the run that is resumed has left it. One that was killed had no time to rename it.
    pub fn earlier_path(&self) -> PathBuf {
        Some(self.partial_path())
            .filter(|partial| self.has_predecessor || partial.exists())
            .unwrap_or_else(|| self.path.clone())
    }

    /// That of so many bytes of that file, if it has them.
    pub fn earlier_checksum(&self, length: u64) -> Option<Crc> {
        let mut reader = CrcReader::new(File::open(self.earlier_path()).ok()?.take(length));
        let mut checksum = Crc::new();
        let read = std::io::copy(&mut reader, &mut std::io::sink()).ok()?;
        checksum.combine(reader.crc());
        (read == length).then_some(checksum)
    }

    /// Takes up what an earlier run wrote, as far as `length`. A log that lacks so much starts anew.
    pub fn rewind(&mut self, length: u64) -> std::io::Result<()> {
        let partial = self.partial_path();
        let earlier = self.earlier_path();
        if let Some(checksum) = self.earlier_checksum(length).filter(|_| length > 0) {
            std::fs::rename(earlier, &partial)?;
            let mut file = File::options().write(true).open(&partial)?;
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
            self.file = Some(BufWriter::new(file));
            self.length = length;
            self.checksum = checksum;
        }
        Ok(())
    }

    /// Takes up these whole entries in place of what an earlier run wrote.
    pub fn replace(&mut self, entries: &[u8]) -> Result<()> {
        crate::io::atomic::write(&self.partial_path(), |out| out.write_all(entries))?;
        self.rewind(entries.len() as u64).map_err(Error::io("write", &self.path))
    }

    pub fn close(&mut self, has_finished: bool) -> Result<()> {
        let Some((file, _unwritten)) = self.file.take().map(BufWriter::into_parts) else { return Ok(()) };
        // A full disk may have left half an entry.
        file.set_len(self.length).map_err(Error::io("write", &self.path))?;
        drop(file);
        if has_finished || !self.has_predecessor {
            std::fs::rename(self.partial_path(), &self.path).map_err(Error::io("write", &self.path))?;
        }
        Ok(())
    }
}
