//! A list of diameters: one number a row, or the column of sizes in a table.

use std::path::Path;

use super::Numbers;
use super::header::name_and_unit;
use super::rows::{self, Separator};
use crate::error::{Result, bad_input, require};
use crate::io::draft::Size;
use crate::io::text::read_text;

const LARGEST_FILE: u64 = 1 << 30;

pub(crate) fn read(path: &Path) -> Result<Vec<f64>> {
    parse(&read_text(path, LARGEST_FILE)?).map_err(|error| error.in_file(path))
}

/// The separator, the number of cells, and the column of sizes with its kind.
type Layout = (Separator, usize, usize, Size);

fn find_header(line: &str) -> Option<Layout> {
    let line = line.trim_start_matches(['#', '%']);
    let named = |separator: Separator| {
        let names = separator.split(line);
        let size = |(column, name): (usize, &String)| Some((column, Size::named(&name_and_unit(name).0)?));
        let (column, size) = names.iter().enumerate().find_map(size)?;
        Some((separator, names.len(), column, size))
    };
    // The semicolon comes first, so the commas of a lone column are decimal marks.
    Separator::ALL.into_iter().find_map(named)
}

fn parse(text: &str) -> Result<Vec<f64>> {
    let is_data =
        |line: &str| line.split([';', '\t', '|', ',', ' ']).any(|cell| rows::number(cell.trim_matches('"')).is_some());
    let (mut layout, mut body, mut first_line) = (None, text, 1);
    for line in text.split_inclusive('\n').take(super::LONGEST_PREAMBLE) {
        let header = find_header(line);
        let is_title =
            layout.is_none() && line.trim_start_matches('"').starts_with(|first: char| first.is_alphabetic());
        if header.is_none() && is_data(line.trim()) && !is_title && !rows::is_comment(line.trim_start_matches('"')) {
            break;
        }
        (layout, body, first_line) = (header.or(layout), &body[line.len()..], first_line + 1);
    }
    let (separator, width, column, size) = layout.unwrap_or((Separator::Mark(b';'), 1, 0, Size::Diameter));
    let (mut numbers, mut diameters) = (Numbers::default(), Vec::new());
    separator.for_each_row(body, first_line, |line, cells| {
        if cells.is_empty() || rows::is_comment(cells[0]) || cells == ["```"] {
            return Ok(());
        }
        require!(
            cells.len() <= width,
            "line {line} has several cells; give one diameter a row, or name the column `diameter`"
        );
        let diameter = 2.0 * size.radius(numbers.read(cells, column, "the diameter", line)?);
        require!(
            diameter.is_finite() && diameter > 0.0,
            "line {line}: the diameter is {diameter}; give a finite number above 0"
        );
        diameters.push(diameter);
        Ok(())
    })?;
    if diameters.is_empty() { Err(bad_input!("there are no diameters; give one a row")) } else { Ok(diameters) }
}
