//! Holds an engine's pairs, forces and springs against the same steps in f64.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::finisher::Finisher;
use super::{Dynamics, Motion, State, Stepper, StepperState};
use crate::error::{Error, Result};
use crate::model::contact::Model;
use crate::model::grain::grain_volume;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::space::{Space, Strain, Vector, to_f32, to_f64};

/// The largest error over the largest value. A sound engine stays ten times below it.
const WORST_ERROR: f64 = 1e-3;
/// Enough to outrun the list.
const STEPS: u32 = 24;

/// Overlapping grains of two classes of sizes, in a box with walls on one axis, or none.
pub(crate) fn crowd(dim: usize, model: Model, has_walls: bool) -> Result<Packing> {
    const GRAINS: usize = 600;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let radii: Vec<f64> = (0..GRAINS).map(|_| 0.5 * 4f64.powf(random.random::<f64>().powi(6))).collect();
    let volume: f64 = radii.iter().map(|&radius| grain_volume(dim, radius)).sum();
    let side = (volume / 0.6).powf(1.0 / dim as f64);
    let place = |_| std::array::from_fn(|axis| if axis < dim { side * random.random::<f64>() } else { 0.0 });
    let space = Space::periodic(&[side; 3][..dim])?.with_periodic_axes([true, !has_walls, true]);
    Packing::new(space, &(0..GRAINS).map(place).collect::<Vec<_>>(), &radii, model)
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
        let (width, (sine, cosine)) = ((1.0 - height * height).sqrt(), (TAU * turns).sin_cos());
        [width * cosine, width * sine, height].map(|share| share * orbit)
    };
    let positions: Vec<[f64; 3]> = (0..count).map(on_orbit).chain([[0.0; 3]]).collect();
    let radii = [vec![0.5; count], vec![size_ratio / 2.0]].concat();
    Packing::new(Space::periodic(&[1e5; 3][..dim])?, &positions, &radii, model)
}

/// Sets the grains moving, and fails where the engine then differs from f64, or where a pause changes a bit.
pub(crate) fn compare_with_f64(stepper: &mut Stepper, packing: Packing) -> Result<()> {
    let (dim, mut random) = (packing.space.dim, ChaCha8Rng::seed_from_u64(2));
    let velocity =
        |_| to_f32(&Vector::from_fn(|axis, _| if axis < dim { random.random_range(-0.3..0.3) } else { 0.0 }));
    let masses = packing.radii.iter().map(|radius| (2.0 * radius).powi(dim as i32)).collect();
    let start = State { velocities: (0..packing.len()).map(velocity).collect(), ..State::at_rest(packing, masses) };
    let shear = Vector::x() * if start.packing.space.is_tilted() { 1e-3 } else { 0.0 };
    let strain_rate = Strain { stretch: Vector::new(-1e-3, 0.0, 0.0), shear };
    let dynamics = Dynamics { time_step: 0.03, strain_rate, drag: 0.1, ..Dynamics::default() };

    let mut run_in_parts = |parts: u32| {
        stepper.stepping = StepperState::FRESH;
        stepper.load(start.clone())?;
        let first = stepper.advance(Motion::Verlet(dynamics), 0)?;
        (0..parts).try_for_each(|_| stepper.advance(Motion::Verlet(dynamics), STEPS / parts).map(drop))?;
        Ok::<_, Error>((first, stepper.unload()?))
    };
    let ((first, end), (_, end_with_pauses)) = (run_in_parts(1)?, run_in_parts(8)?);

    let network = Network::of(&start.packing)?;
    if first.contacts != network.contacts.len() as f64 {
        return Err(Error::Device(format!("it finds {} contacts of {}", first.contacts, network.contacts.len())));
    }
    let mut reference = Finisher::new(start.clone());
    reference.advance(&dynamics, STEPS);
    let expected = reference.state();
    let rates = |rates: &[[f32; 3]]| {
        (0..end.masses.len()).map(|at| rates.get(at).map_or(Vector::zeros(), |&it| to_f64(it))).collect()
    };
    require_agreement("the velocities that its forces give", rates(&end.velocities), rates(&expected.velocities))?;
    let network = Network::of(&expected.packing)?;
    let springs = |of: &Packing| {
        let force = |key| of.springs.binary_search_by_key(&key, |it| it.key()).map(|at| of.springs[at].force);
        network.contacts.iter().map(|contact| force(contact.key()).unwrap_or_default()).collect()
    };
    require_agreement("its springs", springs(&end.packing), springs(&expected.packing))?;
    require_agreement("its spins", rates(&end.spins), rates(&expected.spins))?;
    if end != end_with_pauses {
        return Err(Error::Device("a pause between two steps changes its result".into()));
    }
    Ok(())
}

fn require_agreement(what: &str, found: Vec<Vector>, expected: Vec<Vector>) -> Result<()> {
    let largest = expected.iter().map(Vector::norm).fold(f64::MIN_POSITIVE, f64::max);
    let errors = found.iter().zip(&expected).map(|(found, expected)| (found - expected).norm() / largest);
    match errors.map(f64::abs).max_by(f64::total_cmp) {
        Some(error) if error > WORST_ERROR || error.is_nan() => {
            Err(Error::Device(format!("{what} differ from f64's by {error:.1e} of the largest")))
        }
        _ => Ok(()),
    }
}
