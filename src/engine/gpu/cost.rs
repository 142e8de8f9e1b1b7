//! The bytes that a step moves, and the speed of a plain copy to hold them against.

use std::time::Instant;

use wgpu::BufferUsages;

use super::System;
use super::device::Device;
use super::layout::{Grain, Strides};
use crate::engine::{Traffic, Usage};
use crate::error::Result;

/// Larger than the caches of a GPU.
const COPIED_BYTES: u64 = 128 << 20;
const COPIES: u64 = 8;

impl System {
    pub(super) fn usage(&self, traffic: Traffic) -> Usage {
        let Strides { vector, slot, .. } = Strides::new(self.space.dim);
        let slots_per_grain = self.slots as f64 / self.radii.len() as f64;
        let bytes = |slot_words: usize, vectors: usize| {
            4.0 * (slots_per_grain * slot_words as f64 + (vectors * vector) as f64) + size_of::<Grain>() as f64
        };
        let twice_with_friction = 2 * usize::from(self.model.friction.is_some());
        Usage {
            slots_per_grain,
            verlet_bytes: bytes(slot + twice_with_friction * vector, 5 + twice_with_friction),
            minimiser_bytes: bytes(slot, 5 + 7),
            traffic,
        }
    }
}

impl Device {
    /// The best of a few rounds of copies.
    pub(super) fn copy_bandwidth(&self) -> Result<f64> {
        let size = COPIED_BYTES.min(self.limits.max_buffer_size);
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: Some("copy"), size, usage, mapped_at_creation: false };
        let [source, copy] = [(); 2].map(|()| self.device.create_buffer(&descriptor));
        (0..3).try_fold(0.0, |best: f64, _| {
            let started = Instant::now();
            let mut encoder = self.device.create_command_encoder(&Default::default());
            (0..COPIES).for_each(|_| encoder.copy_buffer_to_buffer(&source, 0, &copy, 0, size));
            self.submit(encoder)?;
            self.read::<u32>(&[(&copy, 0..4)])?;
            Ok(best.max((2 * COPIES * size) as f64 / started.elapsed().as_secs_f64()))
        })
    }
}
