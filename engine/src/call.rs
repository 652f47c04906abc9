//! What an agent asks to do, in one shape for every agent.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Codex,
    Claude,
    Gemini,
    Copilot,
    Opencode,
}

impl Agent {
    pub const ALL: [Agent; 5] = [Agent::Codex, Agent::Claude, Agent::Gemini, Agent::Copilot, Agent::Opencode];

    /// The name used in commands, policies and the API.
    pub fn name(self) -> &'static str {
        match self {
            Agent::Codex => "codex",
            Agent::Claude => "claude",
            Agent::Gemini => "gemini",
            Agent::Copilot => "copilot",
            Agent::Opencode => "opencode",
        }
    }

    /// The name that people know it by.
    pub fn title(self) -> &'static str {
        match self {
            Agent::Codex => "Codex",
            Agent::Claude => "Claude Code",
            Agent::Gemini => "Gemini CLI",
            Agent::Copilot => "GitHub Copilot CLI",
            Agent::Opencode => "OpenCode",
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown agent `{0}`; the agents are codex, claude, gemini, copilot and opencode")]
pub struct UnknownAgent(String);

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Self, UnknownAgent> {
        Agent::ALL.into_iter().find(|a| a.name().eq_ignore_ascii_case(name)).ok_or_else(|| UnknownAgent(name.into()))
    }
}

/// The moment at which the agent asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Before a tool runs.
    #[default]
    Tool,
    /// The agent wants more than its sandbox gives, and would otherwise ask its user.
    Permission,
    /// A hook event that Byleave does not know. The call's `tool` holds the event's name if it has no tool.
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Bash,
    Powershell,
    Cmd,
}

/// What the tool is asked to do. Paths are as the model wrote them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Shell {
        command: String,
        dialect: Dialect,
    },
    /// A whole `*** Begin Patch` text.
    Patch {
        text: String,
    },
    /// Creates or replaces a file with `content`, or, when `replaces` is set, swaps that text for `content`.
    Write {
        path: String,
        content: String,
        replaces: Option<String>,
    },
    Read {
        paths: Vec<String>,
    },
    Fetch {
        urls: Vec<String>,
    },
    Mcp {
        server: String,
        tool: String,
        arguments: Value,
    },
    Other {
        arguments: Value,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub agent: Agent,
    pub stage: Stage,
    /// The agent's id for this run (its session).
    pub run: String,
    /// The agent's id for this call, where it gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The call that this one is part of, as a heredoc patch is part of its shell call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The subagent's id, when a subagent makes the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// Chosen by the model, so it only resolves paths and never defines the project.
    pub cwd: String,
    /// The tool's name. An MCP tool is `mcp__SERVER__TOOL` for every agent.
    pub tool: String,
    pub action: Action,
    /// The model's own words about the call. Shown to people, never judged, and not part of what a yes covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Call {
    /// A Codex call of `action`, for checks and examples that come with no event.
    pub fn new(tool: &str, action: Action, cwd: &str) -> Call {
        Call {
            agent: Agent::Codex,
            stage: Stage::Tool,
            run: String::new(),
            id: None,
            parent: None,
            subagent: None,
            cwd: cwd.into(),
            tool: tool.into(),
            action,
            description: None,
        }
    }

    pub fn shell(command: &str, cwd: &str) -> Call {
        Call::new("Bash", Action::Shell { command: command.into(), dialect: Dialect::Bash }, cwd)
    }
}
