//! Running the server in production: its log, its copies, its integrations, and faults.

mod backups;
mod browser;
mod deployment;
mod erasure;
mod faults;
mod limits;
mod monitoring;
mod organizations;
mod replicas;
mod retention;
mod rotation;
mod schema;
mod verifying;
mod webhooks;

use std::collections::BTreeMap;
use std::path::PathBuf;

use byleave_tests::{Client, Org, Ran, Response, Server, binary, shell_event};
use serde_json::{Value, json};

const HOOK: &str = "/api/v1/hooks/codex";
/// The programs are made up, so that no guard has a say.
const POLICY: &str = r#"
[[rule]]
id = "shipping"
decision = "hold"
reason = "Shipping takes two."
prefix = ["ship"]

[[rule]]
id = "no-sinking"
decision = "deny"
reason = "Nothing is sunk."
prefix = ["sink"]
notify = ["webhook"]
"#;

/// An organization with [`POLICY`], and a device of a developer's, whose calls the owner's token may approve.
struct Tenant {
    org: Org,
    device: Client,
}

impl Tenant {
    fn on(server: &Server, name: &str) -> Tenant {
        let org = server.org(name);
        org.publish(POLICY);
        Tenant { device: org.join("dev", "developer").device("laptop"), org }
    }

    /// The decision on a command, which is never run.
    #[track_caller]
    fn call(&self, command: &str) -> Value {
        self.device.post(HOOK, &shell_event(command)).expect(200).json()["decision"].take()
    }

    fn calls(&self, count: usize) {
        (0..count).for_each(|n| assert_eq!(self.call(&format!("echo {n}")), "allow"));
    }

    /// Far quicker than as many calls.
    fn upload_calls(&self, count: usize) {
        let record = json!({
            "agent": "codex", "stage": "tool", "cwd": "/", "tool": "Bash", "run": "run-1", "form": {"shell": "bash"},
            "facts": {}, "text": "echo 'größe' \"🙂\"\n\t\\", "decision": "allow",
        });
        let report =
            |_| json!({"id": format!("{:032x}", fastrand::u128(..)), "at": 0, "what": {"call": {"record": record}}});
        self.device
            .post("/api/v1/device/reports", &json!({"reports": (0..count).map(report).collect::<Vec<_>>()}))
            .expect(200);
    }

    /// Gives the id of the approval that it opens.
    fn hold(&self, command: &str) -> String {
        assert_eq!(self.call(command), "deny");
        self.org.wait_for_approval()
    }

    fn answer(&self, approval: &str, verb: &str, note: &str) {
        self.org.api.post(&format!("/api/v1/approvals/{approval}/{verb}"), &json!({"note": note})).success();
    }

    fn get(&self, path: &str) -> Response {
        self.org.api.get(&format!("/api/v1{path}"))
    }

    fn post(&self, path: &str, body: Value) -> Response {
        self.org.api.post(&format!("/api/v1{path}"), &body)
    }

    fn keep_days(&self, days: Value) -> Response {
        self.org.api.send(
            "PUT",
            "/api/v1/audit/retention",
            "application/json",
            json!({"days": days}).to_string().as_bytes(),
        )
    }

    fn last_seq(&self) -> i64 {
        self.get("/events?limit=1").items()[0]["seq"].as_i64().unwrap()
    }

    fn public_key(&self) -> String {
        self.get("/audit/checkpoint").expect(200).json()["key"].as_str().unwrap().to_owned()
    }

    fn export(&self) -> String {
        self.get("/audit/export").expect(200).text
    }

    /// Puts something in most tables.
    fn live_a_little(&self) {
        self.upload_calls(450);
        self.answer(&self.hold("ship it"), "approve", "");
        self.hold("ship more");
        self.keep_days(json!(90)).expect(200);
        self.post("/webhooks", json!({"url": "https://hooks.example/x", "topics": ["alerts"]})).expect(201);
        self.public_key();
    }
}

#[track_caller]
fn assert_intact(server: &Server) -> String {
    server.run(&["audit", "verify"]).success().stdout
}

#[track_caller]
fn assert_fails(ran: &Ran, text: &str) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(ran.status == Some(1) && said.contains(text), "no failure holding `{text}`: {ran:?}");
}

/// Checks an export on a machine that has nothing else, against any saved checkpoints.
fn verify_offline(export: &str, key: &str, checkpoints: &[&str]) -> Ran {
    let folder = byleave_tests::scratch_dir();
    let mut command = std::process::Command::new(binary("byleave-server"));
    command.env_clear().current_dir(&folder).args(["audit", "verify", "--key", key]);
    for (n, (flag, text)) in
        checkpoints.iter().map(|text| ("--checkpoint", *text)).chain([("--export", export)]).enumerate()
    {
        std::fs::write(folder.path().join(n.to_string()), text).unwrap();
        command.args([flag, &n.to_string()]);
    }
    Ran::of(&mut command, &[])
}

/// The path of a file in the folder that the server's commands run in.
fn beside(server: &Server, name: &str) -> PathBuf {
    server.command().get_current_dir().unwrap().join(name)
}

fn is_postgres(server: &Server) -> bool {
    server.settings.contains_key("BYLEAVE_DATABASE_URL")
}

fn tables(server: &Server) -> Vec<String> {
    let names = match is_postgres(server) {
        true => server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"),
        false => server.sql("SELECT name FROM sqlite_schema WHERE type = 'table';"),
    };
    names.lines().filter(|name| *name != "_sqlx_migrations").map(str::to_owned).collect()
}

/// Every row of every table as JSON, read with the database's own client.
fn everything(server: &Server) -> BTreeMap<String, Vec<String>> {
    let rows = |table: &str| {
        let json = match is_postgres(server) {
            true => server.sql(&format!("SELECT json_agg(t) FROM {table} t")),
            false => server.sql(&format!(".mode json\nSELECT * FROM {table};")),
        };
        let rows: Vec<Value> = if json.is_empty() { Vec::new() } else { serde_json::from_str(&json).unwrap() };
        let mut rows: Vec<_> = rows.iter().map(Value::to_string).collect();
        rows.sort();
        rows
    };
    tables(server).into_iter().map(|table| (table.clone(), rows(&table))).collect()
}

/// Edits events and makes the chain whole again, as one who can write to the database could. It follows the manual.
fn rewrite_log(server: &Server, org: &Org, edit: impl Fn(&mut Value)) {
    let sha256 = |text: &str| hex::encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()));
    let mut events: Vec<Value> = everything(server)["events"].iter().map(|row| row.parse().unwrap()).collect();
    events.retain(|event| event["org"] == org.id);
    events.sort_by_key(|event| event["seq"].as_i64());
    let (mut hash, mut sql) = (String::new(), String::from("BEGIN;"));
    for mut event in events {
        edit(&mut event);
        let (text, detail) = (event["text"].as_str().unwrap(), event["detail"].as_str().unwrap());
        let columns = "kind action member device agent run decision shadow rule approval request".split(' ');
        let columns: Vec<_> = columns.map(|column| &event[column]).collect();
        let (seq, at) = (&event["seq"], &event["at"]);
        hash = sha256(&json!([[hash, org.id, seq, at], columns, sha256(&format!("{detail}\n{text}"))]).to_string());
        let (text, id) = (text.replace('\'', "''"), &org.id);
        sql += &format!(
            "UPDATE events SET at = {at}, text = '{text}', hash = '{hash}' WHERE org = '{id}' AND seq = {seq};\n"
        );
    }
    server.sql(&format!("{sql} UPDATE event_heads SET hash = '{hash}' WHERE org = '{}'; COMMIT;", org.id));
}
