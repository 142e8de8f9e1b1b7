//! The harmonic approximation of a packing, as Python holds it.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::Complex64;
use pyo3::prelude::*;

use super::calls::{computed, interruptible, watched_from_afar};
use super::record::Grains;
use super::results::Results;
use super::settings;
use crate::error::Result;
use crate::event::Watcher;
use crate::message::Message;
use crate::plot::WaveFiles;
use crate::{
    ElasticTensor, Oscillation, Profile, Record, SparseMatrix, Spectra, VibrationOptions, Vibrations, WaveOptions,
};

/// The fields of an [`Oscillation`].
type Drive = (Vec<f64>, Vec<f64>, Option<f64>, Option<usize>);

fn oscillation((omega, damping, damping_tangential, threads): Drive) -> Oscillation {
    Oscillation { omega, damping, damping_tangential, threads }
}

fn joined([real, imaginary]: &[Vec<f64>; 2]) -> Vec<Complex64> {
    real.iter().zip(imaginary).map(|(&re, &im)| Complex64::new(re, im)).collect()
}

fn saved(vibrations: &Vibrations, out: Option<PathBuf>, spectra: Spectra) -> Result<Spectra> {
    out.iter().try_for_each(|path| vibrations.save_spectra(path, &spectra).map(drop)).map(|()| spectra)
}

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
pub(super) struct Harmonic(Arc<Vibrations>, Arc<Record>);

impl Harmonic {
    fn solved(
        &self,
        py: Python,
        listener: Py<PyAny>,
        work: impl FnOnce(&Vibrations, &mut Watcher) -> Result<Results> + Send + 'static,
    ) -> PyResult<Results> {
        let vibrations = self.0.clone();
        watched_from_afar(py, Some(listener), move |watcher| work(&vibrations, watcher))
    }
}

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
        let record = grains.0.clone();
        let options = VibrationOptions { unstressed, free_sliding, grane_walls, min_force };
        interruptible(py, move || {
            Vibrations::new(&record, &options).map(|vibrations| Self(Arc::new(vibrations), record))
        })
    }

    fn warnings(&self) -> Vec<Message> {
        self.0.warnings().to_vec()
    }

    fn matrices(
        &self,
        py: Python,
        gamma: f64,
        gamma_tangential: Option<f64>,
        out: Option<PathBuf>,
    ) -> PyResult<Results> {
        computed(py, &self.0, move |vibrations| {
            let damping = vibrations.damping(gamma, gamma_tangential)?;
            out.iter().try_for_each(|path| vibrations.save_matrices(path, &damping).map(drop))?;
            Ok(Results::default()
                .value("hessian", sparse(vibrations.hessian()))
                .vector("masses", vibrations.masses().to_vec())
                .value("damping", sparse(&damping))
                .indices("backbone", vibrations.grains()))
        })
    }

    /// `vectors` has a row for each mode.
    fn modes(
        &self,
        py: Python,
        lowest: Option<usize>,
        json: String,
        out: Option<PathBuf>,
        listener: Py<PyAny>,
    ) -> PyResult<Results> {
        self.solved(py, listener, move |vibrations, watcher| {
            let count = lowest.unwrap_or(vibrations.masses().len());
            out.iter().try_for_each(|path| vibrations.prepare_spectra(path, count, 0).map(drop))?;
            let modes = Some(vibrations.lowest_modes(count, &settings(&json)?, watcher)?);
            let modes =
                saved(vibrations, out, Spectra { modes, ..Spectra::default() })?.modes.expect("it was put there");
            Ok(Results::default()
                .array("vectors", modes.vectors, &[modes.omega_squared.len(), vibrations.masses().len()])
                .vector("omega_squared", modes.omega_squared)
                .vector("participation", modes.participation)
                .vector("residuals", modes.residuals)
                .indices("backbone", vibrations.grains())
                .value("n_zero", modes.n_zero)
                .value("n_negative", modes.n_negative)
                .value("solver", modes.solver)
                .value("backend", modes.backend.to_string()))
        })
    }

    fn damped_modes(
        &self,
        py: Python,
        gamma: f64,
        gamma_tangential: Option<f64>,
        with_vectors: bool,
        out: Option<PathBuf>,
    ) -> PyResult<Results> {
        computed(py, &self.0, move |vibrations| {
            let size = vibrations.masses().len();
            let saves_vectors = out.as_ref().map_or(Ok(false), |path| vibrations.prepare_spectra(path, 0, 2 * size))?;
            let damped = vec![vibrations.damped_modes(gamma, gamma_tangential, with_vectors || saves_vectors)?];
            let found = saved(vibrations, out, Spectra { damped, ..Spectra::default() })?.damped.remove(0);
            let results = Results::default()
                .vector("eigenvalues", joined(&[found.re, found.im]))
                .indices("backbone", vibrations.grains());
            Ok(match found.vectors.filter(|_| with_vectors) {
                Some(parts) => results.array("vectors", joined(&parts), &[2 * size, size]),
                None => results,
            })
        })
    }

    fn density_of_states(
        &self,
        py: Python,
        bins: usize,
        json: String,
        out: Option<PathBuf>,
        listener: Py<PyAny>,
    ) -> PyResult<Results> {
        self.solved(py, listener, move |vibrations, watcher| {
            out.iter().try_for_each(|path| vibrations.prepare_spectra(path, 0, 0).map(drop))?;
            let density = Some(vibrations.density_of_states(bins, &settings(&json)?, watcher)?);
            let found =
                saved(vibrations, out, Spectra { density, ..Spectra::default() })?.density.expect("it was put there");
            Ok(Results::default()
                .vector("omega", found.omega)
                .vector("density", found.density)
                .vector("error", found.error)
                .value("plateau", found.plateau)
                .value("omega_star", found.omega_star)
                .value("n_zero", found.n_zero)
                .value("backend", found.backend.to_string()))
        })
    }

    fn moduli(&self, py: Python, json: String, listener: Py<PyAny>) -> PyResult<Results> {
        let dim = self.1.packing.space.dim;
        self.solved(py, listener, move |vibrations, watcher| {
            let moduli = vibrations.moduli(&settings(&json)?, watcher)?;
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
                .value("solver", moduli.solver)
                .value("backend", moduli.backend.to_string())
                .value("warnings", moduli.warnings))
        })
    }

    fn complex_moduli(&self, py: Python, drive: Drive, out: Option<PathBuf>, listener: Py<PyAny>) -> PyResult<Results> {
        let dim = self.1.packing.space.dim;
        self.solved(py, listener, move |vibrations, watcher| {
            out.iter().try_for_each(|path| vibrations.prepare_waves(path, 0).map(drop))?;
            let found = vibrations.complex_moduli(&oscillation(drive), watcher)?;
            out.iter().try_for_each(|path| vibrations.save_complex_moduli(path, &found))?;
            let tensors =
                found.iter().flat_map(|it| joined(&[&it.storage, &it.loss].map(|part| components(part, dim))));
            Ok(Results::default()
                .vector("omega", found.iter().map(|it| it.omega).collect())
                .vector("gamma", found.iter().map(|it| it.gamma).collect())
                .vector("bulk", found.iter().map(|it| Complex64::new(it.bulk_storage, it.bulk_loss)).collect())
                .vector("shear", found.iter().map(|it| Complex64::new(it.shear_storage, it.shear_loss)).collect())
                .array("tensor", tensors.collect(), &[found.len(), dim, dim, dim, dim]))
        })
    }

    fn waves(
        &self,
        py: Python,
        drive: Drive,
        json: String,
        files: [Option<PathBuf>; 4],
        listener: Py<PyAny>,
    ) -> PyResult<Results> {
        let record = self.1.clone();
        let [out, plot, profile, field] = files;
        self.solved(py, listener, move |vibrations, watcher| {
            let oscillation = oscillation(drive);
            let options = settings::<WaveOptions>(&json)?;
            let files = WaveFiles { out, plot, profile, field };
            let keep_fields = files.prepare(vibrations, &oscillation)? || options.keep_fields;
            let waves = vibrations.waves(&oscillation, &WaveOptions { keep_fields, ..options }, watcher)?;
            let mut warnings: Vec<Message> = waves.iter().flat_map(|wave| wave.warnings.clone()).collect();
            warnings.extend(files.save(&record, vibrations, &waves, options.polarization)?);
            let (columns, _): (Vec<String>, Vec<f64>) = waves[0].figures().into_iter().unzip();
            let rows = waves.iter().flat_map(|wave| wave.figures().into_iter().map(|figure| figure.1)).collect();
            let described = |Profile { x, amplitude, phase }: Profile| {
                Results::default().vector("x", x).vector("amplitude", amplitude).vector("phase", phase)
            };
            let mut results =
                (Results::default().array("rows", rows, &[waves.len(), columns.len()]).value("columns", columns))
                    .indices("backbone", vibrations.grains())
                    .value("warnings", warnings);
            if options.keep_fields {
                let fields = waves.iter().flat_map(|wave| &wave.field).flat_map(joined).collect();
                results = results.array(
                    "fields",
                    fields,
                    &[waves.len(), vibrations.grains().len(), vibrations.freedoms_per_grain()],
                );
            }
            Ok(results.value("profiles", waves.into_iter().map(|wave| described(wave.profile)).collect::<Vec<_>>()))
        })
    }
}
