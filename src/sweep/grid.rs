//! Turns the lists and ranges among a sweep's settings into a grid of jobs.

use serde_json::{Map, Value};

use crate::config::Mark;
use crate::config::file::from_values;
use crate::error::{Result, require};
use crate::support::range::Range;

pub(super) const MOST_JOBS: usize = 100_000;

/// A setting that was written as a list or a range.
pub(super) struct Axis {
    /// With a dot after a section's name.
    pub key: String,
    values: Vec<Value>,
}

pub(super) struct Grid {
    settings: Value,
    /// In the order of their keys, but the seed last. The last varies fastest.
    pub axes: Vec<Axis>,
}

impl Grid {
    pub fn new(settings: Map<String, Value>) -> Result<Self> {
        let mut axes = Vec::new();
        find_axes(&settings, "", &mut axes)?;
        axes.sort_by_key(|axis| (axis.key == "seed", axis.key.clone()));
        let jobs: f64 = axes.iter().map(|axis| axis.values.len() as f64).product();
        require!(
            jobs <= MOST_JOBS as f64,
            "there would be {jobs} jobs, and the limit is {MOST_JOBS}",
            "split the sweep"
        );
        Ok(Self { settings: settings.into(), axes })
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// The key and the value of each axis.
    pub fn point(&self, mut job: usize) -> Vec<(&str, &Value)> {
        let mut point = Vec::new();
        for Axis { key, values } in self.axes.iter().rev() {
            point.insert(0, (key.as_str(), &values[job % values.len()]));
            job /= values.len();
        }
        point
    }

    pub fn settings(&self, job: usize) -> Map<String, Value> {
        let mut settings = self.settings.clone();
        for (key, value) in self.point(job) {
            *key.split('.').fold(&mut settings, |section, name| &mut section[name]) = value.clone();
        }
        if let Value::Object(settings) = settings { settings } else { Map::new() }
    }
}

fn is_list_valued(key: &str) -> bool {
    Mark::ListValued.is_on(key) || matches!(key, "deform.pressures" | "deform.virial_pressures")
}

fn find_axes(section: &Map<String, Value>, prefix: &str, axes: &mut Vec<Axis>) -> Result<()> {
    for (name, value) in section {
        let key = format!("{prefix}{name}");
        require!(!name.contains('.'), "{key:?} is no setting", "write the key without quotes");
        let values = match value {
            Value::Array(_) if Mark::TableValued.is_on(&key) && !value[0][0].is_array() => continue,
            Value::Array(list) if !is_list_valued(&key) || list.iter().any(Value::is_array) => list.clone(),
            Value::Object(range) if range.contains_key("from") || range.contains_key("to") => {
                from_values::<Range>(range)
                    .and_then(Range::values)
                    .map(|values| values.into_iter().map(setting).collect())
                    .map_err(|error| error.about(format!("the range of {key}")))?
            }
            Value::Object(inner) => {
                find_axes(inner, &format!("{key}."), axes)?;
                continue;
            }
            _ => continue,
        };
        require!(!values.is_empty(), "the list of {key} is empty", "give a value, or leave it out");
        require!(!["out", "threads"].contains(&key.as_str()), "{key} is the whole sweep's", "give one value");
        axes.push(Axis { key, values });
    }
    Ok(())
}

/// Whole numbers stay whole, as counts and seeds must.
fn setting(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { Value::from(value as i64) } else { value.into() }
}
