//! Durable decisions a second, beside the Open Policy Agent with its decision log on.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use byleave_tests::{Client, Database, Postgres, Process, Server, ServerBuilder};
use byleave_tests::{checkout, eventually, free_port, scratch_dir, tool};

use crate::inputs::events;
use crate::load::{self, Load, request};
use crate::measure::peak_megabytes;

const TIME: Duration = Duration::from_secs(15);

pub fn run() {
    let baseline = open_policy_agent();
    let postgres = Postgres::start(true);
    for organizations in [1, 1000] {
        let on_postgres =
            unlimited().database(Database::Postgres).set("BYLEAVE_DATABASE_URL", &postgres.create_database());
        for (name, builder) in [("SQLite", unlimited()), ("PostgreSQL", on_postgres)] {
            let server = builder.start();
            let tokens: Vec<_> =
                (0..organizations).map(|n| server.org(&format!("o{n}")).device_token("load")).collect();
            let load = load::apply(&server.url, hook_requests(&tokens), TIME, usize::MAX);
            let recorded: usize = server.sql("SELECT count(*) FROM events WHERE kind = 'call'").parse().unwrap();
            assert_eq!(recorded, load.answered, "every answer is in the log");
            row(&format!("{name}, {organizations} org."), &load, server.process.as_ref().unwrap(), &baseline);
        }
    }
}

pub fn unlimited() -> ServerBuilder {
    Server::builder().set("BYLEAVE_DEVICE_RATE_LIMIT", "1000000")
}

/// Every command and every device, each in a run of its own.
pub fn hook_requests(tokens: &[String]) -> Vec<String> {
    let events = events();
    let pairs = events.iter().cycle().zip(tokens.iter().enumerate().cycle()).take(events.len().max(4 * tokens.len()));
    let request = |(event, (device, token)): (&serde_json::Value, (usize, &String))| {
        let mut event = event.clone();
        event["session_id"] = format!("run-{device}").into();
        request("/api/v1/hooks/codex", token, &event)
    };
    pairs.map(request).collect()
}

fn open_policy_agent() -> Load {
    let (folder, address) = (scratch_dir(), format!("127.0.0.1:{}", free_port()));
    let mut command = Command::new(tool("opa"));
    command.args(["run", "-s", "--skip-version-check", "--addr", &address, "--log-level", "error"]);
    command.args(["--set", "decision_logs.console=true"]).arg(checkout().join("tests/bench/baseline.rego"));
    let opa = Process::start(command.stderr(File::create(folder.path().join("decisions")).unwrap()));
    let url = format!("http://{address}");
    eventually("opa", || Client::new(&url).try_send("GET", "/health", "", &[]).ok());
    let requests = events().iter().map(|event| request("/v0/data/hooks/decide", "none", event)).collect();
    let load = load::apply(&url, requests, TIME, usize::MAX);
    row("Open Policy Agent", &load, &opa, &load);
    load
}

fn row(name: &str, load: &Load, process: &Process, baseline: &Load) {
    let (Load { per_second, p99_ms, .. }, memory) = (load, peak_megabytes(process));
    let ratio = per_second / baseline.per_second;
    println!("{name:<24}{per_second:7.0}/s   {ratio:.2}x   p99 {p99_ms:5.1} ms   {memory:.0} MB");
}
