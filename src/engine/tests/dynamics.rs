//! Motion without friction.

use std::f64::consts::PI;

use super::*;
use crate::engine::{Bath, Minimisation};
use crate::model::oracle;

on_both_engines! {
    verlet_conserves_energy_to_second_order,
    a_hertz_impact_has_its_closed_form,
    dashpot_and_drag_have_their_closed_forms,
    a_bath_gives_a_crystal_its_temperature,
    batches_and_snapshots_change_nothing,
    large_grains_fly_far_between_anchors,
}

fn verlet_conserves_energy_to_second_order(open: Open) {
    for (dim, law) in [(2, Law::Hooke), (3, Law::Hertz), (2, Law::Harmonic)] {
        let mut stepper = open(dim);
        let mut start = at_rest(gas(dim, 60, 0.4, 1.4, law));
        if law == Law::Hertz {
            start.packing.space = start.packing.space.with_walls(0).unwrap();
        }
        start.masses = start.packing.radii.iter().map(|radius| 4.0 * radius * radius).collect();
        let mut largest_drift = |time_step: f64| {
            stepper.load(start.clone()).unwrap();
            // The velocities at a whole step are the mean of those half a step before and after.
            let mut energy = || {
                stepper.advance(plain(time_step), (2.0 / time_step) as u32 - 1).unwrap();
                let before = vectors(&stepper.snapshot().unwrap().velocities, 60);
                stepper.advance(plain(time_step), 1).unwrap();
                let now = stepper.snapshot().unwrap();
                let speeds = vectors(&now.velocities, 60).into_iter().zip(before).map(|(a, b)| (a + b).norm() / 2.0);
                oracle::energy(&now.packing) + speeds.zip(&now.masses).map(|(v, mass)| mass * v * v / 2.0).sum::<f64>()
            };
            let first = energy();
            (0..15).map(|_| (energy() / first - 1.0).abs()).fold(0.0, f64::max)
        };
        let coarse = largest_drift(0.125);
        let fine = largest_drift(0.03125);
        assert!(fine < 5e-4 && coarse > 6.0 * fine, "{dim}D {law}: {coarse} and {fine}");
    }
}

fn head_on(dim: usize, law: Law, speed: f64) -> State {
    let mut state = at_rest(grains(&[9.0; 3][..dim], &[[4.0, 0.0, 0.0], [5.0, 0.0, 0.0]], &[0.5; 2], law));
    state.velocities = vec![[speed as f32, 0.0, 0.0], [-speed as f32, 0.0, 0.0]];
    state
}

/// Glass spheres of radius 10 mm meeting at ±10 m/s.
fn a_hertz_impact_has_its_closed_form(open: Open) {
    let diameter = 0.02;
    let stiffness = 48e9 / (2.0 * (1.0 - 0.2 * 0.2));
    let time_unit = (2800.0 * grain_volume(3, 0.01) / (stiffness * diameter)).sqrt();
    let mut stepper = loaded(open, head_on(3, Law::Hertz, 10.0 * time_unit / diameter));
    let time_step = 2e-8;
    let mut overlap = 0.0f64;
    let mut force = 0.0f64;
    let mut duration = 0.0;
    while let Thermo { contacts: 1.0, force_sum, work, .. } = stepper.advance(plain(time_step / time_unit), 1).unwrap()
    {
        overlap = overlap.max(work / force_sum);
        force = force.max(force_sum);
        duration += time_step;
    }
    assert_close(overlap * diameter, 274.11e-6, 1e-3);
    assert_close(force * stiffness * diameter * diameter, 10.697e3, 1e-3);
    assert_close(duration, 40.339e-6, 1e-3);
}

fn dashpot_and_drag_have_their_closed_forms(open: Open) {
    let mut stepper = open(2);
    let mut final_speed = |start: State, dynamics: Dynamics| {
        stepper.load(start).unwrap();
        stepper.advance(Motion::Verlet(Dynamics { time_step: 0.002, ..dynamics }), 1500).unwrap();
        vectors(&stepper.snapshot().unwrap().velocities, 2)[1].x
    };
    // A damped oscillator of mass 1/2, over half its period.
    let restitution = (-0.2 * PI / (2.0f64 - 0.2 * 0.2).sqrt()).exp();
    let bounce = Dynamics { normal_dashpot: 0.2, ..Dynamics::default() };
    assert_close(final_speed(head_on(2, Law::Hooke, 0.01), bounce), 0.01 * restitution, 2e-3);
    let drag = Dynamics { drag: 0.1, ..Dynamics::default() };
    assert_close(final_speed(head_on(2, Law::Hooke, -0.01), drag), 0.01 * (-0.1f64 * 3.0).exp(), 1e-4);
    assert_eq!(final_speed(head_on(2, Law::Hooke, -0.01), Dynamics { stop_free_grains: true, ..drag }), 0.0);
    // Unlike drag, braking slows heavy grains as fast as light ones.
    let heavy = State { masses: vec![4.0; 2], ..head_on(2, Law::Hooke, -0.01) };
    let slowed = 0.01 * (-(0.1f64 / 4.0 + 0.05) * 3.0).exp();
    assert_close(final_speed(heavy, Dynamics { braking: 0.05, ..drag }), slowed, 1e-4);
}

/// Their skin is many units thick. The pair at rest gives the others' lists vacant slots.
fn large_grains_fly_far_between_anchors(open: Open) {
    let positions = [[200.0, 200.0, 0.0], [200.0, 700.0, 0.0], [700.0, 400.0, 0.0], [780.1, 400.0, 0.0]];
    for speed in [0.125, -0.125] {
        let mut state = at_rest(grains(&[1000.0; 2], &positions, &[40.0; 4], Law::Hooke));
        state.velocities = vec![[speed, speed, 0.0], [-speed, -speed, 0.0], [0.0; 3], [0.0; 3]];
        let mut stepper = loaded(open, state);
        stepper.advance(plain(1.0), 1000).unwrap();
        assert_close(stepper.snapshot().unwrap().packing.positions[0].x, 200.0 + 1000.0 * f64::from(speed), 1e-6);
    }
}

/// Equipartition: each coordinate of a crystal holds T/2, whatever the masses. The contacts of this one never open.
fn a_bath_gives_a_crystal_its_temperature(open: Open) {
    let rows = 16;
    let spacing = 0.95;
    let temperature = 1e-6;
    let rise = spacing * 0.75f64.sqrt();
    let site = |index: usize| {
        let column = (index % rows) as f64;
        let row = index / rows;
        [spacing * (column + 0.5 * (row % 2) as f64), rise * row as f64, 0.0]
    };
    let sites: Vec<[f64; 3]> = (0..rows * rows).map(site).collect();
    let sides = [spacing, rise].map(|pitch| pitch * rows as f64);
    let crystal = grains(&sides, &sites, &vec![0.5; sites.len()], Law::Hooke);
    let masses = (0..sites.len()).map(|grain| 1.0 + (grain % 3) as f64).collect();
    let mut stepper = loaded(open, State::at_rest(crystal, masses));
    let energy = |stepper: &mut Stepper| {
        let pairs = oracle::pairs(&stepper.snapshot().unwrap().packing, 0.0);
        pairs.iter().map(|(_, _, separation)| (1.0 - separation.norm()).powi(2) / 2.0).sum::<f64>()
    };
    let cold = energy(&mut stepper);
    let bath = Some(Bath { temperature, step: 0.05, momentum: 0.9, seed: 3 });
    let motion = Motion::Minimise(Minimisation { preconditioned: true, bath, ..Minimisation::default() });
    stepper.advance(motion, 600).unwrap();
    let samples = (0..30).map(|_| stepper.advance(motion, 50).map(|_| energy(&mut stepper) - cold).unwrap());
    assert_close(samples.sum::<f64>() / 30.0, (sites.len() - 1) as f64 * temperature, 0.06);
}

fn batches_and_snapshots_change_nothing(open: Open) {
    let strain_rate = Strain::along_axes(Vector::new(-1e-4, -1e-4, 0.0));
    let dynamics = Dynamics { time_step: 0.1, normal_dashpot: 0.01, strain_rate, ..Dynamics::default() };
    let minimisation = Minimisation { pressure: 1e-4, free_axes: [true, true, false], ..Minimisation::default() };
    let bath = Some(Bath { temperature: 1e-6, step: 0.2, momentum: 0.99, seed: 1 });
    let cooling = Minimisation { preconditioned: true, bath, ..minimisation };
    for (motion, steps) in
        [(Motion::Verlet(dynamics), 1200), (Motion::Minimise(minimisation), 1200), (Motion::Minimise(cooling), 160)]
    {
        assert_independent_of_batches(open, at_rest(gas(2, 200, 0.8, 1.4, Law::Hooke)), motion, steps);
    }
}

pub(super) fn assert_independent_of_batches(open: Open, start: State, motion: Motion, steps: u32) {
    let [whole, sixteenths, watched] = [steps, steps / 16, 1].map(|batch| {
        let mut stepper = loaded(open, start.clone());
        for _ in 0..steps / batch {
            stepper.advance(motion, batch).unwrap();
            stepper.snapshot().unwrap();
        }
        stepper.snapshot().unwrap()
    });
    assert!(whole.packing != start.packing && whole == sixteenths && whole == watched, "{motion:?}");
}
