//! Each agent's hook dialect, read into one [`Hook`] and written from one [`Reply`].

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;
#[cfg(test)]
mod tests;
mod tools;

use serde_json::Value;

use crate::{Action, Agent, Call};

/// Why a hook was started.
#[derive(Debug, PartialEq)]
pub enum Hook {
    Start {
        run: String,
    },
    Prompt {
        run: String,
        text: String,
    },
    /// A call to decide.
    Call(Call),
    /// A call has run. `output` is in the tool's own shape, and never leaves the device.
    Result {
        call: Call,
        output: Value,
    },
    /// `agent` is running another agent's entry, and its own adapter must answer unless it has an entry of its own.
    /// With no `agent`, there is nothing to decide, or nothing that could be answered safely.
    Foreign {
        agent: Option<Agent>,
    },
}

/// What the agent is told.
#[derive(Debug, PartialEq)]
pub enum Reply {
    /// No opinion, so the agent's own permissions still apply.
    Silence,
    /// Refuses a call or a prompt.
    Refuse(String),
    Rewrite {
        action: Action,
        message: String,
    },
    /// Answers a permission request with yes.
    Grant,
    /// Text for the model at the start of a run.
    Context(String),
    /// Replaces a result. `output` has the shape that it came in.
    Redact {
        output: Value,
        message: String,
    },
}

/// What the hook process prints, and how it exits.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl Printed {
    fn json(answer: &Value) -> Printed {
        Printed { stdout: answer.to_string(), ..Printed::default() }
    }

    fn exit_2(reason: &str) -> Printed {
        Printed { stderr: reason.into(), status: 2, ..Printed::default() }
    }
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

pub fn adapter(agent: Agent) -> &'static dyn Adapter {
    match agent {
        Agent::Codex => &codex::Codex,
        Agent::Claude => &claude::Claude,
        Agent::Gemini => &gemini::Gemini,
        Agent::Copilot => &copilot::Copilot,
        Agent::Opencode => &opencode::Opencode,
    }
}

/// Agents written in JavaScript cut text in the middle of an emoji, and JSON with half of one cannot be read.
pub fn mend_surrogates(event: &mut [u8]) {
    let half = |event: &[u8], at: usize| match event.get(at..at + 4)? {
        [b'\\', b'u', b'd' | b'D', digit] => {
            (*digit as char).to_digit(16).filter(|digit| *digit >= 8).map(|digit| digit < 12)
        }
        _ => None,
    };
    let mut at = 0;
    while let Some(found) = event.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (half(event, at), half(event, at + 6)) {
            (Some(true), Some(false)) => at += 10,
            (Some(_), _) => event.iter_mut().skip(at + 2).zip(b"fffd").for_each(|(byte, digit)| *byte = *digit),
            (None, _) => {}
        }
        at += 2;
    }
}
