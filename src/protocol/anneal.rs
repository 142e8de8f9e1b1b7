//! The anneal: cools the grains from a little heat while the pressure comes down, and hands them to the quench.
//!
//! A quench spends most steps on a train of small rearrangements, each of which sets off the next. Heat empties their
//! barriers, all over the packing at once. More heat, longer cooling or less drag do not shorten what is left of it.
//! Times count in the inertial time of the typical grains at the target.

use super::quench::{Quench, RIGID_OVERLAP, TOP_OF_DESCENT};
use super::time_step::DEEPEST_OVER_TYPICAL;
use super::{BATCH, Plan};
use crate::engine::{Bath, Minimisation, Thermo};

/// From this size on it is faster than the quench, and so the default.
pub(crate) const ANNEAL_FROM_GRAINS: usize = 10_000;

/// Of conjugate gradients in a fixed box, which dissolve the deepest overlaps of the random start.
const UNTANGLING_BATCHES: u32 = 2;
/// The time step squared, times the highest frequency squared. Steps are stable up to 4.
const STEP: f64 = 3.0;
/// The *heat* is d T over Σ f δ per grain at the aim: the thermal share of that sum. It starts at this.
const FIRST_HEAT: f64 = 0.4;
/// The heat rises with the depth of the descent, to at most this.
const MOST_HEAT: f64 = 2.9;
/// The heat at which the noise is turned off.
const LAST_HEAT: f64 = 0.016;
/// The rates at which grains lose their velocity, while they cool and while they settle.
const DRAG_RATES: [f64; 2] = [0.26, 0.11];
/// The least for those, per step. Steps this long heat the grains by themselves, as contacts open and close.
const LEAST_DRAG: [f64; 2] = [0.005, 0.0025];
/// The times of the descent, of the cooling, and at most of the settling.
const TIMES: [f64; 3] = [30.0, 85.0, 400.0];
/// Spheres have longer trains, so their stages last so many times as long.
const SPHERES_TIME: f64 = 2.0;
/// Their drag over that of discs.
const SPHERES_DRAG: f64 = 0.75;
/// Below this strain more time at the target gains nothing.
const LOWEST_STRAIN: f64 = 1e-4;
/// The typical residual at which conjugate gradients take over.
const SETTLED: f64 = 5e-4;
/// p is corrected by this share of its miss in each batch.
const GAIN: f64 = 0.5;
/// It is left alone while heat makes more than this share of the work.
const MOST_THERMAL_SHARE: f64 = 0.6;
/// The largest ratio of overlaps that one correction answers.
const LARGEST_MISS: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Untangle,
    /// With the share of it that is done.
    Descend(f64),
    Cool(f64),
    /// Without noise. Momentum carries all the remaining rearrangements on at once, where a line search serves one.
    Settle,
    Over,
}

#[derive(Clone, Debug)]
pub(crate) struct Anneal {
    pub minimisation: Minimisation,
    /// Of the noise.
    pub seed: u32,
    pub batches: u32,
    /// The overlaps aimed at, over those of the target.
    pub excess: f64,
}

fn first_excess(plan: &Plan) -> f64 {
    (TOP_OF_DESCENT / plan.overlap_scale()).max(1.0)
}

/// From `first` at a share of 0 to `last` at 1.
fn geometric(first: f64, last: f64, share: f64) -> f64 {
    first * (last / first).powf(share)
}

/// The length of a batch, in inertial times.
fn span(plan: &Plan) -> f64 {
    STEP.sqrt() * plan.longest_span(plan.strain().max(LOWEST_STRAIN))
}

impl Anneal {
    pub fn new(plan: &Plan, seed: u32) -> Self {
        let plan = &plan.with_overlaps_times((RIGID_OVERLAP / plan.overlap_scale()).max(1.0));
        let excess = first_excess(plan);
        let pressure = plan.virial_pressure() * excess.powf(plan.model.law.exponent());
        let minimisation =
            Minimisation { preconditioned: true, restart: true, ..plan.conditions.minimisation(pressure) };
        Self { minimisation, seed, batches: 0, excess }
    }

    pub fn phase(&self) -> &'static str {
        match self.minimisation.bath {
            None => "untangle",
            Some(bath) if bath.temperature > 0.0 => "cool",
            Some(_) => "settle",
        }
    }

    /// Returns the quench that goes on from here, once the grains have settled.
    pub fn decide(&mut self, plan: &Plan, thermo: &Thermo) -> Option<Quench> {
        if plan.overlap_scale() < RIGID_OVERLAP {
            let excess = RIGID_OVERLAP / plan.overlap_scale();
            return self.anneal(&plan.with_overlaps_times(excess), thermo).map(|quench| Quench { excess, ..quench });
        }
        self.anneal(plan, thermo)
    }

    fn anneal(&mut self, plan: &Plan, thermo: &Thermo) -> Option<Quench> {
        self.batches += 1;
        self.minimisation.restart = self.batches == UNTANGLING_BATCHES;
        self.steer(plan, thermo);
        let top = first_excess(plan);
        let peak_heat = (FIRST_HEAT * top).min(MOST_HEAT);
        let (excess, heat) = match self.next_phase(plan, thermo.space.dim) {
            Phase::Untangle => return None,
            Phase::Descend(share) => (geometric(top, 1.0, share), geometric(FIRST_HEAT, peak_heat, share)),
            Phase::Cool(share) => (1.0, geometric(peak_heat, LAST_HEAT, share)),
            Phase::Settle if thermo.typical_residual() >= SETTLED => (1.0, 0.0),
            Phase::Settle | Phase::Over => return Some(Quench::under_load(plan, self.minimisation.pressure)),
        };
        self.minimisation.pressure *= (excess / self.excess).powf(plan.model.law.exponent());
        self.excess = excess;
        plan.conditions.free_box(&mut self.minimisation, true);
        self.minimisation.bath = Some(self.bath(plan, thermo, heat));
        None
    }

    fn next_phase(&self, plan: &Plan, dim: usize) -> Phase {
        let Some(batches) = self.batches.checked_sub(UNTANGLING_BATCHES) else { return Phase::Untangle };
        let time = f64::from(batches) * span(plan) / if dim == 3 { SPHERES_TIME } else { 1.0 };
        let [descent, cooling, settling] = TIMES;
        match time - descent {
            since if since < 0.0 => Phase::Descend(time / descent),
            since if since < cooling => Phase::Cool(since / cooling),
            since if since < cooling + settling => Phase::Settle,
            _ => Phase::Over,
        }
    }

    /// Corrects p, so that the packing would be on its aim if it were cold.
    fn steer(&mut self, plan: &Plan, thermo: &Thermo) {
        // The box takes a few batches to find its first pressure.
        let Some(bath) = self.minimisation.bath.filter(|_| self.batches > UNTANGLING_BATCHES + 3) else { return };
        let thermal_share = (thermo.space.dim * thermo.grains) as f64 * bath.temperature / thermo.work;
        if thermal_share < MOST_THERMAL_SHARE || thermo.work == 0.0 {
            let cold = Thermo { work: thermo.work * (1.0 - thermal_share).max(0.0), ..*thermo };
            let ratio = (plan.conditions.overlap_ratio(&cold) / self.excess).clamp(LARGEST_MISS.recip(), LARGEST_MISS);
            self.minimisation.pressure *= ratio.powf(-GAIN * plan.model.law.exponent());
        }
    }

    fn bath(&self, plan: &Plan, thermo: &Thermo, heat: f64) -> Bath {
        let dim = thermo.space.dim;
        let stage = usize::from(heat == 0.0);
        let work = (self.excess * plan.overlap_scale()).powf(plan.model.law.exponent() + 1.0);
        let deepest = DEEPEST_OVER_TYPICAL * (self.excess * plan.strain()).max(thermo.strain());
        let drag = (DRAG_RATES[stage] * span(plan) / f64::from(BATCH)).max(LEAST_DRAG[stage]);
        Bath {
            temperature: heat * work / dim as f64,
            step: STEP / plan.stability.frequency(deepest).powi(2),
            momentum: 1.0 - drag * if dim == 3 { SPHERES_DRAG } else { 1.0 },
            seed: self.seed,
        }
    }
}
