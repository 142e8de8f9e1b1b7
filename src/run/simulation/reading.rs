//! The arrays and the sums of a simulation.

use super::{Movement, Role, Simulation};
use crate::engine::{Observables, unstable};
use crate::error::Result;
use crate::model::network::Network;
use crate::model::record::Record;
use crate::model::space::{Space, Vector};

fn arrays(vectors: Vec<Vector>) -> Vec<[f64; 3]> {
    bytemuck::cast_vec(vectors)
}

impl Simulation {
    pub(super) fn fetch(&mut self) -> Result<&Record> {
        if !self.is_fetched {
            let packing = self.driver()?.snapshot()?.packing;
            if !packing.is_finite() {
                return Err(unstable());
            }
            self.record.packing = self.driver.frame.restore(packing);
            self.is_fetched = true;
        }
        Ok(&self.record)
    }

    pub(super) fn movement(&mut self) -> Result<Movement> {
        let rates = match &self.role {
            Role::Relaxing(relaxation) => relaxation.pinned_rates.clone(),
            Role::Moving { .. } => self.driver()?.whole_step_rates()?,
        };
        Ok(Movement::of(&rates, &self.driver.frame.units, &self.record.packing.radii))
    }

    pub(super) fn unwrapped(&mut self) -> Result<Vec<Vector>> {
        self.driver()?.unwrapped()
    }

    /// The present state, with its tangential forces, for every analysis and for saving. It has no velocities, pins or
    /// external forces.
    pub fn record(&mut self) -> Result<Record> {
        let mut record = self.fetch()?.clone();
        if !record.packing.springs.is_empty() && record.tolerance.is_none() {
            record.packing.springs =
                self.driver.on_threads(|_| Network::of(&record.packing).map(|it| it.admissible_springs()))?;
        }
        Ok(record)
    }

    /// The centres, wrapped into the box.
    pub fn positions(&mut self) -> Result<Vec<[f64; 3]>> {
        Ok(self.fetch()?.packing.positions().to_vec())
    }

    /// How far each centre has gone since the start, or since the centres were set. They are not wrapped, and a
    /// strain's affine move counts.
    pub fn displacements(&mut self) -> Result<Vec<[f64; 3]>> {
        Ok(arrays(self.unwrapped()?.into_iter().zip(&self.start).map(|(now, start)| now - start).collect()))
    }

    /// The box, with its tilt.
    pub fn space(&mut self) -> Result<Space> {
        Ok(self.fetch()?.packing.space)
    }

    /// The radii.
    pub fn radii(&self) -> &[f64] {
        &self.record.packing.radii
    }

    /// At the whole step, to f32 precision. Under a strain rate they are those beyond the affine flow.
    pub fn velocities(&mut self) -> Result<Vec<[f64; 3]>> {
        Ok(arrays(self.movement()?.velocities))
    }

    /// The angular velocities, which in 2D point along z.
    pub fn spins(&mut self) -> Result<Vec<[f64; 3]>> {
        Ok(arrays(self.movement()?.spins))
    }

    /// Whether each grain is pinned.
    pub fn pinned(&self) -> Vec<bool> {
        (0..self.len()).map(|grain| self.driver.forcing.is_pinned(grain)).collect()
    }

    /// The force from outside on each grain.
    pub fn external_forces(&self) -> Vec<[f64; 3]> {
        (0..self.len()).map(|grain| self.driver.forcing.external_force(grain).into()).collect()
    }

    /// The sum of the contact, wall and external forces on each grain and its weight, in f64, without dashpots and drag. On a pinned
    /// grain it is what the pin bears.
    pub fn net_forces(&mut self) -> Result<Vec<[f64; 3]>> {
        let record = self.record()?;
        let mut forces =
            self.driver.on_threads(|_| Network::of(&record.packing).map(|network| network.net_loads().0))?;
        forces.iter_mut().zip(&self.driver.forcing.external_forces).for_each(|(force, external)| *force += external);
        Ok(arrays(forces))
    }

    fn observables(&mut self) -> Result<Observables> {
        self.driver()?.observables(None)
    }

    /// For each axis, how hard the grains press on the wall at 0 and on the one at L. Like every sum, it is taken on
    /// the engine, in f32.
    pub fn wall_forces(&mut self) -> Result<[[f64; 2]; 3]> {
        let [low, high] = self.observables()?.wall_forces.map(|forces| forces * self.driver.frame.units.force());
        Ok(std::array::from_fn(|axis| [low[axis], high[axis]]))
    }

    /// [`Analysis::stress`](crate::Analysis::stress): that of the contacts' springs, positive under compression.
    pub fn stress(&mut self) -> Result<[[f64; 3]; 3]> {
        self.observables().and_then(|observables| self.stress_of(&observables))
    }

    /// That of a flow: it also counts the dashpots of the last step, and the momentum that the grains carry.
    pub fn whole_stress(&mut self) -> Result<[[f64; 3]; 3]> {
        let dynamics = self.last_dynamics();
        let moving = matches!(self.role, Role::Moving { .. }).then_some(&dynamics);
        self.driver()?.observables(moving).and_then(|observables| self.stress_of(&observables))
    }

    /// The mean square of a component of the velocity beyond the affine flow, weighted by mass.
    pub fn granular_temperature(&mut self) -> Result<f64> {
        let is_moving = matches!(self.role, Role::Moving { .. });
        let energy = if is_moving { self.observables()?.translational_energy } else { 0.0 };
        let units = self.driver.frame.units;
        Ok(2.0 * energy * units.energy() / (units.dim as f64 * self.record.grain_masses().sum::<f64>()))
    }

    fn stress_of(&mut self, Observables { virial, .. }: &Observables) -> Result<[[f64; 3]; 3]> {
        let space = self.driver()?.measure()?.space;
        // nalgebra's arrays go column by column.
        Ok((virial.transpose() * (self.driver.frame.units.stress() / space.volume())).into())
    }

    /// Of the normal forces, the walls and the tangential springs. Gravity and the external forces have no part in it.
    pub fn potential_energy(&mut self) -> Result<f64> {
        Ok(self.observables()?.potential_energy * self.driver.frame.units.energy())
    }

    /// Of the free grains, with their rotation.
    pub fn kinetic_energy(&mut self) -> Result<f64> {
        match self.role {
            Role::Moving { .. } => Ok(self.observables()?.kinetic_energy * self.driver.frame.units.energy()),
            Role::Relaxing(_) => Ok(0.0),
        }
    }
}
