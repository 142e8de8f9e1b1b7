//! A list of diameters: one number a row, or the column of sizes in a table.

use std::path::Path;

use super::Numbers;
use super::finder::{Candidate, find_header};
use super::header::name_and_unit;
use super::rows::{self, Separator};
use crate::error::{Result, bad_input, require};
use crate::io::draft::Size;
use crate::io::text::read_text;

const LARGEST_FILE: u64 = 1 << 30;

/// One for each grain, in the order of the file.
pub fn read(path: &Path) -> Result<Vec<f64>> {
    parse(&read_text(path, LARGEST_FILE)?).map_err(|error| error.in_file(path))
}

/// The separator, the number of cells, and the column of sizes with its kind.
type Layout = (Separator, usize, usize, Size);

fn size_named(cell: &str) -> Option<Size> {
    let name = name_and_unit(cell).0;
    let is_short = cell.split_whitespace().count() <= 3;
    let contained =
        [("radi", Size::Radius), ("diam", Size::Diameter)].into_iter().find(|(stem, _)| name.contains(stem));
    Size::named(&name).or(contained.filter(|_| is_short).map(|(_, size)| size))
}

fn size_column(names: &[String]) -> Option<(usize, Size)> {
    names.iter().enumerate().find_map(|(column, name)| Some((column, size_named(name)?)))
}

/// `None` if the line is no header.
fn layout_under(line: &str) -> Result<Option<Layout>> {
    let rank = |Candidate { line, separator, names, .. }: &Candidate| {
        let is_marked = matches!(separator, Separator::Mark(mark) if line.contains(char::from(*mark)));
        // "Grain diameter (mm)" is one name.
        let is_one_name = *separator == Separator::Blanks && line.contains(['(', '[']);
        (size_column(names).is_some() && !is_one_name).then_some((names.len(), is_marked))
    };
    let Some(Candidate { separator, names, .. }) = find_header(&[line], rank) else { return Ok(None) };
    let Some((column, size)) = size_column(&names) else { return Ok(None) };
    let is_share =
        |name: &&String| ["count", "fraction", "weight", "frequency"].contains(&name_and_unit(name).0.as_str());
    if let Some(name) = names.iter().find(is_share) {
        return Err(bad_input!("the column {name:?} suggests a histogram; give one row for each grain"));
    }
    Ok(Some((separator, names.len(), column, size)))
}

fn parse(text: &str) -> Result<Vec<f64>> {
    let (mut layout, mut body, mut first_line, mut title) = (None, text, 1, "");
    for line in text.split_inclusive('\n').take(super::LONGEST_PREAMBLE) {
        let content = line.trim().trim_start_matches('"');
        let is_filler = content.trim_matches([';', '\t', '|', ',', '`', '"']).is_empty() || rows::is_comment(content);
        let first_cell = content.split([';', '\t', '|', ',', ' ', '"']).next().unwrap_or_default();
        let header = if rows::number(first_cell).is_some() { None } else { layout_under(line)? };
        if !is_filler && header.is_none() && (layout.is_some() || rows::number(first_cell).is_some()) {
            break;
        }
        title = if is_filler { title } else { content };
        (layout, body, first_line) = (header.or(layout), &body[line.len()..], first_line + 1);
    }
    require!(
        layout.is_some() || title.is_empty(),
        "the line {title:.40} does not say whether these are radii or diameters; name the column `radius` or `diameter`"
    );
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
        let is_summary = |cell: &&str| ["total", "sum", "mean", "average"].contains(&name_and_unit(cell).0.as_str());
        require!(!cells.iter().any(is_summary), "line {line} sums up the others, and is no grain; remove it");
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
