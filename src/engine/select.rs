//! Chooses the engine for a job, and refuses a job that cannot fit.

use rayon::ThreadPool;
use serde::Serialize;

use crate::engine::Stepper;
use crate::engine::cpu::{self, Simd};
use crate::engine::gpu;
use crate::error::{Error, Result, require};
use crate::gpu::{Allocation, Choice};
use crate::support::memory;

/// `auto` leaves smaller jobs to the CPU engine. A fast card pays from about 5,000 grains; this allows for slow ones.
pub(crate) const GPU_FROM_GRAINS: usize = 20_000;
const MOST_THREADS: usize = 1024;
/// The address space of a thread, and of a driver with its compiler, which is mostly untouched.
const THREAD_MAPPING: f64 = 4e6;
const DRIVER_MAPPING: f64 = 400e6;
/// What a driver and its compiled shaders do touch.
const DRIVER_BYTES: f64 = 150e6;

/// Which engine moves the grains.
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
    pub warnings: Vec<String>,
}

/// The threads of a run: a pool of its own, unless the caller is already inside one of the right size.
pub(crate) struct Pool(Option<ThreadPool>);

impl Pool {
    pub fn new(threads: usize) -> Result<Self> {
        if rayon::current_thread_index().is_some() && rayon::current_num_threads() == threads {
            return Ok(Self(None));
        }
        (rayon::ThreadPoolBuilder::new().num_threads(threads).build().map(|pool| Self(Some(pool))))
            .map_err(|error| Error::Device(format!("cannot start {threads} threads: {error}; lower `threads`")))
    }

    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

pub(crate) fn thread_count(wanted: Option<usize>) -> Result<usize> {
    let threads = wanted.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    require!((1..=MOST_THREADS).contains(&threads), "threads is {threads}; give 1 to {MOST_THREADS}");
    Ok(threads)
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
        format!("use at most {:.0} grains", (share * grains as f64).floor())
    })
}

impl EngineRequest {
    pub fn insists_on_gpu(&self) -> bool {
        self.backend.insists_on_gpu(self.adapter.as_deref())
    }

    pub fn open(&self) -> Result<Opened> {
        self.open_with(Allocation::of_this_process)
    }

    /// Only a job that may take a GPU calls `allocate`, since that starts a driver.
    fn open_with(&self, allocate: impl FnOnce() -> Allocation) -> Result<Opened> {
        if self.backend == Backend::Cpu {
            return self.open_cpu("");
        } else if !self.insists_on_gpu() && self.grains < GPU_FROM_GRAINS {
            return self.open_cpu(&format!(" (auto: fewer than {GPU_FROM_GRAINS} grains)"));
        }
        // A driver that runs out of memory may end the process.
        let (card, doubt) = match self.require_fits(DRIVER_BYTES, DRIVER_MAPPING) {
            Err(refusal) if self.insists_on_gpu() => return Err(refusal),
            Err(refusal) => return self.open_cpu_after(&refusal),
            Ok(()) if self.adapter.is_some() => (self.adapter.clone(), None),
            Ok(()) => {
                let Allocation { card, doubt } = allocate();
                (card.map(|index| index.to_string()), doubt)
            }
        };
        let mut opened = match card {
            _ if self.insists_on_gpu() => self.open_gpu(card.as_deref()),
            Some(card) => self.open_gpu(Some(&card)).or_else(|failure| self.open_cpu_after(&failure)),
            None => self.open_cpu(" (auto: no hardware GPU)"),
        }?;
        opened.warnings.splice(0..0, doubt);
        Ok(opened)
    }

    fn require_fits(&self, further_bytes: f64, mapped: f64) -> Result<()> {
        let bytes = run_bytes(self.grains, self.dim, self.friction) + further_bytes;
        require_run_fits(self.grains, bytes, mapped + THREAD_MAPPING * thread_count(self.threads)? as f64)
    }

    pub fn open_cpu_after(&self, failure: &Error) -> Result<Opened> {
        let failure = failure.to_string();
        // What follows the last semicolon is a mend, which is no longer needed.
        let cause = failure.rsplit_once("; ").map_or(&*failure, |(cause, _)| cause);
        let warnings = vec![format!("the CPU engine takes the job, since the GPU cannot: {cause}")];
        self.open_cpu(" (auto: in the GPU's place)").map(|opened| Opened { warnings, ..opened })
    }

    fn open_cpu(&self, reason: &str) -> Result<Opened> {
        self.require_fits(0.0, 0.0)?;
        let (threads, simd) = (thread_count(self.threads)?, Simd::chosen()?);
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
        let (Self { grains, dim, friction, .. }, choice) = (self, Choice::of(adapter)?);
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
