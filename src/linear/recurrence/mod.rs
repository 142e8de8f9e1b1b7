//! Three-term recurrences of a block-sparse matrix, in f32 and on many vectors at once.
//!
//! This is all that the iterative solvers ask of the CPU or the GPU. Whatever must be exact stays in f64 on the host.

mod cpu;
pub(super) mod gpu;
pub(crate) mod trial;

use bytemuck::{Pod, Zeroable};

use super::SparseMatrix;
use crate::error::Result;
use crate::gpu::Choice;

/// The vectors of a *bundle*, which go through the matrix together.
pub(crate) const LANES: usize = 16;

/// One row of a bundle, which fills a cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

pub(crate) type Bundle = Vec<Lanes>;

/// The factors of A x_k, x_k, x_(k−1) and x_1 in x_(k+1).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Step {
    pub product: f32,
    pub current: f32,
    pub previous: f32,
    pub source: f32,
}

/// x_k · x_k and x_k · x_(k+1), for each lane.
pub(crate) type Overlaps = [[f64; LANES]; 2];

pub(crate) trait Recurrence {
    /// Sets x_0 = 0 and x_1 to these.
    fn start(&mut self, sources: Vec<Bundle>) -> Result<()>;

    fn advance(&mut self, steps: &[Step]) -> Result<()>;

    /// For steps without a source. Gives the overlaps of each bundle at each step.
    fn advance_measuring(&mut self, steps: &[Step]) -> Result<Vec<Vec<Overlaps>>>;

    /// The latest x.
    fn finish(&mut self) -> Result<Vec<Bundle>>;
}

/// Where the products run.
#[derive(Clone, Copy)]
pub(crate) enum Processor {
    Cpu,
    Gpu(Choice),
}

impl Processor {
    /// The recurrence of S A S, for a diagonal S. A is made of blocks of order 2, 3 or 6.
    pub fn load(self, matrix: &SparseMatrix, width: usize, scales: &[f64]) -> Result<Box<dyn Recurrence>> {
        let blocks = Blocks::new(matrix, width, scales);
        Ok(match self {
            Self::Cpu => Box::new(cpu::OnCpu::new(blocks)),
            Self::Gpu(choice) => Box::new(gpu::OnGpu::new(crate::gpu::Session::open(choice)?, &blocks)?),
        })
    }

    /// What a recurrence on so many vectors takes of the host's memory.
    pub fn bytes(self, matrix: &SparseMatrix, vectors: usize) -> f64 {
        let copies = match self {
            Self::Cpu => 1.0,
            Self::Gpu(choice) if choice.is_discrete() => 2.0,
            Self::Gpu(_) => 3.0,
        };
        copies * (5 * matrix.values().len() + 3 * size_of::<Lanes>() * matrix.size() * vectors.div_ceil(LANES)) as f64
    }
}

/// Compressed rows of square blocks.
pub(super) struct Blocks {
    width: usize,
    starts: Vec<u32>,
    nodes: Vec<u32>,
    /// Each block column by column.
    values: Vec<f32>,
}

impl Blocks {
    pub(super) fn new(matrix: &SparseMatrix, width: usize, scales: &[f64]) -> Self {
        let entries = matrix.values().len();
        let mut starts = vec![0];
        let mut nodes = Vec::with_capacity(entries / (width * width));
        let mut values = Vec::with_capacity(entries);
        for node in 0..matrix.size() / width {
            let rows = &matrix.starts()[node * width..][..width];
            for (block, other) in matrix.linked_nodes(node, width).enumerate() {
                nodes.push(other as u32);
                for column in 0..width {
                    let offset = block * width + column;
                    let scale = scales[other * width + column];
                    let entry = |(start, own): (&usize, &f64)| (matrix.values()[start + offset] * own * scale) as f32;
                    values.extend(rows.iter().zip(&scales[node * width..]).map(entry));
                }
            }
            starts.push(nodes.len() as u32);
        }
        Self { width, starts, nodes, values }
    }
}
