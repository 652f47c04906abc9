//! Metrics, and the server's own log.

use byleave_tests::Server;
use serde_json::{Value, json};

use super::{HOOK, Tenant};

#[test]
fn metrics_are_off_unless_they_have_a_token_and_name_nobody() {
    Server::start().visitor().with_token("").get("/metrics").expect(404);

    let server = Server::builder().set("BYLEAVE_METRICS_TOKEN", "for the scraper").start();
    let acme = Tenant::on(&server, "acme");
    acme.calls(2);
    acme.call("sink it");
    let approval = acme.hold("ship it");
    acme.get(&format!("/approvals/{approval}")).expect(200);
    for stranger in [&server.visitor(), &acme.org.api] {
        assert_eq!(stranger.get("/metrics").expect(401).text, "");
    }
    let metrics = server.visitor().with_token("for the scraper").get("/metrics").expect(200).text;
    for line in [
        "byleave_decisions_total{decision=\"allow\"} 2",
        "byleave_decisions_total{decision=\"deny\"} 1",
        "byleave_decisions_total{decision=\"hold\"} 1",
        "byleave_request_seconds_count{route=\"/api/v1/approvals/{id}\",status=\"200\"} 1",
        "byleave_approvals_pending 1",
        "byleave_database_up 1",
        &format!("byleave_events {}", acme.last_seq()),
    ] {
        assert!(metrics.lines().any(|found| found == line), "no `{line}` in {metrics}");
    }
    assert!(!metrics.contains(&acme.org.id) && !metrics.contains(&approval) && !metrics.contains("acme"));
}

#[test]
fn the_fullest_log_is_json_with_request_ids_and_holds_no_token_link_or_command() {
    let server =
        Server::builder().with_mail().set("BYLEAVE_LOG_LEVEL", "trace").set("BYLEAVE_LOG_FORMAT", "json").start();
    let acme = Tenant::on(&server, "acme");
    acme.org.owner().browser.get("/activity?q=private-search").expect(200);
    acme.hold("ship private-cargo");
    let link = server.mailbox().wait_for(&acme.org.owner, "private-cargo").link(&server.url);
    let visitor = server.visitor();
    visitor.press(&link, &visitor.get(&link).expect(200), "Approve");
    for url in
        [format!("{link}x"), format!("{}/more", acme.org.setup_url), format!("/nowhere?t={}", acme.org.api_token)]
    {
        visitor.get(&url);
    }
    let refused = acme.org.api.post(HOOK, &json!({})).expect(401);

    // The first start greets the operator on stdout, with the link that sets the server up.
    let printed = server.log();
    let log: Vec<_> =
        printed.lines().filter(|line| !line.starts_with("Byleave is") && !line.starts_with("Set it up")).collect();
    let lines: Vec<Value> = log.iter().map(|line| line.parse().expect(line)).collect();
    let line = lines.iter().find(|line| line["id"] == refused.header("request-id").unwrap()).unwrap();
    assert_eq!((&line["status"], &line["method"]), (&json!(401), &json!("POST")));
    for private in ["byl_", "private-", byleave_tests::PASSWORD, &link[link.len() - 30..]] {
        assert_eq!(log.iter().find(|line| line.contains(private)), None);
    }
}
