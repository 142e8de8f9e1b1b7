//! Brute force for the tests: every pair and every image, with the laws written out as the manual gives them.

use crate::model::contact::{Law, Model};
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector};

/// (i, j, separation) of all pairs i < j whose surfaces are closer than `gap`.
pub(crate) fn pairs(packing: &Packing, gap: f64) -> Vec<(usize, usize, Vector)> {
    let Packing { space, positions, radii, .. } = packing;
    let wraps = |axis: usize| axis < space.dim && space.wraps(axis);
    let diameter = packing.largest_diameter();
    let slack = 2 * i32::from(space.is_tilted());
    let images = |axis: usize| {
        let reach = if wraps(axis) { ((diameter + gap) / space.width(axis) + 0.5) as i32 + slack } else { 0 };
        (-reach..=reach).map(f64::from)
    };
    let mut found = Vec::new();
    for (first, second) in
        (0..packing.len()).flat_map(|first| (first + 1..packing.len()).map(move |second| (first, second)))
    {
        let along_x = (positions[second].x - positions[first].x).abs();
        if !space.is_tilted() && along_x > diameter + gap && along_x < space.lengths().x - diameter - gap {
            continue;
        }
        let raw = positions[second] - positions[first];
        let edges = nalgebra::Matrix3::from_columns(&[0, 1, 2].map(|axis| space.edge(axis)));
        let nearest =
            Vector::from_fn(|axis, _| if wraps(axis) { -(raw[axis] / space.width(axis)).round() } else { 0.0 });
        for (x, y, z) in images(0).flat_map(|x| images(1).flat_map(move |y| images(2).map(move |z| (x, y, z)))) {
            let separation = raw + edges * (nearest + Vector::new(x, y, z));
            if separation.norm() < radii[first] + radii[second] + gap {
                found.push((first, second, separation));
            }
        }
    }
    found
}

/// The elastic energy of the pairs and the walls.
pub(crate) fn energy(packing: &Packing) -> f64 {
    let Packing { space, model, positions, radii, .. } = packing;
    let of_contact = |overlap: f64, reach: f64, reduced_radius: f64| match model.law {
        Law::Hooke => overlap.powi(2) / 2.0,
        Law::Hertz => 8.0 / 15.0 * reduced_radius.sqrt() * overlap.powf(2.5),
        Law::Harmonic => (overlap / reach).powi(2) / 2.0,
        Law::Power(_) => (overlap / reach).powf(model.law.energy_exponent()) / model.law.energy_exponent(),
    };
    let mut energy = 0.0;
    for (first, second, separation) in pairs(packing, 0.0) {
        let reach = radii[first] + radii[second];
        energy += of_contact(reach - separation.norm(), reach, radii[first] * radii[second] / reach);
    }
    for (position, &radius) in positions.iter().zip(radii) {
        for distance in space.wall_axes().flat_map(|axis| [position[axis], space.width(axis) - position[axis]]) {
            energy += of_contact((radius - distance).max(0.0), radius, radius);
        }
    }
    model.stiffness * energy
}

/// Unit grains on a triangular (2D) or face-centred cubic (3D) lattice of `cells` rectangular cells a side.
pub(crate) fn lattice(dim: usize, cells: usize, spacing: f64) -> Packing {
    let (cell, basis): (Vector, &[[f64; 3]]) = if dim == 2 {
        (Vector::new(1.0, 3f64.sqrt(), 0.0), &[[0.0; 3], [0.5, 0.5, 0.0]])
    } else {
        (Vector::repeat(2f64.sqrt()), &[[0.0; 3], [0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]])
    };
    let corner = |index: usize| Vector::from_fn(|axis, _| (index / cells.pow(axis as u32) % cells) as f64);
    let positions: Vec<[f64; 3]> = (0..cells.pow(dim as u32))
        .flat_map(|index| {
            basis.iter().map(move |&site| ((corner(index) + Vector::from(site)).component_mul(&cell) * spacing).into())
        })
        .collect();
    let space = Space::periodic(&(cell * spacing * cells as f64).as_slice()[..dim]).unwrap();
    Packing::new(space, &positions, &vec![0.5; positions.len()], Model::new(Law::Hooke, 1.0)).unwrap()
}

/// Property tests that draw the same cases on every run.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
