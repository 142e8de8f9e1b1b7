//! Linear algebra on symmetric matrices, with no knowledge of grains.

pub(crate) mod chebyshev;
pub(crate) mod dense;
pub(crate) mod dissection;
pub(crate) mod factor;
pub(crate) mod frontal;
pub(crate) mod lowest;
pub(crate) mod null_space;
pub(crate) mod polynomial;
pub(crate) mod recurrence;
pub(crate) mod response;
mod sparse;
#[cfg(test)]
mod tests;

pub use sparse::SparseMatrix;

use rand::{RngExt, SeedableRng};

use crate::error::{Error, Problem};

fn unconverged(steps: usize, reason: Problem) -> Error {
    Error::NotConverged { steps: steps as u64, reason }
}

/// The same signs on every run.
fn random_signs(seed: u64) -> impl FnMut() -> f64 {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    move || if random.random() { 1.0 } else { -1.0 }
}
