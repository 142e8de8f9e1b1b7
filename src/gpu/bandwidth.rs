//! Times a shader that only copies. A driver's own copies use other hardware, which is slower than the shaders.

use std::time::Instant;

use wgpu::BufferUsages;

use super::Session;
use crate::error::{Error, Result, problem};
use crate::support::memory;

/// Copied by one row of workgroups.
const ROW_BYTES: u64 = 1 << 20;
const GROUP_BYTES: u64 = 256 * 16;
/// Several times the largest cache of a card.
const DISCRETE_BYTES: u64 = 512 << 20;
/// Several times the largest cache of a processor with a GPU in it.
const SHARED_BYTES: u64 = 128 << 20;
const COPIES: u64 = 8;
const WITNESS: u32 = 0x600d_c0de;

impl Session {
    /// The bytes read and written per second, in the best of a few rounds of copies.
    pub fn copy_bandwidth(&self) -> Result<f64> {
        let wanted = if self.is_discrete { DISCRETE_BYTES } else { SHARED_BYTES };
        let rows = wanted.min(self.limits.max_buffer_size).min(self.limits.max_storage_buffer_binding_size) / ROW_BYTES;
        if !self.is_discrete {
            memory::require((2 * rows * ROW_BYTES) as f64, "timing a copy", |_| "use fewer grains".into())?;
        }
        self.time_copies(rows)
    }

    /// Fails unless the shader copies.
    pub fn check_copy(&self) -> Result<()> {
        self.time_copies(1).map(drop)
    }

    fn time_copies(&self, rows: u64) -> Result<f64> {
        let original = self.create_buffer("original", rows * ROW_BYTES, BufferUsages::STORAGE)?;
        let duplicate = self.create_buffer("duplicate", rows * ROW_BYTES, BufferUsages::STORAGE)?;
        let pipeline = self.pipeline("copy_words", include_str!("../../shaders/copy.wgsl").into())?;
        let group = self.bind(&pipeline, |name| {
            if name == "original" { &original } else { &duplicate }.as_entire_buffer_binding()
        })?;
        self.write(&original, 0, &[WITNESS])?;
        (0..3).try_fold(0.0, |best: f64, _| {
            let started = Instant::now();
            self.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&pipeline.pipeline);
                pass.set_bind_group(0, &group, &[]);
                (0..COPIES).for_each(|_| pass.dispatch_workgroups((ROW_BYTES / GROUP_BYTES) as u32, rows as u32, 1));
            })?;
            if self.read::<u32>(&[(&duplicate, 0..4)])? != [WITNESS] {
                return Err(Error::Device(problem!("its copy of a buffer differs from the original")));
            }
            Ok(best.max((2 * COPIES * rows * ROW_BYTES) as f64 / started.elapsed().as_secs_f64()))
        })
    }
}
