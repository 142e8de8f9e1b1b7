//! Proves an adapter: every shader, against f64 or the CPU, and every law up to a certified packing.

use std::ops::ControlFlow;

use serde::Serialize;

use super::pack::make;
use crate::config::Config;
use crate::engine::trials;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::gpu::{Choice, Session};
use crate::linear::recurrence;
use crate::model::contact::{Friction, Law, Model};
use crate::model::packing::Packing;
use crate::protocol::Protocol;

/// Several times what any of the packings takes, so that a faulty adapter soon gives up.
const MOST_STEPS: u64 = 100_000;
/// Of the grains that are loaded, over their diameter.
const OVERLAP: f64 = 0.02;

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
    /// With the contact strain of its scaled masses, or else with external forces.
    Loading(Packing, Option<f64>),
    Minimiser {
        dim: usize,
        has_bath: bool,
    },
    /// For blocks of this width.
    Recurrence(usize),
    ExactGiant,
    SortedGiant,
    Copy,
    Packing(Box<Config>),
}

impl Trial {
    fn run(self, session: Session) -> Result<()> {
        let open = |session, packing: &Packing| trials::opened_on(session, packing.len(), packing.space.dim);
        match self {
            Self::Steps(packing) => trials::compare_with_f64(&mut open(session, &packing)?.stepper, packing),
            Self::Loading(packing, scaling) => {
                trials::compare_loading_with_f64(&mut open(session, &packing)?.stepper, packing, scaling)
            }
            Self::Minimiser { dim, has_bath } => {
                let mut engine = trials::opened_on(session, trials::MINIMISED_GRAINS, dim)?;
                trials::compare_minimiser_with_cpu(&mut engine.stepper, dim, has_bath)
            }
            Self::Recurrence(width) => recurrence::trial::compare_with_cpu(session, width),
            Self::ExactGiant => trials::require_exact_force_on_giant(&mut trials::opened_on(session, 1, 3)?.stepper),
            Self::SortedGiant => trials::require_sorted_list_of_giant(session),
            Self::Copy => session.check_copy(),
            Self::Packing(config) => {
                let engine = trials::opened_on(session, config.n(), config.dim)?;
                make(config.setup()?, engine, None, &mut |_| ControlFlow::Continue(())).map(drop)
            }
        }
    }
}

/// Tests the adapter of this index against f64, as `grainpack devices --check` does. Only an interruption is an error.
pub fn check_adapter(index: usize, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Vec<Check>> {
    let trials = trials()?;
    let total = trials.len();
    let mut checks = Vec::new();
    for (name, trial) in trials {
        if watcher(Event::Jobs { done: checks.len(), total }).is_break() {
            return Err(Error::Cancelled { steps: 0 });
        }
        let session = Choice::of(Some(&index.to_string())).and_then(Session::open);
        let failure = session.and_then(|session| trial.run(session)).err().map(|error| error.to_string());
        checks.push(Check { name, failure });
    }
    Ok(checks)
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
        (Law::Harmonic.with_exponent(2.5)?, 2, false, true, Protocol::Quench),
    ] {
        let friction = if has_friction { 0.5 } else { 0.0 };
        let model = Model { friction: has_friction.then(|| Friction::new(friction, 0.3)), ..Model::new(law, 1.0) };
        let parts =
            [(has_friction, ", friction"), (has_walls, ", walls")].map(|(has, part)| if has { part } else { "" });
        let exponent = law.stated_exponent().map(|exponent| format!(" {exponent}")).unwrap_or_default();
        let case = format!("{law}{exponent}, {dim}D{}", parts.concat());
        trials.push((format!("{case}: steps against f64"), Trial::Steps(trials::crowd(dim, model, has_walls)?)));
        let walls = [false, has_walls, false];
        let protocol = Some(protocol);
        let config = Config {
            n: Some(48),
            dim,
            law: Some(law),
            friction,
            walls,
            protocol,
            pressure: Some(0.03),
            ..Config::default()
        };
        let config = Config { max_steps: MOST_STEPS, ..config };
        trials.push((format!("{case}: a certified packing"), Trial::Packing(config.into())));
        if law == Law::Hooke && has_friction {
            let mut tilted = trials::crowd(dim, model, false)?;
            tilted.space = tilted.space.with_tilt(&[4.0, -3.0, 2.0][..2 * dim - 3])?;
            trials.push((format!("{case}: shear in a tilted box"), Trial::Steps(tilted)));
            let giant = trials::coated_giant(dim, model, 20.0)?;
            trials.push((format!("{case}: a giant grain in an empty box"), Trial::Steps(giant)));
            for (name, scaling) in [("external forces", None), ("scaled masses", Some(OVERLAP))] {
                trials.push((
                    format!("{case}: {name} and sums"),
                    Trial::Loading(trials::shaken_lattice(dim, model, OVERLAP)?, scaling),
                ));
            }
        }
    }
    for (dim, law) in [(2, Law::Hooke), (3, Law::Hertz)] {
        trials.push((
            format!("{law}, {dim}D: rolling, materials, a container and gravity"),
            Trial::Steps(trials::crowded_bed(dim, law)?),
        ));
    }
    trials.push(("2D: the minimiser's clusters and tilts".into(), Trial::Minimiser { dim: 2, has_bath: false }));
    trials.push(("3D: the minimiser in a bath".into(), Trial::Minimiser { dim: 3, has_bath: true }));
    trials.extend([2, 3, 6].map(|width| (format!("products with blocks of {width}"), Trial::Recurrence(width))));
    trials.push(("the exact force on a long list".into(), Trial::ExactGiant));
    trials.push(("the order of a long list".into(), Trial::SortedGiant));
    trials.push(("a copy".into(), Trial::Copy));
    Ok(trials)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn the_gpu_self_test_passes() {
        let checks = check_adapter(0, &mut |_| ControlFlow::Continue(())).unwrap();
        assert!(checks.len() == 28 && checks.iter().all(|check| check.failure.is_none()), "{checks:#?}");
    }

    /// That of the first trial whose name has this part, and that fails.
    fn failure_under(damage: [&'static str; 2], part: &str) -> Option<String> {
        let mut trials = trials().unwrap();
        // The quick ones come first.
        trials.sort_by_key(|(_, trial)| match trial {
            Trial::Packing(_) => 2,
            Trial::Steps(_) => 1,
            _ => 0,
        });
        trials.into_iter().filter(|(name, _)| name.contains(part)).find_map(|(_, mut trial)| {
            if let Trial::Packing(config) = &mut trial {
                config.max_steps = 10_000;
            }
            let mut session = Session::open(Choice::of(None).unwrap()).unwrap();
            session.damage = Some(damage);
            trial.run(session).err().map(|error| error.to_string())
        })
    }

    #[test]
    fn the_gpu_self_test_finds_a_wrong_line() {
        for (damage, case, words) in [
            (["seeker.radius + other_radius + params.skin", "seeker.radius"], "hooke, 2D: steps", "contacts of"),
            (["force_ratio.now * shift", "0.9 * force_ratio.now * shift"], "hooke, 2D: steps", "velocities"),
            (["select(1.0, -1.0, is_mirrored)", "1.0"], "2D, friction: steps", "differ from"),
            (["place += GROUP", "place += 2u * GROUP"], "giant", ""),
            (["from_xyz(shares)", "from_xyz(shares + 1e-4)"], "hooke, 2D: a certified", "not converged"),
            (["fn pairs(", "fn pairs(?"], "hooke, 2D: steps", "the GPU failed"),
            (["pushes.trial += mobility", "pushes.trial -= mobility"], "clusters", "minimiser"),
            (["const NOISE_BITS = ", "const NOISE_BITS = 0u * "], "bath", ""),
            (["EXTERNAL_FORCES = true", "EXTERNAL_FORCES = false"], "external", "moves"),
            (["const KEPT_MASS = ", "const KEPT_MASS = 2.0 * "], "scaled", "moves"),
        ] {
            let failure = failure_under(damage, case);
            assert!(failure.as_ref().is_some_and(|failure| failure.contains(words)), "{damage:?}: {failure:?}");
        }
    }

    /// The line that opens each, up to its brace.
    fn entry_points(folder: &Path) -> Vec<String> {
        let of_entry = |entry: std::io::Result<std::fs::DirEntry>| match entry.unwrap().path() {
            path if path.is_dir() => entry_points(&path),
            path => {
                let source = std::fs::read_to_string(path).unwrap();
                let opening = |rest: &str| rest[rest.find("fn ").unwrap()..=rest.find('{').unwrap()].to_owned();
                source.split("@compute").skip(1).map(opening).collect()
            }
        };
        folder.read_dir().unwrap().flat_map(of_entry).collect()
    }

    #[test]
    fn the_gpu_self_test_fails_when_any_entry_point_does_nothing() {
        let openings = entry_points(&Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"));
        let passes = |opening: &&String| {
            let idle = format!("{opening} if true {{ return; }}");
            failure_under([(*opening).clone().leak(), idle.leak()], "").is_none()
        };
        let unnoticed: Vec<&String> = openings.iter().filter(passes).collect();
        assert!(openings.len() >= 26 && unnoticed.is_empty(), "{unnoticed:#?}");
    }
}
