//! The Rust twins of the structs in `shaders/shared/types.wgsl`, and the constants that the shaders are given.

use bytemuck::{Pod, Zeroable};

use crate::engine::conjugate::{SearchLine, Update};
use crate::engine::thermo;
use crate::model::contact::{Friction, Model};
use crate::model::space::to_f64;

/// Threads in a workgroup.
pub(super) const GROUP: u32 = 256;
/// Grains whose lists are interleaved.
pub(super) const SLICE: u32 = 32;
/// Counters that one thread scans serially.
pub(super) const SCAN_RUN: u32 = 16;
/// The most workgroups of a stage that sums over all grains. More would spend more time on sums than they hide.
pub(super) const MOST_PARTIALS: u32 = 2048;
/// The size of `Totals`, in which a workgroup leaves its share of a sum.
pub(super) const TOTALS_WORDS: usize = 12;
/// A list of more slots gets a workgroup of its own in a rebuild.
pub(super) const LONG_LIST: u32 = 512;
/// The workgroups that one dispatch can have everywhere.
pub(super) const MOST_GIANTS: u32 = 65_535;
/// Classes of sizes: enough for a ratio of 1,500 without any gap between them.
pub(super) const MOST_CLASSES: usize = 8;
/// The bits of [`Grain::count_and_type`] that count the slots.
pub(super) const COUNT_BITS: u32 = 28;
/// Bits of [`Control::faults`].
pub(super) const UNSTABLE: u32 = 1;
pub(super) const LOOPS_CUT: u32 = 2;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Axis {
    pub side: i64,
    pub strain: u64,
    pub shrinks: u32,
    pub periodic: u32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Grid {
    pub counts: [u32; 3],
    pub first_bucket: u32,
    pub cells_per_word: [u32; 3],
    pub buckets: u32,
    pub is_hashed: u32,
    pub largest_radius: f32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Params {
    pub axes: [Axis; 3],
    pub grids: [Grid; MOST_CLASSES],
    pub strain_rate: [f32; 3],
    pub time_step: f32,
    pub free_axes: [f32; 3],
    pub load: f32,
    pub scale: [f32; 3],
    pub grains: u32,
    pub drag: f32,
    pub normal_dashpot: f32,
    pub tangential_dashpot: f32,
    pub stop_free_grains: u32,
    pub independent: u32,
    pub strain_per_length: f32,
    pub skin: f32,
    pub largest_diameter: f32,
    pub wall_friction: f32,
    pub rolling_ratio: f32,
    pub twisting_ratio: f32,
    pub quantum: f32,
    pub lift: u32,
    pub margin: f32,
    pub neighbor_counters: u32,
    pub cursor_counters: u32,
    pub slice_counters: u32,
    pub history_stride: u32,
    pub rounds: u32,
    pub braking: f32,
    pub preconditioned: u32,
    pub mean_mass: f32,
    pub largest_mass: f32,
    pub bath_step: f32,
    pub bath_momentum: f32,
    pub bath_noise: f32,
    pub size_classes: u32,
    pub free_tilts: u32,
    pub shear_rate: [f32; 3],
    pub kick_time: f32,
    pub scale_shear: [f32; 3],
    pub speed_limit: f32,
    pub load_factors: [f32; 3],
    pub typical_strain: f32,
    pub stiffest_ratio: f32,
    pub has_lid: u32,
    pub is_physical: u32,
    pub counts_motion: u32,
    pub noise: f32,
    pub mobility: f32,
    pub padding: [u32; 2],
    pub tilts: [Axis; 3],
    pub slides: [[i64; 2]; 25],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    pub strain: [f32; 3],
    pub index: u32,
    pub next_strain: [f32; 3],
    pub current: u32,
    pub start: u32,
    pub length: u32,
    pub noise_key: u32,
    pub partner_bits: u32,
    pub shear: [f32; 4],
    pub next_shear: [f32; 4],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sums {
    pub virial: [f32; 3],
    pub pair_virial: f32,
    pub contacts: f32,
    pub force_sum: f32,
    pub work: f32,
    pub kinetic_energy: f32,
    pub net_force_squares: f32,
    pub largest_force_squared: f32,
    pub largest_torque_squared: f32,
    pub travel_squared: f32,
    pub shear_virial: [f32; 4],
    pub stiffness_virial: [f32; 4],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Observables {
    pub virial_x: [f32; 4],
    pub virial_y: [f32; 4],
    pub virial_z: [f32; 3],
    pub translational_energy: f32,
    pub low_walls: [f32; 3],
    pub potential_energy: f32,
    pub high_walls: [f32; 3],
    pub kinetic_energy: f32,
}

impl From<Observables> for crate::engine::Observables {
    fn from(observables: Observables) -> Self {
        let columns =
            [narrowed(observables.virial_x), narrowed(observables.virial_y), observables.virial_z].map(to_f64);
        Self {
            virial: nalgebra::Matrix3::from_columns(&columns),
            wall_forces: [observables.low_walls, observables.high_walls].map(to_f64),
            potential_energy: observables.potential_energy.into(),
            kinetic_energy: observables.kinetic_energy.into(),
            translational_energy: observables.translational_energy.into(),
        }
    }
}

/// A `vec3` with the word that follows it.
pub(super) fn widened([x, y, z]: [f32; 3]) -> [f32; 4] {
    [x, y, z, 0.0]
}

pub(super) fn narrowed([x, y, z, _]: [f32; 4]) -> [f32; 3] {
    [x, y, z]
}

impl From<Sums> for thermo::Sums {
    fn from(sums: Sums) -> Self {
        Self {
            contacts: sums.contacts.into(),
            force_sum: sums.force_sum.into(),
            work: sums.work.into(),
            kinetic_energy: sums.kinetic_energy.into(),
            net_force_squares: sums.net_force_squares.into(),
            virial: to_f64(sums.virial),
            shear_virial: to_f64(narrowed(sums.shear_virial)),
            stiffness_virial: to_f64(narrowed(sums.stiffness_virial)),
            largest_force_squared: sums.largest_force_squared.into(),
            largest_torque_squared: sums.largest_torque_squared.into(),
            travel_squared: sums.travel_squared.into(),
            pair_virial: sums.pair_virial.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Control {
    pub line: SearchLine,
    pub shear: [f32; 4],
    pub strain: [f32; 3],
    pub halt_at: u32,
    pub sums: Sums,
    pub observables: Observables,
    pub update: Update,
    pub steps_taken: u32,
    pub faults: u32,
    pub giants: u32,
    pub longest_list: u32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Grain {
    pub radius: f32,
    pub inverse_mass: f32,
    pub first_slot: u32,
    pub count_and_type: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PairConstants {
    pub stiffness_digits: u64,
    pub stiffness_exponent: i32,
    pub stiffness: f32,
    pub friction: f32,
    pub tangential_constant: f32,
    pub tangential_ratio: f32,
    pub rolling: f32,
    pub twisting: f32,
    pub dashpot_factor: f32,
    pub padding: [u32; 2],
}

impl From<Model> for PairConstants {
    fn from(model: Model) -> Self {
        let friction = model.friction.unwrap_or(Friction::new(0.0, 0.0));
        let (constant, ratio) = friction.tangential.terms();
        let bits = model.stiffness.to_bits();
        Self {
            // The leading 1 that an f64 leaves out, and then its 52 bits.
            stiffness_digits: 1 << 63 | bits << 11,
            stiffness_exponent: (bits >> 52) as i32 - 1023 - 63,
            stiffness: model.stiffness as f32,
            friction: friction.coefficient as f32,
            tangential_constant: constant as f32,
            tangential_ratio: ratio as f32,
            rolling: friction.rolling as f32,
            twisting: friction.twisting as f32,
            dashpot_factor: model.dashpot_factor() as f32,
            padding: [0; 2],
        }
    }
}

/// The array strides, in 4-byte words, of the types whose size depends on the dimension.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strides {
    pub vector: usize,
    pub anchor: usize,
    pub slot: usize,
    pub history: usize,
    /// The vectors come first, without padding, and then the neighbour.
    pub saved_history: usize,
}

impl Strides {
    pub fn new(dim: usize) -> Self {
        Self::with_history(dim, 1)
    }

    /// For histories of so many vectors.
    pub fn with_history(dim: usize, width: usize) -> Self {
        let vector = dim.next_power_of_two();
        let saved_history = (width * dim + 1).next_multiple_of(if dim == 2 { vector } else { 1 });
        Self { vector, anchor: 2 * (dim + 1), slot: dim + 2, history: width * vector, saved_history }
    }
}
