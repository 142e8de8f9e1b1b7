//! A packing, as Python holds it.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::calls::{computed, interruptible, raised};
use super::results::{Results, points_of};
use super::values;
use crate::error::{bad_input, require};
use crate::model::contact::{Friction, Model, customary_diameter};
use crate::model::space::{Wall, name_axes, padded};
use crate::model::springs::Spring;
use crate::{CleanOptions, Config, Contact, Grading, Packing, Record, Space, Tangential, Target};

#[pyclass(frozen, module = "grainpack._native")]
pub(super) struct Grains(pub Arc<Record>);

#[pymethods]
impl Grains {
    /// `json` has the model and the walls as `pack` takes them.
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        py: Python,
        positions: PyReadonlyArray2<f64>,
        radii: PyReadonlyArray1<f64>,
        masses: Option<PyReadonlyArray1<f64>>,
        sides: Vec<f64>,
        tilt: Option<Vec<f64>>,
        types: Option<Vec<u32>>,
        json: String,
    ) -> PyResult<Self> {
        let positions = points_of(&positions);
        let radii = radii.as_array().to_vec();
        let masses = masses.map(|masses| masses.as_array().to_vec());
        interruptible(py, move || {
            let mut config =
                Config { dim: sides.len(), ..crate::config::file::from_values::<Config>(&values(&json)?)? };
            let has_materials = !config.materials.is_empty();
            if !has_materials {
                config.resolve_material()?;
                config.check_model()?;
            }
            let mut space =
                (0..3).filter(|&axis| config.walls[axis]).try_fold(Space::periodic(&sides)?, Space::with_walls)?;
            if let Some(diameter) = config.tube_diameter {
                space = space.with_tube()?;
                require!(
                    space.tube_diameter() == Some(diameter),
                    "a tube fills its box in x and y",
                    "give box its diameter twice"
                );
            }
            let space = tilt.map_or(Ok(space), |tilt| space.with_tilt(&tilt))?;
            let config = Config { diameters: Some(radii.iter().map(|radius| 2.0 * radius).collect()), ..config };
            crate::model::network::require_memory_to_analyse(radii.len(), space.dim, &config.model())?;
            let model = if has_materials { Model::default() } else { config.model() };
            let mut record = Record::from(Packing::new(space, &positions, &radii, model)?).with_traits(config.traits());
            record.types = types.unwrap_or_default();
            if has_materials {
                record = record.with_materials(&config, &record.types)?;
            }
            record = if let Some(masses) = masses { record.with_masses(&masses)? } else { record };
            record.fixed_axes[..2].fill(space.tube_diameter().is_some());
            record.set_gravity(config.gravity.unwrap_or(0.0))?;
            Ok(Self(Arc::new(record)))
        })
    }

    /// Each of `on_walls` is a grain, a face from 1, a force and a torque.
    fn with_springs(
        &self,
        py: Python,
        pairs: Vec<[usize; 2]>,
        forces: PyReadonlyArray2<f64>,
        torques: PyReadonlyArray2<f64>,
        on_walls: Vec<(u32, u32, [f64; 3], [f64; 3])>,
    ) -> PyResult<Self> {
        let springs: Vec<_> = pairs.into_iter().zip(points_of(&forces)).collect();
        let torques = points_of(&torques);
        computed(py, &self.0, move |record| {
            let mut packing = record.packing.clone().with_springs(&springs)?;
            let of_pair = |(&([first, second], force), torque): (&([usize; 2], [f64; 3]), [f64; 3])| Spring {
                first: first as u32,
                second: second as u32,
                force: force.into(),
                couple: torque.into(),
            };
            let mut all: Vec<Spring> = springs.iter().zip(torques).map(of_pair).collect();
            for (first, face, force, torque) in on_walls {
                let wall = Wall::from_index(face.wrapping_sub(1))
                    .ok_or_else(|| bad_input!("wall_springs has the face {face}", "give 1 to 7"))?;
                all.push(Spring { first, second: Spring::number_of(wall), force: force.into(), couple: torque.into() });
            }
            packing.set_torqued_springs(all)?;
            Ok(Self(Arc::new(record.with_packing(packing))))
        })
    }

    /// With the rules of the packing that it was made from, and if their grains are the same, with its claims too.
    fn descended_from(&self, parent: &Self, keeps_model: bool) -> Self {
        let Record { mut packing, masses, fixed_axes, poisson_ratio, types, .. } = Record::clone(&self.0);
        if keeps_model {
            // A ratio would not give Kt back to the last bit.
            packing.model = parent.0.packing.model;
            if let (Some(own), Some(parents)) = (&mut packing.makeup.materials, &parent.0.packing.makeup.materials) {
                own.table.clone_from(&parents.table);
            }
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
        Self(Arc::new(Record { masses, fixed_axes, poisson_ratio, types, ..record }))
    }

    fn with_fixed_axes(&self, fixed_axes: Vec<bool>) -> Self {
        let mut fixed_axes = padded(&fixed_axes);
        fixed_axes[..2].iter_mut().for_each(|is_fixed| *is_fixed |= self.0.packing.space.tube_diameter().is_some());
        Self(Arc::new(Record { fixed_axes, ..Record::clone(&self.0) }))
    }

    /// With `min_contacts` as its rule for rattlers.
    fn with_rule(&self, min_contacts: u32) -> Self {
        Self(Arc::new(Record { min_contacts: Some(min_contacts), ..Record::clone(&self.0) }))
    }

    /// The second end of those on walls is a face, from 1.
    fn springs(&self, on_walls: bool) -> Results {
        let packing = &self.0.packing;
        let springs: Vec<Spring> =
            packing.springs.iter().filter(|spring| spring.wall().is_some() == on_walls).collect();
        let ends = |spring: &Spring| {
            [spring.first, spring.wall().map_or(spring.second, |wall| wall.index() + 1)].map(i64::from)
        };
        Results::default()
            .array("pairs", springs.iter().flat_map(ends).collect(), &[springs.len(), 2])
            .points("forces", springs.iter().map(|spring| spring.force.into()), packing.space.dim)
            .points("torques", springs.iter().map(|spring| packing.torque_of(spring).into()), 3)
    }

    fn describe(&self, py: Python) -> PyResult<Results> {
        computed(py, &self.0, |record| {
            let packing = &record.packing;
            let Packing { space, model, radii, .. } = packing;
            let friction = model.friction.unwrap_or(Friction::new(0.0, 0.0));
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
                .value("rolling_friction", friction.rolling)
                .value("twisting_friction", friction.twisting)
                .value("rolling_ratio", friction.rolling_ratio)
                .value("twisting_ratio", friction.twisting_ratio)
                .value("wall_friction", friction.wall)
                .value("restitution", model.restitution)
                .value("tube_diameter", space.tube_diameter())
                .value("gravity", packing.gravity())
                .value("bed_height", packing.bed_height())
                .vector("types", record.types.iter().copied().map(i64::from).collect())
                .value("mixture", mixture_of(packing, ratio).to_string())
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
                .value("exponent", model.law.is_harmonic().then(|| model.law.energy_exponent()))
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
                .value("phi_j", analysis.phi_j)
                .value("excess_contacts", analysis.excess_contacts)
                .value("specific_surface", analysis.specific_surface)
                .value("weak_contacts", analysis.weak_contacts)
                .points("fabric", analysis.fabric.into_iter().take(dim), dim)
                .vector("fabric_eigenvalues", analysis.fabric_eigenvalues)
                .points("fabric_axes", analysis.fabric_axes.into_iter(), dim)
                .value("fabric_anisotropy", analysis.fabric_anisotropy)
                .value("wall_forces", serde_json::json!(analysis.wall_forces).to_string())
                .value("material_pairs", serde_json::json!(analysis.material_pairs).to_string())
                .points("stress", analysis.stress.into_iter().take(dim), dim))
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
                .points("torques", contacts.iter().map(|contact| contact.torque), 3)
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
    fn save(&self, py: Python, path: PathBuf, script: Option<PathBuf>) -> PyResult<Vec<crate::Message>> {
        py.detach(|| {
            let differences =
                script.map_or(Ok(Vec::new()), |script| crate::save_lammps_script(script, &path, &self.0))?;
            Ok([crate::save(path, &self.0)?, differences].concat())
        })
        .map_err(raised)
    }
}

/// The `materials` and `pairs` that give these grains their constants again, beside the model's own K and `kt_ratio`.
fn mixture_of(packing: &Packing, kt_ratio: Option<f64>) -> serde_json::Value {
    let names = packing.makeup.materials.iter().flat_map(|own| &own.names);
    let ends = names.clone().flat_map(|first| names.clone().map(move |second| [first, second]));
    let table = packing.makeup.materials.iter().flat_map(|own| &own.table);
    let is_mindlin = matches!(packing.model.friction, Some(Friction { tangential: Tangential::Mindlin(_), .. }));
    let pairs = ends.zip(table).filter(|(ends, _)| ends[0] <= ends[1]).map(|(ends, pair)| serde_json::json!({
        "materials": ends,
        "stiffness": pair.stiffness * packing.model.stiffness,
        "kt_ratio": kt_ratio.map(|ratio| ratio * pair.tangential / if is_mindlin { 1.0 } else { pair.stiffness }),
        "friction": pair.friction, "rolling_friction": pair.rolling, "twisting_friction": pair.twisting, "restitution": pair.restitution,
    }));
    let materials: Vec<_> = names.clone().map(|name| serde_json::json!({ "name": name })).collect();
    serde_json::json!({ "materials": materials, "pairs": pairs.collect::<Vec<_>>() })
}
