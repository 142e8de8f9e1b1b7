//! The recurrence on both processors, against closed forms. The solvers built on it are tested through the command.

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::recurrence::trial::ring;
use super::recurrence::{Bundle, LANES, Lanes, Processor, Step, gpu};
use crate::gpu::Choice;

fn waves_follow_the_scalar_recurrence(processor: Processor) {
    // More nodes than a task or a workgroup has, and no multiple of either.
    const NODES: usize = 1237;
    let wavenumber = |vector: usize| std::f64::consts::TAU * (17 * vector + 1) as f64 / NODES as f64;
    for width in [2, 3, 6] {
        let entry = |vector, row: usize| (wavenumber(vector) * (row / width) as f64 + (row % width) as f64).cos();
        let bundle = |first: usize| -> Bundle {
            (0..NODES * width).map(|row| Lanes(std::array::from_fn(|lane| entry(first + lane, row) as f32))).collect()
        };
        let mut recurrence = processor.load(&ring(NODES, width), width, &vec![0.5; NODES * width]).unwrap();
        for source in [0.25, 0.0] {
            let step = Step { product: -1.5, current: 1.25, previous: -0.5, source };
            recurrence.start(vec![bundle(0), bundle(LANES)]).unwrap();
            let overlaps = (source == 0.0).then(|| recurrence.advance_measuring(&[step; 5]).unwrap());
            if overlaps.is_none() {
                recurrence.advance(&[step; 5]).unwrap();
            }
            let found = recurrence.finish().unwrap();
            for vector in 0..2 * LANES {
                let place = vector / LANES;
                let lane = vector % LANES;
                let eigenvalue = 0.5 - 0.5 * wavenumber(vector).cos();
                let mut previous = 0.0;
                let mut current = 1.0;
                for taken in 0..5 {
                    [previous, current] =
                        [current, (1.25 - 1.5 * eigenvalue) * current - 0.5 * previous + f64::from(source)];
                    for (found, factor) in overlaps.iter().flat_map(|all| all[place][taken]).zip([previous, current]) {
                        assert!((2.0 * found[lane] / (NODES * width) as f64 - previous * factor).abs() < 1e-5);
                    }
                }
                let error =
                    |(row, lanes): (usize, &Lanes)| (f64::from(lanes.0[lane]) - current * entry(vector, row)).abs();
                assert!(found[place].iter().enumerate().map(error).all(|error| error < 1e-5));
            }
        }
    }
}

#[test]
fn the_recurrence_on_the_cpu() {
    waves_follow_the_scalar_recurrence(Processor::Cpu);
}

#[test]
fn the_recurrence_on_the_gpu() {
    waves_follow_the_scalar_recurrence(Processor::Gpu(Choice::of(None).unwrap()));
}

#[test]
fn its_shaders_need_no_feature_and_translate_to_metal_and_hlsl() {
    for (_, source) in [2, 3, 6].into_iter().flat_map(gpu::shaders) {
        let module = naga::front::wgsl::parse_str(&source).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
        let options = msl::Options { lang_version: (2, 0), ..Default::default() };
        let (_, translated) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(translated.entry_point_names.iter().all(|name| name.is_ok()));
        let mut text = String::new();
        let translated =
            hlsl::Writer::new(&mut text, &Default::default(), &Default::default()).write(&module, &info, None).unwrap();
        assert!(translated.entry_point_names.iter().all(|name| name.is_ok()));
    }
}
