//! A wave's amplitude and phase along the channel, and the straight lines through them.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use faer::c64;

/// The slabs at either end that hold the near field of the driven and the held grains.
const MARGIN: usize = 2;
/// The amplitude at which rounding may begin to show.
const FLOOR: f64 = 1e-10;
/// The wave is lost where this many slabs in a row have a mean under two of its standard errors, or under the mean
/// across it. The second happens when a transverse wave has fed a longitudinal one, which outlasts it.
const LOST_SLABS: usize = 5;
/// In a fit.
const FEWEST_SLABS: usize = 6;

/// The driven component of u, averaged over slabs about one mean diameter thick.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The mean distance of each slab's grains from the driven face.
    pub x: Vec<f64>,
    /// |u|, which is 1 at the source.
    pub amplitude: Vec<f64>,
    /// In radians, unwrapped.
    pub phase: Vec<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub slope: f64,
    /// The standard error, or half the difference between the slopes of the two halves if that is more. Neighbouring
    /// slabs are far from independent, so the first alone would flatter.
    pub error: f64,
    pub r_squared: f64,
}

impl Line {
    const NONE: Self = Self { slope: f64::NAN, error: f64::NAN, r_squared: f64::NAN };

    fn through(xs: &[f64], ys: &[f64]) -> Self {
        if xs.len() < FEWEST_SLABS {
            return Self::NONE;
        }
        let whole = Self::least_squares(xs, ys);
        let half = xs.len() / 2;
        let [near, far] = [0..half, half..xs.len()].map(|part| Self::least_squares(&xs[part.clone()], &ys[part]).slope);
        Self { error: whole.error.max((near - far).abs() / 2.0), ..whole }
    }

    fn least_squares(xs: &[f64], ys: &[f64]) -> Self {
        let count = xs.len() as f64;
        let centred = |values: &[f64]| {
            let mean = values.iter().sum::<f64>() / count;
            values.iter().map(|value| value - mean).collect::<Vec<f64>>()
        };
        let dot = |first: &[f64], second: &[f64]| first.iter().zip(second).map(|(a, b)| a * b).sum::<f64>();
        let xs = centred(xs);
        let ys = centred(ys);
        let slope = dot(&xs, &ys) / dot(&xs, &xs);
        let spread = dot(&ys, &ys);
        let scatter = (spread - slope * dot(&xs, &ys)).max(0.0);
        Self { slope, error: (scatter / (count - 2.0) / dot(&xs, &xs)).sqrt(), r_squared: 1.0 - scatter / spread }
    }
}

pub(super) struct Fitted {
    pub profile: Profile,
    /// The slabs that the lines go through.
    pub slabs: Range<usize>,
    /// Of ln|u|.
    pub decay: Line,
    pub phase: Line,
}

/// One grain.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub x: f64,
    /// u along the polarization.
    pub along: c64,
    /// Its other components.
    pub across: [c64; 2],
}

/// Slabs beyond `clear_length` are left out of the fits.
pub(super) fn fit(mut samples: Vec<Sample>, thickness: f64, clear_length: f64) -> Fitted {
    samples.sort_unstable_by(|first, second| first.x.total_cmp(&second.x));
    let place = |sample: &Sample| (sample.x / thickness) as usize;
    let slabs: Vec<&[Sample]> = samples.chunk_by(|first, second| place(first) == place(second)).collect();
    let rough = fit_slabs(&slabs, c64::ZERO, clear_length);
    // The wave changes within a slab, by as much as its grains happen to be spread. The second pass takes that out.
    let growth = c64::new(rough.decay.slope, rough.phase.slope);
    if growth.is_finite() { fit_slabs(&slabs, growth, clear_length) } else { rough }
}

fn fit_slabs(slabs: &[&[Sample]], growth: c64, clear_length: f64) -> Fitted {
    let mut profile = Profile::default();
    let mut is_lost = Vec::new();
    for slab in slabs {
        let count = slab.len() as f64;
        let x = slab.iter().map(|sample| sample.x).sum::<f64>() / count;
        let values = slab.iter().map(|sample| sample.along * (growth * (x - sample.x)).exp());
        let mean = values.clone().sum::<c64>() / count;
        let variance = values.map(|value| (value - mean).norm_sqr()).sum::<f64>() / count;
        let last = profile.phase.last().copied().unwrap_or(0.0);
        profile.x.push(x);
        profile.amplitude.push(mean.norm());
        profile.phase.push(last + (mean.arg() - last + PI).rem_euclid(TAU) - PI);
        let across = [0, 1].map(|axis| (slab.iter().map(|sample| sample.across[axis]).sum::<c64>() / count).norm_sqr());
        is_lost.push(mean.norm_sqr() < (4.0 * variance / count).max(across[0] + across[1]));
    }
    let ends = [
        Some(profile.x.partition_point(|&x| x < clear_length).min(slabs.len().saturating_sub(MARGIN))),
        profile.amplitude.iter().position(|&amplitude| amplitude < FLOOR),
        is_lost.windows(LOST_SLABS).position(|run| !run.contains(&false)),
    ];
    let end = ends.into_iter().flatten().min().unwrap_or(0);
    let slabs = MARGIN.min(end)..end;
    let logarithms: Vec<f64> = profile.amplitude[slabs.clone()].iter().map(|amplitude| amplitude.ln()).collect();
    let xs = &profile.x[slabs.clone()];
    let decay = Line::through(xs, &logarithms);
    let phase = Line::through(xs, &profile.phase[slabs.clone()]);
    Fitted { profile, slabs, decay, phase }
}
