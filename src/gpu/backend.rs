//! The user's choice between the GPU and the CPU.

use serde::Serialize;

use crate::error::Error;

/// `auto` leaves smaller jobs to the CPU engine. A fast card pays from about 5,000 grains; this allows for slow ones.
pub(crate) const GPU_FROM_GRAINS: usize = 20_000;
/// The address space of a driver with its compiler, which is mostly untouched.
pub(crate) const DRIVER_MAPPING: f64 = 400e6;
/// What a driver and its compiled shaders do touch.
pub(crate) const DRIVER_BYTES: f64 = 150e6;

/// Which engine moves the grains, or multiplies by H.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU for 20,000 grains or more, if there is one; otherwise the CPU, which also takes over, with a
    /// warning, from a GPU that fails or cannot hold the job.
    #[default]
    Auto,
    /// The GPU engine, on a software adapter if need be. It never falls back to the CPU engine.
    Gpu,
    /// The SIMD, threaded CPU engine.
    Cpu,
}

crate::support::names::named!(Backend, "back end", Auto = "auto", Gpu = "gpu", Cpu = "cpu");

impl Backend {
    /// Whether a job gets the GPU engine whatever its size. Naming an adapter implies it.
    pub(crate) fn insists_on_gpu(self, adapter: Option<&str>) -> bool {
        self == Self::Gpu || (self == Self::Auto && adapter.is_some())
    }
}

pub(crate) fn takeover_warning(failure: &Error) -> String {
    let failure = failure.to_string();
    // What follows the last semicolon is a mend, which is no longer needed.
    let cause = failure.rsplit_once("; ").map_or(&*failure, |(cause, _)| cause);
    format!("the CPU engine takes the job, since the GPU cannot: {cause}")
}
