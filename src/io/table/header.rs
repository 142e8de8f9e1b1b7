//! What each column of a list of grains means, in any text format.

use super::finder::{Candidate, find_header};
use super::rows::{Cells, Separator, number};
use super::unit::{name_and_unit, name_before_unit};
use crate::error::{Result, require};
use crate::io::ReadOptions;
use crate::io::size::Size;
use crate::message::{Key, message};
use crate::model::space::AXIS_NAMES;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Coordinate(usize),
    Side(usize),
    Size(Size),
    Mass,
    Density,
    Id,
    Type,
    /// YADE's, which is −1 for a free sphere.
    Clump,
    Frame,
    /// It tells frames apart only where the ids repeat, since each grain may have a time of its own.
    Time,
}

impl Meaning {
    /// From a name in lower-case letters and digits.
    fn named(name: &str) -> Option<Self> {
        let name = ["grain", "particle"]
            .iter()
            .find_map(|word| name.strip_prefix(word).filter(|rest| rest.len() > 1))
            .unwrap_or(name);
        let of_axis = |(axis, letter): (usize, char)| match name.strip_prefix(letter).or(name.strip_suffix(letter))? {
            "" | "pos" | "position" | "vecpos" | "coord" | "coordinate" | "center" | "centre" => {
                Some(Self::Coordinate(axis))
            }
            "l" | "boxl" | "box" => Some(Self::Side(axis)),
            _ => None,
        };
        AXIS_NAMES.into_iter().enumerate().find_map(of_axis).or(Size::named(name).map(Self::Size)).or(match name {
            "mass" | "masses" => Some(Self::Mass),
            "density" => Some(Self::Density),
            "id" | "tag" | "particle" | "identifier" => Some(Self::Id),
            "type" => Some(Self::Type),
            "clumpid" => Some(Self::Clump),
            "frame" | "timestep" | "snapshot" => Some(Self::Frame),
            "time" | "t" | "step" => Some(Self::Time),
            _ => None,
        })
    }

    fn is_length(self) -> bool {
        matches!(self, Self::Coordinate(_) | Self::Side(_) | Self::Size(_))
    }

    fn competes_with(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Size(_), Self::Size(_)))
    }
}

struct Column {
    place: usize,
    meaning: Meaning,
    unit: String,
}

/// A name that ends in a unit counts only where no plain one means the same, as with `x` beside `x_px`.
fn meaningful(names: &[impl AsRef<str>]) -> Vec<Column> {
    let read = |split: fn(&str) -> Option<(String, &str)>| {
        names.iter().enumerate().filter_map(move |(place, cell)| {
            let (name, unit) = split(cell.as_ref())?;
            Some(Column { place, meaning: Meaning::named(&name)?, unit: unit.into() })
        })
    };
    let mut columns: Vec<Column> = read(|cell| Some(name_and_unit(cell))).collect();
    let is_taken = |own: &Column| columns.iter().any(|plain| plain.meaning.competes_with(own.meaning));
    let with_units: Vec<Column> = read(name_before_unit).filter(|own| !is_taken(own)).collect();
    columns.extend(with_units);
    columns
}

/// The separator and the names, if this line names the columns x and y.
pub(super) fn find(line: &str) -> Option<(Separator, Vec<String>)> {
    let names_coordinates = |Candidate { line, separator, names, .. }: &Candidate| {
        let columns = meaningful(names);
        let lengths = columns.iter().filter(|column| column.meaning.is_length()).count();
        // A title may mention x and y, but not a third column too, and a setting has an equals sign.
        let is_prose =
            *separator == Separator::Blanks && (line.contains('=') || (lengths < 3 && columns.len() < names.len()));
        // Names with blanks in them are parted by the commas.
        let is_torn = *separator == Separator::Blanks && names.iter().any(|name| name.trim_matches(',').contains(','));
        let has = |axis| columns.iter().any(|column| column.meaning == Meaning::Coordinate(axis));
        (!is_prose && !is_torn && has(0) && has(1)).then_some(())
    };
    find_header(&[line], names_coordinates).map(|header| (header.separator, header.names))
}

pub(in crate::io) struct Header {
    names: Vec<String>,
    /// With their places. No two lengths mean the same.
    meanings: Vec<(usize, Meaning)>,
}

impl Header {
    /// It needs a column of sizes, unless the options give a diameter.
    pub fn new(names: &[impl AsRef<str>], options: &ReadOptions) -> Result<Self> {
        let columns = meaningful(names);
        let names = names.iter().map(|name| name.as_ref().to_owned());
        let names: Vec<String> = names.collect();
        let lengths: Vec<&Column> = columns.iter().filter(|column| column.meaning.is_length()).collect();
        for (count, own) in lengths.iter().enumerate() {
            for other in &lengths[..count] {
                let name = &names[own.place];
                let other_name = &names[other.place];
                require!(
                    own.meaning != other.meaning,
                    "the columns {other_name:?} and {name:?} mean the same",
                    "rename one"
                );
                require!(
                    own.unit.is_empty() || other.unit.is_empty() || own.unit.eq_ignore_ascii_case(&other.unit),
                    "the columns {other_name:?} and {name:?} have different units",
                    "convert them to one"
                );
            }
        }
        let mut meanings: Vec<(usize, Meaning)> = Vec::new();
        for Column { place, meaning, .. } in columns {
            if meanings.iter().all(|(_, earlier)| *earlier != meaning) {
                meanings.push((place, meaning));
            }
        }
        let header = Self { names, meanings };
        let names = &header.names;
        let has = |axis| header.place_of(Meaning::Coordinate(axis)).is_some();
        require!(has(0) && has(1), "no columns are named x and y among {names:?}");
        require!(
            options.gives_sizes() || header.meanings().any(|(_, meaning)| matches!(meaning, Meaning::Size(_))),
            "none of {names:?} says whether it is a radius or a diameter",
            message!(
                "name that column radius or diameter, or for grains of one size, or of one for each type, give ",
                Key("diameter")
            )
        );
        Ok(header)
    }

    /// For names that the user gives.
    pub fn given(names: &[String], options: &ReadOptions) -> Result<Self> {
        Self::new(names, options).map_err(|error| error.about(Key("columns")))
    }

    /// The user's names, or else those of a format, with blanks between them.
    pub fn given_or(names: &str, options: &ReadOptions) -> Result<Self> {
        match &options.columns {
            Some(given) => Self::given(given, options),
            None => Self::new(&names.split(' ').collect::<Vec<&str>>(), options),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    pub(super) fn name(&self, place: usize) -> &str {
        &self.names[place]
    }

    pub(super) fn meanings(&self) -> impl Iterator<Item = (usize, Meaning)> {
        self.meanings.iter().copied()
    }

    pub(super) fn place_of(&self, wanted: Meaning) -> Option<usize> {
        self.meanings().find(|&(_, meaning)| meaning == wanted).map(|(place, _)| place)
    }

    /// The names of the columns that mean nothing to a packing.
    pub(super) fn unread(&self) -> impl Iterator<Item = String> {
        let is_unread = |&(place, name): &(usize, &String)| {
            !["", "-", "species"].contains(&name.as_str()) && self.meanings().all(|(own, _)| own != place)
        };
        self.names.iter().enumerate().filter(is_unread).map(|(_, name)| name.clone())
    }

    /// Whether these cells look like a grain.
    pub(super) fn fits(&self, cells: &[impl AsRef<str>]) -> bool {
        let is_coordinate = |(place, meaning): (usize, Meaning)| {
            matches!(meaning, Meaning::Coordinate(_)) && number(cells[place].as_ref()).is_some()
        };
        cells.len() == self.width() && self.meanings().any(is_coordinate)
    }

    /// As where two files were joined.
    pub(super) fn is_repeated_by(&self, cells: Cells) -> bool {
        cells.iter().eq(&self.names)
    }
}
