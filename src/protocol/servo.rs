//! Slow dynamics of frictional grains with scaled masses, under a piston: it loads them, and brings them to rest.
//!
//! The time step is 1, so times are counts of steps. Rates are set against the inertial time of the grains that bear
//! the load, so that they mean the same at any pressure, law and size ratio.

use super::brake::Brake;
use super::conditions::{FINISHED_MISS, ON_TARGET};
use super::piston::{Piston, STROKE};
use super::{Dashpots, Plan};
use crate::engine::{Dynamics, KEPT_MASS, MASS_PER_STIFFNESS, Thermo};
use crate::model::contact::Friction;
use crate::model::record::Target;
use crate::model::space::Strain;

/// The contact strain stays above this share of the plan's. Otherwise grains that come apart would bring the path to a halt.
const LEAST_STRAIN_SHARE: f64 = 0.1;
/// The inertial number at which the piston may chase a stress that it holds.
const FASTEST_PISTON: f64 = 1e-2;
/// Grains are locked below this typical residual. Only then may the box freeze, the piston unload them, or the brake
/// act.
pub(super) const LOCKED: f64 = 1e-2;
/// The share of their overlaps that locked grains keep in each stage of unloading. A sudden drop would unjam them.
const UNLOADING: f64 = 0.7;
/// The least drag on the way to rest, per inertial time. The brake damps what swings, and more would hold up what creeps.
const LEAST_DRAG: f64 = 0.01;
/// The same in a bed. Each grain that drops makes it ring, which shakes others loose. Those that creep have turns of their own.
const LEAST_DRAG_IN_BED: f64 = 0.1;
/// The most of that drag, per inertial time. Less of it makes the packing denser at high μ.
const MOST_DRAG: f64 = 2.0;
/// The drag on the last grains of a bed to move, per inertial time. The brake cannot damp several that swing out of step.
const STRAGGLERS_DRAG: f64 = 0.03;
/// The drag while a path waits for the piston, per inertial time.
const WAITING_DRAG: f64 = 1.0;

#[derive(Clone, Debug)]
pub(crate) struct Servo {
    /// Of the next stroke.
    pub dynamics: Dynamics,
    /// The overlap of the typical grains over their diameter, smoothed in time.
    pub contact_strain: f64,
    pub piston: Piston,
    pub is_frozen: bool,
    pub brake: Brake,
    /// Whether the grains have yet to jam.
    pub is_locking: bool,
    /// Once they have, the overlaps aimed at over those of the target.
    pub excess: f64,
}

impl Servo {
    pub fn new(contact_strain: f64) -> Self {
        let dynamics = Dynamics { time_step: 1.0, mass_scaling: Some(contact_strain), ..Dynamics::default() };
        Self {
            dynamics,
            contact_strain,
            piston: Piston::default(),
            is_frozen: false,
            brake: Brake::default(),
            is_locking: false,
            excess: 1.0,
        }
    }

    /// For a state that is given.
    pub fn at_rest(plan: &Plan) -> Self {
        let mut servo = Self::new(plan.strain());
        servo.set_dynamics(plan, MOST_DRAG, 1.0);
        servo
    }

    pub fn from_gas(plan: &Plan) -> Self {
        let mut servo = Self { is_locking: true, ..Self::new(plan.locking_strain()) };
        servo.set_dynamics(plan, MOST_DRAG, 1.0);
        servo
    }

    /// With the box at a standstill.
    pub fn stopped(&self) -> Self {
        Self::new(self.contact_strain)
    }

    pub fn phase(&self) -> &'static str {
        if self.is_frozen {
            "frozen"
        } else if self.is_locking {
            "compress"
        } else {
            "settle"
        }
    }

    /// max(k_n, k_t) over k_n, by which tangential springs make the grains heavier.
    pub fn mass_excess(&self, plan: &Plan) -> f64 {
        let normal = plan.typical_grain.stiffness(self.contact_strain);
        let stiffest = |friction: Friction| friction.couple_ratio().max(1.0) * friction.tangential.stiffness(normal);
        (plan.model.friction.map_or(0.0, stiffest) / normal).max(1.0)
    }

    /// About the virial pressure that the contact strain stands for.
    pub fn pressure(&self, plan: &Plan) -> f64 {
        plan.typical_grain.virial_pressure(self.contact_strain)
    }

    /// d √(ρ/p), for typical grains with two contacts more than the space has dimensions.
    pub fn inertial_time(&self, plan: &Plan) -> f64 {
        let stiffness = self.mass_excess(plan) * plan.typical_grain.stiffness(self.contact_strain);
        let mass = MASS_PER_STIFFNESS * (plan.typical_grain.dim() + 2) as f64 * stiffness;
        plan.typical_grain.inertial_time(mass, self.pressure(plan))
    }

    pub(super) fn straggling(&self, plan: &Plan) -> Dynamics {
        Dynamics { braking: STRAGGLERS_DRAG / self.inertial_time(plan), ..self.dynamics }
    }

    pub fn fastest_piston(&self, plan: &Plan) -> f64 {
        FASTEST_PISTON / self.inertial_time(plan)
    }

    /// Takes in the reading after a stroke. The contact strain follows it as fast as the masses may fall.
    pub fn follow(&mut self, plan: &Plan, thermo: &Thermo) {
        let measured = plan.typical_grain.strain(Target::VirialPressure(thermo.virial_pressure().max(0.0)));
        let following = 1.0 - KEPT_MASS.powi(STROKE as i32);
        self.contact_strain += following * (measured.max(LEAST_STRAIN_SHARE * plan.strain()) - self.contact_strain);
        self.dynamics.mass_scaling = Some(self.contact_strain);
    }

    /// Sets a stroke at this rate, to which the piston adds its own, of at most `fastest`.
    pub fn load(&mut self, plan: &Plan, thermo: &Thermo, imposed: Strain, fastest: f64) {
        self.dynamics.strain_rate = imposed + self.piston.rates(plan, thermo, fastest);
        // A drag would bear a share of the stress, so there is one only as far as the path waits for the grains to
        // calm.
        self.dynamics.braking = self.piston.restraint.powi(2) * WAITING_DRAG / self.inertial_time(plan);
    }

    /// The plan whose target is what the piston aims at for now.
    fn aim(&self, plan: &Plan) -> Plan {
        plan.with_overlaps_times(if self.is_locking { plan.locking_strain() / plan.strain() } else { self.excess })
    }

    /// Sets a stroke on the way to rest.
    pub fn settle(&mut self, plan: &Plan, thermo: &Thermo) {
        let aim = self.aim(plan);
        self.follow(&aim, thermo);
        if aim.conditions.target.is_some() {
            self.contact_strain = self.contact_strain.max(aim.strain());
        }
        let miss = plan.conditions.miss(thermo);
        let residual = thermo.typical_residual();
        self.is_frozen = if self.is_frozen { miss < FINISHED_MISS } else { miss < ON_TARGET && residual < LOCKED };
        if self.is_frozen {
            self.piston = Piston::default();
            self.dynamics.strain_rate = Strain::ZERO;
        } else {
            let pace = plan.inertial_number / Self::new(aim.strain()).inertial_time(plan);
            self.dynamics.strain_rate = self.piston.rates(&aim, thermo, pace.min(plan.fastest_strain_rate()));
        }
        self.damp(&aim, thermo);
    }

    /// After a batch on the way to rest.
    pub(super) fn decide(&mut self, plan: &Plan, thermo: &Thermo) {
        let aim = self.aim(plan);
        let residual = thermo.typical_residual();
        let is_within_a_stage = aim.conditions.overlap_ratio(thermo).ln().abs() < -UNLOADING.ln() / 2.0;
        if residual < LOCKED && is_within_a_stage {
            self.excess = (UNLOADING * aim.strain() / plan.strain()).max(1.0);
            self.is_locking = false;
        }
        self.brake.now = self.brake.rate(thermo);
        self.damp(&aim, thermo);
    }

    /// The inertial time by the stiffness that is measured over that by the typical grains', and at least 1. Stiff fines
    /// make the large grains that they touch heavy.
    fn slowness(&self, plan: &Plan, thermo: &Thermo) -> f64 {
        let stiffness = thermo.stiffness_virial.sum() / (thermo.space.dim as f64 * thermo.space.volume());
        let stiffness_per_pressure = self.mass_excess(plan) * plan.model.law.exponent() / self.contact_strain;
        (stiffness / (stiffness_per_pressure * self.pressure(plan).max(thermo.virial_pressure()))).sqrt().max(1.0)
    }

    fn damp(&mut self, plan: &Plan, thermo: &Thermo) {
        // It falls with the residual, so that calm grains can creep.
        let least = if thermo.mean_weight > 0.0 { LEAST_DRAG_IN_BED } else { LEAST_DRAG };
        let drag = (thermo.typical_residual() / LOCKED).clamp(least, MOST_DRAG);
        self.set_dynamics(plan, drag, self.slowness(plan, thermo));
    }

    /// `drag` is a rate per inertial time.
    fn set_dynamics(&mut self, plan: &Plan, drag: f64, slowness: f64) {
        let Dashpots { normal, tangential } = plan.dashpot_times();
        // It resists sliding even where friction has given way, so it fades with the drag.
        let tangential = tangential * drag / MOST_DRAG;
        let slowest = if plan.conditions.target.is_some() { Self::new(plan.strain()) } else { self.stopped() };
        self.dynamics = Dynamics {
            time_step: (1.0 + normal + 2.0 * tangential).recip(),
            braking: drag / (slowness * slowest.inertial_time(plan)) + self.brake.now,
            normal_dashpot: normal,
            tangential_dashpot: tangential,
            speed_limit: plan.speed_limit,
            mass_scaling: Some(self.contact_strain),
            ..self.dynamics
        };
    }
}
