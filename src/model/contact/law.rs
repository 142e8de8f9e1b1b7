//! The normal force laws, as pure f64 functions at K = 1.

use serde::{Serialize, Serializer};

use crate::error::{Result, bad_input, require};
use crate::message::{Key, message};

/// The normal force f at overlap δ, for radii R_i and R_j, with σ = R_i + R_j and R* = R_i R_j/σ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Law {
    /// f = K δ.
    #[default]
    Hooke,
    /// f = (4/3) K √R* δ^1.5, in 2D and 3D alike.
    Hertz,
    /// f = K δ/σ², the form of the jamming literature.
    Harmonic,
    /// U = (K/α)(δ/σ)^α, with α above 2. [`with_exponent`](Self::with_exponent) makes it. Its name is `harmonic` too.
    Power(Exponent),
}

/// The α of [`Law::Power`]: 2.5, 3, 3.5 or 4. Square roots give these powers at the precision of the other laws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exponent {
    /// The factors √(δ/σ) by which its force exceeds the harmonic one.
    pub(crate) roots: u8,
}

impl Serialize for Law {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (index, name) = match self {
            Self::Hooke => (0, "hooke"),
            Self::Hertz => (1, "hertz"),
            Self::Harmonic | Self::Power(_) => (2, "harmonic"),
        };
        serializer.serialize_unit_variant("Law", index, name)
    }
}

crate::support::names::named!(Law, "contact law", Hooke = "hooke", Hertz = "hertz", Harmonic = "harmonic"; Self::Power(_) => "harmonic");

/// The geometry that a law sees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactGeometry {
    pub overlap: f64,
    pub reach: f64,
    pub reduced_radius: f64,
}

impl ContactGeometry {
    pub fn pair(radius: f64, other_radius: f64, distance: f64) -> Self {
        let reach = radius + other_radius;
        Self { overlap: reach - distance, reach, reduced_radius: radius * other_radius / reach }
    }

    pub fn wall(radius: f64, depth: f64) -> Self {
        Self { overlap: depth, reach: radius, reduced_radius: radius }
    }
}

impl Law {
    /// The harmonic law with this α, which is 2, 2.5, 3, 3.5 or 4.
    ///
    /// ```
    /// let hertzian = grainpack::Law::Harmonic.with_exponent(2.5)?;
    /// assert_eq!(hertzian.energy_exponent(), 2.5);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn with_exponent(self, exponent: f64) -> Result<Self> {
        require!(
            self.is_harmonic(),
            message!(Key("exponent"), " belongs to the harmonic law, but the law is {self}"),
            message!("give ", Key("law").set_to("harmonic"))
        );
        let roots = (0..=4).find(|&roots| 2.0 + f64::from(roots) / 2.0 == exponent);
        let roots = roots
            .ok_or_else(|| bad_input!(message!(Key("exponent"), " is {exponent:?}"), "give 2, 2.5, 3, 3.5 or 4"))?;
        Ok(if roots == 0 { Self::Harmonic } else { Self::Power(Exponent { roots }) })
    }

    /// The power of δ in the energy.
    pub fn energy_exponent(self) -> f64 {
        self.exponent() + 1.0
    }

    /// α, where the law's name does not imply it.
    pub(crate) fn stated_exponent(self) -> Option<f64> {
        matches!(self, Self::Power(_)).then(|| self.energy_exponent())
    }

    /// With any exponent.
    pub(crate) fn is_harmonic(self) -> bool {
        matches!(self, Self::Harmonic | Self::Power(_))
    }

    /// Each law, with each exponent.
    #[cfg(test)]
    pub(crate) fn every() -> [Self; 7] {
        std::array::from_fn(|place| {
            Self::ALL.get(place).copied().unwrap_or_else(|| Self::Power(Exponent { roots: place as u8 - 2 }))
        })
    }

    /// The power of δ in the force.
    pub(crate) fn exponent(self) -> f64 {
        match self {
            Self::Hooke | Self::Harmonic => 1.0,
            Self::Hertz => 1.5,
            Self::Power(Exponent { roots }) => 1.0 + f64::from(roots) / 2.0,
        }
    }

    /// f/δ.
    fn secant(self, geometry: ContactGeometry) -> f64 {
        match self {
            Self::Hooke => 1.0,
            Self::Hertz => 4.0 / 3.0 * (geometry.reduced_radius * geometry.overlap.max(0.0)).sqrt(),
            Self::Harmonic => geometry.reach.powi(-2),
            Self::Power(Exponent { roots }) => {
                (geometry.overlap.max(0.0) / geometry.reach).sqrt().powi(roots.into()) * geometry.reach.powi(-2)
            }
        }
    }

    pub(crate) fn force(self, geometry: ContactGeometry) -> f64 {
        self.secant(geometry) * geometry.overlap.max(0.0)
    }

    /// k_n = df/dδ at a closed contact.
    pub(crate) fn stiffness(self, geometry: ContactGeometry) -> f64 {
        self.exponent() * self.secant(geometry)
    }

    /// The overlap scale P of `grains` grains whose contacts have Σ f δ/K = `work`.
    pub(crate) fn pressure(self, work: f64, grains: usize) -> f64 {
        (work / grains as f64).powf(1.0 / (self.exponent() + 1.0))
    }

    /// The spring constant that K = 1 stands for among grains of this diameter.
    pub(crate) fn spring_constant(self, diameter: f64) -> f64 {
        match self {
            Self::Hooke => 1.0,
            Self::Hertz => diameter,
            Self::Harmonic | Self::Power(_) => diameter.powi(-2),
        }
    }

    /// p over the overlap to the exponent, among unit grains near jamming. It is as measured, in 2D and 3D alike.
    pub(crate) fn virial_factor(self) -> f64 {
        match self {
            Self::Hooke => 0.45,
            Self::Hertz | Self::Harmonic | Self::Power(_) => 0.3,
        }
    }

    /// What it adds to the name of a result.
    pub(crate) fn file_suffix(self) -> String {
        match self {
            Self::Hooke => String::new(),
            Self::Hertz => "_Hertz".into(),
            Self::Harmonic => "_Harmonic".into(),
            Self::Power(_) => format!("_Harmonic{}", self.energy_exponent()),
        }
    }

    /// The unit of P among grains of this diameter.
    pub(crate) fn pressure_unit(self, diameter: f64) -> f64 {
        match self {
            Self::Hooke => diameter,
            Self::Hertz => diameter.powf(1.2),
            Self::Harmonic | Self::Power(_) => 1.0,
        }
    }
}
