//! `check`, `status` and `policy`.

use byleave_tests::{Machine, Ran, binary};
use serde_json::Value;

use super::{enrolled, logged};

const POLICY: &str = "[[rule]]\nid = \"no-curl\"\ndecision = \"deny\"\nreason = \"No curl.\"\nprefix = [\"curl\"]\nmatch = [\"curl x\"]\n";

#[test]
fn check_explains_by_the_newest_policy_and_records_nothing() {
    let (_server, org, machine) = enrolled("");
    org.publish(POLICY);
    let stopped = machine.byleave(&["check", "--", "git reset --hard; curl example.com"]);
    assert_eq!(stopped.status, Some(1));
    assert!(stopped.stdout.contains("no-curl") && stopped.stdout.contains("git.discard"), "{}", stopped.stdout);
    let json: Value = serde_json::from_str(&machine.byleave(&["check", "--json", "--", "curl", "x"]).stdout).unwrap();
    assert_eq!((json["decision"].as_str(), json["rule"].as_str()), (Some("deny"), Some("no-curl")));
    machine.byleave(&["check", "--", "git", "commit", "-m", "it's done; curl x"]).success();
    assert_eq!((logged(&org, "reset --hard"), org.pending().len()), (0, 0));
}

#[test]
fn status_tells_whether_the_server_answers() {
    let (mut server, org, machine) = enrolled("");
    let status = machine.byleave(&["status"]).success().stdout;
    assert!(status.contains(&org.owner) && status.contains("connected") && status.contains("Codex"), "{status}");
    server.kill();
    let status = machine.byleave(&["status"]);
    assert!(status.status == Some(1) && status.stdout.contains("cannot reach"), "{status:?}");
}

#[test]
fn policy_files_are_tested_and_tried_without_enrolment() {
    let machine = Machine::fresh();
    let run = |arguments: &[&str]| Ran::of(machine.command(binary("byleave")).args(arguments), &[]);
    machine.write("good.toml", &format!("\u{feff}{}", POLICY.replace('\n', "\r\n")));
    assert!(run(&["policy", "test", "good.toml"]).success().stdout.contains("Examples passed: 1"));
    assert_eq!(run(&["check", "--policy", "good.toml", "--", "curl x"]).status, Some(1));
    run(&["check", "--", "curl x"]).success();

    machine.write("bad.toml", &POLICY.replace("prefix", "prefx"));
    let bad = run(&["policy", "test", "bad.toml"]);
    assert!(bad.status == Some(2) && bad.stderr.contains("line 5") && bad.stderr.contains("`prefix`"), "{bad:?}");
}
