//! Tells apart the frames of a table: by a column, or by a header that repeats.

use std::collections::{HashMap, HashSet};

use super::Body;
use super::header::Meaning;
use crate::error::Result;
use crate::io::ReadOptions;
use crate::io::size::Size;

/// The lines of each frame's rows, in the order in which the frames begin. Empty if the table is one packing.
pub(super) fn lines_by_frame(body: &Body, options: &ReadOptions) -> Result<Vec<Vec<usize>>> {
    let place_of = |meaning| body.header.place_of(meaning);
    let id = place_of(Meaning::Id);
    let size = place_of(Meaning::Size(Size::Radius)).or(place_of(Meaning::Size(Size::Diameter)));
    if place_of(Meaning::Frame).or(id.and(place_of(Meaning::Time))).is_none()
        && body.repeated_headers().next().is_none()
    {
        return Ok(Vec::new());
    }
    let key = place_of(Meaning::Frame).or(place_of(Meaning::Time));
    let repeats: Vec<usize> = body.repeated_headers().collect();
    let mut by_key = Vec::<Vec<usize>>::new();
    let mut places = HashMap::new();
    let mut sections = vec![(Vec::new(), crc32fast::Hasher::new()); repeats.len() + 1];
    let mut ids = HashSet::new();
    let mut do_ids_repeat = false;
    let mut first_size = None;
    let mut do_sizes_differ = false;
    body.for_each_grain(&mut Vec::new(), |line, cells| {
        let cell = |place: Option<usize>| place.and_then(|place| cells.get(place).copied()).unwrap_or_default();
        let place = *places.entry(cell(key).to_owned()).or_insert(by_key.len());
        by_key.resize(by_key.len().max(place + 1), Vec::new());
        by_key[place].push(line);
        let (lines, sizes) = &mut sections[repeats.partition_point(|&header| header < line)];
        lines.push(line);
        sizes.update(cell(size).as_bytes());
        do_sizes_differ |= first_size.get_or_insert_with(|| cell(size).to_owned()) != cell(size);
        do_ids_repeat = do_ids_repeat || (!cell(id).is_empty() && !ids.insert(cell(id).to_owned()));
        Ok(())
    })?;
    if by_key.len() > 1 && (do_ids_repeat || place_of(Meaning::Frame).is_some()) {
        return Ok(by_key);
    }
    // The pages of one long list have a header each too, but do not list the same grains.
    sections.retain(|(lines, _)| !lines.is_empty());
    let (sections, checksums): (Vec<Vec<usize>>, HashSet<u32>) =
        sections.into_iter().map(|(lines, sizes)| (lines, sizes.finalize())).unzip();
    let are_frames =
        do_ids_repeat || options.frame.is_some_and(|frame| frame > 0) || (do_sizes_differ && checksums.len() == 1);
    Ok(if are_frames && sections.len() > 1 { sections } else { Vec::new() })
}
