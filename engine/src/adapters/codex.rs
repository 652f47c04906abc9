//! Codex. It runs the tool after almost any malformed answer, so every reply here has one exact shape.

use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{split_mcp, take_text};
use super::{Adapter, BadEvent, Hook, Printed, Reply};
use crate::{Action, Agent, Call, Dialect, Stage};

pub struct Codex;

#[derive(Deserialize)]
struct Event {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    parent_tool_use_id: Option<String>,
    agent_id: Option<String>,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
}

#[derive(Default, Deserialize)]
struct Envelope {
    hook_event_name: String,
}

impl Adapter for Codex {
    fn read(&self, event: &[u8], windows: bool) -> Result<Hook, BadEvent> {
        let mut event: Event = serde_json::from_slice(event)?;
        let name = event.hook_event_name.take().ok_or(BadEvent::Missing("hook_event_name"))?;
        Ok(match name.as_str() {
            "SessionStart" => Hook::Start { run: event.session_id.unwrap_or_default() },
            "UserPromptSubmit" => {
                Hook::Prompt { run: event.session_id.unwrap_or_default(), text: event.prompt.unwrap_or_default() }
            }
            "PreToolUse" => Hook::Call(call(event, Stage::Tool, windows)?),
            "PermissionRequest" => Hook::Call(call(event, Stage::Permission, windows)?),
            "PostToolUse" => {
                Hook::Result { output: event.tool_response.take(), call: call(event, Stage::Tool, windows)? }
            }
            _ => {
                event.tool_name.get_or_insert(name);
                Hook::Call(call(event, Stage::Other, windows)?)
            }
        })
    }

    fn write(&self, event: &[u8], reply: &Reply, windows: bool) -> Printed {
        let name = || serde_json::from_slice::<Envelope>(event).unwrap_or_default().hook_event_name;
        let answer = match reply {
            Reply::Silence => return Printed::default(),
            Reply::Refuse(reason) => return refusal(name, reason, windows),
            Reply::Redact { output, message } => {
                let text = output.as_str().map_or_else(|| output.to_string(), str::to_owned);
                return refusal(name, &format!("{message}\n\n{text}"), windows);
            }
            Reply::Grant => json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}),
            Reply::Context(text) => json!({"hookEventName": "SessionStart", "additionalContext": text}),
            Reply::Rewrite { action, message } => match input_of(action) {
                // Only this event can change a call; elsewhere the unchanged call must not run.
                Some(input) if name() == "PreToolUse" => json!({
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "allow",
                    "updatedInput": input,
                    "additionalContext": message,
                }),
                _ => return refusal(name, message, windows),
            },
        };
        Printed::json(&json!({"hookSpecificOutput": answer}))
    }
}

/// Exit 2 survives noise from a shell's start-up file, but PowerShell turns it into exit 1, which runs the tool.
fn refusal(name: impl Fn() -> String, reason: &str, windows: bool) -> Printed {
    if !windows {
        return Printed::exit_2(reason);
    }
    let answer = match name().as_str() {
        "PermissionRequest" => json!({"hookSpecificOutput": {
            "hookEventName": "PermissionRequest",
            "decision": {"behavior": "deny", "message": reason},
        }}),
        _ => json!({"decision": "block", "reason": reason}),
    };
    Printed::json(&answer)
}

fn call(mut event: Event, stage: Stage, windows: bool) -> Result<Call, BadEvent> {
    let tool = event.tool_name.ok_or(BadEvent::Missing("tool_name"))?;
    let description = if tool == "Bash" { take_text(&mut event.tool_input, "description") } else { None };
    Ok(Call {
        agent: Agent::Codex,
        stage,
        run: event.session_id.unwrap_or_default(),
        id: event.tool_use_id,
        parent: event.parent_tool_use_id,
        subagent: event.agent_id,
        cwd: event.cwd.unwrap_or_default(),
        action: action(&tool, event.tool_input, windows)?,
        tool,
        description,
    })
}

fn action(tool: &str, mut input: Value, windows: bool) -> Result<Action, BadEvent> {
    let dialect = if windows { Dialect::Powershell } else { Dialect::Bash };
    let mut text = |key| take_text(&mut input, key);
    let no_command = BadEvent::Missing("tool_input.command");
    let known = match tool {
        "Bash" => Some(Action::Shell { command: text("command").ok_or(no_command)?, dialect }),
        "apply_patch" => Some(Action::Patch { text: text("command").ok_or(no_command)? }),
        "write_stdin" => text("chars").map(|command| Action::Shell { command, dialect }),
        "view_image" => text("path").map(|path| Action::Read { paths: vec![path] }),
        _ => None,
    };
    Ok(known.unwrap_or_else(|| match split_mcp(tool) {
        Some((server, tool)) => Action::Mcp { server, tool, arguments: input },
        None => Action::Other { arguments: input },
    }))
}

fn input_of(action: &Action) -> Option<Value> {
    match action {
        Action::Shell { command, .. } | Action::Patch { text: command } => Some(json!({"command": command})),
        Action::Mcp { arguments, .. } => Some(arguments.clone()),
        _ => None,
    }
}
