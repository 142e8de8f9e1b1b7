//! Equal spheres as the Torquato group's programs write them: the dimension, N, the diameter, the vectors of the
//! lattice, and the centres.

use super::ReadOptions;
use super::draft::Draft;
use super::table::Header;
use super::text::Text;
use crate::error::Result;

/// The most lines above the centres.
const LONGEST_HEAD: usize = 8;

struct Head {
    lines: usize,
    diameter: f64,
    lattice: Vec<f64>,
}

fn head(text: Text) -> Option<Head> {
    let mut lines = text.filled_lines();
    let dim: usize = lines.next()?.text.trim().parse().ok().filter(|dim| matches!(dim, 2 | 3))?;
    let count: usize = lines.next()?.words().first()?.parse().ok()?;
    let rest = lines.clone().count().checked_sub(count).filter(|rest| rest + 2 <= LONGEST_HEAD)?;
    // N may be repeated, and a T for each periodic axis may follow the lattice.
    let words = lines.take(rest).flat_map(|line| line.words()).filter(|word| *word != "T");
    let numbers: Vec<f64> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
    let (before, lattice) = numbers.split_at_checked(numbers.len().checked_sub(dim * dim)?)?;
    let diameter = match *before {
        [diameter] => diameter,
        [repeated, diameter] if repeated == count as f64 => diameter,
        _ => return None,
    };
    Some(Head { lines: rest + 2, diameter, lattice: lattice.to_vec() })
}

pub(super) fn recognises(text: Text) -> bool {
    head(text).is_some()
}

pub(super) fn read(text: Text, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::of_format("Torquato's centres");
    let Some(Head { lines, diameter, lattice }) = head(text) else { return Ok(draft) };
    let sized = ReadOptions { diameter: Some(diameter), ..options.clone() };
    let header = Header::given_or(if lattice.len() == 4 { "x y" } else { "x y z" }, &sized)?;
    header.read_lines(text.filled_lines().skip(lines), 0, &mut draft)?;
    if draft.radii.is_empty() {
        draft.radii = vec![diameter / 2.0; draft.positions.len()];
    }
    draft.set_lattice(&lattice, "the header")?;
    draft.walls = Some([false; 3]);
    Ok(draft)
}
