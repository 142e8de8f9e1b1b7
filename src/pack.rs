//! The main job: check the settings, choose an engine, run, certify and save.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::analysis::verify::verify;
use crate::config::Config;
use crate::engine::{EngineRequest, Opened};
use crate::error::{Error, Result, bad_input};
use crate::files::load;
use crate::io::{ReadOptions, atomic, beside, mat, text};
use crate::job::{Job, Packed, warn_if_raised};
use crate::protocol::{Event, Observer, Plan, Protocol, Schedule, Watcher};
use crate::record::Record;
use crate::recorder::Recorder;
use crate::space::AXIS_NAMES;
use crate::tile::tile;
use crate::vibration::{VibrationOptions, Vibrations};

/// In reduced units. Just below that of Hertz grains at P = 1e-4, which take about a million steps.
const SLOW_FRICTIONAL_PRESSURE: f64 = 2e-7;

/// Makes the packing and saves it as `config.out/config.file_name()`, unless that file already holds it.
///
/// `watcher` hears of progress on the calling thread, and stops the run by returning [`ControlFlow::Break`].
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
    let tolerance = config.check()?;
    let path = config.out.join(config.file_name());
    let mut packed = if path.is_file() && !config.force {
        existing(&path, config, tolerance)?
    } else {
        let engine = open_engine(config)?;
        atomic::require_writable(&path)?;
        let mut recorder = Recorder::new(config, &path);
        let outcome = run(config, tolerance, engine, Some(&mut recorder), &mut watcher)
            .and_then(|packed| mat::write(&path, &packed.record).map(|()| packed));
        let closed = recorder.close();
        outcome.and_then(|packed| closed.map(|()| packed))?
    };
    let sidecar = save_sidecar(config, &path, &packed, &mut watcher)?;
    let tiling = config.tile.as_deref().map(|counts| save_tiling(counts, &path, &packed, &mut watcher)).transpose()?;
    if config.force {
        warn_of_other_tilings(&path, tiling.as_ref().map(|(path, _)| path.as_path()), &mut watcher);
    }
    if config.eig {
        save_modes(config, &path, &packed.record, &mut watcher)?;
        tiling.iter().try_for_each(|(path, tiled)| save_modes(config, path, tiled, &mut watcher))?;
    }
    packed.other_files.extend(sidecar.into_iter().chain(tiling.map(|(path, _)| path)));
    packed.file = Some(path);
    Ok(packed)
}

/// Makes the packing as [`pack`] does, but in memory: no file is read or written.
///
/// ```
/// let mut config = grainpack::Config::default();
/// config.dim = 3;
/// let packed = grainpack::jam(&config, |_| std::ops::ControlFlow::Continue(()))?;
/// assert!(packed.summary.z_backbone > 5.9);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn jam(config: &Config, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
    let tolerance = config.check()?;
    run(config, tolerance, open_engine(config)?, None, &mut watcher)
}

fn open_engine(config: &Config) -> Result<Opened> {
    let Config { backend, threads, n: grains, dim, .. } = *config;
    let (adapter, friction) = (config.adapter.as_deref(), config.is_frictional());
    EngineRequest { backend, adapter, threads, grains, dim, friction }.open()
}

fn run(
    config: &Config,
    tolerance: f64,
    engine: Opened,
    observer: Option<&mut dyn Observer>,
    watcher: &mut Watcher,
) -> Result<Packed> {
    if config.tol.is_none() {
        warn_if_raised(tolerance, config.is_frictional(), watcher);
    }
    let (units, protocol, target) = (config.units(), config.chosen_protocol(), config.target());
    let start = config.recipe().start(protocol);
    let plan = Plan {
        normal_dashpot: config.gamma_normal * units.time() / 2.0,
        tangential_dashpot: config.gamma_tangential * units.time() / 2.0,
        ..Plan::new(&start.packing, Some(units.reduced_target(target)), Some(tolerance))
    };
    if config.is_frictional() && plan.virial_pressure() < SLOW_FRICTIONAL_PRESSURE {
        let warning = "frictional grains creep at so low a pressure, and may take more steps than the cap allows; if so, \
                       raise the pressure or `--max-steps`";
        let _ = watcher(Event::Warning(warning.into()));
    }
    let schedule = match protocol {
        Protocol::Quench => Schedule::quench(&plan, config.descent),
        Protocol::Verlet => Schedule::verlet(&plan, &start),
    };
    let job = Job { units, target: Some(target), plan, schedule, start, max_steps: config.max_steps };
    let mut packed = job.run(engine, observer, watcher)?;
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
    let stored = Config::of_record(&record).ok_or_else(|| refuse("`pack` did not make it".into()))?;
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

fn save_sidecar(config: &Config, result: &Path, packed: &Packed, watcher: &mut Watcher) -> Result<Option<PathBuf>> {
    if !config.is_frictional() {
        if config.save_friction_state {
            let _ = watcher(Event::Warning("a frictionless packing has no friction state to save".into()));
        }
        return Ok(None);
    }
    let path = beside(result, "_FricState.mat");
    // One that is already there would be out of date after a new run.
    let is_due = if path.exists() { !packed.skipped } else { config.save_friction_state };
    if is_due {
        mat::write_sidecar(&path, &packed.record, [config.gamma_normal, config.gamma_tangential])?;
    }
    Ok(config.save_friction_state.then_some(path))
}

fn save_tiling(counts: &[usize], result: &Path, packed: &Packed, watcher: &mut Watcher) -> Result<(PathBuf, Record)> {
    let tiled = tile(&packed.record, counts)?;
    if let Some(raised) = tiled.tolerance.filter(|&own| Some(own) > packed.record.tolerance) {
        warn_if_raised(raised, tiled.packing.model.friction.is_some(), watcher);
    }
    let axes = counts.iter().zip(AXIS_NAMES).take(tiled.packing.space.dim);
    let label: String = axes.map(|(count, name)| format!("{}{count}", name.to_ascii_uppercase())).collect();
    let path = beside(result, &format!("_Tiled{label}.mat"));
    if !load(&path, &ReadOptions::default()).is_ok_and(|found| found.record == tiled) {
        mat::write(&path, &tiled)?;
    }
    Ok((path, tiled))
}

fn warn_of_other_tilings(result: &Path, current: Option<&Path>, watcher: &mut Watcher) {
    let start = beside(result, "_Tiled").to_string_lossy().into_owned();
    let siblings = result.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    for path in siblings.map(|entry| entry.path()) {
        if path.to_string_lossy().starts_with(&start) && Some(path.as_path()) != current {
            let _ = watcher(Event::Warning(format!("{} tiles the packing that was just replaced", path.display())));
        }
    }
}

/// Adds the modes to a saved packing that lacks them. If that fails or is interrupted, the packing is still there.
fn save_modes(config: &Config, path: &Path, record: &Record, watcher: &mut Watcher) -> Result<()> {
    let unstressed = config.unstressed;
    if mat::stored_prestress(std::io::BufReader::new(text::open(path)?))? == Some(!unstressed) {
        return Ok(());
    }
    let vibrations = Vibrations::new(record, &VibrationOptions { unstressed, ..Default::default() })?;
    let solver = crate::linear::dense::Solver::BUILT_IN.name();
    let notice = Event::Notice(format!("solving for {} modes with {solver}", vibrations.masses().len()));
    if vibrations.warnings().iter().cloned().map(Event::Warning).chain([notice]).try_for_each(watcher).is_break() {
        return Err(Error::Cancelled { steps: record.origin.steps });
    }
    mat::write_with_modes(path, record, vibrations.hessian_eigenpairs()?, !unstressed)
}
