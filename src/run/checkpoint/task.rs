//! What a checkpoint holds beside the grains: how far its kind of run has come.

use std::collections::BTreeMap;

use crate::engine::StepperState;
use crate::model::space::{Space, Vector};
use crate::protocol::RunState;
use crate::protocol::servo::Servo;

/// The bytes that each log held, by its name.
pub(crate) type LogLengths = BTreeMap<String, u64>;

pub(crate) enum Task {
    /// Of `pack` and `relax`.
    Balancing {
        run_state: RunState,
        log_lengths: LogLengths,
    },
    Deforming(PathState),
}

impl Task {
    pub fn steps(&self) -> u64 {
        match self {
            Self::Balancing { run_state, .. } => run_state.stepping.steps,
            Self::Deforming(path) => path.stepping.steps,
        }
    }
}

pub(crate) struct PathState {
    pub stepping: StepperState,
    pub rows: u64,
    /// `None` before version 4, when only the table held them.
    pub landmarks: Option<Landmarks>,
    pub motion: PathMotion,
}

/// The states from which a path takes its held stresses and its scales.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Landmarks {
    pub start: RowState,
    pub last_row: RowState,
}

/// In the user's units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowState {
    /// The count of steps when it was reached.
    pub step: u64,
    pub strain: f64,
    pub packing_fraction: f64,
    pub pressure: f64,
    pub virial_pressure: f64,
    /// At least 0, and 0 for z in 2D.
    pub normal_stresses: [f64; 3],
}

pub(crate) enum PathMotion {
    Increments(Prediction),
    Continuous(Box<LoadingState>),
}

/// How the last increment moved the grains.
#[derive(Clone, Default)]
pub(crate) struct Prediction {
    /// The non-affine displacements, over its strain and in reduced units.
    pub rates: Vec<[f32; 3]>,
    /// Whether they were like those of the increment before. After a rearrangement they are not.
    pub is_trusted: bool,
}

/// How far a continuous loading has come.
pub(crate) struct LoadingState {
    pub servo: Servo,
    /// The length of the path so far.
    pub covered: f64,
    /// The box and the centres of the last row, in the user's units. The next row is compared with them.
    pub row_space: Space,
    pub row_positions: Vec<Vector>,
}
