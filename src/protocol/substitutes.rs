//! Substitutes for settings that would make the damped dynamics take millions of steps.
//!
//! Masses, dashpots and the tangential stiffness shape the way to a balance, but have no part in the test of one: a
//! state of positions and tangential forces that is balanced with the substitutes is balanced with the user's values.

use super::Plan;
use super::time_step::{DEEPEST_OVER_TYPICAL, WIDEST_STIFFNESS_RATIO};
use super::typical_grain::{TypicalGrain, mean_by_volume};
use crate::engine::State;
use crate::model::contact::{ContactGeometry, Model, Tangential};

/// The lightest grain sets the time step and the typical grains the time to wait, so their masses may differ by this at
/// most.
const WIDEST_MASS_RATIO: f64 = 5.0;
/// With friction the typical grains must roll the small grains aside, which is slower the heavier those are.
const WIDEST_FRICTIONAL_STIFFNESS_RATIO: f64 = 256.0;
/// If a batch has a shorter span than this, a constant k_t is lowered until it has the second, but not below the third
/// times k_n.
const SHORTEST_SPAN: f64 = 0.1;
const WANTED_SPAN: f64 = 0.25;
const LEAST_STIFFNESS_RATIO: f64 = 3.0;
/// The most for the user's normal dashpot, over the critical one.
const MOST_NORMAL_DASHPOT: f64 = 2.0;
/// The most for the tangential one, as a rate per inertial time. It resists sliding even where friction has given way.
const MOST_TANGENTIAL_DASHPOT: f64 = 10.0;
const MOST_TANGENTIAL_DASHPOT_IN_SETTLING: f64 = 0.3;

/// Adds mass to grains that would move far faster than the typical grains, and says so if there are any.
pub(super) fn raise_light_masses(State { packing, masses, .. }: &mut State) -> Option<String> {
    let law = packing.model.law;
    let dim = packing.space.dim;
    let radii = &packing.radii;
    let typical_mass = mean_by_volume(dim, radii, masses);
    let typical_stiffness = TypicalGrain::new(law, dim, radii).stiffness(1.0);
    let is_wide = masses.iter().any(|mass| WIDEST_MASS_RATIO * mass < typical_mass);
    let smallest = packing.smallest_diameter() / 2.0;
    let widest =
        if packing.model.friction.is_some() { WIDEST_FRICTIONAL_STIFFNESS_RATIO } else { WIDEST_STIFFNESS_RATIO };
    let mut largest_factor = 1.0f64;
    for (mass, &radius) in masses.iter_mut().zip(radii) {
        let stiffness_ratio = law.stiffness(ContactGeometry::pair(radius, smallest, 0.0)) / typical_stiffness;
        let least = typical_mass * (stiffness_ratio / widest).max(f64::from(is_wide));
        largest_factor = largest_factor.max(least / *mass);
        *mass = mass.max(least);
    }
    (largest_factor > 1.0).then(|| {
        format!(
            "to save steps, small grains move with up to {largest_factor:.1} times their mass; the result has their own"
        )
    })
}

fn constant_stiffness(model: &Model) -> Option<f64> {
    model.friction.and_then(|friction| match friction.tangential {
        Tangential::Constant(stiffness) => Some(stiffness),
        _ => None,
    })
}

impl Plan {
    /// Hertz contacts at low pressure, and harmonic ones of large grains, are far softer than a constant k_t.
    pub(super) fn soften_tangential_springs(&mut self) {
        if self.longest_span(self.strain()) >= SHORTEST_SPAN {
            return;
        }
        let least = LEAST_STIFFNESS_RATIO * self.typical_grain.stiffness(self.strain());
        while let Some(stiffness) = constant_stiffness(&self.model).filter(|&stiffness| stiffness > least)
            && self.longest_span(self.strain()) < WANTED_SPAN
        {
            self.model.friction.iter_mut().for_each(|it| it.tangential = Tangential::Constant(stiffness / 1.2));
            self.stability.model = self.model;
        }
    }

    /// The share of the user's dashpots that neither halves the time step at this strain nor makes the grains crawl.
    pub(super) fn dashpot_share(&self, deepest: f64, is_compressing: bool) -> f64 {
        let rate = if is_compressing { MOST_TANGENTIAL_DASHPOT } else { MOST_TANGENTIAL_DASHPOT_IN_SETTLING };
        let limits = [
            self.stability.cheap_share(deepest, self.dashpots),
            MOST_NORMAL_DASHPOT * self.critical_dashpot() / self.dashpots.normal,
            rate * self.typical_mass / self.inertial_time(self.strain()) / self.dashpots.tangential,
        ];
        limits.into_iter().fold(1.0, f64::min)
    }

    /// How the dynamics of GranE's frictionless schedule will differ from the user's.
    pub(super) fn frictionless_substitute(&self) -> Option<String> {
        let divisor = self.stability.cheap_share(self.roughest_strain(), self.dashpots).recip();
        (divisor > 1.0).then(|| format!("the dashpot would make the grains crawl, so it is divided by {divisor:.1}"))
    }

    /// How the barostat's dynamics will differ from the user's.
    pub(super) fn barostat_substitutes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let (Some(used), Some(given)) = (constant_stiffness(&self.model), constant_stiffness(&self.conditions.model))
            && used < given
        {
            let factor = given / used;
            notes.push(format!(
                "Kt is far above the normal stiffness at this pressure, so to save steps the grains move with \
                 1/{factor:.1} of it; the result has the whole"
            ));
        }
        let divisor = |is_compressing| self.dashpot_share(DEEPEST_OVER_TYPICAL * self.strain(), is_compressing).recip();
        if divisor(false) > 1.0 {
            notes.push(format!(
                "the dashpots would make the grains crawl, so they are divided by {:.1} in compression and by {:.1} \
                 after it",
                divisor(true),
                divisor(false)
            ));
        }
        notes
    }
}
