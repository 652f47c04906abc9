//! What a yes or a no is worth to the calls that follow it.

use byleave_tests::{CodexMode, Machine, Step};
use serde_json::json;

use super::*;

#[test]
fn a_yes_during_the_wait_lets_that_same_call_run() {
    let shop = Shop::new("");
    let waiting = question("ship it");
    let first = shop.device.post(DECIDE, &waiting).expect(200).json();
    let approval = held(&first["outcome"]);
    assert_eq!(first["outcome"]["hold"]["wait_ms"], 25_000);
    assert_holds(first["notice"].as_str().unwrap(), &["ship it"]);
    assert_eq!(shop.org.pending()[0]["agent_is_waiting"], true);
    assert_eq!(wait(&shop.device, &approval, 10).expect(200).json()["settled"], false);
    wait(&shop.org.device("another's"), &approval, 10).expect(404);

    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| wait(&shop.device, &approval, 25_000).json());
        shop.approver.approve(&approval);
        assert_eq!(waiter.join().unwrap()["settled"], true);
    });
    // The second stands for a retry after a lost reply.
    assert_eq!([ask(&shop.device, &waiting), ask(&shop.device, &waiting)], ["allow", "allow"]);
    assert_eq!(shop.state(&approval), "used");
    let story: Vec<_> =
        shop.events("run=run-1").iter().rev().map(|e| json!([e["decision"], e["action"], e["approval"]])).collect();
    assert_eq!(
        json!(story),
        json!([["hold", null, approval], [null, "approval.approved", approval], ["allow", null, approval]])
    );
}

#[test]
fn after_the_wait_the_agent_is_told_how_to_go_on_and_a_late_yes_serves_one_repeat() {
    let shop = Shop::new("[approvals]\nwait = \"0s\"");
    let outcome = ask(&shop.device, &question("ship it"));
    let (approval, hold) = (held(&outcome), &outcome["hold"]);
    assert_eq!(hold["wait_ms"], 0);
    assert_holds(
        hold["message"].as_str().unwrap(),
        &["`shipping`", hold["status_url"].as_str().unwrap(), "Repeat exactly"],
    );
    assert_eq!(shop.hold(&question("ship it")), approval);
    shop.approver.approve(&approval);
    assert_eq!(ask(&shop.device, &question("ship it")), "allow");
    assert_ne!(shop.hold(&question("ship it")), approval);
}

#[test]
fn approvals_and_answers_outlive_the_server() {
    let mut shop = Shop::new("");
    let waiting = question("ship it");
    let approval = shop.hold(&waiting);
    shop.server.kill();
    shop.server.resume();
    assert_eq!(shop.hold(&waiting), approval);
    shop.approver.approve(&approval);
    shop.server.kill();
    shop.server.resume();
    assert_eq!(wait(&shop.device, &approval, 25_000).json()["settled"], true);
    assert_eq!(ask(&shop.device, &waiting), "allow");
}

#[test]
fn a_stopping_server_answers_its_waiters() {
    use std::io::{Read, Write};
    let mut shop = Shop::new("");
    let token = shop.dev.device_token("desktop");
    let device = shop.server.visitor().with_token(&token);
    let body = json!({"approval": held(&ask(&device, &question("ship it"))), "wait_ms": 25_000}).to_string();
    let mut waiter = std::net::TcpStream::connect(shop.server.url.trim_start_matches("http://")).unwrap();
    let head =
        format!("Host: x\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\nContent-Length: {}", body.len());
    write!(waiter, "POST /api/v1/device/wait HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    // The go-ahead shows that the request has reached its handler.
    waiter.read_exact(&mut [0; 12]).unwrap();
    waiter.write_all(body.as_bytes()).unwrap();
    shop.server.stop();
    assert_holds(&std::io::read_to_string(waiter).unwrap(), &["200 OK", "{\"settled\":false}"]);
}

#[test]
fn a_yes_serves_only_the_exact_call_of_the_device_that_asked() {
    let shop = Shop::new("");
    let approved = question("PGPASSWORD=one ship it");
    let approval = shop.hold(&approved);
    shop.approver.approve(&approval);
    for (pointer, value) in [
        ("/call/action/shell/command", json!("PGPASSWORD=two ship it")),
        ("/call/cwd", json!("/home/dev/project/other")),
        ("/call/agent", json!("claude")),
        ("/call/tool", json!("write_stdin")),
        ("/facts/machine/branch", json!("release")),
        ("/facts/answers", json!({"text": {"/home/dev/project/deploy.sh": "edited"}})),
    ] {
        assert_ne!(shop.hold(&changed(&approved, pointer, value)), approval, "{pointer}");
    }
    for other in [shop.dev.device("desktop"), shop.org.device("another member's")] {
        assert_ne!(held(&ask(&other, &approved)), approval);
    }
    let outcomes =
        at_once(10, |n| ask(&shop.device, &changed(&approved, "/call/description", json!(format!("try {n}")))));
    assert_eq!(outcomes.iter().filter(|outcome| *outcome == "allow").count(), 1, "{outcomes:?}");
}

#[test]
fn the_policy_is_asked_again_before_a_yes_is_spent() {
    let shop = Shop::new("");
    let waiting = question("ship it");
    let approval = shop.hold(&waiting);
    shop.approver.approve(&approval);
    shop.org.publish(&POLICY.replacen("\"hold\"", "\"deny\"", 1));
    assert_denied(&ask(&shop.device, &waiting), "shipping");
    shop.org.publish(&format!("{POLICY}[approvals]\nquorum = 2"));
    assert_ne!(shop.hold(&waiting), approval);
}

#[test]
fn a_no_carries_its_note_to_every_repeat_for_fifteen_minutes() {
    let shop = Shop::new("");
    let approval = shop.hold(&question("ship it"));
    answer(&shop.approver, &approval, &[("answer", "deny"), ("note", "Not on a Friday.")]).expect(303);
    assert_denied(&ask(&shop.device, &question("ship it")), "Their note: Not on a Friday.");
    shop.pass_minutes(14);
    assert_denied(&ask(&shop.device, &question("ship it")), &shop.approver.email);
    shop.pass_minutes(1);
    assert_ne!(shop.hold(&question("ship it")), approval);
}

#[test]
fn an_approval_lapses_after_an_hour_and_a_yes_after_fifteen_minutes() {
    let shop = Shop::new("");
    let waiting = question("ship it");
    let unanswered = shop.hold(&waiting);
    shop.pass_minutes(58);
    assert_eq!(shop.state(&unanswered), "pending");
    shop.pass_minutes(2);
    assert_eq!(wait(&shop.device, &unanswered, 25_000).json()["settled"], true);
    assert_denied(&ask(&shop.device, &waiting), "lapsed");
    shop.approver.approve(&unanswered);
    assert_eq!(shop.state(&unanswered), "lapsed");

    let unused = shop.hold(&question("ship it"));
    shop.approver.approve(&unused);
    shop.pass_minutes(15);
    assert_ne!(shop.hold(&question("ship it")), unused);
    assert_eq!(shop.org.api.get("/api/v1/approvals?state=lapsed").items().len(), 2);
}

#[test]
fn a_waiter_is_woken_when_a_rules_own_expiry_passes() {
    let shop = Shop::new("[approvals]\nopen_for = \"1s\"");
    let approval = shop.hold(&question("ship it"));
    assert_eq!(wait(&shop.device, &approval, 25_000).json()["settled"], true);
    assert_eq!(shop.state(&approval), "lapsed");
}

#[test]
fn a_yes_for_a_limited_time_serves_every_repeat_until_it_ends_or_is_revoked() {
    let shop = Shop::new("");
    let stand = |command| {
        let approval = shop.hold(&question(command));
        answer(&shop.approver, &approval, &[("answer", "approve"), ("minutes", "60")]).expect(303);
        approval
    };
    let (ending, revoked) = (stand("ship it"), stand("ship more"));
    shop.pass_minutes(50);
    for command in ["ship it", "ship it", "ship more"] {
        assert_eq!(ask(&shop.device, &question(command)), "allow");
    }
    answer(&shop.approver, &revoked, &[("answer", "revoke")]).expect(303);
    assert_denied(&ask(&shop.device, &question("ship more")), &shop.approver.email);
    shop.pass_minutes(10);
    assert_ne!(shop.hold(&question("ship it")), ending);
    assert_eq!([shop.state(&ending), shop.state(&revoked)], ["used", "revoked"]);
}

#[test]
fn one_yes_covers_the_same_commands_permission_request_once() {
    let shop = Shop::new("");
    let call = question("ship it");
    shop.approver.approve(&shop.hold(&call));
    assert_eq!(ask(&shop.device, &call), "allow");
    let permission = changed(&call, "/call/stage", json!("permission"));
    shop.hold(&changed(&permission, "/call/run", json!("another run")));
    assert_eq!([ask(&shop.device, &permission), ask(&shop.device, &permission)], ["allow", "allow"]);
    shop.hold(&changed(&call, "/call/stage", json!("permission")));
}

#[test]
fn the_real_codex_needs_one_yes_for_a_command_that_it_escalates_in_another_directory() {
    let shop = Shop::new("");
    let machine = Machine::enrolled(&shop.org);
    let folder = machine.write("docks/.keep", "").with_file_name("");
    let call = json!({
        "cmd": "ship it", "workdir": folder, "login": false, "sandbox_permissions": "require_escalated", "justification": "Why",
    });
    let arguments = ["-s", "workspace-write", "-c", "approval_policy=on-request", "Run the call."];
    std::thread::scope(|scope| {
        scope.spawn(|| machine.codex_with(CodexMode::Direct, &[Step::Exec(call)], &arguments, &[]));
        shop.approver.approve(&shop.org.wait_for_approval());
    });
    let calls = shop.events("rule=shipping");
    assert_eq!(calls.iter().map(|call| &call["decision"]).collect::<Vec<_>>(), ["allow", "allow", "hold"], "{calls:?}");
}

#[test]
fn only_a_yes_under_an_explicit_rule_grants_a_permission_request() {
    let shop =
        Shop::new("[[rule]]\nid = \"escapes\"\ndecision = \"hold\"\nreason = \"Ask first.\"\nstage = \"permission\"");
    let call = question("ship it");
    shop.approver.approve(&shop.hold(&call));
    assert_eq!(ask(&shop.device, &call), "allow");
    let permission = changed(&call, "/call/stage", json!("permission"));
    shop.approver.approve(&shop.hold(&permission));
    assert_eq!(ask(&shop.device, &permission), "grant");
}

#[test]
fn one_yes_covers_a_heredoc_patch_its_child_event_and_that_ones_permission_request() {
    let shop = Shop::new(
        "[[rule]]\nid = \"pinned\"\ndecision = \"hold\"\nreason = \"Pinned.\"\npath = [\"*.pin\"]\n\
         [[rule]]\nid = \"vault\"\ndecision = \"hold\"\nreason = \"Vault.\"\npath = [\"vault.pin\"]\ntool = \"^apply_patch$\"\nquorum = 2",
    );
    let appearances = |file: &str| {
        let text = format!("*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch");
        let parent = question(&format!("apply_patch <<'EOF'\n{text}\nEOF"));
        let mut child = changed(&parent, "/call/action", json!({"patch": {"text": text}}));
        (child["call"]["tool"], child["call"]["parent"]) = (json!("apply_patch"), parent["call"]["id"].clone());
        shop.approver.approve(&shop.hold(&parent));
        assert_eq!(ask(&shop.device, &parent), "allow");
        child
    };
    let child = appearances("a.pin");
    shop.hold(&changed(&child, "/call/parent", json!("another call")));
    assert_eq!(ask(&shop.device, &child), "allow");
    assert_eq!(ask(&shop.device, &changed(&child, "/call/stage", json!("permission"))), "allow");
    shop.hold(&changed(&child, "/call/description", json!("a second child")));
    shop.hold(&appearances("vault.pin"));
}
