//! The goal of a given packing fraction: balance in its box, or below jamming, no overlap.
//!
//! Relaxation only ever lets overlaps tend to 0. So the grains first relax in a box that is slightly too small: once
//! their overlaps are below that margin, none is left in the true box. If they jam there instead, the margin is cut.

use super::conditions::Conditions;
use super::goal::{Assessment, Balance, Certified, Finding, Goal};
use super::spec::SAME_SIDE;
use super::{BATCH, Protocol};
use crate::engine::Thermo;
use crate::error::Result;
use crate::model::contact::ContactGeometry;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{Shape, Space, Vector};

/// The shares by which the sides are too short, the second in a box of up to [`USUAL_SIDE`].
const WIDE_MARGIN: f64 = 1e-5;
const NARROW_MARGIN: f64 = 1e-8;
/// In a longer box, coordinates round more coarsely, so that margin grows with it.
const USUAL_SIDE: f64 = 30.0;
/// Below this typical residual the grains count as jammed within the wide margin.
const JAMMED: f64 = 1e-5;
/// φ in 2D and 3D below which no grains jam, whatever their friction.
const LOOSEST: [f64; 2] = [0.72, 0.52];
/// Under damped dynamics, the strain in a batch is this share of that left to the loosest packing, between the bounds.
const APPROACH: f64 = 0.02;
const SLOWEST: f64 = 2e-4;
const FASTEST: f64 = 1e-2;
/// A gas is not compressed while its grains overlap by more than this share, as random ones do at first.
const TANGLED: f64 = 0.02;

pub(crate) struct Fraction {
    /// Without a target.
    balance: Balance,
    /// The box that gives the packing fraction, in the user's units.
    space: Space,
    /// In reduced units: the volume of the grains, and the smallest radius.
    solid_volume: f64,
    smallest_radius: f64,
    /// Whether the box moves slowly, as it must for a physical route.
    is_gradual: bool,
}

impl Fraction {
    /// For the grains of this start, in the user's units. The free sides of its box keep their proportions.
    pub fn new(packing_fraction: f64, balance: Balance, start: &Packing, protocol: Protocol) -> Result<Self> {
        let own = start.space;
        let fixed = std::array::from_fn(|axis| balance.fixed_axes[axis].then(|| own.width(axis)));
        let solid_volume = start.packing_fraction() * own.volume();
        let shape = Shape::new(own.sides(), fixed, own.periodic_axes()).tilted_as(&own);
        let space = shape.with_volume(solid_volume / packing_fraction);
        space.require_room(start.largest_diameter())?;
        Ok(Self::in_box(space, balance, start, protocol))
    }

    /// For the packing fraction that these grains have in this box.
    pub fn in_box(space: Space, balance: Balance, start: &Packing, protocol: Protocol) -> Self {
        let (length, solid_volume) = (balance.units.length, start.packing_fraction() * start.space.volume());
        Self {
            balance,
            space,
            solid_volume: solid_volume / length.powi(space.dim as i32),
            smallest_radius: start.smallest_diameter() / 2.0 / length,
            is_gradual: protocol == Protocol::Verlet,
        }
    }

    /// The factors that take this reduced box to the one that is too small by the margin.
    fn factors(&self, from: &Space, margin: f64) -> Vector {
        let factors = from.factors_to(&self.space) * ((1.0 - margin) / self.balance.units.length);
        Vector::from_fn(|axis, _| if axis < from.dim { factors[axis] } else { 1.0 })
    }

    /// The part of those factors for one batch.
    fn paced(&self, factors: Vector, thermo: &Thermo) -> Option<Vector> {
        if !self.is_gradual {
            return Some(factors);
        }
        let dim = thermo.space.dim;
        let strain_left = (LOOSEST[dim - 2] * thermo.space.volume() / self.solid_volume).ln() / dim as f64;
        let most = (APPROACH * strain_left).clamp(SLOWEST, FASTEST);
        let must_wait = strain_left > 0.0 && thermo.strain() > TANGLED;
        (!must_wait).then(|| factors.map(|factor| factor.clamp(1.0 - most, 1.0 + most)))
    }

    /// Whether every overlap must close when the box grows by the margin. All of the work may be one contact's.
    fn is_clear_within(&self, margin: f64, thermo: &Thermo) -> bool {
        let (law, radius) = (self.conditions().model.law, self.smallest_radius);
        let shallow = ContactGeometry::pair(radius, radius, 2.0 * radius - margin * radius);
        thermo.work < law.force(shallow) * shallow.overlap && thermo.largest_force < law.force(shallow)
    }
}

impl Goal for Fraction {
    fn conditions(&self) -> Conditions {
        self.balance.conditions()
    }

    fn assess(&self, thermo: &Thermo, steps: u64) -> Result<Assessment> {
        let narrow = NARROW_MARGIN * (thermo.space.longest_side() / USUAL_SIDE).max(1.0);
        let is_at = |margin: f64| self.factors(&thermo.space, margin).add_scalar(-1.0).amax() < SAME_SIDE;
        // The grains' coming apart is no error here.
        let balanced =
            (!self.balance.has_come_apart(thermo)).then(|| self.balance.assess(thermo, steps)).transpose()?;
        let (tolerance, is_balanced) = match &balanced {
            Some(assessment) => (assessment.tolerance, assessment.looks_reached),
            None => (self.balance.standard_tolerance(), false),
        };
        let stay = |looks_reached: bool| Assessment { tolerance, looks_reached, stretch: None };
        let move_to = |margin: f64| Assessment {
            stretch: self.paced(self.factors(&thermo.space, margin), thermo),
            ..stay(false)
        };
        Ok(if is_at(WIDE_MARGIN) {
            let is_clear = self.is_clear_within(WIDE_MARGIN, thermo);
            if !is_clear && (is_balanced || thermo.typical_residual() < JAMMED) {
                move_to(narrow)
            } else {
                stay(is_clear)
            }
        } else if is_at(narrow) {
            let is_clear = self.is_clear_within(narrow, thermo);
            if !is_clear && is_balanced { move_to(0.0) } else { stay(is_clear) }
        } else if is_at(0.0) && steps > u64::from(BATCH) {
            if balanced.is_some() { stay(is_balanced) } else { move_to(narrow) }
        } else {
            move_to(WIDE_MARGIN)
        })
    }

    fn certify(&self, mut packing: Packing) -> Result<Finding> {
        if packing.space != self.space {
            packing.stretch(&packing.space.factors_to(&self.space));
            packing.space = self.space;
            packing.positions.iter_mut().for_each(|position| *position = self.space.wrap(*position));
        }
        let mut record = Record {
            tolerance: Some(self.balance.standard_tolerance()),
            fixed_axes: self.balance.fixed_axes,
            is_unjammed: true,
            ..packing.into()
        };
        let examined = record.examine()?;
        let (is_clear, summary) = (examined.network.is_empty(), examined.summary);
        if !is_clear {
            return self.balance.certify(record.packing);
        }
        record.packing.springs.clear();
        Ok(Finding::Reached(Certified { record, summary }.into()))
    }
}
