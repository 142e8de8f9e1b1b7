//! What making and relaxing a packing share: run a schedule on an engine until the f64 test passes.

use std::path::PathBuf;

use crate::analysis::balance::{Summary, standard_tolerance};
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::analysis::verify::Verdict;
use crate::engine::{Backend, Opened, State};
use crate::error::{Error, Result, require};
use crate::event::{Event, Progress, Watcher};
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::{Origin, Record, Target};
use crate::model::units::Units;
use crate::protocol::{Plan, Position, Run};
use crate::run::live::LiveView;
use crate::run::outputs::Journal;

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
    /// The steps of the run, each of which computes the forces on all grains once. 0 if it was skipped.
    pub steps: u64,
    /// How many of those a checkpoint supplied.
    pub resumed_from_step: u64,
}

impl Packed {
    pub(crate) fn unsaved(record: Record, summary: Summary, backend: Backend, steps: u64) -> Self {
        Self {
            record,
            summary,
            file: None,
            other_files: Vec::new(),
            skipped: false,
            backend,
            steps,
            resumed_from_step: 0,
        }
    }
}

/// What the result must keep and meet, in the user's units.
#[derive(Clone, Debug, Default)]
pub(crate) struct Goal {
    pub target: Option<Target>,
    /// `None` is the default for the pressure that results.
    pub tolerance: Option<f64>,
    pub fixed_axes: [bool; 3],
    pub independent_sides: bool,
}

/// Lengths that the user gave. The way through reduced units would change their last bits.
#[derive(Default)]
pub(crate) struct GivenLengths {
    pub sides: [Option<f64>; 3],
    pub radii: Option<Vec<f64>>,
}

impl GivenLengths {
    fn put_back(&self, mut packing: Packing) -> Packing {
        for (side, given) in packing.space.sides.iter_mut().zip(self.sides) {
            *side = given.unwrap_or(*side);
        }
        packing.positions.iter_mut().for_each(|position| *position = packing.space.wrap(*position));
        self.radii.iter().for_each(|radii| packing.radii.clone_from(radii));
        packing
    }
}

pub(crate) struct Job {
    pub units: Units,
    pub goal: Goal,
    pub given: GivenLengths,
    pub plan: Plan,
    pub start: (Position, State),
    pub max_steps: u64,
}

impl Job {
    /// The watcher and the view are called on the caller's own thread.
    pub fn run(
        self,
        engine: Opened,
        journal: &mut Journal,
        mut view: Option<&mut LiveView>,
        watcher: &mut Watcher,
    ) -> Result<Packed> {
        let Self { units, goal, given, plan, start, max_steps } = self;
        let Opened { mut stepper, pool, backend, description } = engine;
        let resumed_from_step = start.0.pace.steps;
        if resumed_from_step >= max_steps {
            let reason = "the checkpoint already stands at the step cap; raise `--max-steps`".into();
            return Err(Error::NotConverged { steps: resumed_from_step, reason });
        }
        for warning in start.0.stand_ins(&plan, &start.1.packing.model) {
            let _ = watcher(Event::Warning(warning));
        }
        let mut flow = watcher(Event::Notice(description));
        let mut run = pool.install(|| Run::start(&mut stepper, plan, start, journal))?;
        let test = |reduced: Packing| certify(given.put_back(units.restore(reduced)), &goal);
        while flow.is_continue() {
            let (progress, passed) = pool.install(|| run.batch(max_steps, journal, test))?;
            flow = watcher(Event::Progress(progress));
            if let Some((mut record, summary)) = passed {
                view.into_iter().for_each(|view| view.show(&record.packing, &progress, true, watcher));
                record.origin = Origin { config: String::new(), backend: backend.to_string(), steps: progress.steps };
                return Ok(Packed { resumed_from_step, ..Packed::unsaved(record, summary, backend, progress.steps) });
            }
            if let Some(view) = view.as_deref_mut().filter(|view| view.is_due(progress.steps)) {
                view.show(&units.restore(pool.install(|| run.stepper.snapshot())?.packing), &progress, false, watcher);
            }
            if progress.steps >= max_steps {
                return Err(at_step_cap(progress, goal.target.is_some()));
            }
            if journal.keeper.as_mut().is_some_and(|keeper| keeper.write_if_due(watcher)) {
                view.iter().for_each(|view| view.store(watcher));
            }
        }
        Err(Error::Cancelled { steps: run.stepper.steps() })
    }
}

fn at_step_cap(Progress { phase, steps, pressure_ratio, residual, .. }: Progress, has_target: bool) -> Error {
    let pressure =
        if has_target { format!("{pressure_ratio:.4} times the target pressure and ") } else { String::new() };
    let reason =
        format!("the step cap came in phase `{phase}`, at {pressure}a residual of {residual:.1e}; raise `--max-steps`");
    Error::NotConverged { steps, reason }
}

/// The frozen-box test, on the very numbers that are saved.
pub(crate) fn certify(mut packing: Packing, goal: &Goal) -> Result<Option<(Record, Summary)>> {
    let Goal { target, tolerance, fixed_axes, independent_sides } = *goal;
    if packing.model.friction.is_some() {
        packing.springs = Network::of(&packing)?.admissible_springs();
    }
    let min_contacts = Some(load_bearing_min_contacts(&packing));
    let mut record = Record { target, min_contacts, fixed_axes, independent_sides, ..packing.into() };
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
