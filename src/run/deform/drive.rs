//! Moves the box of frictional grains along a path, stroke by stroke.
//!
//! Nothing here depends on where the rows lie. It only pauses for them, which changes no bit of the motion.

use super::path::Path;
use crate::config::{Loading, Straining, limits};
use crate::engine::Thermo;
use crate::error::{Error, Result, problem};
use crate::event::Progress;
use crate::message::{Key, message};
use crate::model::record::Target;
use crate::model::space::{AXIS_NAMES, Space, Strain, Vector};
use crate::protocol::piston::STROKE;
use crate::protocol::servo::Servo;
use crate::protocol::{BATCH, Goal, Plan};
use crate::run::checkpoint::RowState;
use crate::run::driver::Driver;

/// I = ε̇ d √(ρ/p) at the default rate.
const INERTIAL_NUMBER: f64 = 5e-4;
/// The steps in which the rate grows e-fold after each start or turn. The grains' elastic answer takes far fewer.
const RAMP_STEPS: f64 = 500.0;
/// The ramp sets out as if the path had come this share of the contact strain.
const HEAD_START: f64 = 1e-3;
/// That head start is at most this share of the amplitude.
const HEAD_START_OF_AMPLITUDE: f64 = 0.03;
/// A row that a sudden slip finds with its held stress off by this share is put off. The path waits meanwhile.
const ROW_EXCESS: f64 = 0.04;
/// The steps of waiting after which the stress counts as impossible to hold.
const PATIENCE: u64 = 2_000_000;
/// A ladder changes the pressure e-fold in so many inertial times.
const LADDER_TIMES: f64 = 20.0;
/// A rung is reached within this share of its pressure.
const ON_RUNG: f64 = 1e-3;

pub(super) enum Pause {
    /// The state on the engine is that of the next row.
    Row,
    Batch(Progress),
}

#[derive(Clone, Copy)]
struct Stroke {
    first_step: u64,
    /// The length of the path at its end.
    covered: f64,
}

pub(super) struct Drive<'a> {
    path: &'a Path,
    /// With the conditions of the hold, or of the ladder's present aim.
    pub plan: Plan,
    pub servo: Servo,
    /// The length of the path before the present stroke: a strain, or on a ladder a number of rungs.
    pub covered: f64,
    /// In reduced units: the start's box, the largest diameter, and on a ladder the start's pressure and the rungs.
    first_space: Space,
    largest_diameter: f64,
    aims: Vec<Target>,
    /// The reading after the last stroke; `None` after a load.
    thermo: Option<Thermo>,
    stroke: Option<Stroke>,
    waited: u64,
}

impl<'a> Drive<'a> {
    /// At the start. `plan` has the sizes of the grains.
    pub fn new(path: &'a Path, plan: &Plan, start: &RowState) -> Self {
        let units = path.in_box.units;
        let contact_strain = path.strain_of_grains(start);
        Self {
            path,
            plan: plan.under(path.goal(1, start).conditions(), contact_strain),
            servo: Servo::new(contact_strain),
            covered: 0.0,
            first_space: path.first_space.stretched(&Vector::repeat(units.length.recip())),
            largest_diameter: path.largest_diameter / units.length,
            aims: path.rungs_from_start(start).into_iter().map(|aim| units.reduced_target(aim)).collect(),
            thermo: None,
            stroke: None,
            waited: 0,
        }
    }

    /// Whether the path is so short that its steps would be lost in the f32 rounding of the tangential forces.
    pub fn needs_f64(&self) -> bool {
        self.path.loading.straining().is_some_and(|path| path.amplitude.abs() < HEAD_START * self.servo.contact_strain)
    }

    /// After a load, so that a run that resumes there goes on alike.
    pub fn forget_reading(&mut self) {
        self.thermo = None;
    }

    /// The strain per step that the path keeps to, once it is under way.
    pub fn pace(&self) -> f64 {
        self.path.relative_rate * INERTIAL_NUMBER / self.servo.inertial_time(&self.plan)
    }

    /// Steps to the state of this row, or to the end of a batch.
    pub fn advance(&mut self, driver: &mut Driver, row: u64) -> Result<Pause> {
        loop {
            let stroke = match self.stroke {
                Some(stroke) => stroke,
                None => {
                    let thermo = self.thermo.map_or_else(|| driver.measure(), Ok)?;
                    match self.next_stroke(&thermo, row, driver.steps())? {
                        Some(stroke) => *self.stroke.insert(stroke),
                        None => return Ok(Pause::Row),
                    }
                }
            };
            let mut advance_to = |step: u32| {
                let steps = (stroke.first_step + u64::from(step)).saturating_sub(driver.steps());
                driver.step(self.servo.dynamics, steps as u32)
            };
            if let Some(step) = self.step_of_row(stroke, row)
                && self.plan.conditions.held_excess(&advance_to(step)?) < ROW_EXCESS
            {
                return Ok(Pause::Row);
            }
            let thermo = advance_to(STROKE)?;
            self.covered = stroke.covered;
            self.thermo = Some(thermo);
            self.stroke = None;
            self.servo.follow(&self.plan, &thermo);
            if driver.steps().is_multiple_of(BATCH.into()) {
                self.require_sound(&thermo, driver.steps())?;
                driver.end_batch(&thermo)?;
                return Ok(Pause::Batch(self.progress(&thermo, driver.steps())));
            }
        }
    }

    /// The step of the stroke that comes nearest to this row's strain, if the stroke gets that far.
    fn step_of_row(&self, stroke: Stroke, row: u64) -> Option<u32> {
        let length = self.path.loading.straining()?.length_after(row);
        let share = ((length - self.covered) / (stroke.covered - self.covered).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        // The margin is for a row at a turn or at the end, whose length is rounded in two ways.
        (length <= stroke.covered * (1.0 + 1e-14)).then(|| (share * f64::from(STROKE)).round() as u32)
    }

    /// Sets the servo for it. `None` if a ladder has reached the rung of this row.
    fn next_stroke(&mut self, thermo: &Thermo, row: u64, first_step: u64) -> Result<Option<Stroke>> {
        if let Loading::Ladder(..) = self.path.loading {
            self.plan.conditions.target = Some(self.aim());
        }
        let excess = self.plan.conditions.held_excess(thermo);
        let freedom = self.servo.piston.throttle(excess);
        self.waited = if freedom > 0.0 { 0 } else { self.waited + u64::from(STROKE) };
        if self.waited > (PATIENCE as f64 / self.path.relative_rate.min(1.0)) as u64 {
            let reason = problem!(
                format!(
                    "the stress cannot be held: for {} steps the sides have moved, and it is still {:.0}% off",
                    self.waited,
                    100.0 * excess
                ),
                "use more grains, or another hold"
            );
            return Err(Error::NotConverged { steps: first_step, reason });
        }
        let covered = match self.path.loading.straining() {
            Some(straining) => self.strain(straining, thermo, freedom),
            None if self.covered >= row as f64 && excess < ON_RUNG => return Ok(None),
            None => self.climb(thermo, freedom, row),
        };
        Ok(Some(Stroke { first_step, covered }))
    }

    /// The least time in which the grains answer a load elastically.
    fn ramp_steps(&self) -> f64 {
        RAMP_STEPS * self.servo.mass_excess(&self.plan).sqrt() / self.path.relative_rate
    }

    /// Returns the length of the path after the stroke.
    fn strain(&mut self, straining: &Straining, thermo: &Thermo, freedom: f64) -> f64 {
        let [turn, end] = straining.run_around(self.covered);
        let head_start = (HEAD_START * self.plan.strain()).min(HEAD_START_OF_AMPLITUDE * straining.amplitude.abs());
        let rate = self.pace().min((self.covered - turn + head_start) / self.ramp_steps());
        let covered = (self.covered + freedom * rate * f64::from(STROKE)).min(end);
        // From the box as it is, so that no error of the strokes before adds up.
        let [now, next] = [self.covered, covered].map(|length| straining.strain_at(length));
        let expected = thermo.space.mapped(&self.path.map(next - now));
        let wanted = self.path.space_at(&self.first_space, next, &expected);
        let imposed = Strain::ZERO.then(&thermo.space.map_to(&wanted)) * f64::from(STROKE).recip();
        self.servo.load(&self.plan, thermo, imposed, self.servo.fastest_piston(&self.plan));
        covered
    }

    /// Returns the rungs after the stroke. The piston alone moves the box, after an aim that glides to the next rung.
    fn climb(&mut self, thermo: &Thermo, freedom: f64, row: u64) -> f64 {
        let [from, to] = [row - 1, row].map(|rung| self.aims[rung as usize].value());
        let gliding = LADDER_TIMES * self.servo.inertial_time(&self.plan) / self.path.relative_rate;
        let steps = (gliding * (to / from).ln().abs()).max(self.ramp_steps());
        self.servo.load(&self.plan, thermo, Strain::ZERO, self.pace());
        (self.covered + freedom * f64::from(STROKE) / steps).min(row as f64)
    }

    fn aim(&self) -> Target {
        let rung = (self.covered as usize).min(self.aims.len() - 2);
        let from = self.aims[rung];
        let to = self.aims[rung + 1];
        to.with_value(from.value() * (to.value() / from.value()).powf(self.covered - rung as f64))
    }

    fn require_sound(&self, thermo: &Thermo, steps: u64) -> Result<()> {
        let space = thermo.space;
        let overlap = thermo.strain();
        let is_thin =
            |&axis: &usize| space.width(axis) < self.largest_diameter * if space.wraps(axis) { 1.5 } else { 1.0 };
        let reason = match (0..space.dim).find(is_thin).map(|axis| AXIS_NAMES[axis]) {
            Some(axis) => {
                problem!("the box has become too thin for its grains in {axis}", "use more grains or less strain")
            }
            None if overlap > limits::DEEPEST_OVERLAP => problem!(
                "the grains overlap by {overlap:.2} of their distance, and would pass through each other",
                message!("use less strain, or ", Key("hold").set_to("pressure"))
            ),
            None => return Ok(()),
        };
        Err(Error::NotConverged { steps, reason })
    }

    fn progress(&self, thermo: &Thermo, steps: u64) -> Progress {
        let pressure_ratio = self.plan.conditions.pressure_ratio(thermo);
        let residual = thermo.residual();
        Progress { phase: "load", steps, pressure_ratio, residual, tolerance: f64::INFINITY, increment: None }
    }
}
