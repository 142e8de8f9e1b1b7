//! The settings for the box, and the shape that they give.

use serde::{Deserialize, Serialize};

use super::Config;
use crate::error::{Result, require, require_unit};
use crate::message::{Key, message};
use crate::model::space::{AXIS_NAMES, Shape, Space};
use crate::protocol::start::Recipe;

/// The width of a bed's container over the largest diameter.
const LEAST_ROOM_TO_FALL: f64 = 1.02;

/// The sides that keep a given length while the others compress.
///
/// ```
/// let mut config = grainpack::Config::default();
/// config.fixed_sides.y = Some(7.0);
/// let channel = grainpack::jam(&config, |_| std::ops::ControlFlow::Continue(()))?;
/// assert_eq!(channel.record.packing.space().sides()[1], 7.0);
/// # Ok::<(), grainpack::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FixedSides {
    /// Lx.
    pub x: Option<f64>,
    /// Ly.
    pub y: Option<f64>,
    /// Lz.
    pub z: Option<f64>,
}

impl FixedSides {
    pub(crate) fn by_axis(self) -> [Option<f64>; 3] {
        [self.x, self.y, self.z]
    }
}

/// The settings of the box that `pack` and `relax` share.
pub(crate) fn check_box(dim: usize, fixed: [Option<f64>; 3], aspect: Option<&[f64]>) -> Result<()> {
    require!(dim == 3 || fixed[2].is_none(), "a 2D box has no z", "leave it out, or set dim to 3");
    fixed.iter().flatten().try_for_each(|&side| require_unit("a fixed side", side))?;
    let Some(aspect) = aspect else { return Ok(()) };
    require!(aspect.len() == dim, "aspect is {aspect:?}", "give one number for each of the {dim} sides");
    aspect.iter().try_for_each(|&proportion| require_unit("a number in aspect", proportion))
}

pub(crate) fn require_free_side(dim: usize, fixed: [Option<f64>; 3]) -> Result<()> {
    require!(
        fixed[..dim].contains(&None),
        "every side is fixed, so none can move to reach the target",
        "leave one free"
    );
    Ok(())
}

pub(crate) fn check_stabilizing(has_pressure: bool, has_walls: bool, fixed: [Option<f64>; 3]) -> Result<()> {
    require!(has_pressure, message!(Key("shear_stabilized"), " moves the box under a pressure"), "give one");
    require!(
        !has_walls && fixed == [None; 3],
        message!(Key("shear_stabilized"), " frees the whole box, which must be periodic"),
        message!("leave out ", Key("walls"), " and ", Key("fixed_sides"))
    );
    Ok(())
}

impl Config {
    pub(super) fn check_shape(&self) -> Result<()> {
        require!(self.dim == 3 || !self.walls[2], "a 2D box has no z", "leave it out, or set dim to 3");
        check_box(self.dim, self.fixed_sides.by_axis(), self.aspect.as_deref())?;
        if self.shear_stabilized {
            check_stabilizing(self.target().is_some(), self.walls.contains(&true), self.fixed_sides.by_axis())?;
        }
        require_free_side(self.dim, self.fixed_sides.by_axis())
    }

    /// In reduced units.
    pub(super) fn shape(&self) -> Shape {
        let fixed = self.fixed_sides.by_axis().map(|side| side.map(|side| side / self.length_unit()));
        let proportions = self.aspect.as_deref().unwrap_or(&[1.0; 3][..self.dim]);
        Shape::new(proportions, fixed, self.walls.map(|wall| !wall))
            .with_container(self.tube_diameter.is_some(), !self.is_bed())
    }

    /// Refuses a final box that is too narrow.
    pub(super) fn require_room(&self, recipe: &Recipe, jammed: &Space) -> Result<()> {
        let shape = recipe.shape;
        let diameter = recipe.largest_diameter();
        let free = shape.free_count() as i32;
        for (axis, name) in AXIS_NAMES[..self.dim - usize::from(self.is_bed())].iter().enumerate() {
            let (least, fate) = if jammed.wraps(axis) {
                (2.0 * diameter, "under two of the largest diameters, so a pair could touch on both sides")
            } else if self.is_bed() {
                (LEAST_ROOM_TO_FALL * diameter, "too narrow for the largest grain to fall through")
            } else {
                (diameter, "narrower than the largest grain")
            };
            let mend = if let Some(shortage) = self.resolution().shortage {
                shortage
            } else if shape.free_axes[axis] {
                let grains = (self.n() as f64 * (least / jammed.width(axis)).powi(free)).floor() + 1.0;
                message!("use about n = {grains} or more, or another shape")
            } else if self.tube_diameter.is_some() {
                message!("give a ", Key("tube_diameter"), format!(" above {}", least * self.length_unit()))
            } else {
                message!(format!("fix it above {}", least * self.length_unit()))
            };
            require!(
                jammed.width(axis) > least,
                format!(
                    "the box of {} jammed grains would be too small for its grains: in {name} it is {fate}",
                    self.n()
                ),
                mend
            );
        }
        Ok(())
    }
}
