//! The device of an adapter and its compiled shaders, which all runs of a process share.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wgpu::naga;

use super::Choice;
use crate::error::{Error, Result, problem};
use crate::message::{Key, message};

/// The name of the uniform that differs for each dispatch, by a dynamic offset.
pub(crate) const ARGUMENTS: &str = "arguments";

const COHERENT: wgpu::Features = wgpu::Features::MEMORY_DECORATION_COHERENT;

/// By the adapter's index. Its lock also keeps two devices from being made at once.
static CONTEXTS: Mutex<BTreeMap<usize, Arc<Context>>> = Mutex::new(BTreeMap::new());

pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Why the device can serve no one any more.
    pub loss: Arc<OnceLock<String>>,
    /// By entry point and source. The lock is held while one compiles, which some drivers cannot do side by side.
    pub pipelines: Mutex<HashMap<(&'static str, String), Arc<Pipeline>>>,
}

pub(crate) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// The buffers that the shader declares, by binding and name.
    pub bindings: Vec<(u32, String)>,
}

impl Context {
    /// The adapter's context. One whose device was lost is replaced.
    pub fn shared(choice: Choice) -> Result<Arc<Self>> {
        let mut contexts = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = contexts.get(&choice.index).filter(|context| context.loss.get().is_none()) {
            return Ok(context.clone());
        }
        let context = Arc::new(Self::open(choice, choice.adapter.limits())?);
        contexts.insert(choice.index, context.clone());
        Ok(context)
    }

    /// One that a test may starve or destroy.
    #[cfg(test)]
    pub fn private(choice: Choice, limits: wgpu::Limits) -> Result<Arc<Self>> {
        let _one_at_a_time = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
        Self::open(choice, limits).map(Arc::new)
    }

    fn open(choice: Choice, limits: wgpu::Limits) -> Result<Self> {
        // Metal and DX12 are coherent within a workgroup anyway.
        let is_vulkan = choice.adapter.get_info().backend == wgpu::Backend::Vulkan;
        let required_features = if is_vulkan { choice.adapter.features() & COHERENT } else { wgpu::Features::empty() };
        let descriptor = wgpu::DeviceDescriptor { required_limits: limits, required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(choice.adapter.request_device(&descriptor)).map_err(|error| {
            Error::Device(problem!(
                format!("cannot open {}: {error}", choice.name()),
                message!("choose another adapter or ", Key("backend").set_to("cpu"))
            ))
        })?;
        let loss = Arc::new(OnceLock::new());
        // Sessions catch their own errors, so one that arrives here is nobody's, and the device's state is unknown.
        let on_error = loss.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| error.to_string());
        }));
        let on_loss = loss.clone();
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| format!("the device was lost. {message}"));
        });
        Ok(Self { device, queue, loss, pipelines: Mutex::default() })
    }

    /// With the marks that this device needs on buffers through which threads pass values to each other.
    pub fn marked(&self, source: &str) -> String {
        source.replace("/* @coherent */", if self.device.features().contains(COHERENT) { "@coherent" } else { "" })
    }

    /// The error is the parser's complaint.
    pub fn compile(&self, entry: &str, source: &str) -> std::result::Result<Pipeline, String> {
        let label = Some(entry);
        let source = &*self.marked(source);
        // The layout is read off the shader, so the two cannot disagree.
        let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
        let mut entries = Vec::new();
        let mut bindings = Vec::new();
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
                    has_dynamic_offset: name == ARGUMENTS,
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_a_vulkan_gpu_the_clusters_are_coherent() {
        let choice = Choice::of(None).unwrap();
        let source = Context::shared(choice).unwrap().marked(include_str!("../../shaders/step/multilevel.wgsl"));
        let declaration = source.lines().find(|line| line.contains("> clusters:")).unwrap();
        assert_eq!(declaration.starts_with("@coherent"), choice.adapter.get_info().backend == wgpu::Backend::Vulkan);
    }
}
