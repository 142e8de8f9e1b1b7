//! A sieve analysis, as laboratories and instruments write it. The header proposes a reading, and the numbers must
//! agree.

mod cells;
mod columns;
mod stack;

use std::path::Path;

pub use self::columns::SieveKind;

use self::cells::has_number;
use self::columns::Columns;
use self::stack::Stack;
use super::rows::Separator;
use super::unit::words;
use crate::error::{Result, bad_input, require};
use crate::io::text::read_text;
use crate::message::{Key, Message, message};

const LARGEST_FILE: u64 = 1 << 20;
/// The lines that are searched for the header.
const LONGEST_HEAD: usize = 100;
/// The most lines of one header, as with a row of units.
const TALLEST_HEADER: usize = 3;

/// What the user says of a file, in place of its header.
#[derive(Clone, Debug, Default)]
pub struct SieveLayout {
    /// Those of the sizes and of the amounts, by name or counted from 1.
    pub columns: Option<[String; 2]>,
    /// What the amounts are.
    pub kind: Option<SieveKind>,
    /// A unit of length, or `mesh`.
    pub unit: Option<String>,
}

#[derive(Debug)]
pub struct Sieving {
    /// Each size, in metres if it has a unit, with the percentage that passes it. The sizes ascend.
    pub curve: Vec<[f64; 2]>,
    pub has_unit: bool,
    pub warnings: Vec<Message>,
}

/// Its warnings name the file.
pub fn read(path: &Path, layout: &SieveLayout) -> Result<Sieving> {
    let mut sieving = parse(&read_text(path, LARGEST_FILE)?, layout).map_err(|error| error.in_file(path))?;
    sieving.warnings.iter_mut().for_each(|warning| *warning = message!(format!("{}: ", path.display()), &*warning));
    Ok(sieving)
}

struct Row {
    line: usize,
    cells: Vec<String>,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn has_numbers(&self) -> bool {
        self.cells.iter().any(|cell| has_number(cell))
    }

    fn mentions(&self, wanted: &[&str]) -> bool {
        self.cells.iter().take(3).flat_map(|cell| words(cell)).any(|word| wanted.contains(&word.as_str()))
    }

    /// A title has one cell, and Markdown has a rule under the names.
    fn has_names(&self) -> bool {
        self.cells.len() > 1 && !self.has_numbers() && self.cells.iter().any(|cell| !words(cell).is_empty())
    }
}

/// The filled rows under each way to split the text.
fn splittings(text: &str) -> Vec<Vec<Row>> {
    // A header may stand in a comment, and "#4" is a sieve.
    let uncommented = |line: &str| match line.trim_start().strip_prefix('#') {
        Some(rest) if rest.starts_with(|letter: char| letter.is_ascii_digit()) => format!("No.{rest}"),
        Some(rest) if !rest.starts_with([',', ';', '\t']) => rest.to_owned(),
        _ => line.to_owned(),
    };
    let lines: Vec<String> = text.lines().map(uncommented).collect();
    // In aligned text, names have single blanks within them and more between them.
    let tabbed = |line: &String| line.split("  ").filter(|cell| !cell.trim().is_empty()).collect::<Vec<_>>().join("\t");
    let plain = lines.join("\n");
    let aligned = lines.iter().map(tabbed).collect::<Vec<_>>().join("\n");
    let [marks @ .., blanks] = Separator::ALL.map(|separator| (separator, &plain));
    let split = |(separator, text): (Separator, &String)| {
        let mut rows = Vec::new();
        let outcome = separator.for_each_row(text, 1, |line, cells| {
            let mut cells: Vec<String> = cells.iter().map(|&cell| cell.to_owned()).collect();
            if separator == Separator::Blanks {
                cells = super::finder::join_units(cells);
            }
            rows.extend((!cells.is_empty()).then_some(Row { line, cells }));
            Ok(())
        });
        outcome.ok().map(|()| rows)
    };
    marks.into_iter().chain([(Separator::Mark(b'\t'), &aligned), blanks]).filter_map(split).collect()
}

/// Rows of numbers, and what is written above each of their columns.
struct Table<'a> {
    names: Vec<String>,
    rows: &'a [Row],
}

/// A table ends where the next header begins.
fn tables(rows: &[Row]) -> Vec<Table<'_>> {
    let is_header = |at: usize| {
        let follows_gap = at == 0 || rows[at].line > rows[at - 1].line + 1;
        rows[at].has_names()
            && !rows[at].mentions(&stack::PAN)
            && (follows_gap || rows[at].mentions(&["size", "sieve"]))
    };
    let is_start = |&at: &usize| rows[at].has_numbers() && (at == 0 || !rows[at - 1].has_numbers());
    let table_at = |start: usize| {
        let end = (start + 1..rows.len()).find(|&at| is_header(at)).unwrap_or(rows.len());
        let above = rows[..start].iter().rev().take_while(|row| !row.has_numbers());
        let mut names = vec![String::new(); rows[start..end].iter().map(|row| row.cells.len()).max().unwrap_or(0)];
        let mut line_below = None;
        for row in above.filter(|row| row.has_names()).take(TALLEST_HEADER) {
            // A header's lines follow each other, and a setting above them is narrower than the table.
            if line_below
                .replace(row.line)
                .is_some_and(|below| below > row.line + 1 || 2 * row.cells.len() <= names.len())
            {
                break;
            }
            names.iter_mut().zip(&row.cells).for_each(|(name, cell)| *name = format!("{cell} {name}").trim().into());
        }
        Table { names, rows: &rows[start..end] }
    };
    let starts = (0..rows.len().min(LONGEST_HEAD)).filter(is_start);
    starts.map(table_at).filter(|table| table.names.len() > 1 && table.rows.len() > 1).collect()
}

fn parse(text: &str, layout: &SieveLayout) -> Result<Sieving> {
    for rows in splittings(text) {
        let found = tables(&rows).into_iter().filter_map(|table| Some((Columns::of(&table, layout)?, table)));
        let mut found = found.collect::<Vec<_>>().into_iter();
        let Some((columns, table)) = found.next() else { continue };
        if let Some((_, other)) = found.find(|(_, other)| other.rows[0].line > table.rows[table.rows.len() - 1].line) {
            return Err(bad_input!(format!("a second curve starts on line {}", other.rows[0].line), "keep one sample"));
        }
        let stack = Stack::read(table.rows, columns?, layout)?;
        stack.require_no_larger_mass(&rows)?;
        return stack.into_sieving();
    }
    require!(
        layout.columns.is_none(),
        message!(Key("sieve_columns"), " names no two columns of numbers"),
        "give their names as in the header, or their places from 1"
    );
    Err(bad_input!(
        message!(
            "no two columns of numbers are named as sizes and as amounts. Give their places, as in ",
            Key("sieve_columns").set_to("1,2")
        ),
        "and if the sizes run along a row, transpose the table to a row for each sieve"
    ))
}
