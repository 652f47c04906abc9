//! A held call waiting in place.

use byleave_tests::{Machine, Org, Ran, eventually};
use serde_json::json;

use super::{FORCE_PUSH, enrolled};

fn decide(org: &Org, approval: &str, verb: &str) {
    if verb == "approve" {
        return org.owner().approve(approval);
    }
    org.api.post(&format!("/api/v1/approvals/{approval}/deny"), &json!({"note": "Use a revert."})).success();
}

/// Runs `meanwhile` with the approval's id while the hook waits.
fn held(machine: &Machine, org: &Org, command: &str, meanwhile: impl FnOnce(&str)) -> Ran {
    std::thread::scope(|scope| {
        let hook = scope.spawn(|| machine.ask(command));
        meanwhile(&org.wait_for_approval());
        hook.join().unwrap()
    })
}

#[test]
fn a_wait_outlasts_a_server_restart_even_where_outages_allow() {
    let (mut server, org, machine) = enrolled("offline = \"allow\"\n[approvals]\nwait = \"2m\"");
    for verb in ["approve", "deny"] {
        let hook = held(&machine, &org, FORCE_PUSH, |approval| {
            server.kill();
            server.resume();
            decide(&org, approval, verb);
        });
        if verb == "approve" { hook.assert_allowed() } else { hook.assert_refused("Use a revert.") }
    }
}

#[test]
fn a_script_edited_or_a_branch_changed_while_waiting_does_not_run() {
    let (_server, org, machine) = enrolled("[approvals]\nwait = \"1m\"");
    machine.write("deploy.sh", "#!/bin/sh\ngit push --force origin main\n");
    let edit = || drop(machine.write("deploy.sh", "#!/bin/sh\ngit push --force origin main master\n"));
    let switch = || drop(machine.git(&["checkout", "-q", "-b", "topic"]));
    for (command, change) in [("./deploy.sh", &edit as &dyn Fn()), ("git push --force", &switch)] {
        let hook = held(&machine, &org, command, |approval| {
            change();
            decide(&org, approval, "approve");
            decide(&org, &org.wait_for_approval(), "deny");
        });
        hook.assert_refused("Use a revert.");
    }
}

#[test]
fn a_run_frozen_while_it_waits_stays_frozen_through_an_outage() {
    let (mut server, org, machine) = enrolled("[approvals]\nwait = \"1m\"");
    let hook = held(&machine, &org, FORCE_PUSH, |approval| {
        org.api.post(&format!("/api/v1/approvals/{approval}/deny"), &json!({"freeze_run": true})).success();
    });
    hook.assert_refused("frozen");
    server.kill();
    machine.ask("ls").assert_refused("frozen");
}

#[test]
fn a_hold_raises_a_desktop_notification_with_its_status_page() {
    let (_server, org, machine) = enrolled(super::NO_WAIT);
    let shown = machine.home.join("shown");
    let notifier = machine.write("../bin/notify-send", &format!("#!/bin/sh\necho \"$@\" > '{}'\n", shown.display()));
    Ran::of(machine.command("chmod").arg("+x").arg(notifier), &[]).success();
    machine.ask(FORCE_PUSH).assert_refused("/approvals/");
    let page = format!("/approvals/{}", org.wait_for_approval());
    eventually("the notification", || std::fs::read_to_string(&shown).ok().filter(|text| text.contains(&page)));
}
