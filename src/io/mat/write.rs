//! A packing as `.mat` variables: GranE's, which describe the backbone, and then ours.

use std::path::Path;

use super::encode::save;
use super::value::{Fields, LARGEST_DATA, Value};
use super::{FORMAT_VERSION, POSITIONS, SIDES, TILTED_FORMAT_VERSION, WALLED_FORMAT_VERSION};
use crate::analysis::examine::Examined;
use crate::error::{Result, require};
use crate::message::{Key, message};
use crate::model::contact::{Law, Tangential, customary_diameter};
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::{Record, Target};

/// Refuses a packing whose `sFullState` would be too large.
pub(crate) fn require_holds(grains: usize, dim: usize, springs: usize) -> Result<()> {
    let bytes = (grains * (8 * (dim + 1) + 1) + springs * 8 * (dim + 2)) as u64;
    require!(
        bytes <= LARGEST_DATA,
        format!("the packing takes about {:.1} GB, but a .mat file holds 2.1 GB a variable", bytes as f64 / 1e9),
        message!("save it as .npz, in `pack` with ", Key("format").set_to("npz"))
    );
    Ok(())
}

pub(crate) fn write(path: &Path, record: &Record) -> Result<()> {
    save(path, &variables(record)?)
}

/// With the eigenvalues of H and its eigenvectors, one after another.
pub(crate) fn write_with_modes(
    path: &Path,
    record: &Record,
    (values, vectors): (Vec<f64>, Vec<f64>),
    prestress: bool,
) -> Result<()> {
    let mut file = variables(record)?;
    let size = values.len();
    let mut diagonal = vec![0.0; size * size];
    diagonal.iter_mut().step_by(size + 1).zip(values).for_each(|(entry, value)| *entry = value);
    let full_state = file.0.pop();
    file.set("matEigenVectors", Value::Numbers { shape: vec![size; 2], values: vectors });
    file.set("matEigenValues", Value::Numbers { shape: vec![size; 2], values: diagonal });
    file.set("boolPrestress", Value::Logicals(vec![prestress]));
    file.0.extend(full_state);
    save(path, &file)
}

fn variables(record: &Record) -> Result<Fields> {
    let Examined { network, backbone, summary, .. } = record.examine()?;
    let Packing { space, model, .. } = record.packing;
    let kept = backbone.extract(&record.packing)?;
    let (pressure_target, virial_target) = match record.target {
        Some(Target::Pressure(pressure)) => (pressure, 0.0),
        Some(Target::VirialPressure(virial)) => (0.0, virial),
        None => (0.0, 0.0),
    };
    // The version comes first and the full state last, so that a file cut between two variables is found out.
    let mut file = Fields::default();
    file.set("scalFormatVersion", format_version(record));
    file.0.extend(grain_fields(&kept).0);
    SIDES.iter().zip(space.sides()).for_each(|(name, &side)| file.set(name, side));
    if space.is_tilted() {
        file.set("vecTilt", Value::column(space.tilt().iter().copied()));
    }
    file.set("K", model.stiffness);
    file.set("P_target", pressure_target);
    file.set("scalPressure", summary.pressure);
    file.set("N", summary.n_backbone);
    file.set("N_original", summary.n);
    file.set(
        "scalPackingFraction",
        if kept.gravity() > 0.0 {
            summary.packing_fraction * kept.solid_volume() / record.packing.solid_volume()
        } else {
            kept.packing_fraction()
        },
    );
    file.set("scalPackingFractionFull", summary.packing_fraction);
    file.set("scalMeanCoordNum", summary.z_backbone);
    file.set("boolFrictionOn", Value::Logicals(vec![model.friction.is_some()]));
    file.set("scalMu", model.friction.map_or(0.0, |friction| friction.coefficient));
    file.set("scalKt", nominal_tangential_stiffness(&record.packing));
    if model.law == Law::Hertz {
        let network = Network::of(&kept)?;
        let contacts = || network.contacts.iter();
        file.set("vecHertzNN", Value::indices(contacts().map(|contact| contact.first)));
        file.set("vecHertzMM", Value::indices(contacts().map(|contact| contact.second)));
        file.set("vecHertzKeff", Value::column(contacts().map(|contact| network.normal_stiffness(contact))));
    }

    file.set("strContactLaw", model.law.to_string());
    file.set("vecPeriodic", Value::Logicals(space.is_periodic().to_vec()));
    file.set("vecFixedSides", Value::Logicals(record.fixed_axes[..space.dim].to_vec()));
    file.set("boolIndependentSides", Value::Logicals(vec![record.independent_sides]));
    file.set(
        "scalMindlinRatio",
        match model.friction.map(|friction| friction.tangential) {
            Some(Tangential::Mindlin(ratio)) => ratio,
            _ => 0.0,
        },
    );
    file.set("scalMass", record.masses.scale());
    file.set("boolMassByVolume", Value::Logicals(vec![record.masses.is_by_volume()]));
    if record.shear_stabilized {
        file.set("boolShearStabilized", Value::Logicals(vec![true]));
    }
    if record.is_unjammed {
        file.set("boolUnjammed", Value::Logicals(vec![true]));
    }
    record.poisson_ratio.into_iter().for_each(|ratio| file.set("scalPoissonRatio", ratio));
    if record.sheared != 0.0 {
        file.set("scalSheared", record.sheared);
    }
    file.set("scalMinContacts", backbone.min_contacts as usize);
    file.set("scalVirialTarget", virial_target);
    file.set("scalTolerance", record.tolerance.unwrap_or(0.0));
    file.set("scalVirialPressure", summary.virial_pressure);
    file.set("scalResidual", summary.force_residual);
    file.set("scalTorqueResidual", summary.torque_residual);
    file.set("strConfig", record.origin.config.clone());
    file.set("strVersion", env!("CARGO_PKG_VERSION").to_owned());
    file.set("strBackend", record.origin.backend.clone());
    file.set("scalSteps", record.origin.steps as f64);
    record.origin.compaction_friction.into_iter().for_each(|friction| file.set("scalCompactionMu", friction));

    let mut full_state = grain_fields(&record.packing);
    full_state.set("vecKeep", Value::Logicals(backbone.keep));
    if let Some(masses) = record.listed_masses() {
        full_state.set("vecMass", Value::column(masses.iter().copied()));
    }
    if !record.types.is_empty() {
        full_state.set("vecType", Value::column(record.types.iter().copied().map(f64::from)));
    }
    if model.friction.is_some() {
        set_contact_pairs(&mut full_state, &network);
        full_state.set("matFt", tangential_forces(&network));
    }
    super::extensions::write(record, &network, &mut file, &mut full_state);
    file.set("sFullState", Value::Struct(full_state));
    Ok(file)
}

/// The earliest that describes the record.
fn format_version(record: &Record) -> f64 {
    match record.packing.space {
        _ if record.packing.is_extended() => WALLED_FORMAT_VERSION,
        space if space.has_walls() && !record.target_omits_walls => WALLED_FORMAT_VERSION,
        space if space.is_tilted() => TILTED_FORMAT_VERSION,
        _ => FORMAT_VERSION,
    }
}

fn grain_fields(packing: &Packing) -> Fields {
    let mut fields = Fields::default();
    for (axis, name) in POSITIONS[..packing.space.dim].iter().enumerate() {
        fields.set(name, Value::column(packing.positions.iter().map(|&position| packing.space.wrap(position)[axis])));
    }
    fields.set("vecDiameter", Value::column(packing.radii.iter().map(|radius| 2.0 * radius)));
    fields
}

pub(super) fn set_contact_pairs(fields: &mut Fields, network: &Network) {
    fields.set("vecContactNN", Value::indices(network.contacts.iter().map(|contact| contact.first)));
    fields.set("vecContactMM", Value::indices(network.contacts.iter().map(|contact| contact.second)));
}

pub(super) fn tangential_forces(network: &Network) -> Value {
    let dim = network.packing.space.dim;
    Value::matrix(dim, (0..dim).flat_map(|axis| network.loaded_contacts().map(move |(_, force)| force[axis])))
}

/// Kt. Under Mindlin's law, where each contact has its own, the constant one that the same ratio would give.
pub(super) fn nominal_tangential_stiffness(Packing { model, radii, .. }: &Packing) -> f64 {
    model.friction.map_or(0.0, |friction| {
        let diameter = customary_diameter(radii.iter().map(|radius| 2.0 * radius));
        friction.tangential.stiffness(model.stiffness * model.law.spring_constant(diameter))
    })
}
