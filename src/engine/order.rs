//! The order in which an engine stores the grains.

use rayon::prelude::*;

use super::cpu::list_lengths;
use crate::model::neighbors::mean_diameter;
use crate::model::packing::{Packing, picked};

/// The grains of the smallest cluster: a run of the spatial order, within which they may trade places.
pub(super) const CLUSTER: usize = 512;

/// Neighbours in space come close in memory, and within a cluster the grains go by length of their list: SIMD lanes and
/// GPU threads that run together all take as long as the longest list among them.
pub(super) fn storage_order(packing: &Packing, skin: f64) -> Vec<u32> {
    let Packing { space, positions, radii, .. } = packing;
    let cell_width = 2.0 * mean_diameter(radii);
    let mut keyed: Vec<(u64, u32)> = (positions.par_iter().enumerate())
        .map(|(index, &position)| {
            let cell = space.wrap(position).map(|coordinate| (coordinate / cell_width) as u64);
            (morton_key(&cell.as_slice()[..space.dim]), index as u32)
        })
        .collect();
    keyed.par_sort_unstable();
    let spatial: Vec<u32> = keyed.into_iter().map(|(_, index)| index).collect();
    let mut sorted = picked(positions, &spatial);
    sorted.par_iter_mut().for_each(|position| *position = space.wrap(*position));
    let lengths = list_lengths(space, &sorted, &picked(radii, &spatial), skin);
    let mut places: Vec<u32> = (0..spatial.len() as u32).collect();
    places.par_chunks_mut(CLUSTER).for_each(|cluster| cluster.sort_by_key(|&place| !lengths[place as usize]));
    picked(&spatial, &places)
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

pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&grain, place)| inverse[grain as usize] = place);
    inverse
}
