//! Whether a column or an array holds radii or diameters.

use crate::error::{Result, require};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Size {
    Radius,
    Diameter,
}

impl Size {
    /// From a name in lower case.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "r" | "rad" | "radius" | "radii" => Some(Self::Radius),
            "d" | "dn" | "dia" | "diam" | "diameter" | "diameters" | "vecdiameter" => Some(Self::Diameter),
            _ => None,
        }
    }

    /// Refuses a second size that contradicts the radius.
    pub fn require_agreement(self, value: f64, radius: f64, place: impl FnOnce() -> String) -> Result<()> {
        let agrees = (self.radius(value) - radius).abs() <= 1e-3 * radius.abs();
        require!(agrees, format!("{}: the diameter is not twice the radius", place()), "remove the wrong one");
        Ok(())
    }

    pub fn radius(self, value: f64) -> f64 {
        if self == Self::Radius { value } else { value / 2.0 }
    }
}
