//! The memory that the matrices and their solvers take. The factors are measured peaks, with a margin.

use crate::model::grain::freedoms_per_grain;
use crate::model::neighbors::usual_contacts;

/// H while it is assembled, or with the copies and vectors that any solver holds beside it.
pub(super) fn matrix_bytes(grains: usize, contacts: usize, freedoms_per_grain: usize) -> f64 {
    const BYTES_PER_ENTRY: f64 = 75.0;
    BYTES_PER_ENTRY * (freedoms_per_grain.pow(2) as f64) * (grains as f64 + 2.0 * contacts as f64)
}

/// For so many real matrices of this order.
pub(crate) fn dense_bytes(order: usize, copies: f64) -> f64 {
    8.0 * copies * (order as f64).powi(2)
}

/// A forecast for the moduli or the lowest modes of a packing that does not exist yet.
pub(crate) fn sparse_bytes(grains: usize, dim: usize, friction: bool) -> f64 {
    let count = grains.max(1) as f64;
    let factor = if dim == 2 { 250.0 * count * count.log2() } else { 400.0 * count.powf(1.5) };
    let matrix = matrix_bytes(grains, usual_contacts(grains, dim), freedoms_per_grain(dim, friction));
    matrix + factor * if friction { 2.25 } else { 1.0 }
}
