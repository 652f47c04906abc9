//! OpenCode, through Byleave's plugin, which sends a callback's two arguments as `input` and `output`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{self, Kind, PLATFORM_SHELL, ToolUse};
use super::{Adapter, BadEvent, Hook, Printed, Reply};
use crate::{Agent, Stage};

pub struct Opencode;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    name: Option<String>,
    /// The session at the top of a subagent's tree.
    run: Option<String>,
    directory: Option<String>,
    mcp_servers: Option<Vec<String>>,
    prompt: Option<String>,
    input: Input,
    output: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    tool: Option<String>,
    #[serde(rename = "sessionID")]
    session: Option<String>,
    #[serde(rename = "callID")]
    call: Option<String>,
    /// Here only after the tool. Before it, they are in the output, where a plugin may change them.
    args: Option<Value>,
}

fn kind(tool: &str) -> Option<Kind> {
    Some(match tool {
        "bash" => PLATFORM_SHELL,
        "write" => Kind::Write { path: "filePath", content: "content" },
        "edit" => Kind::Edit { path: "filePath", old: "oldString", new: "newString" },
        "apply_patch" => Kind::Patch { text: "patchText" },
        "read" | "grep" => Kind::Read { paths: &["filePath", "path"] },
        "webfetch" => Kind::Fetch { urls: "url" },
        "task" => Kind::Subagent,
        _ => return None,
    })
}

/// An MCP tool is `SERVER_TOOL`. A server that the settings do not name is taken to end at the first underscore.
fn split_mcp(name: &str, servers: &[String]) -> Option<(String, String)> {
    let name = tools::as_codex_spells(name);
    let tool_of = |server: &String| name.strip_prefix(&tools::as_codex_spells(server))?.strip_prefix('_');
    let known = servers.iter().filter_map(|server| Some((server.as_str(), tool_of(server)?)));
    let (server, tool) = known.max_by_key(|(server, _)| server.len()).or_else(|| name.split_once('_'))?;
    Some((server.into(), tool.into()))
}

impl Event {
    fn tool_use(mut self) -> ToolUse {
        let Input { tool: name, session, call: id, args } = self.input;
        let kind = name.as_deref().and_then(kind);
        let servers = self.mcp_servers.unwrap_or_default();
        ToolUse {
            subagent: session.clone().filter(|session| self.run.as_ref().is_some_and(|run| run != session)),
            run: self.run.or(session),
            id,
            cwd: self.directory,
            mcp: name.as_deref().filter(|_| kind.is_none()).and_then(|name| split_mcp(name, &servers)),
            name,
            kind,
            input: args.or_else(|| self.output.get_mut("args").map(Value::take)).unwrap_or_default(),
        }
    }
}

impl Adapter for Opencode {
    fn read(&self, event: &[u8], windows: bool) -> Result<Hook, BadEvent> {
        let mut event: Event = serde_json::from_slice(event)?;
        let run = event.run.clone().unwrap_or_default();
        let call = |event: Event, stage| event.tool_use().into_call(Agent::Opencode, stage, windows);
        Ok(match event.name.take().as_deref() {
            Some("session.created") => Hook::Start { run },
            Some("chat.message") => Hook::Prompt { run, text: event.prompt.unwrap_or_default() },
            None | Some("tool.execute.after") if event.input.args.is_some() => {
                Hook::Result { output: event.output.take(), call: call(event, Stage::Tool)? }
            }
            None | Some("tool.execute.before") => Hook::Call(call(event, Stage::Tool)?),
            Some(name) => {
                event.input.tool.get_or_insert_with(|| name.into());
                Hook::Call(call(event, Stage::Other)?)
            }
        })
    }

    fn write(&self, event: &[u8], reply: &Reply, _: bool) -> Printed {
        let event = || serde_json::from_slice::<Event>(event).unwrap_or_default();
        Printed::json(&match reply {
            Reply::Silence | Reply::Grant => return Printed::default(),
            // A prompt that is stopped shows only as an unexplained error.
            Reply::Refuse(reason) if event().prompt.is_some() => json!({"prompt": tools::in_place_of_prompt(reason)}),
            Reply::Refuse(reason) => return Printed::exit_2(reason),
            Reply::Context(text) => json!({"context": text}),
            Reply::Redact { output, message } => json!({"result": with_note(output.clone(), message)}),
            Reply::Rewrite { action, message } => {
                let tool = event().tool_use();
                match tools::rewritten(tool.kind, tool.input, action) {
                    Some(input) => json!({"args": input}),
                    None => return Printed::exit_2(message),
                }
            }
        })
    }
}

/// The model reads `output`, or for an MCP tool `content`.
fn with_note(mut result: Value, note: &str) -> Value {
    if let Some(Value::String(text)) = result.get_mut("output") {
        *text = format!("{text}\n\n{note}");
    } else if let Some(Value::Array(parts)) = result.get_mut("content") {
        parts.push(json!({"type": "text", "text": note}));
    }
    result
}
