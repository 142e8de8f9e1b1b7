//! Substitutes for settings that would make the damped dynamics take millions of steps.
//!
//! Masses, dashpots and the tangential stiffness shape the way to a balance, but have no part in the test of one: a
//! state of positions and tangential forces that is balanced with the substitutes is balanced with the user's values.

use super::Plan;
use super::time_step::{Dashpots, WIDEST_STIFFNESS_RATIO};
use super::typical_grain::{TypicalGrain, mean_by_volume};
use crate::engine::{DASHPOT_TIME, MASS_PER_STIFFNESS, State};
use crate::model::contact::{ContactGeometry, Model, Tangential};

/// The lightest grain sets the time step and the typical grains the time to wait, so their masses may differ by this at
/// most.
const WIDEST_MASS_RATIO: f64 = 5.0;
/// A constant k_t is at most this multiple of the typical k_n, since the masses are scaled to the larger.
const MOST_STIFFNESS_RATIO: f64 = 3.0;

/// Adds mass to grains that would move far faster than the typical grains, and says so if there are any.
pub(super) fn raise_light_masses(State { packing, masses, .. }: &mut State) -> Option<String> {
    let law = packing.model.law;
    let dim = packing.space.dim;
    let radii = &packing.radii;
    let typical_mass = mean_by_volume(dim, radii, masses);
    let typical_stiffness = TypicalGrain::new(law, dim, radii).stiffness(1.0);
    let is_wide = masses.iter().any(|mass| WIDEST_MASS_RATIO * mass < typical_mass);
    let smallest = packing.smallest_diameter() / 2.0;
    let mut largest_factor = 1.0f64;
    for (mass, &radius) in masses.iter_mut().zip(radii) {
        let stiffness_ratio = law.stiffness(ContactGeometry::pair(radius, smallest, 0.0)) / typical_stiffness;
        let least = typical_mass * (stiffness_ratio / WIDEST_STIFFNESS_RATIO).max(f64::from(is_wide));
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
        let most = MOST_STIFFNESS_RATIO * self.typical_grain.stiffness(self.locking_strain());
        if constant_stiffness(&self.model).is_some_and(|stiffness| stiffness > most) {
            self.model.friction.iter_mut().for_each(|friction| friction.tangential = Tangential::Constant(most));
        }
    }

    /// The user's dashpots with scaled masses, over k_n. They are the same share of the critical one as at a mass of M.
    fn given_dashpot_times(&self) -> Dashpots {
        let mass_per_stiffness = MASS_PER_STIFFNESS * (self.typical_grain.dim() + 2) as f64;
        self.dashpots * (mass_per_stiffness / self.typical_grain.stiffness(self.strain())).sqrt()
    }

    /// Neither may exceed the contacts' own.
    fn dashpot_divisor(&self) -> f64 {
        let Dashpots { normal, tangential } = self.given_dashpot_times();
        (normal.max(tangential) / DASHPOT_TIME).max(1.0)
    }

    pub(super) fn dashpot_times(&self) -> Dashpots {
        self.given_dashpot_times() * self.dashpot_divisor().recip()
    }

    /// How the dynamics of GranE's frictionless schedule will differ from the user's.
    pub(super) fn frictionless_substitute(&self) -> Option<String> {
        let divisor = self.stability.cheap_share(self.roughest_strain(), self.dashpots).recip();
        (divisor > 1.0).then(|| format!("the dashpot would make the grains crawl, so it is divided by {divisor:.1}"))
    }

    /// How the servo's dynamics will differ from the user's.
    pub(super) fn servo_substitutes(&self) -> Vec<String> {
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
        let divisor = self.dashpot_divisor();
        if divisor > 1.0 {
            notes.push(format!("the dashpots would make the grains crawl, so they are divided by {divisor:.1}"));
        }
        notes
    }
}
