//! Finds the adapters, once, and chooses one.

use std::sync::LazyLock;

use wgpu::DeviceType;

use crate::error::{Error, Result, bad_input, problem};
use crate::message::{Key, message};

/// The most capable kind first. They keep the process's only instance alive.
static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let descriptor = wgpu::InstanceDescriptor {
        // A debug build would otherwise load the validation layers.
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| rank_and_kind(adapter.get_info().device_type).0);
    adapters
});

fn rank_and_kind(device_type: DeviceType) -> (u8, &'static str) {
    match device_type {
        DeviceType::DiscreteGpu => (0, "discrete"),
        DeviceType::IntegratedGpu => (1, "integrated"),
        DeviceType::VirtualGpu => (2, "virtual"),
        DeviceType::Other => (3, "other"),
        DeviceType::Cpu => (4, "software"),
    }
}

/// An adapter that has been chosen but not opened.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub index: usize,
    pub adapter: &'static wgpu::Adapter,
}

impl Choice {
    pub fn all() -> impl Iterator<Item = Self> {
        ADAPTERS.iter().enumerate().map(|(index, adapter)| Self { index, adapter })
    }

    /// The adapter with that index or that text in its name, or else the most capable.
    pub fn of(wanted: Option<&str>) -> Result<Self> {
        let Some(first) = Self::all().next() else {
            return Err(Error::Device(problem!(
                "no GPU adapter was found",
                message!(
                    "install your card's Vulkan driver (Debian's mesa-vulkan-drivers has a software one), or use ",
                    Key("backend").set_to("cpu")
                )
            )));
        };
        let Some(wanted) = wanted else { return Ok(first) };
        let by_index = wanted.parse().ok().and_then(|index| Self::all().nth(index));
        // A lone digit is an index, though most names contain it too.
        let is_index = wanted.len() == 1 && wanted.parse::<usize>().is_ok();
        let is_named = |choice: &Self| !is_index && choice.name().to_lowercase().contains(&wanted.to_lowercase());
        by_index.or_else(|| Self::all().find(is_named)).ok_or_else(|| {
            let listed: Vec<String> =
                Self::all().map(|choice| format!("{}: {}", choice.index, choice.name())).collect();
            let listed = listed.join("; ");
            bad_input!("no adapter matches {wanted:?}", "give the index or part of the name of one of {listed}")
        })
    }

    pub fn name(&self) -> String {
        self.adapter.get_info().name
    }

    pub fn kind(&self) -> &'static str {
        rank_and_kind(self.adapter.get_info().device_type).1
    }

    pub fn is_hardware(&self) -> bool {
        !matches!(self.adapter.get_info().device_type, DeviceType::Other | DeviceType::Cpu)
    }

    /// Whether its buffers lie in memory of its own, and not in the host's.
    pub fn is_discrete(&self) -> bool {
        self.adapter.get_info().device_type == DeviceType::DiscreteGpu
    }
}
