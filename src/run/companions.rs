//! The files that go with a saved packing: the friction sidecar, a tiling, the modes, a deformation, and a copy
//! without overlaps.

use std::path::{Path, PathBuf};

use crate::analysis::shrink::{Shrunk, without_overlap};
use crate::analysis::tile::tile;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::event::{Event, Watcher, notify, warn};
use crate::io::load::load;
use crate::io::replace::{Claim, require_replaceable};
use crate::io::{ReadOptions, beside, extension, mat};
use crate::model::record::Record;
use crate::model::space::AXIS_NAMES;
use crate::model::tolerance::warning_if_raised;
use crate::run::deformed_companion::save_deformed;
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
    let notice = Event::Notice(format!("solving for {} modes with {solver}", vibrations.masses().len()).into());
    if vibrations.warnings().iter().cloned().map(Event::Warning).chain([notice]).try_for_each(watcher).is_break() {
        return Err(Error::Cancelled { steps: record.origin.steps });
    }
    mat::write_with_modes(path, record, vibrations.hessian_eigenpairs()?, !unstressed)
}
