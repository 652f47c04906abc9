//! Where each agent keeps its hooks, and what can switch them off. A new agent is one more [`Target`].

mod claude;
mod codex;
mod conversation;
mod copilot;
mod gemini;
mod opencode;
mod switch;

use std::path::{Path, PathBuf};

use anyhow::Result;
use byleave_engine::Agent;
use serde_json::Value;

pub use self::switch::Switch;
use crate::edit::{Piece, WholeFile};
use crate::entry::Shim;
use crate::site::{Fault, Site};

pub trait Target {
    /// The agent's settings folder, as its own environment variables choose it.
    fn folder(&self, user: &Path) -> PathBuf;

    /// What one user's install writes, in order.
    fn pieces(&self, site: &Site) -> Result<Vec<Piece>>;

    /// What a managed roll-out writes into the system-wide settings.
    fn managed_pieces(&self, shim: &Shim, choices: Choices) -> Vec<Piece>;

    /// Those of `pieces` that a user still needs under a managed roll-out.
    fn pieces_beside_managed(&self, _: &Site) -> Vec<Piece> {
        Vec::new()
    }

    /// The settings that would stop the hook. `project` lists the folders whose settings the agent reads.
    fn switches(&self, site: &Site, project: &[PathBuf]) -> Vec<Switch>;

    /// An event that the shim answers with silence, and records nowhere.
    fn idle_event(&self) -> &'static str {
        r#"{"hook_event_name":"UserPromptSubmit","prompt":""}"#
    }

    /// What the agent itself finds wrong, if it has a way to tell.
    fn ask(&self, _: &Site, _project: &Path) -> Option<Asked> {
        None
    }
}

pub struct Asked {
    /// An error means that the agent could not be asked.
    pub faults: Result<Vec<Fault>>,
    /// What having no faults shows.
    pub proves: &'static str,
}

/// What an admin chooses in a managed roll-out. The default accepts whatever was chosen before.
#[derive(Clone, Copy, Default)]
pub struct Choices {
    /// Whether Codex may give a command a terminal, and so type into it unseen.
    pub codex_tty: Option<bool>,
}

pub fn target(agent: Agent) -> &'static dyn Target {
    match agent {
        Agent::Codex => &codex::Codex,
        Agent::Claude => &claude::Claude,
        Agent::Gemini => &gemini::Gemini,
        Agent::Copilot => &copilot::Copilot,
        Agent::Opencode => &opencode::Opencode,
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok().map(|path| path.components().collect())
}

fn json_file(path: PathBuf, content: &Value, summary: String) -> Piece {
    Piece::new(path, WholeFile { text: format!("{content:#}\n"), summary })
}
