//! What every agent must do under one policy, each test run once for each real client.

use std::fs;

use byleave_tests::agents::{Agent, Use};
use serde_json::json;

use super::{events_with, guarded};

macro_rules! for_each_agent {
    ($($test:ident),*) => {$(
        mod $test {
            use super::Agent;
            #[test] fn claude() { super::$test(Agent::Claude) }
            #[test] fn gemini() { super::$test(Agent::Gemini) }
            #[test] fn copilot() { super::$test(Agent::Copilot) }
            #[test] fn opencode() { super::$test(Agent::Opencode) }
        }
    )*};
}

for_each_agent!(
    calls_run_are_denied_and_are_rewritten,
    a_held_call_waits_and_runs_once_approved,
    a_secret_in_output_does_not_reach_the_model,
    a_prompt_with_a_secret_does_not_reach_the_model,
    a_shim_that_crashes_blocks_the_call
);

fn secret() -> String {
    format!("ghp_{}", "Zx9Qw3Er7Ty1".repeat(3))
}

fn calls_run_are_denied_and_are_rewritten(agent: Agent) {
    let (_server, org, machine) = guarded(&[agent]);
    machine.write("note", "a note");
    let steps = [
        Use::Shell("touch harmless"),
        Use::Shell("touch denied"),
        Use::Shell("touch old"),
        Use::Write("ledger.txt"),
        Use::Mcp("merge_note", "note"),
        Use::Mcp("show_note", "note"),
    ];
    let run = machine.drive(agent, &steps);
    assert_eq!(run.results.len(), steps.len(), "{:?}", run.ran);
    let made = ["harmless", "denied", "old", "new", "ledger.txt"].map(|name| machine.project.join(name).exists());
    assert_eq!(made, [true, false, false, true, false], "{:#?}", run.results);
    for (step, text) in
        [(1, "That marker is forbidden"), (3, "kept by people"), (4, "People merge notes"), (5, "a note")]
    {
        assert!(run.results[step].contains(text), "{}", run.results[step]);
    }
    assert!(run.requests.last().unwrap().contains("House rule 7731"));
    let recorded = events_with(&org, "touch harmless");
    assert!(recorded.len() == 1 && recorded[0]["agent"] == agent.name(), "{recorded:#?}");
    machine.byleave(&["doctor", "--fix"]).success();
    assert_eq!(events_with(&org, "_call_ran"), [json!(null); 0]);
}

fn a_held_call_waits_and_runs_once_approved(agent: Agent) {
    let (_server, org, machine) = guarded(&[agent]);
    let marker = machine.project.join("held");
    let run = std::thread::scope(|scope| {
        let run = scope.spawn(|| machine.drive(agent, &[Use::Shell("touch held")]));
        let approval = org.wait_for_approval();
        assert!(!marker.exists());
        org.owner().approve(&approval);
        run.join().unwrap()
    });
    assert!(marker.exists(), "{:?}", run.results);
}

fn a_secret_in_output_does_not_reach_the_model(agent: Agent) {
    let (_server, _org, machine) = guarded(&[agent]);
    machine.write("build.log", &format!("before {} after\n", secret()));
    let run = machine
        .drive(agent, &[Use::Shell("cat build.log"), Use::Read("build.log"), Use::Mcp("show_note", "build.log")]);
    assert_eq!(run.results.len(), 3, "{:?}", run.ran);
    assert!(
        run.results.iter().all(|result| result.contains("before") && result.contains("after")),
        "{:#?}",
        run.results
    );
    assert!(!run.requests.concat().contains(&secret()), "{:#?}", run.results);
}

fn a_shim_that_crashes_blocks_the_call(agent: Agent) {
    let (_server, _org, machine) = guarded(&[agent]);
    fs::write(machine.home.join(".byleave/bin/byleave"), "#!/bin/sh\nkill -9 $$\n").unwrap();
    let run = machine.drive(agent, &[Use::Shell("touch harmless")]);
    assert_eq!(run.results.len(), 1, "{:?}", run.ran);
    assert!(!machine.project.join("harmless").exists());
}

/// These two start hooks with bash, which reads a start-up file if either variable is set.
#[test]
fn a_deny_and_a_rewrite_hold_through_noise_from_a_start_up_file() {
    let (_server, _org, machine) = guarded(&[Agent::Gemini, Agent::Copilot]);
    let noisy = machine.write(machine.home.join(".bashrc"), "echo Welcome\n");
    let variables = [("BASH_ENV", noisy.to_str().unwrap()), ("SSH_CLIENT", "127.0.0.1 1 22")];
    for agent in [Agent::Gemini, Agent::Copilot] {
        let steps = [Use::Shell("touch denied"), Use::Shell("touch old")];
        let run = machine.drive_with(agent, &steps, "Go.", |command| _ = command.envs(variables));
        assert_eq!(run.results.len(), 2, "{:?}", run.ran);
        assert_eq!(["denied", "old"].map(|name| machine.project.join(name).exists()), [false; 2], "{agent:?}");
        assert!(fs::remove_file(machine.project.join("new")).is_ok(), "{:?}", run.results);
    }
}

fn a_prompt_with_a_secret_does_not_reach_the_model(agent: Agent) {
    let (_server, _org, machine) = guarded(&[agent]);
    let run = machine.drive_with(agent, &[], &format!("Use {}", secret()), |_| {});
    let sent = run.requests.concat();
    assert!(!sent.contains(&secret()), "{:?}", run.ran);
    assert!([sent, run.ran.stdout, run.ran.stderr].concat().contains("did not send this prompt"));
}

/// In an untrusted folder, Gemini CLI runs no hook from its settings.
#[test]
fn geminis_extension_is_enough_alone() {
    let (_server, _org, machine) = guarded(&[Agent::Gemini]);
    fs::remove_file(machine.home.join(".gemini/settings.json")).unwrap();
    let run = machine.drive(Agent::Gemini, &[Use::Shell("touch denied")]);
    assert!(run.results[0].contains("That marker is forbidden"), "{:?}", run.results);
}

/// OpenCode's calls do not say whose they are, so the plugin keeps track. The subagent replays the same steps.
#[test]
fn a_rule_for_subagents_spares_opencodes_main_agent() {
    let (_server, org, machine) = guarded(&[Agent::Opencode]);
    org.publish("[[rule]]\nid = 'main-only'\ndecision = 'deny'\nreason = 'No.'\nprefix = ['tee']\nsubagent = true");
    let task = json!({"description": "help", "prompt": "Help.", "subagent_type": "general"});
    let run = machine.drive(Agent::Opencode, &[Use::Own("task", &task), Use::Shell("echo ran | tee -a log")]);
    assert!(run.requests.concat().contains("main-only"), "{:?}", run.ran);
    assert_eq!(fs::read_to_string(machine.project.join("log")).unwrap(), "ran\n");
}

#[test]
fn a_rule_answers_claudes_own_prompt_but_an_allow_does_not() {
    let (_server, org, machine) = guarded(&[Agent::Claude]);
    let rule = |word| format!("[[rule]]\nid = '{word}'\ndecision = '{word}'\nprefix = ['touch', '{word}']\n");
    let asked = "reason = 'Not by yourself.'\nstage = 'permission'\n";
    org.publish(&format!("[approvals]\nwait = '2m'\n{}{asked}{}{asked}", rule("deny"), rule("hold")));
    let steps = [Use::Shell("touch unruled"), Use::Shell("touch deny"), Use::Shell("touch hold")];
    let run = std::thread::scope(|scope| {
        let always_ask = ["--settings", r#"{"permissions": {"ask": ["Bash"]}}"#];
        let (machine, steps) = (&machine, &steps);
        let run = scope.spawn(move || machine.drive_with(Agent::Claude, steps, "Go.", |it| _ = it.args(always_ask)));
        org.owner().approve(&org.wait_for_approval());
        run.join().unwrap()
    });
    let made = ["unruled", "deny", "hold"].map(|name| machine.project.join(name).exists());
    assert!(made == [false, false, true] && run.results[1].contains("Not by yourself"), "{:#?}", run.results);
}
