//! Balances a given state.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::checkpoint::Keeper;
use crate::claim::Claim;
use crate::config::{DEFAULT_CHECKPOINT_SECONDS, DEFAULT_MAX_STEPS, check};
use crate::engine::{Backend, EngineRequest, State};
use crate::error::{Result, require, require_not_negative};
use crate::event::{Event, Watcher};
use crate::job::{Job, Packed, certify, warn_if_raised};
use crate::journal::Journal;
use crate::neighbors::mean_diameter;
use crate::protocol::{Plan, Protocol, Schedule};
use crate::record::{Record, Target};
use crate::units::Units;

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
}

impl Default for RelaxOptions {
    fn default() -> Self {
        let (target, protocol, tol, backend, adapter, threads, out) = Default::default();
        let (max_steps, checkpoint_seconds) = (DEFAULT_MAX_STEPS, DEFAULT_CHECKPOINT_SECONDS);
        Self { target, protocol, tol, max_steps, backend, adapter, threads, out, checkpoint_seconds }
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
    let packing = &record.packing;
    let RelaxOptions { target, tol, max_steps, backend, threads, .. } = *options;
    let (dim, friction) = (packing.space.dim, packing.model.friction.is_some());
    require!(!packing.is_empty(), "there are no grains to relax");
    check::run_settings(target, tol, max_steps, options.protocol, friction)?;
    require_not_negative("checkpoint_seconds", options.checkpoint_seconds)?;
    options.out.as_deref().map_or(Ok(()), crate::io::require_known_format)?;
    let units = Units::new(packing.model, dim, mean_diameter(&packing.radii), 1.0);
    let start = State::at_rest(units.reduce(packing.clone()), vec![1.0; packing.len()]);
    let reduced_target = target.map(|target| units.reduced_target(target));
    let tolerance = match reduced_target {
        Some(target) => {
            let overlap = check::overlap_scale(packing.model.law, target)?;
            Some(check::tolerance(tol, friction, start.packing.space.sides.max(), overlap)?)
        }
        None => tol,
    };
    let adapter = options.adapter.as_deref();
    let engine = EngineRequest { backend, adapter, threads, grains: packing.len(), dim, friction }.open()?;
    let _claim = options.out.as_deref().map(|out| Claim::wait_for(out, &mut watcher)).transpose()?;
    let protocol = Protocol::chosen(options.protocol, friction);
    let identity = format!("relax {:08x} {protocol}", fingerprint(record, target));
    let keeper = options.out.as_deref().map(|out| Keeper::new(out, identity.clone(), options.checkpoint_seconds));
    let found = keeper.as_ref().map_or(Ok(None), |keeper| keeper.find(start.packing.model, &mut watcher))?;
    if let (Some(keeper), Some(found)) = (&keeper, &found) {
        require!(
            found.identity == identity,
            "{} holds another run; delete it, or choose another output",
            keeper.path.display()
        );
    }
    let mut journal = Journal { keeper, recorder: None };
    let outcome = match engine.pool.install(|| certify(packing.clone(), target, tolerance))? {
        Some((record, summary)) => Ok(Packed::unsaved(record, summary, engine.backend, 0)),
        None => {
            let plan = Plan::new(start.packing.model, dim, reduced_target, tolerance);
            let start = match found {
                Some(checkpoint) => journal.resume(checkpoint, &mut watcher)?,
                None => (Schedule::relax(&plan, protocol, &start).into(), start),
            };
            Job { units, target, plan, start, max_steps }.run(engine, &mut journal, None, &mut watcher)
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

fn save(path: &Path, packed: &mut Packed, watcher: &mut Watcher) -> Result<()> {
    for loss in crate::files::save(path, &packed.record)? {
        let _ = watcher(Event::Warning(loss));
    }
    packed.file = Some(path.to_owned());
    Ok(())
}

/// A checksum of all in the input that the run depends on.
fn fingerprint(record: &Record, target: Option<Target>) -> u32 {
    let crate::Packing { space, model, positions, radii, springs } = &record.packing;
    let targets = [Target::Pressure as fn(f64) -> Target, Target::VirialPressure]
        .map(|kind| target.filter(|&target| target == kind(target.value())).map_or(0.0, Target::value));
    let friction = model.friction.map_or([0.0; 3], |friction| {
        let (constant, ratio) = friction.tangential.terms();
        [friction.coefficient, constant, ratio]
    });
    let vectors = positions.iter().chain(springs.iter().map(|spring| &spring.force)).chain([&space.sides]).flatten();
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(format!("{} {}", model.law, crate::space::name_axes(space.periodic)).as_bytes());
    for number in vectors.chain(radii).chain(&targets).chain(&friction).chain([&model.stiffness]) {
        hasher.update(&number.to_le_bytes());
    }
    hasher.finalize()
}
