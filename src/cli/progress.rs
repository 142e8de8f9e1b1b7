//! Shows a run's events on stderr, and turns signals into a request to stop.

use std::cell::RefCell;
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use grainpack::{Event, Message, Progress};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::wording::Naming;

const BAR_LENGTH: u64 = 1000;
const BAR_INTERVAL: Duration = Duration::from_millis(50);
const LINE_INTERVAL: Duration = Duration::from_secs(10);
/// A solver that ends sooner shows nothing.
const QUICK_SOLVE: Duration = Duration::from_secs(1);

pub struct Monitor {
    pub naming: Naming,
    quiet: bool,
    terminal: bool,
    bar: Option<ProgressBar>,
    started: Instant,
    last_shown: Instant,
    phases_shown: Vec<&'static str>,
    signal: Arc<AtomicUsize>,
}

/// Prints a line on stderr. A closed stderr must not end a long run.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

thread_local! {
    /// Among several files, the one that this thread works on.
    static SUBJECT: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn warn(warning: impl Into<Message>) {
    let text = Naming::Flags.spell(&warning.into());
    let subject = SUBJECT.with_borrow(|subject| subject.as_ref().map(|file| naming(file, &text)));
    note(&format!("warning: {}", subject.unwrap_or(text)));
}

/// The text, with the file before it unless it names that already.
pub fn naming(file: &str, text: &str) -> String {
    if text.contains(file) { text.into() } else { format!("{file}: {text}") }
}

/// Makes the job's warnings name the file.
pub fn about<T>(file: &Path, job: impl FnOnce() -> T) -> T {
    SUBJECT.set(Some(file.display().to_string()));
    let outcome = job();
    SUBJECT.set(None);
    outcome
}

impl Monitor {
    pub fn new(quiet: bool) -> Self {
        let terminal = std::io::stderr().is_terminal();
        Self {
            naming: Naming::Flags,
            quiet,
            terminal,
            bar: None,
            started: Instant::now(),
            last_shown: Instant::now(),
            phases_shown: Vec::new(),
            signal: Arc::default(),
        }
    }

    /// From now on SIGINT and SIGTERM stop the run between two batches, instead of killing the process.
    pub fn watcher(&mut self) -> impl FnMut(Event) -> ControlFlow<()> {
        let signalled = Arc::new(AtomicBool::new(false));
        // Ctrl-C after a first signal ends the process at once, as in a long eigensolve. A second SIGTERM does not,
        // since a scheduler and a job script may each send one.
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, 128 + SIGINT, signalled.clone());
        for signal in [SIGINT, SIGTERM] {
            // If this fails, the signal kills as it always would.
            let _ = signal_hook::flag::register(signal, signalled.clone());
            let _ = signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize);
        }
        move |event| {
            self.show(event);
            if self.signal.load(Ordering::Relaxed) == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        }
    }

    /// For a solver, which has nothing to save: a signal still ends the process at once.
    pub fn display(&mut self) -> impl FnMut(Event) -> ControlFlow<()> {
        move |event| {
            self.show(event);
            ControlFlow::Continue(())
        }
    }

    /// Makes room for lines that do not go through the monitor.
    pub fn clear(&mut self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Warning(warning) => self.line(&format!("warning: {}", self.naming.spell(&warning))),
            Event::Notice(notice) if !self.quiet => self.line(&self.naming.spell(&notice)),
            Event::Progress(progress) if !self.quiet => self.show_progress(&progress),
            Event::Jobs { done, total, .. } if !self.quiet => {
                self.show_status("jobs", done as f64 / total as f64, || format!("{done} of {total} jobs done"));
            }
            Event::Solving { task, share, .. } if !self.quiet && self.started.elapsed() > QUICK_SOLVE => {
                self.show_status(task, share, || format!("{task}  {:.0}%", 100.0 * share));
            }
            _ => {}
        }
    }

    pub fn show_files(&mut self, done: usize, total: usize) {
        if !self.quiet && self.started.elapsed() > QUICK_SOLVE {
            self.show_status("files", done as f64 / total as f64, || format!("{done} of {total} files done"));
        }
    }

    pub fn notice(&mut self, notice: &str) {
        self.show(Event::Notice(notice.into()));
    }

    fn line(&self, line: &str) {
        self.bar.as_ref().map_or_else(|| note(line), |bar| bar.suspend(|| note(line)));
    }

    fn show_progress(&mut self, progress: &Progress) {
        let Progress { phase, steps, pressure_ratio, residual, tolerance, increment, .. } = *progress;
        if let Some([increment, last]) = increment {
            return self.show_status("deform", increment as f64 / last as f64, || {
                format!("increment {increment} of {last}  step {steps:<8}  residual {residual:.1e}")
            });
        }
        // The bar counts the digits of balance reached, and falls back at a rearrangement.
        self.show_status(phase, residual.ln() / tolerance.ln(), || {
            let has_target = pressure_ratio != 1.0;
            let pressure = if has_target { format!("P/Pt {pressure_ratio:<8.4}  ") } else { String::new() };
            format!("{phase:<8}  step {steps:<8}  {pressure}residual {residual:.1e}")
        });
    }

    fn show_status(&mut self, phase: &'static str, share: f64, status: impl FnOnce() -> String) {
        if !self.phases_shown.contains(&phase) {
            self.phases_shown.push(phase);
        } else if self.last_shown.elapsed() < if self.terminal { BAR_INTERVAL } else { LINE_INTERVAL } {
            return;
        }
        self.last_shown = Instant::now();
        if !self.terminal {
            return note(&status());
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{elapsed:>4} [{bar:16}] {wide_msg}").expect("the template is valid");
            ProgressBar::new(BAR_LENGTH).with_style(style.progress_chars("=> "))
        });
        bar.set_position((share.clamp(0.0, 1.0) * BAR_LENGTH as f64) as u64);
        bar.set_message(status());
    }

    /// Clears the bar, and returns the signal that arrived, or 0.
    pub fn finish(mut self) -> u8 {
        self.clear();
        self.signal.load(Ordering::Relaxed) as u8
    }
}
