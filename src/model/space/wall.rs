//! The walls of a container, as neighbours of its grains.

use super::{AXIS_NAMES, Space, Vector};
use crate::error::{Result, require};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wall {
    /// At 0 of an axis, or if it is far, at L.
    Flat {
        axis: usize,
        is_far: bool,
    },
    Tube,
}

impl Wall {
    /// Of the tube, after those of the six faces.
    pub const TUBE_INDEX: u32 = 6;

    /// From 0. Files count from 1.
    pub fn index(self) -> u32 {
        match self {
            Self::Flat { axis, is_far } => 2 * axis as u32 + u32::from(is_far),
            Self::Tube => Self::TUBE_INDEX,
        }
    }

    pub fn from_index(index: u32) -> Option<Self> {
        match index {
            0..Self::TUBE_INDEX => Some(Self::Flat { axis: index as usize / 2, is_far: index % 2 == 1 }),
            Self::TUBE_INDEX => Some(Self::Tube),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Flat { axis, is_far } => format!("{}_{}", AXIS_NAMES[axis], if is_far { "high" } else { "low" }),
            Self::Tube => "tube".into(),
        }
    }
}

impl Space {
    /// The cylinder about z that just fits into this box, whose x and y must be equal. Its ends stay as they are.
    pub fn with_tube(mut self) -> Result<Self> {
        require!(self.dim == 3, "a tube needs three dimensions", "in 2D, put walls on x");
        require!(
            self.sides.x == self.sides.y,
            "the box of a tube is as wide in x and y as the tube",
            "make them equal"
        );
        self = self.with_walls(0)?.with_walls(1)?;
        Ok(Self { has_tube: true, ..self })
    }

    /// `None` unless it is a [tube](Self::with_tube).
    pub fn tube_diameter(&self) -> Option<f64> {
        self.has_tube.then_some(self.sides.x)
    }

    /// Whether the last axis, if it has walls, has the upper one too.
    pub(crate) fn with_lid(self, has_lid: bool) -> Self {
        Self { has_lid, ..self }
    }

    pub(crate) fn has_lid(&self) -> bool {
        self.has_lid
    }

    pub(crate) fn walls(&self) -> impl Iterator<Item = Wall> {
        let flat_axes = self.wall_axes().filter(|&axis| !self.has_tube || axis == 2);
        let flat = flat_axes.flat_map(|axis| [false, true].map(|is_far| Wall::Flat { axis, is_far }));
        let lid = Wall::Flat { axis: self.dim - 1, is_far: true };
        flat.filter(move |&wall| self.has_lid || wall != lid).chain(self.has_tube.then_some(Wall::Tube))
    }

    pub(crate) fn floor_area(&self) -> f64 {
        self.volume() / self.sides[self.dim - 1]
    }

    /// From the axis of a tube to a point.
    pub(crate) fn off_axis(&self, point: &Vector) -> Vector {
        Vector::new(point.x - self.sides.x / 2.0, point.y - self.sides.y / 2.0, 0.0)
    }

    /// Below 0 for a point beyond it.
    pub(crate) fn distance_to(&self, wall: Wall, point: &Vector) -> f64 {
        match wall {
            Wall::Flat { axis, is_far: true } => self.sides[axis] - point[axis],
            Wall::Flat { axis, is_far: false } => point[axis],
            Wall::Tube => self.sides.x / 2.0 - self.off_axis(point).norm(),
        }
    }

    /// The unit vector from a point inside towards it.
    pub(crate) fn normal_to(&self, wall: Wall, point: &Vector) -> Vector {
        match wall {
            Wall::Flat { axis, is_far } => Vector::ith(axis, if is_far { 1.0 } else { -1.0 }),
            Wall::Tube => self.off_axis(point).try_normalize(0.0).unwrap_or(Vector::x()),
        }
    }

    /// The share of the room from which this shift leads to no point beyond a wall.
    pub(crate) fn share_kept_by(&self, shift: &Vector) -> f64 {
        let flat_axes = self.wall_axes().filter(|&axis| !self.has_tube || axis == 2);
        let of_flat: f64 = flat_axes.map(|axis| 1.0 - shift[axis].abs() / self.sides[axis]).product();
        let across = self.tube_diameter().map_or(0.0, |diameter| shift.xy().norm() / diameter);
        of_flat * (1.0 - (across.asin() + across * (1.0 - across * across).sqrt()) / std::f64::consts::FRAC_PI_2)
    }

    pub(crate) fn touches_wall(&self, position: &Vector, radius: f64) -> bool {
        self.walls().any(|wall| self.distance_to(wall, position) < radius)
    }
}
