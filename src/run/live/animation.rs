//! The frames of a run's animation. They are kept beside its checkpoint, so that a resumed run shows all of its steps.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tiny_skia::Pixmap;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::error::Result;
use crate::io::{atomic, beside};

/// At this many, every other frame is dropped, and the rest come half as often.
const MOST_FRAMES: usize = 96;
const FIRST_INTERVAL: u64 = crate::protocol::BATCH as u64;
/// In hundredths of a second.
const FRAME_DELAY: u16 = 8;
const LAST_DELAY: u16 = 200;

struct Frame {
    step: u64,
    picture: gif::Frame<'static>,
}

pub(super) struct Animation {
    path: PathBuf,
    /// A zip archive with a GIF for each frame, named by its step, and the run's identity as its comment.
    store: PathBuf,
    identity: String,
    frames: Vec<Frame>,
}

fn encode<'a>(out: impl Write, pictures: &[&'a gif::Frame<'a>]) -> std::io::Result<()> {
    let write = || {
        let mut encoder = gif::Encoder::new(out, pictures[0].width, pictures[0].height, &[])?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        pictures.iter().try_for_each(|picture| encoder.write_frame(picture))?;
        encoder.into_inner().map(drop)
    };
    write().map_err(std::io::Error::other)
}

fn decode(step: &str, gif: impl Read) -> Option<Frame> {
    let picture = gif::Decoder::new(gif).ok()?.read_next_frame().ok()??.clone();
    Some(Frame { step: step.strip_suffix(".gif")?.parse().ok()?, picture })
}

impl Animation {
    pub fn new(result: &Path, identity: &str) -> Self {
        let identity = format!("{:08x}", crc32fast::hash(identity.as_bytes()));
        Self {
            path: beside(result, ".gif"),
            store: result.with_added_extension("frames"),
            identity,
            frames: Vec::new(),
        }
    }

    /// Takes up this run's stored frames up to `step`. Returns whether there were any.
    pub fn resume(&mut self, step: u64) -> bool {
        self.frames = self.stored_frames().unwrap_or_default();
        self.frames.retain(|frame| frame.step <= step);
        !self.frames.is_empty()
    }

    fn stored_frames(&self) -> Option<Vec<Frame>> {
        let mut archive = ZipArchive::new(std::fs::File::open(&self.store).ok()?).ok()?;
        let is_own = archive.comment() == self.identity.as_bytes() && archive.len() <= MOST_FRAMES;
        let count = is_own.then(|| archive.len())?;
        let frame = |index: usize| {
            let entry = archive.by_index(index).ok()?;
            let name = entry.name().ok()?.into_owned();
            decode(&name, entry)
        };
        (0..count).map(frame).collect()
    }

    /// That of the frames so far.
    pub fn size(&self) -> Option<[u32; 2]> {
        self.frames.first().map(|frame| [frame.picture.width, frame.picture.height].map(u32::from))
    }

    pub fn is_due(&self, step: u64) -> bool {
        let interval = match &self.frames[..] {
            [first, second, ..] => second.step.saturating_sub(first.step),
            _ => FIRST_INTERVAL,
        };
        self.frames.last().is_none_or(|last| step >= last.step + interval)
    }

    pub fn record(&mut self, step: u64, mut pixels: Pixmap) {
        if self.frames.len() == MOST_FRAMES {
            self.frames = self.frames.drain(..).step_by(2).collect();
        }
        let mut picture =
            gif::Frame::from_rgba_speed(pixels.width() as u16, pixels.height() as u16, pixels.data_mut(), 30);
        picture.delay = FRAME_DELAY;
        self.frames.push(Frame { step, picture });
    }

    /// For the run that resumes this one.
    pub fn store(&self) -> Result<()> {
        atomic::write(&self.store, |out| {
            let mut archive = ZipWriter::new(out);
            archive.set_comment(self.identity.as_str())?;
            for Frame { step, picture } in &self.frames {
                let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
                archive.start_file(format!("{step}.gif"), options)?;
                encode(&mut archive, &[picture])?;
            }
            archive.finish().map(drop).map_err(Into::into)
        })
    }

    /// Writes the GIF, if there is a frame, and stores the frames or removes them.
    pub fn close(mut self, can_resume: bool) -> Result<Option<PathBuf>> {
        if can_resume {
            self.store()?;
        } else {
            // There may be none.
            let _ = std::fs::remove_file(&self.store);
        }
        let Some(last) = self.frames.last_mut() else { return Ok(None) };
        last.picture.delay = LAST_DELAY;
        let pictures: Vec<_> = self.frames.iter().map(|frame| &frame.picture).collect();
        atomic::write(&self.path, |out| encode(out, &pictures)).map(|()| Some(self.path))
    }
}
