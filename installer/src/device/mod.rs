//! What the hook and the installer share: the device's folder, its stored state, and the way to its server.

mod cache;
mod client;
mod files;
mod home;
mod settings;
mod signature;
mod spool;
mod state;
#[cfg(feature = "tls")]
mod tls;

pub use cache::Cache;
pub use client::{Client, Connection, Failure};
pub use files::{create_private_dir, open_to_append, write_private};
pub use home::Home;
pub use settings::{Pinned, Settings};
pub use signature::verify;
pub use spool::Spool;
pub use state::device_state;

/// This build's name among the server's downloads.
pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

pub fn now_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

/// An id in the form of `wire::Question::id`.
pub fn new_id() -> anyhow::Result<String> {
    let mut random = [0; 10];
    getrandom::fill(&mut random).map_err(|error| anyhow::anyhow!("the system gave no random bytes: {error}"))?;
    Ok(format!("{:012x}{}", now_ms() & 0xffff_ffff_ffff, hex::encode(random)))
}
