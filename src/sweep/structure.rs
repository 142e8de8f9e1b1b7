//! The structure of a sweep's packings: figures for each job, and curves that are pooled over the seeds.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::outcome::last_state;
use crate::config::Config;
use crate::error::Result;
use crate::event::{Watcher, warn};
use crate::io::beside;
use crate::io::load::load;
use crate::io::replace::{Claim, require_replaceable};
use crate::io::voxels::save_voxels;
use crate::message::message;
use crate::model::record::Record;
use crate::structure::measurement::Measurement;
use crate::structure::pool::pool;
use crate::structure::voxels::VoxelOptions;
use crate::structure::{MeasureOptions, Quantity, measure};

/// `true`, `false`, or a table of options.
#[derive(Default)]
pub(super) struct Curve(pub Option<MeasureOptions>);

impl<'de> Deserialize<'de> for Curve {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(is_wanted) => Ok(Self(is_wanted.then(MeasureOptions::default))),
            options => MeasureOptions::deserialize(options)
                .map(|options| Self(Some(options)))
                .map_err(serde::de::Error::custom),
        }
    }
}

/// The figures of a quantity that each grain has, in packings of any dimension.
pub(super) fn figure_names(quantity: Quantity) -> &'static [&'static str] {
    match quantity {
        Quantity::Voronoi => {
            &["mean_neighbors", "mean_local_packing_fraction", "std_local_packing_fraction", "n_without_cell"]
        }
        _ => &["global_psi6", "mean_psi6", "global_q4", "mean_q4", "global_q6", "mean_q6"],
    }
}

pub(super) fn figures(record: &Record, quantity: Quantity, watcher: &mut Watcher) -> Result<Value> {
    let found = measure(record, quantity, &MeasureOptions::default(), watcher)?;
    Ok(found.figures.into_iter().map(|(name, value)| (name, value.into())).collect::<Map<_, _>>().into())
}

/// Saves them beside the packing, and returns their figures.
pub(super) fn voxels(config: &Config, record: &Record, options: &VoxelOptions, watcher: &mut Watcher) -> Result<Value> {
    let path = beside(&last_state(config), "_voxels.npy");
    require_replaceable(&[(path.clone(), Claim::Kind("NUMPY"))], &[], Some(config.force))?;
    Ok(json!({ "voxel_porosity": save_voxels(path, record, options, watcher)?.porosity }))
}

/// `None` if no packing gives the curve.
pub(super) fn pooled(
    files: &[PathBuf],
    quantity: Quantity,
    options: &MeasureOptions,
    watcher: &mut Watcher,
) -> Result<Option<Measurement>> {
    let record = |sample: usize| load(&files[sample], &Default::default()).map(|loaded| loaded.record);
    match pool(files.len(), record, quantity, options, &mut *watcher) {
        Ok(pooled) => {
            for (file, error) in
                files.iter().zip(&pooled.samples).filter_map(|(file, outcome)| Some((file, outcome.as_ref().err()?)))
            {
                warn(
                    watcher,
                    message!(format!("{} is left out of the {quantity}: ", file.display()), error.problem().message()),
                );
            }
            Ok(Some(pooled.measurement))
        }
        Err(error) if error.is_refusal() => {
            warn(
                watcher,
                message!(
                    format!("{} and its like have no {quantity}: ", files[0].display()),
                    error.problem().message()
                ),
            );
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
