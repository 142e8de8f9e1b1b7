//! What follows from a grain being a solid disc or sphere.

use std::f64::consts::PI;

/// Its translations, and with friction its rotations.
pub(crate) fn freedoms_per_grain(dim: usize, friction: bool) -> usize {
    dim + if friction { 2 * dim - 3 } else { 0 }
}

pub(crate) fn grain_volume(dim: usize, radius: f64) -> f64 {
    if dim == 2 { PI * radius.powi(2) } else { 4.0 / 3.0 * PI * radius.powi(3) }
}

/// `mass` itself, or if `by_volume`, scaled from a grain of diameter 1.
pub(crate) fn grain_mass(dim: usize, radius: f64, mass: f64, by_volume: bool) -> f64 {
    if by_volume { mass * (2.0 * radius).powi(dim as i32) } else { mass }
}

/// The moment of inertia over m R², for a disc or a sphere.
pub(crate) fn inertia_factor(dim: usize) -> f64 {
    if dim == 2 { 0.5 } else { 0.4 }
}
