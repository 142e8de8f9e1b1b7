//! The settings that a material's constants imply.

use super::Config;
use crate::error::{Result, require};
use crate::message::{Key, Message, message};
use crate::model::contact::Law;
use crate::model::masses::Masses;
use crate::model::material::{Elasticity, agrees, mass_at_unit_diameter};
use crate::model::record::Traits;

impl Config {
    pub(super) fn chosen_law(&self) -> Law {
        if self.is_elastic() { Law::Hertz } else { self.law() }
    }

    pub(super) fn is_elastic(&self) -> bool {
        self.youngs_modulus.is_some() || self.materials.iter().any(|own| own.youngs_modulus.is_some())
    }

    /// Of resolved settings.
    pub(crate) fn traits(&self) -> Traits {
        if let Some(mixture) = self.mixture() {
            return mixture.traits.clone();
        }
        let masses = Masses::by_rule(self.mass(), self.mass_by_volume());
        Traits { masses, poisson_ratio: self.poisson_ratio, ..Traits::default() }
    }

    /// Fills them in, unless one of them has been set to something else.
    pub(crate) fn resolve_material(&mut self) -> Result<()> {
        if let Some(elasticity) = Elasticity::given(self.youngs_modulus, self.poisson_ratio)? {
            let source = &message!(Key("youngs_modulus"), " and ", Key("poisson_ratio"), " give");
            let law = *self.law.get_or_insert(Law::Hertz);
            require!(
                law == Law::Hertz,
                message!(source, " Hertz's law, not {law}"),
                message!("leave out ", Key("law"))
            );
            derive("stiffness", &mut self.stiffness, source, elasticity.stiffness())?;
            if self.is_frictional() {
                derive("kt_ratio", &mut self.kt_ratio, source, elasticity.kt_ratio())?;
                let is_mindlin = *self.mindlin.get_or_insert(true);
                require!(is_mindlin, message!(source, " Mindlin's stiffness"), message!("leave out ", Key("mindlin")));
            }
        }
        if let Some(density) = self.density {
            let source = &message!(Key("density"), " gives");
            derive("mass", &mut self.mass, source, mass_at_unit_diameter(self.dim, density)?)?;
            let is_by_volume = *self.mass_by_volume.get_or_insert(true);
            require!(
                is_by_volume,
                message!(source, " masses by volume"),
                message!("leave out ", Key("mass_by_volume"))
            );
        }
        Ok(())
    }
}

fn derive(key: &'static str, setting: &mut Option<f64>, source: &Message, derived: f64) -> Result<()> {
    let value = setting.replace(derived).unwrap_or(derived);
    require!(
        agrees(value, derived),
        message!(source, " a {key} of {derived:e}, not {value:e}"),
        message!("leave out ", Key(key))
    );
    Ok(())
}
