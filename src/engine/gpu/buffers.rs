//! The device's memory, by the names that the shaders use, and the dispatches on it.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::layout::{
    Arguments, Control, GROUP, Grain, MOST_CLASSES, MOST_GIANTS, PairConstants, Params, SCAN_RUN, SLICE, Strides,
    TOTALS_WORDS,
};
use super::shaders::{Stage, Variant};
use crate::engine::multilevel::CLUSTER;
use crate::error::{Error, Result, problem};
use crate::gpu::{ARGUMENTS, Pipeline, Session};
use crate::message::{Key, message};
use crate::model::cells::most_buckets;

/// Slots per grain at the thickest skin, padding included, in 2D and 3D.
const EXPECTED_SLOTS: [u64; 2] = [7, 16];

/// In dispatches. Encoding one takes half as long as running a small one, so the device starts before all are encoded.
const LONGEST_SUBMISSION: usize = 24;
/// The threads of a submission on a card: about a tenth of a second, where a desktop's watchdog allows two.
const DISCRETE_THREADS: usize = 1 << 25;
/// The same on a GPU in a processor.
const SHARED_THREADS: usize = 1 << 22;
/// The slots that one thread may visit in a submission.
const SLOTS_IN_TURN: usize = 1 << 16;
/// One dispatch cannot be divided. A sphere among others a hundredth its size has a sixth as many.
pub(super) const LONGEST_LIST: u32 = 1 << 18;

/// The dispatches of one submission.
pub(super) fn submission_length(is_discrete: bool, threads: u32, longest_list: u32) -> usize {
    let by_threads = if is_discrete { DISCRETE_THREADS } else { SHARED_THREADS } / threads.max(1) as usize;
    by_threads.min(SLOTS_IN_TURN / longest_list.max(1) as usize).clamp(1, LONGEST_SUBMISSION)
}

fn largest_buffer(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
}

/// About how many grains the limits admit. The slots are the largest buffer, with or without friction.
pub(super) fn most_grains(limits: &wgpu::Limits, dim: usize) -> usize {
    let by_size = largest_buffer(limits) / (EXPECTED_SLOTS[dim - 2] * 4 * Strides::new(dim).slot as u64);
    // An unsettled slot has 25 bits for its neighbour, which may be one of seven walls.
    let by_count = (u64::from(limits.max_compute_workgroups_per_dimension) * u64::from(GROUP)).min((1 << 25) - 7);
    by_size.min(by_count) as usize
}

/// About the bytes of device memory that a run takes.
pub(in crate::engine) fn expected_bytes(grains: usize, dim: usize, friction: bool) -> f64 {
    let strides = Strides::new(dim);
    let per_slot = strides.slot + if friction { strides.history + strides.saved_history } else { 0 };
    let per_grain = strides.anchor + 12 * strides.vector + 16 + per_slot * EXPECTED_SLOTS[dim - 2] as usize;
    4.0 * per_grain as f64 * grains as f64
}

/// One run of a stage.
pub(super) struct Dispatch {
    pub stage: Stage,
    pub threads: u32,
    /// A row of the arguments of [`Buffers::run`].
    pub arguments: usize,
}

pub(super) struct Buffers {
    pub gpu: Session,
    /// Or 0 if none is long.
    pub longest_list: u32,
    variant: Option<Variant>,
    by_name: HashMap<&'static str, wgpu::Buffer>,
    bound: HashMap<Stage, (Arc<Pipeline>, wgpu::BindGroup)>,
}

impl Buffers {
    pub fn new(gpu: Session) -> Self {
        Self { gpu, longest_list: 0, variant: None, by_name: HashMap::new(), bound: HashMap::new() }
    }

    pub fn get(&self, name: &str) -> &wgpu::Buffer {
        &self.by_name[name]
    }

    /// Makes room for a packing. The buffers whose size follows the list grow later.
    pub fn prepare(&mut self, variant: Variant, grains: usize) -> Result<()> {
        if self.variant.replace(variant) != Some(variant) {
            self.bound.clear();
        }
        let strides = Strides::new(variant.dim);
        let vectors = grains * strides.vector;
        let counters =
            most_buckets(grains) + MOST_CLASSES * most_buckets(0) + 2 * grains + grains.div_ceil(SLICE as usize) + 2;
        let words = [
            ("params", size_of::<Params>() / 4),
            ("pair_table", variant.types.pow(2) as usize * size_of::<PairConstants>() / 4),
            ("control", size_of::<Control>() / 4),
            ("anchors", grains * strides.anchor),
            ("grains", grains * size_of::<Grain>() / 4),
            ("anchor_forces", vectors * (1 + 2 * usize::from(variant.external_forces) + usize::from(variant.noise))),
            ("displacements", 2 * vectors),
            ("rates", 2 * vectors * (1 + usize::from(variant.friction))),
            ("search", 3 * vectors),
            // The shear virial and the observables have a second set.
            ("partials", 2 * TOTALS_WORDS * grains.div_ceil(GROUP as usize)),
            // Two vectors each, and no more clusters above the leaves than leaves.
            ("clusters", 4 * strides.vector * grains.div_ceil(CLUSTER)),
            ("counters", counters),
            ("tile_sums", counters.div_ceil((GROUP * SCAN_RUN) as usize)),
            ("places", 2 * grains),
            ("members", grains),
            ("giants", grains.min(MOST_GIANTS as usize + 1)),
            ("history_ranges", if variant.friction { 2 * grains } else { 0 }),
            ("slots", 0),
            ("histories", 0),
            ("saved_histories", 0),
        ];
        words.into_iter().try_for_each(|(name, words)| self.reserve(name, words))
    }

    /// Changes to the shaders that know of shear, until the next load. The buffers are the same.
    pub fn allow_shear(&mut self) {
        if let Some(variant) = self.variant.as_mut().filter(|variant| !variant.shear) {
            variant.shear = true;
            self.bound.clear();
        }
    }

    /// Chooses the step that scales the masses, or the one that does not.
    pub fn set_mass_scaling(&mut self, scaled_masses: bool) {
        if let Some(variant) = self.variant.as_mut().filter(|variant| variant.scaled_masses != scaled_masses) {
            variant.scaled_masses = scaled_masses;
            self.bound.remove(&Stage::Verlet);
        }
    }

    /// Makes a buffer at least this long. A buffer that grows loses its content.
    pub fn reserve(&mut self, name: &'static str, words: usize) -> Result<()> {
        // An empty buffer cannot be bound.
        let needed = (4 * words as u64).max(64);
        let old_size = self.by_name.get(name).map_or(0, wgpu::Buffer::size);
        if old_size >= needed {
            return Ok(());
        }
        let limit = largest_buffer(&self.gpu.limits);
        if needed > limit {
            return Err(Error::Device(problem!(
                "the buffer of {name} needs {needed} bytes, but this GPU allows {limit}",
                message!(
                    format!("use at most {:.0}% as many grains, or ", (100.0 * limit as f64 / needed as f64).floor()),
                    Key("backend").set_to("cpu")
                )
            )));
        }
        let size = if old_size == 0 { needed } else { (needed + needed / 8).min(limit) & !3 };
        let role = if matches!(name, "params" | "pair_table" | ARGUMENTS) {
            BufferUsages::UNIFORM
        } else {
            BufferUsages::STORAGE
        };
        self.bound.clear();
        self.by_name.remove(name);
        self.by_name.insert(name, self.gpu.create_buffer(name, size, role)?);
        Ok(())
    }

    /// Writes from the `first` value of type `T` on.
    pub fn write<T: Pod>(&self, name: &str, first: usize, values: &[T]) -> Result<()> {
        self.gpu.write(self.get(name), first, values)
    }

    pub fn read<T: Pod>(&self, name: &str, values: std::ops::Range<usize>) -> Result<Vec<T>> {
        self.gpu.read(&[(self.get(name), values.start * size_of::<T>()..values.end * size_of::<T>())])
    }

    pub fn clear(&self, name: &str) -> Result<()> {
        self.gpu.submit(|encoder| encoder.clear_buffer(self.get(name), 0, None)).map(drop)
    }

    /// Submits the dispatches without waiting for them.
    pub fn run(&mut self, argument_rows: &[Arguments], dispatches: &[Dispatch]) -> Result<()> {
        let stride =
            size_of::<Arguments>().next_multiple_of(self.gpu.limits.min_uniform_buffer_offset_alignment as usize);
        let mut table = vec![0u8; argument_rows.len() * stride];
        for (row, arguments) in table.chunks_mut(stride).zip(argument_rows) {
            row[..size_of::<Arguments>()].copy_from_slice(bytemuck::bytes_of(arguments));
        }
        self.reserve(ARGUMENTS, table.len() / 4)?;
        self.write(ARGUMENTS, 0, &table)?;
        dispatches.iter().try_for_each(|dispatch| self.bind(dispatch.stage))?;
        self.gpu.count(dispatches.len(), 0, 0);
        let threads = dispatches.iter().map(|dispatch| dispatch.threads).max().unwrap_or(1);
        for submission in dispatches.chunks(submission_length(self.gpu.is_discrete, threads, self.longest_list)) {
            self.gpu.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                for dispatch in submission {
                    let (pipeline, group) = &self.bound[&dispatch.stage];
                    pass.set_pipeline(&pipeline.pipeline);
                    pass.set_bind_group(0, group, &[(dispatch.arguments * stride) as u32]);
                    pass.dispatch_workgroups(dispatch.threads.div_ceil(GROUP), 1, 1);
                }
            })?;
        }
        Ok(())
    }

    fn bind(&mut self, stage: Stage) -> Result<()> {
        if self.bound.contains_key(&stage) {
            return Ok(());
        }
        // No run uses every stage, so each is compiled when it is first wanted.
        let source = stage.source(self.variant.expect("buffers are prepared first"));
        let pipeline = self.gpu.pipeline(stage.entry(), source)?;
        let group = self.gpu.bind(&pipeline, |name| wgpu::BufferBinding {
            buffer: &self.by_name[name],
            offset: 0,
            size: wgpu::BufferSize::new(size_of::<Arguments>() as u64).filter(|_| name == ARGUMENTS),
        })?;
        self.bound.insert(stage, (pipeline, group));
        Ok(())
    }
}
