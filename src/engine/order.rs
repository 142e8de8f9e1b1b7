//! The order in which an engine stores the grains.

use rayon::prelude::*;

use crate::neighbors::{map_pairs_within, mean_diameter};
use crate::packing::Packing;

/// Grains this close in the spatial order may trade places.
const WINDOW: usize = 512;

/// Neighbours in space come close in memory, and within a window the grains go by length of their list: SIMD lanes and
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
    let mut order: Vec<u32> = keyed.into_iter().map(|(_, index)| index).collect();
    let mut neighbors = vec![0u32; packing.len()];
    for ends in map_pairs_within(space, positions, radii, skin, |pair| Some([pair.first, pair.second])) {
        ends.into_iter().for_each(|grain| neighbors[grain as usize] += 1);
    }
    order.par_chunks_mut(WINDOW).for_each(|window| window.sort_by_key(|&grain| !neighbors[grain as usize]));
    order
}

fn morton_key(cell: &[u64]) -> u64 {
    let mut key = 0;
    for bit in (0..21).rev() {
        key = cell.iter().fold(key, |key, coordinate| key << 1 | (coordinate >> bit & 1));
    }
    key
}

pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&grain, place)| inverse[grain as usize] = place);
    inverse
}
