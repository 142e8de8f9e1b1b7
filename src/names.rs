//! The names by which users choose a variant of a setting.

/// Implements `Display`, and `FromStr` in any letter case.
macro_rules! named {
    ($type:ident, $what:literal, $($variant:ident = $name:literal),+) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self { $(Self::$variant => $name),+ })
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> $crate::error::Result<Self> {
                match text.trim().to_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::error::bad_input!("unknown {} {text:?}; choose one of {}", $what, [$($name),+].join(", "))),
                }
            }
        }
    };
}

pub(crate) use named;
