//! Turns rows of cells into grains, for every text format.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::header::{Header, Meaning};
use super::rows::{Cells, Numbers, number};
use crate::error::{Result, require};
use crate::io::draft::Draft;
use crate::io::text::{Digits, TextLine};
use crate::message::{Key, message};

pub(super) struct GrainReader<'a> {
    header: &'a Header,
    draft: &'a mut Draft,
    numbers: Numbers,
    digits: Digits,
}

impl<'a> GrainReader<'a> {
    pub fn new(header: &'a Header, draft: &'a mut Draft) -> Self {
        Self { header, draft, numbers: Numbers::default(), digits: Digits::default() }
    }

    pub fn read(&mut self, cells: Cells, line: usize) -> Result<()> {
        let Self { header, draft, numbers, digits } = self;
        let mut position = [0.0; 3];
        let mut radius = None;
        for (place, meaning) in header.meanings() {
            let cell = cells.get(place).copied().unwrap_or_default();
            let mut length = || numbers.read(cells, place, header.name(place), line);
            // A packing is whole without these, so a bad one is only doubted, later.
            let optional = || number(cell).map_or(f64::NAN, |(value, _)| value);
            match (meaning, radius) {
                (Meaning::Coordinate(axis), _) => {
                    position[axis] = length()?;
                    digits.note(cell, position[axis]);
                }
                (Meaning::Size(size), None) => radius = Some(size.radius(length()?)),
                (Meaning::Size(size), Some(radius)) => {
                    size.require_agreement(length()?, radius, || format!("line {line}"))?;
                }
                (Meaning::Side(axis), _) if !cell.is_empty() => {
                    let side = length()?;
                    let is_same = *draft.sides[axis].get_or_insert(side) == side;
                    require!(is_same, "line {line}: the box changes", "keep one packing, or name a column frame");
                }
                (Meaning::Mass, _) => draft.masses.push(optional()),
                (Meaning::Density, _) => draft.densities.push(optional()),
                // An id that is text stands for a number that no other is likely to.
                (Meaning::Id, _) if !cell.is_empty() && optional().is_nan() => draft.ids.push(number_for(cell)),
                (Meaning::Id, _) => draft.ids.push(optional()),
                (Meaning::Type, _) => draft.types.push(optional()),
                (Meaning::Clump, _) => {
                    require!(
                        optional() < 0.0 || optional().is_nan(),
                        "line {line}: the sphere is part of a clump, and grainpack has only free ones",
                        message!(Key("columns"), " can name that column otherwise, to take them as such")
                    );
                }
                _ => {}
            }
        }
        draft.positions.push(position);
        draft.radii.extend(radius);
        draft.lines.push(line);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if self.header.place_of(Meaning::Coordinate(2)).is_none() {
            require!(self.draft.dim != Some(3), "the comment says dim=3, but no column is named z");
            self.draft.dim = Some(2);
        }
        self.draft.unread.extend(self.header.unread());
        self.draft.resolution = self.digits.resolution();
        Ok(())
    }
}

fn number_for(text: &str) -> f64 {
    (BuildHasherDefault::<DefaultHasher>::default().hash_one(text) >> 11) as f64
}

impl Header {
    /// Reads rows with blanks between their cells. Each may end in `spare` further cells.
    pub fn read_lines<'a>(
        &self,
        lines: impl Iterator<Item = TextLine<'a>>,
        spare: usize,
        draft: &mut Draft,
    ) -> Result<()> {
        let mut reader = GrainReader::new(self, draft);
        for line in lines {
            let words = line.words();
            let width = self.width();
            require!(
                words.len() == width || words.len() == width + spare,
                format!("line {} has {} values for {width} columns", line.place, words.len()),
                message!("mend the row, or name every column with ", Key("columns"))
            );
            reader.read(&words, line.place)?;
        }
        reader.finish()
    }
}
