//! What each increment of a path asks of the sample.

use super::predictor::Predictor;
use super::sample::Order;
use super::table::Table;
use crate::config::{Hold, Increment, Loading, limits};
use crate::error::{Result, require};
use crate::model::packing::Packing;
use crate::model::record::{Record, Target};
use crate::model::space::{AXIS_NAMES, Affine, Vector};
use crate::protocol::{Balance, Bearers};

/// The overlap over the diameter that sizes the dynamics of grains that do not touch.
const USUAL_STRAIN: f64 = 1e-3;
/// A step of so many times the overlaps gets a warning.
const COARSE: f64 = 100.0;

pub(super) struct Path {
    pub loading: Loading,
    /// The goal of the start, with the sides that the packing keeps fixed.
    pub in_box: Balance,
    bearers: Bearers,
}

impl Path {
    /// Refuses a path that these grains cannot follow.
    pub fn new(loading: Loading, record: &Record, in_box: Balance) -> Result<Self> {
        let (Packing { space, model, radii, .. }, units) = (&record.packing, in_box.units);
        let reduced: Vec<f64> = radii.iter().map(|radius| radius / units.length).collect();
        let bearers = Bearers::new(model.law, space.dim, &reduced);
        let path = Self { loading, in_box: Balance { fixed_axes: record.fixed_axes, ..in_box }, bearers };
        let has_free_side = |axial| path.free_directions(axial).sum() > 0.0;
        let is_stuck = match &path.loading {
            Loading::Shear(straining) => {
                require!(
                    straining.step * space.width(1) < space.width(0) / 4.0,
                    "one step would slide the top of this narrow box by a quarter of its width or more; lower `step`"
                );
                straining.hold != Hold::Volume && !has_free_side(None)
            }
            Loading::Axial(_) => !has_free_side(Some(space.dim - 1)),
            Loading::Ladder(targets) => {
                for target in targets.iter().map(|&target| units.reduced_target(target)) {
                    limits::bearable_overlap(model.law, &bearers, target)?;
                    limits::tolerance(in_box.tolerance, *model, space.longest_side() / units.length, &bearers, target)?;
                }
                !has_free_side(None)
            }
        };
        require!(!is_stuck, "no side of the box is free to follow this path; free one with `relax` and `fixed_sides`");
        path.require_room(&record.packing)?;
        Ok(path)
    }

    /// 1 along each side that may follow the path, other than the axial one, and otherwise 0.
    fn free_directions(&self, axial: Option<usize>) -> Vector {
        let is_free =
            |axis: usize| axis < self.in_box.units.dim && !self.in_box.fixed_axes[axis] && Some(axis) != axial;
        Vector::from_fn(|axis, _| f64::from(is_free(axis)))
    }

    /// It keeps the volume, which under any hold is about what the grains need.
    fn axial_map(&self, strain: f64) -> Affine {
        let axial = self.in_box.units.dim - 1;
        let lateral = self.free_directions(Some(axial));
        Affine::scaling(((lateral / lateral.sum() - Vector::ith(axial, 1.0)) * strain).map(f64::exp))
    }

    fn require_room(&self, packing: &Packing) -> Result<()> {
        let extremes = match &self.loading {
            Loading::Axial(path) => [path.amplitude, if path.is_cyclic() { -path.amplitude } else { 0.0 }],
            _ => [0.0; 2],
        };
        for strain in extremes {
            let space = if strain == 0.0 { packing.space } else { packing.space.mapped(&self.axial_map(strain)) };
            for (axis, name) in AXIS_NAMES[..space.dim].iter().enumerate() {
                let least = packing.largest_diameter() * if space.wraps(axis) { 2.0 } else { 1.0 };
                require!(
                    space.width(axis) > least,
                    "at a strain of {strain} the box would be {:.4e} long in {name}, too thin for its grains, which need \
                     {least:.4e}; use less strain or more grains",
                    space.width(axis)
                );
            }
        }
        Ok(())
    }

    /// Once the start is in the table: refuses to hold a stress that it lacks, and returns any doubt about the step.
    pub fn check_start(&self, table: &Table) -> Result<Option<String>> {
        let (Loading::Shear(path) | Loading::Axial(path)) = &self.loading else { return Ok(None) };
        let is_loaded = (0..self.in_box.units.dim).all(|axis| normal_stresses(table, 0)[axis] > 0.0);
        require!(
            path.hold == Hold::Volume || is_loaded,
            "the packing is not jammed, so it has no stress to hold; `relax` it to a pressure first"
        );
        let strain = self.strain_of_grains(table, 0);
        Ok((is_loaded && path.step > COARSE * strain).then(|| {
            format!(
                "a step is {:.0} times the strain of the contacts, so it jumps over rearrangements; lower `step` to \
                 resolve them",
                path.step / strain
            )
        }))
    }

    fn strain_of_grains(&self, table: &Table, row: usize) -> f64 {
        let pressure = table.cell(row, "virial_pressure") / self.in_box.units.stress();
        if pressure > 0.0 { self.bearers.strain(Target::VirialPressure(pressure)) } else { USUAL_STRAIN }
    }

    /// Where the path stands after so many increments, in a state of this packing fraction.
    pub fn after(&self, increments: u64, packing_fraction: f64, table: &Table) -> Increment {
        match &self.loading {
            Loading::Shear(path) | Loading::Axial(path) => path.after(increments),
            Loading::Ladder(_) if increments == 0 => Increment { cycle: 0, strain: 0.0 },
            Loading::Ladder(_) => {
                let compression = (packing_fraction / table.cell(0, "packing_fraction")).ln();
                Increment { cycle: 0, strain: compression / self.in_box.units.dim as f64 }
            }
        }
    }

    /// The strain of the increment with this number; 0 on a ladder.
    pub fn strain_of(&self, increment: u64) -> f64 {
        match &self.loading {
            Loading::Shear(path) | Loading::Axial(path) => {
                path.after(increment).strain - path.after(increment - 1).strain
            }
            Loading::Ladder(_) => 0.0,
        }
    }

    /// The order to balance the start.
    pub fn first_order(&self) -> Order {
        Order { map: None, nudges: Vec::new(), goal: self.in_box, pressure: 1.0, strain: 1e-2, load: 0.0 }
    }

    /// The increment that follows the table's last row.
    pub fn next_order(&self, table: &Table, predictor: &Predictor) -> Order {
        let (last, units) = (table.rows.len() - 1, self.in_box.units);
        let (strain, axial) = (self.strain_of(last as u64 + 1), matches!(self.loading, Loading::Axial(_)));
        let axial = axial.then_some(units.dim - 1);
        let (map, goal) = match &self.loading {
            Loading::Shear(path) => (
                Some(Affine { shear: Vector::x() * strain, ..Affine::IDENTITY }),
                self.holding(path.hold, axial, table),
            ),
            Loading::Axial(path) => (Some(self.axial_map(strain)), self.holding(path.hold, axial, table)),
            Loading::Ladder(targets) => (None, Balance { target: Some(targets[last]), ..self.in_box }),
        };
        let free = self.free_directions(axial);
        let stresses = goal.held_stresses.unwrap_or_else(|| normal_stresses(table, last));
        Order {
            map,
            nudges: predictor.nudges(strain),
            goal,
            pressure: table.cell(last, "pressure") / units.pressure(),
            strain: self.strain_of_grains(table, last),
            load: stresses.dot(&free) / (free.sum().max(1.0) * units.stress()),
        }
    }

    fn holding(&self, hold: Hold, axial: Option<usize>, table: &Table) -> Balance {
        let target = Some(Target::VirialPressure(table.cell(0, "virial_pressure")));
        let fixed_axes = std::array::from_fn(|axis| self.in_box.fixed_axes[axis] || Some(axis) == axial);
        match hold {
            Hold::Volume => self.in_box,
            Hold::Pressure => Balance { target, fixed_axes, ..self.in_box },
            Hold::Lateral => {
                Balance { target, fixed_axes, held_stresses: Some(normal_stresses(table, 0)), ..self.in_box }
            }
        }
    }
}

/// On the wall, where an axis has one. 0 for z in 2D.
fn normal_stresses(table: &Table, row: usize) -> Vector {
    let on = |axis| {
        let cells = [format!("wall_stress_{axis}"), format!("stress_{axis}{axis}")].map(|name| table.cell(row, &name));
        cells.into_iter().find(|stress| !stress.is_nan()).map_or(0.0, |stress| stress.max(0.0))
    };
    AXIS_NAMES.map(on).into()
}
