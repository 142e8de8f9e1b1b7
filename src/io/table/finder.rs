//! Finds the line that names a table's columns, and the separator that it uses.

use super::rows::Separator;

/// A line as one separator splits it.
pub(super) struct Candidate<'a> {
    /// Among the lines that were searched.
    pub place: usize,
    pub line: &'a str,
    pub separator: Separator,
    pub names: Vec<String>,
}

impl<'a> Candidate<'a> {
    pub fn new(place: usize, line: &'a str, separator: Separator) -> Self {
        // NumPy and MATLAB write a header as a comment, but "#" may also name a column of row numbers.
        let uncommented = line.trim_start_matches(['#', '%']);
        let line = if uncommented.starts_with([',', ';', '\t']) { line } else { uncommented };
        let mut names = separator.split(line);
        if separator == Separator::Blanks {
            names = join_units(names);
        }
        Self { place, line, separator, names }
    }
}

/// Between blanks, a unit in brackets belongs to the name before it.
pub(super) fn join_units(words: Vec<String>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in words {
        match names.last_mut() {
            Some(name) if word.starts_with(['(', '[']) => *name += &word,
            _ => names.push(word),
        }
    }
    names
}

/// For each separator the first line that `rank` accepts, and of those the highest. Of equals the one whose separator
/// comes first wins, so the commas of a lone column are decimal marks.
pub(super) fn find_header<'a, R: Ord>(
    lines: &[&'a str],
    rank: impl Fn(&Candidate) -> Option<R>,
) -> Option<Candidate<'a>> {
    let first_accepted = |separator: Separator| {
        let mut candidates = lines.iter().enumerate().map(|(place, line)| Candidate::new(place, line, separator));
        candidates.find_map(|candidate| Some((rank(&candidate)?, candidate)))
    };
    let best = Separator::ALL.into_iter().rev().filter_map(first_accepted).max_by(|a, b| a.0.cmp(&b.0));
    best.map(|(_, candidate)| candidate)
}
