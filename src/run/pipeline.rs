//! The one way from a checked request to a result: resume or start, step until the goal certifies, and save.

use std::path::{Path, PathBuf};

use super::checkpoint::{CheckpointWriter, Identity};
use super::driver::{Audience, Balancing, Driver, Ending};
use super::live::LiveView;
use super::logs::Logs;
use super::outputs::Outputs;
use super::packed::Packed;
use crate::engine::{Opened, State};
use crate::error::{Error, Result, bad_input, problem};
use crate::event::{Event, Watcher, warn};
use crate::io;
use crate::io::replace::{Claim, require_replaceable};
use crate::message::{Key, message};
use crate::model::packing::Packing;
use crate::model::record::{Origin, Target, Traits};
use crate::protocol::start::Recipe;
use crate::protocol::{Balance, Certified, Finding, Goal, Margins, Plan, Protocol, Route, RunSpec, RunState, Start};
use crate::structure::order::doubts_about_glass;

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
        return reach_goal(spec, label, engine, None, &mut Audience::of(watcher));
    };
    let max_steps = spec.max_steps;
    let checkpoints = CheckpointWriter::new(path, identity, checkpoint_seconds)?;
    let checkpoint_path = checkpoints.path.clone();
    let checkpoint = checkpoints.find_own(spec.frame.units.reduced_model(), force, watcher)?;
    let mut outputs = Outputs { checkpoints: Some(checkpoints), logs };
    let resumed = outputs.take_up(checkpoint, watcher)?;
    let mut audience = Audience { watcher, outputs, view };
    let outcome = reach_goal(spec, label, engine, resumed, &mut audience);

    let Audience { outputs, view, watcher } = audience;
    let saved = outcome.and_then(|packed| save(packed, path, watcher));
    let closed = outputs.close(saved, max_steps, watcher);
    let pictures = view.map(|view| view.close(closed.is_ok(), checkpoint_path.is_file(), watcher));
    closed.map(|packed| Packed { other_files: pictures.unwrap_or_default(), ..packed })
}

fn save(packed: Packed, path: &Path, watcher: &mut Watcher) -> Result<Packed> {
    let Packing { space, springs, .. } = &packed.record.packing;
    let mut path = path.to_owned();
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

fn reach_goal(
    spec: RunSpec,
    label: Label,
    engine: Opened,
    resumed: Option<(RunState, State)>,
    audience: &mut Audience,
) -> Result<Packed> {
    let RunSpec { start, route, frame, balance, margins, max_steps } = spec;
    let description = engine.description.clone();
    let mut driver = Driver::new(engine, frame);
    let goal = margins.as_ref().and_then(Margins::goal).unwrap_or(&balance);
    let (recipe, finding) = match &start {
        Start::Given(packing) => (None, driver.on_threads(|_| goal.certify(Packing::clone(packing)))?),
        Start::Drawn(recipe) => (Some(Recipe::clone(recipe)), Finding::NotYet),
    };
    let mut packed = match finding {
        Finding::Reached(certified) => Packed::unsaved(certified.record, certified.summary, driver.backend, 0),
        Finding::TooNarrow => {
            return Err(bad_input!(
                "the box is too small for its grains: a contact spans half of it",
                "use more grains"
            ));
        }
        Finding::NotYet => {
            let (run_state, state) = match resumed {
                Some((run_state, mut state)) => {
                    state.packing.makeup = start.makeup(&balance.units);
                    drop(start);
                    (run_state, state)
                }
                None => {
                    let (run_state, state, warning) = start.begin(route, &balance);
                    warning.into_iter().for_each(|warning| warn(audience.watcher, warning));
                    (run_state, state)
                }
            };
            let margins = if run_state.stepping.steps > 0 { margins.map(Margins::resumed) } else { margins };
            let run = Run { driver, recipe, route, balance, margins, max_steps };
            run.announce(&run_state, &state, description, audience)?;
            run.finish(run_state, state, audience)?
        }
    };
    packed.record = packed.record.with_traits(label.traits);
    packed.record.weigh();
    packed.record.origin.config = label.config;
    if packed.summary.packing_fraction > 1.0 && matches!(balance.target, Some(Target::Pressure(_))) {
        let doubt = "the grains overlap so deeply that their volume exceeds the box's; ";
        warn(
            audience.watcher,
            message!(doubt, Key("pressure"), " is about their overlap, so give a small share of their size"),
        );
    }
    if route.protocol == Protocol::Swap {
        doubts_about_glass(&packed.record.packing)?.into_iter().for_each(|doubt| warn(audience.watcher, doubt));
    }
    if packed.record.is_unjammed {
        warn(audience.watcher, "this packing fraction is below jamming, so the result is unjammed: no grains overlap");
    }
    Ok(packed)
}

/// A [`RunSpec`] once it has started.
struct Run {
    driver: Driver,
    /// `None` for a state that was given.
    recipe: Option<Recipe>,
    route: Route,
    balance: Balance,
    margins: Option<Margins>,
    max_steps: u64,
}

impl Run {
    /// From the state itself, since a checkpoint's masses are those of the release that started it.
    fn plan(&self, state: &State) -> Plan {
        Plan::new(state, self.balance.conditions(), self.route)
    }

    fn announce(&self, run_state: &RunState, state: &State, engine: String, audience: &mut Audience) -> Result<()> {
        let Audience { watcher, view, .. } = audience;
        let steps = run_state.stepping.steps;
        if let Some(view) = view {
            view.resume(steps, watcher);
        }
        if steps >= self.max_steps {
            let reason =
                problem!("the checkpoint already stands at the step cap", message!("raise ", Key("max_steps")));
            return Err(Error::NotConverged { steps, reason });
        }
        run_state.schedule.substitutes(&self.plan(state)).into_iter().for_each(|warning| warn(watcher, warning));
        if watcher(Event::Notice(engine.into())).is_break() { Err(Error::Cancelled { steps }) } else { Ok(()) }
    }

    fn finish(mut self, run_state: RunState, state: State, audience: &mut Audience) -> Result<Packed> {
        let resumed_from_step = run_state.stepping.steps;
        let mut restarts = run_state.restarts;
        let mut ending = self.balance_from(run_state, state, audience)?;
        while let (None, Some(recipe)) = (&ending.certified, &self.recipe)
            && restarts < MOST_RESTARTS
        {
            let steps = ending.progress.steps;
            if steps >= self.max_steps {
                let cause = "the box has ended too narrow for its grains, and no steps are left to start again";
                return Err(Error::NotConverged {
                    steps,
                    reason: problem!(cause, message!("raise ", Key("max_steps"))),
                });
            }
            warn(
                audience.watcher,
                "the box has ended too narrow for its grains, so they start again from other places",
            );
            restarts += 1;
            let (mut run_state, state, _) =
                Start::Drawn(recipe.redrawn(restarts).into()).begin(self.route, &self.balance);
            run_state.restarts = restarts;
            run_state.stepping.steps = steps;
            ending = self.balance_from(run_state, state, audience)?;
        }
        let progress = ending.progress;
        let Certified { mut record, summary } = ending.require_certified()?;
        if let Some(view) = &mut audience.view {
            view.show(&record.packing, &progress, true, audience.watcher);
        }
        let Driver { backend, adapter, .. } = self.driver;
        record.origin = Origin { backend: backend.to_string(), steps: progress.steps, ..Origin::default() };
        Ok(Packed { adapter, resumed_from_step, ..Packed::unsaved(record, summary, backend, progress.steps) })
    }

    fn balance_from(&mut self, run_state: RunState, mut state: State, audience: &mut Audience) -> Result<Ending> {
        let plan = self.plan(&state);
        audience.outputs.remember(run_state.clone(), &state);
        let RunState { stepping, schedule, failed_tests, restarts } = run_state;
        state.packing.model = plan.model;
        state.forcing.extra_gravity = schedule.extra_gravity(&plan);
        self.driver.load(stepping, state)?;
        let balancing = Balancing {
            margins: self.margins.as_mut(),
            failed_tests,
            restarts,
            stays_loaded: false,
            ..Balancing::new(plan, schedule, &self.balance, self.max_steps)
        };
        self.driver.balance(balancing, audience)
    }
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
