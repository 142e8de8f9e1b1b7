//! Lets work on any thread report to a watcher, and be stopped by it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use super::threads::{Pool, thread_count};
use crate::error::{Error, Result, problem};
use crate::event::{Event, Watcher};

#[derive(Clone)]
pub(crate) struct Tracker<'a> {
    /// `None` if nobody watches.
    link: Option<(mpsc::Sender<Event>, &'a AtomicBool)>,
    task: &'static str,
    /// The start and the length of this work's part of the task.
    span: [f64; 2],
}

impl Tracker<'_> {
    pub const UNWATCHED: Self = Self { link: None, task: "", span: [0.0, 1.0] };

    pub fn tell(&self, event: Event) {
        // The watcher listens until the work ends.
        let _ = self.link.as_ref().map(|(sender, _)| sender.send(event));
    }

    /// Fails once the watcher has asked to stop.
    pub fn report(&self, share: f64, steps: usize) -> Result<()> {
        let share = if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) };
        if self.span[1] > 0.0 {
            self.tell(Event::Solving { task: self.task, share: self.span[0] + share * self.span[1] });
        }
        self.check(steps)
    }

    /// The same without a report.
    pub fn check(&self, steps: usize) -> Result<()> {
        let is_stopped = self.link.as_ref().is_some_and(|(_, stopped)| stopped.load(Ordering::Relaxed));
        if is_stopped { Err(Error::Cancelled { steps: steps as u64 }) } else { Ok(()) }
    }

    /// For work that can be stopped, but whose share says nothing of the task's.
    pub fn silent(&self) -> Self {
        Self { span: [0.0; 2], ..self.clone() }
    }

    /// For one of `count` equal parts of the work.
    pub fn part(&self, place: usize, count: usize) -> Self {
        let length = self.span[1] / count as f64;
        Self { span: [self.span[0] + place as f64 * length, length], ..self.clone() }
    }
}

/// Runs the work on so many threads, while the calling thread serves the watcher.
pub(crate) fn tracked<T: Send>(
    task: &'static str,
    threads: Option<usize>,
    watcher: &mut Watcher,
    work: impl FnOnce(&Tracker) -> Result<T> + Send,
) -> Result<T> {
    // A caller inside a pool may be blocking the only thread that the work could use.
    let inherited = rayon::current_thread_index().map(|_| rayon::current_num_threads());
    let threads = threads.or(inherited).map(|threads| thread_count(Some(threads))).transpose()?;
    let stopped = AtomicBool::new(false);
    let (sender, receiver) = mpsc::channel();
    let tracker = Tracker { link: Some((sender, &stopped)), task, span: [0.0, 1.0] };
    let outcome = std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().spawn_scoped(scope, move || match threads {
            Some(threads) => Pool::new(threads)?.install(|| work(&tracker)),
            None => work(&tracker),
        });
        let worker = worker.map_err(|error| Error::Device(problem!("cannot start a thread: {error}", "allow more")))?;
        for event in receiver {
            stopped.fetch_or(watcher(event).is_break(), Ordering::Relaxed);
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    if stopped.load(Ordering::Relaxed) { Err(Error::Cancelled { steps: 0 }) } else { Ok(outcome) }
}
