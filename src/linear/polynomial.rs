//! An approximate inverse that needs only products: Chebyshev's iteration on the matrix scaled by its diagonal.
//!
//! The polynomial is positive below the top of the spectrum, so it preconditions a singular or an indefinite matrix
//! too.

use faer::{ColRef, MatMut};
use rayon::prelude::*;

use super::recurrence::{Bundle, LANES, Lanes, Processor, Recurrence, Step};
use super::{SparseMatrix, unconverged};
use crate::error::{Result, problem};
use crate::message::{Key, message};
use crate::support::tracker::Tracker;

/// Lanczos's estimate of the largest eigenvalue lies below it.
const MARGIN: f64 = 1.02;
/// The polynomial inverts eigenvalues down to (REACH/degree)² of the largest.
const REACH: f64 = 1.0;
/// The degree that follows the modes sought, over √(largest/theirs).
const DEGREE_PER_ROOT: f64 = 1.5;
/// The least and the most for that degree.
const DEGREES: [f64; 2] = [16.0, 400.0];
/// A column that grows this many times more than a zero mode would has met a negative eigenvalue.
const MOST_GROWTH: f64 = 30.0;
/// The watcher is heard this often.
const STEPS_PER_CHECK: usize = 64;

pub(crate) struct Polynomial<'a> {
    recurrence: Box<dyn Recurrence>,
    /// S, such that the diagonal of S A S averages 1 on each node.
    scales: Vec<f64>,
    /// Above the spectrum of S A S.
    top: f64,
    degree: usize,
    /// Falls when negative eigenvalues would swamp the rest.
    highest_degree: usize,
    /// Products so far.
    pub steps: usize,
    tracker: &'a Tracker<'a>,
}

impl<'a> Polynomial<'a> {
    pub fn new(matrix: &SparseMatrix, width: usize, processor: Processor, tracker: &'a Tracker<'a>) -> Result<Self> {
        let diagonal = |row: usize| matrix.row(row).find(|entry| entry.0 == row).map_or(0.0, |entry| entry.1.abs());
        let scale = |node: usize| {
            let mean = (node * width..(node + 1) * width).map(diagonal).sum::<f64>() / width as f64;
            std::iter::repeat_n(if mean > 0.0 { mean.sqrt().recip() } else { 1.0 }, width)
        };
        let scales: Vec<f64> = (0..matrix.size() / width).flat_map(scale).collect();
        Ok(Self {
            recurrence: processor.load(matrix, width, &scales)?,
            top: MARGIN * matrix.largest_scaled_eigenvalue(&scales),
            // Enough for the products to outweigh the host's share of an iteration.
            degree: if matches!(processor, Processor::Gpu(choice) if choice.is_hardware()) { 256 } else { 64 },
            highest_degree: usize::MAX,
            steps: 0,
            scales,
            tracker,
        })
    }

    pub fn degree(&self) -> usize {
        self.degree.min(self.highest_degree)
    }

    /// Sets the degree that inverts the matrix down to this approximate eigenpair.
    pub fn aim_at(&mut self, value: f64, unit_vector: ColRef<f64>) {
        let diagonal: f64 = unit_vector.iter().zip(&self.scales).map(|(x, scale)| (x / scale).powi(2)).sum();
        let root = (self.top * diagonal / value.abs()).sqrt();
        self.degree = (DEGREE_PER_ROOT * root).clamp(DEGREES[0], DEGREES[1]).max(1.0) as usize;
    }

    /// Replaces each column by a positive multiple of about A⁻¹ times it.
    pub fn apply(&mut self, columns: MatMut<f64>) -> Result<()> {
        let scaled_norm = |column: ColRef<f64>| {
            let norm = column.iter().zip(&self.scales).map(|(x, scale)| (x * scale).powi(2)).sum::<f64>().sqrt();
            if norm > 0.0 { norm } else { 1.0 }
        };
        let norms: Vec<f64> = columns.as_ref().par_col_iter().map(scaled_norm).collect();
        let results = loop {
            self.recurrence.start(to_bundles(columns.as_ref(), &self.scales, &norms))?;
            let steps = self.iteration();
            for batch in steps.chunks(STEPS_PER_CHECK) {
                self.tracker.check(self.steps)?;
                self.recurrence.advance(batch)?;
                self.steps += batch.len();
            }
            let results = self.recurrence.finish()?;
            let most = MOST_GROWTH * self.degree().pow(2) as f64;
            if results.par_iter().all(|bundle| squares(bundle).iter().all(|&square| square <= most * most)) {
                break results;
            } else if self.degree() == 1 {
                return Err(unconverged(
                    self.steps,
                    problem!("the iterative solver broke down", message!("try ", Key("method").set_to("direct"))),
                ));
            }
            self.highest_degree = self.degree() / 2;
        };
        let scales = &self.scales;
        columns.par_row_chunks_mut(ROWS_PER_TASK).enumerate().for_each(|(task, mut part)| {
            let first = task * ROWS_PER_TASK;
            for (column, norm) in norms.iter().enumerate() {
                let rows = results[column / LANES][first..].iter().zip(&scales[first..]);
                for (result, (lanes, scale)) in part.as_mut().col_mut(column).iter_mut().zip(rows) {
                    *result = f64::from(lanes.0[column % LANES]) * scale * norm;
                }
            }
        });
        Ok(())
    }

    /// For S A S x = c b with c the centre of the range, so that the first iterate is b itself.
    fn iteration(&self) -> Vec<Step> {
        let bottom = self.top * (REACH / self.degree() as f64).powi(2).min(0.25);
        let centre = (self.top + bottom) / 2.0;
        let half_width = (self.top - bottom) / 2.0;
        let mut ratio = half_width / centre;
        let step = |_| {
            let next_ratio = (2.0 * centre / half_width - ratio).recip();
            let current = (1.0 + ratio * next_ratio) as f32;
            let gain = 2.0 * next_ratio / half_width;
            ratio = next_ratio;
            // `current` and `previous` must add up to exactly 1, or the lowest eigenvalues would shift.
            Step { product: -gain as f32, current, previous: 1.0 - current, source: (gain * centre) as f32 }
        };
        (1..self.degree()).map(step).collect()
    }
}

const ROWS_PER_TASK: usize = 1024;

fn to_bundles(columns: faer::MatRef<f64>, scales: &[f64], norms: &[f64]) -> Vec<Bundle> {
    let bundle = |(place, norms): (usize, &[f64])| {
        let mut rows = vec![Lanes([0.0; LANES]); scales.len()];
        rows.par_chunks_mut(ROWS_PER_TASK).enumerate().for_each(|(task, rows)| {
            for (lane, norm) in norms.iter().enumerate() {
                let column = columns.col(place * LANES + lane);
                let factor = norm.recip();
                for (row, lanes) in (task * ROWS_PER_TASK..).zip(rows.iter_mut()) {
                    lanes.0[lane] = (column[row] * scales[row] * factor) as f32;
                }
            }
        });
        rows
    };
    norms.chunks(LANES).enumerate().map(bundle).collect()
}

fn squares(bundle: &Bundle) -> [f64; LANES] {
    bundle
        .iter()
        .fold([0.0; LANES], |sums, row| std::array::from_fn(|lane| sums[lane] + f64::from(row.0[lane]).powi(2)))
}
