//! How a file was understood, and where each part of that came from.

use serde::Serialize;
use serde_json::Value;

/// How [`load`](crate::load) understood a file: its format, frame, dimension, box, boundaries, model and masses.
///
/// It displays as a line for each, and serialises as a map from each name to its `value` and to where that is `from`:
/// the `file`, a `flag` or a `default`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading(Vec<(&'static str, Entry)>);

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Entry {
    value: Value,
    from: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Source {
    File,
    Flag,
    Default,
}

impl Source {
    pub fn of(is_given: bool, is_stated: bool) -> Self {
        match (is_given, is_stated) {
            (true, _) => Self::Flag,
            (false, true) => Self::File,
            (false, false) => Self::Default,
        }
    }
}

impl Reading {
    pub(super) fn note(&mut self, name: &'static str, value: impl Serialize, from: Source) {
        self.0.push((name, Entry { value: serde_json::json!(value), from }));
    }
}

impl Serialize for Reading {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, entry)| (name, entry)))
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Number(number) if number.is_f64() => crate::support::number::printf_g(number.as_f64().unwrap_or(0.0), 7),
        other => other.to_string(),
    }
}

impl std::fmt::Display for Reading {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        self.0.iter().try_for_each(|(name, Entry { value, from })| {
            writeln!(formatter, "{name:width$}  {} ({})", plain(value), plain(&serde_json::json!(from)))
        })
    }
}
