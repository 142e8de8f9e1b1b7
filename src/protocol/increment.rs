//! The schedule and the goal that follow a strain in a quasi-static deformation.

use std::sync::OnceLock;

use super::barostat::Barostat;
use super::goal::Assessment;
use super::quench::Quench;
use super::{Balance, Conditions, Finding, Fraction, Goal, Plan, Protocol, Schedule};
use crate::engine::{Stepper, Thermo};
use crate::error::Result;
use crate::model::packing::Packing;

/// Grains whose overlaps fall below this share of those before the increment, and below the second in reduced units, are
/// likely to come apart.
const FADING: f64 = 1e-2;
const FAINT: f64 = 1e-6;

impl Schedule {
    /// For the state on the engine, whose free sides bore this mean stress before the increment.
    pub fn after_increment(plan: &Plan, protocol: Protocol, load: f64, stepper: &mut Stepper) -> Result<Self> {
        Ok(match protocol {
            Protocol::Quench | Protocol::Anneal => Self::Quench(Quench::under_load(plan, load)),
            Protocol::Verlet => Self::Barostat(Barostat::after_increment(plan, &stepper.measure()?)),
        })
    }
}

/// Balance, or at a fixed volume, no overlap at all once the grains come apart.
pub(crate) struct MayUnjam<'a> {
    balance: Balance,
    /// In its place, while the grains are jammed.
    jammed: Option<&'a dyn Goal>,
    apart: Fraction,
    /// The P below which the second goal takes over.
    faint: f64,
    has_faded: OnceLock<()>,
}

impl<'a> MayUnjam<'a> {
    /// For grains whose P was this before the increment, in reduced units.
    pub fn new(balance: Balance, apart: Fraction, pressure: f64) -> Self {
        let faint = if pressure > 0.0 { (FADING * pressure).min(FAINT) } else { FAINT };
        Self { balance, jammed: None, apart, faint, has_faded: OnceLock::new() }
    }

    pub fn while_jammed(self, goal: &'a dyn Goal) -> Self {
        Self { jammed: Some(goal), ..self }
    }

    fn current(&self) -> &dyn Goal {
        if self.has_faded.get().is_some() { &self.apart } else { self.jammed.unwrap_or(&self.balance) }
    }
}

impl Goal for MayUnjam<'_> {
    fn conditions(&self) -> Conditions {
        self.balance.conditions()
    }

    fn assess(&self, thermo: &Thermo, steps: u64) -> Result<Assessment> {
        let is_faint = self.conditions().pressure(thermo) < self.faint || self.balance.has_come_apart(thermo);
        if self.balance.target.is_none() && is_faint && self.has_faded.set(()).is_ok() {
            // As at its own start, so that it tries its margins. In the true box the overlaps would only ever shrink.
            return self.apart.assess(thermo, 0);
        }
        self.current().assess(thermo, steps)
    }

    fn residual(&self, thermo: &Thermo) -> f64 {
        self.current().residual(thermo)
    }

    fn certify(&self, packing: Packing) -> Result<Finding> {
        self.current().certify(packing)
    }
}
