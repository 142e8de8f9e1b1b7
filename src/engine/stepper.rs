//! Takes steps on any engine: orders the grains, and renews the anchor when it must.
//!
//! Every choice here depends on step counts and on the state alone, never on how a run is cut into batches.

use crate::engine::conjugate::LONGEST_MOVE;
use crate::engine::f64_engine::F64Engine;
use crate::engine::image_counters::ImageCounters;
use crate::engine::order::storage_order;
use crate::engine::skin::{FIRST_SKIN, SkinRule, THINNEST_SKIN};
use crate::engine::{
    Anchoring, Dynamics, Engine, Motion, Observables, Outcome, Rates, State, Thermo, Usage, precision, unstable,
};
use crate::error::Result;
use crate::model::order::inverse;
use crate::model::packing::Packing;
use crate::model::space::{Affine, Space, Strain, Vector};

/// The steps at which the grains are loaded again before the regular ones begin. Each ends a batch.
const EARLY_LOADS: [u64; 6] = [100, 200, 500, 1000, 2000, 5000];

/// What a stepper remembers across a load. Checkpoints store it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StepperState {
    pub steps: u64,
    pub skin: f64,
    /// Whether the net forces at an anchor are summed to f64 precision.
    pub exact: bool,
    /// Whether the [`F64Engine`] takes the steps.
    pub in_f64: bool,
    /// The largest net force, or torque over the radius, at the last load.
    pub imbalance_at_load: f64,
}

impl StepperState {
    pub const FRESH: Self = Self { steps: 0, skin: FIRST_SKIN, exact: false, in_f64: false, imbalance_at_load: 0.0 };
    /// For grains that will hardly move.
    pub const SETTLED: Self = Self { skin: THINNEST_SKIN, ..Self::FRESH };
}

pub(crate) struct Stepper {
    engine: Box<dyn Engine>,
    /// Holds the state in the engine's place while `stepping` says so.
    f64_engine: Option<F64Engine>,
    stepping: StepperState,
    skin_rule: SkinRule,
    /// Where each of the caller's grains is stored.
    places: Vec<u32>,
    /// Steps since the anchor.
    age: u32,
    /// The most steps to ask for at once. A GPU idles through the rest of a batch in which its list goes stale.
    stride: u32,
    has_external_forces: bool,
    mean_weight: f64,
    stiffest_pair: f64,
    /// Only if someone asks for unwrapped centres.
    image_counters: Option<ImageCounters>,
    /// The most that a grain can have moved since the anchor.
    reach: f64,
}

impl Stepper {
    pub(super) fn new(engine: Box<dyn Engine>) -> Self {
        Self {
            skin_rule: SkinRule::new(engine.steps_per_rebuild()),
            engine,
            f64_engine: None,
            stepping: StepperState::FRESH,
            places: Vec::new(),
            age: 0,
            stride: u32::MAX,
            has_external_forces: false,
            mean_weight: 0.0,
            stiffest_pair: 1.0,
            image_counters: None,
            reach: 0.0,
        }
    }

    pub fn steps(&self) -> u64 {
        self.stepping.steps
    }

    pub fn stepping(&self) -> StepperState {
        self.stepping
    }

    pub fn on_cpu(dim: usize) -> Result<Self> {
        Ok(Self::new(super::cpu::engine(super::cpu::Simd::chosen()?, dim)))
    }

    /// Counts on from the next multiple of so many steps, without taking any.
    pub fn align_steps(&mut self, multiple: u32) {
        self.stepping.steps = self.stepping.steps.next_multiple_of(multiple.into());
    }

    /// Whether it holds a state, as it does not after an unload, or a load or an anchor that has failed.
    pub fn is_loaded(&self) -> bool {
        !self.places.is_empty()
    }

    /// Whether the grains should now be sorted and loaded again. They wander most at first.
    pub fn is_due_for_load(&self) -> bool {
        EARLY_LOADS.contains(&self.steps()) || self.steps().is_multiple_of(self.engine.steps_between_loads())
    }

    /// What follows depends on these two alone.
    pub fn resume(&mut self, stepping: StepperState, state: State) -> Result<()> {
        self.stepping = stepping;
        self.load(state)
    }

    /// The steps go on counting.
    pub fn load(&mut self, state: State) -> Result<()> {
        if !state.packing.is_finite() {
            return Err(unstable().after_steps(self.steps()));
        }
        self.image_counters.iter_mut().for_each(|image_counters| image_counters.survey(&state.packing));
        let order = storage_order(&state.packing, self.stepping.skin);
        self.places.clear();
        self.age = 0;
        self.has_external_forces = !state.forcing.external_forces.is_empty() || state.packing.makeup.has_gravity();
        self.mean_weight = state.packing.makeup.mean_weight() * (1.0 + state.forcing.extra_gravity);
        self.stiffest_pair = state.packing.makeup.stiffest_pair();
        let stored = state.permuted(&order);
        self.skin_rule.fit(&state.packing);
        drop(state);
        self.f64_engine = None;
        if self.stepping.in_f64 {
            self.f64_engine = Some(F64Engine::new(stored));
        } else {
            self.engine.load(stored, self.stepping.skin)?;
        }
        self.places = inverse(&order);
        Ok(())
    }

    pub fn snapshot(&mut self) -> Result<State> {
        let stored = match &self.f64_engine {
            Some(f64_engine) => f64_engine.state(),
            None => self.engine.snapshot()?,
        };
        Ok(stored.permuted(&self.places))
    }

    /// The thermo of the current state. Taking it changes nothing.
    pub fn measure(&mut self) -> Result<Thermo> {
        self.advance(Motion::Verlet(Dynamics::default()), 0)
    }

    pub fn observables(&mut self, moving: Option<&Dynamics>) -> Result<Observables> {
        let observables = self
            .f64_engine
            .as_ref()
            .map_or_else(|| self.engine.observables(moving), |f64_engine| Observables::of(&f64_engine.state()))?;
        if observables.is_finite() { Ok(observables) } else { Err(unstable().after_steps(self.steps())) }
    }

    /// Not while the [`F64Engine`] has the state.
    pub fn whole_step_rates(&mut self) -> Result<Rates> {
        Ok(self.engine.whole_step_rates()?.permuted(&self.places))
    }

    /// Not while the [`F64Engine`] has the state.
    pub fn set_rates(&mut self, rates: &Rates) -> Result<()> {
        self.engine.set_rates(&rates.permuted(&inverse(&self.places)))
    }

    /// From now on keeps track of these images of the current centres.
    pub fn follow(&mut self, space: Space, unwrapped: Vec<Vector>) {
        self.image_counters = Some(ImageCounters::new(space, unwrapped));
        self.reach = 0.0;
    }

    /// The images that are followed, of the centres of the current state.
    pub fn unwrapped(&self, current: &Packing) -> Vec<Vector> {
        self.image_counters
            .as_ref()
            .map_or_else(|| current.positions.clone(), |image_counters| image_counters.read(current))
    }

    /// Before each new anchor.
    fn survey_if_due(&mut self) -> Result<()> {
        let travel = std::mem::take(&mut self.reach);
        let next_travel = self.skin_rule.thickest / 2.0 + f64::from(LONGEST_MOVE);
        if self.image_counters.as_mut().is_some_and(|image_counters| image_counters.add_travel(travel, next_travel)) {
            let packing = self.snapshot()?.packing;
            self.image_counters.iter_mut().for_each(|image_counters| image_counters.survey(&packing));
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
        if self.f64_engine.is_some() {
            let state = self.unload()?;
            self.stepping.in_f64 = false;
            self.load(state)?;
        }
        self.survey_if_due()?;
        self.image_counters.iter_mut().for_each(|image_counters| image_counters.expect(&map));
        self.age = 0;
        let StepperState { skin, exact, .. } = self.stepping;
        let mut stored = vec![[0.0; 3]; nudges.len()];
        nudges.iter().zip(&self.places).for_each(|(&nudge, &place)| stored[place as usize] = nudge);
        let anchored = self.engine.anchor(&Anchoring { skin, nudges: &stored, map, exact });
        anchored.inspect_err(|_| self.places.clear()).map_err(|error| error.after_steps(self.steps()))
    }

    /// Keeps rounding well below the net forces of `thermo`, which must be the latest.
    pub fn match_precision(&mut self, thermo: &Thermo) -> Result<()> {
        if self.stepping.in_f64 {
            return Ok(());
        }
        self.stepping.exact = precision::needs_exact_anchor(thermo, self.has_external_forces);
        if precision::needs_new_anchor(thermo) { self.anchor() } else { Ok(()) }
    }

    /// Chooses f32 or f64 for what follows the next load, from an unloaded state and the last thermo reading of it.
    pub fn choose_precision(&mut self, state: &State, thermo: &Thermo) {
        let imbalance = thermo.largest_force.max(thermo.largest_torque);
        let last_imbalance = std::mem::replace(&mut self.stepping.imbalance_at_load, imbalance);
        self.stepping.in_f64 = precision::needs_f64(state, imbalance, last_imbalance, self.stepping.in_f64);
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, motion: Motion, steps: u32) -> Result<Thermo> {
        let thermo = self.take_steps(motion, steps, true)?.expect("an engine measures when it advances");
        Ok(Thermo { mean_weight: self.mean_weight, stiffest_pair: self.stiffest_pair, ..thermo })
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
        if let (Some(f64_engine), Motion::Verlet(dynamics)) = (&mut self.f64_engine, &motion) {
            let thermo = f64_engine.advance(dynamics, steps);
            self.stepping.steps += u64::from(steps);
            return if thermo.is_finite() { Ok(Some(thermo)) } else { Err(unstable().after_steps(self.steps())) };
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
                Outcome::Done(thermo) if !thermo.is_finite() => return Err(unstable().after_steps(self.steps())),
                Outcome::Done(thermo) if steps == 0 => return Ok(Some(thermo)),
                Outcome::Coasted if steps == 0 => return Ok(None),
                Outcome::Done(_) | Outcome::Coasted => {}
                Outcome::Stale(_) if self.age == 0 && self.stepping.skin >= self.skin_rule.thickest => {
                    return Err(unstable().after_steps(self.steps()));
                }
                Outcome::Stale(_) => {
                    self.stepping.skin = self.skin_rule.after_stale_list(self.stepping.skin, self.age);
                    self.anchor()?;
                }
            }
        }
    }

    fn count_travel(&mut self, motion: &Motion, steps: u32) {
        let Some(image_counters) = self.image_counters.as_mut().filter(|_| steps > 0) else { return };
        // The minimiser sees that its list is stale only after the move.
        let overshoot = match motion {
            Motion::Verlet(dynamics) => {
                image_counters
                    .expect(&(0..steps).fold(Strain::ZERO, |strain, _| dynamics.strain_after(strain)).as_map());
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
        let stored = match self.f64_engine.take() {
            Some(f64_engine) => f64_engine.state(),
            None => self.engine.unload()?,
        };
        Ok(stored.permuted(&std::mem::take(&mut self.places)))
    }

    fn longest_age(&self) -> u32 {
        self.skin_rule.longest_age(self.stepping.skin)
    }

    fn thin_skin(&mut self) {
        self.stepping.skin = SkinRule::after_lasting_list(self.stepping.skin);
    }

    pub fn usage(&mut self) -> Usage {
        self.engine.usage()
    }

    pub fn copy_bandwidth(&mut self) -> Result<f64> {
        self.engine.copy_bandwidth()
    }
}
