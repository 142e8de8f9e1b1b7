//! Start states, compression schedules and goals, in reduced units.
//!
//! A schedule is a state machine that sees one thermo reading per batch of steps, or per stroke of its piston, and
//! never sees an engine.

pub(crate) mod anneal;
pub(crate) mod brake;
mod certificate;
mod cloud;
mod conditions;
mod flow_piston;
mod forced_balance;
mod fraction;
mod goal;
mod margins;
pub(crate) mod piston;
mod plan;
pub(crate) mod pour;
pub(crate) mod quench;
pub(crate) mod random;
pub(crate) mod servo;
mod spec;
mod stall;
pub(crate) mod start;
pub(crate) mod stepwise;
mod substitutes;
pub(crate) mod swap;
#[cfg(test)]
mod tests;
pub(crate) mod time_step;
mod typical_grain;

use serde::Serialize;

pub(crate) use self::certificate::{Certified, Finding};
pub(crate) use self::conditions::Conditions;
pub(crate) use self::flow_piston::FlowPiston;
pub(crate) use self::forced_balance::ForcedBalance;
pub(crate) use self::fraction::Fraction;
pub(crate) use self::goal::{Balance, Goal};
pub(crate) use self::margins::{BoxMove, Margins};
pub(crate) use self::plan::{DEFAULT_INERTIAL_NUMBER, Plan, floor_strain};
pub(crate) use self::spec::{Frame, Route, RunSpec, RunState, Start, scale_masses};
pub(crate) use self::stall::StallWatch;
pub(crate) use self::time_step::{Dashpots, Stability};
pub(crate) use self::typical_grain::{TypicalGrain, mean_by_volume};

use self::anneal::Anneal;
use self::pour::Pour;
use self::quench::Quench;
use self::servo::Servo;
use self::stepwise::Stepwise;
use self::swap::{Round, Swap};
use crate::engine::{Dynamics, Motion, Thermo};

/// The route to a jammed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Protocol {
    /// Minimises U + pV from random positions. The fast route; frictionless only.
    Quench,
    /// Compresses a gas of grains under damped dynamics. The physical route.
    Verlet,
    /// Cools the grains from a little heat before it minimises. The fast route for large packings; frictionless only.
    Anneal,
    /// Lets the sizes move among the grains, which gives a far denser and more stable packing; frictionless only.
    Swap,
}

crate::support::names::named!(
    Protocol,
    "protocol",
    Quench = "quench",
    Verlet = "verlet",
    Anneal = "anneal",
    Swap = "swap"
);

impl Protocol {
    pub(crate) fn chosen(wanted: Option<Self>, frictional: bool) -> Self {
        wanted.unwrap_or(if frictional { Self::Verlet } else { Self::Quench })
    }
}

/// Steps between two decisions.
pub(crate) const BATCH: u32 = 100;

/// What a schedule wants done before its next batch.
pub(crate) enum Action {
    Continue,
    /// Multiply the box and all positions, along the free axes.
    Scale(f64),
    /// Give the grains the masses that precondition the minimiser.
    ScaleMasses,
    DealSizes(Round),
    /// Stop the grains of a bed, give them scaled masses, and end the box just above them.
    Land,
    /// Multiply the box and all positions, and lower gravity.
    Stiffen {
        widening: f64,
        extra_gravity: f64,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Schedule {
    Quench(Quench),
    Stepwise(Stepwise),
    Anneal(Anneal),
    Servo(Servo),
    Pour(Pour),
    Swap(Swap),
}

impl Schedule {
    pub fn quench(plan: &Plan, descent: bool) -> Self {
        Self::Quench(Quench::from_random(plan, descent))
    }

    pub fn verlet(plan: &Plan) -> Self {
        match plan.model.friction {
            Some(_) => Self::Servo(Servo::from_gas(plan)),
            None => Self::Stepwise(Stepwise::new(time_step::standard_dynamics(plan))),
        }
    }

    /// For a state that is given, and may be close to balance.
    pub fn relax(plan: &Plan, protocol: Protocol) -> Self {
        match protocol {
            Protocol::Quench | Protocol::Anneal | Protocol::Swap => Self::Quench(Quench::preconditioned(plan)),
            Protocol::Verlet => Self::Servo(Servo::at_rest(plan)),
        }
    }

    /// For a state whose free sides bore this mean stress before a small strain.
    pub fn after_increment(plan: &Plan, protocol: Protocol, load: f64) -> Self {
        match protocol {
            Protocol::Quench | Protocol::Anneal | Protocol::Swap => Self::Quench(Quench::under_load(plan, load)),
            Protocol::Verlet => Self::Servo(Servo::at_rest(plan)),
        }
    }

    /// How the dynamics from here on will differ from what the user set.
    pub fn substitutes(&self, plan: &Plan) -> Vec<String> {
        match self {
            Self::Servo(_) | Self::Pour(_) => plan.servo_substitutes(),
            Self::Stepwise(_) => plan.frictionless_substitute().into_iter().collect(),
            Self::Quench(_) | Self::Anneal(_) | Self::Swap(_) => Vec::new(),
        }
    }

    /// Whether it wants a reading after every stroke.
    pub fn has_moving_piston(&self) -> bool {
        matches!(self, Self::Servo(servo) if !servo.is_frozen)
    }

    pub fn phase(&self) -> &'static str {
        match self {
            Self::Quench(schedule) => schedule.phase(),
            Self::Stepwise(schedule) => schedule.phase(),
            Self::Anneal(schedule) => schedule.phase(),
            Self::Servo(schedule) => schedule.phase(),
            Self::Pour(schedule) => schedule.phase(),
            Self::Swap(_) => "swap",
        }
    }

    pub fn motion(&self) -> Motion {
        match self {
            Self::Quench(schedule) => Motion::Minimise(schedule.minimisation),
            Self::Swap(schedule) => Motion::Minimise(schedule.minimisation),
            Self::Anneal(schedule) => Motion::Minimise(schedule.minimisation),
            Self::Stepwise(schedule) => Motion::Verlet(schedule.dynamics),
            Self::Servo(schedule) => Motion::Verlet(schedule.dynamics),
            Self::Pour(schedule) => Motion::Verlet(schedule.servo.dynamics),
        }
    }

    pub fn is_falling(&self) -> bool {
        matches!(self, Self::Pour(pour) if pour.is_falling())
    }

    /// The dynamics of the last grains to move, while a bed comes to rest.
    pub fn straggling(&self, plan: &Plan, thermo: &Thermo) -> Option<Dynamics> {
        match self {
            Self::Pour(pour) if !self.is_falling() => Some(pour.servo.straggling(plan)),
            Self::Servo(servo) if thermo.mean_weight > 0.0 => Some(servo.straggling(plan)),
            _ => None,
        }
    }

    /// By what multiple of itself it raises gravity for now.
    pub fn extra_gravity(&self, plan: &Plan) -> f64 {
        if let Self::Pour(schedule) = self { schedule.extra_gravity(plan) } else { 0.0 }
    }

    /// After the box has been changed for it: a minimiser's directions belong to the old one.
    pub fn restart(&mut self) {
        if let Self::Quench(schedule) = self {
            schedule.minimisation.restart = true;
        }
    }

    pub fn decide(&mut self, plan: &Plan, thermo: &Thermo) -> Action {
        match self {
            Self::Quench(schedule) => schedule.decide(plan, thermo),
            Self::Servo(schedule) => {
                schedule.decide(plan, thermo);
                Action::Continue
            }
            Self::Pour(schedule) => match schedule.successor(plan, thermo) {
                Some(quench) => {
                    *self = Self::Quench(quench);
                    Action::ScaleMasses
                }
                None => schedule.decide(plan, thermo),
            },
            Self::Swap(schedule) => schedule.decide(plan).unwrap_or_else(|| {
                *self = Self::Quench(Swap::successor(plan));
                Action::Continue
            }),
            Self::Anneal(schedule) => {
                if let Some(quench) = schedule.decide(plan, thermo) {
                    *self = Self::Quench(quench);
                }
                Action::Continue
            }
            Self::Stepwise(schedule) => schedule.decide(plan, thermo).unwrap_or_else(|| {
                *self = Self::Quench(Quench::from_above(plan, plan.overlap_scale().max(quench::RIGID_OVERLAP)));
                Action::Continue
            }),
        }
    }
}
