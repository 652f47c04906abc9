//! What may be kept of a call: masked, and without source code.

mod build;
mod excerpt;
mod source;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

pub(crate) use excerpt::mask_words;
use serde::{Deserialize, Serialize};

use crate::{
    Action, Agent, Call, Decision, Dialect, Effect, EffectKind, FactSheet, Match, Part, Reach, Stage, visible,
};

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
    /// More than the contents of files was left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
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

impl Record {
    /// The text of the part that decided the call, or all of it.
    pub fn risky_text(&self) -> &str {
        let span = self.parts.first().filter(|_| self.rule.is_some()).map(|part| part.span);
        span.and_then(|span| self.text.get(span.start..span.end)).filter(|it| !it.is_empty()).unwrap_or(&self.text)
    }

    /// What the call does, in plain words and on one line.
    pub fn headline(&self) -> String {
        let effect = self.parts.first().and_then(|part| part.effects.iter().min_by_key(|effect| routineness(effect)));
        let words = match (effect, self.form) {
            (Some(effect), _) if effect.target.is_empty() => effect.kind.words().into(),
            (Some(effect), _) => format!("{}: {}", effect.kind.words(), effect.target),
            (None, Form::Shell(_)) => format!("Runs {}", self.risky_text().trim()),
            (None, _) => format!("Calls {}", self.tool),
        };
        visible::line(&visible::shortened(&words, 120)).into_owned()
    }

    /// The call again, to be decided with `facts`. `None` if what was kept is not enough to tell.
    pub fn replayable(&self) -> Option<Call> {
        // These effects came from text that is masked or left out.
        let is_lost = |effect: &Effect| match effect.kind {
            EffectKind::ByleaveAccess => self.text.contains(crate::secrets::MASK),
            EffectKind::ByleaveBypass | EffectKind::SecretPlaceholder | EffectKind::NotUnderstood => self.abridged,
            _ => false,
        };
        if self.cut || self.read_scripts || self.parts.iter().flat_map(|part| &part.effects).any(is_lost) {
            return None;
        }
        let text = self.text.clone();
        let lines = || self.text.lines().map(Into::into).collect();
        let action = match self.form {
            Form::Shell(dialect) => Action::Shell { command: text, dialect },
            Form::Patch => Action::Patch { text },
            Form::Write => {
                let (path, content) = text.split_once('\n').unwrap_or((&text, ""));
                let edit = content.split_once(source::IN_PLACE_OF);
                let content = edit.map_or(content, |(new, _)| new).into();
                Action::Write { path: path.into(), content, replaces: edit.map(|(_, old)| old.into()) }
            }
            Form::Read => Action::Read { paths: lines() },
            Form::Fetch => Action::Fetch { urls: lines() },
            Form::Mcp => {
                let (server, tool) = self.tool.strip_prefix("mcp__")?.split_once("__")?;
                Action::Mcp { server: server.into(), tool: tool.into(), arguments: serde_json::from_str(&text).ok()? }
            }
            Form::Other => Action::Other { arguments: serde_json::from_str(&text).ok()? },
        };
        Some(Call {
            agent: self.agent,
            stage: self.stage,
            run: self.run.clone(),
            subagent: self.subagent.clone(),
            ..Call::new(&self.tool, action, &self.cwd)
        })
    }
}

/// Lower for the effects that a person should read first.
fn routineness(effect: &Effect) -> (u8, Reverse<Reach>) {
    use EffectKind::*;
    let kind = match effect.kind {
        FsRead | SecretUse | CodeInline | CodeUnread => 3,
        NetRequest | GitPush | FsWrite | FsDelete => 2,
        _ => u8::from(effect.reach <= Reach::Project),
    };
    (kind, Reverse(effect.reach))
}
