//! The contact model and the masses that follow from a material's data sheet.

use super::grain::grain_volume;
use crate::error::{Result, bad_input, require, require_unit};
use crate::message::{Key, message};

/// An isotropic solid, whose spheres obey the laws of Hertz and Mindlin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Elasticity {
    youngs_modulus: f64,
    poisson_ratio: f64,
}

impl Elasticity {
    /// `None` if neither constant is given.
    pub fn given(youngs_modulus: Option<f64>, poisson_ratio: Option<f64>) -> Result<Option<Self>> {
        match (youngs_modulus, poisson_ratio) {
            (None, None) => Ok(None),
            (Some(youngs_modulus), Some(poisson_ratio)) => {
                require_unit(Key("youngs_modulus"), youngs_modulus)?;
                require!(
                    poisson_ratio > -1.0 && poisson_ratio <= 0.5,
                    message!(Key("poisson_ratio"), " is {poisson_ratio:?}"),
                    "give more than -1 and at most 0.5"
                );
                Ok(Some(Self { youngs_modulus, poisson_ratio }))
            }
            _ => Err(bad_input!(
                message!(
                    "the stiffness follows from ",
                    Key("youngs_modulus"),
                    " and ",
                    Key("poisson_ratio"),
                    " together"
                ),
                "give both"
            )),
        }
    }

    /// K of Hertz's law, between two grains of this solid.
    pub fn stiffness(self) -> f64 {
        self.youngs_modulus / (2.0 * (1.0 - self.poisson_ratio.powi(2)))
    }

    pub fn kt_ratio(self) -> f64 {
        mindlin_ratio(self.poisson_ratio)
    }

    /// 4 G*/K, against a grain of another solid.
    pub fn kt_ratio_with(self, other: Self) -> f64 {
        if self.poisson_ratio == other.poisson_ratio {
            return self.kt_ratio();
        }
        let compliances = [self, other].map(|solid| solid.stiffness().recip());
        (compliances[0] + compliances[1]) / (compliances[0] / self.kt_ratio() + compliances[1] / other.kt_ratio())
    }
}

/// Mindlin's k_t over k_n.
pub(crate) fn mindlin_ratio(poisson_ratio: f64) -> f64 {
    2.0 * (1.0 - poisson_ratio) / (2.0 - poisson_ratio)
}

/// The mass of a grain of diameter 1. In 2D a density is a mass per area.
pub(crate) fn mass_at_unit_diameter(dim: usize, density: f64) -> Result<f64> {
    require_unit(Key("density"), density)?;
    Ok(density * grain_volume(dim, 0.5))
}

/// Whether a number that was typed stands for one that was derived.
pub(crate) fn agrees(typed: f64, derived: f64) -> bool {
    (typed - derived).abs() <= 1e-6 * derived.abs()
}
