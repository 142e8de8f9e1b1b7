//! The goal of a simulation: balance of the free grains under external forces, whether they are jammed or come apart.

use super::conditions::FINISHED_MISS;
use super::goal::{Assessment, FINISHED_RESIDUAL};
use super::{Balance, Bearers, Certified, Conditions, Finding, Goal};
use crate::analysis::balance::{Summary, largest_norm};
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::engine::{Forcing, Thermo};
use crate::error::Result;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::Vector;
use crate::model::tolerance::pressure_band;

/// The net force that rounding the coordinates may leave, over the longest side times k_n. It is the rule of
/// `default_tolerance`, as a force, which keeps its meaning when the contacts open.
const ROUNDING: f64 = 3e-15;
/// Hertzian contacts soften as they open. That force is taken at no less a strain than this, or it would recede for ever.
const LEAST_STRAIN: f64 = 1e-6;

pub(crate) struct Equilibrium<'a> {
    balance: Balance,
    /// In the user's units.
    forcing: &'a Forcing,
    bearers: Bearers,
    /// The mean size of the external forces on the free grains that have one, in reduced units.
    mean_external_force: f64,
}

impl<'a> Equilibrium<'a> {
    pub fn new(balance: Balance, forcing: &'a Forcing, bearers: Bearers) -> Self {
        let on_free = forcing.external_forces.iter().enumerate().filter(|&(grain, _)| !forcing.is_pinned(grain));
        let sizes = on_free.map(|(_, force)| force.norm()).filter(|&size| size > 0.0);
        let (sum, count) = sizes.fold((0.0, 0u32), |(sum, count), size| (sum + size, count + 1));
        Self { balance, forcing, bearers, mean_external_force: sum / f64::from(count.max(1)) / balance.units.force() }
    }

    /// About what a contact bears of the external forces: those on a column of grains across the box, in reduced units.
    pub fn external_load(&self) -> Option<f64> {
        let column = (self.forcing.external_forces.len() as f64).powf((self.balance.units.dim as f64).recip());
        (self.mean_external_force > 0.0).then_some(column * self.mean_external_force)
    }

    fn scale_and_tolerance_at(&self, thermo: &Thermo) -> (f64, f64) {
        self.scale_and_tolerance(
            thermo.force_sum / thermo.contacts.max(1.0),
            thermo.strain(),
            thermo.space.longest_side(),
        )
    }

    /// The force that residuals are shares of, and the share that is allowed. All in reduced units.
    fn scale_and_tolerance(&self, mean_force: f64, strain: f64, longest_side: f64) -> (f64, f64) {
        let rounding = ROUNDING * longest_side * self.bearers.stiffness(strain.max(LEAST_STRAIN));
        let scale = mean_force.max(self.mean_external_force).max(rounding);
        (scale, self.balance.tolerance.unwrap_or(self.balance.standard_tolerance()).max(rounding / scale))
    }
}

impl Goal for Equilibrium<'_> {
    fn conditions(&self) -> Conditions {
        self.balance.conditions()
    }

    fn assess(&self, thermo: &Thermo, _: u64) -> Result<Assessment> {
        let tolerance = self.scale_and_tolerance_at(thermo).1;
        let is_balanced = self.residual(thermo) < FINISHED_RESIDUAL * tolerance;
        Ok(Assessment {
            tolerance,
            looks_reached: is_balanced && self.conditions().miss(thermo) < FINISHED_MISS,
            stretch: None,
        })
    }

    fn residual(&self, thermo: &Thermo) -> f64 {
        thermo.largest_force.max(thermo.largest_torque) / self.scale_and_tolerance_at(thermo).0
    }

    /// The residuals of its summary are those of the free grains.
    fn certify(&self, mut packing: Packing) -> Result<Finding> {
        let (Balance { units, target, .. }, has_friction) = (self.balance, packing.model.friction.is_some());
        if has_friction {
            packing.springs = Network::of(&packing)?.admissible_springs();
        }
        let mut record = Record { target, min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() };
        let examined = record.examine()?;
        let (network, summary) = (&examined.network, examined.summary);
        if network.has_double_contact() {
            return Ok(Finding::TooNarrow);
        }
        let work = network.mean(|contact| contact.force * contact.overlap);
        let strain = work / network.mean(|contact| contact.force * contact.distance).max(f64::MIN_POSITIVE);
        let side = record.packing.space.longest_side() / units.length;
        let (scale, tolerance) = self.scale_and_tolerance(network.mean_force() / units.force(), strain, side);
        let (mut forces, torques) = network.net_loads();
        forces.iter_mut().zip(&self.forcing.external_forces).for_each(|(force, external)| *force += external);
        let [force_residual, torque_residual] = [forces, torques].map(|mut loads| {
            loads
                .iter_mut()
                .zip(&self.forcing.pinned)
                .filter(|(_, pinned)| **pinned)
                .for_each(|(load, _)| *load = Vector::zeros());
            largest_norm(&loads) / (scale * units.force())
        });
        let ratio = target.map_or(1.0, |target| target.ratio(summary.pressure, summary.virial_pressure));
        let is_reached = force_residual <= tolerance
            && torque_residual <= tolerance
            && (ratio - 1.0).abs() <= pressure_band(has_friction);
        record.tolerance = Some(tolerance);
        let summary = Summary { force_residual, torque_residual, ..summary };
        Ok(if is_reached { Finding::Reached(Certified { record, summary }.into()) } else { Finding::NotYet })
    }
}
