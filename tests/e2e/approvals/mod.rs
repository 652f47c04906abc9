//! The server's side of a call: deciding, the log, approvals and their mail.

mod answering;
mod browser;
mod deciding;
mod holding;
mod log;
mod mail;
mod replicas;
mod reports;

use byleave_tests::{Client, Org, Person, Response, Server, shell_event};
use serde_json::{Value, json};

const DECIDE: &str = "/api/v1/device/decide";
const HOOK: &str = "/api/v1/hooks/codex";
/// The programs are made up, so that no guard has a say.
const POLICY: &str = r#"
[[rule]]
id = "shipping"
decision = "hold"
reason = "Shipping takes two."
prefix = ["ship"]

[[rule]]
id = "tidying"
decision = "hold"
reason = "The loss is your own."
prefix = ["tidy-up"]
approvers = ["developer"]

[[rule]]
id = "no-sinking"
decision = "deny"
reason = "Nothing is sunk."
prefix = ["sink"]
"#;

/// An organization with a developer, whose device asks, and an approver.
struct Shop {
    server: Server,
    org: Org,
    dev: Person,
    device: Client,
    approver: Person,
}

impl Shop {
    fn new(rules: &str) -> Shop {
        Shop::on(Server::start(), rules)
    }

    fn with_mail(rules: &str) -> Shop {
        Shop::on(Server::builder().with_mail().start(), rules)
    }

    /// `rules` come after [`POLICY`].
    fn on(server: Server, rules: &str) -> Shop {
        let org = server.org("acme");
        org.publish(&format!("{POLICY}\n{rules}"));
        let (dev, approver) = (org.join("dev", "developer"), org.join("ana", "approver"));
        Shop { device: dev.device("laptop"), server, org, dev, approver }
    }

    /// Gives the id of the approval that the question opens or joins.
    #[track_caller]
    fn hold(&self, question: &Value) -> String {
        held(&ask(&self.device, question))
    }

    fn state(&self, approval: &str) -> Value {
        self.org.api.get(&format!("/api/v1/approvals/{approval}")).expect(200).json()["state"].take()
    }

    fn events(&self, query: &str) -> Vec<Value> {
        self.org.api.get(&format!("/api/v1/events?limit=1000&{query}")).items()
    }

    fn actions(&self, kind: &str) -> Vec<Value> {
        self.events(&format!("kind={kind}")).iter().rev().map(|event| event["action"].clone()).collect()
    }

    /// Moves every approval into the past.
    fn pass_minutes(&self, minutes: i64) {
        let columns = ["created_at", "expires_at", "waiting_until", "escalate_at", "decided_at", "used_at"];
        let earlier = columns.map(|column| format!("{column} = {column} - {}", minutes * 60_000));
        self.server.sql(&format!("UPDATE approvals SET {};", earlier.join(", ")));
    }
}

fn new_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// What a shim asks about a shell command.
fn question(command: &str) -> Value {
    json!({
        "id": new_id(),
        "call": {
            "agent": "codex", "stage": "tool", "run": "run-1", "id": new_id(), "cwd": "/home/dev/project", "tool": "Bash",
            "action": {"shell": {"command": command, "dialect": "bash"}},
        },
        "facts": {"machine": {"home": "/home/dev", "project": "/home/dev/project", "branch": "main"}},
    })
}

/// A new question, like `question` but for the value at one JSON pointer.
fn changed(question: &Value, pointer: &str, value: Value) -> Value {
    let (mut changed, (parent, key)) = (question.clone(), pointer.rsplit_once('/').unwrap());
    changed["id"] = json!(new_id());
    changed.pointer_mut(parent).unwrap()[key] = value;
    changed
}

#[track_caller]
fn ask(device: &Client, question: &Value) -> Value {
    device.post(DECIDE, question).expect(200).json()["outcome"].take()
}

#[track_caller]
fn held(outcome: &Value) -> String {
    outcome["hold"]["approval"].as_str().unwrap_or_else(|| panic!("not held: {outcome}")).to_owned()
}

#[track_caller]
fn assert_denied(outcome: &Value, text: &str) {
    assert!(outcome["deny"]["message"].as_str().is_some_and(|message| message.contains(text)), "{outcome}");
}

fn wait(device: &Client, approval: &str, wait_ms: u64) -> Response {
    device.post("/api/v1/device/wait", &json!({"approval": approval, "wait_ms": wait_ms}))
}

#[track_caller]
fn hook(device: &Client, command: &str) -> Value {
    device.post(HOOK, &shell_event(command)).expect(200).json()
}

/// Posts a form of the console's approval page.
fn answer(person: &Person, approval: &str, fields: &[(&str, &str)]) -> Response {
    person.browser.form(&format!("/approvals/{approval}"), fields)
}

/// Runs `work` on `count` threads that start together.
fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let run = |index| scope.spawn(move || (start.wait(), work(index)).1);
        (0..count).map(run).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[track_caller]
fn assert_holds(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "no `{piece}` in: {text}");
    }
}
