//! Labelled commands, and the one check of them against the default policy. The commands are data, and never run.
//!
//! A `.jsonl` file has a `command` and an `expect` on each line. In a `.txt` file a line is `EXPECTED COMMAND`, where
//! `⏎` is a newline, or a fact for the lines after it: `file PATH TEXT`, `link PATH TARGET` or `branch NAME`.

use std::path::Path;

use byleave_engine::policy::{Policy, example_call};
use byleave_engine::{Call, Caller, FactSheet, Question, Verdict};

const PROJECT: &str = FactSheet::EXAMPLE_PROJECT;

pub struct Case {
    pub call: Call,
    pub text: String,
    /// A decision's name, or `stop` or `pass`.
    pub expect: String,
    pub facts: FactSheet,
}

impl Case {
    pub fn should_stop(&self) -> bool {
        !matches!(self.expect.as_str(), "allow" | "pass")
    }

    pub fn decide(&self, policy: &Policy) -> Verdict {
        policy.decide(&self.call, &self.facts, &Caller::default(), 0)
    }

    /// What went wrong, if anything did.
    pub fn fault(&self, policy: &Policy) -> Option<String> {
        let verdict = self.decide(policy);
        let is_right = match self.expect.as_str() {
            "stop" | "pass" => verdict.decision.stops() == self.should_stop(),
            name => verdict.decision.name() == name,
        };
        let rule = verdict.rule().map_or_default(|rule| format!(" ({rule})"));
        let text = self.text.replace('\n', "⏎");
        (!is_right).then(|| format!("want {}, got {}{rule}: {text}", self.expect, verdict.decision.name()))
    }
}

pub fn read(path: &Path) -> Vec<Case> {
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut facts = FactSheet::example();
    let mut cases = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        if line.starts_with('{') {
            let case: serde_json::Value = serde_json::from_str(line).expect("a line of JSON");
            let field = |name: &str| case[name].as_str().expect("`command` and `expect`").to_owned();
            let text = field("command");
            cases.push(Case { call: Call::shell(&text, PROJECT), text, expect: field("expect"), facts: facts.clone() });
            continue;
        }
        let (kind, text) = line.split_once(' ').expect("a word and then a command");
        let text = text.replace('⏎', "\n");
        let mut learn = |question| {
            let (path, answer) = text.split_once(' ').expect("a path and then the fact");
            let path = if path.starts_with('/') { path.into() } else { format!("{PROJECT}/{path}") };
            facts.learn(question, &path, answer);
        };
        match kind {
            "file" => learn(Question::Text),
            "link" => learn(Question::RealPath),
            "branch" => facts.machine.branch = Some(text),
            _ => {
                let is_shell = !text.starts_with("*** Begin Patch") && !text.starts_with("mcp__");
                let call = if is_shell { Call::shell(&text, PROJECT) } else { example_call(&text) };
                cases.push(Case { call, text, expect: kind.into(), facts: facts.clone() });
            }
        }
    }
    cases
}
