//! A sieve analysis, as laboratories write it.

mod columns;

use std::path::Path;

use self::columns::{Amount, Columns};
use super::rows::{self, Separator};
use super::unit::{metres, words};
use crate::error::{Result, bad_input, require};
use crate::io::text::read_text;

const LARGEST_FILE: u64 = 1 << 20;
/// The lines that are searched for the header.
const LONGEST_HEAD: usize = 100;
/// Percentages that were rounded may miss 100 by this much.
const ROUNDING: f64 = 0.6;

#[derive(Debug)]
pub struct Sieving {
    /// Each size, in metres if the file gives a unit, with the percentage that passes it. The sizes ascend.
    pub curve: Vec<[f64; 2]>,
    pub has_unit: bool,
    pub warnings: Vec<String>,
}

/// Its warnings name the file.
pub fn read(path: &Path) -> Result<Sieving> {
    let mut sieving = parse(&read_text(path, LARGEST_FILE)?).map_err(|error| error.in_file(path))?;
    sieving.warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", path.display()));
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
        self.cells.iter().any(|cell| quantity(cell).is_some())
    }

    fn mentions(&self, wanted: &[&str]) -> bool {
        self.cells.iter().take(3).flat_map(|cell| words(cell)).any(|word| wanted.contains(&word.as_str()))
    }
}

/// A finite number, and what follows it: a unit of length, a `%`, or nothing.
fn quantity(cell: &str) -> Option<(f64, Option<f64>)> {
    let digits = cell.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let unit = cell[digits.len()..].trim_start_matches('.').trim();
    let value = rows::number(digits)?.0;
    let is_known = ["", "%", "g"].contains(&unit) || metres(unit).is_some();
    (is_known && value.is_finite()).then_some((value, metres(unit)))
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
    let (plain, aligned) = (lines.join("\n"), lines.iter().map(tabbed).collect::<Vec<_>>().join("\n"));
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

/// The columns, and the rows below their names. Those may run over up to three lines, as with a row of units.
fn under_header(rows: &[Row]) -> Option<(Result<Columns>, &[Row])> {
    let starts = (1..rows.len().min(LONGEST_HEAD)).filter(|&at| rows[at].has_numbers() && !rows[at - 1].has_numbers());
    starts.into_iter().find_map(|start| {
        let width = rows[start..].iter().take(3).map(|row| row.cells.len()).max().unwrap_or(0);
        // A rule under the names, as Markdown has it.
        let is_rule = |row: &&Row| row.cells.iter().all(|cell| cell.chars().all(|letter| "-=:".contains(letter)));
        let above = rows[..start].iter().rev().filter(|row| !is_rule(row)).take(3);
        let mut names = vec![String::new(); width];
        above.take_while(|row| !row.has_numbers()).find_map(|row| {
            names.resize(names.len().max(row.cells.len()), String::new());
            names.iter_mut().zip(&row.cells).for_each(|(name, cell)| *name = format!("{cell} {name}").trim().into());
            let columns = columns::find(&names)?;
            let has_sieves = |columns: &Columns| {
                let is_sieve =
                    |row: &&Row| [columns.size, columns.amount].iter().all(|&at| quantity(row.cell(at)).is_some());
                rows[start..].iter().filter(is_sieve).count() >= 2
            };
            columns.as_ref().map_or(true, has_sieves).then_some((columns, &rows[start..]))
        })
    })
}

/// Two bare columns are sizes and a running total.
fn bare(rows: &[Row]) -> Option<(Result<Columns>, &[Row])> {
    let is_pair = |row: &Row| row.cells.len() == 2 && row.cells.iter().all(|cell| quantity(cell).is_some());
    let columns = Columns { size: 0, unit: None, amount: 1, kind: Amount::Cumulative, is_percent: false };
    (rows.len() >= 2 && rows.iter().all(is_pair)).then_some((Ok(columns), rows))
}

fn parse(text: &str) -> Result<Sieving> {
    let splittings = splittings(text);
    let found = splittings.iter().find_map(|rows| under_header(rows).or_else(|| bare(rows)));
    let (columns, rows) = found.ok_or_else(|| {
        bad_input!(
            "no two columns are named as sizes and as what passes or is retained; head them as in `size (mm),percent \
             passing` or `size (mm),mass retained (g)`, with a row for each sieve and its opening, not its mesh number"
        )
    })?;
    let columns = columns?;
    let mut stack = Stack::read(rows, &columns)?;
    let passing = stack.percent_passing(&columns)?;
    let curve: Vec<[f64; 2]> = stack.sieves.iter().zip(passing).map(|(sieve, passing)| [sieve.size, passing]).collect();
    if let Some(at) = curve.windows(2).position(|pair| pair[1][1] < pair[0][1]) {
        return Err(bad_input!(
            "less passes the sieve on line {} than the finer one on line {}; mend the curve, and give openings, not mesh \
             numbers",
            stack.sieves[at + 1].line,
            stack.sieves[at].line
        ));
    }
    Ok(Sieving { curve, has_unit: stack.has_unit, warnings: stack.warnings })
}

struct Sieve {
    line: usize,
    size: f64,
    amount: f64,
}

#[derive(Default)]
struct Stack {
    /// From the finest.
    sieves: Vec<Sieve>,
    /// Its line and its amount.
    pan: Option<(usize, f64)>,
    has_unit: bool,
    warnings: Vec<String>,
}

impl Stack {
    fn read(rows: &[Row], columns: &Columns) -> Result<Self> {
        let (mut stack, mut stray, mut units) = (Self::default(), None, Vec::new());
        for row in rows {
            let (line, size_cell, amount_cell) = (row.line, row.cell(columns.size), row.cell(columns.amount));
            let size = quantity(size_cell);
            let is_blank = amount_cell.chars().all(|letter| "-–—".contains(letter));
            let amount = quantity(amount_cell).map(|(amount, _)| amount).filter(|amount| *amount >= 0.0);
            let is_pan = row.mentions(&["pan", "receiver", "bottom", "base", "tray"]) || size_cell.starts_with('<');
            match size {
                _ if is_pan || size.is_some_and(|(size, _)| size == 0.0) => {
                    require!(stack.pan.is_none(), "line {line} is a second pan; keep one sample");
                    require!(amount.is_some() || is_blank, "line {line}: {amount_cell:?} is no amount; mend it");
                    stack.pan = Some((line, amount.unwrap_or(0.0)));
                }
                Some((size, unit)) => {
                    if let Some(stray) = stray {
                        return Err(bad_input!(
                            "line {stray} stands among the sieves, but has no size; mend or remove it"
                        ));
                    }
                    let is_empty_sieve = is_blank && matches!(columns.kind, Amount::Retained | Amount::Unspecified);
                    let amount = amount.or(is_empty_sieve.then_some(0.0)).ok_or_else(|| {
                        bad_input!(
                            "line {line}: the amount is {amount_cell:?}; give a number, 0 or more, or remove the row"
                        )
                    })?;
                    require!(size > 0.0, "line {line}: the size is {size}; give an opening above 0");
                    units.push(unit.or(columns.unit));
                    stack.sieves.push(Sieve { line, size: size * unit.or(columns.unit).unwrap_or(1.0), amount });
                }
                None if row.mentions(&["total", "sum", "totals"]) || !row.has_numbers() => {}
                None => stray = stray.or(Some(line)),
            }
        }
        stack.warnings.extend(stray.map(|line| format!("line {line} has no size, so the curve ends above it")));
        stack.has_unit = units.iter().any(Option::is_some);
        require!(
            units.iter().all(|unit| unit.is_some() == stack.has_unit),
            "only some sizes have a unit; give all one"
        );
        stack.sort()?;
        Ok(stack)
    }

    fn sort(&mut self) -> Result<()> {
        self.sieves.sort_by(|a, b| a.size.total_cmp(&b.size));
        if let Some(pair) = self.sieves.windows(2).find(|pair| pair[0].size == pair[1].size) {
            return Err(bad_input!("lines {} and {} have the same size; keep one sample", pair[0].line, pair[1].line));
        }
        let [finest, .., coarsest] = &self.sieves[..] else {
            return Err(bad_input!("there are fewer than two sieves; give a row for each"));
        };
        require!(
            self.has_unit || self.pan.is_none_or(|(line, _)| line.abs_diff(finest.line) < line.abs_diff(coarsest.line)),
            "the pan stands next to the largest size, so these may be mesh numbers; give the openings"
        );
        Ok(())
    }

    fn percent_passing(&mut self, columns: &Columns) -> Result<Vec<f64>> {
        let amounts: Vec<f64> = self.sieves.iter().map(|sieve| sieve.amount).collect();
        let (pan, most) = (self.pan.map(|(_, amount)| amount), amounts.iter().copied().fold(0.0, f64::max));
        require!(most > 0.0, "every amount is 0; give the curve");
        // A spreadsheet holds 100% as 1.
        let whole = if most.max(pan.unwrap_or(0.0)) <= 1.0 { 1.0 } else { 100.0 };
        let as_percent = |amounts: &[f64], whole: f64| {
            require!(most / whole <= 1.0 + ROUNDING / 100.0, "the curve reaches {most}; give percentages, up to 100");
            Ok(amounts.iter().map(|amount| (amount * (100.0 / whole)).min(100.0)).collect::<Vec<f64>>())
        };
        let rest = |shares: Vec<f64>| shares.into_iter().map(|share| 100.0 - share).collect();
        match columns.kind {
            Amount::Passing => as_percent(&amounts, whole),
            Amount::Coarser if columns.is_percent => as_percent(&amounts, whole).map(rest),
            Amount::Coarser => as_percent(&amounts, most.max(pan.unwrap_or(0.0))).map(rest),
            Amount::Cumulative => {
                require!(
                    amounts.is_sorted() && most / whole >= 0.9,
                    "the second column does not rise with the size to 100, and its name does not say what it is; head it \
                     `percent passing` or `mass retained`"
                );
                as_percent(&amounts, whole)
            }
            Amount::Retained | Amount::Unspecified => self.summed(&amounts, columns, whole),
        }
    }

    /// What passes a sieve lies on the finer ones and in the pan.
    fn summed(&mut self, retained: &[f64], columns: &Columns, whole: f64) -> Result<Vec<f64>> {
        let (on_sieves, mut pan) = (retained.iter().sum::<f64>(), self.pan.map_or(0.0, |(_, amount)| amount));
        if columns.is_percent {
            let percent = (on_sieves + pan) * 100.0 / whole;
            require!(
                percent <= 100.0 + 5.0 * ROUNDING,
                "the percentages add up to {percent:.1}; if they are running totals, head them `cumulative percent \
                 retained` or `percent passing`"
            );
            // What is missing has passed every sieve.
            pan = if percent < 100.0 - ROUNDING { whole - on_sieves } else { pan };
        }
        if columns.kind == Amount::Unspecified {
            self.warnings.push("the masses are taken as retained on each sieve".into());
        }
        let mut finer = pan;
        let passing = |&amount: &f64| {
            let share = finer / (on_sieves + pan);
            finer += amount;
            // The two sums round differently.
            if share > 1.0 - 1e-12 { 100.0 } else { 100.0 * share }
        };
        Ok(retained.iter().map(passing).collect())
    }
}
