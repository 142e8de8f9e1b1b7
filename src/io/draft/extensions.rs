//! What a file that is being read says of rolling, restitution, materials, its container and its motion.

use super::Draft;
use crate::error::{Result, require};
use crate::io::ReadOptions;
use crate::io::reading::Source;
use crate::model::contact::{Friction, Model, Tangential};
use crate::model::makeup::{Coefficients, Materials, PairConstants};
use crate::model::record::Movement;

#[derive(Debug, Default)]
pub(crate) struct Extensions {
    /// Its `friction` is the draft's own.
    pub coefficients: Coefficients,
    pub rolling_ratio: Option<f64>,
    pub twisting_ratio: Option<f64>,
    pub tube_diameter: Option<f64>,
    pub gravity: Option<f64>,
    /// Their names, and their table.
    pub materials: Option<(Vec<String>, Vec<PairConstants>)>,
    pub movement: Option<Movement>,
}

impl ReadOptions {
    fn coefficients(&self) -> Coefficients {
        let Self { friction, rolling_friction, twisting_friction, wall_friction, restitution, .. } = *self;
        Coefficients {
            friction,
            rolling: rolling_friction,
            twisting: twisting_friction,
            wall: wall_friction,
            restitution,
        }
    }
}

impl Draft {
    fn note_if_set(&mut self, key: &'static str, given: Option<f64>, stated: Option<f64>) {
        if let Some(value) = given.or(stated) {
            self.reading.note(key, value, Source::of(given.is_some(), true));
        }
    }

    /// This frictionless model with the coefficients of the file, and then those of the options.
    pub(super) fn with_coefficients(
        &mut self,
        model: Model,
        tangential: Tangential,
        options: &ReadOptions,
    ) -> Result<Model> {
        let Extensions { coefficients: stated, rolling_ratio, twisting_ratio, .. } = self.extensions;
        let given = options.coefficients();
        let warnings = self.warnings.len();
        for (key, given, stated) in [
            ("rolling_friction", given.rolling, stated.rolling),
            ("twisting_friction", given.twisting, stated.twisting),
            ("wall_friction", given.wall, stated.wall),
        ] {
            self.prefer(key, given, stated);
            self.note_if_set(key, given, stated);
        }
        if options.is_friction_of_test {
            self.warnings.truncate(warnings);
        }
        // It has no part in a balance.
        self.note_if_set("restitution", given.restitution, stated.restitution);
        let friction = Friction {
            rolling: stated.rolling.unwrap_or(0.0),
            twisting: stated.twisting.unwrap_or(0.0),
            wall: stated.wall.unwrap_or(0.0),
            rolling_ratio: rolling_ratio.unwrap_or(1.0),
            twisting_ratio: twisting_ratio.unwrap_or(1.0),
            ..Friction::sliding(self.friction.unwrap_or(0.0), tangential)
        };
        given.applied_to(
            Model { friction: Some(friction), restitution: stated.restitution.unwrap_or(1.0), ..model },
            tangential,
        )
    }

    pub(super) fn settle_gravity(&mut self, options: &ReadOptions) -> f64 {
        let stated = self.extensions.gravity;
        self.note_if_set("gravity", options.gravity, stated);
        let gravity = self.prefer("gravity", options.gravity, stated).unwrap_or(0.0);
        self.is_overridden |= gravity != stated.unwrap_or(0.0);
        gravity
    }

    pub(super) fn settle_tube(&mut self, options: &ReadOptions) -> Option<f64> {
        let stated = self.extensions.tube_diameter;
        self.note_if_set("tube_diameter", options.tube_diameter, stated);
        let diameter = self.prefer("tube_diameter", options.tube_diameter, stated);
        self.is_overridden |= diameter != stated;
        diameter
    }

    pub(super) fn materials(&mut self, options: &ReadOptions, types: &[u32]) -> Result<Option<Materials>> {
        let Some((names, table)) = self.extensions.materials.take() else { return Ok(None) };
        require!(types.len() == self.radii.len(), "the file has materials, but no type for each grain");
        let mut materials = Materials::new(names, table, types)?;
        options.coefficients().replace_in(&mut materials);
        Ok(Some(materials))
    }

    pub(super) fn movement(&mut self, grains: usize) -> Result<Option<Movement>> {
        let Some(Movement { velocities, spins }) = &self.extensions.movement else { return Ok(None) };
        let is_finite = velocities.iter().chain(spins).flatten().all(|value| value.is_finite());
        require!(
            is_finite && [velocities.len(), spins.len()] == [grains; 2],
            "the velocities and spins are not one finite vector each for every grain"
        );
        Ok(self.extensions.movement.take())
    }
}
