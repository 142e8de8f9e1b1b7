//! The variables of version 3: rolling, restitution, materials, containers, gravity and velocities.

use super::value::{Fields, Value};
use crate::error::{Result, bad_input, require};
use crate::io::binary::index;
use crate::io::draft::{Draft, Extensions};
use crate::model::makeup::{Coefficients, PairConstants};
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::{Movement, Record};
use crate::model::space::{Vector, Wall};
use crate::model::springs::Spring;

/// By pair of types, in the order of [`PairConstants::values`]. The first is K itself.
pub(super) const TABLES: [&str; 6] =
    ["matK", "matKtFactor", "matMu", "matRollingMu", "matTwistingMu", "matRestitution"];

fn rows_of(vectors: &[Vector], columns: usize) -> Value {
    Value::matrix(columns, (0..columns).flat_map(|axis| vectors.iter().map(move |vector| vector[axis])))
}

pub(super) fn write(record: &Record, network: &Network, file: &mut Fields, state: &mut Fields) {
    let packing @ Packing { space, model, makeup, .. } = &record.packing;
    if let Some(friction) = model.friction.filter(|_| model.has_couples()) {
        file.set("scalRollingMu", friction.rolling);
        file.set("scalTwistingMu", friction.twisting);
        file.set("scalRollingRatio", friction.rolling_ratio);
        file.set("scalTwistingRatio", friction.twisting_ratio);
        let torques: Vec<Vector> = network.sprung_contacts().map(|(_, spring)| packing.torque_of(&spring)).collect();
        state.set("matTorque", rows_of(&torques, 3));
    }
    if let Some(friction) = model.friction.filter(|_| model.has_rough_walls()) {
        file.set("scalWallMu", friction.wall);
        let springs = network.walls.iter().map(|wall| network.wall_spring(wall));
        let (forces, torques): (Vec<Vector>, Vec<Vector>) =
            springs.map(|spring| (spring.force, packing.torque_of(&spring))).unzip();
        state.set("vecWallGrain", Value::indices(network.walls.iter().map(|wall| wall.grain as u32)));
        state.set("vecWallFace", Value::indices(network.walls.iter().map(|wall| wall.wall.index())));
        state.set("matWallFt", rows_of(&forces, space.dim));
        state.set("matWallTorque", rows_of(&torques, 3));
    }
    model.law.stated_exponent().into_iter().for_each(|exponent| file.set("scalExponent", exponent));
    if model.restitution < 1.0 {
        file.set("scalRestitution", model.restitution);
    }
    space.tube_diameter().into_iter().for_each(|diameter| file.set("scalTubeRadius", diameter / 2.0));
    if let Some(height) = packing.bed_height() {
        file.set(
            "vecGravity",
            Value::column((1..=space.dim).map(|axis| if axis == space.dim { -makeup.gravity } else { 0.0 })),
        );
        file.set("scalBedHeight", height);
    }
    if let Some(materials) = &makeup.materials {
        file.set("strMaterials", serde_json::json!(materials.names).to_string());
        for (place, name) in TABLES.into_iter().enumerate() {
            let unit = if place == 0 { model.stiffness } else { 1.0 };
            file.set(
                name,
                Value::matrix(materials.names.len(), materials.table.iter().map(|pair| unit * pair.values()[place])),
            );
        }
    }
    if let Some(Movement { velocities, spins }) = &record.movement {
        state.set("matVelocity", rows_of(velocities, space.dim));
        state.set("matSpin", rows_of(spins, 3));
    }
}

/// `None` if there is no such variable.
fn read_rows(state: &Fields, name: &str, rows: usize, columns: usize) -> Result<Option<Vec<Vector>>> {
    if state.get(name).is_none() {
        return Ok(None);
    }
    let values = state.numbers(name)?.1;
    require!(values.len() == rows * columns, "{name} is not {rows} rows of {columns}");
    let row = |row: usize| Vector::from_fn(|axis, _| if axis < columns { values[axis * rows + row] } else { 0.0 });
    Ok(Some((0..rows).map(row).collect()))
}

/// The draft has the grains, the model and the tangential forces between grains.
pub(super) fn read(file: &Fields, state: &Fields, draft: &mut Draft) -> Result<()> {
    let dim = draft.dim.unwrap_or(2);
    let grains = draft.positions.len();
    let movement = read_rows(state, "matVelocity", grains, dim)?.zip(read_rows(state, "matSpin", grains, 3)?);
    draft.exponent = file.optional("scalExponent")?;
    draft.extensions = Extensions {
        coefficients: Coefficients {
            friction: None,
            rolling: file.optional("scalRollingMu")?,
            twisting: file.optional("scalTwistingMu")?,
            wall: file.optional("scalWallMu")?,
            restitution: file.optional("scalRestitution")?,
        },
        rolling_ratio: file.optional("scalRollingRatio")?,
        twisting_ratio: file.optional("scalTwistingRatio")?,
        tube_diameter: file.optional("scalTubeRadius")?.filter(|&radius| radius != 0.0).map(|radius| 2.0 * radius),
        gravity: read_gravity(file, dim)?,
        materials: read_materials(file, draft.stiffness.unwrap_or(1.0))?,
        movement: movement.map(|(velocities, spins)| Movement { velocities, spins }),
    };
    let torques = read_rows(state, "matTorque", draft.springs.len(), 3)?;
    draft.springs.iter_mut().zip(torques.into_iter().flatten()).for_each(|(spring, torque)| spring.couple = torque);
    if state.get("vecWallGrain").is_none() {
        return Ok(());
    }
    let ends = [state.vector("vecWallGrain")?, state.vector("vecWallFace")?];
    let count = ends[0].len();
    require!(ends[1].len() == count, "vecWallGrain and vecWallFace differ in length");
    let forces = read_rows(state, "matWallFt", count, dim)?.unwrap_or(vec![Vector::zeros(); count]);
    let torques = read_rows(state, "matWallTorque", count, 3)?.unwrap_or(vec![Vector::zeros(); count]);
    for (row, (force, couple)) in forces.into_iter().zip(torques).enumerate() {
        let wall = Wall::from_index(index(ends[1][row] - 1.0))
            .ok_or_else(|| bad_input!("vecWallFace has a face that is not 1 to 7"))?;
        draft.springs.push(Spring { first: index(ends[0][row] - 1.0), second: Spring::number_of(wall), force, couple });
    }
    Ok(())
}

fn read_gravity(file: &Fields, dim: usize) -> Result<Option<f64>> {
    let Some(gravity) = read_rows(file, "vecGravity", 1, dim)?.map(|rows| rows[0]) else { return Ok(None) };
    let downward = -gravity[dim - 1];
    require!(
        gravity.abs().sum() == downward,
        "vecGravity does not point along minus the last axis",
        "turn the packing"
    );
    Ok(Some(downward))
}

fn read_materials(file: &Fields, stiffness: f64) -> Result<Option<(Vec<String>, Vec<PairConstants>)>> {
    if file.get(TABLES[0]).is_none() {
        return Ok(None);
    }
    let stiffnesses = file.numbers(TABLES[0])?.1;
    let count = stiffnesses.len().isqrt();
    let mut table = vec![[1.0, 1.0, 0.0, 0.0, 0.0, 1.0]; stiffnesses.len()];
    for (place, name) in TABLES.into_iter().enumerate().filter(|(_, name)| file.get(name).is_some()) {
        let values = file.numbers(name)?.1;
        require!(values.len() == table.len(), "{name} and matK differ in size");
        let unit = if place == 0 { stiffness } else { 1.0 };
        table.iter_mut().zip(values).for_each(|(pair, value)| pair[place] = value / unit);
    }
    let numbered = || Ok((1..=count).map(|own| own.to_string()).collect());
    let names = file.text("strMaterials").map_or_else(numbered, serde_json::from_str);
    let names = names.map_err(|_| bad_input!("strMaterials is no JSON list of names"))?;
    Ok(Some((names, table.into_iter().map(PairConstants::from_values).collect())))
}
