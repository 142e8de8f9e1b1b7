//! The last grains of a bed to move roll for whole diameters under their own small weight, which takes far more steps
//! than the bed does to balance. They take those steps alone, on the host, among neighbours that are held still.

use crate::engine::{Dynamics, Motion, State, Stepper, StepperState};
use crate::error::Result;
use crate::model::neighbors::PairSearch;
use crate::model::packing::Packing;
use crate::model::space::{Vector, to_f64};
use crate::model::springs::{Spring, Springs};
use crate::protocol::BATCH;
use crate::protocol::brake::Brake;

/// The bed takes so many steps between their turns.
pub(super) const STEPS_BETWEEN_TURNS: u64 = 1000;
/// A turn costs at most so many steps of the whole bed.
const COST_OF_TURN: u64 = 400;
/// Choosing them costs about so many.
const COST_OF_CHOICE: u64 = 30;
/// They are at most one grain in so many, though a small bed may have a few.
const RARITY: usize = 100;
const FEW: usize = 8;
/// They get a turn only if they have this share of the kinetic energy, which is more than chance would give them.
const ENERGY_SHARE: f64 = 0.25;
/// A grain with less than this share of the fastest one's energy is none of them.
const LEAST_ENERGY: f64 = 1e-4;
/// Their neighbours are the grains within this share of a typical diameter. They are chosen anew when one has gone half as far.
const REACH: f64 = 0.5;
/// A swing takes a grain no further than so many steps at its speed would.
const SWING: f64 = 300.0;
/// The batches between two looks at how far they have gone.
const BATCHES_PER_LOOK: u64 = 3;

/// How they move, and when they may stop.
pub(super) struct Turn {
    pub dynamics: Dynamics,
    /// That of a typical grain.
    pub diameter: f64,
    /// The largest net force of grains at rest.
    pub calm: f64,
    /// As the bed is stepped, whose gains f32 would undo.
    pub in_f64: bool,
}

impl Turn {
    /// Whether any grains have gained by it, and so have moved.
    pub fn take(&self, bed: &mut State) -> Result<bool> {
        let grains = bed.packing.len() as u64;
        let mut moves_left = COST_OF_TURN * grains;
        let mut have_moved = false;
        while let Some(stragglers) = Stragglers::among(bed, self.diameter) {
            moves_left = moves_left.saturating_sub(COST_OF_CHOICE * grains);
            let travel = stragglers.step(bed, self, &mut moves_left)?;
            have_moved |= travel > 0.0;
            if travel <= stragglers.reach / 2.0 {
                break;
            }
        }
        Ok(have_moved)
    }
}

/// A part of a bed.
struct Stragglers {
    /// They and their neighbours, in ascending order.
    grains: Vec<u32>,
    is_neighbor: Vec<bool>,
    reach: f64,
    /// Of the fastest, per step.
    speed: f64,
}

fn rate_of(rates: &[[f32; 3]], grain: usize) -> Vector {
    rates.get(grain).map_or(Vector::zeros(), |&rate| to_f64(rate))
}

fn farthest_travel(start: &[Vector], Packing { space, positions, .. }: &Packing) -> f64 {
    positions.iter().zip(start).map(|(now, start)| space.nearest_image(now - start).norm()).fold(0.0, f64::max)
}

impl Stragglers {
    /// `None` while the motion is spread over the bed.
    fn among(State { packing, masses, velocities, spins, .. }: &State, diameter: f64) -> Option<Self> {
        let count = packing.len();
        let energy_of = |grain: usize| {
            masses[grain] * (rate_of(velocities, grain).norm_squared() + rate_of(spins, grain).norm_squared())
        };
        let mut fastest: Vec<(usize, f64)> = (0..count).map(|grain| (grain, energy_of(grain))).collect();
        let whole: f64 = fastest.iter().map(|entry| entry.1).sum();
        let least = LEAST_ENERGY * fastest.iter().map(|entry| entry.1).fold(0.0, f64::max);
        let most = FEW.max(count / RARITY).min(count);
        fastest.select_nth_unstable_by(most - 1, |own, other| other.1.total_cmp(&own.1));
        fastest.truncate(most);
        fastest.retain(|entry| entry.1 > least);
        if fastest.iter().map(|entry| entry.1).sum::<f64>() <= ENERGY_SHARE * whole {
            return None;
        }
        let mut is_straggler = vec![false; count];
        fastest.iter().for_each(|entry| is_straggler[entry.0] = true);
        let reach = REACH * diameter;
        let pairs = PairSearch::new(&packing.space, &packing.positions, &packing.radii, reach).map(|pair| {
            Some([pair.first, pair.second]).filter(|ends| ends.iter().any(|&end| is_straggler[end as usize]))
        });
        let mut grains: Vec<u32> =
            pairs.into_iter().flatten().chain(fastest.iter().map(|entry| entry.0 as u32)).collect();
        grains.sort_unstable();
        grains.dedup();
        let is_neighbor = grains.iter().map(|&grain| !is_straggler[grain as usize]).collect();
        let speed = fastest.iter().map(|entry| rate_of(velocities, entry.0).norm()).fold(0.0, f64::max);
        Some(Self { grains, is_neighbor, reach, speed })
    }

    /// Steps them until they are calm, need other neighbours, or have no moves left. Returns how far any has gone.
    fn step(&self, bed: &mut State, &Turn { dynamics, calm, in_f64, .. }: &Turn, moves_left: &mut u64) -> Result<f64> {
        let mut part = bed.permuted(&self.grains);
        part.forcing.pinned.clone_from(&self.is_neighbor);
        for rates in [&mut part.velocities, &mut part.spins] {
            rates.iter_mut().zip(&self.is_neighbor).filter(|entry| *entry.1).for_each(|entry| *entry.0 = [0.0; 3]);
        }
        let start = part.packing.positions.clone();
        let mut stepper = Stepper::on_cpu(part.packing.space.dim)?;
        stepper.resume(StepperState { in_f64, ..StepperState::FRESH }, part)?;
        let mut brake = Brake::default();
        let moves_per_batch = self.grains.len() as u64 * u64::from(BATCH);
        for batch in 1..=*moves_left / moves_per_batch {
            *moves_left -= moves_per_batch;
            let braking = dynamics.braking + brake.now;
            let thermo = stepper.advance(Motion::Verlet(Dynamics { braking, ..dynamics }), BATCH)?;
            let have_left = batch % BATCHES_PER_LOOK == 0
                && farthest_travel(&start, &stepper.snapshot()?.packing) > self.reach / 2.0;
            if have_left || thermo.largest_force.max(thermo.largest_torque) < calm {
                break;
            }
            brake.now = brake.rate(&thermo);
        }
        let part = stepper.unload()?;
        let travel = farthest_travel(&start, &part.packing);
        // Grains that only swing go no further than that. Holding their neighbours still would keep the bed ringing.
        if travel <= (SWING * self.speed).min(self.reach / 2.0) {
            return Ok(0.0);
        }
        self.put_back(part, bed);
        Ok(travel)
    }

    fn put_back(&self, part: State, bed: &mut State) {
        let mut has_moved = vec![false; bed.packing.len()];
        for (place, &grain) in self.grains.iter().enumerate().filter(|entry| !self.is_neighbor[entry.0]) {
            let grain = grain as usize;
            has_moved[grain] = true;
            bed.packing.positions[grain] = part.packing.positions[place];
            bed.masses[grain] = part.masses[place];
            for (all, own) in [(&mut bed.velocities, &part.velocities), (&mut bed.spins, &part.spins)] {
                all.resize(if own.is_empty() { all.len() } else { has_moved.len() }, [0.0; 3]);
                all.get_mut(grain).into_iter().for_each(|rate| *rate = own.get(place).copied().unwrap_or_default());
            }
        }
        let in_bed = |place: u32| self.grains[place as usize];
        let renumbered = part.packing.springs.iter().map(|spring| {
            let second = if spring.wall().is_some() { spring.second } else { in_bed(spring.second) };
            Spring { first: in_bed(spring.first), second, ..spring }
        });
        let is_theirs = |spring: &Spring| {
            [spring.first, spring.second].iter().any(|&end| has_moved.get(end as usize) == Some(&true))
        };
        let others = bed.packing.springs.iter().filter(|spring| !is_theirs(spring));
        bed.packing.springs = others.chain(renumbered.filter(is_theirs)).collect::<Springs>().sorted();
    }
}
