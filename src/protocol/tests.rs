//! The schedules and the watch for stalls, on thermo readings that are made up.

use super::stall::StallWatch;
use super::*;
use crate::engine::{Minimisation, State};
use crate::event::Progress;
use crate::model::contact::{Friction, Law, Model};
use crate::model::packing::Packing;
use crate::model::record::Target;
use crate::model::space::{Space, Vector};

/// For unit discs under Hooke's law, whose P is their overlap.
fn plan(pressure: f64, friction: Option<Friction>) -> Plan {
    let model = Model { friction, ..Model::new(Law::Hooke, 1.0) };
    let packing = Packing::new(Space::periodic(&[9.0; 2]).unwrap(), &[[0.0; 3]], &[0.5], model).unwrap();
    let target = Some(Target::Pressure(pressure));
    let conditions = Conditions { target, free_axes: [true, true, false], ..Conditions::in_fixed_box(model) };
    Plan::as_given(&State::at_rest(packing, vec![1.0]), conditions, Dashpots::default())
}

/// Of so many grains with a contact each, all at this overlap, and all with this residual.
fn thermo(grains: usize, overlap: f64, residual: f64) -> Thermo {
    let count = grains as f64;
    Thermo {
        mean_weight: 0.0,
        stiffest_pair: 1.0,
        shear_virial: Vector::zeros(),
        stiffness_virial: Vector::zeros(),
        space: Space::periodic(&[9.0; 2]).unwrap(),
        grains,
        contacts: count,
        force_sum: count * overlap,
        work: count * overlap * overlap,
        pair_virial: count * overlap,
        virial: Vector::new(1.0, 1.0, 0.0),
        kinetic_energy: 0.0,
        net_force_squares: count * (residual * overlap).powi(2),
        largest_force: residual * overlap,
        largest_torque: 0.0,
        travel: 0.0,
    }
}

fn minimisation(schedule: &Schedule) -> Minimisation {
    let Motion::Minimise(minimisation) = schedule.motion() else { panic!("it integrates") };
    minimisation
}

/// The overlap at each rung, of a packing that balances at once at an overlap of twice its pressure.
fn rungs(grains: usize, descent: bool) -> Vec<f64> {
    let plan = plan(1e-3, None);
    let mut schedule = Schedule::quench(&plan, descent);
    assert_eq!((schedule.phase(), minimisation(&schedule).free_axes), ("untangle", [false; 3]));
    let mut overlaps = Vec::new();
    while schedule.phase() != "frozen" {
        assert!(overlaps.len() < 100);
        overlaps.push(2.0 * minimisation(&schedule).pressure);
        schedule.decide(&plan, &thermo(grains, overlaps[overlaps.len() - 1], 1e-7));
    }
    assert_eq!(minimisation(&schedule).free_axes, [false; 3]);
    overlaps
}

#[test]
fn a_quench_descends_by_rungs_and_lands_on_its_target() {
    let overlaps = rungs(100, true);
    let expected = (1..6).map(|rung| 0.01 / 1.5f64.powi(rung)).chain([1e-3]);
    assert_eq!(overlaps.len(), 8);
    assert!(overlaps[2..].iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-12));
    assert!(rungs(100, false).iter().all(|&overlap| overlap < 1.0001e-3));
}

#[test]
fn a_large_quench_returns_to_the_top_once_for_each_doubling() {
    let returns = |grains| rungs(grains, true).windows(2).filter(|pair| pair[1] > 2.0 * pair[0]).count();
    assert_eq!([4999, 5000, 10_000, 20_000, 40_000, 1_000_000].map(returns), [0, 1, 2, 3, 4, 4]);
}

#[test]
fn a_quench_corrects_only_a_steady_miss_and_thaws_before_it_leaves_the_band() {
    let plan = plan(1e-3, None);
    let mut schedule = Schedule::relax(&plan, Protocol::Quench);
    let first = minimisation(&schedule).pressure;
    schedule.decide(&plan, &thermo(1, 1.01e-3, 0.01));
    assert_eq!(minimisation(&schedule).pressure, first);
    schedule.decide(&plan, &thermo(1, 1.01e-3, 1e-3));
    assert!((minimisation(&schedule).pressure * 1.01 / first - 1.0).abs() < 1e-12);
    for (overlap, phase) in [(1.0004e-3, "frozen"), (1.0008e-3, "frozen"), (1.00095e-3, "land")] {
        schedule.decide(&plan, &thermo(1, overlap, 1e-7));
        assert_eq!(schedule.phase(), phase);
    }
}

#[test]
fn a_quench_lands_on_a_pressure_that_is_far_steeper_than_its_load() {
    let plan = plan(1e-3, None);
    let mut schedule = Schedule::relax(&plan, Protocol::Quench);
    let right_load = 1.05 * minimisation(&schedule).pressure;
    for _ in 0..200 {
        let overlap = 1e-3 * (minimisation(&schedule).pressure / right_load).powi(3);
        schedule.decide(&plan, &thermo(1, overlap, 1e-7));
    }
    assert_eq!(schedule.phase(), "frozen");
}

#[test]
fn the_stepwise_schedule_follows_its_table() {
    let plan = plan(1e-3, None);
    let mut schedule = Schedule::verlet(&plan);
    // P over its target and the kinetic energy; then the jump, and the phase after it.
    let table = [
        (0.01, 1.0, Some(0.99), "fast"),
        (0.5, 1e-9, None, "fast"),
        (0.5, 1e-11, Some(0.99), "fast"),
        (2.0, 1e-11, None, "fast"),
        (2.0, 1e-13, Some(1.01), "slow"),
        (0.01, 1.0, Some(0.999), "slow"),
        (2.0, 1e-13, None, "land"),
    ];
    for (ratio, kinetic_energy, jump, phase) in table {
        let action = schedule.decide(&plan, &Thermo { kinetic_energy, ..thermo(1, ratio * 1e-3, 1.0) });
        assert_eq!(
            (if let Action::Scale(scale) = action { Some(scale) } else { None }, schedule.phase()),
            (jump, phase)
        );
    }
}

#[test]
fn below_the_rigid_overlap_a_quench_balances_on_each_decade() {
    let plan = plan(1e-8, None);
    for (descent, start) in [(true, 1e-2), (false, 1e-4)] {
        let mut quench = Quench::from_random(&plan, descent);
        assert!((quench.excess * 1e-8 / start - 1.0).abs() < 1e-12);
        let mut decide = |residual| {
            quench.decide(&plan, &thermo(100, 1e-8 * quench.excess, residual));
            quench.excess
        };
        let stuck = (0..50).map(|_| decide(1e-3)).last().unwrap();
        assert!((1e4 * 0.999..1.5e4).contains(&stuck), "{stuck}");
        assert!((decide(1e-6) * 10.0 / stuck - 1.0).abs() < 1e-12);
    }
}

#[test]
fn grains_that_collapse_on_a_rigid_rung_go_back_to_the_top_one() {
    let plan = plan(1e-8, None);
    let mut quench = Quench::from_above(&plan, 1e-6);
    quench.minimisation.preconditioned = true;
    let mut decide = |side: f64, residual: f64| {
        let space = Space::periodic(&[side; 2]).unwrap();
        quench.decide(&plan, &Thermo { space, ..thermo(100, 1e-8 * quench.excess, residual) });
        quench.excess.round()
    };
    assert_eq!([decide(9.0, 1e-6), decide(9.0, 0.1), decide(8.999, 0.1), decide(8.99, 0.1)], [10.0, 10.0, 1e4, 1e4]);
}

/// These grains flow freely up to a strain of 0.2, and are elastic beyond it.
#[test]
fn the_piston_compresses_at_its_inertial_number_locks_from_below_and_unloads() {
    for (target, grains) in [(1e-2, 1), (1e-3, 1_000_000), (1e-7, 1)] {
        let plan = plan(target, Some(Friction::new(0.5, 1.0 / 3.0)));
        let mut servo = Servo::from_gas(&plan);
        let inertial_time = servo.inertial_time(&plan);
        let mut strain = 0.0f64;
        let mut phases = vec![servo.phase()];
        let mut deepest = 0.0f64;
        for stroke in 1..20_000 {
            let overlap = (strain - 0.2).max(0.0);
            let bearing = Vector::new(1.0, 1.0, 0.0) * grains as f64;
            let reading = Thermo {
                virial: bearing * overlap,
                stiffness_virial: bearing * f64::from(overlap > 0.0),
                ..thermo(grains, overlap, if overlap > 0.0 { 1e-5 } else { 1.0 })
            };
            servo.settle(&plan, &reading);
            if stroke % 10 == 0 {
                servo.decide(&plan, &reading);
            }
            let rate = -servo.dynamics.strain_rate.stretch.x;
            assert!(strain > 0.1 || (rate * inertial_time / DEFAULT_INERTIAL_NUMBER - 1.0).abs() < 1e-9);
            strain += rate * f64::from(piston::STROKE);
            deepest = deepest.max(overlap);
            phases.push(servo.phase());
        }
        phases.dedup();
        assert_eq!((phases[0], servo.phase()), ("compress", "frozen"), "{target}: {phases:?}");
        assert!(((strain - 0.2) / target - 1.0).abs() < 0.01, "{target}: {strain}");
        assert!(deepest < (3.0 * target).max(1e-3), "{target}: {deepest}");
    }
}

/// From the step: the side of the box, the pressure over its target, the residual, and σ_xx/σ_yy.
type Scenario = fn(f64) -> [f64; 4];

/// The step at which a run with this scenario is stopped, and why.
fn stall(scenario: Scenario) -> Option<(u64, String)> {
    let mut plan = plan(0.01, None);
    plan.conditions.independent_sides = true;
    let mut watch = StallWatch::new(0);
    (1..20_000).map(|batch| 1000 * batch).find_map(|steps| {
        let [side, pressure_ratio, residual, stress_ratio] = scenario(steps as f64);
        let space = Space::periodic(&[side; 2]).unwrap();
        let virial = Vector::new(stress_ratio, 1.0, 0.0);
        let thermo = Thermo { space, virial, ..thermo(1, 0.01 * pressure_ratio, residual) };
        let progress = Progress { increment: None, phase: "", steps, pressure_ratio, residual, tolerance: 1e-8 };
        watch.check(&plan, &thermo, &progress).err().map(|error| (steps, error.to_string()))
    })
}

#[test]
fn each_kind_of_stall_is_named_early() {
    let cases: [(Scenario, &str); 4] = [
        (|_| [9.0, 1.0, 3e-7, 1.0], "raise `tol`"),
        (|step| [9.0, 1.0 + 0.9 * (step / 1e4).sin(), 0.5, 1.0], "pressure has swung"),
        (|_| [9.0, 1.0, 1e-9, 1.5], "equal stresses"),
        (|_| [9.0, 1.0, 0.1, 1.0], "kept moving"),
    ];
    for (scenario, words) in cases {
        let (steps, reason) = stall(scenario).unwrap();
        assert!(steps < 1_200_000 && reason.contains(words), "{steps}: {reason}");
    }
}

#[test]
fn slow_progress_is_no_stall() {
    let scenarios: [Scenario; 3] = [
        |step| [9.0 - step * 1e-8, 0.1, 1.0, 1.0],
        |step| [9.0, 2.0 - step * 1e-8, 1e-3, 1.0],
        |step| [9.0, 1.0, 1e-3 * (-step / 3e6).exp(), 1.0],
    ];
    assert!(scenarios.into_iter().all(|scenario| stall(scenario).is_none()));
}

/// Two sides that are each within the band of their mean, which is within the band of the aim, may be far outside it.
#[test]
fn a_held_stress_is_judged_side_by_side_as_the_certificate_does() {
    let model = Model { friction: Some(Friction::new(0.5, 1.0)), ..Model::new(Law::Hooke, 1.0) };
    let conditions = Conditions {
        target: Some(Target::VirialPressure(1.0)),
        free_axes: [true, true, false],
        independent_sides: true,
        held_stresses: Some(Vector::repeat(1.0)),
        ..Conditions::in_fixed_box(model)
    };
    let miss =
        |x: f64, y: f64| conditions.miss(&Thermo { virial: Vector::new(x, y, 0.0) * 81.0, ..thermo(9, 0.1, 0.0) });
    assert!((miss(1.014, 1.0) - 1.4).abs() < 1e-9 && (miss(1.002, 0.997) - 0.3).abs() < 1e-9);
}

#[test]
fn the_brake_acts_past_a_peak_of_locked_grains_and_when_a_free_grain_hides_every_peak() {
    let batches_until_it_acts = |energy: fn(f64) -> f64, residual: f64| {
        let mut brake = brake::Brake::default();
        (1..2000).find(|&batch| {
            let reading = Thermo { kinetic_energy: energy(f64::from(batch)), ..thermo(9, 0.01, residual) };
            brake.rate(&reading) > 0.0
        })
    };
    // sin² falls to half of its peak at three quarters of π.
    let swinging = |batch: f64| (batch * std::f64::consts::PI / 41.0).sin().powi(2);
    assert_eq!(batches_until_it_acts(swinging, 1e-3), Some(31));
    assert_eq!(batches_until_it_acts(swinging, 1.0), None);
    assert_eq!(batches_until_it_acts(|_| 1.0, 1e-3), Some(501));
}

#[test]
fn an_anneal_cools_steadily_on_its_target_and_hands_over_once_the_grains_have_settled() {
    let plan = plan(1e-3, None);
    let mut schedule = Schedule::Anneal(Anneal::new(&plan, 1));
    let mut phases = Vec::new();
    let mut temperatures = Vec::new();
    while let Schedule::Anneal(Anneal { excess, minimisation, .. }) = &schedule {
        assert!(phases.len() < 10_000);
        phases.push(schedule.phase());
        temperatures.extend(minimisation.bath.filter(|_| *excess == 1.0).map(|bath| bath.temperature));
        let has_settled = phases.iter().filter(|&&phase| phase == "settle").count() > 3;
        schedule.decide(&plan, &thermo(100, 1e-3 * excess, if has_settled { 1e-4 } else { 0.1 }));
    }
    assert_eq!(phases.iter().filter(|&&phase| phase == "settle").count(), 4);
    phases.dedup();
    assert_eq!((phases, schedule.phase()), (vec!["untangle", "cool", "settle"], "land"));
    assert!(temperatures[0] > 0.0 && temperatures.is_sorted_by(|earlier, later| earlier >= later));
}

/// Each margin that the box takes for grains with this overlap at each margin, and whether the goal then looks reached.
fn margins_tried(overlap_at: fn(f64) -> f64, pressure_before: Option<f64>) -> (Vec<f64>, bool) {
    let model = Model::new(Law::Hooke, 1.0);
    let grains = Packing::new(Space::periodic(&[9.0; 2]).unwrap(), &[[0.0; 3]], &[0.5], model).unwrap();
    let balance = Balance::in_fixed_box(crate::model::units::Units::new(model, 2, 1.0, 1.0), None);
    let margins = Margins::new(Fraction::in_box(grains.space, balance, &grains), &grains, Protocol::Quench);
    let mut margins = match pressure_before {
        Some(pressure) => margins.once_apart(pressure),
        None => margins,
    };
    let mut space = grains.space;
    let mut tried = Vec::new();
    loop {
        let overlap = overlap_at(tried.last().copied().unwrap_or(0.0));
        let reading = Thermo { space, ..thermo(1, overlap, 1e-12) };
        let BoxMove::Stretch(factors) = margins.decide(&reading, 100).unwrap() else {
            return (tried, margins.goal().unwrap_or(&balance).assess(&reading, 100).unwrap().looks_reached);
        };
        space = space.stretched(&factors);
        tried.push(((1.0 - space.width(0) / 9.0) * 1e10).round() / 1e10);
        assert!(tried.len() < 9);
    }
}

#[test]
fn the_margins_narrow_until_the_grains_are_clear_or_jammed_in_the_true_box() {
    assert_eq!(margins_tried(|_| 0.0, None), (vec![1e-5], true));
    assert_eq!(margins_tried(|margin| (margin - 1e-6).max(0.0), None), (vec![1e-5, 1e-8], true));
    assert_eq!(margins_tried(|margin| margin + 1e-3, None), (vec![1e-5, 1e-8, 0.0], true));
}

#[test]
fn after_an_increment_the_margins_wait_until_the_pressure_fades() {
    assert_eq!(margins_tried(|_| 1e-4, Some(1e-3)), (vec![], true));
    assert_eq!(margins_tried(|_| 1e-7, Some(1e-3)), (vec![1e-5], true));
}
