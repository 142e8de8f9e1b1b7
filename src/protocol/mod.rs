//! Start states and compression schedules, in reduced units.
//!
//! A schedule is a state machine that sees one reading per batch of steps and never sees an engine.

mod frictional;
mod landing;
mod run;
pub(crate) mod start;
mod time_step;
mod verlet;

use serde::{Deserialize, Serialize};

pub use self::run::{Event, Progress};
pub(crate) use self::run::{Run, Watcher};

use self::frictional::Frictional;
use self::landing::Landing;
use self::verlet::Verlet;
use crate::analysis::balance::Target;
use crate::contact::{Law, Model};
use crate::engine::{Motion, Reading, State};

/// The route to a jammed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Protocol {
    /// Minimises U + pV from random positions. The fast route; frictionless only.
    #[serde(alias = "Quench")]
    Quench,
    /// Compresses a gas of grains under damped dynamics. The physical route.
    #[serde(alias = "Verlet")]
    Verlet,
}

/// Steps between two decisions.
const BATCH: u32 = 100;

/// What a run aims at.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub model: Model,
    pub target: Target,
    pub tolerance: f64,
    pub free_axes: [bool; 3],
    /// The user's dashpots, as force per relative velocity.
    pub normal_dashpot: f64,
    pub tangential_dashpot: f64,
}

impl Plan {
    /// The targeted pressure over its target.
    fn ratio(&self, reading: &Reading) -> f64 {
        self.target.ratio(self.model.law.pressure(reading.work, reading.grains), reading.virial_pressure())
    }

    /// The same, as a ratio of overlaps.
    fn overlap_ratio(&self, reading: &Reading) -> f64 {
        match self.target {
            Target::Pressure(_) => self.ratio(reading),
            Target::VirialPressure(_) => self.ratio(reading).powf(self.model.law.exponent().recip()),
        }
    }

    fn overlap_scale(&self) -> f64 {
        overlap_scale(self.model.law, self.target)
    }
}

/// About p/P^exponent in a jammed packing of grains of unit size.
fn virial_factor(law: Law) -> f64 {
    if law == Law::Hooke { 0.45 } else { 0.3 }
}

/// The target as a value of P; for a virial target, an estimate.
pub(crate) fn overlap_scale(law: Law, target: Target) -> f64 {
    match target {
        Target::Pressure(pressure) => pressure,
        Target::VirialPressure(virial) => (virial / virial_factor(law)).powf(law.exponent().recip()),
    }
}

/// What a schedule wants done before its next batch.
pub(crate) enum Action {
    Continue,
    /// Multiply the box and all positions.
    Scale(f64),
    /// Put the state to the f64 test, and go on if it fails.
    Test,
}

pub(crate) enum Schedule {
    Landing(Landing),
    Verlet(Verlet),
    Frictional(Frictional),
}

impl Schedule {
    pub fn quench(plan: &Plan, descent: bool) -> Self {
        Self::Landing(Landing::from_random(plan, descent))
    }

    pub fn verlet(plan: &Plan, start: &State) -> Self {
        let dynamics = time_step::standard_dynamics(plan, start);
        match plan.model.friction {
            Some(_) => Self::Frictional(Frictional::new(plan, dynamics)),
            None => Self::Verlet(Verlet::new(dynamics)),
        }
    }

    fn phase(&self) -> &'static str {
        match self {
            Self::Landing(schedule) => schedule.phase(),
            Self::Verlet(schedule) => schedule.phase(),
            Self::Frictional(schedule) => schedule.phase(),
        }
    }

    fn motion(&self) -> Motion {
        match self {
            Self::Landing(schedule) => Motion::Minimise(schedule.descent),
            Self::Verlet(schedule) => Motion::Verlet(schedule.dynamics),
            Self::Frictional(schedule) => Motion::Verlet(schedule.dynamics),
        }
    }

    fn decide(&mut self, plan: &Plan, reading: &Reading) -> Action {
        match self {
            Self::Landing(schedule) => schedule.decide(plan, reading),
            Self::Frictional(schedule) => schedule.decide(plan, reading),
            Self::Verlet(schedule) => schedule.decide(plan, reading).unwrap_or_else(|| {
                *self = Self::Landing(Landing::from_jammed(plan));
                Action::Continue
            }),
        }
    }
}
