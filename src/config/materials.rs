//! The settings of the materials of a mixture, and the sizes that each gives.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Config, Distribution, Resolution, lenient};
use crate::error::Result;
use crate::io::table::sieve::SieveKind;
use crate::protocol::random::Random;

/// One kind of grain. The fields mean what those of [`Config`] do, which also gives any constant that is not set here,
/// and the sizes if none of their settings is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "those of `Config` have the same names")]
pub struct Material {
    pub name: String,
    /// Its share of the volume of all grains.
    pub volume_fraction: Option<f64>,
    pub diameter: Option<f64>,
    pub distribution: Option<Distribution>,
    pub size_ratio: Option<f64>,
    pub number_fraction: Option<f64>,
    pub polydispersity: Option<f64>,
    /// Its grains follow this list, whatever its length.
    pub diameters: Option<Vec<f64>>,
    pub diameters_file: Option<PathBuf>,
    pub sieve: Option<PathBuf>,
    #[serde(deserialize_with = "lenient::columns")]
    pub sieve_columns: Option<Vec<String>>,
    pub sieve_kind: Option<SieveKind>,
    pub sieve_unit: Option<String>,
    pub smallest: Option<f64>,
    pub largest: Option<f64>,
    pub sieve_curve: Option<Vec<Vec<f64>>>,
    pub youngs_modulus: Option<f64>,
    pub poisson_ratio: Option<f64>,
    pub stiffness: Option<f64>,
    pub density: Option<f64>,
    pub friction: Option<f64>,
    pub rolling_friction: Option<f64>,
    pub twisting_friction: Option<f64>,
    pub restitution: Option<f64>,
}

/// What holds between two materials, in place of the rules of mixing. The fields mean what those of [`Config`] do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "those of `Config` have the same names")]
pub struct MaterialPair {
    /// The two names, which may be the same.
    pub materials: Vec<String>,
    pub stiffness: Option<f64>,
    pub kt_ratio: Option<f64>,
    pub friction: Option<f64>,
    pub rolling_friction: Option<f64>,
    pub twisting_friction: Option<f64>,
    pub restitution: Option<f64>,
}

/// The settings of sizes that are options in a [`Config`] too, and then those that have a default there.
macro_rules! with_size_keys {
    ($action:ident) => {
        $action!(
            diameter, diameters, diameters_file, sieve, sieve_columns, sieve_kind, sieve_unit, smallest, largest, sieve_curve;
            distribution, size_ratio, number_fraction, polydispersity
        )
    };
}

impl Config {
    /// Hands its settings of sizes to the materials that have none.
    pub(super) fn hand_down_sizes(&mut self) {
        let default = Self::default();
        macro_rules! hand_down {
            ($($optional:ident),+; $($plain:ident),+) => {
                for material in self.materials.iter_mut().filter(|own| $(own.$optional.is_none())&&+ $(&& own.$plain.is_none())+) {
                    $(material.$optional = self.$optional.clone();)+
                    $(material.$plain = Some(self.$plain).filter(|own| *own != default.$plain);)+
                }
                $(self.$optional = None;)+
                $(self.$plain = default.$plain;)+
            };
        }
        with_size_keys!(hand_down);
    }
}

impl Material {
    /// The diameters of so many grains. It replaces any file of sizes by what that holds.
    pub(super) fn sample(
        &mut self,
        count: usize,
        whole: &Config,
        random: &mut Random,
    ) -> Result<(Vec<f64>, Resolution)> {
        let is_listed = self.diameters.is_some() || self.diameters_file.is_some();
        let mut own = Config {
            n: (!is_listed).then_some(count),
            dim: whole.dim,
            density: self.density.or(whole.density),
            ..Config::default()
        };
        macro_rules! copy {
            ($($optional:ident),+; $($plain:ident),+) => {
                $(own.$optional = self.$optional.clone();)+
                $(own.$plain = self.$plain.unwrap_or(own.$plain);)+
            };
        }
        with_size_keys!(copy);
        let resolution = own.resolve_sizes()?;
        own.check_model()?;
        own.require_sizes_used()?;
        [self.diameters_file, self.sieve] = [None, None];
        self.sieve_columns = None;
        self.sieve_kind = None;
        self.sieve_unit = None;
        self.sieve_curve.clone_from(&own.sieve_curve);
        if let Some(list) = own.diameters.as_ref().filter(|_| is_listed) {
            let mut sorted = list.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            self.diameters = Some(list.clone());
            let quantile = |place: usize| sorted[((place as f64 + 0.5) / count as f64 * sorted.len() as f64) as usize];
            return Ok(((0..count).map(quantile).collect(), resolution));
        }
        let drawn = || own.draw_radii(random).into_iter().map(|radius| 2.0 * radius * own.length_unit()).collect();
        Ok((own.diameters.clone().unwrap_or_else(drawn), resolution))
    }
}
