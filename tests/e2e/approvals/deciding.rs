//! Verdicts, bad input, limits and freezes, for the shim and for plain scripts.

use byleave_tests::{Server, codex_event, shell_event};
use serde_json::{Value, json};

use super::*;

#[test]
fn a_call_is_recorded_once_however_often_its_question_arrives() {
    let shop = Shop::new("");
    let (allowed, denied) = (question("ls -l"), question("sink ship"));
    assert_eq!(ask(&shop.device, &allowed), "allow");
    assert_eq!(at_once(8, |_| ask(&shop.device, &allowed)), vec![json!("allow"); 8]);
    for outcome in at_once(8, |_| ask(&shop.device, &denied)) {
        assert_denied(&outcome, "(rule `no-sinking`). Nothing is sunk.");
    }
    assert_eq!(ask(&shop.org.device("other"), &allowed), "allow");
    let calls: Vec<_> =
        shop.events("kind=call").iter().map(|call| json!([call["command"], call["decision"], call["by"]])).collect();
    let (dev, owner) = (&shop.dev.email, &shop.org.owner);
    assert_eq!(json!(calls), json!([["ls -l", "allow", owner], ["sink ship", "deny", dev], ["ls -l", "allow", dev]]));
}

#[test]
fn the_plain_hook_says_deny_to_all_but_a_plain_allow() {
    let rewriting = "[[rule]]\nid = \"gently\"\ndecision = \"rewrite\"\nreason = \"Go gently.\"\nprefix = [\"shove\"]\n\
                     replace = { \"--hard\" = \"--soft\" }";
    let shop = Shop::new(rewriting);
    assert_eq!(hook(&shop.device, "git status"), json!({"decision": "allow", "reason": ""}));
    for (command, reason) in [
        ("sink it", "no-sinking"),
        ("rm -rf /home/dev", "denied"),
        ("shove --hard", "instead: shove --soft"),
        ("ship it", "/status"),
    ] {
        let answer = hook(&shop.device, command);
        assert_eq!(answer["decision"], "deny", "{command}");
        assert_holds(answer["reason"].as_str().unwrap(), &[reason]);
    }
    assert_eq!(ask(&shop.device, &question("shove --hard"))["rewrite"]["action"]["shell"]["command"], "shove --soft");

    shop.approver.approve(&shop.org.wait_for_approval());
    assert_eq!(["ship it"; 2].map(|command| hook(&shop.device, command)["decision"].take()), ["allow", "deny"]);
}

#[test]
fn an_unknown_event_or_tool_is_judged_and_a_prompt_is_not_kept() {
    let shop = Shop::new("[[rule]]\nid = \"no-warping\"\ndecision = \"deny\"\nreason = \"No.\"\ntool = \"^warp\"");
    for (event, decision) in [
        (codex_event("PreToolUse", json!({"tool_name": "teleport", "tool_input": {"to": "a\u{0}b"}})), "allow"),
        (
            codex_event("PreToolUse", json!({"tool_name": "warp_drive", "tool_input": 7, "session_id": "a\u{0}b"})),
            "deny",
        ),
        (codex_event("BeforeLunch", json!({})), "allow"),
        (shell_event("echo a\u{0}b"), "allow"),
        (codex_event("UserPromptSubmit", json!({"prompt": "my private plan"})), "allow"),
    ] {
        assert_eq!(shop.device.post(HOOK, &event).expect(200).json()["decision"], decision, "{event}");
    }
    let tools: Vec<_> = shop.events("kind=call").iter().map(|event| event["tool"].clone()).collect();
    assert_eq!(tools, ["Bash", "BeforeLunch", "warp_drive", "teleport"]);
    assert!(!shop.server.dump().contains("my private plan"));
}

#[test]
fn bad_input_gets_a_clear_refusal_which_at_the_plain_hook_says_deny() {
    let server = Server::start();
    let org = server.org("acme");
    let (device, stranger) = (org.device("laptop"), server.visitor().with_token("bl_dev_unknown"));
    let (oversize, nested) = (vec![b' '; 40 << 20], "[".repeat(100_000).into_bytes());
    for path in [HOOK, DECIDE] {
        for (client, body, status, text) in [
            (&device, &b"{\"hook_event_name\": "[..], 400, "not valid"),
            (&device, b"", 400, "not valid"),
            (&device, &nested, 400, "not valid"),
            (&device, &oversize, 413, "32 MiB"),
            (&stranger, b"{}", 401, "not known"),
            (&stranger, &oversize[..8 << 20], 401, "not known"),
            (&org.api, b"{}", 401, "not known"),
            (&server.visitor(), b"{}", 401, "needs a token"),
        ] {
            let refusal = client.send("POST", path, "application/json", body).expect(status).json();
            assert_holds(refusal["message"].as_str().unwrap(), &[text]);
            assert_eq!(refusal["decision"], if path == HOOK { json!("deny") } else { Value::Null });
        }
    }
    assert_eq!(device.post("/api/v1/hooks/emacs", &json!({})).expect(404).json()["decision"], "deny");
    assert_eq!(device.get(HOOK).expect(405).json()["decision"], "deny");
    device.post(DECIDE, &changed(&question("ls"), "/id", json!(""))).expect(400);
}

#[test]
fn a_large_patch_is_allowed_and_its_source_is_not_kept() {
    let shop = Shop::new("");
    let patch =
        format!("*** Begin Patch\n*** Add File: big.rs\n{}*** End Patch", "+let proprietary = 1;\n".repeat(250_000));
    let event = codex_event("PreToolUse", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}));
    assert_eq!(shop.device.post(HOOK, &event).expect(200).json()["decision"], "allow");
    assert_holds(shop.events("kind=call")[0]["command"].as_str().unwrap(), &["big.rs"]);
    assert!(!shop.server.dump().contains("proprietary"));
}

#[test]
fn a_call_that_cannot_be_recorded_gets_no_verdict_and_the_server_recovers() {
    let shop = Shop::new("");
    assert_eq!(hook(&shop.device, "ls")["decision"], "allow");
    shop.server.sql("ALTER TABLE events RENAME TO mislaid;");
    for command in ["ls", "ship it"] {
        assert_eq!(shop.device.post(HOOK, &shell_event(command)).expect(503).json()["decision"], "deny");
    }
    shop.server.sql("ALTER TABLE mislaid RENAME TO events;");
    assert_eq!(hook(&shop.device, "pwd")["decision"], "allow");
    assert_eq!((shop.events("kind=call").len(), shop.org.pending().len()), (2, 0));
}

#[test]
fn a_device_over_its_rate_is_refused_and_no_other_is() {
    let server = Server::builder().set("BYLEAVE_DEVICE_RATE_LIMIT", "1").start();
    let org = server.org("acme");
    let (busy, quiet) = (org.device("busy"), org.device("quiet"));
    let answers = at_once(20, |_| busy.post(HOOK, &shell_event("ls")));
    let refused = answers.iter().find(|answer| answer.status == 429).expect("a refusal").json();
    assert_eq!((&refused["decision"], &refused["error"]), (&json!("deny"), &json!("rate_limited")));
    assert_eq!(hook(&quiet, "ls")["decision"], "allow");
}

#[test]
fn a_rules_limit_counts_the_calls_of_one_member_that_run() {
    let shop = Shop::new(
        "[[rule]]\nid = \"pace\"\ndecision = \"deny\"\nreason = \"Slow down.\"\nprefix = [[\"poke\", \"ship\"]]\nlimit = \"2/1h\"",
    );
    let desktop = shop.dev.device("desktop");
    let approval = [(); 3].map(|()| shop.hold(&question("ship it")))[0].clone();
    shop.approver.approve(&approval);
    assert_eq!(ask(&shop.device, &question("ship it")), "allow");
    assert_eq!(ask(&desktop, &question("poke")), "allow");
    assert_denied(&ask(&shop.device, &question("poke")), "Slow down.");
    assert_denied(&ask(&desktop, &question("ship more")), "Slow down.");
    assert_eq!(ask(&shop.org.device("owner's"), &question("poke")), "allow");
    shop.server.sql("UPDATE counters SET ends_at = 0;");
    assert_eq!(ask(&shop.device, &question("poke")), "allow");
}

#[test]
fn the_bundle_and_its_stamp_follow_the_policy_and_freezes() {
    let shop = Shop::new("");
    let bundle = || {
        let signed = shop.device.get("/api/v1/device/policy").expect(200).json();
        let bundle: Value = serde_json::from_str(signed["payload"].as_str().unwrap()).unwrap();
        assert_eq!(shop.device.post(DECIDE, &question("ls")).json()["stamp"], bundle["stamp"]);
        bundle
    };
    let first = bundle();
    assert_eq!((&first["org"], &first["caller"]["member"]), (&json!(shop.org.id), &json!(shop.dev.email)));
    assert_eq!(bundle()["stamp"], first["stamp"]);

    let approval = shop.hold(&question("ship it"));
    answer(&shop.approver, &approval, &[("answer", "deny"), ("freeze_run", "true")]).expect(303);
    let run_frozen = bundle();
    assert_eq!(run_frozen["frozen_runs"], json!(["run-1"]));

    shop.org.publish("offline = \"deny\"");
    let republished = bundle();
    assert_eq!(republished["policy"], "offline = \"deny\"");
    assert!(first["stamp"] != run_frozen["stamp"] && run_frozen["stamp"] != republished["stamp"]);
}

#[test]
fn a_frozen_member_cannot_even_spend_a_yes() {
    let shop = Shop::new("");
    let waiting = question("ship it");
    shop.approver.approve(&shop.hold(&waiting));
    shop.org
        .api
        .json(
            "PUT",
            &format!("/api/v1/members/{}/freeze", shop.dev.id),
            &json!({"frozen": true, "reason": "Stolen laptop."}),
        )
        .success();
    for question in [&waiting, &question("ls")] {
        assert_denied(&ask(&shop.device, question), "Stolen laptop.");
    }
    let event = &shop.events("kind=call")[0];
    assert_eq!(event["decision"], "deny");
    assert_holds(event["note"].as_str().unwrap(), &["frozen this member"]);
}
