//! Reads values as people write them in a configuration file.

use serde::Deserializer;
use serde::de::{Error, Unexpected, Visitor};

/// μ when friction is switched on without a value.
const CUSTOMARY_FRICTION: f64 = 0.5;

/// A whole number, also when written as `1e5`.
pub(crate) fn count<'de, D: Deserializer<'de>, T: TryFrom<u64>>(deserializer: D) -> Result<T, D::Error> {
    let number = deserializer.deserialize_any(Number { expected: "a whole number", when_true: None })?;
    let whole = number >= 0.0 && number.fract() == 0.0;
    (T::try_from(number as u64).ok().filter(|_| whole))
        .ok_or_else(|| Error::invalid_value(Unexpected::Float(number), &"a whole number, 0 or above"))
}

pub(crate) fn friction<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    deserializer.deserialize_any(Number { expected: "a number, true or false", when_true: Some(CUSTOMARY_FRICTION) })
}

/// Axes by their letters. A list would mean several jobs in a sweep, so it means nothing here.
pub(crate) mod axes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(axes: &[bool; 3], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&crate::model::space::name_axes(*axes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[bool; 3], D::Error> {
        let text = String::deserialize(deserializer)?;
        crate::model::space::parse_axes(&text).map_err(serde::de::Error::custom)
    }
}

struct Number {
    expected: &'static str,
    when_true: Option<f64>,
}

impl Visitor<'_> for Number {
    type Value = f64;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.expected)
    }

    fn visit_bool<E: Error>(self, on: bool) -> Result<f64, E> {
        self.when_true
            .map(|value| if on { value } else { 0.0 })
            .ok_or_else(|| E::invalid_type(Unexpected::Bool(on), &self))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<f64, E> {
        Ok(value)
    }
}

/// Columns by name or by place, as a list or with a comma between them.
pub(super) fn columns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    use serde_json::Value;
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(match <Value as serde::Deserialize>::deserialize(deserializer)? {
        Value::Null => None,
        Value::Array(columns) => Some(columns.iter().map(text).collect()),
        other => Some(text(&other).split(',').map(str::to_owned).collect()),
    })
}

pub(super) fn optional_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    count(deserializer).map(Some)
}
