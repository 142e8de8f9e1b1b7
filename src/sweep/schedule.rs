//! Which jobs of a sweep run side by side, and the memory that they take.

use super::Sweep;
use crate::config::Config;
use crate::engine::{GPU_FROM_GRAINS, gpu_host_bytes, run_bytes};
use crate::error::Result;
use crate::model::grain::freedoms_per_grain;
use crate::vibration::{dense_bytes, sparse_bytes};

/// From here on a job gets all threads, or a GPU, to itself, since it uses them well. It must not exceed the size from
/// which `auto` takes a GPU, or such jobs would run side by side.
const LARGE_JOB: usize = GPU_FROM_GRAINS;
/// What any job holds, however few its grains.
const LEAST_BYTES: f64 = 4e6;

/// Jobs that run in one way.
#[derive(Default)]
pub(super) struct Lot {
    pub jobs: Vec<usize>,
    /// The peak of the hungriest.
    pub bytes: f64,
}

impl Lot {
    /// How many run at once, in so much memory. One that does not fit even alone refuses itself.
    pub fn workers(&self, threads: usize, room: f64) -> usize {
        threads.min(self.jobs.len()).min((room / self.bytes) as usize).max(1)
    }
}

impl Sweep {
    /// The jobs that may run side by side, and those that run alone.
    pub(super) fn lots(&self, jobs: impl Iterator<Item = usize>) -> Result<[Lot; 2]> {
        let mut lots: [Lot; 2] = Default::default();
        for job in jobs {
            let config = self.resolved_config(job)?;
            // GPU jobs take turns, since running them side by side has been tested on a software adapter alone.
            let insists_on_gpu = config.backend.insists_on_gpu(config.adapter.as_deref());
            let lot = &mut lots[usize::from(insists_on_gpu || config.n() >= LARGE_JOB)];
            lot.jobs.push(job);
            lot.bytes = lot.bytes.max(self.peak_bytes(&config, insists_on_gpu));
        }
        Ok(lots)
    }

    fn peak_bytes(&self, config: &Config, insists_on_gpu: bool) -> f64 {
        let grains = config.n();
        let dim = config.dim.clamp(2, 3);
        let friction = config.is_frictional();
        let may_take_gpu = insists_on_gpu || (config.backend != crate::engine::Backend::Cpu && grains >= LARGE_JOB);
        let tiled = config.tile.iter().flatten().fold(grains, |grains, &count| grains.saturating_mul(count));
        let freedoms = tiled.saturating_mul(freedoms_per_grain(dim, friction));
        let stages = [
            run_bytes(tiled, dim, friction),
            if config.eig { dense_bytes(freedoms, 4.0) } else { 0.0 },
            if self.summaries.needs_solver() { sparse_bytes(grains, dim, friction) } else { 0.0 },
            self.summaries
                .waves
                .as_ref()
                .map_or(0.0, |it| 2.0 * it.copies() as f64 * sparse_bytes(grains, dim, friction)),
        ];
        let driver = if may_take_gpu { gpu_host_bytes(grains, dim, friction) } else { 0.0 };
        LEAST_BYTES + driver + stages.into_iter().fold(0.0, f64::max)
    }
}
