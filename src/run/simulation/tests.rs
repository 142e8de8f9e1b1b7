//! Rolling, materials, walls, gravity and flow on both engines, against closed forms and LAMMPS.

use std::ops::ControlFlow;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Simulation, SimulationOptions, StepOptions};
use crate::model::network::Network;
use crate::model::space::Vector;
use crate::{Backend, Config, Contact, Friction, Law, Model, Packing, Record, Space, Vibrations};

macro_rules! on_both_backends {
    ($($body:ident),+ $(,)?) => {
        mod cpu { $(#[test] fn $body() { super::$body(crate::Backend::Cpu); })+ }
        mod gpu { $(#[test] fn $body() { super::$body(crate::Backend::Gpu); })+ }
    };
}

on_both_backends!(
    rolling_and_twisting_load_a_spring_up_to_its_bound,
    materials_mix_as_hertz_and_mindlin_say,
    a_plane_holds_a_grain_as_its_own_material_would,
    a_collision_rebounds_at_the_restitution,
    a_sphere_rests_on_a_gentle_slope_and_rolls_without_rolling_friction,
    the_hessian_is_the_answer_to_a_push,
    a_free_grain_flies_straight_through_a_sheared_box,
    a_thousand_steps_are_those_of_lammps,
);

/// So short that the forces move nothing.
const INSTANT: f64 = 1e-6;

fn simulate(backend: Backend, record: &Record) -> Simulation {
    Simulation::new(record, &SimulationOptions { backend, threads: Some(1), ..Default::default() }).unwrap()
}

fn advance(simulation: &mut Simulation, steps: u64, time: f64) {
    simulation.step(steps, &StepOptions { time_step: Some(time / steps as f64), ..Default::default() }).unwrap();
}

/// Moves and turns the grains by so much in an instant.
fn displace(simulation: &mut Simulation, moves: &[[f64; 3]], turns: &[[f64; 3]]) {
    let rates =
        |changes: &[[f64; 3]]| changes.iter().map(|change| change.map(|part| part / INSTANT)).collect::<Vec<_>>();
    simulation.set_velocities(&rates(moves)).unwrap();
    simulation.set_spins(&rates(turns)).unwrap();
    advance(simulation, 20, INSTANT);
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}

fn of_materials(packing: Packing, settings: &str, types: &[u32]) -> Record {
    Record::from(packing).with_materials(&toml::from_str(settings).unwrap(), types).unwrap()
}

/// Radii of 0.5 and 0.7 along x, with this overlap.
fn pair(dim: usize, model: Model, overlap: f64) -> Packing {
    let z = if dim == 3 { 5.0 } else { 0.0 };
    let centres = [[4.0, 5.0, z], [5.2 - overlap, 5.0, z]];
    Packing::new(Space::periodic(&[10.0; 3][..dim]).unwrap(), &centres, &[0.5, 0.7], model).unwrap()
}

/// A radius of 0.5, which overlaps the floor by so much.
fn on_floor(model: Model, overlap: f64) -> Packing {
    let space = Space::periodic(&[10.0; 3]).unwrap().with_walls(2).unwrap();
    Packing::new(space, &[[5.0, 5.0, 0.5 - overlap]], &[0.5], model).unwrap()
}

fn contact_of(simulation: &mut Simulation) -> Contact {
    crate::contacts(&simulation.record().unwrap().packing).unwrap().remove(0)
}

fn rolling_and_twisting_load_a_spring_up_to_its_bound(backend: Backend) {
    for (dim, axis) in [(2, 2), (3, 2), (3, 0)] {
        let twisting = if axis == 0 { 0.1 } else { 0.0 };
        let friction = Friction {
            rolling: 0.1 - twisting,
            twisting,
            rolling_ratio: 0.5,
            twisting_ratio: 0.5,
            ..Friction::new(0.5, 400.0)
        };
        let model = Model { friction: Some(friction), ..Model::new(Law::Hooke, 1000.0) };
        let mut simulation = simulate(backend, &pair(dim, model, 0.01).into());
        // The last turn unloads the spring from its bound.
        for (angle, torque) in [(0.01, -0.1701388889), (0.3, -0.2916666667), (-0.01, 0.1701388889 - 0.2916666667)] {
            displace(&mut simulation, &[[0.0; 3]; 2], &[Vector::ith(axis, angle).into(), [0.0; 3]]);
            assert_near(contact_of(&mut simulation).torque[axis], torque, 1e-4);
        }
    }
}

const TWO_SOLIDS: &str = "density = 2
materials = [
    {name = 'soft', youngs_modulus = 1e4, poisson_ratio = 0.3, friction = 0.2},
    {name = 'hard', youngs_modulus = 4e4, poisson_ratio = 0.2, friction = 0.8},
]";

fn materials_mix_as_hertz_and_mindlin_say(backend: Backend) {
    for (types, slip, normal, tangential) in
        [([1, 1], 1e-4, 3.956496153, 0.04887436424), ([1, 2], 4e-3, 6.261585216, 2.504634086)]
    {
        let mut simulation = simulate(backend, &of_materials(pair(3, Model::default(), 0.01), TWO_SOLIDS, &types));
        assert_near(contact_of(&mut simulation).normal_force, normal, 1e-9);
        // A turn slips the contact, and keeps its overlap.
        displace(&mut simulation, &[[0.0; 3]; 2], &[[0.0, 0.0, slip / 0.5], [0.0; 3]]);
        assert_near(contact_of(&mut simulation).tangential_force[1], -tangential, 1e-4);
    }
}

fn a_plane_holds_a_grain_as_its_own_material_would(backend: Backend) {
    let record = of_materials(on_floor(Model::default(), 0.01), &format!("wall_friction = 0.3\n{TWO_SOLIDS}"), &[1]);
    let mut simulation = simulate(backend, &record);
    assert_near(simulation.wall_forces().unwrap()[2][0], 5.180269459, 1e-5);
    for (slip, force) in [(1e-4, 0.06399156391), (0.1, 0.3 * 5.180269459)] {
        displace(&mut simulation, &[[slip, 0.0, 0.0]], &[[0.0; 3]]);
        assert_near(simulation.net_forces().unwrap()[0][0], -force, 1e-4);
    }
}

fn a_collision_rebounds_at_the_restitution(backend: Backend) {
    for (law, dim, speed) in [(Law::Hooke, 2, 0.1), (Law::Hertz, 3, 0.1), (Law::Hertz, 3, 0.3)] {
        for restitution in [0.1, 0.5, 0.9] {
            let model = Model { restitution, ..Model::new(law, 1000.0) };
            let mut simulation =
                simulate(backend, &Record::from(pair(dim, model, 0.0)).with_masses(&[1.0, 3.0]).unwrap());
            simulation.set_velocities(&[[speed, 0.0, 0.0], [0.0; 3]]).unwrap();
            advance(&mut simulation, 3000, if law == Law::Hooke { 0.2 } else { 0.8 });
            let velocities = simulation.velocities().unwrap();
            assert_near((velocities[1][0] - velocities[0][0]) / speed, restitution, 0.01);
            assert_near(velocities[0][0] + 3.0 * velocities[1][0], speed, 1e-4);
        }
    }
}

fn a_sphere_rests_on_a_gentle_slope_and_rolls_without_rolling_friction(backend: Backend) {
    // Of a unit mass, whose weight presses on the floor with 1.
    let acceleration = |slope: f64, wall: f64, rolling: f64| {
        let friction = Friction { wall, rolling, ..Friction::new(0.5, 1e3) };
        let model = Model { friction: Some(friction), ..Model::new(Law::Hooke, 1e3) };
        let mut simulation = simulate(backend, &Record::from(on_floor(model, 1e-3)).with_gravity(1.0).unwrap());
        simulation.set_external_forces(&[[slope, 0.0, 0.0]]).unwrap();
        simulation.step(500, &StepOptions { time_step: Some(4e-3), drag: 40.0, ..Default::default() }).unwrap();
        let before = simulation.velocities().unwrap()[0][0];
        advance(&mut simulation, 1000, 4.0);
        (simulation.velocities().unwrap()[0][0] - before) / 4.0
    };
    assert!(acceleration(0.19, 0.5, 0.2).abs() < 1e-5 && acceleration(0.19, 0.2, 0.5).abs() < 1e-5);
    assert_near(acceleration(0.3, 0.5, 0.0), 5.0 / 7.0 * 0.3, 0.01);
    assert_near(acceleration(0.3, 0.5, 0.2), 5.0 / 7.0 * 0.1, 0.01);
    assert_near(acceleration(0.3, 0.2, 0.5), 0.1, 0.01);
}

fn the_hessian_is_the_answer_to_a_push(backend: Backend) {
    for container in
        ["dim = 2\nwalls = 'xy'", "dim = 3\ntube_diameter = 4.5\ntwisting_friction = 0.1\ntwisting_ratio = 2"]
    {
        let settings = format!(
            "n = 60\nvirial_pressure = 3\nwall_friction = 0.3\nrolling_friction = 0.1\nrolling_ratio = 0.5\n{container}\n{TWO_SOLIDS}"
        );
        let config: Config = toml::from_str(&settings.replace("{name", "{volume_fraction = 0.5, name")).unwrap();
        let mut record = crate::jam(&config, |_| ControlFlow::Continue(())).unwrap().record;
        // H is for contacts that stick.
        let sticking = crate::model::makeup::Coefficients {
            friction: Some(9.0),
            rolling: Some(9.0),
            twisting: (config.dim == 3).then_some(9.0),
            wall: Some(9.0),
            restitution: None,
        };
        sticking.replace_in(record.packing.makeup.materials.as_mut().unwrap());
        record.packing.model =
            sticking.applied_to(record.packing.model, record.packing.model.friction.unwrap().tangential).unwrap();
        let vibrations = Vibrations::new(&record, &Default::default()).unwrap();
        let (dim, hessian) = (config.dim, vibrations.hessian());
        let width = hessian.size() / vibrations.grains().len();
        let size = 1e-3 * Network::of(&record.packing).unwrap().mean_overlap();
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let push: Vec<f64> = (0..hessian.size()).map(|_| size * random.random_range(-1.0..1.0)).collect();
        // The place of a degree of freedom among three moves and three turns.
        let place = |freedom: usize| if freedom < dim { freedom } else { 6 - width + freedom };
        let mut changes = [vec![[0.0; 3]; 60], vec![[0.0; 3]; 60]];
        for (row, &part) in push.iter().enumerate() {
            changes[place(row % width) / 3][vibrations.grains()[row / width]][place(row % width) % 3] = part;
        }
        let mut simulation = simulate(backend, &record);
        let loads = |simulation: &mut Simulation| {
            <[_; 2]>::from(Network::of(&simulation.record().unwrap().packing).unwrap().net_loads())
        };
        let before = loads(&mut simulation);
        displace(&mut simulation, &changes[0], &changes[1]);
        let after = loads(&mut simulation);
        let [mut miss, mut whole] = [0.0; 2];
        for row in 0..hessian.size() {
            let entries = hessian.starts()[row]..hessian.starts()[row + 1];
            let expected: f64 = entries.map(|at| -hessian.values()[at] * push[hessian.indices()[at]]).sum();
            let (grain, kind, axis) =
                (vibrations.grains()[row / width], place(row % width) / 3, place(row % width) % 3);
            let lever = if kind == 1 { record.packing.radii[grain] } else { 1.0 };
            miss += (lever * (after[kind][grain][axis] - before[kind][grain][axis]) - expected).powi(2);
            whole += expected.powi(2);
        }
        assert!((miss / whole).sqrt() < 3e-3, "{dim}D: {}", (miss / whole).sqrt());
    }
}

fn a_free_grain_flies_straight_through_a_sheared_box(backend: Backend) {
    let lone =
        Packing::new(Space::periodic(&[50.0; 2]).unwrap(), &[[10.0, 10.0, 0.0]], &[0.5], Model::default()).unwrap();
    let mut simulation = simulate(backend, &Record::from(lone).with_masses(&[2.0]).unwrap());
    simulation.set_velocities(&[[0.3, 0.5, 0.0]]).unwrap();
    let strain_rate = [[0.0, 0.02, 0.0], [0.0; 3], [0.0; 3]];
    simulation.step(1000, &StepOptions { time_step: Some(0.01), strain_rate, ..Default::default() }).unwrap();
    // The flow at its first height adds 0.2, and at its last 0.3.
    assert_near(simulation.displacements().unwrap()[0][0], 5.0, 1e-3);
    assert_near(simulation.velocities().unwrap()[0][0], 0.2, 1e-3);
    assert_near(simulation.whole_stress().unwrap()[0][1], 2.0 * 0.2 * 0.5 / 2500.0, 1e-3);
    assert_near(simulation.granular_temperature().unwrap(), (0.04 + 0.25) / 2.0, 1e-3);
}

/// The moves and the spins of the grains after so many steps, by the script that goes with the data file.
fn by_lammps(record: &Record, steps: u64, time_step: f64) -> [Vec<[f64; 3]>; 2] {
    let folder = tempfile::tempdir().unwrap();
    let [script, data] = ["in.lammps", "grains.data"].map(|name| folder.path().join(name));
    crate::save(&data, record).unwrap();
    crate::save_lammps_script(&script, &data, record).unwrap();
    let ending = format!(
        "compute move all displace/atom\ntimestep {time_step}\nrun {steps}\nwrite_dump all custom end.dump c_move[1] c_move[2] c_move[3] omegax omegay omegaz modify sort id format float %.17g\n"
    );
    std::fs::write(&script, std::fs::read_to_string(&script).unwrap().replace("run 0\n", &ending)).unwrap();
    let run = std::process::Command::new("lmp").args(["-in", "in.lammps"]).current_dir(&folder).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    let dump = std::fs::read_to_string(folder.path().join("end.dump")).unwrap();
    let rows: Vec<Vec<f64>> =
        dump.lines().skip(9).map(|line| line.split_whitespace().map(|word| word.parse().unwrap()).collect()).collect();
    [0, 3].map(|first| rows.iter().map(|row| [row[first], row[first + 1], row[first + 2]]).collect())
}

fn a_thousand_steps_are_those_of_lammps(backend: Backend) {
    // LAMMPS's bounds count the dashpot, and its rolling the tube's curvature, so those terms meet in no case.
    // Its twisting slips by another rule, so here that spring holds.
    let spinning = "rolling_friction = 0.1\ntwisting_friction = 50\nfriction = 0.4\nwall_friction = 0.3";
    for (dim, has_tube, settings) in [
        (3, false, spinning),
        (2, false, &spinning.replace("50", "0")),
        (3, true, "friction = 0.4\nwall_friction = 0.3"),
        (3, true, "restitution = 0.5"),
    ] {
        let mut random = ChaCha8Rng::seed_from_u64(4);
        let overlap = 1e-4;
        // Columns of three, at the corners of a square.
        let side = if has_tube { 1.0 + 2f64.sqrt() } else { 2.0 } - 3.0 * overlap;
        let site = |grain: usize| {
            let across = |bit: usize| side / 2.0 + (bit as f64 - 0.5) * (1.0 - overlap);
            let height = (1.0 - overlap) * ((grain % 3) as f64 + 0.5);
            let mut site = if dim == 3 {
                [across(grain / 3 % 2), across(grain / 6), height]
            } else {
                [across(grain / 3), height, 0.0]
            };
            site[..dim].iter_mut().for_each(|part| *part += overlap * random.random_range(-0.4..0.4));
            site
        };
        let centres: Vec<[f64; 3]> = (0..6 * (dim - 1)).map(site).collect();
        let space =
            (0..dim).try_fold(Space::periodic(&[side, side, 9.0][3 - dim..]).unwrap(), Space::with_walls).unwrap();
        let space = if has_tube { space.with_tube().unwrap() } else { space };
        let packing = Packing::new(space, &centres, &vec![0.5; centres.len()], Model::default()).unwrap();
        let materials =
            "materials = [{name = 'a', stiffness = 1e4, density = 2}, {name = 'b', stiffness = 3e4, density = 5}]";
        let types: Vec<u32> = [1, 2].into_iter().cycle().take(centres.len()).collect();
        let record = of_materials(packing, &format!("{settings}\n{materials}"), &types).with_gravity(0.3).unwrap();
        let mut simulation = simulate(backend, &record);
        advance(&mut simulation, 1000, 0.1);
        let ours = [simulation.displacements().unwrap(), simulation.spins().unwrap()];
        for (ours, theirs) in ours.iter().zip(by_lammps(&record, 1000, 1e-4)) {
            let largest = theirs.as_flattened().iter().fold(0.0, |most: f64, part| most.max(part.abs()));
            let miss = ours
                .as_flattened()
                .iter()
                .zip(theirs.as_flattened())
                .fold(0.0, |most: f64, (own, other)| most.max((own - other).abs()));
            assert!(miss <= 2e-3 * largest, "{dim}D, {settings}: {miss} of {largest}");
        }
    }
}
