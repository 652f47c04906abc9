//! What a device tells the server about itself.

use std::path::Path;

use byleave_engine::wire::DeviceState;

use super::{Cache, Home, Settings, Spool, platform};

/// Reads files only, since it runs whenever an agent starts.
pub fn device_state(home: &Home, settings: &Settings, project: &Path) -> DeviceState {
    DeviceState {
        shim_version: env!("CARGO_PKG_VERSION").into(),
        platform: platform(),
        started: None,
        agents: crate::agent_states(home, project),
        policy_version: Cache::new(home, settings).load().ok().map(|bundle| bundle.version),
        spooled_bytes: Spool::new(home).bytes(),
    }
}
