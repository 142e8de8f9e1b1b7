//! The normal force laws, as pure f64 functions at K = 1.

use serde::Serialize;

/// The normal force f at overlap δ, for radii R_i and R_j, with σ = R_i + R_j and R* = R_i R_j/σ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Law {
    /// f = K δ.
    #[default]
    Hooke,
    /// f = (4/3) K √R* δ^1.5, in 2D and 3D alike.
    Hertz,
    /// f = K δ/σ², the form of the jamming literature.
    Harmonic,
}

crate::support::names::named!(Law, "contact law", Hooke = "hooke", Hertz = "hertz", Harmonic = "harmonic");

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
    /// The power of δ in the force.
    pub(crate) fn exponent(self) -> f64 {
        match self {
            Self::Hooke | Self::Harmonic => 1.0,
            Self::Hertz => 1.5,
        }
    }

    /// f/δ.
    fn secant(self, geometry: ContactGeometry) -> f64 {
        match self {
            Self::Hooke => 1.0,
            Self::Hertz => 4.0 / 3.0 * (geometry.reduced_radius * geometry.overlap.max(0.0)).sqrt(),
            Self::Harmonic => geometry.reach.powi(-2),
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
            Self::Harmonic => diameter.powi(-2),
        }
    }

    /// p over the overlap to the exponent, among unit grains near jamming. It is as measured, in 2D and 3D alike.
    pub(crate) fn virial_factor(self) -> f64 {
        match self {
            Self::Hooke => 0.45,
            Self::Hertz | Self::Harmonic => 0.3,
        }
    }

    /// What it adds to the name of a result.
    pub(crate) fn file_suffix(self) -> &'static str {
        match self {
            Self::Hooke => "",
            Self::Hertz => "_Hertz",
            Self::Harmonic => "_Harmonic",
        }
    }

    /// The unit of P among grains of this diameter.
    pub(crate) fn pressure_unit(self, diameter: f64) -> f64 {
        match self {
            Self::Hooke => diameter,
            Self::Hertz => diameter.powf(1.2),
            Self::Harmonic => 1.0,
        }
    }
}
