//! Text as editors and spreadsheets save it, and the numbers in it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::BYTES_PER_BYTE;
use super::gzip::Unpacked;
use crate::error::{Error, Result, bad_input, problem, require};
use crate::message::Message;

/// Opens an input. A file that is not there is the user's mistake, not the system's.
pub(crate) fn open(path: &Path) -> Result<File> {
    require!(!path.is_dir(), format!("{} is a folder", path.display()), "name a file");
    File::open(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => bad_input!(format!("{} does not exist", path.display()), "check the path"),
        _ => Error::io("read", path)(cause),
    })
}

/// The rest of the file, unless it is longer than `limit` bytes.
pub(super) fn read_limited(file: impl Read, path: &Path, limit: u64) -> Result<Vec<u8>> {
    // A pipe states no length, and is found out by reading.
    let stated = path.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::new();
    if stated <= limit {
        super::require_memory_to_read(BYTES_PER_BYTE * stated as f64).map_err(|error| error.in_file(path))?;
        bytes.reserve(stated as usize);
        file.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    }
    require!(
        stated.max(bytes.len() as u64) <= limit,
        format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20),
        "of a trajectory, save one frame alone"
    );
    Ok(bytes)
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    let unpacked = super::gzip::unpack(read_limited(open(path)?, path, limit)?, limit);
    Ok(decode(unpacked.and_then(Unpacked::whole).map_err(|error| error.in_file(path))?))
}

/// UTF-8, or what a byte-order mark says, with every line ending as `\n`.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

#[derive(Clone, Copy)]
pub(super) struct TextLine<'a> {
    /// Counted from 1.
    pub place: usize,
    pub text: &'a str,
}

/// A file's text from some line on.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub content: &'a str,
    pub first_line: usize,
}

impl<'a> Text<'a> {
    pub fn new(content: &'a str) -> Self {
        Self { content, first_line: 1 }
    }

    pub fn after(self, lines: usize) -> Self {
        let skipped: usize = self.content.split_inclusive('\n').take(lines).map(str::len).sum();
        Self { content: &self.content[skipped..], first_line: self.first_line.saturating_add(lines) }
    }

    pub fn lines(self) -> impl Iterator<Item = TextLine<'a>> + Clone {
        (self.first_line..).zip(self.content.lines()).map(|(place, text)| TextLine { place, text })
    }

    /// Those that are neither empty nor a comment.
    pub fn filled_lines(self) -> impl Iterator<Item = TextLine<'a>> + Clone {
        self.lines().filter(|line| line.text.trim_start().starts_with(|letter| letter != '#'))
    }

    /// A file cut inside its last number still parses, and only the missing line ending shows it. People leave that
    /// out of what they type, but programs never do.
    pub fn is_ended(self) -> bool {
        self.content.ends_with(char::is_whitespace)
    }

    pub fn check_ending(self, by_program: bool, warnings: &mut Vec<Message>) -> Result<()> {
        if !self.is_ended() {
            let doubt = problem!(
                "the last line has no ending, so the file may have been cut short",
                "copy it again, or add one"
            );
            if by_program {
                return Err(Error::Input(doubt));
            }
            warnings.push(doubt.message());
        }
        Ok(())
    }
}

impl<'a> TextLine<'a> {
    /// The words before any `#`.
    pub fn words(&self) -> Vec<&'a str> {
        self.text.split('#').next().unwrap_or_default().split_whitespace().collect()
    }

    pub fn number(&self, word: &str) -> Result<f64> {
        word.parse().map_err(|_| bad_input!(format!("line {}: {word:.40} is no number", self.place), "mend it"))
    }

    /// `None` unless every word is one.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        self.words().iter().map(|word| word.parse().ok()).collect()
    }

    pub fn count(&self, word: &str) -> Result<usize> {
        word.parse()
            .map_err(|_| bad_input!(format!("line {}: expected a count, not {word:.40}", self.place), "mend it"))
    }
}

/// Finds out how many digits the coordinates were printed with.
#[derive(Default)]
pub(super) struct Digits {
    most: usize,
    largest: f64,
}

impl Digits {
    pub fn note(&mut self, word: &str, value: f64) {
        let mantissa = word.bytes().take_while(|byte| !byte.is_ascii_alphabetic()).filter(u8::is_ascii_digit);
        self.most = self.most.max(mantissa.skip_while(|&digit| digit == b'0').count());
        self.largest = self.largest.max(value.abs());
    }

    /// The last place of the largest coordinate. Very short numbers were typed, and mean what they say.
    pub fn resolution(&self) -> Option<f64> {
        (4..16).contains(&self.most).then(|| 10f64.powf(self.largest.log10().floor() + 1.0 - self.most as f64))
    }
}
