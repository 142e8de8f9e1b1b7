//! A record as a state with its true masses and velocities, and back.

use crate::engine::{Rates, State};
use crate::model::record::{Movement, Record};
use crate::model::space::{Vector, to_f32, to_f64};
use crate::model::units::Units;

/// In reduced units, and at rest.
pub(super) fn state_of(record: &Record, units: &Units) -> State {
    State::at_rest(units.reduce(record.packing.clone()), record.grain_masses().map(|mass| mass / units.mass).collect())
}

impl Movement {
    pub(super) fn of(rates: &Rates, units: &Units, radii: &[f64]) -> Self {
        let at = |rates: &[[f32; 3]], grain| to_f64(rates.get(grain).copied().unwrap_or_default()) * units.speed();
        let of_grain = |(grain, &radius)| (at(&rates.velocities, grain), at(&rates.spins, grain) / radius);
        let (velocities, spins) = radii.iter().enumerate().map(of_grain).unzip();
        Self { velocities, spins }
    }

    pub(super) fn rates(&self, units: &Units, radii: &[f64]) -> Rates {
        let reduced = |speed: Vector| to_f32(&(speed / units.speed()));
        Rates {
            velocities: self.velocities.iter().copied().map(reduced).collect(),
            spins: self.spins.iter().zip(radii).map(|(spin, &radius)| reduced(spin * radius)).collect(),
        }
    }
}
