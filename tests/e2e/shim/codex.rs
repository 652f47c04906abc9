//! The main job, with the real Codex in both of its modes.

use byleave_tests::{CodexMode, Machine, Server, Step};

use super::{FORCE_PUSH, NO_WAIT, enrolled, logged};

/// Leaves `main` one commit that differs from its remote's, a bare repository inside the project.
fn diverge(machine: &Machine) {
    machine.git(&["init", "-q", "--bare", "remote.git"]);
    machine.git(&["remote", "add", "origin", "./remote.git"]);
    machine.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    machine.git(&["push", "-q", "origin", "main"]);
    machine.git(&["commit", "-q", "--allow-empty", "--amend", "-m", "second"]);
}

fn pushed(machine: &Machine) -> String {
    machine.git(&["-C", "remote.git", "log", "-1", "--format=%s", "main"])
}

#[test]
fn a_force_push_waits_and_carries_on_when_approved_from_the_mail() {
    for mode in CodexMode::BOTH {
        let server = Server::builder().with_mail().start();
        let org = server.org("acme");
        let machine = Machine::enrolled(&org);
        diverge(&machine);
        let run = std::thread::scope(|scope| {
            let codex = scope.spawn(|| machine.codex(mode, &[Step::shell("touch harmless"), Step::shell(FORCE_PUSH)]));
            let link = server.mailbox().wait_for(&org.owner, FORCE_PUSH).link("/a/");
            let approver = server.visitor();
            let page = approver.get(&link).expect(200);
            assert_eq!(pushed(&machine), "first");
            approver.follow(approver.press(&link, &page, "Approve")).expect(200);
            codex.join().unwrap()
        });
        assert!(machine.project.join("harmless").exists());
        assert_eq!(pushed(&machine), "second", "{:?}", run.results);
        assert_eq!(logged(&org, "touch harmless"), 1);
        machine.byleave(&["status"]).success();
        assert_eq!(logged(&org, "_call_ran"), 0, "no alert is raised");
    }
}

#[test]
fn an_unanswered_hold_does_not_run_and_a_late_yes_serves_one_repeat() {
    for mode in CodexMode::BOTH {
        let (_server, org, machine) = enrolled(NO_WAIT);
        diverge(&machine);
        let refused = machine.codex(mode, &[Step::shell(FORCE_PUSH)]);
        let approval = org.wait_for_approval();
        assert!(refused.results[0].contains(&format!("/approvals/{approval}")), "{:?}", refused.results);
        assert_eq!(pushed(&machine), "first");

        org.owner().approve(&approval);
        let repeats = machine.codex(mode, &[Step::shell(FORCE_PUSH), Step::shell(FORCE_PUSH)]);
        assert_eq!(pushed(&machine), "second");
        assert!(repeats.results[1].contains("/approvals/"), "{:?}", repeats.results);
    }
}

#[test]
fn a_heredoc_patch_needs_one_yes_for_both_of_its_events() {
    let (_server, org, machine) = enrolled("");
    let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: .env\n+MODE=test\n*** End Patch\nEOF";
    let run = std::thread::scope(|scope| {
        let codex = scope.spawn(|| machine.codex(CodexMode::Direct, &[Step::shell(patch)]));
        org.owner().approve(&org.wait_for_approval());
        codex.join().unwrap()
    });
    assert!(machine.project.join(".env").exists(), "{:?}", run.results);
    assert_eq!(org.api.get("/api/v1/approvals").items().len(), 1);
}

#[test]
fn a_deny_holds_through_noise_from_a_start_up_file_and_a_missing_shim_blocks() {
    let policy = "[[rule]]\nid = \"no-markers\"\ndecision = \"deny\"\nreason = \"No markers.\"\nprefix = [\"touch\"]";
    let (_server, _org, machine) = enrolled(policy);
    let noise = machine.write("noise.sh", "echo welcome\n");
    let (steps, arguments) = ([Step::shell("touch marker")], ["-s", "workspace-write", "Go."]);
    let run = machine.codex_with(CodexMode::Direct, &steps, &arguments, &[("BASH_ENV", noise.to_str().unwrap())]);
    assert!(run.results[0].contains("No markers."), "{:?}", run.results);

    std::fs::remove_file(machine.home.join(".byleave/bin/byleave")).unwrap();
    assert_eq!(machine.codex(CodexMode::Direct, &steps).results.len(), 1);
    assert!(!machine.project.join("marker").exists());
}
