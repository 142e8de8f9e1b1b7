//! Keeps a sweep that began with `quench` as the default from mixing two ensembles.

use std::collections::HashSet;

use super::{JobOutcome, Sweep};
use crate::config::Config;
use crate::error::Result;
use crate::protocol::Protocol;
use crate::run::earlier::protocol_on_disk;

impl Sweep {
    /// The jobs that would `anneal` by default, but go on as `quench`.
    pub(super) fn find_quenched_jobs(&self) -> Result<HashSet<usize>> {
        let mut jobs = HashSet::new();
        let mut began_with_quench = false;
        for job in 0..self.grid.len() {
            let config = self.resolved_config(job)?;
            let protocol = protocol_on_disk(&config);
            began_with_quench |= protocol == Some(Protocol::Quench);
            if config.anneals_by_default() && protocol != Some(Protocol::Anneal) {
                jobs.insert(job);
            }
        }
        // Its first jobs may all have been too small to tell by.
        for job in 0..self.grid.len() {
            if began_with_quench || jobs.is_empty() {
                return Ok(jobs);
            }
            let config = self.resolved_config(job)?;
            let protocol = if config.anneals_by_default() { Some(Protocol::Quench) } else { config.protocol };
            began_with_quench = JobOutcome::read(&Config { protocol, ..config }).is_of_quench_only_sweep();
        }
        Ok(if began_with_quench { jobs } else { HashSet::new() })
    }
}
