//! The main job: check the settings, choose an engine, run, certify and save.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::checkpoint::Identity;
use super::companions;
use super::earlier::protocol_on_disk;
use super::fallback::run_or_fall_back;
use super::live::LiveView;
use super::logs::Logs;
use super::packed::Packed;
use super::pipeline::{self, Destination, Label};
use crate::analysis::verify::verify;
use crate::config::{Config, Setup};
use crate::engine::Opened;
use crate::error::{Error, Result, bad_input};
use crate::event::{Event, Watcher, notify, warn};
use crate::io::load::load;
use crate::io::lock::FileLock;
use crate::io::{ReadOptions, require_format_holds};
use crate::message::{Key, message};
use crate::protocol::Protocol;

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
    config.require_format_holds()?;
    let mut setup = config.setup()?;
    if !config.force && protocol_on_disk(&setup.config) == Some(Protocol::Quench) {
        notify(&mut watcher, message!("the run on disk is a quench, so it stays one; ", Key("force"), " replaces it"));
        setup = Config { protocol: Some(Protocol::Quench), ..config.clone() }.setup()?;
    }
    let config = setup.config.clone();
    let tolerance = setup.tolerance;
    let path = overflowed(&config, tolerance).unwrap_or_else(|| config.path());
    companions::require_room_for(&config, &path)?;
    let is_made = || path.is_file() && !config.force;
    let _lock;
    let mut packed = if is_made() {
        existing(&path, &config, tolerance, &mut watcher)?
    } else {
        let engine = setup.engine.open()?;
        _lock = FileLock::wait_for(&path, &mut watcher)?;
        // Another process may have made it while this one waited.
        if is_made() {
            existing(&path, &config, tolerance, &mut watcher)?
        } else {
            make_on_either(setup, engine, Some(&path), &mut watcher)?
        }
    };
    if packed.skipped && (config.plot || config.animation || config.thermo.interval + config.trajectory.interval > 0) {
        notify(
            &mut watcher,
            message!("the packing exists, so there is no run to show or log; ", Key("force"), " repeats it"),
        );
    }
    let file = packed.file.get_or_insert(path).clone();
    packed.other_files.extend(companions::save(&config, &file, &packed, &mut watcher)?);
    Ok(packed)
}

/// Makes the packing as [`pack`] does, but in memory. It writes no file, so the settings that ask for one are unused.
///
/// ```
/// let mut config = grainpack::Config::default();
/// config.dim = 3;
/// let packed = grainpack::jam(&config, |_| std::ops::ControlFlow::Continue(()))?;
/// assert!(packed.summary.z_backbone > 5.9);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn jam(config: &Config, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
    let setup = config.setup()?;
    let engine = setup.engine.open()?;
    make_on_either(setup, engine, None, &mut watcher)
}

fn make_on_either(setup: Setup, engine: Opened, path: Option<&Path>, watcher: &mut Watcher) -> Result<Packed> {
    if let Some(wanted) = setup.config.void_ratio {
        // Each compaction opens its own.
        drop(engine);
        return super::void_ratio::prepare(setup, wanted, path, watcher);
    }
    let config = setup.config.clone();
    let request = setup.engine.clone();
    let renew = || config.setup().map(|setup| Setup { warnings: Vec::new(), ..setup });
    run_or_fall_back((setup, renew), (engine, &request), watcher, |setup, engine, watcher| {
        make(setup, engine, path, watcher)
    })
}

pub(super) fn make(setup: Setup, engine: Opened, path: Option<&Path>, watcher: &mut Watcher) -> Result<Packed> {
    let Setup { config, spec, warnings, .. } = setup;
    warnings.into_iter().for_each(|warning| warn(watcher, warning));
    let label = Label { traits: config.traits(), config: config.portable(engine.backend).to_ron()? };
    let Some(path) = path else { return pipeline::run(spec, label, engine, None, watcher) };
    let destination = Destination {
        path,
        force: config.force,
        checkpoint_seconds: config.checkpoint_seconds,
        logs: Some(Logs::new(&config, spec.frame.units, path)),
        view: LiveView::new(&config, path)?,
        identity: Identity::Settings(config.into()),
    };
    pipeline::run(spec, label, engine, Some(destination), watcher)
}

/// The `.npz` to which this packing has gone, because it had more contacts than a `.mat` file holds.
fn overflowed(config: &Config, tolerance: Option<f64>) -> Option<PathBuf> {
    let twin = Some(config.path().with_extension("npz")).filter(|twin| twin.is_file() && !config.path().is_file())?;
    let packing = existing(&twin, config, tolerance, &mut |_| ControlFlow::Continue(())).ok()?.record.packing;
    require_format_holds(&config.path(), packing.len(), config.dim, packing.springs.len()).is_err().then_some(twin)
}

/// The packing in the file, if it is the one asked for.
fn existing(path: &Path, config: &Config, tolerance: Option<f64>, watcher: &mut Watcher) -> Result<Packed> {
    let refuse = |reason: String| {
        bad_input!(
            format!("{} exists, but {reason}", path.display()),
            message!("use ", Key("force"), " to replace it, or another ", Key("out"))
        )
    };
    let unreadable = |error: Error| match error {
        Error::Input(problem) => refuse(format!("cannot be read ({})", problem.cause())),
        other => other,
    };
    let record = load(path, &ReadOptions::default()).map_err(unreadable)?.record;
    let unknown = if record.origin.config.is_empty() { "`pack` did not make it" } else { "a later grainpack made it" };
    let stored = Config::from_ron(&record.origin.config).map_err(|_| refuse(unknown.into()))?;
    let differences = config.differences_from(&stored);
    if !differences.is_empty() {
        return Err(refuse(format!("with other parameters: {}", differences.join(", "))));
    }
    // Releases estimate the rounding of the coordinates differently, and the default tolerance with it.
    let stored_default = record.tolerance.filter(|_| config.tol.is_none() && stored.tol.is_none());
    let verdict = verify(&record, tolerance.map(|own| own.max(stored_default.unwrap_or_default())))?;
    if !verdict.failures.is_empty() {
        return Err(refuse(verdict.failures.join(" and ")));
    }
    let [made_with, asked] = [record.packing.model, config.model()]
        .map(|model| model.friction.map_or(0.0, |friction| friction.tangential.terms().0));
    if (made_with - asked).abs() > 1e-9 * asked {
        warn(
            watcher,
            message!("an earlier release made it with Kt = {made_with:.4e}; ", Key("force"), " gives {asked:.4e}"),
        );
    }
    Ok(Packed { skipped: true, ..Packed::unsaved(record, verdict.summary, stored.backend, 0) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Backend;

    #[test]
    fn sixteen_gpu_runs_at_once_end_as_they_do_alone() {
        let record_of = |seed: u64| {
            let dim = 2 + seed as usize % 2;
            let friction = if seed.is_multiple_of(4) { 0.5 } else { 0.0 };
            let config = Config {
                n: Some(40),
                dim,
                seed,
                friction,
                pressure: Some(0.02),
                backend: Backend::Gpu,
                ..Config::default()
            };
            jam(&config, |_| ControlFlow::Continue(())).unwrap().record
        };
        let start = std::sync::Barrier::new(16);
        let together: Vec<_> = std::thread::scope(|scope| {
            let run = |seed| {
                let start = &start;
                scope.spawn(move || {
                    start.wait();
                    record_of(seed)
                })
            };
            let runs: Vec<_> = (0..16).map(run).collect();
            runs.into_iter().map(|run| run.join().unwrap()).collect()
        });
        assert!((0..16).map(record_of).eq(together));
    }

    #[test]
    fn under_auto_the_cpu_takes_over_from_a_failing_gpu() {
        for (backend, fault) in [Backend::Auto, Backend::Gpu].into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
            let folder = tempfile::tempdir().unwrap();
            let config =
                Config { n: Some(200), pressure: Some(0.01), backend, out: folder.path().into(), ..Config::default() };
            let (losable, lose) = crate::engine::losable(200);
            let uncompiled = crate::engine::damaged(200, 2, ["fn probe(", "fn probe(?"]);
            let engine = [uncompiled, crate::engine::cramped(), losable].into_iter().nth(fault).unwrap();
            let mut warnings = Vec::new();
            let outcome = make_on_either(config.setup().unwrap(), engine, Some(&config.path()), &mut |event| {
                match event {
                    Event::Progress(progress) if progress.steps == 300 => lose(),
                    Event::Warning(warning) => warnings.push(warning),
                    _ => {}
                }
                ControlFlow::Continue(())
            });
            if backend == Backend::Gpu {
                assert!(matches!(outcome, Err(Error::Device(_))) && warnings.is_empty(), "{fault}: {warnings:?}");
                continue;
            }
            let packed = outcome.unwrap();
            assert_eq!(
                (packed.backend, packed.adapter, packed.resumed_from_step),
                (Backend::Cpu, None, [0, 0, 200][fault])
            );
            assert!(warnings.len() == 1 && warnings[0].contains("the CPU engine takes the job"), "{warnings:?}");
            assert!(pack(&config, |_| ControlFlow::Continue(())).unwrap().skipped);
        }
    }

    #[test]
    fn a_lost_gpu_leaves_a_checkpoint_that_ends_in_the_same_bits() {
        for friction in [0.0, 0.5] {
            let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
            let [whole, broken] = folders.each_ref().map(|folder| Config {
                n: Some(40),
                pressure: Some(0.01),
                friction,
                backend: Backend::Gpu,
                out: folder.path().into(),
                ..Config::default()
            });
            let (engine, lose) = crate::engine::losable(40);
            let outcome = make(broken.setup().unwrap(), engine, Some(&broken.path()), &mut |event| {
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
