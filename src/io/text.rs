//! Reads text as editors and spreadsheets save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result, bad_input, require};

/// Opens an input. A file that is not there is the user's mistake, not the system's.
pub(crate) fn open(path: &Path) -> Result<File> {
    require!(!path.is_dir(), "{} is a folder; name a file", path.display());
    File::open(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => bad_input!("{} does not exist; check the path", path.display()),
        _ => Error::io("read", path)(cause),
    })
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let too_large =
        || bad_input!("{} is larger than the limit of {} MiB for its kind of file", path.display(), limit >> 20);
    let file = open(path)?;
    let length = file.metadata().map_err(Error::io("read", path))?.len();
    if length > limit {
        return Err(too_large());
    }
    // A pipe states no length.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(decode(read_bytes(path, limit)?))
}

/// UTF-8 or UTF-16 with or without a byte-order mark, or else Windows-1252, with every line ending as `\n`.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let encoding = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, ..] => encoding_rs::UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, ..] => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(&bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    let text = encoding.decode(&bytes).0;
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}
