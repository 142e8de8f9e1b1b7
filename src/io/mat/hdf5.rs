//! Reads MAT v7.3, which is HDF5.

use hdf5_pure::{Dataset, File, Group};

use super::decode::BUDGET;
use super::value::{Fields, Value};
use crate::error::{Error, Result, bad_input, require};

pub(crate) const HDF5_START: &[u8] = b"MATLAB 7.3";

fn damaged(cause: hdf5_pure::Error) -> Error {
    bad_input!("the MAT v7.3 file cannot be read ({cause})", "copy it again, or save it with `save -v7`")
}

/// The variables that `wanted` accepts. The others come back as [`Value::Other`].
pub(super) fn decode(
    file: std::result::Result<File, hdf5_pure::Error>,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Fields> {
    let root = file.map_err(damaged)?.root();
    let mut budget = BUDGET;
    let mut variables = arrays(&root, wanted, &mut budget)?;
    for name in root.groups().map_err(damaged)?.iter().filter(|name| !name.starts_with('#')) {
        let fields = wanted(name).then(|| arrays(&root.group(name).map_err(damaged)?, &|_| true, &mut budget));
        variables.set(name, fields.transpose()?.map_or(Value::Other, Value::Struct));
    }
    Ok(variables)
}

fn arrays(group: &Group, wanted: &dyn Fn(&str) -> bool, budget: &mut u64) -> Result<Fields> {
    let mut fields = Fields::default();
    for name in group.datasets().map_err(damaged)? {
        let value = wanted(&name).then(|| array(&group.dataset(&name).map_err(damaged)?, budget));
        fields.set(&name, value.transpose()?.unwrap_or(Value::Other));
    }
    Ok(fields)
}

fn array(dataset: &Dataset, budget: &mut u64) -> Result<Value> {
    let attributes = dataset.attrs().map_err(damaged)?;
    let class = attributes.get("MATLAB_class").and_then(|class| class.as_str()).unwrap_or("double");
    if !["double", "single", "logical", "char"].contains(&class) && !class.contains("int") {
        return Ok(Value::Other);
    }
    // HDF5 lists the axes in the other order.
    let shape: Vec<usize> = dataset.shape().map_err(damaged)?.into_iter().rev().map(|length| length as usize).collect();
    let bytes = shape.iter().fold(8u64, |bytes, &length| bytes.saturating_mul(length as u64));
    require!(bytes <= *budget, format!("the variables decode to more than the limit of {} GiB", BUDGET >> 30));
    *budget -= bytes;
    crate::io::require_memory_to_read(2.0 * bytes as f64)?;
    // An empty array stores its shape in place of values.
    let is_empty = attributes.contains_key("MATLAB_empty");
    let values = if is_empty { Vec::new() } else { dataset.read_f64().map_err(damaged)? };
    let letter = |code: f64| char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    Ok(match class {
        "char" => Value::Text(values.into_iter().map(letter).collect()),
        _ if is_empty => Value::column([]),
        _ => Value::Numbers { shape, values },
    })
}
