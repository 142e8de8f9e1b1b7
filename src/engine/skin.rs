//! Sizes the skin of the neighbour list, so that rebuilds cost about as much as the pairs that the skin adds.
//!
//! Skins are in reduced lengths, and ages and lifetimes in steps.

use crate::model::packing::Packing;

/// Rounding grows with the displacement from the anchor, so no anchor serves for more steps.
const ANCHOR_LIFETIME: u32 = 1000;
/// The skin that makes a step about twice as costly as none.
const DOUBLING_SKIN: f64 = 0.7;
/// A list that outlasts its wanted lifetime by this factor makes way for one with half the skin.
const LONGEST_LIFETIME: f64 = 4.0;
/// The skin of grains at rest.
pub(super) const THINNEST_SKIN: f64 = 0.01;
/// The skin of a run's first list.
pub(super) const FIRST_SKIN: f64 = 0.3;
/// The thickest skin among grains of the usual size.
const THICKEST_SKIN: f64 = 0.45;
/// The thickest skin grows with the grains once the diameter of their mean volume exceeds this.
const USUAL_DIAMETER: f64 = 1.4;

pub(super) struct SkinRule {
    steps_per_rebuild: f64,
    pub thickest: f64,
}

impl SkinRule {
    /// For an engine on which so many steps take as long as a rebuild.
    pub fn new(steps_per_rebuild: f64) -> Self {
        Self { steps_per_rebuild, thickest: THICKEST_SKIN }
    }

    /// Follows the mean distance between grains, so that about as many pairs are listed whatever their sizes.
    pub fn fit(&mut self, packing: &Packing) {
        let dim = packing.space.dim as i32;
        let powers = packing.radii.iter().map(|radius| (2.0 * radius).powi(dim));
        let mean_diameter = (powers.sum::<f64>() / packing.len() as f64).powf(f64::from(dim).recip());
        self.thickest = THICKEST_SKIN * (mean_diameter / USUAL_DIAMETER).max(1.0);
    }

    /// The lifetime at which the sum of the two costs is least.
    fn wanted_lifetime(&self, skin: f64) -> f64 {
        self.steps_per_rebuild * DOUBLING_SKIN * self.thickest / (THICKEST_SKIN * skin)
    }

    pub fn longest_age(&self, skin: f64) -> u32 {
        ((LONGEST_LIFETIME * self.wanted_lifetime(skin)) as u32).min(ANCHOR_LIFETIME)
    }

    pub fn after_stale_list(&self, skin: f64, age: u32) -> f64 {
        let growth = (self.wanted_lifetime(skin) / f64::from(age)).sqrt().min(2.0);
        (skin * growth).clamp(THINNEST_SKIN, self.thickest)
    }

    pub fn after_lasting_list(skin: f64) -> f64 {
        (0.5 * skin).max(THINNEST_SKIN)
    }
}
