//! The density of states, without diagonalising.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use super::modes::ZERO;
use super::{SolverOptions, Vibrations};
use crate::error::Result;
use crate::event::Event;
use crate::gpu::Backend;
use crate::linear::chebyshev::Expansion;
use crate::linear::null_space::NullSpace;
use crate::support::bins::require_bins;
use crate::support::statistics::running_sums;
use crate::support::tracker::{Tracker, tracked};

/// Where the plateau of a jammed packing lies, in units of √(k_n/m).
const PLATEAU: [f64; 2] = [0.3, 1.0];
/// About ω* over (z − 2d) √(k_n/m), which only sizes the expansion.
const ONSET_PER_EXCESS_CONTACT: f64 = 0.1;
/// The shortest Chebyshev expansion.
const FEWEST_TERMS: usize = 1024;
/// The longest one.
const MOST_TERMS: usize = 16_384;
/// ω* is sought on a grid whose neighbours have this ratio.
const SEARCH_RATIO: f64 = 1.1;

/// D(ω) on bins of equal width from 0 to just above the highest frequency, normalised per mode.
///
/// Uniform moves, and those of a grain that can move alone, are left out. Any other ω² up to 0 counts in the first bin.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct DensityOfStates {
    /// The middle of each bin.
    pub omega: Vec<f64>,
    /// The mean of D over each bin.
    pub density: Vec<f64>,
    /// One standard error of each value against the exact histogram, from sampling and from finite resolution.
    pub error: Vec<f64>,
    /// The zero modes that are left out.
    pub n_zero: usize,
    /// The mean of D between 0.3 and 1 times √(k_n/m), for the mean contact and the mean grain.
    pub plateau: f64,
    /// ω*: where D, followed down from the plateau, first falls to half of it. `None` if it does not within the
    /// resolution.
    pub omega_star: Option<f64>,
    /// Where the products ran. Never `Auto`.
    pub backend: Backend,
}

impl DensityOfStates {
    /// The share of the modes up to the end of each bin.
    pub(crate) fn cumulative(&self) -> Vec<f64> {
        let width = 2.0 * self.omega[0];
        running_sums(self.density.iter().map(|density| density * width))
    }
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

impl Vibrations {
    /// Enough for ω* to span four widths of the kernel. Only without friction does the coordination foretell it.
    fn terms_to_resolve_onset(&self, highest_frequency: f64) -> usize {
        if self.backbone.model.friction.is_some() {
            return FEWEST_TERMS;
        }
        let excess = (self.coordination - 2.0 * self.backbone.space.dim as f64).max(0.0);
        let onset = ONSET_PER_EXCESS_CONTACT * excess;
        ((2.0 * PI * highest_frequency / onset) as usize).clamp(FEWEST_TERMS, MOST_TERMS).next_multiple_of(4)
    }

    /// D(ω) by the kernel polynomial method, in O(n) time and memory. At the low end it resolves 1/600 of the highest
    /// frequency, and closer to jamming up to 1/10,000, at a cost in proportion.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// let states = vibrations.density_of_states(20, &Default::default(), |_| std::ops::ControlFlow::Continue(()))?;
    /// let zero_share = states.n_zero as f64 / vibrations.masses().len() as f64;
    /// assert!((states.density.iter().sum::<f64>() * 2.0 * states.omega[0] + zero_share - 1.0).abs() < 0.01);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    ///
    /// It needs only products with H, whatever the method.
    pub fn density_of_states(
        &self,
        bins: usize,
        options: &SolverOptions,
        mut watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<DensityOfStates> {
        tracked("density", options.threads, &mut watcher, |tracker| self.find_density(bins, options, tracker))
    }

    fn find_density(&self, bins: usize, options: &SolverOptions, tracker: &Tracker) -> Result<DensityOfStates> {
        require_bins(bins)?;
        self.require_masses()?;
        // Frequencies count in this unit until the end.
        let sorted = self.sorted()?;
        let unit = self.typical_frequency;
        let matrix = &sorted.matrix;
        let freedoms = sorted.width;
        let largest = sorted.largest;
        let uniform_move = |axis: usize| -> Vec<f64> {
            let entry =
                |row: usize| if row % freedoms == axis { self.masses[sorted.source_row(row)].sqrt() } else { 0.0 };
            (0..matrix.size()).map(entry).collect()
        };
        let zero_modes =
            NullSpace::new(matrix, freedoms, ZERO * largest, (0..self.backbone.space.dim).map(uniform_move));
        let terms = self.terms_to_resolve_onset(largest.sqrt());
        let expand = |processor| Expansion::new((matrix, &zero_modes), freedoms, largest, terms, processor, tracker);
        let (expansion, backend) = options.multiply(self.grains.len(), tracker, expand)?;
        let width = 1.01 * largest.sqrt() / bins as f64;
        let at_edge = |edge: usize, terms: usize| {
            let eigenvalue = if edge == 0 {
                f64::MIN
            } else if edge == bins {
                f64::MAX / 4.0
            } else {
                (edge as f64 * width).powi(2)
            };
            expansion.shares_below(eigenvalue, terms)
        };
        let mut density = Vec::new();
        let mut error = Vec::new();
        let at_both_resolutions = |edge: usize| [terms, terms / 2].map(|terms| at_edge(edge, terms));
        let mut below = at_both_resolutions(0);
        for bin in 0..bins {
            let above = at_both_resolutions(bin + 1);
            let [samples, coarse]: [Vec<f64>; 2] =
                [0, 1].map(|level| above[level].iter().zip(&below[level]).map(|(high, low)| high - low).collect());
            below = above;
            let share = mean(&samples).max(0.0);
            let sampling = samples.iter().map(|sample| (sample - share).powi(2)).sum::<f64>()
                / (samples.len() * (samples.len() - 1)) as f64;
            // Halving the resolution shows how much leaks past the edges; and a mode on an edge may fall either way.
            let resolution = (mean(&coarse) - share).powi(2) + (matrix.size() as f64).powi(-2);
            density.push(share / (width * unit));
            error.push((sampling + resolution).sqrt() / (width * unit));
        }

        let between = |low: f64, high: f64| {
            let [below_low, below_high] = [low, high].map(|omega| mean(&expansion.shares_below(omega * omega, terms)));
            (below_high - below_low) / (high - low)
        };
        let [start, end] = PLATEAU;
        let plateau = between(start, end);
        // Twice the width of the kernel.
        let finest = PI * largest.sqrt() / terms as f64;
        let curve: Vec<(f64, f64)> = std::iter::successors(Some(end), |omega| Some(omega / SEARCH_RATIO))
            .take_while(|&omega| omega > finest)
            .map(|omega| (omega, between(omega / SEARCH_RATIO, omega * SEARCH_RATIO) - plateau / 2.0))
            .collect();
        let crossing = curve.windows(2).find(|pair| pair[0].1 > 0.0 && pair[1].1 <= 0.0);
        let omega_star = crossing.map(|pair| (pair[1].0 * pair[0].1 - pair[0].0 * pair[1].1) / (pair[0].1 - pair[1].1));
        Ok(DensityOfStates {
            omega: (0..bins).map(|bin| (bin as f64 + 0.5) * width * unit).collect(),
            density,
            error,
            n_zero: zero_modes.dimension(),
            plateau: plateau / unit,
            omega_star: omega_star.map(|omega| omega * unit),
            backend,
        })
    }
}
