//! Asks Codex itself, through `codex app-server`, whether it has loaded Byleave's entries and will run them.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{entries, items, trust};
use crate::site::{Fault, Site};
use crate::targets::conversation::Conversation;

const PATIENCE: Duration = Duration::from_secs(30);
/// Listing hooks needs none of these, and each would use the network.
const QUIET: [&str; 3] = ["features.plugins=false", "features.apps=false", "analytics.enabled=false"];

pub fn faults(site: &Site, project: &Path) -> Result<Vec<Fault>> {
    let reply = list(site, project)?;
    if let Some(message) = reply["error"]["message"].as_str() {
        let what = format!("Codex cannot list its hooks: {message:.300}");
        return Ok(vec![Fault { what, fix: "correct Codex's settings, or update Codex".into() }]);
    }
    let listing = &reply["result"]["data"][0];
    let entries = entries(&site.shim);
    let listed = entries.iter().map(|entry| {
        let event = format!(":{}:", trust::snake_case(entry.event));
        let is_it = |hook: &&Value| {
            hook["command"] == entry.handler["command"] && hook["key"].as_str().is_some_and(|key| key.contains(&event))
        };
        Some((entry, items(&listing["hooks"]).iter().find(is_it)?))
    });
    let Some(listed) = listed.collect::<Option<Vec<_>>>() else {
        let remarks = items(&listing["warnings"]).iter().chain(items(&listing["errors"]));
        let remarks: String =
            remarks.filter_map(|it| it.as_str().or(it["message"].as_str())).flat_map(|it| [": ", it]).collect();
        let fix = "see that no setting turns hooks off, then run `byleave doctor --fix`".into();
        return Ok(vec![Fault { what: format!("Codex does not load Byleave's hooks{remarks}"), fix }]);
    };
    if !site.managed {
        trust::learn(site, listed.iter().filter_map(|(entry, hook)| Some((*entry, hook["currentHash"].as_str()?))))?;
    }
    let skipped = |why: &str, runs: fn(&Value) -> bool| {
        let events: Vec<_> = listed.iter().filter(|(_, hook)| !runs(hook)).map(|(entry, _)| entry.event).collect();
        (!events.is_empty()).then(|| Fault::repairable(format!("Codex lists {} as {why}", events.join(", "))))
    };
    let untrusted = skipped("untrusted", |hook| hook["trustStatus"] == "trusted" || hook["trustStatus"] == "managed");
    Ok(untrusted.into_iter().chain(skipped("disabled", |hook| hook["enabled"] == true)).collect())
}

fn list(site: &Site, project: &Path) -> Result<Value> {
    let mut codex = site.command("CODEX_HOME").context("it is not on PATH")?;
    codex.args(QUIET.iter().flat_map(|setting| ["-c", setting])).arg("app-server");
    let mut codex = Conversation::start(codex.stdin(Stdio::piped()), PATIENCE)?;
    let client = json!({"name": "byleave", "version": env!("CARGO_PKG_VERSION")});
    for request in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [project.to_string_lossy()]}}),
    ] {
        codex.say(&request.to_string())?;
    }
    let mut messages = codex.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
    messages.find(|message| message["id"] == 2).context("`codex app-server` gave no answer")
}
