use std::f64::consts::{PI, TAU};
use std::ops::ControlFlow;

use proptest::collection::vec;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustfft::num_complex::Complex64;

use super::measurement::Measurement;
use super::profile::ProfileAxis;
use super::{MeasureOptions, Quantity, measure};
use crate::model::contact::{Law, Model};
use crate::model::grain::grain_volume;
use crate::model::oracle;
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector};

fn measured(packing: &Packing, quantity: Quantity, options: &MeasureOptions) -> Measurement {
    measure(&packing.clone().into(), quantity, options, |_| ControlFlow::Continue(())).unwrap()
}

fn column(packing: &Packing, quantity: Quantity, name: &str) -> Vec<f64> {
    measured(packing, quantity, &MeasureOptions::default()).column(name).unwrap().to_vec()
}

fn gas(space: Space, grains: usize, radii: std::ops::Range<f64>, seed: u64) -> Packing {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let positions = (0..grains).map(|_| space.lengths().map(|side| side * random.random::<f64>())).collect();
    let radii = (0..grains).map(|_| random.random_range(radii.clone())).collect();
    Packing::unchecked(space, Model::new(Law::Hooke, 1.0), positions, radii)
}

fn unfilled_share(packing: &Packing) -> f64 {
    (column(packing, Quantity::Voronoi, "volume").iter().sum::<f64>() / packing.space.volume() - 1.0).abs()
}

/// With walls, a tube, or tilts that are shares of a side.
fn any_space() -> impl Strategy<Value = Space> {
    let tilts = [-0.5..0.5, -0.5..0.5, -0.5..0.5f64];
    (vec(2.0..14.0f64, 2..=3), any::<[bool; 3]>(), tilts, 0..3).prop_map(|(mut sides, walls, tilts, kind)| {
        let dim = sides.len();
        if kind == 0 && dim == 3 {
            sides[1] = sides[0];
            return Space::periodic(&sides).unwrap().with_periodic_axes([true, true, !walls[2]]).with_tube().unwrap();
        }
        let space = Space::periodic(&sides).unwrap();
        let tilt = [tilts[0] * sides[0], tilts[1] * sides[0], tilts[2] * sides[1]];
        let periodic = std::array::from_fn(|axis| axis >= dim || !walls[axis]);
        if kind == 1 { space.with_tilt(&tilt[..2 * dim - 3]).unwrap() } else { space.with_periodic_axes(periodic) }
    })
}

proptest! {
    #![proptest_config(oracle::seeded(400))]

    #[test]
    fn cells_fill_the_box(space in any_space(), grains in 1..120usize, ratio in 1.0001..100.0f64, seed in any::<u64>()) {
        prop_assert!(unfilled_share(&gas(space, grains, 1.0 / ratio..1.0, seed)) < 1e-10);
    }

    /// Up to eight cells meet at a corner, or miss each other by little.
    #[test]
    fn cells_of_lattices_fill_the_box(
        space in any_space(),
        cells in [1..5usize, 1..5usize, 1..5usize],
        is_centred in any::<bool>(),
        shake in proptest::sample::select(&[0.0, 1e-16, 1e-14, 1e-11, 1e-8, 1e-5]),
    ) {
        let cells = Vector::from_fn(|axis, _| if axis < space.dim { cells[axis] as f64 } else { 1.0 });
        let sites = cells.product() as usize;
        let mut packing = gas(space, sites * (1 + usize::from(is_centred)), 0.3..0.3 + 1e-16_f64.max(shake), 1);
        for (site, position) in packing.positions.iter_mut().enumerate() {
            let [x, y] = [cells.x, cells.y].map(|count| count as usize);
            let corner = Vector::new((site % x) as f64, (site / x % y) as f64, (site % sites / (x * y)) as f64);
            *position = space.point_at(&corner.add_scalar(0.5 * (site / sites) as f64).component_div(&cells)) + *position * shake;
        }
        prop_assert!(unfilled_share(&packing) < 1e-10);
    }

    #[test]
    fn profiles_average_to_the_porosity(space in any_space(), bins in 1..40usize, seed in any::<u64>()) {
        let packing = gas(space, 30, 0.1..1.0, seed);
        let radial = space.tube_diameter().map(|_| ProfileAxis::R);
        for axis in ProfileAxis::ALL.into_iter().take(space.dim).chain(radial) {
            let options = MeasureOptions { axis: Some(axis), bins: Some(bins), ..Default::default() };
            let profile = measured(&packing, Quantity::Profile, &options);
            let [porosities, volumes] = ["porosity", "volume"].map(|name| profile.column(name).unwrap());
            let pores: f64 = porosities.iter().zip(volumes).map(|(porosity, volume)| porosity * volume).sum();
            prop_assert!((pores / space.volume() + packing.packing_fraction() - 1.0).abs() < 1e-10);
        }
    }
}

#[test]
fn cells_are_exact_in_a_vast_box_and_for_grains_that_coincide() {
    for dim in [2, 3] {
        let mut packing = oracle::lattice(dim, 4, 1.0);
        let expected = packing.space.volume() / packing.len() as f64;
        let middle = packing.space.lengths() / 2.0;
        let inner = packing.positions.iter().position(|position| (position - middle).norm() < 1e-9).unwrap();
        packing.positions.push(packing.positions[inner]);
        packing.radii.push(0.5);
        packing.space = Space::periodic(&[1e12; 3][..dim]).unwrap();
        let volumes = column(&packing, Quantity::Voronoi, "volume");
        assert!((volumes[inner] / expected - 1.0).abs() < 1e-12 && volumes[packing.len() - 1] == 0.0);
    }
}

#[test]
fn crystals_have_their_known_order() {
    for (dim, name, expected) in [(2, "psi6", 1.0), (3, "q4", 0.190941), (3, "q6", 0.574524)] {
        let crystal = oracle::lattice(dim, 3, 1.0);
        let order = measured(&crystal, Quantity::BondOrder, &MeasureOptions::default());
        let mut values = order.column(name).unwrap().iter().copied().chain(order.figure(&format!("global_{name}")));
        assert!(values.all(|value| (value - expected).abs() < 1e-6), "{name}");
        assert!(column(&crystal, Quantity::Voronoi, "neighbors").iter().all(|&count| count == 6.0 * (dim - 1) as f64));
    }
}

/// By Poisson's integral, which is not the product's formula.
fn shape_transform(dim: usize, radius: f64, k: f64) -> f64 {
    const NODES: usize = 400;
    let at = |node: usize| {
        let angle = PI * (node as f64 + 0.5) / NODES as f64;
        (k * radius * angle.cos()).cos() * angle.sin().powi(2)
    };
    if dim == 2 {
        2.0 * grain_volume(2, radius) * (0..NODES).map(at).sum::<f64>() / NODES as f64
    } else {
        4.0 * PI * ((k * radius).sin() - k * radius * (k * radius).cos()) / k.powi(3)
    }
}

#[test]
fn the_structure_factor_is_the_direct_sum() {
    let flat = Space::periodic(&[9.0, 6.5]).unwrap();
    let solid = Space::periodic(&[4.0, 3.5, 5.0]).unwrap();
    let cases = [
        (flat.with_tilt(&[3.0]).unwrap(), 0.03..3.0, 14.0),
        (flat.with_walls(1).unwrap(), 0.5..0.5 + 1e-15, 9.0),
        (Space::periodic(&[40.0, 1.0]).unwrap(), 0.2..0.4, 3.0),
        (solid.with_tilt(&[1.0, -2.0, 0.7]).unwrap(), 0.2..1.0, 9.0),
    ];
    for (space, radii, largest) in cases {
        let packing = gas(space, 70, radii, 3);
        let dim = space.dim;
        let edges = nalgebra::Matrix3::from_columns(
            &[0, 1, 2].map(|axis| if axis < dim { space.edge(axis) } else { Vector::z() }),
        );
        let basis = TAU * edges.try_inverse().unwrap().transpose();
        let mut sums = [[0.0; 3]; 7];
        let along = |axis: usize| if axis < dim { -25..=25 } else { 0..=0 };
        for wave in along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z]))) {
            let k = basis * Vector::from(wave.map(f64::from));
            if wave != [0; 3] && k.norm() <= largest {
                let phases = || packing.positions.iter().map(|position| Complex64::cis(k.dot(position)));
                let solid: Complex64 = phases()
                    .zip(&packing.radii)
                    .map(|(phase, &radius)| phase * shape_transform(dim, radius, k.norm()))
                    .sum();
                let terms = [phases().sum::<Complex64>().norm_sqr() / 70.0, solid.norm_sqr() / space.volume(), 1.0];
                sums[(7.0 * k.norm() / largest) as usize].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
        let options = MeasureOptions { bins: Some(7), largest_k: Some(largest), ..Default::default() };
        let found = measured(&packing, Quantity::StructureFactor, &options);
        let shells: Vec<_> = sums.into_iter().filter(|shell| shell[2] > 0.0).collect();
        assert_eq!(found.column("count").unwrap(), shells.iter().map(|shell| shell[2]).collect::<Vec<_>>());
        for (place, name) in ["s", "chi"].into_iter().enumerate() {
            for (value, shell) in found.column(name).unwrap().iter().zip(&shells) {
                assert!(
                    (value * shell[2] / shell[place] - 1.0).abs() < 1e-6,
                    "{name} in {space:?}: {value} against {shell:?}"
                );
            }
        }
    }
}

#[test]
fn a_lattice_has_only_bragg_peaks_and_a_gas_none() {
    let options = MeasureOptions { largest_k: Some(8.0), bins: Some(400), ..Default::default() };
    for (dim, first_peak) in [(2, 2.0 * TAU / 3f64.sqrt()), (3, TAU * 1.5f64.sqrt())] {
        let crystal = measured(&oracle::lattice(dim, 5, 1.0), Quantity::StructureFactor, &options);
        for (k, s) in crystal.column("k").unwrap().iter().zip(crystal.column("s").unwrap()) {
            assert!(if (k - first_peak).abs() < 0.01 { *s > 1.0 } else { *s < 1e-14 }, "{dim}D: S({k}) = {s}");
        }
        let space = Space::periodic(&[[200.0, 30.0][dim - 2]; 3][..dim]).unwrap();
        let options = MeasureOptions { bins: Some(2), ..options.clone() };
        let gas = measured(&gas(space, 3000, 0.4..0.5, 5), Quantity::StructureFactor, &options);
        assert!(gas.column("s").unwrap().iter().all(|s| (s - 1.0).abs() < 0.03));
    }
}

#[test]
fn threads_change_no_bit() {
    let packing = gas(Space::periodic(&[12.0; 3]).unwrap().with_tube().unwrap(), 2000, 0.3..0.6, 7);
    let options =
        MeasureOptions { axis: Some(ProfileAxis::R), largest_k: Some(5.0), bins: Some(20), ..Default::default() };
    for quantity in
        [Quantity::Voronoi, Quantity::BondOrder, Quantity::StructureFactor, Quantity::Profile, Quantity::Gaps]
    {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            format!("{:?}", pool.install(|| measured(&packing, quantity, &options)))
        });
        assert!(one == three, "{quantity}");
    }
}

#[test]
fn a_glass_is_doubted_if_its_sizes_are_sorted() {
    let doubts = |radius: &dyn Fn(&Vector) -> f64| {
        let mut packing = gas(Space::periodic(&[20.0; 2]).unwrap(), 400, 0.5..0.7, 1);
        packing.radii = packing.positions.iter().map(radius).collect();
        super::order::doubts_about_glass(&packing).unwrap()
    };
    assert!(doubts(&|centre| 0.5 + 0.2 * (1e4 * centre.x).fract()).is_empty());
    assert!(matches!(&doubts(&|centre| 0.5 + 0.01 * centre.x)[..], [doubt] if doubt.contains("demixed")));
}
