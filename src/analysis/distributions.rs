//! The distribution of forces, and the pair correlation function.

use crate::error::{Result, require, require_positive};
use crate::model::grain::grain_volume;
use crate::model::neighbors::{Pair, PairSearch, mean_diameter};
use crate::model::network::Network;
use crate::model::packing::Packing;

const MOST_BINS: usize = 1_000_000;
/// More than the largest packing of spheres has within the usual reach.
const MOST_DISTANCES: f64 = 3e10;
/// The default reach of g(r), in mean diameters.
const USUAL_REACH: f64 = 4.0;

/// A function sampled on bins of equal width that start at 0.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Histogram {
    /// What the centres and the values are.
    pub names: [&'static str; 2],
    /// The middle of each bin.
    pub centres: Vec<f64>,
    /// The function's mean over each bin.
    pub values: Vec<f64>,
}

impl Histogram {
    /// The summed weights of the samples in each bin. `end` itself belongs to the last.
    pub(crate) fn of(
        names: [&'static str; 2],
        end: f64,
        bins: usize,
        samples: impl Iterator<Item = (f64, f64)>,
    ) -> Self {
        let width = end / bins as f64;
        let centres = (0..bins).map(|bin| (bin as f64 + 0.5) * width).collect();
        let mut histogram = Self { names, centres, values: vec![0.0; bins] };
        samples.for_each(|sample| histogram.add(end, sample));
        histogram
    }

    fn add(&mut self, end: f64, (sample, weight): (f64, f64)) {
        let bins = self.values.len();
        self.values[((sample / (end / bins as f64)) as usize).min(bins - 1)] += weight;
    }
}

pub(crate) fn require_bins(bins: usize) -> Result<()> {
    require!((1..=MOST_BINS).contains(&bins), "there are {bins} bins", "give 1 to {MOST_BINS}");
    Ok(())
}

/// The probability density of the normal force over its mean, from 0 to the largest force.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// let forces = grainpack::force_distribution(&record.packing, 20)?;
/// assert!((forces.values.iter().sum::<f64>() * 2.0 * forces.centres[0] - 1.0).abs() < 1e-12);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn force_distribution(packing: &Packing, bins: usize) -> Result<Histogram> {
    require_bins(bins)?;
    let network = Network::of(packing)?;
    require!(!network.contacts.is_empty(), "no grains touch, so there are no forces to count");
    let mean = network.mean_force();
    let forces = network.contacts.iter().map(|contact| contact.force / mean);
    let end = forces.clone().fold(0.0, f64::max);
    let weight = bins as f64 / end / network.contacts.len() as f64;
    Ok(Histogram::of(["f_over_mean", "density"], end, bins, forces.map(|force| (force, weight))))
}

/// g(r) of the centres of all grains, up to `reach`: by default four mean diameters, or half the box if that is less.
///
/// Near walls, each pair is weighted by how many places in the box could hold it, so that a gas still gives 1.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// let correlation = grainpack::pair_correlation(&record.packing, Some(3.0), 30)?;
/// assert_eq!(correlation.values[..9], [0.0; 9]);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn pair_correlation(packing: &Packing, reach: Option<f64>, bins: usize) -> Result<Histogram> {
    require_bins(bins)?;
    let Packing { space, positions, radii, .. } = packing;
    require!(packing.len() >= 2, "g(r) needs two grains or more");
    // The pairs are weighted for the room that the grains fill, which in a bed ends at its surface.
    let space = &space.with_sides(std::array::from_fn(|axis| packing.bed_height().filter(|_| axis + 1 == space.dim)));
    let half_box = space.sides().iter().copied().fold(f64::INFINITY, f64::min) / 2.0;
    let reach = reach.unwrap_or((USUAL_REACH * mean_diameter(radii)).min(half_box));
    require_positive("the reach of g(r)", reach)?;
    require!(reach <= half_box, "g(r) can reach half the shortest side, {half_box:?}, but not {reach:?}", "lower it");
    let pair_density = (packing.len() * (packing.len() - 1)) as f64 / 2.0 / space.volume();
    let expected = pair_density * grain_volume(space.dim, reach);
    require!(
        expected <= MOST_DISTANCES,
        "g(r) up to {reach:?} would count {expected:.1e} pairs, and the limit is {MOST_DISTANCES:e}",
        "lower the reach"
    );
    let mut histogram = Histogram::of(["r", "g"], reach, bins, std::iter::empty());
    let search = PairSearch::new(&packing.space, positions, &vec![0.0; radii.len()], reach);
    let sample = |pair: Pair| (pair.separation.norm(), space.share_kept_by(&pair.separation).recip());
    search.for_each(sample, |sample| histogram.add(reach, sample));
    let within = |bin: usize| grain_volume(space.dim, reach * bin as f64 / bins as f64);
    (0..).zip(&mut histogram.values).for_each(|(bin, value)| *value /= pair_density * (within(bin + 1) - within(bin)));
    Ok(histogram)
}
