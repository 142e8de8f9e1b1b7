//! The threads of a job.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;

use crate::error::{Error, Result, problem, require};
use crate::message::{Key, message};

const MOST_THREADS: usize = 1024;

/// The threads of a run: a pool of its own, unless the caller is already inside one of the right size.
pub(crate) struct Pool(Option<ThreadPool>);

impl Pool {
    pub fn new(threads: usize) -> Result<Self> {
        if rayon::current_thread_index().is_some() && rayon::current_num_threads() == threads {
            return Ok(Self(None));
        }
        (rayon::ThreadPoolBuilder::new().num_threads(threads).build().map(|pool| Self(Some(pool)))).map_err(|error| {
            Error::Device(problem!("cannot start {threads} threads: {error}", message!("lower ", Key("threads"))))
        })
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
    require!((1..=MOST_THREADS).contains(&threads), "threads is {threads}", "give 1 to {MOST_THREADS}");
    Ok(threads)
}

/// The outcomes of so many jobs, in order. Each job has one thread, and `threads` of them run at a time.
pub fn side_by_side<T: Send>(jobs: usize, threads: Option<usize>, job: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
    let pools: Vec<Pool> = (0..thread_count(threads)?.min(jobs)).map(|_| Pool::new(1)).collect::<Result<_>>()?;
    let next = AtomicUsize::new(0);
    let work = || -> Vec<(usize, T)> {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.take_while(|&place| place < jobs).map(|place| (place, job(place))).collect()
    };
    let mut outcomes: Vec<(usize, T)> = std::thread::scope(|scope| {
        let workers: Vec<_> = pools.iter().map(|pool| scope.spawn(|| pool.install(work))).collect();
        let ended = workers.into_iter().map(|worker| worker.join());
        ended.flat_map(|outcomes| outcomes.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    outcomes.sort_by_key(|outcome| outcome.0);
    Ok(outcomes.into_iter().map(|outcome| outcome.1).collect())
}
