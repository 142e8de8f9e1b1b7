//! The frictional dynamics in f64, on the host, for the last digits of a balance.
//!
//! The engines hold each tangential force whole, in f32, so they cannot balance a grain to better than the rounding of
//! the largest one. This takes the same steps, several times more slowly.

use rayon::prelude::*;

use super::mass_scaling::{DASHPOT_TIME, contact_stiffness, next_mass, typical_normal_stiffness};
use super::state::field;
use super::{Dynamics, Forcing, State, Thermo};
use crate::model::contact::ContactGeometry;
use crate::model::grain::inertia_factor;
use crate::model::neighbors::PairSearch;
use crate::model::packing::{Packing, Spring};
use crate::model::space::{Strain, Vector, shear_product, to_f32, to_f64};
use crate::support::groups::Groups;

/// Over the largest diameter. The grains hardly move, so the list seldom goes stale.
const SKIN: f64 = 1e-3;
/// Fewer pairs or grains than this are not worth a hand-over to another thread.
const ITEMS_PER_TASK: usize = 1000;

/// Two grains that touch, or may.
struct Candidate {
    ends: [usize; 2],
    /// At the anchor.
    separation: Vector,
    /// On the first grain.
    tangential_force: Vector,
    /// On the first grain, in the last step.
    load: Load,
}

/// The net force on a grain, and the net torque over its radius.
#[derive(Clone, Copy, Default)]
struct Load {
    force: Vector,
    torque: Vector,
    touches: bool,
    /// Σ max(k_n, k_t).
    stiffness: f64,
}

impl Load {
    /// On the first grain of a pair.
    fn of_contact(normal: Vector, normal_force: f64, tangential_force: Vector) -> Self {
        let force = tangential_force - normal * normal_force;
        Self { force, torque: normal.cross(&tangential_force), touches: true, stiffness: 0.0 }
    }

    fn add(&mut self, on_first: &Self, is_first: bool) {
        self.force += on_first.force * if is_first { 1.0 } else { -1.0 };
        self.torque += on_first.torque;
        self.touches |= on_first.touches;
        self.stiffness += on_first.stiffness;
    }
}

pub(super) struct Finisher {
    anchor: Packing,
    masses: Vec<f64>,
    forcing: Forcing,
    skin: f64,
    largest_diameter: f64,
    /// Sorted by pair.
    candidates: Vec<Candidate>,
    /// Each grain sums its own, so that the thread count changes no bit.
    candidates_of: Groups<u32>,
    strain: Strain,
    displacements: Vec<Vector>,
    velocities: Vec<Vector>,
    spins: Vec<Vector>,
}

impl Finisher {
    pub fn new(state: State) -> Self {
        let State { packing: mut anchor, masses, velocities, spins, forcing, .. } = state;
        let grains = anchor.len();
        let widened = |rates: &[[f32; 3]]| {
            (0..grains).map(|grain| to_f64(rates.get(grain).copied().unwrap_or_default())).collect()
        };
        let (largest_diameter, springs) = (anchor.largest_diameter(), std::mem::take(&mut anchor.springs));
        let skin = SKIN * largest_diameter;
        let mut pairs = PairSearch::new(&anchor.space, &anchor.positions, &anchor.radii, skin).map(Some);
        pairs.sort_by_key(|pair| (pair.first, pair.second));
        let ends =
            pairs.iter().zip(0..).flat_map(|(pair, place)| [pair.first, pair.second].map(|end| (end as usize, place)));
        let candidates_of = Groups::new(grains, ends);
        let candidates = pairs.into_iter().map(|pair| Candidate {
            ends: [pair.first as usize, pair.second as usize],
            separation: pair.separation,
            tangential_force: (springs.binary_search_by_key(&(pair.first, pair.second), Spring::key))
                .map_or(Vector::zeros(), |place| springs[place].force),
            load: Load::default(),
        });
        Self {
            candidates: candidates.collect(),
            candidates_of,
            strain: Strain::ZERO,
            displacements: vec![Vector::zeros(); grains],
            velocities: widened(&velocities),
            spins: widened(&spins),
            anchor,
            masses,
            forcing,
            skin,
            largest_diameter,
        }
    }

    fn position(&self, grain: usize) -> Vector {
        let start = self.anchor.positions[grain];
        start + (self.strain.displacement(&start) + self.displacements[grain])
    }

    pub fn state(&self) -> State {
        let space = self.anchor.space.strained(&self.strain);
        let positions = (0..self.anchor.len()).map(|grain| space.wrap(self.position(grain))).collect();
        let springs = (self.candidates.iter().filter(|pair| pair.tangential_force != Vector::zeros())).map(|pair| {
            Spring { first: pair.ends[0] as u32, second: pair.ends[1] as u32, force: pair.tangential_force }
        });
        let packing =
            Packing { space, positions, radii: self.anchor.radii.clone(), springs: springs.collect(), ..self.anchor };
        let [velocities, spins] = [&self.velocities, &self.spins].map(|rates| field(rates.iter().map(to_f32)));
        State { velocities, spins, forcing: self.forcing.clone(), ..State::at_rest(packing, self.masses.clone()) }
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, dynamics: &Dynamics, steps: u32) -> Thermo {
        for _ in 0..steps {
            self.strain += dynamics.strain_rate * dynamics.time_step;
            for (displacement, velocity) in self.displacements.iter_mut().zip(&self.velocities) {
                *displacement += velocity * dynamics.time_step;
            }
            if self.travel() > super::travel_limit(self.skin, self.largest_diameter, &self.strain) {
                *self = Self::new(self.state());
            }
            self.advance_contacts(dynamics);
            self.kick(dynamics);
        }
        self.measure()
    }

    fn travel(&self) -> f64 {
        self.displacements.iter().map(Vector::norm_squared).fold(0.0, f64::max).sqrt()
    }

    /// The separation of a pair now, and what the law sees of it.
    fn geometry(&self, Candidate { ends: [first, second], separation, .. }: &Candidate) -> (Vector, ContactGeometry) {
        let shift = (self.displacements[*second] - self.displacements[*first]) + self.strain.displacement(separation);
        let (separation, radii) = (separation + shift, &self.anchor.radii);
        (separation, ContactGeometry::pair(radii[*first], radii[*second], separation.norm()))
    }

    /// What the walls and the external forces do to each grain, and the walls' share of the virials of stress
    /// and stiffness.
    fn outer_loads(&self) -> (Vec<Load>, [Vector; 2]) {
        let (space, law) = (self.anchor.space.strained(&self.strain), self.anchor.model.law);
        let mut loads = vec![Load::default(); self.anchor.len()];
        let [mut virial, mut stiffness_virial] = [Vector::zeros(); 2];
        loads.iter_mut().zip(&self.forcing.external_forces).for_each(|(load, force)| load.force = *force);
        for axis in space.wall_axes() {
            for (grain, (load, &radius)) in loads.iter_mut().zip(&self.anchor.radii).enumerate() {
                for (depth, inward) in
                    space.wall_depths(axis, &self.position(grain), radius).into_iter().zip([1.0, -1.0])
                {
                    let force = law.force(ContactGeometry::wall(radius, depth));
                    load.force[axis] += inward * force;
                    if depth > 0.0 {
                        load.touches = true;
                        let stiffness = law.exponent() * force / depth;
                        load.stiffness += stiffness;
                        stiffness_virial[axis] += stiffness * radius * radius;
                    }
                    virial[axis] += force * (radius - depth);
                }
            }
        }
        (loads, [virial, stiffness_virial])
    }

    fn advance_contacts(&mut self, dynamics: &Dynamics) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.par_iter_mut().with_min_len(ITEMS_PER_TASK).for_each(|pair| self.advance_contact(dynamics, pair));
        self.candidates = candidates;
    }

    fn advance_contact(&self, dynamics: &Dynamics, pair: &mut Candidate) {
        let (model, (separation, geometry), [first, second]) = (self.anchor.model, self.geometry(pair), pair.ends);
        if geometry.overlap <= 0.0 {
            (pair.tangential_force, pair.load) = Default::default();
            return;
        }
        let (normal, force) = (separation / (geometry.reach - geometry.overlap), model.law.force(geometry));
        let relative =
            self.velocities[first] - self.velocities[second] - dynamics.strain_rate.displacement(&pair.separation);
        let approach = relative.dot(&normal);
        let slip = relative - normal * approach + (self.spins[first] + self.spins[second]).cross(&normal);
        let (history, normal_stiffness) = (pair.tangential_force, model.law.exponent() * force / geometry.overlap);
        if let Some(friction) = model.friction {
            let flattened = history - normal * history.dot(&normal);
            let turned = flattened * (history.norm_squared() / flattened.norm_squared().max(f64::MIN_POSITIVE)).sqrt();
            let stiffness = friction.tangential.stiffness(normal_stiffness);
            pair.tangential_force =
                (turned - slip * (stiffness * dynamics.time_step)).cap_magnitude(friction.coefficient * force);
        }
        let (normal_dashpot, tangential_damping) = match dynamics.mass_scaling {
            Some(_) => (DASHPOT_TIME * normal_stiffness, (pair.tangential_force - history) * DASHPOT_TIME),
            None => (dynamics.normal_dashpot, -slip * dynamics.tangential_dashpot),
        };
        let load =
            Load::of_contact(normal, force + normal_dashpot * approach, pair.tangential_force + tangential_damping);
        pair.load = Load { stiffness: contact_stiffness(&model, normal_stiffness), ..load };
    }

    fn kick(&mut self, dynamics: &Dynamics) {
        let (mut loads, _) = self.outer_loads();
        let Packing { space, model, radii, .. } = &self.anchor;
        let inertia = if dynamics.mass_scaling.is_some() { 1.0 } else { inertia_factor(space.dim) };
        let grains = (&mut self.velocities, &mut self.spins, &mut loads, &mut self.masses).into_par_iter().enumerate();
        grains.with_min_len(ITEMS_PER_TASK).for_each(|(grain, (velocity, spin, load, mass))| {
            if self.forcing.is_pinned(grain) {
                return;
            }
            for &place in self.candidates_of.get(grain) {
                let pair = &self.candidates[place as usize];
                load.add(&pair.load, pair.ends[0] == grain);
            }
            if dynamics.stop_free_grains && !load.touches {
                *velocity = Vector::zeros();
                *spin = Vector::zeros();
            }
            if let Some(strain) = dynamics.mass_scaling {
                let typical = contact_stiffness(model, typical_normal_stiffness(model, radii[grain], strain));
                let before = std::mem::replace(mass, next_mass(*mass, load.stiffness, typical));
                let kept_speed = (before / *mass).min(1.0).sqrt();
                *velocity *= kept_speed;
                *spin *= kept_speed;
            }
            let (kick, drag) = (dynamics.time_step / *mass, dynamics.drag + dynamics.braking * *mass);
            *velocity += (load.force - *velocity * drag) * kick;
            *spin += (load.torque / inertia - *spin * drag) * kick;
        });
    }

    fn measure(&self) -> Thermo {
        let (mut loads, [mut virial, mut stiffness_virial]) = self.outer_loads();
        let mut shear_virial = Vector::zeros();
        let model = &self.anchor.model;
        let [mut contacts, mut force_sum, mut work, mut pair_virial] = [0.0; 4];
        for pair in &self.candidates {
            let (separation, geometry) = self.geometry(pair);
            if geometry.overlap > 0.0 {
                let (normal, force) = (separation.normalize(), self.anchor.model.law.force(geometry));
                let load = Load::of_contact(normal, force, pair.tangential_force);
                loads[pair.ends[0]].add(&load, true);
                loads[pair.ends[1]].add(&load, false);
                contacts += 1.0;
                force_sum += force;
                work += force * geometry.overlap;
                pair_virial += force * separation.norm();
                stiffness_virial +=
                    contact_stiffness(model, model.law.stiffness(geometry)) * separation.component_mul(&separation);
                virial += (normal * force - pair.tangential_force).component_mul(&separation);
                shear_virial += shear_product(&(normal * force - pair.tangential_force), &separation);
            }
        }
        loads
            .iter_mut()
            .zip(&self.forcing.pinned)
            .filter(|(_, pinned)| **pinned)
            .for_each(|(load, _)| *load = Load::default());
        let energy = |rates: &[Vector]| -> f64 {
            rates.iter().zip(&self.masses).map(|(rate, mass)| mass * rate.norm_squared() / 2.0).sum()
        };
        Thermo {
            space: self.anchor.space.strained(&self.strain),
            grains: self.anchor.len(),
            contacts,
            force_sum,
            work,
            pair_virial,
            virial,
            shear_virial,
            stiffness_virial,
            kinetic_energy: energy(&self.velocities) + inertia_factor(self.anchor.space.dim) * energy(&self.spins),
            net_force_squares: loads.iter().map(|load| load.force.norm_squared()).sum(),
            largest_force: loads.iter().map(|load| load.force.norm()).fold(0.0, f64::max),
            largest_torque: loads.iter().map(|load| load.torque.norm()).fold(0.0, f64::max),
            travel: self.travel(),
        }
    }
}
