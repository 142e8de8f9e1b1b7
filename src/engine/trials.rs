//! Holds an engine's pairs, forces, springs and sums against the same steps in f64, and its minimiser against the
//! CPU's.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::f64_engine::F64Engine;
use super::{Bath, Dynamics, Forcing, Minimisation, Motion, Observables, Opened, Pool, State, Stepper, StepperState};
use crate::error::{Error, Result, problem};
use crate::gpu::{Backend, Session};
use crate::model::contact::Friction;
use crate::model::contact::{Law, Model};
use crate::model::grain::grain_volume;
use crate::model::makeup::{Materials, PairConstants};
use crate::model::network::Network;
use crate::model::packing::{Packing, picked};
use crate::model::space::{Space, Strain, Vector, padded, to_f32, to_f64};
use crate::model::springs::Spring;

/// The largest error over the largest value. A sound engine stays ten times below it.
const WORST_ERROR: f64 = 1e-3;
/// Enough steps to outrun the list.
const STEPS: u32 = 24;
/// So few steps that rounding has not yet grown.
const LOADING_STEPS: u32 = 6;
/// Enough grains for two levels of clusters.
pub(crate) const MINIMISED_GRAINS: usize = 2200;

/// The GPU engine, with one thread beside it.
pub(crate) fn opened_on(session: Session, grains: usize, dim: usize) -> Result<Opened> {
    let stepper = Stepper::new(super::gpu::engine_on(session, grains, dim)?);
    let pool = Pool::new(1)?;
    Ok(Opened { stepper, pool, backend: Backend::Gpu, adapter: None, description: String::new(), warnings: Vec::new() })
}

/// Overlapping grains of two classes of sizes, in a box with walls on one axis, or none.
pub(crate) fn crowd(dim: usize, model: Model, has_walls: bool) -> Result<Packing> {
    crowd_of(600, dim, model, has_walls)
}

fn crowd_of(grains: usize, dim: usize, model: Model, has_walls: bool) -> Result<Packing> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let radii: Vec<f64> = (0..grains).map(|_| 0.5 * 4f64.powf(random.random::<f64>().powi(6))).collect();
    let volume: f64 = radii.iter().map(|&radius| grain_volume(dim, radius)).sum();
    let side = (volume / 0.6).powf(1.0 / dim as f64);
    let place = |_| std::array::from_fn(|axis| if axis < dim { side * random.random::<f64>() } else { 0.0 });
    let space = Space::periodic(&[side; 3][..dim])?.with_periodic_axes([true, !has_walls, true]);
    Packing::new(space, &(0..grains).map(place).collect::<Vec<_>>(), &radii, model)
}

/// A crowd of two materials that resist rolling and lose energy, under gravity in a rough container.
pub(crate) fn crowded_bed(dim: usize, law: Law) -> Result<Packing> {
    let friction = Friction {
        rolling: 0.1,
        twisting: if dim == 3 { 0.05 } else { 0.0 },
        rolling_ratio: 0.5,
        wall: 0.2,
        ..Friction::new(0.5, 0.3)
    };
    let model = Model { friction: Some(friction), restitution: 0.5, ..Model::new(law, 1.0) };
    let crowd = crowd(dim, model, true)?;
    let walled = (0..dim).try_fold(crowd.space, Space::with_walls)?;
    let space = if dim == 3 { walled.with_tube()? } else { walled };
    let is_inside =
        |&grain: &u32| space.walls().all(|wall| space.distance_to(wall, &crowd.positions[grain as usize]) > 0.2);
    let inside: Vec<u32> = (0..crowd.len() as u32).filter(is_inside).collect();
    let mut bed = Packing::unchecked(space, model, picked(&crowd.positions, &inside), picked(&crowd.radii, &inside));
    let pair =
        |share: f64| PairConstants::from_values([1.0, 1.0, 0.5, 0.1, friction.twisting, 0.9].map(|most| most * share));
    let types: Vec<u32> = [1, 2].into_iter().cycle().take(bed.len()).collect();
    let table = vec![pair(1.0), pair(0.7), pair(0.7), pair(0.55)];
    bed.makeup.materials = Some(Materials::new(vec!["hard".into(), "soft".into()], table, &types)?);
    bed.makeup.gravity = 0.1;
    bed.makeup.weights = bed.radii.iter().map(|radius| 0.1 * (2.0 * radius).powi(dim as i32)).collect();
    Ok(bed)
}

/// Grains of diameter 1 near the sites of a square or cubic lattice, which overlap by about this share.
pub(crate) fn shaken_lattice(dim: usize, model: Model, overlap: f64) -> Result<Packing> {
    const SIDE: usize = 6;
    let count = SIDE.pow(dim as u32);
    let spacing = 1.0 - overlap;
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let near_site = |site: usize| {
        let places = [site % SIDE, site / SIDE % SIDE, site / (SIDE * SIDE)];
        let near = places.map(|place| (place as f64 + 0.5) * spacing + overlap * random.random_range(-0.3..0.3));
        padded(&near[..dim])
    };
    let positions: Vec<[f64; 3]> = (0..count).map(near_site).collect();
    Packing::new(Space::periodic(&[SIDE as f64 * spacing; 3][..dim])?, &positions, &vec![0.5; count], model)
}

/// A grain with small ones all round it, across the corner of an empty box, and they just touch it.
pub(crate) fn coated_giant(dim: usize, model: Model, size_ratio: f64) -> Result<Packing> {
    use std::f64::consts::{PI, TAU};
    let orbit = (size_ratio + 1.0) / 2.0 - 0.02;
    let count = (if dim == 2 { TAU * orbit } else { 4.0 * PI * orbit.powi(2) }) as usize;
    let on_orbit = |place: usize| {
        // Equal angles on a circle, and Fibonacci's lattice on a sphere.
        let (turns, height) = match dim {
            2 => (place as f64 / count as f64, 0.0),
            _ => (place as f64 * (5f64.sqrt() - 1.0) / 2.0, 1.0 - (2 * place + 1) as f64 / count as f64),
        };
        let width = (1.0 - height * height).sqrt();
        let (sine, cosine) = (TAU * turns).sin_cos();
        [width * cosine, width * sine, height].map(|share| share * orbit)
    };
    let positions: Vec<[f64; 3]> = (0..count).map(on_orbit).chain([[0.0; 3]]).collect();
    let radii = [vec![0.5; count], vec![size_ratio / 2.0]].concat();
    Packing::new(Space::periodic(&[1e5; 3][..dim])?, &positions, &radii, model)
}

/// Sets the grains moving, and fails where the engine then differs from f64, or where a pause changes a bit.
pub(crate) fn compare_with_f64(stepper: &mut Stepper, packing: Packing) -> Result<()> {
    let dim = packing.space.dim;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let velocity =
        |_| to_f32(&Vector::from_fn(|axis, _| if axis < dim { random.random_range(-0.3..0.3) } else { 0.0 }));
    let masses = packing.radii.iter().map(|radius| (2.0 * radius).powi(dim as i32)).collect();
    let start = State { velocities: (0..packing.len()).map(velocity).collect(), ..State::at_rest(packing, masses) };
    let shear = Vector::x() * if start.packing.space.is_tilted() { 1e-3 } else { 0.0 };
    let is_physical = start.packing.model.restitution < 1.0;
    let stretch = -1e-3 * Vector::ith(if is_physical { dim - 1 } else { 0 }, 1.0);
    let dynamics = Dynamics {
        time_step: 0.03,
        strain_rate: Strain { stretch, shear },
        drag: 0.1,
        is_physical,
        ..Dynamics::default()
    };

    let mut run_in_parts = |parts: u32| {
        stepper.resume(StepperState::FRESH, start.clone())?;
        let first = stepper.advance(Motion::Verlet(dynamics), 0)?;
        (0..parts).try_for_each(|_| stepper.advance(Motion::Verlet(dynamics), STEPS / parts).map(drop))?;
        Ok::<_, Error>((first, stepper.unload()?))
    };
    let (first, end) = run_in_parts(1)?;
    let (_, end_with_pauses) = run_in_parts(8)?;

    let network = Network::of(&start.packing)?;
    if first.contacts != network.contacts.len() as f64 {
        return Err(Error::Device(problem!(format!(
            "it finds {} contacts of {}",
            first.contacts,
            network.contacts.len()
        ))));
    }
    let mut reference = F64Engine::new(start.clone());
    reference.advance(&dynamics, STEPS);
    let expected = reference.state();
    let rates = |rates: &[[f32; 3]]| {
        (0..end.masses.len()).map(|at| rates.get(at).map_or(Vector::zeros(), |&it| to_f64(it))).collect()
    };
    require_agreement("the velocities that its forces give", rates(&end.velocities), rates(&expected.velocities))?;
    let network = Network::of(&expected.packing)?;
    let springs = |of: &Packing| {
        let walls = network.walls.iter().map(|wall| (wall.grain as u32, Spring::number_of(wall.wall)));
        let keys = network.contacts.iter().map(|contact| contact.key()).chain(walls);
        keys.map(|key| of.springs.of(key)).flat_map(|spring| [spring.force, spring.couple]).collect()
    };
    require_agreement("its springs", springs(&end.packing), springs(&expected.packing))?;
    require_agreement("its spins", rates(&end.spins), rates(&expected.spins))?;
    if end != end_with_pauses {
        return Err(Error::Device(problem!("a pause between two steps changes its result")));
    }
    Ok(())
}

/// The same for steps with scaled masses, or else with external forces on every other grain, and for the sums after
/// them.
pub(crate) fn compare_loading_with_f64(
    stepper: &mut Stepper,
    packing: Packing,
    mass_scaling: Option<f64>,
) -> Result<()> {
    let push = |grain: usize| if grain.is_multiple_of(2) { Vector::new(0.3, -0.2, 0.0) } else { Vector::zeros() };
    let external_forces = (0..packing.len()).map(push).filter(|_| mass_scaling.is_none()).collect();
    let masses = vec![1.0; packing.len()];
    let start = State { forcing: Forcing { external_forces, ..Forcing::default() }, ..State::at_rest(packing, masses) };
    let dynamics = Dynamics { time_step: mass_scaling.map_or(0.03, |_| 1.0), mass_scaling, ..Dynamics::default() };
    stepper.load(start.clone())?;
    stepper.advance(Motion::Verlet(dynamics), LOADING_STEPS)?;
    let observables = stepper.observables(None)?;
    let end = stepper.snapshot()?;
    let mut reference = F64Engine::new(start.clone());
    reference.advance(&dynamics, LOADING_STEPS);
    require_agreement(
        "its moves",
        moves(&start.packing, &end.packing),
        moves(&start.packing, &reference.state().packing),
    )?;
    let expected = Observables::of(&end)?;
    let sums = |observables: &Observables| {
        (0..3)
            .map(|axis| observables.virial.column(axis).into_owned())
            .chain([Vector::x() * observables.potential_energy])
            .collect()
    };
    require_agreement("its stress and energy", sums(&observables), sums(&expected))
}

/// The net force on a giant is a sum of 3,000 that cancel to less than one of them, which f32 could not give.
pub(crate) fn require_exact_force_on_giant(stepper: &mut Stepper) -> Result<()> {
    const TIME_STEP: f64 = 1e-3;
    let mut packing = coated_giant(3, Model::new(Law::Hooke, 1.0), 30.0)?;
    let giant = packing.len() - 1;
    let masses = vec![1.0; packing.len()];
    packing.positions[giant].x += 1e-6;
    // In the large box, f64 itself would round the reference too coarsely.
    packing.space = Space::periodic(&[64.0; 3])?;
    let expected = Network::of(&packing)?.net_normal_forces()[giant];
    stepper.load(State::at_rest(packing, masses))?;
    stepper.advance(Motion::Verlet(Dynamics { time_step: TIME_STEP, ..Dynamics::default() }), 1)?;
    let found = to_f64(stepper.snapshot()?.velocities[giant]) / TIME_STEP;
    if (found - expected).norm() < 1e-6 * expected.norm() {
        Ok(())
    } else {
        Err(Error::Device(problem!("the net force on a giant is not exact")))
    }
}

/// Lists must be sorted, or sums would depend on the order in which threads find the pairs.
pub(crate) fn require_sorted_list_of_giant(session: Session) -> Result<()> {
    let mut packing = coated_giant(3, Model::new(Law::Hooke, 1.0), 20.0)?;
    // Away from a cell's corner, the threads come upon the giant in different turns, even on a software adapter.
    packing.positions.iter_mut().for_each(|position| *position += Vector::repeat(7.0));
    let giant = packing.len() - 1;
    let masses = vec![1.0; packing.len()];
    let neighbors = super::gpu::listed_neighbors(session, State::at_rest(packing, masses), giant)?;
    if neighbors.into_iter().eq(0..giant as u32) {
        Ok(())
    } else {
        Err(Error::Device(problem!("a giant's list is not sorted")))
    }
}

fn moves(from: &Packing, to: &Packing) -> Vec<Vector> {
    let pairs = from.positions.iter().zip(&to.positions);
    let edges = (0..from.space.dim).map(|axis| to.space.edge(axis) - from.space.edge(axis));
    pairs.map(|(from, position)| to.space.nearest_image(position - from)).chain(edges).collect()
}

/// Takes steps of the preconditioned minimiser, with free sides and tilts, on enough grains for two levels of clusters.
pub(crate) fn compare_minimiser_with_cpu(stepper: &mut Stepper, dim: usize, has_bath: bool) -> Result<()> {
    let packing = crowd_of(MINIMISED_GRAINS, dim, Model::new(Law::Hooke, 1.0), false)?;
    let masses = packing.radii.iter().map(|radius| 2.0 * radius).collect();
    let start = State::at_rest(packing, masses);
    let motion = Motion::Minimise(Minimisation {
        pressure: 0.01,
        free_axes: [true, true, dim == 3],
        independent: true,
        free_tilts: true,
        preconditioned: true,
        bath: has_bath.then_some(Bath { temperature: 1e-2, step: 0.05, momentum: 0.9, seed: 7 }),
        ..Minimisation::default()
    });
    let mut on_cpu = Stepper::on_cpu(dim)?;
    let [found, expected] = [stepper, &mut on_cpu].map(|stepper| {
        stepper.load(start.clone())?;
        stepper.advance(motion, LOADING_STEPS)?;
        stepper.snapshot().map(|end| end.packing)
    });
    let found = found?;
    let expected = expected?;
    let tilts = |packing: &Packing| vec![padded::<f64>(packing.space.tilt()).into()];
    require_agreement("the tilts that its minimiser gives", tilts(&found), tilts(&expected))?;
    require_agreement("the moves of its minimiser", moves(&start.packing, &found), moves(&start.packing, &expected))
}

fn require_agreement(what: &str, found: Vec<Vector>, expected: Vec<Vector>) -> Result<()> {
    let largest = expected.iter().map(Vector::norm).fold(f64::MIN_POSITIVE, f64::max);
    let errors = found.iter().zip(&expected).map(|(found, expected)| (found - expected).norm() / largest);
    match errors.map(f64::abs).max_by(f64::total_cmp) {
        Some(error) if error > WORST_ERROR || error.is_nan() => {
            Err(Error::Device(problem!("{what} differ from the reference's by {error:.1e} of the largest")))
        }
        _ => Ok(()),
    }
}
