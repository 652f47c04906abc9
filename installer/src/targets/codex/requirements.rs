//! Codex's requirements.toml, whose hooks need no trust and whose features no user or project can change.

use anyhow::{Context, Result};
use serde_json::Value;
use toml_edit::{ArrayOfTables, Item, Table, TableLike, value};

use crate::edit::{Edit, toml};
use crate::entry::{self, Entry};

const TTY: &str = "unified_exec_tty";

pub struct Requirements {
    pub entries: Vec<Entry>,
    pub tty: Option<bool>,
}

impl Edit for Requirements {
    fn add(&self, text: &str) -> Result<String> {
        toml::edit(text, |file| {
            let features = toml::table(file, "features")?;
            pin(features, "hooks", true);
            match self.tty {
                Some(false) => pin(features, TTY, false),
                Some(true) => drop(features.remove(TTY)),
                None => {}
            }
            let events = toml::table(file, "hooks")?;
            for entry in &self.entries {
                let groups = events.entry(entry.event).or_insert(ArrayOfTables::new().into()).as_array_of_tables_mut();
                let groups = groups.with_context(|| format!("write `{0}` as [[hooks.{0}]] tables", entry.event))?;
                let wanted = group(entry);
                if !groups.iter().any(|group| is_ours(group) && handlers(group) == handlers(&wanted)) {
                    groups.retain(|group| !is_ours(group));
                    groups.push(wanted);
                }
            }
            Ok(())
        })
    }

    /// The pinned features stay, since other managed hooks may rely on them.
    fn remove(&self, text: &str) -> Result<String> {
        toml::edit(text, |file| {
            for (_, groups) in toml::table(file, "hooks")?.iter_mut() {
                if let Some(groups) = groups.as_array_of_tables_mut() {
                    groups.retain(|group| !is_ours(group));
                }
            }
            Ok(())
        })
    }

    fn summary(&self) -> String {
        let tty = if self.tty == Some(false) { format!("; features.{TTY} = false") } else { String::new() };
        format!("{}; features.hooks = true{tty}", entry::summary(&self.entries))
    }
}

fn pin(features: &mut dyn TableLike, name: &str, on: bool) {
    if features.get(name).and_then(Item::as_bool) != Some(on) {
        features.insert(name, value(on));
    }
}

fn group(entry: &Entry) -> Table {
    let field = |(key, field): (&String, &Value)| {
        (key.clone(), field.as_i64().map_or_else(|| value(field.as_str().unwrap_or_default()), value))
    };
    let handler: Table = entry.handler.as_object().into_iter().flatten().map(field).collect();
    Table::from_iter([("hooks", Item::from(ArrayOfTables::from_iter([handler])))])
}

fn handlers(group: &Table) -> Vec<Value> {
    let tables = group.get("hooks").and_then(Item::as_array_of_tables).into_iter().flatten();
    tables.filter_map(|handler| ::toml::from_str(&handler.to_string()).ok()).collect()
}

fn is_ours(group: &Table) -> bool {
    matches!(handlers(group).as_slice(), [only] if only["command"].as_str().is_some_and(entry::runs_shim))
}
