//! Enrols a device, and writes each agent's hook entries.

pub mod commands;
pub mod device;
mod edit;
mod entry;
mod site;
mod targets;

pub use site::{agent_states, has_entry};
