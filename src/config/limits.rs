//! The limits on the settings that `pack` and `relax` share.

use crate::error::{Result, bad_input, require, require_not_negative, require_positive};
use crate::message::{Key, message};
use crate::model::contact::Model;
use crate::model::record::Target;
use crate::model::tolerance::{LOOSEST_DEFAULT_TOLERANCE, default_tolerance, require_attainable, rounding_residual};
use crate::protocol::{Protocol, TypicalGrain};

/// Overlaps beyond this share of a diameter let grains pass through each other.
pub(crate) const DEEPEST_OVERLAP: f64 = 0.4;
/// In reduced units. The squares of its last net forces must not underflow.
const WEAKEST_STRESS: f64 = 1e-16;
/// The least and the most. Overlaps are about that deep at the most.
const PACKING_FRACTIONS: [f64; 2] = [1e-4, 1.2];
/// The least and the most for a compression. A faster one is no longer a dense flow.
const INERTIAL_NUMBERS: [f64; 2] = [1e-6, 0.1];
/// Within f32, which the engines compute in.
pub(super) const EXTREME: f64 = 1e30;

pub(super) fn require_up_to(name: &str, value: f64, most: f64) -> Result<()> {
    require_not_negative(name, value)?;
    require!(value <= most, "{name} is {value:e}", "give at most {most:e}");
    Ok(())
}

pub(crate) fn dashpots(gamma_normal: f64, gamma_tangential: f64) -> Result<()> {
    require_up_to("gamma_normal", gamma_normal, EXTREME)?;
    require_up_to("gamma_tangential", gamma_tangential, EXTREME)
}

/// The settings that `pack` and `relax` share.
pub(crate) fn run_settings(
    target: Option<Target>,
    tol: Option<f64>,
    max_steps: u64,
    protocol: Option<Protocol>,
    frictional: bool,
) -> Result<()> {
    match target {
        Some(Target::Pressure(pressure)) => require_positive("pressure", pressure)?,
        Some(Target::VirialPressure(virial)) => require_positive("virial_pressure", virial)?,
        None => {}
    }
    tol.map_or(Ok(()), |tol| require_positive("tol", tol))?;
    require!(tol.is_none_or(|tol| tol < 1.0), "tol is a share of the mean contact force", "give less than 1");
    require!(max_steps > 0, "max_steps is 0", "give 1 or more");
    match protocol {
        Some(protocol @ (Protocol::Quench | Protocol::Anneal | Protocol::Swap)) if frictional => Err(bad_input!(
            "the {protocol} protocol minimises an energy, but frictional forces depend on the path and have none",
            message!("use ", Key("protocol").set_to("verlet"), ", or no friction")
        )),
        _ => Ok(()),
    }
}

pub(crate) fn packing_fraction(fraction: Option<f64>, has_pressure: bool) -> Result<()> {
    let Some(fraction) = fraction else { return Ok(()) };
    require!(!has_pressure, message!("both a pressure and ", Key("packing_fraction"), " are set"), "give one");
    let [least, most] = PACKING_FRACTIONS;
    require!(
        (least..=most).contains(&fraction),
        message!(Key("packing_fraction"), " is {fraction:?}"),
        "give {least} to {most}, not percent"
    );
    Ok(())
}

/// The overlap over the diameter at a reduced target, or an error if the grains that bear the load could not take it.
pub(crate) fn bearable_overlap(typical_grain: &TypicalGrain, target: Target) -> Result<f64> {
    let overlap = typical_grain.strain(target);
    require!(
        overlap <= DEEPEST_OVERLAP,
        "the target pressure means overlaps of about {overlap:.2e} diameters, and above {DEEPEST_OVERLAP} \
         grains pass through each other",
        message!("lower it. ", Key("pressure"), " is P, a scale of overlap, and a stress is ", Key("virial_pressure"))
    );
    require!(
        typical_grain.law().exponent() <= 1.5 || typical_grain.virial_pressure(overlap) >= WEAKEST_STRESS,
        "at overlaps of about {overlap:.1e} diameters, the forces of this exponent are too weak for the engines' f32",
        message!("raise ", Key("pressure"), ", or lower ", Key("exponent"))
    );
    Ok(overlap)
}

/// The residual to reach in a box with this longest side, at a reduced target.
pub(crate) fn tolerance(
    wanted: Option<f64>,
    model: Model,
    side: f64,
    typical_grain: &TypicalGrain,
    target: Target,
) -> Result<f64> {
    let frictional = model.friction.is_some();
    let overlap = typical_grain.overlap_scale(target);
    let rounding = rounding_residual(side, overlap);
    let default = default_tolerance(frictional, rounding);
    require!(
        default <= LOOSEST_DEFAULT_TOLERANCE,
        "the target pressure means overlaps of {overlap:.1e} diameters, which f64 coordinates cannot \
         resolve in this box",
        "raise it"
    );
    wanted.map_or(Ok(default), |wanted| require_attainable(wanted, rounding).map(|()| wanted))
}

/// The warning for a setting of the dynamics that the run does not use.
pub(crate) fn has_no_effect(key: &str) -> String {
    format!("{key} has no effect with this friction and protocol")
}

pub(crate) fn inertial_number(given: Option<f64>) -> Result<()> {
    let [least, most] = INERTIAL_NUMBERS;
    given.map_or(Ok(()), |number| {
        require!(
            (least..=most).contains(&number),
            message!(Key("inertial_number"), " is {number:?}"),
            "give {least:e} to {most}"
        );
        Ok(())
    })
}
