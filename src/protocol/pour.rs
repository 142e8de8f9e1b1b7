//! Pours a bed: the grains fall with their own masses and restitution, and the servo brings them to rest.
//!
//! Stiff grains would take millions of steps to fall, so they fall under raised gravity, which is as if they were
//! softer. It is lowered in stages. At each the container widens by the overlaps that go, so that the bed settles down
//! along its walls, as a real one does, and does not spring back up them.

use super::quench::Quench;
use super::servo::{LOCKED, Servo};
use super::{Action, BATCH, Plan};
use crate::engine::{Dynamics, State, Thermo};

/// The least overlap over the diameter, on the floor of a bed, with which grains fall.
const FALLING_STRAIN: f64 = 2e-3;
/// They have landed once their kinetic energy would lift them by less than this share of a diameter.
const LANDED: f64 = 0.01;
/// The typical residual that ends a stage. What is left to roll takes longer under the next one's gravity.
const SETTLED: f64 = 1e-3;
/// The share of their overlaps that the grains keep from one stage to the next.
const STIFFENING: f64 = 0.5;

#[derive(Clone, Debug)]
pub(crate) struct Pour {
    /// While the grains fall, only its dynamics are in use.
    pub servo: Servo,
    /// The overlaps over those under true gravity.
    pub excess: f64,
    /// The time in which even a grain that bounces alone comes to rest; 0 once they have landed.
    pub time_left: f64,
    pub peak_energy: f64,
}

impl Pour {
    fn first_excess(plan: &Plan) -> f64 {
        (FALLING_STRAIN / plan.strain()).max(1.0)
    }

    /// The width of the container at first, over its own.
    pub fn narrowing(plan: &Plan) -> f64 {
        (plan.strain() * (1.0 - Self::first_excess(plan))).exp()
    }

    pub fn new(plan: &Plan, State { packing, masses, .. }: &State) -> Self {
        let excess = Self::first_excess(plan);
        let exponent = plan.model.law.exponent();
        // An impact turns the weight of a column, times a diameter, into the energy of one contact.
        let impact_strain = 2.0 * (excess * plan.strain()).powf(exponent / (exponent + 1.0));
        let time_step = plan.stability.physical_time_step(impact_strain, Default::default(), 0.0);
        let dynamics = Dynamics { time_step, is_physical: true, ..Dynamics::default() };
        let gravity = excess.powf(exponent) * packing.makeup.weights[0] / masses[0];
        let fall_time = (2.0 * packing.space.width(packing.space.dim - 1) / gravity).sqrt();
        let restitution = plan.model.restitution;
        let time_left = fall_time * (1.0 + restitution) / (1.0 - restitution);
        Self { servo: Servo { dynamics, ..Servo::new(plan.strain()) }, excess, time_left, peak_energy: 0.0 }
    }

    pub fn is_falling(&self) -> bool {
        self.time_left > 0.0
    }

    pub fn phase(&self) -> &'static str {
        if self.is_falling() {
            "fall"
        } else if self.excess > 1.0 {
            "stiffen"
        } else {
            "settle"
        }
    }

    pub fn extra_gravity(&self, plan: &Plan) -> f64 {
        self.excess.powf(plan.model.law.exponent()) - 1.0
    }

    fn stage(&self, plan: &Plan) -> Plan {
        plan.under(plan.conditions, self.excess * plan.strain())
    }

    /// The minimiser that finishes a frictionless bed, once it is its turn.
    pub fn successor(&self, plan: &Plan, thermo: &Thermo) -> Option<Quench> {
        let is_due = !self.is_falling() && self.excess == 1.0 && thermo.typical_residual() < LOCKED;
        (is_due && plan.model.friction.is_none()).then(|| Quench::preconditioned(plan))
    }

    pub fn decide(&mut self, plan: &Plan, thermo: &Thermo) -> Action {
        if self.is_falling() {
            return self.watch_fall(plan, thermo);
        }
        let stage = self.stage(plan);
        self.servo.settle(&stage, thermo);
        self.servo.decide(&stage, thermo);
        if self.excess == 1.0 || thermo.typical_residual() >= SETTLED {
            return Action::Continue;
        }
        let excess = (STIFFENING * self.excess).max(1.0);
        let widening = (plan.strain() * (self.excess - excess)).exp();
        self.servo.contact_strain *= excess / self.excess;
        self.excess = excess;
        Action::Stiffen { widening, extra_gravity: self.extra_gravity(plan) }
    }

    fn watch_fall(&mut self, plan: &Plan, thermo: &Thermo) -> Action {
        self.time_left -= f64::from(BATCH) * self.servo.dynamics.time_step;
        let energy = thermo.kinetic_energy;
        self.peak_energy = self.peak_energy.max(energy);
        let lift = energy / (thermo.mean_weight * thermo.grains as f64 * plan.typical_grain.diameter());
        if self.is_falling() && (lift > LANDED || energy == self.peak_energy) {
            return Action::Continue;
        }
        self.time_left = 0.0;
        self.servo = Servo::at_rest(&self.stage(plan));
        Action::Land
    }
}
