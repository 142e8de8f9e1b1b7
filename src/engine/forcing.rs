//! What acts on the grains from outside.

use crate::model::packing::picked;
use crate::model::space::Vector;

/// Each list is empty if it would say nothing, and then costs nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Forcing {
    /// Grains that no force moves. They count in no net force and no kinetic energy.
    pub pinned: Vec<bool>,
    /// The engines add these to the anchor's forces, so that no step has to.
    pub external_forces: Vec<Vector>,
    /// By what multiple of itself gravity is raised, which is as if the grains were softer.
    pub extra_gravity: f64,
    /// Each grain's number in the user's order, on which its random force depends.
    pub labels: Vec<u32>,
}

impl Forcing {
    pub fn is_empty(&self) -> bool {
        self.pinned.is_empty() && self.external_forces.is_empty()
    }

    pub fn is_pinned(&self, grain: usize) -> bool {
        self.pinned.get(grain).is_some_and(|&pinned| pinned)
    }

    pub fn external_force(&self, grain: usize) -> Vector {
        self.external_forces.get(grain).copied().unwrap_or_default()
    }

    /// The kernels know a pinned grain by its 0.
    pub(super) fn inverse_masses(&self, masses: &[f64]) -> impl Iterator<Item = f64> {
        masses.iter().enumerate().map(|(grain, mass)| if self.is_pinned(grain) { 0.0 } else { mass.recip() })
    }

    pub(super) fn permuted(&self, order: &[u32]) -> Self {
        Self {
            pinned: permuted(&self.pinned, order),
            external_forces: permuted(&self.external_forces, order),
            labels: permuted(&self.labels, order),
            ..*self
        }
    }
}

/// A list that is empty, or has a value for each grain.
pub(super) fn permuted<T: Copy + Send + Sync>(values: &[T], order: &[u32]) -> Vec<T> {
    if values.is_empty() { Vec::new() } else { picked(values, order) }
}
