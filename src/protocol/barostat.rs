//! Damped dynamics under a barostat that shrinks the box as fast as the target pressure allows, until the grains lock.
//! It is the route of frictional packings, and of `relax` under `verlet`.
//!
//! Its rates are set against the inertial time of the grains that bear the load, so that they mean the same at any
//! pressure, law and size ratio. A *span* is the length of a batch in that time.

use super::conditions::FINISHED_MISS;
use super::damping::{Brake, Damping};
use super::time_step::{DEEPEST_OVER_TYPICAL, Dashpots, WIDEST_STIFFNESS_RATIO, standard_dynamics};
use super::{Action, BATCH, Plan, RIGID_STRAIN};
use crate::engine::{Dynamics, Thermo};
use crate::model::space::{Strain, Vector};

/// The most strain in one batch.
const FASTEST: f64 = 0.01;
/// Compression is over when its strain per batch is below this share of the grains' strain, or its inertial number
/// below the next, and has been for a span of the third.
const SLOWEST: f64 = 0.12;
const SLOWEST_INERTIAL_NUMBER: f64 = 7e-5;
const SLOW_SPAN: f64 = 0.25;
/// The strain per batch, per unit of overlap missing. A jammed packing is on target after a strain of about one unit.
const GAIN: f64 = 0.35;
/// The same for the excess stress on an independent side. Packings are softer in shear.
const SHAPE_GAIN: f64 = 0.6;
/// A packing that keeps yielding raises both gains up to this factor, but moves at no more than this inertial number.
const MOST_GAIN_FACTOR: f64 = 30.0;
const FASTEST_INERTIAL_NUMBER: f64 = 5e-4;
const LEAST_SHAPE_FACTOR: f64 = 0.05;
/// At low pressure grains drift too slowly to gather. So compression begins at the strain at which a batch has this
/// span, but at most the second, and comes down by the third whenever its rate falls below the fourth share of it.
const GATHERING_SPAN: f64 = 0.25;
const HIGHEST_GATHERING_STRAIN: f64 = 1e-3;
const RUNG: f64 = 0.9;
const RUNG_DONE: f64 = 0.15;
/// Below the [`locking_strain`], the grains lock at that strain. It then comes down by this factor, whenever the
/// typical residual is below the second and the overlaps are within the third of their aim.
const UNLOADING_RUNG: f64 = 0.7;
const LOCKED: f64 = 1e-2;
const NEAR: f64 = 0.1;
const WIDE_SIZE_RATIO: f64 = 8.0;
/// Most packings have locked after so many batches of settling. Only the others are hurried, by higher gains, less
/// drag and the brake, since that leaves slightly fewer contacts.
const UNHURRIED_BATCHES: u32 = 100;
/// A packing that still moves after so many is *stubborn*. Its free grains keep their speed: stopped at every parting,
/// those in the way of a creeping grain resist it as a thick fluid would.
const PATIENT_BATCHES: u32 = 1000;
/// With fines, a hurried packing takes steps so much longer, with this share of the room for a dashpot. That is still
/// within the bound of stability, which allows for far more contacts than any grain among fines has.
const BOLD_STEP: [f64; 2] = [1.5, 0.75];
/// Below this share of the target overlap, the grains have not locked.
const LOOSE: f64 = 0.5;
/// A given state may have deep overlaps that fling grains about, so it starts at this share of the time step, until no
/// net force is above the calm one.
const FIRST_TIME_STEP: f64 = 0.125;
const CALM_FORCE: f64 = 0.1;
/// The typical residual at which the box is frozen.
const FREEZE: f64 = 1e-4;
/// The misses within which the box may freeze, and beyond which it moves again.
const ON_TARGET: f64 = 0.3;
const OFF_TARGET: f64 = 0.8;
const _: () = assert!(OFF_TARGET <= FINISHED_MISS);
/// The steady strain follows the inverse root of the overlap ratio, by a factor between these in each batch.
const SHARPEST_SLOWING: f64 = 0.3;
const SHARPEST_QUICKENING: f64 = 1.3;
/// The rates of growth, per span, of the steady strain while the grains are loose, and of the gain while they yield.
const LOOSE_GROWTH: f64 = 0.3;
const GAIN_GROWTH: f64 = 2.0;
/// The factor by which a gain or the steady strain is cut after an overshoot.
const CUT: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    Compress,
    Settle,
    Frozen,
}

/// What the barostat has learnt of this packing.
#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    /// The strain that compression aims at for now, over that of the target.
    pub excess: f64,
    /// For how long a span compression has been slow.
    pub slow_span: f64,
    pub settling_batches: u32,
    pub gain_factor: f64,
    pub shape_factor: f64,
    pub last_stress_excess: [f64; 3],
    pub last_shear_stress: [f64; 3],
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            excess: 1.0,
            slow_span: 0.0,
            settling_batches: 0,
            gain_factor: 1.0,
            shape_factor: 1.0,
            last_stress_excess: [0.0; 3],
            last_shear_stress: [0.0; 3],
        }
    }
}

/// The scales of the last batch.
#[derive(Clone, Copy)]
struct Scales {
    /// The overlaps over those aimed at.
    ratio: f64,
    /// Of the grains, at the pressure aimed at.
    strain: f64,
    span: f64,
}

impl Scales {
    fn slowest_strain(self) -> f64 {
        (SLOWEST * self.strain).max(SLOWEST_INERTIAL_NUMBER * self.span)
    }

    /// The most strain in a batch for a correction with this gain.
    fn fastest_correction(self, gain: f64) -> f64 {
        (gain * self.strain).max(FASTEST_INERTIAL_NUMBER * self.span)
    }

    /// The factor of growth in a batch at this rate per span, but at most a tenth.
    fn growth(self, rate: f64) -> f64 {
        1.0 + (rate * self.span).min(0.1)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Barostat {
    pub dynamics: Dynamics,
    pub phase: Phase,
    /// The steady share of the strain per batch, which carries the box through the unjammed states.
    pub steady_strain: f64,
    pub is_calm: bool,
    pub tuning: Tuning,
    pub brake: Brake,
}

/// Fines set the time step, and must be rolled out from between the typical grains one by one. That takes many inertial
/// times, which are shorter at a higher strain.
fn locking_strain(plan: &Plan) -> f64 {
    if has_fines(plan) { HIGHEST_GATHERING_STRAIN } else { RIGID_STRAIN }
}

fn has_fines(plan: &Plan) -> bool {
    plan.size_ratio >= WIDE_SIZE_RATIO || plan.stiffness_spread > WIDEST_STIFFNESS_RATIO
}

impl Barostat {
    pub fn from_given(plan: &Plan) -> Self {
        let phase = if plan.conditions.target.is_some() { Phase::Compress } else { Phase::Frozen };
        let steady_strain = SLOWEST * plan.strain();
        let tuning = Tuning::default();
        let mut barostat = Self { phase, steady_strain, is_calm: false, tuning, ..Self::from_gas(plan) };
        barostat.dynamics.time_step *= FIRST_TIME_STEP;
        barostat
    }

    /// For a state that was balanced until a small strain, after which it has this thermo. It is hurried at once.
    pub fn after_increment(plan: &Plan, thermo: &Thermo) -> Self {
        let phase = if plan.conditions.target.is_some() { Phase::Settle } else { Phase::Frozen };
        let tuning = Tuning { settling_batches: UNHURRIED_BATCHES + 1, ..Tuning::default() };
        let mut barostat = Self { phase, steady_strain: 0.0, tuning, ..Self::from_gas(plan) };
        barostat.dynamics.time_step = f64::INFINITY;
        barostat.set_damping(plan, thermo, plan.strain());
        barostat
    }

    pub fn from_gas(plan: &Plan) -> Self {
        let mut strain = plan.strain();
        while plan.longest_span(strain) < GATHERING_SPAN && strain < HIGHEST_GATHERING_STRAIN {
            strain *= 1.2;
        }
        strain = strain.max(locking_strain(plan));
        Self {
            dynamics: standard_dynamics(&Plan { dashpots: Dashpots::default(), ..*plan }),
            phase: Phase::Compress,
            steady_strain: 0.1 * FASTEST,
            is_calm: true,
            tuning: Tuning { excess: strain / plan.strain(), ..Tuning::default() },
            brake: Brake::default(),
        }
    }

    pub fn phase(&self) -> &'static str {
        match self.phase {
            Phase::Compress => "compress",
            Phase::Settle => "settle",
            Phase::Frozen => "frozen",
        }
    }

    pub fn decide(&mut self, plan: &Plan, thermo: &Thermo) -> Action {
        let aim = self.tuning.excess * plan.strain();
        let ratio = plan.conditions.overlap_ratio(thermo) / self.tuning.excess;
        let scales = Scales {
            ratio,
            // The plan's estimate is too high where many small grains share the load.
            strain: aim.min(1.25 * thermo.strain() / ratio),
            span: f64::from(BATCH) * self.dynamics.time_step / plan.inertial_time(aim),
        };
        self.move_on(plan, thermo, scales);
        self.set_damping(plan, thermo, aim);
        let along_free_axes = |strain: f64| Strain::along_axes(plan.conditions.free_directions() * strain);
        let strain = match self.phase {
            Phase::Compress => along_free_axes(self.compression(scales)),
            Phase::Settle => along_free_axes(self.settling(plan, scales)) + self.reshaping(plan, thermo, scales),
            Phase::Frozen => {
                self.steady_strain = 0.0;
                self.tuning.gain_factor = 1.0;
                self.tuning.settling_batches = self.tuning.settling_batches.saturating_add(self.is_hurried().into());
                Strain::ZERO
            }
        };
        let duration = f64::from(BATCH) * self.dynamics.time_step;
        let rates = |strains: Vector| strains.map(|strain| strain.clamp(-FASTEST, FASTEST) / duration);
        self.dynamics.strain_rate = Strain { stretch: rates(strain.stretch), shear: rates(strain.shear) };
        Action::Continue
    }

    pub(super) fn is_hurried(&self) -> bool {
        self.tuning.settling_batches > UNHURRIED_BATCHES
    }

    fn is_stubborn(&self) -> bool {
        self.tuning.settling_batches > PATIENT_BATCHES
    }

    /// To the next phase or the next rung, if it is time.
    fn move_on(&mut self, plan: &Plan, thermo: &Thermo, scales: Scales) {
        let Tuning { excess, slow_span, .. } = &mut self.tuning;
        *slow_span = if self.steady_strain < scales.slowest_strain() { *slow_span + scales.span } else { 0.0 };
        let miss = plan.conditions.miss(thermo);
        let locking_excess = (locking_strain(plan) / plan.strain()).max(1.0);
        self.phase = match self.phase {
            Phase::Compress if *excess <= locking_excess && *slow_span > SLOW_SPAN && scales.ratio > LOOSE => {
                Phase::Settle
            }
            Phase::Settle if miss < ON_TARGET && thermo.typical_residual() < FREEZE => Phase::Frozen,
            Phase::Frozen if miss > OFF_TARGET => Phase::Settle,
            same => same,
        };
        if *excess > locking_excess && self.steady_strain < RUNG_DONE * scales.strain {
            *excess = (*excess * RUNG).max(locking_excess);
        } else if self.phase == Phase::Settle && thermo.typical_residual() < LOCKED && (scales.ratio - 1.0).abs() < NEAR
        {
            *excess = (*excess * UNLOADING_RUNG).max(1.0);
        }
    }

    /// And the time step, which is as long as the overlaps of the next batch allow.
    fn set_damping(&mut self, plan: &Plan, thermo: &Thermo, aim: f64) {
        let is_compressing = self.phase == Phase::Compress;
        let deepest = DEEPEST_OVER_TYPICAL * aim.max(thermo.strain()) + 3.0 * self.steady_strain;
        let mut damping = Damping::full(plan, aim, plan.dashpot_share(deepest, is_compressing));
        self.is_calm |= thermo.largest_force < CALM_FORCE;
        let share = if self.is_calm { 1.0 } else { FIRST_TIME_STEP };
        let [boldness, dashpot_share] = if self.is_hurried() && has_fines(plan) { BOLD_STEP } else { [1.0; 2] };
        let stable = boldness * share * plan.stability.time_step(deepest, damping.dashpots, damping.drag);
        // A sudden longer step would jolt the grains, whose velocities lag by half of one.
        let time_step = stable.min(1.2 * self.dynamics.time_step);
        let mut braking = 0.0;
        if !is_compressing {
            damping = damping.for_settling(plan, thermo, aim, stable / dashpot_share);
        }
        if self.is_hurried() {
            damping = damping.for_creeping(thermo);
        }
        if self.phase == Phase::Frozen || self.is_hurried() {
            braking = self.brake.rate(thermo, f64::from(BATCH) * time_step, self.is_stubborn());
        }
        let Damping { drag, dashpots: Dashpots { normal: normal_dashpot, tangential: tangential_dashpot } } = damping;
        let stop_free_grains = !self.is_stubborn() || braking > 0.0;
        self.dynamics = Dynamics {
            time_step,
            drag,
            braking,
            normal_dashpot,
            tangential_dashpot,
            stop_free_grains,
            ..self.dynamics
        };
    }

    /// The strain of the next batch.
    fn compression(&mut self, Scales { ratio, strain, .. }: Scales) -> f64 {
        self.steady_strain =
            (self.steady_strain * ratio.recip().sqrt().clamp(SHARPEST_SLOWING, SHARPEST_QUICKENING)).min(FASTEST);
        GAIN * strain * (ratio - 1.0) - self.steady_strain
    }

    /// The strain of the next batch. A packing that gives way must be followed, ever faster, until it locks again.
    fn settling(&mut self, plan: &Plan, scales: Scales) -> f64 {
        let Scales { ratio, strain, .. } = scales;
        self.tuning.settling_batches = self.tuning.settling_batches.saturating_add(1);
        if !self.is_hurried() {
            self.steady_strain = 0.0;
            return GAIN * strain * (ratio - 1.0);
        }
        self.steady_strain = if ratio < LOOSE {
            (self.steady_strain.max(0.1 * scales.slowest_strain()) * scales.growth(LOOSE_GROWTH)).min(FASTEST)
        } else {
            CUT * self.steady_strain
        };
        let factor = &mut self.tuning.gain_factor;
        *factor = (*factor * if ratio < 1.0 { scales.growth(GAIN_GROWTH) } else { CUT }).clamp(1.0, MOST_GAIN_FACTOR);
        let correction = GAIN * strain * (ratio - 1.0) * if ratio < 1.0 { *factor } else { 1.0 };
        // Stiff tangential springs make resonances, which the usual gain keeps ringing.
        let restraint = if self.is_stubborn() { plan.stiffness_ratio().sqrt().max(1.0) } else { 1.0 };
        (correction / restraint).max(-scales.fastest_correction(GAIN)) - self.steady_strain
    }

    /// The strains that even out the stresses on independent sides, and undo any shear stress. Their gain grows until
    /// they overshoot.
    fn reshaping(&mut self, plan: &Plan, thermo: &Thermo, scales: Scales) -> Strain {
        let stress_excess = plan.conditions.stress_excess(thermo);
        let shear_stress = plan.conditions.shear_excess(thermo);
        // Stiff tangential springs make a packing as much stiffer in shear.
        let least = LEAST_SHAPE_FACTOR / plan.stiffness_ratio().max(1.0);
        let Tuning { shape_factor, last_stress_excess, last_shear_stress, .. } = &mut self.tuning;
        let has_overshot = stress_excess.dot(&Vector::from(*last_stress_excess))
            + 2.0 * shear_stress.dot(&Vector::from(*last_shear_stress))
            < 0.0;
        *shape_factor = (*shape_factor * if has_overshot { CUT } else { 1.1 }).clamp(least, MOST_GAIN_FACTOR);
        *last_stress_excess = stress_excess.into();
        *last_shear_stress = shear_stress.into();
        // The stresses of a gas say nothing about the shape that it needs.
        let gain = *shape_factor * SHAPE_GAIN * scales.strain * scales.ratio.min(1.0);
        let capped = |strain: Vector| strain.cap_magnitude(scales.fastest_correction(SHAPE_GAIN));
        // A simple shear is half a pure one, and half a rotation.
        Strain { stretch: capped(stress_excess * gain), shear: 2.0 * capped(shear_stress * gain) }
    }
}
