//! Drives either engine: orders the grains, renews the anchor and sizes the skin.
//!
//! Every choice here depends on step counts and on the state alone, never on how a run is cut into batches.

use serde::{Deserialize, Serialize};

use crate::engine::order::{inverse, storage_order};
use crate::engine::{Anchoring, Engine, Motion, Outcome, Reading, State, Usage, unstable};
use crate::error::{Error, Result};
use crate::space::Vector;

/// Rounding grows with the displacement from the anchor, so no anchor serves longer than this.
const ANCHOR_LIFETIME: u32 = 1000;
/// A list that lasts this long costs about as much in rebuilds as a wider one would in extra pairs.
const WANTED_LIFETIME: f64 = 500.0;
const THINNEST_SKIN: f64 = 0.03;
const FIRST_SKIN: f64 = 0.3;
const THICKEST_SKIN: f64 = 0.45;
/// Below this typical residual, the error of an f32 sum of forces would mislead the minimiser.
const EXACT_BELOW: f64 = 1e-5;

/// What a stepper remembers across a load. Checkpoints store it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pace {
    pub steps: u64,
    skin: f64,
    exact: bool,
}

impl Pace {
    pub const FRESH: Self = Self { steps: 0, skin: FIRST_SKIN, exact: false };
    /// For grains that will hardly move.
    pub const SETTLED: Self = Self { skin: THINNEST_SKIN, ..Self::FRESH };
}

pub(crate) struct Stepper {
    engine: Box<dyn Engine>,
    pub pace: Pace,
    /// Where each of the caller's grains is stored.
    places: Vec<u32>,
    /// Steps since the anchor.
    age: u32,
    /// The most steps to ask for at once. A GPU idles through the rest of a batch in which its list goes stale.
    stride: u32,
}

impl Stepper {
    pub(super) fn new(engine: Box<dyn Engine>) -> Self {
        Self { engine, pace: Pace::FRESH, places: Vec::new(), age: 0, stride: u32::MAX }
    }

    pub fn steps(&self) -> u64 {
        self.pace.steps
    }

    /// Whether the grains should now be sorted and loaded again. They wander most at first.
    pub fn is_due_for_load(&self) -> bool {
        [100, 200, 500, 1000, 2000, 5000].contains(&self.steps())
            || self.steps().is_multiple_of(self.engine.steps_between_loads())
    }

    /// What follows depends on `state` and on the pace alone.
    pub fn load(&mut self, state: State) -> Result<()> {
        if !state.packing.is_finite() {
            return Err(self.dated(unstable()));
        }
        let order = storage_order(&state.packing, self.pace.skin);
        self.places = inverse(&order);
        self.age = 0;
        let stored = state.permuted(&order);
        drop(state);
        self.engine.load(stored, self.pace.skin)
    }

    pub fn snapshot(&mut self) -> Result<State> {
        Ok(self.engine.snapshot()?.permuted(&self.places))
    }

    /// Makes the current state the anchor.
    pub fn anchor(&mut self) -> Result<()> {
        self.stretch(Vector::repeat(1.0))
    }

    /// Multiplies the box and all positions, axis by axis.
    pub fn stretch(&mut self, scale: Vector) -> Result<()> {
        self.age = 0;
        let Pace { skin, exact, .. } = self.pace;
        self.engine.anchor(&Anchoring { skin, scale, exact }).map_err(|error| self.dated(error))
    }

    /// Keeps rounding well below the net forces of `reading`, which must be the latest.
    pub fn match_precision(&mut self, reading: &Reading) -> Result<()> {
        self.pace.exact = reading.typical_residual() < EXACT_BELOW;
        let stiffness = reading.force_sum.powi(2) / (reading.work * reading.contacts);
        let rounding = f64::from(f32::EPSILON) * reading.travel * stiffness;
        if rounding > 0.1 * reading.typical_force() { self.anchor() } else { Ok(()) }
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, mut motion: Motion, mut steps: u32) -> Result<Reading> {
        loop {
            if self.age >= ANCHOR_LIFETIME && steps > 0 {
                self.thin_skin();
                self.anchor()?;
            }
            let allowed = steps.min(self.stride).min(ANCHOR_LIFETIME.saturating_sub(self.age));
            let outcome = self.engine.advance(&motion, allowed)?;
            let taken = if let Outcome::Stale(taken) = outcome { taken } else { allowed };
            self.pace.steps += u64::from(taken);
            self.age += taken;
            steps -= taken;
            motion = motion.continued();
            self.stride =
                if let Outcome::Stale(_) = outcome { 2 * self.age + 4 } else { self.stride.saturating_mul(2) };
            match outcome {
                Outcome::Done(reading) if !reading.is_finite() => return Err(self.dated(unstable())),
                Outcome::Done(reading) if steps == 0 => return Ok(reading),
                Outcome::Done(_) => {}
                Outcome::Stale(_) if self.age == 0 && self.pace.skin >= THICKEST_SKIN => {
                    return Err(self.dated(unstable()));
                }
                Outcome::Stale(_) => {
                    let growth = (WANTED_LIFETIME / f64::from(self.age)).sqrt().min(2.0);
                    self.pace.skin = (self.pace.skin * growth).clamp(THINNEST_SKIN, THICKEST_SKIN);
                    self.anchor()?;
                }
            }
        }
    }

    /// Takes the state out of the engine, which must load one before it goes on.
    pub fn unload(&mut self) -> Result<State> {
        if std::mem::take(&mut self.age) >= ANCHOR_LIFETIME {
            self.thin_skin();
        }
        Ok(self.engine.unload()?.permuted(&self.places))
    }

    fn thin_skin(&mut self) {
        self.pace.skin = (0.5 * self.pace.skin).max(THINNEST_SKIN);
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
