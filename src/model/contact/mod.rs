//! What happens where two grains touch: the normal law and friction.

mod law;

pub(crate) use law::ContactGeometry;
pub use law::Law;

use crate::error::{Result, require_not_negative, require_unit};

pub(crate) const DEFAULT_STIFFNESS: f64 = 100.0;
pub(crate) const DEFAULT_KT_RATIO: f64 = 1.0 / 3.0;

/// The D of Kt = `kt_ratio` × K for grains that are given one by one: the smaller size of a mixture of two, and
/// otherwise the median. 1 without any.
pub(crate) fn customary_diameter(diameters: impl Iterator<Item = f64>) -> f64 {
    let mut diameters: Vec<f64> = diameters.collect();
    diameters.sort_unstable_by(f64::total_cmp);
    let is_binary = diameters.chunk_by(PartialEq::eq).count() <= 2;
    diameters.get(if is_binary { 0 } else { diameters.len() / 2 }).copied().unwrap_or(1.0)
}

/// The forces between grains: a normal law, its stiffness K, and optionally friction.
///
/// ```
/// use grainpack::{Friction, Law, Model};
/// let mut model = Model::new(Law::Hertz, 100.0);
/// model.friction = Some(Friction::new(0.5, 100.0 / 3.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// The normal force law.
    pub law: Law,
    /// K, in the unit that the law gives it.
    pub stiffness: f64,
    /// `None` for frictionless grains.
    pub friction: Option<Friction>,
}

impl Model {
    /// A frictionless model.
    pub fn new(law: Law, stiffness: f64) -> Self {
        Self { law, stiffness, friction: None }
    }

    /// The same model with μ = 0 read as no friction, or an error for a value out of range.
    pub(crate) fn checked(mut self) -> Result<Self> {
        require_unit("the stiffness", self.stiffness)?;
        if let Some(friction) = self.friction {
            require_not_negative("the friction coefficient", friction.coefficient)?;
            require_not_negative("the tangential stiffness", friction.tangential.value())?;
        }
        self.friction = self.friction.filter(|friction| friction.coefficient > 0.0);
        Ok(self)
    }
}

/// Cundall–Strack friction: a tangential spring at each contact, which slides at |f_t| = μ f.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Friction {
    /// The Coulomb coefficient μ.
    pub coefficient: f64,
    /// The stiffness of the tangential spring.
    pub tangential: Tangential,
}

impl Friction {
    /// Friction with a constant tangential stiffness Kt, a force per length.
    pub fn new(coefficient: f64, tangential_stiffness: f64) -> Self {
        Self { coefficient, tangential: Tangential::Constant(tangential_stiffness) }
    }
}

/// The stiffness k_t of a tangential spring.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Tangential {
    /// k_t is this force per length.
    Constant(f64),
    /// k_t is this multiple of the contact's normal stiffness k_n: with [`Law::Hertz`], the Hertz–Mindlin model.
    Mindlin(f64),
}

impl Tangential {
    /// Kt = `kt_ratio` × K, with K as the spring constant of grains of this diameter.
    pub(crate) fn from_ratio(kt_ratio: f64, law: Law, stiffness: f64, diameter: f64) -> Self {
        Self::Constant(kt_ratio * stiffness * law.spring_constant(diameter))
    }

    pub(crate) fn value(self) -> f64 {
        let (Self::Constant(value) | Self::Mindlin(value)) = self;
        value
    }

    /// The two terms of k_t = constant + ratio × k_n.
    pub(crate) fn terms(self) -> (f64, f64) {
        match self {
            Self::Constant(stiffness) => (stiffness, 0.0),
            Self::Mindlin(ratio) => (0.0, ratio),
        }
    }

    pub(crate) fn stiffness(self, normal_stiffness: f64) -> f64 {
        let (constant, ratio) = self.terms();
        constant + ratio * normal_stiffness
    }
}
