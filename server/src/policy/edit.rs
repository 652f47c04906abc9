//! Changes one thing in a policy document, and leaves its comments and layout as they are.

use byleave_engine::policy::{guards, import_codex_rules};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};
use utoipa::ToSchema;

use super::diff::normalized;
use super::{aside, refusal};
use crate::error::{Error, Result};

/// A rule's keys and values, as in the document.
pub type RuleKeys = Map<String, Json>;

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(tag = "edit", rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    /// Sets a guard to `allow`, `shadow`, `confirm`, `hold` or `deny`.
    Guard {
        id: String,
        decision: String,
    },
    /// Sets one of the document's top-level keys, such as `shadow` or `offline`.
    Setting {
        key: String,
        value: Json,
    },
    /// Adds a rule, or changes the rule `id`. There a null removes a key, and keys left out stay.
    Rule {
        id: Option<String>,
        #[schema(value_type = Object)]
        keys: RuleKeys,
    },
    RemoveRule {
        id: String,
    },
    /// Adds the rules of a Codex `.rules` file.
    Import {
        text: String,
    },
}

impl Edit {
    pub async fn applied_to(self, text: &str) -> Result<String> {
        let text = normalized(text);
        aside(move || self.apply(&text)).await?
    }

    fn apply(&self, text: &str) -> Result<String> {
        let (heading, body) = text.split_at(heading_length(text));
        let mut document = parse(body)?;
        let mut added = String::new();
        match self {
            Edit::Guard { id, decision } => set_guard(&mut document, id, decision)?,
            Edit::Setting { key, value } => set(document.as_table_mut(), key, value),
            Edit::Rule { id: Some(id), keys } => {
                let rule = document.get_mut("rule").and_then(Item::as_array_of_tables_mut);
                let rule = rule.and_then(|rules| rules.iter_mut().find(|rule| has_id(rule, id)));
                let rule = rule.ok_or_else(|| no_rule(id))?;
                keys.iter().for_each(|(key, value)| set(rule, key, value));
            }
            Edit::Rule { id: None, keys } => added = new_rule(keys),
            Edit::RemoveRule { id } => remove_rule(&mut document, id).ok_or_else(|| no_rule(id))?,
            Edit::Import { text: rules } => {
                added = import_codex_rules(rules, text).map_err(|errors| refusal(&errors))?;
                if added.trim().is_empty() {
                    return Err(Error::invalid("That file holds no rule to add."));
                }
            }
        }
        let body = document.to_string();
        let pieces = [heading, &body, &added].map(|piece| piece.trim_matches('\n'));
        Ok(normalized(&pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n\n")))
    }
}

/// The keys of the rule `id`, if it is written as a `[[rule]]` table.
pub fn rule_keys(text: &str, id: &str) -> Result<RuleKeys> {
    let document = parse(&normalized(text))?;
    let rules = document.get("rule").and_then(Item::as_array_of_tables);
    let rule = rules.and_then(|rules| rules.iter().find(|rule| has_id(rule, id))).ok_or_else(|| no_rule(id))?;
    Ok(rule.clone().into_inline_table().iter().map(|(key, value)| (key.to_owned(), to_json(value))).collect())
}

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|_| Error::invalid("The policy's text has errors. Correct them first."))
}

fn no_rule(id: &str) -> Error {
    Error::invalid(format!("The policy has no `[[rule]]` table with the id `{id}`."))
}

fn has_id(rule: &Table, id: &str) -> bool {
    rule.get("id").and_then(Item::as_str) == Some(id)
}

/// The opening comments that stand apart from the first entry. They stay on top, whatever is added or removed.
fn heading_length(text: &str) -> usize {
    let is_comment = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let comments: usize = text.split_inclusive('\n').take_while(is_comment).map(str::len).sum();
    if comments == text.len() { comments } else { text[..comments].rfind("\n\n").map_or(0, |blank| blank + 2) }
}

fn set(table: &mut dyn TableLike, key: &str, value: &Json) {
    let Some(mut value) = to_toml(value) else {
        table.remove(key);
        return;
    };
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

fn set_guard(document: &mut DocumentMut, id: &str, decision: &str) -> Result<()> {
    let guard = guards().find(|guard| guard.rule.id == id);
    let usual = guard.ok_or_else(|| Error::invalid(format!("There is no guard `{id}`.")))?.rule.setting().name();
    let changed = document.entry("guards").or_insert_with(toml_edit::table);
    let changed = changed.as_table_like_mut().ok_or_else(|| Error::invalid("`guards` must be a table."))?;
    match changed.get_mut(id).and_then(Item::as_table_like_mut) {
        Some(details) => set(details, "decision", &decision.into()),
        None => set(changed, id, &decision.into()),
    }

    // A guard that is back at its default needs no line, unless that would take a comment with it.
    let comments = |document: &DocumentMut| document.to_string().matches('#').count();
    let mut tidied = document.clone();
    if let Some(changed) = tidied["guards"].as_table_like_mut()
        && changed.get(id).and_then(Item::as_str) == Some(usual)
    {
        changed.remove(id);
        if changed.is_empty() {
            tidied.remove("guards");
        }
        if comments(&tidied) == comments(document) {
            *document = tidied;
        }
    }
    Ok(())
}

fn new_rule(keys: &RuleKeys) -> String {
    let mut keys: Vec<_> = keys.iter().collect();
    keys.sort_by_key(|(key, _)| super::rule_form::position(key));
    let mut rule = DocumentMut::new();
    keys.into_iter().for_each(|(key, value)| set(rule.as_table_mut(), key, value));
    format!("[[rule]]\n{rule}")
}

/// The comment right above the rule goes with it. Comments set off by a blank line stay.
fn remove_rule(document: &mut DocumentMut, id: &str) -> Option<()> {
    let above = |rule: &Table| rule.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
    let rules = document.get_mut("rule")?.as_array_of_tables_mut()?;
    let index = rules.iter().position(|rule| has_id(rule, id))?;
    let comments = above(rules.get(index)?);
    let kept = comments.rfind("\n\n").map_or("", |blank| &comments[..=blank]);
    rules.remove(index);
    if let Some(next) = rules.get_mut(index) {
        let prefix = format!("{kept}{}", above(next));
        next.decor_mut().set_prefix(prefix);
    } else {
        document.set_trailing(format!("{kept}{}", document.trailing().as_str().unwrap_or_default()));
    }
    Some(())
}

fn to_toml(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => return None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.to_string().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().filter_map(to_toml).collect(),
        Json::Object(keys) => keys.iter().filter_map(|(key, value)| Some((key, to_toml(value)?))).collect(),
    })
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(date) => date.value().to_string().into(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::InlineTable(keys) => keys.iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}
