//! How closely a packing must balance and meet its target, and how closely f64 coordinates let it.

use super::network::Network;
use super::space::Vector;
use crate::error::{Result, require};

/// Where the default tolerance would exceed this, the coordinates hold too few digits of the overlaps.
pub(crate) const LOOSEST_DEFAULT_TOLERANCE: f64 = 1e-3;

/// The residual that counts as balanced unless rounding or the user says otherwise.
pub(crate) fn standard_tolerance(frictional: bool) -> f64 {
    if frictional { 1e-5 } else { 1e-8 }
}

/// The relative distance from the target pressure that counts as on it.
pub(crate) fn pressure_band(frictional: bool) -> f64 {
    if frictional { 1e-2 } else { 1e-3 }
}

/// By what share the normal stress on each free axis exceeds their mean; 0 on the others, and without any stress.
pub(crate) fn stress_excess(stresses: &Vector, free_axes: [bool; 3]) -> Vector {
    let free = Vector::from(free_axes.map(f64::from));
    let mean = stresses.dot(&free) / free.sum();
    if mean > 0.0 { (stresses / mean - free).component_mul(&free) } else { Vector::zeros() }
}

/// The share of the pressure by which a stress of a shear-stabilised packing may differ from an isotropic one.
pub(crate) fn isotropy_band(frictional: bool) -> f64 {
    if frictional { 1e-2 } else { 1e-4 }
}

/// The shear stresses over the mean normal one; 0 without any stress.
pub(crate) fn relative_shear(normal_stresses: &Vector, shear_stresses: &Vector, dim: usize) -> Vector {
    let pressure = normal_stresses.sum() / dim as f64;
    if pressure > 0.0 { shear_stresses / pressure } else { Vector::zeros() }
}

/// The most residual that rounding the coordinates to f64 leaves: about ten roundings of L, over the overlap. It is
/// for a box side and an overlap scale in one unit. With several materials, the side is multiplied by the stiffest pair.
pub(crate) fn rounding_residual(longest_side: f64, overlap_scale: f64) -> f64 {
    2e-15 * longest_side / overlap_scale
}

/// The standard tolerance, raised where rounding comes near it.
pub(crate) fn default_tolerance(frictional: bool, rounding_residual: f64) -> f64 {
    standard_tolerance(frictional).max(3.0 * rounding_residual)
}

pub(crate) fn require_attainable(tolerance: f64, rounding_residual: f64) -> Result<()> {
    require!(
        tolerance >= rounding_residual,
        "tol is {tolerance:e}, but rounding the coordinates to f64 leaves a residual of up to \
         {rounding_residual:.1e} at this size and pressure",
        "raise it, or leave it unset"
    );
    Ok(())
}

/// The default tolerance for these contacts.
pub(crate) fn attainable_tolerance(network: &Network) -> f64 {
    let packing = network.packing;
    let deepest_in_wall = network.walls.iter().map(|wall| wall.geometry.overlap).fold(0.0, f64::max);
    // The overlap scale P is about twice the mean overlap.
    let rounding = rounding_residual(
        packing.space.longest_side() * packing.makeup.stiffest_pair(),
        2.0 * if network.contacts.is_empty() { deepest_in_wall } else { network.mean_overlap() },
    );
    default_tolerance(packing.model.friction.is_some(), rounding).min(LOOSEST_DEFAULT_TOLERANCE)
}

/// What the user should hear of a default tolerance that is above the standard one.
pub(crate) fn warning_if_raised(tolerance: f64, frictional: bool) -> Option<String> {
    (tolerance > standard_tolerance(frictional))
        .then(|| format!("f64 coordinates limit the balance here, so the tolerance is raised to {tolerance:.2e}"))
}
