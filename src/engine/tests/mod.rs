//! One test body for every engine. The GPU's copies fail without an adapter.

mod dynamics;
mod forces;
mod friction;
mod lammps;
mod response;
mod shapes;
mod tilt;
mod twins;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cpu::{self, Simd};
use super::{Dynamics, Motion, State, Stepper, Thermo};
use crate::gpu::Choice;
use crate::model::contact::{Law, Model};
use crate::model::grain::grain_volume;
use crate::model::packing::Packing;
use crate::model::space::{Space, Strain, Vector, to_f64};

/// Makes a stepper for a dimension.
type Open<'a> = &'a dyn Fn(usize) -> Stepper;

fn on_every_cpu_level(body: fn(Open)) {
    for simd in Simd::available() {
        body(&|dim| Stepper::new(cpu::engine(simd, dim)));
    }
}

fn on_gpu(body: fn(Open)) {
    let adapter = Choice::of(None).unwrap();
    body(&|dim| Stepper::new(super::gpu::engine(adapter, 1, dim).unwrap()));
}

macro_rules! on_both_engines {
    ($($body:ident),+ $(,)?) => {
        mod cpu {
            $(#[test]
            fn $body() {
                crate::engine::tests::on_every_cpu_level(super::$body);
            })+
        }

        mod gpu {
            $(#[test]
            fn $body() {
                crate::engine::tests::on_gpu(super::$body);
            })+
        }
    };
}

use on_both_engines;

fn grains(sides: &[f64], positions: &[[f64; 3]], radii: &[f64], law: Law) -> Packing {
    Packing::new(Space::periodic(sides).unwrap(), positions, radii, Model::new(law, 1.0)).unwrap()
}

/// Uniformly random grains with diameters from 1 to `size_ratio`.
pub(super) fn gas(dim: usize, count: usize, packing_fraction: f64, size_ratio: f64, law: Law) -> Packing {
    let mut random = ChaCha8Rng::seed_from_u64(count as u64);
    let radii: Vec<f64> = (0..count).map(|_| 0.5 * size_ratio.powf(random.random::<f64>().powi(3))).collect();
    let volume: f64 = radii.iter().map(|&radius| grain_volume(dim, radius)).sum();
    let side = (volume / packing_fraction).powf(1.0 / dim as f64);
    let sides = &[side * 1.25, side / 1.25, side][..dim];
    let point = |_| std::array::from_fn(|axis| sides.get(axis).map_or(0.0, |side| side * random.random::<f64>()));
    grains(sides, &(0..count).map(point).collect::<Vec<_>>(), &radii, law)
}

fn random_vectors(dim: usize, count: usize, size: f32) -> Vec<[f32; 3]> {
    let mut random = ChaCha8Rng::seed_from_u64(size.to_bits().into());
    (0..count)
        .map(|_| std::array::from_fn(|axis| if axis < dim { random.random_range(-size..size) } else { 0.0 }))
        .collect()
}

pub(super) fn at_rest(packing: Packing) -> State {
    let masses = vec![1.0; packing.len()];
    State::at_rest(packing, masses)
}

fn loaded(open: Open, state: State) -> Stepper {
    let mut stepper = open(state.packing.space.dim);
    stepper.load(state).unwrap();
    stepper
}

pub(super) fn plain(time_step: f64) -> Motion {
    Motion::Verlet(Dynamics { time_step, ..Dynamics::default() })
}

fn read(stepper: &mut Stepper) -> Thermo {
    stepper.advance(plain(0.0), 0).unwrap()
}

fn vectors(field: &[[f32; 3]], count: usize) -> Vec<Vector> {
    (0..count).map(|grain| to_f64(field.get(grain).copied().unwrap_or_default())).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found} is not within {relative} of {expected}");
}
