//! The one error type of the library.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::message::{Message, message};

/// A result whose failure is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job failed. The variant is the kind of failure, and [`problem`](Self::problem) has its cause and its remedy.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An argument, a setting or the content of a file is unusable.
    Input(Problem),
    /// The job needs more memory than the process may have.
    Memory(Problem),
    /// The operating system refused to read or write a file.
    #[non_exhaustive]
    Io {
        /// What was attempted, such as "write".
        action: &'static str,
        /// The file or folder concerned.
        path: PathBuf,
        /// The system's own error.
        cause: std::io::Error,
    },
    /// The GPU is missing, failed or was lost.
    Device(Problem),
    /// The run ended without reaching its goal.
    #[non_exhaustive]
    NotConverged {
        /// Steps taken.
        steps: u64,
        /// What stopped the run.
        reason: Problem,
    },
    /// The progress callback asked to stop.
    #[non_exhaustive]
    Cancelled {
        /// Steps taken.
        steps: u64,
    },
}

/// What has gone wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem(Box<(Message, Option<Message>)>);

impl Problem {
    /// From a cause and a remedy.
    pub fn new(cause: impl Into<Message>, remedy: impl Into<Message>) -> Self {
        Self(Box::new((cause.into(), Some(remedy.into()))))
    }

    pub(crate) fn without_remedy(cause: Message) -> Self {
        Self(Box::new((cause, None)))
    }

    /// What has gone wrong.
    pub fn cause(&self) -> &Message {
        &self.0.0
    }

    /// What to do about it, where the cause does not say so itself. [`Message::keys`] lists the settings to change.
    pub fn remedy(&self) -> Option<&Message> {
        self.0.1.as_ref()
    }

    /// The cause and the remedy as one sentence.
    pub fn message(&self) -> Message {
        self.remedy().into_iter().fold(self.cause().clone(), |cause, remedy| message!(cause, "; ", remedy))
    }

    /// With these words before its cause.
    pub(crate) fn after(&self, words: impl Into<Message>) -> Self {
        Self(Box::new((words.into().then(self.cause()), self.remedy().cloned())))
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(formatter)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem().fmt(formatter)
    }
}

impl std::error::Error for Error {}

impl Error {
    /// Its cause and its remedy. The error displays as they do.
    pub fn problem(&self) -> Problem {
        match self {
            Self::Input(problem) | Self::Memory(problem) | Self::Device(problem) => problem.clone(),
            Self::Io { action, path, cause } => Problem::new(
                format!("cannot {action} {}: {cause}", path.display()),
                "check the path, its permissions and the free space",
            ),
            Self::NotConverged { steps, reason } => reason.after(format!("not converged after {steps} steps: ")),
            Self::Cancelled { steps: 0 } => problem!("interrupted"),
            Self::Cancelled { steps } => problem!("interrupted after {steps} steps"),
        }
    }

    /// Whether the request itself is at fault, so that the same one would fail again.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Memory(_))
    }

    /// Wraps a system error, for use in `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// Names the file in a complaint about its content.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.about(path.display().to_string())
    }

    /// Names what a refusal is about.
    pub(crate) fn about(self, subject: impl Into<Message>) -> Self {
        let subject = subject.into().then(": ");
        match self {
            Self::Input(problem) => Self::Input(problem.after(subject)),
            Self::Memory(problem) => Self::Memory(problem.after(subject)),
            other => other,
        }
    }

    /// The same failure of a run, after this many steps.
    pub(crate) fn after_steps(self, steps: u64) -> Self {
        match self {
            Self::NotConverged { reason, .. } => Self::NotConverged { steps, reason },
            Self::Cancelled { .. } => Self::Cancelled { steps },
            other => other,
        }
    }
}

/// Makes a [`Problem`] from a cause and perhaps a remedy, each of which is a part of a [`message!`].
macro_rules! problem {
    ($cause:expr $(,)?) => {
        $crate::error::Problem::without_remedy($crate::message::message!($cause))
    };
    ($cause:expr, $remedy:expr $(,)?) => {
        $crate::error::Problem::new($crate::message::message!($cause), $crate::message::message!($remedy))
    };
}

/// Makes an [`Error::Input`] likewise.
macro_rules! bad_input {
    ($($problem:tt)+) => { $crate::error::Error::Input($crate::error::problem!($($problem)+)) };
}

/// Returns an [`Error::Input`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($problem:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::bad_input!($($problem)+));
        }
    };
}

pub(crate) use {bad_input, problem, require};

pub(crate) fn require_positive(name: impl Into<Message>, value: f64) -> Result<()> {
    require!(value.is_finite() && value > 0.0, message!(name, " is {value:?}"), "give a finite number above 0");
    Ok(())
}

pub(crate) fn require_not_negative(name: impl Into<Message>, value: f64) -> Result<()> {
    require!(value.is_finite() && value >= 0.0, message!(name, " is {value:?}"), "give a finite number, 0 or above");
    Ok(())
}

/// For a stiffness, a length or a mass. The range keeps every product of them, such as K D³, within f64.
pub(crate) fn require_unit(name: impl Into<Message> + Copy, value: f64) -> Result<()> {
    require_positive(name, value)?;
    require!((1e-30..=1e30).contains(&value), message!(name, " is {value:e}"), "give 1e-30 to 1e30");
    Ok(())
}
