//! The order in which an engine stores the grains.

use rayon::prelude::*;

use super::cpu::list_lengths;
use super::multilevel::CLUSTER;
use crate::model::order::spatial_order;
use crate::model::packing::{Packing, picked};

/// Neighbours in space come close in memory, and within a cluster the grains go by length of their list: SIMD lanes and
/// GPU threads that run together all take as long as the longest list among them.
pub(super) fn storage_order(packing: &Packing, skin: f64) -> Vec<u32> {
    let Packing { space, positions, radii, .. } = packing;
    let spatial = spatial_order(packing);
    let mut sorted = picked(positions, &spatial);
    sorted.par_iter_mut().for_each(|position| *position = space.wrap(*position));
    let lengths = list_lengths(space, &sorted, &picked(radii, &spatial), skin);
    let mut places: Vec<u32> = (0..spatial.len() as u32).collect();
    places.par_chunks_mut(CLUSTER).for_each(|cluster| cluster.sort_by_key(|&place| !lengths[place as usize]));
    picked(&spatial, &places)
}
