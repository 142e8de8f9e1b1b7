//! The relaxer: minimises U + pV down a ladder of pressures, lands on the target, and finishes in a frozen box.

use serde::{Deserialize, Serialize};

use super::{Action, Plan};
use crate::engine::{Descent, Reading};

/// The overlap scale at which the descent starts, and the ratio between its rungs.
const TOP_OF_DESCENT: f64 = 0.01;
const RUNG: f64 = 1.5;
/// A large packing spends most steps on avalanches at its last, lowest pressure. Going down to this overlap scale and
/// back to the top a few times works many of them off where they are quick.
const TURNING_POINT: f64 = 0.003;
/// It does so once from this many grains on, and once more for each doubling.
const FEWEST_GRAINS_TO_RETURN: usize = 5000;
const MOST_RETURNS: u32 = 4;
/// Typical residuals at which the schedule moves on.
const UNTANGLED: f64 = 1e-2;
const RUNG_DONE: f64 = 1e-2;
/// The f32 sum of the virial is too rough to steer the box beyond this.
const FREEZE: f64 = 1e-5;
/// A rearrangement this large in the frozen box may have left independent sides with unequal stresses.
const THAW: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// The box is held while the overlaps of the random start dissolve, or they would blow it up.
    Untangle,
    Press,
    Frozen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Landing {
    pub descent: Descent,
    phase: Phase,
    /// The overlaps of the current rung over those of the target.
    excess: f64,
    /// How often the descent has gone back to the top.
    returns: u32,
}

impl Landing {
    pub fn from_random(plan: &Plan, descent: bool) -> Self {
        let excess = if descent { (TOP_OF_DESCENT / plan.overlap_scale()).max(1.0) } else { 1.0 };
        Self::new(plan, Phase::Untangle, excess)
    }

    pub fn from_given(plan: &Plan) -> Self {
        Self::new(plan, if plan.target.is_some() { Phase::Press } else { Phase::Frozen }, 1.0)
    }

    fn new(plan: &Plan, phase: Phase, excess: f64) -> Self {
        let pressure = plan.virial_pressure() * excess.powf(plan.model.law.exponent());
        let descent = Descent { pressure, independent: plan.independent_sides, ..Descent::default() };
        let mut landing = Self { descent, phase, excess, returns: 0 };
        landing.enter(plan, phase);
        landing
    }

    pub fn phase(&self) -> &'static str {
        match self.phase {
            Phase::Untangle => "untangle",
            Phase::Press if self.excess > 1.0 => "descend",
            Phase::Press => "land",
            Phase::Frozen => "frozen",
        }
    }

    fn enter(&mut self, plan: &Plan, phase: Phase) {
        self.phase = phase;
        self.descent.free_axes = if phase == Phase::Press { plan.free_axes } else { [false; 3] };
        self.descent.restart = true;
    }

    fn multiply_overlaps(&mut self, plan: &Plan, factor: f64) {
        self.descent.pressure *= factor.powf(plan.model.law.exponent());
        self.descent.restart = true;
    }

    fn next_rung(&mut self, plan: &Plan, grains: usize) -> f64 {
        let wanted_returns = (grains / FEWEST_GRAINS_TO_RETURN).checked_ilog2().map_or(0, |doublings| doublings + 1);
        if self.excess * plan.overlap_scale() <= TURNING_POINT && self.returns < wanted_returns.min(MOST_RETURNS) {
            self.returns += 1;
            return TOP_OF_DESCENT / plan.overlap_scale();
        }
        (self.excess / RUNG).max(1.0)
    }

    pub fn decide(&mut self, plan: &Plan, reading: &Reading) -> Action {
        self.descent.restart = false;
        let typical = reading.typical_residual();
        let ratio = plan.overlap_ratio(reading) / self.excess;
        let (miss, stress_miss) = (plan.miss(reading), plan.stress_miss(reading));
        match self.phase {
            Phase::Untangle if ratio < 1.0 || typical < UNTANGLED => self.enter(plan, Phase::Press),
            Phase::Press if self.excess > 1.0 && typical >= RUNG_DONE => {}
            Phase::Press if self.excess > 1.0 => {
                let excess = self.next_rung(plan, reading.grains);
                self.multiply_overlaps(plan, excess / (ratio * self.excess));
                self.excess = excess;
            }
            // Until the forces balance to about the miss, the miss may be the box's own lag.
            Phase::Press if miss > 0.5 && typical < (0.3 * (ratio - 1.0).abs()).min(0.03) => {
                self.multiply_overlaps(plan, ratio.recip().clamp(0.5, 2.0));
            }
            Phase::Press if miss.max(stress_miss) <= 0.5 && typical < FREEZE => self.enter(plan, Phase::Frozen),
            Phase::Frozen if miss.max(stress_miss) >= 0.9 || (plan.independent_sides && typical > THAW) => {
                self.enter(plan, Phase::Press)
            }
            _ => {}
        }
        Action::Continue
    }
}
