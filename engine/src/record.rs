//! What may be kept of a call: masked, and without source code.

use serde::{Deserialize, Serialize};

use crate::{Agent, Decision, Dialect, FactSheet, Match, Part, Stage};

/// The only form in which a call is stored, spooled or mailed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub agent: Agent,
    pub stage: Stage,
    pub run: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    pub cwd: String,
    pub tool: String,
    pub form: Form,
    /// The command, or for other tools what they were given. File contents are kept only for a stopped call.
    pub text: String,
    /// Contents were left out or the text was cut, so `text` is not the whole call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abridged: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<WrittenFile>,
    /// The facts that the verdict used, less the text of scripts.
    pub facts: FactSheet,
    /// The verdict read a script, whose text is not kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_scripts: bool,
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Decision>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matches: Vec<Match>,
    /// The parts that have an effect or a match, the winner's first. `matches` index these; spans index `text`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
}

/// Which kind of action a record's text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Shell(Dialect),
    Patch,
    Write,
    Read,
    Fetch,
    Mcp,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenFile {
    pub path: String,
    pub bytes: usize,
    pub sha256: String,
}
