//! Spreads a sweep's jobs over the cores.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use super::{JobOutcome, Status, Sweep};
use crate::config::Config;
use crate::engine::{Pool, thread_count};
use crate::error::{Error, Result, require};
use crate::event::{Event, Watcher, notify, warn};
use crate::linear::dense::SOLVER_MAPPING;
use crate::message::{Message, message};
use crate::support::memory;

const POLL: Duration = Duration::from_millis(100);

/// Every `count`-th job. Shard 0 is shard `count`, so a scheduler may count from either 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// All jobs.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    pub(crate) fn new([index, count]: [usize; 2]) -> Result<Self> {
        require!(count > 0 && index <= count, "the shard is {index} of {count}", "give one up to their number");
        Ok(Self { index, count })
    }

    pub(super) fn jobs(self, total: usize) -> impl Iterator<Item = usize> {
        (self.index.checked_sub(1).unwrap_or(self.count - 1)..total).step_by(self.count)
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        numbers.and_then(|numbers| Self::new(numbers.into()).ok()).ok_or("give I/COUNT with I up to COUNT, such as 3/8")
    }
}

enum Report {
    Warning(usize, Message),
    Ended(usize, Result<JobOutcome>),
}

struct Repeated {
    jobs: HashSet<usize>,
    first: (usize, Message),
}

impl Sweep {
    /// Runs the jobs of a shard, skipping the finished ones, and returns their numbers and outcomes in order.
    pub fn run(&self, shard: Shard, watcher: &mut Watcher) -> Result<Vec<(usize, JobOutcome)>> {
        self.require_room_for_tables()?;
        let mut warnings = BTreeMap::new();
        let outcome = self.run_gathering(shard, &mut warnings, watcher);
        for Repeated { jobs, first: (job, text) } in warnings.into_values() {
            let others = if jobs.len() > 1 { format!(" and {} more", jobs.len() - 1) } else { String::new() };
            warn(watcher, message!(format!("job {}{others}: ", self.label(job)), text));
        }
        outcome
    }

    /// `warnings` are by their words, without the figures that differ from job to job.
    fn run_gathering(
        &self,
        shard: Shard,
        warnings: &mut BTreeMap<String, Repeated>,
        watcher: &mut Watcher,
    ) -> Result<Vec<(usize, JobOutcome)>> {
        let threads = thread_count(self.threads)?;
        crate::io::atomic::require_writable(&self.tables()[0])?;
        let [small, large] = self.lots(shard.jobs(self.grid.len()))?;
        let mut rows = Vec::new();
        let total = small.jobs.len() + large.jobs.len();
        // Each dense solve asks for the solver's buffer, although the first has mapped it.
        let side_by_side = small.workers(threads, memory::room(2.0 * SOLVER_MAPPING));
        if side_by_side < threads.min(small.jobs.len()) {
            notify(watcher, format!("the memory lets {side_by_side} of these jobs run at a time"));
        }
        for (jobs, workers) in [(small.jobs, side_by_side), (large.jobs, 1)].into_iter().filter(|lot| !lot.0.is_empty())
        {
            let pools: Vec<Pool> = (0..workers).map(|_| Pool::new(threads / workers)).collect::<Result<_>>()?;
            let queue =
                Queue { jobs, next: AtomicUsize::new(0), stop: AtomicBool::new(false), threads: threads / workers };
            let (sender, receiver) = mpsc::channel();
            std::thread::scope(|scope| {
                for (pool, sender) in pools.iter().zip(std::iter::repeat_n(sender, workers)) {
                    let queue = &queue;
                    scope.spawn(move || pool.install(|| self.work(queue, &sender)));
                }
                loop {
                    let event = match receiver.recv_timeout(POLL) {
                        Err(RecvTimeoutError::Disconnected) => break,
                        Err(RecvTimeoutError::Timeout) => None,
                        Ok(Report::Warning(job, warning)) => {
                            let words = warning
                                .split(' ')
                                .filter(|word| !word.contains(|it: char| it.is_ascii_digit()))
                                .collect();
                            let repeated = warnings
                                .entry(words)
                                .or_insert(Repeated { jobs: HashSet::new(), first: (job, warning) });
                            repeated.jobs.insert(job);
                            None
                        }
                        Ok(Report::Ended(job, row)) => {
                            let row = row.unwrap_or_else(refusal);
                            rows.push((job, row.clone()));
                            row.error.map(|text| (job, text))
                        }
                    };
                    let warning =
                        event.map(|(job, text)| Event::Warning(format!("job {}: {text}", self.label(job)).into()));
                    if warning
                        .into_iter()
                        .chain([Event::Jobs { done: rows.len(), total }])
                        .try_for_each(&mut *watcher)
                        .is_break()
                    {
                        queue.stop.store(true, Ordering::Relaxed);
                    }
                }
            });
            if queue.stop.into_inner() && rows.len() < total {
                return Err(Error::Cancelled { steps: 0 });
            }
        }
        rows.sort_by_key(|&(job, _)| job);
        Ok(rows)
    }

    fn work(&self, queue: &Queue, sender: &Sender<Report>) {
        let is_stopped = || queue.stop.load(Ordering::Relaxed);
        // The receiver outlives every worker, so no report is lost.
        let send = |report| drop(sender.send(report));
        while let Some(&job) = queue.jobs.get(queue.next.fetch_add(1, Ordering::Relaxed)).filter(|_| !is_stopped()) {
            let watcher = |event| {
                if let Event::Warning(warning) = event {
                    send(Report::Warning(job, warning));
                }
                if is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let run = |config| {
                let config = Config { threads: Some(queue.threads), ..config };
                JobOutcome::run(&config, &self.summaries, self.quenched_jobs.is_empty(), watcher)
            };
            if let Some(outcome) = self.resolved_config(job).map(run).transpose() {
                send(Report::Ended(job, outcome));
            }
        }
    }
}

fn refusal(error: Error) -> JobOutcome {
    let mut row = JobOutcome::default();
    row.status = Status::Refused;
    row.error = Some(error.to_string());
    row
}

struct Queue {
    jobs: Vec<usize>,
    next: AtomicUsize,
    stop: AtomicBool,
    /// For each job.
    threads: usize,
}
