//! The settings for webhooks, the log and the organization's data, in a real browser.

use byleave_tests::stub::{Reply, Stub};
use byleave_tests::{PASSWORD, browse};
use serde_json::json;

use super::{Tenant, verify_offline, webhooks};

#[test]
fn an_owner_adds_a_webhook_erases_an_event_exports_and_deletes() {
    let server = webhooks::server();
    let acme = Tenant::on(&server, "acme");
    acme.call("unlock opensesame");
    let receiver = Stub::start(|_| Reply { status: 503, content_type: "text/plain", body: String::new() });
    let (folder, key) = (byleave_tests::scratch_dir(), acme.public_key());
    let given = json!({
        "url": server.url, "email": acme.org.owner().email, "password": PASSWORD, "receiver": receiver.url,
        "event": acme.last_seq(), "downloads": folder.path(),
    });
    browse("operations.js", &given);

    let saved = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let found = verify_offline(&saved("log.jsonl"), &key, &[&saved("checkpoint.json")]).success().stdout;
    assert!(found.contains("1 erased") && saved("organization.jsonl").contains("retention.changed"));
    assert_eq!(server.sql("SELECT COUNT(*) FROM organizations;"), "0");
}
