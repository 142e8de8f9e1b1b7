//! The scales of a run, by which its schedule sizes steps, damping and gains.

use super::time_step::{DEEPEST_OVER_TYPICAL, Dashpots, Stability};
use super::typical_grain::{TypicalGrain, mean_by_volume};
use super::{BATCH, Conditions};
use crate::engine::State;
use crate::model::contact::{ContactGeometry, Model};
use crate::model::packing::Packing;

/// The overlap scale that sizes the time step and the damping in a fixed box.
const USUAL_OVERLAP: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    /// As the grains move with it, which may be with a substitute for k_t.
    pub model: Model,
    pub conditions: Conditions,
    /// The user's.
    pub dashpots: Dashpots,
    /// The strain that sizes the time step and the damping in a fixed box.
    pub(super) usual_strain: f64,
    /// If it is set, that strain follows the contacts' own, down to this.
    pub(super) least_strain: Option<f64>,
    pub typical_grain: TypicalGrain,
    pub(super) typical_mass: f64,
    /// k_n between the smallest grains over that between typical grains, at one strain.
    pub(super) stiffness_spread: f64,
    /// The largest diameter over the smallest.
    pub(super) size_ratio: f64,
    pub(super) stability: Stability,
}

impl Plan {
    /// Only the sizes and masses of the state count.
    pub fn new(state: &State, conditions: Conditions, dashpots: Dashpots) -> Self {
        let mut plan = Self::as_given(state, conditions, dashpots);
        plan.soften_tangential_springs();
        plan
    }

    /// For other conditions, among grains whose overlaps are about this share of their diameters.
    pub fn under(self, conditions: Conditions, strain: f64) -> Self {
        Self { conditions, usual_strain: strain, ..self }
    }

    /// For grains that come to bear about this force, and may first fall under it. In a gas of stiff grains, dynamics
    /// that suit their present overlaps would take millions of steps over that.
    pub fn bearing(self, force: f64) -> Self {
        let least =
            (force / self.typical_grain.stiffness(1.0)).powf(self.model.law.exponent().recip()).min(USUAL_OVERLAP);
        Self { least_strain: Some(least), ..self }
    }

    pub fn follow(&mut self, strain: f64) {
        self.usual_strain = self.least_strain.map_or(self.usual_strain, |least| strain.clamp(least, USUAL_OVERLAP));
    }

    /// For a run whose path is its result.
    pub fn as_given(state: &State, conditions: Conditions, dashpots: Dashpots) -> Self {
        let Packing { space, model, radii, .. } = &state.packing;
        let typical_grain = TypicalGrain::new(model.law, space.dim, radii);
        let smallest = state.packing.smallest_diameter() / 2.0;
        Self {
            model: *model,
            conditions,
            dashpots,
            usual_strain: USUAL_OVERLAP,
            least_strain: None,
            typical_grain,
            stiffness_spread: model.law.stiffness(ContactGeometry::pair(smallest, smallest, 0.0))
                / typical_grain.stiffness(1.0),
            size_ratio: state.packing.largest_diameter() / (2.0 * smallest),
            typical_mass: mean_by_volume(space.dim, radii, &state.masses),
            stability: Stability::of(state),
        }
    }

    pub(super) fn overlap_scale(&self) -> f64 {
        self.conditions.target.map_or(USUAL_OVERLAP, |target| self.typical_grain.overlap_scale(target))
    }

    /// About the share of their diameter by which the grains that bear the load overlap at the target.
    pub fn strain(&self) -> f64 {
        self.conditions.target.map_or(self.usual_strain, |target| self.typical_grain.strain(target))
    }

    /// √M, with the lightest grain's mass for M where that is more.
    pub(super) fn damping_weight(&self) -> f64 {
        self.stability.lightest.max(1.0).sqrt()
    }

    /// √(m d/f): the time in which one contact at this strain moves a typical grain by about its diameter.
    pub(super) fn inertial_time(&self, strain: f64) -> f64 {
        (self.typical_mass * self.model.law.exponent() / (self.typical_grain.stiffness(strain) * strain)).sqrt()
    }

    /// The length of an undamped batch of steps at this strain, in inertial times.
    pub(super) fn longest_span(&self, strain: f64) -> f64 {
        f64::from(BATCH) / self.stability.frequency(DEEPEST_OVER_TYPICAL * strain) / self.inertial_time(strain)
    }

    /// √(k m) of two typical grains at the target: about the dashpot that keeps their contact from ringing.
    pub(super) fn critical_dashpot(&self) -> f64 {
        (self.typical_grain.stiffness(self.strain()) * self.typical_mass).sqrt()
    }

    /// k_t over k_n, of two typical grains at the target.
    pub(super) fn stiffness_ratio(&self) -> f64 {
        let normal = self.typical_grain.stiffness(self.strain());
        self.model.friction.map_or(0.0, |friction| friction.tangential.stiffness(normal) / normal)
    }

    /// About the virial pressure at the target.
    pub(super) fn virial_pressure(&self) -> f64 {
        self.typical_grain.virial_pressure(self.strain())
    }
}
