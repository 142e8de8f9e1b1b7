//! Which settings make a packing the one that it is.

use super::keys::Role;
use super::{Config, DEFAULT_MAX_STEPS};
use crate::engine::Backend;
use crate::model::record::Target;
use crate::protocol::Protocol;

impl Config {
    /// The settings that make this packing again anywhere: choices spelled out, and nothing about this machine or
    /// about other files, so that the same packing is the same bytes.
    pub(crate) fn portable(&self, backend: Backend) -> Self {
        let mut portable = self.without(&[Role::Machine, Role::Output]);
        if self.sieve_curve.is_some() {
            // The curve gives them again.
            (portable.diameters, portable.diameter) = (None, Self::default().diameter);
        }
        Self {
            pressure: self.target().filter(|_| self.virial_pressure.is_none()).map(Target::value),
            protocol: Some(self.chosen_protocol()),
            backend,
            max_steps: self.max_steps.max(DEFAULT_MAX_STEPS),
            ..portable
        }
    }

    /// Only the settings that decide which packing results; the rest at their defaults.
    pub(crate) fn identity(&self) -> Self {
        let default = Self::default();
        let mut identity = self.portable(Backend::Auto).without(&[Role::Stopping]);
        identity.aspect.take_if(|aspect| aspect.iter().all(|&proportion| proportion == aspect[0]));
        if !self.is_frictional() {
            identity.kt_ratio = default.kt_ratio;
            identity.mindlin = default.mindlin;
            identity.gamma_tangential = default.gamma_tangential;
        }
        identity.independent_sides &= !self.shear_stabilized;
        if self.packing_fraction.is_some() {
            identity.descent = default.descent;
        }
        match self.chosen_protocol() {
            Protocol::Quench => identity.gamma_normal = 0.0,
            Protocol::Verlet => identity.descent = default.descent,
            Protocol::Anneal => (identity.gamma_normal, identity.descent) = (0.0, default.descent),
        }
        identity
    }

    /// The settings that are not at their defaults, but play no part in this run.
    pub(super) fn unused_dynamics(&self) -> Vec<&'static str> {
        let used = self.identity();
        let is_unused = [
            ("kt_ratio", self.kt_ratio != used.kt_ratio),
            ("mindlin", self.mindlin != used.mindlin),
            ("gamma_normal", self.gamma_normal != used.gamma_normal),
            ("gamma_tangential", self.gamma_tangential != used.gamma_tangential),
            ("descent", self.descent != used.descent),
        ];
        is_unused.into_iter().filter_map(|(key, is_unused)| is_unused.then_some(key)).collect()
    }

    /// How the packing that `stored` made differs from the one that `self` asks for.
    pub(crate) fn differences_from(&self, stored: &Self) -> Vec<String> {
        let [asked, stored] = [self, stored].map(|config| serde_json::json!(config.identity()));
        let show = |value: &serde_json::Value| match value {
            serde_json::Value::Null => "unset".to_owned(),
            serde_json::Value::Array(list) if list.len() > 3 => format!("a list of {} from {} on", list.len(), list[0]),
            other => other.to_string(),
        };
        (asked.as_object().into_iter().flatten())
            .filter(|(key, value)| stored[key] != **value)
            .map(|(key, value)| format!("{key} is {} there, not {}", show(&stored[key]), show(value)))
            .collect()
    }
}
