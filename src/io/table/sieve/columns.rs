//! Which columns of a sieve analysis hold the sizes and the amounts.

use serde::Serialize;

use super::cells::has_number;
use super::{Row, SieveLayout, Table};
use crate::error::{Result, bad_input, require};
use crate::io::table::unit::{metres, words};
use crate::message::{Key, message};

/// What the amounts of a sieve analysis are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SieveKind {
    /// The percentage that is finer than the size.
    Passing,
    /// What this sieve and all coarser ones hold.
    Coarser,
    /// What this sieve holds: the class from this size up to the next.
    Retained,
    /// The class from the next finer size up to this one.
    UpTo,
}

crate::support::names::named!(
    SieveKind,
    "kind of sieve curve",
    Passing = "passing",
    Coarser = "coarser",
    Retained = "retained",
    UpTo = "up_to"
);

/// What a name says of the amounts, in the order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Amount {
    Of(SieveKind),
    /// A running total, from either end.
    Cumulative,
    /// Of a class that lies on either side of the size.
    Class,
}

pub(super) struct Columns {
    pub size: usize,
    /// The column of each class's other bound, if there is one.
    pub other_bound: Option<usize>,
    /// The sizes' unit in metres.
    pub unit: Option<f64>,
    /// Whether the sizes' name says that they are the upper bounds of classes, or the lower ones.
    pub is_upper_bound: Option<bool>,
    pub amount: usize,
    pub amount_name: String,
    pub kind: Option<Amount>,
    pub is_percent: bool,
    pub is_mass: bool,
}

struct Name {
    words: Vec<String>,
    /// Whether it has a unit such as %/µm.
    is_density: bool,
}

impl Name {
    fn new(cell: &str) -> Self {
        // Words that are joined, as in CumPctRetained, part where a capital follows a small letter.
        let starts_word = |(before, letter): (char, char)| before.is_lowercase() && letter.is_uppercase();
        let pairs = " ".chars().chain(cell.chars()).zip(cell.chars());
        let spaced: String =
            pairs.flat_map(|pair| starts_word(pair).then_some(' ').into_iter().chain([pair.1])).collect();
        Self { words: words(&spaced), is_density: cell.contains("%/") || cell.contains("1/") }
    }

    fn has(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| wanted.contains(&word.as_str()))
    }

    fn has_stem(&self, stems: &[&str]) -> bool {
        self.words.iter().any(|word| stems.iter().any(|stem| word.contains(stem)))
    }

    /// The last word that is one. The `in` of "size in US mesh" is no inch.
    fn unit(&self) -> Option<f64> {
        let from_last = self.words.iter().rev().enumerate();
        from_last.filter(|&(place, word)| place == 0 || word != "in").find_map(|(_, word)| metres(word))
    }

    fn is_percent(&self) -> bool {
        self.has(&["%", "pct", "fraction"]) || self.has_stem(&["percent"])
    }

    fn is_mass(&self) -> bool {
        self.has(&["g", "kg", "gm", "grams", "lb", "wt"]) || self.has_stem(&["mass", "weight"])
    }

    fn amount(&self) -> Option<Amount> {
        let is_cumulative = self.has(&["total", "acc", "running"]) || self.has_stem(&["cum"]);
        let is_retained = self.has(&["ret", "residue"]) || self.has_stem(&["retain", "ckstand"]);
        let is_passing = self.has(&["q3", "durchgang"]) || self.has_stem(&["pass", "finer", "under"]);
        let is_complement = self.words.starts_with(&["1".into(), "q3".into()]);
        // A gross weight has the sieve's own in it.
        let is_gross =
            self.has(&["and", "with", "plus", "gross", "pan"]) || (self.has(&["sieve"]) && !self.has(&["on"]));
        match () {
            _ if self.is_density || self.has(&["mean"]) => None,
            _ if is_complement || self.has(&["coarser", "over", "oversize"]) => Some(Amount::Of(SieveKind::Coarser)),
            _ if is_passing => (self.is_percent() || !self.has(&["g", "kg"])).then_some(Amount::Of(SieveKind::Passing)),
            _ if is_cumulative => Some(if is_retained { Amount::Of(SieveKind::Coarser) } else { Amount::Cumulative }),
            _ if is_gross => None,
            _ if is_retained => Some(Amount::Of(SieveKind::Retained)),
            _ => (self.is_mass() || self.has(&["volume", "vol", "p3"])).then_some(Amount::Class),
        }
    }

    /// How surely it names the sizes: a sieve's number least, and a metric length most.
    fn size(&self) -> Option<u8> {
        if self.amount().is_some()
            || self.is_percent()
            || self.is_mass()
            || self.is_density
            || self.has_stem(&["radi", "phi"])
        {
            return None;
        }
        let is_size =
            self.has(&["d", "dia"]) || self.has_stem(&["size", "diam", "opening", "aperture", "korn", "weite"]);
        match self.unit() {
            Some(metres) => Some(2 + u8::from(metres != 0.0254)),
            None if is_size => Some(1),
            None => self.has(&["sieve", "mesh"]).then_some(0),
        }
    }
}

/// Whether each class ends in one column where the next begins in the other.
fn are_bounds(rows: &[Row], [first, second]: [usize; 2]) -> bool {
    let rows: Vec<&Row> =
        rows.iter().filter(|row| has_number(row.cell(first)) && has_number(row.cell(second))).collect();
    let are_joined = |end: usize, start: usize| rows.windows(2).all(|pair| pair[0].cell(end) == pair[1].cell(start));
    rows.len() > 1 && (are_joined(first, second) || are_joined(second, first))
}

impl Columns {
    /// `None` if the table is no sieve analysis.
    pub fn of(table: &Table, layout: &SieveLayout) -> Option<Result<Self>> {
        let names: Vec<Name> = table.names.iter().map(|cell| Name::new(cell)).collect();
        let has_numbers = |&column: &usize| table.rows.iter().filter(|row| has_number(row.cell(column))).count() > 1;
        let numeric: Vec<usize> = (0..names.len()).filter(has_numbers).collect();
        let (sizes, amounts) = match &layout.columns {
            Some(given) => {
                let place_of = |wanted: &String| {
                    let named = table.names.iter().position(|name| name.eq_ignore_ascii_case(wanted.trim()));
                    named
                        .or_else(|| wanted.trim().parse::<usize>().ok()?.checked_sub(1))
                        .filter(|at| numeric.contains(at))
                };
                (vec![place_of(&given[0])?], vec![place_of(&given[1])?])
            }
            None if numeric == [0, 1] && table.names.iter().all(String::is_empty) => (vec![0], vec![1]),
            None => (best_sizes(&names, &numeric)?, best_amounts(&names, &numeric)?),
        };
        Some(Self::among(table, &names, (sizes, amounts)))
    }

    fn among(table: &Table, names: &[Name], (sizes, amounts): (Vec<usize>, Vec<usize>)) -> Result<Self> {
        let size = sizes[0];
        let amount = amounts[0];
        let is_bound = |&other: &usize| other != size && other != amount && are_bounds(table.rows, [size, other]);
        let other_bound = (0..names.len()).find(is_bound);
        let other_size = sizes[1..].iter().find(|&&other| Some(other) != other_bound).map(|&other| [other, amount]);
        if let Some([other_size, other_amount]) = other_size.or(amounts.get(1).map(|&other| [size, other])) {
            let [first, second] = if other_size == size { [amount, other_amount] } else { [size, other_size] };
            return Err(bad_input!(
                format!("the columns {:?} and {:?} could each be meant", table.names[first], table.names[second]),
                message!(
                    "give ",
                    Key("sieve_columns").set_to(format!("{},{}", size + 1, amount + 1)),
                    " or ",
                    Key("sieve_columns").set_to(format!("{},{}", other_size + 1, other_amount + 1))
                )
            ));
        }
        let name = &names[amount];
        let amount_name = table.names[amount].clone();
        require!(
            !name.has(&["number", "count", "counts", "q0"]),
            "the column {amount_name:?} counts grains",
            "give the curve by mass"
        );
        let says = |bound: &str| names[size].has(&[bound]);
        Ok(Self {
            size,
            other_bound,
            unit: names[size].unit().or(other_bound.and_then(|other| names[other].unit())),
            is_upper_bound: (says("upper") != says("lower")).then(|| says("upper")),
            amount,
            amount_name,
            kind: name.amount(),
            is_percent: name.is_percent() || table.rows.iter().any(|row| row.cell(amount).ends_with('%')),
            is_mass: name.is_mass(),
        })
    }
}

fn best_sizes(names: &[Name], numeric: &[usize]) -> Option<Vec<usize>> {
    let best = numeric.iter().filter_map(|&column| names[column].size()).max()?;
    Some(numeric.iter().copied().filter(|&column| names[column].size() == Some(best)).collect())
}

fn best_amounts(names: &[Name], numeric: &[usize]) -> Option<Vec<usize>> {
    let best = numeric.iter().filter_map(|&column| names[column].amount()).min()?;
    let mut amounts: Vec<usize> =
        numeric.iter().copied().filter(|&column| names[column].amount() == Some(best)).collect();
    // Beside the masses, their percentages say the same, with fewer digits.
    if best != Amount::Of(SieveKind::Passing) && amounts.iter().any(|&column| !names[column].is_percent()) {
        amounts.retain(|&column| !names[column].is_percent());
    }
    Some(amounts)
}
