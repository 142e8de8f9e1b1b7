//! LAMMPS's data files and text dumps, which LIGGGHTS writes too.

pub(crate) mod data;
pub(crate) mod dump;
mod preamble;
pub(crate) mod script;
mod style;

use super::draft::{Bounds, Draft};
use crate::error::{Error, Result, bad_input};
use crate::model::packing::{Packing, picked};

/// LAMMPS wants a 2D box to straddle z = 0.
fn bounds_of(packing: &Packing) -> Bounds {
    let half_depth = packing.largest_diameter().max(f64::MIN_POSITIVE) / 2.0;
    std::array::from_fn(|axis| packing.space.sides().get(axis).map_or([-half_depth, half_depth], |&side| [0.0, side]))
}

/// Puts the grains in the order of their ids, and the box's corner at the origin.
fn settle(draft: &mut Draft, bounds: Bounds) -> Result<()> {
    if let Some(grains) = draft.repeated_id() {
        let [first, second] = grains.map(|grain| draft.lines[grain]);
        return Err(bad_input!("lines {first} and {second} have the same atom id", "remove one"));
    }
    let order = draft.order_by_id();
    if !order.is_empty() {
        draft.positions = picked(&draft.positions, &order);
        draft.lines = picked(&draft.lines, &order);
        for values in [&mut draft.radii, &mut draft.masses, &mut draft.densities, &mut draft.types, &mut draft.ids] {
            if !values.is_empty() {
                *values = picked(values, &order);
            }
        }
    }
    // A scaled z of one half comes back as nearly 0.
    let [low, high] = bounds[2];
    let is_flat =
        low < 0.0 && high > 0.0 && draft.positions.iter().all(|position| position[2].abs() <= 1e-5 * (high - low));
    if is_flat && *draft.dim.get_or_insert(2) == 2 {
        draft.positions.iter_mut().for_each(|position| position[2] = 0.0);
    }
    draft.set_bounds(bounds);
    Ok(())
}

fn general_triclinic(line: usize) -> Error {
    bad_input!("line {line}: the box is a general triclinic one", "write the file without triclinic/general")
}
