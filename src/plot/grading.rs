//! The grading curve of a packing's grains, beside the sieve curve that they were made to follow.

use super::{Chart, Series};
use crate::model::packing::Packing;

/// The most points of the grains' own curve.
const POINTS: usize = 400;

pub(super) fn chart(packing: &Packing, sieve_curve: Option<&[[f64; 2]]>) -> Chart {
    let mut diameters: Vec<f64> = packing.radii.iter().map(|radius| 2.0 * radius).collect();
    diameters.sort_by(f64::total_cmp);
    let volume = |diameter: f64| diameter.powi(packing.space.dim as i32);
    let total: f64 = diameters.iter().copied().map(volume).sum();
    let mut passing = 0.0;
    let mut points = vec![[diameters[0], 0.0, f64::NAN]];
    for (place, &diameter) in diameters.iter().enumerate() {
        passing += 100.0 * volume(diameter) / total;
        if passing - points[points.len() - 1][1] >= 100.0 / POINTS as f64 || place + 1 == diameters.len() {
            points.push([diameter, passing, f64::NAN]);
        }
    }
    let asked = sieve_curve.map(|curve| curve.iter().map(|&[size, passing]| [size, passing, f64::NAN]).collect());
    let asked = asked.map(|points| Series::new("sieve curve".into(), points));
    Chart {
        series: [Series::new("grains".into(), points)].into_iter().chain(asked).collect(),
        log: [true, false],
        ..Chart::of_curve("Grading", ["diameter", "percent passing"], Vec::new())
    }
}
