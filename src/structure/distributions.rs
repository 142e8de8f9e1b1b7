//! The distributions over pairs of grains: forces, gaps and distances.

use std::collections::BTreeMap;

use super::measurement::{BIN_END, Measurement};
use super::{MeasureOptions, Quantity, Span};
use crate::error::{Result, require, require_positive};
use crate::message::{Key, message};
use crate::model::grain::grain_volume;
use crate::model::neighbors::{Pair, PairSearch, mean_diameter};
use crate::model::network::Network;
use crate::model::packing::{Packing, picked};
use crate::model::record::Record;
use crate::model::space::Space;
use crate::support::bins::Bins;
use crate::support::memory;
use crate::support::statistics::running_sums;

/// More than the largest packing of spheres has within the usual reach.
const MOST_DISTANCES: f64 = 3e10;
/// The default reach of g(r), in mean diameters.
const USUAL_REACH: f64 = 4.0;
const USUAL_LARGEST_GAP: f64 = 0.5;
const LARGEST_GAP: f64 = 2.0;
/// The most types for which g(r) is split by pairs.
const MOST_SPECIES: usize = 32;

/// A function sampled on bins of equal width that start at 0. [`measure`](crate::measure) has other bins, and more columns.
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
    fn of(mut measurement: Measurement, names: [&'static str; 2]) -> Self {
        let [centres, values] = [0, 1].map(|column| std::mem::take(&mut measurement.columns[column].1));
        Self { names, centres, values }
    }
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
    let bins = Bins::linear([0.0, span_of_forces(packing)?[1]], bins)?;
    Ok(Histogram::of(of_forces(packing, &bins)?, ["f_over_mean", "density"]))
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
    let [_, reach] = span_of_distances(packing, reach)?;
    Ok(Histogram::of(of_distances(packing, &[], &Bins::linear([0.0, reach], bins)?, reach)?, ["r", "g"]))
}

/// From the count in each bin.
fn probabilities(quantity: Quantity, name: &str, bins: &Bins, counts: &[f64]) -> Measurement {
    let total: f64 = counts.iter().sum();
    Measurement::new(quantity)
        .with(name, bins.centres())
        .with("density", counts.iter().enumerate().map(|(bin, count)| count / total / bins.width(bin)))
        .with("cumulative", running_sums(counts.iter().copied()).into_iter().map(|count| count / total))
        .with(BIN_END, bins.ends())
}

fn relative_forces(packing: &Packing) -> Result<Vec<f64>> {
    let network = Network::of(packing)?;
    require!(!network.contacts.is_empty(), "no grains touch, so there are no forces to count");
    let mean = network.mean_force();
    Ok(network.contacts.iter().map(|contact| contact.force / mean).collect())
}

pub(super) fn span_of_forces(packing: &Packing) -> Result<Span> {
    let widened = |[least, most]: Span, force: f64| [least.min(force), most.max(force)];
    Ok(relative_forces(packing)?.into_iter().fold([f64::INFINITY, 0.0], widened))
}

pub(super) fn of_forces(packing: &Packing, bins: &Bins) -> Result<Measurement> {
    let mut counts = vec![0.0; bins.count];
    relative_forces(packing)?.into_iter().for_each(|force| counts[bins.place(force)] += 1.0);
    Ok(probabilities(Quantity::ForceDistribution, "f_over_mean", bins, &counts))
}

/// Returns the number of the backbone's grains.
fn visit_gaps(record: &Record, largest: f64, mut visit: impl FnMut(f64)) -> Result<usize> {
    let Packing { space, positions, radii, .. } = &record.packing;
    let backbone: Vec<u32> = record.examine()?.backbone.grains().map(|grain| grain as u32).collect();
    require!(
        !backbone.is_empty(),
        "no grains bear a load, so there is no backbone to find gaps in",
        "jam the packing first"
    );
    let radii = picked(radii, &backbone);
    let swollen: Vec<f64> = radii.iter().map(|radius| radius * (1.0 + largest)).collect();
    let gap_of = |pair: Pair| {
        let touching = radii[pair.first as usize] + radii[pair.second as usize];
        (pair.separation.norm() - touching) / touching
    };
    PairSearch::new(space, &picked(positions, &backbone), &swollen, 0.0).for_each(gap_of, |gap| {
        if (0.0..=largest).contains(&gap) {
            visit(gap);
        }
    });
    Ok(backbone.len())
}

pub(super) fn span_of_gaps(record: &Record, options: &MeasureOptions) -> Result<Span> {
    let largest = options.largest_gap.unwrap_or(USUAL_LARGEST_GAP);
    require!(
        largest > 0.0 && largest <= LARGEST_GAP,
        message!(Key("largest_gap"), " is {largest:?}"),
        "give more than 0, and up to {LARGEST_GAP}"
    );
    let mut least = f64::INFINITY;
    visit_gaps(record, largest, |gap| least = least.min(gap.max(f64::EPSILON)))?;
    require!(
        least.is_finite(),
        "no pair of the backbone has a gap below {largest}",
        message!("raise ", Key("largest_gap"))
    );
    Ok([least, largest])
}

pub(super) fn of_gaps(record: &Record, bins: &Bins, largest: f64) -> Result<Measurement> {
    let mut counts = vec![0.0; bins.count];
    let grains = visit_gaps(record, largest, |gap| counts[bins.place(gap)] += 1.0)?;
    let per_grain = 2.0 * counts.iter().sum::<f64>() / grains as f64;
    Ok(probabilities(Quantity::Gaps, "gap", bins, &counts).with_figure("gaps_per_grain", per_grain))
}

/// The room that the grains fill, which in a bed ends at its surface.
fn filled_space(packing: &Packing) -> Space {
    let space = packing.space;
    space.with_sides(std::array::from_fn(|axis| packing.bed_height().filter(|_| axis + 1 == space.dim)))
}

fn pair_count(grains: usize) -> f64 {
    grains as f64 * (grains as f64 - 1.0) / 2.0
}

pub(super) fn span_of_distances(packing: &Packing, reach: Option<f64>) -> Result<Span> {
    require!(packing.len() >= 2, "g(r) needs two grains or more");
    let space = filled_space(packing);
    let half_box = space.sides().iter().copied().fold(f64::INFINITY, f64::min) / 2.0;
    let reach = reach.unwrap_or((USUAL_REACH * mean_diameter(&packing.radii)).min(half_box));
    require_positive("the reach of g(r)", reach)?;
    require!(reach <= half_box, "g(r) can reach half the shortest side, {half_box:?}, but not {reach:?}", "lower it");
    let expected = pair_count(packing.len()) / space.volume() * grain_volume(space.dim, reach);
    require!(
        expected <= MOST_DISTANCES,
        "g(r) up to {reach:?} would count {expected:.1e} pairs, and the limit is {MOST_DISTANCES:e}",
        "lower the reach"
    );
    Ok([packing.smallest_diameter() / 2.0, reach])
}

/// `species` is empty, or has one for each grain.
pub(super) fn of_distances(packing: &Packing, species: &[u32], bins: &Bins, reach: f64) -> Result<Measurement> {
    let space = filled_space(packing);
    let mut members: BTreeMap<u32, usize> = BTreeMap::new();
    species.iter().for_each(|&own| *members.entry(own).or_default() += 1);
    let kinds = members.len();
    require!(
        kinds <= MOST_SPECIES,
        "there are {kinds} types, and g(r) is split for up to {MOST_SPECIES}",
        message!("leave ", Key("by_pair"), " out")
    );
    memory::require((16 * kinds * kinds * bins.count) as f64, "g(r) by pairs", |_| "use fewer bins".into())?;
    let ranks: Vec<usize> = species.iter().map(|own| members.range(..own).count()).collect();
    let mut counts = vec![0.0; bins.count];
    let mut by_pair = vec![vec![0.0; bins.count]; kinds * kinds];
    let mut too_near = 0.0;
    let search = PairSearch::new(&packing.space, &packing.positions, &vec![0.0; packing.len()], reach);
    let sample = |pair: Pair| {
        let distance = pair.separation.norm();
        let [first, second] = [pair.first, pair.second].map(|grain| ranks.get(grain as usize).copied().unwrap_or(0));
        let bin = (distance >= bins.edge(0)).then(|| bins.place(distance));
        (bin, first.min(second) * kinds + first.max(second), space.share_kept_by(&pair.separation).recip())
    };
    search.for_each(sample, |(bin, pair, weight)| match bin {
        Some(bin) => {
            counts[bin] += weight;
            by_pair.get_mut(pair).into_iter().for_each(|own| own[bin] += weight);
        }
        None => too_near += weight,
    });
    let share_of_room = |bin: usize| {
        (grain_volume(space.dim, bins.edge(bin + 1)) - grain_volume(space.dim, bins.edge(bin))) / space.volume()
    };
    let correlation = |counts: &[f64], pairs: f64| -> Vec<f64> {
        counts.iter().enumerate().map(|(bin, count)| count / (pairs * share_of_room(bin))).collect()
    };
    let within =
        running_sums(counts.iter().copied()).into_iter().map(|pairs| 2.0 * (too_near + pairs) / packing.len() as f64);
    let mut measurement = Measurement::new(Quantity::PairCorrelation)
        .with("r", bins.centres())
        .with("g", correlation(&counts, pair_count(packing.len())))
        .with("cumulative", within)
        .with(BIN_END, bins.ends());
    for (first, (own, &grains)) in members.iter().enumerate() {
        for (second, (other, &others)) in members.iter().enumerate().skip(first) {
            let pairs = if first == second { pair_count(grains) } else { grains as f64 * others as f64 };
            measurement =
                measurement.with(format!("g_{own}_{other}"), correlation(&by_pair[first * kinds + second], pairs));
        }
    }
    Ok(measurement)
}
