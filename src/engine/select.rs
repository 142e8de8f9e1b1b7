//! Chooses the engine for a job, and refuses a job that cannot fit.

use crate::engine::Stepper;
use crate::engine::cpu::{self, Simd};
use crate::engine::gpu;
use crate::error::{Error, Result};
use crate::gpu::{
    Allocation, Backend, Choice, DRIVER_BYTES, DRIVER_MAPPING, IN_PLACE_OF_GPU, Placement, takeover_warning,
};
use crate::message::Message;
use crate::support::memory;
use crate::support::threads::{Pool, thread_count};

/// The address space of a thread, which is mostly untouched.
const THREAD_MAPPING: f64 = 4e6;

#[derive(Clone)]
pub(crate) struct EngineRequest {
    pub backend: Backend,
    pub adapter: Option<String>,
    pub threads: Option<usize>,
    pub grains: usize,
    pub dim: usize,
    pub friction: bool,
}

pub(crate) struct Opened {
    pub stepper: Stepper,
    /// For the CPU engine, and for the host's share of the work beside the GPU engine.
    pub pool: Pool,
    /// Never `Auto`.
    pub backend: Backend,
    /// The name of the GPU engine's.
    pub adapter: Option<String>,
    /// Which engine runs, on what, and why.
    pub description: String,
    pub warnings: Vec<Message>,
}

/// The peak of a run on the host, with its certificate and its file.
pub(crate) fn run_bytes(grains: usize, dim: usize, friction: bool) -> f64 {
    let arrays = grains as f64 * [[500.0, 750.0], [1000.0, 1500.0]][dim - 2][usize::from(friction)];
    // The allocator keeps freed arrays unless they are large.
    arrays + (arrays / 3.0).min(100e6)
}

/// What the GPU engine adds to that, if its buffers lie in the host's memory.
pub(crate) fn gpu_host_bytes(grains: usize, dim: usize, friction: bool) -> f64 {
    DRIVER_BYTES + gpu::expected_bytes(grains, dim, friction)
}

pub(crate) fn require_memory(grains: usize, dim: usize, friction: bool) -> Result<()> {
    require_run_fits(grains, run_bytes(grains, dim, friction), 0.0)
}

fn require_run_fits(grains: usize, bytes: f64, mapped: f64) -> Result<()> {
    memory::require_mapping(bytes, mapped, &format!("a run of {grains} grains"), |share| {
        format!("use at most {:.0} grains", (share * grains as f64).floor()).into()
    })
}

impl EngineRequest {
    pub fn insists_on_gpu(&self) -> bool {
        self.backend.insists_on_gpu(self.adapter.as_deref())
    }

    pub fn open(&self) -> Result<Opened> {
        self.open_with(Allocation::of_this_process)
    }

    fn open_with(&self, allocate: impl FnOnce() -> Allocation) -> Result<Opened> {
        let mut warnings = Vec::new();
        let driver_fits = || self.require_fits(DRIVER_BYTES, DRIVER_MAPPING);
        let placement =
            self.backend.place(self.adapter.as_deref(), self.grains, driver_fits, allocate, &mut warnings)?;
        let mut opened = match placement {
            Placement::Cpu(reason) => self.open_cpu(&reason),
            Placement::Gpu(card) if self.insists_on_gpu() => self.open_gpu(card.as_deref()),
            Placement::Gpu(card) => self.open_gpu(card.as_deref()).or_else(|failure| self.open_cpu_after(&failure)),
        }?;
        opened.warnings.splice(0..0, warnings);
        Ok(opened)
    }

    fn require_fits(&self, further_bytes: f64, mapped: f64) -> Result<()> {
        let bytes = run_bytes(self.grains, self.dim, self.friction) + further_bytes;
        require_run_fits(self.grains, bytes, mapped + THREAD_MAPPING * thread_count(self.threads)? as f64)
    }

    pub fn open_cpu_after(&self, failure: &Error) -> Result<Opened> {
        let warnings = vec![takeover_warning(failure)];
        self.open_cpu(IN_PLACE_OF_GPU).map(|opened| Opened { warnings, ..opened })
    }

    fn open_cpu(&self, reason: &str) -> Result<Opened> {
        self.require_fits(0.0, 0.0)?;
        let threads = thread_count(self.threads)?;
        let simd = Simd::chosen()?;
        let plural = if threads == 1 { "" } else { "s" };
        Ok(Opened {
            stepper: Stepper::new(cpu::engine(simd, self.dim)),
            pool: Pool::new(threads)?,
            backend: Backend::Cpu,
            adapter: None,
            description: format!("CPU engine, {}, {threads} thread{plural}{reason}", simd.name()),
            warnings: Vec::new(),
        })
    }

    fn open_gpu(&self, adapter: Option<&str>) -> Result<Opened> {
        let Self { grains, dim, friction, .. } = self;
        let choice = Choice::of(adapter)?;
        let engine = gpu::engine(choice, *grains, *dim)?;
        let further = if choice.is_discrete() { DRIVER_BYTES } else { gpu_host_bytes(*grains, *dim, *friction) };
        self.require_fits(further, 0.0)?;
        let software = if choice.is_hardware() { "" } else { ", a software adapter" };
        Ok(Opened {
            stepper: Stepper::new(engine),
            pool: Pool::new(thread_count(self.threads)?)?,
            backend: Backend::Gpu,
            adapter: Some(choice.name()),
            description: format!("GPU engine on {}{software}", choice.name()),
            warnings: Vec::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first adapter stands in for a card.
    #[test]
    fn auto_takes_a_gpu_for_a_large_job_if_it_opens() {
        let request = |backend, grains| EngineRequest {
            backend,
            adapter: None,
            threads: Some(1),
            grains,
            dim: 2,
            friction: false,
        };
        let open = |backend, card| {
            let opened = request(backend, 20_000).open_with(|| Allocation { card, doubt: Some("a doubt".into()) });
            opened.map(|opened| (opened.backend, opened.warnings))
        };
        assert_eq!(open(Backend::Auto, Some(0)).unwrap(), (Backend::Gpu, vec!["a doubt".into()]));
        assert_eq!(open(Backend::Auto, None).unwrap(), (Backend::Cpu, vec!["a doubt".into()]));
        assert_eq!(open(Backend::Gpu, None).unwrap().0, Backend::Gpu);
        let (backend, warnings) = open(Backend::Auto, Some(9)).unwrap();
        assert!(backend == Backend::Cpu && warnings[1].contains("the CPU engine takes the job"));
        assert!(open(Backend::Gpu, Some(9)).is_err());
        let small = request(Backend::Auto, 19_999).open_with(|| panic!("it started a driver"));
        assert_eq!(small.unwrap().backend, Backend::Cpu);
    }
}
