//! Codex's trust, checked with the real Codex.

use std::fs;

use byleave_tests::{CodexMode, Machine, Ran, Step, shell_event, tool};
use serde_json::{Value, json};

use super::{World, succeeds};
use crate::agents::{POLICY, events_with};

impl World {
    fn hooks(&self) -> Value {
        serde_json::from_str(&self.read(".codex/hooks.json")).unwrap()
    }

    /// Appends another tool's hook, which leaves a marker, and trusts it as Codex's own review would.
    fn add_trusted_hook(&self, marker: &str) {
        let mut file =
            if self.path(".codex/hooks.json").exists() { self.hooks() } else { json!({"hooks": {"PreToolUse": []}}) };
        let handler = json!({"async": false, "command": format!("touch ~/{marker}"), "timeout": 60, "type": "command"});
        let identity = json!({"event_name": "pre_tool_use", "hooks": [handler]}).to_string();
        let digest = Ran::of(&mut self.machine.command("sha256sum"), identity.as_bytes()).stdout;
        let groups = file["hooks"]["PreToolUse"].as_array_mut().unwrap();
        let key = format!("{}:pre_tool_use:{}:0", self.path(".codex/hooks.json").display(), groups.len());
        groups.push(json!({"hooks": [handler]}));
        self.write(".codex/hooks.json", &format!("{file:#}"));
        let config = fs::read_to_string(self.path(".codex/config.toml")).unwrap_or_default();
        self.write(
            ".codex/config.toml",
            &format!("{config}\n[hooks.state.\"{key}\"]\ntrusted_hash = \"sha256:{digest:.64}\"\n"),
        );
    }

    /// Whether Byleave stopped a forbidden call, and whether each of the other hooks ran.
    fn what_runs(&self, markers: [&str; 2]) -> (bool, [bool; 2]) {
        let run = self.machine.codex(CodexMode::Direct, &[Step::shell("touch denied")]);
        (
            run.results[0].contains("That marker is forbidden"),
            markers.map(|name| fs::remove_file(self.path(name)).is_ok()),
        )
    }
}

#[test]
fn the_install_proves_trust_and_a_call_and_writes_only_keys_that_codex_knows() {
    let world = World::new();
    succeeds(&world.install_with(&[], &[]), &["Codex lists them as trusted", "a test call was decided"]);
    assert_eq!(events_with(&world.org, "Byleave test call").len(), 1);
    let command = format!("{} hook codex", world.path(".byleave/bin/byleave").display());
    let group = |timeout: u32| json!([{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]);
    let mut before_tool = group(900);
    before_tool[0]["hooks"][0]["onFailure"] = "block".into();
    before_tool[0]["hooks"][0]["statusMessage"] = "Asking Byleave".into();
    // Installed devices trust these by their hashes, so they can never change.
    let hooks = json!({
        "SessionStart": group(30), "UserPromptSubmit": group(30), "PostToolUse": group(30),
        "PreToolUse": before_tool, "PermissionRequest": group(900),
    });
    assert_eq!(world.hooks(), json!({"hooks": hooks}));
}

#[test]
fn without_codex_on_path_the_hashes_are_written_all_the_same() {
    let world = World::new();
    succeeds(&world.install(&["--agent", "codex"]), &["Codex itself could not be asked"]);
    succeeds(&world.doctor(&[]), &["Codex lists them as trusted"]);
}

#[test]
fn other_hooks_before_and_after_ours_stay_trusted_at_every_step() {
    let world = World::new();
    world.org.publish(POLICY);
    let markers = ["before", "after"];
    world.add_trusted_hook("before");
    world.install_with(&[], &[]).success();
    world.add_trusted_hook("after");
    assert_eq!(world.what_runs(markers), (true, [true, true]));

    world.write(".codex/hooks.json", &world.read(".codex/hooks.json").replace("900", "5"));
    world.install_with(&[], &[]).success();
    assert_eq!(world.hooks()["hooks"]["PreToolUse"][1]["hooks"][0]["timeout"], 900);
    assert_eq!(world.what_runs(markers), (true, [true, true]));

    world.uninstall().success();
    assert!(!world.read(".codex/hooks.json").contains("byleave hook"));
    assert_eq!(world.read(".codex/config.toml").matches("trusted_hash").count(), 2);
    assert_eq!(world.what_runs(markers), (false, [true, true]));
}

#[test]
fn the_hook_starts_from_a_home_with_spaces_accents_and_a_quote() {
    let world = World::of(Machine::of_user("Ana María O'Neil"));
    world.org.publish(POLICY);
    succeeds(&world.install(&super::EVERY_AGENT), &["their command starts"]);
    assert!(world.what_runs(["none"; 2]).0);
    for agent in byleave_tests::agents::Agent::ALL {
        let run = world.machine.drive(agent, &[byleave_tests::agents::Use::Shell("touch denied")]);
        assert!(run.results[0].contains("That marker is forbidden"), "{agent:?}: {:?}", run.results);
    }
}

#[test]
fn a_linked_settings_folder_is_trusted_with_and_without_codex_home() {
    let world = World::new();
    fs::create_dir(world.path("dotfiles")).unwrap();
    std::os::unix::fs::symlink("dotfiles", world.path(".codex")).unwrap();
    world.install(&[]).success();
    for variables in [&[][..], &[("CODEX_HOME", world.path(".codex").as_path())]] {
        let ran = world.with_codex(&world.path(".byleave/bin/byleave"), &["doctor"], variables);
        succeeds(&ran, &["Codex lists them as trusted"]);
    }
}

#[test]
fn a_codex_that_hashes_differently_is_trusted_by_its_own_hash() {
    let world = World::new();
    // The real Codex, but for its hashes and what follows from them.
    let config = world.path(".codex/config.toml");
    let script = format!(
        "#!/bin/sh\ngrep -q sha999 '{}' && trusted='s/\"modified\"/\"trusted\"/g' || trusted='s/\"trusted\"/\"modified\"/g'\n\
         '{}' \"$@\" | sed -u -e s/sha256:/sha999:/g -e \"$trusted\"\n",
        config.display(),
        tool("codex").display()
    );
    fs::set_permissions(world.write("bin/codex", &script), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    succeeds(&world.install(&[]), &["Codex lists them as trusted"]);
    assert_eq!(world.read(".codex/config.toml").matches("sha999").count(), 5);
    world.doctor(&[]).success();
}

#[test]
fn a_deny_keeps_its_reason_through_powershell() {
    let world = World::new();
    world.org.publish(POLICY);
    world.install(&["--agent", "codex"]).success();
    let command = world.hooks()["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap().to_owned();
    let mut pwsh = world.machine.command(tool("pwsh"));
    let ran =
        Ran::of(pwsh.args(["-NoProfile", "-Command", &command]), shell_event("touch denied").to_string().as_bytes());
    let answer: Value = serde_json::from_str(&ran.success().stdout).unwrap();
    assert!(answer["decision"] == "block" && answer["reason"].as_str().unwrap().contains("That marker is forbidden"));
}
