//! The harmonic approximation of a packing, as Python holds it.

use std::sync::Arc;

use pyo3::prelude::*;

use super::calls::{computed, interruptible};
use super::record::Grains;
use super::results::Results;
use crate::{ElasticTensor, SparseMatrix, VibrationOptions, Vibrations};

/// As SciPy names the parts of a CSR matrix.
fn sparse(matrix: &SparseMatrix) -> Results {
    Results::default()
        .vector("data", matrix.values().to_vec())
        .indices("indices", matrix.indices())
        .indices("indptr", matrix.starts())
}

/// Every component, with the last index fastest.
fn components(tensor: &ElasticTensor, dim: usize) -> Vec<f64> {
    let strides = [3, 2, 1, 0].map(|power| dim.pow(power));
    (0..dim.pow(4)).map(|entry| tensor.get(strides.map(|stride| entry / stride % dim))).collect()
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

    fn matrices(&self, py: Python, gamma: f64, gamma_tangential: Option<f64>) -> PyResult<Results> {
        computed(py, &self.0, move |vibrations| {
            Ok(Results::default()
                .value("hessian", sparse(vibrations.hessian()))
                .vector("masses", vibrations.masses().to_vec())
                .value("damping", sparse(&vibrations.damping(gamma, gamma_tangential)?))
                .indices("backbone", vibrations.grains()))
        })
    }

    /// `vectors` has a row for each mode.
    fn modes(&self, py: Python, lowest: Option<usize>) -> PyResult<Results> {
        computed(py, &self.0, move |vibrations| {
            let modes = lowest.map_or_else(|| vibrations.modes(), |count| vibrations.lowest_modes(count))?;
            Ok(Results::default()
                .array("vectors", modes.vectors, &[modes.omega_squared.len(), vibrations.masses().len()])
                .vector("omega_squared", modes.omega_squared)
                .vector("participation", modes.participation)
                .vector("residuals", modes.residuals)
                .indices("backbone", vibrations.grains())
                .value("n_zero", modes.n_zero)
                .value("n_negative", modes.n_negative)
                .value("solver", modes.solver))
        })
    }

    fn density_of_states(&self, py: Python, bins: usize) -> PyResult<Results> {
        computed(py, &self.0, move |vibrations| {
            let found = vibrations.density_of_states(bins)?;
            Ok(Results::default()
                .vector("omega", found.omega)
                .vector("density", found.density)
                .vector("error", found.error)
                .value("plateau", found.plateau)
                .value("omega_star", found.omega_star))
        })
    }

    fn moduli(&self, py: Python, dim: usize) -> PyResult<Results> {
        computed(py, &self.0, move |vibrations| {
            let moduli = vibrations.moduli()?;
            Ok(Results::default()
                .array("tensor", components(&moduli.tensor, dim), &[dim; 4])
                .array("affine", components(&moduli.affine, dim), &[dim; 4])
                .array("non_affine", components(&moduli.non_affine, dim), &[dim; 4])
                .value("bulk", moduli.bulk)
                .value("shear", Some(moduli.shear).filter(|shear| !shear.is_nan()))
                .value("longitudinal_speed", moduli.longitudinal_speed)
                .value("transverse_speed", moduli.transverse_speed)
                .value("shear_moduli", moduli.shear_moduli)
                .value("shear_stable", moduli.shear_stable)
                .value("stable", moduli.stable)
                .value("warnings", moduli.warnings))
        })
    }
}
