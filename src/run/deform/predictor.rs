//! Most increments are elastic, and move the grains as the last one did. Starting from there saves a tenth of the
//! steps.

use crate::analysis::compare::Comparison;
use crate::model::space::{Vector, to_f32, to_f64};
use crate::run::checkpoint::Prediction;

/// Two increments are alike if the cosine between their motions is above this.
const ALIKE: f64 = 0.8;
/// Their sizes must also be within this factor.
const SIZE_RATIO: f64 = 2.0;
/// In reduced units. A grain that moved farther was not held by its contacts.
const LONGEST_NUDGE: f64 = 0.05;

impl Prediction {
    /// `strain_length` is the increment's strain times the unit of length.
    pub fn learn(&mut self, change: &Comparison, strain_length: f64) {
        let rate = |(&moved, &is_held): (&[f64; 3], &bool)| Vector::from(moved) * (f64::from(is_held) / strain_length);
        let rates: Vec<Vector> = change.nonaffine.iter().zip(&change.backbone).map(rate).collect();
        let [mut product, mut old_squares, mut squares] = [0.0; 3];
        for (old, new) in self.rates.iter().copied().map(to_f64).zip(&rates) {
            product += old.dot(new);
            old_squares += old.norm_squared();
            squares += new.norm_squared();
        }
        let is_as_large = (squares / old_squares).ln().abs() < 2.0 * SIZE_RATIO.ln();
        self.is_trusted = is_as_large && product > ALIKE * (old_squares * squares).sqrt();
        self.rates = rates.iter().map(to_f32).collect();
    }

    /// For an increment of this strain; none if there is no telling.
    pub fn nudges(&self, strain: f64) -> Vec<[f32; 3]> {
        let nudge = |&rate: &[f32; 3]| to_f32(&(to_f64(rate) * strain).cap_magnitude(LONGEST_NUDGE));
        if self.is_trusted { self.rates.iter().map(nudge).collect() } else { Vec::new() }
    }
}
