//! A frictional many-body trajectory, against LAMMPS's `gran/hooke/history`.

use std::fmt::Write;
use std::process::Command;

use super::*;
use crate::model::contact::Friction;
use crate::model::network::Network;
use crate::model::oracle;

on_both_engines!(the_trajectory_matches_lammps);

const TIME_STEP: f64 = 0.02;
const STEPS: u32 = 1000;
const MU: f64 = 0.3;
const KT: f64 = 0.4;

/// Grains that start without overlap, so that no force acts in LAMMPS's first half step and its velocities are ours.
fn start(dim: usize) -> State {
    let mut packing = oracle::lattice(dim, [5, 3][dim - 2], 1.01);
    packing.radii.iter_mut().step_by(3).for_each(|radius| *radius = 0.48);
    packing.model.friction = Some(Friction::new(MU, KT));
    let mut state = at_rest(packing);
    state.velocities = random_vectors(dim, state.masses.len(), 0.05);
    state
}

/// Position, velocity, force and spin times radius of each grain, all at the last whole step.
fn lammps_trajectory(start: &State) -> Vec<[Vector; 4]> {
    let Packing { space, positions, radii, .. } = &start.packing;
    let [x, y, z] = <[f64; 3]>::from(space.lengths());
    let disc = if space.dim == 2 { "disc" } else { "" };
    let depth = if space.dim == 2 { "-0.5 0.5".to_owned() } else { format!("0 {z}") };
    let mut script = format!(
        "dimension {}\natom_style sphere\natom_modify map array\ncomm_modify vel yes\nnewton off\n\
         region box block 0 {x} 0 {y} {depth}\ncreate_box 1 box\n",
        space.dim
    );
    for (id, ((position, radius), velocity)) in (1..).zip(positions.iter().zip(radii).zip(&start.velocities)) {
        let [x, y, z] = <[f64; 3]>::from(*position);
        let [vx, vy, vz] = velocity.map(f64::from);
        writeln!(script, "create_atoms 1 single {x} {y} {z}").unwrap();
        writeln!(script, "set atom {id} diameter {} mass 1 vx {vx} vy {vy} vz {vz}", 2.0 * radius).unwrap();
    }
    script += &format!(
        "pair_style gran/hooke/history 1 {KT} 0 0 {MU} 0\npair_coeff * *\nfix 1 all nve/sphere {disc}\n\
         timestep {TIME_STEP}\nrun {STEPS}\nwrite_dump all custom end.txt x y z vx vy vz fx fy fz omegax omegay omegaz \
         modify sort id header no format float %.17g\n"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), script).unwrap();
    let done =
        Command::new("lmp").args(["-in", "in"]).current_dir(&folder).output().expect("scripts/test installs lmp");
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stdout));
    let text = std::fs::read_to_string(folder.path().join("end.txt")).unwrap();
    let numbers: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let row = |(row, radius): (&[f64], &f64)| {
        let [position, velocity, force, spin] =
            [0, 3, 6, 9].map(|first| Vector::from_row_slice(&row[first..first + 3]));
        [position, velocity, force, spin * *radius]
    };
    numbers.chunks(12).zip(radii).map(row).collect()
}

fn the_trajectory_matches_lammps(open: Open) {
    for dim in [2, 3] {
        let start = start(dim);
        let expected = lammps_trajectory(&start);
        let mut stepper = loaded(open, start);
        let mut sticking = 0;
        let mut sliding = 0;
        for _ in 0..10 {
            stepper.advance(plain(TIME_STEP), STEPS / 10).unwrap();
            for (contact, force) in Network::of(&stepper.snapshot().unwrap().packing).unwrap().loaded_contacts() {
                *if force.norm() > 0.999 * MU * contact.force { &mut sliding } else { &mut sticking } += 1;
            }
        }
        assert!(sticking > 50 && sliding > 50, "{sticking} sticking and {sliding} sliding");
        let end = stepper.snapshot().unwrap();
        let (_, torques) = Network::of(&end.packing).unwrap().net_loads();
        let mut worst = [0.0f64; 3];
        for (grain, [position, velocity, force, spin]) in expected.into_iter().enumerate() {
            // Our velocities and spins are half a step further on.
            let apart =
                end.packing.space.wrap(end.packing.positions[grain] - position + end.packing.space.lengths() / 2.0);
            let errors = [
                apart - end.packing.space.lengths() / 2.0,
                to_f64(end.velocities[grain]) - (velocity + force * TIME_STEP / 2.0),
                to_f64(end.spins[grain])
                    - (spin + torques[grain] * TIME_STEP / 2.0 / crate::model::grain::inertia_factor(dim)),
            ];
            worst = std::array::from_fn(|kind| worst[kind].max(errors[kind].norm()));
        }
        assert!(worst.iter().all(|&error| error < 5e-5), "{dim}D: {worst:?}");
    }
}
