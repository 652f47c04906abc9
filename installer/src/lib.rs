//! Enrols a device, and writes each agent's hook entries.

pub mod device;
