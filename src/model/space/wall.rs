//! The walls of a box, as the neighbours that the engines take them for.

use super::{Space, Vector};

/// One of the two flat walls at the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wall {
    pub axis: usize,
    /// Whether it stands at L, and not at 0.
    pub is_far: bool,
}

impl Wall {
    /// The unit vector from a grain towards it.
    pub fn normal(self) -> Vector {
        Vector::ith(self.axis, if self.is_far { 1.0 } else { -1.0 })
    }
}

impl Space {
    pub(crate) fn walls(&self) -> impl Iterator<Item = Wall> {
        self.wall_axes().flat_map(|axis| [false, true].map(|is_far| Wall { axis, is_far }))
    }

    /// Below 0 for a point beyond it.
    pub(crate) fn distance_to(&self, wall: Wall, point: &Vector) -> f64 {
        if wall.is_far { self.sides[wall.axis] - point[wall.axis] } else { point[wall.axis] }
    }
}
