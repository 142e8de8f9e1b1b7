//! The random forces of Langevin and Brownian dynamics. They depend on a seed, the grain and the step alone.

use super::bath::hash;

/// Its default does nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Thermostat {
    /// The range of each component of the random force, which is uniform about 0.
    pub noise: f64,
    /// Without inertia, the velocity per force. 0 keeps the inertia.
    pub mobility: f64,
    pub seed: u64,
    /// Added to the engine's count of steps, which starts anew at each load.
    pub step_offset: u64,
}

impl Thermostat {
    /// The noise that balances this drag at this temperature. A uniform number of unit range has a variance of 1/12.
    pub fn noise_at(temperature: f64, drag: f64, time_step: f64) -> f64 {
        (12.0 * 2.0 * temperature * drag / time_step).sqrt()
    }

    /// What all grains' noise shares in this step.
    pub(super) fn key(&self, step: u64) -> u32 {
        let words = [self.seed, step.wrapping_add(self.step_offset)]
            .into_iter()
            .flat_map(|count| [count as u32, (count >> 32) as u32]);
        // The constant keeps a key of zeros from the hash's fixed point.
        words.fold(0x9e37_79b9, |key: u32, word| hash(key.wrapping_add(hash(word))))
    }
}
