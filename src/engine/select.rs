//! Chooses the engine for a job, and refuses a job that cannot fit.

use rayon::ThreadPool;
use serde::Serialize;

use crate::engine::Stepper;
use crate::engine::cpu::{self, Simd};
use crate::engine::gpu;
use crate::error::{Error, Result, require};
use crate::gpu::Choice;
use crate::support::memory;

/// `auto` leaves smaller jobs to the CPU engine. A fast card pays from about 5,000 grains; this allows for slow ones.
pub(crate) const GPU_FROM_GRAINS: usize = 20_000;
const MOST_THREADS: usize = 1024;

/// Which engine moves the grains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU for 20,000 grains or more, if there is one that holds them; otherwise the CPU.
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
    /// Which engine runs, on what, and why.
    pub description: String,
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

/// `device_bytes` is the share of the device's buffers that lies in the host's memory.
pub(crate) fn require_memory(grains: usize, dim: usize, friction: bool, device_bytes: u64) -> Result<()> {
    let per_grain = if dim == 2 { 500 } else { 1000 } * if friction { 3 } else { 2 } / 2;
    let needed = grains as f64 * f64::from(per_grain) + device_bytes as f64;
    memory::require(needed, &format!("a run of {grains} grains"), |share| {
        format!("use at most {:.0} grains", (share * grains as f64).floor())
    })
}

/// What `auto` needs to know of an adapter.
struct Offer {
    name: String,
    is_hardware: bool,
    most_grains: usize,
}

impl Offer {
    fn of(choice: Choice, dim: usize) -> Self {
        Self { name: choice.name(), is_hardware: choice.is_hardware(), most_grains: gpu::most_grains(choice, dim) }
    }
}

/// The GPU that `auto` takes, or why it takes none. A small job never asks, since that starts a driver.
fn auto_choice<T>(grains: usize, best: impl FnOnce() -> Option<(T, Offer)>) -> std::result::Result<T, String> {
    if grains < GPU_FROM_GRAINS {
        return Err(format!("fewer than {GPU_FROM_GRAINS} grains"));
    }
    match best().filter(|(_, offer)| offer.is_hardware) {
        Some((gpu, offer)) if grains <= offer.most_grains => Ok(gpu),
        Some((_, offer)) => Err(format!("too many grains for {}", offer.name)),
        None => Err("no hardware GPU".into()),
    }
}

impl EngineRequest {
    pub fn open(&self) -> Result<Opened> {
        require_memory(self.grains, self.dim, self.friction, 0)?;
        let threads = thread_count(self.threads)?;
        let pool = Pool::new(threads)?;
        if self.backend.insists_on_gpu(self.adapter.as_deref()) {
            return self.open_gpu(Choice::of(self.adapter.as_deref())?, pool);
        }
        let why_cpu = match self.backend {
            Backend::Cpu => String::new(),
            _ => match auto_choice(self.grains, || Choice::of(None).ok().map(|gpu| (gpu, Offer::of(gpu, self.dim)))) {
                Ok(gpu) => return self.open_gpu(gpu, pool),
                Err(reason) => format!(" (auto: {reason})"),
            },
        };
        let simd = Simd::chosen()?;
        let plural = if threads == 1 { "" } else { "s" };
        Ok(Opened {
            stepper: Stepper::new(cpu::engine(simd, self.dim)),
            pool,
            backend: Backend::Cpu,
            description: format!("CPU engine, {}, {threads} thread{plural}{why_cpu}", simd.name()),
        })
    }

    fn open_gpu(&self, choice: Choice, pool: Pool) -> Result<Opened> {
        let Self { grains, dim, friction, .. } = *self;
        require_memory(grains, dim, friction, gpu::host_bytes(choice, grains, dim, friction))?;
        let software = if choice.is_hardware() { "" } else { ", a software adapter" };
        Ok(Opened {
            stepper: Stepper::new(gpu::engine(choice, grains, dim)?),
            pool,
            backend: Backend::Gpu,
            description: format!("GPU engine on {}{software}", choice.name()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_takes_a_card_for_a_large_job_that_fits() {
        let card = |is_hardware| move || Some(((), Offer { name: "a card".into(), is_hardware, most_grains: 50_000 }));
        assert_eq!(auto_choice(20_000, card(true)), Ok(()));
        assert_eq!(auto_choice(50_001, card(true)), Err("too many grains for a card".into()));
        assert_eq!(auto_choice(20_000, card(false)), Err("no hardware GPU".into()));
        assert!(auto_choice::<()>(19_999, || panic!("it started a driver")).is_err());
    }
}
