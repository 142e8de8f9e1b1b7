//! The damping of the `verlet` protocol, and a time step that is stable for the grains at hand.

use std::f64::consts::PI;

use super::Plan;
use crate::engine::{Dynamics, State};
use crate::model::contact::{ContactGeometry, Friction, Model};
use crate::model::grain::inertia_factor;
use crate::model::makeup::Materials;
use crate::model::packing::Packing;
use crate::model::units::Units;

/// GranE's drag, in units of √(K M).
pub(super) const DRAG: f64 = 0.05;
/// GranE's normal dashpot, in units of √(K M).
pub(super) const NORMAL_DASHPOT: f64 = 0.005;
/// A jump of the box, or the loose start, can leave overlaps of this share of a diameter.
const ROUGH_STRAIN: f64 = 0.05;
/// The deepest overlap of a packing, over the typical one.
pub(super) const DEEPEST_OVER_TYPICAL: f64 = 4.0;
/// The most for the stiffness over the mass of any grain, over that of a typical one. Only the harmonic law nears it.
pub(super) const WIDEST_STIFFNESS_RATIO: f64 = 64.0;
/// A ring of grains this many times smaller is the most that a grain meets without help from its size.
const USUAL_SIZE_RATIO: f64 = 1.4;

/// The grains that fit around one that is so many times larger.
fn ring(dim: usize, size_ratio: f64) -> f64 {
    let size = 1.0 + size_ratio;
    if dim == 2 { PI * size } else { 3.0 * size * size }
}

/// Force per relative velocity at a contact.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dashpots {
    pub normal: f64,
    pub tangential: f64,
}

impl std::ops::Mul<f64> for Dashpots {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { normal: self.normal * factor, tangential: self.tangential * factor }
    }
}

impl Dashpots {
    /// From the user's rates γ.
    pub fn reduced(units: &Units, gamma_normal: f64, gamma_tangential: f64) -> Self {
        Self { normal: units.reduced_dashpot(gamma_normal), tangential: units.reduced_dashpot(gamma_tangential) }
    }
}

/// What bounds the fastest motion of any grain, when it has all the contacts that it can get.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stability {
    pub model: Model,
    dim: usize,
    most_contacts: f64,
    contacts_per_mass: f64,
    /// Σ k_n over the mass, at a strain of 1.
    stiffness_per_mass: f64,
    pub lightest: f64,
}

/// For each grain, the most contacts that it can get, and the highest k_n among them at a strain of 1.
fn crowding(packing: &Packing) -> impl Iterator<Item = (f64, f64)> {
    let law = packing.model.law;
    let dim = packing.space.dim;
    let [smallest, largest] = [packing.smallest_diameter(), packing.largest_diameter()].map(|size| size / 2.0);
    let volume = move |radius: f64| radius.powi(dim as i32);
    let mean_volume = packing.radii.iter().map(|&radius| volume(radius)).sum::<f64>() / packing.len() as f64;
    let stiffest_partner = |grain: usize| {
        let of = |own: &Materials| {
            own.table
                .chunks(own.names.len())
                .nth(own.types[grain].into())
                .into_iter()
                .flatten()
                .fold(0.0, |most, pair| pair.stiffness.max(most))
        };
        packing.makeup.mixture().map_or(1.0, of)
    };
    packing.radii.iter().enumerate().map(move |(grain, &radius)| {
        // Beyond a usual ring, a large grain touches at most the grains that its own volume has swept aside.
        let swept = volume(radius) / mean_volume;
        let contacts = ring(dim, radius / smallest).min(ring(dim, USUAL_SIZE_RATIO) + swept);
        let stiffness_with = |other: f64| law.stiffness(ContactGeometry::pair(radius, other, 0.0));
        (contacts, stiffest_partner(grain) * stiffness_with(smallest).max(stiffness_with(largest)))
    })
}

/// Masses with a mean of 1, at which every grain has about the same highest frequency.
pub(super) fn stiffness_masses(packing: &Packing) -> Vec<f64> {
    let stiffnesses: Vec<f64> = crowding(packing).map(|(contacts, stiffness)| contacts * stiffness).collect();
    let mean = stiffnesses.iter().sum::<f64>() / stiffnesses.len() as f64;
    stiffnesses.into_iter().map(|stiffness| stiffness / mean).collect()
}

impl Stability {
    pub fn of(State { packing, masses, .. }: &State) -> Self {
        let stiffest_spring = packing
            .makeup
            .mixture()
            .map_or(1.0, |own| own.table.iter().fold(1.0, |most, pair| pair.tangential.max(most)));
        let friction =
            packing.model.friction.map(|own| Friction { tangential: own.tangential.times(stiffest_spring), ..own });
        let model = Model { friction, ..packing.model };
        let dim = packing.space.dim;
        let mut bounds = Self {
            model,
            dim,
            most_contacts: 0.0,
            contacts_per_mass: 0.0,
            stiffness_per_mass: 0.0,
            lightest: f64::INFINITY,
        };
        for ((contacts, stiffness), &mass) in crowding(packing).zip(masses) {
            bounds.contacts_per_mass = bounds.contacts_per_mass.max(contacts / mass);
            bounds.stiffness_per_mass = bounds.stiffness_per_mass.max(contacts * stiffness / mass);
            bounds.most_contacts = bounds.most_contacts.max(contacts);
            bounds.lightest = bounds.lightest.min(mass);
        }
        bounds
    }

    /// Of a lattice with these sums over a grain's contacts, the larger of its highest translation and rotation
    /// eigenvalues.
    fn eigenvalue(&self, normal: f64, tangential: f64) -> f64 {
        let dim = self.dim as f64;
        let of_couples = self.model.friction.map_or(0.0, |friction| friction.couple_ratio() / 2.0);
        let spin = tangential * (if self.dim == 2 { 1.0 } else { 2.0 / 3.0 } + of_couples) / inertia_factor(self.dim);
        2.0 * ((normal + (dim - 1.0) * tangential) / dim).max(spin)
    }

    /// The highest frequency, if no overlap exceeds this share of the distance between the centres.
    pub fn frequency(&self, strain: f64) -> f64 {
        let normal = self.stiffness_per_mass * strain.powf(self.model.law.exponent() - 1.0);
        let (constant, ratio) = self.model.friction.map_or((0.0, 0.0), |friction| friction.tangential.terms());
        self.eigenvalue(normal, constant * self.contacts_per_mass + ratio * normal).sqrt()
    }

    /// The highest rate at which these dashpots stop a motion.
    pub fn decay_rate(&self, Dashpots { normal, tangential }: Dashpots) -> f64 {
        self.eigenvalue(normal, tangential) * self.contacts_per_mass
    }

    /// Half the longest step that is stable.
    pub fn time_step(&self, strain: f64, dashpots: Dashpots, drag: f64) -> f64 {
        (self.frequency(strain) + self.decay_rate(dashpots) + drag / self.lightest).recip()
    }

    /// The same where the restitution acts.
    pub fn physical_time_step(&self, strain: f64, dashpots: Dashpots, drag: f64) -> f64 {
        let exponent = self.model.law.exponent();
        let secant_per_mass = self.stiffness_per_mass * strain.powf(exponent - 1.0) / exponent;

        let of_rebound = self.model.dashpot_factor() * (self.most_contacts * secant_per_mass / 2.0).sqrt();
        self.time_step(strain, dashpots, drag + self.lightest * self.eigenvalue(of_rebound, 0.0))
    }

    /// The share of these dashpots that at most halves the time step.
    pub fn cheap_share(&self, strain: f64, dashpots: Dashpots) -> f64 {
        (self.frequency(strain) / self.decay_rate(dashpots)).min(1.0)
    }
}

impl Plan {
    /// The deepest overlap over the distance, in a run whose box jumps.
    pub(super) fn roughest_strain(&self) -> f64 {
        (DEEPEST_OVER_TYPICAL * self.strain()).max(ROUGH_STRAIN)
    }
}

/// GranE's damping with the user's dashpots, at a step that survives a jump of the box.
pub(crate) fn standard_dynamics(plan: &Plan) -> Dynamics {
    // Large harmonic grains are so soft that the damping of unit stiffness would all but stop them.
    let weight = plan.damping_weight() * (WIDEST_STIFFNESS_RATIO * plan.typical_grain.stiffness(1.0)).min(1.0).sqrt();
    let strain = plan.roughest_strain();
    let Dashpots { normal, tangential } = plan.dashpots;
    let share = plan.stability.cheap_share(strain, plan.dashpots);
    let dashpots = Dashpots { normal: weight * NORMAL_DASHPOT + share * normal, tangential: share * tangential };
    Dynamics {
        time_step: plan.stability.time_step(strain, dashpots, weight * DRAG),
        drag: weight * DRAG,
        normal_dashpot: dashpots.normal,
        tangential_dashpot: dashpots.tangential,
        stop_free_grains: true,
        ..Dynamics::default()
    }
}
