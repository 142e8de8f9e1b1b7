//! The path of frictional grains, whose contacts remember it. The box moves without a jump, rows are read off the moving
//! grains, and a state that is saved is brought to rest as a copy.

use super::drive::{Drive, Pause};
use super::recorder::{Arrival, Recorder, footprint_of, uncertified};
use super::row::Cells;
use super::sample::Sample;
use crate::analysis::balance::Summary;
use crate::analysis::compare::Footprint;
use crate::analysis::examine::Examined;
use crate::engine::{State, StepperState};
use crate::error::{Error, Result};
use crate::event::{Event, Progress, Watcher, warn};
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::protocol::{RunState, Schedule, mean_by_volume};
use crate::run::checkpoint::{Checkpoint, LoadingState};

/// A mass that the first step raises to the scaled one.
const WEIGHTLESS: f64 = 1e-20;
/// Grains whose stress is so small that the pace is an inertial number above this have come apart. They only collide,
/// with a stress that would vanish with the rate.
const APART_ABOVE: f64 = 0.02;

struct Continuous<'a> {
    recorder: Recorder<'a>,
    sample: Sample,
    /// A second engine, on which the kept states come to rest while the path waits on the first.
    bench: Option<Sample>,
    drive: Drive<'a>,
    /// Of the last row, with its step.
    previous: Footprint,
    previous_step: u64,
}

/// Returns the last state. Without a checkpoint, the start is on the engine.
pub(super) fn follow(
    mut recorder: Recorder,
    (mut sample, bench): (Sample, Option<Sample>),
    checkpoint: Option<Checkpoint>,
    watcher: &mut Watcher,
) -> Result<(Record, Summary)> {
    let (steps, packing) = match checkpoint {
        Some(Checkpoint {
            run_state: RunState { stepping, schedule: Schedule::Servo(servo), .. },
            state,
            loading: Some(loading),
            ..
        }) => {
            let LoadingState { covered, row_space: space, row_positions: positions } = loading;
            let (model, radii) = (recorder.record.packing.model, recorder.record.packing.radii.clone());
            let row = Packing { space, model, positions, radii, springs: Vec::new() };
            let mut path = Continuous::new(recorder, sample, bench, row)?;
            (path.drive.servo, path.drive.covered) = (servo, covered);
            path.sample.load(stepping, state)?;
            return path.go_on(watcher);
        }
        Some(Checkpoint { run_state, state, .. }) => {
            if recorder.next_row() > 1 {
                warn(
                    watcher,
                    "the rows so far come from the jumps of release 0.2.0, which lower the stresses; delete the checkpoint to compute them again",
                );
            }
            (run_state.stepping.steps, sample.frame.restore(state.packing))
        }
        None => {
            let start = recorder.start(&mut sample, watcher)?;
            (sample.steps(), start.packing)
        }
    };
    let mut path = Continuous::new(recorder, sample, bench, packing.clone())?;
    path.set_out(packing, steps)?;
    path.go_on(watcher)
}

impl<'a> Continuous<'a> {
    /// `row` is the state of the table's last row.
    fn new(recorder: Recorder<'a>, sample: Sample, bench: Option<Sample>, row: Packing) -> Result<Self> {
        let (drive, previous) = (Drive::new(recorder.path, &sample.plan, recorder.table), footprint_of(row, &sample)?);
        let previous_step = recorder.table.column("steps").iter().sum::<f64>() as u64;
        Ok(Self { recorder, sample, bench, drive, previous, previous_step })
    }

    /// From the table's last row, whose state is at rest.
    fn set_out(&mut self, packing: Packing, steps: u64) -> Result<()> {
        let row = self.recorder.next_row() - 1;
        self.drive.covered = self.recorder.path.loading.straining().map_or(row as f64, |path| path.length_after(row));
        let masses = vec![WEIGHTLESS; packing.len()];
        let stepping = StepperState { steps, finishing: self.drive.needs_f64(), ..StepperState::SETTLED };
        self.pass_waypoint(stepping, State::at_rest(self.sample.frame.units.reduce(packing), masses))
    }

    fn go_on(mut self, watcher: &mut Watcher) -> Result<(Record, Summary)> {
        loop {
            let (increment @ [row, last_row], engine) = (self.recorder.increment(), &mut self.sample.engine);
            match engine.pool.install(|| self.drive.advance(&mut engine.stepper, row))? {
                Pause::Row if row == last_row => return self.finish(watcher),
                Pause::Row => self.add_row(watcher)?,
                Pause::Batch(progress) => {
                    self.end_batch(Progress { increment: Some(increment), ..progress }, watcher)?
                }
            }
        }
    }

    fn end_batch(&mut self, progress: Progress, watcher: &mut Watcher) -> Result<()> {
        let (steps, engine) = (progress.steps, &mut self.sample.engine);
        if engine.stepper.is_due_for_load() {
            let state = engine.pool.install(|| engine.stepper.unload())?;
            self.pass_waypoint(self.sample.engine.stepper.stepping, state)?;
        }
        self.recorder.write_checkpoint_if_due(watcher);
        if watcher(Event::Progress(progress)).is_break() {
            return Err(Error::Cancelled { steps });
        }
        if steps - self.previous_step >= self.sample.max_steps {
            let reason = "the step cap came before the row did; raise `max_steps`".into();
            return Err(Error::NotConverged { steps, reason });
        }
        Ok(())
    }

    /// Every run passes the same waypoints, whether or not it writes them.
    fn pass_waypoint(&mut self, stepping: StepperState, state: State) -> Result<()> {
        let Packing { space, positions, .. } = &self.previous.packing;
        let loading = LoadingState { covered: self.drive.covered, row_space: *space, row_positions: positions.clone() };
        let run_state = RunState { stepping, ..Schedule::Servo(self.drive.servo.clone()).into() };
        self.recorder.remember(run_state, Default::default(), &state, Some(&loading));
        self.drive.forget_reading();
        self.sample.load(stepping, state)
    }

    fn add_row(&mut self, watcher: &mut Watcher) -> Result<()> {
        let (cells, state) = self.read_row()?;
        if let (Some(bench), Some(_)) = (&mut self.bench, self.recorder.kept_path()) {
            let record = come_to_rest(&self.recorder, &self.drive, bench, state, self.sample.steps(), watcher)?.0;
            self.recorder.keep_if_due(&record, watcher)?;
        }
        self.recorder.table.push(cells)
    }

    fn finish(mut self, watcher: &mut Watcher) -> Result<(Record, Summary)> {
        let ((mut cells, state), steps) = (self.read_row()?, self.sample.steps());
        let (record, summary) = come_to_rest(&self.recorder, &self.drive, &mut self.sample, state, steps, watcher)?;
        self.recorder.keep_if_due(&record, watcher)?;
        // So the column adds up to the steps of the run.
        cells.set("steps", cells.get("steps") + (record.origin.steps - steps) as f64);
        self.recorder.table.push(cells).map(|()| (record, summary))
    }

    /// The next row from the moving grains, and their state in the user's units, at the row's very strain.
    fn read_row(&mut self) -> Result<(Cells, State)> {
        let Self { recorder, sample: Sample { engine, frame, .. }, drive, previous, previous_step, .. } = self;
        let steps = engine.stepper.steps() - std::mem::replace(previous_step, engine.stepper.steps());
        let (path, bearers, dim) = (recorder.path, drive.plan.bearers, frame.units.dim);
        engine.pool.install(|| {
            let State { packing, masses, .. } = engine.stepper.snapshot()?;
            let bearer_mass = mean_by_volume(dim, &packing.radii, &masses);
            let record = uncertified(frame.restore(packing));
            let mut examined = record.examine()?;
            let footprint = Footprint::of(&examined);
            let change = std::mem::replace(previous, footprint).changes_to(previous);
            let mut inertial_time =
                bearers.inertial_time(bearer_mass, examined.summary.virial_pressure / frame.units.stress());
            if path.loading.straining().is_some() && drive.pace() * inertial_time > APART_ABOVE
                || !inertial_time.is_finite()
            {
                (examined, inertial_time) =
                    (Examined::without_contacts(&record.packing), drive.servo.inertial_time(&drive.plan));
            }
            let space = path.space_of_row(recorder.next_row(), &record.packing.space);
            let mut cells = recorder.cells(Arrival {
                examined: &examined,
                space,
                change: Some(&change),
                steps,
                inertial_number: 0.0,
            });
            let strain = cells.get("strain") - recorder.table.cell(recorder.table.rows.len() - 1, "strain");
            // Rows that lie closer than a step share a state.
            let rate = if steps > 0 { strain.abs() / steps as f64 } else { drive.servo.dynamics.strain_rate.size() };
            cells.set("inertial_number", rate * inertial_time);
            let mut packing = record.packing;
            packing.map(&packing.space.map_to(&space));
            Ok((cells, State::at_rest(Packing { space, ..packing }, masses)))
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
) -> Result<(Record, Summary)> {
    let (order, servo) = (recorder.path.resting_order(recorder.table), drive.servo.stopped());
    let (certified, resting_steps) = sample.rest(order, (state, servo, steps), recorder.increment(), watcher)?;
    Ok(recorder.labelled(certified, sample, steps + resting_steps))
}
