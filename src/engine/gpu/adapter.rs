//! Lists the adapters, with the grains that each can hold.

use serde::Serialize;

use super::buffers::most_grains;
use crate::gpu::Choice;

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
    let describe = |choice: Choice| {
        let info = choice.adapter.get_info();
        let limits = choice.adapter.limits();
        Adapter {
            index: choice.index,
            kind: choice.kind(),
            name: info.name,
            api: info.backend.to_str(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            most_grains_2d: most_grains(&limits, 2),
            most_grains_3d: most_grains(&limits, 3),
        }
    };
    Choice::all().map(describe).collect()
}
