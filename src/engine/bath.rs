//! The heat bath of `anneal`; `shaders/step/bath.wgsl` is the twin of its noise.

use super::FORCE_GAIN;
use super::conjugate::Update;

/// The bits of a grain's hash that make one component of its noise.
pub(super) const NOISE_BITS: u32 = 10;

/// Langevin dynamics as the minimiser's update: d ← momentum d + M⁻¹F + noise, then x ← x + step d.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bath {
    pub temperature: f64,
    /// The square of the time step.
    pub step: f64,
    /// The share of its velocity that a grain keeps in one step.
    pub momentum: f64,
    /// With the step's number and a grain's place, it fixes the noise.
    pub seed: u32,
}

impl Bath {
    pub(super) fn update(&self) -> Update {
        let variance = self.temperature * (1.0 - self.momentum.powi(2)) / self.step;
        Update {
            alpha: 1.0,
            rewind: 0.0,
            steer: 1.0,
            beta: self.momentum as f32,
            step: self.step as f32 / FORCE_GAIN,
            // A uniform number of unit range has a variance of 1/12.
            noise: (12.0 * variance).sqrt() as f32 * FORCE_GAIN,
        }
    }

    /// What all grains' noise shares in this step.
    pub(super) fn key(&self, step: u64) -> u32 {
        hash(self.seed.wrapping_add(hash(step as u32)))
    }
}

/// Wellons's lowbias32.
#[inline(always)]
pub(super) fn hash(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}

/// One component of the noise from a grain's hash, uniform between −1/2 and 1/2. The momentum sums hundreds of these,
/// so velocities are Gaussian all the same.
#[inline(always)]
pub(super) fn noise(hash: u32, axis: usize) -> f32 {
    let levels = 1u32 << NOISE_BITS;
    ((hash >> (NOISE_BITS * axis as u32) & (levels - 1)) as f32 + 0.5) / levels as f32 - 0.5
}
