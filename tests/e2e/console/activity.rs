//! Searching, exporting and summing up the log, and who may see what of it.

use byleave_tests::{Client, Server};
use serde_json::{Value, json};

use super::ask;

fn commands(api: &Client, query: &str) -> Vec<String> {
    let items = api.get(&format!("/api/v1/events?kind=call&{query}")).items();
    items.iter().map(|item| item["command"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn events_are_filtered_searched_and_paged() {
    let server = Server::start();
    let org = server.org("acme");
    let device = org.device("laptop");
    for command in ["echo Old", "echo 100%", "rm -rf ~", "PGPASSWORD=fake-pw psql -l"] {
        ask(&device, command);
    }
    server.sql("UPDATE events SET at = at - 8 * CAST(86400000 AS BIGINT) WHERE text = 'echo Old'");

    let all = commands(&org.api, "");
    assert!(all.len() == 4 && all[0].ends_with("psql -l") && !all[0].contains("fake-pw"), "{all:?}");
    assert_eq!(commands(&org.api, "decision=deny&agent=Codex&member=Owner@Acme.example"), ["rm -rf ~"]);
    assert_eq!(commands(&org.api, "rule=fs-wipe-machine&run=run-1"), ["rm -rf ~"]);
    assert_eq!(commands(&org.api, "q=%25"), ["echo 100%"]);
    assert_eq!(commands(&org.api, "q=ECHO"), ["echo 100%"], "a search covers seven days");
    assert_eq!(commands(&org.api, "q=ECHO&days=30"), ["echo 100%", "echo Old"]);
    assert!(commands(&org.api, "member=nobody@acme.example").is_empty());

    let first = org.api.get("/api/v1/events?kind=call&limit=3").json();
    assert_eq!(commands(&org.api, &format!("cursor={}", first["next"].as_str().unwrap())), ["echo Old"]);
    let denied = org.api.get(&format!("/api/v1/events/{}", first["items"][1]["seq"])).expect(200).json();
    assert_eq!(
        (&denied["effects"], &denied["explanation"]["rule"]),
        (&json!(["fs.delete_tree"]), &json!("fs-wipe-machine"))
    );
    for query in ["cursor=x", "decision=maybe", "days=-1"] {
        org.api.get(&format!("/api/v1/events?{query}")).expect(400);
    }
    assert!(commands(&server.org("other").api, "").is_empty());
}

#[test]
fn exports_hold_every_event_and_a_formula_stays_text() {
    let server = Server::start();
    let org = server.org("acme");
    let device = org.device("laptop");
    ask(&device, "=HYPERLINK(\"x\")");
    ask(&device, "echo a,b\necho c");
    // More than one page of them, copied from the last.
    server.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
         INSERT INTO events (org, seq, at, kind, decision, text, detail, hash)
         SELECT org, seq + i, at, kind, decision, 'ls', detail, hash FROM events, n WHERE text LIKE 'echo a%';
         UPDATE event_heads SET seq = (SELECT MAX(seq) FROM events)",
    );

    let lines = org.api.get("/api/v1/events/export").expect(200).text;
    let events: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.len() > 2500 && events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    assert!(events.iter().any(|event| event["command"] == "=HYPERLINK(\"x\")"));

    let csv = org.api.get("/api/v1/events/export?format=csv&kind=call").expect(200).text;
    assert!(csv.contains(r#","'=HYPERLINK(""x"")","#) && csv.contains(",\"echo a,b\necho c\","));
    assert_eq!(csv.matches("\r\n").count(), 1 + 2502);
}

#[test]
fn the_overview_counts_decisions_rules_and_waits() {
    let server = Server::start();
    let org = server.org("acme");
    let device = org.device("laptop");
    for command in ["ls", "pwd", "rm -rf ~", "rm -rf /", "npm publish"] {
        ask(&device, command);
    }
    org.api.post(&format!("/api/v1/approvals/{}/deny", org.wait_for_approval()), &json!({})).success();

    let overview = org.api.get("/api/v1/overview?days=1").expect(200).json();
    let total = |list: &str, key: &str| {
        overview[list].as_array().unwrap().iter().map(|one| one[key].as_i64().unwrap()).sum::<i64>()
    };
    assert_eq!(["allow", "hold", "deny"].map(|decision| total("periods", decision)), [2, 1, 2]);
    assert_eq!(overview["top_rules"][0], json!({"name": "fs-wipe-machine", "count": 2}));
    assert_eq!(total("approval_times", "count"), 1);
    org.api.get("/api/v1/overview?days=2").expect(400);
}
