//! Converts between the user's units and the reduced ones of a run, in which D = K = M = 1.

use crate::model::contact::{Model, Tangential};
use crate::model::makeup::Makeup;
use crate::model::packing::Packing;
use crate::model::record::Target;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Units {
    model: Model,
    pub dim: usize,
    pub length: f64,
    pub mass: f64,
}

impl Units {
    pub fn new(model: Model, dim: usize, length: f64, mass: f64) -> Self {
        Self { model, dim, length, mass }
    }

    pub fn spring_constant(&self) -> f64 {
        self.model.stiffness * self.model.law.spring_constant(self.length)
    }

    pub fn force(&self) -> f64 {
        self.spring_constant() * self.length
    }

    pub fn time(&self) -> f64 {
        (self.mass / self.spring_constant()).sqrt()
    }

    pub fn speed(&self) -> f64 {
        self.length / self.time()
    }

    pub fn energy(&self) -> f64 {
        self.force() * self.length
    }

    pub fn pressure(&self) -> f64 {
        self.model.law.pressure_unit(self.length)
    }

    pub fn stress(&self) -> f64 {
        self.force() / self.length.powi(self.dim as i32 - 1)
    }

    pub fn reduced_target(&self, target: Target) -> Target {
        match target {
            Target::Pressure(pressure) => Target::Pressure(pressure / self.pressure()),
            Target::VirialPressure(virial) => Target::VirialPressure(virial / self.stress()),
        }
    }

    /// A rate γ as the force per relative velocity, γ M/2.
    pub fn reduced_dashpot(&self, gamma: f64) -> f64 {
        gamma * self.time() / 2.0
    }

    pub fn reduced_model(&self) -> Model {
        let mut model = Model { stiffness: 1.0, ..self.model };
        if let Some(Tangential::Constant(stiffness)) = model.friction.as_mut().map(|friction| &mut friction.tangential)
        {
            *stiffness /= self.spring_constant();
        }
        model
    }

    pub fn reduced_makeup(&self, makeup: &Makeup) -> Makeup {
        Makeup {
            weights: makeup.weights.iter().map(|weight| weight * self.force().recip()).collect(),
            ..makeup.clone()
        }
    }

    pub fn reduce(&self, packing: Packing) -> Packing {
        rescaled(packing, self.reduced_model(), self.length.recip(), self.force().recip())
    }

    pub fn restore(&self, reduced: Packing) -> Packing {
        rescaled(reduced, self.model, self.length, self.force())
    }
}

fn rescaled(mut packing: Packing, model: Model, length: f64, force: f64) -> Packing {
    packing.model = model;
    packing.scale(length);
    packing.radii.iter_mut().for_each(|radius| *radius *= length);
    packing.springs.scale(force);
    packing.makeup.weights.iter_mut().for_each(|weight| *weight *= force);
    packing
}
