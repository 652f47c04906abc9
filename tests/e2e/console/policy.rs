//! Publishing, editing, trying and replaying a policy through the API.

use byleave_tests::{Client, Org, Response, Server, codex_event, eventually};
use serde_json::{Value, json};

use super::ask;

const COMMENTED: &str = r#"# Acme's policy

offline = "deny" # on purpose

[guards]
# The release team asked for this.
package-publish = "deny" # see the wiki

# --- Clusters ---

# Only this one.
[[rule]]
id = "cluster"
title = "A key that the form lacks"
decision = "hold" # for now
reason = "Cluster changes need a second pair of eyes."
prefix = ["kubectl", "apply"]
"#;

fn put(api: &Client, text: &str) -> Response {
    api.send("PUT", "/api/v1/policy", "application/x-www-form-urlencoded", text.as_bytes())
}

fn edit(org: &Org, edit: &Value) -> Response {
    org.api.send("PATCH", "/api/v1/policy", "application/json", edit.to_string().as_bytes())
}

fn text(org: &Org) -> String {
    org.api.get("/api/v1/policy").expect(200).text
}

fn rule(id: &str, decision: &str, rest: &str) -> String {
    format!("[[rule]]\nid = '{id}'\ndecision = '{decision}'\nreason = 'Because.'\n{rest}\n")
}

#[test]
fn a_bad_policy_is_refused_with_its_line_and_the_old_one_stays() {
    let server = Server::start();
    let org = server.org("acme");
    let device = org.device("laptop");
    assert_eq!((text(&org).as_str(), ask(&device, "make deploy").as_str()), ("", "allow"));

    let good = format!("\u{feff}{}", rule("deploy", "deny", "prefix = ['make', 'deploy']").replace('\n', "\r\n"));
    assert_eq!(put(&org.api, &good).expect(200).json()["version"], 1);
    assert_eq!(put(&org.api, &good).expect(200).json()["version"], 1, "the same text is no new version");
    for (bad, line) in
        [("\n\noffline = 'maybe'", 3), ("[[rule", 1), (&rule("x", "deny", "prefix = ['a']\nmatch = ['b']"), 6)]
    {
        let message = put(&org.api, bad).expect(400).json()["message"].to_string();
        assert!(message.contains(&format!("line {line}")), "{message}");
    }
    org.api.send("PUT", "/api/v1/policy", "application/toml", b"# \xff").expect(400);
    assert_eq!((text(&org), ask(&device, "make deploy").as_str()), (good, "deny"));
    assert_eq!(text(&server.org("other")), "");
}

#[test]
fn versions_have_an_author_a_note_and_a_diff_and_roll_back() {
    let server = Server::start();
    let org = server.org("acme");
    org.publish("offline = 'deny'\n");
    let tag = org.api.get("/api/v1/policy").header("etag").unwrap().to_owned();
    org.api.send("PUT", "/api/v1/policy?note=Looser", "", b"offline = 'allow'\n").expect(200);
    put(&org.api.with_header("if-match", &tag), "offline = 'policy'\n").expect(409);

    let first_page = org.api.get("/api/v1/policy/versions?limit=1").json();
    assert_eq!(
        (&first_page["items"][0]["note"], &first_page["items"][0]["author"]),
        (&json!("Looser"), &json!(org.owner))
    );
    let rest = org.api.get(&format!("/api/v1/policy/versions?cursor={}", first_page["next"].as_str().unwrap()));
    assert_eq!(rest.items()[0]["version"], 1);
    let diff = org.api.get("/api/v1/policy/versions/2").json()["diff"].as_str().unwrap().to_owned();
    assert!(diff.ends_with("-offline = 'deny'\n+offline = 'allow'\n"), "{diff}");

    assert_eq!(org.api.post("/api/v1/policy/versions/1/restore", &json!({})).json()["version"], 3);
    assert_eq!(text(&org), "offline = 'deny'\n");
    assert_eq!(org.events().iter().filter(|event| event["action"] == "policy.published").count(), 3);
    org.api.get("/api/v1/policy/versions/4").expect(404);
}

#[test]
fn edits_keep_comments_and_all_that_they_do_not_touch() {
    let server = Server::start();
    let org = server.org("acme");
    org.publish(COMMENTED);
    for change in [
        json!({"edit": "guard", "id": "package-publish", "decision": "confirm"}),
        json!({"edit": "guard", "id": "infra-apply", "decision": "deny"}),
        json!({"edit": "guard", "id": "infra-apply", "decision": "hold"}),
        json!({"edit": "setting", "key": "offline", "value": "policy"}),
        json!({"edit": "rule", "id": "cluster", "keys": {"decision": "deny"}}),
    ] {
        edit(&org, &change).expect(200);
    }
    let expected = COMMENTED.replace("\"deny\" # on", "\"policy\" # on").replace("\"deny\" # see", "\"confirm\" # see");
    assert_eq!(text(&org), expected.replace("\"hold\" # for", "\"deny\" # for"));
    let guards = org.api.get("/api/v1/policy/guards").items();
    let publish = guards.iter().find(|guard| guard["id"] == "package-publish").unwrap();
    assert_eq!((&publish["decision"], &publish["default"]), (&json!("confirm"), &json!("hold")));

    edit(&org, &json!({"edit": "remove_rule", "id": "cluster"})).expect(200);
    assert!(text(&org).ends_with("# see the wiki\n\n# --- Clusters ---\n"), "{}", text(&org));

    edit(&org, &json!({"edit": "import", "text": "prefix_rule(pattern=['make', 'deploy'], decision='forbidden')"}))
        .expect(200);
    assert_eq!(ask(&org.device("laptop"), "make deploy"), "deny");
    assert!(edit(&org, &json!({"edit": "import", "text": "\nload('x')"})).expect(400).text.contains("line 2"));
    edit(&org, &json!({"edit": "guard", "id": "no-such-guard", "decision": "deny"})).expect(400);
    edit(&org, &json!({"edit": "guard", "id": "infra-apply", "decision": "sometimes"})).expect(400);
}

#[test]
fn a_call_is_tried_under_the_draft_and_the_live_policy_and_leaves_no_event() {
    let server = Server::start();
    let org = server.org("acme");
    let events = org.events().len();
    let question =
        json!({"command": "ls && git push -f origin main", "draft": "[guards]\ngit-force-push-main = 'deny'"});
    let tried = org.api.post("/api/v1/policy/try", &question).expect(200).json();
    assert_eq!((&tried["live"]["decision"], &tried["draft"]["decision"]), (&json!("hold"), &json!("deny")));
    let parts = &tried["live"]["parts"];
    assert_eq!(parts[0]["rules"], json!([{"rule": "git-force-push-main", "decision": "hold", "standing": "won"}]));
    assert!(parts[0]["effects"].to_string().contains("git.force_push"));
    assert_eq!(parts[1]["words"], json!(["ls"]));
    assert_eq!(org.events().len(), events);
}

#[test]
fn a_replay_tells_what_changes_for_whom_and_any_replica_shows_it() {
    let server = Server::start();
    let org = server.org("acme");
    let device = org.device("laptop");
    for command in ["make deploy", "make deploy", "make deploy ENV=eu", "ls", "ls", "ls", "npm publish"] {
        ask(&device, command);
    }
    let patch = "*** Begin Patch\n*** Add File: a.txt\n+text\n*** End Patch";
    let write = codex_event("PreToolUse", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}));
    device.post("/api/v1/hooks/codex", &write).expect(200);
    let erased = &org.events()[0]["seq"];
    server.sql(&format!("UPDATE events SET detail = '', text = '', erased = 'digest' WHERE seq = {erased}"));

    let rules = rule("deploy", "hold", "prefix = ['make', 'deploy']")
        + &rule("slow", "deny", "prefix = ['ls']\nlimit = '2/1h'");
    let draft = format!("[guards]\npackage-publish = 'allow'\n{rules}");
    org.api.post("/api/v1/policy/replay", &json!({"draft": draft})).expect(202);
    let mut replica = server.replica();
    replica.resume();
    let read = || org.api.at(&replica.url).get("/api/v1/policy/replay").expect(200).json();
    let found =
        eventually("the replay", || Some(read()).filter(|replay| replay["state"] == "done"))["findings"].clone();

    let numbers = ["calls", "stricter", "looser", "cannot_tell", "approvals_a_day_live", "approvals_a_day_draft"];
    assert_eq!(numbers.map(|key| found[key].as_f64().unwrap()), [8.0, 4.0, 1.0, 1.0, 1.0, 2.0]);
    assert_eq!(found["members"], json!([{"email": org.owner, "stricter": 4, "looser": 1}]));
    assert_eq!((&found["changes"][0]["rule"], &found["changes"][0]["calls"]), (&json!("deploy"), &json!(3)));

    server.sql("UPDATE policy_replays SET updated_at = 0, report = REPLACE(report, 'done', 'running')");
    assert_eq!(read()["state"], "interrupted");
    org.api.post("/api/v1/policy/replay", &json!({"draft": "["})).expect(400);
}

#[test]
fn shadow_mode_stops_nothing_and_reports_what_it_would() {
    let server = Server::start();
    let org = server.org("acme");
    org.publish("shadow = true");
    let device = org.device("laptop");
    assert_eq!(["npm publish", "cargo publish", "ls"].map(|command| ask(&device, command)), ["allow"; 3]);
    let report = org.api.get("/api/v1/policy/shadow").items();
    assert_eq!(report, [json!({"rule": "package-publish", "decision": "hold", "calls": 2})]);
    assert_eq!(org.api.get("/api/v1/events?decision=shadow").items().len(), 2);
}

#[test]
fn an_event_makes_a_rule_or_an_exception_for_that_call_alone() {
    let server = Server::start();
    let org = server.org("acme");
    let device = org.device("laptop");
    let adopt = |command: &str, query: &str| {
        ask(&device, command);
        let seq = org.api.get("/api/v1/events?kind=call").items()[0]["seq"].clone();
        edit(&org, &org.api.get(&format!("/api/v1/events/{seq}/rule{query}")).expect(200).json()).expect(200);
    };
    adopt("make deploy ENV=eu", "");
    assert_eq!(["make deploy", "make test"].map(|command| ask(&device, command)), ["deny", "allow"]);

    adopt("cd . && git push -f origin main", "?allow_days=7");
    assert_eq!(ask(&device, "git push -f origin main"), "allow");
    assert_eq!(ask(&device, "git push -f origin main master"), "deny");
    assert!(text(&org).contains("expires = \"2"), "{}", text(&org));
}
