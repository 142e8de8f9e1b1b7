//! Proves an adapter: every law, with and without friction, against f64 and up to a certified packing.

use std::ops::ControlFlow;

use serde::Serialize;

use super::pack::make;
use crate::config::Config;
use crate::engine::{Backend, EngineRequest, Opened, trials};
use crate::error::{Error, Result};
use crate::event::{Event, Watcher};
use crate::model::contact::{Friction, Law, Model};
use crate::model::packing::Packing;
use crate::protocol::Protocol;

/// Several times what any of the packings takes, so that a faulty adapter soon gives up.
const MOST_STEPS: u64 = 100_000;

/// The outcome of one part of the self-test.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was tried.
    pub name: String,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
}

enum Trial {
    Steps(Packing),
    Packing(Box<Config>),
}

/// Tests the adapter of this index against f64, as `grainpack devices --check` does. Only an interruption is an error.
pub fn check_adapter(index: usize, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Vec<Check>> {
    let watcher: &mut Watcher = &mut watcher;
    let open = |grains, dim| {
        let adapter = Some(index.to_string());
        EngineRequest { backend: Backend::Gpu, adapter, threads: Some(1), grains, dim, friction: true }.open()
    };
    run_trials(trials()?, open, watcher)
}

fn trials() -> Result<Vec<(String, Trial)>> {
    let mut trials = Vec::new();
    // Each law meets both dimensions, and each dimension meets walls and none, with friction and without.
    for (law, dim, has_friction, has_walls, protocol) in [
        (Law::Hooke, 2, false, false, Protocol::Anneal),
        (Law::Hooke, 3, true, false, Protocol::Verlet),
        (Law::Hertz, 3, false, true, Protocol::Anneal),
        (Law::Hertz, 2, true, true, Protocol::Verlet),
        (Law::Harmonic, 3, false, false, Protocol::Quench),
        (Law::Harmonic, 2, true, false, Protocol::Verlet),
    ] {
        let friction = if has_friction { 0.5 } else { 0.0 };
        let model = Model { friction: has_friction.then(|| Friction::new(friction, 0.3)), ..Model::new(law, 1.0) };
        let parts =
            [(has_friction, ", friction"), (has_walls, ", walls")].map(|(has, part)| if has { part } else { "" });
        let case = format!("{law}, {dim}D{}", parts.concat());
        trials.push((format!("{case}: steps against f64"), Trial::Steps(trials::crowd(dim, model, has_walls)?)));
        let (walls, protocol) = ([false, has_walls, false], Some(protocol));
        let config = Config { n: 48, dim, law, friction, walls, protocol, pressure: Some(0.03), ..Config::default() };
        let config = Config { max_steps: MOST_STEPS, ..config };
        trials.push((format!("{case}: a certified packing"), Trial::Packing(config.into())));
        if law == Law::Hooke && has_friction {
            let mut tilted = trials::crowd(dim, model, false)?;
            tilted.space = tilted.space.with_tilt(&[4.0, -3.0, 2.0][..2 * dim - 3])?;
            trials.push((format!("{case}: shear in a tilted box"), Trial::Steps(tilted)));
            let giant = trials::coated_giant(dim, model, 20.0)?;
            trials.push((format!("{case}: a giant grain in an empty box"), Trial::Steps(giant)));
        }
    }
    Ok(trials)
}

fn run_trials(
    trials: Vec<(String, Trial)>,
    open: impl Fn(usize, usize) -> Result<Opened>,
    watcher: &mut Watcher,
) -> Result<Vec<Check>> {
    let (total, mut checks) = (trials.len(), Vec::new());
    for (name, trial) in trials {
        if watcher(Event::Jobs { done: checks.len(), total }).is_break() {
            return Err(Error::Cancelled { steps: 0 });
        }
        let outcome = match trial {
            Trial::Steps(packing) => open(packing.len(), packing.space.dim)
                .and_then(|mut engine| trials::compare_with_f64(&mut engine.stepper, packing)),
            Trial::Packing(config) => open(config.n, config.dim)
                .and_then(|engine| make(config.setup()?, engine, None, &mut |_| ControlFlow::Continue(())).map(drop)),
        };
        checks.push(Check { name, failure: outcome.err().map(|error| error.to_string()) });
    }
    Ok(checks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_self_test_passes() {
        let checks = check_adapter(0, &mut |_| ControlFlow::Continue(())).unwrap();
        assert!(checks.len() == 14 && checks.iter().all(|check| check.failure.is_none()), "{checks:#?}");
    }

    #[test]
    fn the_gpu_self_test_finds_a_broken_shader() {
        for (damage, case, words) in [
            (["seeker.radius + other_radius + params.skin", "seeker.radius"], "hooke, 2D: steps", "contacts of"),
            (["force_ratio.now * shift", "0.9 * force_ratio.now * shift"], "hooke, 2D: steps", "velocities"),
            (["select(-1.0, 1.0, is_keeper)", "1.0"], "2D, friction: steps", "differ from f64"),
            (["place += GROUP", "place += 2u * GROUP"], "giant", ""),
            (["from_xyz(shares)", "from_xyz(shares + 1e-4)"], "hooke, 2D: a certified", "not converged"),
            (["fn pairs(", "fn pairs(?"], "hooke, 2D: steps", "the GPU failed"),
        ] {
            let mut trials = trials().unwrap();
            trials.retain(|(name, _)| name.contains(case));
            if let Trial::Packing(config) = &mut trials[0].1 {
                config.max_steps = 10_000;
            }
            let open = |grains, dim| Ok(crate::engine::damaged(grains, dim, damage));
            let checks = run_trials(trials, open, &mut |_| ControlFlow::Continue(())).unwrap();
            assert!(
                checks[0].failure.as_ref().is_some_and(|failure| failure.contains(words)),
                "{damage:?}: {checks:?}"
            );
        }
    }
}
