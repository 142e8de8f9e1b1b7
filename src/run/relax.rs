//! Balances a given state.

use std::ops::ControlFlow;
use std::path::PathBuf;

use super::checkpoint::Identity;
use super::fallback::run_or_fall_back;
use super::packed::Packed;
use super::pipeline::{self, Destination, Label};
use crate::config::shape::{check_box, check_stabilizing, require_free_side};
use crate::config::{DEFAULT_CHECKPOINT_SECONDS, DEFAULT_MAX_STEPS, FixedSides, limits};
use crate::engine::{Backend, EngineRequest};
use crate::error::{Result, require, require_not_negative};
use crate::event::{Event, Watcher, warn};
use crate::io::lock::FileLock;
use crate::message::{Key, message};
use crate::model::neighbors::mean_diameter;
use crate::model::packing::{Packing, most_springs};
use crate::model::record::{Record, Target};
use crate::model::space::Shape;
use crate::model::tolerance::warning_if_raised;
use crate::model::units::Units;
use crate::protocol::{
    Balance, DEFAULT_INERTIAL_NUMBER, Dashpots, Fraction, Frame, Margins, Protocol, Route, RunSpec, Start, TypicalGrain,
};

/// So many centres, or a quarter of them, may lie beyond the walls and be pushed back.
const MOST_OUTSIDE: usize = 5;

/// How [`relax`] works. The fields mean what those of [`Config`](crate::Config) do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RelaxOptions {
    /// With a target, the box is scaled until it is met. `None` keeps the box.
    pub target: Option<Target>,
    /// Instead of a target: the box is scaled to this φ. Below jamming, the result has no overlap.
    pub packing_fraction: Option<f64>,
    /// `Quench` minimises, and `Verlet` is damped dynamics alone. `None` is `Verlet` with friction, else `Quench`.
    pub protocol: Option<Protocol>,
    /// The residual to reach.
    pub tol: Option<f64>,
    /// The run fails when it has taken this many steps.
    pub max_steps: u64,
    /// The engine.
    pub backend: Backend,
    /// The GPU.
    pub adapter: Option<String>,
    /// `None` is one for each core.
    pub threads: Option<usize>,
    /// Saves the result here as [`save`](crate::save) does, and until then keeps a checkpoint beside it.
    pub out: Option<PathBuf>,
    /// The least time between two periodic checkpoints.
    pub checkpoint_seconds: f64,
    /// Replaces another run's checkpoint beside `out`: off.
    pub force: bool,
    /// The sides that are stretched to a given length first, and then keep it. `None` is those that the record fixes.
    pub fixed_sides: Option<FixedSides>,
    /// Proportions to which the free sides are stretched first, at constant volume. `None` keeps them.
    pub aspect: Option<Vec<f64>>,
    /// Lets each free side move on its own, until their normal stresses are equal; it needs a target. Off, unless the
    /// record's sides are independent and no `aspect` is given.
    pub independent_sides: bool,
    /// Lets the tilts move too, until the stress is isotropic; it needs a target. Off, unless the record is stabilised
    /// and neither `aspect` nor `fixed_sides` is given.
    pub shear_stabilized: bool,
    /// γn, a rate, for `Verlet`: 0.
    pub gamma_normal: f64,
    /// γt, a rate, for `Verlet` with friction: 0.
    pub gamma_tangential: f64,
}

impl Default for RelaxOptions {
    fn default() -> Self {
        Self {
            target: None,
            packing_fraction: None,
            protocol: None,
            tol: None,
            max_steps: DEFAULT_MAX_STEPS,
            backend: Backend::default(),
            adapter: None,
            threads: None,
            out: None,
            checkpoint_seconds: DEFAULT_CHECKPOINT_SECONDS,
            force: false,
            fixed_sides: None,
            aspect: None,
            independent_sides: false,
            shear_stabilized: false,
            gamma_normal: 0.0,
            gamma_tangential: 0.0,
        }
    }
}

/// Moves the grains from rest until their forces balance. A balanced packing stays as it is.
///
/// A fixed box in which the grains come apart is an [`Error::NotConverged`](crate::Error::NotConverged).
///
/// ```
/// use std::ops::ControlFlow;
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| ControlFlow::Continue(()))?;
/// let mut options = grainpack::RelaxOptions::default();
/// options.target = Some(grainpack::Target::Pressure(1e-2));
/// let squeezed = grainpack::relax(&packed.record, &options, |_| ControlFlow::Continue(()))?;
/// assert!(squeezed.summary.packing_fraction > packed.summary.packing_fraction);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn relax(
    record: &Record,
    options: &RelaxOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Packed> {
    options.check(record)?;
    let dim = record.packing.space.dim;
    let friction = record.packing.model.friction.is_some();
    let job = options.job(record, &mut watcher)?;
    let RelaxOptions { backend, threads, force, checkpoint_seconds, .. } = *options;
    let adapter = options.adapter.clone();
    let grains = record.packing.len();
    let request = EngineRequest { backend, adapter, threads, grains, dim, friction };
    let engine = request.open()?;
    let out = options.out.as_deref();
    let _lock = out.map(|path| FileLock::wait_for(path, &mut watcher)).transpose()?;
    let renew = || options.job(record, &mut |_| ControlFlow::Continue(()));
    let packed = run_or_fall_back((job, renew), (engine, &request), &mut watcher, |job, engine, watcher| {
        let destination = (out.zip(job.identity)).map(|(path, identity)| Destination {
            path,
            identity,
            force,
            checkpoint_seconds,
            logs: None,
            view: None,
        });
        let label = Label { traits: record.traits(), config: String::new() };
        pipeline::run(job.spec, label, engine, destination, watcher)
    })?;
    if let (None, Some(met)) = (options.tol, packed.record.tolerance)
        && let Some(warning) = warning_if_raised(met, friction)
    {
        warn(&mut watcher, warning);
    }
    Ok(packed)
}

struct Job {
    spec: RunSpec,
    /// Of its checkpoint, if it keeps one.
    identity: Option<Identity>,
}

impl RelaxOptions {
    fn job(&self, record: &Record, watcher: &mut Watcher) -> Result<Job> {
        let fixed_sides = self.fixed_lengths(record);
        let packing = reshaped(&record.packing, fixed_sides, self.aspect.as_deref())?;
        let length = mean_diameter(&packing.radii);
        let units = Units::new(packing.model, packing.space.dim, length, record.mass_of(length / 2.0));
        let balance = self.goal(record, &packing, units)?;
        let route = self.route(packing.model.friction.is_some(), &units, watcher);
        let identity =
            self.out.is_some().then(|| Identity::of_relaxation(&packing, &balance, self.packing_fraction, route));
        let fraction = self.packing_fraction.map(|fraction| Fraction::new(fraction, balance, &packing)).transpose()?;
        let margins = fraction.map(|fraction| Margins::new(fraction, &packing, route.protocol));
        let sides = match margins {
            Some(_) => [None; 3],
            None if self.target.is_some() => fixed_sides,
            None => packing.space.lengths().map(Some).into(),
        };
        let frame = Frame { units, sides, radii: Some(packing.radii.clone()) };
        let start = Start::Given(packing.into());
        let max_steps = self.max_steps;
        Ok(Job { spec: RunSpec { start, route, frame, balance, margins, max_steps }, identity })
    }

    fn check(&self, record: &Record) -> Result<()> {
        let Packing { space, model, .. } = record.packing;
        require!(!record.packing.is_empty(), "there are no grains to relax");
        limits::run_settings(self.target, self.tol, self.max_steps, self.protocol, model.friction.is_some())?;
        require!(
            self.protocol != Some(Protocol::Swap),
            "`relax` leaves each grain its size",
            "use `pack` with a file of diameters"
        );
        require!(
            self.protocol != Some(Protocol::Anneal),
            "`relax` finds the nearest balance, so it never heats a state as `anneal` would",
            "use `quench` or `verlet`"
        );
        limits::dashpots(self.gamma_normal, self.gamma_tangential)?;
        require_not_negative("checkpoint_seconds", self.checkpoint_seconds)?;
        check_box(space.dim, self.fixed_lengths(record), self.aspect.as_deref())?;
        if self.target.is_some() || self.packing_fraction.is_some() {
            require_free_side(space.dim, self.fixed_lengths(record))?;
        }
        require!(
            !record.packing.makeup.has_gravity()
                || (self.target.is_none() && self.packing_fraction.is_none() && self.aspect.is_none()),
            "a bed under gravity has no lid, so its box cannot be brought to a pressure, a packing fraction or a shape",
            message!("leave those out, or give ", Key("gravity").set_to("0"))
        );
        require!(
            space.tube_diameter().is_none_or(|diameter| self.fixed_lengths(record)[..2] == [Some(diameter); 2]),
            "only the length of a tube changes",
            message!("leave out ", Key("fixed_sides"))
        );
        limits::packing_fraction(self.packing_fraction, self.target.is_some())?;
        require!(
            self.target.is_some() || !self.independent_sides,
            "independent sides move to reach a pressure",
            "give one"
        );
        if self.shear_stabilized {
            check_stabilizing(self.target.is_some(), space.has_walls(), self.fixed_lengths(record))?;
        }
        let grains = record.packing.len();
        let outside = record.packing.centres_beyond_walls();
        require!(
            outside <= MOST_OUTSIDE.max(grains / 4),
            "the walls cut through the packing: {outside} of {grains} centres lie beyond them",
            message!("check ", Key("origin"), " and ", Key("box"))
        );
        let springs = most_springs(grains, space.dim, model.friction.is_some());
        self.out.as_deref().map_or(Ok(()), |path| crate::io::require_format_holds(path, grains, space.dim, springs))
    }

    fn fixed_lengths(&self, record: &Record) -> [Option<f64>; 3] {
        let own = |axis: usize| record.packing.space.sides().get(axis).copied().filter(|_| record.fixed_axes[axis]);
        self.fixed_sides.map_or_else(|| std::array::from_fn(own), FixedSides::by_axis)
    }

    /// `packing` is the record's, in its new shape.
    fn goal(&self, record: &Record, packing: &Packing, units: Units) -> Result<Balance> {
        let Packing { space, model, radii, .. } = packing;
        let mut tolerance = self.tol;
        if let Some(target) = self.target.map(|target| units.reduced_target(target)) {
            let reduced = |length: &f64| length * units.length.recip();
            let typical_grain =
                TypicalGrain::new(model.law, space.dim, &radii.iter().map(reduced).collect::<Vec<f64>>());
            limits::bearable_overlap(&typical_grain, target)?;
            tolerance = Some(limits::tolerance(
                self.tol,
                *model,
                reduced(&space.longest_side()) * record.packing.makeup.stiffest_pair(),
                &typical_grain,
                target,
            )?);
        }
        let stays_independent = record.independent_sides && self.aspect.is_none();
        let stays_stabilized = record.shear_stabilized && stays_independent && self.fixed_lengths(record) == [None; 3];
        Ok(Balance {
            target: self.target,
            fixed_axes: self.fixed_lengths(record).map(|side| side.is_some()),
            independent_sides: self.target.is_some() && (self.independent_sides || stays_independent),
            shear_stabilized: self.target.is_some() && (self.shear_stabilized || stays_stabilized),
            ..Balance::in_fixed_box(units, tolerance)
        })
    }

    fn route(&self, friction: bool, units: &Units, watcher: &mut Watcher) -> Route {
        let protocol = Protocol::chosen(self.protocol, friction);
        let mut if_acting = |key: &str, gamma: f64, acts: bool| {
            if !acts && gamma > 0.0 {
                warn(watcher, limits::has_no_effect(key));
            }
            if acts { gamma } else { 0.0 }
        };
        let normal = if_acting("gamma_normal", self.gamma_normal, protocol == Protocol::Verlet);
        let tangential = if_acting("gamma_tangential", self.gamma_tangential, friction);
        Route {
            protocol,
            descent: false,
            swap_rounds: 0,
            floor_area: None,
            inertial_number: DEFAULT_INERTIAL_NUMBER,
            dashpots: Dashpots::reduced(units, normal, tangential),
        }
    }
}

/// The packing, stretched so that the fixed sides have their lengths and the free ones their proportions.
fn reshaped(packing: &Packing, fixed: [Option<f64>; 3], aspect: Option<&[f64]>) -> Result<Packing> {
    let old = packing.space;
    let mut packing = packing.clone();
    let shape = Shape::like(&old, aspect.unwrap_or(old.sides()), fixed);
    if !shape.is_already(&old) {
        let space = shape.with_volume(old.volume());
        space.require_room(packing.largest_diameter())?;
        packing.stretch(&old.factors_to(&space));
        packing.space = space;
    }
    Ok(packing)
}
