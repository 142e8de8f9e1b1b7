//! From the rows of a sieve analysis to the curve, unless the numbers contradict the header.

use super::cells::{Marks, Size, could_be_meshes, opening_of_mesh};
use super::columns::{Amount, Columns, SieveKind};
use super::{Row, SieveLayout, Sieving};
use crate::error::{Result, bad_input, require};
use crate::io::table::unit::metres;
use crate::message::{Key, Message, message};

pub(super) const PAN: [&str; 5] = ["pan", "receiver", "bottom", "base", "tray"];
const TOTAL: [&str; 3] = ["total", "sum", "totals"];
/// Amounts that were rounded may miss their total by this share.
const ROUNDING: f64 = 0.006;

struct Sieve {
    line: usize,
    /// The lower and the upper bound of a class. An opening is both.
    bounds: [f64; 2],
    /// `None` in an empty cell.
    amount: Option<f64>,
}

pub(super) struct Stack {
    /// From the finest.
    sieves: Vec<Sieve>,
    pan: Option<f64>,
    total: Option<f64>,
    columns: Columns,
    stated_kind: Option<SieveKind>,
    has_unit: bool,
    warnings: Vec<Message>,
}

impl Stack {
    pub fn read(rows: &[Row], columns: Columns, layout: &SieveLayout) -> Result<Self> {
        let read = [Some(columns.size), columns.other_bound, Some(columns.amount)].into_iter().flatten();
        let cells_of = |column: usize| rows.iter().map(|row| (row.line, row.cell(column))).collect::<Vec<_>>();
        let marks = Marks::of(&read.map(cells_of).collect::<Vec<_>>())?;
        let mut sizes = Vec::new();
        let mut pan = None;
        let mut total = None;
        for row in rows {
            let line = row.line;
            let size_cell = row.cell(columns.size);
            let amount_cell = row.cell(columns.amount);
            let amount = || match marks.amount(amount_cell).filter(|&amount| amount >= 0.0) {
                None if !amount_cell.chars().all(|letter| "-–—".contains(letter)) => {
                    Err(bad_input!("line {line}: the amount is {amount_cell:?}", "give a number, 0 or more"))
                }
                amount => Ok(amount),
            };
            let other = columns.other_bound.and_then(|other| marks.size(row.cell(other)));
            let size = marks.size(size_cell).map(|own| {
                let [first, second] = other.map_or(own.bounds, |other| [own.bounds[0], other.bounds[0]]);
                Size { bounds: [first.min(second), first.max(second)], ..own }
            });
            match size {
                // Of two totals, the larger is that before washing.
                _ if row.mentions(&TOTAL) => total = total.into_iter().chain(amount()?).reduce(f64::max),
                _ if row.mentions(&PAN) || size_cell.starts_with('<') || size.is_some_and(|it| it.bounds[1] == 0.0) => {
                    require!(pan.replace(amount()?).is_none(), "line {line} is a second pan", "keep one sample");
                }
                Some(size) => sizes.push((line, size, amount()?)),
                // Notes may follow the pan or the total.
                None if !size_cell.contains(|letter: char| letter.is_ascii_digit())
                    && (pan.is_some() || total.is_some()) => {}
                None if marks.amount(amount_cell).is_none() => {}
                None => return Err(bad_input!("line {line}: {size_cell:?} is no size", "mend or remove that row")),
            }
        }
        let (sieves, has_unit) = in_order(sizes, layout.unit.as_deref(), columns.unit)?;
        let stated_kind = layout.kind;
        Ok(Self { sieves, pan: pan.flatten(), total, columns, stated_kind, has_unit, warnings: Vec::new() })
    }

    /// Refuses a file that states more mass than its sieves hold, other than as a total. That may have been washed out,
    /// or may be water or a dish.
    pub fn require_no_larger_mass(&self, file: &[Row]) -> Result<()> {
        let is_per_sieve = matches!(self.columns.kind, Some(Amount::Class | Amount::Of(SieveKind::Retained)));
        let held = if is_per_sieve { self.sum() } else { self.most() };
        let is_open = self.total.is_none() && !self.columns.is_percent;
        for row in file.iter().filter(|row| is_open && row.mentions(&["mass", "weight"])) {
            let numbers: Vec<f64> = row.cells.iter().filter_map(|cell| Marks::ANY.amount(cell)).collect();
            if let [stated] = numbers[..] {
                require!(
                    stated <= held * (1.0 + ROUNDING),
                    format!("line {} states a mass of {stated:?}, but the sieves hold {held:.1}", row.line),
                    "if the rest was washed out, add that mass as a row `Total` under them, and otherwise remove the line"
                );
            }
        }
        Ok(())
    }

    pub fn into_sieving(mut self) -> Result<Sieving> {
        require!(self.amounts().any(|amount| amount > 0.0), "every amount is 0", "give the curve");
        let kind = self.stated_kind.map_or_else(|| self.kind(), Ok)?;
        let (passing, bound) = match kind {
            SieveKind::Passing => (self.passing()?, 1),
            SieveKind::Coarser => (self.coarser()?.into_iter().map(|share| 100.0 - share).collect(), 0),
            SieveKind::Retained => (self.summed()?, 0),
            SieveKind::UpTo => {
                let finer = self.summed()?;
                (finer[1..].iter().copied().chain([100.0]).collect(), 1)
            }
        };
        if let Some(at) = passing.windows(2).position(|pair: &[f64]| pair[1] < pair[0]) {
            let [finer, coarser] = [at, at + 1].map(|at| self.sieves[at].line);
            return Err(bad_input!(
                "less passes the sieve on line {coarser:?} than the finer one on line {finer:?}",
                message!("mend the curve, or say what it is with ", Key("sieve_kind"))
            ));
        }
        let mut curve: Vec<[f64; 2]> =
            self.sieves.iter().zip(passing).map(|(sieve, passing)| [sieve.bounds[bound], passing]).collect();
        // Classes also say where the curve ends.
        let [finest, coarsest] = [&self.sieves[0], &self.sieves[self.sieves.len() - 1]].map(|sieve| sieve.bounds);
        if bound == 0 && coarsest[0] < coarsest[1] {
            curve.push([coarsest[1], 100.0]);
        } else if bound == 1 && finest[0] < finest[1] {
            curve.insert(0, [finest[0], 0.0]);
        }
        curve.retain(|&[size, _]| size > 0.0);
        Ok(Sieving { curve, has_unit: self.has_unit, warnings: self.warnings })
    }

    /// From the finest, with 0 for an empty cell.
    fn amounts(&self) -> impl DoubleEndedIterator<Item = f64> + Clone {
        self.sieves.iter().map(|sieve| sieve.amount.unwrap_or(0.0))
    }

    fn most(&self) -> f64 {
        self.amounts().chain(self.pan).fold(0.0, f64::max)
    }

    /// What stands for 100%. A spreadsheet holds it as 1.
    fn hundred(&self) -> f64 {
        if self.most() <= 1.0 { 1.0 } else { 100.0 }
    }

    fn sum(&self) -> f64 {
        self.amounts().chain(self.pan).sum()
    }

    fn either(&self, doubt: &str, kinds: [SieveKind; 2]) -> crate::error::Error {
        let name = &self.columns.amount_name;
        let place = self.columns.amount + 1;
        let [first, second] = kinds;
        let column = if name.is_empty() { place.to_string() } else { format!("{name:?}") };
        bad_input!(
            "the column {column} {doubt}",
            message!(
                "give ",
                Key("sieve_kind").set_to(format!("{first}")),
                " or ",
                Key("sieve_kind").set_to(format!("{second}"))
            )
        )
    }

    /// The one reading that both the name and the numbers allow.
    fn kind(&self) -> Result<SieveKind> {
        use SieveKind::{Coarser, Passing, Retained, UpTo};
        let is_near = |value: f64, other: f64| (value - other).abs() <= ROUNDING * other;
        let is_varied =
            self.amounts().zip(self.amounts().skip(1)).filter(|(first, second)| first != second).count() > 1;
        let rises = self.amounts().is_sorted();
        let falls = self.amounts().rev().chain(self.pan).is_sorted();
        let ends_whole = is_near(self.most(), self.hundred());
        let adds_up = is_near(self.sum(), self.total.unwrap_or(self.hundred()));
        match self.columns.kind {
            Some(Amount::Of(kind @ (Passing | Coarser))) => Ok(kind),
            None | Some(Amount::Cumulative) if rises && self.most() >= 0.9 * self.hundred() => Ok(Passing),
            Some(Amount::Cumulative) if falls => Ok(Coarser),
            None | Some(Amount::Cumulative) => {
                Err(self.either("does not say what it is", [if falls { Coarser } else { Passing }, Retained]))
            }
            _ if falls && is_varied && !adds_up => {
                Err(self.either("only rises, as running totals do", [Coarser, Retained]))
            }
            _ if rises && is_varied && ends_whole => {
                Err(self.either("rises to 100, as what passes does", [Passing, Retained]))
            }
            Some(Amount::Of(kind)) => Ok(kind),
            Some(Amount::Class) => {
                let finest = &self.sieves[0];
                let coarsest = &self.sieves[self.sieves.len() - 1];
                let is_empty = |sieve: &Sieve| sieve.amount.unwrap_or(0.0) == 0.0;
                match self.columns.is_upper_bound {
                    _ if self.pan.is_some() || coarsest.bounds[0] < coarsest.bounds[1] => Ok(Retained),
                    Some(is_upper) => Ok(if is_upper { UpTo } else { Retained }),
                    None if is_empty(finest) != is_empty(coarsest) => {
                        Ok(if is_empty(finest) { UpTo } else { Retained })
                    }
                    None => {
                        Err(self.either("does not say whether a class lies above its size or below", [Retained, UpTo]))
                    }
                }
            }
        }
    }

    fn shares_of(&self, whole: f64) -> Result<Vec<f64>> {
        let share = |&Sieve { line, amount, .. }: &Sieve| {
            let amount =
                amount.ok_or_else(|| bad_input!("line {line} has no amount", "give one, or remove the row"))?;
            require!(amount <= whole * (1.0 + ROUNDING), "line {line} has {amount:?}, of {whole:?} in all", "mend it");
            Ok((amount * (100.0 / whole)).min(100.0))
        };
        self.sieves.iter().map(share).collect()
    }

    fn percentages(&self) -> Result<Vec<f64>> {
        self.shares_of(self.hundred())
    }

    fn passing(&self) -> Result<Vec<f64>> {
        if self.columns.is_percent || !(self.columns.is_mass || self.total.is_some()) {
            return self.percentages();
        }
        let most = self.most();
        require!(
            self.total.is_some() || most == self.hundred(),
            format!("the column {:?} is a mass, of a whole that is not stated", self.columns.amount_name),
            "add a row `Total`"
        );
        self.shares_of(self.total.unwrap_or(most))
    }

    fn coarser(&mut self) -> Result<Vec<f64>> {
        let most = self.most();
        let stated = self.total.or(self.pan.filter(|&pan| pan > 0.0));
        let could_be_percent = !self.columns.is_mass && most <= 100.0 && stated.is_none();
        if self.columns.is_percent || (could_be_percent && (most == self.hundred() || self.stated_kind.is_some())) {
            return self.percentages();
        }
        require!(
            !could_be_percent,
            format!("the column {:?} ends at {most}, which may be a percentage or a mass", self.columns.amount_name),
            message!("give ", Key("sieve_kind").set_to("coarser"), " for the first, or add a row `Total`")
        );
        if stated.is_none() {
            self.warnings
                .push(format!("there is neither a pan nor a row `Total`, so {most} is taken as the whole mass").into());
        }
        self.shares_of(stated.unwrap_or(most))
    }

    /// What passes a sieve lies on the finer ones and in the pan, or was washed out.
    fn summed(&mut self) -> Result<Vec<f64>> {
        let sum = self.sum();
        let whole = if self.columns.is_percent { self.hundred() } else { self.total.unwrap_or(sum) };
        require!(
            sum <= whole * (1.0 + 5.0 * ROUNDING),
            "the amounts add up to {sum:.1}, of {whole:?} in all",
            message!("mend them, or for running totals give ", Key("sieve_kind").set_to("coarser"))
        );
        let lost = if sum < whole * (1.0 - ROUNDING) { whole - sum } else { 0.0 };
        if lost > 0.0 {
            let percent = 100.0 * lost / whole;
            self.warnings
                .push(format!("{percent:.1}% of the whole is on no sieve, and is taken as washed through all").into());
        }
        let mut finer = self.pan.unwrap_or(0.0) + lost;
        let passing = |amount: f64| {
            let share = finer / (sum + lost);
            finer += amount;
            // The two sums round differently.
            if share > 1.0 - 1e-12 { 100.0 } else { 100.0 * share }
        };
        Ok(self.amounts().map(passing).collect())
    }
}

/// From the finest, and in metres if they have a unit, which is returned too.
fn in_order(
    rows: Vec<(usize, Size, Option<f64>)>,
    given: Option<&str>,
    named: Option<f64>,
) -> Result<(Vec<Sieve>, bool)> {
    require!(rows.len() > 1, "there are fewer than two sieves", "give a row for each");
    let is_mesh = given.is_some_and(|unit| unit.eq_ignore_ascii_case("mesh"));
    let unknown =
        |unit: &str| bad_input!(message!(Key("sieve_unit"), " is {unit:?}"), "give nm, um, mm, cm, m, in or mesh");
    let given = given.filter(|_| !is_mesh).map(|unit| metres(unit).ok_or_else(|| unknown(unit))).transpose()?;
    let unit = given.or(named);
    let bare: Vec<f64> = rows.iter().filter(|row| row.1.unit.is_none()).map(|row| row.1.bounds[1]).collect();
    let has_unit = is_mesh || unit.is_some() || bare.is_empty();
    require!(
        has_unit || !could_be_meshes(&bare),
        "the sizes have no unit, and look like mesh numbers",
        message!(
            "give ",
            Key("sieve_unit").set_to("mesh"),
            " for those of ASTM E11, or ",
            Key("sieve_unit").set_to("um"),
            " or another length"
        )
    );
    require!(
        has_unit || bare.len() == rows.len(),
        "only some sizes have a unit",
        message!("give ", Key("sieve_unit"), " for the others")
    );
    let in_metres = |(line, Size { bounds, unit: own }, amount): (usize, Size, Option<f64>)| {
        require!(bounds[0] >= 0.0, format!("line {line}: the size is {}", bounds[0]), "give an opening above 0");
        let bounds = if is_mesh && own.is_none() {
            let (finer, coarser) = opening_of_mesh(bounds[1]).zip(opening_of_mesh(bounds[0])).ok_or_else(|| {
                bad_input!(format!("line {line}: {} is no mesh number of ASTM E11", bounds[1]), "give the openings")
            })?;
            [finer, coarser]
        } else {
            bounds.map(|bound| bound * own.or(unit).unwrap_or(1.0))
        };
        Ok(Sieve { line, bounds, amount })
    };
    let mut sieves = rows.into_iter().map(in_metres).collect::<Result<Vec<_>>>()?;
    if sieves[0].bounds[1] > sieves[sieves.len() - 1].bounds[1] {
        sieves.reverse();
    }
    if let Some(pair) = sieves.windows(2).find(|pair| pair[0].bounds[1] >= pair[1].bounds[1]) {
        let first = pair[0].line;
        let second = pair[1].line;
        return Err(bad_input!(
            "the sizes on lines {first} and {second} repeat or are out of order",
            "mend or sort them"
        ));
    }
    Ok((sieves, has_unit))
}
