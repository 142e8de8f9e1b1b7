//! The goal of a simulation: balance of the free grains under external forces, whether they are jammed or come apart.

use super::certificate::{candidate, certify};
use super::conditions::FINISHED_MISS;
use super::goal::{Assessment, FINISHED_RESIDUAL};
use super::{Balance, Conditions, Finding, Goal, TypicalGrain};
use crate::analysis::balance::largest_norm;
use crate::analysis::examine::Examined;
use crate::analysis::verify::Criteria;
use crate::engine::{Forcing, Thermo};
use crate::error::Result;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::Vector;

/// The net force that rounding the coordinates may leave, over the longest side times k_n. It is the rule of
/// `default_tolerance`, as a force, which keeps its meaning when the contacts open.
const ROUNDING: f64 = 3e-15;
/// Hertzian contacts soften as they open. That force is taken at no less a strain than this, or it would recede for
/// ever.
const LEAST_STRAIN: f64 = 1e-6;

pub(crate) struct ForcedBalance {
    balance: Balance,
    /// In the user's units.
    forcing: Forcing,
    typical_grain: TypicalGrain,
    /// The mean size of the external forces on the free grains that have one, or of the weights, in reduced
    /// units.
    mean_external_force: f64,
    loaded_grains: usize,
}

impl ForcedBalance {
    pub fn new(balance: Balance, forcing: Forcing, typical_grain: TypicalGrain, weights: &[f64]) -> Self {
        let on_free = forcing.external_forces.iter().enumerate().filter(|&(grain, _)| !forcing.is_pinned(grain));
        let sizes = on_free.map(|(_, force)| force.norm()).filter(|&size| size > 0.0);
        let (sum, count) = sizes.fold((0.0, 0u32), |(sum, count), size| (sum + size, count + 1));
        let mean_weight = weights.iter().sum::<f64>() / weights.len().max(1) as f64;
        let mean_external_force = (sum / f64::from(count.max(1))).max(mean_weight) / balance.units.force();
        let loaded_grains = forcing.external_forces.len().max(weights.len());
        Self { balance, forcing, typical_grain, mean_external_force, loaded_grains }
    }

    /// About what a contact bears of the external forces: those on a column of grains across the box, in reduced units.
    pub fn external_load(&self) -> Option<f64> {
        let column = (self.loaded_grains as f64).powf((self.balance.units.dim as f64).recip());
        (self.mean_external_force > 0.0).then_some(column * self.mean_external_force)
    }

    fn scale_and_tolerance_at(&self, thermo: &Thermo) -> (f64, f64) {
        self.scale_and_tolerance(
            thermo.force_sum / thermo.contacts.max(1.0),
            thermo.strain(),
            thermo.space.longest_side(),
        )
    }

    /// Makes the residuals those of the free grains under the external forces.
    fn criteria(&self, Examined { network, summary, .. }: &mut Examined) -> Criteria {
        let units = self.balance.units;
        let work = network.mean(|contact| contact.force * contact.overlap);
        let strain = work / network.mean(|contact| contact.force * contact.distance).max(f64::MIN_POSITIVE);
        let side = network.packing.space.longest_side() / units.length;
        let (scale, tolerance) = self.scale_and_tolerance(network.mean_force() / units.force(), strain, side);
        let (mut forces, torques) = network.net_loads();
        forces.iter_mut().zip(&self.forcing.external_forces).for_each(|(force, external)| *force += external);
        let residual = |mut loads: Vec<Vector>| {
            let on_pinned = loads.iter_mut().zip(&self.forcing.pinned).filter(|(_, is_pinned)| **is_pinned);
            on_pinned.for_each(|(load, _)| *load = Vector::zeros());
            largest_norm(&loads) / (scale * units.force())
        };
        summary.force_residual = residual(forces);
        summary.torque_residual = residual(torques);
        Criteria { tolerance: Some(tolerance), held_stresses: None, may_be_apart: true }
    }

    /// The force that residuals are shares of, and the share that is allowed. All in reduced units.
    fn scale_and_tolerance(&self, mean_force: f64, strain: f64, longest_side: f64) -> (f64, f64) {
        let rounding = ROUNDING * longest_side * self.typical_grain.stiffness(strain.max(LEAST_STRAIN));
        let scale = mean_force.max(self.mean_external_force).max(rounding);
        (scale, self.balance.tolerance.unwrap_or(self.balance.standard_tolerance()).max(rounding / scale))
    }
}

impl Goal for ForcedBalance {
    fn conditions(&self) -> Conditions {
        self.balance.conditions()
    }

    fn assess(&self, thermo: &Thermo, _: u64) -> Result<Assessment> {
        let tolerance = self.scale_and_tolerance_at(thermo).1;
        let is_balanced = self.residual(thermo) < FINISHED_RESIDUAL * tolerance;
        Ok(Assessment { tolerance, looks_reached: is_balanced && self.conditions().miss(thermo) < FINISHED_MISS })
    }

    fn residual(&self, thermo: &Thermo) -> f64 {
        thermo.largest_force.max(thermo.largest_torque) / self.scale_and_tolerance_at(thermo).0
    }

    fn certify(&self, packing: Packing) -> Result<Finding> {
        let record = Record { target: self.balance.target, ..candidate(packing)? };
        certify(record, |examined| self.criteria(examined))
    }
}
