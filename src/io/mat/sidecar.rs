//! GranE's `_FricState` file: every contact's forces, numbered before cleaning.

use std::path::Path;

use super::encode::save;
use super::value::{Fields, LARGEST_DATA, Value};
use super::write::{nominal_tangential_stiffness, set_contact_pairs, tangential_forces};
use crate::error::{Result, require};
use crate::model::grain::inertia_factor;
use crate::model::network::{ContactPair, Network};
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::Vector;

pub(crate) fn require_sidecar_holds(grains: usize, dim: usize, contacts: usize) -> Result<()> {
    let bytes = (20 * grains + if dim == 2 { 68 } else { 56 } * contacts) as u64;
    require!(
        bytes <= LARGEST_DATA,
        format!("the friction state takes about {:.1} GB, but a .mat file holds 2.1 GB a variable", bytes as f64 / 1e9),
        "leave out save_friction_state"
    );
    Ok(())
}

/// The dashpots are the run's γn and γt, which the sidecar repeats.
pub(crate) fn write_sidecar(path: &Path, record: &Record, [gamma_normal, gamma_tangential]: [f64; 2]) -> Result<()> {
    let packing = &record.packing;
    let Packing { space, model, radii, .. } = packing;
    let network = Network::of(packing)?;
    let per_contact = |value: &dyn Fn(&ContactPair, Vector) -> f64| {
        Value::column(network.loaded_contacts().map(|(contact, force)| value(contact, force)))
    };
    let mut state = Fields::default();
    set_contact_pairs(&mut state, &network);
    state.set("vecOverlap", per_contact(&|contact, _| contact.overlap));
    state.set("vecFn", per_contact(&|contact, _| -contact.force));
    if space.dim == 2 {
        state.set("vecFt", per_contact(&along_tangent));
        state.set("vecUnitTanX", per_contact(&|contact, _| contact.normal.y));
        state.set("vecUnitTanY", per_contact(&|contact, _| -contact.normal.x));
        state.set("matDispTan", spring_displacements(&network));
    } else {
        state.set("matFt", tangential_forces(&network));
    }
    state.set("K", model.stiffness);
    state.set("Kt", nominal_tangential_stiffness(packing));
    state.set("mu", model.friction.map_or(0.0, |friction| friction.coefficient));
    state.set("gammaNormal", gamma_normal);
    state.set("gammaTang", gamma_tangential);
    if space.is_tilted() {
        state.set("vecTilt", Value::column(space.tilt().iter().copied()));
    }
    state.set("M", record.masses.scale());
    let inertia = |&radius: &f64| inertia_factor(space.dim) * record.mass_of(radius) * radius * radius;
    state.set("vecRadius", Value::column(radii.iter().copied()));
    state.set("vecInertia", Value::column(radii.iter().map(inertia)));
    state.set("N", packing.len());
    ["boxLx", "boxLy", "boxLz"].iter().zip(space.sides()).for_each(|(name, &side)| state.set(name, side));
    state.set("strContactLaw", model.law.to_string());
    save(path, &Fields(vec![("fricState".to_owned(), Value::Struct(state))]))
}

/// GranE's tangent is (n_y, −n_x).
fn along_tangent(contact: &ContactPair, force: Vector) -> f64 {
    force.x * contact.normal.y - force.y * contact.normal.x
}

/// u = −f_t/k_t at (i, j).
fn spring_displacements(network: &Network) -> Value {
    let mut entries: Vec<(u32, u32, f64)> = (network.loaded_contacts())
        .map(|(contact, force)| (contact, along_tangent(contact, force)))
        .filter(|(_, force)| *force != 0.0)
        .map(|(contact, force)| {
            (
                contact.first,
                contact.second,
                -force / network.grip(contact, Default::default()).map_or(0.0, |grip| grip.stiffness),
            )
        })
        .collect();
    entries.sort_by_key(|&(row, column, _)| (column, row));
    Value::Sparse { size: network.packing.len(), entries }
}
