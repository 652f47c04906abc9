//! The real parts that end-to-end tests and benchmarks drive. A part that is missing panics: nothing is skipped.

pub mod agents;
mod browser;
mod codex;
mod http;
mod machine;
mod mail;
mod network;
mod people;
mod postgres;
mod process;
mod server;
pub mod stub;

pub use browser::browse;
pub use codex::{CodexMode, CodexRun, Step};
pub use http::{Client, Response};
pub use machine::{Machine, Ran, codex_event, shell_event};
pub use mail::{Mail, Mailbox};
pub use network::{Certificates, Relay};
pub use people::{PASSWORD, Person};
pub use postgres::Postgres;
pub use process::{Process, assert_loopback_only, binary, checkout, eventually, free_port, scratch_dir, tool};
pub use server::{Database, Org, Server, ServerBuilder};
