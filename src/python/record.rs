//! A packing, as Python holds it.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::calls::{computed, interruptible, raised};
use super::results::Results;
use super::{settings, values};
use crate::model::space::padded;
use crate::plot::Figure;
use crate::{CleanOptions, Config, Contact, Grading, Packing, Record, Space};

#[pyclass(frozen, module = "grainpack._native")]
pub(super) struct Grains(pub Arc<Record>);

#[pymethods]
impl Grains {
    /// `json` has the model and the walls as `pack` takes them.
    #[new]
    fn new(
        py: Python,
        positions: PyReadonlyArray2<f64>,
        radii: PyReadonlyArray1<f64>,
        masses: Option<PyReadonlyArray1<f64>>,
        sides: Vec<f64>,
        tilt: Option<Vec<f64>>,
        json: String,
    ) -> PyResult<Self> {
        let positions: Vec<[f64; 3]> =
            positions.as_array().rows().into_iter().map(|row| padded(&row.to_vec())).collect();
        let radii = radii.as_array().to_vec();
        let own_masses = masses.map_or(Vec::new(), |masses| masses.as_array().to_vec());
        interruptible(py, move || {
            own_masses.iter().try_for_each(|&mass| crate::error::require_unit("a mass", mass))?;
            let mut config = Config { dim: sides.len(), ..Config::from_values(&values(&json)?)? };
            config.resolve_material()?;
            config.check_model()?;
            let space =
                (0..3).filter(|&axis| config.walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)?;
            let space = tilt.map_or(Ok(space), |tilt| space.with_tilt(&tilt))?;
            let config = Config { diameters: Some(radii.iter().map(|radius| 2.0 * radius).collect()), ..config };
            crate::model::network::require_memory_to_analyse(radii.len(), space.dim, &config.model())?;
            let packing = Packing::new(space, &positions, &radii, config.model())?;
            let Config { mass, mass_by_volume, .. } = config;
            Ok(Self(Arc::new(Record { mass, mass_by_volume, own_masses, ..packing.into() })))
        })
    }

    fn describe(&self, py: Python) -> PyResult<Results> {
        computed(py, &self.0, |record| {
            let packing = &record.packing;
            let Packing { space, model, radii, .. } = packing;
            Ok(Results::default()
                .points("positions", packing.positions().iter().copied(), space.dim)
                .vector("radii", radii.clone())
                .vector("masses", record.grain_masses().collect())
                .value("unjammed", record.is_unjammed())
                .vector("box", space.sides().to_vec())
                .vector("tilt", space.tilt().to_vec())
                .value("periodic", space.is_periodic().to_vec())
                .value("law", model.law.to_string())
                .value("stiffness", model.stiffness)
                .value("friction", model.friction.map_or(0.0, |friction| friction.coefficient)))
        })
    }

    fn verify(&self, py: Python, tolerance: Option<f64>) -> PyResult<(f64, Vec<String>)> {
        let record = self.0.clone();
        interruptible(py, move || {
            crate::verify(&record, tolerance).map(|verdict| (verdict.tolerance, verdict.failures))
        })
    }

    fn analyze(&self, py: Python) -> PyResult<Results> {
        computed(py, &self.0, |record| {
            let (analysis, dim) = (crate::analyze(record)?, record.packing.space.dim);
            let if_finite = |residual: f64| residual.is_finite().then_some(residual);
            let summary = Results::default()
                .value("n", analysis.summary.n)
                .value("n_backbone", analysis.summary.n_backbone)
                .value("pressure", analysis.summary.pressure)
                .value("virial_pressure", analysis.summary.virial_pressure)
                .value("packing_fraction", analysis.summary.packing_fraction)
                .value("z_backbone", analysis.summary.z_backbone)
                .value("force_residual", if_finite(analysis.summary.force_residual))
                .value("torque_residual", if_finite(analysis.summary.torque_residual));
            Ok(Results::default()
                .value("summary", summary)
                .vector("coordination", analysis.coordination.into_iter().map(i64::from).collect())
                .points("fabric", analysis.fabric.into_iter().take(dim), dim)
                .points("stress", analysis.stress.into_iter().take(dim), dim))
        })
    }

    fn contacts(&self, py: Python) -> PyResult<Results> {
        computed(py, &self.0, |record| {
            let (contacts, dim) = (crate::contacts(&record.packing)?, record.packing.space.dim);
            let ends = |contact: &Contact| [contact.first as i64, contact.second as i64];
            Ok(Results::default()
                .array("pairs", contacts.iter().flat_map(ends).collect(), &[contacts.len(), 2])
                .vector("overlaps", contacts.iter().map(|contact| contact.overlap).collect())
                .vector("normal_forces", contacts.iter().map(|contact| contact.normal_force).collect())
                .points("points", contacts.iter().map(|contact| contact.point), dim)
                .points("normals", contacts.iter().map(|contact| contact.normal), dim)
                .points("tangential_forces", contacts.iter().map(|contact| contact.tangential_force), dim))
        })
    }

    fn clean(&self, py: Python, min_contacts: Option<u32>, gap: f64, min_force: f64) -> PyResult<Results> {
        computed(py, &self.0, move |record| {
            let (cleaned, backbone) = record.cleaned(&CleanOptions { min_contacts, gap, min_force })?;
            Ok(Results::default()
                .value("grains", Self(Arc::new(cleaned)))
                .vector("keep", backbone.keep)
                .value("removed_per_pass", backbone.removed_per_pass))
        })
    }

    /// d10, d50, d60, the porosity and the void ratio.
    fn grading(&self, py: Python) -> [f64; 5] {
        let Grading { d10, d50, d60, porosity, void_ratio } = py.detach(|| crate::grading(&self.0.packing));
        [d10, d50, d60, porosity, void_ratio]
    }

    fn without_overlap(&self, py: Python, gap: f64) -> PyResult<Self> {
        let record = self.0.clone();
        interruptible(py, move || crate::without_overlap(&record, gap).map(|shrunk| Self(Arc::new(shrunk.record))))
    }

    fn compare(&self, py: Python, later: &Self) -> PyResult<Results> {
        let later = later.0.clone();
        computed(py, &self.0, move |record| {
            let found = crate::compare(record, &later)?;
            let flat = |pairs: &[[usize; 2]]| pairs.as_flattened().iter().map(|&grain| grain as i64).collect();
            Ok(Results::default()
                .points("nonaffine", found.nonaffine.into_iter(), record.packing.space.dim)
                .value("nonaffine_rms", found.nonaffine_rms)
                .vector("backbone", found.backbone)
                .vector("d2min", found.d2min)
                .array("contacts_made", flat(&found.contacts_made), &[found.contacts_made.len(), 2])
                .array("contacts_broken", flat(&found.contacts_broken), &[found.contacts_broken.len(), 2]))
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
    fn plot(
        &self,
        py: Python,
        json: String,
        since: Option<&Self>,
        path: Option<PathBuf>,
        width: Option<u32>,
    ) -> PyResult<Vec<u8>> {
        let (record, since) = (self.0.clone(), since.map(|earlier| earlier.0.clone()));
        interruptible(py, move || {
            let figure = match since {
                Some(earlier) => Figure::of_change(&earlier, &record, &settings(&json)?),
                None => Figure::of_packing(&record, &settings(&json)?),
            }?;
            path.map_or_else(|| figure.to_png(width), |path| figure.save(&path, width).map(|()| Vec::new()))
        })
    }
}
