//! An order of the grains in which neighbours in space come close.

use rayon::prelude::*;

use super::neighbors::mean_diameter;
use super::packing::Packing;

/// Along Morton's curve.
pub(crate) fn spatial_order(Packing { space, positions, radii, .. }: &Packing) -> Vec<u32> {
    let cell_width = 2.0 * mean_diameter(radii);
    let mut keyed: Vec<(u64, u32)> = (positions.par_iter().enumerate())
        .map(|(index, &position)| {
            let cell = space.wrap(position).map(|coordinate| (coordinate / cell_width) as u64);
            (morton_key(&cell.as_slice()[..space.dim]), index as u32)
        })
        .collect();
    keyed.par_sort_unstable();
    keyed.into_iter().map(|(_, index)| index).collect()
}

fn morton_key(cell: &[u64]) -> u64 {
    cell.iter().fold(0, |key, &coordinate| key << 1 | spread(coordinate))
}

/// Puts two zeros between each two of the lowest 21 bits.
fn spread(bits: u64) -> u64 {
    let steps = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    steps.into_iter().fold(bits & 0x1f_ffff, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

pub(crate) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&grain, place)| inverse[grain as usize] = place);
    inverse
}
