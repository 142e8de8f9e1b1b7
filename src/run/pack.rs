//! The main job: check the settings, choose an engine, run, certify and save.

use std::ops::ControlFlow;
use std::path::Path;

use crate::analysis::verify::verify;
use crate::config::Config;
use crate::engine::{Backend, EngineRequest, Motion, Opened, State};
use crate::error::{Error, Result, bad_input, require};
use crate::event::{Event, Watcher};
use crate::io::load::load;
use crate::io::lock::Claim;
use crate::io::{ReadOptions, mat};
use crate::protocol::start::{Recipe, suit_speeds};
use crate::protocol::surrogate::raise_light_masses;
use crate::protocol::{Plan, Position, Protocol, Schedule};
use crate::run::checkpoint::{Checkpoint, Keeper};
use crate::run::companions;
use crate::run::job::{GivenLengths, Goal, Job, Packed, warn_if_raised};
use crate::run::live::LiveView;
use crate::run::logs::Recorder;
use crate::run::outputs::Journal;

/// Makes the packing and saves it as `config.out/config.file_name()`, unless that file already holds it.
///
/// `watcher` hears of progress on the calling thread, and stops the run by returning [`ControlFlow::Break`]. A run that
/// stops early leaves a checkpoint beside the result's name, from which the same call resumes, to the same bits.
///
/// ```
/// use std::ops::ControlFlow;
/// # let folder = tempfile::tempdir().unwrap();
/// let mut config = grainpack::Config::default();
/// config.out = folder.path().into();
/// let packed = grainpack::pack(&config, |_| ControlFlow::Continue(()))?;
/// assert!(packed.summary.force_residual <= 1e-8);
/// assert!(grainpack::pack(&config, |_| ControlFlow::Continue(()))?.skipped);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn pack(config: &Config, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
    let config = &*config.resolved()?;
    let (recipe, tolerance) = config.check()?;
    let path = config.path();
    let is_made = || path.is_file() && !config.force;
    let _claim;
    let mut packed = if is_made() {
        existing(&path, config, tolerance)?
    } else {
        let engine = open_engine(config)?;
        _claim = Claim::wait_for(&path, &mut watcher)?;
        // Another process may have made it while this one waited.
        if is_made() {
            existing(&path, config, tolerance)?
        } else {
            make(config, (recipe, tolerance), engine, &path, &mut watcher)?
        }
    };
    if packed.skipped && (config.plot || config.animation || config.thermo.interval + config.trajectory.interval > 0) {
        let _ = watcher(Event::Notice(
            "the packing exists, so there is no run to show or log; `--force` repeats it".into(),
        ));
    }
    packed.other_files.extend(companions::save(config, &path, &packed, &mut watcher)?);
    packed.file = Some(path);
    Ok(packed)
}

/// Makes the packing as [`pack`] does, but in memory. It writes no file, so the settings that ask for one are idle.
///
/// ```
/// let mut config = grainpack::Config::default();
/// config.dim = 3;
/// let packed = grainpack::jam(&config, |_| std::ops::ControlFlow::Continue(()))?;
/// assert!(packed.summary.z_backbone > 5.9);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn jam(config: &Config, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
    let config = &*config.resolved()?;
    let (recipe, tolerance) = config.check()?;
    let engine = open_engine(config)?;
    warn_of_settings(config, tolerance, &mut watcher);
    let job = job(config, tolerance, start(config, tolerance, recipe, &mut watcher));
    let packed = job.run(engine, &mut Journal::default(), None, &mut watcher)?;
    labelled(packed, config)
}

fn open_engine(config: &Config) -> Result<Opened> {
    let Config { backend, threads, n: grains, dim, .. } = *config;
    let (adapter, friction) = (config.adapter.as_deref(), config.is_frictional());
    EngineRequest { backend, adapter, threads, grains, dim, friction }.open()
}

/// Runs from the checkpoint or from the start, and saves the result.
pub(crate) fn make(
    config: &Config,
    (recipe, tolerance): (Recipe, f64),
    engine: Opened,
    path: &Path,
    watcher: &mut Watcher,
) -> Result<Packed> {
    warn_of_settings(config, tolerance, watcher);
    let keeper = Keeper::new(path, config.portable(Backend::Auto).to_ron()?, config.checkpoint_seconds);
    let checkpoint_path = keeper.path.clone();
    let found = keeper.find(recipe.model, watcher)?.map_or(Ok(None), |found| if_own(found, config, &keeper.path))?;
    let recorder = Recorder::new(config, path);
    if let (Some(warning), None) = (recorder.warning(), &found) {
        let _ = watcher(Event::Warning(warning));
    }
    let mut journal = Journal { keeper: Some(keeper), recorder: Some(recorder) };
    let start = match found {
        Some(checkpoint) => journal.resume(checkpoint, watcher)?,
        None => start(config, tolerance, recipe, watcher),
    };
    let mut view = LiveView::new(config, path, &config.identity().to_ron()?);
    view.iter_mut().for_each(|view| view.resume(start.0.pace.steps, watcher));
    let outcome = (job(config, tolerance, start).run(engine, &mut journal, view.as_mut(), watcher))
        .and_then(|packed| labelled(packed, config))
        .and_then(|packed| mat::write(path, &packed.record).map(|()| packed));
    let outcome = journal.close(outcome, config.max_steps, watcher);
    let pictures = view.map(|view| view.close(outcome.is_ok(), checkpoint_path.is_file(), watcher));
    outcome.map(|packed| Packed { other_files: pictures.into_iter().flatten().collect(), ..packed })
}

/// The checkpoint if it is this run's. Another's is given up only under `force`.
fn if_own(checkpoint: Checkpoint, config: &Config, path: &Path) -> Result<Option<Checkpoint>> {
    let differences = match Config::from_ron(&checkpoint.identity) {
        Ok(stored) => config.differences_from(&stored).join(", "),
        Err(_) => "`relax` or a later grainpack started it".into(),
    };
    require!(
        differences.is_empty() || config.force,
        "{} holds a run with other parameters: {differences}; use `--force` to replace it, or another `--out`",
        path.display()
    );
    Ok(differences.is_empty().then_some(checkpoint))
}

fn warn_of_settings(config: &Config, tolerance: f64, watcher: &mut Watcher) {
    if config.tol.is_none() {
        warn_if_raised(tolerance, config.is_frictional(), watcher);
    }
    for setting in config.idle_dynamics() {
        let _ = watcher(Event::Warning(format!("{setting} has no effect with this friction and protocol")));
    }
}

fn plan(config: &Config, tolerance: f64, state: &State) -> Plan {
    let units = config.units();
    let gamma_tangential = if config.is_frictional() { config.gamma_tangential } else { 0.0 };
    let mut plan = Plan::new(state, Some(units.reduced_target(config.target())), Some(tolerance));
    (plan.free_axes, plan.independent_sides) = (config.shape().free_axes, config.independent_sides);
    (plan.dashpots.normal, plan.dashpots.tangential) =
        (units.reduced_dashpot(config.gamma_normal), units.reduced_dashpot(gamma_tangential));
    plan
}

fn start(config: &Config, tolerance: f64, recipe: Recipe, watcher: &mut Watcher) -> (Position, State) {
    let mut state = recipe.start(config.chosen_protocol());
    if config.chosen_protocol() == Protocol::Verlet
        && let Some(warning) = raise_light_masses(&mut state)
    {
        let _ = watcher(Event::Warning(warning));
    }
    let plan = plan(config, tolerance, &state);
    let schedule = match config.chosen_protocol() {
        Protocol::Quench => Schedule::quench(&plan, config.descent),
        Protocol::Verlet => Schedule::verlet(&plan),
    };
    if let Motion::Verlet(dynamics) = schedule.motion() {
        suit_speeds(&mut state, dynamics.time_step);
    }
    (schedule.into(), state)
}

fn job(config: &Config, tolerance: f64, start: (Position, State)) -> Job {
    let sides = config.fixed_sides.by_axis();
    let goal = Goal {
        target: Some(config.target()),
        tolerance: Some(tolerance),
        fixed_axes: sides.map(|side| side.is_some()),
        independent_sides: config.independent_sides,
    };
    let radii = config.diameters.as_ref().map(|diameters| diameters.iter().map(|diameter| diameter / 2.0).collect());
    let (given, plan) = (GivenLengths { sides, radii }, plan(config, tolerance, &start.1));
    Job { units: config.units(), goal, given, plan, start, max_steps: config.max_steps }
}

fn labelled(mut packed: Packed, config: &Config) -> Result<Packed> {
    (packed.record.mass, packed.record.mass_by_volume) = (config.mass, config.mass_by_volume);
    packed.record.origin.config = config.portable(packed.backend).to_ron()?;
    Ok(packed)
}

/// The packing in the file, if it is the one asked for.
fn existing(path: &Path, config: &Config, tolerance: f64) -> Result<Packed> {
    let refuse = |reason: String| {
        bad_input!("{} exists, but {reason}; use `--force` to replace it, or another `--out`", path.display())
    };
    let unreadable = |error: Error| match error {
        Error::Input(cause) => refuse(format!("cannot be read ({cause})")),
        other => other,
    };
    let record = load(path, &ReadOptions::default()).map_err(unreadable)?.record;
    let unknown = if record.origin.config.is_empty() { "`pack` did not make it" } else { "a later grainpack made it" };
    let stored = Config::from_ron(&record.origin.config).map_err(|_| refuse(unknown.into()))?;
    let differences = config.differences_from(&stored);
    if !differences.is_empty() {
        return Err(refuse(format!("with other parameters: {}", differences.join(", "))));
    }
    let verdict = verify(&record, Some(tolerance))?;
    if !verdict.failures.is_empty() {
        return Err(refuse(verdict.failures.join(" and ")));
    }
    Ok(Packed { skipped: true, ..Packed::unsaved(record, verdict.summary, stored.backend, 0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_gpu_leaves_a_checkpoint_that_ends_in_the_same_bits() {
        for friction in [0.0, 0.5] {
            let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
            let [whole, broken] = folders.each_ref().map(|folder| Config {
                n: 40,
                pressure: Some(0.01),
                friction,
                backend: Backend::Gpu,
                out: folder.path().into(),
                ..Config::default()
            });
            let (engine, lose) = crate::engine::losable(40);
            let outcome = make(&broken, broken.check().unwrap(), engine, &broken.path(), &mut |event| {
                if matches!(event, Event::Progress(progress) if progress.steps == 300) {
                    lose();
                }
                ControlFlow::Continue(())
            });
            assert!(matches!(outcome, Err(Error::Device(_))) && !broken.path().exists());
            let [resumed, fresh] = [&broken, &whole].map(|config| pack(config, |_| ControlFlow::Continue(())).unwrap());
            assert_eq!((resumed.resumed_from_step, fresh.resumed_from_step), (200, 0));
            assert!(resumed.record == fresh.record);
        }
    }
}
