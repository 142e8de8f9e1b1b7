//! What the grains of a packing weigh.

use super::grain::grain_mass;

/// The masses of the grains, which modes, speeds of sound and time steps depend on.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Masses {
    /// Nothing says. Each grain weighs 1, unless it is of a real material: whatever needs its mass is then refused.
    #[default]
    Unstated,
    /// Each grain has this mass M.
    Equal(f64),
    /// In proportion to volume, this M being the mass of a grain of diameter 1.
    ByVolume(f64),
    /// One for each grain. [`Record::with_masses`](crate::Record::with_masses) makes it.
    #[non_exhaustive]
    Listed(Vec<f64>),
}

impl Masses {
    /// From a stored rule. Files have an M of 1 where none was given.
    pub(crate) fn by_rule(mass: f64, is_by_volume: bool) -> Self {
        match is_by_volume {
            true => Self::ByVolume(mass),
            false if mass == 1.0 => Self::Unstated,
            false => Self::Equal(mass),
        }
    }

    /// M, or 1 where there is no rule.
    pub fn scale(&self) -> f64 {
        if let Self::Equal(mass) | Self::ByVolume(mass) = self { *mass } else { 1.0 }
    }

    pub(crate) fn is_by_volume(&self) -> bool {
        matches!(self, Self::ByVolume(_))
    }

    pub(crate) fn listed(&self) -> Option<&[f64]> {
        if let Self::Listed(masses) = self { Some(masses) } else { None }
    }

    /// By the rule; among grains with their own, the mean.
    pub(crate) fn at_radius(&self, dim: usize, radius: f64) -> f64 {
        match self.listed() {
            Some(masses) => masses.iter().sum::<f64>() / masses.len() as f64,
            None => grain_mass(dim, radius, self.scale(), self.is_by_volume()),
        }
    }

    /// For other grains, whose list this makes from the present one.
    pub(crate) fn relisted(&self, relist: impl FnOnce(&[f64]) -> Vec<f64>) -> Self {
        self.listed().map_or_else(|| self.clone(), |masses| Self::Listed(relist(masses)))
    }
}
