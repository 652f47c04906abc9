//! What the device does while the server cannot be reached.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use byleave_tests::stub::{Reply, Stub};
use byleave_tests::{Machine, Process, shell_event};
use serde_json::json;

use super::{FORCE_PUSH, contents, enrolled, logged};

const NO_CURL: &str = "[[rule]]\nid = \"no-curl\"\ndecision = \"deny\"\nreason = \"No curl.\"\nprefix = [\"curl\"]";

#[test]
fn the_cached_policy_decides_and_each_call_is_uploaded_once_without_its_secrets() {
    let (mut server, org, machine) = enrolled("");
    org.publish(NO_CURL);
    machine.ask("true").assert_allowed();
    server.kill();
    machine.ask("PGPASSWORD=fake-pw psql -c 'select 41'").assert_allowed();
    machine.ask("curl example.com").assert_refused("No curl.");
    machine.ask(FORCE_PUSH).assert_refused("cannot reach");
    let spool = machine.home.join(".byleave/spool");
    let spooled = contents(&spool);
    assert!(spooled.contains("select 41") && !spooled.contains("fake-pw"));

    server.resume();
    machine.ask("true").assert_allowed();
    assert_eq!(contents(&spool), "");
    // As if the server's reply had been lost.
    fs::write(spool.join("open.jsonl"), spooled).unwrap();
    machine.ask("true").assert_allowed();
    assert_eq!(["select 41", "curl example.com", FORCE_PUSH].map(|text| logged(&org, text)), [1, 1, 1]);
}

#[test]
fn a_device_may_be_stricter_than_its_organization_but_not_looser() {
    let (mut server, org, machine) = enrolled("");
    let file = machine.home.join(".byleave/settings.toml");
    let settings = fs::read_to_string(&file).unwrap();
    for (ours, device, harmless, risky) in [
        ("allow", "allow", true, true),
        ("allow", "policy", true, false),
        ("allow", "deny", false, false),
        ("policy", "allow", true, false),
        ("deny", "allow", false, false),
    ] {
        org.publish(&format!("offline = \"{ours}\""));
        fs::write(&file, format!("offline = \"{device}\"\n{settings}")).unwrap();
        machine.ask("true").assert_allowed();
        server.kill();
        let runs = |command| machine.ask(command).status == Some(0);
        assert_eq!((runs("ls"), runs(FORCE_PUSH)), (harmless, risky), "{ours}, {device}");
        server.resume();
    }
}

#[test]
fn a_revocation_and_a_freeze_are_remembered() {
    let (mut server, org, revoked) = enrolled("offline = \"allow\"");
    let id = org.api.get("/api/v1/devices").items()[0]["id"].as_str().unwrap().to_owned();
    let frozen = Machine::enrolled(&org);
    org.api.delete(&format!("/api/v1/devices/{id}")).success();
    org.api.json("PUT", "/api/v1/organization/freeze", &json!({"frozen": true, "reason": "Incident."})).success();
    revoked.ask("ls").assert_refused("refused");
    frozen.ask("ls").assert_refused("Incident.");
    server.kill();
    revoked.ask("ls").assert_refused("revoked");
    frozen.ask("ls").assert_refused("frozen");
}

#[test]
fn a_missing_tampered_older_or_foreign_policy_refuses_every_call_until_it_is_fetched_again() {
    let (mut server, org, machine) = enrolled("offline = \"allow\"");
    let file = |machine: &Machine| machine.home.join(".byleave/state/policy.json");
    let older = fs::read_to_string(file(&machine)).unwrap();
    let other = server.org("other");
    other.publish("offline = \"allow\"");
    let foreign = fs::read_to_string(file(&Machine::enrolled(&other))).unwrap();
    org.publish(NO_CURL);
    machine.ask("true").assert_allowed();
    let current = fs::read_to_string(file(&machine)).unwrap();
    for bad in [String::new(), current.replace("deny", "hold"), older, foreign] {
        server.kill();
        machine.ask("ls").assert_allowed();
        fs::write(file(&machine), bad).unwrap();
        machine.ask("ls").assert_refused("no valid policy");
        server.resume();
        machine.ask("ls").assert_allowed();
    }
}

#[test]
fn only_the_first_call_waits_for_a_silent_server_and_a_wrong_clock_does_not_prolong_that() {
    let (mut server, _org, machine) = enrolled("");
    server.kill();
    let requests = Arc::new(AtomicUsize::new(0));
    let seen = requests.clone();
    let _silent = Stub::start_at(&server.settings["BYLEAVE_LISTEN"], move |_| {
        seen.fetch_add(1, Ordering::SeqCst);
        loop {
            std::thread::park();
        }
    });
    (0..20).for_each(|_| machine.ask("ls").assert_allowed());
    assert_eq!(requests.load(Ordering::SeqCst), 1);

    let next_year = std::time::SystemTime::now() + std::time::Duration::from_secs(365 * 24 * 3600);
    fs::File::open(machine.home.join(".byleave/state/down")).unwrap().set_modified(next_year).unwrap();
    machine.ask("ls").assert_allowed();
    assert_eq!(requests.load(Ordering::SeqCst), 2);
}

#[test]
fn an_answer_that_is_not_byleaves_is_an_outage_whatever_it_says() {
    let (mut server, _org, machine) = enrolled("");
    server.kill();
    for status in [200, 302, 401, 403, 502] {
        let body = json!({"outcome": "allow", "stamp": ""}).to_string();
        let answer = move |_| Reply { status, content_type: "application/json", body: body.clone() };
        let _portal = Stub::start_at(&server.settings["BYLEAVE_LISTEN"], answer);
        machine.ask("ls").assert_allowed();
        machine.ask(FORCE_PUSH).assert_refused("other than Byleave");
    }
}

#[test]
fn a_hundred_shims_at_once_some_killed_lose_and_double_nothing() {
    let (mut server, org, machine) = enrolled("");
    server.kill();
    let start = |n: usize| {
        let mut hook = Process::start(machine.shim().args(["hook", "codex"]).stdin(Stdio::piped()));
        let event = shell_event(&format!("echo call-{n}-end {}", "x".repeat(6000)));
        hook.0.stdin.as_mut().unwrap().write_all(event.to_string().as_bytes()).unwrap();
        hook
    };
    let mut hooks: Vec<_> = (0..100).map(start).collect();
    // What a kill in the middle of a write leaves.
    machine.write("../.byleave/spool/open.jsonl", "\n{\"id\":\"0123");
    hooks.iter_mut().for_each(|hook| drop(hook.0.stdin.take()));
    hooks.iter_mut().step_by(5).for_each(|hook| hook.0.kill().unwrap());
    let answered: Vec<_> = hooks.iter_mut().map(|hook| hook.0.wait().unwrap().success()).collect();
    assert!(answered.iter().filter(|&&answered| answered).count() >= 80);

    server.resume();
    machine.byleave(&["status"]).success();
    let events: Vec<_> = org.events().iter().map(ToString::to_string).collect();
    for (n, answered) in answered.into_iter().enumerate() {
        let times = events.iter().filter(|event| event.contains(&format!("call-{n}-end"))).count();
        assert!(times == 1 || (times == 0 && !answered), "call {n} is in the log {times} times");
    }
}

#[test]
fn a_full_spool_says_so_and_refuses_what_it_cannot_record() {
    let (mut server, org, machine) = enrolled("");
    server.kill();
    (0..256).for_each(|n| drop(machine.write(format!("../.byleave/spool/{n}.jsonl"), "")));
    machine.write("../.byleave/spool/open.jsonl", &"\n".repeat(256 * 1024));
    machine.ask("ls").assert_refused("is full");
    machine.ask("ls").assert_refused("is full");
    server.resume();
    machine.byleave(&["status"]).success();
    assert_eq!(logged(&org, "spool_full"), 1);
}
