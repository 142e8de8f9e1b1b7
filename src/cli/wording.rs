//! How the command names a setting in a message of the library.

use grainpack::Message;

#[derive(Clone, Copy)]
pub enum Naming {
    /// As in `--max-steps` and `--backend cpu`.
    Flags,
    /// As in `max_steps` and `backend = cpu`, for settings that stand in a file.
    Keys,
}

impl Naming {
    pub fn spell(self, message: &Message) -> String {
        match self {
            Self::Keys => message.to_string(),
            Self::Flags => message.spelled(|key, value| match value {
                Some(value) => format!("`{} {value}`", flag(key)),
                None => format!("`{}`", flag(key)),
            }),
        }
    }
}

fn flag(key: &str) -> String {
    match key {
        // Other commands advise these too.
        "lowest" => "modes --lowest".into(),
        "density_of_states" => "modes --dos".into(),
        _ => format!("--{}", key.replace('_', "-")),
    }
}
