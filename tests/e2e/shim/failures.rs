//! Faults on the device, and attempts to loosen it, end in a refusal.

use std::process::Stdio;

use byleave_tests::{Machine, Ran, Server, codex_event, shell_event};
use serde_json::json;

use super::{FORCE_PUSH, NO_WAIT, enrolled, logged};

#[test]
fn bad_input_is_refused_with_its_cause() {
    let (_server, _org, machine) = enrolled("");
    let hook = |input: &[u8]| Ran::of(machine.shim().args(["hook", "codex"]), input);
    for broken in [&b""[..], b"{\"hook_event_name\":", b"\xff\xfe", b"[]"] {
        hook(broken).assert_refused("not valid JSON");
    }
    hook(b"{}").assert_refused("hook_event_name");
    machine
        .hook(&codex_event("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": 7}})))
        .assert_refused("command");
    hook(&vec![b' '; 33 << 20]).assert_refused("32 MB");
}

#[test]
fn input_that_never_ends_is_refused_before_the_agent_gives_up() {
    let (_server, _org, machine) = enrolled("");
    let mut hook = machine.shim().args(["hook", "codex"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open = hook.stdin.take();
    assert_eq!(hook.wait().unwrap().code(), Some(2));
}

#[test]
fn unknown_events_and_tools_and_a_large_patch_are_judged_and_recorded() {
    let (_server, org, machine) =
        enrolled("[[rule]]\nid = \"x\"\ndecision = \"deny\"\nreason = \"Not yet.\"\ntool = \"^teleport$\"");
    machine.hook(&codex_event("PreDream", json!({}))).assert_allowed();
    machine
        .hook(&codex_event("PreToolUse", json!({"tool_name": "teleport", "tool_input": [1]})))
        .assert_refused("Not yet.");
    let patch =
        format!("*** Begin Patch\n*** Add File: big.txt\n{}*** End Patch", "+proprietary line\n".repeat(300_000));
    machine
        .hook(&codex_event("PreToolUse", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}})))
        .assert_allowed();
    machine.byleave(&["status"]).success();
    assert_eq!(["PreDream", "teleport", "big.txt", "proprietary"].map(|text| logged(&org, text)), [1, 1, 1, 0]);
}

#[test]
fn broken_settings_refuse_calls_but_not_prompts_or_starts() {
    let (_server, _org, machine) = enrolled("");
    machine.write("../.byleave/settings.toml", "\ntoken = \"byl_dev_secret");
    let refusal = machine.ask("ls");
    refusal.assert_refused("settings.toml is broken at line 2");
    assert!(!refusal.stderr.contains("byl_dev_secret"));
    machine.hook(&codex_event("SessionStart", json!({"source": "startup"}))).assert_allowed();
    machine.hook(&codex_event("UserPromptSubmit", json!({"prompt": "Hello"}))).assert_allowed();
}

#[test]
fn a_rate_limit_is_a_refusal_not_an_outage() {
    let mut server = Server::start();
    let org = server.org("acme");
    org.publish("offline = \"allow\"");
    let machine = Machine::enrolled(&org);
    server.kill();
    server.settings.insert("BYLEAVE_DEVICE_RATE_LIMIT".into(), "1".into());
    server.resume();
    let refusal = (0..200).map(|_| machine.ask("ls")).find(|hook| hook.status != Some(0));
    refusal.expect("the limit is reached").assert_refused("the server refused");
}

#[test]
fn neither_a_repository_nor_a_variable_loosens_the_policy() {
    let (server, org, machine) = enrolled(NO_WAIT);
    let lax = server.org("lax");
    lax.publish("shadow = true");
    let elsewhere = Machine::enrolled(&lax);
    let settings = std::fs::read_to_string(elsewhere.home.join(".byleave/settings.toml")).unwrap();
    machine.write(".byleave/settings.toml", &settings);
    let mut hook = machine.shim();
    hook.args(["hook", "codex"]).env("HOME", &elsewhere.home).env("BYLEAVE_OFFLINE", "allow");
    hook.env("ALL_PROXY", format!("http://127.0.0.1:{}", byleave_tests::free_port()));
    Ran::of(&mut hook, shell_event(FORCE_PUSH).to_string().as_bytes()).assert_refused("/approvals/");
    assert_eq!(org.pending().len(), 1);
}

#[test]
fn the_project_comes_from_the_hooks_own_folder_and_is_never_a_home() {
    let (_server, _org, machine) = enrolled(NO_WAIT);
    let delete_in = |hook_folder: &std::path::Path, cwd: &std::path::Path| {
        let mut event = shell_event("rm -rf Documents");
        event["cwd"] = json!(cwd);
        Ran::of(machine.shim().args(["hook", "codex"]).current_dir(hook_folder), event.to_string().as_bytes())
    };
    delete_in(&machine.project, &machine.project).assert_allowed();
    delete_in(&machine.project, &machine.home).assert_refused("/approvals/");
    machine.git(&["init", "-q", ".."]);
    delete_in(&machine.home, &machine.home).assert_refused("/approvals/");
}

#[test]
fn a_local_servers_data_folder_is_guarded_and_another_of_that_name_is_not() {
    let (_server, _org, machine) = enrolled(NO_WAIT);
    machine.ask("rm -rf data").assert_allowed();
    machine.write("data/byleave.db", "");
    machine.ask("rm -rf data").assert_refused("Byleave");
    machine.ask("cat data/*").assert_refused("Byleave");
}

#[test]
fn scripts_and_links_are_read_from_disk() {
    let (_server, _org, machine) = enrolled(NO_WAIT);
    machine.write("package.json", r#"{"scripts": {"reset": "dropdb shop", "build": "tsc"}}"#);
    machine.ask("npm run build").assert_allowed();
    machine.ask("npm run reset").assert_refused("/approvals/");
    std::os::unix::fs::symlink(machine.home.join(".ssh/authorized_keys"), machine.project.join("notes.txt")).unwrap();
    machine.ask("echo hi > notes.txt").assert_refused("/approvals/");
    Ran::of(machine.command("mkfifo").arg("pipe.sh"), &[]).success();
    machine.ask("sh pipe.sh").assert_allowed();
}
