//! The header of a checkpoint in the current version, and its way to and from the types of a run.
//!
//! The names here are the format, and those of the run's own types are not: a change there fails to compile here. A
//! change here that older headers do not fit needs a new version, with this one frozen beside `v2.rs`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine;
use crate::model::space;
use crate::protocol;

pub(super) const VERSION: u32 = 4;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub identity: String,
    pub task: Task,
    pub sides: Vec<f64>,
    pub tilt: Vec<f64>,
    pub periodic: [bool; 3],
    #[serde(default)]
    pub has_tube: bool,
    #[serde(default)]
    pub is_open: bool,
    pub search_line: SearchLine,
    pub grains: usize,
    pub springs: usize,
    /// Whether each spring has its couple too.
    #[serde(default)]
    pub has_couples: bool,
    /// Those that follow the springs, in order. The others are zero.
    pub arrays: Vec<Array>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Balancing { run_state: Box<RunState>, log_lengths: BTreeMap<String, u64> },
    Deforming { stepping: Stepping, rows: u64, landmarks: Option<Box<Landmarks>>, motion: PathMotion },
}

#[derive(Serialize, Deserialize)]
pub(super) enum PathMotion {
    Increments {
        is_predicting: bool,
    },
    /// The centres of its last row follow the arrays.
    Continuous {
        servo: Box<Servo>,
        covered: f64,
        row_sides: Vec<f64>,
        row_tilt: Vec<f64>,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Array {
    Velocities,
    Spins,
    BaseForces,
    Directions,
    PredictedRates,
}

/// Declares the stored form of a type, and converts both ways, member by member.
macro_rules! stored {
    (struct $name:ident = $own:path { $($(#[$attribute:meta])* $field:ident: $type:ty),+ $(,)? }) => {
        #[derive(Serialize, Deserialize)]
        pub(super) struct $name { $($(#[$attribute])* pub $field: $type),+ }

        stored!(@fields $name, $own, $($field)+);
        stored!(@fields $own, $name, $($field)+);
    };
    (@fields $from:ty, $to:ty, $($field:ident)+) => {
        impl From<$from> for $to {
            fn from(other: $from) -> Self {
                Self { $($field: other.$field.into()),+ }
            }
        }
    };
    (enum $name:ident = $own:path { $($variant:ident $(($value:ident: $type:ty))?),+ $(,)? }) => {
        #[derive(Serialize, Deserialize)]
        pub(super) enum $name { $($variant $(($type))?),+ }

        stored!(@variants $name, $own, $($variant $(($value))?)+);
        stored!(@variants $own, $name, $($variant $(($value))?)+);
    };
    (@variants $from:ty, $to:ty, $($variant:ident $(($value:ident))?)+) => {
        impl From<$from> for $to {
            fn from(other: $from) -> Self {
                type Other = $from;
                match other { $(Other::$variant $(($value))? => Self::$variant $(($value.into()))?),+ }
            }
        }
    };
}

stored!(struct RunState = protocol::RunState {
    stepping: Stepping,
    schedule: Schedule,
    failed_tests: u32,
    restarts: u32,
});

stored!(struct Landmarks = super::task::Landmarks { start: RowState, last_row: RowState });

stored!(struct RowState = super::task::RowState {
    step: u64,
    strain: f64,
    packing_fraction: f64,
    pressure: f64,
    virial_pressure: f64,
    normal_stresses: [f64; 3],
});

stored!(struct Stepping = engine::StepperState {
    steps: u64,
    skin: f64,
    exact: bool,
    #[serde(rename = "finishing")]
    in_f64: bool,
    imbalance_at_load: f64,
});

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SearchLine {
    pub box_force: [f32; 3],
    pub step: f32,
    pub box_direction: [f32; 3],
    pub retreats: u32,
    pub shear_force: [f32; 3],
    pub shear_direction: [f32; 3],
}

impl From<engine::SearchLine> for SearchLine {
    fn from(own: engine::SearchLine) -> Self {
        let engine::SearchLine { box_force, step, box_direction, retreats, shear_force, shear_direction, .. } = own;
        Self { box_force, step, box_direction, retreats, shear_force, shear_direction }
    }
}

impl From<SearchLine> for engine::SearchLine {
    fn from(SearchLine { box_force, step, box_direction, retreats, shear_force, shear_direction }: SearchLine) -> Self {
        Self { box_force, step, box_direction, retreats, shear_force, shear_direction, ..Self::default() }
    }
}

/// The stretches, and then the shears.
#[derive(Serialize, Deserialize)]
pub(super) struct Strain(f64, f64, f64, #[serde(default)] f64, #[serde(default)] f64, #[serde(default)] f64);

impl From<space::Strain> for Strain {
    fn from(space::Strain { stretch, shear }: space::Strain) -> Self {
        Self(stretch.x, stretch.y, stretch.z, shear.x, shear.y, shear.z)
    }
}

impl From<Strain> for space::Strain {
    fn from(Strain(x, y, z, xy, xz, yz): Strain) -> Self {
        Self { stretch: [x, y, z].into(), shear: [xy, xz, yz].into() }
    }
}

stored!(struct Minimisation = engine::Minimisation {
    pressure: f64,
    free_axes: [bool; 3],
    independent: bool,
    #[serde(default)]
    free_tilts: bool,
    #[serde(default)]
    load_excess: [f64; 3],
    restart: bool,
    #[serde(default)]
    preconditioned: bool,
    #[serde(default = "no_heating")]
    bath: Heating,
});

fn no_heating() -> Heating {
    Heating::None
}

stored!(enum Heating = Option<engine::Bath> { None, Some(it: Bath) });

stored!(struct Bath = engine::Bath { temperature: f64, step: f64, momentum: f64, seed: u32 });

stored!(struct Anneal = protocol::anneal::Anneal { minimisation: Minimisation, seed: u32, batches: u32, excess: f64 });

stored!(struct Dynamics = engine::Dynamics {
    time_step: f64,
    #[serde(default)]
    extra_kick: f64,
    drag: f64,
    braking: f64,
    normal_dashpot: f64,
    tangential_dashpot: f64,
    stop_free_grains: bool,
    strain_rate: Strain,
    #[serde(default)]
    speed_limit: f64,
    #[serde(default)]
    mass_scaling: Option<f64>,
    #[serde(default)]
    is_physical: bool,
    // Only a `Simulation` has one, and it keeps no checkpoints.
    #[serde(skip)]
    thermostat: engine::Thermostat,
});

stored!(enum Schedule = protocol::Schedule {
    Quench(it: Quench),
    Stepwise(it: Stepwise),
    Anneal(it: Anneal),
    Servo(it: Servo),
    Pour(it: Pour),
    Swap(it: Swap),
});

stored!(struct Swap = protocol::swap::Swap { minimisation: Minimisation, batches: u32, rounds: u32, seed: u32 });

stored!(struct Pour = protocol::pour::Pour { servo: Servo, excess: f64, time_left: f64, peak_energy: f64 });

stored!(struct Servo = protocol::servo::Servo {
    dynamics: Dynamics,
    contact_strain: f64,
    piston: Piston,
    is_frozen: bool,
    brake: Brake,
    #[serde(default)]
    is_locking: bool,
    #[serde(default = "on_target")]
    excess: f64,
});

fn on_target() -> f64 {
    1.0
}

stored!(struct Piston = protocol::piston::Piston {
    drift: [f64; 3],
    correction: [f64; 3],
    restraint: f64,
    #[serde(default)]
    tilt_drift: [f64; 3],
    #[serde(default)]
    tilt_correction: [f64; 3],
});

stored!(struct Quench = protocol::quench::Quench {
    minimisation: Minimisation,
    phase: QuenchPhase,
    excess: f64,
    returns: u32,
    was_above: bool,
    overshoots: u32,
    #[serde(default)]
    collapsed_volume: f64,
});

stored!(enum QuenchPhase = protocol::quench::Phase { Untangle, Press, Frozen });

stored!(struct Stepwise = protocol::stepwise::Stepwise { dynamics: Dynamics, slow: bool, waited: u32 });

stored!(struct Brake = protocol::brake::Brake { peak_energy: f64, batches_since: u32, #[serde(default)] now: f64 });
