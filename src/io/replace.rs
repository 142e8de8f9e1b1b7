//! The one rule for whether a command may replace a file.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Result, require};
use crate::message::{Key, Message, message};

/// The bytes at the start of a file in which its kind shows.
const HEAD: u64 = 4096;

/// The right that a command has to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    /// The user named it for a packing, which may take the place of the one that it was made from.
    Packing,
    /// The user named it for anything else.
    Named,
    /// The command chose the name. Outputs of this kind have this text near their start.
    Kind(&'static str),
    /// The command chose the name, and knows whether an earlier run of its own wrote there.
    Earlier(bool),
}

impl Claim {
    /// For a packing beside a result of `pack`.
    pub(crate) fn beside_result(path: &Path) -> Self {
        Self::Kind(if super::extension(path) == "npz" { "positions.npy" } else { super::mat::SIGNATURE })
    }

    fn holds_on(self, path: &Path) -> bool {
        match self {
            Self::Packing | Self::Named => true,
            Self::Earlier(is_own) => is_own,
            Self::Kind(text) => head_of(path).is_some_and(|head| head.is_empty() || head.contains(text)),
        }
    }
}

pub(crate) fn head_of(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).ok()?;
    Some(String::from_utf8_lossy(&head).into_owned())
}

fn is_same(first: &Path, second: &Path) -> bool {
    let absolute = |path| std::path::absolute(path).ok();
    absolute(first) == absolute(second) || (first.is_file() && same_file::is_same_file(first, second).unwrap_or(false))
}

/// No two outputs share a file, and none replaces an input, but for a packing that the user has named so. A file that
/// the user did not name is replaced only if it is an earlier output of the same kind, or with `force`, which is `None`
/// where a command has no such setting. The outputs that the user named come first.
pub fn require_replaceable(outputs: &[(PathBuf, Claim)], inputs: &[&Path], force: Option<bool>) -> Result<()> {
    for (place, (path, claim)) in outputs.iter().enumerate() {
        let name = path.display();
        let is_named = |claim: &Claim| matches!(claim, Claim::Packing | Claim::Named);
        // The names that a command chooses differ by design, and may be very many.
        let mut named = outputs.iter().enumerate().take_while(|(_, other)| is_named(&other.1));
        require!(
            named.all(|(own, (other, _))| own == place || !is_same(path, other)),
            "two outputs would go to the same file, {name}",
            "give each its own"
        );
        require!(
            *claim == Claim::Packing || inputs.iter().all(|input| !is_same(path, input)),
            "{name} is the input",
            "give the output another name"
        );
        require!(
            !path.is_file() || force == Some(true) || claim.holds_on(path),
            "{name} would be replaced, and is no earlier output of this kind",
            message!(
                "move it, or name the output otherwise",
                force.map_or(Message::default(), |_| message!(", or use ", Key("force")))
            )
        );
    }
    Ok(())
}
