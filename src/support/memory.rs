//! Refuses a job that would not fit in the memory that this process may have.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Error, Problem, Result};
use crate::message::{Message, message};

/// Jobs this small need not wait for the system to be asked.
const ALWAYS_FITS: f64 = 8e6;
/// Left free for what no estimate counts: small buffers, and code that has not been paged in yet.
const RESERVE: f64 = 16e6;

/// One of the bounds on the process, in bytes.
#[derive(Clone, Copy, Debug)]
struct Limit {
    /// Completes "but … 4 GB".
    source: &'static str,
    allowed: f64,
    used: f64,
}

impl Limit {
    fn room(&self) -> f64 {
        (self.allowed - self.used - RESERVE).max(0.0)
    }

    /// The one that leaves the least room. `mapped` is address space that the job will take but hardly touch.
    fn tightest(mapped: f64) -> Option<Self> {
        let mut system = System::new().ok()?;
        let own = sysinfo::get_current_pid().ok()?;
        system.refresh_memory();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
        let process = system.process(own)?;
        let limit = |source, allowed: u64, used: u64| Self { source, allowed: allowed as f64, used: used as f64 };
        let machine = limit("this machine has", system.total_memory(), process.memory());
        let cgroup = (process
            .cgroup_limits()
            .or_else(|| system.cgroup_limits())
            .filter(|cgroup| cgroup.total_memory < system.total_memory()))
        .map(|cgroup| {
            limit("its cgroup (Slurm's --mem) allows", cgroup.total_memory, cgroup.rss.max(process.memory()))
        });
        let [address_space, data] = resource_limits();
        let address_space =
            address_space.map(|allowed| limit("ulimit -v allows", allowed, process.virtual_memory() + mapped as u64));
        let data = data.map(|allowed| limit("ulimit -d allows", allowed, writable_bytes().unwrap_or(process.memory())));
        let known =
            [Some(machine), cgroup, address_space, data].into_iter().flatten().filter(|limit| limit.allowed > 0.0);
        known.min_by(|first, second| first.room().total_cmp(&second.room()))
    }
}

/// On the address space, and on its private writable part.
#[cfg(target_os = "linux")]
fn resource_limits() -> [Option<u64>; 2] {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current)
}

/// Other systems have no such limits, or do not enforce them.
#[cfg(not(target_os = "linux"))]
fn resource_limits() -> [Option<u64>; 2] {
    [None; 2]
}

/// What Linux holds against `ulimit -d`.
fn writable_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmData:"))?.split_whitespace().next()?;
    kibibytes.parse().ok().map(|kibibytes: u64| kibibytes << 10)
}

/// The bytes that the process may still take, beside such a mapping as [`require_mapping`]'s. On a system that cannot
/// be asked, any.
pub(crate) fn room(mapped: f64) -> f64 {
    Limit::tightest(mapped).map_or(f64::INFINITY, |limit| limit.room())
}

/// For a job that takes so many bytes more than the process holds now. `remedy` is given the share that would fit.
pub(crate) fn require(bytes: f64, job: &str, remedy: impl FnOnce(f64) -> Message) -> Result<()> {
    require_mapping(bytes, 0.0, job, remedy)
}

/// The same for a job that also maps address space that it hardly touches, as drivers, threads and BLAS do.
pub(crate) fn require_mapping(bytes: f64, mapped: f64, job: &str, remedy: impl FnOnce(f64) -> Message) -> Result<()> {
    let is_small = bytes <= ALWAYS_FITS && (mapped == 0.0 || resource_limits()[0].is_none());
    let Some(limit) = (!is_small).then(|| Limit::tightest(mapped)).flatten() else { return Ok(()) };
    if bytes <= limit.room() {
        return Ok(());
    }
    let needed = spoken(limit.used + RESERVE + bytes);
    let cause = format!("{job} needs about {needed} of memory, but {} {}", limit.source, spoken(limit.allowed));
    let share = limit.room() / bytes;
    let remedy = if share > 0.0 { message!("allow more, or ", remedy(share)) } else { "allow more".into() };
    Err(Error::Memory(Problem::new(cause, remedy)))
}

fn spoken(bytes: f64) -> String {
    if bytes < 1e10 { format!("{:.0} MB", bytes / 1e6) } else { format!("{:.1} GB", bytes / 1e9) }
}
