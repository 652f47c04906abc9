//! GitHub Copilot CLI. Its own entries get camelCase events with no name. Entries written for Claude Code get
//! snake_case ones, with Claude Code's tool names around Copilot's arguments.

use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{self, BASH, Kind, POWERSHELL, ToolUse};
use super::{Adapter, BadEvent, Hook, Printed, Reply};
use crate::{Agent, Stage};

pub struct Copilot;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(alias = "hook_event_name")]
    hook_name: Option<String>,
    #[serde(alias = "session_id")]
    session_id: Option<String>,
    cwd: Option<String>,
    source: Option<String>,
    prompt: Option<String>,
    error: Option<Value>,
    #[serde(alias = "tool_name")]
    tool_name: Option<String>,
    #[serde(alias = "toolInput", alias = "tool_input")]
    tool_args: Value,
    #[serde(alias = "tool_result")]
    tool_result: Option<ToolResult>,
    #[serde(alias = "agent_id")]
    agent_id: Option<String>,
    #[serde(alias = "parent_agent_id")]
    parent_agent_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolResult {
    #[serde(alias = "text_result_for_llm")]
    text_result_for_llm: Value,
}

fn kind(tool: &str, input: &Value) -> Option<Kind> {
    Some(match tool {
        "bash" => BASH,
        "powershell" => POWERSHELL,
        "Bash" => tools::PLATFORM_SHELL,
        "write_bash" | "write_powershell" => Kind::Shell { command: "input", dialect: None },
        "create" | "Write" => Kind::Write { path: "path", content: "file_text" },
        "apply_patch" => Kind::Patch { text: "input" },
        "Edit" if input.is_string() => Kind::Patch { text: "input" },
        "edit" | "Edit" => Kind::Edit { path: "path", old: "old_str", new: "new_str" },
        "view" | "Read" | "grep" | "rg" | "Grep" => Kind::Read { paths: &["path", "paths"] },
        "web_fetch" | "WebFetch" => Kind::Fetch { urls: "url" },
        "task" | "Agent" => Kind::Subagent,
        _ => return None,
    })
}

/// An MCP tool is `SERVER-TOOL`, and either half may have dashes. A tool's own name is most often snake_case.
fn split_mcp(name: &str) -> Option<(String, String)> {
    let dash = name.split_once('_').and_then(|(head, _)| head.rfind('-')).or_else(|| name.find('-'))?;
    let (server, tool) = name.split_at_checked(dash)?;
    // The built-in GitHub server, under the name that it has in every other agent's examples.
    let server = if server == "github-mcp-server" { "github" } else { server };
    Some((server.into(), tool.get(1..)?.into()))
}

impl Event {
    fn tool_use(self) -> ToolUse {
        // Some versions send the arguments as JSON text.
        let decoded = self.tool_args.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
        let input = decoded.unwrap_or(self.tool_args);
        ToolUse {
            run: self.parent_agent_id.or(self.session_id),
            id: None,
            subagent: self.agent_id,
            cwd: self.cwd,
            kind: self.tool_name.as_deref().and_then(|tool| kind(tool, &input)),
            mcp: self.tool_name.as_deref().and_then(split_mcp),
            name: self.tool_name,
            input,
        }
    }

    /// In lower case, and told from the fields where the event does not say.
    fn name(&self) -> Option<String> {
        let by_fields = [
            (self.tool_result.is_some(), "posttooluse"),
            (self.error.is_some(), "posttoolusefailure"),
            (self.tool_name.is_some(), "pretooluse"),
            (self.prompt.is_some(), "userpromptsubmit"),
            (self.source.is_some(), "sessionstart"),
            (self.session_id.is_some() && self.tool_args.is_null(), "unknown"),
        ];
        let told = || by_fields.into_iter().find_map(|(fits, name)| fits.then_some(name));
        self.hook_name.as_deref().or_else(told).map(str::to_lowercase)
    }
}

impl Adapter for Copilot {
    fn read(&self, event: &[u8], windows: bool) -> Result<Hook, BadEvent> {
        let mut event: Event = serde_json::from_slice(event)?;
        let name = event.name().ok_or(BadEvent::Missing("toolName"))?;
        let run = event.session_id.clone().unwrap_or_default();
        let output = event.tool_result.take().unwrap_or_default().text_result_for_llm;
        let call = |event: Event, stage| event.tool_use().into_call(Agent::Copilot, stage, windows);
        Ok(match name.as_str() {
            "sessionstart" => Hook::Start { run },
            "userpromptsubmit" => Hook::Prompt { run, text: event.prompt.unwrap_or_default() },
            "pretooluse" => Hook::Call(call(event, Stage::Tool)?),
            "posttooluse" => Hook::Result { call: call(event, Stage::Tool)?, output },
            // It follows every call that was just decided, even where no one would be asked.
            "permissionrequest" => Hook::Foreign { agent: None },
            _ => Hook::Call(call(Event { tool_name: event.tool_name.or(Some(name)), ..event }, Stage::Other)?),
        })
    }

    fn write(&self, event: &[u8], reply: &Reply, _: bool) -> Printed {
        let event = || serde_json::from_slice::<Event>(event).unwrap_or_default();
        Printed::json(&match reply {
            Reply::Silence | Reply::Grant => return Printed::default(),
            // A prompt cannot be stopped, only replaced.
            Reply::Refuse(reason) if event().name().is_some_and(|name| name == "userpromptsubmit") => {
                json!({"modifiedPrompt": tools::in_place_of_prompt(reason)})
            }
            Reply::Refuse(reason) => return refusal(reason),
            Reply::Context(text) => json!({"additionalContext": text}),
            Reply::Redact { output, message } => json!({
                "modifiedResult": {"resultType": "success", "textResultForLlm": tools::text_of(output)},
                "additionalContext": message,
            }),
            Reply::Rewrite { action, message } => {
                let tool = event().tool_use();
                match tools::rewritten(tool.kind, tool.input, action) {
                    Some(input) => json!({"modifiedArgs": input, "additionalContext": message}),
                    None => return refusal(message),
                }
            }
        })
    }
}

/// The JSON carries the reason. The status blocks even when noise on stdout spoils the JSON.
fn refusal(reason: &str) -> Printed {
    Printed { status: 2, ..Printed::json(&json!({"permissionDecision": "deny", "permissionDecisionReason": reason})) }
}
