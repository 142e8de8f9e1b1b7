//! The Hessian of frictional spheres, against what an engine does after a small push.

use std::ops::ControlFlow;

use super::*;
use crate::model::network::Network;
use crate::model::space::to_f32;
use crate::{Backend, CleanOptions, Config, Record, VibrationOptions, Vibrations};

on_both_engines! {
    a_push_excites_the_modes_of_the_hessian,
    a_sphere_on_two_contacts_rolls_and_does_not_fall,
}

/// In reduced units, with a friction so high that no contact slides.
fn spheres_at_rest() -> Record {
    let pressure = Some(0.01);
    let tol = Some(1e-9);
    let config =
        Config { n: Some(60), dim: 3, stiffness: Some(1.0), friction: 0.5, pressure, tol, ..Config::default() };
    let config = Config { backend: Backend::Cpu, threads: Some(1), seed: 2, ..config };
    let packed = crate::jam(&config, |_| ControlFlow::Continue(())).unwrap();
    // Rattlers that have come to rest against two grains would leave them at the first push.
    let mut record = packed.record.cleaned(&CleanOptions { min_force: 1e-4, ..CleanOptions::default() }).unwrap().0;
    record.packing.model.friction.as_mut().unwrap().coefficient = 10.0;
    record
}

fn displacements(stepper: &mut Stepper, start: &Packing) -> Vec<Vector> {
    let now = stepper.snapshot().unwrap().packing;
    let nearest =
        |shift: Vector| shift.zip_map(&start.space.lengths(), |shift, side| shift - side * (shift / side).round());
    now.positions.iter().zip(&start.positions).map(|(now, before)| nearest(now - before)).collect()
}

fn a_push_excites_the_modes_of_the_hessian(open: Open) {
    let record = spheres_at_rest();
    let duration = 6.0;
    let vibrations = Vibrations::new(&record, &VibrationOptions::default()).unwrap();
    let modes = vibrations.modes().unwrap();
    let backbone = vibrations.grains();
    assert_eq!(modes.n_negative, 0);
    let mut state = at_rest(record.packing.clone());
    state.velocities = random_vectors(3, state.packing.len(), 3e-6);
    let mut expected = vec![Vector::zeros(); backbone.len()];
    for (mode, square) in modes.vectors.chunks(6 * backbone.len()).zip(&modes.omega_squared) {
        let translations = || mode.chunks(6).map(|freedoms| Vector::from_row_slice(&freedoms[..3]));
        let speed: f64 =
            translations().zip(backbone).map(|(it, &grain)| it.dot(&to_f64(state.velocities[grain]))).sum();
        let omega = square.max(1e-12).sqrt();
        let amplitude = speed * (omega * duration).sin() / omega;
        expected.iter_mut().zip(translations()).for_each(|(sum, translation)| *sum += translation * amplitude);
    }
    let mut stepper = loaded(open, state);
    stepper.advance(plain(duration / 400.0), 400).unwrap();
    let found = displacements(&mut stepper, &record.packing);
    let miss: f64 =
        backbone.iter().zip(&expected).map(|(&grain, expected)| (found[grain] - expected).norm_squared()).sum();
    let share = (miss / expected.iter().map(Vector::norm_squared).sum::<f64>()).sqrt();
    // What a symmetric H leaves out is of the order of the strain, for each radian of phase.
    assert!(share < 0.03, "{share}");
}

fn a_sphere_on_two_contacts_rolls_and_does_not_fall(open: Open) {
    let packing = spheres_at_rest().packing;
    let contacts = Network::of(&packing).unwrap().contacts;
    let mut rolled = 0;
    for grain in 0..packing.len() {
        let own = contacts.iter().filter(|contact| contact.ends().contains(&grain));
        let normals: Vec<Vector> =
            own.map(|contact| if contact.ends()[0] == grain { contact.normal } else { -contact.normal }).collect();
        let [first, second] = normals[..] else { continue };
        let spin = (first - second).normalize() * 1e-6;
        let mut state = at_rest(packing.clone());
        state.velocities = vec![[0.0; 3]; packing.len()];
        state.spins = vec![[0.0; 3]; packing.len()];
        state.velocities[grain] = to_f32(&first.cross(&spin));
        state.spins[grain] = to_f32(&spin);
        let mut stepper = loaded(open, state);
        // A saddle with the curvature of the prestress would throw it off within a tenth of this time.
        stepper.advance(plain(0.1), 3000).unwrap();
        let found = displacements(&mut stepper, &packing)[grain];
        let coasted = first.cross(&spin) * 300.0;
        assert!((found - coasted).norm() < 0.1 * coasted.norm(), "{found} against {coasted}");
        rolled += 1;
    }
    assert!(rolled > 0);
}
