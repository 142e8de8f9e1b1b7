//! Runs the library without the GIL, while Ctrl-C still works, and turns its errors into the package's exceptions.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::results::Results;
use crate::error::{Error, Result, problem};
use crate::event::{Event, Progress, Watcher};

/// How often Python gets a turn. Taking the GIL from a busy thread costs milliseconds.
const TURN: Duration = Duration::from_millis(100);

static WORKERS: AtomicUsize = AtomicUsize::new(0);

/// Counts in `WORKERS` while it lives.
struct Worker;

impl Worker {
    fn new() -> Self {
        WORKERS.fetch_add(1, Ordering::SeqCst);
        Self
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        WORKERS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Whether any [`interruptible`] work is still running, such as what Ctrl-C has left behind.
#[pyfunction]
pub(super) fn is_working() -> bool {
    WORKERS.load(Ordering::SeqCst) > 0
}

pub(super) fn raised(error: Error) -> PyErr {
    raised_after(error, None)
}

/// With the figures of the last batch.
fn raised_after(error: Error, last: Option<Progress>) -> PyErr {
    let message = error.to_string();
    let figures = Results::default();
    let (class, figures) = match error {
        Error::Input(_) | Error::Memory(_) => ("InputError", figures),
        Error::Io { path, cause, .. } => {
            ("FileError", figures.value("path", path.into_os_string()).value("errno", cause.raw_os_error()))
        }
        Error::Device(_) => ("DeviceError", figures),
        Error::NotConverged { steps, reason } => (
            "NotConvergedError",
            (figures.value("steps", steps).value("reason", reason.message()))
                .value("residual", last.map(|last| last.residual))
                .value("tolerance", last.map(|last| last.tolerance))
                .value("pressure_ratio", last.map(|last| last.pressure_ratio)),
        ),
        Error::Cancelled { .. } => ("GrainpackError", figures),
    };
    let make = |py: Python| {
        let exception = py.import("grainpack._errors")?.getattr(class)?.call1((message,))?;
        figures.into_pyobject(py)?.iter().try_for_each(|(name, value)| exception.setattr(name.to_string(), value))?;
        Ok(PyErr::from_value(exception))
    };
    Python::attach(|py| make(py).unwrap_or_else(|failure: PyErr| failure))
}

/// Lets through every notice and warning, but other events only once a turn.
#[derive(Default)]
struct Throttle(Option<Instant>);

impl Throttle {
    fn passes(&mut self, event: &Event) -> bool {
        if matches!(event, Event::Notice(_) | Event::Warning(_)) {
            return true;
        }
        let is_due = self.0.is_none_or(|then| then.elapsed() >= TURN);
        self.0 = is_due.then(Instant::now).or(self.0);
        is_due
    }
}

/// A fork copies the pool of threads without its threads, and work on it would wait for ever.
fn require_own_threads() -> PyResult<()> {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    if *FIRST_USER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(raised(Error::Input(problem!(
        "this process was forked from one that had used grainpack, and has lost its threads",
        "start workers with multiprocessing.get_context(\"spawn\")"
    ))))
}

fn answer(stops: bool) -> ControlFlow<()> {
    if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// For a run, which stops at its next batch if the listener or a signal handler raises.
pub(super) fn watched<T: Send>(
    py: Python,
    listener: Py<PyAny>,
    run: impl FnOnce(&mut Watcher) -> Result<T> + Send,
) -> PyResult<T> {
    require_own_threads()?;
    let mut exception = None;
    let mut throttle = Throttle::default();
    let mut last = None;
    let outcome = py.detach(|| {
        run(&mut |event| {
            if let Event::Progress(progress) = event {
                last = Some(progress);
            }
            if exception.is_none() && throttle.passes(&event) {
                exception = Python::attach(|py| py.check_signals().and_then(|()| tell(listener.bind(py), event))).err();
            }
            answer(exception.is_some())
        })
    });
    exception.map_or_else(|| outcome.map_err(|error| raised_after(error, last)), Err)
}

fn tell(listener: &Bound<PyAny>, event: Event) -> PyResult<()> {
    match event {
        Event::Notice(text) => listener.call_method1("notice", (text,)).map(drop),
        Event::Warning(text) => listener.call_method1("warning", (text,)).map(drop),
        Event::Progress(Progress { phase, steps, pressure_ratio, residual, tolerance, .. }) => {
            listener.call_method1("progress", (phase, steps, pressure_ratio, residual, tolerance)).map(drop)
        }
        Event::Jobs { done, total } => {
            listener.call_method1("share", ("jobs", done as f64 / total.max(1) as f64)).map(drop)
        }
        Event::Solving { task, share } => listener.call_method1("share", (task, share)).map(drop),
    }
}

enum Message<T> {
    Event(Event),
    Ended(Result<T>),
}

/// For work that cannot stop at every moment, such as LAPACK's. After Ctrl-C it runs on its own thread until it next
/// asks its watcher, and is thrown away.
pub(super) fn watched_from_afar<T: Send + 'static>(
    py: Python,
    listener: Option<Py<PyAny>>,
    work: impl FnOnce(&mut Watcher) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    require_own_threads()?;
    let (sender, receiver) = mpsc::channel();
    let worker = Worker::new();
    std::thread::Builder::new().spawn(move || {
        let outcome = work(&mut |event| answer(sender.send(Message::Event(event)).is_err()));
        drop(worker);
        drop(sender.send(Message::Ended(outcome)));
    })?;
    let listener = listener.as_ref();
    let mut throttle = Throttle::default();
    py.detach(move || {
        loop {
            let event = match receiver.recv_timeout(TURN) {
                Ok(Message::Ended(outcome)) => return outcome.map_err(raised),
                Ok(Message::Event(event)) if !throttle.passes(&event) => continue,
                Ok(Message::Event(event)) => Some(event),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("grainpack failed inside")),
            };
            Python::attach(|py| {
                py.check_signals()?;
                listener.zip(event).map_or(Ok(()), |(listener, event)| tell(listener.bind(py), event))
            })?;
        }
    })
}

/// The same for work that has no watcher, and so runs to its end.
pub(super) fn interruptible<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    watched_from_afar(py, None, |_| work())
}

/// [`interruptible`] work on something that Python holds.
pub(super) fn computed<S: Send + Sync + 'static, T: Send + 'static>(
    py: Python,
    source: &Arc<S>,
    work: impl FnOnce(&S) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let source = source.clone();
    interruptible(py, move || work(&source))
}
