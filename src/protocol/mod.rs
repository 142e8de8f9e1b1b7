//! Start states and compression schedules, in reduced units.
//!
//! A schedule is a state machine that sees one reading per batch of steps and never sees an engine. Checkpoints store
//! it, so the names of its fields are part of their format.

mod bearers;
mod damping;
mod landing;
mod plan;
pub(crate) mod random;
mod run;
mod servo;
mod stall;
pub(crate) mod start;
pub(crate) mod surrogate;
pub(crate) mod time_step;
mod verlet;

use serde::{Deserialize, Serialize};

pub(crate) use self::bearers::Bearers;
pub(crate) use self::plan::Plan;
pub(crate) use self::run::{Observer, Position, Run};

use self::landing::Landing;
use self::servo::Servo;
use self::verlet::Verlet;
use crate::engine::{Motion, Reading};

/// The route to a jammed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Protocol {
    /// Minimises U + pV from random positions. The fast route; frictionless only.
    Quench,
    /// Compresses a gas of grains under damped dynamics. The physical route.
    Verlet,
}

crate::support::names::named!(Protocol, "protocol", Quench = "quench", Verlet = "verlet");

impl Protocol {
    pub(crate) fn chosen(wanted: Option<Self>, frictional: bool) -> Self {
        wanted.unwrap_or(if frictional { Self::Verlet } else { Self::Quench })
    }
}

/// Steps between two decisions.
const BATCH: u32 = 100;
/// Grains that overlap by less jam as rigid ones do, only in ever more steps. So the dynamics jam them at this strain,
/// and then unload them.
const RIGID_STRAIN: f64 = 1e-5;

/// What a schedule wants done before its next batch.
pub(crate) enum Action {
    Continue,
    /// Multiply the box and all positions, along the free axes.
    Scale(f64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Schedule {
    Landing(Landing),
    Verlet(Verlet),
    Servo(Servo),
}

impl Schedule {
    pub fn quench(plan: &Plan, descent: bool) -> Self {
        Self::Landing(Landing::from_random(plan, descent))
    }

    pub fn verlet(plan: &Plan) -> Self {
        match plan.model.friction {
            Some(_) => Self::Servo(Servo::from_gas(plan)),
            None => Self::Verlet(Verlet::new(time_step::standard_dynamics(plan))),
        }
    }

    /// For a state that is given, and may be close to balance.
    pub fn relax(plan: &Plan, protocol: Protocol) -> Self {
        match protocol {
            Protocol::Quench => Self::Landing(Landing::from_given(plan)),
            Protocol::Verlet => Self::Servo(Servo::from_given(plan)),
        }
    }

    fn phase(&self) -> &'static str {
        match self {
            Self::Landing(schedule) => schedule.phase(),
            Self::Verlet(schedule) => schedule.phase(),
            Self::Servo(schedule) => schedule.phase(),
        }
    }

    pub fn motion(&self) -> Motion {
        match self {
            Self::Landing(schedule) => Motion::Minimise(schedule.descent),
            Self::Verlet(schedule) => Motion::Verlet(schedule.dynamics),
            Self::Servo(schedule) => Motion::Verlet(schedule.dynamics),
        }
    }

    fn decide(&mut self, plan: &Plan, reading: &Reading) -> Action {
        match self {
            Self::Landing(schedule) => schedule.decide(plan, reading),
            Self::Servo(schedule) => schedule.decide(plan, reading),
            Self::Verlet(schedule) => schedule.decide(plan, reading).unwrap_or_else(|| {
                *self = Self::Landing(Landing::from_given(plan));
                Action::Continue
            }),
        }
    }
}
