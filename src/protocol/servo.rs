//! Damped dynamics under a servo that shrinks the box as fast as the target pressure allows, until the grains lock.
//! It is the route of frictional packings, and of `relax --protocol verlet`.

use serde::{Deserialize, Serialize};

use super::time_step::{spare_dashpot, standard_dynamics};
use super::{Action, BATCH, Plan};
use crate::contact::Touch;
use crate::engine::{Dynamics, Reading, State};

/// The most strain in one batch.
const FASTEST: f64 = 0.01;
/// Compression is over when its strain per batch falls to this share of the overlap scale.
const SLOWEST: f64 = 0.1;
/// The strain per batch, per unit of overlap missing. A jammed packing is on target after a strain of about one unit.
const GAIN: f64 = 0.3;
/// The same for the excess stress on an independent side. Packings are softer in shear.
const SHAPE_GAIN: f64 = 0.5;
/// The last rearrangements creep at a speed that is inverse to the drag, so they get this share of it.
const LIGHT_DRAG: f64 = 0.05;
/// In the frozen box, light drag serves the slow modes and full drag the swinging ones, for this many batches in turn.
const BATCHES_PER_DRAG: u32 = 10;
/// A given state may have deep overlaps that fling grains about, so it starts at this share of the time step, until no
/// net force is above the calm one.
const FIRST_TIME_STEP: f64 = 0.125;
const CALM_FORCE: f64 = 0.1;
/// The typical residual at which the box is frozen.
const FREEZE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Phase {
    Compress,
    Settle,
    Frozen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Servo {
    pub dynamics: Dynamics,
    phase: Phase,
    full_drag: f64,
    full_time_step: f64,
    /// The normal dashpot after compression. It stills the ringing of contacts, and unlike drag it lets grains creep.
    settling_dashpot: f64,
    /// The steady share of the strain per batch, which carries the box through the unjammed states.
    pace: f64,
    frozen_batches: u32,
}

impl Servo {
    pub fn from_given(plan: &Plan, start: &State) -> Self {
        let phase = if plan.target.is_some() { Phase::Compress } else { Phase::Frozen };
        let mut servo = Self { phase, pace: SLOWEST * plan.overlap_scale(), ..Self::from_gas(plan, start) };
        servo.dynamics.time_step *= FIRST_TIME_STEP;
        servo
    }

    pub fn from_gas(plan: &Plan, start: &State) -> Self {
        let mut dynamics = standard_dynamics(plan, start);
        // Hertz contacts are soft at low pressure, and damping that suits unit stiffness would all but stop them.
        let touch = Touch { overlap: plan.overlap_scale(), ..Touch::pair(0.5, 0.5, 1.0) };
        let softness = plan.model.law.stiffness(touch).min(1.0).sqrt();
        dynamics.drag *= softness;
        dynamics.normal_dashpot = plan.normal_dashpot + (dynamics.normal_dashpot - plan.normal_dashpot) * softness;
        Self {
            dynamics,
            phase: Phase::Compress,
            full_drag: dynamics.drag,
            full_time_step: dynamics.time_step,
            settling_dashpot: dynamics.normal_dashpot + softness * spare_dashpot(start, dynamics.time_step),
            pace: 0.1 * FASTEST,
            frozen_batches: 0,
        }
    }

    pub fn phase(&self) -> &'static str {
        match self.phase {
            Phase::Compress => "compress",
            Phase::Settle => "settle",
            Phase::Frozen => "frozen",
        }
    }

    pub fn decide(&mut self, plan: &Plan, reading: &Reading) -> Action {
        let (ratio, overlap) = (plan.overlap_ratio(reading), plan.overlap_scale());
        let miss = plan.miss(reading).max(plan.stress_miss(reading));
        self.phase = match self.phase {
            Phase::Compress if self.pace < SLOWEST * overlap && ratio > 0.5 => Phase::Settle,
            Phase::Settle if miss < 0.3 && reading.typical_residual() < FREEZE => Phase::Frozen,
            Phase::Frozen if miss > 0.8 => Phase::Settle,
            same => same,
        };
        if reading.largest_force < CALM_FORCE {
            self.dynamics.time_step = self.full_time_step;
        }
        // Grains that have sunk into each other have more contacts than the stronger dashpot is stable with.
        let is_crowded = reading.contacts > (3 * (reading.space.dim - 1) * reading.grains) as f64;
        if self.phase != Phase::Compress && !is_crowded {
            self.dynamics.normal_dashpot = self.settling_dashpot;
        }
        let correction = GAIN * overlap * (ratio - 1.0);
        let (strain, light) = match self.phase {
            Phase::Compress => {
                self.pace = (self.pace * ratio.recip().sqrt().clamp(0.3, 1.3)).min(FASTEST);
                (correction - self.pace, false)
            }
            Phase::Settle => (correction, true),
            Phase::Frozen => {
                self.frozen_batches += 1;
                (0.0, self.frozen_batches / BATCHES_PER_DRAG % 2 == 1)
            }
        };
        let mut strains = plan.free_directions() * strain;
        if self.phase != Phase::Frozen {
            strains += plan.stress_excess(reading) * (SHAPE_GAIN * overlap + strain.abs());
        }
        let duration = f64::from(BATCH) * self.dynamics.time_step;
        self.dynamics.strain_rate = strains.map(|strain| strain.clamp(-FASTEST, FASTEST) / duration);
        self.dynamics.drag = self.full_drag * if light { LIGHT_DRAG } else { 1.0 };
        Action::Continue
    }
}
