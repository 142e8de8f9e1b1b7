//! A run as checked values: where it starts, by which route, and to what goal.

use super::anneal::Anneal;
use super::pour::Pour;
use super::start::{Recipe, suit_speeds};
use super::substitutes::raise_light_masses;
use super::swap::{Swap, dealt_by_rank};
use super::time_step::{Dashpots, stiffness_masses};
use super::{Balance, Goal, Margins, Plan, Protocol, Schedule};
use crate::engine::{Motion, State, StepperState, WEIGHTLESS};
use crate::model::makeup::Makeup;
use crate::model::packing::Packing;
use crate::model::units::Units;

pub(crate) struct RunSpec {
    pub start: Start,
    pub route: Route,
    pub frame: Frame,
    pub balance: Balance,
    /// At a given packing fraction, whose goal then takes the place of the balance.
    pub margins: Option<Margins>,
    pub max_steps: u64,
}

/// How far a run has come, apart from the state of its grains.
#[derive(Clone, Debug)]
pub(crate) struct RunState {
    pub stepping: StepperState,
    pub schedule: Schedule,
    pub failed_tests: u32,
    /// How often the grains have been drawn anew.
    pub restarts: u32,
}

impl From<Schedule> for RunState {
    fn from(schedule: Schedule) -> Self {
        Self { stepping: StepperState::FRESH, schedule, failed_tests: 0, restarts: 0 }
    }
}

pub(crate) enum Start {
    /// Random positions, or a gas.
    Drawn(Box<Recipe>),
    /// At rest, in the user's units.
    Given(Box<Packing>),
}

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub protocol: Protocol,
    /// Whether a quench from random positions steps the pressure down.
    pub descent: bool,
    pub swap_rounds: u32,
    /// The user's, in reduced units.
    pub dashpots: Dashpots,
    /// Of a compression under the piston.
    pub inertial_number: f64,
    /// Of a bed that is poured, in reduced units.
    pub floor_area: Option<f64>,
}

/// Sides that differ by less than this share are the same.
pub(super) const SAME_SIDE: f64 = 1e-12;

/// The way from a run's reduced units back to the user's.
#[derive(Clone)]
pub(crate) struct Frame {
    pub units: Units,
    /// Lengths that the user gave, whose last bits that way would change.
    pub sides: [Option<f64>; 3],
    pub radii: Option<Vec<f64>>,
}

impl Frame {
    pub fn restore(&self, reduced: Packing) -> Packing {
        let mut packing = self.units.restore(reduced);
        let space = packing.space.with_sides(self.sides);
        // More than rounding is the margin of a goal, which the grains must leave together with the box.
        let factors = packing.space.factors_to(&space);
        if factors.add_scalar(-1.0).amax() > SAME_SIDE {
            packing.stretch(&factors);
        }
        packing.space = space;
        packing.positions.iter_mut().for_each(|position| *position = packing.space.wrap(*position));
        if let Some(radii) = &self.radii {
            // Under `swap` the grains have traded them.
            let is_own = |(given, restored): (&f64, &f64)| (restored / given - 1.0).abs() <= SAME_SIDE;
            let are_in_place = radii.iter().zip(&packing.radii).all(is_own);
            packing.radii = if are_in_place { radii.clone() } else { dealt_by_rank(radii, &packing.radii) };
        }
        packing
    }
}

/// Gives a state the masses with which this protocol balances it.
pub(crate) fn scale_masses(state: &mut State, protocol: Protocol) {
    state.masses = if protocol == Protocol::Verlet {
        vec![WEIGHTLESS; state.packing.len()]
    } else {
        stiffness_masses(&state.packing)
    };
}

impl Start {
    /// In reduced units. No checkpoint stores it.
    pub fn makeup(&self, units: &Units) -> Makeup {
        match self {
            Self::Drawn(recipe) => recipe.makeup.clone(),
            Self::Given(packing) => units.reduced_makeup(&packing.makeup),
        }
    }

    /// The state and the schedule at step 0, and a warning if any masses are scaled.
    pub fn begin(self, route: Route, goal: &Balance) -> (RunState, State, Option<String>) {
        let units = &goal.units;
        let plan_for = |state: &State| Plan::new(state, goal.conditions(), route);
        match (self, route.protocol) {
            (Self::Given(packing), protocol) => {
                let mut state = State::at_rest(units.reduce(*packing), Vec::new());
                scale_masses(&mut state, protocol);
                (Schedule::relax(&plan_for(&state), protocol).into(), state, None)
            }
            (Self::Drawn(recipe), _) if recipe.makeup.has_gravity() => {
                let state = recipe.cloud(|state| Pour::narrowing(&plan_for(state)));
                (Schedule::Pour(Pour::new(&plan_for(&state), &state)).into(), state, None)
            }
            (Self::Drawn(recipe), Protocol::Quench) => {
                let state = recipe.start(Protocol::Quench);
                (Schedule::quench(&plan_for(&state), route.descent).into(), state, None)
            }
            (Self::Drawn(recipe), protocol @ (Protocol::Anneal | Protocol::Swap)) => {
                let seed = recipe.random.clone().uniform().to_bits() as u32;
                let mut state = recipe.start(Protocol::Anneal);
                state.masses = stiffness_masses(&state.packing);
                let plan = plan_for(&state);
                let schedule = if protocol == Protocol::Swap {
                    Schedule::Swap(Swap::new(&plan, route.swap_rounds, seed))
                } else {
                    Schedule::Anneal(Anneal::new(&plan, seed))
                };
                (schedule.into(), state, None)
            }
            (Self::Drawn(recipe), Protocol::Verlet) if recipe.model.friction.is_some() => {
                let state = recipe.random_gas();
                (Schedule::verlet(&plan_for(&state)).into(), state, None)
            }
            (Self::Drawn(recipe), Protocol::Verlet) => {
                let mut state = recipe.start(Protocol::Verlet);
                let warning = raise_light_masses(&mut state);
                let schedule = Schedule::verlet(&plan_for(&state));
                if let Motion::Verlet(dynamics) = schedule.motion() {
                    suit_speeds(&mut state, dynamics.time_step);
                }
                (schedule.into(), state, warning)
            }
        }
    }
}
