//! Pressure and force balance, recomputed in f64 from coordinates.

use serde::Serialize;

use crate::analysis::rattlers::Backbone;
use crate::error::{Result, require};
use crate::model::network::Network;
use crate::model::space::Vector;

/// The pressure of a packing, and how well its forces balance.
///
/// Means and sums run over pairs of grains; walls count only in the net force on a grain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All grains, rattlers included.
    pub n: usize,
    /// The grains of the backbone.
    pub n_backbone: usize,
    /// P, a scale of overlap: √(2U/(N K)), or (5U/(2 N K))^0.4 under Hertz's law.
    pub pressure: f64,
    /// p = Σ f r/(d V), a stress.
    pub virial_pressure: f64,
    /// φ of all grains.
    pub packing_fraction: f64,
    /// Contacts per grain on the backbone.
    pub z_backbone: f64,
    /// The largest net force on a grain, over the mean normal force. 0 if no force acts at all.
    pub force_residual: f64,
    /// The largest net torque on a grain over its radius, over the mean normal force.
    pub torque_residual: f64,
}

impl Summary {
    pub(crate) fn of(network: &Network, backbone: &Backbone) -> Self {
        let packing = network.packing;
        // One pass, since at a million grains the links no longer fit in a cache.
        let [force_sum, work, virial] = network.links.iter().fold([0.0; 3], |[force_sum, work, virial], link| {
            [force_sum + link.force, work + link.force * link.overlap, virial + link.force * link.distance]
        });
        let mean_force = force_sum / network.links.len().max(1) as f64;
        let residual = |loads: &[Vector]| match largest_norm(loads) {
            0.0 => 0.0,
            largest => largest / mean_force,
        };
        let (forces, torques) = network.net_loads();
        Self {
            n: packing.len(),
            n_backbone: backbone.count(),
            pressure: packing.model.law.pressure(work / packing.model.stiffness, packing.len().max(1)),
            virial_pressure: virial / (packing.space.dim as f64 * packing.space.volume()),
            packing_fraction: packing.packing_fraction(),
            z_backbone: backbone.coordination(),
            force_residual: residual(&forces),
            torque_residual: residual(&torques),
        }
    }
}

/// NaN if any vector is.
pub(crate) fn largest_norm(vectors: &[Vector]) -> f64 {
    vectors.iter().map(|vector| vector.norm_squared().abs()).max_by(f64::total_cmp).unwrap_or(0.0).sqrt()
}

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

/// The most residual that rounding the coordinates to f64 leaves, for a box side and an overlap scale in one unit.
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
        "tol is {tolerance:e}, but rounding the coordinates to f64 leaves a residual of up to {rounding_residual:.1e} at \
         this size and pressure; raise it, or leave it unset"
    );
    Ok(())
}
