//! Which settings make a packing the one that it is.

use serde_json::Value;

use super::keys::Role;
use super::sizes::USUAL_SIZE_EXPONENT;
use super::{Config, DEFAULT_MAX_STEPS, Distribution};
use crate::engine::Backend;
use crate::model::record::Target;
use crate::protocol::swap::USUAL_ROUNDS;
use crate::protocol::{DEFAULT_INERTIAL_NUMBER, Protocol};

impl Config {
    /// The settings that make this packing again anywhere: choices spelled out, and nothing about this machine or
    /// about other files, so that the same packing is the same bytes.
    pub(crate) fn portable(&self, backend: Backend) -> Self {
        let mut portable = self.without(&[Role::Machine, Role::Output]);
        if self.sieve_curve.is_some() {
            // The curve gives them again.
            portable.diameters = None;
            portable.diameter = None;
        }
        Self {
            pressure: self.target().filter(|_| self.virial_pressure.is_none()).map(Target::value),
            protocol: Some(self.chosen_protocol()),
            inertial_number: self.has_piston().then(|| self.inertial_number.unwrap_or(DEFAULT_INERTIAL_NUMBER)),
            swap_rounds: (self.protocol == Some(Protocol::Swap)).then(|| self.swap_rounds.unwrap_or(USUAL_ROUNDS)),
            size_exponent: (self.distribution == Distribution::Power)
                .then(|| self.size_exponent.unwrap_or(USUAL_SIZE_EXPONENT)),
            exponent: self.law().stated_exponent(),
            backend,
            max_steps: self.max_steps.max(DEFAULT_MAX_STEPS),
            ..portable
        }
        .with_defaults()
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
        // Results from before this setting have none.
        identity.inertial_number.take_if(|number| *number == DEFAULT_INERTIAL_NUMBER);
        for coefficient in
            [&mut identity.rolling_friction, &mut identity.twisting_friction, &mut identity.wall_friction]
        {
            coefficient.take_if(|value| *value == 0.0);
        }
        identity.independent_sides &= !self.shear_stabilized;
        if self.packing_fraction.is_some() {
            identity.descent = default.descent;
        }
        match self.chosen_protocol() {
            Protocol::Quench => identity.gamma_normal = 0.0,
            Protocol::Verlet => identity.descent = default.descent,
            Protocol::Anneal | Protocol::Swap => {
                identity.gamma_normal = 0.0;
                identity.descent = default.descent;
            }
        }
        identity.with_defaults()
    }

    fn has_piston(&self) -> bool {
        self.is_frictional() && self.target().is_some()
    }

    /// The settings that are not at their defaults, but play no part in this run.
    pub(super) fn unused_dynamics(&self) -> Vec<&'static str> {
        let used = self.identity();
        let is_unused = [
            ("kt_ratio", self.kt_ratio() != used.kt_ratio()),
            ("mindlin", self.mindlin() != used.mindlin()),
            ("gamma_normal", self.gamma_normal != used.gamma_normal),
            ("gamma_tangential", self.gamma_tangential != used.gamma_tangential),
            ("inertial_number", self.inertial_number.is_some() && !self.has_piston()),
            ("rolling_ratio", self.rolling_ratio.is_some() && !self.model().has_couples()),
            ("twisting_ratio", self.twisting_ratio.is_some() && !self.model().has_couples()),
            ("swap_rounds", self.swap_rounds.is_some() && used.swap_rounds.is_none()),
            ("descent", self.descent != used.descent),
        ];
        is_unused.into_iter().filter_map(|(key, is_unused)| is_unused.then_some(key)).collect()
    }

    /// How the packing that `stored` made differs from the one that `self` asks for.
    pub(crate) fn differences_from(&self, stored: &Self) -> Vec<String> {
        let [asked, stored] = [self, stored].map(|config| serde_json::json!(config.identity()));
        let keys = asked.as_object().into_iter().flatten().map(|(key, _)| key);
        // Settings that are not set may be left out of either.
        let stored_only =
            stored.as_object().into_iter().flatten().map(|(key, _)| key).filter(|key| asked.get(key).is_none());
        let differing = keys.chain(stored_only).filter(|key| stored[key] != asked[key]);
        differing.map(|key| difference(key, [&stored[key], &asked[key]])).collect()
    }

    /// The settings that a table shows, but that play no part in this run.
    pub(crate) fn idle_keys(&self) -> Vec<&'static str> {
        let protocol = self.chosen_protocol();
        let dynamics = [
            ("kt_ratio", self.is_frictional()),
            ("mindlin", self.is_frictional()),
            ("gamma_normal", protocol == Protocol::Verlet),
            ("gamma_tangential", self.is_frictional()),
            ("descent", protocol == Protocol::Quench && self.packing_fraction.is_none()),
        ];
        let sizes = self.size_settings().map(|(key, _, is_used)| (key, is_used));
        let diameter = ("diameter", self.diameters.is_none());
        [diameter]
            .into_iter()
            .chain(sizes)
            .chain(dynamics)
            .filter(|(_, is_used)| !is_used)
            .map(|(key, _)| key)
            .collect()
    }
}

/// Of two long lists, it names the first entry that differs.
fn difference(key: &str, [stored, asked]: [&Value; 2]) -> String {
    let show = |value: &Value| match value {
        Value::Null => "unset".to_owned(),
        Value::Array(list) if list.len() > 3 => format!("a list of {}", list.len()),
        other => other.to_string(),
    };
    let lists = stored
        .as_array()
        .zip(asked.as_array())
        .filter(|(stored, asked)| stored.len() > 3 && stored.len() == asked.len());
    match lists.and_then(|(stored, asked)| stored.iter().zip(asked).position(|(stored, asked)| stored != asked)) {
        Some(place) => format!("entry {} of {key} is {} there, not {}", place + 1, stored[place], asked[place]),
        None => format!("{key} is {} there, not {}", show(stored), show(asked)),
    }
}
