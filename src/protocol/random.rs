//! Random numbers that depend on the seed alone.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// ChaCha's stream is fixed for ever, but `rand`'s distributions may change between versions, so these are our own.
#[derive(Clone)]
pub(crate) struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// In [0, 1).
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// `count` different numbers below `range`, in ascending order.
    pub fn sample(&mut self, range: usize, count: usize) -> Vec<usize> {
        let mut chosen = Vec::with_capacity(count);
        for candidate in 0..range {
            if self.uniform() * ((range - candidate) as f64) < (count - chosen.len()) as f64 {
                chosen.push(candidate);
            }
        }
        chosen
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, (self.uniform() * (last + 1) as f64) as usize);
        }
    }
}
