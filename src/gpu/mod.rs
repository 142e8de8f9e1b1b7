//! The GPU runtime, which knows nothing of grains.
//!
//! A process has one wgpu instance, and one [`Context`](context::Context) for each adapter in use: drivers and Vulkan's
//! loader crash when instances or devices are made and destroyed side by side. Each run works through a [`Session`] of
//! its own on that context.

mod adapter;
mod allocation;
mod backend;
mod bandwidth;
mod context;
mod session;
#[cfg(test)]
mod tests;

pub(crate) use self::adapter::Choice;
pub(crate) use self::allocation::Allocation;
pub use self::backend::Backend;
pub(crate) use self::backend::{
    DRIVER_BYTES, DRIVER_MAPPING, GPU_FROM_GRAINS, IN_PLACE_OF_GPU, Placement, takeover_warning,
};
pub(crate) use self::context::{ARGUMENTS, Pipeline};
pub(crate) use self::session::{Session, Traffic};
