//! Tilted boxes and shear, against brute force.

use super::{Open, assert_close, at_rest, gas, loaded, on_both_engines, random_vectors, read};
use crate::engine::{Dynamics, Minimisation, Motion, Stepper};
use crate::model::contact::{Friction, Law};
use crate::model::network::Network;
use crate::model::oracle;
use crate::model::packing::Packing;
use crate::model::space::{Affine, Strain, Vector, shear_product, to_f64};

on_both_engines!(
    pairs_are_found_under_any_tilt,
    no_contact_is_missed_in_one_long_shear,
    shear_is_slip,
    a_map_and_nudges_are_exact,
    free_tilts_undo_the_shear_stress,
);

fn tilted(mut packing: Packing, shares: [f64; 3]) -> Packing {
    let sides = packing.space.lengths();
    let tilt = [shares[0] * sides.x, shares[1] * sides.x, shares[2] * sides.y];
    packing.space = packing.space.with_tilt(&tilt[..2 * packing.space.dim - 3]).unwrap();
    packing
}

/// The engine's sums against those over all pairs and images of its own state.
#[track_caller]
fn assert_sees_all(stepper: &mut Stepper) {
    let thermo = read(stepper);
    let packing = stepper.snapshot().unwrap().packing;
    let pairs = oracle::pairs(&packing, 0.0);
    let mut net = vec![Vector::zeros(); packing.len()];
    let mut shear = Vector::zeros();
    for &(first, second, separation) in &pairs {
        let force = separation.normalize() * (packing.radii[first] + packing.radii[second] - separation.norm());
        net[first] -= force;
        net[second] += force;
        shear += shear_product(&force, &separation);
    }
    assert_eq!((thermo.contacts as usize, Network::of(&packing).unwrap().contacts.len()), (pairs.len(), pairs.len()));
    assert_close(thermo.work, 2.0 * oracle::energy(&packing), 1e-4);
    assert_close(thermo.net_force_squares, net.iter().map(Vector::norm_squared).sum(), 1e-4);
    assert!((thermo.shear_virial - shear).norm() <= 1e-4 * thermo.pair_virial);
}

fn pairs_are_found_under_any_tilt(open: Open) {
    // The first boxes are one, two and three cells wide.
    let sizes = [(2, 3), (2, 8), (2, 20), (2, 300), (3, 5), (3, 16), (3, 60), (3, 300)];
    for (dim, count) in sizes {
        let mut stepper = open(dim);
        for shares in [[0.2, -0.3, 0.4], [0.5, 0.5, 0.5], [-0.499, 0.499, -0.499], [0.501, -1.7, 3.6]] {
            let size_ratio = if count == 300 { 3.0 } else { 1.0 };
            stepper.load(at_rest(tilted(gas(dim, count, 0.9, size_ratio, Law::Hooke), shares))).unwrap();
            assert_sees_all(&mut stepper);
        }
    }
}

/// The box flips on the way, and only its strain can make the list stale.
fn no_contact_is_missed_in_one_long_shear(open: Open) {
    for (dim, plane) in [(2, 0), (3, 0), (3, 1), (3, 2)] {
        let start = gas(dim, 120, 0.5, 2.0, Law::Hooke);
        let mut stepper = loaded(open, at_rest(start.clone()));
        let strain_rate = Strain { shear: Vector::ith(plane, 1e4), ..Strain::ZERO };
        let motion = Motion::Verlet(Dynamics { time_step: 1e-6, strain_rate, ..Dynamics::default() });
        for steps in [25, 30, 65] {
            stepper.advance(motion, steps).unwrap();
            assert_sees_all(&mut stepper);
        }
        let mut expected = start;
        let found = stepper.snapshot().unwrap().packing;
        expected.map(&Affine { shear: Vector::ith(plane, 1.2), ..Affine::IDENTITY });
        assert!(found.space.map_to(&expected.space).shear.norm() < 1e-6);
        let misses = found.positions.iter().zip(&expected.positions).map(|(a, b)| found.space.nearest_image(a - b));
        assert!(misses.into_iter().all(|miss| miss.norm() < 1e-4));
    }
}

/// Through a tilted face, a pair at a height h slips by γ h.
fn shear_is_slip(open: Open) {
    for (dim, plane) in [(2, 0), (3, 0), (3, 1), (3, 2)] {
        let [along, across] = crate::model::space::SHEAR_AXES[plane];
        let mut packing = tilted(gas(dim, 2, 0.01, 1.0, Law::Hooke), [0.3, 0.2, -0.1]);
        packing.model.friction = Some(Friction::new(10.0, 0.5));
        packing.positions = vec![Vector::ith(across, -0.4), Vector::ith(across, 0.5)];
        let mut stepper = loaded(open, at_rest(packing));
        let strain_rate = Strain { shear: Vector::ith(plane, 100.0), ..Strain::ZERO };
        stepper.advance(Motion::Verlet(Dynamics { time_step: 1e-6, strain_rate, ..Dynamics::default() }), 10).unwrap();
        assert_close(stepper.snapshot().unwrap().packing.springs.get(0).force[along], 0.5 * 1e-3 * 0.9, 1e-4);
    }
}

fn a_map_and_nudges_are_exact(open: Open) {
    for (dim, size) in [(2, 1e-3), (3, 1e-3), (2, 0.1), (3, 0.1), (3, 0.9)] {
        let mut expected = tilted(gas(dim, 100, 0.5, 2.0, Law::Hooke), [0.49, -0.48, 0.47]);
        let mut stepper = loaded(open, at_rest(expected.clone()));
        let nudges = random_vectors(dim, 100, 1e-6);
        let in_space = |vector: Vector| if dim == 2 { Vector::x() * vector.x } else { vector };
        let map = Affine {
            scale: Vector::new(1.0 + size / 3.0, 1.0 - size / 9.0, 1.0),
            shear: in_space(Vector::new(size, -size, size / 2.0)),
        };
        stepper.deform(map, &nudges).unwrap();
        expected.positions.iter_mut().zip(nudges).for_each(|(position, nudge)| *position += to_f64(nudge));
        expected.map(&map);
        let found = stepper.snapshot().unwrap().packing;
        let misses = found.positions.iter().zip(&expected.positions).map(|(a, b)| found.space.nearest_image(a - b));
        assert!(misses.into_iter().all(|miss| miss.norm() < 1e-12), "{dim}D, {size}");
        assert_sees_all(&mut stepper);
    }
}

fn free_tilts_undo_the_shear_stress(open: Open) {
    for dim in [2, 3] {
        let mut stepper = loaded(open, at_rest(gas(dim, 40, [0.9, 0.7][dim - 2], 1.4, Law::Hooke)));
        let free_axes = [true, true, dim == 3];
        let pressure = 0.03;
        let frozen = Minimisation { pressure, independent: true, ..Minimisation::default() };
        stepper.advance(Motion::Minimise(frozen), 200).unwrap();
        let free = Motion::Minimise(Minimisation { free_axes, free_tilts: true, restart: true, ..frozen });
        stepper.advance(free, 1500).unwrap();
        let state = stepper.snapshot().unwrap();
        let network = Network::of(&state.packing).unwrap();
        let isotropic = Vector::from(free_axes.map(f64::from)) * pressure;
        assert!(state.packing.space.is_tilted());
        assert!(network.shear_stresses().amax().max((network.normal_stresses() - isotropic).amax()) < 1e-4 * pressure);
    }
}
