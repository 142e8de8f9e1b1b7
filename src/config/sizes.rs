//! The settings for the sizes of the grains, and the radii that they give.

use serde::Serialize;

use super::defaults::DEFAULT_DIAMETER;
use super::{Config, Resolution};
use crate::engine::require_memory;
use crate::error::{Result, bad_input, require, require_unit};
use crate::io::table::diameters;
use crate::io::table::sieve::{self, SieveLayout, Sieving};
use crate::message::{Key, message};
use crate::model::packing::MOST_GRAINS;
use crate::model::record::Record;
use crate::model::sieve_curve::SieveCurve;
use crate::protocol::random::Random;

/// The largest diameter over the smallest.
pub(super) const WIDEST_SIZE_RATIO: f64 = 100.0;
/// That of most studies of glasses by swap Monte Carlo.
pub(super) const USUAL_SIZE_EXPONENT: f64 = 3.0;
/// A sample follows its sieve curve if it is within this share of the mass at every size.
const SIEVE_MISS: f64 = 0.02;
/// In metres. A larger sieve is more likely given in millimetres.
const BOULDER: f64 = 0.2;
/// Longer settings list every diameter, and are not worth parsing for a curve.
const LONGEST_SIEVED: usize = 1 << 20;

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
    /// Between D and G·D, with a density that falls as a power of the diameter, `size_exponent`.
    Power,
}

crate::support::names::named!(
    Distribution,
    "distribution",
    Binary = "binary",
    Uniform = "uniform",
    Lognormal = "lognormal",
    Power = "power"
);

/// The sieve curve that the grains of a packing were made to follow.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sieved {
    /// Each size, with the percentage of the mass that passes it, as the file was understood.
    pub curve: Vec<[f64; 2]>,
    /// The share of the mass that lay below `smallest` or above `largest`, and is left out.
    pub cut_share: f64,
}

impl Record {
    /// `None` unless [`pack`](crate::pack) made it from a sieve curve.
    pub fn sieved(&self) -> Option<Sieved> {
        let config = Config::from_ron(Some(&self.origin.config).filter(|text| text.len() < LONGEST_SIEVED)?).ok()?;
        let cut_share = config.curve().ok().flatten().map_or(0.0, |curve| curve.cut_share);
        let curve = self.origin.sieve_curve()?;
        Some(Sieved { curve, cut_share })
    }
}

impl Config {
    /// Reads any file of sizes, draws those of a sieve curve into `diameters`, and takes N and D from that list.
    pub(super) fn resolve_sizes(&mut self) -> Result<Resolution> {
        let sources = [
            ("diameters", self.diameters.is_some()),
            ("diameters_file", self.diameters_file.is_some()),
            ("sieve", self.sieve.is_some()),
            ("sieve_curve", self.sieve_curve.is_some()),
        ];
        let set: Vec<&str> = sources.into_iter().filter_map(|(key, is_set)| is_set.then_some(key)).collect();
        require!(set.len() < 2, format!("both {} and {} are set", set[0], set[1]), "give one");
        let mut resolution = Resolution::default();
        if let Some(path) = self.diameters_file.take() {
            self.diameters = Some(diameters::read(&path)?);
        }
        let columns = self.sieve_columns.take();
        let kind = self.sieve_kind.take();
        let unit = self.sieve_unit.take();
        let two = |columns: Vec<String>| {
            <[String; 2]>::try_from(columns)
                .map_err(|_| bad_input!(message!(Key("sieve_columns"), " are the sizes and the amounts"), "give two"))
        };
        let layout = SieveLayout { columns: columns.map(two).transpose()?, kind, unit };
        if let Some(path) = self.sieve.take() {
            let Sieving { curve, has_unit, warnings } = sieve::read(&path, &layout)?;
            resolution.warnings = warnings;
            let is_physical = self.youngs_modulus.is_some() || self.density.is_some();
            require!(
                has_unit || !is_physical || curve.iter().all(|&[size, _]| size < BOULDER),
                format!("{}: the sizes have no unit, and in SI they would be boulders", path.display()),
                message!("give ", Key("sieve_unit").set_to("mm"), " or another length")
            );
            self.sieve_curve = Some(curve.into_iter().map(Vec::from).collect());
        } else {
            require!(
                layout.columns.is_none() && layout.kind.is_none() && layout.unit.is_none(),
                message!(Key("sieve_columns"), ", ", Key("sieve_kind"), " and ", Key("sieve_unit"), " describe a file"),
                message!("give ", Key("sieve"), " too")
            );
        }
        self.sample_sieve_curve(&mut resolution)?;
        self.take_scale_from_list(&mut resolution)?;
        Ok(resolution)
    }

    fn curve(&self) -> Result<Option<SieveCurve>> {
        let cut = [self.smallest, self.largest];
        let Some(points) = &self.sieve_curve else {
            require!(
                cut == [None; 2],
                message!(Key("smallest"), " and ", Key("largest"), " cut a sieve curve"),
                message!("give ", Key("sieve"), " too")
            );
            return Ok(None);
        };
        cut.into_iter().flatten().try_for_each(|size| require_unit("a size at which the curve is cut", size))?;
        let points: Vec<[f64; 2]> = (points.iter().map(|point| point[..].try_into().ok()).collect::<Option<_>>())
            .ok_or_else(|| {
                bad_input!("sieve_curve is no list of pairs", "give [size, percent passing] for each sieve")
            })?;
        SieveCurve::new(&points, self.dim, cut, WIDEST_SIZE_RATIO).map(Some)
    }

    fn sample_sieve_curve(&mut self, resolution: &mut Resolution) -> Result<()> {
        let Some(curve) = self.curve()? else { return Ok(()) };
        require!(
            self.diameter() == DEFAULT_DIAMETER,
            message!(Key("diameter"), " is set, but the sieve gives the sizes"),
            "leave it out"
        );
        self.require_grain_count()?;
        require_memory(self.n(), self.dim, self.is_frictional())?;
        let sample = curve.sample(self.n());
        let miss = curve.miss(&sample);
        if miss > SIEVE_MISS {
            let needed = curve.grains_for(SIEVE_MISS);
            let points = 100.0 * SIEVE_MISS;
            let fits =
                needed <= MOST_GRAINS as f64 && require_memory(needed as usize, self.dim, self.is_frictional()).is_ok();
            let more = if fits { format!("n = {needed} keeps within {points}, and ") } else { String::new() };
            resolution.shortage = Some(message!(
                format!(
                    "{} grains are too few for the sieve curve, and miss it by up to {:.1} points; {more}fewer do \
                     without the finest {points}%, at ",
                    self.n(),
                    100.0 * miss
                ),
                Key("smallest").set_to(format!("{:.3e}", curve.size_at(points)))
            ));
        }
        [self.smallest, self.largest] = curve.cut;
        resolution.warnings.extend(curve.warnings);
        self.diameters = Some(sample);
        Ok(())
    }

    fn take_scale_from_list(&mut self, resolution: &mut Resolution) -> Result<()> {
        let Some(list) = &self.diameters else { return Ok(()) };
        require!(!list.is_empty(), "the list of diameters is empty", "give one for each grain");
        list.iter().try_for_each(|&diameter| require_unit("a listed diameter", diameter))?;
        let median = *list.clone().select_nth_unstable_by(list.len() / 2, f64::total_cmp).1;
        require!(
            self.n.is_none_or(|n| n == list.len()),
            format!("n is {}, but {} diameters are listed, one for each grain", self.n(), list.len()),
            "leave n out"
        );
        require!(
            self.diameter() == median || self.diameter() == DEFAULT_DIAMETER,
            "diameter is set, but the listed diameters are lengths of their own",
            "leave it out"
        );
        if self.diameter.is_some() && self.diameter() != median && self.sieve_curve.is_none() {
            resolution
                .warnings
                .push("diameter has no effect, since the listed diameters are lengths of their own".into());
        }
        self.n = Some(list.len());
        self.diameter = Some(median);
        Ok(())
    }

    /// Those that have no effect on these grains, and are not at their defaults.
    pub(super) fn unused_size_settings(&self) -> Vec<&'static str> {
        self.size_settings()
            .into_iter()
            .filter(|&(_, is_set, is_used)| is_set && !is_used)
            .map(|(key, ..)| key)
            .collect()
    }

    /// Each key of a distribution, with whether it is off its default, and whether these grains use it.
    pub(super) fn size_settings(&self) -> [(&'static str, bool, bool); 5] {
        let default = Self::default();
        let drawn = self.diameters.is_none().then_some(self.distribution);
        [
            ("distribution", self.distribution != default.distribution, drawn.is_some()),
            (
                "size_ratio",
                self.size_ratio != default.size_ratio,
                drawn.is_some_and(|kind| kind != Distribution::Lognormal),
            ),
            ("number_fraction", self.number_fraction != default.number_fraction, drawn == Some(Distribution::Binary)),
            ("polydispersity", self.polydispersity != default.polydispersity, drawn == Some(Distribution::Lognormal)),
            ("size_exponent", self.size_exponent.is_some(), drawn == Some(Distribution::Power)),
        ]
    }

    /// The length that a run counts in. The skin and the longest move suit it, so most grains must not be far smaller.
    pub(super) fn length_unit(&self) -> f64 {
        if let Some(mixture) = self.mixture() {
            return mixture.median_diameter;
        }
        let is_binary = self.distribution == Distribution::Binary;
        let has_none_of_d = is_binary && self.number_fraction == 0.0;
        let is_mostly_smaller = is_binary && self.number_fraction < 0.5 && self.size_ratio < 1.0;
        if has_none_of_d || is_mostly_smaller { self.diameter() * self.size_ratio } else { self.diameter() }
    }

    pub(super) fn listed_diameters(&self) -> Option<&[f64]> {
        self.mixture().map(|mixture| &mixture.diameters[..]).or(self.diameters.as_deref())
    }

    /// In reduced units.
    pub(super) fn draw_radii(&self, random: &mut Random) -> Vec<f64> {
        let diameters = match (self.listed_diameters(), self.distribution) {
            (Some(list), _) => return list.iter().map(|diameter| 0.5 * diameter / self.length_unit()).collect(),
            (_, Distribution::Binary) => {
                let mut diameters = vec![self.size_ratio; self.n()];
                // The margin keeps 0.29 of 100 from being rounded down to 28.
                let count = (self.number_fraction * self.n() as f64 * (1.0 + 1e-12)) as usize;
                random.sample(self.n(), count).into_iter().for_each(|grain| diameters[grain] = 1.0);
                diameters
            }
            (_, Distribution::Uniform) => {
                (0..self.n()).map(|_| 1.0 + (self.size_ratio - 1.0) * random.uniform()).collect()
            }
            (_, Distribution::Power) => {
                let rise = 1.0 - self.size_exponent.unwrap_or(USUAL_SIZE_EXPONENT);
                let span = self.size_ratio.ln();
                // The inverse of the cumulative share, whose limit at a rise of 0 is even in the logarithm.
                let logarithm = |share: f64| {
                    if rise == 0.0 { share * span } else { (share * (rise * span).exp_m1()).ln_1p() / rise }
                };
                (0..self.n()).map(|_| logarithm(random.uniform()).exp()).collect()
            }
            (_, Distribution::Lognormal) => {
                let variance = self.polydispersity.powi(2).ln_1p();
                (0..self.n()).map(|_| (variance.sqrt() * random.normal() - variance / 2.0).exp()).collect()
            }
        };
        let radius = 0.5 * self.diameter() / self.length_unit();
        diameters.into_iter().map(|diameter: f64| radius * diameter).collect()
    }
}
