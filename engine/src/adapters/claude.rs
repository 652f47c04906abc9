//! Claude Code. Its explicit allow skips the user's own prompt, so a rewrite carries no decision.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::tools::{self, BASH, Kind, POWERSHELL, ToolUse};
use super::{Adapter, BadEvent, Hook, Printed, Reply};
use crate::{Agent, Stage};

pub struct Claude;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    agent_id: Option<String>,
    tool_input: Value,
    tool_response: Value,
    transcript_path: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,
    cursor_version: Option<IgnoredAny>,
}

fn kind(tool: &str) -> Option<Kind> {
    Some(match tool {
        "Bash" => BASH,
        "PowerShell" => POWERSHELL,
        "Write" => Kind::Write { path: "file_path", content: "content" },
        "Edit" | "MultiEdit" => Kind::Edit { path: "file_path", old: "old_string", new: "new_string" },
        "NotebookEdit" => Kind::Edit { path: "notebook_path", old: "cell_id", new: "new_source" },
        "Read" | "Grep" => Kind::Read { paths: &["file_path", "path"] },
        "WebFetch" => Kind::Fetch { urls: "url" },
        "Agent" => Kind::Subagent,
        _ => return None,
    })
}

impl Event {
    fn kind(&self) -> Option<Kind> {
        match self.tool_name.as_deref()? {
            // It watches either a command or a socket.
            "Monitor" => self.tool_input.get("command").and(Some(BASH)),
            tool => kind(tool),
        }
    }

    fn tool_use(self) -> ToolUse {
        ToolUse {
            kind: self.kind(),
            mcp: self.tool_name.as_deref().and_then(tools::split_mcp),
            run: self.session_id,
            id: self.tool_use_id,
            subagent: self.agent_id,
            cwd: self.cwd,
            name: self.tool_name,
            input: self.tool_input,
        }
    }
}

impl Adapter for Claude {
    fn read(&self, event: &[u8], windows: bool) -> Result<Hook, BadEvent> {
        let mut event: Event = serde_json::from_slice(event)?;
        // Cursor and Copilot CLI run Claude Code's entries too, each with an event of its own making.
        if event.cursor_version.is_some() {
            return Ok(Hook::Foreign { agent: None });
        }
        if event.timestamp.is_some() && event.transcript_path.is_none() && event.tool_use_id.is_none() {
            return Ok(Hook::Foreign { agent: Some(Agent::Copilot) });
        }
        let name = event.hook_event_name.take().ok_or(BadEvent::Missing("hook_event_name"))?;
        let (run, output) = (event.session_id.clone().unwrap_or_default(), event.tool_response.take());
        let call = |event: Event, stage| event.tool_use().into_call(Agent::Claude, stage, windows);
        Ok(match name.as_str() {
            "SessionStart" => Hook::Start { run },
            "UserPromptSubmit" => Hook::Prompt { run, text: event.prompt.unwrap_or_default() },
            "PreToolUse" => Hook::Call(call(event, Stage::Tool)?),
            "PermissionRequest" => Hook::Call(call(event, Stage::Permission)?),
            "PostToolUse" => Hook::Result { call: call(event, Stage::Tool)?, output },
            _ => Hook::Call(call(Event { tool_name: event.tool_name.or(Some(name)), ..event }, Stage::Other)?),
        })
    }

    fn write(&self, event: &[u8], reply: &Reply, windows: bool) -> Printed {
        let event = || serde_json::from_slice::<Event>(event).unwrap_or_default();
        let name = || event().hook_event_name.unwrap_or_else(|| "PreToolUse".into());
        let answer = match reply {
            Reply::Silence => return Printed::default(),
            Reply::Refuse(reason) => return refusal(&name(), reason, windows),
            Reply::Grant => json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}),
            Reply::Context(text) => json!({"hookEventName": "SessionStart", "additionalContext": text}),
            Reply::Redact { output, message } => {
                json!({"hookEventName": "PostToolUse", "updatedToolOutput": output, "additionalContext": message})
            }
            Reply::Rewrite { action, message } => {
                let (name, tool) = (name(), event().tool_use());
                match tools::rewritten(tool.kind, tool.input, action).filter(|_| name == "PreToolUse") {
                    Some(input) => json!({"hookEventName": name, "updatedInput": input, "additionalContext": message}),
                    None => return refusal(&name, message, windows),
                }
            }
        };
        Printed::json(&json!({"hookSpecificOutput": answer}))
    }
}

/// Exit 2 survives noise on stdout, but PowerShell turns it into exit 1, and a permission request wants JSON.
fn refusal(name: &str, reason: &str, windows: bool) -> Printed {
    Printed::json(&match name {
        "PermissionRequest" => {
            json!({"hookSpecificOutput": {"hookEventName": name, "decision": {"behavior": "deny", "message": reason}}})
        }
        _ if !windows => return Printed::exit_2(reason),
        "PreToolUse" => json!({"hookSpecificOutput": {
            "hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason,
        }}),
        _ => json!({"decision": "block", "reason": reason}),
    })
}
