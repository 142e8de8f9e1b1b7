//! A packing, as Python holds it.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::calls::{computed, interruptible, raised};
use super::results::{Results, points_of};
use super::values;
use crate::model::contact::customary_diameter;
use crate::model::space::{name_axes, padded};
use crate::{CleanOptions, Config, Contact, Grading, Packing, Record, Space, Tangential, Target};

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
        let positions = points_of(&positions);
        let radii = radii.as_array().to_vec();
        let masses = masses.map(|masses| masses.as_array().to_vec());
        interruptible(py, move || {
            let mut config =
                Config { dim: sides.len(), ..crate::config::file::from_values::<Config>(&values(&json)?)? };
            config.resolve_material()?;
            config.check_model()?;
            let space =
                (0..3).filter(|&axis| config.walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)?;
            let space = tilt.map_or(Ok(space), |tilt| space.with_tilt(&tilt))?;
            let config = Config { diameters: Some(radii.iter().map(|radius| 2.0 * radius).collect()), ..config };
            crate::model::network::require_memory_to_analyse(radii.len(), space.dim, &config.model())?;
            let packing = Packing::new(space, &positions, &radii, config.model())?;
            let record = Record::from(packing).with_traits(config.traits());
            Ok(Self(Arc::new(if let Some(masses) = masses { record.with_masses(&masses)? } else { record })))
        })
    }

    fn with_springs(&self, py: Python, pairs: Vec<[usize; 2]>, forces: PyReadonlyArray2<f64>) -> PyResult<Self> {
        let springs: Vec<_> = pairs.into_iter().zip(points_of(&forces)).collect();
        computed(py, &self.0, move |record| {
            Ok(Self(Arc::new(record.with_packing(record.packing.clone().with_springs(&springs)?))))
        })
    }

    /// With the rules of the packing that it was made from, and if their grains are the same, with its claims too.
    fn descended_from(&self, parent: &Self, keeps_model: bool) -> Self {
        let Record { mut packing, masses, fixed_axes, poisson_ratio, .. } = Record::clone(&self.0);
        if keeps_model {
            // A ratio would not give Kt back to the last bit.
            packing.model = parent.0.packing.model;
        }
        let mut record = if packing == parent.0.packing && fixed_axes == parent.0.fixed_axes {
            Record::clone(&parent.0)
        } else {
            parent.0.with_packing(packing)
        };
        if record.packing.model.friction.is_some() != parent.0.packing.model.friction.is_some() {
            record.min_contacts = None;
        }
        let poisson_ratio = if keeps_model { record.poisson_ratio } else { poisson_ratio };
        record.types = if record.types.len() == record.packing.len() { record.types } else { Vec::new() };
        Self(Arc::new(Record { masses, fixed_axes, poisson_ratio, ..record }))
    }

    fn with_fixed_axes(&self, fixed_axes: Vec<bool>) -> Self {
        Self(Arc::new(Record { fixed_axes: padded(&fixed_axes), ..Record::clone(&self.0) }))
    }

    /// With `min_contacts` as its rule for rattlers.
    fn with_rule(&self, min_contacts: u32) -> Self {
        Self(Arc::new(Record { min_contacts: Some(min_contacts), ..Record::clone(&self.0) }))
    }

    fn springs(&self) -> Results {
        let Packing { springs, space, .. } = &self.0.packing;
        let ends = springs.iter().flat_map(|spring| [spring.first, spring.second].map(i64::from));
        Results::default().array("pairs", ends.collect(), &[springs.len(), 2]).points(
            "forces",
            springs.iter().map(|spring| spring.force.into()),
            space.dim,
        )
    }

    fn describe(&self, py: Python) -> PyResult<Results> {
        computed(py, &self.0, |record| {
            let packing = &record.packing;
            let Packing { space, model, radii, .. } = packing;
            let tangential = model.friction.map(|friction| friction.tangential);
            let usual_spring = || {
                model.stiffness * model.law.spring_constant(customary_diameter(radii.iter().map(|radius| 2.0 * radius)))
            };
            let (constant, ratio) = match tangential {
                Some(Tangential::Constant(stiffness)) => (Some(stiffness), Some(stiffness / usual_spring())),
                other => (None, other.map(Tangential::value)),
            };
            let target = record.target.map(|target| match target {
                Target::Pressure(pressure) => Results::default().value("pressure", pressure),
                Target::VirialPressure(pressure) => Results::default().value("virial_pressure", pressure),
            });
            Ok(Results::default()
                .value("tangential_stiffness", constant)
                .value("kt_ratio", ratio)
                .value("mindlin", matches!(tangential, Some(Tangential::Mindlin(_))))
                .value("mass", record.listed_masses().is_none().then_some(record.masses.scale()))
                .value("mass_by_volume", record.masses.is_by_volume())
                .value("target", target)
                .value("tolerance", record.tolerance)
                .value("walls", space.has_walls().then(|| name_axes(space.periodic_axes().map(|wraps| !wraps))))
                .value("fixed_axes", record.fixed_axes[..space.dim].to_vec())
                .value("independent_sides", record.independent_sides)
                .value("shear_stabilized", record.shear_stabilized)
                .value("min_contacts", record.min_contacts)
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
            let analysis = crate::analyze(record)?;
            let dim = record.packing.space.dim;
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
                .value("contacts", analysis.contacts)
                .value("n_rattlers", analysis.n_rattlers)
                .value("n_outside_backbone", analysis.n_outside_backbone)
                .points("fabric", analysis.fabric.into_iter().take(dim), dim)
                .vector("fabric_eigenvalues", analysis.fabric_eigenvalues)
                .points("fabric_axes", analysis.fabric_axes.into_iter(), dim)
                .value("fabric_anisotropy", analysis.fabric_anisotropy)
                .points("stress", analysis.stress.into_iter().take(dim), dim))
        })
    }

    /// g(r) if `of_pairs`, and otherwise the forces.
    fn distribution(&self, py: Python, of_pairs: bool, bins: usize, reach: Option<f64>) -> PyResult<Results> {
        computed(py, &self.0, move |Record { packing, .. }| {
            let found = if of_pairs {
                crate::pair_correlation(packing, reach, bins)
            } else {
                crate::force_distribution(packing, bins)
            }?;
            Ok(Results::default().vector("centres", found.centres).vector("values", found.values))
        })
    }

    fn contacts(&self, py: Python, out: Option<PathBuf>) -> PyResult<Results> {
        computed(py, &self.0, move |record| {
            let contacts = crate::contacts(&record.packing)?;
            let dim = record.packing.space.dim;
            out.iter().try_for_each(|path| crate::save_contacts(path, &contacts, true))?;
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
    fn save(&self, py: Python, path: PathBuf) -> PyResult<Vec<crate::Message>> {
        py.detach(|| crate::save(path, &self.0)).map_err(raised)
    }
}
