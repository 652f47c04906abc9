use std::fs;

use byleave_tests::{CodexMode, Machine, Ran, Step, checkout, eventually};
use serde_json::json;

use super::{Kitchen, add_file, assert_has, recipe};

fn github_token() -> String {
    format!("ghp_{}", "k3Vq9ZtR2mXw".repeat(3))
}

#[test]
fn recursive_deletes_and_force_pushes_are_blocked() {
    let kitchen = Kitchen::with(&recipe("Block `rm -rf`"));
    kitchen.harmless_push();
    kitchen.machine.write("build/a", "");
    let results = kitchen.run(&["rm -r build", "git push -f origin topic", "git push origin topic"].map(Step::shell));
    assert_has(&results[0], "no-recursive-delete");
    assert_has(&results[1], "denied this call (rule `git-force-push-feature`)");
    assert_has(&results[2], "pushed: push origin topic");
    assert!(kitchen.has("build/a"));
}

#[test]
fn key_files_are_protected_from_patches() {
    let kitchen = Kitchen::with(&recipe("Protect `.env`"));
    let moved = "*** Begin Patch\n*** Update File: .env.example\n*** Move to: .env\n@@\n-A=1\n+A=2\n*** End Patch";
    let results =
        kitchen.run(&[add_file(".env.example", "A=1"), add_file("tls/a.pem", "x"), Step::Patch(moved.into())]);
    assert_has(&results[1], "protected-files");
    assert_has(&results[2], "protected-files");
    assert!(kitchen.has(".env.example") && !kitchen.has("tls/a.pem") && !kitchen.has(".env"));
}

#[test]
fn every_command_is_logged() {
    let kitchen = Kitchen::with("");
    kitchen.run(&["echo one", "API_TOKEN=abc ls"].map(Step::shell));
    let mut shell = kitchen.machine.command("sh");
    shell
        .args(["-c", &recipe("Log every command")])
        .env("URL", &kitchen.org.url)
        .env("API_TOKEN", &kitchen.org.api_token);
    let listed = Ran::of(&mut shell, &[]).success().stdout;
    assert_has(&listed, "echo one\n");
    assert_has(&listed, "API_TOKEN=[masked] ls\n");
}

#[test]
fn force_becomes_force_with_lease_and_the_model_is_told() {
    let kitchen = Kitchen::with(&recipe("Rewrite `--force`"));
    kitchen.harmless_push();
    for mode in CodexMode::BOTH {
        let run = kitchen.machine.codex(mode, &[Step::shell("echo kept --force; git push --force origin topic")]);
        assert_has(&run.results[0].replace("\\n", "\n"), "kept --force\npushed: push --force-with-lease origin topic");
        assert_has(run.requests.last().unwrap(), "Byleave changed this call before it ran (rule `lease`)");
    }
}

/// Asks to write a marker in the home, which the sandbox does not allow.
fn escalate(machine: &Machine) -> String {
    let call = json!({
        "cmd": "touch ../outside", "login": false, "sandbox_permissions": "require_escalated", "justification": "A marker",
    });
    let arguments = ["-s", "workspace-write", "-c", "approval_policy=on-request", "Run the calls."];
    machine.codex_with(CodexMode::Direct, &[Step::Exec(call)], &arguments, &[]).results.concat()
}

#[test]
fn an_escalation_waits_for_a_person_and_is_denied_in_ci() {
    let kitchen = Kitchen::with(&recipe("Send sandbox"));
    let result = std::thread::scope(|scope| {
        let agent = scope.spawn(|| escalate(&kitchen.machine));
        let approval = kitchen.org.wait_for_approval();
        assert!(!kitchen.has("../outside"));
        kitchen.org.owner().approve(&approval);
        agent.join().unwrap()
    });
    assert!(kitchen.has("../outside"), "{result}");

    let token = kitchen.org.api.post("/api/v1/tokens", &json!({"name": "ci", "kind": "ci"})).success().json();
    let mut org = kitchen.org;
    org.enroll_token = token["token"].as_str().unwrap().into();
    let job = Machine::enrolled(&org);
    assert_has(&escalate(&job), "no-escalations-in-ci");
    assert!(!job.home.join("outside").exists());
}

#[test]
fn secrets_in_output_reach_neither_the_model_nor_the_server() {
    let kitchen = Kitchen::with(&recipe("Redact secrets"));
    let secrets = [github_token(), format!("acme_live_{}", "9f3c".repeat(6))];
    kitchen.machine.write("notes.txt", &format!("before {} between {} after\n", secrets[0], secrets[1]));
    for mode in CodexMode::BOTH {
        let steps = [Step::shell("cat notes.txt"), add_file("copy.txt", "[byleave:redacted github-token]")];
        let run = kitchen.machine.codex(mode, &steps);
        let kept = "before [byleave:redacted github-token] between [byleave:redacted organization-secret] after";
        assert_has(&run.results[0], kept);
        assert_has(&run.results[0], "already ran");
        assert_has(&run.results[1], "secret-placeholder");
        let seen = run.requests.concat() + &kitchen.server.dump();
        assert!(!secrets.iter().any(|secret| seen.contains(secret)) && !kitchen.has("copy.txt"));
    }
}

#[test]
fn an_edit_raises_a_desktop_notification() {
    let kitchen = Kitchen::with(&recipe("Notify on file edits"));
    kitchen.program("notify-send", "#!/bin/sh\necho \"$*\" >> ~/notices\n");
    kitchen.run(&[Step::shell("ls"), add_file("src/a.js", "x")]);
    let notices = || fs::read_to_string(kitchen.machine.home.join("notices")).ok().filter(|text| !text.is_empty());
    let notices = eventually("a notice", notices);
    assert!(notices.lines().count() == 1 && notices.contains("src/a.js") && kitchen.has("src/a.js"), "{notices}");
}

#[test]
fn a_plain_script_asks_the_server_and_fails_closed() {
    let mut kitchen = Kitchen::with(&recipe("Block `rm -rf`"));
    kitchen.machine = Machine::fresh();
    kitchen.program("ask-byleave", &recipe("Call the server"));
    kitchen.machine.write("build/a", "");
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "ask-byleave"}]}]}});
    kitchen.machine.write("../.codex/hooks.json", &hooks.to_string());
    let device = kitchen.org.api.post("/api/v1/devices", &json!({"name": "script"})).success().json();
    let variables = [("URL", kitchen.org.url.as_str()), ("DEVICE_TOKEN", device["token"].as_str().unwrap())];
    // No installer has recorded trust in this hook.
    let arguments = ["--dangerously-bypass-hook-trust", "-s", "workspace-write", "Run the calls."];
    let run = |steps: &[Step]| kitchen.machine.codex_with(CodexMode::Direct, steps, &arguments, &variables).results;
    assert_has(&run(&["touch allowed", "rm -r build"].map(Step::shell))[1], "no-recursive-delete");
    kitchen.server.kill();
    assert_has(&run(&[Step::shell("touch unasked")])[0], "Byleave did not answer");
    assert!(kitchen.has("allowed") && kitchen.has("build/a") && !kitchen.has("unasked"));
}

#[test]
fn an_mcp_tool_is_blocked_by_name() {
    let kitchen = Kitchen::with(&recipe("Block MCP tools"));
    let file = kitchen.machine.write("note.txt", "the note");
    let script = checkout().join("tests/src/agents/demo-server.js");
    let server =
        format!(r#"mcp_servers.github={{command="node",args=[{script:?}],default_tools_approval_mode="approve"}}"#);
    let call = |tool: &str| Step::Mcp { server: "github".into(), tool: tool.into(), arguments: json!({"file": file}) };
    for mode in CodexMode::BOTH {
        let run =
            kitchen.machine.codex_with(mode, &["show_note", "merge_note"].map(call), &["-c", &server, "Go."], &[]);
        assert_has(&run.results[0], "the note");
        assert_has(&run.results[1], "People merge pull requests.");
        assert!(!run.results[1].contains("the note"));
    }
}

#[test]
fn the_model_starts_with_the_organizations_text_and_the_repositorys_state() {
    let kitchen = Kitchen::with(&recipe("Tell the model"));
    kitchen.machine.git(&["remote", "add", "origin", "git@github.com:acme/shop.git"]);
    let requests = kitchen.machine.codex(CodexMode::Direct, &[]).requests;
    for expected in ["every change goes through a pull request", "Repository: github.com/acme/shop", "Branch: main"] {
        assert_has(&requests[0], expected);
    }
}

#[test]
fn a_prompt_with_a_secret_goes_nowhere() {
    let kitchen = Kitchen::with(&recipe("Refuse a prompt"));
    let requests = |prompt: &str| kitchen.machine.codex_with(CodexMode::Direct, &[], &[prompt], &[]).requests.len();
    assert_eq!(requests(&format!("Use {} to push.", github_token())), 0);
    assert_eq!(requests("Use $GITHUB_TOKEN to push."), 1);
    assert!(!kitchen.server.dump().contains(&github_token()));
}

#[test]
fn a_generated_folder_is_closed_and_its_namesakes_are_not() {
    let kitchen = Kitchen::with(&recipe("Keep agents out"));
    kitchen.machine.write("generated/keep", "");
    let results = kitchen.run(&[
        add_file("src/generated-helper.js", "x"),
        add_file("generated/x", "x"),
        add_file("src/../generated/x", "x"),
        Step::shell("cd src && echo x > ../generated/x"),
    ]);
    results[1..].iter().for_each(|result| assert_has(result, "These files are generated."));
    assert!(kitchen.has("src/generated-helper.js") && !kitchen.has("generated/x"));
}
