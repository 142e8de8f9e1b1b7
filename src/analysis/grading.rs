//! The figures by which engineers describe a sample: sizes by mass, and its pores.

use rayon::slice::ParallelSliceMut;
use serde::Serialize;

use crate::model::packing::Packing;

/// What [`grading`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Grading {
    /// The least diameter that a tenth of the grains' volume does not exceed.
    pub d10: f64,
    /// The same for half of it.
    pub d50: f64,
    /// The same for six tenths.
    pub d60: f64,
    /// 1 − φ.
    pub porosity: f64,
    /// The volume of the pores over that of the grains, (1 − φ)/φ.
    pub void_ratio: f64,
}

/// Of all grains, rattlers included. Without any, the diameters are NaN.
pub fn grading(packing: &Packing) -> Grading {
    let mut radii = packing.radii.clone();
    radii.par_sort_unstable_by(f64::total_cmp);
    let volume = |radius: f64| radius.powi(packing.space.dim as i32);
    let total: f64 = radii.iter().copied().map(volume).sum();
    let [d10, d50, d60] = [0.1, 0.5, 0.6].map(|share| {
        let mut finer = 0.0;
        let reaches_share = |&&radius: &&f64| {
            finer += volume(radius);
            finer >= share * total
        };
        radii.iter().find(reaches_share).map_or(f64::NAN, |radius| 2.0 * radius)
    });
    let fraction = packing.packing_fraction();
    Grading { d10, d50, d60, porosity: 1.0 - fraction, void_ratio: (1.0 - fraction) / fraction }
}
