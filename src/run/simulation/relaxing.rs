//! Balances a simulation, by the schedules of `relax` and `deform`.

use std::ops::ControlFlow;

use super::{Role, Simulation};
use crate::config::{DEFAULT_MAX_STEPS, limits};
use crate::engine::{Forcing, Rates, State};
use crate::error::{Error, Problem, Result, require};
use crate::event::{Event, Progress, Watcher, warn};
use crate::model::record::{Record, Target};
use crate::model::space::{AXIS_NAMES, Vector};
use crate::model::tolerance::{LOOSEST_DEFAULT_TOLERANCE, standard_tolerance};
use crate::model::units::Units;
use crate::protocol::{
    Balance, Certified, Dashpots, Finding, ForcedBalance, Fraction, Goal, Margins, Plan, Protocol, Schedule,
    TypicalGrain, scale_masses,
};
use crate::run::driver::{Audience, Balancing};

/// The overlap over the diameter that sizes the dynamics of grains which do not touch.
const USUAL_STRAIN: f64 = 1e-3;
/// The highest overlap over the diameter that ever sizes them.
const HIGHEST_STRAIN: f64 = 1e-2;
/// External forces cancel if their sum is below this share of the sum of their sizes.
const CANCELLED: f64 = 1e-9;

/// Where [`Simulation::relax`] ends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BalanceOptions {
    /// With a target, the sides that the record leaves free are scaled alike until it is met. `None` keeps the box.
    pub target: Option<Target>,
    /// The residual to reach: 1e-8, or 1e-5 with friction.
    pub tol: Option<f64>,
    /// The call fails when it has taken this many steps.
    pub max_steps: u64,
}

impl Default for BalanceOptions {
    fn default() -> Self {
        Self { target: None, tol: None, max_steps: DEFAULT_MAX_STEPS }
    }
}

/// What [`Simulation::relax`] has certified.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Balanced {
    /// The steps that it took.
    pub steps: u64,
    /// The largest net force, or torque over the radius, on a free grain, in f64. It is a share of the mean contact
    /// force, or of the mean external force if that is more.
    pub residual: f64,
    /// The limit that was applied. It is raised to what f64 coordinates can express, up to 1 for grains that come
    /// apart.
    pub tolerance: f64,
    /// Whether the grains have come apart, and bear no load.
    pub unjammed: bool,
}

/// What is kept while the state on the engine is ready to be balanced.
pub(super) struct Relaxation {
    /// Pinned grains go on with these afterwards.
    pub pinned_rates: Rates,
    plan: Plan,
    protocol: Protocol,
    /// The target and the reduced virial pressure of the last balance, if the last call reached one.
    last: Option<(Option<Target>, f64)>,
    pub is_strained: bool,
}

impl Relaxation {
    /// Gives the state its scaled masses.
    pub fn begin(state: &mut State, units: &Units, mut rates: Rates, forcing: &Forcing) -> Self {
        let protocol = Protocol::chosen(None, state.packing.model.friction.is_some());
        scale_masses(state, protocol);
        for field in [&mut rates.velocities, &mut rates.spins] {
            field
                .iter_mut()
                .enumerate()
                .filter(|&(grain, _)| !forcing.is_pinned(grain))
                .for_each(|(_, rate)| *rate = [0.0; 3]);
        }
        let plan = Plan::as_given(state, Balance::in_fixed_box(*units, None).conditions(), Dashpots::default());
        Self { pinned_rates: rates, plan, protocol, last: None, is_strained: false }
    }

    fn schedule(&mut self, goal: &ForcedBalance, target: Option<Target>, strain: f64) -> (Plan, Schedule) {
        let plan =
            self.plan.under(goal.conditions(), if strain > 0.0 { strain.min(HIGHEST_STRAIN) } else { USUAL_STRAIN });
        let plan = goal.external_load().map_or(plan, |load| plan.bearing(load));
        let follows =
            |(last_target, _): &(Option<Target>, f64)| self.is_strained && (target.is_none() || target == *last_target);
        let schedule = match self.last.filter(follows) {
            Some((_, load)) => Schedule::after_increment(&plan, self.protocol, load),
            None => Schedule::relax(&plan, self.protocol),
        };
        self.last = None;
        self.is_strained = false;
        (plan, schedule)
    }
}

impl Simulation {
    /// Stops the free grains and moves them until their forces balance, the external ones included, as an f64 test
    /// confirms. It takes no time, and uses masses and damping of its own. Grains below jamming come apart.
    ///
    /// If it runs out of steps or is stopped, the state stays where it has got to, and another call goes on from there.
    pub fn relax(
        &mut self,
        options: &BalanceOptions,
        mut watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Balanced> {
        let (balance, typical_grain) = self.balance_for(options)?;
        self.require_support()?;
        let before = self.contents()?;
        if let Role::Moving { .. } = self.role {
            self.put_on_engine(before.clone(), true).inspect_err(|_| self.go_back_to(before.clone()))?;
        }
        let (Certified { record, summary }, steps) =
            match self.seek_in_own_box(balance, typical_grain, options.max_steps, &mut watcher) {
                Ok(reached) => reached,
                Err(failure) => {
                    let is_intact =
                        self.driver.is_loaded() && !matches!(failure, Error::Device(_)) && self.fetch().is_ok();
                    if !is_intact {
                        self.go_back_to(before);
                    }
                    return Err(failure);
                }
            };
        let tolerance = record.tolerance.unwrap_or_default();
        let is_jammed = !record.is_unjammed && tolerance <= LOOSEST_DEFAULT_TOLERANCE.max(options.tol.unwrap_or(0.0));
        if is_jammed && tolerance > options.tol.unwrap_or(standard_tolerance(record.packing.model.friction.is_some())) {
            warn(
                &mut watcher,
                format!("f64 coordinates limit the balance here, so the tolerance is raised to {tolerance:.2e}"),
            );
        }
        if let Role::Relaxing(relaxation) = &mut self.role {
            relaxation.last = Some((options.target, summary.virial_pressure / self.driver.frame.units.stress()));
        }
        // A file holds no pins and no external forces, so with those it cannot claim a balance.
        let claims = is_jammed && self.driver.forcing.is_empty();
        let Record { packing, target, min_contacts, .. } = record;
        self.record = Record {
            target: target.filter(|_| claims),
            tolerance: claims.then_some(tolerance),
            min_contacts,
            ..self.record.with_packing(packing)
        };
        self.is_fetched = true;
        Ok(Balanced {
            steps,
            residual: summary.force_residual.max(summary.torque_residual),
            tolerance,
            unjammed: !is_jammed,
        })
    }

    fn balance_for(
        &self,
        &BalanceOptions { target, tol, max_steps }: &BalanceOptions,
    ) -> Result<(Balance, TypicalGrain)> {
        let Record { packing, fixed_axes, .. } = &self.record;
        let units = self.driver.frame.units;
        limits::run_settings(target, tol, max_steps, None, packing.model.friction.is_some())?;
        let radii: Vec<f64> = packing.radii.iter().map(|radius| radius / units.length).collect();
        let typical_grain = TypicalGrain::new(packing.model.law, units.dim, &radii);
        if let Some(target) = target.map(|target| units.reduced_target(target)) {
            require!(
                !packing.makeup.has_gravity(),
                "a bed under gravity has no lid, so it cannot be brought to a pressure",
                "leave that out"
            );
            require!(
                self.record.free_axes().contains(&true),
                "every side of this packing is fixed, so none can reach a pressure"
            );
            limits::bearable_overlap(&typical_grain, target)?;
            limits::tolerance(tol, packing.model, packing.space.longest_side() / units.length, &typical_grain, target)?;
        }
        Ok((Balance { target, fixed_axes: *fixed_axes, ..Balance::in_fixed_box(units, tol) }, typical_grain))
    }

    /// Refuses external forces that would push the whole packing along for ever.
    fn require_support(&self) -> Result<()> {
        let forces = &self.driver.forcing.external_forces;
        let space = &self.record.packing.space;
        let net = forces.iter().sum::<Vector>();
        let sizes = forces.iter().map(Vector::norm).sum::<f64>();
        for axis in (0..space.dim).filter(|&axis| space.wraps(axis) && self.driver.forcing.pinned.is_empty()) {
            require!(
                net[axis].abs() <= CANCELLED * sizes,
                format!(
                    "external_forces add up to {:.3e} along {}, and nothing holds against that",
                    net[axis], AXIS_NAMES[axis]
                ),
                "pin a grain, or take their mean off"
            );
        }
        Ok(())
    }

    /// Frictional grains that come apart would creep for ever, so they get the goal of `deform`, which tries a slightly
    /// smaller box.
    fn seek_in_own_box(
        &mut self,
        balance: Balance,
        typical_grain: TypicalGrain,
        max_steps: u64,
        watcher: &mut Watcher,
    ) -> Result<(Certified, u64)> {
        let is_forced = !self.driver.forcing.is_empty() || self.record.packing.makeup.has_gravity();
        if balance.target.is_some() || is_forced || self.record.packing.model.friction.is_none() {
            return self.seek(balance, None, typical_grain, max_steps, watcher);
        }
        let driver = self.driver()?;
        let thermo = driver.measure()?;
        let start = driver.packing()?;
        let apart = Fraction::in_box(start.space, balance, &start);
        let margins = Margins::new(apart, &start, Protocol::Verlet).once_apart(thermo.strain());
        let outcome = self.seek(balance, Some(margins), typical_grain, max_steps, watcher);
        let restored = if self.driver.is_loaded() { self.driver.set_space(&thermo.space) } else { Ok(()) };
        outcome.and_then(|reached| restored.map(|()| reached))
    }

    /// With the steps that it took.
    fn seek(
        &mut self,
        balance: Balance,
        mut margins: Option<Margins>,
        typical_grain: TypicalGrain,
        max_steps: u64,
        watcher: &mut Watcher,
    ) -> Result<(Certified, u64)> {
        let thermo = self.driver()?.measure()?;
        self.forget_claims();
        if balance.target.is_some() {
            self.release_sides(&Vector::from(self.record.free_axes().map(f64::from)));
        }
        let Self { driver, record, role: Role::Relaxing(relaxation), .. } = self else {
            unreachable!("the state has been loaded to be balanced")
        };
        let goal = ForcedBalance::new(balance, driver.forcing.clone(), typical_grain, &record.packing.makeup.weights);
        let (plan, schedule) = relaxation.schedule(&goal, balance.target, thermo.strain());
        if goal.assess(&thermo, 0)?.looks_reached
            && let Finding::Reached(certified) = driver.on_threads(|driver| goal.certify(driver.packing()?))?
        {
            return Ok((*certified, 0));
        }
        driver.align_to_batch();
        let first_step = driver.steps();
        let balancing = Balancing::new(plan, schedule, &goal, first_step.saturating_add(max_steps));
        let mut counting_from_zero = |event| match event {
            Event::Progress(progress) => {
                watcher(Event::Progress(Progress { steps: progress.steps - first_step, ..progress }))
            }
            other => watcher(other),
        };
        let balancing = Balancing { margins: margins.as_mut(), ..balancing };
        let ending = driver.balance(balancing, &mut Audience::of(&mut counting_from_zero));
        let steps = driver.steps() - first_step;
        match ending.and_then(|ending| ending.require_certified()) {
            Ok(certified) => Ok((certified, steps)),
            Err(Error::NotConverged { reason, .. }) if goal.external_load().is_some() && steps < max_steps => {
                let remedy = "see that the grains can bear the external forces, and settle them by damped steps first";
                Err(Error::NotConverged { steps, reason: Problem::new(reason.cause(), remedy) })
            }
            Err(failure) => Err(failure.after_steps(steps)),
        }
    }
}
