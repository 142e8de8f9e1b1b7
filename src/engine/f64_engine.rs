//! The frictional dynamics in f64, on the host, for the last digits of a balance.
//!
//! The engines hold each tangential force whole, in f32, so they cannot balance a grain to better than the rounding of
//! the largest one. This takes the same steps, several times more slowly.

use rayon::prelude::*;

use super::arithmetic::Vectors;
use super::contact::{Geometry, History, PairParameters, RelativeMotion, contact};
use super::mass_scaling::{kept_speed, next_inverse_mass, typical_normal_stiffness};
use super::state::field;
use super::{Dynamics, Forcing, State, Thermo};
use crate::model::contact::ContactGeometry;
use crate::model::grain::inertia_factor;
use crate::model::neighbors::PairSearch;
use crate::model::packing::{Packing, Spring};
use crate::model::space::{Strain, Vector, Wall, shear_product, to_f32, to_f64};
use crate::support::groups::Groups;

/// Over the largest diameter. The grains hardly move, so the list seldom goes stale.
const SKIN: f64 = 1e-3;
/// Fewer pairs or grains than this are not worth a hand-over to another thread.
const ITEMS_PER_TASK: usize = 1000;

#[derive(Clone, Copy)]
enum Neighbor {
    Grain(usize),
    Wall(Wall),
}

/// A grain and a neighbour that it touches, or may.
struct Pair {
    grain: usize,
    neighbor: Neighbor,
    /// To the other centre, or to the nearest point of the wall.
    anchor_branch: Vector,
    history: History<Vector>,
    /// On the grain, in the last step.
    load: Load,
}

impl Pair {
    fn other_grain(&self) -> Option<usize> {
        if let Neighbor::Grain(other) = self.neighbor { Some(other) } else { None }
    }
}

/// A force on a grain, and a torque over its radius.
#[derive(Clone, Copy, Default)]
struct Load {
    force: Vector,
    torque: Vector,
    touches: bool,
    /// Σ max(k_n, k_t).
    stiffness: f64,
}

impl Load {
    /// Adds that of a pair, to its first grain or to the other.
    fn add(&mut self, on_first: &Self, is_first: bool) {
        self.force += on_first.force * if is_first { 1.0 } else { -1.0 };
        self.torque += on_first.torque;
        self.touches |= on_first.touches;
        self.stiffness += on_first.stiffness;
    }
}

/// One lane of three components serves discs too.
fn lane(vector: Vector) -> Vectors<f64, 3> {
    Vectors(vector.into())
}

pub(super) struct F64Engine {
    anchor: Packing,
    masses: Vec<f64>,
    forcing: Forcing,
    skin: f64,
    largest_diameter: f64,
    /// Those of two grains, sorted, and then those with a wall.
    pairs: Vec<Pair>,
    /// Each grain sums its own, so that the thread count changes no bit.
    pairs_of: Groups<u32>,
    strain: Strain,
    displacements: Vec<Vector>,
    velocities: Vec<Vector>,
    spins: Vec<Vector>,
}

fn pairs_within(skin: f64, Packing { space, positions, radii, springs, .. }: &Packing) -> Vec<Pair> {
    let mut found = PairSearch::new(space, positions, radii, skin).map(Some);
    found.sort_by_key(|pair| (pair.first, pair.second));
    let of_grains = found.into_iter().map(|pair| {
        let place = springs.binary_search_by_key(&(pair.first, pair.second), Spring::key);
        Pair {
            grain: pair.first as usize,
            neighbor: Neighbor::Grain(pair.second as usize),
            anchor_branch: pair.separation,
            history: place.map_or(History::default(), |place| History::of(&springs[place])),
            load: Load::default(),
        }
    });
    let with_wall = |(wall, grain): (Wall, usize)| {
        let distance = space.distance_to(wall, &positions[grain]);
        (distance <= radii[grain] + skin).then(|| Pair {
            grain,
            neighbor: Neighbor::Wall(wall),
            anchor_branch: wall.normal() * distance,
            history: History::default(),
            load: Load::default(),
        })
    };
    let with_walls = space.walls().flat_map(|wall| (0..radii.len()).map(move |grain| (wall, grain)));
    of_grains.chain(with_walls.filter_map(with_wall)).collect()
}

impl F64Engine {
    pub fn new(state: State) -> Self {
        let State { packing: mut anchor, masses, velocities, spins, forcing, .. } = state;
        let grains = anchor.len();
        let widened = |rates: &[[f32; 3]]| {
            (0..grains).map(|grain| to_f64(rates.get(grain).copied().unwrap_or_default())).collect()
        };
        let largest_diameter = anchor.largest_diameter();
        let skin = SKIN * largest_diameter;
        let pairs = pairs_within(skin, &anchor);
        anchor.springs = Vec::new();
        let ends = pairs
            .iter()
            .zip(0..)
            .flat_map(|(pair, place)| [pair.grain].into_iter().chain(pair.other_grain()).map(move |end| (end, place)));
        Self {
            pairs_of: Groups::new(grains, ends),
            pairs,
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
        let loaded = self.pairs.iter().filter(|pair| pair.history != History::default());
        let springs =
            loaded.filter_map(|pair| Some(pair.history.spring(pair.grain as u32, pair.other_grain()? as u32)));
        let packing =
            Packing { space, positions, radii: self.anchor.radii.clone(), springs: springs.collect(), ..self.anchor };
        let [velocities, spins] = [&self.velocities, &self.spins].map(|rates| field(rates.iter().map(to_f32)));
        State { velocities, spins, forcing: self.forcing.clone(), ..State::at_rest(packing, self.masses.clone()) }
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, dynamics: &Dynamics, steps: u32) -> Thermo {
        let parameters = PairParameters::of_grains(&self.anchor.model, dynamics);
        for _ in 0..steps {
            self.strain += dynamics.strain_rate * dynamics.time_step;
            for (displacement, velocity) in self.displacements.iter_mut().zip(&self.velocities) {
                *displacement += velocity * dynamics.time_step;
            }
            if self.travel() > super::travel_limit(self.skin, self.largest_diameter, &self.strain) {
                *self = Self::new(self.state());
            }
            let mut pairs = std::mem::take(&mut self.pairs);
            let advance = |pair: &mut Pair| self.advance_contact(&parameters, &dynamics.strain_rate, pair);
            pairs.par_iter_mut().with_min_len(ITEMS_PER_TASK).for_each(advance);
            self.pairs = pairs;
            self.kick(&parameters, dynamics);
        }
        self.measure(&parameters)
    }

    fn travel(&self) -> f64 {
        self.displacements.iter().map(Vector::norm_squared).fold(0.0, f64::max).sqrt()
    }

    /// With the pair's branch now.
    fn geometry(&self, pair: &Pair) -> (Geometry<f64, 3>, Vector) {
        let radius = self.anchor.radii[pair.grain];
        let moved = pair.other_grain().map_or(Vector::zeros(), |other| self.displacements[other]);
        let shift = (moved - self.displacements[pair.grain]) + self.strain.displacement(&pair.anchor_branch);
        let branch = pair.anchor_branch + shift;
        let (separation, branch, seen) = match pair.neighbor {
            Neighbor::Grain(other) => {
                (branch, branch, ContactGeometry::pair(radius, self.anchor.radii[other], branch.norm()))
            }
            Neighbor::Wall(wall) => {
                let distance = branch.dot(&wall.normal());
                (wall.normal(), wall.normal() * distance, ContactGeometry::wall(radius, radius - distance))
            }
        };
        let closeness = separation.norm().recip();
        let geometry = Geometry {
            separation: lane(separation),
            distance_squared: separation.norm_squared(),
            overlap_ratio: seen.overlap.max(0.0) * closeness,
            force_ratio: self.anchor.model.law.force(seen) * closeness,
        };
        (geometry, branch)
    }

    fn advance_contact(&self, parameters: &PairParameters<f64>, strain_rate: &Strain, pair: &mut Pair) {
        let (geometry, _) = self.geometry(pair);
        let other = pair.other_grain();
        let of_other = |rates: &[Vector]| other.map_or(Vector::zeros(), |other| rates[other]);
        let velocity = self.velocities[pair.grain] - of_other(&self.velocities);
        let motion = RelativeMotion {
            velocity: lane(velocity - strain_rate.displacement(&pair.anchor_branch)),
            spin: lane(self.spins[pair.grain] + of_other(&self.spins)),
        };
        let history = History::from_vectors(pair.history.vectors().map(lane));
        let response = contact(&parameters.with_neighbor(other.is_none()), geometry, motion, history);
        let push = geometry.separation * (geometry.force_ratio + response.damping_ratio);
        pair.history = History::from_vectors(response.history.vectors().map(|vector| vector.0.into()));
        pair.load = Load {
            force: (response.tangential_force - push).0.into(),
            torque: response.torque.0.into(),
            touches: geometry.overlap_ratio > 0.0,
            stiffness: response.stiffness,
        };
    }

    fn kick(&mut self, parameters: &PairParameters<f64>, dynamics: &Dynamics) {
        let Packing { space, model, radii, .. } = &self.anchor;
        let inertia = if dynamics.mass_scaling.is_some() { 1.0 } else { inertia_factor(space.dim) };
        let grains = (&mut self.velocities, &mut self.spins, &mut self.masses).into_par_iter().enumerate();
        grains.with_min_len(ITEMS_PER_TASK).for_each(|(grain, (velocity, spin, mass))| {
            if self.forcing.is_pinned(grain) {
                return;
            }
            let mut load = Load { force: self.forcing.external_force(grain), ..Load::default() };
            for &place in self.pairs_of.get(grain) {
                let pair = &self.pairs[place as usize];
                load.add(&pair.load, pair.grain == grain);
            }
            let mut share = f64::from(load.touches || !dynamics.stop_free_grains);
            if let Some(strain) = dynamics.mass_scaling {
                let typical = parameters.larger_stiffness(typical_normal_stiffness(model, radii[grain], strain));
                let inverse_mass = next_inverse_mass(mass.recip(), load.stiffness, typical);
                share *= kept_speed(mass.recip(), inverse_mass);
                *mass = inverse_mass.recip();
            }
            let kick = (dynamics.time_step + dynamics.extra_kick) / *mass;
            let kept = share * (1.0 - kick * dynamics.drag - dynamics.time_step * dynamics.braking);
            *velocity = *velocity * kept + load.force * kick;
            if dynamics.mass_scaling.is_some() && dynamics.speed_limit > 0.0 {
                *velocity = velocity.cap_magnitude(dynamics.speed_limit);
            }
            *spin = *spin * kept + load.torque * (kick / inertia);
        });
    }

    fn measure(&self, parameters: &PairParameters<f64>) -> Thermo {
        let grains = self.anchor.len();
        let mut thermo = Thermo::from_sums(self.anchor.space.strained(&self.strain), grains, Default::default());
        let external = |grain| Load { force: self.forcing.external_force(grain), ..Load::default() };
        let mut loads: Vec<Load> = (0..grains).map(external).collect();
        for pair in &self.pairs {
            let (Geometry { separation, distance_squared, overlap_ratio, force_ratio }, branch) = self.geometry(pair);
            if overlap_ratio <= 0.0 {
                continue;
            }
            let separation = Vector::from(separation.0);
            let spring = pair.history.tangential_force;
            let force = separation * force_ratio - spring;
            let load = Load { force: -force, torque: separation.normalize().cross(&spring), ..Load::default() };
            loads[pair.grain].add(&load, true);
            if let Some(other) = pair.other_grain() {
                loads[other].add(&load, false);
                thermo.contacts += 1.0;
                thermo.force_sum += force_ratio * distance_squared.sqrt();
                thermo.work += force_ratio * overlap_ratio * distance_squared;
                thermo.pair_virial += force_ratio * distance_squared;
            }
            let own = parameters.with_neighbor(pair.other_grain().is_none());
            let stiffness = own.larger_stiffness(own.normal_stiffness(force_ratio, overlap_ratio));
            thermo.stiffness_virial += stiffness * branch.component_mul(&branch);
            thermo.virial += force.component_mul(&branch);
            thermo.shear_virial += shear_product(&force, &branch);
        }
        let inertia = inertia_factor(self.anchor.space.dim);
        for (grain, load) in loads.iter().enumerate().filter(|&(grain, _)| !self.forcing.is_pinned(grain)) {
            let speeds = self.velocities[grain].norm_squared() + inertia * self.spins[grain].norm_squared();
            thermo.kinetic_energy += self.masses[grain] * speeds / 2.0;
            thermo.net_force_squares += load.force.norm_squared();
            thermo.largest_force = thermo.largest_force.max(load.force.norm());
            thermo.largest_torque = thermo.largest_torque.max(load.torque.norm());
        }
        Thermo { travel: self.travel(), ..thermo }
    }
}
