//! Configuration as RON or TOML text.

use std::path::Path;

use ron::extensions::Extensions;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Config;
use crate::error::{Result, bad_input};
use crate::io::text::read_text;

const LARGEST_FILE: u64 = 256 << 20;
const DEEPEST_NESTING: usize = 32;

impl Config {
    /// Reads a `.ron` or `.toml` file. Keys that it lacks keep their defaults; an unknown key is an error.
    ///
    /// A relative `diameters_file` or `sieve` is sought beside the file.
    ///
    /// ```
    /// let config = grainpack::Config::from_file("assets/example.toml")?;
    /// assert_eq!(config.friction, 0.5);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(parse::<Self>(path, &settings_text(path)?)?.read_from(path))
    }

    pub(crate) fn read_from(mut self, path: &Path) -> Self {
        let of_materials = self.materials.iter_mut().flat_map(|own| [&mut own.diameters_file, &mut own.sieve]);
        for file in [&mut self.diameters_file, &mut self.sieve].into_iter().chain(of_materials).flatten() {
            *file = path.with_file_name("").join(&*file);
        }
        self
    }

    pub(crate) fn from_ron(text: &str) -> Result<Self> {
        parse_ron(text)
    }

    pub(crate) fn to_ron(&self) -> Result<String> {
        (ron_options().to_string_pretty(self, ron::ser::PrettyConfig::new().new_line("\n").compact_arrays(true)))
            .map_err(|error| bad_input!("the configuration cannot be written as RON: {error}"))
    }
}

/// RON yields the name of a choice, such as `hertz`, only to an untagged enum.
#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Document {
    Any(Value),
}

pub(crate) fn read_document(path: &Path) -> Result<Value> {
    parse(path, &settings_text(path)?).map(|Document::Any(document)| document)
}

/// The settings that a configuration file states, as [`Config::from_file`] understands them.
#[cfg(feature = "python")]
pub(crate) fn stated_values(path: &Path) -> Result<Map<String, Value>> {
    let all = serde_json::to_value(Config::from_file(path)?).map_err(|error| bad_input!("{error}").in_file(path))?;
    Ok(read_document(path)?.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), all[key].clone())).collect())
}

fn settings_text(path: &Path) -> Result<String> {
    if !matches!(crate::io::extension(path).as_str(), "ron" | "toml") {
        return Err(bad_input!("a configuration's name must end in .ron or .toml, for its syntax").in_file(path));
    }
    read_text(path, LARGEST_FILE)
}

fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    if crate::io::extension(path) == "ron" { parse_ron(text) } else { parse_toml(text) }
        .map_err(|error| error.in_file(path))
}

fn ron_options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME).with_recursion_limit(DEEPEST_NESTING)
}

fn parse_ron<T: DeserializeOwned>(text: &str) -> Result<T> {
    ron_options().from_str(text).map_err(|error| {
        let hint = match error.code {
            ron::Error::ExpectedIdentifier => "; in RON, keys and choices take no quotes, as in `law: hertz`",
            ron::Error::ExpectedNamedStructLike(_) | ron::Error::ExpectedDifferentStructName { .. } => {
                "; RON settings stand in one pair of parentheses, as in `(n: 1000, dim: 3)`"
            }
            _ => "",
        };
        bad_input!(format!("line {}, column {}: {}{hint}", error.span.start.line, error.span.start.col, error.code))
    })
}

fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| bad_input!(error.to_string().trim_end().to_string()))
}

/// Settings from plain values, as a sweep or Python gives them. A complaint names its key.
pub(crate) fn from_values<T: DeserializeOwned>(values: &Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(values).map_err(|error| bad_input!("{error}"))
}
