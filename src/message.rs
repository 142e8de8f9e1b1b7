//! Text for people, in which a setting stays a value until a front end spells it.

use std::fmt::{self, Display};

/// The text of a warning, a notice or an error. It displays a setting by its key, as in `max_steps` or `backend = cpu`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Message {
    text: String,
    /// In order.
    mentions: Vec<Mention>,
}

/// A setting that a message names, and the bytes of the text that do so.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    start: usize,
    end: usize,
    key: &'static str,
    value: Option<String>,
}

impl Message {
    /// The keys of the settings that it names.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.mentions.iter().map(|mention| mention.key)
    }

    /// The text for a front end that has its own spelling of a key, and of the value that is advised for it.
    pub fn spelled(&self, spell: impl Fn(&str, Option<&str>) -> String) -> String {
        let mut spelled = String::new();
        let mut done = 0;
        for Mention { start, end, key, value } in &self.mentions {
            spelled += &self.text[done..*start];
            spelled += &spell(key, value.as_deref());
            done = *end;
        }
        spelled + &self.text[done..]
    }

    pub(crate) fn then(mut self, more: impl Into<Self>) -> Self {
        let Self { text, mentions } = more.into();
        let offset = self.text.len();
        let moved = |mention: Mention| Mention { start: mention.start + offset, end: mention.end + offset, ..mention };
        self.mentions.extend(mentions.into_iter().map(moved));
        self.text += &text;
        self
    }

    fn naming(key: &'static str, value: Option<String>) -> Self {
        let text = value.as_ref().map_or_else(|| format!("`{key}`"), |value| format!("`{key} = {value}`"));
        Self { mentions: vec![Mention { start: 0, end: text.len(), key, value }], text }
    }
}

/// The key of a setting.
#[derive(Clone, Copy)]
pub(crate) struct Key(pub &'static str);

impl Key {
    pub fn set_to(self, value: impl Display) -> Message {
        Message::naming(self.0, Some(value.to_string()))
    }
}

impl From<Key> for Message {
    fn from(Key(key): Key) -> Self {
        Self::naming(key, None)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, mentions: Vec::new() }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Self> for Message {
    fn from(message: &Self) -> Self {
        message.clone()
    }
}

impl Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl std::ops::Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl serde::Serialize for Message {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

/// Joins parts into a [`Message`]. A literal may capture variables, as in `format!`.
macro_rules! message {
    (@part $words:literal) => { format!($words) };
    (@part $part:expr) => { $part };
    ($($part:expr),+ $(,)?) => { $crate::message::Message::default()$(.then($crate::message::message!(@part $part)))+ };
}

pub(crate) use message;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_are_spelled_and_never_the_words_of_a_user() {
        let file = "`force`.csv";
        let advice = message!("use ", Key("force"), " or ", Key("backend").set_to("cpu"));
        let whole = message!("{file} exists; ", advice, ".");
        assert_eq!(whole.to_string(), "`force`.csv exists; use `force` or `backend = cpu`.");
        let flag = |key: &str, value: Option<&str>| format!("--{key}={}", value.unwrap_or("on"));
        assert_eq!(whole.spelled(flag), "`force`.csv exists; use --force=on or --backend=cpu.");
        assert!(whole.keys().eq(["force", "backend"]));
    }
}
