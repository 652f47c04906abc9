//! Turns a coding agent's call into effects and a verdict. Pure: no disk, network or clock.

// This code reads whatever a model writes, on a server that all tenants share.
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod adapters;
pub mod bash;
mod call;
mod effect;
mod facts;
pub mod languages;
pub mod lower;
mod message;
pub mod patch;
pub mod policy;
pub mod programs;
mod record;
pub mod secrets;
mod verdict;
pub mod visible;
pub mod wire;

pub use call::*;
pub use effect::*;
pub use facts::*;
pub use message::*;
pub use record::*;
pub use verdict::*;
