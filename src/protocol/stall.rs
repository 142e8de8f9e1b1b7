//! Notices a run that has stopped getting anywhere, and says why.
//!
//! A run that will finish keeps setting records: a smaller box, a lower pressure in a frozen one, a lower residual. One
//! that cycles or has hit a floor sets none. The watch only reads, so it changes no result.

use super::Plan;
use super::goal::FINISHED_RESIDUAL;
use crate::engine::Thermo;
use crate::error::{Error, Problem, Result, problem};
use crate::event::Progress;
use crate::message::{Key, message};

/// The steps without a record that make a stall; for a run that took longer to reach its last record, that many.
const PATIENCE: u64 = 1_000_000;
/// A record of ln V must beat the last by this share of the strain at the target.
const VOLUME_MARGIN: f64 = 0.1;
/// A record of ln P must beat the last by this.
const PRESSURE_MARGIN: f64 = 1e-3;
/// A record of ln residual must beat the last by this.
const RESIDUAL_MARGIN: f64 = 0.2;
/// A residual that stays below this is no longer one of moving grains.
const AT_REST: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
struct Range {
    least: f64,
    most: f64,
}

impl Range {
    const EMPTY: Self = Self { least: f64::INFINITY, most: 0.0 };

    fn including(self, value: f64) -> Self {
        Self { least: self.least.min(value), most: self.most.max(value) }
    }
}

pub(crate) struct StallWatch {
    first_step: u64,
    last_record_step: u64,
    /// The lowest of ln V, and since then of ln P and of ln residual.
    volume: f64,
    pressure: f64,
    residual: f64,
    /// Since the last record.
    ratios: Range,
    residuals: Range,
    stress_misses: Range,
}

/// Lowers the record if the value beats it by the margin.
fn beats(record: &mut f64, value: f64, margin: f64) -> bool {
    let is_record = value.is_finite() && value < *record - margin;
    if is_record {
        *record = value;
    }
    is_record
}

impl StallWatch {
    pub fn new(step: u64) -> Self {
        let [volume, pressure, residual] = [f64::INFINITY; 3];
        let [ratios, residuals, stress_misses] = [Range::EMPTY; 3];
        Self { first_step: step, last_record_step: step, volume, pressure, residual, ratios, residuals, stress_misses }
    }

    pub fn check(&mut self, plan: &Plan, thermo: &Thermo, progress: &Progress) -> Result<()> {
        // A box that has just shrunk holds another packing, whose records start afresh.
        let has_shrunk = beats(&mut self.volume, thermo.space.volume().ln(), VOLUME_MARGIN * plan.strain());
        if has_shrunk {
            self.pressure = f64::INFINITY;
            self.residual = f64::INFINITY;
        }
        let has_softened = beats(&mut self.pressure, plan.conditions.pressure(thermo).ln(), PRESSURE_MARGIN);
        let has_calmed = beats(&mut self.residual, progress.residual.ln(), RESIDUAL_MARGIN);
        if has_shrunk || has_softened || has_calmed {
            self.last_record_step = progress.steps;
            [self.ratios, self.residuals, self.stress_misses] = [Range::EMPTY; 3];
        }
        self.ratios = self.ratios.including(progress.pressure_ratio);
        self.residuals = self.residuals.including(progress.residual);
        self.stress_misses = self.stress_misses.including(plan.conditions.stress_miss(thermo));
        let waited = progress.steps - self.last_record_step;
        if waited < PATIENCE.max(self.last_record_step - self.first_step) {
            return Ok(());
        }
        let reason = self.diagnosis(plan, progress).after(format!("the run has stalled: for {waited} steps "));
        Err(Error::NotConverged { steps: progress.steps, reason })
    }

    fn diagnosis(&self, plan: &Plan, progress: &Progress) -> Problem {
        let Self { ratios, residuals, stress_misses, .. } = self;
        let Range { least, most } = *residuals;
        if stress_misses.least > 1.0 {
            let free_shapes = message!(Key("independent_sides"), " and ", Key("shear_stabilized"));
            problem!(
                "no shape of the box has given its sides equal stresses",
                message!("use more grains or another seed, or leave out ", free_shapes)
            )
        } else if most < AT_REST && least > FINISHED_RESIDUAL * progress.tolerance {
            problem!(
                "the residual has stayed between {least:.1e} and {most:.1e}",
                message!("raise ", Key("tol"), " above that")
            )
        } else if plan.conditions.target.is_some() && ratios.most > 2.0 * ratios.least {
            let Range { least, most } = *ratios;
            problem!(
                "the pressure has swung between {least:.2} and {most:.2} times its target, as the grains lock and give way",
                "use more grains, a higher pressure or another seed"
            )
        } else {
            problem!(
                "the grains have kept moving, at residuals of {least:.1e} to {most:.1e}, without packing any closer",
                "use a higher pressure or another seed"
            )
        }
    }
}
