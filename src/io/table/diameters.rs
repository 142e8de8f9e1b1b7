//! A list of diameters: one number a row, or the column of sizes in a table.

use std::path::Path;

use super::finder::{Candidate, find_header};
use super::rows::{self, Numbers, Separator};
use super::unit::{name_and_unit, name_before_unit, words};
use crate::error::{Error, Result, bad_input, require};
use crate::io::size::Size;
use crate::io::text::read_text;
use crate::message::{Key, message};

const LARGEST_FILE: u64 = 1 << 30;
/// A longer list is no histogram.
const MOST_CLASSES: usize = 300;

/// One for each grain, in the order of the file.
pub fn read(path: &Path) -> Result<Vec<f64>> {
    parse(&read_text(path, LARGEST_FILE)?).map_err(|error| error.in_file(path))
}

struct Layout {
    separator: Separator,
    names: Vec<String>,
    /// The column of sizes.
    column: usize,
    size: Size,
}

/// With how sure that is: `diameter` beats `d`, which may be a distance, and that beats `mean_diameter`.
fn size_named(cell: &str) -> Option<(Size, u8)> {
    let name = name_and_unit(cell).0;
    let exact = |name: &str| Size::named(name).map(|size| (size, if name.len() > 1 { 2 } else { 1 }));
    let is_short = cell.split_whitespace().count() <= 3;
    let stems = [("radius", Size::Radius), ("radii", Size::Radius), ("diam", Size::Diameter)];
    let contained = stems.into_iter().find(|(stem, _)| is_short && name.contains(stem)).map(|(_, size)| (size, 0));
    exact(&name).or(name_before_unit(cell).and_then(|(name, _)| exact(&name))).or(contained)
}

fn size_column(names: &[String]) -> Option<(usize, Size)> {
    let sizes = names.iter().enumerate().filter_map(|(column, name)| Some((column, size_named(name)?)));
    sizes.rev().max_by_key(|&(_, (_, sureness))| sureness).map(|(column, (size, _))| (column, size))
}

/// The words for the share of a class of sizes, and those that may also describe one grain.
const SHARES: [&str; 14] = [
    "%",
    "percent",
    "percentage",
    "pct",
    "passing",
    "finer",
    "coarser",
    "undersize",
    "oversize",
    "retained",
    "cumulative",
    "cdf",
    "pdf",
    "probability",
];
const WHOLE_NAMES_OF_SHARES: [&str; 4] = ["count", "fraction", "weight", "frequency"];
const AMOUNTS: [&str; 12] =
    ["number", "n", "num", "mass", "volume", "vol", "count", "counts", "fraction", "weight", "frequency", "amount"];

fn is_share(name: &str) -> bool {
    words(name).iter().any(|word| SHARES.contains(&word.as_str()))
}

fn no_list(name: &str) -> Error {
    bad_input!(
        "the column {name:?} suggests a histogram or a sieve curve",
        message!("give one row for each grain, or a curve by mass as ", Key("sieve"))
    )
}

/// Refuses sizes in strict order beside amounts that neither count the rows nor grow as a grain's own would.
fn require_no_histogram(names: &[String], rows: &[Vec<Option<f64>>], diameters: &[f64]) -> Result<()> {
    let is_ordered = diameters.is_sorted_by(|a, b| a < b) || diameters.is_sorted_by(|a, b| a > b);
    if !is_ordered || rows.len() < diameters.len() || rows.len() < 2 {
        return Ok(());
    }
    for (column, name) in names.iter().enumerate() {
        let amounts: Option<Vec<f64>> = rows.iter().map(|row| *row.get(column)?).collect();
        let Some(mut amounts) = amounts.filter(|_| words(name).iter().any(|word| AMOUNTS.contains(&word.as_str())))
        else {
            continue;
        };
        let is_own = [2, 3].into_iter().any(|power| {
            let density = |grain: usize| amounts[grain] / diameters[grain].powi(power);
            (0..amounts.len()).all(|grain| (density(grain) / density(0) - 1.0).abs() < 0.05)
        });
        amounts.sort_by(f64::total_cmp);
        let counts_rows = amounts[0] <= 1.0 && amounts.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        if !is_own && !counts_rows {
            return Err(no_list(name));
        }
    }
    Ok(())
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
    match names.iter().find(|name| WHOLE_NAMES_OF_SHARES.contains(&name_and_unit(name).0.as_str())) {
        Some(name) => Err(no_list(name)),
        None => Ok(Some(Layout { separator, names, column, size })),
    }
}

fn parse(text: &str) -> Result<Vec<f64>> {
    let mut layout = None;
    let mut body = text;
    let mut first_line = 1;
    let mut title = "";
    for line in text.split_inclusive('\n').take(super::LONGEST_PREAMBLE) {
        let content = line.trim().trim_start_matches('"');
        let is_filler = content.trim_matches([';', '\t', '|', ',', '`', '"']).is_empty() || rows::is_comment(content);
        let first_cell = content.split([';', '\t', '|', ',', ' ', '"']).next().unwrap_or_default();
        let header = if rows::number(first_cell).is_some() { None } else { layout_under(line)? };
        if !is_filler && header.is_none() && (layout.is_some() || rows::number(first_cell).is_some()) {
            break;
        }
        title = if is_filler { title } else { content };
        layout = header.or(layout);
        body = &body[line.len()..];
        first_line += 1;
    }
    if layout.is_none() && is_share(title) {
        return Err(no_list(title));
    }
    require!(
        layout.is_some() || title.is_empty(),
        "the line {title:.40} does not say whether these are radii or diameters",
        "name the column radius or diameter"
    );
    let lone = Layout { separator: Separator::Mark(b';'), names: vec![String::new()], column: 0, size: Size::Diameter };
    let Layout { separator, names, column, size } = layout.unwrap_or(lone);
    let mut numbers = Numbers::default();
    let mut diameters = Vec::new();
    let mut first_rows = Vec::new();
    let share = names.iter().find(|name| is_share(name)).filter(|_| body.lines().nth(MOST_CLASSES).is_none());
    share.map_or(Ok(()), |name| Err(no_list(name)))?;
    separator.for_each_row(body, first_line, |line, cells| {
        if cells.is_empty() || rows::is_comment(cells[0]) || cells == ["```"] {
            return Ok(());
        }
        require!(
            cells.len() <= names.len(),
            "line {line} has several cells",
            "give one diameter a row, or name the column diameter"
        );
        let is_summary = |cell: &&str| ["total", "sum", "mean", "average"].contains(&name_and_unit(cell).0.as_str());
        require!(!cells.iter().any(is_summary), "line {line} sums up the others, and is no grain", "remove it");
        let diameter = 2.0 * size.radius(numbers.read(cells, column, "the diameter", line)?);
        require!(
            diameter.is_finite() && diameter > 0.0,
            "line {line}: the diameter is {diameter:?}",
            "give a finite number above 0"
        );
        diameters.push(diameter);
        if diameters.len() <= MOST_CLASSES {
            first_rows.push(cells.iter().map(|cell| rows::number(cell).map(|(value, _)| value)).collect());
        }
        Ok(())
    })?;
    require_no_histogram(&names, &first_rows, &diameters)?;
    if diameters.is_empty() { Err(bad_input!("there are no diameters", "give one a row")) } else { Ok(diameters) }
}
