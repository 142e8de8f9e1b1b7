//! The header of versions 2 and 3, and its migration to the next. The types never change.
//!
//! A deformation then had no fields of its own. It kept two notes among the lengths of the logs, and its predictor as
//! the minimiser's directions. Version 3 added the continuous loading.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::schema::{self, Array, RunState, Schedule, SearchLine};

#[derive(Deserialize)]
pub(super) struct Header {
    pub identity: String,
    pub run_state: RunState,
    pub log_lengths: BTreeMap<String, u64>,
    pub sides: Vec<f64>,
    #[serde(default)]
    pub tilt: Vec<f64>,
    pub periodic: [bool; 3],
    pub search_line: SearchLine,
    pub grains: usize,
    pub springs: usize,
    pub arrays: Vec<Array>,
    #[serde(default)]
    pub loading: Option<Loading>,
}

#[derive(Deserialize)]
pub(super) struct Loading {
    covered: f64,
    row_sides: Vec<f64>,
    row_tilt: Vec<f64>,
}

impl From<Header> for schema::Header {
    fn from(old: Header) -> Self {
        let Header {
            identity,
            run_state,
            log_lengths,
            sides,
            tilt,
            periodic,
            search_line,
            grains,
            springs,
            mut arrays,
            loading,
        } = old;
        let task = match log_lengths.get("rows") {
            None => schema::Task::Balancing { run_state: Box::new(run_state), log_lengths },
            Some(&rows) => {
                let motion = match (run_state.schedule, loading) {
                    (Schedule::Servo(servo), Some(Loading { covered, row_sides, row_tilt })) => {
                        schema::PathMotion::Continuous { servo, covered, row_sides, row_tilt }
                    }
                    _ => schema::PathMotion::Increments { is_predicting: log_lengths.get("predicting") == Some(&1) },
                };
                let directions = arrays.iter_mut().filter(|array| matches!(array, Array::Directions));
                directions.for_each(|array| *array = Array::PredictedRates);
                schema::Task::Deforming { stepping: run_state.stepping, rows, landmarks: None, motion }
            }
        };
        Self { identity, task, sides, tilt, periodic, search_line, grains, springs, arrays }
    }
}
