//! The bytes that a step moves.

use super::System;
use super::layout::{Grain, Strides};
use crate::engine::Usage;
use crate::gpu::Traffic;

impl System {
    pub(super) fn usage(&self, traffic: Traffic) -> Usage {
        let Strides { vector, slot, history, .. } = self.strides();
        let slots_per_grain = self.slots as f64 / self.radii.len() as f64;
        let bytes = |slot_words: usize, vectors: usize| {
            4.0 * (slots_per_grain * slot_words as f64 + (vectors * vector) as f64) + size_of::<Grain>() as f64
        };
        let twice_with_friction = 2 * usize::from(self.model.friction.is_some());
        // The vectors of a grain that each stage reads and writes.
        let verlet = 5;
        let probe = 5;
        let descend = 7;
        Usage {
            slots_per_grain,
            verlet_bytes: bytes(slot + 2 * history, verlet + twice_with_friction),
            minimiser_bytes: bytes(slot, probe + descend),
            traffic,
        }
    }
}
