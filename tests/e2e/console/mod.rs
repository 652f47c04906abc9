//! The policy, activity and overview pages, and the browser tests.

mod activity;
mod browser;
mod pages;
mod policy;

use byleave_tests::{Client, shell_event};

/// What the plain hook endpoint decides about a command, which is never run. A hold is `deny` there.
fn ask(device: &Client, command: &str) -> String {
    device.post("/api/v1/hooks/codex", &shell_event(command)).expect(200).json()["decision"]
        .as_str()
        .unwrap()
        .to_owned()
}
