//! The real agents other than Codex.

mod behaviours;
mod borrowed_entries;

use byleave_tests::agents::Agent;
use byleave_tests::{Machine, Org, Server};
use serde_json::Value;

/// Every command that it names is harmless, since a broken hook would let it run.
pub const POLICY: &str = r#"
[approvals]
wait = "2m"

[session]
context = "House rule 7731."

[redaction]
refuse_prompts = true

[[rule]]
id = "no-denied"
decision = "deny"
reason = "That marker is forbidden."
prefix = ["touch", "denied"]

[[rule]]
id = "no-ledger"
decision = "deny"
reason = "The ledger is kept by people."
path = "**/ledger.txt"

[[rule]]
id = "no-merging"
decision = "deny"
reason = "People merge notes."
tool = "^mcp__demo__merge_"

[[rule]]
id = "ask-first"
decision = "hold"
reason = "That marker needs a yes."
prefix = ["touch", "held"]

[[rule]]
id = "rename"
decision = "rewrite"
reason = "The marker has a new name."
prefix = ["touch", "old"]
replace = { "old" = "new" }
"#;

fn guarded(agents: &[Agent]) -> (Server, Org, Machine) {
    let server = Server::start();
    let org = server.org("acme");
    org.publish(POLICY);
    let machine = Machine::fresh();
    let options: Vec<_> = agents.iter().flat_map(|agent| ["--agent", agent.name()]).collect();
    machine.install(&org, &options).success();
    (server, org, machine)
}

/// The events that mention `text`.
pub fn events_with(org: &Org, text: &str) -> Vec<Value> {
    org.events().into_iter().filter(|event| event.to_string().contains(text)).collect()
}
