//! A state that stays on an engine, and that the user steps, strains and balances.

mod reading;
mod relaxing;
mod saving;
mod setting;
mod stepping;
mod straining;
#[cfg(test)]
mod tests;

pub use self::relaxing::{BalanceOptions, Balanced};
pub use self::stepping::StepOptions;

use self::relaxing::Relaxation;
use self::stepping::{Bounds, IntegratorState, Sorting};
use crate::engine::{Backend, EngineRequest, Forcing, Rates, StepperState};
use crate::error::{Error, Result, problem, require, require_unit};
use crate::message::Message;
use crate::model::neighbors::mean_diameter;
use crate::model::record::{Movement, Origin, Record};
use crate::model::space::Vector;
use crate::model::units::Units;
use crate::protocol::Frame;
use crate::run::driver::Driver;
use crate::run::physical::state_of;

/// Where a [`Simulation`] runs. The fields mean what those of [`Config`](crate::Config) do.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SimulationOptions {
    /// The engine: `Auto`.
    pub backend: Backend,
    /// The GPU, by its index or part of its name.
    pub adapter: Option<String>,
    /// CPU threads: all cores.
    pub threads: Option<usize>,
}

/// Grains on an engine, for protocols that no command has. All is in the packing's units, and in 2D every z is 0.
///
/// Reading changes nothing, though it needs the engine and so `&mut self`. A call that is refused changes nothing
/// either.
///
/// ```
/// use grainpack::{Law, Model, Packing, Simulation, Space};
/// let space = Space::periodic(&[10.0, 10.0])?;
/// let model = Model::new(Law::Hooke, 100.0);
/// let pair = Packing::new(space, &[[1.0, 5.0, 0.0], [2.5, 5.0, 0.0]], &[0.5, 0.5], model)?;
/// let mut simulation = Simulation::new(&pair.into(), &Default::default())?;
/// simulation.set_velocities(&[[1.0, 0.0, 0.0], [0.0; 3]])?;
/// simulation.step(200, &Default::default())?;
/// assert!((simulation.velocities()?[1][0] - 1.0).abs() < 0.01);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub struct Simulation {
    driver: Driver,
    warnings: Vec<Message>,
    /// The masses and what else a file would say, with the grains as they were last fetched.
    record: Record,
    is_fetched: bool,
    /// The centres that displacements count from, in the user's units.
    start: Vec<Vector>,
    stability: Bounds,
    role: Role,
    /// Without that of the integrator's present state.
    time: f64,
    /// Likewise.
    steps_taken: u64,
    last_time_step: Option<f64>,
    /// What a piston held when the simulation was saved, until the next steps.
    restored_hold: Option<(StepOptions, [f64; 3])>,
    /// Whether the device has failed, or has refused a state that it held.
    is_lost: bool,
}

/// What the state on the engine is ready for. A change between the two loads it again.
enum Role {
    /// It has the true masses. Without an integrator, its rates are those of a whole step.
    Moving { integrator: Option<Box<IntegratorState>>, sorting: Sorting },
    /// It has the masses that balance it soonest.
    Relaxing(Box<Relaxation>),
}

/// All that a state is loaded from, in the user's units.
#[derive(Clone)]
struct Contents {
    record: Record,
    forcing: Forcing,
    movement: Movement,
    /// The images of the centres that are followed.
    unwrapped: Vec<Vector>,
}

fn frame_of(record: &Record) -> Frame {
    let packing = &record.packing;
    let length = mean_diameter(&record.packing.radii);
    Frame {
        units: Units::new(packing.model, packing.space.dim, length, record.mass_of(length / 2.0)),
        sides: packing.space.lengths().map(Some).into(),
        radii: Some(packing.radii.clone()),
    }
}

impl Simulation {
    /// Puts the grains on an engine, at rest unless a flow has left them moving. They may be jammed, loose or overlapping.
    pub fn new(record: &Record, options: &SimulationOptions) -> Result<Self> {
        let grains = record.packing.len();
        let space = record.packing.space;
        require!(grains > 0, "there are no grains to simulate");
        require_unit("mass", record.masses.scale())?;
        let SimulationOptions { backend, adapter, threads } = options.clone();
        let friction = record.packing.model.friction.is_some();
        let mut engine = EngineRequest { backend, adapter, threads, grains, dim: space.dim, friction }.open()?;
        let mut warnings = std::mem::take(&mut engine.warnings);
        let mut driver = Driver::new(engine, frame_of(record));
        let mut record = record.clone();
        record.packing.positions.iter_mut().for_each(|position| *position = space.wrap(*position));
        let slipped = driver.on_threads(|_| setting::admit(&mut record.packing))?;
        if slipped > 0 {
            warnings.push(
                format!("{slipped} tangential forces are more than their contacts can hold, and have slipped").into(),
            );
        }
        let start = record.packing.positions.clone();
        let units = driver.frame.units;
        // A thin skin grows within a few rebuilds, whereas a thick one takes thousands of steps to thin.
        let skin = StepperState::SETTLED.skin;
        let at_rest = || Movement::of(&Rates::default(), &units, &record.packing.radii);
        let movement = record.movement.take().unwrap_or_else(at_rest);
        let contents =
            Contents { record: record.clone(), forcing: Forcing::default(), movement, unwrapped: start.clone() };
        let mut simulation = Self {
            stability: Bounds::of(&mut state_of(&record, &units)),
            role: Role::Moving { integrator: None, sorting: Sorting::new(skin) },
            is_fetched: true,
            time: 0.0,
            steps_taken: 0,
            last_time_step: None,
            restored_hold: None,
            is_lost: false,
            driver,
            warnings,
            record,
            start,
        };
        simulation.load_with_skin(contents, false, skin).map(|()| simulation)
    }

    /// The engine that was chosen. Never `Auto`.
    pub fn backend(&self) -> Backend {
        self.driver.backend
    }

    /// Doubts about that choice or about the packing, which the user should see.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    fn len(&self) -> usize {
        self.record.packing.len()
    }

    fn driver(&mut self) -> Result<&mut Driver> {
        if self.is_lost || !self.driver.is_loaded() {
            return Err(Error::Device(problem!(
                "the last failure has taken the state with it",
                "make a new simulation"
            )));
        }
        Ok(&mut self.driver)
    }

    /// The grains are about to move, so what the record claims of them will not hold.
    fn forget_claims(&mut self) {
        let record = &mut self.record;
        record.target = None;
        record.tolerance = None;
        record.origin = Origin::default();
        [self.is_fetched, record.is_unjammed, record.independent_sides, record.shear_stabilized] = [false; 4];
        record.target_omits_walls = false;
    }

    fn contents(&mut self) -> Result<Contents> {
        let movement = self.movement()?;
        let unwrapped = self.unwrapped()?;
        Ok(Contents { record: self.fetch()?.clone(), forcing: self.driver.forcing.clone(), movement, unwrapped })
    }

    /// Loads other contents, or if the engine refuses them, the present ones again.
    fn change(&mut self, change: impl FnOnce(&mut Contents) -> Result<()>) -> Result<()> {
        let before = self.contents()?;
        let mut after = before.clone();
        change(&mut after)?;
        self.put_on_engine(after, false).inspect_err(|_| self.go_back_to(before))
    }

    fn go_back_to(&mut self, contents: Contents) {
        self.is_lost = self.put_on_engine(contents, false).is_err();
    }

    fn put_on_engine(&mut self, contents: Contents, to_relax: bool) -> Result<()> {
        self.load_with_skin(contents, to_relax, self.driver.stepping().skin)
    }

    fn load_with_skin(&mut self, contents: Contents, to_relax: bool, skin: f64) -> Result<()> {
        let Contents { record, forcing, movement, unwrapped } = contents;
        let frame = frame_of(&record);
        let mut state = state_of(&record, &frame.units);
        let mut rates = movement.rates(&frame.units, &record.packing.radii);
        let stability = Bounds::of(&mut state);
        let role = if to_relax {
            Role::Relaxing(Relaxation::begin(&mut state, &frame.units, std::mem::take(&mut rates), &forcing).into())
        } else {
            Role::Moving { integrator: None, sorting: Sorting::new(skin) }
        };
        let space = state.packing.space;
        self.drop_integrator();
        self.driver.frame = frame;
        self.driver.forcing = forcing;
        self.driver.load(StepperState { skin, exact: true, ..StepperState::FRESH }, state)?;
        self.driver.follow(space, unwrapped);
        self.driver.set_rates(&rates)?;
        self.record = record;
        self.is_fetched = true;
        self.stability = stability;
        self.role = role;
        Ok(())
    }
}
