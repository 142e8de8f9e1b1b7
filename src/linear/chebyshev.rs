//! Counts eigenvalues without finding them: the kernel polynomial method, with Jackson's kernel.

use std::f64::consts::PI;

use super::null_space::NullSpace;
use super::recurrence::{Bundle, LANES, Lanes, Processor, Recurrence, Step};
use super::{SparseMatrix, random_signs, unconverged};
use crate::error::{Result, problem};
use crate::support::memory;
use crate::support::tracker::Tracker;

/// The bounds are tested, and the watcher is heard, this often.
const STEPS_PER_BATCH: usize = 64;

/// The Chebyshev moments of the spectrum, as several random vectors see it.
pub(crate) struct Expansion {
    low: f64,
    high: f64,
    samples: Vec<Vec<f64>>,
}

impl Expansion {
    /// An even number of `terms`, which resolve about π/terms of the range of angles.
    pub fn new(
        (matrix, left_out): (&SparseMatrix, &NullSpace),
        width: usize,
        largest: f64,
        terms: usize,
        processor: Processor,
        tracker: &Tracker,
    ) -> Result<Self> {
        // A larger matrix averages over more of its own entries.
        let bundles = (200_000 / matrix.size()).clamp(2, 16).div_ceil(2);
        memory::require(processor.bytes(matrix, bundles * LANES), "the density of states", |_| {
            "use fewer grains".into()
        })?;
        let mut recurrence = processor.load(matrix, width, &vec![largest.sqrt().recip(); matrix.size()])?;
        // Resolution is finest near the ends of the range, so it starts tight and widens only for negative eigenvalues.
        let tightest = (terms as f64).powi(-2).max(1e-7);
        for (attempt, depth) in (1..).zip([tightest, 1e-5, 1e-4, 3e-3, 0.1, 3.0, 100.0]) {
            let low = -depth;
            let high = 1.0 + 0.02 * f64::from(attempt);
            // The polynomials' argument is (centre − A)/half_width, so that angles rise with eigenvalues.
            let product = (-4.0 / (high - low)) as f32;
            let current = (2.0 * (high + low) / (high - low)) as f32;
            recurrence.start(
                (0..bundles as u64).map(|seed| left_out.removed_from(random_bundle(matrix.size(), seed))).collect(),
            )?;
            let step = Step { product, current, previous: -1.0, source: 0.0 };
            if let Some(samples) = moments(&mut *recurrence, step, matrix.size(), terms, tracker)? {
                // The range that the rounded factors stand for.
                let [low, high] = [2.0, -2.0].map(|end| largest * (end - f64::from(current)) / f64::from(product));
                return Ok(Self { low, high, samples });
            }
        }
        Err(unconverged(terms, problem!("the spectrum has no bounds that hold", "`relax` the packing")))
    }

    fn angle(&self, eigenvalue: f64) -> f64 {
        ((self.high + self.low - 2.0 * eigenvalue) / (self.high - self.low)).clamp(-1.0, 1.0).acos()
    }

    /// Each sample's estimate of the share of eigenvalues below `eigenvalue`, from the first `terms` moments.
    pub fn shares_below(&self, eigenvalue: f64, terms: usize) -> Vec<f64> {
        let angle = self.angle(eigenvalue);
        let step = PI / (terms + 1) as f64;
        let weights: Vec<f64> = (1..terms)
            .map(|order| {
                let (sine, cosine) = (step * order as f64).sin_cos();
                let jackson = ((terms - order + 1) as f64 * cosine + sine / step.tan()) / (terms + 1) as f64;
                2.0 * jackson * (angle * order as f64).sin() / order as f64
            })
            .collect();
        let share = |moments: &Vec<f64>| {
            (angle * moments[0] + weights.iter().zip(&moments[1..]).map(|(a, b)| a * b).sum::<f64>()) / PI
        };
        self.samples.iter().map(share).collect()
    }
}

fn random_bundle(size: usize, seed: u64) -> Bundle {
    let mut sign = random_signs(seed);
    (0..size).map(|_| Lanes(std::array::from_fn(|_| sign() as f32))).collect()
}

/// `None` if an eigenvalue lies outside the range, where the polynomials grow without bound.
fn moments(
    recurrence: &mut dyn Recurrence,
    step: Step,
    size: usize,
    terms: usize,
    tracker: &Tracker,
) -> Result<Option<Vec<Vec<f64>>>> {
    let mut steps = vec![step; terms / 2];
    steps[0] = Step { product: step.product / 2.0, current: step.current / 2.0, ..step };
    let mut samples: Vec<Vec<f64>> = Vec::new();
    for (done, batch) in (0..).step_by(STEPS_PER_BATCH).zip(steps.chunks(STEPS_PER_BATCH)) {
        tracker.report(done as f64 / steps.len() as f64, done)?;
        let bundles = recurrence.advance_measuring(batch)?;
        samples.resize(bundles.len() * LANES, Vec::new());
        for (sample, moments) in samples.iter_mut().enumerate() {
            for overlaps in &bundles[sample / LANES] {
                // Products of polynomials give two moments for each multiplication.
                let [square, product] = overlaps.map(|lanes| lanes[sample % LANES] / size as f64);
                if square.is_nan() || square > 1.001 {
                    return Ok(None);
                }
                let later = |&[zeroth, first]: &[f64; 2]| [2.0 * square - zeroth, 2.0 * product - first];
                let next = moments.first_chunk().map_or([square, product], later);
                moments.extend(next);
            }
        }
    }
    Ok(Some(samples))
}
