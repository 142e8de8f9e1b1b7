//! The deformation that a packing's settings ask for after it.

use std::path::{Path, PathBuf};

use super::deform::{DeformOptions, Strength, deform, events_path, is_of_increments_alone, stored_outcome, table_path};
use super::packed::Packed;
use crate::config::Config;
use crate::error::Result;
use crate::event::{Watcher, warn};
use crate::io::atomic::CHECKPOINT_EXTENSION;
use crate::io::{beside, extension};
use crate::protocol::Protocol;

pub(crate) fn deformed_path(config: &Config, result: &Path) -> PathBuf {
    let settings = crc32fast::hash(serde_json::json!((&config.deform, config.tol)).to_string().as_bytes());
    beside(result, &format!("_Deformed_{settings:08x}.{}", extension(result)))
}

fn deforms_with_friction(config: &Config) -> bool {
    config.deform.friction.unwrap_or(config.friction) > 0.0
}

/// The strength and the period of the deformation that these settings have saved beside this result, unless its curve is wrong.
pub(crate) fn outcome_beside(config: &Config, result: &Path) -> Option<(Strength, Option<u64>)> {
    let loading = config.deform.loading(config.dim, config.walls.map(|wall| !wall)).ok()?;
    let table = table_path(&deformed_path(config, result));
    stored_outcome(&table, &loading).filter(|_| !(deforms_with_friction(config) && is_of_increments_alone(&table)))
}

/// Its name tells paths apart, so one that is there already is this one's, unless the packing is new.
pub(super) fn save_deformed(
    config: &Config,
    result: &Path,
    packed: &Packed,
    watcher: &mut Watcher,
) -> Result<Vec<PathBuf>> {
    let Config { protocol, tol, max_steps, backend, threads, checkpoint_seconds, force, .. } = *config;
    let out = deformed_path(config, result);
    let has_friction = deforms_with_friction(config);
    let paths = vec![out.clone(), table_path(&out)];
    let events = events_path(&out);
    let with_events = |paths: Vec<PathBuf>| paths.into_iter().chain(events.is_file().then(|| events.clone())).collect();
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
        return Ok(with_events(paths));
    }
    let mut record = packed.record.clone();
    if let (Some(friction), false) = (config.deform.friction, config.is_frictional() || !config.materials.is_empty()) {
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
    let kept = deform(&record, &options, watcher)?.last.other_files;
    Ok([with_events(paths), kept].concat())
}
