//! What each column of a table of grains means.

use super::finder::{Candidate, find_header};
use super::rows::{Cells, Separator, number};
use crate::error::{Result, bad_input, require};
use crate::io::draft::Size;
use crate::model::space::AXIS_NAMES;

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Coordinate(usize),
    Side(usize),
    Size(Size),
}

/// A name in lower-case letters and digits, and the unit in brackets after it.
pub(super) fn name_and_unit(cell: &str) -> (String, &str) {
    let (name, unit) = cell.split_once(['(', '[']).unwrap_or((cell, ""));
    let name = name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    (name, unit.trim_matches([')', ']', ' ']))
}

fn meaning(cell: &str) -> Option<Meaning> {
    let name = name_and_unit(cell).0;
    let of_axis = |(axis, letter): (usize, char)| match name.strip_prefix(letter).or(name.strip_suffix(letter))? {
        "" | "pos" | "position" | "vecpos" | "coord" | "coordinate" | "center" | "centre" => {
            Some(Meaning::Coordinate(axis))
        }
        "l" | "boxl" | "box" => Some(Meaning::Side(axis)),
        _ => None,
    };
    AXIS_NAMES.into_iter().enumerate().find_map(of_axis).or(Size::named(&name).map(Meaning::Size))
}

/// The separator and the names, if this line names the columns x and y.
pub(super) fn find(line: &str) -> Option<(Separator, Vec<String>)> {
    let names_coordinates = |Candidate { line, separator, names, .. }: &Candidate| {
        let meanings: Vec<Meaning> = names.iter().filter_map(|name| meaning(name)).collect();
        // A title may mention x and y, but not a third column too, and a setting has an equals sign.
        let is_prose = *separator == Separator::Blanks && (line.contains('=') || meanings.len() < 3);
        (!is_prose && [0, 1].iter().all(|&axis| meanings.contains(&Meaning::Coordinate(axis)))).then_some(())
    };
    find_header(&[line], names_coordinates).map(|header| (header.separator, header.names))
}

pub(super) struct Header {
    names: Vec<String>,
    meanings: Vec<(usize, Meaning)>,
    pub size: (usize, Size),
    /// Where a table has both radii and diameters.
    pub other_size: Option<(usize, Size)>,
}

impl Header {
    pub fn new(names: &[String]) -> Result<Self> {
        let meanings: Vec<(usize, Meaning)> =
            names.iter().enumerate().filter_map(|(column, name)| Some((column, meaning(name)?))).collect();
        for (place, (column, own)) in meanings.iter().enumerate() {
            let (name, unit) = (&names[*column], name_and_unit(&names[*column]).1);
            for (earlier, other) in &meanings[..place] {
                let (other_name, other_unit) = (&names[*earlier], name_and_unit(&names[*earlier]).1);
                require!(own != other, "the columns {other_name:?} and {name:?} mean the same; rename one");
                require!(
                    unit.is_empty() || other_unit.is_empty() || unit.eq_ignore_ascii_case(other_unit),
                    "the columns {other_name:?} and {name:?} have different units; convert them to one"
                );
            }
        }
        let has = |axis| meanings.iter().any(|(_, own)| *own == Meaning::Coordinate(axis));
        require!(has(0) && has(1), "no columns are named x and y among {names:?}");
        let mut sizes = meanings.iter().filter_map(|&(column, own)| match own {
            Meaning::Size(size) => Some((column, size)),
            _ => None,
        });
        let size = sizes.next().ok_or_else(|| {
            bad_input!(
                "none of {names:?} says whether it is a radius or a diameter; name the column `radius` or `diameter`"
            )
        })?;
        Ok(Self { names: names.to_vec(), size, other_size: sizes.next(), meanings })
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// (axis, column) of each coordinate.
    pub fn coordinates(&self) -> impl Iterator<Item = (usize, usize)> {
        self.meanings
            .iter()
            .filter_map(|&(column, own)| if let Meaning::Coordinate(axis) = own { Some((axis, column)) } else { None })
    }

    /// (axis, column) of each box side.
    pub fn sides(&self) -> impl Iterator<Item = (usize, usize)> {
        self.meanings
            .iter()
            .filter_map(|&(column, own)| if let Meaning::Side(axis) = own { Some((axis, column)) } else { None })
    }

    /// Whether these cells look like a grain.
    pub fn fits(&self, cells: &[impl AsRef<str>]) -> bool {
        cells.len() == self.width() && self.coordinates().any(|(_, column)| number(cells[column].as_ref()).is_some())
    }

    /// As where two files were joined.
    pub fn is_repeated_by(&self, cells: Cells) -> bool {
        cells.iter().eq(&self.names)
    }
}
