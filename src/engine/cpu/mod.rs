//! The CPU engine: SIMD kernels over blocks of sixteen grains, in chunks spread over the current rayon pool.

mod cells;
mod cost;
mod descend;
mod lanes;
mod law;
mod list;
mod measure;
mod minimise;
mod observables;
mod pair_values;
mod probe;
mod rebuild;
mod scene;
mod search;
mod simd;
mod vectors;
mod verlet;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::mem::take;

use rayon::prelude::*;

pub(super) use self::search::list_lengths;
pub(super) use self::simd::Simd;

use self::lanes::{Kernel, Row, WIDTH, point_size};
use self::list::{CHUNK_BLOCKS, List, take_front};
use self::measure::Measure;
use self::observables::ChunkObservables;
use self::scene::Scene;
use self::vectors::{Block, Field, KernelStrain, Points, field_from, field_values, point_values, points_from};
use self::verlet::{Drift, Verlet};
use super::conjugate::{BoxScale, SearchLine};
use super::mass_scaling::{typical_normal_stiffness, typical_tangential};
use super::multilevel::{CLUSTER, Mobility};
use super::state::{field, midway, scaled_masses, swap_spin_axes};
use super::thermo::Sums;
use super::{
    Anchoring, Dynamics, Engine, Forcing, Motion, Observables, Outcome, Rates, State, Thermo, Usage, travel_limit,
    unstable,
};
use crate::error::Result;
use crate::model::packing::{GRAINS_PER_TASK, Packing};
use crate::model::space::{Affine, Strain, Vector, to_f64};

/// Fewer chunks than this are not worth a hand-over to another thread.
const CHUNKS_PER_TASK: usize = 2;

pub(super) fn engine(simd: Simd, dim: usize) -> Box<dyn Engine> {
    if dim == 2 { Box::new(Cpu::<2> { simd, system: None }) } else { Box::new(Cpu::<3> { simd, system: None }) }
}

struct Cpu<const D: usize> {
    simd: Simd,
    system: Option<System<D>>,
}

impl<const D: usize> Cpu<D> {
    fn loaded(&mut self) -> &mut System<D> {
        self.system.as_mut().expect("the stepper loads a state first")
    }
}

impl<const D: usize> Engine for Cpu<D> {
    fn load(&mut self, state: State, skin: f64) -> Result<()> {
        self.system = Some(System::new(self.simd, state, skin));
        Ok(())
    }

    fn unload(&mut self) -> Result<State> {
        let system = self.loaded();
        system.move_anchor();
        system.list = List::default();
        let state = system.state_with(system.anchor.clone());
        self.system = None;
        Ok(state)
    }

    fn snapshot(&mut self) -> Result<State> {
        Ok(self.loaded().snapshot())
    }

    fn anchor(&mut self, anchoring: &Anchoring) -> Result<()> {
        let system = self.loaded();
        system.move_anchor();
        system
            .anchor
            .positions
            .iter_mut()
            .zip(anchoring.nudges)
            .for_each(|(position, &nudge)| *position += to_f64(nudge));
        if anchoring.map != Affine::IDENTITY || !anchoring.nudges.is_empty() {
            system.anchor.map(&anchoring.map);
        }
        if !system.anchor.is_finite() {
            return Err(unstable());
        }
        super::require_room(&system.anchor.space, system.largest_diameter)?;
        system.rebuild(anchoring.skin);
        Ok(())
    }

    fn advance(&mut self, motion: &Motion, first_step: u64, steps: u32) -> Result<Outcome> {
        Ok(match self.coast(motion, first_step, steps)? {
            Outcome::Coasted => Outcome::Done(self.loaded().measure()),
            stale => stale,
        })
    }

    fn coast(&mut self, motion: &Motion, first_step: u64, steps: u32) -> Result<Outcome> {
        let system = self.loaded();
        let stale_after = match motion {
            Motion::Verlet(dynamics) => system.integrate(dynamics, first_step, steps),
            Motion::Minimise(minimisation) => system.minimise(minimisation, first_step, steps),
        };
        Ok(stale_after.map_or(Outcome::Coasted, Outcome::Stale))
    }

    fn whole_step_rates(&mut self) -> Result<Rates> {
        let System { anchor, velocities, spins, spare, .. } = self.loaded();
        let values = |points| point_values::<D>(points, anchor.len());
        Ok(Rates {
            velocities: field(values(&spare.old_velocities).zip(values(velocities)).map(midway)),
            spins: field(values(&spare.old_spins).zip(values(spins)).map(|spins| swap_spin_axes(D, midway(spins)))),
        })
    }

    fn set_rates(&mut self, rates: &Rates) -> Result<()> {
        let system = self.loaded();
        [system.velocities, system.spins] = System::<D>::rate_points(&system.anchor, &rates.velocities, &rates.spins);
        system.spare.old_velocities.clone_from(&system.velocities);
        system.spare.old_spins.clone_from(&system.spins);
        Ok(())
    }

    fn observables(&mut self, moving: Option<&Dynamics>) -> Result<Observables> {
        let system = self.loaded();
        system.make_spare();
        Ok(system.observables(moving))
    }

    fn steps_between_loads(&self) -> u64 {
        5000
    }

    fn steps_per_rebuild(&self) -> f64 {
        40.0
    }

    fn usage(&mut self) -> Usage {
        self.loaded().usage()
    }

    fn copy_bandwidth(&mut self) -> Result<f64> {
        cost::copy_bandwidth()
    }
}

struct System<const D: usize> {
    simd: Simd,
    anchor: Packing,
    masses: Vec<f64>,
    inverse_masses: Vec<Row>,
    /// Empty until the masses are scaled. From then on `masses` is out of date.
    unit_stiffnesses: Vec<Row>,
    /// Empty unless the materials differ, too.
    own_tangentials: Vec<Row>,
    forcing: Forcing,
    /// Those of the forcing, by blocks.
    labels: Vec<[u32; WIDTH]>,
    outside_forces: Vec<Vector>,
    largest_diameter: f64,
    box_scale: BoxScale,
    mobility: Mobility,
    skin: f64,
    list: List<D>,
    /// As the owner of each slot sees it; empty without friction.
    histories: Vec<Block<D>>,
    strain: Strain,
    displacements: Points,
    velocities: Points,
    spins: Points,
    base_forces: Field<D>,
    directions: Field<D>,
    line: SearchLine,
    /// The minimiser's forces at its trial point, and what stands for the inverse masses without its preconditioner.
    /// Empty until needed.
    forces: Field<D>,
    unit_mobilities: Vec<Row>,
    spare: Spare,
}

/// The other halves of the dynamics' double buffers. Empty until needed.
#[derive(Default)]
struct Spare {
    /// Where the next step will put the grains.
    ahead: Points,
    old_velocities: Points,
    old_spins: Points,
}

impl<const D: usize> System<D> {
    /// The rows that the points of one chunk fill.
    const CHUNK_ROWS: usize = CHUNK_BLOCKS * point_size(D);

    fn new(simd: Simd, mut state: State, skin: f64) -> Self {
        state.packing.positions.iter_mut().for_each(|position| *position = state.packing.space.wrap(*position));
        let grains = state.packing.len();
        let [velocities, spins] =
            Self::rate_points(&state.packing, &take(&mut state.velocities), &take(&mut state.spins));
        let inverse_masses =
            field_from::<1>(grains, state.forcing.inverse_masses(&state.masses).map(|it| [it as f32; 3]));
        let mut system = Self {
            simd,
            outside_forces: state.outside_forces(),
            largest_diameter: state.packing.largest_diameter(),
            box_scale: BoxScale::of(&state),
            mobility: Mobility::of(&state),
            anchor: state.packing,
            masses: state.masses,
            inverse_masses: inverse_masses.into_flattened(),
            unit_stiffnesses: Vec::new(),
            own_tangentials: Vec::new(),
            labels: state
                .forcing
                .labels
                .chunks(WIDTH)
                .map(|block| std::array::from_fn(|lane| block.get(lane).copied().unwrap_or(0)))
                .collect(),
            forcing: state.forcing,
            skin,
            list: List::default(),
            histories: Vec::new(),
            strain: Strain::ZERO,
            displacements: points_from::<D>(grains, []),
            velocities,
            spins,
            base_forces: field_from(grains, state.base_forces),
            directions: field_from(grains, state.directions),
            line: state.line,
            forces: Vec::new(),
            unit_mobilities: Vec::new(),
            spare: Spare::default(),
        };
        system.rebuild(skin);
        system
    }

    fn rate_points(packing: &Packing, velocities: &[[f32; 3]], spins: &[[f32; 3]]) -> [Points; 2] {
        let spinning = if packing.model.friction.is_some() { packing.len() } else { 0 };
        let spins = spins.iter().map(|&spin| swap_spin_axes(D, spin));
        [points_from::<D>(packing.len(), velocities.iter().copied()), points_from::<D>(spinning, spins)]
    }

    fn rebuild(&mut self, skin: f64) {
        self.list.rebuild(
            self.simd,
            &mut self.histories,
            &self.anchor,
            &self.outside_forces,
            &self.inverse_masses,
            skin,
        );
        self.anchor.springs = Default::default();
        self.skin = skin;
        self.strain = Strain::ZERO;
        self.displacements.fill(Row::default());
    }

    /// Moves a copy of the anchor, or the anchor itself, to the current state.
    fn update(&self, packing: &mut Packing) {
        let strain = self.strain.rounded();
        packing.space = packing.space.strained(&strain);
        let space = packing.space;
        let chunks = packing.positions.par_chunks_mut(CLUSTER).zip(self.displacements.par_chunks(Self::CHUNK_ROWS));
        chunks.with_min_len(GRAINS_PER_TASK / CLUSTER).for_each(|(positions, displacements)| {
            for (position, moved) in positions.iter_mut().zip(point_values::<D>(displacements, CLUSTER)) {
                *position = space.wrap(*position + (strain.displacement(position) + to_f64(moved)));
            }
        });
        packing.springs = self.list.loaded_springs(&self.histories);
    }

    fn move_anchor(&mut self) {
        let mut anchor = Packing {
            positions: take(&mut self.anchor.positions),
            radii: take(&mut self.anchor.radii),
            springs: Default::default(),
            makeup: take(&mut self.anchor.makeup),
            ..self.anchor
        };
        self.update(&mut anchor);
        self.anchor = anchor;
    }

    fn snapshot(&self) -> State {
        let mut packing = self.anchor.clone();
        self.update(&mut packing);
        self.state_with(packing)
    }

    fn state_with(&self, packing: Packing) -> State {
        let grains = packing.len();
        let inverse_masses = self.inverse_masses.iter().flat_map(|row| row.0);
        let are_scaled = !self.unit_stiffnesses.is_empty();
        State {
            packing,
            masses: if are_scaled { scaled_masses(&self.masses, inverse_masses) } else { self.masses.clone() },
            velocities: field(point_values::<D>(&self.velocities, grains)),
            spins: field(point_values::<D>(&self.spins, grains).map(|spin| swap_spin_axes(D, spin))),
            base_forces: field(field_values(&self.base_forces, grains)),
            directions: field(field_values(&self.directions, grains)),
            line: self.line,
            forcing: self.forcing.clone(),
        }
    }

    fn is_stale(&self, travels_squared: Vec<f64>, strain: &Strain) -> bool {
        travels_squared.into_iter().fold(0.0, f64::max).sqrt() > travel_limit(self.skin, self.largest_diameter, strain)
    }

    fn make_spare(&mut self) {
        self.spare.ahead.resize(self.displacements.len(), Row::default());
        self.spare.old_velocities.resize(self.velocities.len(), Row::default());
        self.spare.old_spins.resize(self.spins.len(), Row::default());
    }

    /// Returns the steps taken if the list went stale.
    fn integrate(&mut self, dynamics: &Dynamics, first_step: u64, steps: u32) -> Option<u32> {
        if steps == 0 {
            return None;
        }
        let friction = self.anchor.model.friction;
        let dissipative = friction.is_some()
            || (dynamics.is_physical && self.anchor.model.restitution < 1.0)
            || dynamics.mass_scaling.is_some()
            || dynamics.normal_dashpot + dynamics.tangential_dashpot > 0.0;
        self.make_spare();
        if dynamics.mass_scaling.is_some() && self.unit_stiffnesses.is_empty() {
            let grains = self.anchor.len();
            let stiffnesses = (0..grains).map(|grain| [typical_normal_stiffness(&self.anchor, grain, 1.0) as f32; 3]);
            self.unit_stiffnesses = field_from::<1>(grains, stiffnesses).into_flattened();
            if self.anchor.makeup.mixture().is_some() {
                let tangentials = (0..grains).map(|grain| [typical_tangential(&self.anchor, grain) as f32; 3]);
                self.own_tangentials = field_from::<1>(grains, tangentials).into_flattened();
            }
        }
        let drifts = (self.displacements.chunks(Self::CHUNK_ROWS).zip(self.velocities.chunks(Self::CHUNK_ROWS)))
            .zip(self.spare.ahead.chunks_mut(Self::CHUNK_ROWS))
            .map(|((displacements, velocities), ahead)| Drift::<D> { dynamics, displacements, velocities, ahead });
        let mut travels = run_all(self.simd, drifts);
        let chunks = self.list.chunks();
        for taken in 0..steps {
            let strain = dynamics.strain_after(self.strain);
            if self.is_stale(travels, &strain) {
                return Some(taken);
            }
            self.strain = strain;
            let Spare { ahead, old_velocities, old_spins } = &mut self.spare;
            std::mem::swap(&mut self.displacements, ahead);
            std::mem::swap(&mut self.spins, old_spins);
            if dissipative {
                std::mem::swap(&mut self.velocities, old_velocities);
            } else if taken + 1 == steps {
                old_velocities.clone_from(&self.velocities);
            }
            let scene = Scene {
                law: self.list.law,
                tube_radius: self.anchor.space.width(0) as f32 / 2.0,
                displacements: &self.displacements,
                strain: KernelStrain::of(strain),
            };
            let noise_key = dynamics.thermostat.key(first_step + u64::from(taken));
            let mut spin_chunks = self.spins.chunks_mut(Self::CHUNK_ROWS);
            let mut histories = &mut self.histories[..];
            let kernels = (chunks.iter())
                .zip(self.velocities.chunks_mut(Self::CHUNK_ROWS).zip(ahead.chunks_mut(Self::CHUNK_ROWS)))
                .zip(self.inverse_masses.chunks_mut(CHUNK_BLOCKS))
                .map(|((chunk, (new_velocities, ahead)), inverse_masses)| Verlet {
                    scene,
                    chunk,
                    dynamics,
                    model: &self.anchor.model,
                    is_plain: self.list.value_layout.width == 0,
                    inverse_masses,
                    unit_stiffnesses: &self.unit_stiffnesses,
                    own_tangentials: &self.own_tangentials,
                    old_velocities: dissipative.then_some(&old_velocities[..]),
                    old_spins,
                    histories: take_front(&mut histories, chunk.history_blocks()),
                    new_velocities,
                    labels: &self.labels,
                    noise_key,
                    new_spins: spin_chunks.next().unwrap_or_default(),
                    ahead,
                });
            travels = run_all(self.simd, kernels);
        }
        None
    }

    fn scene(&self) -> Scene<'_> {
        Scene {
            law: self.list.law,
            tube_radius: self.anchor.space.width(0) as f32 / 2.0,
            displacements: &self.displacements,
            strain: KernelStrain::of(self.strain),
        }
    }

    fn observables(&self, moving: Option<&Dynamics>) -> Observables {
        let chunks = self.list.chunks();
        let mut histories = &self.histories[..];
        let kernels = chunks.iter().map(|chunk| ChunkObservables {
            scene: self.scene(),
            moving,
            chunk,
            model: &self.anchor.model,
            histories: histories.split_off(..chunk.history_blocks()).unwrap_or_default(),
            inverse_masses: &self.inverse_masses,
            velocities: [&self.spare.old_velocities, &self.velocities],
            spins: [&self.spare.old_spins, &self.spins],
        });
        run_all(self.simd, kernels).into_iter().fold(Observables::default(), Observables::combined)
    }

    fn measure(&self) -> Thermo {
        let scene = self.scene();
        let chunks = self.list.chunks();
        let mut histories = &self.histories[..];
        let kernels = chunks.iter().map(|chunk| Measure {
            scene,
            chunk,
            model: &self.anchor.model,
            histories: histories.split_off(..chunk.history_blocks()).unwrap_or_default(),
            inverse_masses: &self.inverse_masses,
            velocities: &self.velocities,
            spins: &self.spins,
        });
        let sums = run_all(self.simd, kernels).into_iter().fold(Sums::default(), Sums::combined);
        Thermo::from_sums(self.anchor.space.strained(&self.strain), self.anchor.len(), sums)
    }
}

/// Runs a kernel on each chunk, and returns the results in the order of the chunks.
fn run_all<K: Kernel<Output: Send> + Send>(simd: Simd, kernels: impl ExactSizeIterator<Item = K>) -> Vec<K::Output> {
    if kernels.len() < 2 * CHUNKS_PER_TASK || rayon::current_num_threads() == 1 {
        return kernels.map(|kernel| simd.run(kernel)).collect();
    }
    kernels.collect::<Vec<K>>().into_par_iter().with_min_len(CHUNKS_PER_TASK).map(|kernel| simd.run(kernel)).collect()
}
