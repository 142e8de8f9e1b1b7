//! Frictional compression: a servo shrinks the box as fast as the target pressure allows, until the grains lock.

use super::{Action, BATCH, Plan};
use crate::analysis::balance::pressure_band;
use crate::contact::Touch;
use crate::engine::{Dynamics, Reading};
use crate::space::Vector;

/// The most strain in one batch.
const FASTEST: f64 = 0.01;
/// The strain per batch, per unit of overlap missing. A jammed packing is on target after a strain of about one unit.
const GAIN: f64 = 0.3;
/// The last rearrangements creep at a speed that is inverse to the drag, so they get this share of it.
const LIGHT_DRAG: f64 = 0.2;
/// In the frozen box, light drag serves the slow modes and full drag the ringing ones, for this many batches in turn.
const BATCHES_PER_DRAG: u32 = 10;
/// The typical residual at which the box is frozen.
const FREEZE: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Compress,
    Settle,
    Frozen,
}

pub(crate) struct Frictional {
    pub dynamics: Dynamics,
    phase: Phase,
    full_drag: f64,
    /// The steady share of the strain per batch, which carries the box through the unjammed states.
    pace: f64,
    frozen_batches: u32,
}

impl Frictional {
    pub fn new(plan: &Plan, mut dynamics: Dynamics) -> Self {
        // Hertz contacts are soft at low pressure, and damping that suits unit stiffness would all but stop them.
        let touch = Touch { overlap: plan.overlap_scale(), ..Touch::pair(0.5, 0.5, 1.0) };
        let softness = plan.model.law.stiffness(touch).min(1.0).sqrt();
        dynamics.drag *= softness;
        dynamics.normal_dashpot = plan.normal_dashpot + (dynamics.normal_dashpot - plan.normal_dashpot) * softness;
        Self { dynamics, phase: Phase::Compress, full_drag: dynamics.drag, pace: 0.1 * FASTEST, frozen_batches: 0 }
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
        let miss = (plan.ratio(reading) - 1.0).abs() / pressure_band(true);
        self.phase = match self.phase {
            Phase::Compress if self.pace < 0.1 * overlap && ratio > 0.5 => Phase::Settle,
            Phase::Settle if miss < 0.3 && reading.typical_residual() < FREEZE => Phase::Frozen,
            Phase::Frozen if miss > 0.8 => Phase::Settle,
            same => same,
        };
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
        let rate = strain.clamp(-FASTEST, FASTEST) / (f64::from(BATCH) * self.dynamics.time_step);
        self.dynamics.strain_rate = Vector::from(plan.free_axes.map(f64::from)) * rate;
        self.dynamics.drag = self.full_drag * if light { LIGHT_DRAG } else { 1.0 };
        if reading.residual() < 0.7 * plan.tolerance && miss < 0.9 { Action::Test } else { Action::Continue }
    }
}
