//! The values of each slot that only some models need: for couples, for restitution and for materials.

use super::lanes::{Lanes, Row, WIDTH};
use crate::engine::contact::{PairParameters, material_values, rebound_dashpot};
use crate::model::packing::Packing;

/// Which of those a row of slots has, and where among its [`Row`]s they start.
#[derive(Clone, Copy, Default)]
pub(super) struct PairValues {
    lever: Option<usize>,
    dashpot: Option<usize>,
    materials: Option<usize>,
    pub width: usize,
}

impl PairValues {
    pub fn of(Packing { model, makeup, .. }: &Packing) -> Self {
        let mut width = 0;
        let mut place = |is_needed: bool, count: usize| {
            is_needed.then(|| {
                width += count;
                width - count
            })
        };
        let lever = place(model.has_couples(), 1);
        let dashpot = place(model.restitution < 1.0, 1);
        let materials = place(model.friction.is_some() && makeup.mixture().is_some(), 4);
        Self { lever, dashpot, materials, width }
    }

    /// For the grains of a block with these neighbours, or else with a wall.
    pub fn fill(
        &self,
        rows: &mut [Row],
        packing: &Packing,
        inverse_masses: &[Row],
        first_grain: usize,
        neighbors: Option<&[u32; WIDTH]>,
    ) {
        let inverse_mass = |grain: usize| f64::from(inverse_masses[grain / WIDTH].0[grain % WIDTH]);
        let is_mixed = packing.makeup.materials.is_some();
        let common_factor = packing.model.dashpot_factor();
        for lane in 0..WIDTH {
            let grain = (first_grain + lane).min(packing.len() - 1);
            let other = neighbors.map(|grains| grains[lane] as usize);
            let model = || packing.model_between(grain, other.unwrap_or(grain));
            if let Some(place) = self.lever {
                let radii = &packing.radii;
                rows[place].0[lane] = other.map_or(1.0, |other| radii[other] / (radii[grain] + radii[other])) as f32;
            }
            if let Some(place) = self.dashpot {
                let factor = if is_mixed { model().dashpot_factor() } else { common_factor };
                rows[place].0[lane] =
                    rebound_dashpot(factor, inverse_mass(grain) + other.map_or(0.0, inverse_mass)) as f32;
            }
            if let Some(place) = self.materials {
                rows[place..]
                    .iter_mut()
                    .zip(material_values(&model()))
                    .for_each(|(row, value)| row.0[lane] = value as f32);
            }
        }
    }

    /// `rows` start with those of the row of slots.
    #[inline(always)]
    pub fn apply<V: Lanes>(&self, rows: &[Row], mut parameters: PairParameters<V>) -> PairParameters<V> {
        if let Some(place) = self.lever {
            parameters.lever = V::load(&rows[place]);
        }
        if let Some(place) = self.dashpot {
            parameters.rebound_dashpot = V::load(&rows[place]);
        }
        if let Some(place) = self.materials {
            let own = &rows[place..place + 4];
            parameters =
                parameters.with_materials([V::load(&own[0]), V::load(&own[1]), V::load(&own[2]), V::load(&own[3])]);
        }
        parameters
    }
}
