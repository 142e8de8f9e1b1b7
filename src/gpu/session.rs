//! One run's use of a shared device. Its failures come back as errors, and are its own.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError, mpsc};

use bytemuck::Pod;
use wgpu::{BufferUsages, ErrorFilter};

use super::Choice;
use super::context::{Context, Pipeline};
use crate::error::{Error, Result, problem};
use crate::message::{Key, message};

/// Ends every readback. Metal reports no failed work, so a copy that never ran would otherwise pass for zeros.
const WITNESS: [u8; 4] = *b"read";

/// Running totals of the exchange with a device.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub dispatches: u64,
    pub round_trips: u64,
    /// To the device and from it.
    pub bytes: u64,
}

pub(crate) struct Session {
    context: Arc<Context>,
    pub limits: wgpu::Limits,
    /// Whether it has memory of its own.
    pub is_discrete: bool,
    /// A piece of every shader's source, and what a test puts in its place.
    #[cfg(test)]
    pub damage: Option<[&'static str; 2]>,
    pub traffic: Cell<Traffic>,
    witness: OnceCell<wgpu::Buffer>,
    /// The first, after which every call fails.
    failure: OnceCell<String>,
}

/// A process that exits while the driver still works for it may crash.
impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.read::<u8>(&[]);
    }
}

impl Session {
    pub fn open(choice: Choice) -> Result<Self> {
        Ok(Self::on(Context::shared(choice)?, choice))
    }

    /// On a device of its own.
    #[cfg(test)]
    pub fn private(choice: Choice, limits: wgpu::Limits) -> Result<Self> {
        Ok(Self::on(Context::private(choice, limits)?, choice))
    }

    #[cfg(test)]
    pub fn device(&self) -> wgpu::Device {
        self.context.device.clone()
    }

    fn on(context: Arc<Context>, choice: Choice) -> Self {
        Self {
            limits: context.device.limits(),
            is_discrete: choice.is_discrete(),
            #[cfg(test)]
            damage: None,
            traffic: Cell::default(),
            witness: OnceCell::new(),
            failure: OnceCell::new(),
            context,
        }
    }

    /// The first failure that is known, or else `cause`.
    fn failed(&self, cause: impl ToString) -> Error {
        let cause = self.failure.get_or_init(|| self.context.loss.get().cloned().unwrap_or_else(|| cause.to_string()));
        let cause = cause.trim();
        Error::Device(problem!(
            "the GPU failed: {cause}",
            message!("try again, with fewer grains, or with ", Key("backend").set_to("cpu"))
        ))
    }

    fn check(&self) -> Result<()> {
        self.failure.get().or(self.context.loss.get()).map_or(Ok(()), |cause| Err(self.failed(cause)))
    }

    /// Runs wgpu calls. Error scopes belong to a thread, so what they catch is this session's. Some calls panic on a
    /// lost device.
    fn guarded<T>(&self, calls: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        self.check()?;
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.context.device.push_error_scope(filter));
        let outcome = catch_unwind(AssertUnwindSafe(|| calls(&self.context)));
        for scope in scopes.into_iter().rev() {
            if let Some(error) = pollster::block_on(scope.pop()) {
                self.failed(error);
            }
        }
        if outcome.is_err() {
            self.context.loss.get_or_init(|| "the device was lost".into());
        }
        self.check()?;
        outcome.expect("a panic has made the check fail")
    }

    pub fn count(&self, dispatches: usize, round_trips: u64, bytes: u64) {
        self.traffic.update(|sum| Traffic {
            dispatches: sum.dispatches + dispatches as u64,
            round_trips: sum.round_trips + round_trips,
            bytes: sum.bytes + bytes,
        });
    }

    /// It can be written and read, besides its role.
    pub fn create_buffer(&self, label: &str, size: u64, role: BufferUsages) -> Result<wgpu::Buffer> {
        self.allocate(label, size, role | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    fn allocate(&self, label: &str, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        self.guarded(|context| Ok(context.device.create_buffer(&descriptor)))
    }

    /// Writes from the `first` value of type `T` on.
    pub fn write<T: Pod>(&self, buffer: &wgpu::Buffer, first: usize, values: &[T]) -> Result<()> {
        self.count(0, 0, size_of_val(values) as u64);
        self.guarded(|context| {
            context.queue.write_buffer(buffer, (first * size_of::<T>()) as u64, bytemuck::cast_slice(values));
            Ok(())
        })
    }

    /// Does not wait for the work.
    pub fn submit(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<Option<wgpu::SubmissionIndex>> {
        self.guarded(|context| {
            let mut encoder = context.device.create_command_encoder(&Default::default());
            encode(&mut encoder);
            Ok(context.queue.submit([encoder.finish()]))
        })
    }

    fn witness(&self) -> Result<&wgpu::Buffer> {
        if let Some(witness) = self.witness.get() {
            return Ok(witness);
        }
        let witness = self.create_buffer("witness", WITNESS.len() as u64, BufferUsages::empty())?;
        self.write(&witness, 0, &WITNESS)?;
        Ok(self.witness.get_or_init(|| witness))
    }

    /// Waits for this session's work, then returns the byte ranges of the buffers, one after another.
    pub fn read<T: Pod>(&self, parts: &[(&wgpu::Buffer, Range<usize>)]) -> Result<Vec<T>> {
        let parts = [parts, &[(self.witness()?, 0..WITNESS.len())]].concat();
        let size = parts.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        let staging = self.allocate("readback", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        self.count(0, 1, size);
        let submission = self.submit(|encoder| {
            let mut offset = 0;
            for (buffer, bytes) in parts {
                encoder.copy_buffer_to_buffer(buffer, bytes.start as u64, &staging, offset, bytes.len() as u64);
                offset += bytes.len() as u64;
            }
        })?;
        self.guarded(|context| {
            let (sender, receiver) = mpsc::channel();
            staging.map_async(wgpu::MapMode::Read, .., move |outcome| drop(sender.send(outcome)));
            let own_work = wgpu::PollType::Wait { submission_index: submission, timeout: None };
            context.device.poll(own_work).map_err(|error| self.failed(error))?;
            self.check()?;
            // Another thread's poll may have taken the callback, and not yet called it.
            receiver.recv().map_err(|error| self.failed(error))?.map_err(|error| self.failed(error))?;
            let bytes = staging.get_mapped_range(..).map_err(|error| self.failed(error))?;
            let content = bytes.strip_suffix(&WITNESS).ok_or_else(|| self.failed("it dropped its work"))?;
            Ok(bytemuck::pod_collect_to_vec(content))
        })
    }

    /// Compiles a shader, unless some run of this process has.
    pub fn pipeline(&self, entry: &'static str, source: String) -> Result<Arc<Pipeline>> {
        #[cfg(test)]
        let source = self.damage.map_or_else(|| source.clone(), |[sound, broken]| source.replace(sound, broken));
        let mut pipelines = self.context.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (entry, source);
        if let Some(pipeline) = pipelines.get(&key) {
            return Ok(pipeline.clone());
        }
        let compiled = self.guarded(|context| context.compile(entry, &key.1).map_err(|error| self.failed(error)))?;
        Ok(pipelines.entry(key).or_insert(compiled.into()).clone())
    }

    /// Gives each of a shader's bindings the buffer of its name.
    pub fn bind<'a>(
        &self,
        pipeline: &Pipeline,
        buffer_named: impl Fn(&str) -> wgpu::BufferBinding<'a>,
    ) -> Result<wgpu::BindGroup> {
        let entry = |(binding, name): &(u32, String)| wgpu::BindGroupEntry {
            binding: *binding,
            resource: wgpu::BindingResource::Buffer(buffer_named(name)),
        };
        let entries: Vec<wgpu::BindGroupEntry> = pipeline.bindings.iter().map(entry).collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &pipeline.layout, entries: &entries };
        self.guarded(|context| Ok(context.device.create_bind_group(&descriptor)))
    }
}
