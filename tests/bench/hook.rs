//! The whole hook process, as an agent sees it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use byleave_tests::{Certificates, Machine, Org, Process, Ran, Relay, Server, binary, codex_event, shell_event};
use serde_json::{Value, json};

use crate::inputs::{events, source_lines};
use crate::measure::{children_cpu_ms, median, peak_megabytes, timed};

/// The hook that teams write by hand, here against our own plain endpoint.
const CURL_HOOK: &str = r#"answer=$(curl -sS -H "authorization: Bearer $2" --data-binary @- "$1/api/v1/hooks/codex")
[ "$(jq -r .decision <<<"$answer")" = allow ] || { jq -r .reason <<<"$answer" >&2; exit 2; }"#;

fn run_once(command: &mut Command, event: &[u8]) -> f64 {
    let (ms, status) = timed(|| {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(event);
        child.wait().unwrap()
    });
    assert!(matches!(status.code(), Some(0 | 2)), "{status}");
    ms
}

/// Median times, taking turns so that both meet the same conditions.
fn compare(ours: &mut Command, baseline: &mut Command, events: &[Value], runs: usize) -> (f64, f64) {
    let bodies: Vec<_> = events.iter().map(|event| event.to_string().into_bytes()).collect();
    let pair = |body: &Vec<u8>| (run_once(ours, body), run_once(baseline, body));
    let pairs: Vec<_> = bodies.iter().cycle().take(runs).map(pair).collect();
    (median(pairs.iter().map(|pair| pair.0)), median(pairs.iter().map(|pair| pair.1)))
}

fn shim(machine: &Machine) -> Command {
    let mut shim = machine.shim();
    shim.args(["hook", "codex"]);
    shim
}

fn curl_hook(machine: &Machine, url: &str, token: &str) -> Command {
    let mut bash = machine.command("bash");
    bash.args(["-c", CURL_HOOK, "hook", url, token]);
    bash
}

fn setting() -> (Server, Org, String) {
    let server = Server::start();
    let org = server.org("acme");
    org.publish("[approvals]\nwait = \"0s\"");
    let token = org.device_token("curl");
    (server, org, token)
}

pub fn on_loopback() {
    let (mut server, org, token) = setting();
    let machine = Machine::enrolled(&org);
    let here = |mut event: Value| {
        event["cwd"] = json!(machine.project);
        event
    };
    let result = |call: &Value, output: &str| {
        let mut result = call.clone();
        (result["hook_event_name"], result["tool_response"]) = (json!("PostToolUse"), json!(output));
        result
    };
    let row = |name: &str, events: &[Value], runs| {
        let (ours, floor) = compare(&mut shim(&machine), &mut machine.command("/bin/true"), events, runs);
        println!("{name:<40}{ours:8.2} ms   /bin/true {floor:.2} ms   {:.1}x", ours / floor);
    };
    let calls: Vec<_> = events().into_iter().map(here).collect();
    row("git status, decided and recorded", &[here(shell_event("git status"))], 1000);
    row("varied calls, decided and recorded", &calls, 2000);
    let (ours, theirs) = compare(&mut shim(&machine), &mut curl_hook(&machine, &org.url, &token), &calls, 200);
    println!("{:<40}{ours:8.2} ms   curl hook {theirs:.1} ms   {:.1}x faster", "the same", theirs / ours);
    let output = source_lines(2000).join("\n");
    row("after a tool", &calls.iter().take(1000).map(|call| result(call, &output)).collect::<Vec<_>>(), 1000);

    let heredoc = format!("cat > src/big.rs <<'END'\n{}\nEND", source_lines(20_000).join("\n"));
    row("a 20 KB heredoc", &[here(shell_event(&heredoc))], 300);
    for megabytes in [1, 8] {
        let lines = source_lines(megabytes << 20);
        let patch = format!("*** Begin Patch\n*** Add File: big.rs\n+{}\n*** End Patch", lines.join("\n+"));
        let patch = codex_event("PreToolUse", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}));
        row(&format!("a {megabytes} MB patch"), &[here(patch)], 40);
        row(&format!("{megabytes} MB of output"), &[result(&calls[0], &lines.join("\n"))], 40);
    }

    org.publish("");
    let mut waiting = Process::start(shim(&machine).stdin(Stdio::piped()));
    waiting.0.stdin.take().unwrap().write_all(shell_event("npm publish --tag bench").to_string().as_bytes()).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    let size = std::fs::metadata(binary("byleave")).unwrap().len() as f64 / f64::from(1 << 20);
    println!("the shim: {:.1} MB resident, {size:.1} MB on disk", peak_megabytes(&waiting));
    drop(waiting);
    server.kill();
    row("in an outage, decided and spooled", &calls, 1000);
}

pub fn over_tls() {
    let (mut server, org, token) = setting();
    let calls = events();
    let cpu = |machine: &Machine| {
        let before = children_cpu_ms();
        for call in calls.iter().cycle().take(1000) {
            run_once(&mut shim(machine), call.to_string().as_bytes());
        }
        (children_cpu_ms() - before) / 1000.0
    };
    let plain_cpu = cpu(&Machine::enrolled(&org));
    let certificates = Certificates::new();
    server.restart_with_tls(&certificates);
    for round_trip in [0, 30, 100] {
        let relay = Relay::distant(&server.settings["BYLEAVE_LISTEN"], Duration::from_millis(round_trip));
        let (machine, url) = (Machine::fresh(), format!("https://{}", relay.address));
        // As on a real machine, the authority is one among the system's.
        let bundle = [certificates.authority(), "/etc/ssl/certs/ca-certificates.crt".into()];
        let bundle = machine.write("ca.pem", &bundle.map(|file| std::fs::read_to_string(file).unwrap()).concat());
        let mut install = machine.command(binary("byleave"));
        install.args(["install", "--server", &url, "--token", &org.enroll_token, "--yes", "--agent", "codex"]);
        Ran::of(install.env("SSL_CERT_FILE", &bundle), &[]).success();
        let mut curl = curl_hook(&machine, &url, &token);
        let (ours, theirs) = compare(&mut shim(&machine), curl.env("CURL_CA_BUNDLE", &bundle), &calls, 25);
        println!(
            "{round_trip:>3} ms round trip: {ours:6.1} ms   curl hook {theirs:6.1} ms   {:.1}x faster",
            theirs / ours
        );
        if round_trip == 0 {
            println!("    CPU added by TLS: {:.1} ms", cpu(&machine) - plain_cpu);
        }
    }
}

pub fn start_and_install() {
    let (mut server, org, _) = setting();
    let installs = (0..9).map(|_| {
        let machine = Machine::fresh();
        let mut line = machine.command("sh");
        line.env("PATH", machine.path(&["codex"]));
        line.args(["-c", &format!("curl -fsSL {}/install.sh | sh -s -- --token {} --yes", org.url, org.enroll_token)]);
        timed(|| Ran::of(&mut line, &[]).success()).0
    });
    println!("install, with Codex's own confirmation: {:.0} ms", median(installs));
    server.stop();
    let starts = (0..9).map(|_| {
        let answers = || server.visitor().try_send("GET", "/healthz", "", &[]).is_ok();
        let start = || {
            let process = Process::start(server.command().stdout(Stdio::null()).stderr(Stdio::null()));
            while !answers() {
                std::thread::sleep(Duration::from_millis(1));
            }
            process
        };
        timed(start).0
    });
    println!("server start, until /healthz answers: {:.0} ms", median(starts));
}
