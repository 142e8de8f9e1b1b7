//! Evenly spaced values.

use serde::Deserialize;

use super::number::Rounded;
use crate::error::{Result, bad_input, require};

pub(crate) const MOST_VALUES: usize = 100_000;

/// Both ends are included.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Range {
    from: Option<f64>,
    to: Option<f64>,
    step: Option<f64>,
    count: Option<usize>,
    log: bool,
}

impl Range {
    pub fn values(self) -> Result<Vec<f64>> {
        let Self { from: Some(from), to: Some(to), step, count, log } = self else {
            return Err(bad_input!("give both `from` and `to`"));
        };
        require!(step.is_none() || count.is_none(), "give `step` or `count`, not both");
        require!(!log || (count.is_some() && from > 0.0 && to > 0.0), "`log` needs `count`, and both ends above 0");
        require!(
            step.is_some() || count.is_some() || (from.fract(), to.fract()) == (0.0, 0.0),
            "give `step` or `count`"
        );
        // The margin keeps the end that rounding would lose.
        let count = count.map_or(((to - from) / step.unwrap_or(1.0) + 1e-9).floor() + 1.0, |count| count as f64);
        require!(
            (1.0..=MOST_VALUES as f64).contains(&count),
            "it has {count} values",
            "give 1 to {MOST_VALUES}, stepping towards `to`"
        );
        let value = |place: usize| {
            let share = place as f64 / (count - 1.0).max(1.0);
            let exact = match self.count {
                None => from + place as f64 * step.unwrap_or(1.0),
                Some(_) if log => from * (to / from).powf(share),
                Some(_) => from + (to - from) * share,
            };
            // 0.1 + 0.2 should name the same job as 0.3, and 0.9 − 3 × 0.3 a frictionless one.
            let exact = if !log && exact.abs() < 1e-12 * (to - from).abs() { 0.0 } else { exact };
            if exact.fract() == 0.0 { exact } else { Rounded::new(exact, 12).value }
        };
        Ok((0..count as usize).map(value).collect())
    }
}

/// A number, or a range such as `1:10:25` or `0.1:10:25:log`.
pub fn parse_range(text: &str) -> Result<Vec<f64>> {
    let refusal = || bad_input!("give numbers, or a range FROM:TO:COUNT or FROM:TO:COUNT:log, such as 0.1:10:25:log");
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite()).ok_or_else(refusal);
    match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        [only] => Ok(vec![number(only)?]),
        [from, to, count, ref scale @ ..] if matches!(scale, [] | ["log"]) => {
            let from = number(from)?;
            let to = number(to)?;
            let count = count.parse().map_err(|_| refusal())?;
            Range { from: Some(from), to: Some(to), step: None, count: Some(count), log: !scale.is_empty() }.values()
        }
        _ => Err(refusal()),
    }
}
