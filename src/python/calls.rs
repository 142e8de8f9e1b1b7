//! Runs the library without the GIL, while Ctrl-C still works, and turns its errors into the package's exceptions.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::{Error, Result};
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
    let class = match error {
        Error::Input(_) => "InputError",
        Error::Io { .. } => "FileError",
        Error::Device(_) => "DeviceError",
        Error::NotConverged { .. } => "NotConvergedError",
        Error::Cancelled { .. } => "GrainpackError",
    };
    Python::attach(|py| {
        let exception =
            py.import("grainpack._errors").and_then(|errors| errors.getattr(class)?.call1((error.to_string(),)));
        exception.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// For a run, which stops at its next batch if the listener or a signal handler raises.
pub(super) fn watched<T: Send>(
    py: Python,
    listener: Py<PyAny>,
    run: impl FnOnce(&mut Watcher) -> Result<T> + Send,
) -> PyResult<T> {
    let (mut exception, mut last_turn) = (None, None::<Instant>);
    let outcome = py.detach(|| {
        run(&mut |event| {
            let is_routine = !matches!(event, Event::Notice(_) | Event::Warning(_));
            if exception.is_none() && !(is_routine && last_turn.is_some_and(|then| then.elapsed() < TURN)) {
                last_turn = is_routine.then(Instant::now).or(last_turn);
                exception = Python::attach(|py| py.check_signals().and_then(|()| tell(listener.bind(py), event))).err();
            }
            if exception.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    exception.map_or_else(|| outcome.map_err(raised), Err)
}

fn tell(listener: &Bound<PyAny>, event: Event) -> PyResult<()> {
    match event {
        Event::Notice(text) => listener.call_method1("notice", (text,)).map(drop),
        Event::Warning(text) => listener.call_method1("warning", (text,)).map(drop),
        Event::Progress(Progress { phase, steps, pressure_ratio, residual, tolerance, .. }) => {
            listener.call_method1("progress", (phase, steps, pressure_ratio, residual, tolerance)).map(drop)
        }
        Event::Jobs { done, total } => listener.call_method1("share", ("jobs", done as f64 / total as f64)).map(drop),
        Event::Solving { task, share } => listener.call_method1("share", (task, share)).map(drop),
    }
}

/// For work that cannot stop, such as LAPACK's. After Ctrl-C it runs to its end on its own thread, and is thrown away.
pub(super) fn interruptible<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = mpsc::channel();
    let worker = Worker::new();
    std::thread::Builder::new().spawn(move || {
        let outcome = work();
        drop(worker);
        drop(sender.send(outcome));
    })?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(TURN) {
                Ok(outcome) => return outcome.map_err(raised),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("grainpack failed inside")),
            }
        }
    })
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
