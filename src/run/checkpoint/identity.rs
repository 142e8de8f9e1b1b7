//! What a run was asked for, so that no other run takes up its checkpoint.

use crate::config::Config;
use crate::error::Result;
use crate::message::{Key, Message, message};

pub(crate) enum Identity {
    /// Of a packing that is made from its settings.
    Settings(Box<Config>),
    /// Of a run from a given state, and what an earlier release may have stored for the same command.
    Fingerprint { own: String, released: Option<String> },
}

impl Identity {
    pub(super) fn to_text(&self) -> Result<String> {
        match self {
            Self::Settings(config) => config.identity().to_ron(),
            Self::Fingerprint { own, .. } => Ok(own.clone()),
        }
    }

    /// What the run that stored this text is, in words, unless it is this one.
    pub(super) fn other_run(&self, stored: &str) -> Option<Message> {
        match (self, Config::from_ron(stored)) {
            (Self::Settings(config), Ok(stored)) => {
                let differences = config.differences_from(&stored).join(", ");
                (!differences.is_empty()).then(|| message!("a run with other parameters: {differences}"))
            }
            (Self::Settings(_), Err(_)) => Some("a run that `relax` or a later grainpack started".into()),
            (Self::Fingerprint { own, released }, _) if own == stored || released.as_deref() == Some(stored) => None,
            (Self::Fingerprint { own, .. }, _) if own.starts_with(stored) && own.ends_with("independent=false") => {
                Some(message!("this run with every side free, which ", Key("fixed_sides").set_to("none"), " resumes"))
            }
            (Self::Fingerprint { .. }, _) => Some("another run".into()),
        }
    }
}
