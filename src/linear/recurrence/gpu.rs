//! The recurrence in compute shaders.

use std::num::NonZeroU64;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use wgpu::{BindGroup, Buffer, BufferUsages};

use super::{Blocks, Bundle, LANES, Lanes, Overlaps, Recurrence, Step};
use crate::error::{Error, Result, problem};
use crate::gpu::{ARGUMENTS, Pipeline, Session};
use crate::message::{Key, message};

const GROUP: usize = 256;
const NODES_PER_GROUP: usize = GROUP / 4;
/// The workgroups that add up the overlaps of a step.
const SHARES: usize = 8;
const MOST_STEPS: usize = 64;
/// The entries of the matrix that one submission may go through, which keeps it far below any display's watchdog.
const ENTRIES_PER_SUBMISSION: usize = 1 << 28;

/// As long as the coarsest alignment of a dynamic offset.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    step: Step,
    place: u32,
    padding: [u32; 59],
}

/// The entry point and the source of the plain step, the measuring step and the sum.
pub(in crate::linear) fn shaders(width: usize) -> [(&'static str, String); 3] {
    let constants = format!("const WIDTH = {width}u;\nconst GROUP = {GROUP}u;\nconst SHARES = {SHARES}u;\n");
    let step = |measures: bool| {
        let code = include_str!("../../../shaders/recurrence/step.wgsl");
        ("take_step", format!("{constants}const MEASURES = {measures};\n{code}"))
    };
    [
        step(false),
        step(true),
        ("sum_overlaps", constants.clone() + include_str!("../../../shaders/recurrence/sum.wgsl")),
    ]
}

pub(in crate::linear) struct OnGpu {
    session: Session,
    pipelines: Vec<Arc<Pipeline>>,
    /// Those that all bundles share, by their names in the shaders.
    buffers: Vec<(&'static str, Buffer)>,
    rows: usize,
    groups: [u32; 2],
    batch: usize,
    /// They are kept for the next start. The first `used` are in use.
    iterates: Vec<Iterates>,
    used: usize,
    /// Which of a bundle's two vectors is the current one.
    parity: usize,
}

struct Iterates {
    source: Buffer,
    vectors: [Buffer; 2],
    /// For each pipeline and parity.
    bindings: Vec<[BindGroup; 2]>,
}

fn storage(session: &Session, name: &str, bytes: usize) -> Result<Buffer> {
    let most = session.limits.max_storage_buffer_binding_size.min(session.limits.max_buffer_size);
    if bytes as u64 > most {
        let [wanted, most] = [bytes as u64, most].map(|bytes| bytes.div_ceil(1_000_000));
        return Err(Error::Device(problem!(
            "the solver needs a buffer of {wanted} MB, but this adapter allows {most} MB",
            message!("use ", Key("backend").set_to("cpu"))
        )));
    }
    session.create_buffer(name, bytes as u64, BufferUsages::STORAGE)
}

impl OnGpu {
    pub fn new(session: Session, blocks: &Blocks) -> Result<Self> {
        let nodes = blocks.starts.len() - 1;
        let wanted = nodes.div_ceil(NODES_PER_GROUP) as u32;
        let layers = wanted.div_ceil(session.limits.max_compute_workgroups_per_dimension);
        let groups = [wanted.div_ceil(layers), layers];
        let arguments = (MOST_STEPS * size_of::<Arguments>()) as u64;
        let mut buffers = vec![(ARGUMENTS, session.create_buffer(ARGUMENTS, arguments, BufferUsages::UNIFORM)?)];
        let Blocks { width, starts, nodes: others, values } = blocks;
        for (name, words) in [("starts", &starts[..]), ("nodes", others), ("values", bytemuck::cast_slice(values))] {
            let buffer = storage(&session, name, size_of_val(words))?;
            session.write(&buffer, 0, words)?;
            buffers.push((name, buffer));
        }
        for (name, count) in [("partial_sums", (groups[0] * groups[1]) as usize), ("overlaps", MOST_STEPS * SHARES)] {
            buffers.push((name, storage(&session, name, count * size_of::<[Lanes; 2]>())?));
        }
        let pipelines = shaders(*width).into_iter().map(|(entry, source)| session.pipeline(entry, source));
        let pipelines = pipelines.collect::<Result<_>>()?;
        let batch = (ENTRIES_PER_SUBMISSION / values.len()).clamp(1, MOST_STEPS);
        let rows = nodes * width;
        Ok(Self { session, pipelines, buffers, rows, groups, batch, iterates: Vec::new(), used: 0, parity: 0 })
    }

    fn buffer(&self, name: &str) -> &Buffer {
        &self.buffers.iter().find(|buffer| buffer.0 == name).expect("the shaders name no other buffer").1
    }

    fn new_iterates(&self) -> Result<Iterates> {
        let vector = || storage(&self.session, "bundle", self.rows * size_of::<Lanes>());
        let source = vector()?;
        let vectors = [vector()?, vector()?];
        let bind = |pipeline: &Pipeline, parity: usize| {
            self.session.bind(pipeline, |name| match name {
                ARGUMENTS => wgpu::BufferBinding {
                    size: NonZeroU64::new(size_of::<Arguments>() as u64),
                    ..self.buffer(name).as_entire_buffer_binding()
                },
                "source" => source.as_entire_buffer_binding(),
                "current" => vectors[parity].as_entire_buffer_binding(),
                "next" => vectors[1 - parity].as_entire_buffer_binding(),
                _ => self.buffer(name).as_entire_buffer_binding(),
            })
        };
        let bindings = self.pipelines.iter().map(|pipeline| Ok([bind(pipeline, 0)?, bind(pipeline, 1)?]));
        Ok(Iterates { bindings: bindings.collect::<Result<_>>()?, source, vectors })
    }

    fn run(&mut self, steps: &[Step], measures: bool) -> Result<Vec<Vec<Overlaps>>> {
        let mut overlaps = vec![Vec::new(); self.used];
        let stages: &[(usize, [u32; 2])] =
            if measures { &[(1, self.groups), (2, [SHARES as u32, 1])] } else { &[(0, self.groups)] };
        for batch in steps.chunks(self.batch) {
            let arguments: Vec<Arguments> =
                batch.iter().zip(0..).map(|(&step, place)| Arguments { step, place, padding: [0; 59] }).collect();
            self.session.write(self.buffer(ARGUMENTS), 0, &arguments)?;
            for (iterates, overlaps) in self.iterates.iter().zip(&mut overlaps) {
                self.session.submit(|encoder| {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    for (place, &(stage, [x, y])) in
                        (0..batch.len()).flat_map(|place| std::iter::repeat(place).zip(stages))
                    {
                        let offset = (place * size_of::<Arguments>()) as u32;
                        pass.set_pipeline(&self.pipelines[stage].pipeline);
                        pass.set_bind_group(0, &iterates.bindings[stage][(self.parity + place) % 2], &[offset]);
                        pass.dispatch_workgroups(x, y, 1);
                    }
                })?;
                if measures {
                    overlaps.extend(self.read_overlaps(batch.len())?);
                }
            }
            self.parity = (self.parity + batch.len()) % 2;
        }
        Ok(overlaps)
    }

    fn read_overlaps(&self, steps: usize) -> Result<Vec<Overlaps>> {
        type Shares = [[[f32; LANES]; 2]; SHARES];
        let all: Vec<Shares> = self.session.read(&[(self.buffer("overlaps"), 0..steps * size_of::<Shares>())])?;
        let total = |shares: &Shares| {
            [0, 1].map(|kind| std::array::from_fn(|lane| shares.iter().map(|it| f64::from(it[kind][lane])).sum()))
        };
        Ok(all.iter().map(total).collect())
    }
}

impl Recurrence for OnGpu {
    fn start(&mut self, sources: Vec<Bundle>) -> Result<()> {
        while self.iterates.len() < sources.len() {
            self.iterates.push(self.new_iterates()?);
        }
        self.used = sources.len();
        self.parity = 0;
        for (Iterates { source, vectors, .. }, bundle) in self.iterates.iter().zip(sources) {
            self.session.write(source, 0, &bundle)?;
            self.session.submit(|encoder| {
                encoder.copy_buffer_to_buffer(source, 0, &vectors[0], 0, source.size());
                encoder.clear_buffer(&vectors[1], 0, None);
            })?;
        }
        Ok(())
    }

    fn advance(&mut self, steps: &[Step]) -> Result<()> {
        self.run(steps, false).map(drop)
    }

    fn advance_measuring(&mut self, steps: &[Step]) -> Result<Vec<Vec<Overlaps>>> {
        self.run(steps, true)
    }

    fn finish(&mut self) -> Result<Vec<Bundle>> {
        let read = |it: &Iterates| self.session.read(&[(&it.vectors[self.parity], 0..self.rows * size_of::<Lanes>())]);
        self.iterates[..self.used].iter().map(read).collect()
    }
}
