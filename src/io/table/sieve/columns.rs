//! Which columns of a sieve analysis hold the sizes and the amounts, going by their names.

use crate::error::{Result, bad_input, require};
use crate::io::table::unit::{metres, words};

/// In the order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Amount {
    /// The share that is finer than the size.
    Passing,
    /// What this sieve and all coarser ones hold.
    Coarser,
    /// What this sieve holds.
    Retained,
    /// A running total that does not say from which end it runs.
    Cumulative,
    /// A mass or a share that does not say what of, and so is taken as retained.
    Unspecified,
}

pub(super) struct Columns {
    pub size: usize,
    /// The sizes' unit in metres.
    pub unit: Option<f64>,
    pub amount: usize,
    pub kind: Amount,
    pub is_percent: bool,
}

struct Name(Vec<String>);

impl Name {
    fn has(&self, wanted: &[&str]) -> bool {
        self.0.iter().any(|word| wanted.contains(&word.as_str()))
    }

    fn has_stem(&self, stems: &[&str]) -> bool {
        self.0.iter().any(|word| stems.iter().any(|stem| word.contains(stem)))
    }

    /// The last word that is one, so that the `in` of "size in mm" is no inch.
    fn unit(&self) -> Option<f64> {
        self.0.iter().rev().find_map(|word| metres(word))
    }

    fn is_percent(&self) -> bool {
        self.has(&["%", "pct"]) || self.has_stem(&["percent"])
    }

    fn is_mass(&self) -> bool {
        self.has(&["g", "kg", "gm", "grams", "lb", "wt"]) || self.has_stem(&["mass", "weight"])
    }

    fn is_by_number(&self) -> bool {
        self.has(&["number", "count", "counts", "q0"])
    }

    fn amount(&self) -> Option<Amount> {
        let is_cumulative = self.has(&["cum", "cumul", "total"]) || self.has_stem(&["cumulat"]);
        let is_retained = self.has(&["ret", "residue", "rückstand"]) || self.has_stem(&["retain"]);
        if self.has(&["pass", "passed", "q3", "durchgang"]) || self.has_stem(&["passing", "finer", "undersize"]) {
            (self.is_percent() || !self.has(&["g", "kg"])).then_some(Amount::Passing)
        } else if self.has_stem(&["coarser", "oversize"]) || (is_cumulative && is_retained) {
            Some(Amount::Coarser)
        } else if is_retained {
            // A gross weight has the sieve's own in it.
            let is_gross = self.has(&["and", "with", "plus", "gross"]) || (self.has(&["sieve"]) && !self.has(&["on"]));
            (!is_gross).then_some(Amount::Retained)
        } else if is_cumulative {
            Some(Amount::Cumulative)
        } else {
            (self.is_mass() && !self.has(&["sieve", "pan"])).then_some(Amount::Unspecified)
        }
    }

    /// How surely it names the sizes. A sieve's number is no size.
    fn size(&self) -> Option<u8> {
        if self.amount().is_some() || self.is_percent() || self.is_mass() || self.has_stem(&["radi"]) {
            return None;
        }
        let is_size =
            self.has(&["d", "dia"]) || self.has_stem(&["size", "diam", "opening", "aperture", "größe", "weite"]);
        match self.unit() {
            Some(metres) => Some(2 + u8::from(metres != 0.0254)),
            None if self.has(&["no", "nr", "number", "mesh", "phi", "designation"]) => None,
            None => (is_size || self.has(&["sieve"])).then_some(is_size.into()),
        }
    }
}

/// `None` if the names are not those of a sieve analysis.
pub(super) fn find(cells: &[String]) -> Option<Result<Columns>> {
    let names: Vec<Name> = cells.iter().map(|cell| Name(words(cell))).collect();
    let ranked = names.iter().enumerate().filter_map(|(column, name)| Some((name.size()?, column)));
    let (_, size) = ranked.rev().max_by_key(|&(sureness, _)| sureness)?;
    let kind = names.iter().filter_map(Name::amount).min()?;
    let mut amounts: Vec<usize> = (0..names.len()).filter(|&column| names[column].amount() == Some(kind)).collect();
    // Beside the masses, their percentages say the same, with fewer digits.
    if kind != Amount::Passing && amounts.iter().any(|&column| !names[column].is_percent()) {
        amounts.retain(|&column| !names[column].is_percent());
    }
    let amount = amounts[0];
    let columns = || {
        if let [first, second, ..] = amounts[..] {
            let (first, second) = (&cells[first], &cells[second]);
            return Err(bad_input!("the columns {first:?} and {second:?} could each be the curve; keep one"));
        }
        require!(!names[amount].is_by_number(), "the column {:?} counts grains; give the curve by mass", cells[amount]);
        Ok(Columns { size, unit: names[size].unit(), amount, kind, is_percent: names[amount].is_percent() })
    };
    Some(columns())
}
