//! What making and relaxing a packing share: run a schedule on an engine until the f64 test passes.

use std::path::PathBuf;

use crate::analysis::balance::{Summary, Target, standard_tolerance};
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::analysis::verify::Verdict;
use crate::engine::{Backend, Opened, State};
use crate::error::{Error, Result, require};
use crate::network::Network;
use crate::packing::Packing;
use crate::protocol::{Event, Observer, Plan, Run, Schedule, Watcher};
use crate::record::{Origin, Record};
use crate::units::Units;

/// A packing that has passed the f64 test of balance and pressure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// The packing, with its target and tolerance.
    pub record: Record,
    /// Its figures, recomputed in f64.
    pub summary: Summary,
    /// Where it is saved, if it is.
    pub file: Option<PathBuf>,
    /// The further files that were asked for, such as a tiling.
    pub other_files: Vec<PathBuf>,
    /// Whether it was found on disk instead of being made.
    pub skipped: bool,
    /// The engine that made it.
    pub backend: Backend,
    /// The steps that this call took, each of which computes the forces on all grains once.
    pub steps: u64,
}

impl Packed {
    pub(crate) fn unsaved(record: Record, summary: Summary, backend: Backend, steps: u64) -> Self {
        Self { record, summary, file: None, other_files: Vec::new(), skipped: false, backend, steps }
    }
}

pub(crate) struct Job {
    pub units: Units,
    /// In the user's units, unlike the plan's.
    pub target: Option<Target>,
    pub plan: Plan,
    pub schedule: Schedule,
    pub start: State,
    pub max_steps: u64,
}

impl Job {
    pub fn run(self, mut engine: Opened, observer: Option<&mut dyn Observer>, watcher: &mut Watcher) -> Result<Packed> {
        if watcher(Event::Notice(engine.description)).is_break() {
            return Err(Error::Cancelled { steps: 0 });
        }
        let Self { units, target, plan, schedule, start, max_steps } = self;
        let test = |reduced: Packing| certify(units.restore(reduced), target, plan.tolerance);
        let run = Run {
            stepper: &mut engine.stepper,
            pool: &engine.pool,
            plan,
            schedule,
            max_steps,
            failed_tests: 0,
            observer,
        };
        let (mut record, summary) = run.finish(start, test, watcher)?;
        let (backend, steps) = (engine.backend, engine.stepper.steps());
        record.origin = Origin { config: String::new(), backend: backend.to_string(), steps };
        Ok(Packed::unsaved(record, summary, backend, steps))
    }
}

/// The frozen-box test, on the very numbers that are saved.
pub(crate) fn certify(
    mut packing: Packing,
    target: Option<Target>,
    tolerance: Option<f64>,
) -> Result<Option<(Record, Summary)>> {
    if packing.model.friction.is_some() {
        packing.springs = Network::of(&packing)?.admissible_springs();
    }
    let mut record = Record { target, min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() };
    let examined = record.examine()?;
    require!(
        !examined.network.has_double_contact(),
        "the box is too small for its grains: a pair touches on both sides; use more grains or another seed"
    );
    let Verdict { summary, tolerance, failures } = Verdict::of(&record, &examined, tolerance);
    record.tolerance = Some(tolerance);
    Ok(failures.is_empty().then_some((record, summary)))
}

/// Tells the watcher if a default tolerance is above the standard one.
pub(crate) fn warn_if_raised(tolerance: f64, frictional: bool, watcher: &mut Watcher) {
    if tolerance > standard_tolerance(frictional) {
        // A wish to stop is heard again at the next batch.
        let _ = watcher(Event::Warning(format!(
            "f64 coordinates limit the balance here, so the tolerance is raised to {tolerance:.2e}"
        )));
    }
}
