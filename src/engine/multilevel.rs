//! The coarse part of the minimiser's preconditioner; `shaders/step/multilevel.wgsl` is its twin.
//!
//! Grains are stored along a space-filling curve, so a run of them is a compact *cluster*. Each cluster is pushed as
//! one body by its net force, over the stiffness of the contacts that its surface cuts, and so is each cluster of
//! clusters. Long waves then relax in about √L steps, where they would take L. No geometry is needed, so walls change
//! nothing.

use crate::engine::State;
use crate::model::space::Vector;

/// The grains of the smallest cluster: a run of the spatial order, within which they may trade places.
pub(super) const CLUSTER: usize = 512;
/// The clusters that make one of the next level.
pub(super) const BRANCHING: usize = 4;
/// All levels share some surfaces, so more would shorten the stable step.
pub(super) const CLUSTER_MOBILITY: f64 = 0.2;

/// How far a cluster moves under a force, in the units in which a grain moves by its inverse mass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mobility {
    dim: f64,
    pub mean_mass: f64,
    pub largest_mass: f64,
}

impl Mobility {
    pub fn of(State { packing, masses, .. }: &State) -> Self {
        Self {
            dim: packing.space.dim as f64,
            mean_mass: masses.iter().sum::<f64>() / masses.len() as f64,
            largest_mass: masses.iter().copied().fold(0.0, f64::max),
        }
    }

    /// Masses stand for stiffnesses here. The surface of a cluster may be that of one giant.
    pub fn of_cluster(&self, grains: usize) -> f64 {
        CLUSTER_MOBILITY / (self.mean_mass * (grains as f64).powf(1.0 - self.dim.recip()) + self.largest_mass)
    }

    /// The push on every grain of each cluster, from the net forces on those clusters of so many grains.
    pub fn pushes(&self, net_forces: &[Vector], grains: usize) -> Vec<Vector> {
        if net_forces.len() < 2 {
            return vec![Vector::zeros(); net_forces.len()];
        }
        let parents: Vec<Vector> = net_forces.chunks(BRANCHING).map(|children| children.iter().sum()).collect();
        let inherited = self.pushes(&parents, BRANCHING * grains);
        let mobility = self.of_cluster(grains);
        net_forces
            .iter()
            .enumerate()
            .map(|(cluster, force)| force * mobility + inherited[cluster / BRANCHING])
            .collect()
    }
}
