//! The typical one of the grains that bear the load, whose size sets the scales of a run.
//!
//! Among very unequal sizes these are the grains that fill the volume, however many small ones rattle between them.

use crate::model::contact::{ContactGeometry, Law};
use crate::model::grain::grain_volume;
use crate::model::record::Target;

/// A packing taken as equal grains of the mean size by volume. Their *strain* is their overlap over their diameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypicalGrain {
    law: Law,
    dim: usize,
    diameter: f64,
    /// k_n at a strain of 1.
    stiffness: f64,
    /// P over the strain.
    pressure: f64,
    /// p over the strain to the law's exponent.
    virial_pressure: f64,
}

/// The mean of a value of each grain, weighted by its volume.
pub(crate) fn mean_by_volume(dim: usize, radii: &[f64], values: &[f64]) -> f64 {
    let volumes = || radii.iter().map(|radius| radius.powi(dim as i32));
    volumes().zip(values).map(|(volume, value)| volume * value).sum::<f64>() / volumes().sum::<f64>()
}

impl TypicalGrain {
    pub fn law(&self) -> Law {
        self.law
    }

    pub fn new(law: Law, dim: usize, radii: &[f64]) -> Self {
        let radius = mean_by_volume(dim, radii, radii);
        // How many such grains have the volume of all, over the number of all.
        let share = radii.iter().map(|own| (own / radius).powi(dim as i32)).sum::<f64>() / radii.len() as f64;
        let [own, unit] = [radius, 0.5].map(|radius| ContactGeometry::pair(radius, radius, 0.0));
        let force = law.force(own) / law.force(unit);
        let diameter = 2.0 * radius;
        Self {
            stiffness: law.stiffness(own),
            // P^(exponent + 1) is Σ f δ over the number of all grains, and p is a force over an area.
            pressure: (share * force * diameter).powf((law.exponent() + 1.0).recip()),
            virial_pressure: law.virial_factor() * force / diameter.powi(dim as i32 - 1),
            law,
            dim,
            diameter,
        }
    }

    pub fn diameter(&self) -> f64 {
        self.diameter
    }

    pub(super) fn dim(&self) -> usize {
        self.dim
    }

    /// d √(ρ/p), if each has this mass.
    pub fn inertial_time(&self, mass: f64, pressure: f64) -> f64 {
        let density = mass / grain_volume(self.dim, self.diameter / 2.0);
        self.diameter * (density / pressure).sqrt()
    }

    /// An estimate.
    pub fn strain(&self, target: Target) -> f64 {
        match target {
            Target::Pressure(pressure) => pressure / self.pressure,
            Target::VirialPressure(virial) => (virial / self.virial_pressure).powf(self.law.exponent().recip()),
        }
    }

    /// The target as a value of P; for a virial target, an estimate.
    pub fn overlap_scale(&self, target: Target) -> f64 {
        if let Target::Pressure(pressure) = target { pressure } else { self.pressure * self.strain(target) }
    }

    /// An estimate.
    pub fn virial_pressure(&self, strain: f64) -> f64 {
        self.virial_pressure * strain.powf(self.law.exponent())
    }

    /// k_n between two of them.
    pub(super) fn stiffness(&self, strain: f64) -> f64 {
        self.stiffness * strain.powf(self.law.exponent() - 1.0)
    }
}
