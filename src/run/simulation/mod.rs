//! A state that stays on an engine, and that the user steps, strains and balances.

mod reading;
mod relaxing;
mod setting;
mod stepping;
mod straining;

pub use self::relaxing::{BalanceOptions, Balanced};
pub use self::stepping::StepOptions;

use self::relaxing::Rest;
use self::stepping::{Leap, Sorting};
use crate::engine::{Backend, EngineRequest, Forcing, Opened, Rates, State, Stepper, StepperState};
use crate::error::{Error, Result, require, require_unit};
use crate::model::neighbors::mean_diameter;
use crate::model::record::{Origin, Record};
use crate::model::space::{Vector, to_f32, to_f64};
use crate::model::units::Units;
use crate::protocol::{Frame, Stability};

/// The CPU engine takes the steps of so few grains on one thread, and waking another would cost more than a step.
const MOST_GRAINS_INLINE: usize = 1536;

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
/// Reading changes nothing, though it needs the engine and so `&mut self`. A call that is refused changes nothing either.
///
/// ```
/// use grainpack::{Law, Model, Packing, Simulation, Space};
/// let (space, model) = (Space::periodic(&[10.0, 10.0])?, Model::new(Law::Hooke, 100.0));
/// let pair = Packing::new(space, &[[1.0, 5.0, 0.0], [2.5, 5.0, 0.0]], &[0.5, 0.5], model)?;
/// let mut simulation = Simulation::new(&pair.into(), &Default::default())?;
/// simulation.set_velocities(&[[1.0, 0.0, 0.0], [0.0; 3]])?;
/// simulation.step(200, &Default::default())?;
/// assert!((simulation.velocities()?[1][0] - 1.0).abs() < 0.01);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub struct Simulation {
    engine: Opened,
    /// The masses and what else a file would say, with the grains as they were last fetched.
    record: Record,
    is_fetched: bool,
    frame: Frame,
    /// In the user's units, as is the next.
    forcing: Forcing,
    /// The centres that displacements count from.
    start: Vec<Vector>,
    stability: Stability,
    role: Role,
    /// Without that of a leap which is under way.
    time: f64,
    /// Whether the device has failed, or has refused a state that it held.
    is_lost: bool,
}

/// What the state on the engine is ready for. A change between the two loads it again.
enum Role {
    /// It has the true masses. Without a leap, its rates are those of a whole step.
    Moving { leap: Option<Box<Leap>>, sorting: Sorting },
    /// It has the masses that balance it soonest.
    Relaxing(Box<Rest>),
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

/// Velocities and angular velocities, one of each for every grain.
#[derive(Clone)]
struct Movement {
    velocities: Vec<Vector>,
    spins: Vec<Vector>,
}

impl Movement {
    fn of(rates: &Rates, units: &Units, radii: &[f64]) -> Self {
        let at = |rates: &[[f32; 3]], grain| to_f64(rates.get(grain).copied().unwrap_or_default()) * units.speed();
        let of_grain = |(grain, &radius)| (at(&rates.velocities, grain), at(&rates.spins, grain) / radius);
        let (velocities, spins) = radii.iter().enumerate().map(of_grain).unzip();
        Self { velocities, spins }
    }

    fn rates(&self, units: &Units, radii: &[f64]) -> Rates {
        let reduced = |speed: Vector| to_f32(&(speed / units.speed()));
        Rates {
            velocities: self.velocities.iter().copied().map(reduced).collect(),
            spins: self.spins.iter().zip(radii).map(|(spin, &radius)| reduced(spin * radius)).collect(),
        }
    }
}

fn frame_of(record: &Record) -> Frame {
    let (packing, length) = (&record.packing, mean_diameter(&record.packing.radii));
    Frame {
        units: Units::new(packing.model, packing.space.dim, length, record.mass_of(length / 2.0)),
        sides: packing.space.lengths().map(Some).into(),
        radii: Some(packing.radii.clone()),
    }
}

/// In reduced units, with the true masses.
fn state_of(record: &Record, units: &Units) -> State {
    State::at_rest(units.reduce(record.packing.clone()), record.grain_masses().map(|mass| mass / units.mass).collect())
}

impl Simulation {
    /// Puts the grains on an engine, at rest. They may be jammed, loose or overlapping.
    pub fn new(record: &Record, options: &SimulationOptions) -> Result<Self> {
        let (grains, space) = (record.packing.len(), record.packing.space);
        require!(grains > 0, "there are no grains to simulate");
        require_unit("mass", record.mass)?;
        let (SimulationOptions { backend, adapter, threads }, friction) =
            (options.clone(), record.packing.model.friction.is_some());
        let mut engine = EngineRequest { backend, adapter, threads, grains, dim: space.dim, friction }.open()?;
        // A thin skin grows within a few rebuilds, whereas a thick one takes thousands of steps to thin.
        engine.stepper.stepping = StepperState::SETTLED;
        let mut record = record.clone();
        record.packing.positions.iter_mut().for_each(|position| *position = space.wrap(*position));
        let slipped = engine.pool.install(|| setting::admit(&mut record.packing))?;
        if slipped > 0 {
            engine
                .warnings
                .push(format!("{slipped} tangential forces are more than their contacts can hold, and have slipped"));
        }
        let (frame, start) = (frame_of(&record), record.packing.positions.clone());
        let movement = Movement::of(&Rates::default(), &frame.units, &record.packing.radii);
        let contents =
            Contents { record: record.clone(), forcing: Forcing::default(), movement, unwrapped: start.clone() };
        let mut simulation = Self {
            stability: Stability::of(&state_of(&record, &frame.units)),
            role: Role::Moving { leap: None, sorting: Sorting::new(&engine.stepper) },
            forcing: Forcing::default(),
            is_fetched: true,
            time: 0.0,
            is_lost: false,
            engine,
            record,
            frame,
            start,
        };
        simulation.load(contents, false).map(|()| simulation)
    }

    /// The engine that was chosen. Never `Auto`.
    pub fn backend(&self) -> Backend {
        self.engine.backend
    }

    /// Doubts about that choice or about the packing, which the user should see.
    pub fn warnings(&self) -> &[String] {
        &self.engine.warnings
    }

    fn len(&self) -> usize {
        self.record.packing.len()
    }

    fn on_engine<T: Send>(&mut self, work: impl FnOnce(&mut Stepper) -> Result<T> + Send) -> Result<T> {
        if self.is_lost || !self.engine.stepper.is_loaded() {
            return Err(Error::Device("the last failure has taken the state with it; make a new simulation".into()));
        }
        self.in_pool(work)
    }

    fn in_pool<T: Send>(&mut self, work: impl FnOnce(&mut Stepper) -> Result<T> + Send) -> Result<T> {
        let Opened { stepper, pool, .. } = &mut self.engine;
        if self.record.packing.len() <= MOST_GRAINS_INLINE { work(stepper) } else { pool.install(|| work(stepper)) }
    }

    /// The grains are about to move, so what the record claims of them will not hold.
    fn forget_claims(&mut self) {
        let record = &mut self.record;
        (record.target, record.tolerance, record.origin) = (None, None, Origin::default());
        [self.is_fetched, record.is_unjammed, record.independent_sides, record.shear_stabilized] = [false; 4];
        record.target_omits_walls = false;
    }

    fn contents(&mut self) -> Result<Contents> {
        let (movement, unwrapped) = (self.movement()?, self.unwrapped()?);
        Ok(Contents { record: self.fetch()?.clone(), forcing: self.forcing.clone(), movement, unwrapped })
    }

    /// Loads other contents, or if the engine refuses them, the present ones again.
    fn change(&mut self, change: impl FnOnce(&mut Contents) -> Result<()>) -> Result<()> {
        let before = self.contents()?;
        let mut after = before.clone();
        change(&mut after)?;
        self.load(after, false).inspect_err(|_| self.go_back_to(before))
    }

    fn go_back_to(&mut self, contents: Contents) {
        self.is_lost = self.load(contents, false).is_err();
    }

    fn load(&mut self, Contents { record, forcing, movement, unwrapped }: Contents, to_relax: bool) -> Result<()> {
        let frame = frame_of(&record);
        let (units, radii) = (frame.units, &record.packing.radii);
        let (mut state, mut rates) = (state_of(&record, &units), movement.rates(&units, radii));
        let stability = Stability::of(&state);
        let role = if to_relax {
            Role::Relaxing(Rest::begin(&mut state, &units, std::mem::take(&mut rates), &forcing).into())
        } else {
            Role::Moving { leap: None, sorting: Sorting::new(&self.engine.stepper) }
        };
        let external_forces = forcing.external_forces.iter().map(|force| force / units.force()).collect();
        state.forcing = Forcing { pinned: forcing.pinned.clone(), external_forces };
        let space = state.packing.space;
        self.end_leap();
        self.in_pool(|stepper| {
            stepper.stepping = StepperState { skin: stepper.stepping.skin, exact: true, ..StepperState::FRESH };
            stepper.load(state)?;
            stepper.follow(space, unwrapped.into_iter().map(|position| position / units.length).collect());
            stepper.set_rates(&rates)
        })?;
        (self.record, self.is_fetched, self.frame) = (record, true, frame);
        (self.forcing, self.stability, self.role) = (forcing, stability, role);
        Ok(())
    }
}
