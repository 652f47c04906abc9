//! Other agents run entries that were written for Claude Code.

use std::fs;

use byleave_tests::agents::{Agent, Use};
use byleave_tests::{Machine, Ran};
use serde_json::json;

use super::{events_with, guarded};

/// Copilot CLI reads Claude Code's settings only from a project that it trusts.
fn lend_claudes_entries(machine: &Machine) {
    machine.write(".claude/settings.json", &fs::read_to_string(machine.home.join(".claude/settings.json")).unwrap());
    machine.write(machine.home.join(".copilot/config.json"), &json!({"trustedFolders": [machine.project]}).to_string());
}

#[test]
fn copilot_is_asked_about_once_whether_it_has_its_own_entry_or_only_claudes() {
    for agents in [&[Agent::Claude, Agent::Copilot][..], &[Agent::Claude]] {
        let (_server, org, machine) = guarded(agents);
        lend_claudes_entries(&machine);
        let run = machine.drive(Agent::Copilot, &[Use::Shell("touch harmless"), Use::Shell("touch denied")]);
        assert!(run.results[1].contains("That marker is forbidden"), "{:?}", run.results);
        assert!(machine.project.join("harmless").exists() && !machine.project.join("denied").exists());
        let recorded = events_with(&org, "touch harmless");
        assert!(recorded.len() == 1 && recorded[0]["agent"] == "copilot", "{recorded:#?}");
    }
}

#[test]
fn cursor_gets_silence() {
    let (_server, org, machine) = guarded(&[Agent::Claude]);
    for name in ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse"] {
        let event = json!({
            "hook_event_name": name, "cursor_version": "3.15.6", "conversation_id": "c", "transcript_path": null,
            "workspace_roots": [machine.project], "tool_name": "Shell", "tool_input": {"command": "echo from-cursor"},
        });
        Ran::of(machine.shim().args(["hook", "claude"]), event.to_string().as_bytes()).assert_allowed();
    }
    assert!(events_with(&org, "from-cursor").is_empty());
}
