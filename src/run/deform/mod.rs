//! Quasi-static deformation: strains a packing by small increments, and balances and certifies it after each.

mod course;
mod path;
mod predictor;
mod sample;
mod table;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::PathBuf;

use self::course::{Course, ROWS, TABLE_BYTES, kept_path};
use self::path::Path;
use self::predictor::Predictor;
use self::sample::Sample;
use self::table::Table;
pub use self::table::path_beside as table_path;
use super::checkpoint::{CheckpointWriter, Identity};
use super::fallback::run_or_fall_back;
use super::packed::Packed;
use super::relax::fingerprint;
use crate::config::{DEFAULT_CHECKPOINT_SECONDS, DEFAULT_MAX_STEPS, Deformation, Hold, Loading, limits};
use crate::engine::{Backend, EngineRequest, Opened, StepperState};
use crate::error::{Error, Result, require, require_not_negative};
use crate::event::{Event, Watcher, notify, warn};
use crate::io::lock::FileLock;
use crate::io::{self, load::save};
use crate::model::contact::{DEFAULT_KT_RATIO, Friction, Model, Tangential, customary_diameter};
use crate::model::neighbors::mean_diameter;
use crate::model::packing::{Packing, most_springs};
use crate::model::record::Record;
use crate::model::units::Units;
use crate::protocol::{Balance, Dashpots, Frame, Protocol, Route, Start};

/// How [`deform`] works. All fields but the first mean what those of [`RelaxOptions`](crate::RelaxOptions) do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeformOptions {
    /// The path.
    pub deformation: Deformation,
    /// `None` is `Verlet` with friction, else `Quench`.
    pub protocol: Option<Protocol>,
    /// The residual to reach in every increment.
    pub tol: Option<f64>,
    /// The run fails when one increment has taken this many steps.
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
    /// Replaces another run's checkpoint beside `out`: off.
    pub force: bool,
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
}

/// Strains the packing in small increments. After each it balances the grains, and tests that in f64.
///
/// With `out`, a run that stops early leaves the rows so far and a checkpoint, from which the same call resumes, to the
/// same bits.
///
/// ```
/// use std::ops::ControlFlow;
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| ControlFlow::Continue(()))?;
/// let mut options = grainpack::DeformOptions::default();
/// (options.deformation.shear, options.deformation.step) = (Some(1e-4), Some(1e-5));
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
    let record = &*with_friction(record, options.deformation.friction);
    options.check(record)?;
    let Packing { model, radii, .. } = &record.packing;
    let length = mean_diameter(radii);
    let units = Units::new(*model, space.dim, length, record.mass_of(length / 2.0));
    let path = Path::new(loading, record, Balance::in_fixed_box(units, options.tol))?;
    let DeformOptions { backend, threads, .. } = *options;
    let (adapter, friction) = (options.adapter.clone(), model.friction.is_some());
    let request = EngineRequest { backend, adapter, threads, grains: radii.len(), dim: space.dim, friction };
    let engine = request.open()?;
    let _lock = options.out.as_deref().map(|out| FileLock::wait_for(out, &mut watcher)).transpose()?;
    run_or_fall_back(((), || Ok(())), (engine, &request), &mut watcher, |(), engine, watcher| {
        options.run(record, &path, engine, watcher)
    })
}

fn with_friction(record: &Record, coefficient: Option<f64>) -> Cow<'_, Record> {
    let Some(coefficient) = coefficient else { return Cow::Borrowed(record) };
    let mut record = record.clone();
    let Packing { model, radii, springs, .. } = &mut record.packing;
    let diameter = customary_diameter(radii.iter().map(|radius| 2.0 * radius));
    let customary = Tangential::from_ratio(DEFAULT_KT_RATIO, model.law, model.stiffness, diameter);
    let tangential = model.friction.map_or(customary, |own| own.tangential);
    *model = Model { friction: (coefficient > 0.0).then_some(Friction { coefficient, tangential }), ..*model };
    springs.retain(|_| coefficient > 0.0);
    Cow::Owned(record)
}

impl DeformOptions {
    fn check(&self, record: &Record) -> Result<()> {
        let (packing, friction) = (&record.packing, record.packing.model.friction.is_some());
        require!(!packing.is_empty(), "there are no grains to deform");
        limits::run_settings(None, self.tol, self.max_steps, self.protocol, friction)?;
        require!(
            self.protocol != Some(Protocol::Anneal),
            "a deformation never heats the grains; use `quench` or `verlet`"
        );
        require_not_negative("checkpoint_seconds", self.checkpoint_seconds)?;
        require!(packing.centres_beyond_walls() == 0, "centres lie beyond the walls; check `origin` and `box`");
        let Some(out) = &self.out else {
            require!(self.deformation.keep_every.is_none(), "`keep_every` saves states beside the result; give `out`");
            return Ok(());
        };
        require!(
            table_path(out) != *out,
            "the table takes the name {}; give the last state another extension",
            out.display()
        );
        let (grains, dim) = (packing.len(), packing.space.dim);
        io::require_format_holds(out, grains, dim, most_springs(grains, dim, friction))
    }

    /// What tells this run's checkpoint from another's.
    fn identity(&self, record: &Record, protocol: Protocol) -> Identity {
        let path = serde_json::json!(self.deformation);
        let own = format!("deform {:08x} {protocol} {path}", fingerprint(&record.packing, record.packing.model, None));
        Identity::Fingerprint { own, released: None }
    }

    fn run(&self, record: &Record, path: &Path, engine: Opened, watcher: &mut Watcher) -> Result<Deformed> {
        let protocol = Protocol::chosen(self.protocol, record.packing.model.friction.is_some());
        let writer = |out| CheckpointWriter::new(out, self.identity(record, protocol), self.checkpoint_seconds);
        let (mut table, mut checkpoints) =
            (Table::new(self.out.as_deref()), self.out.as_deref().map(writer).transpose()?);
        let outcome = self.follow(record, path, engine, (&mut table, checkpoints.as_mut()), watcher);
        let closed = table.close();
        let outcome = outcome.and_then(|last| closed.map(|()| last)).and_then(|last| {
            let losses = self.out.as_deref().map_or(Ok(Vec::new()), |out| save(out, &last.record))?;
            losses.into_iter().for_each(|loss| warn(watcher, loss));
            Ok(last)
        });
        match (&outcome, &mut checkpoints) {
            (Ok(_), Some(checkpoints)) => checkpoints.remove()?,
            (Err(Error::Input(_)), _) | (_, None) => {}
            (Err(_), Some(checkpoints)) => checkpoints.leave(watcher),
        }
        let Table { columns, rows, .. } = table;
        let in_increment = |error| match error {
            Error::NotConverged { steps, reason } => {
                Error::NotConverged { steps, reason: format!("in increment {}, {reason}", rows.len()) }
            }
            other => other,
        };
        let last = outcome.map_err(in_increment)?;
        Ok(Deformed { last, columns, rows, table: self.out.as_deref().map(table_path) })
    }

    /// From the checkpoint, if there is one whose rows are still there.
    fn follow(
        &self,
        record: &Record,
        path: &Path,
        engine: Opened,
        (table, checkpoints): (&mut Table, Option<&mut CheckpointWriter>),
        watcher: &mut Watcher,
    ) -> Result<Packed> {
        let (packing, units) = (&record.packing, path.in_box.units);
        let found = checkpoints.as_ref().map(|writer| writer.find_own(units.reduced_model(), self.force, watcher));
        let mut checkpoint = found.transpose()?.flatten();
        if let Some(notes) = checkpoint.as_ref().map(|checkpoint| &checkpoint.log_lengths) {
            let [length, rows] = [TABLE_BYTES, ROWS].map(|name| notes.get(name).copied().unwrap_or(0));
            if rows > 0 && rows <= path.loading.increments() && table.take_up(length, rows)? {
                notify(watcher, format!("resuming after increment {}", rows - 1));
            } else {
                warn(
                    watcher,
                    "the table lacks the rows that the checkpoint follows, so the run starts from the beginning",
                );
                checkpoint = None;
            }
        }
        let (mut predictor, mut resumed) = (Predictor::default(), None);
        let start = if let Some(mut checkpoint) = checkpoint {
            predictor = Predictor::resumed(&mut checkpoint.state, &checkpoint.log_lengths);
            resumed = Some(checkpoint.state.clone());
            (checkpoint.run_state.stepping, checkpoint.state)
        } else {
            let protocol = Protocol::chosen(self.protocol, packing.model.friction.is_some());
            let route = Route { protocol, descent: false, dashpots: Dashpots::default() };
            let start = Start::Given(packing.clone(), record.grain_masses().collect());
            let (_, state, warning) = start.begin(route, &units, &path.in_box);
            warning.into_iter().for_each(|warning| warn(watcher, warning));
            (StepperState::FRESH, state)
        };
        let keeps_sides = matches!(&path.loading, Loading::Shear(straining) if straining.hold == Hold::Volume);
        let is_axial = |axis: usize| matches!(path.loading, Loading::Axial(_)) && axis + 1 == packing.space.dim;
        let is_kept = |axis: usize| keeps_sides || (record.fixed_axes[axis] && !is_axial(axis));
        let sides = std::array::from_fn(|axis| is_kept(axis).then(|| packing.space.width(axis)));
        let frame = Frame { units, sides, radii: Some(packing.radii.clone()) };
        notify(watcher, &engine.description);
        let (backend, adapter, resumed_from_step) = (engine.backend, engine.adapter.clone(), start.0.steps);
        let (sample, keeping) =
            (Sample::new(engine, frame, self, start)?, self.out.as_deref().zip(self.deformation.keep_every));
        let mut course = Course { record, path, sample, table, checkpoints, predictor, keeping };
        let (last, summary) = course.follow(resumed, watcher)?;
        let kept = keeping.into_iter().flat_map(|(out, interval)| {
            (0..=path.loading.increments() / interval).map(move |count| kept_path(out, count * interval))
        });
        let (file, other_files) = (self.out.clone(), kept.collect());
        let steps = last.origin.steps;
        Ok(Packed { file, other_files, adapter, resumed_from_step, ..Packed::unsaved(last, summary, backend, steps) })
    }
}
