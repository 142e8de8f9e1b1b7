//! Lists the adapters and chooses one.

use serde::Serialize;
use wgpu::DeviceType;

use super::buffers::most_grains;
use crate::error::{Error, Result, bad_input};

/// A device on which the GPU engine can run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// Its place in the list, by which `adapter` can choose it.
    pub index: usize,
    /// Its name, any part of which can choose it too.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: &'static str,
    /// `vulkan`, `metal` or `dx12`.
    pub api: &'static str,
    /// The driver and its version.
    pub driver: String,
    /// About how many discs its buffer limits admit; its memory may hold fewer.
    pub most_grains_2d: usize,
    /// The same for spheres.
    pub most_grains_3d: usize,
}

/// Every adapter that wgpu finds, the most capable kind first.
///
/// ```
/// for adapter in grainpack::adapters() {
///     println!("{}: {}", adapter.index, adapter.name);
/// }
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn adapters() -> Vec<Adapter> {
    let describe = |(index, adapter): (usize, &wgpu::Adapter)| {
        let (info, limits) = (adapter.get_info(), adapter.limits());
        Adapter {
            index,
            kind: kind(info.device_type).1,
            name: info.name,
            api: info.backend.to_str(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            most_grains_2d: most_grains(&limits, 2),
            most_grains_3d: most_grains(&limits, 3),
        }
    };
    ranked().iter().enumerate().map(describe).collect()
}

/// The rank and the name of a kind of device.
fn kind(device_type: DeviceType) -> (u8, &'static str) {
    match device_type {
        DeviceType::DiscreteGpu => (0, "discrete"),
        DeviceType::IntegratedGpu => (1, "integrated"),
        DeviceType::VirtualGpu => (2, "virtual"),
        DeviceType::Other => (3, "other"),
        DeviceType::Cpu => (4, "software"),
    }
}

fn ranked() -> Vec<wgpu::Adapter> {
    let descriptor = wgpu::InstanceDescriptor {
        // A debug build would otherwise load the validation layers.
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| kind(adapter.get_info().device_type).0);
    adapters
}

pub(super) fn is_hardware(adapter: &wgpu::Adapter) -> bool {
    kind(adapter.get_info().device_type).0 < kind(DeviceType::Other).0
}

/// The adapter with that index or that text in its name, or else the most capable.
pub(super) fn choose(wanted: Option<&str>) -> Result<wgpu::Adapter> {
    let mut adapters = ranked();
    if adapters.is_empty() {
        return Err(Error::Device(
            "no GPU adapter was found; install your card's Vulkan driver (Debian's mesa-vulkan-drivers has a \
             software one), or use `--backend cpu`"
                .into(),
        ));
    }
    let Some(wanted) = wanted else { return Ok(adapters.swap_remove(0)) };
    let names: Vec<String> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
    let by_index = wanted.parse().ok().filter(|&index: &usize| index < names.len());
    // A lone digit is an index, though most names contain it too.
    let is_index = wanted.len() == 1 && wanted.parse::<usize>().is_ok();
    let by_name = || names.iter().position(|name| !is_index && name.to_lowercase().contains(&wanted.to_lowercase()));
    by_index.or_else(by_name).map(|index| adapters.swap_remove(index)).ok_or_else(|| {
        let listed: Vec<String> = names.iter().enumerate().map(|(index, name)| format!("{index}: {name}")).collect();
        bad_input!("no adapter matches {wanted:?}; give the index or part of the name of one of {}", listed.join("; "))
    })
}
