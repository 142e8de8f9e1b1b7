//! What the grains are made of and what they weigh, where their forces depend on that.

use super::contact::{Friction, Model, Tangential};
use super::packing::picked;
use crate::error::{Result, require, require_unit};

pub(crate) const MOST_MATERIALS: usize = 16;
/// Of a pair's stiffness to the model's, or its inverse. The engines' f32 holds the squares of such forces.
const WIDEST_STIFFNESS_RATIO: f64 = 1e8;

/// Where two materials touch. All are pure numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PairConstants {
    /// K over the model's.
    pub stiffness: f64,
    /// The value of its [`Tangential`] over the model's.
    pub tangential: f64,
    pub friction: f64,
    pub rolling: f64,
    pub twisting: f64,
    pub restitution: f64,
}

impl PairConstants {
    pub fn values(self) -> [f64; 6] {
        [self.stiffness, self.tangential, self.friction, self.rolling, self.twisting, self.restitution]
    }

    pub fn from_values([stiffness, tangential, friction, rolling, twisting, restitution]: [f64; 6]) -> Self {
        Self { stiffness, tangential, friction, rolling, twisting, restitution }
    }

    pub fn applied_to(&self, model: Model) -> Model {
        let own = |friction: Friction| Friction {
            coefficient: self.friction,
            rolling: self.rolling,
            twisting: self.twisting,
            tangential: friction.tangential.times(self.tangential),
            ..friction
        };
        let stiffness = model.stiffness * self.stiffness;
        Model { stiffness, friction: model.friction.map(own), restitution: self.restitution, ..model }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Materials {
    pub names: Vec<String>,
    /// Row by row, and symmetric.
    pub table: Vec<PairConstants>,
    /// Of each grain, from 0.
    pub types: Vec<u8>,
}

impl Materials {
    /// `types` count from 1.
    pub fn new(names: Vec<String>, table: Vec<PairConstants>, types: &[u32]) -> Result<Self> {
        let count = names.len();
        require!((1..=MOST_MATERIALS).contains(&count), "there are {count} materials", "give 1 to {MOST_MATERIALS}");
        let is_symmetric =
            || (0..count * count).all(|place| table[place] == table[place % count * count + place / count]);
        require!(
            table.len() == count * count && is_symmetric(),
            "the constants of the {count} materials are no symmetric tables of that size"
        );
        for pair in &table {
            require!(
                (WIDEST_STIFFNESS_RATIO.recip()..=WIDEST_STIFFNESS_RATIO).contains(&pair.stiffness),
                format!("a pair of materials has {:.1e} times the stiffness of the mixture", pair.stiffness),
                "check their units"
            );
            require_unit("a pair's share of the tangential stiffness", pair.tangential)?;
            pair.applied_to(Model {
                friction: Some(Friction { wall: 1.0, ..Friction::new(1.0, 1.0) }),
                ..Model::default()
            })
            .checked()?;
        }
        let stray = types.iter().find(|&&own| !(1..=count as u32).contains(&own));
        require!(
            stray.is_none(),
            format!("a grain has the type {}", stray.unwrap_or(&0)),
            "count the {count} materials from 1"
        );
        Ok(Self { names, table, types: types.iter().map(|&own| (own - 1) as u8).collect() })
    }

    #[inline]
    pub fn between(&self, first: usize, second: usize) -> &PairConstants {
        &self.table[usize::from(self.types[first]) * self.names.len() + usize::from(self.types[second])]
    }

    /// The model with the highest frictions and the lowest restitution of any pair, which say what a run must provide for.
    pub fn bounding(&self, model: Model) -> Model {
        let most = |value: fn(&PairConstants) -> f64| self.table.iter().map(value).fold(f64::MIN, f64::max);
        let bounds = PairConstants {
            stiffness: 1.0,
            tangential: 1.0,
            friction: most(|pair| pair.friction),
            rolling: most(|pair| pair.rolling),
            twisting: most(|pair| pair.twisting),
            restitution: -most(|pair| -pair.restitution),
        };
        bounds.applied_to(model)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Makeup {
    pub materials: Option<Materials>,
    /// g, along minus the last axis, and always in the user's units. 0 is none.
    pub gravity: f64,
    /// The force of gravity on each grain; empty without it.
    pub weights: Vec<f64>,
}

impl Makeup {
    pub fn picked(&self, grains: &[u32]) -> Self {
        let of_some = |all: &Materials| Materials {
            names: all.names.clone(),
            table: all.table.clone(),
            types: picked(&all.types, grains),
        };
        let weights = if self.weights.is_empty() { Vec::new() } else { picked(&self.weights, grains) };
        Self { materials: self.materials.as_ref().map(of_some), gravity: self.gravity, weights }
    }

    pub fn repeated(&self, copies: usize) -> Self {
        let materials = self.materials.clone().map(|own| Materials { types: own.types.repeat(copies), ..own });
        Self { materials, gravity: self.gravity, weights: self.weights.repeat(copies) }
    }

    pub fn has_gravity(&self) -> bool {
        self.gravity > 0.0
    }

    pub fn mean_weight(&self) -> f64 {
        self.weights.iter().fold(0.0, |sum, weight| sum + weight) / self.weights.len().max(1) as f64
    }

    /// The materials, unless the model alone describes every pair.
    pub fn mixture(&self) -> Option<&Materials> {
        let is_plain = |own: &Materials| {
            own.table.iter().all(|pair| *pair == PairConstants { stiffness: 1.0, tangential: 1.0, ..own.table[0] })
        };
        self.materials.as_ref().filter(|own| !is_plain(own))
    }

    /// The highest K of any pair over the model's, or 1. Rounding the coordinates changes its force so many times as much.
    pub fn stiffest_pair(&self) -> f64 {
        self.materials.iter().flat_map(|own| &own.table).fold(1.0, |most, pair| pair.stiffness.max(most))
    }

    /// K between these two grains over the model's.
    #[inline]
    pub fn relative_stiffness(&self, first: usize, second: usize) -> f64 {
        self.materials.as_ref().map_or(1.0, |materials| materials.between(first, second).stiffness)
    }
}

/// Coefficients that take the place of a packing's own, for all of its materials.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Coefficients {
    pub friction: Option<f64>,
    pub rolling: Option<f64>,
    pub twisting: Option<f64>,
    pub wall: Option<f64>,
    pub restitution: Option<f64>,
}

impl Coefficients {
    pub fn replace_in(&self, materials: &mut Materials) {
        // Without sliding friction nothing turns the grains.
        let of_spin =
            |given: Option<f64>, own: f64| if self.friction == Some(0.0) { 0.0 } else { given.unwrap_or(own) };
        for pair in &mut materials.table {
            pair.friction = self.friction.unwrap_or(pair.friction);
            pair.rolling = of_spin(self.rolling, pair.rolling);
            pair.twisting = of_spin(self.twisting, pair.twisting);
            pair.restitution = self.restitution.unwrap_or(pair.restitution);
        }
    }

    /// `tangential` is for a model that has had no friction.
    pub fn applied_to(&self, model: Model, tangential: Tangential) -> Result<Model> {
        let own = model.friction.unwrap_or(Friction::sliding(0.0, tangential));
        let kept = if self.friction == Some(0.0) { Friction::sliding(0.0, own.tangential) } else { own };
        let friction = Friction {
            coefficient: self.friction.unwrap_or(kept.coefficient),
            rolling: self.rolling.unwrap_or(kept.rolling),
            twisting: self.twisting.unwrap_or(kept.twisting),
            wall: self.wall.unwrap_or(kept.wall),
            ..kept
        };
        Model { friction: Some(friction), restitution: self.restitution.unwrap_or(model.restitution), ..model }
            .checked()
    }
}
