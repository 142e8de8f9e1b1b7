//! MercuryDPM's `.data`: in each frame a line with N, the time and the two corners of the box, and then N rows.

use super::ReadOptions;
use super::draft::{Bounds, Draft};
use super::table::Header;
use super::text::{Text, TextLine};
use crate::error::Result;

struct Opening {
    count: usize,
    dim: usize,
    bounds: Bounds,
}

fn opening(line: &TextLine) -> Option<Opening> {
    let count = line.words().first()?.parse().ok()?;
    let numbers = line.numbers()?;
    let (low, high) =
        numbers.get(2..).filter(|corners| matches!(corners.len(), 4 | 6))?.split_at(numbers.len() / 2 - 1);
    let bounds: Bounds = std::array::from_fn(|axis| low.get(axis).map_or([0.0; 2], |&low| [low, high[axis]]));
    let is_box = bounds[..2].iter().all(|[low, high]| low < high) && bounds[2][0] <= bounds[2][1];
    is_box.then_some(Opening { count, dim: low.len(), bounds })
}

fn column_names(dim: usize, width: usize) -> Option<&'static str> {
    match (dim, width) {
        (3, 14) => Some("x y z vx vy vz r q1 q2 q3 wx wy wz species"),
        (3, 8) => Some("x y z vx vy vz r species"),
        (2, 8) => Some("x y vx vy r angle spin species"),
        _ => None,
    }
}

/// The first row of a plain table may look like an opening, so the frames must also fill the file.
pub(super) fn recognises(text: Text) -> bool {
    let mut lines = text.filled_lines().peekable();
    let mut has_grains = false;
    while let Some(line) = lines.next() {
        let Some(Opening { count, dim, .. }) = opening(&line) else { return has_grains && lines.peek().is_none() };
        let width = lines.peek().map_or(0, |row| row.words().len());
        let is_like_a_row = width == line.words().len();
        if count > 0 && !has_grains {
            let is_whole = lines.clone().nth(count - 1).is_some();
            if column_names(dim, width).is_none() || (is_like_a_row && (count < 3 || !is_whole)) {
                return false;
            }
            has_grains = true;
        }
        lines.by_ref().take(count).for_each(drop);
    }
    has_grains
}

pub(super) fn read(text: Text, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::of_format("MercuryDPM data");
    let mut lines = text.filled_lines().peekable();
    let mut frames = Vec::new();
    let mut broken = None;
    while let Some(line) = lines.next() {
        let rows = lines.clone();
        let whole = opening(&line).filter(|opening| lines.by_ref().take(opening.count).count() == opening.count);
        match whole.filter(|_| text.is_ended() || lines.peek().is_some() || frames.is_empty()) {
            Some(opening) => frames.push((opening, rows)),
            None => broken = broken.or(Some(line.place)),
        }
    }
    let (opening, mut rows) = frames.swap_remove(draft.choose_whole_frame(frames.len(), broken, options)?);
    let width = rows.peek().map_or(0, |row| row.words().len());
    let names = column_names(opening.dim, width).unwrap_or("x y z vx vy vz r");
    Header::given_or(names, options)?.read_lines(rows.take(opening.count), 0, &mut draft)?;
    draft.set_bounds(opening.bounds);
    draft.sides[2].take_if(|depth| *depth == 0.0);
    Ok(draft)
}
