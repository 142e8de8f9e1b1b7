//! A table of named columns of any meaning, such as a log or a sweep's results.

use std::path::Path;

use super::finder::{Candidate, find_header};
use super::rows::{self, Numbers, Separator};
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
    pub fn new(names: Vec<String>, rows: Vec<Vec<String>>) -> Self {
        Self { names, lines: (2..).take(rows.len()).collect(), rows }
    }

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
            .ok_or_else(|| bad_input!("no line of column names stands above rows of numbers", "add one"))?;
        Self::under(names, separator, &text[head[..=above].concat().len()..], above + 2)
    }

    /// Also reads a lone column, and bare numbers, whose columns it calls 1, 2, 3 and so on.
    pub fn read_with_or_without_names(path: &Path) -> Result<Self> {
        let text = read_text(path, LARGEST_FILE)?;
        let head: Vec<&str> = text.split_inclusive('\n').take(LONGEST_HEAD).collect();
        let numbers_on = |place: usize| {
            let split = Separator::ALL.into_iter().map(|separator| (separator, separator.split(head[place])));
            let mut numeric = split.filter(|(_, cells)| cells.iter().all(|cell| rows::number(cell).is_some()));
            numeric.find(|(_, cells)| !cells.is_empty()).map(|(separator, cells)| (place, separator, cells.len()))
        };
        let bare = |refusal| {
            let (first, separator, width) = (0..head.len()).find_map(numbers_on).ok_or(refusal)?;
            let above = head[..first].iter().rfind(|line| !line.trim().is_empty());
            let named = above.map(|line| Candidate::new(0, line, separator).names).filter(|names| names.len() == width);
            let names = named.unwrap_or_else(|| (1..=width).map(|column| column.to_string()).collect());
            Self::under(names, separator, &text[head[..first].concat().len()..], first + 1)
        };
        Self::parse(&text).or_else(bare).map_err(|error| error.in_file(path))
    }

    fn under(names: Vec<String>, separator: Separator, body: &str, first_line: usize) -> Result<Self> {
        let mut table = Self::new(names, Vec::new());
        separator.for_each_row(body, first_line, |line, cells| {
            let width = table.names.len();
            let is_header = cells.iter().eq(&table.names) && table.names[0] != "1";
            if !(cells.is_empty() || rows::is_comment(cells[0]) || cells == ["```"] || is_header) {
                require!(
                    cells.len() <= width,
                    format!("line {line} has {} cells under {width} names", cells.len()),
                    "mend it"
                );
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
            .ok_or_else(|| bad_input!("there is no column {name:?}", format!("choose among {}", self.names.join(", "))))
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
