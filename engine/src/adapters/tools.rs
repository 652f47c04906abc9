//! Turns an agent's own tools into [`Action`]s, from one small table per agent, and a rewritten action back.

use serde_json::Value;

use super::BadEvent;
use crate::{Action, Agent, Call, Dialect, Stage};

/// What a tool does, and the keys of its arguments.
#[derive(Clone, Copy)]
pub enum Kind {
    /// `dialect` is `None` for a tool that uses the platform's own shell.
    Shell {
        command: &'static str,
        dialect: Option<Dialect>,
    },
    Write {
        path: &'static str,
        content: &'static str,
    },
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
    },
    Patch {
        text: &'static str,
    },
    /// Each key, if given, holds a path or a list of paths.
    Read {
        paths: &'static [&'static str],
    },
    /// The key holds a URL, or text with URLs in it.
    Fetch {
        urls: &'static str,
    },
    Subagent,
}

pub const BASH: Kind = Kind::Shell { command: "command", dialect: Some(Dialect::Bash) };
pub const POWERSHELL: Kind = Kind::Shell { command: "command", dialect: Some(Dialect::Powershell) };
pub const PLATFORM_SHELL: Kind = Kind::Shell { command: "command", dialect: None };

impl Kind {
    /// The same for every agent, so that one rule over tool names covers them all.
    fn name(self) -> &'static str {
        match self {
            Kind::Shell { .. } => "Bash",
            Kind::Write { .. } => "Write",
            Kind::Edit { .. } => "Edit",
            Kind::Patch { .. } => "apply_patch",
            Kind::Read { .. } => "Read",
            Kind::Fetch { .. } => "WebFetch",
            Kind::Subagent => "Agent",
        }
    }
}

/// A tool call as any of the agents sends it.
#[derive(Default)]
pub struct ToolUse {
    pub run: Option<String>,
    pub id: Option<String>,
    pub subagent: Option<String>,
    pub cwd: Option<String>,
    pub name: Option<String>,
    pub kind: Option<Kind>,
    /// The server and the tool, when it is an MCP tool.
    pub mcp: Option<(String, String)>,
    pub input: Value,
}

impl ToolUse {
    pub fn into_call(mut self, agent: Agent, stage: Stage, windows: bool) -> Result<Call, BadEvent> {
        let name = self.name.ok_or(BadEvent::Missing("tool_name"))?;
        let mut cwd = self.cwd.unwrap_or_default();
        let mut description = None;
        if let Some(Kind::Shell { .. }) = self.kind {
            description = take_text(&mut self.input, "description");
            // An agent ignores another's key, so the call would not run where that one says.
            let chosen = match agent {
                Agent::Opencode => take_text(&mut self.input, "workdir"),
                Agent::Gemini => take_text(&mut self.input, "dir_path"),
                _ => None,
            };
            cwd = chosen.map_or(cwd.clone(), |chosen| within(&cwd, chosen));
        }
        let (tool, action) = match (self.mcp, self.kind) {
            (Some((server, tool)), _) => {
                let (server, tool) = (as_codex_spells(&server), as_codex_spells(&tool));
                (format!("mcp__{server}__{tool}"), Action::Mcp { server, tool, arguments: self.input })
            }
            (None, Some(kind)) => (kind.name().into(), action(kind, self.input, windows)?),
            (None, None) => (name, Action::Other { arguments: self.input }),
        };
        let run = self.run.unwrap_or_default();
        Ok(Call {
            agent,
            stage,
            run,
            id: self.id,
            parent: None,
            subagent: self.subagent,
            cwd,
            tool,
            action,
            description,
        })
    }
}

fn action(kind: Kind, mut input: Value, windows: bool) -> Result<Action, BadEvent> {
    let mut text = |key| take_text(&mut input, key).ok_or(BadEvent::Missing(key));
    Ok(match kind {
        Kind::Shell { command, dialect } => {
            let own = if windows { Dialect::Powershell } else { Dialect::Bash };
            Action::Shell { command: text(command)?, dialect: dialect.unwrap_or(own) }
        }
        Kind::Write { path, content } => {
            Action::Write { path: text(path)?, content: text(content).unwrap_or_default(), replaces: None }
        }
        Kind::Edit { path, old, new } => {
            let path = text(path)?;
            let edits = input.get("edits").and_then(Value::as_array).into_iter().flatten().chain([&input]);
            let all = |key| edits.clone().filter_map(|edit| edit.get(key)?.as_str()).collect::<Vec<_>>().join("\n");
            Action::Write { path, content: all(new), replaces: Some(all(old)) }
        }
        // Some agents pass a patch bare, with no object around it.
        Kind::Patch { text: key } => {
            Action::Patch { text: text(key).or_else(|missing| input.as_str().map(str::to_owned).ok_or(missing))? }
        }
        Kind::Read { paths } => {
            let values = paths.iter().filter_map(|key| input.get(key));
            let each = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
            let mut paths: Vec<_> = each.filter_map(Value::as_str).map(str::to_owned).collect();
            // A search's filter can single out one file below the folder.
            let filters = ["glob", "include", "include_pattern"].iter().filter_map(|key| input.get(key)?.as_str());
            let folder = paths.last().cloned().unwrap_or_default();
            paths.extend(filters.filter(|filter| *filter != folder).map(|filter| within(&folder, filter.into())));
            Action::Read { paths }
        }
        Kind::Fetch { urls: key } => {
            // A setting of Gemini's swaps a prompt with URLs in it for one `url`.
            let given: Vec<_> = [key, "url"].into_iter().flat_map(text).filter(|text| !text.is_empty()).collect();
            Action::Fetch { urls: given.iter().flat_map(|text| urls_in(text)).collect() }
        }
        Kind::Subagent => Action::Other { arguments: input },
    })
}

/// The tool's whole input with `action` in place of what it had, if the tool can express that.
pub fn rewritten(kind: Option<Kind>, mut input: Value, action: &Action) -> Option<Value> {
    let (key, text) = match (kind, action) {
        (Some(Kind::Shell { command: key, .. }), Action::Shell { command: text, .. })
        | (Some(Kind::Patch { text: key }), Action::Patch { text }) => (key, text),
        (None, Action::Mcp { arguments, .. }) => return Some(arguments.clone()),
        _ => return None,
    };
    match &mut input {
        Value::Object(fields) => drop(fields.insert(key.into(), text.as_str().into())),
        bare => *bare = text.as_str().into(),
    }
    Some(input)
}

/// A result as plain text: a string, or the text of each part.
pub fn text_of(output: &Value) -> String {
    match output {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        part => part.get("text").map_or_else(|| part.to_string(), text_of),
    }
}

/// What the model is sent by an agent that can only replace a refused prompt.
pub fn in_place_of_prompt(reason: &str) -> String {
    format!("Tell the user this, and do nothing else: {reason}")
}

pub fn take_text(input: &mut Value, key: &str) -> Option<String> {
    match input.get_mut(key)? {
        Value::String(text) => Some(std::mem::take(text)),
        _ => None,
    }
}

/// The server and the tool in a name of the form `mcp__SERVER__TOOL`.
pub fn split_mcp(name: &str) -> Option<(String, String)> {
    name.strip_prefix("mcp__")?.split_once("__").map(|(server, tool)| (server.into(), tool.into()))
}

/// Codex shows hooks no other characters in an MCP name, and one rule has to fit every agent.
pub fn as_codex_spells(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn within(cwd: &str, chosen: String) -> String {
    let absolute = chosen.starts_with(['/', '\\']) || chosen.get(1..2) == Some(":");
    if absolute || cwd.is_empty() { chosen } else { format!("{cwd}/{chosen}") }
}

/// Text with no scheme in it is taken whole, since some tools add `https://` themselves.
fn urls_in(text: &str) -> Vec<String> {
    let url = |word: &str| {
        let (before, _) = word.split_once("://")?;
        let start = before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        Some(word.get(start..)?.trim_end_matches(['.', ',', ';', ')', '>', '"', '\'', '`']).to_owned())
    };
    let urls: Vec<_> = text.split_whitespace().filter_map(url).collect();
    if urls.is_empty() { vec![text.into()] } else { urls }
}
