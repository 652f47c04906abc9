//! Codex's trust in Byleave's entries: a hash of each, under a key that names the entry's position.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};
use toml_edit::{Item, TableLike, value};

use super::HOOKS_FILE;
use crate::edit::disk::{self, Readers};
use crate::edit::{Edit, toml};
use crate::entry::Entry;
use crate::site::Site;

/// Hashes as this device's Codex makes them, each under the one computed here, where the two differ.
const LEARNED: &str = "codex-hashes.json";
const HASH: &str = "trusted_hash";

pub struct Trust {
    hashes: Vec<(String, String)>,
}

impl Trust {
    pub fn new(site: &Site, positions: &[(Entry, (usize, usize))]) -> Trust {
        let learned = learned(site);
        // Codex resolves links in its folder's path only when `CODEX_HOME` names it.
        let folders = BTreeSet::from([site.folder.clone(), disk::resolve(&site.folder)]);
        let mut hashes = Vec::new();
        for file in folders.iter().map(|folder| folder.join(HOOKS_FILE)) {
            for (entry, (group, handler)) in positions {
                let key = format!("{}:{}:{group}:{handler}", file.display(), snake_case(entry.event));
                let computed = hash(entry);
                hashes.push((key, learned.get(&computed).cloned().unwrap_or(computed)));
            }
        }
        Trust { hashes }
    }

    fn is_ours(&self, state: &Item) -> bool {
        self.hashes.iter().any(|(_, hash)| state.get(HASH).and_then(Item::as_str) == Some(hash))
    }
}

impl Edit for Trust {
    fn add(&self, text: &str) -> Result<String> {
        toml::edit(text, |config| {
            let states = toml::table(toml::table(config, "hooks")?, "state")?;
            for (key, hash) in &self.hashes {
                let state = toml::table(states, key)?;
                if state.get(HASH).and_then(Item::as_str) != Some(hash) {
                    state.insert(HASH, value(hash));
                }
                if state.get("enabled").and_then(Item::as_bool) == Some(false) {
                    state.remove("enabled");
                }
            }
            Ok(())
        })
    }

    fn remove(&self, text: &str) -> Result<String> {
        toml::edit(text, |config| {
            let states = toml::table(toml::table(config, "hooks")?, "state")?;
            let ours: Vec<_> =
                states.iter().filter(|(_, state)| self.is_ours(state)).map(|(key, _)| key.into()).collect();
            ours.iter().for_each(|key: &String| close_gap(states, key));
            Ok(())
        })
    }

    fn summary(&self) -> String {
        "Codex's trust in those hooks, and in no others".into()
    }
}

/// Removes `key`. Handlers that a user added later in the same group move up by one, so their trust moves too.
fn close_gap(states: &mut dyn TableLike, key: &str) {
    states.remove(key);
    let Some((group, Ok(gap))) = key.rsplit_once(':').map(|(group, index)| (group, index.parse::<usize>())) else {
        return;
    };
    let index_of = |key: &str| key.strip_prefix(group)?.strip_prefix(':')?.parse().ok();
    let later: BTreeSet<usize> = states.iter().filter_map(|(key, _)| index_of(key)).filter(|at| *at > gap).collect();
    for index in later {
        if let Some(state) = states.remove(&format!("{group}:{index}")) {
            states.insert(&format!("{group}:{}", index - 1), state);
        }
    }
}

/// Keeps what Codex says the entries' hashes are, so that a version that hashes differently is trusted too.
pub fn learn<'a>(site: &Site, listed: impl Iterator<Item = (&'a Entry, &'a str)>) -> Result<()> {
    let pairs = listed.map(|(entry, theirs)| (hash(entry), theirs.to_owned()));
    let differing: BTreeMap<_, _> = pairs.filter(|(ours, theirs)| ours != theirs).collect();
    if differing == learned(site) {
        return Ok(());
    }
    disk::write(&site.home.state(LEARNED), &serde_json::to_string(&differing)?, Readers::Owner)
}

fn learned(site: &Site) -> BTreeMap<String, String> {
    let saved = std::fs::read(site.home.state(LEARNED)).ok();
    saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn hash(entry: &Entry) -> String {
    let mut handler = entry.handler.clone();
    handler["async"] = false.into();
    digest(json!({"event_name": snake_case(entry.event), "hooks": [handler]}))
}

fn digest(mut identity: Value) -> String {
    identity.sort_all_objects();
    format!("sha256:{}", disk::sha256(identity.to_string()))
}

pub fn snake_case(event: &str) -> String {
    let spaced: String = event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c])).collect();
    spaced.trim_start_matches('_').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_made() {
        let handler = json!({
            "type": "command", "command": "/usr/local/bin/shim hook", "timeout": 900, "onFailure": "block", "async": false,
        });
        assert_eq!(
            digest(json!({"matcher": ".*", "event_name": snake_case("PreToolUse"), "hooks": [handler]})),
            "sha256:34b8f805fa11ec65a6687cc241417010a9d32f2270de62b21dd18471d009cb61"
        );
    }

    #[test]
    fn trust_follows_a_handler_that_moves_up() {
        let trust = Trust { hashes: vec![("f:stop:0:0".into(), "ours".into())] };
        let theirs = |index| format!("[hooks.state.\"f:stop:0:{index}\"]\ntrusted_hash = \"theirs\"\n");
        assert_eq!(trust.remove(&trust.add(&theirs(1)).unwrap()).unwrap(), theirs(0));
    }

    #[test]
    fn inline_tables_and_windows_line_endings_survive() {
        let trust = Trust { hashes: vec![("key".into(), "ours".into())] };
        let added = trust.add("# mine\r\nhooks = { state = { key = { enabled = false } } }\r\n").unwrap();
        assert!(added.starts_with("# mine\r\n") && added.contains("ours") && !added.contains("enabled"), "{added}");
        assert_eq!(trust.add(&added).unwrap(), added);
    }
}
