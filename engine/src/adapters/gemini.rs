//! Gemini CLI. It has no way to replace a result, but a refusal after the tool is read in the result's place.

use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{self, Kind, PLATFORM_SHELL, ToolUse};
use super::{Adapter, BadEvent, Hook, Printed, Reply};
use crate::{Agent, Stage};

pub struct Gemini;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    tool_response: Value,
    mcp_context: Option<Mcp>,
}

#[derive(Deserialize)]
struct Mcp {
    server_name: String,
    tool_name: String,
}

fn kind(tool: &str) -> Option<Kind> {
    Some(match tool {
        "run_shell_command" => PLATFORM_SHELL,
        "write_file" => Kind::Write { path: "file_path", content: "content" },
        "replace" => Kind::Edit { path: "file_path", old: "old_string", new: "new_string" },
        "read_file" | "read_many_files" | "grep_search" => Kind::Read { paths: &["file_path", "include", "dir_path"] },
        "web_fetch" => Kind::Fetch { urls: "prompt" },
        "invoke_agent" => Kind::Subagent,
        _ => return None,
    })
}

impl Event {
    fn tool_use(self) -> ToolUse {
        let kind = self.tool_name.as_deref().and_then(kind);
        let mcp = self.mcp_context.map(|mcp| (mcp.server_name, mcp.tool_name));
        let (run, cwd, name, input) = (self.session_id, self.cwd, self.tool_name, self.tool_input);
        ToolUse { run, cwd, name, kind, mcp, input, ..ToolUse::default() }
    }
}

impl Adapter for Gemini {
    fn read(&self, event: &[u8], windows: bool) -> Result<Hook, BadEvent> {
        let mut event: Event = serde_json::from_slice(event)?;
        let name = event.hook_event_name.take().ok_or(BadEvent::Missing("hook_event_name"))?;
        let run = event.session_id.clone().unwrap_or_default();
        let output = event.tool_response.get_mut("llmContent").map_or_default(Value::take);
        let call = |event: Event, stage| event.tool_use().into_call(Agent::Gemini, stage, windows);
        Ok(match name.as_str() {
            "SessionStart" => Hook::Start { run },
            "BeforeAgent" => Hook::Prompt { run, text: event.prompt.unwrap_or_default() },
            "BeforeTool" => Hook::Call(call(event, Stage::Tool)?),
            "AfterTool" => Hook::Result { call: call(event, Stage::Tool)?, output },
            _ => Hook::Call(call(Event { tool_name: event.tool_name.or(Some(name)), ..event }, Stage::Other)?),
        })
    }

    fn write(&self, event: &[u8], reply: &Reply, windows: bool) -> Printed {
        let answer = match reply {
            Reply::Silence | Reply::Grant => return Printed::default(),
            Reply::Refuse(reason) => return refusal(reason, windows),
            Reply::Redact { output, message } => {
                return refusal(&format!("{message}\n\n{}", tools::text_of(output)), windows);
            }
            Reply::Context(text) => json!({"hookEventName": "SessionStart", "additionalContext": text}),
            Reply::Rewrite { action, message } => {
                let tool = serde_json::from_slice::<Event>(event).unwrap_or_default().tool_use();
                match tools::rewritten(tool.kind, tool.input, action) {
                    Some(input) => json!({"hookEventName": "BeforeTool", "tool_input": input}),
                    None => return refusal(message, windows),
                }
            }
        };
        Printed::json(&json!({"hookSpecificOutput": answer}))
    }
}

/// Exit 2 survives noise from a shell's start-up file, but PowerShell turns it into exit 1, which runs the tool.
fn refusal(reason: &str, windows: bool) -> Printed {
    if windows { Printed::json(&json!({"decision": "deny", "reason": reason})) } else { Printed::exit_2(reason) }
}
