//! The quench: minimises U + pV down a ladder of pressures, lands on the target, and finishes in a frozen box.

use super::conditions::{FINISHED_MISS, ON_TARGET};
use super::{Action, Plan};
use crate::engine::{Minimisation, Thermo};

/// The overlap scale P/D at which the descent starts.
pub(super) const TOP_OF_DESCENT: f64 = 0.01;
/// The ratio of the overlaps at two rungs of the descent.
const RUNG: f64 = 1.5;
/// Below this overlap scale few contacts change, but a state that is out of balance takes ever more steps to mend. So
/// every route to a lower pressure passes it, and then balances on each rung.
pub(super) const RIGID_OVERLAP: f64 = 1e-4;
/// The ratio of the overlaps at two of those rungs.
const RIGID_RUNG: f64 = 10.0;
/// A large packing spends most steps on avalanches at its last, lowest pressure. Going down to this overlap scale and
/// back to the top a few times works many of them off where they are quick.
const TURNING_POINT: f64 = 0.003;
/// It does so once from this many grains on, and once more for each doubling.
const FEWEST_GRAINS_TO_RETURN: usize = 5000;
/// The most returns to the top.
const MOST_RETURNS: u32 = 4;
/// The typical residual below which the box is freed.
const UNTANGLED: f64 = 1e-2;
/// The typical residual below which the descent takes its next rung.
const RUNG_DONE: f64 = 1e-2;
/// The f32 sum of the virial is too rough to steer the box beyond this.
const FREEZE: f64 = 1e-5;
/// A rearrangement this large in the frozen box may have left independent sides with unequal stresses.
const THAW: f64 = 1e-4;
/// A miss in overlap may be the box's own lag. So p is corrected only at a typical residual below this share of it.
const LAG_SHARE: f64 = 0.3;
/// The typical residual must also be below this.
const STEADY: f64 = 0.03;
/// The largest factor on the overlaps in one correction.
const LARGEST_CORRECTION: f64 = 2.0;
/// The corrections get gentler after each so many overshoots.
const OVERSHOOTS_PER_SOFTENING: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    /// The box is held while the overlaps of the random start dissolve, or they would blow it up.
    Untangle,
    Press,
    Frozen,
}

#[derive(Clone, Debug)]
pub(crate) struct Quench {
    pub minimisation: Minimisation,
    pub phase: Phase,
    /// The overlaps of the current rung over those of the target.
    pub excess: f64,
    /// How often the descent has gone back to the top.
    pub returns: u32,
    /// Whether the last correction of p was from above the target, and how often that has changed.
    pub was_above: bool,
    pub overshoots: u32,
    /// Below this volume the grains have collapsed on a rigid rung. It is 0 on the others.
    pub collapsed_volume: f64,
}

impl Quench {
    pub fn from_random(plan: &Plan, descent: bool) -> Self {
        let excess = if descent { TOP_OF_DESCENT } else { RIGID_OVERLAP };
        let excess = (excess / plan.overlap_scale()).max(1.0);
        Self::new(plan, Phase::Untangle, excess)
    }

    pub fn from_given(plan: &Plan) -> Self {
        Self::new(plan, if plan.conditions.target.is_some() { Phase::Press } else { Phase::Frozen }, 1.0)
    }

    /// For a state that is jammed at about this overlap scale.
    pub fn from_above(plan: &Plan, overlap_scale: f64) -> Self {
        Self::new(plan, Phase::Press, overlap_scale / plan.overlap_scale())
    }

    /// The same, for a state whose masses stand for its grains' stiffnesses.
    pub fn preconditioned(plan: &Plan) -> Self {
        let mut quench = Self::from_given(plan);
        quench.minimisation.preconditioned = true;
        quench
    }

    /// For a state that has been under about this pressure.
    pub fn under_load(plan: &Plan, pressure: f64) -> Self {
        let mut quench = Self::preconditioned(plan);
        quench.minimisation.pressure = pressure;
        quench
    }

    fn new(plan: &Plan, phase: Phase, excess: f64) -> Self {
        let pressure = plan.virial_pressure() * excess.powf(plan.model.law.exponent());
        let minimisation = plan.conditions.minimisation(pressure);
        let mut quench =
            Self { minimisation, phase, excess, returns: 0, was_above: false, overshoots: 0, collapsed_volume: 0.0 };
        quench.enter(plan, phase);
        quench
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
        plan.conditions.free_box(&mut self.minimisation, phase == Phase::Press);
        self.minimisation.restart = true;
    }

    fn multiply_overlaps(&mut self, plan: &Plan, factor: f64) {
        self.minimisation.pressure *= factor.powf(plan.model.law.exponent());
        self.minimisation.restart = true;
    }

    /// Takes p to be in proportion to the force at the typical overlap. Where P is far steeper than that, the
    /// correction overshoots, and so is made ever gentler.
    fn correct(&mut self, plan: &Plan, ratio: f64) {
        self.overshoots += u32::from(self.was_above != (ratio > 1.0));
        self.was_above = ratio > 1.0;
        let gain = f64::from(1 + self.overshoots / OVERSHOOTS_PER_SOFTENING).recip();
        self.multiply_overlaps(plan, ratio.recip().powf(gain).clamp(LARGEST_CORRECTION.recip(), LARGEST_CORRECTION));
    }

    fn is_rigid(&self, plan: &Plan) -> bool {
        plan.overlap_scale() < RIGID_OVERLAP && self.excess * plan.overlap_scale() < RUNG * RIGID_OVERLAP
    }

    fn next_rung(&mut self, plan: &Plan, grains: usize) -> f64 {
        let wanted_returns = (grains / FEWEST_GRAINS_TO_RETURN).checked_ilog2().map_or(0, |doublings| doublings + 1);
        if self.excess * plan.overlap_scale() <= TURNING_POINT && self.returns < wanted_returns.min(MOST_RETURNS) {
            self.returns += 1;
            return TOP_OF_DESCENT / plan.overlap_scale();
        }
        (self.excess / if self.is_rigid(plan) { RIGID_RUNG } else { RUNG }).max(1.0)
    }

    /// From a rung whose overlaps are `ratio` times what they should be.
    fn step_to(&mut self, plan: &Plan, excess: f64, ratio: f64) {
        self.multiply_overlaps(plan, excess / (ratio * self.excess));
        self.excess = excess;
    }

    pub fn decide(&mut self, plan: &Plan, thermo: &Thermo) -> Action {
        self.minimisation.restart = false;
        let typical = thermo.typical_residual();
        let ratio = plan.conditions.overlap_ratio(thermo) / self.excess;
        let is_steady = typical < (LAG_SHARE * (ratio - 1.0).abs()).min(STEADY);
        let is_off_pressure = plan.conditions.pressure_miss(thermo) > ON_TARGET;
        let miss = plan.conditions.miss(thermo);
        let has_rearranged = plan.conditions.independent_sides && typical > THAW;
        let rung_done = if self.is_rigid(plan) { FREEZE } else { RUNG_DONE };
        match self.phase {
            Phase::Untangle if ratio < 1.0 || typical < UNTANGLED => self.enter(plan, Phase::Press),
            // A contact that is soft beside the others holds up a nearly rigid packing for very many steps.
            Phase::Press if self.is_rigid(plan) && !self.minimisation.preconditioned => {
                self.minimisation.preconditioned = true;
                self.minimisation.restart = true;
                return Action::ScaleMasses;
            }
            // They find their new places far sooner under more pressure.
            Phase::Press if thermo.space.volume() < self.collapsed_volume => {
                self.collapsed_volume = 0.0;
                self.step_to(plan, RIGID_OVERLAP / plan.overlap_scale(), 1.0);
            }
            Phase::Press if self.excess > 1.0 && typical >= rung_done => {}
            Phase::Press if self.excess > 1.0 => {
                if self.is_rigid(plan) {
                    self.collapsed_volume = thermo.space.volume() * (1.0 - self.excess * plan.overlap_scale());
                }
                let excess = self.next_rung(plan, thermo.grains);
                self.step_to(plan, excess, ratio);
            }
            Phase::Press if is_off_pressure && is_steady => self.correct(plan, ratio),
            Phase::Press if miss <= ON_TARGET && typical < FREEZE => self.enter(plan, Phase::Frozen),
            Phase::Frozen if miss >= FINISHED_MISS || has_rearranged => self.enter(plan, Phase::Press),
            _ => {}
        }
        Action::Continue
    }
}
