//! A packing and its harmonic approximation, as Python holds them.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use serde_json::{Value, json};

use super::calls::{interruptible, raised};
use super::settings;
use crate::error::Result;
use crate::plot::Figure;
use crate::{CleanOptions, Config, Packing, Record, Space, SparseMatrix, VibrationOptions, Vibrations};

/// Scalars as JSON, and flat arrays of f64, which holds every index too.
struct Results(Value, Vec<Vec<f64>>);

type Delivered<'py> = PyResult<(String, Vec<Bound<'py, PyByteArray>>)>;

fn deliver<'py, T: Send + Sync + 'static>(
    py: Python<'py>,
    source: &Arc<T>,
    work: impl FnOnce(&T) -> Result<Results> + Send + 'static,
) -> Delivered<'py> {
    let source = source.clone();
    let Results(scalars, arrays) = interruptible(py, move || work(&source))?;
    Ok((
        scalars.to_string(),
        arrays.into_iter().map(|array| PyByteArray::new(py, bytemuck::cast_slice(&array))).collect(),
    ))
}

fn numbers(indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| index as f64).collect()
}

#[pyclass(frozen, module = "grainpack._native")]
pub(super) struct Grains(pub Arc<Record>);

#[pymethods]
impl Grains {
    /// `table` has x, y, z and the radius of each grain, and `json` the model and the walls as `pack` takes them.
    #[new]
    fn new(py: Python, table: &[u8], sides: Vec<f64>, json: String) -> PyResult<Self> {
        let table: Vec<[f64; 4]> = bytemuck::pod_collect_to_vec(table);
        interruptible(py, move || {
            let config: Config = settings(&json)?;
            config.check_model()?;
            let space =
                (0..3).filter(|&axis| config.walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)?;
            let (positions, radii): (Vec<_>, Vec<_>) =
                table.into_iter().map(|[x, y, z, radius]| ([x, y, z], radius)).unzip();
            let config = Config { diameters: Some(radii.iter().map(|radius| 2.0 * radius).collect()), ..config };
            let packing = Packing::new(space, &positions, &radii, config.model())?;
            Ok(Self(Arc::new(Record { mass: config.mass, mass_by_volume: config.mass_by_volume, ..packing.into() })))
        })
    }

    fn describe<'py>(&self, py: Python<'py>) -> Delivered<'py> {
        deliver(py, &self.0, |Record { packing, .. }| {
            let Packing { space, model, radii, .. } = packing;
            let friction = model.friction.map_or(0.0, |friction| friction.coefficient);
            let scalars = json!({ "periodic": space.is_periodic(), "law": model.law, "stiffness": model.stiffness, "friction": friction });
            Ok(Results(
                scalars,
                vec![packing.positions().as_flattened().to_vec(), radii.clone(), space.sides().to_vec()],
            ))
        })
    }

    fn verify(&self, py: Python, tolerance: Option<f64>) -> PyResult<(f64, Vec<String>)> {
        let record = self.0.clone();
        interruptible(py, move || {
            crate::verify(&record, tolerance).map(|verdict| (verdict.tolerance, verdict.failures))
        })
    }

    fn analyze<'py>(&self, py: Python<'py>) -> Delivered<'py> {
        deliver(py, &self.0, |record| {
            let analysis = crate::analyze(record)?;
            let coordination = analysis.coordination.into_iter().map(f64::from).collect();
            Ok(Results(json!(analysis.summary), vec![coordination, analysis.fabric.concat(), analysis.stress.concat()]))
        })
    }

    fn contacts<'py>(&self, py: Python<'py>) -> Delivered<'py> {
        deliver(py, &self.0, |record| {
            let row = |contact: crate::Contact| {
                let scalars = [contact.first as f64, contact.second as f64, contact.overlap, contact.normal_force];
                scalars.into_iter().chain(contact.point).chain(contact.normal).chain(contact.tangential_force)
            };
            Ok(Results(Value::Null, vec![crate::contacts(&record.packing)?.into_iter().flat_map(row).collect()]))
        })
    }

    /// The backbone, the mask, and the grains removed in each pass.
    fn clean(
        &self,
        py: Python,
        min_contacts: Option<u32>,
        gap: f64,
        min_force: f64,
    ) -> PyResult<(Self, Vec<u8>, Vec<usize>)> {
        let record = self.0.clone();
        interruptible(py, move || {
            let (cleaned, backbone) = record.cleaned(&CleanOptions { min_contacts, gap, min_force })?;
            Ok((Self(Arc::new(cleaned)), backbone.keep.into_iter().map(u8::from).collect(), backbone.removed_per_pass))
        })
    }

    fn tile(&self, py: Python, counts: Vec<usize>) -> PyResult<Self> {
        let record = self.0.clone();
        interruptible(py, move || crate::tile(&record, &counts).map(|tiled| Self(Arc::new(tiled))))
    }

    /// Returns the warnings.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<Vec<String>> {
        py.detach(|| crate::save(path, &self.0)).map_err(raised)
    }

    /// Saves the picture if there is a path, and otherwise returns it as PNG.
    fn plot(&self, py: Python, json: String, path: Option<PathBuf>, width: Option<u32>) -> PyResult<Vec<u8>> {
        let record = self.0.clone();
        interruptible(py, move || {
            let figure = Figure::of_packing(&record, &settings(&json)?)?;
            path.map_or_else(|| figure.to_png(width), |path| figure.save(&path, width).map(|()| Vec::new()))
        })
    }
}

#[pyclass(frozen, module = "grainpack._native")]
pub(super) struct Harmonic(Arc<Vibrations>);

#[pymethods]
impl Harmonic {
    #[new]
    fn new(
        py: Python,
        grains: &Grains,
        unstressed: bool,
        free_sliding: bool,
        grane_walls: bool,
        min_force: f64,
    ) -> PyResult<Self> {
        let (record, options) =
            (grains.0.clone(), VibrationOptions { unstressed, free_sliding, grane_walls, min_force });
        interruptible(py, move || Vibrations::new(&record, &options).map(|vibrations| Self(Arc::new(vibrations))))
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn matrices<'py>(&self, py: Python<'py>, gamma: f64, gamma_tangential: Option<f64>) -> Delivered<'py> {
        deliver(py, &self.0, move |vibrations| {
            let parts = |matrix: &SparseMatrix| {
                vec![matrix.values().to_vec(), numbers(matrix.indices()), numbers(matrix.starts())]
            };
            let rest = vec![numbers(vibrations.grains()), vibrations.masses().to_vec()];
            Ok(Results(
                Value::Null,
                [rest, parts(vibrations.hessian()), parts(&vibrations.damping(gamma, gamma_tangential)?)].concat(),
            ))
        })
    }

    fn modes<'py>(&self, py: Python<'py>, lowest: Option<usize>) -> Delivered<'py> {
        deliver(py, &self.0, move |vibrations| {
            let modes = lowest.map_or_else(|| vibrations.modes(), |count| vibrations.lowest_modes(count))?;
            let scalars = json!({ "n_zero": modes.n_zero, "n_negative": modes.n_negative, "solver": modes.solver });
            let backbone = numbers(vibrations.grains());
            Ok(Results(
                scalars,
                vec![backbone, modes.omega_squared, modes.vectors, modes.participation, modes.residuals],
            ))
        })
    }

    fn density_of_states<'py>(&self, py: Python<'py>, bins: usize) -> Delivered<'py> {
        deliver(py, &self.0, move |vibrations| {
            let found = vibrations.density_of_states(bins)?;
            Ok(Results(
                json!({ "plateau": found.plateau, "omega_star": found.omega_star }),
                vec![found.omega, found.density, found.error],
            ))
        })
    }

    fn moduli<'py>(&self, py: Python<'py>) -> Delivered<'py> {
        deliver(py, &self.0, |vibrations| {
            let moduli = vibrations.moduli()?;
            let scalars = json!({
                "bulk": moduli.bulk,
                "shear": moduli.shear,
                "longitudinal_speed": moduli.longitudinal_speed,
                "transverse_speed": moduli.transverse_speed,
                "stable": moduli.stable,
                "warnings": moduli.warnings,
            });
            let whole = |tensor: crate::ElasticTensor| {
                (0..81).map(|entry| tensor.get([27, 9, 3, 1].map(|stride| entry / stride % 3))).collect()
            };
            Ok(Results(scalars, [moduli.tensor, moduli.affine, moduli.non_affine].map(whole).into()))
        })
    }
}
