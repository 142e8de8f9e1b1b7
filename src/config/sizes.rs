//! The settings for the sizes of the grains, and the radii that they give.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Config;
use crate::error::{Result, require, require_unit};
use crate::io::table::diameters;
use crate::protocol::random::Random;

/// The largest diameter over the smallest.
pub(super) const WIDEST_SIZE_RATIO: f64 = 100.0;

/// How diameters are drawn, in terms of the settings `diameter` (D) and `size_ratio` (G).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Distribution {
    /// `number_fraction` of the grains have diameter D, and the rest G·D.
    #[default]
    Binary,
    /// Uniform between D and G·D.
    Uniform,
    /// Log-normal, with mean D and standard deviation `polydispersity` × D.
    Lognormal,
}

crate::support::names::named!(
    Distribution,
    "distribution",
    Binary = "binary",
    Uniform = "uniform",
    Lognormal = "lognormal"
);

/// Which of the settings that a list of diameters replaces were written out, even if at their defaults.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
// It is read from the text of a `Config`, which in RON may begin with that name.
#[serde(default, rename = "Config")]
pub(crate) struct Stated {
    n: Option<IgnoredAny>,
    pub(super) diameter: Option<IgnoredAny>,
}

/// How settings were written is no difference between them.
impl PartialEq for Stated {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Sets N and D where they are given, so that a list of diameters that contradicts them is noticed.
pub fn state_sizes(config: &mut Config, n: Option<usize>, diameter: Option<f64>) {
    if let Some(n) = n {
        (config.n, config.stated.n) = (n, Some(IgnoredAny));
    }
    if let Some(diameter) = diameter {
        (config.diameter, config.stated.diameter) = (diameter, Some(IgnoredAny));
    }
}

impl Config {
    /// The same settings with `diameters_file` read into `diameters`, and N and D taken from that list.
    pub(crate) fn resolved(&self) -> Result<Cow<'_, Self>> {
        let list = match (&self.diameters_file, &self.diameters) {
            (None, None) => return Ok(Cow::Borrowed(self)),
            (Some(path), None) => diameters::read(path)?,
            (path, Some(list)) => {
                require!(path.is_none(), "both diameters and diameters_file are set; give one");
                list.clone()
            }
        };
        require!(!list.is_empty(), "the list of diameters is empty; give one for each grain");
        list.iter().try_for_each(|&diameter| require_unit("a listed diameter", diameter))?;
        let median = *list.clone().select_nth_unstable_by(list.len() / 2, f64::total_cmp).1;
        let default = Self::default();
        require!(
            self.n == list.len() || (self.n == default.n && self.stated.n.is_none()),
            "n is {}, but {} diameters are listed, one for each grain; leave n out",
            self.n,
            list.len()
        );
        require!(
            self.diameter == median || self.diameter == default.diameter,
            "diameter is set, but the listed diameters are lengths of their own; leave it out"
        );
        Ok(Cow::Owned(Self {
            n: list.len(),
            diameter: median,
            diameters: Some(list),
            diameters_file: None,
            ..self.clone()
        }))
    }

    /// The settings of size that have no effect on these grains, and are not at their defaults.
    pub(super) fn unused_size_settings(&self) -> Vec<&'static str> {
        let default = Self::default();
        let drawn = self.diameters.is_none().then_some(self.distribution);
        let is_set_and_used = [
            ("distribution", self.distribution != default.distribution, drawn.is_some()),
            (
                "size_ratio",
                self.size_ratio != default.size_ratio,
                drawn.is_some_and(|kind| kind != Distribution::Lognormal),
            ),
            ("number_fraction", self.number_fraction != default.number_fraction, drawn == Some(Distribution::Binary)),
            ("polydispersity", self.polydispersity != default.polydispersity, drawn == Some(Distribution::Lognormal)),
        ];
        is_set_and_used.into_iter().filter(|&(_, set, used)| set && !used).map(|(name, ..)| name).collect()
    }

    /// The length that a run counts in. The skin and the longest move suit it, so most grains must not be far smaller.
    pub(super) fn length_unit(&self) -> f64 {
        let is_binary = self.distribution == Distribution::Binary;
        let has_none_of_d = is_binary && self.number_fraction == 0.0;
        let is_mostly_smaller = is_binary && self.number_fraction < 0.5 && self.size_ratio < 1.0;
        if has_none_of_d || is_mostly_smaller { self.diameter * self.size_ratio } else { self.diameter }
    }

    /// In reduced units.
    pub(super) fn draw_radii(&self, random: &mut Random) -> Vec<f64> {
        let diameters = match (&self.diameters, self.distribution) {
            (Some(list), _) => return list.iter().map(|diameter| 0.5 * diameter / self.length_unit()).collect(),
            (_, Distribution::Binary) => {
                let mut diameters = vec![self.size_ratio; self.n];
                // The margin keeps 0.29 of 100 from being rounded down to 28.
                let count = (self.number_fraction * self.n as f64 * (1.0 + 1e-12)) as usize;
                random.sample(self.n, count).into_iter().for_each(|grain| diameters[grain] = 1.0);
                diameters
            }
            (_, Distribution::Uniform) => {
                (0..self.n).map(|_| 1.0 + (self.size_ratio - 1.0) * random.uniform()).collect()
            }
            (_, Distribution::Lognormal) => {
                let variance = self.polydispersity.powi(2).ln_1p();
                (0..self.n).map(|_| (variance.sqrt() * random.normal() - variance / 2.0).exp()).collect()
            }
        };
        let radius = 0.5 * self.diameter / self.length_unit();
        diameters.into_iter().map(|diameter: f64| radius * diameter).collect()
    }
}
