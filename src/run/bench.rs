//! Times an engine's kernels on a given state.

use std::ops::ControlFlow;
use std::time::Instant;

use serde::Serialize;

use crate::config::Config;
use crate::engine::{Backend, Dynamics, EngineRequest, Minimisation, Motion, Opened, State, StepperState};
use crate::error::{Result, require};
use crate::model::neighbors::mean_diameter;
use crate::model::packing::Packing;
use crate::model::units::Units;
use crate::protocol::random::Random;
use crate::protocol::{BATCH, Conditions, Dashpots, Plan, time_step};

/// The grains of the packing that a workload tiles.
const TILE_GRAINS: usize = 1000;
/// The grains vibrate, but nothing flows, as in the long last part of a run.
const JITTER: f64 = 1e-4;
/// Beyond this a workload is balanced, and the minimiser would chase rounding errors.
const LONGEST_DESCENT: u64 = 300;

/// A shaken packing at P = 0.01 D, of the multiple of 1000 grains that is nearest to `grains`.
pub fn workload(dim: usize, grains: usize, friction: bool) -> Result<Packing> {
    let friction = if friction { 0.5 } else { 0.0 };
    let config =
        Config { n: Some(TILE_GRAINS), dim, pressure: Some(0.01), stiffness: Some(1.0), friction, ..Config::default() };
    let source = super::pack::jam(&config, |_| ControlFlow::Continue(()))?.record;
    require!(
        grains <= crate::model::packing::MOST_GRAINS,
        "n is {grains}",
        format!("give at most {}", crate::model::packing::MOST_GRAINS)
    );
    let mut copies = ((grains + TILE_GRAINS / 2) / TILE_GRAINS).max(1);
    let divide = |axes_left: usize| {
        let root = (copies as f64 + 0.5).powf(1.0 / axes_left as f64) as usize;
        let count = (1..=root).rfind(|&count| copies.is_multiple_of(count)).unwrap_or(1);
        copies /= count;
        count
    };
    let counts: Vec<usize> = (1..=dim).rev().map(divide).collect();
    let mut packing = crate::analysis::tile::tile(&source, &counts)?.packing;
    let mut random = Random::new(1);
    let coordinates = packing.positions.iter_mut().flat_map(|position| &mut position.as_mut_slice()[..dim]);
    coordinates.for_each(|coordinate| *coordinate += JITTER * (2.0 * random.uniform() - 1.0));
    Ok(packing)
}

/// A kind of step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    /// Velocity Verlet under drag; with friction, also the dashpot, the springs and the spins.
    Verlet,
    /// Conjugate gradients in a fixed box.
    Minimiser,
}

/// What a kernel cost. The time includes the readings and the anchors that a run would take.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Speed {
    /// Per grain and step.
    pub nanoseconds: f64,
    /// Read and written per grain and step.
    pub bytes: f64,
    /// The places in the neighbour list, padding included.
    pub slots_per_grain: f64,
    /// Of a batch without a rebuild, as are the next two.
    pub dispatches_per_step: f64,
    /// The times that the host waits for the device.
    pub round_trips_per_100_steps: u64,
    /// To the device and from it.
    pub transferred_bytes_per_step: f64,
}

/// An engine that holds a state, at rest.
pub struct Rig {
    engine: Opened,
    start: State,
    dynamics: Dynamics,
}

impl Rig {
    /// The arguments mean what the fields of a `Config` do.
    pub fn new(packing: &Packing, backend: Backend, adapter: Option<&str>, threads: Option<usize>) -> Result<Self> {
        require!(!packing.is_empty(), "there are no grains to move");
        let grains = packing.len();
        let dim = packing.space.dim;
        let friction = packing.model.friction.is_some();
        let engine =
            EngineRequest { backend, adapter: adapter.map(String::from), threads, grains, dim, friction }.open()?;
        let units = Units::new(packing.model, dim, mean_diameter(&packing.radii), 1.0);
        let start = State::at_rest(units.reduce(packing.clone()), vec![1.0; grains]);
        let mut dynamics = time_step::standard_dynamics(&Plan::as_given(
            &start,
            Conditions::in_fixed_box(start.packing.model),
            Dashpots::default(),
        ));
        dynamics.normal_dashpot *= f64::from(friction);
        let mut rig = Self { engine, start, dynamics };
        rig.reset().map(|()| rig)
    }

    /// Goes back to the first state.
    pub fn reset(&mut self) -> Result<()> {
        let Opened { stepper, pool, .. } = &mut self.engine;
        pool.install(|| stepper.resume(StepperState::SETTLED, self.start.clone()))
    }

    /// Takes steps, and a reading after them.
    pub fn advance(&mut self, kernel: Kernel, steps: u32) -> Result<()> {
        let motion = match kernel {
            Kernel::Verlet => Motion::Verlet(self.dynamics),
            Kernel::Minimiser => Motion::Minimise(Minimisation::default()),
        };
        let Opened { stepper, pool, .. } = &mut self.engine;
        pool.install(|| stepper.advance(motion, steps)).map(drop)
    }

    /// Takes a new anchor, and waits for the new list.
    pub fn rebuild(&mut self) -> Result<()> {
        let Opened { stepper, pool, .. } = &mut self.engine;
        pool.install(|| stepper.anchor())?;
        self.advance(Kernel::Verlet, 0)
    }

    /// Bytes read and written per second by a plain copy.
    pub fn copy_bandwidth(&mut self) -> Result<f64> {
        let Opened { stepper, pool, .. } = &mut self.engine;
        pool.install(|| stepper.copy_bandwidth())
    }

    /// Times batches of 100 steps until `is_enough`, which is given the steps and the seconds so far.
    pub fn time(&mut self, kernel: Kernel, mut is_enough: impl FnMut(u64, f64) -> bool) -> Result<Speed> {
        // The first step compiles the shaders.
        self.reset().and_then(|()| self.advance(kernel, 1))?;
        let mut seconds = 0.0;
        let mut steps = 0;
        let mut calmest = [u64::MAX; 3];
        while steps == 0 || !is_enough(steps, seconds) {
            if kernel == Kernel::Minimiser && self.engine.stepper.steps() > LONGEST_DESCENT {
                self.reset()?;
            }
            let before = self.engine.stepper.usage().traffic;
            let started = Instant::now();
            self.advance(kernel, BATCH)?;
            seconds += started.elapsed().as_secs_f64();
            let after = self.engine.stepper.usage().traffic;
            let spent = [
                after.dispatches - before.dispatches,
                after.round_trips - before.round_trips,
                after.bytes - before.bytes,
            ];
            calmest = calmest.min(spent);
            steps += u64::from(BATCH);
        }
        let usage = self.engine.stepper.usage();
        Ok(Speed {
            nanoseconds: 1e9 * seconds / (steps as f64 * self.start.packing.len() as f64),
            bytes: if kernel == Kernel::Verlet { usage.verlet_bytes } else { usage.minimiser_bytes },
            slots_per_grain: usage.slots_per_grain,
            dispatches_per_step: calmest[0] as f64 / f64::from(BATCH),
            round_trips_per_100_steps: calmest[1],
            transferred_bytes_per_step: calmest[2] as f64 / f64::from(BATCH),
        })
    }
}
