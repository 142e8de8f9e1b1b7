//! Pressure and force balance, recomputed in f64 from coordinates.

use serde::Serialize;

use crate::analysis::rattlers::Backbone;
use crate::model::network::Network;
use crate::model::space::Vector;

/// The pressure of a packing, and how well its forces balance.
///
/// Means and sums run over pairs of grains; walls count only in the virial pressure and in the net force on a grain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All grains, rattlers included.
    pub n: usize,
    /// The grains of the backbone.
    pub n_backbone: usize,
    /// P, a scale of overlap: √(2U/(N K)), or (5U/(2 N K))^0.4 under Hertz's law.
    pub pressure: f64,
    /// p = Σ f r/(d V), a stress. At a wall, r is the distance from the centre to it.
    pub virial_pressure: f64,
    /// φ of all grains, or in a bed that of its bulk.
    pub packing_fraction: f64,
    /// Contacts per grain on the backbone.
    pub z_backbone: f64,
    /// The largest net force on a grain, over the mean normal force, or the mean weight if that is more. 0 if no force acts at all.
    pub force_residual: f64,
    /// The largest net torque on a grain over its radius, over the mean normal force.
    pub torque_residual: f64,
}

impl Summary {
    pub(crate) fn of(network: &Network, backbone: &Backbone) -> Self {
        let packing = network.packing;
        // One pass, since at a million grains the links no longer fit in a cache.
        let [force_sum, work, virial] = network.contacts.iter().fold([0.0; 3], |[force_sum, work, virial], contact| {
            [
                force_sum + contact.force,
                work + contact.force * contact.overlap,
                virial + contact.force * contact.distance,
            ]
        });
        let mean_force = (force_sum / network.contacts.len().max(1) as f64).max(packing.makeup.mean_weight());
        let residual = |loads: &[Vector]| match largest_norm(loads) {
            0.0 => 0.0,
            largest => largest / mean_force,
        };
        let (forces, torques) = network.net_loads();
        Self {
            n: packing.len(),
            n_backbone: backbone.count(),
            pressure: packing.model.law.pressure(work / packing.model.stiffness, packing.len().max(1)),
            virial_pressure: (virial + network.wall_virial().trace())
                / (packing.space.dim as f64 * packing.space.volume()),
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
