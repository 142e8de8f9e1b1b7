//! The order in which an engine stores the grains.

use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use crate::model::neighbors::{map_pairs_in_parts, mean_diameter};
use crate::model::packing::{Packing, picked};
use crate::model::space::{Space, Vector};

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
    let spatial: Vec<u32> = keyed.into_iter().map(|(_, index)| index).collect();
    let lengths = list_lengths(space, &picked(positions, &spatial), &picked(radii, &spatial), skin);
    let mut places: Vec<u32> = (0..spatial.len() as u32).collect();
    places.par_chunks_mut(WINDOW).for_each(|window| window.sort_by_key(|&place| !lengths[place as usize]));
    picked(&spatial, &places)
}

fn list_lengths(space: &Space, positions: &[Vector], radii: &[f64], skin: f64) -> Vec<u32> {
    let lengths: Vec<AtomicU32> = radii.iter().map(|_| AtomicU32::new(0)).collect();
    map_pairs_in_parts::<()>(space, positions, radii, skin, |pair| {
        for grain in [pair.first, pair.second] {
            lengths[grain as usize].fetch_add(1, Ordering::Relaxed);
        }
        None
    });
    lengths.into_iter().map(AtomicU32::into_inner).collect()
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
