//! A goal judges: it decides when a run is finished, and what its certificate tests. It never moves anything.

use super::certificate::{Finding, candidate, certify};
use super::conditions::{Conditions, FINISHED_MISS};
use crate::analysis::verify::Criteria;
use crate::engine::Thermo;
use crate::error::{Error, Result, problem};
use crate::message::{Key, message};
use crate::model::packing::Packing;
use crate::model::record::{Record, Target};
use crate::model::space::Vector;
use crate::model::tolerance::{
    LOOSEST_DEFAULT_TOLERANCE, default_tolerance, require_attainable, rounding_residual, standard_tolerance,
};
use crate::model::units::Units;

/// The engine's residual must be below this share of the tolerance. The rest is for rounding.
pub(super) const FINISHED_RESIDUAL: f64 = 0.7;

pub(crate) trait Goal: Send + Sync {
    /// What the schedule steers by.
    fn conditions(&self) -> Conditions;

    /// The engine's view, after every batch. An error ends the run.
    fn assess(&self, thermo: &Thermo, steps: u64) -> Result<Assessment>;

    /// What that view holds against the tolerance.
    fn residual(&self, thermo: &Thermo) -> f64 {
        thermo.residual()
    }

    /// The test in f64, on the very numbers that are saved.
    fn certify(&self, packing: Packing) -> Result<Finding>;
}

pub(crate) struct Assessment {
    /// The residual to reach.
    pub tolerance: f64,
    /// Whether it is time to certify.
    pub looks_reached: bool,
}

/// Forces and torques balance in a frozen box, at the target pressure if there is one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Balance {
    pub units: Units,
    /// In the user's units.
    pub target: Option<Target>,
    /// `None` is the default for the pressure that results.
    pub tolerance: Option<f64>,
    pub fixed_axes: [bool; 3],
    pub independent_sides: bool,
    /// It implies independent sides.
    pub shear_stabilized: bool,
    /// In the user's units: the normal stress that each free side keeps, in place of the target.
    pub held_stresses: Option<Vector>,
}

impl Balance {
    pub fn in_fixed_box(units: Units, tolerance: Option<f64>) -> Self {
        let [independent_sides, shear_stabilized] = [false; 2];
        Self {
            units,
            target: None,
            tolerance,
            fixed_axes: [false; 3],
            independent_sides,
            shear_stabilized,
            held_stresses: None,
        }
    }

    pub(super) fn standard_tolerance(&self) -> f64 {
        standard_tolerance(self.conditions().model.friction.is_some())
    }

    fn rounding(&self, thermo: &Thermo) -> f64 {
        // A bed may rest on its floor alone.
        let conditions = self.conditions();
        let under_weight = thermo.mean_weight.powf(conditions.model.law.exponent().recip());
        rounding_residual(
            thermo.space.longest_side() * thermo.stiffest_pair,
            conditions.pressure(thermo).max(under_weight),
        )
    }

    /// Whether the overlaps are too small for the coordinates to show a balance.
    pub(super) fn has_come_apart(&self, thermo: &Thermo) -> bool {
        thermo.mean_weight == 0.0 && default_tolerance(false, self.rounding(thermo)) > LOOSEST_DEFAULT_TOLERANCE
    }

    /// In a fixed box it depends on the pressure, and may turn out to be out of reach.
    fn tolerance_at(&self, thermo: &Thermo, steps: u64) -> Result<f64> {
        let rounding = self.rounding(thermo);
        let default = default_tolerance(self.conditions().model.friction.is_some(), rounding);
        if self.target.is_none() && self.has_come_apart(thermo) {
            let reason = problem!(
                "the grains come apart in this box, which is below jamming",
                message!(
                    "give ",
                    Key("pressure"),
                    " to compress it, or ",
                    Key("packing_fraction"),
                    " for a state without overlaps"
                )
            );
            return Err(Error::NotConverged { steps, reason });
        }
        if let (None, Some(tolerance)) = (self.target, self.tolerance)
            && thermo.residual() < default
        {
            require_attainable(tolerance, rounding)?;
        }
        let loosest = if thermo.mean_weight > 0.0 { LOOSEST_DEFAULT_TOLERANCE } else { default };
        Ok(self.tolerance.unwrap_or(default.min(loosest)))
    }
}

impl Goal for Balance {
    fn conditions(&self) -> Conditions {
        Conditions {
            model: self.units.reduced_model(),
            target: self.target.map(|target| self.units.reduced_target(target)),
            free_axes: std::array::from_fn(|axis| axis < self.units.dim && !self.fixed_axes[axis]),
            independent_sides: self.independent_sides || self.shear_stabilized || self.held_stresses.is_some(),
            shear_stabilized: self.shear_stabilized,
            held_stresses: self.held_stresses.map(|held| held / self.units.stress()),
        }
    }

    fn assess(&self, thermo: &Thermo, steps: u64) -> Result<Assessment> {
        let tolerance = self.tolerance_at(thermo, steps)?;
        let is_balanced = thermo.residual() < FINISHED_RESIDUAL * tolerance;
        let looks_reached = is_balanced && self.conditions().miss(thermo) < FINISHED_MISS;
        Ok(Assessment { tolerance, looks_reached })
    }

    fn certify(&self, packing: Packing) -> Result<Finding> {
        let Self { tolerance, fixed_axes, shear_stabilized, held_stresses, .. } = *self;
        let target = self.target.filter(|_| held_stresses.is_none());
        let independent_sides = self.independent_sides || shear_stabilized;
        let record = Record { target, fixed_axes, independent_sides, shear_stabilized, ..candidate(packing)? };
        certify(record, |_| Criteria { tolerance, held_stresses, may_be_apart: false })
    }
}
