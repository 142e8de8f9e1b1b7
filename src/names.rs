//! The names by which users choose a variant of a setting.

use crate::contact::Law;
use crate::engine::Backend;
use crate::error::{Error, bad_input};
use crate::protocol::Protocol;

/// Implements `Display`, and `FromStr` in any letter case.
macro_rules! named {
    ($type:ident, $what:literal, $($variant:ident = $name:literal),+) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self { $(Self::$variant => $name),+ })
            }
        }

        impl std::str::FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match text.trim().to_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(bad_input!("unknown {} {text:?}; choose one of {}", $what, [$($name),+].join(", "))),
                }
            }
        }
    };
}

named!(Law, "contact law", Hooke = "hooke", Hertz = "hertz", Harmonic = "harmonic");
named!(Protocol, "protocol", Quench = "quench", Verlet = "verlet");
named!(Backend, "back end", Auto = "auto", Gpu = "gpu", Cpu = "cpu");
