//! What the engine may know about the machine. The shim answers from disk; the server, from the shim's answers.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The most text that one fact may hold. A longer file is unknown.
pub const MAX_FACT_BYTES: usize = 256 * 1024;

/// Facts that every call carries. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub home: Option<String>,
    /// The repository around the hook's own directory, else that directory. Never a home or above.
    pub project: Option<String>,
    pub branch: Option<String>,
    /// The project's `origin` as `host/owner/name`, without credentials.
    pub repository: Option<String>,
    pub windows: bool,
    /// Byleave's own folders beyond `~/.byleave`: a managed shim's, or a local server's data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_folders: Vec<String>,
    /// Agents' settings folders that a variable such as `CODEX_HOME` has moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agent_folders: Vec<(crate::Agent, String)>,
}

/// A question about one absolute path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// The branch checked out in the repository around this directory.
    Branch,
    /// Where the path leads once symlinks are followed. No answer when that is the path itself.
    RealPath,
    /// The file's text, up to [`MAX_FACT_BYTES`]. Never asked of a credential file.
    Text,
}

pub trait Facts {
    fn machine(&self) -> &Machine;
    /// `None` means unknown.
    fn ask(&self, question: Question, path: &str) -> Option<String>;
}

/// Facts written down, so that they can travel with a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FactSheet {
    pub machine: Machine,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<Question, BTreeMap<String, String>>,
}

impl FactSheet {
    pub const EXAMPLE_PROJECT: &str = "/home/dev/project";

    /// The machine on which rule examples and the console's trials run.
    pub fn example() -> FactSheet {
        let machine = Machine {
            home: Some("/home/dev".into()),
            project: Some(Self::EXAMPLE_PROJECT.into()),
            ..Machine::default()
        };
        FactSheet { machine, answers: BTreeMap::new() }
    }

    pub fn learn(&mut self, question: Question, path: &str, answer: &str) {
        self.answers.entry(question).or_default().insert(path.into(), answer.into());
    }
}

impl Facts for FactSheet {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn ask(&self, question: Question, path: &str) -> Option<String> {
        self.answers.get(&question)?.get(path).cloned()
    }
}

/// Passes questions on, and writes the answers down.
pub struct Recorder<'a> {
    source: &'a dyn Facts,
    sheet: RefCell<FactSheet>,
}

impl<'a> Recorder<'a> {
    pub fn new(source: &'a dyn Facts) -> Self {
        let sheet = FactSheet { machine: source.machine().clone(), answers: BTreeMap::new() };
        Recorder { source, sheet: RefCell::new(sheet) }
    }

    pub fn into_sheet(self) -> FactSheet {
        self.sheet.into_inner()
    }
}

impl Facts for Recorder<'_> {
    fn machine(&self) -> &Machine {
        self.source.machine()
    }

    fn ask(&self, question: Question, path: &str) -> Option<String> {
        if let Some(known) = self.sheet.borrow().ask(question, path) {
            return Some(known);
        }
        let answer = self.source.ask(question, path)?;
        self.sheet.borrow_mut().learn(question, path, &answer);
        Some(answer)
    }
}
