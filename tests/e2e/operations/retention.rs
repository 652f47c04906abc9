//! Removing old events.

use byleave_tests::{Server, eventually};
use serde_json::{Value, json};

use super::{Tenant, assert_fails, assert_intact, rewrite_log, verify_offline};

const DAY: i64 = 86_400_000;

/// Makes all that the organization has done so far 40 days old. The server must be stopped.
fn age(server: &Server, tenant: &Tenant) {
    rewrite_log(server, &tenant.org, |event| event["at"] = json!(event["at"].as_i64().unwrap() - 40 * DAY));
    let (theirs, days) = (format!("WHERE org = '{}'", tenant.org.id), 40 * DAY);
    server.sql(&format!(
        "DELETE FROM checkpoints {theirs};
         UPDATE approvals SET created_at = created_at - {days}, expires_at = expires_at - {days} {theirs};"
    ));
}

fn restart(server: &mut Server) {
    server.stop();
    server.resume();
}

#[test]
fn old_events_go_only_where_an_owner_asks_and_the_rest_verifies() {
    let mut server = Server::start();
    let (acme, other) = (Tenant::on(&server, "acme"), Tenant::on(&server, "other"));
    acme.hold("ship the-old-cargo");
    acme.upload_calls(1200);
    let (old, others) = (acme.last_seq(), other.org.events().len());
    server.stop();
    age(&server, &acme);
    age(&server, &other);
    server.resume();

    assert_eq!(acme.get("/audit/retention").json()["days"], Value::Null);
    for wrong in [json!(0), json!(-1), json!(i64::MAX), json!("30")] {
        acme.keep_days(wrong).expect(400);
    }
    acme.keep_days(json!(30)).expect(200);
    acme.calls(2);
    let (saved, key) = (acme.get("/audit/checkpoint").text, acme.public_key());
    restart(&mut server);
    eventually("retention", || (!server.dump().contains("the-old-cargo")).then_some(()));

    let left = acme.get("/feed").items();
    assert_eq!((left.len(), &left[0]["seq"], &left[0]["action"]), (3, &json!(old + 1), &json!("retention.changed")));
    assert_eq!((acme.org.events().len(), other.org.events().len()), (3, others));
    acme.get("/feed?cursor=5").expect(410);
    assert!(assert_intact(&server).contains("3 events verified; 1,2"));
    verify_offline(&acme.export(), &key, &[&saved]).success();

    server.sql(&format!("DELETE FROM events WHERE seq = {};", old + 1));
    assert_fails(&server.run(&["audit", "verify"]), &format!("event {} was removed", old + 1));
}

#[test]
fn retention_does_not_sweep_away_a_forgery() {
    let mut server = Server::start();
    let acme = Tenant::on(&server, "acme");
    acme.calls(3);
    acme.keep_days(json!(30)).expect(200);
    server.stop();
    age(&server, &acme);
    server.sql("UPDATE events SET text = 'nothing happened' WHERE seq = 3;");
    server.resume();
    eventually("retention", || (server.sql("SELECT MIN(seq) FROM events;") == "3").then_some(()));
    assert_fails(&server.run(&["audit", "verify"]), "event 3 was edited");
}
