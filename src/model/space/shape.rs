//! A box whose volume is still open.

use super::{Space, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// With the length of each fixed side, and the proportions of the free ones.
    unscaled: Space,
    pub free_axes: [bool; 3],
}

impl Shape {
    /// There is a proportion for each side, but those of fixed sides do not count.
    pub fn new(proportions: &[f64], fixed: [Option<f64>; 3], periodic: [bool; 3]) -> Self {
        let dim = proportions.len();
        let sides = Vector::from_fn(|axis, _| if axis < dim { fixed[axis].unwrap_or(proportions[axis]) } else { 0.0 });
        let free_axes = std::array::from_fn(|axis| axis < dim && fixed[axis].is_none());
        Self {
            unscaled: Space { dim, sides, tilt: Vector::zeros(), periodic, has_tube: false, has_lid: true },
            free_axes,
        }
    }

    /// Of a box like this one, with its walls and its tilt.
    pub fn like(space: &Space, proportions: &[f64], fixed: [Option<f64>; 3]) -> Self {
        Self::new(proportions, fixed, space.periodic).with_container(space.has_tube, space.has_lid).tilted_as(space)
    }

    pub fn with_container(self, has_tube: bool, has_lid: bool) -> Self {
        Self { unscaled: Space { has_tube, has_lid, ..self.unscaled }, ..self }
    }

    /// The same, tilted in proportion as this box is.
    fn tilted_as(self, space: &Space) -> Self {
        let tilt = space.stretched(&space.factors_to(&self.unscaled)).tilt;
        Self { unscaled: Space { tilt, ..self.unscaled }, ..self }
    }

    pub fn dim(&self) -> usize {
        self.unscaled.dim
    }

    pub fn free_count(&self) -> usize {
        self.free_axes.iter().filter(|&&free| free).count()
    }

    /// Whether its lengths and proportions are the very sides of this box.
    pub fn is_already(&self, space: &Space) -> bool {
        self.unscaled.sides == space.sides
    }

    pub fn with_volume(&self, volume: f64) -> Space {
        let factor = (volume / self.unscaled.volume()).powf(1.0 / self.free_count() as f64);
        self.unscaled.stretched(&Vector::from(self.free_axes.map(|free| if free { factor } else { 1.0 })))
    }
}
