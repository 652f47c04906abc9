//! Erasing a secret that masking missed.

use byleave_tests::{Server, eventually, free_port};
use serde_json::{Value, json};

use super::{Tenant, assert_fails, assert_intact, is_postgres, verify_offline};

const MISSED: &str = "opensesame";

fn erase(tenant: &Tenant, seq: i64) -> Value {
    tenant.post(&format!("/events/{seq}/erase"), json!({})).expect(200).json()["erased"].take()
}

#[track_caller]
fn assert_gone(server: &Server) {
    assert!(!server.dump().contains(MISSED));
    for file in ["byleave.db", "byleave.db-wal"].iter().filter(|_| !is_postgres(server)) {
        let bytes = std::fs::read(server.data_dir().join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(MISSED), "it is still in {file}");
    }
}

#[test]
fn an_erased_event_keeps_its_place_and_the_log_says_who_erased_it() {
    let server = Server::start();
    let (acme, other) = (Tenant::on(&server, "acme"), server.org("other"));
    acme.call(&format!("unlock {MISSED}"));
    let (seq, saved) = (acme.last_seq(), acme.get("/audit/checkpoint").text);
    acme.upload_calls(50);
    other.api.post(&format!("/api/v1/events/{seq}/erase"), &json!({})).expect(404);

    assert_eq!((erase(&acme, seq), erase(&acme, seq)), (json!([seq]), json!([])));
    assert_gone(&server);
    let (event, logged) = (acme.get(&format!("/events/{seq}")).json(), acme.org.events().remove(0));
    assert_eq!([&event["erased"], &event["decision"]], [&json!(true), &json!("allow")]);
    assert_eq!([&logged["action"], &logged["by"]], ["event.erased", &acme.org.owner]);
    acme.post(&format!("/events/{}/erase", logged["seq"]), json!({})).expect(409);
    assert!(assert_intact(&server).contains("1 erased by an owner"));
    verify_offline(&acme.export(), &acme.public_key(), &[&saved]).success();

    server.sql(&format!("UPDATE events SET text = 'ls' WHERE seq = {seq};"));
    assert_fails(&server.run(&["audit", "verify"]), &format!("event {seq} was edited"));
}

#[test]
fn text_erased_behind_the_servers_back_is_found() {
    let server = Server::start();
    Tenant::on(&server, "acme");
    let body = server.sql("SELECT detail, text FROM events WHERE seq = 2;").replacen('|', "\n", 1);
    let digest = hex::encode(ring::digest::digest(&ring::digest::SHA256, body.as_bytes()));
    server.sql(&format!("UPDATE events SET text = '', detail = '', erased = '{digest}' WHERE seq = 2;"));
    assert_fails(&server.run(&["audit", "verify"]), "event 2 was erased, and the log does not say by whom");
}

#[test]
fn a_held_call_is_erased_from_its_repeats_its_approval_and_its_unsent_mail() {
    let server = Server::builder().set("BYLEAVE_SMTP_URL", &format!("smtp://127.0.0.1:{}", free_port())).start();
    let acme = Tenant::on(&server, "acme");
    let approval = acme.hold(&format!("ship {MISSED}"));
    let first = acme.last_seq();
    acme.hold(&format!("ship {MISSED}"));
    eventually("a failed mail", || acme.get("/mail").items().iter().find(|mail| mail["error"].is_string()).map(drop));
    assert!(acme.get("/mail").text.contains(MISSED));

    assert_eq!(erase(&acme, first + 1), json!([first, first + 1]));
    assert_gone(&server);
    assert_eq!(server.sql("SELECT DISTINCT payload FROM outbox WHERE subject = '(erased)';"), "");
    assert_eq!(acme.get(&format!("/approvals/{approval}")).expect(200).json()["state"], "lapsed");
    assert_intact(&server);
}

#[test]
fn an_approvers_note_is_erased_from_the_approval_too() {
    let server = Server::start();
    let acme = Tenant::on(&server, "acme");
    acme.answer(&acme.hold("ship it"), "deny", &format!("Use {MISSED}."));
    erase(&acme, acme.last_seq());
    assert_gone(&server);
}
