//! The files that go with a saved packing: the friction sidecar, a tiling, the modes, a deformation, and a copy
//! without overlaps.

use std::path::{Path, PathBuf};

use crate::analysis::shrink::{Shrunk, without_overlap};
use crate::analysis::tile::tile;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::event::{Event, Watcher, notify, warn};
use crate::io::atomic::CHECKPOINT_EXTENSION;
use crate::io::load::load;
use crate::io::replace::{Claim, require_replaceable};
use crate::io::{ReadOptions, beside, extension, mat};
use crate::model::record::Record;
use crate::model::space::AXIS_NAMES;
use crate::model::tolerance::warning_if_raised;
use crate::protocol::Protocol;
use crate::run::deform::{DeformOptions, Strength, deform, is_of_increments_alone, stored_strength, table_path};
use crate::run::logs::Logs;
use crate::run::packed::Packed;
use crate::vibration::{VibrationOptions, Vibrations};

/// Refuses, before the run, to replace a file of another kind by one of these, or by a log or a picture of the run.
pub(crate) fn require_room_for(config: &Config, result: &Path) -> Result<()> {
    let packing = |ending: &str| {
        let path = beside(result, &format!("{ending}.{}", extension(result)));
        (path.clone(), Claim::beside_result(&path))
    };
    let other = |ending: &str, text| (beside(result, ending), Claim::Kind(text));
    let outputs = [
        config.tile.as_deref().map(|counts| packing(&tiling_label(counts, config.dim))),
        config.no_overlap.then(|| packing("_NoOverlap")),
        config.is_frictional().then(|| other("_FricState.mat", mat::SIGNATURE)),
        config.plot.then(|| other("_live.png", "PNG")),
        config.animation.then(|| other(".gif", "GIF89a")),
    ];
    let outputs: Vec<_> = outputs.into_iter().flatten().chain(Logs::claims(config, result)).collect();
    require_replaceable(&outputs, &[], Some(config.force))
}

fn tiling_label(counts: &[usize], dim: usize) -> String {
    let axes = counts.iter().zip(AXIS_NAMES).take(dim);
    axes.fold("_Tiled".into(), |label, (count, name)| format!("{label}{}{count}", name.to_ascii_uppercase()))
}

/// Makes those that were asked for and are missing, and returns their paths.
pub(crate) fn save(config: &Config, path: &Path, packed: &Packed, watcher: &mut Watcher) -> Result<Vec<PathBuf>> {
    let sidecar = save_sidecar(config, path, packed, watcher)?;
    let tiling = config.tile.as_deref().map(|counts| save_tiling(counts, path, packed, watcher)).transpose()?;
    if config.force {
        warn_of_other_tilings(path, tiling.as_ref().map(|(path, _)| path.as_path()), watcher);
    }
    if config.eig {
        save_modes(config, path, &packed.record, watcher)?;
        tiling.iter().try_for_each(|(path, tiled)| save_modes(config, path, tiled, watcher))?;
    }
    let is_deformed = config.deform != Default::default();
    let deformed = if is_deformed { save_deformed(config, path, packed, watcher)? } else { Vec::new() };
    let shrunk = config.no_overlap.then(|| save_without_overlap(config.gap, path, packed, watcher)).transpose()?;
    Ok(sidecar.into_iter().chain(tiling.map(|(path, _)| path)).chain(shrunk).chain(deformed).collect())
}

pub(crate) fn deformed_path(config: &Config, result: &Path) -> PathBuf {
    let settings = crc32fast::hash(serde_json::json!((&config.deform, config.tol)).to_string().as_bytes());
    beside(result, &format!("_Deformed_{settings:08x}.{}", extension(result)))
}

fn deforms_with_friction(config: &Config) -> bool {
    config.deform.friction.unwrap_or(config.friction) > 0.0
}

/// Of the deformation that these settings have saved beside this result, unless its curve is wrong.
pub(crate) fn strength_beside(config: &Config, result: &Path) -> Option<Strength> {
    let loading = config.deform.loading(config.dim, config.walls.map(|wall| !wall)).ok()?;
    let table = table_path(&deformed_path(config, result));
    stored_strength(&table, &loading).filter(|_| !(deforms_with_friction(config) && is_of_increments_alone(&table)))
}

/// Its name tells paths apart, so one that is there already is this one's, unless the packing is new.
fn save_deformed(config: &Config, result: &Path, packed: &Packed, watcher: &mut Watcher) -> Result<Vec<PathBuf>> {
    let Config { protocol, tol, max_steps, backend, threads, checkpoint_seconds, force, .. } = *config;
    let (out, has_friction) = (deformed_path(config, result), deforms_with_friction(config));
    let paths = vec![out.clone(), table_path(&out)];
    // A checkpoint is that of a later run, which has not finished.
    if packed.skipped
        && paths.iter().all(|path| path.is_file())
        && !out.with_added_extension(CHECKPOINT_EXTENSION).exists()
    {
        if has_friction && is_of_increments_alone(&paths[1]) {
            let table = paths[1].display();
            warn(
                watcher,
                format!(
                    "{table} is a frictional curve of release 0.2.0, whose stresses are too low; delete it to compute it again"
                ),
            );
        }
        return Ok(paths);
    }
    let mut record = packed.record.clone();
    if let (Some(friction), false) = (config.deform.friction, config.is_frictional()) {
        // The tangential stiffness is the one that these settings would have given with friction.
        let mut frictional = Config { friction, ..config.clone() };
        frictional.resolve_material()?;
        record.packing.model = frictional.model();
    }
    let options = DeformOptions {
        deformation: config.deform.clone(),
        protocol: protocol.filter(|&protocol| protocol == Protocol::Verlet && !has_friction),
        adapter: config.adapter.clone(),
        out: Some(out),
        input: None,
        tol,
        max_steps,
        backend,
        threads,
        checkpoint_seconds,
        force,
    };
    Ok([paths, deform(&record, &options, watcher)?.last.other_files].concat())
}

fn save_without_overlap(gap: f64, result: &Path, packed: &Packed, watcher: &mut Watcher) -> Result<PathBuf> {
    let Shrunk { record, factor } = without_overlap(&packed.record, gap)?;
    let path = beside(result, &format!("_NoOverlap.{}", extension(result)));
    crate::io::write(&path, &record)?;
    let fraction = record.packing.packing_fraction();
    notify(watcher, format!("radii times {factor:.8} clear every overlap, at a packing fraction of {fraction:.6}"));
    Ok(path)
}

fn save_sidecar(config: &Config, result: &Path, packed: &Packed, watcher: &mut Watcher) -> Result<Option<PathBuf>> {
    if !config.is_frictional() {
        if config.save_friction_state {
            warn(watcher, "a frictionless packing has no friction state to save");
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
    if let Some(raised) = tiled.tolerance.filter(|&own| Some(own) > packed.record.tolerance)
        && let Some(warning) = warning_if_raised(raised, tiled.packing.model.friction.is_some())
    {
        warn(watcher, warning);
    }
    let path = beside(result, &format!("{}.{}", tiling_label(counts, tiled.packing.space.dim), extension(result)));
    if !load(&path, &ReadOptions::default()).is_ok_and(|found| found.record == tiled) {
        crate::io::write(&path, &tiled)?;
    }
    Ok((path, tiled))
}

fn warn_of_other_tilings(result: &Path, current: Option<&Path>, watcher: &mut Watcher) {
    let start = beside(result, "_Tiled").to_string_lossy().into_owned();
    let siblings = result.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    for path in siblings.map(|entry| entry.path()) {
        if path.to_string_lossy().starts_with(&start) && Some(path.as_path()) != current {
            warn(watcher, format!("{} tiles the packing that was just replaced", path.display()));
        }
    }
}

/// Adds the modes to a saved packing that lacks them. If that fails or is interrupted, the packing is still there.
fn save_modes(config: &Config, path: &Path, record: &Record, watcher: &mut Watcher) -> Result<()> {
    let unstressed = config.unstressed;
    if mat::stored_scalars(path, ["boolPrestress"])? == [Some(f64::from(!unstressed))] {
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
