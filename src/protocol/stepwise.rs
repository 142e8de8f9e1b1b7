//! GranE's frictionless compression: shrink the box in jumps, and let damped dynamics settle between them.

use super::quench::RIGID_OVERLAP;
use super::{Action, BATCH, Plan};
use crate::engine::{Dynamics, Thermo};

/// The kinetic energy per grain, in K D², that counts as rest below the target.
const CALM: f64 = 1e-10;
/// The same above the target.
const AT_REST: f64 = 1e-12;
/// A longer wait counts as rest too: under fixed drag the softest modes of a large packing need millions of steps.
const LONGEST_WAIT: u32 = 2000;
/// Below this share of the target overlap, the box shrinks without a wait.
const LOOSE: f64 = 0.02;
/// The strain of a jump in the fast phase.
const JUMP: f64 = 0.01;
/// The most strain of a jump in the slow phase.
const LARGEST_SLOW_JUMP: f64 = 0.005;

#[derive(Clone, Debug)]
pub(crate) struct Stepwise {
    pub dynamics: Dynamics,
    pub slow: bool,
    /// Steps since the last scaling.
    pub waited: u32,
}

impl Stepwise {
    pub fn new(dynamics: Dynamics) -> Self {
        Self { dynamics, slow: false, waited: 0 }
    }

    pub fn phase(&self) -> &'static str {
        if self.slow { "slow" } else { "fast" }
    }

    /// `None` when the packing is at rest above the target, and ready to land.
    pub fn decide(&mut self, plan: &Plan, thermo: &Thermo) -> Option<Action> {
        self.waited += BATCH;
        // The slow phase undoes an expansion of 1% in steps of this overlap. The landing goes the rest of the way.
        let overlap = plan.overlap_scale().max(RIGID_OVERLAP);
        let ratio = plan.conditions.overlap_ratio(thermo) * (plan.overlap_scale() / overlap);
        let below = |energy: f64| thermo.kinetic_energy < energy * thermo.grains as f64 || self.waited >= LONGEST_WAIT;
        let scale = if ratio < LOOSE || (ratio < 1.0 && below(CALM)) {
            1.0 - if self.slow { overlap.min(LARGEST_SLOW_JUMP) } else { JUMP }
        } else if ratio < 1.0 || !below(AT_REST) {
            return Some(Action::Continue);
        } else if self.slow {
            return None;
        } else {
            self.slow = true;
            1.0 + JUMP
        };
        self.waited = 0;
        Some(Action::Scale(scale))
    }
}
