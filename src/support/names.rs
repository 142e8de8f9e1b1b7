//! The names by which users choose a variant of a setting.

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, VariantAccess, Visitor};

/// Reads the name of a variant as it is written.
pub(crate) struct VariantName;

impl<'de> Visitor<'de> for VariantName {
    type Value = String;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<String, E> {
        Ok(name.to_owned())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<String, A::Error> {
        access.variant_seed(self).and_then(|(name, variant)| variant.unit_variant().map(|()| name))
    }
}

impl<'de> DeserializeSeed<'de> for VariantName {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

/// Implements `Display`, and `FromStr` and `Deserialize` in any letter case.
macro_rules! named {
    ($type:ident, $what:literal, $($variant:ident = $name:literal),+ $(; $other:pat => $shared_name:literal)?) => {
        impl $type {
            /// Every variant, so that a test of them all cannot miss a new one.
            #[cfg(test)]
            #[allow(dead_code)]
            pub(crate) const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self { $(Self::$variant => $name,)+ $($other => $shared_name)? })
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                let name = deserializer.deserialize_enum(stringify!($type), &[$($name),+], $crate::support::names::VariantName)?;
                name.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> $crate::error::Result<Self> {
                match text.trim().to_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::error::bad_input!(format!("unknown {} {text:?}", $what), format!("choose one of {}", [$($name),+].join(", ")))),
                }
            }
        }
    };
}

pub(crate) use named;
