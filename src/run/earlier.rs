//! Finds what a request has left on disk under a protocol that it does not name.
//!
//! Release 0.1.0 quenched at every size. What it made or began by default must not become another run's now.

use super::checkpoint;
use crate::config::Config;
use crate::io::stored_config;
use crate::protocol::Protocol;

/// The protocol under which these resolved settings have been run or begun, if they would now `anneal` by default.
pub(crate) fn protocol_on_disk(config: &Config) -> Option<Protocol> {
    if !config.anneals_by_default() {
        return None;
    }
    let path = config.path();
    // Whatever is wrong with a file is reported by the run that reads it whole.
    let text = if path.is_file() { stored_config(&path).ok() } else { checkpoint::identity_beside(&path) };
    let stored = Config::from_ron(&text?).ok()?;
    let is_same_run = Config { protocol: stored.protocol, ..config.clone() }.differences_from(&stored).is_empty();
    stored.protocol.filter(|&protocol| is_same_run && protocol != Protocol::Verlet)
}
