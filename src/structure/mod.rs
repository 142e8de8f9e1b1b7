//! Where the grains and the pores lie: cells, order, correlations, profiles and voxels, of one packing or of many.

mod bond_order;
pub(crate) mod distributions;
mod fourier;
pub(crate) mod measurement;
pub(crate) mod order;
pub(crate) mod pool;
pub(crate) mod profile;
pub(crate) mod spectrum;
mod structure_factor;
pub(crate) mod tessellation;
#[cfg(test)]
mod tests;
pub(crate) mod voxels;

use std::ops::ControlFlow;

use self::measurement::Measurement;
use self::profile::ProfileAxis;
use self::spectrum::Spectrum;
use crate::error::{Result, require};
use crate::event::Event;
use crate::message::{Key, message};
use crate::model::record::Record;
use crate::support::bins::{Bins, require_bins};
use crate::support::tracker::{Tracker, tracked};

const USUAL_BINS: usize = 100;

/// What [`measure`] can find. Each lists its first columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// `tag`, `volume`, `neighbors` and `local_packing_fraction` of each cell of the radical tessellation.
    Voronoi,
    /// `tag`, and `psi6` or `q4` and `q6`, over each cell's neighbours, weighted by the shared faces.
    BondOrder,
    /// `k`, `s`, `chi` and `count`: S(k) and the spectral density χ(k), over shells of the box's wave vectors.
    StructureFactor,
    /// `gap`, `density` and `cumulative` of h = r/σ − 1, over the backbone's pairs that do not touch.
    Gaps,
    /// `f_over_mean`, `density` and `cumulative` of the normal forces.
    ForceDistribution,
    /// `r`, `g`, and as `cumulative` the mean number of centres within r of a grain's.
    PairCorrelation,
    /// `position`, `porosity` and the stress, in slabs or shells.
    Profile,
    /// `omega`, `density` and `cumulative` of the modes above zero, per degree of freedom.
    ModeDistribution,
}

crate::support::names::named!(
    Quantity,
    "quantity",
    Voronoi = "voronoi",
    BondOrder = "bond_order",
    StructureFactor = "structure_factor",
    Gaps = "gaps",
    ForceDistribution = "force_distribution",
    PairCorrelation = "pair_correlation",
    Profile = "profile",
    ModeDistribution = "mode_distribution"
);

/// How to [`measure`]. Each quantity reads the options that concern it.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MeasureOptions {
    /// The bins of a curve: 100, or for S(k) in linear bins, shells as thick as the shortest wave vector.
    pub bins: Option<usize>,
    /// Spaces the bins by ratio, from the least value on. A profile's stay even.
    pub log_bins: bool,
    /// The largest r of g(r): four mean diameters, or half the box if that is less.
    pub reach: Option<f64>,
    /// Adds g(r) for each pair of types, or of the two sizes of a mixture, as `g_1_1`, `g_1_2` and so on.
    pub by_pair: bool,
    /// The end of S(k): 5π over the mean diameter.
    pub largest_k: Option<f64>,
    /// The largest h that counts as a gap: 0.5.
    pub largest_gap: Option<f64>,
    /// The direction of a profile, which has no default.
    pub axis: Option<ProfileAxis>,
    /// Takes the distribution of modes from so many of the lowest, and not from the density of states.
    pub lowest: Option<usize>,
    /// Leaves the prestress out of the modes.
    pub unstressed: bool,
}

/// The least value above zero that a curve's bins must cover, and the greatest.
type Span = [f64; 2];

impl MeasureOptions {
    /// What can be checked without a packing.
    pub(crate) fn check(&self) -> Result<()> {
        self.bins.into_iter().try_for_each(require_bins)?;
        require!(self.lowest != Some(0), message!(Key("lowest"), " is 0"), "give 1 or more");
        Ok(())
    }

    fn bins_over(&self, span: Span) -> Result<Bins> {
        let count = self.bins.unwrap_or(USUAL_BINS);
        if self.log_bins { Bins::logarithmic(span, count) } else { Bins::linear([0.0, span[1]], count) }
    }
}

impl Quantity {
    pub(crate) fn is_per_grain(self) -> bool {
        matches!(self, Self::Voronoi | Self::BondOrder)
    }

    fn task(self) -> &'static str {
        match self {
            Self::Voronoi | Self::BondOrder => "cells",
            Self::StructureFactor => "S(k)",
            Self::Profile => "profile",
            Self::ModeDistribution => "modes",
            Self::Gaps | Self::ForceDistribution | Self::PairCorrelation => "pairs",
        }
    }

    fn span(self, record: &Record, options: &MeasureOptions) -> Result<Span> {
        let packing = &record.packing;
        require!(!packing.is_empty(), "there are no grains to measure");
        match self {
            Self::Voronoi | Self::BondOrder | Self::ModeDistribution => Ok([0.0; 2]),
            Self::StructureFactor => structure_factor::span(packing, options),
            Self::Gaps => distributions::span_of_gaps(record, options),
            Self::ForceDistribution => distributions::span_of_forces(packing),
            Self::PairCorrelation => distributions::span_of_distances(packing, options.reach),
            Self::Profile => profile::span(packing, options),
        }
    }

    /// The span of two samples together: where both are known, or else wherever either has values.
    fn joined(self, own: Span, other: Span) -> Span {
        let is_cut_off = matches!(self, Self::StructureFactor | Self::PairCorrelation);
        [own[0].min(other[0]), if is_cut_off { own[1].min(other[1]) } else { own[1].max(other[1]) }]
    }

    fn over(self, span: Span, record: &Record, options: &MeasureOptions, tracker: &Tracker) -> Result<Measurement> {
        let packing = &record.packing;
        match self {
            Self::Voronoi => tessellation::measure(packing, tracker),
            Self::BondOrder => bond_order::measure(packing, tracker),
            Self::StructureFactor => structure_factor::measure(packing, span, options, tracker),
            Self::Gaps => distributions::of_gaps(record, &options.bins_over(span)?, span[1]),
            Self::ForceDistribution => distributions::of_forces(packing, &options.bins_over(span)?),
            Self::PairCorrelation => {
                let species = if options.by_pair { record.species()? } else { Vec::new() };
                distributions::of_distances(packing, &species, &options.bins_over(span)?, span[1])
            }
            Self::Profile => profile::measure(packing, span[1], options, tracker),
            Self::ModeDistribution => {
                let spectrum = Spectrum::of(record, options, tracker)?;
                Ok(spectrum.on(&options.bins_over(spectrum.span)?))
            }
        }
    }
}

/// Measures the structure of one packing, on all cores. The result does not depend on their number.
///
/// ```
/// use grainpack::Quantity;
/// let go_on = |_| std::ops::ControlFlow::Continue(());
/// let record = grainpack::jam(&Default::default(), go_on)?.record;
/// let cells = grainpack::measure(&record, Quantity::Voronoi, &Default::default(), go_on)?;
/// let volume: f64 = cells.column("volume").unwrap().iter().sum();
/// assert!((volume / record.packing.space().volume() - 1.0).abs() < 1e-12);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn measure(
    record: &Record,
    quantity: Quantity,
    options: &MeasureOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Measurement> {
    options.check()?;
    let work = |tracker: &Tracker| quantity.over(quantity.span(record, options)?, record, options, tracker);
    tracked(quantity.task(), None, &mut watcher, work).map(Measurement::without_empty_bins)
}
