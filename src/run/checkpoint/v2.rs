//! The header of versions 2 and 3, and its migration to the next. The types never change.
//!
//! A deformation then had no fields of its own. It kept two notes among the lengths of the logs, and its predictor as
//! the minimiser's directions. Version 3 added the continuous loading.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::schema::{self, Anneal, Array, Quench, SearchLine, Stepping, Stepwise};
use crate::protocol::servo::Servo;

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
pub(super) struct RunState {
    pub stepping: Stepping,
    pub schedule: Schedule,
    pub failed_tests: u32,
    pub restarts: u32,
}

#[derive(Deserialize)]
pub(super) enum Schedule {
    Quench(Quench),
    Stepwise(Stepwise),
    Barostat(Barostat),
    Anneal(Anneal),
    Servo(schema::Servo),
}

/// The frictional schedule of releases 0.1.0 and 0.2.0. The servo takes over, and has no use for its gains.
#[derive(Deserialize)]
pub(super) struct Barostat {
    pub phase: BarostatPhase,
}

#[derive(Deserialize, PartialEq)]
pub(super) enum BarostatPhase {
    Compress,
    Settle,
    Frozen,
}

impl From<RunState> for schema::RunState {
    fn from(RunState { stepping, schedule, failed_tests, restarts }: RunState) -> Self {
        let schedule = match schedule {
            Schedule::Quench(quench) => schema::Schedule::Quench(quench),
            Schedule::Stepwise(stepwise) => schema::Schedule::Stepwise(stepwise),
            Schedule::Anneal(anneal) => schema::Schedule::Anneal(anneal),
            Schedule::Servo(servo) => schema::Schedule::Servo(servo),
            Schedule::Barostat(Barostat { phase }) => {
                // Its first stroke finds the contact strain.
                schema::Schedule::Servo(
                    Servo { is_locking: phase == BarostatPhase::Compress, ..Servo::new(0.0) }.into(),
                )
            }
        };
        Self { stepping, schedule, failed_tests, restarts }
    }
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
            None => schema::Task::Balancing { run_state: Box::new(run_state.into()), log_lengths },
            Some(&rows) => {
                let motion = match (run_state.schedule, loading) {
                    (Schedule::Servo(servo), Some(Loading { covered, row_sides, row_tilt })) => {
                        schema::PathMotion::Continuous { servo: Box::new(servo), covered, row_sides, row_tilt }
                    }
                    _ => schema::PathMotion::Increments { is_predicting: log_lengths.get("predicting") == Some(&1) },
                };
                let directions = arrays.iter_mut().filter(|array| matches!(array, Array::Directions));
                directions.for_each(|array| *array = Array::PredictedRates);
                schema::Task::Deforming { stepping: run_state.stepping, rows, landmarks: None, motion }
            }
        };
        Self {
            identity,
            task,
            sides,
            tilt,
            periodic,
            search_line,
            grains,
            springs,
            arrays,
            has_couples: false,
            has_tube: false,
            is_open: false,
        }
    }
}
