//! Refuses a job that would not fit in the machine's memory.

use crate::error::{Result, require};

/// Jobs this small fit anywhere, and need not wait for the system to be asked.
const ALWAYS_FITS: f64 = 1e8;

/// `mend` is given the share of the job that would fit.
pub(crate) fn require(bytes: f64, job: &str, mend: impl FnOnce(f64) -> String) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    // On a system that cannot be asked, the job may try.
    let Ok(mut system) = sysinfo::System::new() else { return Ok(()) };
    system.refresh_memory();
    let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    let total = system.total_memory().min(allowed) as f64;
    require!(
        bytes <= total || total == 0.0,
        "{job} needs about {:.1} GB of memory, but this machine has {:.1} GB; {}",
        bytes / 1e9,
        total / 1e9,
        mend(total / bytes)
    );
    Ok(())
}
