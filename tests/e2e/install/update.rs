//! `byleave update`.

use std::fs::{self, File};
use std::io::Write;

use byleave_tests::{Machine, Server, binary};
use serde_json::{Value, json};

use super::{EVERY_AGENT, World, fails, succeeds};

const SHIM: &str = ".byleave/bin/byleave";

/// A program with a byte added still runs, and is another build to the updater.
fn with_older_shim() -> World {
    let world = World::new();
    world.install(&EVERY_AGENT).success();
    File::options().append(true).open(world.path(SHIM)).unwrap().write_all(b"\n").unwrap();
    world
}

fn is_current(world: &World) -> bool {
    fs::read(world.path(SHIM)).unwrap() == fs::read(binary("byleave")).unwrap()
}

#[test]
fn the_shim_is_swapped_and_the_entries_stay_byte_identical() {
    let world = with_older_shim();
    let before = world.settings();
    succeeds(&world.machine.byleave(&["update"]), &["Updated"]);
    assert!(is_current(&world));
    succeeds(&world.machine.byleave(&["update"]), &["already"]);
    assert_eq!(world.settings(), before);
    world.doctor(&[]).success();
}

#[test]
fn the_pinned_key_is_followed_through_its_successors() {
    let mut world = with_older_shim();
    world.server.stop();
    for _ in 0..2 {
        world.server.run(&["rotate-secret"]).success();
    }
    world.server.resume();
    world.machine.byleave(&["update"]).success();
    assert!(is_current(&world));
}

#[test]
fn a_build_signed_by_another_key_is_refused() {
    let world = with_older_shim();
    let other = Server::start();
    let elsewhere = Machine::enrolled(&other.org("other"));
    let key_line = |settings: &str| settings.lines().find(|line| line.starts_with("public_key")).unwrap().to_owned();
    let other_key = key_line(&fs::read_to_string(elsewhere.home.join(".byleave/settings.toml")).unwrap());
    let settings = world.read(".byleave/settings.toml");
    world.write(".byleave/settings.toml", &settings.replace(&key_line(&settings), &other_key));
    fails(&world.machine.byleave(&["update"]), &["signature", "nothing was changed"]);
    assert!(!is_current(&world));
}

#[test]
fn a_build_that_does_not_start_is_never_put_in_place() {
    let mut world = with_older_shim();
    let platform = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    world.write(&format!("downloads/{platform}/byleave"), "not a program");
    world.server.stop();
    world.server.settings.insert("BYLEAVE_DOWNLOADS_DIR".into(), world.path("downloads").display().to_string());
    world.server.resume();
    fails(&world.machine.byleave(&["update"]), &["does not start"]);
    fails(&world.install(&[]), &["does not start"]);
    world.machine.ask("ls").assert_allowed();
}

/// What the first shim sends and reads, written out, so that a change to the shared types cannot hide a break.
#[test]
fn the_server_still_understands_the_first_shim() {
    let world = World::new();
    let enrol = world.server.visitor().with_token(&world.org.enroll_token);
    let enrolment = enrol.post("/api/v1/device", &json!({"name": "old", "platform": "linux-x86_64"})).success().json();
    let has_texts = |answer: &Value, keys: &[&str]| assert!(keys.iter().all(|key| answer[key].is_string()), "{answer}");
    has_texts(&enrolment, &["device", "token", "org", "org_name", "member", "public_key"]);
    let device = world.server.visitor().with_token(enrolment["token"].as_str().unwrap());

    let state = json!({"shim_version": "0.1.0", "started": "codex", "agents": [{"agent": "codex", "problems": []}]});
    has_texts(&device.post("/api/v1/device/check-in", &state).success().json(), &["stamp"]);
    has_texts(&device.get("/api/v1/device/policy").success().json(), &["payload", "signature"]);
    let outcome = |id: &str, command: &str| {
        let action = json!({"shell": {"command": command, "dialect": "bash"}});
        let call =
            json!({"agent": "codex", "stage": "tool", "run": "r", "cwd": "/p", "tool": "Bash", "action": action});
        let question = json!({"id": id.repeat(32), "call": call, "facts": {}});
        device.post("/api/v1/device/decide", &question).success().json()["outcome"].take()
    };
    assert_eq!(outcome("1", "ls"), "allow");
    has_texts(&outcome("2", "rm -rf /")["deny"], &["message"]);
    has_texts(&outcome("3", "git push --force origin main")["hold"], &["approval", "status_url", "message"]);
}
