//! `byleave doctor` finds each broken link, and gives the fix.

use std::fs;

use byleave_tests::{Ran, binary, checkout, codex_event, tool};
use serde_json::{Value, json};

use super::{EVERY_AGENT, World, fails, succeeds};

fn installed() -> World {
    let world = World::new();
    world.install(&EVERY_AGENT).success();
    world
}

#[test]
fn a_sound_device_passes_every_check() {
    let report: Value = serde_json::from_str(&installed().doctor(&["--json"]).success().stdout).unwrap();
    let checks = report["checks"].as_array().unwrap();
    assert!(report["protected"] == true && checks.iter().all(|check| check["status"] == "ok"), "{report:#}");
    for name in ["codex", "claude", "gemini", "copilot", "opencode", "server", "token", "policy", "spool"] {
        assert!(checks.iter().any(|check| check["name"] == name), "{name}");
    }
}

#[test]
fn it_names_the_one_cause_before_enrolment_and_in_an_outage() {
    let mut world = World::new();
    let unenrolled = Ran::of(world.machine.command(binary("byleave")).arg("doctor"), &[]);
    fails(&unenrolled, &["not enrolled"]);
    assert_eq!(unenrolled.stdout.matches("FAILED").count(), 1);
    world.install(&["--agent", "codex"]).success();
    world.server.stop();
    fails(&world.doctor(&[]), &["The hooks are in place"]);
    world.write(".claude/settings.json", "{}");
    assert!(world.machine.byleave(&["status"]).stdout.contains("Codex, Claude Code is NOT protected"));
}

#[test]
fn untrusted_disabled_altered_and_missing_entries_fail_until_fixed() {
    let world = installed();
    let disabled = world.read(".codex/config.toml").replace("trusted_hash", "enabled = false\ntrusted_hash");
    let narrowed = world.read(".claude/settings.json").replace("\"hooks\": [", "\"matcher\": \"Read\", \"hooks\": [");
    for (name, text, fault) in [
        (".codex/config.toml", "", "as untrusted"),
        (".codex/config.toml", disabled.as_str(), "as disabled"),
        (".codex/hooks.json", "{}", "does not load"),
        (".claude/settings.json", narrowed.as_str(), "altered"),
        (".config/opencode/plugins/byleave.js", "", "byleave.js lacks"),
    ] {
        world.write(name, text);
        fails(&world.doctor(&[]), &[fault, "fix: run `byleave doctor --fix`", "NOT protected"]);
        assert_eq!(world.read(name), text);
        let fixed: Value = serde_json::from_str(&world.doctor(&["--fix", "--json"]).success().stdout).unwrap();
        assert_eq!(fixed["protected"], true);
    }
}

#[test]
fn it_says_why_codex_ignores_the_whole_file() {
    let world = installed();
    let sound = world.read(".codex/hooks.json");
    let stop = |handler: &str| {
        sound.replacen("\"hooks\": {", &format!(r#""hooks": {{"Stop": [{{"hooks": [{handler}]}}],"#), 1)
    };
    for (text, why) in [
        (format!("\u{feff}{sound}"), "byte order mark"),
        (sound.replacen('{', r#"{"$schema": "x","#, 1), "top-level key `$schema`"),
        (stop(r#"{"type": "http", "url": "x"}"#), "type `http`"),
        (stop(r#"{"type": "command", "command": "x", "timeout": "5"}"#), "whole seconds"),
    ] {
        world.write(".codex/hooks.json", &text);
        fails(&world.doctor(&["--fix"]), &["Codex ignores this whole file", why, "Codex does not load"]);
        assert_eq!(world.read(".codex/hooks.json"), text);
    }
}

#[test]
fn claude_code_is_asked_whether_it_accepts_its_settings() {
    byleave_tests::assert_loopback_only();
    let world = World::new();
    world.install(&["--agent", "claude"]).success();
    let sound = world.read(".claude/settings.json");
    let doctor_with = |setting: &str| {
        world.write(".claude/settings.json", &sound.replacen('{', &format!("{{{setting},"), 1));
        Ran::of(world.machine.shim().env("PATH", world.machine.path(&["claude"])).arg("doctor"), &[])
    };
    fails(&doctor_with(r#""model": 5"#), &["Claude Code ignores all of", "model"]);
    succeeds(&doctor_with(r#""permissions": {"allow": ["bash(("]}"#), &["Claude Code accepts that file"]);
}

#[test]
fn a_setting_that_turns_hooks_off_is_named_and_shown_on_the_devices_page() {
    let world = installed();
    let owner = world.org.owner().browser;
    let device = || world.org.api.get("/api/v1/devices").items().remove(0);
    assert_eq!(device()["health"], "never_fired");
    world.machine.hook(&codex_event("SessionStart", json!({}))).success();
    assert_eq!(device()["health"], "protected");
    for (name, text, key) in [
        ("project/.codex/config.toml", "[features]\nhooks = false\n", "features.hooks"),
        ("project/.claude/settings.local.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        ("project/.gemini/settings.json", r#"{"hooksConfig": {"disabled": ["byleave"]}}"#, "hooksConfig.disabled"),
        (".copilot/settings.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
    ] {
        let path = world.write(name, text);
        fails(&world.machine.byleave(&["doctor"]), &[&format!("fix: remove `{key}` from {}", path.display())]);
        assert!(owner.get("/devices").expect(200).text.contains("Drifted") && device().to_string().contains(key));
        fs::remove_file(path).unwrap();
    }
    world.machine.byleave(&["doctor"]).success();
    assert_eq!(device()["health"], "protected");
}

/// The steps of the job in the manual that are Byleave's, with the real Codex on PATH.
#[test]
fn the_documented_ci_job_fails_unless_the_hook_is_live() {
    byleave_tests::assert_loopback_only();
    let world = World::new();
    let manual = fs::read_to_string(checkout().join("docs/install.md")).unwrap();
    let job = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    Ran::of(world.machine.command(tool("actionlint")).arg("-"), job.as_bytes()).success();
    let token = world.org.owner().token(&[("kind", "ci")]);
    let step = |first_words: &str| {
        let script = job[job.find(first_words).unwrap()..].split("\n      -").next().unwrap();
        let mut bash = world.machine.command("bash");
        bash.env("PATH", world.machine.path(&["codex"])).env("BYLEAVE_ENROLL_TOKEN", &token);
        bash.env("GITHUB_REPOSITORY", "acme/shop").env("GITHUB_RUN_ID", "7").args(["-eo", "pipefail", "-c"]);
        Ran::of(bash.arg(script.replace("https://byleave.example.com", &world.org.url)), &[])
    };
    step("curl -fsSL").success();
    let device = world.org.api.get("/api/v1/devices").items().remove(0);
    assert!(device["name"] == "acme/shop run 7" && !device["expires_at"].is_null(), "{device}");
    step("~/.byleave/bin/byleave doctor").success();
    fs::remove_file(world.path(".codex/config.toml")).unwrap();
    fails(&step("~/.byleave/bin/byleave doctor"), &["untrusted", "doctor --fix"]);
    step("~/.byleave/bin/byleave uninstall").success();
}

#[test]
fn an_agent_that_arrives_later_fails_and_one_that_was_left_out_warns() {
    let world = World::new();
    world.write(".gemini/settings.json", "{}");
    world.install(&["--agent", "codex"]).success();
    succeeds(&world.doctor(&[]), &["Gemini CLI is here, but the install left it out"]);
    world.write(".claude/settings.json", "{}");
    fails(&world.doctor(&[]), &[".claude/settings.json lacks"]);
    world.doctor(&["--fix"]).success();
    assert!(world.read(".claude/settings.json").contains("hook claude") && world.read(".gemini/settings.json") == "{}");
}

#[test]
fn the_server_the_spool_the_policy_and_the_token_are_checked() {
    let mut world = installed();
    let doctor = |world: &World, options: &[&str]| world.machine.byleave(&[&["doctor"], options].concat());
    world.org.publish("offline = \"deny\"");
    world.server.stop();
    world.machine.ask("ls").assert_allowed();
    fails(&doctor(&world, &[]), &["cannot reach", "KB of events are waiting"]);
    world.server.resume();
    succeeds(&doctor(&world, &[]), &["is out of date"]);
    assert!(!world.doctor(&["--fix"]).success().stdout.contains("fix:"));

    let device = world.org.api.get("/api/v1/devices").items().remove(0);
    world.org.api.delete(&format!("/api/v1/devices/{}", device["id"].as_str().unwrap())).success();
    fails(&doctor(&world, &[]), &["token", "run `byleave install` to enrol again"]);
}
