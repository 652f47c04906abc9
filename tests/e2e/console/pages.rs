//! The policy and activity pages as plain forms: conflicts, and what each role may see and do.

use byleave_tests::{Client, Response, Server};
use serde_json::json;

use super::ask;

/// Sends the text form as it stood on `page`.
fn save(browser: &Client, page: &str, text: &str) -> Response {
    browser.form("/policy/text", &[("base", &hidden(page, "base")), ("seen", &hidden(page, "seen")), ("text", text)])
}

fn publish(browser: &Client, seen_on: &str) -> String {
    browser.follow(browser.form("/policy/review", &[("note", ""), ("seen", &hidden(seen_on, "seen"))])).text
}

fn hidden(page: &str, name: &str) -> String {
    let (_, rest) = page.split_once(&format!("name=\"{name}\" value=\"")).expect(name);
    rest.split('"').next().unwrap().to_owned()
}

#[test]
fn two_admins_editing_at_once_get_a_conflict_and_lose_nothing() {
    let server = Server::start();
    let org = server.org("acme");
    org.publish("offline = 'policy'\n");
    let (first, second) = (org.owner().browser, org.join("admin", "admin").browser);
    let opened = second.get("/policy/text").text;

    save(&first, &first.get("/policy/text").text, "offline = 'deny'").expect(303);
    assert!(publish(&first, &first.get("/policy/review").text).contains("Version 2 is published"));
    save(&second, &opened, "offline = 'allow'\r\n").expect(303);
    assert!(publish(&second, &second.get("/policy/text").text).contains("Conflict"));

    let merged = second.follow(second.form("/policy/merge", &[])).text;
    assert!(
        merged.contains("&#39;deny&#39;\n=======\noffline = &#39;allow&#39;") && merged.contains("cannot be published")
    );
    assert!(!publish(&second, &merged).contains("is published"));
    assert_eq!(org.api.get("/api/v1/policy").text, "offline = 'deny'\n");
}

#[test]
fn a_second_tab_does_not_overwrite_a_draft_or_publish_what_it_never_showed() {
    let server = Server::start();
    let browser = server.org("acme").owner().browser;
    let stale = browser.get("/policy/text").text;
    browser.form("/policy/guards/package-publish", &[("value", "deny")]).expect(303);
    let reviewed = browser.get("/policy/review").text;

    let clash = save(&browser, &stale, "# Typed meanwhile").expect(409).text;
    assert!(clash.contains("<del>[guards]</del>") && clash.contains("# Typed meanwhile\n</textarea>"));
    save(&browser, &clash, "# Typed meanwhile").expect(303);
    assert!(publish(&browser, &reviewed).contains("changed after you reviewed it"));
}

#[test]
fn set_up_can_start_in_shadow_mode() {
    let server = Server::start();
    let (org, browser) = (server.org("acme"), server.visitor());
    browser.form(&org.setup_url, &[("password", byleave_tests::PASSWORD), ("shadow", "true")]).expect(303);
    assert_eq!(ask(&org.device("laptop"), "npm publish"), "allow");
    assert!(browser.get("/").text.contains("Shadow mode is on"));
    assert!(browser.get("/policy/shadow").text.contains("package-publish"));
}

#[test]
fn a_developer_sees_only_their_own_events_and_can_report_a_wrong_block() {
    let server = Server::builder().with_mail().start();
    let org = server.org("acme");
    let developer = org.join("dev", "developer");
    ask(&org.device("theirs"), "rm -rf ~ # of the owner");
    ask(&developer.device("own"), "rm -rf ~ # of the developer");
    let calls = org.api.get("/api/v1/events?kind=call").items();
    let (own, theirs) = (&calls[0]["seq"], &calls[1]["seq"]);

    let lists = ["/", "/activity", "/activity?q=rm", "/activity/run?run=run-1", "/activity/export?format=csv"];
    let texts = lists.map(|path| developer.browser.get(path).text).into_iter();
    for text in texts.chain(["/api/v1/events", "/api/v1/events/export"].map(|path| developer.api.get(path).text)) {
        assert!(text.contains("of the developer") && !text.contains("of the owner"), "{text}");
    }
    for path in [format!("/activity/{theirs}"), format!("/policy/try?event={theirs}")] {
        developer.browser.get(&path).expect(404);
    }
    developer.api.post("/api/v1/policy/try", &json!({"event": theirs})).expect(404);
    developer.api.get(&format!("/api/v1/events?member={}", org.owner)).expect(403);
    developer.api.get("/api/v1/overview").expect(403);
    developer.browser.get("/policy/shadow").expect(403);
    developer.browser.form("/policy/guards/fs-wipe-machine", &[("value", "allow")]).expect(403);
    assert!(!developer.browser.get("/policy").expect(200).text.contains("this week"));

    let report =
        |seq| developer.api.post(&format!("/api/v1/events/{seq}/report"), &json!({"note": "A <b>scratch</b> home"}));
    report(theirs).expect(404);
    report(own).expect(200);
    report(own).expect(409);
    let mail = server.mailbox().wait_for(&org.owner, "A <b>scratch</b> home");
    assert!(!mail.html.contains("<b>scratch"));
    assert!(org.owner().browser.get(&mail.link("/activity/")).expect(200).text.contains("Reported as a wrong block"));
    assert_eq!(org.api.get("/api/v1/events/reports").items()[0]["rule"], "fs-wipe-machine");
    developer.api.delete(&format!("/api/v1/events/{own}/report")).expect(403);
    org.api.delete(&format!("/api/v1/events/{own}/report")).expect(204);
    assert!(org.api.get("/api/v1/events/reports").items().is_empty());
}
