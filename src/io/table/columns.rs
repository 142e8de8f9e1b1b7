//! A table of named columns of any meaning, such as a log or a sweep's results.

use std::path::Path;

use super::finder::{Candidate, find_header};
use super::rows::{self, Numbers};
use crate::error::{Result, bad_input, require};
use crate::io::text::read_text;

const LARGEST_FILE: u64 = 256 << 20;
/// The lines that are searched for the header.
const LONGEST_HEAD: usize = 30;

pub(crate) struct Columns {
    pub names: Vec<String>,
    /// Each as long as `names`.
    pub rows: Vec<Vec<String>>,
    lines: Vec<usize>,
}

impl Columns {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path, LARGEST_FILE)?).map_err(|error| error.in_file(path))
    }

    fn parse(text: &str) -> Result<Self> {
        let head: Vec<&str> = text.split_inclusive('\n').take(LONGEST_HEAD).collect();
        let is_numeric = |cells: &[String]| cells.iter().any(|cell| rows::number(cell).is_some());
        // The header is the line of names that splits into most, at least as many as the row of numbers below it has.
        let rank = |Candidate { place, separator, names, .. }: &Candidate| {
            let mut later = head[place + 1..].iter().map(|line| Candidate::new(0, line, *separator).names);
            let below = later.find(|cells| cells.len() > 1)?;
            (!is_numeric(names) && is_numeric(&below) && names.len() >= below.len()).then_some(names.len())
        };
        let Candidate { place: above, separator, names, .. } = find_header(&head, rank)
            .ok_or_else(|| bad_input!("no line of column names stands above rows of numbers; add one"))?;
        let mut table = Self { names, rows: Vec::new(), lines: Vec::new() };
        let body = &text[head[..=above].concat().len()..];
        separator.for_each_row(body, above + 2, |line, cells| {
            let width = table.names.len();
            if !(cells.is_empty() || rows::is_comment(cells[0]) || cells == ["```"] || cells.iter().eq(&table.names)) {
                require!(cells.len() <= width, "line {line} has {} cells under {width} names; mend it", cells.len());
                table
                    .rows
                    .push((0..width).map(|column| cells.get(column).copied().unwrap_or_default().into()).collect());
                table.lines.push(line);
            }
            Ok(())
        })?;
        Ok(table)
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        (self.names.iter().position(|own| own.replace(' ', "_").eq_ignore_ascii_case(&name.replace(' ', "_"))))
            .ok_or_else(|| bad_input!("there is no column {name:?}; choose among {}", self.names.join(", ")))
    }

    /// An empty cell is NaN.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        let mut numbers = Numbers::default();
        let read = |(row, &line): (&Vec<String>, &usize)| match row[column].as_str() {
            "" => Ok(f64::NAN),
            cell => numbers.read(&[cell], 0, &self.names[column], line),
        };
        self.rows.iter().zip(&self.lines).map(read).collect()
    }
}
