//! Balances a given state.

use std::ops::ControlFlow;

use crate::analysis::balance::Target;
use crate::config::{DEFAULT_MAX_STEPS, check};
use crate::engine::{Backend, EngineRequest, State};
use crate::error::{Result, require};
use crate::job::{Job, Packed, certify, warn_if_raised};
use crate::neighbors::mean_diameter;
use crate::protocol::{Event, Plan, Protocol, Schedule};
use crate::record::Record;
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
}

impl Default for RelaxOptions {
    fn default() -> Self {
        let (target, protocol, tol, adapter, threads) = Default::default();
        Self { target, protocol, tol, max_steps: DEFAULT_MAX_STEPS, backend: Backend::Auto, adapter, threads }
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
    let mut packed =
        if let Some((record, summary)) = engine.pool.install(|| certify(packing.clone(), target, tolerance))? {
            Packed::unsaved(record, summary, engine.backend, 0)
        } else {
            let plan = Plan::new(&start.packing, reduced_target, tolerance);
            let schedule = Schedule::relax(&plan, Protocol::chosen(options.protocol, friction), &start);
            Job { units, target, plan, schedule, start, max_steps }.run(engine, None, &mut watcher)?
        };
    (packed.record.mass, packed.record.mass_by_volume) = (record.mass, record.mass_by_volume);
    if let (None, Some(met)) = (tol, packed.record.tolerance) {
        warn_if_raised(met, friction, &mut watcher);
    }
    Ok(packed)
}
