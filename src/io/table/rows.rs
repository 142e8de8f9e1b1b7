//! Splits a table's text into cells, and reads a cell as a number.

use crate::error::{Result, bad_input, require};

/// Trimmed, and without the empty ones at the end of the row.
pub(super) type Cells<'a> = &'a [&'a str];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Separator {
    Mark(u8),
    Blanks,
}

impl Separator {
    /// The comma comes late, since it may be a decimal mark between the others.
    pub const ALL: [Self; 5] = [Self::Mark(b';'), Self::Mark(b'\t'), Self::Mark(b'|'), Self::Mark(b','), Self::Blanks];

    pub fn split(self, line: &str) -> Vec<String> {
        // Setting up a CSV reader costs far more than this look.
        if matches!(self, Self::Mark(mark) if !line.as_bytes().contains(&mark)) {
            return vec![line.trim().to_owned()];
        }
        let mut first = Vec::new();
        let outcome = self.for_each_row(line, 1, |_, cells| {
            first = cells.iter().map(|&cell| cell.to_owned()).collect();
            Ok(())
        });
        outcome.map_or(Vec::new(), |()| first)
    }

    pub fn for_each_row(
        self,
        text: &str,
        first_line: usize,
        mut visit: impl FnMut(usize, Cells) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |line: usize, cells: &mut dyn Iterator<Item = &str>| {
            let mut cells: Vec<&str> =
                cells.map(|cell| cell.trim().trim_matches(['"', '\'', '{', '}']).trim()).collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            visit(line, &cells)
        };
        let Self::Mark(mark) = self else {
            let words = |content| str::split_whitespace(content).take_while(|word| !is_comment(word));
            return (first_line..).zip(text.lines()).try_for_each(|(line, content)| visit(line, &mut words(content)));
        };
        let mut reader =
            csv::ReaderBuilder::new().delimiter(mark).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).map_err(|error| bad_input!("the table cannot be read: {error}"))? {
            let start = record.position().cloned().unwrap_or_else(csv::Position::new);
            // A record's position is that of the empty lines before it.
            let empty_lines =
                text.as_bytes()[start.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count();
            let line = first_line + start.line() as usize - 1 + empty_lines;
            let consumed = &text.as_bytes()[start.byte() as usize..reader.position().byte() as usize];
            if record.iter().any(|cell| cell.contains('\n'))
                && consumed.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
            {
                return Err(bad_input!("line {line} opens a quote that never closes", "close or remove it"));
            }
            visit(line, &mut record.iter())?;
        }
        Ok(())
    }
}

/// A spreadsheet's failed formula starts with `#` too, but stands for a value.
pub(super) fn is_comment(cell: &str) -> bool {
    const FAILED: [&str; 7] = ["#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!"];
    cell.starts_with('#') && !FAILED.contains(&cell)
}

/// Whether the line is a row of numbers, of whatever length, and no title.
pub(super) fn starts_with_numbers(line: &str) -> bool {
    let starts = |cells: Vec<String>| cells.len() >= 2 && cells[..2].iter().all(|cell| number(cell).is_some());
    Separator::ALL.into_iter().any(|separator| starts(separator.split(line)))
}

/// The value and its decimal mark, if it has one. Fortran's exponents and typographic minus signs are understood.
pub(super) fn number(cell: &str) -> Option<(f64, Option<char>)> {
    let mark = cell.chars().rfind(|letter| matches!(letter, '.' | ','));
    if let Ok(value) = cell.parse() {
        return Some((value, mark));
    }
    // Two different marks: the first groups thousands.
    let grouping = if mark == Some('.') { ',' } else { '.' };
    let tidy = |letter: char| match letter {
        '\u{a0}' | '\u{202f}' | '\'' | '’' => None,
        _ if letter == grouping => None,
        ',' => Some('.'),
        '−' | '–' => Some('-'),
        'd' | 'D' => Some('e'),
        _ => Some(letter),
    };
    let whole = cell.rsplit_once(['.', ',']).map_or(cell, |(whole, _)| whole);
    let grouped_in_threes = whole.split(grouping).skip(1).all(|group| group.len() == 3);
    Some((cell.chars().filter_map(tidy).collect::<String>().parse().ok().filter(|_| grouped_in_threes)?, mark))
}

/// Reads cells with either decimal mark, but only one of them in a file: 1,234 beside 1.5 could be two things.
#[derive(Default)]
pub(super) struct Numbers {
    /// The mark, and the line that showed it first.
    mark: Option<(char, usize)>,
}

impl Numbers {
    pub fn read(&mut self, cells: Cells, column: usize, name: &str, line: usize) -> Result<f64> {
        let cell = cells.get(column).copied().unwrap_or_default();
        require!(!cell.is_empty(), "line {line} has no value for {name}", "fill it in or remove the row");
        let (value, mark) = number(cell).ok_or_else(|| {
            bad_input!("line {line}: {name} is {cell:?}, which is no number", "mend or remove the row")
        })?;
        if let Some(mark) = mark {
            let (usual, usual_line) = *self.mark.get_or_insert((mark, line));
            require!(
                mark == usual,
                "line {line} has {cell:?}, but line {usual_line} has {usual:?} as its decimal mark",
                "use one mark, and no separators of thousands"
            );
        }
        Ok(value)
    }
}
