//! Sizes that are distributed by mass as a sieve curve says, and the finite samples that follow it most closely.

use crate::error::{Result, require, require_unit};
use crate::message::{Key, Message, message};

/// The most percent that may lie beyond the sieves at either end, where the sizes are unknown.
const MOST_UNSIEVED: f64 = 20.0;
/// Those grains are spread over one more step of the sieves, but over no wider a ratio than this.
const WIDEST_STEP: f64 = 2.0;
/// Far more than any instrument reports.
const MOST_SIEVES: usize = 10_000;
/// Tails beyond the widest ratio of sizes are cut unasked while they hold less than this percentage of the mass.
const MOST_DUST: f64 = 2.0;

/// The least and the greatest size to keep, where there is a limit.
pub(crate) type Cut = [Option<f64>; 2];

/// Between two sieves, the mass is uniform in the logarithm of size.
#[derive(Clone, Copy, Debug)]
struct Class {
    finest: f64,
    coarsest: f64,
    /// Its share of the mass, and that of all coarser classes.
    share: f64,
    coarser: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct SieveCurve {
    /// From the coarsest, and none empty. Sizes are over the largest.
    classes: Vec<Class>,
    largest: f64,
    /// A grain's mass goes as its diameter to this power.
    dim: i32,
    /// The sizes and the percentages that the classes follow, after any cut.
    pub points: Vec<[f64; 2]>,
    /// As it was asked for, or else as the widest ratio needs it.
    pub cut: Cut,
    /// The share of the mass that lay beyond it.
    pub cut_share: f64,
    pub warnings: Vec<Message>,
}

impl Class {
    /// The mass per unit of ln d.
    fn density(&self) -> f64 {
        self.share / (self.coarsest / self.finest).ln()
    }

    /// Its number of grains, each of mass d^dim.
    fn count(&self, dim: i32) -> f64 {
        self.density() * (self.finest.powi(-dim) - self.coarsest.powi(-dim)) / f64::from(dim)
    }

    /// The mass of so many of its largest grains.
    fn mass_of_largest(&self, count: f64, dim: i32) -> f64 {
        self.density() * (count * f64::from(dim) * self.coarsest.powi(dim) / self.density()).ln_1p() / f64::from(dim)
    }
}

impl SieveCurve {
    /// From each size with the percentage that passes it, in any order.
    pub fn new(points: &[[f64; 2]], dim: usize, cut: Cut, widest_ratio: f64) -> Result<Self> {
        require!(
            (2..=MOST_SIEVES).contains(&points.len()),
            "a sieve curve needs 2 to {MOST_SIEVES} sizes",
            "give those"
        );
        let mut points = points.to_vec();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        for &[size, passing] in &points {
            require_unit("a sieve's size", size)?;
            require!((0.0..=100.0).contains(&passing), "{passing:?} percent pass a sieve", "give 0 to 100");
        }
        require!(
            points.windows(2).all(|pair| pair[0][0] < pair[1][0] && pair[0][1] <= pair[1][1]),
            "the sieve curve must rise with the size",
            "give each size once, with the percentage that passes it"
        );
        let mut warnings = close_ends(&mut points, cut)?;
        points.dedup_by(|_, finer| finer[1] == 100.0);
        points.drain(..points.iter().rposition(|point| point[1] == 0.0).unwrap_or(0));
        let (cut, warning) = within_ratio(&points, cut, widest_ratio)?;
        warnings.extend(warning);
        let cut_share = 1.0 - kept(&points, ends(&points, cut)) / 100.0;
        if cut != [None; 2] {
            points = cut_to(&points, ends(&points, cut));
        }
        let largest = points[points.len() - 1][0];
        let class = |pair: &[[f64; 2]]| Class {
            finest: pair[0][0] / largest,
            coarsest: pair[1][0] / largest,
            share: (pair[1][1] - pair[0][1]) / 100.0,
            coarser: 1.0 - pair[1][1] / 100.0,
        };
        let classes = points.windows(2).rev().map(class).filter(|class| class.share > 0.0).collect();
        Ok(Self { classes, largest, dim: dim as i32, points, cut, cut_share, warnings })
    }

    fn count(&self) -> f64 {
        self.classes.iter().map(|class| class.count(self.dim)).sum()
    }

    /// The mass of so many of the largest grains, for counts that never fall from one call to the next.
    fn mass_of_largest(&self) -> impl FnMut(f64) -> f64 {
        let mut place = 0;
        let mut passed = 0.0;
        move |count| {
            while place + 1 < self.classes.len() && count > passed + self.classes[place].count(self.dim) {
                passed += self.classes[place].count(self.dim);
                place += 1;
            }
            self.classes[place].coarser + self.classes[place].mass_of_largest(count - passed, self.dim)
        }
    }

    /// The diameters, from the largest. The material is cut into slices of equal number, and each becomes one grain
    /// with the slice's mean mass. So the sample is off the curve by one grain at most, where random draws would be
    /// off by the root of their number.
    pub fn sample(&self, grains: usize) -> Vec<f64> {
        let slice = self.count() / grains as f64;
        let mut mass_of_largest = self.mass_of_largest();
        let mut coarser = 0.0;
        let diameter = |grain: usize| {
            let total = mass_of_largest(slice * grain as f64);
            let mass = total - std::mem::replace(&mut coarser, total);
            self.largest * (mass / slice).powf(f64::from(self.dim).recip())
        };
        (1..=grains).map(diameter).collect()
    }

    /// The largest gap between the curve and a sample's own, as a share of the mass.
    pub fn miss(&self, sample: &[f64]) -> f64 {
        let mass = |diameter: f64| (diameter / self.largest).powi(self.dim);
        let total: f64 = sample.iter().copied().map(mass).sum();
        let mut coarser = 0.0;
        let mut place = 0;
        let mut widest = 0.0f64;
        for &diameter in sample {
            let size = diameter / self.largest;
            while place + 1 < self.classes.len() && size < self.classes[place].finest {
                place += 1;
            }
            let class = self.classes[place];
            let wanted = class.coarser + class.density() * (class.coarsest / size).ln().max(0.0);
            widest = widest.max((coarser - wanted).abs());
            coarser += mass(diameter) / total;
            widest = widest.max((coarser - wanted).abs());
        }
        widest
    }

    /// The size that so many percent pass.
    pub fn size_at(&self, percent: f64) -> f64 {
        let coarser = self.points.partition_point(|point| point[1] < percent).clamp(1, self.points.len() - 1);
        let [finer, low] = self.points[coarser - 1];
        let [coarser, high] = self.points[coarser];
        finer * (coarser / finer).powf((percent - low) / (high - low))
    }

    /// A number of grains from which on the largest has no more than this share of the mass, which bounds the miss.
    pub fn grains_for(&self, share: f64) -> f64 {
        let mut grains = 1.0f64;
        while self.mass_of_largest()(self.count() / grains) > share {
            grains = (grains * 1.02).ceil();
        }
        grains
    }
}

/// The percentage that passes a size.
fn passing(points: &[[f64; 2]], size: f64) -> f64 {
    let coarser = points.partition_point(|point| point[0] < size).clamp(1, points.len() - 1);
    let [finer, low] = points[coarser - 1];
    let [coarser, high] = points[coarser];
    low + (high - low) * ((size / finer).ln() / (coarser / finer).ln()).clamp(0.0, 1.0)
}

fn ends(points: &[[f64; 2]], [smallest, largest]: Cut) -> [f64; 2] {
    let finest = points[0][0];
    let coarsest = points[points.len() - 1][0];
    [smallest.map_or(finest, |size| size.max(finest)), largest.map_or(coarsest, |size| size.min(coarsest))]
}

/// The percentage between two sizes.
fn kept(points: &[[f64; 2]], [low, high]: [f64; 2]) -> f64 {
    passing(points, high) - passing(points, low)
}

fn cut_to(points: &[[f64; 2]], [low, high]: [f64; 2]) -> Vec<[f64; 2]> {
    let finer = passing(points, low);
    let kept = kept(points, [low, high]);
    let inner = points.iter().filter(|point| low < point[0] && point[0] < high);
    let inner = inner.map(|&[size, passing]| [size, (100.0 * (passing - finer) / kept).clamp(0.0, 100.0)]);
    [[low, 0.0]].into_iter().chain(inner).chain([[high, 100.0]]).collect()
}

/// The cut, narrowed to the widest ratio where that loses least, with a warning if it was.
fn within_ratio(points: &[[f64; 2]], cut: Cut, ratio: f64) -> Result<(Cut, Option<Message>)> {
    let [low, high] = ends(points, cut);
    let whole = kept(points, [low, high]);
    require!(
        whole > 0.0,
        message!("no mass of the sieve curve lies between ", Key("smallest"), " and ", Key("largest")),
        "give them in its unit, or in metres"
    );
    if high <= low * ratio * (1.0 + 1e-9) {
        return Ok((cut, None));
    }
    let starts = points.iter().flat_map(|point| [point[0], point[0] / ratio]).map(|size| size.clamp(low, high / ratio));
    let windows = starts.map(|start| [start, start * ratio]);
    let [from, to] = windows.max_by(|a, b| kept(points, *a).total_cmp(&kept(points, *b))).unwrap_or([low, high]);
    let lost = 100.0 * (1.0 - kept(points, [from, to]) / whole);
    let finding = format!(
        "sizes may differ {ratio}-fold at most, and {lost:.2}% of the mass lies outside {from:.3e} to {to:.3e}"
    );
    require!(
        lost < MOST_DUST,
        "{finding}",
        message!("cut the curve, as with ", Key("smallest").set_to(format!("{:.3e}", 1.001 * high / ratio)))
    );
    let cut = [Some(from).filter(|_| from > low).or(cut[0]), Some(to).filter(|_| to < high * (1.0 - 1e-9)).or(cut[1])];
    Ok((
        cut,
        Some(message!(
            "{finding}, so it is left out; ",
            Key("smallest"),
            " and ",
            Key("largest"),
            " choose another cut"
        )),
    ))
}

/// Adds a sieve at each end that the curve does not reach, and says so unless that end is cut off.
fn close_ends(points: &mut Vec<[f64; 2]>, [smallest, largest]: Cut) -> Result<Vec<Message>> {
    let mut warnings: Vec<Message> = Vec::new();
    let last = points.len() - 1;
    let ends = [(points[last], points[last - 1], 100.0, "coarser"), (points[0], points[1], 0.0, "finer")];
    for ([size, passing], [neighbour, _], end, side) in ends {
        let unsieved = (passing - end).abs();
        let (key, is_cut_off) = if end == 0.0 {
            ("smallest", smallest.is_some_and(|cut| cut >= size * (1.0 - 1e-9)))
        } else {
            ("largest", largest.is_some_and(|cut| cut <= size * (1.0 + 1e-9)))
        };
        require!(
            unsieved <= MOST_UNSIEVED || is_cut_off,
            "{unsieved:.1}% of the mass is {side} than the sieve of {size}, and of unknown size",
            message!("add a size that {end}% pass, or leave that mass out with ", Key(key).set_to(format!("{size:e}")))
        );
        if unsieved > 0.0 {
            let added = size * (size / neighbour).clamp(WIDEST_STEP.recip(), WIDEST_STEP);
            points.insert(if end == 0.0 { 0 } else { last + 1 }, [added, end]);
            warnings.extend((!is_cut_off).then_some(message!(
                "{unsieved:.1}% of the mass is {side} than the sieve of {size:.3e}, and is spread from there to \
                 {added:.3e}; a size that {end}% pass sets that end"
            )));
        }
    }
    Ok(warnings)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_stated_number_of_grains_follows_any_curve(
            classes in prop::collection::vec((1.05..1.6f64, prop_oneof![Just(0.0), 0.1..1.0f64]), 0..6),
            dim in 2..=3usize,
        ) {
            let classes = [&[(1.3, 0.5)], &classes[..]].concat();
            let mut points = vec![[1e-4, 0.0]];
            for (step, mass) in classes {
                let [size, finer] = points[points.len() - 1];
                points.push([size * step, finer + mass]);
            }
            let total = points[points.len() - 1][1];
            points.iter_mut().for_each(|point| point[1] = 100.0 * (point[1] / total));
            let curve = SieveCurve::new(&points, dim, [None; 2], 100.0).unwrap();
            let sample = curve.sample(curve.grains_for(0.02) as usize);
            let mass_below = |size: f64| sample.iter().filter(|&&own| own <= size).map(|own| own.powi(dim as i32)).sum::<f64>();
            let between = points.windows(2).map(|pair| [(pair[0][0] * pair[1][0]).sqrt(), (pair[0][1] + pair[1][1]) / 2.0]);
            for [size, passing] in points.iter().copied().chain(between) {
                let miss = (100.0 * mass_below(size) / mass_below(1.0) - passing).abs();
                prop_assert!(miss <= 2.0 && miss <= 100.0 * curve.miss(&sample) + 1e-9);
            }
        }
    }
}
