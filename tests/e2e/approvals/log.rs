//! The log's chain, and lists that go through its index of blocks.

use byleave_tests::eventually;
use serde_json::json;

use super::*;

/// Checks that no number is missing, and that the head is the last event.
#[track_caller]
pub fn assert_gapless(server: &Server, org: &Org) -> Vec<Value> {
    let events = org.events();
    let numbers: Vec<_> = events.iter().rev().map(|event| event["seq"].as_u64().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(1..=events.len() as u64));
    let head = server.sql(&format!("SELECT seq, hash FROM event_heads WHERE org = '{}';", org.id));
    assert_eq!(head.trim(), format!("{}|{}", events.len(), events[0]["hash"].as_str().unwrap()));
    events
}

#[test]
fn calls_and_changes_of_several_organizations_at_once_leave_each_chain_gapless() {
    let server = Server::start();
    let orgs = ["one", "two", "three"].map(|name| server.org(name));
    let devices = orgs.each_ref().map(|org| org.device("laptop"));
    at_once(24, |thread| {
        for round in 0..10 {
            assert_eq!(
                ask(&devices[thread % 3], &question(&format!("echo {} {thread}.{round}", orgs[thread % 3].id))),
                "allow"
            );
        }
        orgs[thread % 3].device(&format!("device {thread}"));
    });
    for org in &orgs {
        let calls: Vec<_> = assert_gapless(&server, org).into_iter().filter(|event| event["kind"] == "call").collect();
        assert_eq!(calls.len(), 80);
        assert!(calls.iter().all(|call| call["command"].as_str().unwrap().contains(&org.id)));
    }
}

#[test]
fn a_removed_tail_leaves_a_gap_that_later_events_do_not_close() {
    let mut shop = Shop::new("");
    hook(&shop.device, "echo evidence");
    let removed = shop.events("")[0]["seq"].as_i64().unwrap();
    shop.server.kill();
    shop.server.sql(&format!("DELETE FROM events WHERE seq = {removed};"));
    shop.server.resume();
    hook(&shop.device, "ls");
    let events = shop.events("");
    assert_eq!([&events[0]["seq"], &events[1]["seq"]], [removed + 1, removed - 1]);
}

#[test]
fn every_filter_finds_through_the_index_what_a_plain_scan_would() {
    let shop = Shop::new("");
    let devices = [shop.device.clone(), shop.org.device("owner's")];
    let mut random = fastrand::Rng::with_seed(7);
    // Enough blocks that a list has to ask for them more than once, with matches in some and not in others.
    for upload in 0..9 {
        let report = |n| {
            let rare = random.u32(..700) == 0;
            let record = json!({
                "agent": if random.u32(..900) == 0 { "claude" } else { "codex" }, "stage": "tool", "cwd": "/", "tool": "Bash",
                "run": format!("run-{}", random.u32(..200)), "form": {"shell": "bash"}, "facts": {},
                "text": if n == 5 { "Needle 100%" } else { "needle 1000" },
                "decision": if rare { "deny" } else { "allow" }, "rule": rare.then_some("rare"),
                "shadow": (n == 9).then_some("hold"),
            });
            json!({"id": new_id(), "at": 0, "what": {"call": {"record": record}}})
        };
        let reports: Vec<_> = (0..2000).map(report).collect();
        devices[usize::from(upload == 4)].post("/api/v1/device/reports", &json!({"reports": reports})).expect(200);
    }
    eventually("the index", || (shop.server.sql("SELECT seq FROM event_marks;").trim() == "17920").then_some(()));

    let owners = shop.server.sql("SELECT member, device FROM events WHERE seq = 9000;");
    let (member, device) = owners.trim().split_once('|').unwrap();
    for (query, condition) in [
        ("decision=deny".into(), "decision = 'deny'".into()),
        ("rule=rare&agent=codex".into(), "rule = 'rare' AND agent = 'codex'".into()),
        ("agent=claude".into(), "agent = 'claude'".into()),
        ("decision=shadow".into(), "shadow IS NOT NULL".into()),
        ("run=run-7".into(), "run = 'run-7'".into()),
        ("kind=change".into(), "kind = 'change'".into()),
        ("q=nEEDLE+100%25".into(), "text = 'Needle 100%'".into()),
        (format!("member={member}&decision=deny"), format!("member = '{member}' AND decision = 'deny'")),
        (format!("device={device}&run=run-7"), format!("device = '{device}' AND run = 'run-7'")),
    ] as [(String, String); 9]
    {
        let found: Vec<_> = shop.events(&query).iter().map(|event| event["seq"].to_string()).collect();
        let scanned = shop.server.sql(&format!("SELECT seq FROM events WHERE {condition} ORDER BY seq DESC;"));
        assert!(!found.is_empty(), "{query}");
        assert_eq!(found, scanned.lines().collect::<Vec<_>>(), "{query}");
    }
    assert_eq!(shop.server.sql("SELECT COUNT(*) FROM event_sketches;").trim(), "70");
    assert_eq!(shop.events("until=1"), [Value::Null; 0]);
    let counted = "SELECT (SELECT SUM(calls) FROM event_counts) + (SELECT COUNT(*) FROM events WHERE seq > 17920);";
    assert_eq!(shop.server.sql(counted).trim(), "18000");
}
