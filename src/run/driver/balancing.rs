//! The one loop of batches: a schedule steers, the engine steps, and a goal judges.

use super::stragglers::{STEPS_BETWEEN_TURNS, Turn};
use super::{Audience, Driver};
use crate::engine::{State, Thermo};
use crate::error::{Error, Result, problem};
use crate::event::Progress;
use crate::message::{Key, message};
use crate::protocol::piston::STROKE;
use crate::protocol::{
    Action, BATCH, BoxMove, Certified, Finding, Goal, Margins, Plan, Protocol, RunState, Schedule, StallWatch,
    scale_masses,
};
use crate::run::outputs::Outputs;

/// An engine that finds balance so often where the f64 test does not is up against the rounding of the coordinates.
const MOST_FAILED_TESTS: u32 = 100;
/// Stragglers are calm at this share of the tolerance.
const CALM_SHARE: f64 = 0.1;

/// A way to a certified state.
pub(crate) struct Balancing<'a> {
    pub plan: Plan,
    pub schedule: Schedule,
    pub goal: &'a dyn Goal,
    /// At a given volume. Once it moves the box, its goal takes the place of the other.
    pub margins: Option<&'a mut Margins>,
    /// The count of steps at which it fails.
    pub last_step: u64,
    pub failed_tests: u32,
    /// How often the grains have been drawn anew, for the checkpoints.
    pub restarts: u32,
    /// Whether the state must still be on the engine at the end. If not, the certificate gets the engine's memory.
    pub stays_loaded: bool,
}

impl<'a> Balancing<'a> {
    /// Of a state that goes on afterwards.
    pub fn new(plan: Plan, schedule: Schedule, goal: &'a dyn Goal, last_step: u64) -> Self {
        Self { plan, schedule, goal, margins: None, last_step, failed_tests: 0, restarts: 0, stays_loaded: true }
    }

    fn current_goal(&self) -> &dyn Goal {
        self.margins.as_deref().and_then(Margins::goal).unwrap_or(self.goal)
    }
}

/// A balanced state, and the last batch before it.
pub(crate) struct Ending {
    /// `None` if a contact spans half of the box.
    pub certified: Option<Box<Certified>>,
    pub progress: Progress,
}

impl Ending {
    pub fn require_certified(self) -> Result<Certified> {
        let reason = || problem!("the box is too small for its grains: a contact spans half of it", "use more grains");
        let too_narrow = || Error::NotConverged { steps: self.progress.steps, reason: reason() };
        self.certified.map(|certified| *certified).ok_or_else(too_narrow)
    }
}

impl Driver {
    /// Steps the state on the engine until it is certified. A wish to stop never discards a certified state.
    pub fn balance(&mut self, mut balancing: Balancing, audience: &mut Audience) -> Result<Ending> {
        let mut watch = StallWatch::new(self.steps());
        // A later restart point was logged before it was stored.
        if self.steps() == 0 {
            self.on_threads(|driver| driver.log_if_due(&mut audience.outputs))?;
        }
        loop {
            let outputs = &mut audience.outputs;
            let (progress, finding) = self.on_threads(|driver| driver.batch(&mut balancing, &mut watch, outputs))?;
            let flow = audience.hear(progress);
            match finding {
                Finding::Reached(certified) => return Ok(Ending { certified: Some(certified), progress }),
                Finding::TooNarrow => return Ok(Ending { certified: None, progress }),
                Finding::NotYet => audience.keep_up(self, &progress)?,
            }
            if flow.is_break() {
                return Err(Error::Cancelled { steps: progress.steps });
            } else if progress.steps >= balancing.last_step {
                return Err(at_step_cap(progress, balancing.plan.conditions.target.is_some()));
            }
        }
    }

    fn batch(
        &mut self,
        balancing: &mut Balancing,
        watch: &mut StallWatch,
        outputs: &mut Outputs,
    ) -> Result<(Progress, Finding)> {
        let end = balancing.last_step.clamp(self.steps(), self.steps() + u64::from(BATCH));
        let thermo = self.advance_to(end, balancing, outputs)?;
        let steps = self.steps();
        let box_move =
            balancing.margins.as_mut().map_or(Ok(BoxMove::Stay), |margins| margins.decide(&thermo, steps))?;
        let assessment = balancing.current_goal().assess(&thermo, steps)?;
        let progress = Progress {
            phase: balancing.schedule.phase(),
            steps,
            pressure_ratio: balancing.plan.conditions.pressure_ratio(&thermo),
            residual: balancing.current_goal().residual(&thermo),
            tolerance: assessment.tolerance,
            increment: None,
        };
        self.stepper.match_precision(&thermo)?;
        if assessment.looks_reached && box_move == BoxMove::Stay {
            match self.certify(balancing)? {
                Finding::NotYet => {}
                finding => return Ok((progress, finding)),
            }
        }
        // A fall sets no records, and ends by itself.
        if balancing.schedule.is_falling() {
            *watch = StallWatch::new(steps);
        }
        watch.check(&balancing.plan, &thermo, &progress)?;
        let Balancing { plan, schedule, .. } = balancing;
        if let Some(dynamics) = schedule.straggling(plan, &thermo).filter(|_| steps.is_multiple_of(STEPS_BETWEEN_TURNS))
        {
            let calm = CALM_SHARE * assessment.tolerance * thermo.force_scale();
            let turn = Turn { dynamics, diameter: plan.typical_grain.diameter(), calm, in_f64: self.stepping().in_f64 };
            let mut bed = self.stepper.snapshot()?;
            if turn.take(&mut bed)? {
                self.stepper.load(bed)?;
            }
        }
        let action = schedule.decide(plan, &thermo);
        // Under another gravity the records start afresh.
        if matches!(action, Action::Stiffen { .. }) {
            *watch = StallWatch::new(steps);
        }
        match action {
            Action::Continue => {}
            Action::Scale(scale) => {
                self.stepper
                    .stretch(plan.conditions.free_axes.map(|is_free| if is_free { scale } else { 1.0 }).into())?;
            }
            Action::ScaleMasses => self.change_state(|state| scale_masses(state, Protocol::Quench))?,
            Action::DealSizes(round) => {
                let mut state = self.stepper.unload()?;
                round.deal(&mut state.packing)?;
                scale_masses(&mut state, Protocol::Swap);
                self.stepper.load(state)?;
            }
            Action::Land => self.change_state(|state| {
                state.packing.crop_above_bed();
                scale_masses(state, Protocol::Verlet);
                state.velocities.clear();
                state.spins.clear();
            })?,
            Action::Stiffen { widening, extra_gravity } => self.change_state(|state| {
                state.packing.scale(widening);
                // Friction keeps its share of the load, or every contact would start to slide.
                state.packing.springs.scale((1.0 + extra_gravity) / (1.0 + state.forcing.extra_gravity));
                state.forcing.extra_gravity = extra_gravity;
            })?,
        }
        if let BoxMove::Stretch(factors) = box_move {
            self.stepper.stretch(factors)?;
            schedule.restart();
            *watch = StallWatch::new(steps);
        }
        if self.is_due_for_load() {
            self.pass_restart_point(balancing, &thermo, outputs)?;
        }
        Ok((progress, Finding::NotYet))
    }

    fn change_state(&mut self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.stepper.unload()?;
        change(&mut state);
        self.stepper.load(state)
    }

    /// Pauses for the logs, which changes nothing in the motion, and for the strokes of a piston.
    fn advance_to(
        &mut self,
        end: u64,
        Balancing { plan, schedule, .. }: &mut Balancing,
        outputs: &mut Outputs,
    ) -> Result<Thermo> {
        let mut motion = schedule.motion();
        loop {
            let now = self.steps();
            let stroke_end = if schedule.has_moving_piston() { (now + 1).next_multiple_of(STROKE.into()) } else { end };
            let pause = outputs.next_log(now + 1).unwrap_or(end).min(stroke_end).min(end);
            let thermo = self.stepper.advance(motion, (pause - now) as u32)?;
            self.log_if_due(outputs)?;
            motion = motion.continued();
            if let Schedule::Servo(servo) = schedule
                && pause == stroke_end
            {
                servo.settle(plan, &thermo);
                motion = schedule.motion();
            }
            if pause == end {
                return Ok(thermo);
            }
        }
    }

    fn log_if_due(&mut self, outputs: &mut Outputs) -> Result<()> {
        let step = self.steps();
        if outputs.next_log(step) == Some(step) { outputs.log(step, self.stepper.snapshot()?) } else { Ok(()) }
    }

    fn certify(&mut self, balancing: &mut Balancing) -> Result<Finding> {
        let state = if balancing.stays_loaded { self.stepper.snapshot() } else { self.stepper.unload() }?;
        let finding = balancing.current_goal().certify(self.frame.restore(state.packing.clone()))?;
        if let Finding::NotYet = finding {
            balancing.failed_tests += 1;
            if balancing.failed_tests >= MOST_FAILED_TESTS {
                let cause = "the forces balance, but not once the coordinates are rounded to f64";
                return Err(Error::NotConverged {
                    steps: self.steps(),
                    reason: problem!(cause, message!("raise ", Key("tol"))),
                });
            }
            // The engine's view was off by rounding; a fresh anchor corrects it.
            self.stepper.load(state)?;
        }
        Ok(finding)
    }

    fn pass_restart_point(&mut self, balancing: &Balancing, thermo: &Thermo, outputs: &mut Outputs) -> Result<()> {
        let state = self.stepper.unload()?;
        self.stepper.choose_precision(&state, thermo);
        let Balancing { failed_tests, restarts, .. } = *balancing;
        let schedule = balancing.schedule.clone();
        outputs.remember(RunState { stepping: self.stepping(), schedule, failed_tests, restarts }, &state);
        self.stepper.load(state)
    }
}

fn at_step_cap(Progress { phase, steps, pressure_ratio, residual, .. }: Progress, has_target: bool) -> Error {
    let pressure =
        if has_target { format!("{pressure_ratio:.4} times the target pressure and ") } else { String::new() };
    let reason = problem!(
        "the step cap came in phase `{phase}`, at {pressure}a residual of {residual:.1e}",
        message!("raise ", Key("max_steps"))
    );
    Error::NotConverged { steps, reason }
}
