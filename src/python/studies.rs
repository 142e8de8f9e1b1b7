//! Sweeps, configuration files and adapters. Their results go to Python as JSON.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Serialize;

use super::calls::{raised, watched};
use super::values;
use crate::config::file::stated_values;
use crate::error::{Result, bad_input};
use crate::sweep::{Shard, Sweep};

fn text(result: Result<impl Serialize>) -> Result<String> {
    serde_json::to_string(&result?).map_err(|error| bad_input!("the result cannot be handed over: {error}"))
}

/// Without a file, `json` is the whole sweep.
#[pyfunction]
pub(super) fn sweep(
    py: Python,
    file: Option<PathBuf>,
    json: &str,
    shard: Option<[usize; 2]>,
    switches: [bool; 2],
    listener: Py<PyAny>,
) -> PyResult<String> {
    let [merge, dry_run] = switches;
    watched(py, listener, |watcher| {
        let settings = values(json)?;
        let shard = shard.map(Shard::new).transpose()?;
        let sweep = match file {
            Some(file) => Sweep::from_file(&file, settings),
            None => Sweep::from_values(settings),
        }?;
        if dry_run {
            text(sweep.list(shard.unwrap_or(Shard::WHOLE)))
        } else {
            text(sweep.conduct(shard, merge, watcher).map(|it| it.0))
        }
    })
}

#[pyfunction]
pub(super) fn read_config(py: Python, path: PathBuf) -> PyResult<String> {
    py.detach(|| text(stated_values(&path))).map_err(raised)
}

#[pyfunction]
pub(super) fn adapters(py: Python) -> PyResult<String> {
    py.detach(|| text(Ok(crate::adapters()))).map_err(raised)
}

#[pyfunction]
pub(super) fn check_adapter(py: Python, index: usize, listener: Py<PyAny>) -> PyResult<String> {
    watched(py, listener, |watcher| text(crate::check_adapter(index, watcher)))
}
