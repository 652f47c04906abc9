//! The installer harms no settings file.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use byleave_tests::{Process, Ran, binary, eventually};

use super::{EVERY_AGENT, World, fails, succeeds, tree};

const CODEX: [&str; 2] = ["--agent", "codex"];

fn with_own_settings() -> World {
    let world = World::new();
    world.write(".codex/hooks.json", r#"{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"mine"}]}]}}"#);
    world.write(".codex/config.toml", "# mine\r\nmodel = 'x' # why\r\n\r\n[tui]\r\ntheme = \"dark\"");
    world.write(".claude/settings.json", "{\r\n\t\"zeta\": 1.50,\r\n\t\"alpha\": \"\\u00e9\",\r\n\t\"hooks\": {}\r\n}");
    world.write(".gemini/settings.json", "// mine\n{\n    \"ui\": { \"theme\": \"x\" } /* why */\n}\n");
    world
}

#[test]
fn a_second_install_changes_nothing_and_uninstall_restores_every_byte() {
    let world = with_own_settings();
    fs::set_permissions(world.path(".gemini/settings.json"), Permissions::from_mode(0o640)).unwrap();
    let before = world.settings();
    world.install(&EVERY_AGENT).success();
    assert!(world.read(".codex/config.toml").starts_with("# mine\r\nmodel = 'x' # why\r\n"));
    assert!(world.read(".claude/settings.json").starts_with("{\r\n\t\"zeta\": 1.50,\r\n\t\"alpha\": \"\\u00e9\",\r\n"));
    assert!(world.read(".claude/settings.json").contains("\r\n\t\t\"PreToolUse\""));
    assert!(
        ["// mine\n", "/* why */", "\n    \"hooks\""].iter().all(|it| world.read(".gemini/settings.json").contains(it))
    );
    assert_eq!(fs::metadata(world.path(".gemini/settings.json")).unwrap().permissions().mode() & 0o777, 0o640);
    let backups: Vec<_> = tree(&world.path(".byleave/backups"), &[]).into_values().collect();
    assert!(before.values().filter(|text| text.is_some()).all(|text| backups.contains(text)));

    let (installed, enrolment) = (world.settings(), world.read(".byleave/settings.toml"));
    succeeds(&world.install(&EVERY_AGENT), &["Already enrolled", "in place already"]);
    assert_eq!((world.settings(), world.read(".byleave/settings.toml")), (installed, enrolment));

    world.uninstall().success();
    assert_eq!(world.settings(), before);
    assert!(!world.path(".byleave").exists());
}

#[test]
fn an_install_killed_at_any_file_leaves_agents_working_and_can_be_undone() {
    let world = with_own_settings();
    let before = world.settings();
    for (file, text) in [
        (".byleave/settings.toml", "token"),
        (".codex/hooks.json", "byleave"),
        (".codex/config.toml", "trusted_hash"),
        (".claude/settings.json", "byleave"),
    ] {
        let mut install = world.machine.command(binary("byleave"));
        install.args(["install", "--server", &world.org.url, "--token", &world.org.enroll_token, "--yes"]);
        let install = Process::start(install.stdout(Stdio::null()));
        eventually(file, || fs::read_to_string(world.path(file)).ok().filter(|written| written.contains(text)));
        drop(install);
        if world.read(".codex/hooks.json").contains("byleave") {
            world.machine.ask("ls").assert_allowed();
        }
        Ran::of(world.machine.command(binary("byleave")).args(["uninstall", "--yes"]), &[]).success();
        let after = world.settings();
        assert!(before.iter().all(|(path, text)| after[path] == *text), "{file}: {after:#?}");
    }
}

#[test]
fn a_dry_run_shows_the_entries_and_changes_nothing() {
    let world = with_own_settings();
    let before = world.settings();
    succeeds(&world.install(&["--dry-run"]), &[".codex/hooks.json", "trusted_hash", "hook claude", "BeforeTool"]);
    assert_eq!(world.settings(), before);
    assert!(!world.path(".byleave").exists() && world.org.api.get("/api/v1/devices").items().is_empty());
}

#[test]
fn uninstall_keeps_what_the_user_changed_since() {
    let world = with_own_settings();
    world.install(&[]).success();
    world.write(".claude/settings.json", &world.read(".claude/settings.json").replace("1.50", "2"));
    world.write(".codex/config.toml", &world.read(".codex/config.toml").replace("dark", "light"));
    world.install(&[]).success();
    world.uninstall().success();
    assert_eq!(world.read(".claude/settings.json"), "{\r\n\t\"zeta\": 2,\r\n\t\"alpha\": \"\\u00e9\"\r\n}");
    assert_eq!(
        world.read(".codex/config.toml").trim_end(),
        "# mine\r\nmodel = 'x' # why\r\n\r\n[tui]\r\ntheme = \"light\""
    );
}

#[test]
fn uninstall_revokes_the_device_but_needs_no_server() {
    let mut world = World::new();
    world.install(&CODEX).success();
    let enrolment = world.read(".byleave/settings.toml");
    succeeds(&world.uninstall(), &["is revoked"]);
    world.write(".byleave/settings.toml", &enrolment);
    succeeds(&world.install(&CODEX), &["no longer accepts", "Enrolled"]);

    world.server.kill();
    succeeds(&world.uninstall(), &["not revoked"]);
    assert!(world.settings().is_empty() && !world.path(".byleave").exists());
}

#[test]
fn a_file_that_does_not_parse_stops_the_install_before_any_change() {
    for (name, text, cause) in [
        (".codex/hooks.json", "{\n  \"hooks\": {\n    \"Stop\": [],\n  }\n}\n", "line 3"),
        (".codex/hooks.json", "{\"hooks\": []}", "`hooks` is not an object"),
        (".codex/hooks.json", "{\"hooks\": {}, \"hooks\": {}}", "appears twice"),
        (".codex/config.toml", "model = 'x'\nkey = secret-value\n", "line 2"),
        (".claude/settings.json", "{\n\n\u{a0}\"a\": 1}", "line 3"),
        (".claude/settings.json", "{\n// a comment\n}", "line 2"),
    ] {
        let world = World::new();
        world.write(name, text);
        let before = world.settings();
        let ran = world.install(&EVERY_AGENT);
        fails(&ran, &[name, cause, "nothing was changed"]);
        assert!(!ran.stderr.contains("secret-value"));
        assert_eq!(world.settings(), before);
        assert!(!world.path(".byleave").exists());
    }
}

#[test]
fn a_link_stays_a_link() {
    let world = World::new();
    let target = world.write("dotfiles/hooks.json", "{}\n");
    fs::create_dir(world.path(".codex")).unwrap();
    symlink("../dotfiles/hooks.json", world.path(".codex/hooks.json")).unwrap();
    succeeds(&world.install_with(&[], &[]), &["Codex lists them as trusted"]);
    assert!(
        world.path(".codex/hooks.json").is_symlink() && fs::read_to_string(&target).unwrap().contains("hook codex")
    );
    world.uninstall().success();
    assert!(world.path(".codex/hooks.json").is_symlink() && world.read("dotfiles/hooks.json") == "{}\n");
}

#[test]
fn a_read_only_file_is_left_alone_and_the_snippet_works_when_pasted() {
    let world = World::new();
    let target = world.write("dotfiles/hooks.json", "{}\n");
    fs::set_permissions(&target, Permissions::from_mode(0o444)).unwrap();
    fs::create_dir(world.path(".codex")).unwrap();
    symlink(&target, world.path(".codex/hooks.json")).unwrap();
    let ran = world.install(&[]);
    fails(&ran, &["read-only", "not protected"]);
    assert!(world.path(".codex/hooks.json").is_symlink() && world.read("dotfiles/hooks.json") == "{}\n");

    fs::remove_file(&target).unwrap();
    fs::write(&target, &ran.stderr[ran.stderr.find("\n{").unwrap()..=ran.stderr.rfind('}').unwrap()]).unwrap();
    world.doctor(&[]).success();
}

#[test]
fn entries_go_where_each_agents_variable_points() {
    let world = World::new();
    let moved = [
        ("CODEX_HOME", "a", "hooks.json"),
        ("CLAUDE_CONFIG_DIR", "b", "settings.json"),
        ("GEMINI_CLI_HOME", "c", ".gemini/settings.json"),
        ("COPILOT_HOME", "d", "hooks/byleave.json"),
        ("XDG_CONFIG_HOME", "e", "opencode/plugins/byleave.js"),
    ];
    let folders = moved.map(|(_, folder, _)| world.path(folder));
    let variables: Vec<_> = moved.iter().zip(&folders).map(|((name, ..), folder)| (*name, folder.as_path())).collect();
    succeeds(&world.install_with(&EVERY_AGENT, &variables), &["Codex lists them as trusted"]);
    let files = moved.map(|(_, folder, file)| world.path(folder).join(file));
    assert!(
        files.iter().all(|file| file.exists()) && !world.path(".codex").exists() && !world.path(".claude").exists()
    );
    // Even where the variables are no longer set.
    world.uninstall().success();
    assert!(!files.iter().any(|file| file.exists()));
}

#[test]
fn an_install_that_cannot_protect_says_why_and_writes_no_entry() {
    let mut world = World::new();
    fails(&world.install(&[]), &["no agent was found"]);
    fails(&world.install(&["--agent", "cursor"]), &["unknown agent `cursor`"]);
    for (token, cause) in [("byl_enroll_wrong", "token did not work"), ("", "token is empty")] {
        world.org.enroll_token = token.into();
        fails(&world.install(&CODEX), &[cause]);
    }
    let mut unattended = world.machine.command("setsid");
    unattended.arg(binary("byleave")).args(["install", "--server", &world.org.url]).args(CODEX);
    fails(&Ran::of(&mut unattended, &[]), &["pass --yes"]);
    assert!(world.settings().is_empty());
}
