//! The result of a run.

use std::path::PathBuf;

use crate::analysis::balance::Summary;
use crate::engine::Backend;
use crate::model::record::Record;

/// A packing that has passed the f64 test of balance and pressure, or at a packing fraction below jamming, the test
/// that no grains overlap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// The packing, with its target and tolerance.
    pub record: Record,
    /// Its figures, recomputed in f64.
    pub summary: Summary,
    /// Where it is saved, if it is.
    pub file: Option<PathBuf>,
    /// The further files that were asked for, such as a tiling.
    pub other_files: Vec<PathBuf>,
    /// Whether it was found on disk instead of being made.
    pub skipped: bool,
    /// The engine that made it.
    pub backend: Backend,
    /// The name of the adapter, if the GPU engine made it in this call.
    pub adapter: Option<String>,
    /// The steps of the run, each of which computes the forces on all grains once. 0 if it was skipped.
    pub steps: u64,
    /// How many of those a checkpoint supplied.
    pub resumed_from_step: u64,
    /// The friction at which it was compacted, if it was asked for at a void ratio.
    pub compaction_friction: Option<f64>,
}

impl Packed {
    pub(crate) fn unsaved(record: Record, summary: Summary, backend: Backend, steps: u64) -> Self {
        Self {
            compaction_friction: record.origin.compaction_friction,
            record,
            summary,
            file: None,
            other_files: Vec::new(),
            skipped: false,
            backend,
            adapter: None,
            steps,
            resumed_from_step: 0,
        }
    }
}
