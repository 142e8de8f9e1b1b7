//! A wgpu device whose failures come back as errors, with the compiled stages.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, mpsc};

use bytemuck::Pod;
use wgpu::naga;

use super::layout::Arguments;
use super::shaders::{Stage, Variant};
use crate::engine::Traffic;
use crate::error::{Error, Result};

/// Ends every readback. Metal reports no failed work, so a copy that never ran would otherwise pass for zeros.
const WITNESS: [u8; 4] = *b"read";

pub(super) struct Device {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    /// Grain-steps that take well under the tenth of a second that a desktop's watchdog allows.
    pub work_per_submission: u64,
    pub traffic: Cell<Traffic>,
    witness: wgpu::Buffer,
    failure: Arc<OnceLock<String>>,
    pipelines: HashMap<(Variant, Stage), Pipeline>,
}

pub(super) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// The buffers that the shader declares, by binding and name.
    pub bindings: Vec<(u32, String)>,
}

impl Device {
    pub fn open(adapter: &wgpu::Adapter, limits: wgpu::Limits) -> Result<Self> {
        let info = adapter.get_info();
        let descriptor = wgpu::DeviceDescriptor { required_limits: limits.clone(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
            Error::Device(format!("cannot open {}: {error}; choose another adapter or `--backend cpu`", info.name))
        })?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| error.to_string());
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| format!("the device was lost. {message}"));
        });
        let work_per_submission = if info.device_type == wgpu::DeviceType::DiscreteGpu { 1 << 25 } else { 1 << 22 };
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let witness =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false });
        queue.write_buffer(&witness, 0, &WITNESS);
        Ok(Self {
            device,
            queue,
            limits,
            work_per_submission,
            traffic: Cell::default(),
            witness,
            failure,
            pipelines: HashMap::new(),
        })
    }

    /// The first failure that wgpu has reported, or else `cause`.
    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.failure.get_or_init(|| cause.to_string()).trim();
        Error::Device(format!("the GPU failed: {cause}; try again, with fewer grains, or with `--backend cpu`"))
    }

    pub fn count(&self, dispatches: usize, round_trips: u64, bytes: u64) {
        self.traffic.update(|sum| Traffic {
            dispatches: sum.dispatches + dispatches as u64,
            round_trips: sum.round_trips + round_trips,
            bytes: sum.bytes + bytes,
        });
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(self.failed(cause)))
    }

    /// Runs wgpu calls, some of which panic on a lost device.
    fn guarded<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        catch_unwind(AssertUnwindSafe(calls)).unwrap_or_else(|_| Err(self.failed("the device was lost")))
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder) -> Result<()> {
        self.guarded(|| {
            self.queue.submit([encoder.finish()]);
            Ok(())
        })
    }

    pub fn write<T: Pod>(&self, buffer: &wgpu::Buffer, first: usize, values: &[T]) {
        self.count(0, 0, size_of_val(values) as u64);
        self.queue.write_buffer(buffer, (first * size_of::<T>()) as u64, bytemuck::cast_slice(values));
    }

    /// Waits for all submitted work, then returns the byte ranges of the buffers, one after another.
    pub fn read<T: Pod>(&self, parts: &[(&wgpu::Buffer, std::ops::Range<usize>)]) -> Result<Vec<T>> {
        let parts = [parts, &[(&self.witness, 0..WITNESS.len())]].concat();
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("readback"),
            size: parts.iter().map(|(_, bytes)| bytes.len() as u64).sum(),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut offset = 0;
        for (buffer, bytes) in parts {
            encoder.copy_buffer_to_buffer(buffer, bytes.start as u64, &staging, offset, bytes.len() as u64);
            offset += bytes.len() as u64;
        }
        self.count(0, 1, offset);
        self.submit(encoder)?;
        self.guarded(|| {
            let (sender, receiver) = mpsc::channel();
            staging.map_async(wgpu::MapMode::Read, .., move |outcome| drop(sender.send(outcome)));
            self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(|error| self.failed(error))?;
            self.check()?;
            receiver.try_recv().map_err(|error| self.failed(error))?.map_err(|error| self.failed(error))?;
            let bytes = staging.get_mapped_range(..).map_err(|error| self.failed(error))?;
            let content = bytes.strip_suffix(&WITNESS).ok_or_else(|| self.failed("it dropped its work"))?;
            Ok(bytemuck::pod_collect_to_vec(content))
        })
    }

    /// Compiles a stage when it is first wanted, since no run uses all.
    pub fn pipeline(&mut self, variant: Variant, stage: Stage) -> Result<&Pipeline> {
        if !self.pipelines.contains_key(&(variant, stage)) {
            let pipeline = self.compile(stage, stage.source(variant))?;
            self.check()?;
            self.pipelines.insert((variant, stage), pipeline);
        }
        Ok(&self.pipelines[&(variant, stage)])
    }

    fn compile(&self, stage: Stage, source: String) -> Result<Pipeline> {
        let label = Some(stage.entry());
        // The layout is read off the shader, so the two cannot disagree.
        let module =
            naga::front::wgsl::parse_str(&source).map_err(|error| self.failed(error.emit_to_string(&source)))?;
        let (mut entries, mut bindings) = (Vec::new(), Vec::new());
        for (_, variable) in module.global_variables.iter() {
            let (Some(binding), Some(name)) = (&variable.binding, &variable.name) else { continue };
            let kind = match variable.space {
                naga::AddressSpace::Storage { access } => {
                    wgpu::BufferBindingType::Storage { read_only: !access.contains(naga::StorageAccess::STORE) }
                }
                _ => wgpu::BufferBindingType::Uniform,
            };
            entries.push(wgpu::BindGroupLayoutEntry {
                binding: binding.binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: kind,
                    has_dynamic_offset: name == "arguments",
                    min_binding_size: None,
                },
                count: None,
            });
            bindings.push((binding.binding, name.clone()));
        }
        let device = &self.device;
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 0,
            })),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: label,
            // Every stage writes its workgroup memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Ok(Pipeline { pipeline, layout, bindings })
    }

    /// The bytes from one [`Arguments`] to the next.
    pub fn arguments_stride(&self) -> usize {
        size_of::<Arguments>().next_multiple_of(self.limits.min_uniform_buffer_offset_alignment as usize)
    }
}
