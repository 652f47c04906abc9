//! Each agent's hook dialect, read into one [`Hook`] and written from one [`Reply`].

mod codex;

use serde_json::Value;

use crate::{Action, Agent, Call};

/// Why a hook was started.
#[derive(Debug, PartialEq)]
pub enum Hook {
    Start { run: String },
    Prompt { run: String, text: String },
    /// A call to decide.
    Call(Call),
    /// A call has run. `output` is in the tool's own shape, and never leaves the device.
    Result { call: Call, output: Value },
    /// Another agent is running this agent's entry, and has an entry of its own or cannot be answered.
    Foreign { agent: Option<Agent> },
}

/// What the agent is told.
#[derive(Debug, PartialEq)]
pub enum Reply {
    /// No opinion, so the agent's own permissions still apply.
    Silence,
    /// Refuses a call or a prompt.
    Refuse(String),
    Rewrite { action: Action, message: String },
    /// Answers a permission request with yes.
    Grant,
    /// Text for the model at the start of a run.
    Context(String),
    /// Replaces a result. `output` has the shape that it came in.
    Redact { output: Value, message: String },
}

/// What the hook process prints, and how it exits.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

#[derive(Debug, thiserror::Error)]
pub enum BadEvent {
    #[error("the hook event is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the hook event has no `{0}`")]
    Missing(&'static str),
}

pub trait Adapter: Sync {
    fn read(&self, event: &[u8], windows: bool) -> Result<Hook, BadEvent>;
    /// `event` may be one that `read` refused; a refusal must still hold then.
    fn write(&self, event: &[u8], reply: &Reply, windows: bool) -> Printed;
}

pub fn adapter(agent: Agent) -> Option<&'static dyn Adapter> {
    (agent == Agent::Codex).then_some(&codex::Codex)
}
