//! A flow at a finite rate: the grains have their own masses and restitution, and each row is a mean over its interval.

use nalgebra::Matrix3;

use super::path::Path;
use super::recorder::{Arrival, Recorder, contact_snapshot, uncertified};
use super::row::FlowMeans;
use super::sample::Sample;
use crate::analysis::compare::ContactSnapshot;
use crate::config::{FlowRate, Hold, limits};
use crate::engine::{Dynamics, Rates, State, Thermo};
use crate::error::{Error, Result, problem, require};
use crate::event::{Event, Progress, Watcher};
use crate::message::{Key, message};
use crate::model::network::Network;
use crate::model::record::{Movement, Record, Target};
use crate::model::space::Strain;
use crate::model::units::Units;
use crate::protocol::piston::STROKE;
use crate::protocol::{BATCH, Certified, FlowPiston, Goal, Plan};
use crate::run::checkpoint::{PathMotion, PathState, Prediction, RowState};
use crate::run::driver::Driver;
use crate::run::physical::state_of;

/// The time step suits contacts under so many times the first pressure, or that of collisions at the flow's rate.
const PEAK_LOAD: f64 = 30.0;
/// Its share of half the stable one. A collision then takes about 30 steps.
const STEP_SHARE: f64 = 0.5;
/// A faster flow would carry grains through each other.
const MOST_STRAIN_PER_STEP: f64 = 5e-3;
/// A row ends in a restart point once so many steps have passed since the last.
const STEPS_BETWEEN_RESTART_POINTS: u64 = 5000;

/// In reduced units, with the record's masses and velocities.
pub(super) fn start(record: &Record, units: &Units) -> Result<State> {
    record.require_masses()?;
    let model = record.packing.model;
    require!(
        model.restitution < 1.0,
        "without a restitution below 1 the flow would heat the grains without end",
        message!("give ", Key("restitution"))
    );
    let Rates { velocities, spins } =
        record.movement.as_ref().map(|own| own.rates(units, &record.packing.radii)).unwrap_or_default();
    Ok(State {
        velocities,
        spins: if model.friction.is_some() { spins } else { Vec::new() },
        ..state_of(record, units)
    })
}

/// In reduced units, and constant along the path.
struct Flow {
    /// Per unit of the path's strain.
    direction: Strain,
    rate: f64,
    time_step: f64,
    piston: Option<FlowPiston>,
    mass: f64,
    solid_volume: f64,
    plan: Plan,
}

impl Flow {
    fn new(record: &Record, path: &Path, plan: Plan, start: &RowState) -> Result<Self> {
        let units = path.in_box.units;
        let mass = record.grain_masses().sum::<f64>() / units.mass;
        let solid_volume = record.packing.solid_volume() / units.length.powi(units.dim as i32);
        let density = mass / solid_volume;
        let pressure = start.virial_pressure / units.stress();
        // The unit of length is the mean diameter.
        let rate = match path.loading.flow() {
            Some(FlowRate::StrainRate(rate)) => rate * units.time(),
            Some(FlowRate::InertialNumber(number)) => number * (pressure / density).sqrt(),
            None => 0.0,
        };
        require!(
            rate > 0.0,
            "the packing has no pressure, by which an inertial number could give a rate",
            message!("give ", Key("strain_rate"))
        );
        let strain_under = |load: f64| plan.typical_grain.strain(Target::VirialPressure(load));
        let of_collisions = density * rate * rate;
        let exponent = plan.model.law.exponent();
        let deepest = strain_under(PEAK_LOAD * pressure)
            .max(strain_under(PEAK_LOAD * of_collisions).powf(exponent / (exponent + 1.0)));
        let time_step = STEP_SHARE * plan.stability.physical_time_step(deepest, Default::default(), 0.0);
        require!(
            rate * time_step <= MOST_STRAIN_PER_STEP,
            "the flow would strain the box faster than sound crosses a grain",
            "lower the rate, or check its unit"
        );
        let hold = path.loading.straining().map(|straining| straining.hold);
        let piston = matches!(hold, Some(Hold::Pressure | Hold::Lateral)).then(|| FlowPiston {
            held: start.normal_stresses.map(|stress| stress / units.stress()).into(),
            free_axes: path.goal(1, start).conditions().free_axes,
            are_independent: hold == Some(Hold::Lateral),
        });
        let unit_map = path.map(1.0);
        let direction = Strain { stretch: unit_map.scale.map(f64::ln), shear: unit_map.shear };
        Ok(Self { direction, rate, time_step, piston, mass, solid_volume, plan })
    }

    fn require_sound(&self, thermo: &Thermo, steps: u64) -> Result<()> {
        let overlap = thermo.strain();
        let longest_step = 2.0 * self.plan.stability.physical_time_step(overlap, Default::default(), 0.0);
        if overlap < limits::DEEPEST_OVERLAP && self.time_step < longest_step {
            return Ok(());
        }
        let reason = problem!(
            "the grains have come to overlap by {overlap:.1e} of their distance, far more than at the start",
            message!("give ", Key("hold").set_to("pressure"), ", or a looser start")
        );
        Err(Error::NotConverged { steps, reason })
    }
}

/// The way to one row.
struct Interval {
    imposed: Strain,
    dynamics: Dynamics,
    strokes: u64,
    taken: u64,
    stress_sum: Matrix3<f64>,
    fraction_sum: f64,
    energy_sum: f64,
}

impl Interval {
    /// The time step shrinks a little, so that whole strokes cover this strain.
    fn new(flow: &Flow, strain: f64) -> Self {
        let duration = strain.abs() / flow.rate;
        let strokes = (duration / (f64::from(STROKE) * flow.time_step)).ceil();
        let imposed = flow.direction * flow.rate.copysign(strain);
        let time_step = duration / (f64::from(STROKE) * strokes);
        let dynamics = Dynamics { time_step, strain_rate: imposed, is_physical: true, ..Dynamics::default() };
        Self {
            imposed,
            dynamics,
            strokes: strokes as u64,
            taken: 0,
            stress_sum: Matrix3::zeros(),
            fraction_sum: 0.0,
            energy_sum: 0.0,
        }
    }

    /// Up to a batch of steps.
    fn advance(&mut self, flow: &Flow, driver: &mut Driver) -> Result<Thermo> {
        let end = self.strokes.min(self.taken + u64::from(BATCH / STROKE));
        if driver.is_due_for_load() {
            driver.reload()?;
        }
        loop {
            let thermo = driver.step(self.dynamics, STROKE)?;
            let whole = driver.observables(Some(&self.dynamics))?;
            let volume = thermo.space.volume();
            self.stress_sum += whole.virial / volume;
            self.fraction_sum += flow.solid_volume / volume;
            self.energy_sum += whole.translational_energy;
            if let Some(piston) = &flow.piston {
                self.dynamics.strain_rate = self.imposed + piston.rate(&whole, volume, &self.imposed);
            }
            self.taken += 1;
            if self.taken == end || driver.is_due_for_load() {
                return flow.require_sound(&thermo, driver.steps()).map(|()| thermo);
            }
        }
    }

    fn means(&self, flow: &Flow, units: &Units) -> FlowMeans {
        let strokes = self.taken as f64;
        let stress = self.stress_sum / strokes;
        let pressure = stress.trace() / units.dim as f64;
        FlowMeans {
            stress: stress * units.stress(),
            packing_fraction: self.fraction_sum / strokes,
            temperature: 2.0 * self.energy_sum / (strokes * units.dim as f64 * flow.mass) * units.speed().powi(2),
            inertial_number: if pressure > 0.0 {
                flow.rate * (flow.mass / (flow.solid_volume * pressure)).sqrt()
            } else {
                0.0
            },
        }
    }
}

/// Returns the last state, which claims nothing. Unless the run resumes, the start is on the engine.
pub(super) fn follow(
    mut recorder: Recorder,
    mut sample: Sample,
    resumed: Option<(PathState, State)>,
    watcher: &mut Watcher,
) -> Result<Certified> {
    let (stepping, state) = match resumed {
        Some((path_state, state)) => (path_state.stepping, state),
        None => {
            add_first_row(&mut recorder, watcher)?;
            (sample.driver.stepping(), sample.driver.unload()?)
        }
    };
    let flow = Flow::new(recorder.record, recorder.path, sample.plan, &recorder.landmarks.start)?;
    let mut restart = Some((stepping, state));
    let mut last_restart_point = 0;
    let mut previous = None;
    loop {
        if let Some((stepping, state)) = restart.take() {
            recorder.remember(stepping, PathMotion::Increments(Prediction::default()), &state);
            previous = Some(contact_snapshot(sample.driver.frame.restore(state.packing.clone()), &mut sample.driver)?);
            last_restart_point = stepping.steps;
            sample.driver.load(stepping, state)?;
        }
        let means = cover_interval(&flow, &mut recorder, &mut sample, watcher)?;
        let [row, last_row] = recorder.increment();
        let state = add_row(&mut recorder, &mut sample, &means, &mut previous, watcher)?;
        if row == last_row {
            return Ok(state);
        }
        if sample.driver.steps() - last_restart_point >= STEPS_BETWEEN_RESTART_POINTS {
            let state = sample.driver.unload()?;
            restart = Some((sample.driver.stepping(), state));
        }
    }
}

fn add_first_row(recorder: &mut Recorder, watcher: &mut Watcher) -> Result<()> {
    let start = recorder.record;
    let record = uncertified(start.packing.clone());
    let examined = &record.examine()?;
    let space = record.packing.space;
    let mut row = recorder.row(Arrival { examined, space, change: None, step: 0 });
    let velocities = start.movement.iter().flat_map(|movement| &movement.velocities);
    let squares: f64 =
        velocities.zip(start.grain_masses()).map(|(velocity, mass)| mass * velocity.norm_squared()).sum();
    let means = FlowMeans {
        stress: examined.network.virial() / space.volume(),
        packing_fraction: examined.summary.packing_fraction,
        temperature: squares / (space.dim as f64 * start.grain_masses().sum::<f64>()),
        inertial_number: 0.0,
    };
    row.cells.take_means(&means, &recorder.path.loading, means.packing_fraction);
    recorder.keep_if_due(start, watcher)?;
    recorder.push(row)?;
    recorder.path.check_start(&recorder.landmarks.start).map(drop)
}

fn cover_interval(
    flow: &Flow,
    recorder: &mut Recorder,
    sample: &mut Sample,
    watcher: &mut Watcher,
) -> Result<FlowMeans> {
    let mut interval = Interval::new(flow, recorder.path.strain_of(recorder.next_row()));
    let needed = interval.strokes.saturating_mul(STROKE.into());
    require!(
        needed <= sample.max_steps,
        "at this rate a row takes {needed} steps",
        message!("raise the rate or ", Key("max_steps"), ", or lower ", Key("step"))
    );
    while interval.taken < interval.strokes {
        let thermo = sample.driver.on_threads(|driver| interval.advance(flow, driver))?;
        let steps = sample.driver.steps();
        let progress = Progress {
            phase: "flow",
            steps,
            pressure_ratio: flow.piston.map_or(1.0, |piston| thermo.normal_stresses().sum() / piston.held.sum()),
            residual: thermo.residual(),
            tolerance: f64::INFINITY,
            increment: Some(recorder.increment()),
        };
        recorder.write_checkpoint_if_due(watcher);
        if watcher(Event::Progress(progress)).is_break() {
            return Err(Error::Cancelled { steps });
        }
    }
    Ok(interval.means(flow, &sample.driver.frame.units))
}

/// Returns the row's state.
fn add_row(
    recorder: &mut Recorder,
    sample: &mut Sample,
    means: &FlowMeans,
    previous: &mut Option<ContactSnapshot>,
    watcher: &mut Watcher,
) -> Result<Certified> {
    let driver = &mut sample.driver;
    let mut packing = driver.packing()?;
    let space = recorder.path.space_of_row(recorder.next_row(), &packing.space);
    packing.map(&packing.space.map_to(&space));
    packing.space = space;
    packing.springs = driver.on_threads(|_| Network::of(&packing).map(|network| network.admissible_springs()))?;
    let movement = Movement::of(&driver.whole_step_rates()?, &driver.frame.units, &packing.radii);
    let record = Record { movement: Some(movement), ..uncertified(packing) };
    let examined = &driver.on_threads(|_| record.examine())?;
    let snapshot = ContactSnapshot::of(examined);
    let change = previous.as_ref().map(|previous| previous.changes_to(&snapshot));
    *previous = Some(snapshot);
    let step = driver.steps();
    let mut row = recorder.row(Arrival { examined, space, change: change.as_ref(), step });
    row.cells.take_means(means, &recorder.path.loading, recorder.landmarks.start.packing_fraction);
    let summary = examined.summary;
    let state = recorder.labelled(Certified { record, summary }, sample, step);
    recorder.keep_if_due(&state.record, watcher)?;
    recorder.push(row).map(|()| state)
}
