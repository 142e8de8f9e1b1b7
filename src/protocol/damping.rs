//! How the barostat takes energy out of the grains. None of it acts on grains at rest, so it leaves a balance as it is.

use super::Plan;
use super::time_step::{DRAG, Dashpots, NORMAL_DASHPOT};
use crate::engine::Thermo;

/// The most drag, as a rate per inertial time. More would let the drag carry the pressure, and not the contacts.
const MOST_DRAG: f64 = 1.7;
/// The last rearrangements creep at a speed that is inverse to the drag, so they get this share of it, and at most
/// this rate per inertial time.
const LIGHT_DRAG: f64 = 0.05;
const MOST_LIGHT_DRAG: f64 = 0.28;
/// Below this typical residual the light drag falls in proportion, down to the second share of itself.
const CREEPING: f64 = 0.03;
const LEAST_DRAG_SHARE: f64 = 0.003;
/// The brake acts once the kinetic energy has fallen to this share of its peak, in a packing whose typical residual is
/// below the second. It slows the grains by e to the third, and then rests for more batches than the fourth.
const PAST_PEAK: f64 = 0.5;
const LOCKED: f64 = 0.1;
const BRAKING: f64 = 3.0;
const BATCHES_AT_REST: u32 = 2;
/// A grain that spins or flies freely hides every peak. So an insistent brake rests for at most so many batches.
const LONGEST_REST: u32 = 500;

#[derive(Clone, Copy)]
pub(super) struct Damping {
    pub drag: f64,
    pub dashpots: Dashpots,
}

/// √(k m) of the contacts at this strain. Damping that suits unit stiffness would all but stop soft ones.
fn impedance(plan: &Plan, strain: f64) -> f64 {
    plan.typical_grain.stiffness(strain).min(1.0).sqrt() * plan.damping_weight()
}

fn drag_at_rate(plan: &Plan, strain: f64, rate: f64) -> f64 {
    rate * plan.typical_mass / plan.inertial_time(strain)
}

impl Damping {
    /// GranE's damping, with this share of the user's dashpots.
    pub fn full(plan: &Plan, strain: f64, share: f64) -> Self {
        let impedance = impedance(plan, strain);
        let Dashpots { normal, tangential } = plan.dashpots;
        Self {
            drag: (DRAG * impedance).min(drag_at_rate(plan, strain, MOST_DRAG)),
            dashpots: Dashpots { normal: share * normal + NORMAL_DASHPOT * impedance, tangential: share * tangential },
        }
    }

    /// With light drag, and with a normal dashpot up to the critical one, as far as the time step has room for it.
    /// That stills the ringing of contacts, and unlike drag it lets grains creep.
    pub fn for_settling(mut self, plan: &Plan, thermo: &Thermo, strain: f64, time_step: f64) -> Self {
        self.drag = (LIGHT_DRAG * DRAG * impedance(plan, strain)).min(drag_at_rate(plan, strain, MOST_LIGHT_DRAG));
        // Grains that have sunk into each other have more contacts than the stronger dashpot is stable with.
        let is_crowded = thermo.contacts > (3 * (thermo.space.dim - 1) * thermo.grains) as f64;
        if !is_crowded {
            self.dashpots.normal += plan.stability.spare_dashpot(time_step).min(plan.critical_dashpot());
        }
        self
    }

    /// With less drag the calmer the grains are, for use with the brake. Those that still move then are all but free,
    /// and their small forces would take millions of steps to push them through the light drag.
    pub fn for_creeping(self, thermo: &Thermo) -> Self {
        Self { drag: self.drag * (thermo.typical_residual() / CREEPING).clamp(LEAST_DRAG_SHARE, 1.0), ..self }
    }
}

/// Kinetic damping: stops the grains when their kinetic energy has passed a peak. That damps each swinging mode in
/// turn, whatever its frequency, and does not hinder one that creeps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Brake {
    pub peak_energy: f64,
    pub batches_since: u32,
}

impl Brake {
    /// For the next batch, which has this duration.
    pub fn rate(&mut self, thermo: &Thermo, duration: f64, is_insistent: bool) -> f64 {
        self.batches_since += 1;
        let energy = thermo.kinetic_energy;
        self.peak_energy = if self.batches_since == 1 { energy } else { self.peak_energy.max(energy) };
        let is_due = self.batches_since > BATCHES_AT_REST && energy < PAST_PEAK * self.peak_energy;
        let is_overdue = is_insistent && self.batches_since > LONGEST_REST;
        if (is_due || is_overdue) && thermo.typical_residual() < LOCKED {
            self.batches_since = 0;
            return BRAKING / duration;
        }
        0.0
    }
}
