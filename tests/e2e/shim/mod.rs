//! The hook on a developer's machine, with and without its server.

mod codex;
mod commands;
mod failures;
mod network;
mod outages;
mod results;
mod waiting;

use byleave_tests::{Machine, Org, Server};

const NO_WAIT: &str = "[approvals]\nwait = \"0s\"\n";
const FORCE_PUSH: &str = "git push --force origin main";

fn enrolled(policy: &str) -> (Server, Org, Machine) {
    let server = Server::start();
    let org = server.org("acme");
    org.publish(policy);
    let machine = Machine::enrolled(&org);
    (server, org, machine)
}

/// How many events hold `text`.
fn logged(org: &Org, text: &str) -> usize {
    org.events().iter().filter(|event| event.to_string().contains(text)).count()
}

/// Everything under a folder, as text.
fn contents(folder: &std::path::Path) -> String {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    files.map(|file| String::from_utf8_lossy_owned(std::fs::read(file.path()).unwrap_or_default())).collect()
}
