//! The random states that runs start from. They depend on the seed alone, never on the engine.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Protocol;
use crate::contact::Model;
use crate::engine::State;
use crate::packing::Packing;
use crate::space::{Space, Vector, grain_mass, grain_volume};

/// The unit speed at GranE's default K, D and M, in reduced units.
const START_SPEED: f64 = 0.1;
/// How far a grain starts from its grid site, at most, in grid spacings.
const JITTER: f64 = 0.01;

/// The grains of a packing that is still to be made.
pub(crate) struct Recipe {
    pub grains: usize,
    pub dim: usize,
    pub size_ratio: f64,
    pub mass_by_volume: bool,
    pub model: Model,
    pub seed: u64,
}

impl Recipe {
    fn small_grains(&self) -> usize {
        self.grains / 2
    }

    fn solid_volume(&self) -> f64 {
        let large_grains = self.grains - self.small_grains();
        self.small_grains() as f64 * grain_volume(self.dim, 0.5)
            + large_grains as f64 * grain_volume(self.dim, 0.5 * self.size_ratio)
    }

    pub fn largest_diameter(&self) -> f64 {
        self.size_ratio.max(1.0)
    }

    fn side_at(&self, packing_fraction: f64) -> f64 {
        (self.solid_volume() / packing_fraction).powf(1.0 / self.dim as f64)
    }

    /// About the side of the jammed box at overlap scale P.
    pub fn jammed_side(&self, overlap_scale: f64) -> f64 {
        self.side_at(if self.dim == 2 { 0.84 } else { 0.64 }) * (1.0 - 0.5 * overlap_scale)
    }

    pub fn start(&self, protocol: Protocol) -> State {
        let mut random = Random(ChaCha8Rng::seed_from_u64(self.seed));
        let mut radii = vec![0.5 * self.size_ratio; self.grains];
        for grain in random.sample(self.grains, self.small_grains()) {
            radii[grain] = 0.5;
        }
        let (side, positions) = match protocol {
            Protocol::Quench => self.scattered(&mut random),
            Protocol::Verlet => self.on_grid(&mut random),
        };
        let mass = |&radius: &f64| grain_mass(self.dim, radius, 1.0, self.mass_by_volume);
        let masses = radii.iter().map(mass).collect();
        let space = Space { dim: self.dim, sides: self.vector(|_| side), periodic: [true; 3] };
        let packing = Packing { space, model: self.model, positions, radii, springs: Vec::new() };
        let mut state = State::at_rest(packing, masses);
        if protocol == Protocol::Verlet {
            state.velocities = self.velocities(&mut random);
        }
        state
    }

    fn vector(&self, mut component: impl FnMut(usize) -> f64) -> Vector {
        Vector::from_fn(|axis, _| if axis < self.dim { component(axis) } else { 0.0 })
    }

    /// Uniform positions, just below jamming.
    fn scattered(&self, random: &mut Random) -> (f64, Vec<Vector>) {
        let side = self.side_at(if self.dim == 2 { 0.83 } else { 0.62 });
        (side, (0..self.grains).map(|_| self.vector(|_| side * random.uniform())).collect())
    }

    /// Random sites of a grid that the largest grains just fit.
    fn on_grid(&self, random: &mut Random) -> (f64, Vec<Vector>) {
        let spacing = self.largest_diameter();
        let root = (self.grains as f64).powf(1.0 / self.dim as f64);
        // Half as many sites again as grains, or they would start as a crystal.
        let side = (2.0 * root).max(spacing * ((1.23 * root).ceil() + 0.01));
        let per_side = (side / spacing) as usize;
        let sites = random.sample(per_side.pow(self.dim as u32), self.grains);
        let place = |site: usize| {
            let index = |axis: usize| (site / per_side.pow(axis as u32) % per_side) as f64;
            self.vector(|axis| spacing * (index(axis) + 0.5 + JITTER * (2.0 * random.uniform() - 1.0)))
        };
        (side, sites.into_iter().map(place).collect())
    }

    fn velocities(&self, random: &mut Random) -> Vec<[f32; 3]> {
        let drawn: Vec<Vector> = (0..self.grains).map(|_| self.vector(|_| START_SPEED * random.normal())).collect();
        let mean = drawn.iter().sum::<Vector>() / self.grains as f64;
        drawn.iter().map(|velocity| (velocity - mean).cast::<f32>().into()).collect()
    }
}

/// ChaCha's stream is fixed for ever, but `rand`'s distributions may change between versions, so these are our own.
struct Random(ChaCha8Rng);

impl Random {
    /// In [0, 1).
    fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// `count` different numbers below `range`, in ascending order.
    fn sample(&mut self, range: usize, count: usize) -> Vec<usize> {
        let mut chosen = Vec::with_capacity(count);
        for candidate in 0..range {
            if self.uniform() * ((range - candidate) as f64) < (count - chosen.len()) as f64 {
                chosen.push(candidate);
            }
        }
        chosen
    }
}
