//! The user's choice between the GPU and the CPU.

use serde::Serialize;

use super::Allocation;
use crate::error::{Error, Result};
use crate::message::{Message, message};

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

/// Where a job runs.
pub(crate) enum Placement {
    /// On the adapter of this name or index, or on the first.
    Gpu(Option<String>),
    /// With why, if that was not asked for.
    Cpu(String),
}

impl Backend {
    /// Places a job of so many grains, and adds any doubt to the warnings.
    ///
    /// `allocate` starts a driver, and one that runs out of memory may end the process. So it is called only for a job
    /// that may take a GPU, and only if `require_driver_fits` passes.
    pub(crate) fn place(
        self,
        adapter: Option<&str>,
        grains: usize,
        require_driver_fits: impl FnOnce() -> Result<()>,
        allocate: impl FnOnce() -> Allocation,
        warnings: &mut Vec<Message>,
    ) -> Result<Placement> {
        let insists = self.insists_on_gpu(adapter);
        if self == Self::Cpu {
            return Ok(Placement::Cpu(String::new()));
        } else if !insists && grains < GPU_FROM_GRAINS {
            return Ok(Placement::Cpu(format!(" (auto: fewer than {GPU_FROM_GRAINS} grains)")));
        }
        match require_driver_fits() {
            Err(refusal) if insists => return Err(refusal),
            Err(refusal) => {
                warnings.push(takeover_warning(&refusal));
                return Ok(Placement::Cpu(IN_PLACE_OF_GPU.into()));
            }
            Ok(()) if adapter.is_some() => return Ok(Placement::Gpu(adapter.map(str::to_owned))),
            Ok(()) => {}
        }
        let Allocation { card, doubt } = allocate();
        warnings.extend(doubt);
        Ok(match card {
            None if !insists => Placement::Cpu(" (auto: no hardware GPU)".into()),
            card => Placement::Gpu(card.map(|index| index.to_string())),
        })
    }
}

pub(crate) const IN_PLACE_OF_GPU: &str = " (auto: in the GPU's place)";

pub(crate) fn takeover_warning(failure: &Error) -> Message {
    message!("the CPU engine takes the job, since the GPU cannot: ", failure.problem().cause())
}
