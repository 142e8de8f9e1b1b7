//! The distribution of a packing's frequencies, in a form that can go on any bins.

use std::ops::ControlFlow;

use super::measurement::{BIN_END, Measurement};
use super::{MeasureOptions, Quantity, Span};
use crate::error::{Result, require};
use crate::event::Event;
use crate::message::{Key, message};
use crate::model::record::Record;
use crate::support::bins::Bins;
use crate::support::tracker::Tracker;
use crate::vibration::{Modes, SolverOptions, VibrationOptions, Vibrations};

/// The density of states is taken on so many bins, which are finer than its usual resolution.
const FINE_BINS: usize = 2000;
/// Logarithmic bins start at this one, below which the expansion resolves little.
const FIRST_RESOLVED: usize = 4;

/// The share of the degrees of freedom that have a mode between zero and any frequency of its span.
pub struct Spectrum {
    pub(super) span: Span,
    /// Whether no mode lies above the span.
    is_whole: bool,
    shares: Shares,
}

enum Shares {
    /// Ascending frequencies, and the share of each.
    Listed(Vec<f64>, f64),
    /// The shares below the multiples of a width.
    Tabulated(Vec<f64>, f64),
}

impl Spectrum {
    pub(super) fn of(record: &Record, options: &MeasureOptions, tracker: &Tracker) -> Result<Self> {
        let approximation = VibrationOptions { unstressed: options.unstressed, ..Default::default() };
        let vibrations = Vibrations::new(record, &approximation)?;
        let watcher = |event| match event {
            Event::Solving { share, .. } if tracker.report(share, 0).is_err() => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        match options.lowest {
            Some(count) => Self::of_modes(&vibrations, &vibrations.lowest_modes(count, &Default::default(), watcher)?),
            None => Self::of_density(&vibrations, &Default::default(), watcher),
        }
    }

    /// From the lowest modes, or from all.
    pub fn of_modes(vibrations: &Vibrations, modes: &Modes) -> Result<Self> {
        let above_zero = modes.omega_squared.iter().skip(modes.n_zero + modes.n_negative);
        let frequencies: Vec<f64> = above_zero.map(|value| value.sqrt()).collect();
        require!(!frequencies.is_empty(), "none of the modes is above zero", message!("raise ", Key("lowest")));
        let freedoms = vibrations.masses().len();
        Ok(Self {
            span: [frequencies[0], frequencies[frequencies.len() - 1]],
            is_whole: modes.omega_squared.len() == freedoms,
            shares: Shares::Listed(frequencies, 1.0 / freedoms as f64),
        })
    }

    /// From the density of states, which it estimates.
    pub fn of_density(
        vibrations: &Vibrations,
        solver: &SolverOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Self> {
        let states = vibrations.density_of_states(FINE_BINS, solver, watcher)?;
        let width = 2.0 * states.omega[0];
        let shares = Shares::Tabulated([vec![0.0], states.cumulative()].concat(), width);
        Ok(Self { span: [FIRST_RESOLVED, FINE_BINS].map(|bins| bins as f64 * width), is_whole: true, shares })
    }

    fn share_below(&self, omega: f64) -> f64 {
        match &self.shares {
            Shares::Listed(frequencies, share) => share * frequencies.partition_point(|&own| own < omega) as f64,
            Shares::Tabulated(shares, width) => {
                let bin = ((omega / width) as usize).min(FINE_BINS - 1);
                shares[bin] + (shares[bin + 1] - shares[bin]) * (omega / width - bin as f64).min(1.0)
            }
        }
    }

    pub(super) fn on(&self, bins: &Bins) -> Measurement {
        // The modes that set the span lie on its ends, and belong inside.
        let end = |bin: usize| bins.edge(bin) * if bin == bins.count { 1.0 + 1e-12 } else { 1.0 };
        let shares: Vec<f64> = (0..=bins.count).map(|bin| self.share_below(end(bin))).collect();
        Measurement::new(Quantity::ModeDistribution)
            .with("omega", bins.centres())
            .with("density", (0..bins.count).map(|bin| (shares[bin + 1] - shares[bin]) / bins.width(bin)))
            .with("cumulative", shares[1..].to_vec())
            .with(BIN_END, bins.ends())
    }

    /// The bins end where the first sample's modes do, since the count is too low beyond.
    pub(super) fn on_common_bins(
        samples: &[(usize, Self)],
        options: &MeasureOptions,
    ) -> Result<Vec<(usize, Measurement)>> {
        let spans = || samples.iter().map(|sample| &sample.1);
        let start = spans().map(|own| own.span[0]).fold(f64::INFINITY, f64::min);
        let highest = spans().map(|own| own.span[1]).fold(0.0, f64::max);
        let end = spans().filter(|own| !own.is_whole).map(|own| own.span[1]).fold(highest, f64::min);
        let bins = options.bins_over([start, end])?;
        Ok(samples.iter().map(|(sample, own)| (*sample, own.on(&bins))).collect())
    }

    /// The distribution of one sample, or the mean of several with its errors.
    pub fn pooled(samples: &[(usize, Self)], options: &MeasureOptions) -> Result<Measurement> {
        let mut binned = Self::on_common_bins(samples, options)?;
        Ok(if binned.len() == 1 { binned.remove(0).1 } else { Measurement::pooled(&binned) })
    }
}
