//! Checks and sets the arrays of a simulation.

use super::{Movement, Role, Simulation};
use crate::error::{Result, require, require_unit};
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{AXIS_NAMES, Vector};
use crate::model::springs::Spring;

/// A speed or a force of so many times the grains' own unit is a mistake of units, and its square would strain f32.
const FARTHEST: f64 = 1e6;
/// Over the mean force. Less is the rounding of an engine.
const NOTICEABLE_SLIP: f64 = 1e-6;

/// Refuses what no engine could step, and leaves each spring what its contact can hold. Returns how many lose by that.
pub(super) fn admit(packing: &mut Packing) -> Result<usize> {
    for axis in packing.space.wall_axes() {
        let side = packing.space.width(axis);
        let stray = packing
            .positions
            .iter()
            .position(|position| position[axis] < -side || (position[axis] > 2.0 * side && packing.space.has_lid()));
        let grain = stray.unwrap_or(0) + 1;
        let name = AXIS_NAMES[axis];
        require!(
            stray.is_none(),
            "grain {grain} (counted from 1) lies far beyond the walls in {name}",
            "check the box"
        );
    }
    let network = Network::of(packing)?;
    let admitted = network.admissible_springs();
    let slack = NOTICEABLE_SLIP * network.mean_force();
    let has_slipped = |spring: &Spring| {
        let kept = admitted.of(spring.key());
        (spring.force - kept.force).norm().max((spring.couple - kept.couple).norm()) > slack
    };
    let slipped = packing.springs.iter().filter(has_slipped).count();
    if slipped > 0 {
        packing.springs = admitted;
    }
    Ok(slipped)
}

/// The record with other centres or radii, and no claim about them.
fn rearranged(record: &Record, positions: &[[f64; 3]], radii: &[f64]) -> Result<Record> {
    let Packing { space, model, springs, makeup, .. } = &record.packing;
    let mut packing =
        Packing { springs: springs.clone(), makeup: makeup.clone(), ..Packing::new(*space, positions, radii, *model)? };
    packing.positions.iter_mut().for_each(|position| *position = space.wrap(*position));
    admit(&mut packing)?;
    let mut record = record.with_packing(packing);
    record.weigh();
    Ok(record)
}

fn named<T>(name: &str, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| error.about(name))
}

impl Simulation {
    fn require_count(&self, name: &str, count: usize) -> Result<()> {
        require!(
            count == self.len(),
            "{name} has {count} entries",
            format!("give one for each of the {} grains", self.len())
        );
        Ok(())
    }

    /// In 2D, only the components along `plane_axes` may differ from 0.
    fn checked(&self, name: &str, values: &[[f64; 3]], unit: f64, plane_axes: &[usize]) -> Result<Vec<Vector>> {
        self.require_count(name, values.len())?;
        let dim = self.record.packing.space.dim;
        for (grain, value) in (1..).zip(values) {
            let fault = if value.iter().any(|component| !component.is_finite()) {
                "give finite numbers"
            } else if value.iter().any(|component| component.abs() > FARTHEST * unit) {
                "that is out of all proportion to these grains, so check its unit"
            } else if dim == 2 && (0..3).any(|axis| value[axis] != 0.0 && !plane_axes.contains(&axis)) {
                "discs move in x and y, and turn about z"
            } else {
                ""
            };
            require!(fault.is_empty(), "{name} has {value:?} for grain {grain} (counted from 1)", "{fault}");
        }
        Ok(values.iter().map(|&value| value.into()).collect())
    }

    /// Moves the centres, from where [`displacements`](Self::displacements) then count. A contact that lasts keeps its
    /// tangential force, as far as friction lets it.
    pub fn set_positions(&mut self, positions: &[[f64; 3]]) -> Result<()> {
        self.require_count("positions", positions.len())?;
        self.change(|contents| {
            contents.record =
                named("positions", rearranged(&contents.record, positions, &contents.record.packing.radii))?;
            contents.unwrapped.clone_from(&contents.record.packing.positions);
            Ok(())
        })?;
        self.start.clone_from(&self.record.packing.positions);
        Ok(())
    }

    /// Masses that go by volume follow the radii.
    pub fn set_radii(&mut self, radii: &[f64]) -> Result<()> {
        self.require_count("radii", radii.len())?;
        named("radii", radii.iter().try_for_each(|&radius| require_unit("a radius", radius)))?;
        self.change(|contents| {
            contents.record = named("radii", rearranged(&contents.record, contents.record.packing.positions(), radii))?;
            Ok(())
        })
    }

    /// It needs no new neighbour list, so a drive may set them every few steps.
    pub fn set_velocities(&mut self, velocities: &[[f64; 3]]) -> Result<()> {
        let velocities = self.checked("velocities", velocities, self.driver.frame.units.speed(), &[0, 1])?;
        self.change_movement(|movement| movement.velocities = velocities)
    }

    /// Only frictional grains turn.
    pub fn set_spins(&mut self, spins: &[[f64; 3]]) -> Result<()> {
        let spins = self.checked("spins", spins, self.driver.frame.units.time().recip(), &[2])?;
        let may_turn =
            self.record.packing.model.friction.is_some() || spins.iter().all(|spin| *spin == Vector::zeros());
        require!(may_turn, "spins are not all 0, but frictionless grains do not turn", "give the packing friction");
        self.change_movement(|movement| movement.spins = spins)
    }

    fn change_movement(&mut self, change: impl FnOnce(&mut Movement)) -> Result<()> {
        if let Role::Relaxing(_) = self.role {
            self.change(|_| Ok(()))?;
        }
        let mut movement = self.movement()?;
        change(&mut movement);
        let rates = movement.rates(&self.driver.frame.units, self.radii());
        self.drop_integrator();
        self.driver()?.set_rates(&rates)
    }

    /// No force moves or turns a pinned grain. It keeps its velocity and spin under [`step`](Self::step), stays put
    /// under [`relax`](Self::relax), and follows any strain of the box.
    pub fn set_pinned(&mut self, pinned: &[bool]) -> Result<()> {
        self.require_count("pinned", pinned.len())?;
        self.change(|contents| {
            contents.forcing.pinned = if pinned.contains(&true) { pinned.to_vec() } else { Vec::new() };
            Ok(())
        })
    }

    /// They act until they are set again.
    pub fn set_external_forces(&mut self, forces: &[[f64; 3]]) -> Result<()> {
        let forces = self.checked("external_forces", forces, self.driver.frame.units.force(), &[0, 1])?;
        let acts = forces.iter().any(|force| *force != Vector::zeros());
        self.change(|contents| {
            contents.forcing.external_forces = if acts { forces } else { Vec::new() };
            Ok(())
        })
    }
}
