//! Managed roll-outs. Each test that writes system-wide settings runs in a mount namespace of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use byleave_tests::agents::{Agent, Use};
use byleave_tests::{CodexMode, Ran, Step, scratch_dir};

use super::{EVERY_AGENT, World, fails, succeeds};
use crate::agents::{POLICY, events_with};

const SHIM: &str = "/opt/byleave/bin/byleave";
const MARK: &str = "byleave-test-overlay";

/// Runs the calling test again as root over throwaway copies of /etc and /opt. Only that run gets `true`.
fn in_private_system() -> bool {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap();
    if ["/etc", "/opt"].iter().all(|folder| mounts.contains(&format!("{MARK} {folder} overlay"))) {
        return true;
    }
    let layers = scratch_dir();
    let script = format!(
        r#"set -e; mount -t tmpfs none "$0"; for d in etc opt; do mkdir "$0/$d" "$0/$d.work"
        mount -t overlay {MARK} -o "lowerdir=/$d,upperdir=$0/$d,workdir=$0/$d.work" "/$d"; done; exec "$@""#
    );
    let mut again = Command::new("unshare");
    again.args(["--mount", "--map-root-user", "sh", "-c", &script]).arg(layers.path());
    again.arg(std::env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
    succeeds(&Ran::of(&mut again, &[]), &["1 passed"]);
    false
}

impl World {
    fn managed(&self, arguments: &[&str]) -> Ran {
        self.with_codex(Path::new(SHIM), arguments, &[])
    }

    /// Whether the hook stopped a forbidden call, for Codex and then for each other agent.
    fn stops(&self, reason: &str) -> Vec<bool> {
        let arguments = ["--disable", "hooks", "-s", "workspace-write", "Go."];
        let codex = self.machine.codex_with(CodexMode::Direct, &[Step::shell("touch denied")], &arguments, &[]).results;
        let others = Agent::ALL.map(|agent| self.machine.drive(agent, &[Use::Shell("touch denied")]).results);
        [codex].into_iter().chain(others).map(|results| results.concat().contains(reason)).collect()
    }
}

#[test]
fn neither_a_user_nor_a_project_can_switch_the_managed_hook_off() {
    if !in_private_system() {
        return;
    }
    let world = World::new();
    world.org.publish(POLICY);
    world.install(&["--managed", "--org", &world.org.id]).success();
    assert!(fs::read_to_string("/etc/codex/requirements.toml").unwrap().contains("unified_exec_tty = false"));
    assert_eq!(world.stops("byleave"), [true; 5], "a user who has not enrolled is refused");

    let other = world.server.org("other");
    fails(&world.managed(&["install", "--yes", "--token", &other.enroll_token]), &["not the organization"]);
    fails(&world.managed(&["install", "--yes", "--server", "http://127.0.0.1:1"]), &["machine is managed"]);
    succeeds(&world.managed(&["install", "--yes", "--token", &world.org.enroll_token]), &["system-wide"]);

    world.write(".codex/config.toml", "[features]\nhooks = false\n");
    for name in [".claude/settings.json", "project/.claude/settings.json", ".copilot/settings.json"] {
        world.write(name, r#"{"disableAllHooks": true}"#);
    }
    let gemini = world.read("project/.gemini/settings.json").replacen('{', r#"{"hooksConfig": {"enabled": false},"#, 1);
    world.write("project/.gemini/settings.json", &gemini);
    assert_eq!(world.stops("That marker is forbidden"), [true; 5]);
    assert_eq!(events_with(&world.org, "touch denied").len(), 5);
    world.managed(&["doctor"]).success();
}

#[test]
fn a_roll_out_keeps_the_admins_own_settings_replaces_a_users_entries_and_can_be_undone() {
    if !in_private_system() {
        return;
    }
    let world = World::new();
    let own =
        [("/etc/codex/requirements.toml", "# ours\n[features]\napps = false\n"), ("/etc/opencode/opencode.json", "{}")];
    own.iter().for_each(|(path, text)| drop(world.machine.write(path, text)));
    world.install(&EVERY_AGENT).success();
    world.install(&["--managed", "--keep-codex-tty"]).success();
    let written = fs::read_to_string(own[0].0).unwrap();
    assert!(written.starts_with(own[0].1) && !written.contains("unified_exec_tty"), "{written}");
    assert!(!world.install(&["--managed", "--keep-codex-tty"]).success().stdout.contains("/etc/"));

    fails(&world.doctor(&[]), &["repeats the managed hooks"]);
    world.doctor(&["--fix"]).success();
    assert!(!world.path(".codex/hooks.json").exists() && !world.path(".claude/settings.json").exists());

    world.managed(&["uninstall", "--managed", "--yes"]).success();
    assert!(own.iter().all(|(path, text)| fs::read_to_string(path).unwrap() == *text));
    assert!(
        !Path::new("/opt/byleave").exists() && !Path::new("/etc/claude-code/managed-settings.d/byleave.json").exists()
    );
}

#[test]
fn exported_files_are_the_ones_that_a_roll_out_writes() {
    if !in_private_system() {
        return;
    }
    let world = World::new();
    world.install(&["--managed", "--export", "out"]).success();
    assert!(!Path::new(SHIM).exists());
    Ran::of(world.machine.command("cp").args(["-r", "out/etc", "out/opt", "/"]), &[]).success();
    assert_eq!(
        fs::metadata(world.path("project/out/etc/codex/requirements.toml")).unwrap().permissions().mode() & 0o777,
        0o644
    );
    let plan = world.install(&["--managed", "--dry-run"]).success().stdout;
    assert!(!plan.contains("create ") && !plan.contains("edit "), "{plan}");
}

#[test]
fn files_are_exported_for_another_platform_if_the_server_has_its_shim() {
    let mut world = World::new();
    world.write("downloads/windows-x86_64/byleave", "a Windows program");
    world.server.stop();
    world.server.settings.insert("BYLEAVE_DOWNLOADS_DIR".into(), world.path("downloads").display().to_string());
    world.server.resume();
    fails(&world.install(&["--managed", "--export", "mac", "--platform", "macos-aarch64"]), &["macos-aarch64"]);
    world.install(&["--managed", "--export", "out", "--platform", "windows-x86_64"]).success();
    assert_eq!(world.read("project/out/Program Files/byleave/bin/byleave.exe"), "a Windows program");
    let requirements = world.read("project/out/ProgramData/OpenAI/Codex/requirements.toml");
    assert!(requirements.contains("& 'C:/Program Files/byleave/bin/byleave.exe' hook codex"), "{requirements}");
}
