//! CSV and plain tables: a row for each grain, under a header that names the columns.

pub(crate) mod columns;
pub(crate) mod diameters;
mod finder;
mod header;
mod rows;

use std::io::Write;

use self::header::Header;
use self::rows::{Cells, Separator};
use super::draft::{Draft, ReadOptions};
use super::notes;
use super::text::Digits;
use crate::error::{Result, bad_input, require};
use crate::model::record::Record;
use crate::model::space::AXIS_NAMES;
use crate::support::number::Number;

/// The most lines of titles and comments above the header.
const LONGEST_PREAMBLE: usize = 1000;
/// The most lines between a title that names the columns and the header.
const LONGEST_TITLE: usize = 20;

pub(super) fn write(out: &mut impl Write, record: &Record, separator: char) -> std::io::Result<()> {
    let packing = &record.packing;
    let dim = packing.space.dim;
    let sides = packing.space.sides().iter().zip(AXIS_NAMES).map(|(&side, name)| format!("L{name}={} ", Number(side)));
    writeln!(out, "# {}{}", sides.collect::<String>(), notes::describe(record))?;
    // NumPy's loadtxt reads a plain table unaided if its header is a comment too.
    write!(out, "{}", if separator == ' ' { "# " } else { "" })?;
    let header: Vec<String> = AXIS_NAMES[..dim].iter().map(char::to_string).chain(["radius".to_owned()]).collect();
    let row = |(position, radius): (&[f64; 3], &f64)| {
        position[..dim].iter().chain([radius]).map(|&value| Number(value).to_string()).collect()
    };
    let rows = packing.positions().iter().zip(&packing.radii).map(row);
    super::csv::write_rows(out, separator as u8, [header].into_iter().chain(rows))
}

pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let mut body = text;
    for (line, content) in (1..=LONGEST_PREAMBLE).zip(text.split_inclusive('\n')) {
        let rest = &body[content.len()..];
        let at_line = |error| bad_input!("line {line}: {error}");
        if let Some(names) = &options.columns {
            let header = Header::new(names).map_err(|error| bad_input!("`columns`: {error}"))?;
            let starts_data = |separator: &Separator| header.fits(&separator.split(content));
            if let Some(separator) = Separator::ALL.into_iter().find(starts_data) {
                return read_grains(draft, &header, separator, body, line);
            }
            require!(
                !rows::starts_with_numbers(content),
                "line {line} does not have the {} columns that `columns` names; mend the row, or name every column",
                names.len()
            );
            if header::find(content).is_some() {
                draft.warnings.push(format!("`columns` overrides the header on line {line}"));
            }
        } else if let Some((separator, names)) = header::find(content) {
            // A title may mention the columns too; the last header before the numbers counts.
            let mut following = rest.lines().take(LONGEST_TITLE).take_while(|next| !rows::starts_with_numbers(next));
            if !following.any(|next| header::find(next).is_some_and(|(_, others)| others != names)) {
                return read_grains(draft, &Header::new(&names).map_err(at_line)?, separator, rest, line + 1);
            }
        }
        match notes::apply(content, &mut draft) {
            Err(error) if content.trim_start_matches('"').starts_with('#') => return Err(at_line(error)),
            Err(_) => draft.warnings.push(format!("line {line} is taken for a title, though it looks like a setting")),
            Ok(()) => {}
        }
        body = rest;
    }
    Err(match &options.columns {
        Some(names) => bad_input!("no row has the {} columns that `columns` names; name every column", names.len()),
        None => bad_input!(
            "no header names the columns x, y and radius or diameter, so radii cannot be told from diameters; add one, or give \
             `columns = x,y,radius` or `columns = x,y,z,diameter` or the like"
        ),
    })
}

fn read_grains(
    mut draft: Draft,
    header: &Header,
    separator: Separator,
    body: &str,
    first_line: usize,
) -> Result<Draft> {
    let mut numbers = Numbers::default();
    let mut digits = Digits::default();
    separator.for_each_row(body, first_line, |line, cells| {
        if cells.is_empty() || rows::is_comment(cells[0]) || header.is_repeated_by(cells) {
            return Ok(());
        }
        let is_fence = cells == ["```"];
        let is_units = line == first_line && cells.iter().all(|cell| cell.len() <= 10 && rows::number(cell).is_none());
        if is_units {
            let lengths = header.coordinates().map(|(_, column)| column).chain([header.size.0]);
            let units: Vec<&str> = lengths.filter_map(|column| cells.get(column).copied()).collect();
            require!(
                units.iter().all(|unit| *unit == units[0]),
                "line {line} gives different units {units:?}; convert them to one"
            );
            draft.warnings.push(format!("line {line} is taken for units, and skipped"));
        }
        if is_fence || is_units {
            return Ok(());
        }
        // With blanks between the cells, a missing one would shift the rest.
        require!(
            cells.len() == header.width() || (cells.len() < header.width() && separator != Separator::Blanks),
            "line {line} has {} cells under {} column names; mend the row (a decimal comma needs quotes or semicolons)",
            cells.len(),
            header.width()
        );
        let mut number = |column: usize| numbers.read(cells, column, header.name(column), line);
        let mut position = [0.0; 3];
        for (axis, column) in header.coordinates() {
            position[axis] = number(column)?;
            digits.note(cells[column], position[axis]);
        }
        let radius = header.size.1.radius(number(header.size.0)?);
        if let Some((column, size)) = header.other_size {
            size.require_agreement(number(column)?, radius, || format!("line {line}"))?;
        }
        for (axis, column) in
            header.sides().filter(|&(_, column)| cells.get(column).is_some_and(|cell| !cell.is_empty()))
        {
            let side = number(column)?;
            require!(*draft.sides[axis].get_or_insert(side) == side, "line {line}: the box changes; keep one packing");
        }
        draft.positions.push(position);
        draft.radii.push(radius);
        draft.lines.push(line);
        Ok(())
    })?;
    if header.coordinates().count() == 2 {
        require!(draft.dim != Some(3), "the comment says dim=3, but no column is named z");
        draft.dim = Some(2);
    }
    draft.resolution = digits.resolution();
    Ok(draft)
}

/// Reads cells with either decimal mark, but only one of them in a file: 1,234 beside 1.5 could be two things.
#[derive(Default)]
struct Numbers {
    /// The mark, and the line that showed it first.
    mark: Option<(char, usize)>,
}

impl Numbers {
    fn read(&mut self, cells: Cells, column: usize, name: &str, line: usize) -> Result<f64> {
        let cell = cells.get(column).copied().unwrap_or_default();
        require!(!cell.is_empty(), "line {line} has no value for {name}; fill it in or remove the row");
        let (value, mark) = rows::number(cell)
            .ok_or_else(|| bad_input!("line {line}: {name} is {cell:?}, which is no number; mend or remove the row"))?;
        if let Some(mark) = mark {
            let (usual, usual_line) = *self.mark.get_or_insert((mark, line));
            require!(
                mark == usual,
                "line {line} has {cell:?}, but line {usual_line} has {usual:?} as its decimal mark; use one mark, and no \
                 separators of thousands"
            );
        }
        Ok(value)
    }
}
