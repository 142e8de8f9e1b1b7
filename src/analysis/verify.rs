//! The test that a packing must pass to count as converged.

use crate::analysis::balance::Summary;
use crate::analysis::examine::Examined;
use crate::error::{Result, require_positive};
use crate::model::network::Grip;
use crate::model::record::Record;
use crate::model::space::Vector;
use crate::model::tolerance::{attainable_tolerance, isotropy_band, pressure_band, relative_shear, stress_excess};

/// The outcome of [`verify`].
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The figures that were judged.
    pub summary: Summary,
    /// The residual limit that was applied.
    pub tolerance: f64,
    /// Each condition that does not hold, in words. Empty if the packing is converged.
    pub failures: Vec<String>,
}

/// Recomputes all forces in f64, and tests their balance, the Coulomb bound, and what the record claims: its
/// pressure target, equal stresses on independent sides, and an isotropic stress if it is shear-stabilised.
/// A state that was made at a packing fraction below jamming
/// must have no overlap instead.
///
/// Without a `tolerance`, the record's own applies; without that, 1e-8, or 1e-5 with friction, raised where f64
/// coordinates cannot express so much.
///
/// ```
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// assert!(grainpack::verify(&packed.record, None)?.failures.is_empty());
/// assert!(!grainpack::verify(&packed.record, Some(1e-15))?.failures.is_empty());
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn verify(record: &Record, tolerance: Option<f64>) -> Result<Verdict> {
    tolerance.map_or(Ok(()), |tolerance| require_positive("tol", tolerance))?;
    Ok(Verdict::of(record, &record.examine()?, Criteria { tolerance, ..Criteria::default() }))
}

/// What a verdict asks beyond the claims of the record.
#[derive(Clone, Copy, Default)]
pub(crate) struct Criteria {
    /// In place of the record's.
    pub tolerance: Option<f64>,
    /// The normal stress that each free side must bear.
    pub held_stresses: Option<Vector>,
    /// Whether grains that touch no other count as balanced.
    pub may_be_apart: bool,
}

impl Verdict {
    pub(crate) fn of(record: &Record, Examined { network, summary, .. }: &Examined, criteria: Criteria) -> Self {
        let tolerance = criteria.tolerance.or(record.tolerance).unwrap_or_else(|| attainable_tolerance(network));
        let mut failures = Vec::new();
        let mut demand = |holds: bool, failure: String| failures.extend((!holds).then_some(failure));
        if record.is_unjammed {
            demand(network.is_empty(), "grains overlap, though it was saved as unjammed".into());
        } else if !criteria.may_be_apart && !record.packing.makeup.has_gravity() {
            demand(!network.contacts.is_empty(), "no grains touch".into());
        }
        for (kind, residual) in [("force", summary.force_residual), ("torque", summary.torque_residual)] {
            demand(residual <= tolerance, format!("the {kind} residual is {residual:.2e}, above {tolerance:.2e}"));
        }
        let Record { packing, target, .. } = record;
        let band = pressure_band(packing.model.friction.is_some());
        if record.independent_sides {
            let excess = stress_excess(&network.normal_stresses(), record.free_axes()).amax();
            demand(
                excess <= band,
                format!("the stress on an independent side is off their mean by {excess:.2e} of it"),
            );
        }
        if let Some(held) = criteria.held_stresses {
            let misses = network.normal_stresses().component_div(&held).add_scalar(-1.0).abs();
            let is_held = misses.iter().zip(record.free_axes()).all(|(&miss, is_free)| !is_free || miss <= band);
            demand(is_held, "a side does not bear the stress that it should hold".into());
        }
        if record.shear_stabilized {
            let normal = network.normal_stresses();
            let dim = packing.space.dim;
            let shear = relative_shear(&normal, &network.shear_stresses(), dim);
            let excess = stress_excess(&normal, [true, true, dim == 3]).amax().max(shear.amax());
            demand(
                excess <= isotropy_band(packing.model.friction.is_some()),
                format!("the stress is off an isotropic one by {excess:.2e} of the pressure"),
            );
        }
        if let Some(target) = target {
            let of_walls = network.wall_virial().trace() / (packing.space.dim as f64 * packing.space.volume());
            let uncounted = if record.target_omits_walls { of_walls } else { 0.0 };
            let ratio = target.ratio(summary.pressure, summary.virial_pressure - uncounted);
            demand((ratio - 1.0).abs() <= band, format!("the pressure is {ratio:.5} times its target"));
        }
        if packing.model.friction.is_some() {
            // Converting or tiling a file rounds its normal forces afresh.
            let slack = 1e-3 * tolerance * network.force_scale();
            let mut counts = [0; 4];
            for grip in network.grips() {
                let Grip { spring, normal, force, friction, .. } = grip;
                let [rolling, twisting] = grip.rolling_and_twisting();
                let exceeds = |part: Vector, coefficient: f64| part.norm() > coefficient * force + slack;
                let findings = [
                    exceeds(spring.force, friction.coefficient),
                    exceeds(rolling, friction.rolling) || exceeds(twisting, friction.twisting),
                    spring.force.dot(&normal).abs() > slack,
                    spring.size() > slack,
                ];
                counts.iter_mut().zip(findings).for_each(|(count, is_found)| *count += usize::from(is_found));
            }
            let [beyond, overturned, askew, placed] = counts;
            demand(beyond == 0, format!("{beyond} tangential forces exceed the Coulomb bound"));
            demand(overturned == 0, format!("{overturned} torques exceed the bound on rolling or twisting"));
            demand(askew == 0, format!("{askew} tangential forces are not tangent"));
            let stray = packing.springs.iter().filter(|spring| spring.size() > slack).count() - placed;
            demand(stray == 0, format!("{stray} tangential forces sit on no contact"));
            if packing.springs.is_empty() && !failures.is_empty() {
                failures.push(
                    "the file holds no tangential forces, without which a frictional packing cannot balance".into(),
                );
            }
        }
        Self { summary: *summary, tolerance, failures }
    }
}
