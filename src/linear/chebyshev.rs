//! Counts eigenvalues without finding them: the kernel polynomial method, with Jackson's kernel.

use std::f64::consts::PI;

use rayon::prelude::*;

use super::{SparseMatrix, random_signs, unconverged};
use crate::error::Result;

/// Random vectors that go through the matrix together.
const LANES: usize = 8;

/// The Chebyshev moments of the spectrum, as several random vectors see it.
pub(crate) struct Expansion {
    low: f64,
    high: f64,
    samples: Vec<Vec<f64>>,
}

impl Expansion {
    /// An even number of `terms`, which resolve about π/terms of the range of angles.
    pub fn new(matrix: &SparseMatrix, largest: f64, terms: usize) -> Result<Self> {
        // A larger matrix averages over more of its own entries.
        let groups = (200_000 / matrix.size()).clamp(2, 16) as u64;
        // Resolution is finest near the ends of the range, so it starts tight and widens only for negative eigenvalues.
        for (attempt, depth) in (1..).zip([1e-8, 1e-6, 1e-4, 3e-3, 0.1, 3.0, 100.0]) {
            let (low, high) = (-depth * largest, (1.0 + 0.02 * f64::from(attempt)) * largest);
            let groups: Option<Vec<_>> =
                (0..groups).into_par_iter().map(|seed| moments(matrix, low, high, terms, seed)).collect();
            if let Some(groups) = groups {
                return Ok(Self { low, high, samples: groups.into_iter().flatten().collect() });
            }
        }
        Err(unconverged(terms, "the spectrum has no bounds that hold; `relax` the packing"))
    }

    fn angle(&self, eigenvalue: f64) -> f64 {
        ((self.high + self.low - 2.0 * eigenvalue) / (self.high - self.low)).clamp(-1.0, 1.0).acos()
    }

    /// Each sample's estimate of the share of eigenvalues below `eigenvalue`, from the first `terms` moments.
    pub fn shares_below(&self, eigenvalue: f64, terms: usize) -> Vec<f64> {
        let (angle, step) = (self.angle(eigenvalue), PI / (terms + 1) as f64);
        let weights: Vec<f64> = (1..terms)
            .map(|order| {
                let (sine, cosine) = (step * order as f64).sin_cos();
                let jackson = ((terms - order + 1) as f64 * cosine + sine / step.tan()) / (terms + 1) as f64;
                2.0 * jackson * (angle * order as f64).sin() / order as f64
            })
            .collect();
        let share =
            |moments: &Vec<f64>| (angle + weights.iter().zip(&moments[1..]).map(|(a, b)| a * b).sum::<f64>()) / PI;
        self.samples.iter().map(share).collect()
    }
}

/// `None` if an eigenvalue lies outside the range, where the polynomials grow without bound.
fn moments(matrix: &SparseMatrix, low: f64, high: f64, terms: usize, seed: u64) -> Option<Vec<Vec<f64>>> {
    // The polynomials' argument is (centre − A)/half_width, so that angles rise with eigenvalues.
    let (centre, half_width, size) = ((high + low) / 2.0, (high - low) / 2.0, matrix.size() as f64);
    let mut sign = random_signs(seed);
    let mut current: Vec<[f64; LANES]> = (0..matrix.size()).map(|_| std::array::from_fn(|_| sign())).collect();
    let mut previous = vec![[0.0; LANES]; matrix.size()];
    let mut moments = vec![Vec::new(); LANES];
    for order in 0..terms / 2 {
        let scale = if order == 0 { 1.0 } else { 2.0 } / half_width;
        let (mut squares, mut products) = ([0.0; LANES], [0.0; LANES]);
        for (row, (next, own)) in previous.iter_mut().zip(&current).enumerate() {
            let mut sum = own.map(|value| centre * value);
            for (column, value) in matrix.row(row) {
                sum.iter_mut().zip(&current[column]).for_each(|(sum, other)| *sum -= value * other);
            }
            for lane in 0..LANES {
                next[lane] = scale * sum[lane] - next[lane];
                squares[lane] += own[lane] * own[lane];
                products[lane] += own[lane] * next[lane];
            }
        }
        std::mem::swap(&mut current, &mut previous);
        // Products of polynomials give two moments for each multiplication.
        for (lane, moments) in moments.iter_mut().enumerate() {
            let (square, product) = (squares[lane] / size, products[lane] / size);
            if square.is_nan() || square > 1.001 {
                return None;
            }
            moments.extend(if order == 0 { [1.0, product] } else { [2.0 * square - 1.0, 2.0 * product - moments[1]] });
        }
    }
    Some(moments)
}
