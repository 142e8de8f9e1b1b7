//! Drives either engine: orders the grains, renews the anchor and sizes the skin.
//!
//! Every choice here depends on step counts and on the state alone, never on how a run is cut into batches.

use crate::engine::conjugate::LONGEST_MOVE;
use crate::engine::finisher::Finisher;
use crate::engine::odometer::Odometer;
use crate::engine::order::{inverse, storage_order};
use crate::engine::{Anchoring, Dynamics, Engine, Motion, Outcome, Rates, State, Tally, Thermo, Usage, unstable};
use crate::error::{Error, Result};
use crate::model::packing::Packing;
use crate::model::space::{Affine, Space, Vector};

/// Rounding grows with the displacement from the anchor, so no anchor serves longer than this.
const ANCHOR_LIFETIME: u32 = 1000;
/// The skin that makes a step about twice as costly as none.
const DOUBLING_SKIN: f64 = 0.7;
/// A list that outlasts its wanted lifetime by this factor makes way for one with half the skin.
const LONGEST_LIFETIME: f64 = 4.0;
const THINNEST_SKIN: f64 = 0.01;
const FIRST_SKIN: f64 = 0.3;
const THICKEST_SKIN: f64 = 0.45;
/// The widest skin grows with the grains once the diameter of their mean volume exceeds this.
const USUAL_DIAMETER: f64 = 1.4;
/// Net forces over the rounding of the largest tangential force. A run goes to the [`Finisher`] below the first, or
/// below the second if it has got no further since the last load, and comes back above the third.
const FINISH_BELOW: f64 = 8.0;
const FINISH_IF_STUCK_BELOW: f64 = 1e3;
const FINISH_UNTIL: f64 = 1e4;
/// The steps at which the grains are loaded again before the regular ones begin. Each ends a batch.
const EARLY_LOADS: [u64; 6] = [100, 200, 500, 1000, 2000, 5000];
/// The rounding of a force, ε × travel × k_n, may be this share of the typical net force before a new anchor is due.
const MOST_ROUNDING: f64 = 0.1;
/// Below this typical residual, the error of an f32 sum of forces would mislead the minimiser.
const EXACT_BELOW: f64 = 1e-5;

/// What a stepper remembers across a load. Checkpoints store it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StepperState {
    pub steps: u64,
    pub skin: f64,
    pub exact: bool,
    /// Whether the [`Finisher`] takes the steps.
    pub finishing: bool,
    /// The largest net force, or torque over the radius, at the last load.
    pub imbalance_at_load: f64,
}

impl StepperState {
    pub const FRESH: Self = Self { steps: 0, skin: FIRST_SKIN, exact: false, finishing: false, imbalance_at_load: 0.0 };
    /// For grains that will hardly move.
    pub const SETTLED: Self = Self { skin: THINNEST_SKIN, ..Self::FRESH };
}

pub(crate) struct Stepper {
    engine: Box<dyn Engine>,
    /// Holds the state in the engine's place while `stepping` says so.
    finisher: Option<Finisher>,
    pub stepping: StepperState,
    thickest_skin: f64,
    /// Where each of the caller's grains is stored.
    places: Vec<u32>,
    /// Steps since the anchor.
    age: u32,
    /// The most steps to ask for at once. A GPU idles through the rest of a batch in which its list goes stale.
    stride: u32,
    has_external_forces: bool,
    /// Only if someone asks for unwrapped centres.
    odometer: Option<Odometer>,
    /// The most that a grain can have moved since the anchor.
    reach: f64,
}

impl Stepper {
    pub(super) fn new(engine: Box<dyn Engine>) -> Self {
        let (stepping, thickest_skin) = (StepperState::FRESH, THICKEST_SKIN);
        Self {
            engine,
            finisher: None,
            stepping,
            thickest_skin,
            places: Vec::new(),
            age: 0,
            stride: u32::MAX,
            has_external_forces: false,
            odometer: None,
            reach: 0.0,
        }
    }

    pub fn steps(&self) -> u64 {
        self.stepping.steps
    }

    /// Whether it holds a state, as it does not after an unload, or a load or an anchor that has failed.
    pub fn is_loaded(&self) -> bool {
        !self.places.is_empty()
    }

    /// Whether the grains should now be sorted and loaded again. They wander most at first.
    pub fn is_due_for_load(&self) -> bool {
        EARLY_LOADS.contains(&self.steps()) || self.steps().is_multiple_of(self.engine.steps_between_loads())
    }

    /// What follows depends on `state` and on `stepping` alone.
    pub fn load(&mut self, state: State) -> Result<()> {
        if !state.packing.is_finite() {
            return Err(self.dated(unstable()));
        }
        self.odometer.iter_mut().for_each(|odometer| odometer.survey(&state.packing));
        let order = storage_order(&state.packing, self.stepping.skin);
        self.places.clear();
        (self.age, self.has_external_forces) = (0, !state.forcing.external_forces.is_empty());
        let stored = state.permuted(&order);
        self.thickest_skin = thickest_skin(&state.packing);
        drop(state);
        self.finisher = None;
        if self.stepping.finishing {
            self.finisher = Some(Finisher::new(stored));
        } else {
            self.engine.load(stored, self.stepping.skin)?;
        }
        self.places = inverse(&order);
        Ok(())
    }

    pub fn snapshot(&mut self) -> Result<State> {
        let stored = match &self.finisher {
            Some(finisher) => finisher.state(),
            None => self.engine.snapshot()?,
        };
        Ok(stored.permuted(&self.places))
    }

    /// The thermo of the current state. Taking it changes nothing.
    pub fn measure(&mut self) -> Result<Thermo> {
        self.advance(Motion::Verlet(Dynamics::default()), 0)
    }

    pub fn tally(&mut self) -> Result<Tally> {
        let tally =
            self.finisher.as_ref().map_or_else(|| self.engine.tally(), |finisher| Tally::of(&finisher.state()))?;
        if tally.is_finite() { Ok(tally) } else { Err(self.dated(unstable())) }
    }

    /// Not while the [`Finisher`] has the state.
    pub fn whole_step_rates(&mut self) -> Result<Rates> {
        Ok(self.engine.whole_step_rates()?.permuted(&self.places))
    }

    /// Not while the [`Finisher`] has the state.
    pub fn set_rates(&mut self, rates: &Rates) -> Result<()> {
        self.engine.set_rates(&rates.permuted(&inverse(&self.places)))
    }

    /// From now on keeps track of these images of the current centres.
    pub fn follow(&mut self, space: Space, unwrapped: Vec<Vector>) {
        (self.odometer, self.reach) = (Some(Odometer::new(space, unwrapped)), 0.0);
    }

    /// The images that are followed, of the centres of the current state.
    pub fn unwrapped(&self, current: &Packing) -> Vec<Vector> {
        self.odometer.as_ref().map_or_else(|| current.positions.clone(), |odometer| odometer.read(current))
    }

    /// Before each new anchor.
    fn survey_if_due(&mut self) -> Result<()> {
        let (travel, next_travel) =
            (std::mem::take(&mut self.reach), self.thickest_skin / 2.0 + f64::from(LONGEST_MOVE));
        if self.odometer.as_mut().is_some_and(|odometer| odometer.add_travel(travel, next_travel)) {
            let packing = self.snapshot()?.packing;
            self.odometer.iter_mut().for_each(|odometer| odometer.survey(&packing));
        }
        Ok(())
    }

    /// Makes the current state the anchor.
    pub fn anchor(&mut self) -> Result<()> {
        self.stretch(Vector::repeat(1.0))
    }

    /// Multiplies the box and all positions, axis by axis.
    pub fn stretch(&mut self, scale: Vector) -> Result<()> {
        self.deform(Affine::scaling(scale), &[])
    }

    /// Moves each grain by its nudge, if there are any, and then maps the box and all positions.
    pub fn deform(&mut self, map: Affine, nudges: &[[f32; 3]]) -> Result<()> {
        if self.finisher.is_some() {
            let state = self.unload()?;
            self.stepping.finishing = false;
            self.load(state)?;
        }
        self.survey_if_due()?;
        self.odometer.iter_mut().for_each(|odometer| odometer.expect(&map));
        self.age = 0;
        let StepperState { skin, exact, .. } = self.stepping;
        let mut stored = vec![[0.0; 3]; nudges.len()];
        nudges.iter().zip(&self.places).for_each(|(&nudge, &place)| stored[place as usize] = nudge);
        let anchored = self.engine.anchor(&Anchoring { skin, nudges: &stored, map, exact });
        anchored.inspect_err(|_| self.places.clear()).map_err(|error| self.dated(error))
    }

    /// Keeps rounding well below the net forces of `thermo`, which must be the latest.
    pub fn match_precision(&mut self, thermo: &Thermo) -> Result<()> {
        if self.stepping.finishing {
            return Ok(());
        }
        // An external force may be borne by a wall alone.
        self.stepping.exact =
            thermo.typical_residual() < EXACT_BELOW || (self.has_external_forces && thermo.contacts == 0.0);
        let stiffness = thermo.force_sum.powi(2) / (thermo.work * thermo.contacts);
        let rounding = f64::from(f32::EPSILON) * thermo.travel * stiffness;
        if rounding > MOST_ROUNDING * thermo.typical_force() { self.anchor() } else { Ok(()) }
    }

    /// Chooses f32 or f64 for what follows the next load, from an unloaded state and the last thermo reading of it.
    pub fn choose_precision(&mut self, state: &State, thermo: &Thermo) {
        let largest_spring = state.packing.springs.iter().map(|spring| spring.force.norm()).fold(0.0, f64::max);
        let imbalance = thermo.largest_force.max(thermo.largest_torque);
        let last = std::mem::replace(&mut self.stepping.imbalance_at_load, imbalance);
        let limit = match (self.stepping.finishing, (last..2.0 * last).contains(&imbalance)) {
            (true, _) => FINISH_UNTIL,
            (false, true) => FINISH_IF_STUCK_BELOW,
            (false, false) => FINISH_BELOW,
        };
        self.stepping.finishing = imbalance < limit * f64::from(f32::EPSILON) * largest_spring;
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, motion: Motion, steps: u32) -> Result<Thermo> {
        self.take_steps(motion, steps, true).map(|thermo| thermo.expect("an engine measures when it advances"))
    }

    /// The same steps, without the cost of the reading.
    pub fn coast(&mut self, dynamics: Dynamics, steps: u32) -> Result<()> {
        self.take_steps(Motion::Verlet(dynamics), steps, false).map(drop)
    }

    fn take_steps(&mut self, mut motion: Motion, mut steps: u32, measures: bool) -> Result<Option<Thermo>> {
        if let Motion::Verlet(dynamics) = &mut motion {
            // Otherwise a falling grain would hang in the air.
            dynamics.stop_free_grains &= !self.has_external_forces;
        }
        if let (Some(finisher), Motion::Verlet(dynamics)) = (&mut self.finisher, &motion) {
            let thermo = finisher.advance(dynamics, steps);
            self.stepping.steps += u64::from(steps);
            return if thermo.is_finite() { Ok(Some(thermo)) } else { Err(self.dated(unstable())) };
        }
        loop {
            if self.age >= self.longest_age() && steps > 0 {
                self.thin_skin();
                self.anchor()?;
            }
            let allowed = steps.min(self.stride).min(self.longest_age().saturating_sub(self.age));
            let take = if measures && allowed == steps { Engine::advance } else { Engine::coast };
            let outcome = take(&mut *self.engine, &motion, self.stepping.steps, allowed)?;
            let taken = if let Outcome::Stale(taken) = outcome { taken } else { allowed };
            self.stepping.steps += u64::from(taken);
            self.age += taken;
            steps -= taken;
            self.count_travel(&motion, taken);
            motion = motion.continued();
            self.stride =
                if let Outcome::Stale(_) = outcome { 2 * self.age + 4 } else { self.stride.saturating_mul(2) };
            match outcome {
                Outcome::Done(thermo) if !thermo.is_finite() => return Err(self.dated(unstable())),
                Outcome::Done(thermo) if steps == 0 => return Ok(Some(thermo)),
                Outcome::Coasted if steps == 0 => return Ok(None),
                Outcome::Done(_) | Outcome::Coasted => {}
                Outcome::Stale(_) if self.age == 0 && self.stepping.skin >= self.thickest_skin => {
                    return Err(self.dated(unstable()));
                }
                Outcome::Stale(_) => {
                    let growth = (self.wanted_lifetime() / f64::from(self.age)).sqrt().min(2.0);
                    self.stepping.skin = (self.stepping.skin * growth).clamp(THINNEST_SKIN, self.thickest_skin);
                    self.anchor()?;
                }
            }
        }
    }

    fn count_travel(&mut self, motion: &Motion, steps: u32) {
        let Some(odometer) = self.odometer.as_mut().filter(|_| steps > 0) else { return };
        // The minimiser sees that its list is stale only after the move.
        let overshoot = match motion {
            Motion::Verlet(dynamics) => {
                odometer.expect(&(dynamics.strain_rate * (dynamics.time_step * f64::from(steps))).as_map());
                0.0
            }
            Motion::Minimise(_) => f64::from(LONGEST_MOVE),
        };
        self.reach = self.reach.max(self.stepping.skin / 2.0 + overshoot);
    }

    /// Takes the state out of the engine, which must load one before it goes on.
    pub fn unload(&mut self) -> Result<State> {
        if std::mem::take(&mut self.age) >= self.longest_age() {
            self.thin_skin();
        }
        let stored = match self.finisher.take() {
            Some(finisher) => finisher.state(),
            None => self.engine.unload()?,
        };
        Ok(stored.permuted(&std::mem::take(&mut self.places)))
    }

    /// A list that lasts so many steps costs as much in rebuilds as its skin does in extra pairs, and their sum is least.
    fn wanted_lifetime(&self) -> f64 {
        self.engine.steps_per_rebuild() * DOUBLING_SKIN * self.thickest_skin / (THICKEST_SKIN * self.stepping.skin)
    }

    fn longest_age(&self) -> u32 {
        ((LONGEST_LIFETIME * self.wanted_lifetime()) as u32).min(ANCHOR_LIFETIME)
    }

    fn thin_skin(&mut self) {
        self.stepping.skin = (0.5 * self.stepping.skin).max(THINNEST_SKIN);
    }

    pub fn usage(&mut self) -> Usage {
        self.engine.usage()
    }

    pub fn copy_bandwidth(&mut self) -> Result<f64> {
        self.engine.copy_bandwidth()
    }

    fn dated(&self, error: Error) -> Error {
        match error {
            Error::NotConverged { reason, .. } => Error::NotConverged { steps: self.steps(), reason },
            other => other,
        }
    }
}

/// In proportion to the mean distance between grains, so that it lists about as many pairs whatever their sizes.
fn thickest_skin(packing: &Packing) -> f64 {
    let dim = packing.space.dim as i32;
    let mean_power = packing.radii.iter().map(|radius| (2.0 * radius).powi(dim)).sum::<f64>() / packing.len() as f64;
    THICKEST_SKIN * (mean_power.powf(f64::from(dim).recip()) / USUAL_DIAMETER).max(1.0)
}
