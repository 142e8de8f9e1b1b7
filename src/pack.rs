//! The main job: check the settings, choose an engine, run, certify and save.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::analysis::balance::{Summary, pressure_band, standard_tolerance};
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::config::Config;
use crate::engine::{Backend, EngineRequest, Opened};
use crate::error::{Error, Result, bad_input, require};
use crate::io::{atomic, mat};
use crate::network::Network;
use crate::packing::Packing;
use crate::protocol::{Event, Plan, Protocol, Run, Schedule, Watcher};
use crate::record::{Origin, Record};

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
    /// Whether it was found on disk instead of being made.
    pub skipped: bool,
    /// The engine that made it.
    pub backend: Backend,
    /// The steps that this call took, each of which computes the forces on all grains once.
    pub steps: u64,
}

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
        let packed = run(config, tolerance, engine, &mut watcher)?;
        mat::write(&path, &packed.record)?;
        packed
    };
    let sidecar_path = with_suffix(&path, "_FricState");
    // A sidecar that is already there would be out of date after a new run.
    let sidecar_due = if sidecar_path.exists() { !packed.skipped } else { config.save_friction_state };
    if config.is_frictional() && sidecar_due {
        let Config { mass, mass_by_volume, gamma_normal, gamma_tangential, .. } = *config;
        let settings = mat::Sidecar { mass, mass_by_volume, gamma_normal, gamma_tangential };
        mat::write_sidecar(&sidecar_path, &packed.record.packing, &settings)?;
    } else if config.save_friction_state && !config.is_frictional() {
        let _ = watcher(Event::Warning("a frictionless packing has no friction state to save".into()));
    }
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
    run(config, tolerance, open_engine(config)?, &mut watcher)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("{suffix}.mat"));
    path.with_file_name(name)
}

fn open_engine(config: &Config) -> Result<Opened> {
    let Config { backend, threads, n: grains, dim, .. } = *config;
    let (adapter, friction) = (config.adapter.as_deref(), config.is_frictional());
    EngineRequest { backend, adapter, threads, grains, dim, friction }.open()
}

fn run(config: &Config, tolerance: f64, mut engine: Opened, watcher: &mut Watcher) -> Result<Packed> {
    let raised = config.tol.is_none() && tolerance > standard_tolerance(config.is_frictional());
    let warning = raised.then(|| {
        Event::Warning(format!("f64 coordinates limit the balance here, so the tolerance is raised to {tolerance:.2e}"))
    });
    if [Event::Notice(engine.description)].into_iter().chain(warning).try_for_each(&mut *watcher).is_break() {
        return Err(Error::Cancelled { steps: 0 });
    }
    let (units, protocol) = (config.units(), config.chosen_protocol());
    let start = config.recipe().start(protocol);
    let plan = Plan {
        model: units.reduced_model(),
        target: units.reduced_target(config.target()),
        tolerance,
        free_axes: std::array::from_fn(|axis| axis < config.dim),
        normal_dashpot: config.gamma_normal * units.time() / 2.0,
        tangential_dashpot: config.gamma_tangential * units.time() / 2.0,
    };
    let schedule = match protocol {
        Protocol::Quench => Schedule::quench(&plan, config.descent),
        Protocol::Verlet => Schedule::verlet(&plan, &start),
    };
    let test = |reduced: Packing| {
        let mut packing = units.restore(reduced);
        if config.is_frictional() {
            packing.springs = Network::of(&packing)?.admissible_springs();
        }
        let min_contacts = Some(load_bearing_min_contacts(&packing));
        let record =
            Record { target: Some(config.target()), tolerance: Some(tolerance), min_contacts, ..packing.into() };
        Ok(certify(&record, tolerance)?.map(|summary| (record, summary)))
    };
    let run = Run { stepper: &mut engine.stepper, pool: &engine.pool, plan, schedule, max_steps: config.max_steps };
    let (mut record, summary) = run.finish(start, test, watcher)?;
    let (backend, steps) = (engine.backend, engine.stepper.steps());
    record.origin = Origin { config: config.portable(backend).to_ron()?, backend: backend.to_string(), steps };
    Ok(Packed { record, summary, file: None, skipped: false, backend, steps })
}

/// The frozen-box test, on the very numbers that are saved.
fn certify(record: &Record, tolerance: f64) -> Result<Option<Summary>> {
    let examined = record.examine()?;
    require!(
        !examined.network.has_double_contact(),
        "the jammed box is too small for its grains: a pair touches on both sides; use more grains or another seed"
    );
    let summary = examined.summary;
    let band = pressure_band(record.packing.model.friction.is_some());
    let on_target =
        |target: crate::Target| (target.ratio(summary.pressure, summary.virial_pressure) - 1.0).abs() <= band;
    Ok((summary.is_balanced(tolerance) && record.target.is_none_or(on_target)).then_some(summary))
}

/// The packing in the file, if it is the one asked for.
fn existing(path: &Path, config: &Config, tolerance: f64) -> Result<Packed> {
    let refuse = |reason: String| {
        bad_input!("{} exists, but {reason}; use `--force` to replace it, or another `--out`", path.display())
    };
    let unreadable = |error: Error| match error {
        Error::Input(cause) => refuse(format!("is no finished packing of grainpack's ({cause})")),
        other => other,
    };
    let record = mat::read(path).map_err(unreadable)?;
    let stored = Config::from_ron(&record.origin.config).map_err(unreadable)?;
    let differences = config.differences_from(&stored);
    if !differences.is_empty() {
        return Err(refuse(format!("with other parameters: {}", differences.join(", "))));
    }
    let summary = (certify(&record, tolerance).map_err(unreadable)?)
        .ok_or_else(|| refuse(format!("is not balanced to tol = {tolerance:.2e} at its target pressure")))?;
    Ok(Packed { record, summary, file: None, skipped: true, backend: stored.backend, steps: 0 })
}
