//! LAMMPS's data files of `atom_style sphere`, and its text dumps.

pub(crate) mod data;
pub(crate) mod dump;

use super::draft::Draft;
use crate::error::{Error, Result, bad_input};
use crate::model::packing::Packing;

/// The low and high end of each axis. LAMMPS wants a 2D box to straddle z = 0.
type Bounds = [[f64; 2]; 3];

fn bounds_of(packing: &Packing) -> Bounds {
    let half_depth = packing.largest_diameter().max(f64::MIN_POSITIVE) / 2.0;
    std::array::from_fn(|axis| packing.space.sides().get(axis).map_or([-half_depth, half_depth], |&side| [0.0, side]))
}

fn tilted(line: usize) -> Error {
    bad_input!("line {line}: the box is tilted (triclinic), and only rectangular boxes can be read")
}

/// Puts the grains in the order of their ids, and the box's corner at the origin.
fn settle(draft: &mut Draft, bounds: Bounds, ids: &[f64]) -> Result<()> {
    let mut order: Vec<u32> = (0..ids.len() as u32).collect();
    order.sort_by(|&a, &b| ids[a as usize].total_cmp(&ids[b as usize]));
    if let Some(pair) = order.windows(2).find(|pair| ids[pair[0] as usize] == ids[pair[1] as usize]) {
        let [first, second] = [0, 1].map(|end| draft.lines[pair[end] as usize]);
        return Err(bad_input!("lines {first} and {second} have the same atom id; remove one"));
    }
    draft.positions = crate::model::packing::picked(&draft.positions, &order);
    draft.radii = crate::model::packing::picked(&draft.radii, &order);
    draft.lines = crate::model::packing::picked(&draft.lines, &order);
    // A scaled z of one half comes back as nearly 0.
    let [low, high] = bounds[2];
    let flat =
        low < 0.0 && high > 0.0 && draft.positions.iter().all(|position| position[2].abs() <= 1e-5 * (high - low));
    let dim = *draft.dim.get_or_insert(if flat { 2 } else { 3 });
    for (axis, [low, high]) in bounds.into_iter().enumerate().take(dim) {
        draft.sides[axis] = Some(high - low);
        draft.positions.iter_mut().for_each(|position| position[axis] -= low);
    }
    if dim == 2 && flat {
        draft.positions.iter_mut().for_each(|position| position[2] = 0.0);
    }
    Ok(())
}
