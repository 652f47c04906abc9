//! What happens on the device after a tool has run.

use byleave_tests::{codex_event, shell_event};
use serde_json::{Value, json};

use super::{FORCE_PUSH, NO_WAIT, contents, enrolled, logged};

fn result_of(call: &Value, output: &str) -> Value {
    let mut result = call.clone();
    result["hook_event_name"] = json!("PostToolUse");
    result["tool_response"] = json!(output);
    result
}

#[test]
fn a_result_raises_an_alert_only_when_its_call_was_refused_or_never_decided() {
    let (_server, org, machine) = enrolled(NO_WAIT);
    let [allowed, refused, unseen] = ["ls", FORCE_PUSH, "pwd"].map(shell_event);
    machine.hook(&allowed).assert_allowed();
    machine.hook(&refused).assert_refused("/approvals/");
    for call in [&allowed, &refused, &unseen] {
        machine.hook(&result_of(call, "done")).assert_allowed();
    }
    machine.ask("true").assert_allowed();
    assert_eq!(["denied_call_ran", "undecided_call_ran"].map(|kind| logged(&org, kind)), [1, 1]);
}

#[test]
fn output_and_prompts_are_scanned_without_the_server_and_never_sent() {
    let (mut server, _org, machine) = enrolled("[redaction]\nrefuse_prompts = true");
    let token = format!("ghp_{}", "r8Kq2ZxW7mTn4VbY1cLs9HdF3gJp6AeU0iOw");
    let call = shell_event("env");
    machine.hook(&call).assert_allowed();
    server.kill();
    let redacted = machine.hook(&result_of(&call, &format!("private-output\nGH={token}\n")));
    redacted.assert_refused("private-output");
    let prompt = machine.hook(&codex_event("UserPromptSubmit", json!({"prompt": format!("private-prompt {token}")})));
    prompt.assert_refused("Byleave");

    let spooled = contents(&machine.home.join(".byleave/spool"));
    server.resume();
    machine.ask("true").assert_allowed();
    assert!(!redacted.stderr.contains(&token) && !prompt.stderr.contains(&token));
    let kept = spooled + &server.dump() + &server.log();
    assert!(kept.contains("output_redacted") && !kept.contains("private-") && !kept.contains(&token));
}
