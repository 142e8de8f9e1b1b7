//! Slow dynamics of frictional grains with scaled masses, under a piston: it loads them, and brings them to rest.
//!
//! The time step is 1, so times are counts of steps. Rates are set against the inertial time of the grains that bear
//! the load, so that they mean the same at any pressure, law and size ratio.

use super::damping::Brake;
use super::piston::Piston;
use super::{BATCH, Plan};
use crate::engine::{Dynamics, MASS_PER_STIFFNESS, Thermo};
use crate::model::record::Target;
use crate::model::space::Strain;

/// The share of the way to the measured contact strain that the followed one goes in a stroke.
const FOLLOWING: f64 = 0.05;
/// It stays above this share of the plan's. Otherwise grains that come apart would bring the path to a halt.
const LEAST_STRAIN_SHARE: f64 = 0.1;
/// The inertial number at which the piston may chase a stress that it holds.
const FASTEST_PISTON: f64 = 1e-2;
/// The box may freeze within this miss, a share of the band of its target.
const ON_TARGET: f64 = 0.3;
/// The typical residual must then be below this.
const FREEZE: f64 = 1e-2;
/// The box moves again beyond this miss.
const OFF_TARGET: f64 = 0.8;
/// The drag on the way to rest, as a rate per inertial time, over the typical residual. So calm grains can creep.
const DRAG_PER_RESIDUAL: f64 = 100.0;
/// The least of that drag, per inertial time.
const LEAST_DRAG: f64 = 0.3;
/// The most of that drag, per inertial time.
const MOST_DRAG: f64 = 2.0;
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
}

impl Servo {
    pub fn new(contact_strain: f64) -> Self {
        let dynamics = Dynamics { time_step: 1.0, mass_scaling: Some(contact_strain), ..Dynamics::default() };
        Self { dynamics, contact_strain, piston: Piston::default(), is_frozen: false, brake: Brake::default() }
    }

    /// With the box at a standstill.
    pub fn stopped(&self) -> Self {
        Self::new(self.contact_strain)
    }

    pub fn phase(&self) -> &'static str {
        if self.is_frozen { "frozen" } else { "settle" }
    }

    /// max(k_n, k_t) over k_n, by which tangential springs make the grains heavier.
    pub fn mass_excess(&self, plan: &Plan) -> f64 {
        let normal = plan.typical_grain.stiffness(self.contact_strain);
        plan.model.friction.map_or(1.0, |friction| friction.tangential.stiffness(normal) / normal).max(1.0)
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

    pub fn fastest_piston(&self, plan: &Plan) -> f64 {
        FASTEST_PISTON / self.inertial_time(plan)
    }

    /// Takes in the reading after a stroke.
    pub fn follow(&mut self, plan: &Plan, thermo: &Thermo) {
        let measured = plan.typical_grain.strain(Target::VirialPressure(thermo.virial_pressure().max(0.0)));
        self.contact_strain += FOLLOWING * (measured.max(LEAST_STRAIN_SHARE * plan.strain()) - self.contact_strain);
        self.dynamics.mass_scaling = Some(self.contact_strain);
    }

    /// Sets a stroke at this rate, to which the piston adds its own, of at most `fastest`.
    pub fn load(&mut self, plan: &Plan, thermo: &Thermo, imposed: Strain, fastest: f64) {
        self.dynamics.strain_rate = imposed + Strain::along_axes(self.piston.rates(plan, thermo, fastest));
        // A drag would bear a share of the stress, so there is one only as far as the path waits for the grains to
        // calm.
        self.dynamics.braking = self.piston.restraint.powi(2) * WAITING_DRAG / self.inertial_time(plan);
    }

    /// Sets a stroke on the way to rest.
    pub fn settle(&mut self, plan: &Plan, thermo: &Thermo) {
        self.follow(plan, thermo);
        let miss = plan.conditions.miss(thermo);
        self.is_frozen =
            if self.is_frozen { miss <= OFF_TARGET } else { miss < ON_TARGET && thermo.typical_residual() < FREEZE };
        if self.is_frozen {
            (self.piston, self.dynamics.strain_rate) = Default::default();
        } else {
            self.dynamics.strain_rate = Strain::along_axes(self.piston.rates(plan, thermo, self.fastest_piston(plan)));
        }
    }

    /// Sets the damping of a batch on the way to rest.
    pub(super) fn damp(&mut self, plan: &Plan, thermo: &Thermo) {
        let drag = (DRAG_PER_RESIDUAL * thermo.typical_residual()).clamp(LEAST_DRAG, MOST_DRAG);
        self.dynamics.braking = drag / self.inertial_time(plan) + self.brake.rate(thermo, f64::from(BATCH), true);
    }
}
