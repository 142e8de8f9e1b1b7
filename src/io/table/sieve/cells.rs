//! The sizes and amounts in the cells of a sieve analysis.

use crate::error::{Result, bad_input, require};
use crate::io::table::rows::number;
use crate::io::table::unit::metres;

const INCH: f64 = 0.0254;
/// The numbers of ASTM E11, with their openings in µm.
#[rustfmt::skip]
const MESHES: [(u32, u32); 31] = [
    (4, 4750), (5, 4000), (6, 3350), (7, 2800), (8, 2360), (10, 2000), (12, 1700), (14, 1400), (16, 1180), (18, 1000),
    (20, 850), (25, 710), (30, 600), (35, 500), (40, 425), (45, 355), (50, 300), (60, 250), (70, 212), (80, 180),
    (100, 150), (120, 125), (140, 106), (170, 90), (200, 75), (230, 63), (270, 53), (325, 45), (400, 38), (450, 32),
    (500, 25),
];
/// Those that only Tyler's series or the British one has.
const OTHER_MESHES: [u32; 17] = [3, 9, 22, 24, 28, 32, 36, 42, 44, 48, 52, 65, 72, 85, 115, 150, 240];

/// In metres.
pub(super) fn opening_of_mesh(mesh: f64) -> Option<f64> {
    MESHES.iter().find(|&&(own, _)| f64::from(own) == mesh).map(|&(_, opening)| f64::from(opening) / 1e6)
}

/// Whether they are whole numbers, and most of them of a series of meshes. No list has every maker's.
pub(super) fn could_be_meshes(sizes: &[f64]) -> bool {
    let is_listed = |size: f64| opening_of_mesh(size).is_some() || OTHER_MESHES.map(f64::from).contains(&size);
    sizes.iter().all(|size| size.fract() == 0.0)
        && 2 * sizes.iter().filter(|&&size| is_listed(size)).count() > sizes.len()
}

/// An opening, or the bounds of a class.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// The lower and the upper.
    pub bounds: [f64; 2],
    /// In metres, if the cell has its own.
    pub unit: Option<f64>,
}

/// Whether it is a size or an amount, under either decimal mark.
pub(super) fn has_number(cell: &str) -> bool {
    Marks::ANY.size(cell).is_some() || Marks::ANY.amount(cell).is_some()
}

fn digits_and_unit(cell: &str) -> (&str, &str) {
    let digits = cell.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    (digits.trim(), cell[digits.len()..].trim_start_matches('.').trim())
}

/// The mark of a number such as 1,200, which may be a decimal one or may group thousands.
fn doubtful_mark(digits: &str) -> Option<char> {
    let (whole, rest) = digits.split_once(['.', ','])?;
    let is_doubtful = (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3;
    let are_digits = whole.chars().chain(rest.chars()).all(|letter| letter.is_ascii_digit());
    digits[whole.len()..].chars().next().filter(|_| is_doubtful && are_digits)
}

/// How one file writes its numbers.
pub(super) struct Marks {
    /// `None` takes each number's own.
    decimal: Option<char>,
}

impl Marks {
    pub const ANY: Self = Self { decimal: None };

    /// From the cells of the columns that are read, each with its line.
    pub fn of(columns: &[Vec<(usize, &str)>]) -> Result<Self> {
        let numbers = |column: &[(usize, &str)]| -> Vec<(usize, String, Option<char>)> {
            let parts = column.iter().flat_map(|&(line, cell)| {
                let parts = cell.split(|letter: char| !letter.is_ascii_digit() && !".,".contains(letter));
                parts.map(move |part| (line, part.trim_matches(['.', ','])))
            });
            parts.filter_map(|(line, part)| Some((line, part.to_owned(), number(part)?.1))).collect()
        };
        let columns: Vec<_> = columns.iter().map(|column| numbers(column)).collect();
        let mut sure =
            columns.iter().flatten().filter(|(_, digits, mark)| mark.is_some() && doubtful_mark(digits).is_none());
        if let Some((first_line, first, decimal)) = sure.next() {
            return match sure.find(|(.., mark)| mark != decimal) {
                Some((line, other, _)) => Err(bad_input!(
                    "line {first_line} has {first}, but line {line} has {other}",
                    "use one decimal mark"
                )),
                None => Ok(Self { decimal: *decimal }),
            };
        }
        for column in &columns {
            let has_hundreds = column.iter().any(|(_, digits, mark)| mark.is_none() && digits.len() > 1);
            for (line, digits, mark) in column {
                require!(
                    mark.is_none() || (*mark == Some('.') && !has_hundreds),
                    "line {line}: the mark in {digits} may be a decimal one or may group thousands",
                    "leave it out, or write a fourth decimal"
                );
            }
        }
        Ok(Self { decimal: Some('.') })
    }

    fn number(&self, digits: &str) -> Option<f64> {
        let groups_thousands = self.decimal.zip(doubtful_mark(digits)).is_some_and(|(decimal, own)| own != decimal);
        let value = if groups_thousands { digits.replace(['.', ','], "").parse().ok()? } else { number(digits)?.0 };
        Some(value).filter(|value: &f64| value.is_finite())
    }

    pub fn amount(&self, cell: &str) -> Option<f64> {
        let (digits, unit) = digits_and_unit(cell);
        self.number(digits).filter(|_| ["", "%", "g"].contains(&unit))
    }

    /// Such as `0.5`, `500 µm`, `0.425-0.6`, `1 1/2`, `No. 4` or `No. 4 (4.75 mm)`.
    pub fn size(&self, cell: &str) -> Option<Size> {
        let opening = |opening: f64, unit: Option<f64>| Size { bounds: [opening; 2], unit };
        if let Some((designation, bracketed)) = cell.split_once('(') {
            let parts =
                [bracketed.trim_end_matches(')'), designation].map(|part| self.size(part.split('(').next()?.trim()));
            let is_metric = |size: &Size| size.unit.is_some_and(|unit| unit != INCH && unit != 1.0);
            let is_designated = designation.contains(|letter: char| letter.is_ascii_digit());
            return parts.into_iter().flatten().find(is_metric).or(parts[1]).filter(|_| is_designated);
        }
        if let Some(mesh) = ["No.", "No", "no.", "#"].iter().find_map(|start| cell.strip_prefix(start)) {
            return Some(opening(opening_of_mesh(mesh.trim().parse().ok()?)?, Some(1.0)));
        }
        let (digits, unit) = digits_and_unit(cell);
        let unit = if unit.is_empty() { None } else { Some(metres(unit).or((unit == "″").then_some(INCH))?) };
        if let Some(value) = self.number(digits) {
            return Some(opening(value, unit));
        }
        if let Some((numerator, denominator)) = digits.split_once('/') {
            let (whole, numerator) = numerator.rsplit_once([' ', '-']).unwrap_or(("0", numerator));
            let [whole, numerator, denominator] =
                [whole, numerator, denominator].map(|it| it.trim().parse::<u8>().ok());
            let (numerator, denominator) = numerator.zip(denominator.filter(|&it| it.is_power_of_two() && it <= 32))?;
            let inches = f64::from(whole?) + f64::from(numerator) / f64::from(denominator);
            return Some(opening(inches, unit.or(Some(INCH))));
        }
        let (first, second) = digits.split_once(['-', '–', '—']).or_else(|| digits.split_once(" to "))?;
        let first = self.number(first.trim())?;
        let second = self.number(second.trim())?;
        Some(Size { bounds: [first.min(second), first.max(second)], unit })
    }
}
