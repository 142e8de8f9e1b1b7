//! Ultrastable packings: the sizes move among the grains, towards where they cost the least energy.
//!
//! In each round every grain asks for a radius that is smaller by its load over the stiffness, and the sizes are dealt
//! out again in the order of those wishes. So the packing has exactly its own sizes at all times.

use rayon::prelude::*;

use super::quench::Quench;
use super::random::Random;
use super::{Action, Plan};
use crate::engine::Minimisation;
use crate::error::Result;
use crate::model::network::Network;
use crate::model::packing::Packing;

pub(crate) const USUAL_ROUNDS: u32 = 300;
/// Of conjugate gradients in a fixed box, which dissolve the deepest overlaps of the random start.
const UNTANGLING_BATCHES: u32 = 2;
/// In the first round and the last. Deep overlaps move the sizes fast, and shallow ones fit them closely.
const OVERLAP_SCALES: [f64; 2] = [0.1, 0.002];
/// The share of its overlaps, summed, by which a grain asks to shrink. Beyond 1 the sizes overshoot.
const YIELDING: f64 = 0.5;
/// The range of a wish's random part in the first round, in mean overlaps. It lets long runs go on gaining.
const FIRST_NOISE: f64 = 4.0;
/// The share of the rounds over which that falls to 0.
const NOISY_SHARE: f64 = 0.8;

#[derive(Clone, Debug)]
pub(crate) struct Swap {
    pub minimisation: Minimisation,
    /// Each after the untangling is a round.
    pub batches: u32,
    pub rounds: u32,
    /// Of the noise.
    pub seed: u32,
}

pub(crate) struct Round {
    /// The random part of each wish, over the mean overlap.
    noise: f64,
    seed: u64,
}

impl Swap {
    /// The overlap scale at this share of the rounds.
    fn overlap_scale(plan: &Plan, share: f64) -> f64 {
        let [first, last] = OVERLAP_SCALES;
        (first * (last / first).powf(share)).max(plan.overlap_scale())
    }

    fn pressure(plan: &Plan, share: f64) -> f64 {
        plan.virial_pressure()
            * (Self::overlap_scale(plan, share) / plan.overlap_scale()).powf(plan.model.law.exponent())
    }

    pub fn new(plan: &Plan, rounds: u32, seed: u32) -> Self {
        let minimisation = Minimisation {
            preconditioned: true,
            restart: true,
            ..plan.conditions.minimisation(Self::pressure(plan, 0.0))
        };
        Self { minimisation, batches: 0, rounds, seed }
    }

    /// `None` after the last round.
    pub fn decide(&mut self, plan: &Plan) -> Option<Action> {
        self.batches += 1;
        let Some(round) = self.batches.checked_sub(UNTANGLING_BATCHES) else { return Some(Action::Continue) };
        let share = f64::from(round) / f64::from(self.rounds);
        plan.conditions.free_box(&mut self.minimisation, true);
        self.minimisation.pressure = Self::pressure(plan, share);
        let seed = u64::from(self.seed) << 32 | u64::from(round);
        (round < self.rounds)
            .then_some(Action::DealSizes(Round { noise: FIRST_NOISE * (1.0 - share / NOISY_SHARE).max(0.0), seed }))
    }

    /// Takes the packing to its target.
    pub fn successor(plan: &Plan) -> Quench {
        let mut quench = Quench::from_above(plan, Self::overlap_scale(plan, 1.0));
        quench.minimisation.preconditioned = true;
        quench
    }
}

impl Round {
    pub fn deal(&self, packing: &mut Packing) -> Result<()> {
        let network = Network::of(packing)?;
        let mut loads = vec![0.0; packing.len()];
        for contact in &network.contacts {
            contact.ends().into_iter().for_each(|grain| loads[grain] += contact.force);
        }
        network.walls.iter().for_each(|wall| loads[wall.grain] += wall.force);
        let stiffness = network.mean(|contact| network.normal_stiffness(contact)).max(f64::MIN_POSITIVE);
        let noise = self.noise * network.mean_overlap();
        let mut random = Random::new(self.seed);
        let wish =
            |(radius, load): (&f64, f64)| radius - YIELDING * load / stiffness + noise * (random.uniform() - 0.5);
        let wishes: Vec<f64> = packing.radii.iter().zip(loads).map(wish).collect();
        packing.radii = dealt_by_rank(&packing.radii, &wishes);
        Ok(())
    }
}

/// The sizes, rearranged so that they rank as the wishes do.
pub(super) fn dealt_by_rank(sizes: &[f64], wishes: &[f64]) -> Vec<f64> {
    let mut ascending = sizes.to_vec();
    ascending.par_sort_unstable_by(f64::total_cmp);
    let mut grains: Vec<(f64, usize)> = wishes.iter().copied().zip(0..).collect();
    grains.par_sort_by(|own, other| own.0.total_cmp(&other.0));
    let mut dealt = vec![0.0; sizes.len()];
    grains.into_iter().zip(ascending).for_each(|((_, grain), size)| dealt[grain] = size);
    dealt
}
