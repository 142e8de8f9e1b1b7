//! The GPU engine: WGSL compute shaders through wgpu, with no f64 and no optional feature.

mod adapter;
mod buffers;
mod cost;
mod layout;
mod rebuild;
mod shaders;
#[cfg(test)]
pub(super) mod tests;
mod transfer;

pub use self::adapter::{Adapter, adapters};
pub(super) use self::buffers::expected_bytes;

use self::buffers::{Buffers, Dispatch};
use self::layout::{
    Arguments, Control, GROUP, LOOPS_CUT, MOST_CLASSES, MOST_PARTIALS, Params, SLICE, UNSTABLE, narrowed, widened,
};
use self::shaders::{Stage, Variant};
use super::conjugate::{BoxScale, SearchLine};
use super::multilevel::{CLUSTER, Mobility};
use super::{
    Anchoring, Dynamics, Engine, Forcing, Minimisation, Motion, Observables, Outcome, Rates, State, Thermo, Usage,
    unstable,
};
use crate::error::{Error, Result, problem, require};
use crate::gpu::{Choice, Session};
use crate::message::{Key, message};
use crate::model::cells::{Grid, SizeClass};
use crate::model::contact::{Friction, Model};
use crate::model::makeup::Makeup;
use crate::model::space::{SHEAR_AXES, Space, Strain, Vector};

pub(super) fn engine(choice: Choice, grains: usize, dim: usize) -> Result<Box<dyn Engine>> {
    engine_on(Session::open(choice)?, grains, dim)
}

pub(super) fn engine_on(session: Session, grains: usize, dim: usize) -> Result<Box<dyn Engine>> {
    Ok(Box::new(Gpu::new(session, grains, dim)?))
}

/// Those of one grain, in the order of its list.
pub(super) fn listed_neighbors(session: Session, state: State, grain: usize) -> Result<Vec<u32>> {
    let dim = state.packing.space.dim;
    let skin = crate::engine::StepperState::FRESH.skin;
    let mut gpu = Gpu::new(session, state.packing.len(), dim)?;
    gpu.load(state, skin)?;
    let layout::Grain { first_slot, count_and_type: slot_count, .. } = gpu.buffers.read("grains", grain..grain + 1)?[0];
    let stride = layout::Strides::new(dim).slot;
    let end = first_slot + (slot_count.max(1) - 1) * SLICE + 1;
    let words: Vec<u32> = gpu.buffers.read("slots", first_slot as usize * stride..end as usize * stride)?;
    // The neighbour is a slot's last word.
    Ok(words.chunks(stride).step_by(SLICE as usize).map(|slot| slot[stride - 1]).collect())
}

struct Gpu {
    buffers: Buffers,
    system: Option<System>,
}

impl Gpu {
    fn new(session: Session, grains: usize, dim: usize) -> Result<Self> {
        let most = buffers::most_grains(&session.limits, dim);
        require!(
            grains <= most,
            "the buffers of this GPU hold at most {most} grains in {dim}D, not {grains}",
            message!("use fewer, or ", Key("backend").set_to("cpu"))
        );
        Ok(Self { buffers: Buffers::new(session), system: None })
    }

    fn loaded(&mut self) -> (&mut System, &mut Buffers) {
        (self.system.as_mut().expect("the stepper loads a state first"), &mut self.buffers)
    }
}

impl Engine for Gpu {
    fn load(&mut self, state: State, skin: f64) -> Result<()> {
        self.system = Some(System::load(&mut self.buffers, state, skin)?);
        Ok(())
    }

    fn unload(&mut self) -> Result<State> {
        self.snapshot().inspect(|_| self.system = None)
    }

    fn snapshot(&mut self) -> Result<State> {
        let (system, buffers) = self.loaded();
        system.snapshot(buffers)
    }

    fn anchor(&mut self, anchoring: &Anchoring) -> Result<()> {
        let Anchoring { skin, nudges, map, .. } = *anchoring;
        let (system, buffers) = self.loaded();
        let strain = system.total_strain(&map);
        let space = system.space.strained(&strain);
        if !space.volume().is_finite() {
            return Err(unstable());
        }
        super::require_room(&space, f64::from(system.params.largest_diameter))?;
        if !nudges.is_empty() {
            system.nudge(buffers, nudges)?;
        }
        // The device wraps a point by a few sides at most.
        let slides_little = SHEAR_AXES
            .into_iter()
            .zip(&strain.shear)
            .all(|([along, across], shear)| shear.abs() * system.space.width(across) <= 0.25 * space.width(along));
        let fits_fixed_point = strain.size() < 0.5
            && slides_little
            && space.longest_side() / system.quantum < 2f64.powi(FIXED_POINT_BITS + 1);
        if !fits_fixed_point {
            let mut state = system.snapshot(buffers)?;
            state.packing.map(&map);
            return if state.packing.is_finite() { self.load(state, skin) } else { Err(unstable()) };
        }
        if strain.has_shear() || map.shear != Vector::zeros() {
            buffers.allow_shear();
        }
        if system.model.friction.is_some() {
            system.save_history(buffers)?;
        }
        system.rebuild(buffers, anchoring, SLICE)
    }

    fn advance(&mut self, motion: &Motion, first_step: u64, steps: u32) -> Result<Outcome> {
        let (system, buffers) = self.loaded();
        match motion {
            Motion::Verlet(dynamics) => system.integrate(buffers, dynamics, first_step, steps),
            Motion::Minimise(minimisation) => system.minimise(buffers, minimisation, first_step, steps),
        }
    }

    fn whole_step_rates(&mut self) -> Result<Rates> {
        let (system, buffers) = self.loaded();
        system.whole_step_rates(buffers)
    }

    fn set_rates(&mut self, rates: &Rates) -> Result<()> {
        let (system, buffers) = self.loaded();
        system.prepared = None;
        system.write_rates(buffers, &rates.velocities, &rates.spins, 2)
    }

    fn observables(&mut self, moving: Option<&Dynamics>) -> Result<Observables> {
        let (system, buffers) = self.loaded();
        if let Some(dynamics) = moving {
            system.describe(&Dynamics { time_step: 0.0, ..*dynamics });
        }
        system.params.counts_motion = u32::from(moving.is_some());
        buffers.write("params", 0, &[system.params])?;
        let [strain, shear] = system.strain.to_f32();
        let arguments = Arguments { strain, shear: widened(shear), ..system.arguments(0) };
        let total = Dispatch { stage: Stage::TotalObservables, threads: 1, arguments: 0 };
        buffers.run(&[arguments], &[system.summing(Stage::Observables, 0), total])?;
        let control = buffers.read::<Control>("control", 0..1)?[0];
        check_faults(control.faults).map(|()| control.observables.into())
    }

    fn steps_between_loads(&self) -> u64 {
        10_000
    }

    fn steps_per_rebuild(&self) -> f64 {
        60.0
    }

    fn usage(&mut self) -> Usage {
        let (system, buffers) = self.loaded();
        system.usage(buffers.gpu.traffic.get())
    }

    fn copy_bandwidth(&mut self) -> Result<f64> {
        self.buffers.gpu.copy_bandwidth()
    }
}

/// The bits that the box fills at a load. The rest of 63 leave room for it to double, and for two images.
const FIXED_POINT_BITS: i32 = 60;

/// What the host knows of the state on the device.
struct System {
    /// The anchor's box.
    space: Space,
    model: Model,
    radii: Vec<f64>,
    makeup: Makeup,
    masses: Vec<f64>,
    /// Whether the device has changed them.
    has_scaled_masses: bool,
    forcing: Forcing,
    /// Each with whether its cells are hashed, which stays as the load found it.
    classes: Vec<(SizeClass, bool)>,
    box_scale: BoxScale,
    /// The length that a fixed-point 1 stands for: a power of two.
    quantum: f64,
    params: Params,
    strain: Strain,
    line: SearchLine,
    /// Where the current state starts in the double buffers.
    current: u32,
    slots: usize,
    prepared: Option<PreparedStep>,
}

/// The move that the last Verlet step has left for the next. `drift` would make it again, but a compiler may round the
/// two differently, and then a pause to take a log would change the run.
#[derive(Clone, Copy)]
struct PreparedStep {
    time_step: f64,
    strain_rate: Strain,
    is_physical: bool,
    is_stale: bool,
}

impl System {
    fn new(state: &State, skin: f64) -> Self {
        let packing = &state.packing;
        let farthest = packing.positions.iter().map(|&point| packing.space.wrap(point).amax()).fold(0.0, f64::max);
        let extent = farthest.max(packing.space.longest_side()).max(packing.largest_diameter());
        let quantum = 2f64.powi(extent.log2().ceil() as i32 - FIXED_POINT_BITS);
        let friction = packing.model.friction.unwrap_or(Friction::new(0.0, 0.0));
        let Mobility { mean_mass, largest_mass, .. } = Mobility::of(state);
        let mut system = Self {
            space: packing.space,
            model: packing.model,
            radii: packing.radii.clone(),
            makeup: packing.makeup.clone(),
            masses: state.masses.clone(),
            has_scaled_masses: false,
            forcing: state.forcing.clone(),
            classes: Vec::new(),
            box_scale: BoxScale::of(state),
            quantum,
            params: Params {
                grains: packing.len() as u32,
                rounds: (packing.len() as u32).div_ceil(GROUP * MOST_PARTIALS),
                largest_diameter: packing.largest_diameter() as f32,
                wall_friction: friction.wall as f32,
                rolling_ratio: friction.rolling_ratio as f32,
                twisting_ratio: friction.twisting_ratio as f32,
                stiffest_ratio: friction.couple_ratio().max(1.0) as f32,
                has_lid: u32::from(packing.space.has_lid()),
                quantum: quantum as f32,
                mean_mass: mean_mass as f32,
                largest_mass: largest_mass as f32,
                ..Params::default()
            },
            strain: Strain::ZERO,
            line: state.line,
            current: 0,
            slots: 0,
            prepared: None,
        };
        let classes = SizeClass::at_most(MOST_CLASSES, &packing.radii, skin);
        let width = |class: &SizeClass| system.cell_width(class, skin);
        let grids = Grid::of_classes(&packing.space, (&packing.positions, &packing.radii), &classes, width);
        system.classes = classes.into_iter().zip(grids.iter().map(|grid| grid.is_hashed)).collect();
        system
    }

    fn strides(&self) -> layout::Strides {
        layout::Strides::with_history(self.space.dim, super::contact::history_width(&self.model))
    }

    fn to_fixed(&self, length: f64) -> i64 {
        (length / self.quantum).round() as i64
    }

    fn arguments(&self, index: u32) -> Arguments {
        Arguments { index, current: self.current, ..Arguments::default() }
    }

    fn per_grain(&self, stage: Stage, arguments: usize) -> Dispatch {
        Dispatch { stage, threads: self.params.grains, arguments }
    }

    fn summing(&self, stage: Stage, arguments: usize) -> Dispatch {
        Dispatch { stage, threads: self.params.grains.div_ceil(self.params.rounds), arguments }
    }

    fn describe(&mut self, dynamics: &Dynamics) {
        let [stretch_rate, shear_rate] = dynamics.strain_rate.to_f32();
        self.params = Params {
            strain_rate: stretch_rate,
            shear_rate,
            is_physical: u32::from(dynamics.is_physical),
            kick_time: (dynamics.time_step + dynamics.extra_kick) as f32,
            speed_limit: dynamics.speed_limit as f32,
            time_step: dynamics.time_step as f32,
            drag: dynamics.drag as f32,
            noise: dynamics.thermostat.noise as f32,
            mobility: dynamics.thermostat.mobility as f32,
            braking: dynamics.braking as f32,
            normal_dashpot: dynamics.normal_dashpot as f32,
            tangential_dashpot: dynamics.tangential_dashpot as f32,
            stop_free_grains: u32::from(dynamics.stop_free_grains),
            typical_strain: dynamics.mass_scaling.unwrap_or_default() as f32,
            ..self.params
        };
    }

    fn integrate(
        &mut self,
        buffers: &mut Buffers,
        dynamics: &Dynamics,
        first_step: u64,
        steps: u32,
    ) -> Result<Outcome> {
        if dynamics.strain_rate.has_shear() {
            buffers.allow_shear();
        }
        if steps > 0 {
            buffers.set_mass_scaling(dynamics.mass_scaling.is_some());
            self.has_scaled_masses |= dynamics.mass_scaling.is_some();
        }
        self.describe(dynamics);
        // The strain after each number of steps.
        let strains: Vec<Strain> =
            std::iter::successors(Some(self.strain), |strain| Some(dynamics.strain_after(*strain)))
                .take(steps as usize + 3)
                .collect();
        let halves = [self.current, self.params.grains - self.current];
        let argument_rows: Vec<Arguments> = (0..=steps as usize)
            .map(|step| {
                let [[strain, shear], [next_strain, next_shear]] = [1, 2].map(|ahead| strains[step + ahead].to_f32());
                let [shear, next_shear] = [shear, next_shear].map(widened);
                let current = halves[step % 2];
                let noise_key = dynamics.thermostat.key(first_step + step as u64);
                Arguments { strain, next_strain, shear, next_shear, current, noise_key, ..self.arguments(step as u32) }
            })
            .collect();
        let Dynamics { time_step, strain_rate, is_physical, .. } = *dynamics;
        let prepared = self.prepared.filter(|step| {
            (step.time_step, step.strain_rate, step.is_physical) == (time_step, strain_rate, is_physical)
        });
        if steps > 0 && prepared.is_some_and(|step| step.is_stale) {
            return Ok(Outcome::Stale(0));
        }
        let mut dispatches = Vec::from_iter((steps > 0 && prepared.is_none()).then(|| self.per_grain(Stage::Drift, 0)));
        dispatches.extend((0..steps as usize).map(|step| self.per_grain(Stage::Verlet, step)));
        self.strain = strains[steps as usize];
        let control = self.run_batch(buffers, &argument_rows, dispatches)?;
        let taken = control.steps_taken;
        self.strain = strains[taken as usize];
        self.current = halves[taken as usize % 2];
        if steps > 0 {
            self.prepared =
                Some(PreparedStep { time_step, strain_rate, is_physical, is_stale: control.halt_at == taken });
        }
        Ok(if taken < steps { Outcome::Stale(taken) } else { Outcome::Done(self.thermo(&control)) })
    }

    fn minimise(
        &mut self,
        buffers: &mut Buffers,
        minimisation: &Minimisation,
        first_step: u64,
        steps: u32,
    ) -> Result<Outcome> {
        self.prepared = None;
        if minimisation.restart {
            self.line = SearchLine::default();
        }
        if minimisation.free_tilts {
            buffers.allow_shear();
        }
        let heated = minimisation.bath.map(|bath| bath.update()).unwrap_or_default();
        self.params = Params {
            strain_per_length: self.box_scale.strain_per_length(minimisation) as f32,
            free_axes: minimisation.free_axes.map(f32::from),
            load: (minimisation.pressure * self.space.volume()) as f32,
            load_factors: minimisation.load_excess.map(|excess| (1.0 + excess) as f32),
            free_tilts: u32::from(minimisation.free_tilts),
            independent: u32::from(minimisation.independent),
            preconditioned: u32::from(minimisation.preconditioned),
            // The preconditioner wants a sum over each cluster, so each gets a workgroup.
            rounds: if minimisation.preconditioned { CLUSTER as u32 / GROUP } else { self.params.rounds },
            bath_step: heated.step,
            bath_momentum: heated.beta,
            bath_noise: heated.noise,
            ..self.params
        };
        let argument_rows: Vec<Arguments> = (0..=steps)
            .map(|step| Arguments {
                noise_key: minimisation.bath.map_or(0, |bath| bath.key(first_step + u64::from(step))),
                ..self.arguments(step)
            })
            .collect();
        let step = |arguments| {
            let decide = Dispatch { stage: Stage::Decide, threads: 1, arguments };
            [self.summing(Stage::Probe, arguments), decide, self.per_grain(Stage::Descend, arguments)]
        };
        let control = self.run_batch(buffers, &argument_rows, (0..steps as usize).flat_map(step).collect())?;
        self.strain = Strain::from_f32([control.strain, narrowed(control.shear)]);
        self.line = control.line;
        let stale = control.halt_at <= steps;
        Ok(if stale { Outcome::Stale(control.steps_taken) } else { Outcome::Done(self.thermo(&control)) })
    }

    /// Runs the steps, measures under the last arguments, which are no step's, and reads the outcome in one round trip.
    fn run_batch(
        &self,
        buffers: &mut Buffers,
        argument_rows: &[Arguments],
        mut dispatches: Vec<Dispatch>,
    ) -> Result<Control> {
        let steps = argument_rows.len() - 1;
        dispatches.extend([
            self.summing(Stage::Measure, steps),
            Dispatch { stage: Stage::Total, threads: 1, arguments: steps },
        ]);
        let [strain, shear] = self.strain.to_f32();
        let start = Control { line: self.line, strain, shear: widened(shear), halt_at: u32::MAX, ..Control::default() };
        buffers.write("params", 0, &[self.params])?;
        // The faults of the last rebuild have not been read yet, so they stay.
        buffers.write("control", 0, &bytemuck::bytes_of(&start)[..std::mem::offset_of!(Control, faults)])?;
        buffers.run(argument_rows, &dispatches)?;
        let control = buffers.read::<Control>("control", 0..1)?[0];
        check_faults(control.faults)?;
        let expected = control.halt_at.min(steps as u32);
        if control.steps_taken != expected {
            return Err(Error::Device(problem!(
                format!("the GPU took {} of {expected} steps, as after a driver reset", control.steps_taken),
                message!("try again, or use ", Key("backend").set_to("cpu"))
            )));
        }
        Ok(control)
    }

    fn thermo(&self, control: &Control) -> Thermo {
        Thermo::from_sums(self.space.strained(&self.strain), self.radii.len(), control.sums.into())
    }
}

fn check_faults(faults: u32) -> Result<()> {
    if faults & UNSTABLE != 0 {
        return Err(unstable());
    }
    if faults & LOOPS_CUT != 0 {
        let cause = "a grain has more neighbours than this driver lets a thread visit";
        return Err(Error::Device(problem!(cause, message!("use ", Key("backend").set_to("cpu")))));
    }
    Ok(())
}
