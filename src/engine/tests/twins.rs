//! Engines that must agree with each other, step by step.

use super::*;
use crate::engine::{Bath, Minimisation};
use crate::model::contact::Friction;

#[test]
fn the_gpu_minimiser_takes_the_same_steps_as_the_cpu() {
    let adapter = Choice::of(None).unwrap();
    let bath = Some(Bath { temperature: 1e-3, step: 0.05, momentum: 0.9, seed: 7 });
    // From 2049 grains on, clusters have two levels.
    for (dim, law, independent, grains, bath) in [
        (2, Law::Hooke, false, 150, None),
        (3, Law::Hertz, true, 150, None),
        (2, Law::Harmonic, true, 150, None),
        (2, Law::Hooke, false, 2200, None),
        (3, Law::Hooke, true, 2200, bath),
    ] {
        let mut start = at_rest(gas(dim, grains, [0.85, 0.66][dim - 2], 1.4, law));
        let preconditioned = grains > 150;
        start.masses = start.packing.radii.iter().map(|radius| 2.0 * radius).collect();
        let engines =
            [cpu::engine(Simd::available()[0], dim), crate::engine::gpu::engine(adapter, grains, dim).unwrap()];
        let mut steppers = engines.map(Stepper::new);
        steppers.iter_mut().for_each(|stepper| stepper.load(start.clone()).unwrap());
        let free_axes = [true, true, dim == 3];
        let motion = Motion::Minimise(Minimisation {
            free_tilts: false,
            load_excess: [0.0; 3],
            pressure: 0.01,
            free_axes,
            independent,
            restart: false,
            preconditioned,
            bath,
        });
        let mut last = start.packing.clone();
        for step in 1..=40 {
            let [on_cpu, on_gpu] = steppers.each_mut().map(|stepper| {
                stepper.advance(motion, 1).unwrap();
                stepper.snapshot().unwrap().packing
            });
            let moved = distance(&on_cpu, &last);
            let apart = distance(&on_cpu, &on_gpu);
            assert!(apart < 1e-2 * moved, "{dim}D {law}, step {step}: moved {moved:e}, and {apart:e} apart");
            last = on_cpu;
        }
        assert_ne!(last.space, start.packing.space);
    }
}

/// The largest difference in a position or a side.
fn distance(first: &Packing, second: &Packing) -> f64 {
    let pairs = first.positions.iter().zip(&second.positions);
    let positions = pairs.map(|(from, to)| {
        let apart = to - from;
        (apart - first.space.image_shift(first.space.image_of(&apart).map(|count| count as i8))).norm()
    });
    let sides = (0..first.space.dim).map(|axis| (first.space.width(axis) - second.space.width(axis)).abs());
    positions.chain(sides).fold(0.0, f64::max)
}

/// On x86 the portable level has no fused multiply-add, and so other bits.
#[test]
fn every_instruction_set_gives_the_bits_of_plain_fused_arithmetic() {
    let mut levels = Simd::available();
    levels.retain(|simd| simd.name() != "portable" || cfg!(target_arch = "aarch64"));
    assert!(!levels.is_empty(), "this processor has no fused multiply-add");
    let minimisation = Minimisation { pressure: 0.01, free_axes: [true, true, false], ..Minimisation::default() };
    for (dim, law) in [(2, Law::Hooke), (3, Law::Hertz), (2, Law::Harmonic)] {
        let smooth = at_rest(gas(dim, 150, 0.6, 1.4, law));
        let mut rough = smooth.clone();
        rough.packing.model.friction = Some(Friction::new(0.3, 0.5));
        for (start, motion) in
            [(&smooth, Motion::Minimise(minimisation)), (&smooth, plain(0.05)), (&rough, plain(0.05))]
        {
            let run = |simd| {
                let mut stepper = loaded(&|dim| Stepper::new(cpu::engine(simd, dim)), start.clone());
                (stepper.advance(motion, 300).unwrap().work, stepper.snapshot().unwrap())
            };
            let expected = run(Simd::REFERENCE);
            assert_ne!(expected.1, *start);
            for &simd in &levels {
                assert!(run(simd) == expected, "{}: {dim}D {law}, {motion:?}", simd.name());
            }
        }
    }
}
