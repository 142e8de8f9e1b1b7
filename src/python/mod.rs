//! The extension module `grainpack._native`. Settings come as JSON, and results go back by name; the package in
//! `python/` checks the arguments.

mod calls;
mod pictures;
mod record;
mod results;
mod simulation;
mod structure;
mod studies;
mod vibrations;

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use self::calls::{interruptible, raised, watched};
use self::record::Grains;
use self::results::Results;
use self::vibrations::Harmonic;
use crate::config::Mark;
use crate::config::file::from_values;
use crate::error::{Result, bad_input, require};
use crate::{Config, DeformOptions, Deformed, Law, Packed, ReadOptions, RelaxOptions, Target};

fn values(json: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(json).map_err(|error| bad_input!("the settings cannot be read: {error}"))
}

fn settings<T: DeserializeOwned>(json: &str) -> Result<T> {
    from_values(&values(json)?)
}

/// The packing, and how its run went.
fn outcome(packed: Packed) -> (Grains, Results) {
    let text = |file: PathBuf| file.to_string_lossy().into_owned();
    let run = Results::default()
        .value("file", packed.file.map(text))
        .value("other_files", packed.other_files.into_iter().map(text).collect::<Vec<String>>())
        .value("skipped", packed.skipped)
        .value("backend", packed.backend.to_string())
        .value("adapter", packed.adapter)
        .value("steps", packed.steps)
        .value("compaction_friction", packed.compaction_friction)
        .value("resumed_from_step", packed.resumed_from_step);
    (Grains(Arc::new(packed.record)), run)
}

fn config(json: &str, to_disk: bool) -> Result<Config> {
    let values = values(json)?;
    for key in Mark::NeedsFolder.keys().filter(|_| !to_disk) {
        let is_off = values.get(key).is_none_or(|value| *value == false);
        require!(is_off, "{key} writes files", "give out, the folder for them");
    }
    crate::config::file::from_values::<Config>(&values)
}

#[pyfunction]
fn pack(py: Python, json: &str, to_disk: bool, listener: Py<PyAny>) -> PyResult<(Grains, Results)> {
    let config = config(json, to_disk).map_err(raised)?;
    watched(py, listener, |watcher| if to_disk { crate::pack(&config, watcher) } else { crate::jam(&config, watcher) })
        .map(outcome)
}

#[pyfunction]
fn relax(py: Python, grains: &Grains, json: &str, to_disk: bool, listener: Py<PyAny>) -> PyResult<(Grains, Results)> {
    let config: Config = settings(json).map_err(raised)?;
    let stated = values(json).map_err(raised)?;
    let options = RelaxOptions {
        target: config.pressure.map(Target::Pressure).or(config.virial_pressure.map(Target::VirialPressure)),
        packing_fraction: config.packing_fraction,
        protocol: config.protocol,
        tol: config.tol,
        max_steps: config.max_steps,
        backend: config.backend,
        adapter: config.adapter,
        threads: config.threads,
        out: to_disk.then_some(config.out),
        checkpoint_seconds: config.checkpoint_seconds,
        force: config.force,
        fixed_sides: stated.contains_key("fixed_sides").then_some(config.fixed_sides),
        aspect: config.aspect,
        independent_sides: config.independent_sides,
        shear_stabilized: config.shear_stabilized,
        gamma_normal: config.gamma_normal,
        gamma_tangential: config.gamma_tangential,
    };
    watched(py, listener, |watcher| crate::relax(&grains.0, &options, watcher)).map(outcome)
}

/// The last state, how the run went, and the table.
#[pyfunction]
fn deform(
    py: Python,
    grains: &Grains,
    json: &str,
    to_disk: bool,
    listener: Py<PyAny>,
) -> PyResult<(Grains, Results, Results)> {
    let Config {
        deform: deformation,
        protocol,
        tol,
        max_steps,
        backend,
        adapter,
        threads,
        out,
        checkpoint_seconds,
        force,
        ..
    } = settings(json).map_err(raised)?;
    let out = to_disk.then_some(out);
    let options = DeformOptions {
        input: None,
        deformation,
        protocol,
        tol,
        max_steps,
        backend,
        adapter,
        threads,
        out,
        checkpoint_seconds,
        force,
    };
    let Deformed { last, columns, rows, table, strength, events, period, .. } =
        watched(py, listener, |watcher| crate::deform(&grains.0, &options, watcher))?;
    let (grains, run) = outcome(last);
    let shape = [rows.len(), columns.len()];
    let table = Results::default()
        .value("file", table.map(|file| file.to_string_lossy().into_owned()))
        .value("columns", columns)
        .value("event_columns", crate::PlasticEvent::columns())
        .value("events", events.map(|events| events.iter().map(crate::PlasticEvent::values).collect::<Vec<_>>()))
        .value("period", period)
        .value("peak_friction_angle", strength.map(|it| it.peak_friction_angle))
        .value("residual_friction_angle", strength.map(|it| it.residual_friction_angle))
        .value("dilatancy", strength.map(|it| it.dilatancy))
        .value("steady_stress_ratio", strength.and_then(|it| it.steady).map(|it| it.steady_stress_ratio))
        .value("steady_packing_fraction", strength.and_then(|it| it.steady).map(|it| it.steady_packing_fraction))
        .value("steady_temperature", strength.and_then(|it| it.steady).map(|it| it.steady_temperature))
        .array("rows", rows.concat(), &shape);
    Ok((grains, run, table))
}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReadSettings {
    r#box: Option<Vec<f64>>,
    walls: Option<String>,
    law: Option<Law>,
    exponent: Option<f64>,
    stiffness: Option<f64>,
    friction: Option<f64>,
    rolling_friction: Option<f64>,
    twisting_friction: Option<f64>,
    wall_friction: Option<f64>,
    restitution: Option<f64>,
    tube_diameter: Option<f64>,
    gravity: Option<f64>,
    columns: Option<Vec<String>>,
    frame: Option<usize>,
    dim: Option<usize>,
    tilt: Option<Vec<f64>>,
    origin: Option<Vec<f64>>,
    diameter: Option<f64>,
    diameter_by_type: Vec<(u32, f64)>,
    skip_rows: usize,
    youngs_modulus: Option<f64>,
    poisson_ratio: Option<f64>,
    mass: Option<f64>,
    mass_by_volume: bool,
    density: Option<f64>,
}

impl ReadSettings {
    fn into_options(self) -> Result<ReadOptions> {
        let walls = self.walls.as_deref().map(crate::model::space::parse_axes).transpose();
        Ok(ReadOptions {
            sides: self.r#box,
            walls: walls.map_err(|error| error.about("walls"))?,
            law: self.law,
            exponent: self.exponent,
            stiffness: self.stiffness,
            friction: self.friction,
            rolling_friction: self.rolling_friction,
            twisting_friction: self.twisting_friction,
            wall_friction: self.wall_friction,
            restitution: self.restitution,
            tube_diameter: self.tube_diameter,
            gravity: self.gravity,
            columns: self.columns,
            frame: self.frame,
            dim: self.dim,
            tilt: self.tilt,
            origin: self.origin,
            diameter: self.diameter,
            diameter_by_type: self.diameter_by_type,
            is_friction_of_test: false,
            skip_rows: self.skip_rows,
            youngs_modulus: self.youngs_modulus,
            poisson_ratio: self.poisson_ratio,
            mass: self.mass,
            mass_by_volume: self.mass_by_volume,
            density: self.density,
        })
    }
}

/// The packing, the warnings, and the reading as JSON.
#[pyfunction]
fn load(py: Python, path: PathBuf, json: String) -> PyResult<(Grains, Vec<crate::Message>, String)> {
    interruptible(py, move || {
        let loaded = crate::load(path, &settings::<ReadSettings>(&json)?.into_options()?)?;
        Ok((Grains(Arc::new(loaded.record)), loaded.warnings, serde_json::json!(loaded.reading).to_string()))
    })
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Grains>()?;
    module.add_class::<Harmonic>()?;
    module.add_class::<simulation::Running>()?;
    module.add_function(wrap_pyfunction!(pictures::draw_packing, module)?)?;
    module.add_function(wrap_pyfunction!(pictures::draw_table, module)?)?;
    module.add_function(wrap_pyfunction!(structure::measure, module)?)?;
    module.add_function(wrap_pyfunction!(structure::voxelize, module)?)?;
    module.add_function(wrap_pyfunction!(studies::sweep, module)?)?;
    module.add_function(wrap_pyfunction!(studies::read_config, module)?)?;
    module.add_function(wrap_pyfunction!(studies::adapters, module)?)?;
    module.add_function(wrap_pyfunction!(studies::check_adapter, module)?)?;
    module.add_function(wrap_pyfunction!(pack, module)?)?;
    module.add_function(wrap_pyfunction!(relax, module)?)?;
    module.add_function(wrap_pyfunction!(deform, module)?)?;
    module.add_function(wrap_pyfunction!(calls::is_working, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)
}
