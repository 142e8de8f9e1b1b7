//! The library's messages name keys, such as `max_steps` or `backend = cpu`. The command's name flags.

use std::sync::atomic::{AtomicBool, Ordering};

/// The keys that messages recommend, and their flags. Other words in backticks stay as they are.
const FLAGS: [(&str, &str); 25] = [
    ("adapter", "--adapter"),
    ("backend", "--backend"),
    ("box", "--box"),
    ("by", "--by"),
    ("columns", "--columns"),
    ("density_of_states", "modes --dos"),
    ("fixed_sides", "--fixed-sides"),
    ("force", "--force"),
    ("format", "--format"),
    ("frame", "--frame"),
    ("friction", "--friction"),
    ("independent_sides", "--independent-sides"),
    ("law", "--law"),
    ("lowest", "modes --lowest"),
    ("mass", "--mass"),
    ("max_steps", "--max-steps"),
    ("out", "--out"),
    ("pressure", "--pressure"),
    ("protocol", "--protocol"),
    ("slice", "--slice"),
    ("stiffness", "--stiffness"),
    ("threads", "--threads"),
    ("tol", "--tol"),
    ("unstressed", "--unstressed"),
    ("walls", "--walls"),
];

static KEEPS_KEYS: AtomicBool = AtomicBool::new(false);

/// For messages about settings that stand in a file.
pub fn keep_keys() {
    KEEPS_KEYS.store(true, Ordering::Relaxed);
}

pub fn with_flags(message: &str) -> String {
    let mut message = message.to_owned();
    if !KEEPS_KEYS.load(Ordering::Relaxed) {
        for (key, flag) in FLAGS {
            message = message.replace(&format!("`{key}`"), &format!("`{flag}`"));
            message = message.replace(&format!("`{key} = "), &format!("`{flag} "));
        }
    }
    message
}
