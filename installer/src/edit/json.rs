//! Edits to JSON settings that keep their order, indentation and comments.

use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::Edit;
use crate::entry::{self, Entry};

/// What the file's own reader accepts. A file that it would reject is never edited.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Strict,
    Comments,
    CommentsAndTrailingCommas,
}

struct Document {
    mark: &'static str,
    root: CstRootNode,
    top: CstObject,
}

impl Document {
    fn parse(text: &str, syntax: Syntax) -> Result<Document> {
        let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
        let options = ParseOptions {
            allow_comments: syntax != Syntax::Strict,
            allow_trailing_commas: syntax == Syntax::CommentsAndTrailingCommas,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root =
            CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &options).map_err(|error| {
                let cause = error.kind().to_string().to_lowercase();
                anyhow!("line {}, column {}: {cause}", error.line_display(), error.column_display())
            })?;
        // The editing parser lets a few things through that no strict reader does, such as a no-break space.
        if syntax == Syntax::Strict {
            serde_json::from_str::<serde::de::IgnoredAny>(&root.to_string())?;
        }
        let top = root.object_value_or_create().context("the file is not a JSON object")?;
        Ok(Document { mark, root, top })
    }

    fn text(&self) -> String {
        format!("{}{}", self.mark, self.root)
    }
}

pub fn parse(text: &str, syntax: Syntax) -> Result<Value> {
    Ok(Document::parse(text, syntax)?.top.to_serde_value().unwrap_or_default())
}

/// Handlers in the shape that Codex, Claude Code and Gemini CLI share: `hooks.EVENT[group].hooks[handler]`.
pub struct Hooks {
    pub syntax: Syntax,
    pub entries: Vec<Entry>,
    /// Leave an empty group behind, for an agent that knows the later ones by their position.
    pub keep_positions: bool,
}

/// Where one of Byleave's handlers is.
struct Found {
    position: (usize, usize),
    group: CstObject,
    handler: CstObject,
    alone: bool,
}

impl Hooks {
    /// Each entry that is in the text, with the index of its group and its own index in that group.
    pub fn positions(&self, text: &str) -> Result<Vec<(Entry, (usize, usize))>> {
        let document = Document::parse(text, self.syntax)?;
        let position = |entry: &Entry| Some((entry.clone(), find(&groups(&document, entry)?).first()?.position));
        Ok(self.entries.iter().filter_map(position).collect())
    }

    fn take_out(&self, groups: &CstArray, found: Found) {
        if !found.alone {
            found.handler.remove();
        } else if self.keep_positions && found.position.0 + 1 < groups.elements().len() {
            found.group.replace_with(input(&json!({"hooks": []})));
        } else {
            found.group.remove();
        }
    }
}

impl Edit for Hooks {
    fn add(&self, text: &str) -> Result<String> {
        let document = Document::parse(text, self.syntax)?;
        let events = object(&document.top, "hooks")?;
        for entry in &self.entries {
            let groups = array(&events, entry.event)?;
            let mut copies = find(&groups).into_iter();
            let Some(found) = copies.next() else {
                groups.append(input(&entry.group()));
                continue;
            };
            copies.rev().for_each(|copy| self.take_out(&groups, copy));
            if let Some(matcher) = found.group.get("matcher") {
                ensure!(found.alone, "Byleave's `{}` entry shares a matcher with other hooks; delete it", entry.event);
                matcher.remove();
            }
            if found.handler.to_serde_value().as_ref() != Some(&entry.handler) {
                found.handler.replace_with(input(&entry.handler));
            }
        }
        Ok(document.text())
    }

    fn remove(&self, text: &str) -> Result<String> {
        let document = Document::parse(text, self.syntax)?;
        let mut removed = false;
        for groups in self.entries.iter().filter_map(|entry| groups(&document, entry)) {
            let Some(copies) = Some(find(&groups)).filter(|copies| !copies.is_empty()) else { continue };
            copies.into_iter().rev().for_each(|copy| self.take_out(&groups, copy));
            remove_if_empty(groups.into());
            removed = true;
        }
        Ok(if removed { document.text() } else { text.into() })
    }

    fn summary(&self) -> String {
        entry::summary(&self.entries)
    }
}

/// Sets `section.key` to true. Removing leaves it, since others may have come to rely on it.
pub struct TurnOn {
    pub syntax: Syntax,
    pub section: &'static str,
    pub key: &'static str,
}

impl Edit for TurnOn {
    fn add(&self, text: &str) -> Result<String> {
        let document = Document::parse(text, self.syntax)?;
        let section = object(&document.top, self.section)?;
        match section.get(self.key) {
            Some(setting) => setting.set_value(true.into()),
            None => drop(section.append(self.key, true.into())),
        }
        Ok(document.text())
    }

    fn remove(&self, text: &str) -> Result<String> {
        Ok(text.into())
    }

    fn summary(&self) -> String {
        format!("{}.{} = true", self.section, self.key)
    }
}

/// One string in a list at the top of the file.
pub struct ListItem {
    pub syntax: Syntax,
    pub list: &'static str,
    pub item: String,
}

impl ListItem {
    fn find(&self, list: &CstArray) -> Option<CstNode> {
        list.elements().into_iter().find(|node| node.to_serde_value().is_some_and(|value| value == self.item))
    }
}

impl Edit for ListItem {
    fn add(&self, text: &str) -> Result<String> {
        let document = Document::parse(text, self.syntax)?;
        let list = array(&document.top, self.list)?;
        if self.find(&list).is_none() {
            list.append(self.item.as_str().into());
        }
        Ok(document.text())
    }

    fn remove(&self, text: &str) -> Result<String> {
        let document = Document::parse(text, self.syntax)?;
        let Some(node) = document.top.array_value(self.list).and_then(|list| self.find(&list)) else {
            return Ok(text.into());
        };
        node.remove();
        Ok(document.text())
    }

    fn summary(&self) -> String {
        format!("{} in `{}`", self.item, self.list)
    }
}

fn groups(document: &Document, entry: &Entry) -> Option<CstArray> {
    document.top.object_value("hooks")?.array_value(entry.event)
}

fn find(groups: &CstArray) -> Vec<Found> {
    let objects = |list: &CstArray| {
        list.elements().into_iter().enumerate().filter_map(|(index, node)| Some((index, node.as_object()?)))
    };
    let mut found = Vec::new();
    for (group_index, group) in objects(groups) {
        let Some(handlers) = group.array_value("hooks") else { continue };
        for (index, handler) in objects(&handlers) {
            if handler.to_serde_value().is_some_and(|value| value["command"].as_str().is_some_and(entry::runs_shim)) {
                let alone = handlers.elements().len() == 1;
                found.push(Found { position: (group_index, index), group: group.clone(), handler, alone });
            }
        }
    }
    found
}

/// Removes an emptied value with its key, and then its parent if that leaves it empty.
fn remove_if_empty(node: CstNode) {
    let Some(property) = node.parent().and_then(|parent| parent.as_object_prop()) else { return };
    if node.children_exclude_trivia_and_tokens().is_empty() && !node.children().iter().any(CstNode::is_comment) {
        let parent = property.parent();
        property.remove();
        if let Some(parent) = parent {
            remove_if_empty(parent.into());
        }
    }
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject> {
    only_once(parent, key)?;
    parent.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))
}

fn array(parent: &CstObject, key: &str) -> Result<CstArray> {
    only_once(parent, key)?;
    parent.array_value_or_create(key).with_context(|| format!("`{key}` is not a list"))
}

/// Readers disagree on which of two equal keys counts, so an entry under either might never run.
fn only_once(parent: &CstObject, key: &str) -> Result<()> {
    if parent.properties().iter().filter(|property| property.decoded_name().as_deref() == Some(key)).count() > 1 {
        bail!("`{key}` appears twice; merge the two");
    }
    Ok(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(map.iter().map(|(key, item)| (key.clone(), input(item))).collect()),
    }
}
