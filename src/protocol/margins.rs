//! The schedule of the box at a given volume, where the grains may not be jammed.
//!
//! Relaxation only ever lets overlaps tend to 0. So the grains first relax in a box that is slightly too small: once
//! their overlaps are below that margin, none is left in the true box. If they jam there instead, the margin is cut.

use super::{Fraction, Goal, Protocol};
use crate::engine::Thermo;
use crate::error::Result;
use crate::model::packing::Packing;
use crate::model::space::Vector;

/// The share by which the sides are too short at first.
const WIDE_MARGIN: f64 = 1e-5;
/// That share after the cut, in a box of up to [`USUAL_SIDE`].
const NARROW_MARGIN: f64 = 1e-8;
/// In reduced lengths. In a longer box coordinates round more coarsely, so the narrow margin grows with it.
const USUAL_SIDE: f64 = 30.0;
/// Below this typical residual the grains count as jammed within the wide margin.
const JAMMED: f64 = 1e-5;
/// φ in 2D and 3D below which no grains jam, whatever their friction.
const LOOSEST: [f64; 2] = [0.72, 0.52];
/// Under damped dynamics, the strain in a batch is this share of that left to the loosest packing.
const APPROACH: f64 = 0.02;
/// The least strain in such a batch.
const SLOWEST: f64 = 2e-4;
/// The most strain in such a batch.
const FASTEST: f64 = 1e-2;
/// A gas is not compressed while its grains overlap by more than this share of their distance, as random ones do.
const TANGLED: f64 = 0.02;
/// Jammed grains are likely to come apart once P falls below this share of what it was.
const FADING: f64 = 1e-2;
/// It must also be below this, in reduced units.
const FAINT: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// The box stays as it is while P is above this.
    Jammed(f64),
    /// It tries the margins even if the box is the true one, in which the overlaps would only ever shrink.
    Starting,
    Trying,
}

/// What the box does after a batch.
#[derive(Debug, PartialEq)]
pub(crate) enum BoxMove {
    /// The state may be certified.
    Stay,
    /// It is on its way, but must wait for the grains.
    Wait,
    /// With factors for the box and all positions.
    Stretch(Vector),
}

pub(crate) struct Margins {
    fraction: Fraction,
    /// Of the grains, in reduced units.
    solid_volume: f64,
    /// Whether the box moves slowly, as it must for a physical route.
    is_gradual: bool,
    phase: Phase,
}

impl Margins {
    /// For the grains of this start, in the user's units.
    pub fn new(fraction: Fraction, start: &Packing, protocol: Protocol) -> Self {
        let unit_volume = fraction.balance.units.length.powi(start.space.dim as i32);
        let solid_volume = start.packing_fraction() * start.space.volume() / unit_volume;
        Self { fraction, solid_volume, is_gradual: protocol == Protocol::Verlet, phase: Phase::Starting }
    }

    /// For a run that has left its start behind.
    pub fn resumed(self) -> Self {
        Self { phase: Phase::Trying, ..self }
    }

    /// For grains that had this reduced P before a strain, and most likely stay jammed.
    pub fn once_apart(self, pressure: f64) -> Self {
        let faint = if pressure > 0.0 { (FADING * pressure).min(FAINT) } else { FAINT };
        Self { phase: Phase::Jammed(faint), ..self }
    }

    /// The goal that it steers for, once it does.
    pub fn goal(&self) -> Option<&dyn Goal> {
        if let Phase::Jammed(_) = self.phase { None } else { Some(&self.fraction) }
    }

    pub fn decide(&mut self, thermo: &Thermo, steps: u64) -> Result<BoxMove> {
        let fraction = &self.fraction;
        let is_apart = fraction.balance.has_come_apart(thermo);
        if matches!(self.phase, Phase::Jammed(faint) if !is_apart && fraction.conditions().pressure(thermo) >= faint) {
            return Ok(BoxMove::Stay);
        }
        let has_tried = std::mem::replace(&mut self.phase, Phase::Trying) == Phase::Trying;
        let narrow = NARROW_MARGIN * (thermo.space.longest_side() / USUAL_SIDE).max(1.0);
        let is_at = |margin: f64| fraction.is_at_margin(&thermo.space, margin);
        let is_balanced = fraction.assess_balance(thermo, steps)?.looks_reached;
        let next_margin = if is_at(WIDE_MARGIN) {
            let is_jammed = is_balanced || thermo.typical_residual() < JAMMED;
            (is_jammed && !fraction.is_clear_within(WIDE_MARGIN, thermo)).then_some(narrow)
        } else if is_at(narrow) {
            (is_balanced && !fraction.is_clear_within(narrow, thermo)).then_some(0.0)
        } else if is_at(0.0) && has_tried {
            is_apart.then_some(narrow)
        } else {
            Some(WIDE_MARGIN)
        };
        Ok(next_margin.map_or(BoxMove::Stay, |margin| self.paced(fraction.factors(&thermo.space, margin), thermo)))
    }

    /// The part of these factors for one batch.
    fn paced(&self, factors: Vector, thermo: &Thermo) -> BoxMove {
        if !self.is_gradual {
            return BoxMove::Stretch(factors);
        }
        let dim = thermo.space.dim;
        let strain_left = (LOOSEST[dim - 2] * thermo.space.volume() / self.solid_volume).ln() / dim as f64;
        if strain_left > 0.0 && thermo.strain() > TANGLED {
            return BoxMove::Wait;
        }
        let most = (APPROACH * strain_left).clamp(SLOWEST, FASTEST);
        BoxMove::Stretch(factors.map(|factor| factor.clamp(1.0 - most, 1.0 + most)))
    }
}
