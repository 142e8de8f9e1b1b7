//! CSV and plain tables: a row for each grain, under a header that names the columns.

pub(crate) mod columns;
pub(crate) mod diameters;
mod finder;
mod frames;
mod grains;
mod header;
pub(crate) mod per_grain;
mod preamble;
mod rows;
pub(crate) mod sieve;
mod unit;

use std::io::Write;

use self::grains::GrainReader;
pub(super) use self::header::Header;
use self::header::Meaning;
use self::rows::{Cells, Separator};
use super::draft::Draft;
use super::text::{Text, TextLine};
use super::{ReadOptions, notes};
use crate::error::{Result, bad_input, require};
use crate::message::{Key, Message, message};
use crate::model::record::Record;
use crate::model::space::AXIS_NAMES;
use crate::support::number::Number;

pub(super) const FORMAT: &str = "table";
/// The most lines of titles and comments above the header.
const LONGEST_PREAMBLE: usize = 1000;
/// The most lines between a title that names the columns and the header.
const LONGEST_TITLE: usize = 20;

pub(super) fn write(out: &mut impl Write, record: &Record, separator: char) -> std::io::Result<()> {
    let packing = &record.packing;
    let dim = packing.space.dim;
    let sides = packing.space.sides().iter().zip(AXIS_NAMES).map(|(&side, name)| format!("L{name}={} ", Number(side)));
    writeln!(
        out,
        "# {}{}{}",
        sides.collect::<String>(),
        notes::describe_tilt(&packing.space),
        notes::describe(record)
    )?;
    // NumPy's loadtxt reads a plain table unaided if its header is a comment too.
    write!(out, "{}", if separator == ' ' { "# " } else { "" })?;
    let masses = record.listed_masses();
    let others = ["radius"]
        .into_iter()
        .chain(masses.map(|_| "mass"))
        .chain(record.types.first().map(|_| "type"))
        .map(str::to_owned);
    let header: Vec<String> = AXIS_NAMES[..dim].iter().map(char::to_string).chain(others).collect();
    let row = |(grain, position): (usize, &[f64; 3])| {
        let values = position[..dim].iter().chain([&packing.radii[grain]]).chain(masses.map(|masses| &masses[grain]));
        values.map(|&value| Number(value).to_string()).chain(record.types.get(grain).map(u32::to_string)).collect()
    };
    let rows = packing.positions().iter().enumerate().map(row);
    super::csv::write_rows(out, separator as u8, [header].into_iter().chain(rows))
}

pub(super) fn read(text: Text, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::of_format(FORMAT);
    let body = Body::find(text, options, &mut draft.warnings)?;
    let mut above: Vec<TextLine> = text.lines().take_while(|line| line.place < body.text.first_line).collect();
    let frames = frames::lines_by_frame(&body, options)?;
    let chosen = if frames.is_empty() { None } else { Some(&frames[draft.choose_frame(frames.len(), options)?]) };
    if let Some(start) = chosen.map(|lines| lines[0]) {
        // Each of several joined files brings its own box.
        let after_rows = frames.iter().flatten().filter(|&&line| line < start).max().map_or(start, |line| line + 1);
        above.extend(text.lines().skip_while(|line| line.place < after_rows).take_while(|line| line.place < start));
    }
    above.iter().try_for_each(|&line| preamble::apply(line, &mut draft))?;
    let mut warnings = Vec::new();
    let mut reader = GrainReader::new(&body.header, &mut draft);
    body.for_each_grain(&mut warnings, |line, cells| {
        if chosen.is_none_or(|lines| lines.binary_search(&line).is_ok()) { reader.read(cells, line) } else { Ok(()) }
    })?;
    reader.finish()?;
    draft.warnings.extend(warnings.into_iter().chain(preamble::doubt_of_count(&above, draft.positions.len())));
    Ok(draft)
}

/// The rows of a table, and how to read them.
struct Body<'a> {
    text: Text<'a>,
    header: Header,
    separator: Separator,
    /// As it stands in the file, if that has one.
    header_line: Option<&'a str>,
}

impl<'a> Body<'a> {
    fn find(text: Text<'a>, options: &ReadOptions, warnings: &mut Vec<Message>) -> Result<Self> {
        match (&options.columns, preamble::yade_names(text)) {
            (Some(names), _) => Self::from_first_row(text, Header::given(names, options)?, warnings),
            (None, Some(names)) => Self::from_first_row(text, Header::new(&names, options)?, &mut Vec::new()),
            (None, None) => Self::under_header(text, options),
        }
    }

    /// For names that do not come from a header.
    fn from_first_row(text: Text<'a>, header: Header, warnings: &mut Vec<Message>) -> Result<Self> {
        let mut header_line = None;
        for (above, TextLine { place, text: line }) in text.lines().take(LONGEST_PREAMBLE).enumerate() {
            let starts_data = |separator: &Separator| header.fits(&separator.split(line));
            if let Some(separator) = Separator::ALL.into_iter().find(starts_data) {
                return Ok(Self { text: text.after(above), header, separator, header_line });
            }
            require!(
                !rows::starts_with_numbers(line),
                message!(
                    format!("line {place} does not have the {} columns that ", header.width()),
                    Key("columns"),
                    " names"
                ),
                message!(
                    "name every column, or if the grains start further down, give ",
                    Key("skip_rows").set_to(format!("{place}")),
                    " or more"
                )
            );
            if header::find(line).is_some() {
                warnings.push(message!(Key("columns"), " overrides the header on line {place}"));
                header_line = Some(line);
            }
        }
        Err(bad_input!(
            message!(format!("no row has the {} columns that ", header.width()), Key("columns"), " names"),
            "name every column"
        ))
    }

    fn under_header(text: Text<'a>, options: &ReadOptions) -> Result<Self> {
        let mut rest = text;
        for TextLine { place, text: line } in text.lines().take(LONGEST_PREAMBLE) {
            rest = rest.after(1);
            let Some((separator, names)) = header::find(line) else { continue };
            // A title may mention the columns too; the last header before the numbers counts.
            let following = rest.content.lines().take(LONGEST_TITLE);
            let mut following = following.take_while(|next| !rows::starts_with_numbers(next));
            if !following.any(|next| header::find(next).is_some_and(|(_, others)| others != names)) {
                let header = Header::new(&names, options).map_err(|error| error.about(format!("line {place}")))?;
                return Ok(Self { text: rest, header, separator, header_line: Some(line) });
            }
        }
        Err(bad_input!(
            "no header names the columns x, y and radius or diameter, so radii cannot be told from diameters",
            message!(
                "add one, or give ",
                Key("columns").set_to("x,y,radius"),
                " or ",
                Key("columns").set_to("x,y,z,diameter"),
                " or the like, and for grains of one size ",
                Key("diameter")
            )
        ))
    }

    /// Their lines, as where files were joined.
    fn repeated_headers(&self) -> impl Iterator<Item = usize> {
        // A file that is joined on may bring its byte-order mark.
        let is_header = |line: &TextLine| Some(line.text.trim_start_matches('\u{feff}')) == self.header_line;
        self.text.lines().filter(is_header).map(|line| line.place)
    }

    fn for_each_grain(
        &self,
        warnings: &mut Vec<Message>,
        mut visit: impl FnMut(usize, Cells) -> Result<()>,
    ) -> Result<()> {
        let Self { text, header, separator, .. } = self;
        let repeats: Vec<usize> = self.repeated_headers().collect();
        separator.for_each_row(text.content, text.first_line, |line, cells| {
            let is_header = header.is_repeated_by(cells) || repeats.binary_search(&line).is_ok();
            if cells.is_empty() || rows::is_comment(cells[0]) || is_header || cells == ["```"] {
                return Ok(());
            }
            if line == text.first_line && cells.iter().all(|cell| cell.len() <= 10 && rows::number(cell).is_none()) {
                let lengths =
                    header.meanings().filter(|(_, own)| matches!(own, Meaning::Coordinate(_) | Meaning::Size(_)));
                let units: Vec<&str> = lengths.filter_map(|(place, _)| cells.get(place).copied()).collect();
                require!(
                    units.iter().all(|unit| *unit == units[0]),
                    "line {line} gives different units {units:?}",
                    "convert them to one"
                );
                warnings.push(format!("line {line} is taken for units, and skipped").into());
                return Ok(());
            }
            // With blanks between the cells, a missing one would shift the rest.
            require!(
                cells.len() == header.width() || (cells.len() < header.width() && *separator != Separator::Blanks),
                format!("line {line} has {} cells under {} column names", cells.len(), header.width()),
                "mend the row (a decimal comma needs quotes or semicolons)"
            );
            visit(line, cells)
        })
    }
}
