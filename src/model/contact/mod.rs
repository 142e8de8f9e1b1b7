//! What happens where two grains touch: the normal law and friction.

mod law;

pub(crate) use law::ContactGeometry;
pub use law::{Exponent, Law};

use crate::error::{Result, require, require_not_negative, require_unit};
use crate::message::{Key, message};

pub(crate) const DEFAULT_STIFFNESS: f64 = 100.0;
/// The least and the most for k_r and k_w over k_t.
const COUPLE_RATIOS: [f64; 2] = [1e-3, 1e3];
/// A lower restitution needs a dashpot that all but stops the time step.
const LEAST_RESTITUTION: f64 = 1e-3;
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
    /// The share e of its speed with which a head-on collision rebounds, where the dynamics are physical: 1.
    pub restitution: f64,
}

impl Default for Model {
    fn default() -> Self {
        Self::new(Law::Hooke, DEFAULT_STIFFNESS)
    }
}

impl Model {
    /// A frictionless model.
    pub fn new(law: Law, stiffness: f64) -> Self {
        Self { law, stiffness, friction: None, restitution: 1.0 }
    }

    /// The same model with coefficients of 0 read as no friction, or an error for a value out of range.
    pub(crate) fn checked(mut self) -> Result<Self> {
        require_unit("the stiffness", self.stiffness)?;
        if let Some(friction) = self.friction {
            require_not_negative("the friction coefficient", friction.coefficient)?;
            require_not_negative("the tangential stiffness", friction.tangential.value())?;
            require_not_negative(Key("rolling_friction"), friction.rolling)?;
            require_not_negative(Key("twisting_friction"), friction.twisting)?;
            require_not_negative(Key("wall_friction"), friction.wall)?;
            require!(
                friction.coefficient + friction.wall > 0.0 || friction.rolling + friction.twisting == 0.0,
                "frictionless grains do not turn, so nothing could resist their rolling or twisting",
                message!("give ", Key("friction"), " too")
            );
            let [least, most] = COUPLE_RATIOS;
            for (key, ratio) in [("rolling_ratio", friction.rolling_ratio), ("twisting_ratio", friction.twisting_ratio)]
            {
                require!(
                    (least..=most).contains(&ratio),
                    message!(Key(key), " is {ratio:?}"),
                    "give {least} to {most}"
                );
            }
        }
        let restitution = self.restitution;
        require!(
            (LEAST_RESTITUTION..=1.0).contains(&restitution),
            message!(Key("restitution"), " is {restitution:?}"),
            "give {LEAST_RESTITUTION} to 1"
        );
        self.friction = self.friction.filter(|friction| friction.coefficient + friction.wall > 0.0);
        Ok(self)
    }

    pub(crate) fn require_fits(&self, dim: usize) -> Result<()> {
        let twists = self.friction.is_some_and(|friction| friction.twisting > 0.0);
        require!(dim == 3 || !twists, "discs do not twist", message!("leave out ", Key("twisting_friction")));
        Ok(())
    }

    /// Whether contacts resist rolling or twisting.
    pub(crate) fn has_couples(&self) -> bool {
        self.friction.is_some_and(|friction| friction.rolling + friction.twisting > 0.0)
    }

    pub(crate) fn has_rough_walls(&self) -> bool {
        self.friction.is_some_and(|friction| friction.wall > 0.0)
    }

    /// Whether it has a term that release 0.2.0 lacks.
    pub(crate) fn is_extended(&self) -> bool {
        self.has_couples() || self.has_rough_walls() || self.restitution < 1.0 || self.law.stated_exponent().is_some()
    }

    /// Between a wall and a grain that has this model with its like. A smooth wall lets it roll and twist too.
    pub(crate) fn at_wall(self) -> Self {
        let rough = self.friction.filter(|_| self.has_rough_walls());
        Self { friction: rough.map(|friction| Friction { coefficient: friction.wall, ..friction }), ..self }
    }

    /// A in the dashpot A √(m* f/δ) that gives the restitution.
    pub(crate) fn dashpot_factor(&self) -> f64 {
        let decrement = self.restitution.recip().ln();
        let critical_share = decrement / std::f64::consts::PI.hypot(decrement);
        critical_share * (2.0 * (self.law.exponent() + 1.0)).sqrt()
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
    /// μ_r: the torque against rolling is at most μ_r R\* f. 0.
    pub rolling: f64,
    /// μ_w: the same against twisting about the normal, which only spheres do. 0.
    pub twisting: f64,
    /// k_r/k_t: 1.
    pub rolling_ratio: f64,
    /// k_w/k_t: 1.
    pub twisting_ratio: f64,
    /// μ between a grain and a wall: 0.
    pub wall: f64,
}

impl Friction {
    /// Friction with a constant tangential stiffness Kt, a force per length.
    pub fn new(coefficient: f64, tangential_stiffness: f64) -> Self {
        Self::sliding(coefficient, Tangential::Constant(tangential_stiffness))
    }

    pub(crate) fn sliding(coefficient: f64, tangential: Tangential) -> Self {
        Self {
            coefficient,
            tangential,
            rolling: 0.0,
            twisting: 0.0,
            rolling_ratio: 1.0,
            twisting_ratio: 1.0,
            wall: 0.0,
        }
    }

    /// The larger of k_r and k_w over k_t, among the springs that act; 0 without any.
    pub(crate) fn couple_ratio(&self) -> f64 {
        let if_acting = |coefficient: f64, ratio: f64| if coefficient > 0.0 { ratio } else { 0.0 };
        if_acting(self.rolling, self.rolling_ratio).max(if_acting(self.twisting, self.twisting_ratio))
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

    pub(crate) fn times(self, factor: f64) -> Self {
        match self {
            Self::Constant(stiffness) => Self::Constant(factor * stiffness),
            Self::Mindlin(ratio) => Self::Mindlin(factor * ratio),
        }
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
