//! The recurrence on the CPU's threads; `shaders/recurrence/step.wgsl` is its twin.

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{Blocks, Bundle, LANES, Lanes, Overlaps, Recurrence, Step};
use crate::error::Result;

/// Few enough for sums in f32 to lose nothing. It is fixed, so the threads change no bit.
const NODES_PER_TASK: usize = 256;
/// A thread is not woken for fewer.
const LEAST_TASKS: usize = 2;
/// With so many tasks for each thread, the bundles take turns, so that the cache has to hold only one.
const PLENTY_OF_TASKS: usize = 8;
/// The neighbours' rows are asked for so many blocks before they are needed. Waiting for them would take most of a
/// step.
const BLOCKS_AHEAD: usize = 24;
const LINE: usize = 64;

/// The lower lanes of a row. A step's time goes to fetching rows, so a bundle whose upper lanes are idle takes about
/// half.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
struct Half([f32; LANES / 2]);

pub(super) struct OnCpu {
    blocks: Blocks,
    whole: Vec<Iterates<Lanes>>,
    /// The last bundle, if it is half empty.
    half: Option<Iterates<Half>>,
}

struct Iterates<Row> {
    source: Vec<Row>,
    current: Vec<Row>,
    previous: Vec<Row>,
}

impl<Row: Pod + Send + Sync> Iterates<Row> {
    fn new(source: Vec<Row>) -> Self {
        Self { current: source.clone(), previous: vec![Row::zeroed(); source.len()], source }
    }

    fn run<const MEASURES: bool>(&mut self, blocks: &Blocks, steps: &[Step]) -> Vec<Overlaps> {
        let Self { source, current, previous } = self;
        let arch = Arch::new();
        let take = |&step: &Step| {
            let tasks = previous.par_chunks_mut(NODES_PER_TASK * blocks.width).with_min_len(LEAST_TASKS).enumerate();
            let sums: Vec<[Lanes; 2]> = (tasks.map(|(task, next)| {
                arch.dispatch(Task::<Row, MEASURES> {
                    blocks,
                    step,
                    first: task * NODES_PER_TASK,
                    source,
                    current,
                    next,
                })
            }))
            .collect();
            std::mem::swap(current, previous);
            [0, 1].map(|kind| std::array::from_fn(|lane| sums.iter().map(|sum| f64::from(sum[kind].0[lane])).sum()))
        };
        steps.iter().map(take).collect()
    }
}

impl OnCpu {
    pub fn new(blocks: Blocks) -> Self {
        Self { blocks, whole: Vec::new(), half: None }
    }

    fn run<const MEASURES: bool>(&mut self, steps: &[Step]) -> Vec<Vec<Overlaps>> {
        let blocks = &self.blocks;
        let is_large = blocks.starts.len() >= PLENTY_OF_TASKS * NODES_PER_TASK * rayon::current_num_threads();
        let bundles = self.whole.par_iter_mut().with_min_len(if is_large { usize::MAX } else { 1 });
        let mut overlaps: Vec<_> = bundles.map(|iterates| iterates.run::<MEASURES>(blocks, steps)).collect();
        overlaps.extend(self.half.as_mut().map(|iterates| iterates.run::<MEASURES>(blocks, steps)));
        overlaps
    }
}

/// Whether a register is no wider than half a row.
struct FitsHalf;

impl WithSimd for FitsHalf {
    type Output = bool;

    fn with_simd<S: Simd>(self, _: S) -> bool {
        S::F32_LANES <= LANES / 2
    }
}

impl Recurrence for OnCpu {
    fn start(&mut self, mut sources: Vec<Bundle>) -> Result<()> {
        let is_half_empty = |last: &mut Bundle| last.iter().all(|row| row.0[LANES / 2..] == [0.0; LANES / 2]);
        let last = sources.pop_if(|last| Arch::new().dispatch(FitsHalf) && is_half_empty(last));
        self.half =
            last.map(|last| Iterates::new(last.into_iter().map(|row| cast::<Lanes, [Half; 2]>(row)[0]).collect()));
        self.whole = sources.into_par_iter().map(Iterates::new).collect();
        Ok(())
    }

    fn advance(&mut self, steps: &[Step]) -> Result<()> {
        self.run::<false>(steps);
        Ok(())
    }

    fn advance_measuring(&mut self, steps: &[Step]) -> Result<Vec<Vec<Overlaps>>> {
        Ok(self.run::<true>(steps))
    }

    fn finish(&mut self) -> Result<Vec<Bundle>> {
        let widened =
            |last: Iterates<Half>| last.current.into_iter().map(|half| cast([half, Half::zeroed()])).collect();
        Ok(self.whole.drain(..).map(|iterates| iterates.current).chain(self.half.take().map(widened)).collect())
    }
}

#[inline(always)]
fn prefetch(_line: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.cast());
    }
}

/// One step for a run of nodes.
struct Task<'a, Row, const MEASURES: bool> {
    blocks: &'a Blocks,
    step: Step,
    first: usize,
    source: &'a [Row],
    current: &'a [Row],
    /// Holds x_(k−1) at first.
    next: &'a mut [Row],
}

impl<Row: Pod, const MEASURES: bool> WithSimd for Task<'_, Row, MEASURES> {
    type Output = [Lanes; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        match self.blocks.width {
            2 => self.run::<S, 2>(simd),
            3 => self.run::<S, 3>(simd),
            6 => self.run::<S, 6>(simd),
            width => unreachable!("no grain has {width} freedoms"),
        }
    }
}

impl<Row: Pod, const MEASURES: bool> Task<'_, Row, MEASURES> {
    /// Plain loops, since a closure would be compiled without the processor's features.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn run<S: Simd, const WIDTH: usize>(self, simd: S) -> [Lanes; 2] {
        let Self { blocks, step, first, source, current, next } = self;
        let registers = size_of::<Row>() / size_of::<S::f32s>();
        let source = source.as_chunks::<WIDTH>().0;
        let current = current.as_chunks::<WIDTH>().0;
        let values = blocks.values.as_chunks::<WIDTH>().0.as_chunks::<WIDTH>().0;
        let mut overlaps = [Lanes::zeroed(); 2];
        for (node, next) in (first..).zip(next.as_chunks_mut::<WIDTH>().0) {
            let range = blocks.starts[node] as usize..blocks.starts[node + 1] as usize;
            let mut products = [Row::zeroed(); WIDTH];
            let products: &mut [S::f32s] = cast_slice_mut(&mut products);
            let row_blocks = blocks.nodes[range.clone()].iter().zip(&values[range.clone()]);
            for (ahead, (&other, block)) in (range.start + BLOCKS_AHEAD..).zip(row_blocks) {
                if let Some(&later) = blocks.nodes.get(ahead) {
                    for line in 0..size_of::<[Row; WIDTH]>().div_ceil(LINE) {
                        prefetch(current.as_ptr().wrapping_add(later as usize).cast::<u8>().wrapping_add(line * LINE));
                    }
                }
                let others: &[S::f32s] = cast_slice(&current[other as usize]);
                for column in 0..WIDTH {
                    for row in 0..WIDTH {
                        let value = simd.splat_f32s(block[column][row]);
                        for register in 0..registers {
                            let product = &mut products[row * registers + register];
                            *product = simd.mul_add_e_f32s(value, others[column * registers + register], *product);
                        }
                    }
                }
            }
            let own: &[S::f32s] = cast_slice(&current[node]);
            let source: &[S::f32s] = cast_slice(&source[node]);
            let next: &mut [S::f32s] = cast_slice_mut(next);
            let sums: &mut [S::f32s] = cast_slice_mut(&mut overlaps);
            for place in 0..WIDTH * registers {
                let mut sum = simd.mul_f32s(simd.splat_f32s(step.product), products[place]);
                if !MEASURES {
                    sum = simd.mul_add_e_f32s(simd.splat_f32s(step.source), source[place], sum);
                }
                sum = simd.mul_add_e_f32s(simd.splat_f32s(step.previous), next[place], sum);
                next[place] = simd.mul_add_e_f32s(simd.splat_f32s(step.current), own[place], sum);
                if MEASURES {
                    let square = place % registers;
                    let product = place % registers + LANES / S::F32_LANES;
                    sums[square] = simd.mul_add_e_f32s(own[place], own[place], sums[square]);
                    sums[product] = simd.mul_add_e_f32s(own[place], next[place], sums[product]);
                }
            }
        }
        overlaps
    }
}
