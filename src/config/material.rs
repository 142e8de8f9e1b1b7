//! The settings that a material's constants imply.

use super::Config;
use crate::error::{Result, require};
use crate::message::{Key, Message, message};
use crate::model::contact::Law;
use crate::model::material::{Elasticity, agrees, mass_at_unit_diameter};
use crate::model::record::Traits;

impl Config {
    pub(super) fn chosen_law(&self) -> Law {
        if self.youngs_modulus.is_some() { Law::Hertz } else { self.law }
    }

    /// Of resolved settings.
    pub(crate) fn traits(&self) -> Traits {
        let Self { mass, mass_by_volume, poisson_ratio, .. } = *self;
        Traits { mass, mass_by_volume, poisson_ratio, ..Traits::default() }
    }

    /// Fills them in, unless one of them has been set to something else.
    pub(crate) fn resolve_material(&mut self) -> Result<()> {
        let default = Self::default();
        if let Some(elasticity) = Elasticity::given(self.youngs_modulus, self.poisson_ratio)? {
            let source = &message!(Key("youngs_modulus"), " and ", Key("poisson_ratio"), " give");
            let is_open = self.law == default.law && self.stated.law.is_none();
            require!(
                is_open || self.law == Law::Hertz,
                message!(source, format!(" Hertz's law, not {}", self.law)),
                message!("leave out ", Key("law"))
            );
            self.law = Law::Hertz;
            let is_open = self.stiffness == default.stiffness && self.stated.stiffness.is_none();
            derive(("stiffness", &mut self.stiffness, is_open), source, elasticity.stiffness())?;
            if self.is_frictional() {
                let is_open = self.kt_ratio == default.kt_ratio && self.stated.kt_ratio.is_none();
                derive(("kt_ratio", &mut self.kt_ratio, is_open), source, elasticity.kt_ratio())?;
                require!(
                    self.mindlin || self.stated.mindlin.is_none(),
                    message!(source, " Mindlin's stiffness"),
                    "leave out mindlin"
                );
                self.mindlin = true;
            }
        }
        if let Some(density) = self.density {
            let is_open = self.mass == default.mass && self.stated.mass.is_none();
            derive(
                ("mass", &mut self.mass, is_open),
                &message!(Key("density"), " gives"),
                mass_at_unit_diameter(self.dim, density)?,
            )?;
            require!(
                self.mass_by_volume || self.stated.mass_by_volume.is_none(),
                message!(Key("density"), " gives masses by volume"),
                "leave out mass_by_volume"
            );
            self.mass_by_volume = true;
        }
        Ok(())
    }
}

fn derive((key, value, is_open): (&'static str, &mut f64, bool), source: &Message, derived: f64) -> Result<()> {
    require!(
        is_open || agrees(*value, derived),
        message!(source, " a {key} of {derived:e}, not {value:e}"),
        message!("leave out ", Key(key))
    );
    *value = derived;
    Ok(())
}
