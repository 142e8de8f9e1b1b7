//! What is known of a configuration apart from its values.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Config;
use crate::message::Message;

/// Which of the settings that others replace were written out, even if at their defaults.
#[derive(Clone, Debug, Default, Deserialize)]
// It is read from the text of a `Config`, which in RON may begin with that name.
#[serde(default, rename = "Config")]
pub(crate) struct Stated {
    pub(super) n: Option<IgnoredAny>,
    pub(super) diameter: Option<IgnoredAny>,
    pub(super) law: Option<IgnoredAny>,
    pub(super) stiffness: Option<IgnoredAny>,
    pub(super) kt_ratio: Option<IgnoredAny>,
    pub(super) mindlin: Option<IgnoredAny>,
    pub(super) mass: Option<IgnoredAny>,
    pub(super) mass_by_volume: Option<IgnoredAny>,
    /// Once the settings have been resolved, what the user should hear of that.
    #[serde(skip)]
    pub(super) resolution: Option<Resolution>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Resolution {
    pub warnings: Vec<Message>,
    /// If there are too few grains to follow the sieve curve.
    pub shortage: Option<Message>,
}

/// How settings were written is no difference between them.
impl PartialEq for Stated {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Notes which keys the user has given, so that one that another setting contradicts is noticed even at its default.
pub fn state_keys(config: &mut Config, is_given: impl Fn(&str) -> bool) {
    let Stated { n, diameter, law, stiffness, kt_ratio, mass, .. } = &mut config.stated;
    let keys = [
        ("n", n),
        ("diameter", diameter),
        ("law", law),
        ("stiffness", stiffness),
        ("kt_ratio", kt_ratio),
        ("mass", mass),
    ];
    keys.into_iter().filter(|(key, _)| is_given(key)).for_each(|(_, stated)| *stated = Some(IgnoredAny));
}
