//! The path of frictional grains, whose contacts remember it. The box moves without a jump, rows are read off the
//! moving grains, and a state that is saved is brought to rest as a copy.

use super::drive::{Drive, Pause};
use super::recorder::{Arrival, Recorder, contact_snapshot, uncertified};
use super::row::Row;
use super::sample::Sample;
use crate::analysis::compare::ContactSnapshot;
use crate::analysis::examine::Examined;
use crate::engine::{State, StepperState, WEIGHTLESS};
use crate::error::{Error, Result, problem};
use crate::event::{Event, Progress, Watcher, warn};
use crate::message::{Key, message};
use crate::model::packing::Packing;
use crate::protocol::{Certified, mean_by_volume};
use crate::run::checkpoint::{LoadingState, PathMotion, PathState};

/// Grains whose stress is so small that the pace is an inertial number above this have come apart. They only collide,
/// with a stress that would vanish with the rate.
const APART_ABOVE: f64 = 0.02;

struct Continuous<'a> {
    recorder: Recorder<'a>,
    sample: Sample,
    /// A second engine, on which the kept states come to rest while the path waits on the first.
    bench: Option<Sample>,
    drive: Drive<'a>,
    /// Of the last row.
    previous: ContactSnapshot,
}

/// Returns the last state. Unless the run resumes, the start is on the engine.
pub(super) fn follow(
    mut recorder: Recorder,
    mut sample: Sample,
    bench: Option<Sample>,
    resumed: Option<(PathState, State)>,
    watcher: &mut Watcher,
) -> Result<Certified> {
    let (steps, packing) = match resumed {
        Some((PathState { stepping, motion: PathMotion::Continuous(loading), .. }, state)) => {
            let LoadingState { servo, covered, row_space: space, row_positions: positions } = *loading;
            let Packing { model, radii, .. } = &recorder.record.packing;
            let row = Packing::unchecked(space, *model, positions, radii.clone());
            let mut path = Continuous::new(recorder, sample, bench, row)?;
            path.drive.servo = servo;
            path.drive.covered = covered;
            path.sample.driver.load(stepping, state)?;
            return path.go_on(watcher);
        }
        Some((PathState { stepping, .. }, state)) => {
            if recorder.next_row() > 1 {
                let doubt = "the rows so far come from the jumps of release 0.2.0, which lower the stresses";
                warn(watcher, format!("{doubt}; delete the checkpoint to compute them again"));
            }
            (stepping.steps, sample.driver.frame.restore(state.packing))
        }
        None => {
            let start = recorder.start(&mut sample, watcher)?;
            (sample.driver.steps(), start.packing)
        }
    };
    let mut path = Continuous::new(recorder, sample, bench, packing.clone())?;
    path.set_out(packing, steps)?;
    path.go_on(watcher)
}

impl<'a> Continuous<'a> {
    /// `row` is the state of the last row.
    fn new(recorder: Recorder<'a>, mut sample: Sample, bench: Option<Sample>, row: Packing) -> Result<Self> {
        let drive = Drive::new(recorder.path, &sample.plan, &recorder.landmarks.start);
        let previous = contact_snapshot(row, &mut sample.driver)?;
        Ok(Self { recorder, sample, bench, drive, previous })
    }

    /// From the last row, whose state is at rest.
    fn set_out(&mut self, packing: Packing, steps: u64) -> Result<()> {
        let row = self.recorder.next_row() - 1;
        self.drive.covered = self.recorder.path.loading.straining().map_or(row as f64, |path| path.length_after(row));
        let masses = vec![WEIGHTLESS; packing.len()];
        let stepping = StepperState { steps, in_f64: self.drive.needs_f64(), ..StepperState::SETTLED };
        self.pass_restart_point(stepping, State::at_rest(self.sample.driver.frame.units.reduce(packing), masses))
    }

    fn go_on(mut self, watcher: &mut Watcher) -> Result<Certified> {
        loop {
            let increment @ [row, last_row] = self.recorder.increment();
            match self.sample.driver.on_threads(|driver| self.drive.advance(driver, row))? {
                Pause::Row if row == last_row => return self.finish(watcher),
                Pause::Row => self.add_row(watcher)?,
                Pause::Batch(progress) => {
                    self.end_batch(Progress { increment: Some(increment), ..progress }, watcher)?
                }
            }
        }
    }

    fn end_batch(&mut self, progress: Progress, watcher: &mut Watcher) -> Result<()> {
        let steps = progress.steps;
        if self.sample.driver.is_due_for_load() {
            let state = self.sample.driver.unload()?;
            self.pass_restart_point(self.sample.driver.stepping(), state)?;
        }
        self.recorder.write_checkpoint_if_due(watcher);
        if watcher(Event::Progress(progress)).is_break() {
            return Err(Error::Cancelled { steps });
        }
        if steps - self.recorder.landmarks.last_row.step >= self.sample.max_steps {
            let reason = problem!("the step cap came before the row did", message!("raise ", Key("max_steps")));
            return Err(Error::NotConverged { steps, reason });
        }
        Ok(())
    }

    /// Every run passes the same restart points, whether or not it writes them.
    fn pass_restart_point(&mut self, stepping: StepperState, state: State) -> Result<()> {
        let loading = LoadingState {
            servo: self.drive.servo.clone(),
            covered: self.drive.covered,
            row_space: self.previous.packing.space,
            row_positions: self.previous.packing.positions.clone(),
        };
        self.recorder.remember(stepping, PathMotion::Continuous(loading.into()), &state);
        self.drive.forget_reading();
        self.sample.driver.load(stepping, state)
    }

    fn add_row(&mut self, watcher: &mut Watcher) -> Result<()> {
        let (row, state) = self.read_row()?;
        if let (Some(bench), Some(_)) = (&mut self.bench, self.recorder.kept_path()) {
            let kept = come_to_rest(&self.recorder, &self.drive, bench, state, row.state.step, watcher)?;
            self.recorder.keep_if_due(&kept.record, watcher)?;
        }
        self.recorder.push(row)
    }

    fn finish(mut self, watcher: &mut Watcher) -> Result<Certified> {
        let (mut row, state) = self.read_row()?;
        let last = come_to_rest(&self.recorder, &self.drive, &mut self.sample, state, row.state.step, watcher)?;
        self.recorder.keep_if_due(&last.record, watcher)?;
        // So the column adds up to the steps of the run.
        row.cells.set("steps", (last.record.origin.steps - self.recorder.landmarks.last_row.step) as f64);
        self.recorder.push(row).map(|()| last)
    }

    /// The next row from the moving grains, and their state in the user's units, at the row's very strain.
    fn read_row(&mut self) -> Result<(Row, State)> {
        let Self { recorder, sample, drive, previous, .. } = self;
        let path = recorder.path;
        sample.driver.on_threads(|driver| {
            let State { packing, masses, .. } = driver.snapshot()?;
            let typical_mass = mean_by_volume(packing.space.dim, &packing.radii, &masses);
            let record = uncertified(driver.frame.restore(packing));
            let mut examined = record.examine()?;
            let change = std::mem::replace(previous, ContactSnapshot::of(&examined)).changes_to(previous);
            let pressure = examined.summary.virial_pressure / driver.frame.units.stress();
            let mut inertial_time = drive.plan.typical_grain.inertial_time(typical_mass, pressure);
            let is_apart = path.loading.straining().is_some() && drive.pace() * inertial_time > APART_ABOVE;
            if is_apart || !inertial_time.is_finite() {
                examined = Examined::without_contacts(&record.packing);
                inertial_time = drive.servo.inertial_time(&drive.plan);
            }
            let space = path.space_of_row(recorder.next_row(), &record.packing.space);
            let mut row =
                recorder.row(Arrival { examined: &examined, space, change: Some(&change), step: driver.steps() });
            let before = recorder.landmarks.last_row;
            let rate = match row.state.step - before.step {
                // Rows that lie closer than a step share a state.
                0 => drive.servo.dynamics.strain_rate.size(),
                steps => (row.state.strain - before.strain).abs() / steps as f64,
            };
            row.cells.set("inertial_number", rate * inertial_time);
            let mut packing = record.packing;
            packing.map(&packing.space.map_to(&space));
            Ok((row, State::at_rest(Packing { space, ..packing }, masses)))
        })
    }
}

/// Balances and certifies the state of the next row, under the path's hold. It was read after so many steps.
fn come_to_rest(
    recorder: &Recorder,
    drive: &Drive,
    sample: &mut Sample,
    state: State,
    steps: u64,
    watcher: &mut Watcher,
) -> Result<Certified> {
    let increment = recorder.path.rest_at(recorder.next_row(), &recorder.landmarks.start);
    let (certified, resting_steps) = sample.rest(increment, state, drive.servo.stopped(), steps, watcher)?;
    Ok(recorder.labelled(certified, sample, steps + resting_steps))
}
