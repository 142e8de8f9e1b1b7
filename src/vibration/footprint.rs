//! The memory that the matrices and their solvers take. The factors are measured peaks, with a margin.

use crate::model::grain::freedoms_per_grain;
use crate::model::neighbors::usual_contacts;

/// A matrix of so many entries while it is assembled, with the contacts that it is made from.
pub(super) fn entry_bytes(entries: usize) -> f64 {
    28.0 * entries as f64
}

pub(super) fn matrix_bytes(grains: usize, contacts: usize, freedoms_per_grain: usize) -> f64 {
    entry_bytes(freedoms_per_grain.pow(2) * (grains + 2 * contacts))
}

/// For so many real matrices of this order.
pub(crate) fn dense_bytes(order: usize, copies: f64) -> f64 {
    8.0 * copies * (order as f64).powi(2)
}

/// A forecast for the moduli or the lowest modes of a packing that does not exist yet.
pub(crate) fn sparse_bytes(grains: usize, dim: usize, friction: bool) -> f64 {
    let count = grains.max(1) as f64;
    // In 3D the iterative solvers take over before the factor outgrows this.
    let factor = if dim == 2 { 250.0 * count * count.log2() } else { 400.0 * count * count.sqrt().min(150.0) };
    let matrix = matrix_bytes(grains, usual_contacts(grains, dim), freedoms_per_grain(dim, friction));
    3.0 * matrix + factor * if friction { 2.25 } else { 1.0 }
}
