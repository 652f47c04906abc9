//! Exporting and deleting an organization.

use std::collections::BTreeMap;

use byleave_tests::{Server, shell_event};
use serde_json::{Value, json};

use super::{HOOK, Tenant, assert_intact, everything};

#[test]
fn an_export_has_each_row_of_the_organization_and_no_credential() {
    let server = Server::start();
    let (acme, other) = (Tenant::on(&server, "acme"), Tenant::on(&server, "other"));
    acme.live_a_little();
    other.live_a_little();
    let export = acme.get("/organization/export").expect(200).text;

    let mut exported = BTreeMap::<String, usize>::new();
    for line in export.lines().map(|line| line.parse::<Value>().unwrap()) {
        *exported.entry(line["table"].as_str().unwrap().into()).or_default() += 1;
    }
    // Tasks add to these meanwhile.
    let settled = |table: &str| {
        !["event_marks", "event_blocks", "event_counts", "event_sketches", "checkpoints"].contains(&table)
    };
    for (table, rows) in everything(&server).into_iter().filter(|(table, _)| settled(table)) {
        let rows = rows.iter().map(|row| row.parse::<Value>().unwrap());
        let own = rows.filter(|row| row["org"] == acme.org.id || row["id"] == acme.org.id);
        assert_eq!(exported.get(&table).copied().unwrap_or(0), own.count(), "{table}");
    }
    assert!(exported["events"] > 450 && export.contains("organization.exported"));
    let secrets = "SELECT hash FROM tokens UNION SELECT hash FROM devices UNION SELECT hash FROM links
                   UNION SELECT password_hash FROM accounts UNION SELECT target FROM webhooks;";
    for secret in server.sql(secrets).lines().chain([other.org.id.as_str()]) {
        assert!(!export.contains(secret), "{secret}");
    }
}

#[test]
fn a_deleted_organization_leaves_no_row_and_takes_no_other_ones() {
    let server = Server::start();
    let (acme, other) = (Tenant::on(&server, "acme"), Tenant::on(&server, "other"));
    acme.live_a_little();
    other.live_a_little();
    let others = other.org.events();
    acme.post("/organization/delete", json!({"name": "other"})).expect(400);
    acme.post("/organization/delete", json!({"name": "acme"})).expect(204);

    for (table, rows) in everything(&server) {
        let left = rows.iter().find(|row| row.contains(&acme.org.id) || row.contains("acme.example"));
        assert_eq!(left, None, "{table}");
    }
    acme.get("/events").expect(401);
    assert_eq!(acme.device.post(HOOK, &shell_event("ls")).expect(401).json()["decision"], "deny");
    assert_eq!((other.org.events(), other.call("ls")), (others, json!("allow")));
    assert_intact(&server);
}
