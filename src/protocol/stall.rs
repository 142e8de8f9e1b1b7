//! Notices a run that has stopped getting anywhere, and says why.
//!
//! A run that will finish keeps setting records: a smaller box, a lower pressure in a frozen one, a lower residual. One
//! that cycles or has hit a floor sets none. The watch only reads, so it changes no result.

use super::Plan;
use crate::engine::Reading;
use crate::error::{Error, Result};
use crate::event::Progress;

/// The steps without a record that make a stall; for a run that took longer to reach its last record, that many.
const PATIENCE: u64 = 1_000_000;
/// A record must beat the last by these: in ln V, as a share of the strain at the target; in ln P; in ln residual.
const VOLUME_MARGIN: f64 = 0.1;
const PRESSURE_MARGIN: f64 = 1e-3;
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

pub(super) struct StallWatch {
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
        let ([volume, pressure, residual], [ratios, residuals, stress_misses]) =
            ([f64::INFINITY; 3], [Range::EMPTY; 3]);
        Self { first_step: step, last_record_step: step, volume, pressure, residual, ratios, residuals, stress_misses }
    }

    pub fn check(&mut self, plan: &Plan, reading: &Reading, progress: &Progress) -> Result<()> {
        // A box that has just shrunk holds another packing, whose records start afresh.
        let has_shrunk = beats(&mut self.volume, reading.space.volume().ln(), VOLUME_MARGIN * plan.strain());
        if has_shrunk {
            (self.pressure, self.residual) = (f64::INFINITY, f64::INFINITY);
        }
        let has_softened = beats(&mut self.pressure, plan.pressure(reading).ln(), PRESSURE_MARGIN);
        let has_calmed = beats(&mut self.residual, progress.residual.ln(), RESIDUAL_MARGIN);
        if has_shrunk || has_softened || has_calmed {
            self.last_record_step = progress.steps;
            [self.ratios, self.residuals, self.stress_misses] = [Range::EMPTY; 3];
        }
        self.ratios = self.ratios.including(progress.pressure_ratio);
        self.residuals = self.residuals.including(progress.residual);
        self.stress_misses = self.stress_misses.including(plan.stress_miss(reading));
        let waited = progress.steps - self.last_record_step;
        if waited < PATIENCE.max(self.last_record_step - self.first_step) {
            return Ok(());
        }
        let reason = format!("the run has stalled: for {waited} steps {}", self.cause(plan, progress));
        Err(Error::NotConverged { steps: progress.steps, reason })
    }

    fn cause(&self, plan: &Plan, progress: &Progress) -> String {
        let Self { ratios, residuals, stress_misses, .. } = self;
        if stress_misses.least > 1.0 {
            "no shape of the box has given its sides equal stresses; use more grains or another seed, or leave out \
             `--independent-sides`"
                .into()
        } else if residuals.most < AT_REST && residuals.least > 0.7 * progress.tolerance {
            format!(
                "the residual has stayed between {:.1e} and {:.1e}; raise `--tol` above that",
                residuals.least, residuals.most
            )
        } else if plan.target.is_some() && ratios.most > 2.0 * ratios.least {
            format!(
                "the pressure has swung between {:.2} and {:.2} times its target, as the grains lock and give way; use \
                 more grains, a higher pressure or another seed",
                ratios.least, ratios.most
            )
        } else {
            format!(
                "the grains have kept moving, at residuals of {:.1e} to {:.1e}, without packing any closer; use a higher \
                 pressure or another seed",
                residuals.least, residuals.most
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::State;
    use crate::model::contact::{Law, Model};
    use crate::model::packing::Packing;
    use crate::model::record::Target;
    use crate::model::space::{Space, Vector};

    /// The side of the box, the pressure over its target, the residual, and the stress along x over that along y.
    type Course = fn(f64) -> [f64; 4];

    /// The step at which a run with this course is stopped, and why.
    fn stall(course: Course) -> Option<(u64, String)> {
        let space = Space::periodic(&[9.0; 2]).unwrap();
        let packing = Packing::new(space, &[[0.0; 3]], &[0.5], Model::new(Law::Hooke, 1.0)).unwrap();
        let mut plan = Plan::new(&State::at_rest(packing, vec![1.0]), Some(Target::Pressure(0.01)), None);
        plan.independent_sides = true;
        let mut watch = StallWatch::new(0);
        (1..20_000).map(|batch| 1000 * batch).find_map(|steps| {
            let [side, pressure_ratio, residual, stress_ratio] = course(steps as f64);
            let reading = Reading {
                space: Space::periodic(&[side; 2]).unwrap(),
                grains: 1,
                contacts: 1.0,
                force_sum: 1.0,
                work: (0.01 * pressure_ratio).powi(2),
                pair_virial: 1.0,
                virial: Vector::new(stress_ratio, 1.0, 0.0),
                kinetic_energy: 0.0,
                net_force_squares: 0.0,
                largest_force: residual,
                largest_torque: 0.0,
                travel: 0.0,
            };
            let progress = Progress { phase: "", steps, pressure_ratio, residual, tolerance: 1e-8 };
            watch.check(&plan, &reading, &progress).err().map(|error| (steps, error.to_string()))
        })
    }

    #[test]
    fn each_kind_of_stall_is_named_early() {
        let cases: [(Course, &str); 4] = [
            (|_| [9.0, 1.0, 3e-7, 1.0], "raise `--tol`"),
            (|step| [9.0, 1.0 + 0.9 * (step / 1e4).sin(), 0.5, 1.0], "pressure has swung"),
            (|_| [9.0, 1.0, 1e-9, 1.5], "equal stresses"),
            (|_| [9.0, 1.0, 0.1, 1.0], "kept moving"),
        ];
        for (course, words) in cases {
            let (steps, reason) = stall(course).unwrap();
            assert!(steps < 1_200_000 && reason.contains(words), "{steps}: {reason}");
        }
    }

    #[test]
    fn slow_progress_is_no_stall() {
        let courses: [Course; 3] = [
            |step| [9.0 - step * 1e-8, 0.1, 1.0, 1.0],
            |step| [9.0, 2.0 - step * 1e-8, 1e-3, 1.0],
            |step| [9.0, 1.0, 1e-3 * (-step / 3e6).exp(), 1.0],
        ];
        assert!(courses.into_iter().all(|course| stall(course).is_none()));
    }
}
