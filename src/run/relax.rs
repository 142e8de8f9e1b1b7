//! Balances a given state.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::config::shape::{check_box, require_free_side};
use crate::config::{DEFAULT_CHECKPOINT_SECONDS, DEFAULT_MAX_STEPS, FixedSides, check};
use crate::engine::{Backend, EngineRequest, State};
use crate::error::{Result, require, require_not_negative};
use crate::event::{Event, Watcher};
use crate::io::lock::Claim;
use crate::model::neighbors::mean_diameter;
use crate::model::packing::{Packing, require_room};
use crate::model::record::{Record, Target};
use crate::model::space::Vector;
use crate::model::units::Units;
use crate::protocol::start::Shape;
use crate::protocol::{Bearers, Plan, Protocol, Schedule};
use crate::run::checkpoint::Keeper;
use crate::run::job::{GivenLengths, Goal, Job, Packed, certify, warn_if_raised};
use crate::run::outputs::Journal;

/// How [`relax`] works. The fields mean what those of [`Config`](crate::Config) do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RelaxOptions {
    /// With a target, the box is scaled until it is met. `None` keeps the box.
    pub target: Option<Target>,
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
    /// γn, a rate, for `Verlet`: 0.
    pub gamma_normal: f64,
    /// γt, a rate, for `Verlet` with friction: 0.
    pub gamma_tangential: f64,
}

impl Default for RelaxOptions {
    fn default() -> Self {
        Self {
            target: None,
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
            gamma_normal: 0.0,
            gamma_tangential: 0.0,
        }
    }
}

/// Moves the grains, from rest and with equal masses, until their forces balance. A balanced packing stays as it is.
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
    let RelaxOptions { target, tol, max_steps, backend, threads, .. } = *options;
    let (dim, friction) = (record.packing.space.dim, record.packing.model.friction.is_some());
    options.check(record)?;
    let fixed_sides = options.fixed_lengths(record);
    let packing = reshaped(&record.packing, fixed_sides, options.aspect.as_deref())?;
    let length = mean_diameter(&packing.radii);
    let units = Units::new(packing.model, dim, length, record.mass_of(length / 2.0));
    let start = State::at_rest(units.reduce(packing.clone()), vec![1.0; packing.len()]);
    let protocol = Protocol::chosen(options.protocol, friction);
    let plan = options.plan(record, &units, &start, &mut watcher)?;
    let fixed_axes = fixed_sides.map(|side| side.is_some());
    let goal = Goal { target, tolerance: plan.tolerance, fixed_axes, independent_sides: plan.independent_sides };

    let adapter = options.adapter.as_deref();
    let engine = EngineRequest { backend, adapter, threads, grains: packing.len(), dim, friction }.open()?;
    let _claim = options.out.as_deref().map(|out| Claim::wait_for(out, &mut watcher)).transpose()?;
    let identity = identity(&packing, target, protocol, &plan);
    let keeper = options.out.as_deref().map(|out| Keeper::new(out, identity.clone(), options.checkpoint_seconds));
    let mut found = keeper.as_ref().map_or(Ok(None), |keeper| keeper.find(start.packing.model, &mut watcher))?;
    if let (Some(keeper), Some(_)) = (&keeper, found.take_if(|found| found.identity != identity)) {
        require!(
            options.force,
            "{} holds another run; use `--force` to replace it, or choose another output",
            keeper.path.display()
        );
    }
    let mut journal = Journal { keeper, recorder: None };
    let given = GivenLengths {
        sides: if target.is_some() { fixed_sides } else { packing.space.sides.map(Some).into() },
        radii: Some(packing.radii.clone()),
    };
    let outcome = match engine.pool.install(|| certify(packing, &goal))? {
        Some((record, summary)) => Ok(Packed::unsaved(record, summary, engine.backend, 0)),
        None => {
            let start = match found {
                Some(checkpoint) => journal.resume(checkpoint, &mut watcher)?,
                None => (Schedule::relax(&plan, protocol).into(), start),
            };
            Job { units, goal, given, plan, start, max_steps }.run(engine, &mut journal, None, &mut watcher)
        }
    };
    let outcome = outcome.and_then(|mut packed| {
        (packed.record.mass, packed.record.mass_by_volume) = (record.mass, record.mass_by_volume);
        if let (None, Some(met)) = (tol, packed.record.tolerance) {
            warn_if_raised(met, friction, &mut watcher);
        }
        options.out.as_deref().map_or(Ok(()), |out| save(out, &mut packed, &mut watcher)).map(|()| packed)
    });
    journal.close(outcome, max_steps, &mut watcher)
}

impl RelaxOptions {
    fn check(&self, record: &Record) -> Result<()> {
        let Packing { space, model, .. } = record.packing;
        require!(!record.packing.is_empty(), "there are no grains to relax");
        check::run_settings(self.target, self.tol, self.max_steps, self.protocol, model.friction.is_some())?;
        check::dashpots(self.gamma_normal, self.gamma_tangential)?;
        require_not_negative("checkpoint_seconds", self.checkpoint_seconds)?;
        check_box(space.dim, self.fixed_lengths(record), self.aspect.as_deref())?;
        if self.target.is_some() {
            require_free_side(space.dim, self.fixed_lengths(record))?;
        } else {
            require!(!self.independent_sides, "independent sides move to reach a pressure; give one");
        }
        self.out.as_deref().map_or(Ok(()), crate::io::require_known_format)
    }

    fn fixed_lengths(&self, record: &Record) -> [Option<f64>; 3] {
        let own = |axis: usize| record.packing.space.sides().get(axis).copied().filter(|_| record.fixed_axes[axis]);
        self.fixed_sides.map_or_else(|| std::array::from_fn(own), FixedSides::by_axis)
    }

    fn plan(&self, record: &Record, units: &Units, start: &State, watcher: &mut Watcher) -> Result<Plan> {
        let Packing { space, model, .. } = start.packing;
        let (friction, target) = (model.friction.is_some(), self.target.map(|target| units.reduced_target(target)));
        let tolerance = match target {
            Some(target) => {
                let bearers = Bearers::new(model.law, space.dim, &start.packing.radii);
                check::bearable_overlap(model.law, &bearers, target)?;
                Some(check::tolerance(self.tol, friction, space.sides.max(), bearers.overlap_scale(target))?)
            }
            None => self.tol,
        };
        let mut plan = Plan::new(start, target, tolerance);
        let fixed = self.fixed_lengths(record);
        plan.free_axes = std::array::from_fn(|axis| axis < space.dim && fixed[axis].is_none());
        plan.independent_sides =
            target.is_some() && (self.independent_sides || (record.independent_sides && self.aspect.is_none()));
        let is_dynamic = Protocol::chosen(self.protocol, friction) == Protocol::Verlet;
        for (name, gamma, acts, dashpot) in [
            ("gamma_normal", self.gamma_normal, is_dynamic, &mut plan.dashpots.normal),
            ("gamma_tangential", self.gamma_tangential, friction, &mut plan.dashpots.tangential),
        ] {
            if acts {
                *dashpot = units.reduced_dashpot(gamma);
            } else if gamma > 0.0 {
                let _ = watcher(Event::Warning(format!("{name} has no effect with this friction and protocol")));
            }
        }
        Ok(plan)
    }
}

/// The packing, stretched so that the fixed sides have their lengths and the free ones their proportions.
fn reshaped(packing: &Packing, fixed: [Option<f64>; 3], aspect: Option<&[f64]>) -> Result<Packing> {
    let (mut packing, old) = (packing.clone(), packing.space);
    let free_axes = std::array::from_fn(|axis| axis < old.dim && fixed[axis].is_none());
    let proportions = aspect.unwrap_or(old.sides());
    let lengths = Vector::from_fn(|axis, _| fixed[axis].or(proportions.get(axis).copied()).unwrap_or(0.0));
    let shape = Shape { dim: old.dim, lengths, free_axes, periodic: old.periodic };
    if lengths != old.sides {
        let space = shape.with_volume(old.volume());
        require_room(&space, packing.largest_diameter())?;
        packing.stretch(&space.sides.zip_map(&old.sides, |new, old| if old > 0.0 { new / old } else { 1.0 }));
        packing.space = space;
    }
    Ok(packing)
}

/// What tells this run's checkpoint from another's. Settings at their defaults add nothing, as in released ones.
fn identity(packing: &Packing, target: Option<Target>, protocol: Protocol, plan: &Plan) -> String {
    let mut identity = format!("relax {:08x} {protocol}", fingerprint(packing, target));
    if target.is_some() && (plan.independent_sides || plan.free_axes[..packing.space.dim].contains(&false)) {
        identity += &format!(" free={:?} independent={}", plan.free_axes, plan.independent_sides);
    }
    if plan.dashpots.normal + plan.dashpots.tangential > 0.0 {
        identity += &format!(" dashpots={},{}", plan.dashpots.normal, plan.dashpots.tangential);
    }
    identity
}

fn save(path: &Path, packed: &mut Packed, watcher: &mut Watcher) -> Result<()> {
    for loss in crate::io::load::save(path, &packed.record)? {
        let _ = watcher(Event::Warning(loss));
    }
    packed.file = Some(path.to_owned());
    Ok(())
}

/// A checksum of all in the input that the run depends on.
fn fingerprint(packing: &Packing, target: Option<Target>) -> u32 {
    let Packing { space, model, positions, radii, springs } = packing;
    let targets = [Target::Pressure as fn(f64) -> Target, Target::VirialPressure]
        .map(|kind| target.filter(|&target| target == kind(target.value())).map_or(0.0, Target::value));
    let friction = model.friction.map_or([0.0; 3], |friction| {
        let (constant, ratio) = friction.tangential.terms();
        [friction.coefficient, constant, ratio]
    });
    let vectors = positions.iter().chain(springs.iter().map(|spring| &spring.force)).chain([&space.sides]).flatten();
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(format!("{} {}", model.law, crate::model::space::name_axes(space.periodic)).as_bytes());
    for number in vectors.chain(radii).chain(&targets).chain(&friction).chain([&model.stiffness]) {
        hasher.update(&number.to_le_bytes());
    }
    hasher.finalize()
}
