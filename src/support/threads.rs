//! The threads of a job.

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
