//! Drives either engine: orders the grains, renews the anchor and sizes the skin.
//!
//! Every choice here depends on step counts and on the state alone, never on how a run is cut into batches.

use crate::engine::order::{inverse, storage_order};
use crate::engine::{Anchoring, Engine, Motion, Outcome, Reading, State, unstable};
use crate::error::{Error, Result};

/// Rounding grows with the displacement from the anchor, so no anchor serves longer than this.
const ANCHOR_LIFETIME: u32 = 1000;
/// A list that lasts this long costs about as much in rebuilds as a wider one would in extra pairs.
const WANTED_LIFETIME: f64 = 500.0;
const THINNEST_SKIN: f64 = 0.03;
const FIRST_SKIN: f64 = 0.3;
const THICKEST_SKIN: f64 = 0.5;
/// Below this typical residual, the error of an f32 sum of forces would mislead the minimiser.
const EXACT_BELOW: f64 = 1e-5;

pub(crate) struct Stepper {
    engine: Box<dyn Engine>,
    /// Where each of the caller's grains is stored.
    places: Vec<u32>,
    skin: f64,
    /// Steps since the anchor.
    age: u32,
    exact: bool,
    steps: u64,
}

impl Stepper {
    pub(super) fn new(engine: Box<dyn Engine>) -> Self {
        Self { engine, places: Vec::new(), skin: FIRST_SKIN, age: 0, exact: false, steps: 0 }
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn load(&mut self, state: State) -> Result<()> {
        if !state.packing.is_finite() {
            return Err(self.dated(unstable()));
        }
        let order = storage_order(&state.packing, self.skin);
        self.places = inverse(&order);
        self.age = 0;
        let stored = state.permuted(&order);
        drop(state);
        self.engine.load(stored, self.skin)
    }

    pub fn snapshot(&mut self) -> Result<State> {
        Ok(self.engine.snapshot()?.permuted(&self.places))
    }

    /// Multiplies the box and all positions.
    pub fn scale(&mut self, scale: f64) -> Result<()> {
        self.age = 0;
        self.engine.anchor(&Anchoring { skin: self.skin, scale, exact: self.exact }).map_err(|error| self.dated(error))
    }

    /// Keeps rounding well below the net forces of `reading`, which must be the latest.
    pub fn match_precision(&mut self, reading: &Reading) -> Result<()> {
        self.exact = reading.typical_residual() < EXACT_BELOW;
        let stiffness = reading.force_sum.powi(2) / (reading.work * reading.contacts);
        let rounding = f64::from(f32::EPSILON) * reading.travel * stiffness;
        if rounding > 0.1 * reading.typical_force() { self.scale(1.0) } else { Ok(()) }
    }

    /// Takes `steps` steps and reads the state after them.
    pub fn advance(&mut self, mut motion: Motion, mut steps: u32) -> Result<Reading> {
        loop {
            if self.age >= ANCHOR_LIFETIME && steps > 0 {
                self.skin = (0.7 * self.skin).max(THINNEST_SKIN);
                self.scale(1.0)?;
            }
            let allowed = steps.min(ANCHOR_LIFETIME.saturating_sub(self.age));
            let outcome = self.engine.advance(&motion, allowed)?;
            let taken = if let Outcome::Stale(taken) = outcome { taken } else { allowed };
            self.steps += u64::from(taken);
            self.age += taken;
            steps -= taken;
            motion = motion.continued();
            match outcome {
                Outcome::Done(reading) if !reading.is_finite() => return Err(self.dated(unstable())),
                Outcome::Done(reading) if steps == 0 => return Ok(reading),
                Outcome::Done(_) => {}
                Outcome::Stale(_) if self.age == 0 && self.skin >= THICKEST_SKIN => return Err(self.dated(unstable())),
                Outcome::Stale(_) => {
                    let growth = (WANTED_LIFETIME / f64::from(self.age)).sqrt().min(2.0);
                    self.skin = (self.skin * growth).clamp(THINNEST_SKIN, THICKEST_SKIN);
                    self.scale(1.0)?;
                }
            }
        }
    }

    fn dated(&self, error: Error) -> Error {
        match error {
            Error::NotConverged { reason, .. } => Error::NotConverged { steps: self.steps, reason },
            other => other,
        }
    }
}
