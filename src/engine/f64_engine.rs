//! The frictional dynamics in f64, on the host, for the last digits of a balance.
//!
//! The engines hold each tangential force whole, in f32, so they cannot balance a grain to better than the rounding of
//! the largest one. This takes the same steps, several times more slowly.

use rayon::prelude::*;

use super::arithmetic::Vectors;
use super::contact::{Geometry, History, PairParameters, RelativeMotion, contact, material_values, rebound_dashpot};
use super::mass_scaling::{kept_speed, next_inverse_mass, typical_normal_stiffness, typical_tangential};
use super::state::field;
use super::{Dynamics, Forcing, State, Thermo};
use crate::model::contact::ContactGeometry;
use crate::model::grain::inertia_factor;
use crate::model::neighbors::PairSearch;
use crate::model::packing::Packing;
use crate::model::space::{Strain, Vector, Wall, shear_product, to_f32, to_f64};
use crate::model::springs::{Spring, Springs};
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

    /// The grain whose material the neighbour is of.
    fn other_material(&self) -> usize {
        self.other_grain().unwrap_or(self.grain)
    }

    fn spring(&self) -> Spring {
        let second = match self.neighbor {
            Neighbor::Grain(other) => other as u32,
            Neighbor::Wall(wall) => Spring::number_of(wall),
        };
        self.history.spring(self.grain as u32, second, 3)
    }
}

/// A force on a grain, and a torque over its radius.
#[derive(Clone, Copy, Default)]
struct Load {
    force: Vector,
    torque: Vector,
    /// In a pair's load, that on the other grain.
    other_torque: Vector,
    touches: bool,
    /// Σ max(k_n, k_t).
    stiffness: f64,
}

impl Load {
    /// Adds that of a pair, to its first grain or to the other.
    fn add(&mut self, on_first: &Self, is_first: bool) {
        self.force += on_first.force * if is_first { 1.0 } else { -1.0 };
        self.torque += if is_first { on_first.torque } else { on_first.other_torque };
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
    outside_forces: Vec<Vector>,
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
    let of_grains = found.into_iter().map(|pair| Pair {
        grain: pair.first as usize,
        neighbor: Neighbor::Grain(pair.second as usize),
        anchor_branch: pair.separation,
        history: History::of(&springs.of((pair.first, pair.second)), 3),
        load: Load::default(),
    });
    let with_wall = |(wall, grain): (Wall, usize)| {
        let distance = space.distance_to(wall, &positions[grain]);
        (distance <= radii[grain] + skin).then(|| Pair {
            grain,
            neighbor: Neighbor::Wall(wall),
            anchor_branch: space.normal_to(wall, &positions[grain]) * distance,
            history: History::of(&springs.of((grain as u32, Spring::number_of(wall))), 3),
            load: Load::default(),
        })
    };
    let with_walls = space.walls().flat_map(|wall| (0..radii.len()).map(move |grain| (wall, grain)));
    of_grains.chain(with_walls.filter_map(with_wall)).collect()
}

impl F64Engine {
    pub fn new(state: State) -> Self {
        let outside_forces = state.outside_forces();
        let State { packing: mut anchor, masses, velocities, spins, forcing, .. } = state;
        let grains = anchor.len();
        let widened = |rates: &[[f32; 3]]| {
            (0..grains).map(|grain| to_f64(rates.get(grain).copied().unwrap_or_default())).collect()
        };
        let largest_diameter = anchor.largest_diameter();
        let skin = SKIN * largest_diameter;
        let pairs = pairs_within(skin, &anchor);
        anchor.springs = Springs::default();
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
            outside_forces,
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
        let springs = loaded.map(Pair::spring).collect::<Springs>().sorted();
        let packing = Packing { space, positions, springs, ..self.anchor.clone() };
        let [velocities, spins] = [&self.velocities, &self.spins].map(|rates| field(rates.iter().map(to_f32)));
        State { velocities, spins, forcing: self.forcing.clone(), ..State::at_rest(packing, self.masses.clone()) }
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, dynamics: &Dynamics, steps: u32) -> Thermo {
        let parameters = PairParameters::of_grains(&self.anchor.model, dynamics);
        for _ in 0..steps {
            self.strain = dynamics.strain_after(self.strain);
            let advection = dynamics.advection().unwrap_or_default();
            for (displacement, velocity) in self.displacements.iter_mut().zip(&self.velocities) {
                *displacement += (velocity + advection.displacement(displacement)) * dynamics.time_step;
            }
            if self.travel() > super::travel_limit(self.skin, self.largest_diameter, &self.strain) {
                *self = Self::new(self.state());
            }
            let mut pairs = std::mem::take(&mut self.pairs);
            let advance = |pair: &mut Pair| self.advance_contact(&parameters, dynamics, pair);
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
                let space = self.anchor.space.strained(&self.strain);
                let normal = space.normal_to(wall, &self.position(pair.grain));
                let distance = if wall == Wall::Tube {
                    space.distance_to(wall, &self.position(pair.grain))
                } else {
                    branch.dot(&normal)
                };
                (normal, normal * distance, ContactGeometry::wall(radius, radius - distance))
            }
        };
        let closeness = separation.norm().recip();
        let geometry = Geometry {
            separation: lane(separation),
            distance_squared: separation.norm_squared(),
            overlap_ratio: seen.overlap.max(0.0) * closeness,
            force_ratio: self.anchor.makeup.relative_stiffness(pair.grain, pair.other_material())
                * self.anchor.model.law.force(seen)
                * closeness,
        };
        (geometry, branch)
    }

    fn parameters_of(&self, common: &PairParameters<f64>, pair: &Pair) -> PairParameters<f64> {
        let model = self.anchor.model_between(pair.grain, pair.other_material());
        let mut own = common.with_materials(material_values(&model));
        let radii = &self.anchor.radii;
        own.lever = pair.other_grain().map_or(1.0, |other| radii[other] / (radii[pair.grain] + radii[other]));
        if own.has_restitution {
            let free =
                [pair.grain].into_iter().chain(pair.other_grain()).filter(|&grain| !self.forcing.is_pinned(grain));
            own.rebound_dashpot =
                rebound_dashpot(model.dashpot_factor(), free.map(|grain| self.masses[grain].recip()).sum());
        }
        own.with_neighbor(pair.other_grain().is_none())
    }

    fn outside_load(&self, grain: usize) -> Load {
        Load { force: self.outside_forces.get(grain).copied().unwrap_or_default(), ..Load::default() }
    }

    fn advance_contact(&self, parameters: &PairParameters<f64>, dynamics: &Dynamics, pair: &mut Pair) {
        let (geometry, branch) = self.geometry(pair);
        let parameters = self.parameters_of(parameters, pair);
        let other = pair.other_grain();
        let of_other = |rates: &[Vector]| other.map_or(Vector::zeros(), |other| rates[other]);
        let velocity = self.velocities[pair.grain] - of_other(&self.velocities);
        let motion = RelativeMotion {
            velocity: lane(
                velocity
                    - dynamics.strain_rate.displacement(if dynamics.is_physical {
                        &branch
                    } else {
                        &pair.anchor_branch
                    }),
            ),
            own_spin: lane(self.spins[pair.grain]),
            spin: lane(self.spins[pair.grain] + of_other(&self.spins)),
        };
        let history = History::from_vectors(pair.history.vectors().map(lane));
        let response = contact(&parameters, geometry, motion, history);
        let push = geometry.separation * (geometry.force_ratio + response.damping_ratio);
        pair.history = History::from_vectors(response.history.vectors().map(|vector| vector.0.into()));
        let of_sliding =
            Vector::from(geometry.separation.0).normalize().cross(&Vector::from(response.tangential_force.0));
        let of_couple = Vector::from(response.torque.0) - of_sliding;
        pair.load = Load {
            other_torque: of_sliding - of_couple * (parameters.lever.recip() - 1.0),
            force: (response.tangential_force - push).0.into(),
            torque: response.torque.0.into(),
            touches: geometry.overlap_ratio > 0.0,
            stiffness: response.stiffness,
        };
    }

    fn kick(&mut self, parameters: &PairParameters<f64>, dynamics: &Dynamics) {
        let space = &self.anchor.space;
        let advection = dynamics.advection().unwrap_or_default();
        let inertia = if dynamics.mass_scaling.is_some() { 1.0 } else { inertia_factor(space.dim) };
        let grains = (&mut self.velocities, &mut self.spins, &mut self.masses).into_par_iter().enumerate();
        grains.with_min_len(ITEMS_PER_TASK).for_each(|(grain, (velocity, spin, mass))| {
            if self.forcing.is_pinned(grain) {
                return;
            }
            let mut load =
                Load { force: self.outside_forces.get(grain).copied().unwrap_or_default(), ..Load::default() };
            for &place in self.pairs_of.get(grain) {
                let pair = &self.pairs[place as usize];
                load.add(&pair.load, pair.grain == grain);
            }
            let mut share = f64::from(load.touches || !dynamics.stop_free_grains);
            if let Some(strain) = dynamics.mass_scaling {
                let own = parameters.with_tangential(typical_tangential(&self.anchor, grain));
                let typical = own.larger_stiffness(typical_normal_stiffness(&self.anchor, grain, strain));
                let inverse_mass = next_inverse_mass(mass.recip(), load.stiffness, typical);
                share *= kept_speed(mass.recip(), inverse_mass);
                *mass = inverse_mass.recip();
            }
            let kick = (dynamics.time_step + dynamics.extra_kick) / *mass;
            let kept = share * (1.0 - kick * dynamics.drag - dynamics.time_step * dynamics.braking);
            let advected = advection.displacement(velocity) * (dynamics.time_step + dynamics.extra_kick);
            *velocity = *velocity * kept + load.force * kick - advected;
            if dynamics.mass_scaling.is_some() && dynamics.speed_limit > 0.0 {
                *velocity = velocity.cap_magnitude(dynamics.speed_limit);
            }
            *spin = *spin * kept + load.torque * (kick / inertia);
        });
    }

    fn measure(&self, parameters: &PairParameters<f64>) -> Thermo {
        let grains = self.anchor.len();
        let mut thermo = Thermo::from_sums(self.anchor.space.strained(&self.strain), grains, Default::default());

        let mut loads: Vec<Load> = (0..grains).map(|grain| self.outside_load(grain)).collect();
        for pair in &self.pairs {
            let (Geometry { separation, distance_squared, overlap_ratio, force_ratio }, branch) = self.geometry(pair);
            if overlap_ratio <= 0.0 {
                continue;
            }
            let separation = Vector::from(separation.0);
            let spring = pair.history.tangential_force;
            let force = separation * force_ratio - spring;
            let own = self.parameters_of(parameters, pair);
            let [torque, other_torque] = [own.lever, own.lever - 1.0]
                .map(|lever| separation.normalize().cross(&spring) + pair.history.couple * lever);
            let load = Load { force: -force, torque, other_torque, ..Load::default() };
            loads[pair.grain].add(&load, true);
            if let Some(other) = pair.other_grain() {
                loads[other].add(&load, false);
                thermo.contacts += 1.0;
                thermo.force_sum += force_ratio * distance_squared.sqrt();
                thermo.work += force_ratio * overlap_ratio * distance_squared;
                thermo.pair_virial += force_ratio * distance_squared;
            }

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
