//! gzip, around a file of any format.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::Path;

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use super::BYTES_PER_BYTE;
use crate::error::{Result, bad_input, require};

const MAGIC: &[u8] = b"\x1f\x8b";
/// The bytes that are unpacked between two looks at the limits.
const PORTION: u64 = 32 << 20;

pub(super) struct Unpacked {
    pub bytes: Vec<u8>,
    pub was_compressed: bool,
    /// Whether the stream ends early, as that of a killed run does.
    pub is_cut_short: bool,
}

pub(super) const CUT_SHORT: &str = "the compressed file was cut short";

impl Unpacked {
    pub fn whole(self) -> Result<Vec<u8>> {
        require!(!self.is_cut_short, "{CUT_SHORT}", "copy it again");
        Ok(self.bytes)
    }
}

/// Bytes that are not compressed stay as they are.
pub(super) fn unpack(packed: Vec<u8>, limit: u64) -> Result<Unpacked> {
    if !packed.starts_with(MAGIC) {
        return Ok(Unpacked { bytes: packed, was_compressed: false, is_cut_short: false });
    }
    let mut decoder = GzDecoder::new(&packed[..]);
    let mut bytes = Vec::new();
    let is_cut_short = loop {
        match decoder.by_ref().take(PORTION).read_to_end(&mut bytes) {
            // Further members may follow, or the zeros that fill a tape's block.
            Ok(0) if decoder.get_ref().iter().all(|&byte| byte == 0) => break false,
            Ok(0) => decoder = GzDecoder::new(decoder.into_inner()),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break true,
            Err(error) => return Err(bad_input!("the compressed file is damaged ({error})", "copy it again")),
        }
        require!(
            bytes.len() as u64 <= limit,
            format!("the file unpacks to more than the limit of {} MiB", limit >> 20),
            "of a trajectory, save one frame alone"
        );
        super::require_memory_to_read(BYTES_PER_BYTE * bytes.len() as f64)?;
    };
    Ok(Unpacked { bytes, was_compressed: true, is_cut_short })
}

pub(super) fn is_named_in(path: &Path) -> bool {
    super::extension(path) == "gz"
}

pub(super) fn compress(mut plain: &File, packed: &File) -> std::io::Result<()> {
    plain.rewind()?;
    let mut encoder = GzEncoder::new(packed, Compression::default());
    std::io::copy(&mut plain, &mut encoder)?;
    encoder.finish().map(drop)
}
