//! Measurements of one packing or of many, and voxels.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;

use super::calls::watched_from_afar;
use super::record::Grains;
use super::results::Results;
use super::settings;
use crate::{Measurement, Record, VoxelOptions, Voxels};

/// Several packings are pooled. One that fails gives a warning.
#[pyfunction]
pub(super) fn measure(
    py: Python,
    packings: Vec<PyRef<Grains>>,
    is_pooled: bool,
    quantity: String,
    json: String,
    out: Option<PathBuf>,
    listener: Py<PyAny>,
) -> PyResult<Results> {
    let records: Vec<Arc<Record>> = packings.iter().map(|grains| grains.0.clone()).collect();
    watched_from_afar(py, Some(listener), move |watcher| {
        let quantity = serde_json::from_value(quantity.into()).expect("the package names only known quantities");
        let options = settings(&json)?;
        let mut warnings = Vec::new();
        let found = if is_pooled {
            let pooled = crate::pool(records.len(), |sample| Ok(&*records[sample]), quantity, &options, watcher)?;
            let failures = pooled
                .samples
                .iter()
                .enumerate()
                .filter_map(|(sample, outcome)| Some((sample, outcome.as_ref().err()?)));
            warnings.extend(failures.map(|(sample, error)| format!("packing {sample} is left out: {error}")));
            pooled.measurement
        } else {
            crate::measure(&records[0], quantity, &options, watcher)?
        };
        out.iter().try_for_each(|path| found.save(path))?;
        let shape = [found.columns.len(), found.rows()];
        let names = found.names();
        let Measurement { columns, figures, .. } = found;
        let values = columns.into_iter().flat_map(|column| column.1).collect();
        Ok(Results::default()
            .value("names", names)
            .array("values", values, &shape)
            .value("figures", figures)
            .value("warnings", warnings))
    })
}

#[pyfunction]
pub(super) fn voxelize(
    py: Python,
    grains: &Grains,
    json: String,
    out: Option<PathBuf>,
    listener: Py<PyAny>,
) -> PyResult<Results> {
    let record = grains.0.clone();
    watched_from_afar(py, Some(listener), move |watcher| {
        let options: VoxelOptions = settings(&json)?;
        let Voxels { counts, size, porosity, labels, fractions } = match &out {
            Some(path) => crate::save_voxels(path, &record, &options, watcher),
            None => crate::voxelize(&record, &options, watcher),
        }?;
        let shape: Vec<usize> = counts.iter().rev().copied().collect();
        let results = Results::default().indices("counts", &counts).vector("size", size).value("porosity", porosity);
        Ok(match out {
            Some(_) => results.value("values", None::<f64>),
            None if options.fraction => results.array("values", fractions, &shape),
            None => results.array("values", labels, &shape),
        })
    })
}
