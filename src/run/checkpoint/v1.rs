//! The header as release 0.1.0 wrote it, and its migration to the next version. The types never change.

use serde::Deserialize;

use super::schema::{self, Array};
use super::v2::{self, Barostat};

#[derive(Deserialize)]
pub(super) struct Header {
    identity: String,
    position: Position,
    /// Of the thermo log and the trajectory.
    log_lengths: [u64; 2],
    sides: Vec<f64>,
    periodic: [bool; 3],
    line: Line,
    grains: usize,
    springs: usize,
    /// Which of velocities, spins, base forces and directions follow.
    fields: [bool; 4],
}

#[derive(Deserialize)]
struct Position {
    pace: Pace,
    schedule: Schedule,
    failed_tests: u32,
}

#[derive(Deserialize)]
struct Pace {
    steps: u64,
    skin: f64,
    exact: bool,
}

#[derive(Deserialize)]
struct Line {
    box_force: [f32; 3],
    step: f32,
    box_direction: [f32; 3],
    retreats: u32,
}

#[derive(Deserialize)]
enum Schedule {
    Landing(Landing),
    Verlet(Verlet),
    Servo(Barostat),
}

#[derive(Deserialize)]
struct Landing {
    descent: Descent,
    phase: LandingPhase,
    excess: f64,
    returns: u32,
}

#[derive(Deserialize)]
enum LandingPhase {
    Untangle,
    Press,
    Frozen,
}

#[derive(Deserialize)]
struct Descent {
    pressure: f64,
    free_axes: [bool; 3],
    independent: bool,
    restart: bool,
}

#[derive(Deserialize)]
struct Verlet {
    dynamics: Dynamics,
    slow: bool,
    waited: u32,
}

#[derive(Deserialize)]
struct Dynamics {
    time_step: f64,
    drag: f64,
    normal_dashpot: f64,
    tangential_dashpot: f64,
    stop_free_grains: bool,
    strain_rate: [f64; 3],
}

impl From<Header> for v2::Header {
    fn from(old: Header) -> Self {
        let Position { pace: Pace { steps, skin, exact }, schedule, failed_tests } = old.position;
        let stepping = schema::Stepping { steps, skin, exact, in_f64: false, imbalance_at_load: 0.0 };
        let Line { box_force, step, box_direction, retreats } = old.line;
        let arrays = [Array::Velocities, Array::Spins, Array::BaseForces, Array::Directions];
        Self {
            identity: old.identity,
            run_state: v2::RunState { stepping, schedule: schedule.into(), failed_tests, restarts: 0 },
            log_lengths: ["thermo", "trajectory"].map(String::from).into_iter().zip(old.log_lengths).collect(),
            sides: old.sides,
            tilt: Vec::new(),
            periodic: old.periodic,
            search_line: schema::SearchLine { box_force, step, box_direction, retreats, ..Default::default() },
            grains: old.grains,
            loading: None,
            springs: old.springs,
            arrays: arrays
                .into_iter()
                .zip(old.fields)
                .filter_map(|(array, follows)| follows.then_some(array))
                .collect(),
        }
    }
}

impl From<Schedule> for v2::Schedule {
    fn from(old: Schedule) -> Self {
        match old {
            Schedule::Landing(Landing { descent, phase, excess, returns }) => {
                let Descent { pressure, free_axes, independent, restart } = descent;
                let minimisation = schema::Minimisation {
                    pressure,
                    free_axes,
                    independent,
                    free_tilts: false,
                    load_excess: [0.0; 3],
                    restart,
                    preconditioned: false,
                    bath: schema::Heating::None,
                };
                let phase = match phase {
                    LandingPhase::Untangle => schema::QuenchPhase::Untangle,
                    LandingPhase::Press => schema::QuenchPhase::Press,
                    LandingPhase::Frozen => schema::QuenchPhase::Frozen,
                };
                Self::Quench(schema::Quench {
                    minimisation,
                    phase,
                    excess,
                    returns,
                    was_above: false,
                    overshoots: 0,
                    collapsed_volume: 0.0,
                })
            }
            Schedule::Verlet(Verlet { dynamics, slow, waited }) => {
                Self::Stepwise(schema::Stepwise { dynamics: dynamics.into(), slow, waited })
            }
            Schedule::Servo(barostat) => Self::Barostat(barostat),
        }
    }
}

impl From<Dynamics> for schema::Dynamics {
    fn from(old: Dynamics) -> Self {
        let Dynamics { time_step, drag, normal_dashpot, tangential_dashpot, stop_free_grains, strain_rate } = old;
        let strain_rate = crate::model::space::Strain::along_axes(strain_rate.into()).into();
        Self {
            time_step,
            extra_kick: 0.0,
            is_physical: false,
            drag,
            braking: 0.0,
            normal_dashpot,
            tangential_dashpot,
            stop_free_grains,
            strain_rate,
            speed_limit: 0.0,
            mass_scaling: None,
            thermostat: Default::default(),
        }
    }
}
