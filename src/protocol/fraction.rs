//! The goal of a given packing fraction: balance in its box, or below jamming, no overlap.

use super::certificate::{Finding, certify};
use super::conditions::Conditions;
use super::goal::{Assessment, Balance, Goal};
use super::spec::SAME_SIDE;
use crate::analysis::verify::Criteria;
use crate::engine::Thermo;
use crate::error::Result;
use crate::model::contact::ContactGeometry;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{Shape, Space, Vector};

pub(crate) struct Fraction {
    /// Without a target.
    pub(super) balance: Balance,
    /// The box that gives the packing fraction, in the user's units.
    space: Space,
    /// In reduced units.
    smallest_radius: f64,
}

impl Fraction {
    /// For the grains of this start, in the user's units. The free sides of its box keep their proportions.
    pub fn new(packing_fraction: f64, balance: Balance, start: &Packing) -> Result<Self> {
        let own = start.space;
        let fixed = std::array::from_fn(|axis| balance.fixed_axes[axis].then(|| own.width(axis)));
        let solid_volume = start.packing_fraction() * own.volume();
        let shape = Shape::like(&own, own.sides(), fixed);
        let space = shape.with_volume(solid_volume / packing_fraction);
        space.require_room(start.largest_diameter())?;
        Ok(Self::in_box(space, balance, start))
    }

    /// For the packing fraction that these grains have in this box.
    pub fn in_box(space: Space, balance: Balance, start: &Packing) -> Self {
        Self { balance, space, smallest_radius: start.smallest_diameter() / 2.0 / balance.units.length }
    }

    /// The factors that take this reduced box to the one whose sides are too short by this share.
    pub(super) fn factors(&self, from: &Space, margin: f64) -> Vector {
        let factors = from.factors_to(&self.space) * ((1.0 - margin) / self.balance.units.length);
        Vector::from_fn(|axis, _| if axis < from.dim { factors[axis] } else { 1.0 })
    }

    pub(super) fn is_at_margin(&self, space: &Space, margin: f64) -> bool {
        self.factors(space, margin).add_scalar(-1.0).amax() < SAME_SIDE
    }

    /// Whether every overlap must close when the box grows by the margin. All of the work may be one contact's.
    pub(super) fn is_clear_within(&self, margin: f64, thermo: &Thermo) -> bool {
        let law = self.conditions().model.law;
        let radius = self.smallest_radius;
        let shallow = ContactGeometry::pair(radius, radius, 2.0 * radius - margin * radius);
        thermo.work < law.force(shallow) * shallow.overlap && thermo.largest_force < law.force(shallow)
    }

    /// Of the balance alone, in whatever box. The grains' coming apart is no error here.
    pub(super) fn assess_balance(&self, thermo: &Thermo, steps: u64) -> Result<Assessment> {
        if self.balance.has_come_apart(thermo) {
            return Ok(Assessment { tolerance: self.balance.standard_tolerance(), looks_reached: false });
        }
        self.balance.assess(thermo, steps)
    }
}

impl Goal for Fraction {
    fn conditions(&self) -> Conditions {
        self.balance.conditions()
    }

    fn assess(&self, thermo: &Thermo, steps: u64) -> Result<Assessment> {
        let balance = self.assess_balance(thermo, steps)?;
        if self.is_at_margin(&thermo.space, 0.0) {
            return Ok(balance);
        }
        let margin = 1.0 - self.factors(&thermo.space, 0.0).x.recip();
        Ok(Assessment { looks_reached: margin > 0.0 && self.is_clear_within(margin, thermo), ..balance })
    }

    fn certify(&self, mut packing: Packing) -> Result<Finding> {
        if packing.space != self.space {
            packing.stretch(&packing.space.factors_to(&self.space));
            packing.space = self.space;
            packing.positions.iter_mut().for_each(|position| *position = self.space.wrap(*position));
        }
        if !Network::of(&packing)?.is_empty() {
            return self.balance.certify(packing);
        }
        packing.springs = Default::default();
        let record = Record { fixed_axes: self.balance.fixed_axes, is_unjammed: true, ..packing.into() };
        certify(record, |_| Criteria { tolerance: Some(self.balance.standard_tolerance()), ..Criteria::default() })
    }
}
