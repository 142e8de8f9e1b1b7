//! What a path asks of the sample: the box at each strain, and the stresses to hold.

use super::sample::Increment;
use crate::config::{Hold, Loading, PathPoint, limits};
use crate::error::{Result, require};
use crate::message::{Key, Message, message};
use crate::model::packing::Packing;
use crate::model::record::{Record, Target};
use crate::model::space::{AXIS_NAMES, Affine, Space, Vector};
use crate::protocol::{Balance, TypicalGrain};
use crate::run::checkpoint::{Landmarks, Prediction, RowState};

/// The overlap over the diameter that sizes the dynamics of grains that do not touch.
const USUAL_STRAIN: f64 = 1e-3;
/// A step of so many times the overlaps gets a warning.
const COARSE: f64 = 100.0;

pub(super) struct Path {
    pub loading: Loading,
    /// The goal of the start, with the sides that the packing keeps fixed.
    pub in_box: Balance,
    pub relative_rate: f64,
    /// In the user's units.
    pub first_space: Space,
    pub largest_diameter: f64,
    typical_grain: TypicalGrain,
    has_friction: bool,
}

impl Path {
    /// Refuses a path that these grains cannot follow.
    pub fn new(loading: Loading, relative_rate: f64, record: &Record, in_box: Balance) -> Result<Self> {
        let Packing { space, model, radii, .. } = &record.packing;
        let units = in_box.units;
        let reduced: Vec<f64> = radii.iter().map(|radius| radius / units.length).collect();
        let typical_grain = TypicalGrain::new(model.law, space.dim, &reduced);
        let path = Self {
            loading,
            in_box: Balance { fixed_axes: record.fixed_axes, ..in_box },
            relative_rate,
            first_space: *space,
            largest_diameter: record.packing.largest_diameter(),
            typical_grain,
            has_friction: model.friction.is_some(),
        };
        let has_free_side = |axial| path.free_directions(axial).sum() > 0.0;
        let is_stuck = match &path.loading {
            Loading::Shear(straining) => {
                require!(
                    path.has_friction
                        || straining.flow.is_some()
                        || straining.step * space.width(1) < space.width(0) / 4.0,
                    "one step would slide the top of this narrow box by a quarter of its width or more",
                    message!("lower ", Key("step"))
                );
                straining.hold == Hold::Pressure && !has_free_side(None)
            }
            Loading::Axial(straining) => straining.hold != Hold::Sides && !has_free_side(Some(space.dim - 1)),
            Loading::Ladder(targets, is_axial) => {
                for target in targets.iter().map(|&target| units.reduced_target(target)) {
                    limits::bearable_overlap(&typical_grain, target)?;
                    limits::tolerance(
                        in_box.tolerance,
                        *model,
                        space.longest_side() / units.length,
                        &typical_grain,
                        target,
                    )?;
                }
                !is_axial && !has_free_side(None)
            }
        };
        require!(
            !is_stuck,
            "no side of the box is free to follow this path",
            message!("free one with `relax` and ", Key("fixed_sides"))
        );
        path.require_room(&record.packing)?;
        Ok(path)
    }

    /// 1 along each side that may follow the path, other than the axial one, and otherwise 0.
    fn free_directions(&self, axial: Option<usize>) -> Vector {
        let is_free =
            |axis: usize| axis < self.in_box.units.dim && !self.in_box.fixed_axes[axis] && Some(axis) != axial;
        Vector::from_fn(|axis, _| f64::from(is_free(axis)))
    }

    /// The affine map of this strain. Unless the sides are held it keeps the volume, which is about what the grains
    /// need.
    pub fn map(&self, strain: f64) -> Affine {
        let axial = self.in_box.units.dim - 1;
        let lateral = match &self.loading {
            Loading::Ladder(..) => return Affine::IDENTITY,
            Loading::Shear(_) => return Affine { shear: Vector::x() * strain, ..Affine::IDENTITY },
            Loading::Axial(path) if path.hold == Hold::Sides => Vector::zeros(),
            Loading::Axial(_) => self.free_directions(Some(axial)) / self.free_directions(Some(axial)).sum(),
        };
        Affine::scaling(((lateral - Vector::ith(axial, 1.0)) * strain).map(f64::exp))
    }

    /// The simple shear up to this row.
    pub fn shear_after(&self, row: u64) -> f64 {
        if let Loading::Shear(path) = &self.loading { path.strain_at(path.length_after(row)) } else { 0.0 }
    }

    /// Whether the path itself sets the length of this side.
    fn is_driven(&self, axis: usize) -> bool {
        matches!(self.loading, Loading::Axial(_)) && axis + 1 == self.in_box.units.dim
    }

    /// Whether this side keeps its length all along the path.
    pub fn keeps_side(&self, axis: usize) -> bool {
        let is_fixed = self.in_box.fixed_axes[axis];
        let is_last = axis + 1 == self.in_box.units.dim;
        match &self.loading {
            Loading::Shear(path) => is_fixed || path.hold != Hold::Pressure,
            Loading::Axial(path) => !is_last && (is_fixed || path.hold == Hold::Sides),
            Loading::Ladder(_, true) => !is_last,
            Loading::Ladder(_, false) => is_fixed,
        }
    }

    /// The box at this strain from the `first`. The sides that follow a stress are those of the `present` one.
    pub fn space_at(&self, first: &Space, strain: f64, present: &Space) -> Space {
        let holds_stress =
            self.loading.straining().is_none_or(|path| matches!(path.hold, Hold::Pressure | Hold::Lateral));
        let follows = |axis: usize| holds_stress && !self.keeps_side(axis) && !self.is_driven(axis);
        let mapped = first.mapped(&self.map(strain));
        let factors = mapped.factors_to(present);
        mapped.stretched(&Vector::from_fn(|axis, _| if follows(axis) { factors[axis] } else { 1.0 }))
    }

    /// The same for a row, in the user's units.
    pub fn space_of_row(&self, row: u64, present: &Space) -> Space {
        let strain = self.loading.straining().map_or(0.0, |path| path.after(row).strain);
        self.space_at(&self.first_space, strain, present)
    }

    fn require_room(&self, packing: &Packing) -> Result<()> {
        let extremes = match &self.loading {
            Loading::Axial(path) => [path.amplitude, if path.is_cyclic() { -path.amplitude } else { 0.0 }],
            _ => [0.0; 2],
        };
        for strain in extremes {
            let space = if strain == 0.0 { packing.space } else { packing.space.mapped(&self.map(strain)) };
            for (axis, name) in AXIS_NAMES[..space.dim].iter().enumerate() {
                let least = packing.largest_diameter() * if space.wraps(axis) { 2.0 } else { 1.0 };
                require!(
                    space.width(axis) > least,
                    format!(
                        "at a strain of {strain:?} the box would be {:.4e} long in {name}, too thin for its grains, which \
                         need {least:.4e}",
                        space.width(axis)
                    ),
                    "use less strain or more grains"
                );
            }
        }
        Ok(())
    }

    /// Refuses to hold a stress that the start lacks, and returns any doubt about the step.
    pub fn check_start(&self, start: &RowState) -> Result<Option<Message>> {
        let (Loading::Shear(path) | Loading::Axial(path)) = &self.loading else { return Ok(None) };
        let is_loaded = (0..self.in_box.units.dim).all(|axis| start.normal_stresses[axis] > 0.0);
        require!(
            matches!(path.hold, Hold::Volume | Hold::Sides) || is_loaded,
            "the packing is not jammed, so it has no stress to hold",
            "`relax` it to a pressure first"
        );
        let strain = self.strain_of_grains(start);
        Ok((is_loaded && !self.has_friction && path.flow.is_none() && path.step > COARSE * strain).then(|| {
            message!(
                format!(
                    "a step is {:.0} times the strain of the contacts, so it jumps over rearrangements; lower ",
                    path.step / strain
                ),
                Key("step"),
                " to resolve them"
            )
        }))
    }

    /// About their overlap over their diameter.
    pub fn strain_of_grains(&self, state: &RowState) -> f64 {
        let pressure = state.virial_pressure / self.in_box.units.stress();
        if pressure > 0.0 { self.typical_grain.strain(Target::VirialPressure(pressure)) } else { USUAL_STRAIN }
    }

    /// Where the path stands after so many increments, in a state that is this many times as dense as the start.
    pub fn after(&self, increments: u64, compression: f64) -> PathPoint {
        let moving_sides = match &self.loading {
            Loading::Shear(path) | Loading::Axial(path) => return path.after(increments),
            Loading::Ladder(_, true) => 1,
            Loading::Ladder(_, false) => self.in_box.units.dim,
        };
        PathPoint { cycle: 0, strain: compression.ln() / moving_sides as f64 }
    }

    /// The start's own pressure, or the first rung if it has none, and then the rungs. Empty unless it is a ladder.
    pub fn rungs_from_start(&self, start: &RowState) -> Vec<Target> {
        let Loading::Ladder(rungs, _) = &self.loading else { return Vec::new() };
        let own = if let Target::Pressure(_) = rungs[0] { start.pressure } else { start.virial_pressure };
        [&[if own > 0.0 { rungs[0].with_value(own) } else { rungs[0] }], &rungs[..]].concat()
    }

    /// The strain of the increment with this number; 0 on a ladder.
    pub fn strain_of(&self, increment: u64) -> f64 {
        match &self.loading {
            Loading::Shear(path) | Loading::Axial(path) => {
                path.after(increment).strain - path.after(increment - 1).strain
            }
            Loading::Ladder(..) => 0.0,
        }
    }

    /// The increment that balances the start.
    pub fn first_increment(&self) -> Increment {
        let numbers = [0, self.loading.increments()];
        Increment { numbers, map: None, nudges: Vec::new(), goal: self.in_box, pressure: 1.0, strain: 1e-2, load: 0.0 }
    }

    /// The increment that brings the moving grains of this row to rest.
    pub fn rest_at(&self, row: u64, start: &RowState) -> Increment {
        Increment {
            numbers: [row, self.loading.increments()],
            goal: self.goal(row, start),
            pressure: start.pressure / self.in_box.units.pressure(),
            strain: self.strain_of_grains(start),
            ..self.first_increment()
        }
    }

    /// From the last row to this one.
    pub fn increment_to(
        &self,
        row: u64,
        Landmarks { start, last_row }: &Landmarks,
        prediction: &Prediction,
    ) -> Increment {
        let units = self.in_box.units;
        let strain = self.strain_of(row);
        let goal = self.goal(row, start);
        let follows = |axis: usize| axis < units.dim && !goal.fixed_axes[axis] && !self.is_driven(axis);
        let free = Vector::from_fn(|axis, _| f64::from(follows(axis)));
        let stresses = goal.held_stresses.unwrap_or(last_row.normal_stresses.into());
        Increment {
            numbers: [row, self.loading.increments()],
            map: self.loading.straining().map(|_| self.map(strain)),
            nudges: prediction.nudges(strain),
            goal,
            pressure: last_row.pressure / units.pressure(),
            strain: self.strain_of_grains(last_row),
            load: stresses.dot(&free) / (free.sum().max(1.0) * units.stress()),
        }
    }

    /// What the state of this row, from 1 on, must meet at rest.
    pub fn goal(&self, row: u64, start: &RowState) -> Balance {
        let fixed_axes = std::array::from_fn(|axis| self.keeps_side(axis) || self.is_driven(axis));
        let holding = |target| Balance { target: Some(target), fixed_axes, ..self.in_box };
        let at_first_pressure = holding(Target::VirialPressure(start.virial_pressure));
        match &self.loading {
            Loading::Ladder(rungs, _) => holding(rungs[row as usize - 1]),
            Loading::Shear(path) | Loading::Axial(path) => match path.hold {
                Hold::Volume | Hold::Sides => self.in_box,
                Hold::Pressure => at_first_pressure,
                Hold::Lateral => Balance { held_stresses: Some(start.normal_stresses.into()), ..at_first_pressure },
            },
        }
    }
}
