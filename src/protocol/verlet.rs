//! GranE's frictionless compression: shrink the box in jumps, and let damped dynamics settle between them.

use serde::{Deserialize, Serialize};

use super::{Action, BATCH, Plan, RIGID_STRAIN};
use crate::engine::{Dynamics, Reading};

/// Kinetic energies per grain that count as rest, below and above the target.
const CALM: f64 = 1e-10;
const AT_REST: f64 = 1e-12;
/// A longer wait counts as rest too: under fixed drag the softest modes of a large packing need millions of steps.
const LONGEST_WAIT: u32 = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verlet {
    pub dynamics: Dynamics,
    slow: bool,
    /// Steps since the last scaling.
    waited: u32,
}

impl Verlet {
    pub fn new(dynamics: Dynamics) -> Self {
        Self { dynamics, slow: false, waited: 0 }
    }

    pub fn phase(&self) -> &'static str {
        if self.slow { "slow" } else { "fast" }
    }

    /// `None` when the packing is at rest above the target, and ready to land.
    pub fn decide(&mut self, plan: &Plan, reading: &Reading) -> Option<Action> {
        self.waited += BATCH;
        // The slow phase undoes an expansion of 1% in steps of this overlap. The landing goes the rest of the way.
        let overlap = plan.overlap_scale().max(RIGID_STRAIN);
        let ratio = plan.overlap_ratio(reading) * (plan.overlap_scale() / overlap);
        let below =
            |energy: f64| reading.kinetic_energy < energy * reading.grains as f64 || self.waited >= LONGEST_WAIT;
        let scale = if ratio < 0.02 || (ratio < 1.0 && below(CALM)) {
            1.0 - if self.slow { overlap.min(0.005) } else { 0.01 }
        } else if ratio < 1.0 || !below(AT_REST) {
            return Some(Action::Continue);
        } else if self.slow {
            return None;
        } else {
            self.slow = true;
            1.01
        };
        self.waited = 0;
        Some(Action::Scale(scale))
    }
}
