//! Giants, clusters in empty boxes, and long thin boxes.

use super::*;
use crate::engine::trials::{coated_giant, compare_with_f64, require_exact_force_on_giant};
use crate::model::contact::Friction;
use crate::model::oracle;

on_both_engines! {
    a_giant_of_size_ratio_100_moves_as_in_f64,
    a_giant_has_exact_forces,
    empty_space_changes_neither_pairs_nor_lists,
    a_long_thin_box_has_lists_of_the_usual_length,
    more_classes_of_sizes_than_a_gpu_has_grids_lose_no_pair,
}

/// Lavapipe ends a thread's loops after 65,535 turns, which the engine reports. So on it this also shows that no thread
/// takes more than two turns for each of the 32,000 neighbours.
fn a_giant_of_size_ratio_100_moves_as_in_f64(open: Open) {
    for dim in [2, 3] {
        let model = Model { friction: Some(Friction::new(0.5, 0.3)), ..Model::new(Law::Hertz, 1.0) };
        compare_with_f64(&mut open(dim), coated_giant(dim, model, 100.0).unwrap()).unwrap();
    }
}

fn a_giant_has_exact_forces(open: Open) {
    require_exact_force_on_giant(&mut open(3)).unwrap();
}

fn empty_space_changes_neither_pairs_nor_lists(open: Open) {
    for dim in [2, 3] {
        let mut stepper = open(dim);
        let dense = gas(dim, 1500, 0.7, 3.0, Law::Hooke);
        stepper.load(at_rest(dense.clone())).unwrap();
        let usual = stepper.usage().slots_per_grain;
        for (side, has_walls) in [(300.0, false), (3e6, false), (3e6, true)] {
            let mut state = at_rest(dense.clone());
            state.packing.space =
                Space::periodic(&[side; 3][..dim]).unwrap().with_periodic_axes([true, !has_walls, true]);
            // Across the face at x = 0, and far out along y.
            state.packing.positions.iter_mut().for_each(|position| *position += Vector::new(-5.0, 0.7 * side, 0.0));
            state.velocities = random_vectors(dim, 1500, 0.3);
            stepper.resume(crate::engine::StepperState::FRESH, state).unwrap();
            assert!(stepper.usage().slots_per_grain < 1.1 * usual);
            let thermo = stepper.advance(plain(0.05), 40).unwrap();
            assert_eq!(thermo.contacts, oracle::pairs(&stepper.snapshot().unwrap().packing, 0.0).len() as f64);
        }
    }
}

fn a_long_thin_box_has_lists_of_the_usual_length(open: Open) {
    let row: Vec<[f64; 3]> = (0..2048).map(|place| [1.9e7 + 0.99 * f64::from(place), 1.0, 0.0]).collect();
    let mut stepper = loaded(open, at_rest(grains(&[2e7, 2.5], &row, &[0.5; 2048], Law::Hooke)));
    assert_eq!((read(&mut stepper).contacts, stepper.usage().slots_per_grain), (2047.0, 2.0));
}

fn more_classes_of_sizes_than_a_gpu_has_grids_lose_no_pair(open: Open) {
    let radii: Vec<f64> = (0..12).map(|place| 0.5 * 3f64.powi(place)).collect();
    let next =
        |end: &mut f64, radius: &f64| Some([std::mem::replace(end, *end + 1.99 * radius) + 0.99 * radius, 0.0, 0.0]);
    let chain: Vec<[f64; 3]> = radii.iter().scan(0.0, next).collect();
    let mut stepper = loaded(open, at_rest(grains(&[1e6, 1e6], &chain, &radii, Law::Hooke)));
    assert_eq!(read(&mut stepper).contacts, 11.0);
}
