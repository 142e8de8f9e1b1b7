//! The bytes that a step moves, and the speed of a plain copy to hold them against.

use std::time::Instant;

use rayon::prelude::*;

use super::System;
use super::lanes::{WIDTH, point_size};
use crate::engine::Usage;
use crate::error::Result;
use crate::support::memory;

/// Larger than the caches of a workstation.
const COPIED_BYTES: usize = 128 << 20;

impl<const D: usize> System<D> {
    pub(super) fn usage(&self) -> Usage {
        let slots_per_grain = (self.list.slots.len() * WIDTH) as f64 / self.anchor.len() as f64;
        let bytes =
            |slot_words: usize, grain_words: usize| 4.0 * (slots_per_grain * slot_words as f64 + grain_words as f64);
        let slot = D + 2 + usize::from(super::law::uses_radii(self.list.law)) + self.list.value_layout.width;
        let twice_with_friction = 2 * usize::from(self.anchor.model.friction.is_some());
        Usage {
            slots_per_grain,
            verlet_bytes: bytes(
                slot + 2 * self.list.history_width * D,
                (4 + twice_with_friction) * point_size(D) + D + 1,
            ),
            minimiser_bytes: bytes(slot, 3 * point_size(D) + 9 * D + 2),
            ..Usage::default()
        }
    }
}

/// The best of a few copies on the current pool.
pub(super) fn copy_bandwidth() -> Result<f64> {
    memory::require(2.0 * COPIED_BYTES as f64, "timing a copy", |_| "use fewer grains".into())?;
    let source = vec![1u8; COPIED_BYTES];
    let mut copy = vec![2u8; COPIED_BYTES];
    let timed = |_| {
        let started = Instant::now();
        copy.par_chunks_mut(1 << 20).zip(source.par_chunks(1 << 20)).for_each(|(to, from)| to.copy_from_slice(from));
        std::hint::black_box(&copy);
        2.0 * COPIED_BYTES as f64 / started.elapsed().as_secs_f64()
    };
    Ok((0..4).map(timed).fold(0.0, f64::max))
}
