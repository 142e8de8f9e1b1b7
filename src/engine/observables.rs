//! The sums that a user of a simulation reads.

use nalgebra::Matrix3;

use super::State;
use crate::error::Result;
use crate::model::network::Network;
use crate::model::space::Vector;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Observables {
    /// The stress times the volume: Σ (force on j)_a s_b, and the share of the walls.
    pub virial: Matrix3<f64>,
    /// How hard the grains press on the walls at 0, and on those at L.
    pub wall_forces: [Vector; 2],
    /// Of the normal forces, the walls and the tangential springs.
    pub potential_energy: f64,
    /// At the whole step.
    pub kinetic_energy: f64,
    /// Its part without the spins.
    pub translational_energy: f64,
}

impl Observables {
    /// In f64, for a state whose velocities are those of a whole step. It leaves out `translational_energy`.
    pub(super) fn of(state: &State) -> Result<Self> {
        let network = Network::of(&state.packing)?;
        let law = state.packing.model.law;
        let potential_energy = network.elastic_energy();
        let kinetic_energy = state.kinetic_energy();
        let mut observables = Self { virial: network.virial(), potential_energy, kinetic_energy, ..Self::default() };
        observables.potential_energy += network.grips().map(|grip| grip.energy()).sum::<f64>();
        for wall in &network.walls {
            for (forces, sign) in observables.wall_forces.iter_mut().zip([-1.0, 1.0]) {
                *forces += (wall.normal * (sign * wall.force)).sup(&Vector::zeros());
            }
            observables.potential_energy += wall.force * wall.geometry.overlap / (law.exponent() + 1.0);
        }
        Ok(observables)
    }

    /// Over the grains of both.
    pub(super) fn combined(self, other: Self) -> Self {
        Self {
            virial: self.virial + other.virial,
            wall_forces: [0, 1].map(|side| self.wall_forces[side] + other.wall_forces[side]),
            potential_energy: self.potential_energy + other.potential_energy,
            kinetic_energy: self.kinetic_energy + other.kinetic_energy,
            translational_energy: self.translational_energy + other.translational_energy,
        }
    }

    pub fn is_finite(&self) -> bool {
        (self.virial.sum() + self.potential_energy + self.kinetic_energy).is_finite()
    }
}
