//! The random states that runs start from. They depend on the seed alone, never on the engine.

use std::f64::consts::{SQRT_2, TAU};

use super::Protocol;
use super::cloud::{CLOUD_FRACTIONS, separate};
use super::random::Random;
use crate::engine::{State, WEIGHTLESS};
use crate::model::contact::Model;
use crate::model::grain::grain_volume;
use crate::model::makeup::Makeup;
use crate::model::masses::Masses;
use crate::model::packing::Packing;
use crate::model::space::{Shape, Space, Vector};

/// The unit speed at GranE's default K, D and M, in reduced units.
const START_SPEED: f64 = 0.1;
/// The start speed is lowered for longer time steps than this, so that the first step moves no grain farther.
const USUAL_TIME_STEP: f64 = 0.36;
/// How far a grain starts from its grid site, at most, in grid spacings.
const JITTER: f64 = 0.01;
/// With fewer sites for each grain, they would start as a crystal.
const SITES_PER_GRAIN: f64 = 1.5;
/// φ in 2D and 3D at about which frictionless grains jam.
const JAMMING_FRACTIONS: [f64; 2] = [0.84, 0.64];
/// φ in 2D and 3D at which a quench starts.
const QUENCH_FRACTIONS: [f64; 2] = [0.83, 0.62];
/// φ in 2D and 3D at which random grains part easily.
const GAS_FRACTIONS: [f64; 2] = [0.4, 0.25];

/// The grains of a packing that is still to be made.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub radii: Vec<f64>,
    pub shape: Shape,
    pub masses: Masses,
    pub makeup: Makeup,
    pub model: Model,
    /// As the draw of the radii left it.
    pub random: Random,
}

impl Recipe {
    /// About the box in which the grains jam, at this overlap over their diameter.
    pub fn jammed_box(&self, strain: f64) -> Space {
        let dim = self.shape.dim();
        let at_jamming = self.solid_volume() / JAMMING_FRACTIONS[dim - 2];
        self.shape.with_volume(at_jamming * (1.0 - 0.5 * strain).powi(dim as i32))
    }

    fn solid_volume(&self) -> f64 {
        self.radii.iter().map(|&radius| grain_volume(self.shape.dim(), radius)).sum()
    }

    pub fn largest_diameter(&self) -> f64 {
        2.0 * self.radii.iter().copied().fold(0.0, f64::max)
    }

    /// The same grains, from other random places.
    pub fn redrawn(&self, restarts: u32) -> Self {
        let seed = self.random.clone().uniform().to_bits().wrapping_add(restarts.into());
        Self { random: Random::new(seed), ..self.clone() }
    }

    pub fn box_at(&self, packing_fraction: f64) -> Space {
        self.shape.with_volume(self.solid_volume() / packing_fraction)
    }

    /// Random positions on the way to a packing fraction: at that one for a quench, and otherwise in a gas.
    pub fn scattered_for(self, packing_fraction: f64, protocol: Protocol) -> Packing {
        let densest = if protocol == Protocol::Verlet { GAS_FRACTIONS[self.shape.dim() - 2] } else { f64::INFINITY };
        let (space, positions) = self.scattered(packing_fraction.min(densest), &mut self.random.clone());
        self.placed(space, positions)
    }

    fn placed(self, space: Space, positions: Vec<Vector>) -> Packing {
        Packing { makeup: self.makeup, ..Packing::unchecked(space, self.model, positions, self.radii) }
    }

    pub fn grain_masses(&self) -> Vec<f64> {
        let by_rule = || self.radii.iter().map(|&radius| self.masses.at_radius(self.shape.dim(), radius)).collect();
        self.masses.listed().map_or_else(by_rule, <[f64]>::to_vec)
    }

    /// At rest, loose and without overlap, in a container that is so many times as wide as its own.
    pub fn cloud(self, narrowing: impl FnOnce(&State) -> f64) -> State {
        let mut random = self.random.clone();
        let dim = self.shape.dim();
        let least_volume = self.box_at(1.0).floor_area() * 2.0 * self.largest_diameter();
        let fraction = CLOUD_FRACTIONS[dim - 2].min(self.solid_volume() / least_volume);
        let (space, positions) = self.scattered(fraction, &mut random);
        let masses = self.grain_masses();
        let mut state = State::at_rest(self.placed(space, positions), masses);
        let factor = narrowing(&state);
        state.packing.scale(factor);
        separate(&mut state.packing, &mut random);
        state
    }

    /// At rest, and overlapping at random.
    pub fn random_gas(self) -> State {
        let masses = vec![WEIGHTLESS; self.radii.len()];
        let fraction = GAS_FRACTIONS[self.shape.dim() - 2];
        State::at_rest(self.scattered_for(fraction, Protocol::Verlet), masses)
    }

    pub fn start(self, protocol: Protocol) -> State {
        let mut random = self.random.clone();
        let ((space, positions), velocities) = match protocol {
            Protocol::Quench | Protocol::Anneal | Protocol::Swap => {
                (self.scattered(QUENCH_FRACTIONS[self.shape.dim() - 2], &mut random), Vec::new())
            }
            Protocol::Verlet => (self.on_grid(&mut random), self.velocities(&mut random)),
        };
        let masses = self.grain_masses();
        State { velocities, ..State::at_rest(self.placed(space, positions), masses) }
    }

    fn vector(&self, mut component: impl FnMut(usize) -> f64) -> Vector {
        Vector::from_fn(|axis, _| if axis < self.shape.dim() { component(axis) } else { 0.0 })
    }

    /// Uniform positions clear of the walls.
    fn scattered(&self, packing_fraction: f64, random: &mut Random) -> (Space, Vec<Vector>) {
        let space = self.box_at(packing_fraction);
        let place = |&radius: &f64| {
            let point = self.vector(|axis| {
                let margin = if space.wraps(axis) { 0.0 } else { radius };
                margin + (space.width(axis) - 2.0 * margin) * random.uniform()
            });
            space.tube_diameter().map_or(point, |diameter| into_tube(point, diameter, radius))
        };
        (space, self.radii.iter().map(place).collect())
    }

    /// Random sites of a grid that the largest grains just fit.
    fn on_grid(&self, random: &mut Random) -> (Space, Vec<Vector>) {
        let grains = self.radii.len();
        let spacing = self.largest_diameter();
        // In a tube, those of the square that fits into it.
        let room = |space: &Space, axis: usize| {
            space.width(axis) / if axis < 2 && space.tube_diameter().is_some() { SQRT_2 } else { 1.0 }
        };
        let sites_along =
            |space: &Space| nalgebra::Vector3::from_fn(|axis, _| ((room(space, axis) / spacing) as usize).max(1));
        let mut volume = grains as f64 * 2f64.powi(self.shape.dim() as i32);
        while (sites_along(&self.shape.with_volume(volume)).product() as f64) < SITES_PER_GRAIN * grains as f64 {
            volume *= 1.05;
        }
        let space = self.shape.with_volume(volume);
        let counts = sites_along(&space);
        let mut sites = random.sample(counts.product(), grains);
        // A list of diameters may be sorted.
        random.shuffle(&mut sites);
        let place = |site: usize| {
            let index = [site % counts.x, site / counts.x % counts.y, site / (counts.x * counts.y)];
            self.vector(|axis| {
                let margin = (space.width(axis) - spacing * counts[axis] as f64) / 2.0;
                margin + spacing * (index[axis] as f64 + 0.5 + JITTER * (2.0 * random.uniform() - 1.0))
            })
        };
        (space, sites.into_iter().map(place).collect())
    }

    fn velocities(&self, random: &mut Random) -> Vec<[f32; 3]> {
        let drawn: Vec<Vector> = self.radii.iter().map(|_| self.vector(|_| START_SPEED * random.normal())).collect();
        let mean = drawn.iter().sum::<Vector>() / drawn.len() as f64;
        drawn.iter().map(|velocity| (velocity - mean).cast::<f32>().into()).collect()
    }
}

/// Maps the square that a grain's centre may take onto the disc, area by area.
fn into_tube(point: Vector, diameter: f64, radius: f64) -> Vector {
    let room = diameter - 2.0 * radius;
    let from_axis = room / 2.0 * ((point.x - radius) / room).sqrt();
    let (sine, cosine) = (TAU * (point.y - radius) / room).sin_cos();
    Vector::new(diameter / 2.0 + from_axis * cosine, diameter / 2.0 + from_axis * sine, point.z)
}

/// Slows the grains of a loose start to suit the time step. Those that touch nothing stop after one step anyway.
pub(super) fn suit_speeds(state: &mut State, time_step: f64) {
    let share = (USUAL_TIME_STEP / time_step).min(1.0) as f32;
    state.velocities.as_flattened_mut().iter_mut().for_each(|component| *component *= share);
}
