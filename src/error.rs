//! The one error type of the library.

use std::path::{Path, PathBuf};

/// A result whose failure is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job failed. Each message names the cause and, where there is one, the mend.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument, a setting or the content of a file is unusable.
    #[error("{0}")]
    Input(String),
    /// The operating system refused to read or write a file.
    #[error("cannot {action} {}: {cause}; check the path, its permissions and the free space", path.display())]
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
    #[error("{0}")]
    Device(String),
    /// The run ended without reaching its goal.
    #[error("not converged after {steps} steps: {reason}")]
    #[non_exhaustive]
    NotConverged {
        /// Steps taken.
        steps: u64,
        /// What stopped the run.
        reason: String,
    },
    /// The progress callback asked to stop.
    #[error("interrupted after {steps} steps")]
    #[non_exhaustive]
    Cancelled {
        /// Steps taken.
        steps: u64,
    },
}

impl Error {
    /// Wraps a system error, for use in `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// Names the file in a complaint about its content.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.about(path.display())
    }

    /// Names what a complaint about input is about.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{subject}: {message}")),
            other => other,
        }
    }
}

/// Rust writes 1e-320 with hundreds of zeros. In a message, such a number gets an exponent.
pub(crate) fn with_short_numbers(message: String) -> String {
    const LONGEST_NUMBER: usize = 25;
    let shortened = |word: &str| {
        let digits = word.trim_matches(|letter: char| letter.is_ascii_punctuation() && letter != '-');
        let number = digits.parse::<f64>().ok().filter(|_| digits.len() > LONGEST_NUMBER);
        number.map_or_else(|| word.to_owned(), |number| word.replacen(digits, &format!("{number:.3e}"), 1))
    };
    message.split(' ').map(shortened).collect::<Vec<_>>().join(" ")
}

/// Makes an [`Error::Input`] from format arguments.
macro_rules! bad_input {
    ($($message:tt)+) => { $crate::error::Error::Input($crate::error::with_short_numbers(format!($($message)+))) };
}

/// Returns an [`Error::Input`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::bad_input!($($message)+));
        }
    };
}

pub(crate) use {bad_input, require};

pub(crate) fn require_positive(name: &str, value: f64) -> Result<()> {
    require!(value.is_finite() && value > 0.0, "{name} is {value}; give a finite number above 0");
    Ok(())
}

pub(crate) fn require_not_negative(name: &str, value: f64) -> Result<()> {
    require!(value.is_finite() && value >= 0.0, "{name} is {value}; give a finite number, 0 or above");
    Ok(())
}

/// For a stiffness, a length or a mass. The range keeps every product of them, such as K D³, within f64.
pub(crate) fn require_unit(name: &str, value: f64) -> Result<()> {
    require_positive(name, value)?;
    require!((1e-30..=1e30).contains(&value), "{name} is {value:e}; give 1e-30 to 1e30");
    Ok(())
}
