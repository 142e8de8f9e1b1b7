//! The scales of a run, by which its schedule sizes steps, damping and gains.

use super::time_step::{DEEPEST_OVER_TYPICAL, Dashpots, Stability};
use super::typical_grain::{TypicalGrain, mean_by_volume};
use super::{BATCH, Conditions, Route};
use crate::engine::State;
use crate::model::contact::Model;
use crate::model::neighbors::mean_diameter;
use crate::model::packing::Packing;
use crate::model::record::Target;

/// I = ε̇ d √(ρ/p) of a compression.
pub(crate) const DEFAULT_INERTIAL_NUMBER: f64 = 0.01;
/// The overlap scale that sizes the time step and the damping in a fixed box.
const USUAL_OVERLAP: f64 = 0.01;
/// Frictional grains that overlap by less of their diameter jam as rigid ones do, only in ever more steps. So they jam
/// at this strain, and are then unloaded.
const LOCKING_STRAIN: f64 = 1e-4;
/// In mean diameters per step. A light grain that is squeezed out between heavy ones would otherwise fly through them.
const SPEED_LIMIT: f64 = 0.07;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    /// As the grains move with it, which may be with a substitute for k_t.
    pub model: Model,
    pub conditions: Conditions,
    /// The user's.
    pub dashpots: Dashpots,
    /// The strain that sizes the time step and the damping in a fixed box.
    pub(super) usual_strain: f64,
    /// Of the compression under a piston.
    pub(super) inertial_number: f64,
    /// In reduced lengths per step, with scaled masses.
    pub(super) speed_limit: f64,
    largest_diameter: f64,
    pub typical_grain: TypicalGrain,
    pub(super) typical_mass: f64,
    pub stability: Stability,
}

/// About the overlap over the diameter on the floor of a bed, if the walls bear none of these weights.
pub(crate) fn floor_strain(typical_grain: &TypicalGrain, weights: &[f64], floor_area: f64) -> f64 {
    typical_grain.strain(Target::VirialPressure(weights.iter().sum::<f64>() / floor_area))
}

impl Plan {
    /// Only the sizes and masses of the state count.
    pub fn new(state: &State, conditions: Conditions, route: Route) -> Self {
        let mut plan =
            Self { inertial_number: route.inertial_number, ..Self::as_given(state, conditions, route.dashpots) };
        if route.protocol == super::Protocol::Swap {
            // A resumed run has the sizes in another order, which would change the last bits of their sums.
            let mut radii = state.packing.radii.clone();
            radii.sort_by(f64::total_cmp);
            plan.typical_grain = TypicalGrain::new(plan.model.law, state.packing.space.dim, &radii);
        }
        if let Some(area) = route.floor_area {
            plan.usual_strain = floor_strain(&plan.typical_grain, &state.packing.makeup.weights, area);
        }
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
        Self { usual_strain: least, ..self }
    }

    pub(super) fn with_overlaps_times(mut self, factor: f64) -> Self {
        let power = |target| if let Target::Pressure(_) = target { 1.0 } else { self.model.law.exponent() };
        self.conditions.target =
            self.conditions.target.map(|target| target.with_value(target.value() * factor.powf(power(target))));
        self
    }

    /// That at which grains jam on their way from a gas.
    pub(super) fn locking_strain(&self) -> f64 {
        self.strain().max(LOCKING_STRAIN)
    }

    /// Per step. The largest grain's surface then keeps to the speed limit.
    pub(super) fn fastest_strain_rate(&self) -> f64 {
        self.speed_limit / self.largest_diameter
    }

    /// For a run whose path is its result.
    pub fn as_given(state: &State, conditions: Conditions, dashpots: Dashpots) -> Self {
        let Packing { space, model, radii, makeup, .. } = &state.packing;
        let typical_grain = TypicalGrain::new(model.law, space.dim, radii);
        Self {
            model: *model,
            conditions,
            dashpots,
            usual_strain: if makeup.has_gravity() {
                floor_strain(&typical_grain, &makeup.weights, state.packing.space.floor_area())
            } else {
                USUAL_OVERLAP
            },
            inertial_number: DEFAULT_INERTIAL_NUMBER,
            speed_limit: SPEED_LIMIT * mean_diameter(radii).max(1.0),
            largest_diameter: state.packing.largest_diameter(),
            typical_grain,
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

    /// About the virial pressure at the target.
    pub(super) fn virial_pressure(&self) -> f64 {
        self.typical_grain.virial_pressure(self.strain())
    }
}
