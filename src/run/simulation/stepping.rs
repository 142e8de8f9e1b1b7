//! Velocity Verlet, from the engines' leapfrog.
//!
//! The engines keep velocities half a step ahead. The integrator's state lasts while the dynamics stay the same, across
//! any number of calls. It begins with half a kick, and the velocities on either side of its last step give those at
//! it.

use super::{Role, Simulation};
use crate::config::Hold;
use crate::engine::{Dynamics, Observables, State, Thermostat};
use crate::error::{Error, Problem, Result, problem, require, require_not_negative, require_positive};
use crate::model::space::{Strain, Vector};
use crate::protocol::piston::STROKE;
use crate::protocol::{BATCH, Dashpots, FlowPiston, Stability};

/// The default time step over the longest that is sure to be stable. A collision then takes about 30 steps.
const DEFAULT_SHARE: f64 = 0.1;
/// Under Hertz's law, the default is for overlaps of this share of a diameter.
const ROUGH_STRAIN: f64 = 0.05;
/// In reduced units, where f32 still holds its square.
const SHORTEST_TIME_STEP: f64 = 1e-12;
/// More strain in one step is no longer a rate.
const MOST_STRAIN_PER_STEP: f64 = 0.01;
/// By default, heat moves the lightest grain by at most this in a step, in reduced units.
const THERMAL_MOVE: f64 = 0.01;
/// The most steps between two sortings of the grains, and those between two looks at the skin. Both are whole batches.
const STEPS_BETWEEN_LOADS: [u32; 2] = [10_000, 1000];
/// The grains are sorted again once the skin has changed by this factor.
const MOST_CHANGE_OF_SKIN: f64 = 3.0;

/// The physics of [`Simulation::step`]. By default nothing takes energy out but friction and the model's restitution.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct StepOptions {
    /// `None` is a tenth of the longest that is stable for these grains and dashpots.
    pub time_step: Option<f64>,
    /// b in the force −b v on each grain, a mass per time. Spins decay at the same rate as velocities.
    pub drag: f64,
    /// The normal dashpot of each contact between grains, a mass per time.
    pub damping: f64,
    /// That against slip. `None` is `damping` with friction, and 0 without.
    pub damping_tangential: Option<f64>,
    /// The rate of a [`strain`](Simulation::strain) that goes on during the steps, by SLLOD's equations.
    pub strain_rate: [[f64; 3]; 3],
    /// With a strain rate, `Pressure` or `Lateral` moves the free sides so that the whole stress stays what it was when
    /// these options were first used.
    pub hold: Option<Hold>,
    /// k_B T. Random forces and torques then balance the drag, which makes the steps Langevin dynamics.
    pub temperature: f64,
    /// Drops the inertia, so that each velocity is the force over the drag: Brownian dynamics.
    pub overdamped: bool,
    /// With the grain and the count of all steps so far, it fixes the random forces.
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub(super) struct IntegratorState {
    options: StepOptions,
    dynamics: Dynamics,
    /// With the rate that it adds in the present stroke.
    piston: Option<(FlowPiston, Strain)>,
    /// The stepper's count after the half kick.
    first_step: u64,
}

/// The order of the grains suits the places that they had at the last load, and the lists of its skin.
pub(super) struct Sorting {
    steps: u32,
    skin: f64,
}

impl Sorting {
    pub fn new(skin: f64) -> Self {
        Self { steps: 0, skin }
    }

    fn is_outdated(&self, skin: f64) -> bool {
        let has_changed = (skin / self.skin).ln().abs() > MOST_CHANGE_OF_SKIN.ln();
        self.steps == STEPS_BETWEEN_LOADS[0]
            || (has_changed && self.steps > 0 && self.steps.is_multiple_of(STEPS_BETWEEN_LOADS[1]))
    }
}

/// The bounds on the motion of some grains.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    inertial: Stability,
    /// At masses of 1, so that the square of its frequency is a stiffness.
    massless: Stability,
}

impl Bounds {
    pub fn of(state: &mut State) -> Self {
        let inertial = Stability::of(state);
        let masses = std::mem::replace(&mut state.masses, vec![1.0; state.packing.len()]);
        let massless = Stability::of(state);
        state.masses = masses;
        Self { inertial, massless }
    }
}

fn longest_stable_step(Bounds { inertial: stability, massless }: &Bounds, dynamics: &Dynamics, strain: f64) -> f64 {
    if dynamics.thermostat.mobility > 0.0 {
        return 2.0 * dynamics.drag / massless.frequency(strain).powi(2);
    }
    let tangential = dynamics.tangential_dashpot;
    2.0 * stability.physical_time_step(strain, Dashpots { normal: dynamics.normal_dashpot, tangential }, dynamics.drag)
}

impl Simulation {
    /// The time that [`step`](Self::step) has covered.
    pub fn time(&self) -> f64 {
        let Some(integrator) = self.integrator() else { return self.time };
        let steps = self.driver.steps() - integrator.first_step;
        self.time
            + steps as f64
                * integrator.options.time_step.unwrap_or(integrator.dynamics.time_step * self.driver.frame.units.time())
    }

    /// The length of the last step, or before any, that of a step with the default options.
    pub fn time_step(&self) -> Result<f64> {
        let usual = || {
            self.dynamics(&StepOptions::default()).map(|dynamics| dynamics.time_step * self.driver.frame.units.time())
        };
        self.last_time_step.map_or_else(usual, Ok)
    }

    pub(super) fn steps_taken(&self) -> u64 {
        self.steps_taken + self.integrator().map_or(0, |integrator| self.driver.steps() - integrator.first_step)
    }

    /// The options of the present steps, if a piston holds their stress, and that stress in reduced units.
    pub(super) fn held_stress(&self) -> Option<(StepOptions, [f64; 3])> {
        let own = self.integrator().and_then(|integrator| Some((integrator.options, integrator.piston?.0.held.into())));
        own.or(self.restored_hold)
    }

    fn integrator(&self) -> Option<&IntegratorState> {
        if let Role::Moving { integrator, .. } = &self.role { integrator.as_deref() } else { None }
    }

    /// For a caller that replaces the rates on the engine.
    pub(super) fn drop_integrator(&mut self) {
        self.time = self.time();
        self.steps_taken = self.steps_taken();
        if let Role::Moving { integrator, .. } = &mut self.role {
            *integrator = None;
        }
    }

    /// Brings the velocities on the engine to the whole step.
    pub(super) fn synchronise_velocities(&mut self) -> Result<()> {
        if self.integrator().is_some() {
            let rates = self.driver()?.whole_step_rates()?;
            self.driver.set_rates(&rates)?;
            self.drop_integrator();
        }
        Ok(())
    }

    fn dynamics(&self, options: &StepOptions) -> Result<Dynamics> {
        self.record.require_masses()?;
        let units = &self.driver.frame.units;
        let has_friction = self.record.packing.model.friction.is_some();
        let tangential = options.damping_tangential.unwrap_or(if has_friction { options.damping } else { 0.0 });
        let dashpots = [("drag", options.drag), ("damping", options.damping), ("damping_tangential", tangential)];
        dashpots.iter().try_for_each(|&(name, value)| require_not_negative(name, value))?;
        options.time_step.map_or(Ok(()), |time_step| require_positive("time_step", time_step))?;
        let [drag, normal_dashpot, tangential_dashpot] = dashpots.map(|(_, value)| value * units.time() / units.mass);
        let strain_rate = self.strain_of("strain_rate", &options.strain_rate)? * units.time();
        let mut dynamics = Dynamics {
            drag,
            normal_dashpot,
            tangential_dashpot,
            strain_rate,
            is_physical: true,
            ..Dynamics::default()
        };
        self.check_thermostat(options, tangential)?;
        let temperature = options.temperature / units.energy();
        dynamics.thermostat = Thermostat {
            mobility: if options.overdamped { drag.recip() } else { 0.0 },
            seed: options.seed,
            ..Default::default()
        };
        let of_heat = if options.overdamped {
            THERMAL_MOVE.powi(2) * drag / (2.0 * temperature)
        } else {
            THERMAL_MOVE * (self.stability.inertial.lightest / temperature).sqrt()
        };
        let default = (DEFAULT_SHARE * longest_stable_step(&self.stability, &dynamics, ROUGH_STRAIN)).min(of_heat);
        dynamics.time_step = options.time_step.map_or(default, |time_step| time_step / units.time());
        require!(
            dynamics.time_step >= SHORTEST_TIME_STEP,
            format!(
                "time_step would be {:.1e}, but these grains vibrate in about {:.1e}",
                dynamics.time_step * units.time(),
                units.time()
            ),
            "check its unit, and that of the damping"
        );
        dynamics.thermostat.noise = Thermostat::noise_at(temperature, drag, dynamics.time_step);
        let strain = strain_rate.size() * dynamics.time_step;
        require!(
            strain <= MOST_STRAIN_PER_STEP,
            "strain_rate gives {strain:.1e} in one step",
            "lower it, or time_step"
        );
        Ok(dynamics)
    }

    fn check_thermostat(&self, options: &StepOptions, tangential_damping: f64) -> Result<()> {
        require_not_negative("temperature", options.temperature)?;
        require!(
            options.drag > 0.0 || (options.temperature == 0.0 && !options.overdamped),
            "a temperature, like overdamped motion, acts through the drag",
            "give drag too"
        );
        let has_dashpots = options.damping + tangential_damping > 0.0 || self.record.packing.model.restitution < 1.0;
        require!(
            !(options.overdamped && has_dashpots),
            "overdamped grains have no dashpots between them",
            "leave out damping, and give the packing a restitution of 1"
        );
        Ok(())
    }

    /// Among contacts of this strain.
    fn doubt_about(&self, dynamics: &Dynamics, strain: f64) -> Option<Problem> {
        let longest = longest_stable_step(&self.stability, dynamics, strain);
        let unit = self.driver.frame.units.time();
        (dynamics.time_step > longest).then(|| {
            problem!(
                format!("time_step is {:.3e}, at which the motion may be unstable", dynamics.time_step * unit),
                format!("give less than {:.3e}, or leave it unset", longest * unit)
            )
        })
    }

    /// Those of the integrator, if it has these options.
    fn continued_dynamics(&self, options: &StepOptions) -> Option<Dynamics> {
        self.integrator().filter(|integrator| integrator.options == *options).map(|integrator| integrator.dynamics)
    }

    /// Refuses steps that cannot work.
    pub(crate) fn checked_dynamics(&mut self, steps: u64, options: &StepOptions) -> Result<Dynamics> {
        let continued = self.continued_dynamics(options);
        let dynamics = continued.map_or_else(|| self.dynamics(options), Ok)?;
        if continued.is_none() && self.doubt_about(&dynamics, ROUGH_STRAIN).is_some() {
            let strain = self.driver()?.measure()?.strain();
            self.doubt_about(&dynamics, strain).map_or(Ok(()), |doubt| Err(Error::Input(doubt)))?;
        }
        if dynamics.strain_rate != Strain::ZERO {
            let stretch = dynamics.strain_rate.stretch * (dynamics.time_step * steps as f64);
            self.require_room("strain_rate", stretch.map(f64::exp))?;
        }
        Ok(dynamics)
    }

    /// Takes steps of velocity Verlet. Two calls with the same options give the bits of one call for all their steps.
    ///
    /// A time step that is unstable is refused. If the motion outgrows it later, the state stays where that showed.
    pub fn step(&mut self, steps: u64, options: &StepOptions) -> Result<()> {
        let dynamics = self.checked_dynamics(steps, options)?;
        if steps == 0 {
            return Ok(());
        } else if self.continued_dynamics(options).is_none() {
            self.start_integrator(*options, dynamics)?;
        }
        self.forget_claims();
        self.release_sides(&dynamics.strain_rate.stretch);
        if let Some((piston, _)) = self.integrator().and_then(|integrator| integrator.piston) {
            self.release_sides(&Vector::from(piston.free_axes.map(f64::from)));
        }
        let first_step = self.driver.steps();
        self.take_steps(steps).map_err(|failure| match failure {
            Error::NotConverged { reason, .. } => {
                let steps = self.driver.steps() - first_step;
                Error::NotConverged {
                    steps,
                    reason: Problem::new(reason.message(), "a shorter time_step may be stable"),
                }
            }
            other => {
                self.is_lost = true;
                other
            }
        })
    }

    /// With the piston's share of the rate. Without an integrator, only the restitution acts.
    pub(super) fn last_dynamics(&self) -> Dynamics {
        let Some(IntegratorState { dynamics, piston, .. }) = self.integrator() else {
            return Dynamics { is_physical: true, ..Dynamics::default() };
        };
        Dynamics {
            strain_rate: piston.map_or(dynamics.strain_rate, |(_, rate)| dynamics.strain_rate + rate),
            ..*dynamics
        }
    }

    fn move_piston(&mut self, whole: &Observables, volume: f64) {
        if let Role::Moving { integrator: Some(integrator), .. } = &mut self.role
            && let Some((piston, rate)) = &mut integrator.piston
        {
            *rate = piston.rate(whole, volume, &integrator.dynamics.strain_rate);
        }
    }

    fn piston_for(&mut self, options: &StepOptions, dynamics: &Dynamics) -> Result<Option<FlowPiston>> {
        let Some(hold @ (Hold::Pressure | Hold::Lateral)) = options.hold else { return Ok(None) };
        require!(dynamics.strain_rate != Strain::ZERO, "hold keeps the stress of a flow", "give a strain_rate");
        let are_independent = hold == Hold::Lateral;
        let mut free_axes = self.record.free_axes();
        free_axes[self.record.packing.space.dim - 1] &= !are_independent;
        require!(
            free_axes.contains(&true) && !self.record.packing.makeup.has_gravity(),
            "no side of this box is free to hold a stress",
            "leave out hold"
        );
        let thermo = self.driver()?.measure()?;
        let now = self.driver.observables(Some(dynamics))?.virial.diagonal() / thermo.space.volume();
        let restored = self.restored_hold.filter(|(earlier, _)| earlier == options);
        let held = restored.map_or(now, |(_, held)| held.into());
        let is_loaded = thermo.contacts > 0.0 && held.iter().take(thermo.space.dim).all(|&stress| stress > 0.0);
        require!(is_loaded, "the grains bear no stress to hold", "`relax` them to a pressure first");
        Ok(Some(FlowPiston { held, free_axes, are_independent }))
    }

    fn start_integrator(&mut self, options: StepOptions, mut dynamics: Dynamics) -> Result<()> {
        let grains = self.len() as u32;
        match self.role {
            _ if (options.temperature > 0.0 || options.overdamped) && self.driver.forcing.labels.is_empty() => {
                self.change(|contents| {
                    contents.forcing.labels = (0..grains).collect();
                    Ok(())
                })?;
            }
            Role::Moving { .. } => self.synchronise_velocities()?,
            Role::Relaxing(_) => self.change(|_| Ok(()))?,
        }
        let piston = self.piston_for(&options, &dynamics)?.map(|piston| (piston, Strain::ZERO));
        self.restored_hold = None;
        self.last_time_step = Some(options.time_step.unwrap_or(dynamics.time_step * self.driver.frame.units.time()));
        // The half kick counts as the last step, whose random force it completes.
        dynamics.thermostat.step_offset = self.steps_taken.wrapping_sub(self.driver.steps() + 1);
        let half_kick = Dynamics { time_step: 0.0, extra_kick: dynamics.time_step / 2.0, ..dynamics };
        self.driver()?.coast(half_kick, 1)?;
        let first_step = self.driver.steps();
        if let Role::Moving { integrator, .. } = &mut self.role {
            *integrator = Some(IntegratorState { options, dynamics, piston, first_step }.into());
        }
        Ok(())
    }

    /// All that happens between steps does so at counts that do not depend on where the calls end.
    fn take_steps(&mut self, mut steps: u64) -> Result<()> {
        let has_piston = self.integrator().is_some_and(|integrator| integrator.piston.is_some());
        let period = if has_piston { STROKE } else { BATCH };
        while let (dynamics, Role::Moving { sorting, .. }, true) = (self.last_dynamics(), &mut self.role, steps > 0) {
            // A load forgets the velocities before the last step, so it waits until there is a next one.
            let skin = self.driver.stepping().skin;
            let is_due_for_load = sorting.is_outdated(skin);
            if is_due_for_load {
                *sorting = Sorting::new(skin);
            }
            let batch = u64::from(period - sorting.steps % period).min(steps) as u32;
            sorting.steps += batch;
            let ends_batch = sorting.steps.is_multiple_of(BATCH);
            let ends_stroke = has_piston && sorting.steps.is_multiple_of(STROKE);
            steps -= u64::from(batch);
            let driver = self.driver()?;
            if is_due_for_load {
                driver.reload()?;
            }
            if !ends_batch && !ends_stroke {
                return driver.coast(dynamics, batch);
            }
            let thermo = driver.step(dynamics, batch)?;
            if ends_stroke {
                let whole = driver.observables(Some(&dynamics))?;
                self.move_piston(&whole, thermo.space.volume());
            }
            if !ends_batch {
                continue;
            }
            self.driver.end_batch(&thermo)?;
            if let Some(doubt) = self.doubt_about(&dynamics, thermo.strain()) {
                return Err(Error::NotConverged { steps: 0, reason: doubt.after("the contacts have stiffened, and ") });
            }
        }
        Ok(())
    }
}
