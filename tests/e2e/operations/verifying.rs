//! Finding out that a log was tampered with.

use byleave_tests::{Server, eventually};
use serde_json::{Value, json};

use super::{Tenant, assert_fails, assert_intact, beside, rewrite_log, verify_offline};

#[test]
fn every_kind_of_tampering_is_named_in_its_own_organization_alone() {
    let mut server = Server::start();
    let swap =
        "UPDATE events SET seq = -1 WHERE THEIRS AND seq = 3; UPDATE events SET seq = 3 WHERE THEIRS AND seq = 4;
                UPDATE events SET seq = 4 WHERE THEIRS AND seq = -1";
    let cut = "DELETE FROM events WHERE THEIRS AND seq > 5";
    let move_end =
        "UPDATE event_heads SET seq = 5, hash = (SELECT hash FROM events WHERE THEIRS AND seq = 5) WHERE THEIRS";
    let tamperings = [
        ("UPDATE events SET text = 'ls' WHERE THEIRS AND seq = 3", "event 3 was edited"),
        ("UPDATE events SET decision = 'deny' WHERE THEIRS AND seq = 6", "event 6 was edited"),
        ("UPDATE events SET at = at + 1 WHERE THEIRS AND seq = 1", "event 1 was edited"),
        ("DELETE FROM events WHERE THEIRS AND seq = 3", "event 3 was removed"),
        ("DELETE FROM events WHERE THEIRS AND seq < 3", "events 1 to 2 were removed"),
        (swap, "event 3 was edited or moved"),
        (&format!("{cut}; DELETE FROM checkpoints WHERE THEIRS"), "events 6 to"),
        (&format!("{cut}; {move_end}"), "a signed checkpoint is at event"),
        (move_end, "recorded end"),
        ("DELETE FROM events WHERE THEIRS; DELETE FROM event_heads WHERE THEIRS", "events 1 to"),
        ("UPDATE checkpoints SET payload = replace(payload, '}', ',\"removed\":true}') WHERE THEIRS", "not signed"),
    ];
    let tenants: Vec<_> = (0..=tamperings.len()).map(|n| server.org(&format!("org{n}"))).collect();
    for org in &tenants {
        let tenant = org.device("laptop");
        (0..7).for_each(|_| drop(tenant.post(super::HOOK, &byleave_tests::shell_event("pwd")).expect(200)));
        org.api.get("/api/v1/audit/checkpoint").expect(200);
    }
    assert!(assert_intact(&server).ends_with("Every log is intact.\n"));

    server.stop();
    for ((sql, _), org) in tamperings.iter().zip(&tenants) {
        server.sql(&format!("{};", sql.replace("THEIRS", &format!("org = '{}'", org.id))));
    }
    let ran = server.run(&["audit", "verify"]);
    assert_fails(&ran, "11 of 12 organizations");
    for (org, found) in tenants.iter().zip(tamperings.iter().map(|(_, found)| *found).chain(["events verified"])) {
        let line = ran.stdout.lines().find(|line| line.contains(&org.id)).unwrap();
        assert!(line.contains(found), "`{found}` is not in: {line}");
    }
}

#[test]
fn a_chain_made_whole_again_fails_the_servers_checkpoints_and_without_those_a_saved_one() {
    let mut server = Server::start();
    let acme = Tenant::on(&server, "acme");
    acme.calls(3);
    let (last, key) = (acme.last_seq(), acme.public_key());
    let saved = acme.get("/audit/checkpoint").text;
    std::fs::write(beside(&server, "saved.json"), &saved).unwrap();
    server.stop();
    rewrite_log(&server, &acme.org, |_| ());
    server.run(&["audit", "verify", "--checkpoint", "saved.json"]).success();

    rewrite_log(&server, &acme.org, |event| event["text"] = json!("nothing happened"));
    assert_fails(&server.run(&["audit", "verify"]), "not the one that a signed checkpoint covers");

    server.sql("DELETE FROM checkpoints;");
    server.resume();
    eventually("a checkpoint", || (server.sql("SELECT seq FROM checkpoints;") == last.to_string()).then_some(()));
    assert_fails(&server.run(&["audit", "verify", "--checkpoint", "saved.json"]), "the saved checkpoint covers");
    assert_fails(&verify_offline(&acme.export(), &key, &[&saved]), "the saved checkpoint covers");
}

#[test]
fn an_export_verifies_with_the_public_key_alone() {
    let server = Server::start();
    let (acme, other) = (Tenant::on(&server, "acme"), Tenant::on(&server, "other"));
    acme.upload_calls(1100);
    let (earlier, key) = (acme.export(), server.run(&["audit", "key"]).success().stdout);
    acme.call("sink it");
    let (saved, export) = (acme.get("/audit/checkpoint").text, acme.export());
    assert!(!export.contains(&other.org.id));
    let found = verify_offline(&export, &key, &[&saved]).success().stdout;
    assert!(found.ends_with(&format!(": 1,{} events verified\n", acme.last_seq() - 1000)), "{found}");
    verify_offline(&format!("\u{feff}{}\r\n", export.replace('\n', "\r\n")), &key, &[&format!("\u{feff}{saved}")])
        .success();

    let lines: Vec<_> = export.lines().collect();
    let reordered = [&lines[..600], &[lines[601], lines[600]], &lines[602..]].concat();
    for (changed, found) in [
        (export.replace("sink it", "echo it"), "was edited"),
        ([&lines[..600], &lines[601..]].concat().join("\n"), "was removed"),
        (reordered.join("\n"), "was removed"),
        (lines[..lines.len() - 2].join("\n"), "was removed"),
        (export[..export.len() - 40].to_owned(), "is not of an exported log"),
        (lines[1..].join("\n"), "lacks the first line"),
    ] {
        assert_fails(&verify_offline(&changed, &key, &[]), found);
    }
    assert_fails(&verify_offline(&export, &format!("{}=", "A".repeat(43)), &[]), "not signed by the server's key");
    assert_fails(&verify_offline(&export, &key, &[&other.get("/audit/checkpoint").text]), "another organization");

    // A whole, properly signed log that ends too early.
    verify_offline(&earlier, &key, &[]).success();
    assert_fails(&verify_offline(&earlier, &key, &[&saved]), "the saved checkpoint is at event");
}

#[test]
fn a_missing_database_is_no_intact_log() {
    let server = Server::builder().prepare();
    for command in [&["audit", "verify"][..], &["backup", "copy"]] {
        assert_fails(&server.run(command), "as the server has it");
    }
    assert!(!server.data_dir().exists());
}

#[test]
fn the_feed_skips_and_repeats_nothing_while_calls_arrive() {
    let server = Server::start();
    let acme = Tenant::on(&server, "acme");
    let (mut seqs, mut cursor) = (Vec::new(), String::new());
    let mut read_on = || {
        let page = acme.get(&format!("/feed?limit=7&cursor={cursor}")).expect(200).json();
        cursor = page["next"].as_str().unwrap().to_owned();
        let items = page["items"].as_array().unwrap();
        seqs.extend(items.iter().map(|event| event["seq"].clone()));
        !items.is_empty()
    };
    std::thread::scope(|scope| {
        let callers: Vec<_> = (0..4).map(|_| scope.spawn(|| acme.calls(25))).collect();
        while !callers.iter().all(|caller| caller.is_finished()) {
            read_on();
        }
    });
    while read_on() {}
    assert_eq!(seqs, (1..=acme.last_seq()).map(Value::from).collect::<Vec<_>>());
    for wrong in ["x", "-1", "999999"] {
        acme.get(&format!("/feed?cursor={wrong}")).expect(400);
    }
}

#[test]
fn auditors_read_the_log_and_only_owners_take_from_it() {
    let server = Server::start();
    let org = server.org("acme");
    for (role, reading) in [("developer", 403), ("auditor", 200), ("admin", 200)] {
        let person = org.join(role, role);
        for path in ["feed", "audit/checkpoint", "audit/export", "audit/retention"] {
            person.api.get(&format!("/api/v1/{path}")).expect(reading);
        }
        person.api.post("/api/v1/events/1/erase", &json!({})).expect(403);
        person.api.send("PUT", "/api/v1/audit/retention", "application/json", br#"{"days": 1}"#).expect(403);
        person.api.get("/api/v1/organization/export").expect(403);
        person.api.post("/api/v1/organization/delete", &json!({"name": "acme"})).expect(403);
        person.api.get("/api/v1/webhooks").expect(if role == "admin" { 200 } else { 403 });
    }
}
