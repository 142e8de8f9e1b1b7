//! Tangential springs and spins.

use std::f64::consts::FRAC_PI_2;

use super::dynamics::assert_independent_of_batches;
use super::*;
use crate::engine::f64_engine::F64Engine;
use crate::model::contact::{Friction, Tangential};
use crate::model::network::Network;
use crate::model::space::to_f32;
use crate::model::springs::Spring;

on_both_engines! {
    oblique_impacts_have_their_closed_forms,
    springs_stretch_at_their_own_stiffness,
    pressing_leaves_a_mindlin_force_as_it_is,
    a_spring_turns_with_its_pair,
    springs_survive_rebuilds_and_reordering,
    a_spring_ends_with_its_contact,
    springs_advance_once_a_step,
    the_finisher_takes_the_same_steps,
    the_finisher_scales_the_masses_alike,
    scaled_masses_have_their_closed_form,
}

fn pair(dim: usize, radii: [f64; 2], overlap: f64, law: Law, friction: Friction) -> State {
    let positions = [[20.0, 20.0, 0.0], [20.0 + radii[0] + radii[1] - overlap, 20.0, 0.0]];
    let mut packing = grains(&[50.0; 3][..dim], &positions, &radii, law);
    packing.model.friction = Some(friction);
    at_rest(packing)
}

fn oblique_impacts_have_their_closed_forms(open: Open) {
    // Dimension, μ, Kt/K, and then v_y before, v_y after, and the spin times the radius.
    let cases = [
        (3, 0.1, 1.0 / 3.0, 1.5, 1.4, 0.25),
        (2, 0.1, 1.0 / 3.0, 1.5, 1.4, 0.2),
        (3, 1e3, 2.0 / 7.0, 0.25, 3.0 / 28.0, 5.0 / 14.0),
    ];
    // K = 1e8 makes the reduced speeds 1e4 times smaller.
    let speed_unit = 1e4;
    for (dim, coefficient, stiffness, before, after, spin) in cases {
        let mut state = pair(dim, [0.5; 2], 0.0, Law::Hooke, Friction::new(coefficient, stiffness));
        state.velocities = [1.0, -1.0].map(|sign| to_f32(&(Vector::new(0.5, before, 0.0) * sign / speed_unit))).into();
        let mut stepper = loaded(open, state);
        stepper.advance(plain(0.002), 1300).unwrap();
        let end = stepper.snapshot().unwrap();
        for (grain, sign) in [1.0, -1.0].into_iter().enumerate() {
            let velocity = to_f64(end.velocities[grain]) * speed_unit * sign;
            assert!((velocity - Vector::new(-0.5, after, 0.0)).amax() < 1e-3, "{dim}D μ = {coefficient}: {velocity}");
            // Friction drags the near side of the first grain toward −y, and of the second toward +y: both turn
            // clockwise.
            let found = to_f64(end.spins[grain]) * speed_unit;
            assert!((found - Vector::new(0.0, 0.0, -spin)).amax() < 5e-4, "{dim}D μ = {coefficient}: {found}");
        }
    }
}

/// Grains so heavy that they keep their velocities, for all the forces between them.
fn immovable(state: State) -> State {
    State { masses: vec![1e12; state.masses.len()], ..state }
}

fn spring_force(stepper: &mut Stepper) -> Vector {
    stepper.snapshot().unwrap().packing.springs.iter().next().map_or(Vector::zeros(), |spring| spring.force)
}

fn springs_stretch_at_their_own_stiffness(open: Open) {
    let radii = [0.5, 1.5];
    let overlap = 0.01;
    let slip = 1e-4;
    let hertz_stiffness = 2.0 * (0.375f64 * overlap).sqrt();
    for (dim, law, tangential, stiffness) in [
        (2, Law::Hertz, Tangential::Constant(0.3), 0.3),
        (3, Law::Hertz, Tangential::Mindlin(0.8), 0.8 * hertz_stiffness),
        (2, Law::Harmonic, Tangential::Mindlin(0.8), 0.8 / 4.0),
    ] {
        let mut state = pair(dim, radii, overlap, law, Friction::sliding(0.5, tangential));
        let normal_force = Network::of(&state.packing).unwrap().contacts[0].force;
        state.spins = vec![[0.0, 0.0, slip as f32], [0.0; 3]];
        let mut stepper = loaded(open, immovable(state));
        let damped = Motion::Verlet(Dynamics { time_step: 0.1, tangential_dashpot: 2.0, ..Dynamics::default() });
        stepper.advance(damped, 10).unwrap();
        assert_close(spring_force(&mut stepper).y, -stiffness * slip, 1e-4);
        // The impulse of the spring, which grew in ten steps, and of the dashpot.
        let impulse = f64::from(stepper.snapshot().unwrap().velocities[1][1]) * 1e12;
        assert_close(impulse, 0.55 * stiffness * slip + 2.0 * slip, 1e-4);
        stepper.advance(plain(10.0), 100).unwrap();
        assert_close(spring_force(&mut stepper).y, -0.5 * normal_force, 1e-4);
    }
}

fn pressing_leaves_a_mindlin_force_as_it_is(open: Open) {
    let overlap = 0.01;
    let slip = 1e-4;
    for dim in [2, 3] {
        let friction = Friction::sliding(0.5, Tangential::Mindlin(0.8));
        let mut state = immovable(pair(dim, [0.5; 2], overlap, Law::Hertz, friction));
        state.spins = vec![[0.0, 0.0, slip as f32], [0.0; 3]];
        let mut stepper = loaded(open, state);
        let before = stepper.advance(plain(0.1), 10).unwrap().force_sum;
        let sheared = stepper.snapshot().unwrap();
        stepper.load(State { spins: Vec::new(), velocities: vec![[0.03, 0.0, 0.0], [0.0; 3]], ..sheared }).unwrap();
        // Four times the overlap, and so twice the stiffness.
        assert_close(stepper.advance(plain(0.1), 10).unwrap().force_sum, 8.0 * before, 1e-4);
        assert_close(spring_force(&mut stepper).y, -0.8 * 2.0 * (0.25 * overlap).sqrt() * slip, 1e-4);
    }
}

fn a_spring_turns_with_its_pair(open: Open) {
    let steps = 200;
    for (dim, radii) in [(2, [0.5; 2]), (3, [0.5; 2]), (2, [0.5, 5.0]), (3, [5.0, 0.5])] {
        let held = Vector::new(0.0, 0.03, if dim == 3 { 0.04 } else { 0.0 });
        let mut state = immovable(pair(dim, radii, 0.1, Law::Hooke, Friction::new(10.0, 0.01)));
        state.packing.springs =
            [Spring { first: 0, second: 1, force: held, ..Spring::default() }].into_iter().collect();
        let mut stepper = open(dim);
        let turn = FRAC_PI_2 / f64::from(steps);
        for _ in 0..steps {
            // The second grain moves along a chord of its orbit, and both spin as one rigid body would.
            let arm = state.packing.positions[1] - state.packing.positions[0];
            let chord = arm * (turn.cos() - 1.0) + Vector::z().cross(&arm) * turn.sin();
            state.velocities = vec![[0.0; 3], to_f32(&chord)];
            let rolled = arm.norm() * turn.sin() / (radii[0] + radii[1]);
            state.spins = radii.map(|radius| to_f32(&(Vector::z() * radius * rolled))).into();
            stepper.load(state).unwrap();
            stepper.advance(plain(1.0), 1).unwrap();
            state = stepper.snapshot().unwrap();
        }
        let found = spring_force(&mut stepper);
        assert_close(found.norm(), held.norm(), 1e-4);
        assert!(found.y.abs() < 1e-5 && (found - Vector::new(-held.y, 0.0, held.z)).norm() < 2e-4, "{dim}D: {found}");
    }
}

fn sheared_gas(dim: usize, count: usize) -> State {
    let mut state = at_rest(gas(dim, count, 0.7, 1.4, Law::Hooke));
    state.packing.model.friction = Some(Friction::new(0.3, 1.0 / 3.0));
    state.velocities = random_vectors(dim, count, 0.2);
    state
}

fn springs_survive_rebuilds_and_reordering(open: Open) {
    for dim in [2, 3] {
        let mut stepper = loaded(open, sheared_gas(dim, 1200));
        stepper.advance(plain(0.05), 20).unwrap();
        let before = stepper.snapshot().unwrap();
        assert_eq!(before.packing.springs.len(), Network::of(&before.packing).unwrap().contacts.len());
        stepper.anchor().unwrap();
        assert!(stepper.snapshot().unwrap().packing.springs == before.packing.springs);
        let reversed: Vec<u32> = (0..1200).rev().collect();
        stepper.load(before.permuted(&reversed)).unwrap();
        let after = stepper.snapshot().unwrap().permuted(&reversed);
        assert!(after.packing.springs == before.packing.springs && after.spins == before.spins);
        // Both ends hold their copy: the engine's net loads are those of the reference.
        let (forces, torques) = Network::of(&after.packing).unwrap().net_loads();
        let thermo = read(&mut stepper);
        assert_close(thermo.net_force_squares, forces.iter().map(Vector::norm_squared).sum(), 1e-5);
        assert_close(thermo.largest_torque, torques.iter().map(Vector::norm).fold(0.0, f64::max), 1e-5);
    }
}

fn a_spring_ends_with_its_contact(open: Open) {
    let mut state = immovable(pair(2, [0.5; 2], 0.01, Law::Hooke, Friction::new(100.0, 1.0)));
    state.packing.springs =
        [Spring { first: 0, second: 1, force: Vector::y() * 1e-3, ..Spring::default() }].into_iter().collect();
    let mut stepper = loaded(open, state);
    for (rate, contacts) in [(0.004, 0.0), (-0.004, 1.0)] {
        let dynamics =
            Dynamics { time_step: 1.0, strain_rate: Strain::along_axes(Vector::x() * rate), ..Dynamics::default() };
        assert_eq!(stepper.advance(Motion::Verlet(dynamics), 5).unwrap().contacts, contacts);
        assert!(spring_force(&mut stepper).norm() < 1e-8);
    }
}

fn springs_advance_once_a_step(open: Open) {
    for dim in [2, 3] {
        assert_independent_of_batches(open, sheared_gas(dim, 40), plain(0.05), 4000);
    }
}

fn the_finisher_takes_the_same_steps(open: Open) {
    compare_with_finisher(open, Vector::zeros(), 30, None);
    // The two anchor at different steps, which in a moving box shifts a grain by the strain times its travel.
    compare_with_finisher(open, Vector::new(-8e-4, 5e-4, 0.0), 3, None);
}

fn the_finisher_scales_the_masses_alike(open: Open) {
    compare_with_finisher(open, Vector::zeros(), 8, Some(0.02));
}

/// A grain between two others weighs what its contacts or three typical ones give, and gets lighter by 1% a step.
fn scaled_masses_have_their_closed_form(open: Open) {
    for (dim, strain, typical_stiffness) in [(2, 1e-2, 0.1), (3, 1e-6, 1e-3)] {
        let positions = [0.0, 0.99, 1.98].map(|x| [20.0 + x, 20.0, 0.0]);
        let mut packing = grains(&[50.0; 3][..dim], &positions, &[0.5; 3], Law::Hertz);
        packing.model.friction = Some(Friction::sliding(0.5, Tangential::Mindlin(2.0)));
        let mut stepper = loaded(open, State::at_rest(packing, vec![1e-9, 1e-9, 100.0]));
        let dynamics = Dynamics { time_step: 1.0, mass_scaling: Some(strain), ..Dynamics::default() };
        stepper.advance(Motion::Verlet(dynamics), 1).unwrap();
        // k_n = 2 √(R* δ) = 0.1, and k_t is twice that.
        let mass = |contacts: f64| 1.3 * 2.0 * (0.1 * contacts).max(3.0 * typical_stiffness);
        let found = stepper.snapshot().unwrap().masses;
        found.into_iter().zip([mass(1.0), mass(2.0), 99.0]).for_each(|(found, mass)| assert_close(found, mass, 1e-5));
    }
}

fn compare_with_finisher(open: Open, strain_rate: Vector, steps: u32, mass_scaling: Option<f64>) {
    for (dim, law) in [2, 3].into_iter().flat_map(|dim| Law::every().map(|law| (dim, law))) {
        let mut start = sheared_gas(dim, 60);
        if let Some(overlap) = mass_scaling {
            // The overlaps of a gas are too deep for so long a step.
            start = at_rest(crate::engine::trials::shaken_lattice(dim, start.packing.model, overlap).unwrap());
        }
        start.packing.model.law = law;
        if law != Law::Hooke {
            start.packing.space = start.packing.space.with_walls(0).unwrap();
        }
        start.masses = start.packing.radii.iter().map(|radius| 3.0 * radius).collect();
        let dynamics = Dynamics {
            time_step: if mass_scaling.is_some() { 1.0 } else { 0.05 },
            mass_scaling,
            drag: 0.05,
            braking: 0.1,
            normal_dashpot: 0.1,
            tangential_dashpot: 0.05,
            strain_rate: Strain::along_axes(strain_rate),
            stop_free_grains: true,
            ..Dynamics::default()
        };
        let mut f64_engine = F64Engine::new(start.clone());
        let mut stepper = loaded(open, start);
        let ours = f64_engine.advance(&dynamics, steps);
        stepper.advance(Motion::Verlet(dynamics), steps).unwrap();
        // An engine takes the arm of a wall's virial from its anchor.
        stepper.anchor().unwrap();
        let theirs = read(&mut stepper);
        let figures = |it: Thermo| {
            let loads =
                [it.net_force_squares, it.largest_force, it.largest_torque, it.kinetic_energy, it.stiffness_virial.x];
            [[it.contacts, it.force_sum, it.work, it.pair_virial, it.virial.x, it.virial.y].as_slice(), &loads].concat()
        };
        figures(ours).into_iter().zip(figures(theirs)).for_each(|(ours, theirs)| assert_close(ours, theirs, 2e-4));
        let ours = f64_engine.state().packing;
        let theirs = stepper.snapshot().unwrap().packing;
        let apart = ours.positions.iter().zip(&theirs.positions).map(|(ours, theirs)| (ours - theirs).norm());
        assert!(apart.fold(0.0, f64::max) < 3e-5, "{dim}D {law}");
    }
}
