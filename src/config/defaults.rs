//! The defaults of the settings that a material or a list of sizes can imply.

use super::Config;
use crate::error::Result;
use crate::model::contact::{DEFAULT_KT_RATIO, DEFAULT_STIFFNESS, Law};

pub(super) const DEFAULT_DIAMETER: f64 = 1.0;

macro_rules! defaults {
    ($($key:ident: $type:ty = $default:expr;)+) => {
        impl Config {
            $(pub(crate) fn $key(&self) -> $type {
                self.$key.unwrap_or($default)
            })+

            /// With each of these spelled out, as files and tables show them.
            pub(crate) fn with_defaults(self) -> Self {
                if !self.materials.is_empty() {
                    // The materials decide the others.
                    return Self { n: Some(self.n()), ..self };
                }
                Self { $($key: Some(self.$key()),)+ law: Some(self.law.unwrap_or_default()), ..self }
            }
        }
    };
}

impl Config {
    /// An exponent that it cannot have is refused elsewhere.
    pub(crate) fn law(&self) -> Law {
        self.checked_law().unwrap_or(self.law.unwrap_or_default())
    }

    pub(crate) fn checked_law(&self) -> Result<Law> {
        let law = self.law.unwrap_or_default();
        self.exponent.map_or(Ok(law), |exponent| law.with_exponent(exponent))
    }
}

defaults! {
    n: usize = 100;
    diameter: f64 = DEFAULT_DIAMETER;
    stiffness: f64 = DEFAULT_STIFFNESS;
    kt_ratio: f64 = DEFAULT_KT_RATIO;
    mindlin: bool = false;
    mass: f64 = 1.0;
    mass_by_volume: bool = false;
}
