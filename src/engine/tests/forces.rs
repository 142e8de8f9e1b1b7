//! Pairs and forces of a given state.

use super::*;
use crate::engine::Minimisation;
use crate::model::network::Network;
use crate::model::oracle;

on_both_engines! {
    pairs_match_brute_force,
    narrow_boxes_and_edges_lose_no_pair,
    a_giant_grain_keeps_all_its_neighbors,
    forces_match_the_reference_far_from_the_anchor,
    precision_does_not_depend_on_place,
    exact_anchors_lead_to_the_reference_balance,
    lattice_stress_has_its_closed_form,
    the_virial_across_walls_is_their_force_times_their_distance,
    a_nan_is_an_error,
    the_minimiser_copes_with_hopeless_starts,
}

/// Count, Σ f δ and the virial together would notice any pair that is lost, doubled or misplaced.
#[track_caller]
fn assert_brute_force_pairs(stepper: &mut Stepper) -> usize {
    let packing = stepper.snapshot().unwrap().packing;
    let pairs = oracle::pairs(&packing, 0.0);
    let thermo = read(stepper);
    assert_eq!(thermo.contacts, pairs.len() as f64);
    let overlap = |&(first, second, separation): &(usize, usize, Vector)| {
        packing.radii[first] + packing.radii[second] - separation.norm()
    };
    assert_close(thermo.work, pairs.iter().map(|pair| overlap(pair).powi(2)).sum(), 1e-5);
    assert_close(thermo.pair_virial, pairs.iter().map(|pair| overlap(pair) * pair.2.norm()).sum(), 1e-5);
    assert_close(
        thermo.virial.x,
        pairs.iter().map(|pair| overlap(pair) * pair.2.x.powi(2) / pair.2.norm()).sum(),
        1e-5,
    );
    pairs.len()
}

fn pairs_match_brute_force(open: Open) {
    for dim in [2, 3] {
        let mut stepper = open(dim);
        for (count, size_ratio, walls) in [(17, 1.0, false), (2100, 1.4, false), (400, 10.0, false), (300, 2.0, true)] {
            let mut state = at_rest(gas(dim, count, 0.7, size_ratio, Law::Hooke));
            state.masses = state.packing.radii.iter().map(|radius| 40.0 * radius).collect();
            if walls {
                state.packing.space = state.packing.space.with_walls(1).unwrap();
            }
            state.velocities = random_vectors(dim, count, 0.3);
            stepper.load(state).unwrap();
            assert!(assert_brute_force_pairs(&mut stepper) > count / 2);
            // Through several rebuilds, with the box shrinking.
            let strain_rate = Strain::along_axes(Vector::new(-0.02, 0.0, 0.0));
            stepper
                .advance(Motion::Verlet(Dynamics { time_step: 0.05, strain_rate, ..Dynamics::default() }), 60)
                .unwrap();
            assert_brute_force_pairs(&mut stepper);
        }
    }
}

fn narrow_boxes_and_edges_lose_no_pair(open: Open) {
    let mut stepper = open(2);
    let mut contacts = |side: f64, xs: &[f64]| {
        let positions: Vec<[f64; 3]> = (0..).zip(xs).map(|(row, &x)| [x, 1.0 + 0.01 * f64::from(row), 0.0]).collect();
        stepper.load(at_rest(grains(&[side, 5.0], &positions, &vec![0.5; xs.len()], Law::Hooke))).unwrap();
        assert_brute_force_pairs(&mut stepper)
    };
    assert_eq!(contacts(2892.0, &[-2.6e-5, 0.9, 2891.1]), 2);
    for edge in [0.0, 7.0, -7.0, 21.0, -1e-20] {
        assert_eq!(contacts(7.0, &[edge, 0.9, 6.1]), 2);
    }
    assert_eq!(contacts(1.8, &[0.2, 1.1]), 2);
    for side in [1.05, 1.4, 2.1, 2.7, 3.2, 4.1] {
        assert!(contacts(side, &[0.1, 0.45 * side, 0.7 * side, 0.98 * side]) > 0);
    }
}

fn the_virial_across_walls_is_their_force_times_their_distance(open: Open) {
    let mut column = grains(&[5.0, 1.97], &[[1.0, 0.49, 0.0], [1.0, 1.48, 0.0]], &[0.5; 2], Law::Hooke);
    column.space = column.space.with_walls(1).unwrap();
    let thermo = read(&mut loaded(open, at_rest(column)));
    assert_close(thermo.virial.y, 0.01 * 1.97, 1e-4);
    assert_close(thermo.pair_virial, 0.01 * 0.99, 1e-4);
}

fn a_giant_grain_keeps_all_its_neighbors(open: Open) {
    let on_ring = |place: i32| (f64::from(place) * std::f64::consts::TAU / 60.0).sin_cos();
    let mut positions: Vec<[f64; 3]> = (0..60).map(on_ring).map(|(y, x)| [10.49 * x, 10.49 * y, 0.0]).collect();
    positions.push([0.0; 3]);
    let radii = [vec![0.5; 60], vec![10.0]].concat();
    let mut stepper = loaded(open, at_rest(grains(&[50.0, 50.0], &positions, &radii, Law::Hooke)));
    assert_eq!(assert_brute_force_pairs(&mut stepper), 60);
}

fn forces_match_the_reference_far_from_the_anchor(open: Open) {
    for (dim, law, walls) in
        [2, 3].into_iter().flat_map(|dim| Law::every().map(|law| (dim, law, law != Law::Hooke || dim == 3)))
    {
        let mut state = at_rest(gas(dim, 200, 0.6, 3.0, law));
        if walls {
            state.packing.space = state.packing.space.with_walls(0).unwrap();
        }
        state.velocities = random_vectors(dim, 200, 0.05);
        let before = vectors(&state.velocities, 200);
        let mut stepper = loaded(open, state);
        // One long step moves the grains and strains the box without a new anchor; its kick reveals the forces.
        let strain_rate = Strain::along_axes(Vector::new(-0.01, 0.005, 0.0));
        let dynamics = Dynamics { time_step: 1.0, strain_rate, ..Dynamics::default() };
        let thermo = stepper.advance(Motion::Verlet(dynamics), 1).unwrap();
        assert!(thermo.travel > 0.05);
        let after = stepper.snapshot().unwrap();
        let expected = Network::of(&after.packing).unwrap().net_normal_forces();
        for ((after, before), expected) in vectors(&after.velocities, 200).iter().zip(before).zip(&expected) {
            assert!((after - before - expected).norm() < 1e-5, "{dim}D {law}: {} against {expected}", after - before);
        }
        assert_close(thermo.largest_force, expected.iter().map(Vector::norm).fold(0.0, f64::max), 1e-5);
    }
}

fn precision_does_not_depend_on_place(open: Open) {
    let mut stepper = open(2);
    for offset in [0.0, 1000.0] {
        // Overlaps of 1e-5, and gaps and overlaps that no f32 coordinate could tell apart.
        let mut packing = oracle::lattice(2, 5, 1.0 - 1e-5);
        packing.space = packing.space.with_sides([Some(1100.0), None, None]);
        packing.positions.extend([0.0, 1.0 - 1e-10, 2.0].map(|x| Vector::new(20.0 + x, 1.0, 0.0)));
        packing.radii.extend([0.5; 3]);
        packing.positions.iter_mut().for_each(|position| position.x += offset);
        stepper.load(at_rest(packing)).unwrap();
        stepper.anchor().unwrap();
        // The open lattice lacks 20 of its 150 bonds.
        assert_eq!(assert_brute_force_pairs(&mut stepper), 130 + 1);
    }
}

fn exact_anchors_lead_to_the_reference_balance(open: Open) {
    for (dim, law) in [2, 3].into_iter().flat_map(|dim| Law::every().map(|law| (dim, law))) {
        let mut packing = gas(dim, 40, [1.0, 0.8][dim - 2], 3.0, law);
        packing.space = packing.space.with_walls(dim - 1).unwrap();
        let mut stepper = loaded(open, at_rest(packing));
        let reached = (0..100).any(|_| {
            let thermo = stepper.advance(Motion::Minimise(Minimisation::default()), 100).unwrap();
            stepper.match_precision(&thermo).unwrap();
            thermo.residual() < 1e-13
        });
        let packing = stepper.snapshot().unwrap().packing;
        let network = Network::of(&packing).unwrap();
        let residual = network.net_normal_forces().iter().map(Vector::norm).fold(0.0, f64::max) / network.mean_force();
        assert!(reached && residual < 1e-12, "{dim}D {law}: {residual}");
    }
}

fn lattice_stress_has_its_closed_form(open: Open) {
    for (dim, pressure) in [(2, 3f64.sqrt() / 99.0), (3, 0.028_858_556_5)] {
        let thermo = read(&mut loaded(open, at_rest(oracle::lattice(dim, 4, 0.99))));
        assert_close(thermo.virial_pressure(), pressure, 1e-5);
        assert_close(thermo.virial.y, thermo.virial.x, 1e-5);
        assert_eq!(thermo.contacts, (thermo.grains * [3, 6][dim - 2]) as f64);
        assert!(thermo.residual() < 1e-12);
    }
}

fn a_nan_is_an_error(open: Open) {
    let mut stepper = open(2);
    let plant: [fn(&mut State); 3] = [
        |state| state.packing.positions[7].x = f64::NAN,
        |state| state.velocities[7][1] = f32::NAN,
        |state| state.velocities[7][1] = 1e6,
    ];
    for plant in plant {
        let mut state = at_rest(gas(2, 50, 0.7, 1.4, Law::Hooke));
        state.velocities = random_vectors(2, 50, 0.3);
        plant(&mut state);
        let outcome = stepper.load(state).and_then(|()| stepper.advance(plain(0.1), 200));
        assert!(matches!(outcome, Err(crate::Error::NotConverged { .. })), "{outcome:?}");
    }
}

fn the_minimiser_copes_with_hopeless_starts(open: Open) {
    let mut stepper = open(2);
    let press =
        Motion::Minimise(Minimisation { pressure: 1e-2, free_axes: [true, true, false], ..Minimisation::default() });
    let mut untouched = gas(2, 64, 0.01, 1.4, Law::Hooke);
    untouched.scale(2.0);
    assert!(oracle::pairs(&untouched, 0.0).is_empty());
    for start in [untouched, gas(2, 64, 3.0, 1.4, Law::Hooke)] {
        stepper.load(at_rest(start)).unwrap();
        let thermo = stepper.advance(press, 3000).unwrap();
        assert_close(thermo.virial_pressure(), 1e-2, 1e-4);
        assert!(thermo.residual() < 1e-4);
    }
    let mut coincident = gas(2, 64, 0.8, 1.4, Law::Hooke);
    coincident.positions[1] = coincident.positions[0];
    assert!(stepper.load(at_rest(coincident)).and_then(|()| stepper.advance(press, 100)).is_err());
}

#[test]
fn reference_forces_are_the_slope_of_the_energy() {
    for (dim, law) in [2, 3].into_iter().flat_map(|dim| Law::every().map(|law| (dim, law))) {
        let mut packing = gas(dim, 40, 0.7, 2.0, law);
        packing.space = packing.space.with_walls(0).unwrap();
        packing.model.stiffness = 7.0;
        let forces = Network::of(&packing).unwrap().net_normal_forces();
        for (grain, axis) in (0..40).flat_map(|grain| (0..dim).map(move |axis| (grain, axis))) {
            let [higher, lower] = [1e-6, -1e-6].map(|nudge| {
                let mut nudged = packing.clone();
                nudged.positions[grain][axis] += nudge;
                oracle::energy(&nudged)
            });
            assert!((forces[grain][axis] + (higher - lower) / 2e-6).abs() < 1e-6, "{dim}D {law}");
        }
    }
}
