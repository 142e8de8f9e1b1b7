//! Kinetic damping.

use super::BATCH;
use super::servo::LOCKED;
use crate::engine::Thermo;

/// The brake acts once the kinetic energy has fallen to this share of its peak.
const PAST_PEAK: f64 = 0.5;
/// It slows the grains by e to this power.
const BRAKING: f64 = 3.0;
/// A grain that spins or flies freely hides every peak. So it rests for at most so many batches.
const LONGEST_REST: u32 = 500;

/// Kinetic damping: stops the grains when their kinetic energy has passed a peak. That damps each swinging mode in
/// turn, whatever its frequency, and does not hinder one that creeps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Brake {
    pub peak_energy: f64,
    pub batches_since: u32,
    /// The rate in this batch.
    pub now: f64,
}

impl Brake {
    /// Per step, for the next batch.
    pub fn rate(&mut self, thermo: &Thermo) -> f64 {
        self.batches_since += 1;
        let energy = thermo.kinetic_energy;
        self.peak_energy = if self.batches_since == 1 { energy } else { self.peak_energy.max(energy) };
        let is_due = energy < PAST_PEAK * self.peak_energy;
        let is_overdue = self.batches_since > LONGEST_REST;
        // Grains that still flow would only be held up.
        if (is_due || is_overdue) && thermo.typical_residual() < LOCKED {
            self.batches_since = 0;
            return BRAKING / f64::from(BATCH);
        }
        0.0
    }
}
