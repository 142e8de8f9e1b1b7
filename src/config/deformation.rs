//! The settings of a quasi-static deformation, and the increments that they give.

use serde::{Deserialize, Serialize};

use super::limits::{EXTREME, require_up_to};
use crate::error::{Result, bad_input, require, require_positive};
use crate::message::{Key, message};
use crate::model::makeup::Coefficients;
use crate::model::record::Target;

const DEFAULT_STEP: f64 = 1e-4;
/// The rows of a flow are means, which need some strain.
const DEFAULT_FLOW_STEP: f64 = 0.1;
/// Beyond this the grains are a gas.
const HIGHEST_INERTIAL_NUMBER: f64 = 3.0;
/// A longer step pushes grains so far into each other that their overlaps say nothing of the path.
const LONGEST_STEP: f64 = 0.05;
/// A shorter one is lost in the rounding of the coordinates.
const SHORTEST_STEP: f64 = 1e-12;
/// Rows of a table, which is kept in memory.
const MOST_INCREMENTS: f64 = 1e7;
/// A slower loading would never end, and a faster one is not quasi-static.
const RELATIVE_RATES: std::ops::RangeInclusive<f64> = 1e-3..=10.0;

/// What the box keeps while it is strained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Hold {
    /// Its volume.
    #[default]
    Volume,
    /// The virial pressure of the start.
    Pressure,
    /// On each side but the axial one, the normal stress of the start: the biaxial and the triaxial test.
    Lateral,
    /// The length of each side but the last: the oedometer. A ladder then moves the last side alone.
    Sides,
}

crate::support::names::named!(
    Hold,
    "hold",
    Volume = "volume",
    Pressure = "pressure",
    Lateral = "lateral",
    Sides = "sides"
);

/// The path of [`deform`](crate::deform): one of `shear`, `axial`, `pressures` and `virial_pressures`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Deformation {
    /// Simple shear, x += γ y, up to this γ.
    pub shear: Option<f64>,
    /// Up to this logarithmic strain of the last axis, which is positive in compression.
    pub axial: Option<f64>,
    /// The box scales to each of these values of P in turn.
    pub pressures: Option<Vec<f64>>,
    /// Or to each of these virial pressures.
    pub virial_pressures: Option<Vec<f64>>,
    /// The strain between two rows: 1e-4, or 0.1 in a flow. Without friction it is also that of an increment.
    pub step: Option<f64>,
    /// The volume, unless it is set.
    pub hold: Option<Hold>,
    /// Goes from 0 to the strain, to its opposite and back to 0, so many times.
    pub cycles: Option<u32>,
    /// Also saves the start, and the state after each such number of increments.
    pub keep_every: Option<u64>,
    /// μ, in place of the packing's own.
    pub friction: Option<f64>,
    // These settings name stored files and checkpoints. So each field from here on is written only when it is set.
    /// With friction, the rate of loading over the default one: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_rate: Option<f64>,
    /// I = γ̇ d √(ρ/p), which makes the path a flow of grains with their own masses and restitution.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inertial_number: Option<f64>,
    /// Or the rate γ̇ of that flow itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strain_rate: Option<f64>,
    /// e, in place of the packing's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restitution: Option<f64>,
    /// μ_r, in place of the packing's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_friction: Option<f64>,
    /// μ_w, in place of the packing's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twisting_friction: Option<f64>,
    /// μ at the walls, in place of the packing's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_friction: Option<f64>,
    /// Ends the cycles as soon as one ends in a state that an earlier one did.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub until_limit_cycle: bool,
}

/// A [`Deformation`] that has been checked.
#[derive(Clone, Debug)]
pub(crate) enum Loading {
    Shear(Straining),
    Axial(Straining),
    /// With whether it moves the last side alone.
    Ladder(Vec<Target>, bool),
}

#[derive(Clone, Debug)]
pub(crate) struct Straining {
    pub hold: Hold,
    pub amplitude: f64,
    pub step: f64,
    cycles: Option<u32>,
    until_limit_cycle: bool,
    /// `None` is quasi-static.
    pub flow: Option<FlowRate>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FlowRate {
    InertialNumber(f64),
    StrainRate(f64),
}

/// Where a path stands after an increment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PathPoint {
    /// From 1, or 0 on a path without cycles.
    pub cycle: u64,
    pub strain: f64,
}

impl Deformation {
    pub(crate) fn coefficients(&self) -> Coefficients {
        let Self { friction, rolling_friction, twisting_friction, wall_friction, restitution, .. } = *self;
        Coefficients {
            friction,
            rolling: rolling_friction,
            twisting: twisting_friction,
            wall: wall_friction,
            restitution,
        }
    }

    fn flow(&self) -> Result<Option<FlowRate>> {
        let flow = match (self.inertial_number, self.strain_rate) {
            (None, None) => return Ok(None),
            (Some(number), None) => {
                require_positive(Key("inertial_number"), number)?;
                require_up_to("inertial_number", number, HIGHEST_INERTIAL_NUMBER)?;
                FlowRate::InertialNumber(number)
            }
            (None, Some(rate)) => require_positive(Key("strain_rate"), rate).map(|()| FlowRate::StrainRate(rate))?,
            _ => {
                return Err(bad_input!(
                    message!("both ", Key("inertial_number"), " and ", Key("strain_rate"), " are set"),
                    "give one"
                ));
            }
        };
        require!(self.relative_rate.is_none(), "a flow has its own rate", message!("leave out ", Key("relative_rate")));
        Ok(Some(flow))
    }

    /// For a box of this dimension, with these periodic axes.
    pub(crate) fn loading(&self, dim: usize, periodic: [bool; 3]) -> Result<Loading> {
        self.friction.map_or(Ok(()), |friction| require_up_to("friction", friction, EXTREME))?;
        require!(self.keep_every != Some(0), message!(Key("keep_every"), " is 0"), "give 1 or more");
        if let Some(rate) = self.relative_rate {
            require!(
                RELATIVE_RATES.contains(&rate),
                message!(Key("relative_rate"), " is {rate:?}"),
                format!("give {} to {}", RELATIVE_RATES.start(), RELATIVE_RATES.end())
            );
        }
        match (self.shear, self.axial, &self.pressures, &self.virial_pressures) {
            (Some(amplitude), None, None, None) => {
                require!(
                    periodic[..2.min(dim)] == [true; 2],
                    message!(Key("shear"), " tilts the box in xy, so it cannot have walls in x or y"),
                    message!("use ", Key("axial"))
                );
                require!(
                    self.hold != Some(Hold::Lateral),
                    message!(Key("shear"), " has no lateral sides"),
                    "hold volume or pressure"
                );
                self.straining(amplitude).map(Loading::Shear)
            }
            (None, Some(amplitude), None, None) => self.straining(amplitude).map(Loading::Axial),
            (None, None, Some(values), None) => self.ladder(values, Target::Pressure),
            (None, None, None, Some(values)) => self.ladder(values, Target::VirialPressure),
            _ => Err(bad_input!(
                "a deformation has one path",
                message!(
                    "give one of ",
                    Key("shear"),
                    ", ",
                    Key("axial"),
                    ", ",
                    Key("pressures"),
                    " and ",
                    Key("virial_pressures")
                )
            )),
        }
    }

    fn straining(&self, amplitude: f64) -> Result<Straining> {
        require!(
            amplitude.is_finite() && amplitude != 0.0,
            "the strain is {amplitude:?}",
            "give a finite one other than 0"
        );
        let flow = self.flow()?;
        let step = self.step.unwrap_or(if flow.is_some() { DEFAULT_FLOW_STEP } else { DEFAULT_STEP });
        require!(
            (SHORTEST_STEP..=if flow.is_some() { f64::MAX } else { LONGEST_STEP }).contains(&step),
            message!(Key("step"), " is {step:?}"),
            "give {SHORTEST_STEP:e} to {LONGEST_STEP}, beyond which the overlaps after a step mean nothing"
        );
        require!(self.cycles != Some(0), message!(Key("cycles"), " is 0"), "give 1 or more, or leave it out");
        let count = (amplitude.abs() / step).ceil() * self.cycles.map_or(1.0, |cycles| 4.0 * f64::from(cycles));
        require!(
            count <= MOST_INCREMENTS,
            "that is {count:e} increments, and the limit is {MOST_INCREMENTS:e}",
            message!("raise ", Key("step"), ", or go on from the result")
        );
        let Self { cycles, until_limit_cycle, .. } = *self;
        Ok(Straining { hold: self.hold.unwrap_or_default(), amplitude, step, cycles, until_limit_cycle, flow })
    }

    fn ladder(&self, values: &[f64], target: fn(f64) -> Target) -> Result<Loading> {
        require!(
            self.step.is_none() && self.cycles.is_none(),
            "a ladder of pressures goes straight to each",
            message!("leave out ", Key("step"), " and ", Key("cycles"))
        );
        require!(
            matches!(self.hold, None | Some(Hold::Sides)),
            "a ladder of pressures can hold only the sides",
            message!("give ", Key("hold").set_to("sides"), ", or leave out ", Key("hold"))
        );
        require!(
            self.flow()?.is_none(),
            "a ladder of pressures is no flow",
            message!("give ", Key("shear"), " or ", Key("axial"))
        );
        require!(!values.is_empty(), "the list of pressures is empty", "give one or more");
        values.iter().try_for_each(|&value| require_positive("a pressure", value))?;
        Ok(Loading::Ladder(values.iter().copied().map(target).collect(), self.hold.is_some()))
    }
}

impl Loading {
    /// The rows of a cycle, if the run is to end once a state returns.
    pub fn rows_between_returns(&self) -> Option<u64> {
        self.straining().filter(|path| path.until_limit_cycle && path.cycles.is_some()).map(Straining::per_cycle)
    }

    /// `None` for a ladder.
    pub fn straining(&self) -> Option<&Straining> {
        match self {
            Self::Shear(path) | Self::Axial(path) => Some(path),
            Self::Ladder(..) => None,
        }
    }

    pub fn flow(&self) -> Option<FlowRate> {
        self.straining()?.flow
    }

    pub fn increments(&self) -> u64 {
        match self {
            Self::Shear(path) | Self::Axial(path) => path.per_cycle() * u64::from(path.cycles.unwrap_or(1)),
            Self::Ladder(targets, _) => targets.len() as u64,
        }
    }
}

impl Straining {
    pub fn is_cyclic(&self) -> bool {
        self.cycles.is_some()
    }

    /// The start, the end and the number of increments of each run in one direction.
    fn legs(&self) -> impl Iterator<Item = (f64, f64, u64)> {
        let turns = [0.0, self.amplitude, -self.amplitude, 0.0];
        // The margin keeps a strain that is a whole number of steps from getting one more for its rounding.
        let count = move |leg: usize| ((turns[leg + 1] - turns[leg]).abs() / self.step * (1.0 - 1e-9)).ceil() as u64;
        (0..if self.is_cyclic() { 3 } else { 1 }).map(move |leg| (turns[leg], turns[leg + 1], count(leg)))
    }

    fn per_cycle(&self) -> u64 {
        self.legs().map(|(.., count)| count).sum()
    }

    /// The strain that has been travelled after so many increments, in whichever direction.
    pub fn length_after(&self, increments: u64) -> f64 {
        let PathPoint { cycle, strain } = self.after(increments);
        let amplitude = self.amplitude.abs();
        let forward = strain * self.amplitude.signum();
        let earlier_cycles = cycle.saturating_sub(1);
        let taken = increments - earlier_cycles * self.per_cycle();
        let counts: Vec<u64> = self.legs().map(|(.., count)| count).collect();
        let in_cycle = if taken <= counts[0] {
            forward
        } else if taken <= counts[0] + counts[1] {
            2.0 * amplitude - forward
        } else {
            4.0 * amplitude + forward
        };
        4.0 * amplitude * earlier_cycles as f64 + in_cycle
    }

    /// The strain after this length of the path.
    pub fn strain_at(&self, length: f64) -> f64 {
        let phase = (length / self.amplitude.abs()) % 4.0;
        self.amplitude * if phase <= 1.0 { phase } else { (phase - 3.0).abs() - 1.0 }
    }

    /// The lengths at which the path last set out in its direction, and at which it next turns or ends.
    pub fn run_around(&self, length: f64) -> [f64; 2] {
        let amplitude = self.amplitude.abs();
        let end = amplitude * self.cycles.map_or(1.0, |cycles| 4.0 * f64::from(cycles));
        // The margin keeps a length that has just reached a turn from being rounded to before it.
        let turns = ((length / amplitude + 1.0) / 2.0 * (1.0 + 1e-14)).floor();
        [((2.0 * turns - 1.0) * amplitude).max(0.0), ((2.0 * turns + 1.0) * amplitude).min(end)]
    }

    /// After so many increments. The last of each leg is shortened to land on its end.
    pub fn after(&self, increments: u64) -> PathPoint {
        let Some(earlier) = increments.checked_sub(1) else { return PathPoint { cycle: 0, strain: 0.0 } };
        let cycle = if self.is_cyclic() { earlier / self.per_cycle() + 1 } else { 0 };
        let mut taken = earlier % self.per_cycle() + 1;
        for (start, end, count) in self.legs() {
            if taken <= count {
                let strain =
                    if taken == count { end } else { start + (taken as f64 * self.step).copysign(end - start) };
                return PathPoint { cycle, strain };
            }
            taken -= count;
        }
        unreachable!("the legs add up to a cycle")
    }
}
