//! The one way from a checked request to a result: resume or start, step until the goal certifies, and save.

use std::path::{Path, PathBuf};

use super::checkpoint::{Checkpoint, CheckpointWriter, Identity};
use super::live::LiveView;
use super::logs::Logs;
use super::outputs::Outputs;
use super::packed::Packed;
use crate::engine::{Opened, State};
use crate::error::{Error, Result, bad_input};
use crate::event::{Event, Progress, Watcher, warn};
use crate::io;
use crate::io::replace::{Claim, require_replaceable};
use crate::model::packing::Packing;
use crate::model::record::{Origin, Traits};
use crate::protocol::start::Recipe;
use crate::protocol::{Certified, Finding, Frame, Goal, Plan, Route, Run, RunSpec, RunState, Start};

/// A box of few large grains may end too narrow for them, by chance. The run then starts anew, so many times at most.
const MOST_RESTARTS: u32 = 20;

/// What the result says of itself, apart from its certificate.
pub(super) struct Label {
    pub traits: Traits,
    /// The RON that makes it again, or nothing.
    pub config: String,
}

/// Where a run is saved, and what it keeps and shows there meanwhile. The caller holds the lock on the path.
pub(super) struct Destination<'a> {
    pub path: &'a Path,
    pub identity: Identity,
    /// Whether another run's checkpoint may be replaced.
    pub force: bool,
    pub checkpoint_seconds: f64,
    pub logs: Option<Logs>,
    pub view: Option<LiveView>,
}

/// Without a destination, it touches no file.
pub(super) fn run(
    spec: RunSpec,
    label: Label,
    engine: Opened,
    destination: Option<Destination>,
    watcher: &mut Watcher,
) -> Result<Packed> {
    let Some(Destination { path, identity, force, checkpoint_seconds, logs, view }) = destination else {
        let mut pipeline = Pipeline { outputs: Outputs::default(), view: None, watcher };
        return pipeline.reach_goal(spec, label, engine, None);
    };
    let max_steps = spec.max_steps;
    let checkpoints = CheckpointWriter::new(path, identity, checkpoint_seconds)?;
    let checkpoint_path = checkpoints.path.clone();
    let checkpoint = checkpoints.find_own(spec.frame.units.reduced_model(), force, watcher)?;
    let mut pipeline = Pipeline { outputs: Outputs { checkpoints: Some(checkpoints), logs }, view, watcher };
    let checkpoint = pipeline.outputs.take_up(checkpoint, pipeline.watcher)?;
    let outcome = pipeline.reach_goal(spec, label, engine, checkpoint);

    let Pipeline { outputs, view, watcher } = pipeline;
    let saved = outcome.and_then(|packed| save(packed, path, watcher));
    let closed = outputs.close(saved, max_steps, watcher);
    let pictures = view.map(|view| view.close(closed.is_ok(), checkpoint_path.is_file(), watcher));
    closed.map(|packed| Packed { other_files: pictures.unwrap_or_default(), ..packed })
}

fn save(packed: Packed, path: &Path, watcher: &mut Watcher) -> Result<Packed> {
    let (Packing { space, springs, .. }, mut path) = (&packed.record.packing, path.to_owned());
    // The check before the run had to guess the contacts.
    if io::require_format_holds(&path, packed.record.packing.len(), space.dim, springs.len()).is_err() {
        path = overflow_path(&path);
        warn(
            watcher,
            format!("the packing has more contacts than a .mat file holds, so it goes to {}", path.display()),
        );
    }
    for loss in io::load::save(&path, &packed.record)? {
        warn(watcher, loss);
    }
    Ok(Packed { file: Some(path), ..packed })
}

/// The `.npz` of the same name, or if that is taken, the first numbered one that is not.
fn overflow_path(result: &Path) -> PathBuf {
    let numbered = (1..).map(|number: u32| io::beside(result, &format!("_{number}.npz")));
    let is_free = |path: &PathBuf| require_replaceable(&[(path.clone(), Claim::Earlier(false))], &[], None).is_ok();
    [result.with_extension("npz")].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}

/// The watcher and the view are called on the caller's own thread.
struct Pipeline<'a, 'b> {
    outputs: Outputs,
    view: Option<LiveView>,
    watcher: &'a mut Watcher<'b>,
}

/// A [`RunSpec`] once it has started.
struct Course {
    /// `None` for a state that was given.
    recipe: Option<Recipe>,
    route: Route,
    frame: Frame,
    goal: Box<dyn Goal>,
    max_steps: u64,
}

fn too_narrow() -> Error {
    bad_input!("the box is too small for its grains: a pair touches on both sides; use more grains")
}

impl Course {
    /// The steps go on counting.
    fn restart(&self, restarts: u32, steps: u64) -> Result<(RunState, State)> {
        let recipe = self.recipe.as_ref().filter(|_| restarts <= MOST_RESTARTS).ok_or_else(too_narrow)?;
        let start = Start::Drawn(recipe.redrawn(restarts).into());
        let (mut run_state, state, _) = start.begin(self.route, &self.frame.units, &*self.goal);
        run_state.restarts = restarts;
        run_state.stepping.steps = steps;
        Ok((run_state, state))
    }
}

impl Pipeline<'_, '_> {
    fn reach_goal(
        &mut self,
        spec: RunSpec,
        label: Label,
        engine: Opened,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Packed> {
        let RunSpec { start, route, frame, goal, max_steps } = spec;
        let (recipe, finding) = match &start {
            Start::Given(packing, _) => (None, engine.pool.install(|| goal.certify(packing.clone()))?),
            Start::Drawn(recipe) => (Some(Recipe::clone(recipe)), Finding::NotYet),
        };
        if let Finding::TooNarrow = finding {
            return Err(too_narrow());
        }
        let mut packed = if let Finding::Reached(certified) = finding {
            let Certified { record, summary } = *certified;
            Packed::unsaved(record, summary, engine.backend, 0)
        } else {
            let (run_state, state) = match checkpoint {
                Some(checkpoint) => {
                    drop(start);
                    (checkpoint.run_state, checkpoint.state)
                }
                None => {
                    let (run_state, state, warning) = start.begin(route, &frame.units, &*goal);
                    warning.into_iter().for_each(|warning| warn(self.watcher, warning));
                    (run_state, state)
                }
            };
            self.step(&Course { recipe, route, frame, goal, max_steps }, engine, run_state, state)?
        };
        packed.record = packed.record.with_traits(label.traits);
        packed.record.origin.config = label.config;
        if packed.record.is_unjammed {
            warn(self.watcher, "this packing fraction is below jamming, so the result is unjammed: no grains overlap");
        }
        Ok(packed)
    }

    fn step(&mut self, course: &Course, engine: Opened, run_state: RunState, state: State) -> Result<Packed> {
        let Course { route, frame, goal, max_steps, .. } = course;
        let Opened { mut stepper, pool, backend, adapter, description, .. } = engine;
        let Self { outputs, view, watcher } = self;
        let resumed_from_step = run_state.stepping.steps;
        if let Some(view) = view {
            view.resume(resumed_from_step, watcher);
        }
        if resumed_from_step >= *max_steps {
            let reason = "the checkpoint already stands at the step cap; raise `max_steps`".into();
            return Err(Error::NotConverged { steps: resumed_from_step, reason });
        }
        // From the state itself, since a checkpoint's masses are those of the release that started it.
        let plan = Plan::new(&state, goal.conditions(), route.dashpots);
        for warning in run_state.stand_ins(&plan) {
            warn(watcher, warning);
        }
        let mut flow = watcher(Event::Notice(description));
        let mut run = pool.install(|| Run::start(&mut stepper, plan, run_state, state, outputs))?;
        while flow.is_continue() {
            let restore = |reduced: Packing| frame.restore(reduced);
            let (progress, finding) = pool.install(|| run.batch(*max_steps, &**goal, restore, outputs))?;
            flow = watcher(Event::Progress(progress));
            if let Finding::TooNarrow = finding {
                if progress.steps >= *max_steps {
                    let reason = "the box has ended too narrow for its grains, and no steps are left to start again; \
                                  raise `max_steps`";
                    return Err(Error::NotConverged { steps: progress.steps, reason: reason.into() });
                }
                let (run_state, state) = course.restart(run.restarts + 1, progress.steps)?;
                warn(watcher, "the box has ended too narrow for its grains, so they start again from other places");
                let plan = Plan::new(&state, goal.conditions(), route.dashpots);
                run = pool.install(|| Run::start(&mut stepper, plan, run_state, state, outputs))?;
            } else if let Finding::Reached(certified) = finding {
                let Certified { mut record, summary } = *certified;
                if let Some(view) = view {
                    view.show(&record.packing, &progress, true, watcher);
                }
                record.origin = Origin { backend: backend.to_string(), steps: progress.steps, ..Origin::default() };
                return Ok(Packed {
                    adapter,
                    resumed_from_step,
                    ..Packed::unsaved(record, summary, backend, progress.steps)
                });
            }
            if let Some(view) = view.as_mut().filter(|view| view.is_due(progress.steps)) {
                let state = pool.install(|| run.stepper.snapshot())?;
                view.show(&frame.units.restore(state.packing), &progress, false, watcher);
            }
            if progress.steps >= *max_steps {
                return Err(at_step_cap(progress, plan.conditions.target.is_some()));
            }
            let has_written = outputs.checkpoints.as_mut().is_some_and(|writer| writer.write_if_due(watcher));
            if let Some(view) = view.as_ref().filter(|_| has_written) {
                view.store(watcher);
            }
        }
        Err(Error::Cancelled { steps: run.stepper.steps() })
    }
}

pub(super) fn at_step_cap(
    Progress { phase, steps, pressure_ratio, residual, .. }: Progress,
    has_target: bool,
) -> Error {
    let pressure =
        if has_target { format!("{pressure_ratio:.4} times the target pressure and ") } else { String::new() };
    let reason =
        format!("the step cap came in phase `{phase}`, at {pressure}a residual of {residual:.1e}; raise `max_steps`");
    Error::NotConverged { steps, reason }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_result_too_large_for_its_format_replaces_no_other_file() {
        let folder = tempfile::tempdir().unwrap();
        let [result, twin, numbered] = ["a.mat", "a.npz", "a_1.npz"].map(|name| folder.path().join(name));
        assert_eq!(super::overflow_path(&result), twin);
        std::fs::write(&twin, "the user's").unwrap();
        assert_eq!(super::overflow_path(&result), numbered);
    }
}
