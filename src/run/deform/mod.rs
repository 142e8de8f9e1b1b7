//! Quasi-static deformation: frictionless grains by balanced increments, and frictional ones by a slow, steady motion.

mod continuous;
mod drive;
mod earlier;
mod events;
mod files;
mod flow;
mod increments;
mod path;
mod predictor;
mod recorder;
mod row;
mod sample;
mod strength;
mod table;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::PathBuf;

pub(crate) use self::earlier::is_of_increments_alone;
pub use self::events::PlasticEvent;
pub(crate) use self::events::path_for as events_path;
use self::files::Series;
use self::path::Path;
use self::recorder::Recorder;
use self::sample::Sample;
pub use self::strength::{SteadyFlow, Strength};
use self::table::Table;
pub(crate) use self::table::path_beside as table_path;
use super::checkpoint::{Checkpoint, CheckpointWriter, Identity, Landmarks, PathState, Task};
use super::fallback::run_or_fall_back;
use super::packed::Packed;
use crate::config::{DEFAULT_CHECKPOINT_SECONDS, DEFAULT_MAX_STEPS, Deformation, Hold, Loading, limits};
use crate::engine::{Backend, EngineRequest, Opened, State, StepperState};
use crate::error::{Error, Result, require, require_not_negative};
use crate::event::{Event, Watcher, notify, warn};
use crate::io::lock::FileLock;
use crate::io::{self, load::save};
use crate::message::{Key, message};
use crate::model::contact::{DEFAULT_KT_RATIO, Tangential, customary_diameter};
use crate::model::makeup::Coefficients;
use crate::model::material::mindlin_ratio;
use crate::model::neighbors::mean_diameter;
use crate::model::packing::{Packing, most_springs};
use crate::model::record::Record;
use crate::model::units::Units;
use crate::protocol::{Balance, Certified, DEFAULT_INERTIAL_NUMBER, Dashpots, Frame, Protocol, Route, Start};

/// How [`deform`] works. All fields but the first mean what those of [`RelaxOptions`](crate::RelaxOptions) do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeformOptions {
    /// The path.
    pub deformation: Deformation,
    /// `None` is `Verlet` with friction, else `Quench`.
    pub protocol: Option<Protocol>,
    /// The residual to reach in every state that is certified.
    pub tol: Option<f64>,
    /// The run fails when it has taken this many steps to one row, or to bring one state to rest.
    pub max_steps: u64,
    /// The engine.
    pub backend: Backend,
    /// The GPU.
    pub adapter: Option<String>,
    /// `None` is one for each core.
    pub threads: Option<usize>,
    /// Saves the last state here, and the table beside it with the extension `.csv`.
    pub out: Option<PathBuf>,
    /// The least time between two periodic checkpoints.
    pub checkpoint_seconds: f64,
    /// Replaces another run's checkpoint and states beside `out`, and whatever has the table's name: off.
    pub force: bool,
    /// The file that the start was read from, which no kept state may replace.
    #[doc(hidden)]
    pub input: Option<PathBuf>,
}

impl Default for DeformOptions {
    fn default() -> Self {
        Self {
            deformation: Deformation::default(),
            protocol: None,
            tol: None,
            max_steps: DEFAULT_MAX_STEPS,
            backend: Backend::default(),
            adapter: None,
            threads: None,
            out: None,
            checkpoint_seconds: DEFAULT_CHECKPOINT_SECONDS,
            force: false,
            input: None,
        }
    }
}

/// What [`deform`] has made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Deformed {
    /// The last state. Its `other_files` are the states that were kept on the way.
    pub last: Packed,
    /// The names of the table's columns, such as `strain` and `shear_stress`.
    pub columns: Vec<String>,
    /// A row for the start, and one for each increment.
    pub rows: Vec<Vec<f64>>,
    /// Where the table is saved, if it is.
    pub table: Option<PathBuf>,
    /// What the rows show of the strength. `None` for a ladder.
    pub strength: Option<Strength>,
    /// `None` with friction, between walls, in a flow and for a ladder.
    pub events: Option<Vec<PlasticEvent>>,
    /// Where those are saved, if they are.
    pub events_table: Option<PathBuf>,
    /// With `until_limit_cycle`, the cycles after which the last state has returned, if it has.
    pub period: Option<u64>,
}

/// Strains the packing quasi-statically. Frictionless grains go by increments, and are balanced and tested in f64 after
/// each. Frictional ones move slowly and steadily; only the last state and the kept ones are brought to rest and
/// tested. With an inertial number or a strain rate it is a flow instead, whose last state is saved as it moves.
///
/// With `out`, a run that stops early leaves the rows so far and a checkpoint, from which the same call resumes, to the
/// same bits.
///
/// ```
/// use std::ops::ControlFlow;
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| ControlFlow::Continue(()))?;
/// let mut options = grainpack::DeformOptions::default();
/// options.deformation.shear = Some(1e-4);
/// options.deformation.step = Some(1e-5);
/// let deformed = grainpack::deform(&packed.record, &options, |_| ControlFlow::Continue(()))?;
/// assert_eq!(deformed.rows.len(), 11);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn deform(
    record: &Record,
    options: &DeformOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Deformed> {
    let space = record.packing.space;
    let loading = options.deformation.loading(space.dim, space.periodic_axes())?;
    let record = &*with_coefficients(record, options.deformation.coefficients())?;
    options.check(record)?;
    let Packing { model, radii, .. } = &record.packing;
    let length = mean_diameter(radii);
    let units = Units::new(*model, space.dim, length, record.mass_of(length / 2.0));
    let path = Path::new(
        loading,
        options.deformation.relative_rate.unwrap_or(1.0),
        record,
        Balance::in_fixed_box(units, options.tol),
    )?;
    let DeformOptions { backend, threads, .. } = *options;
    let adapter = options.adapter.clone();
    let friction = model.friction.is_some();
    let request = EngineRequest { backend, adapter, threads, grains: radii.len(), dim: space.dim, friction };
    let engine = request.open()?;
    let _lock = options.out.as_deref().map(|out| FileLock::wait_for(out, &mut watcher)).transpose()?;
    run_or_fall_back(((), || Ok(())), (engine, &request), &mut watcher, |(), engine, watcher| {
        options.run(record, &path, (engine, &request), watcher)
    })
}

/// What the table of a finished deformation shows, if it is whole. `None` for a ladder too.
pub(crate) fn stored_outcome(table: &std::path::Path, loading: &Loading) -> Option<(Strength, Option<u64>)> {
    loading.straining()?;
    let most_rows = loading.increments() + 1;
    let least_rows = loading.rows_between_returns().map_or(most_rows, |rows| rows + 1);
    let table = Table::read(table, least_rows..=most_rows, loading)?;
    Some((Strength::of(&table), events::period(&table, loading)))
}

fn with_coefficients(record: &Record, coefficients: Coefficients) -> Result<Cow<'_, Record>> {
    if coefficients == Coefficients::default() {
        return Ok(Cow::Borrowed(record));
    }
    let mut record = record.clone();
    let Packing { space, model, radii, springs, makeup, .. } = &mut record.packing;
    let diameter = customary_diameter(radii.iter().map(|radius| 2.0 * radius));
    let customary = Tangential::from_ratio(DEFAULT_KT_RATIO, model.law, model.stiffness, diameter);
    let usual = record.poisson_ratio.map_or(customary, |ratio| Tangential::Mindlin(mindlin_ratio(ratio)));
    *model = coefficients.applied_to(*model, usual)?;
    model.require_fits(space.dim)?;
    makeup.materials.iter_mut().for_each(|materials| coefficients.replace_in(materials));
    if model.friction.is_none() {
        *springs = Default::default();
    }
    Ok(Cow::Owned(record))
}

impl DeformOptions {
    fn check(&self, record: &Record) -> Result<()> {
        let packing = &record.packing;
        let friction = record.packing.model.friction.is_some();
        require!(!packing.is_empty(), "there are no grains to deform");
        require!(
            !packing.makeup.has_gravity(),
            "a bed under gravity has no lid, so its box cannot load it",
            message!("use a `Simulation`, or give ", Key("gravity").set_to("0"))
        );
        limits::run_settings(None, self.tol, self.max_steps, self.protocol, friction)?;
        require!(
            !matches!(self.protocol, Some(Protocol::Anneal | Protocol::Swap)),
            "a deformation never heats the grains, or changes their sizes",
            "use `quench` or `verlet`"
        );
        require!(
            friction || self.deformation.relative_rate.is_none(),
            "frictionless grains are balanced after every increment, so they have no rate",
            message!("leave out ", Key("relative_rate"))
        );
        let Deformation { cycles, hold, inertial_number, strain_rate, .. } = self.deformation;
        let returns_exactly =
            !friction && hold.unwrap_or_default() == Hold::Volume && inertial_number.or(strain_rate).is_none();
        require!(
            !self.deformation.until_limit_cycle || (returns_exactly && cycles.is_some()),
            message!(Key("until_limit_cycle"), " is for slow cycles of frictionless grains at a fixed volume"),
            message!("give the most ", Key("cycles"), ", and no friction, rate or other hold")
        );
        require_not_negative("checkpoint_seconds", self.checkpoint_seconds)?;
        require!(
            packing.centres_beyond_walls() == 0,
            "centres lie beyond the walls",
            message!("check ", Key("origin"), " and ", Key("box"))
        );
        let Some(out) = &self.out else {
            require!(
                self.deformation.keep_every.is_none(),
                message!(Key("keep_every"), " saves states beside the result"),
                message!("give ", Key("out"))
            );
            return Ok(());
        };
        require!(
            table_path(out) != *out,
            format!("the table takes the name {}", out.display()),
            "give the last state another extension"
        );
        let grains = packing.len();
        let dim = packing.space.dim;
        io::require_format_holds(out, grains, dim, most_springs(grains, dim, friction))
    }

    fn run(
        &self,
        record: &Record,
        path: &Path,
        engine: (Opened, &EngineRequest),
        watcher: &mut Watcher,
    ) -> Result<Deformed> {
        let protocol = Protocol::chosen(self.protocol, record.packing.model.friction.is_some());
        let Packing { space, model, .. } = &record.packing;
        // The table has no energy of tangential springs or of walls.
        let has_events = model.friction.is_none()
            && !space.has_walls()
            && path.loading.straining().is_some_and(|own| own.flow.is_none());
        let events_table = self.out.as_deref().filter(|_| has_events).map(events::path_for);
        let keeping = (self.deformation.keep_every, path.loading.increments());
        let series = self
            .out
            .as_deref()
            .map(|out| Series::claim(out, keeping, events_table.as_deref(), self.input.as_deref(), self.force))
            .transpose()?;
        let identity = || Identity::of_deformation(&record.packing, &self.deformation, protocol);
        let writer = |out| CheckpointWriter::new(out, identity(), self.checkpoint_seconds);
        let mut table = Table::new(self.out.as_deref());
        let mut checkpoints = self.out.as_deref().map(writer).transpose()?;
        let outcome = self.follow(record, path, engine, (&mut table, checkpoints.as_mut(), series.as_ref()), watcher);
        let outcome = outcome.and_then(|last| {
            let losses = self.out.as_deref().map_or(Ok(Vec::new()), |out| save(out, &last.record))?;
            losses.into_iter().for_each(|loss| warn(watcher, loss));
            let events = has_events.then(|| events::find(&table, &path.loading, space.dim));
            self.out.iter().try_for_each(|out| events::save_or_remove(&events::path_for(out), events.as_deref()))?;
            series.iter().try_for_each(|series| series.complete(table.rows.len() as u64)).map(|()| (last, events))
        });
        let closed = table.close(outcome.is_ok());
        let outcome = outcome.and_then(|last| closed.map(|()| last));
        checkpoints.map_or(Ok(()), |checkpoints| checkpoints.close(&outcome, watcher))?;
        let in_increment = |error| match error {
            Error::NotConverged { steps, reason } => {
                Error::NotConverged { steps, reason: reason.after(format!("in increment {}, ", table.rows.len())) }
            }
            other => other,
        };
        let (last, events) = outcome.map_err(in_increment)?;
        let period = events::period(&table, &path.loading);
        let unstressed = table.column("virial_pressure").into_iter().filter(|&pressure| pressure == 0.0).count();
        if 2 * unstressed > table.rows.len() {
            let rows = table.rows.len();
            warn(
                watcher,
                message!(
                    "the grains are apart, and bear no stress, in {unstressed} of {rows} rows; ",
                    Key("hold").set_to("pressure"),
                    " keeps a jammed packing together"
                ),
            );
        }
        let strength = path.loading.straining().map(|_| Strength::of(&table));
        Ok(Deformed {
            last,
            columns: table.columns,
            rows: table.rows,
            table: self.out.as_deref().map(table_path),
            strength,
            events,
            events_table,
            period,
        })
    }

    /// This run's checkpoint, if there is one whose rows are still there. The table then holds those.
    fn take_up(
        &self,
        path: &Path,
        (table, checkpoints): (&mut Table, &CheckpointWriter),
        watcher: &mut Watcher,
    ) -> Result<Option<(PathState, State)>> {
        let found = checkpoints.find_own(path.in_box.units.reduced_model(), self.force, watcher)?;
        let Some(Checkpoint { task: Task::Deforming(mut path_state), state, .. }) = found else {
            return Ok(None);
        };
        let rows = path_state.rows;
        if rows > 0 && rows <= path.loading.increments() && table.take_up(rows, &path.loading)? {
            notify(watcher, format!("resuming after increment {}", rows - 1));
            path_state.landmarks.get_or_insert_with(|| earlier::landmarks_in(table));
            return Ok(Some((path_state, state)));
        }
        warn(watcher, "the table lacks the rows that the checkpoint follows, so the run starts from the beginning");
        Ok(None)
    }

    fn follow(
        &self,
        record: &Record,
        path: &Path,
        (engine, request): (Opened, &EngineRequest),
        (table, checkpoints, series): (&mut Table, Option<&mut CheckpointWriter>, Option<&Series>),
        watcher: &mut Watcher,
    ) -> Result<Packed> {
        let packing = &record.packing;
        let units = path.in_box.units;
        let resumed = checkpoints.as_ref().map_or(Ok(None), |writer| self.take_up(path, (table, writer), watcher))?;
        let has_friction = packing.model.friction.is_some();
        let route = Route {
            protocol: Protocol::chosen(self.protocol, has_friction),
            descent: false,
            swap_rounds: 0,
            floor_area: None,
            inertial_number: DEFAULT_INERTIAL_NUMBER,
            dashpots: Dashpots::default(),
        };
        let is_flow = path.loading.flow().is_some();
        let start = if is_flow {
            flow::start(record, &units)?
        } else {
            Start::Given(packing.clone().into()).begin(route, &path.in_box).1
        };
        let resumed = resumed.map(|(path_state, mut state)| {
            state.packing.makeup = start.packing.makeup.clone();
            (path_state, state)
        });
        notify(watcher, &engine.description);

        let backend = engine.backend;
        let adapter = engine.adapter.clone();
        let sides = std::array::from_fn(|axis| path.keeps_side(axis).then(|| packing.space.width(axis)));
        let frame = Frame { units, sides, radii: Some(packing.radii.clone()) };
        let bench = (has_friction && !is_flow && series.is_some_and(|series| !series.is_empty()))
            .then(|| EngineRequest { backend, ..request.clone() }.open());
        let bench = bench.transpose()?.map(|engine| Sample::new(engine, frame.clone(), self, &start));
        let mut sample = Sample::new(engine, frame, self, &start);
        let mut recorder =
            Recorder { record, path, rows: 0, landmarks: Landmarks::default(), table, checkpoints, series };
        let mut resumed_from_step = 0;
        match &resumed {
            Some((path_state, _)) => {
                drop(start);
                resumed_from_step = path_state.stepping.steps;
                recorder.rows = path_state.rows;
                recorder.landmarks = path_state.landmarks.unwrap_or_default();
            }
            None => sample.driver.load(StepperState::FRESH, start)?,
        }
        let Certified { record: last, summary } = if is_flow {
            flow::follow(recorder, sample, resumed, watcher)
        } else if has_friction {
            continuous::follow(recorder, sample, bench, resumed, watcher)
        } else {
            increments::follow(recorder, sample, resumed, watcher)
        }?;
        let file = self.out.clone();
        let other_files = series.map_or(Vec::new(), |series| series.paths(table.rows.len() as u64));
        let steps = last.origin.steps;
        Ok(Packed { file, other_files, adapter, resumed_from_step, ..Packed::unsaved(last, summary, backend, steps) })
    }
}
