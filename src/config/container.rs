//! The settings of a tube and of a bed under gravity, and the walls and sides that they imply.

use super::Config;
use crate::error::{Result, require, require_unit};
use crate::message::{Key, message};
use crate::model::space::AXIS_NAMES;
use crate::protocol::Protocol;

/// Of grains that are poured. They must lose energy to land.
const POURING_RESTITUTION: f64 = 0.5;

impl Config {
    pub(super) fn is_bed(&self) -> bool {
        self.gravity.is_some_and(|gravity| gravity != 0.0)
    }

    pub(super) fn resolve_container(&mut self) -> Result<()> {
        if let Some(diameter) = self.tube_diameter {
            require_unit(Key("tube_diameter"), diameter)?;
            require!(self.dim == 3, "a tube needs three dimensions", message!("give ", Key("dim").set_to("3")));
            for side in [&mut self.fixed_sides.x, &mut self.fixed_sides.y] {
                require!(
                    *side.get_or_insert(diameter) == diameter,
                    "a tube gives the box its sides in x and y",
                    message!("leave those out of ", Key("fixed_sides"))
                );
            }
            self.walls[..2].fill(true);
        }
        self.gravity.take_if(|gravity| *gravity == 0.0);
        if let Some(gravity) = self.gravity {
            require_unit(Key("gravity"), gravity)?;
            self.resolve_bed()?;
        }
        require!(
            self.wall_friction.is_none_or(|friction| friction == 0.0) || self.walls.contains(&true),
            message!(Key("wall_friction"), " is set, but the box has no walls"),
            message!("give ", Key("walls"), " or ", Key("tube_diameter"))
        );
        require!(
            self.pairs.is_empty() || !self.materials.is_empty(),
            "pairs are pairs of materials",
            "list the materials too"
        );
        Ok(())
    }

    fn resolve_bed(&mut self) -> Result<()> {
        let up = self.dim - 1;
        let sides = self.fixed_sides.by_axis();
        let example = if self.dim == 2 { "x=20" } else { "x=10,y=10" };
        require!(
            !sides[..up].contains(&None),
            "a bed is poured onto a floor of given size",
            message!("give ", Key("fixed_sides").set_to(example), " or in 3D a ", Key("tube_diameter"))
        );
        require!(
            sides[up].is_none(),
            format!("a bed finds its own height, so {} cannot be fixed", AXIS_NAMES[up]),
            message!("leave it out of ", Key("fixed_sides"))
        );
        let of_a_closed_box = [
            ("pressure", self.pressure.is_some()),
            ("virial_pressure", self.virial_pressure.is_some()),
            ("packing_fraction", self.packing_fraction.is_some()),
            ("void_ratio", self.void_ratio.is_some()),
            ("aspect", self.aspect.is_some()),
            ("independent_sides", self.independent_sides),
            ("shear_stabilized", self.shear_stabilized),
            ("deform", self.deform != Default::default()),
        ];
        for (key, is_set) in of_a_closed_box {
            require!(
                !is_set,
                message!("a bed has no lid, so ", Key(key), " cannot act on it"),
                message!("leave it out, or ", Key("gravity"))
            );
        }
        require!(
            matches!(self.protocol, None | Some(Protocol::Verlet)),
            "a bed is poured, and not minimised",
            message!("leave out ", Key("protocol"))
        );
        self.restitution.get_or_insert(POURING_RESTITUTION);
        self.walls[up] = true;
        Ok(())
    }
}
