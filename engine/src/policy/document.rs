//! The top level of a policy document.

use std::collections::HashSet;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::index::Index;
use super::reader::{self, Section, named, unknown};
use super::{Policy, Rule, guards, pattern, rule, terms};
use crate::Decision;
use crate::secrets::Masker;

pub const MAX_POLICY_BYTES: usize = 1024 * 1024;
pub(super) const MAX_RULES: usize = 2000;
const MAX_REGEXES: usize = 1000;
const MAX_SECRET_PATTERNS: usize = 32;
const MAX_CONTEXT_BYTES: usize = 8000;
const DEFAULT_WAIT_MS: u64 = 25_000;

/// What a device does while the server cannot be reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Offline {
    Allow,
    #[default]
    Policy,
    Deny,
}

impl Offline {
    /// From the loosest to the strictest.
    pub const ALL: [Offline; 3] = [Offline::Allow, Offline::Policy, Offline::Deny];

    pub fn name(self) -> &'static str {
        match self {
            Offline::Allow => "allow",
            Offline::Policy => "policy",
            Offline::Deny => "deny",
        }
    }
}

/// What a device does with text that never leaves it.
#[derive(Clone, Debug)]
pub struct Redaction {
    pub output: bool,
    pub refuse_prompts: bool,
    pub masker: Masker,
}

impl Default for Redaction {
    fn default() -> Self {
        Redaction { output: true, refuse_prompts: false, masker: Masker::default() }
    }
}

impl Redaction {
    /// The `[redaction]` table alone, of a policy that the server has accepted.
    pub fn read(policy: &str) -> Redaction {
        if !policy.contains("redaction") {
            return Redaction::default();
        }
        reader::read(policy, redaction).unwrap_or_default()
    }
}

impl Default for Policy {
    fn default() -> Policy {
        Policy {
            offline: Offline::default(),
            shadow: false,
            wait_ms: DEFAULT_WAIT_MS,
            terms: terms::Written::default(),
            context: None,
            tells_repository: false,
            redaction: Redaction::default(),
            fallback: rule::fallback(Decision::Allow),
            changed_guards: Vec::new(),
            rules: Vec::new(),
            index: Index::default(),
        }
    }
}

/// Where a key belongs that people put under the wrong heading.
pub(super) fn home_of(key: &str) -> Option<&'static str> {
    match key {
        "offline" | "default" => Some("at the top, before the first [heading]"),
        "wait" => Some("under [approvals]"),
        "id" | "prefix" => Some("under a [[rule]] heading"),
        _ => None,
    }
}

pub(super) fn policy(top: &mut Section) -> Policy {
    let mut policy = Policy {
        offline: top.one("offline", |text| named("mode", text, &Offline::ALL, Offline::name)).unwrap_or_default(),
        shadow: top.flag("shadow").unwrap_or(false),
        redaction: redaction(top),
        changed_guards: top.section("guards").map_or_default(|section| guards::changed(&section)),
        rules: rules(top),
        ..Policy::default()
    };
    let defaults = [Decision::Allow, Decision::Hold, Decision::Deny];
    if let Some(decision) = top.one("default", |text| named("default", text, &defaults, Decision::name)) {
        policy.fallback = rule::fallback(decision);
    }
    if let Some(mut approvals) = top.section("approvals") {
        policy.wait_ms = approvals.duration("wait", "0s", "10m").unwrap_or(DEFAULT_WAIT_MS);
        policy.terms = terms::Written::read(&mut approvals);
        approvals.finish();
    }
    if let Some(mut session) = top.section("session") {
        policy.context = session.text("context", MAX_CONTEXT_BYTES);
        policy.tells_repository = session.flag("repository").unwrap_or(false);
        session.finish();
    }
    top.finish();
    policy.index = Index::new(&policy.rules);
    check_names(&policy, top);
    policy
}

pub(super) fn rules(top: &mut Section) -> Vec<Rule> {
    let Some(item) = top.item("rule") else { return Vec::new() };
    let items = item.get_ref().as_array().ok_or_else(|| "each rule starts with `[[rule]]`, in double brackets".into());
    let Some(items) = top.accept(item, items) else { return Vec::new() };
    if let Some(extra) = items.get(MAX_RULES) {
        top.fault(extra.span().start, format!("a policy may have {MAX_RULES} rules, and this is one more"));
        return Vec::new();
    }
    let mut rules = Vec::with_capacity(items.len());
    let mut regexes = MAX_REGEXES;
    for item in items.iter().take_while(|_| !top.has_given_up()) {
        let Some(mut section) = top.enter("rule", item) else { continue };
        rules.push(Rule::read(&mut section, item.span().start, &mut regexes));
    }
    rules
}

fn check_names(policy: &Policy, top: &Section) {
    let mut seen = HashSet::new();
    for rule in policy.rules.iter().filter(|rule| !rule.id.is_empty()) {
        let fault = |message| top.fault(rule.offset, message);
        let id = rule.id.as_str();
        if !seen.insert(id) {
            fault(format!("another rule already has the id `{id}`"));
        } else if policy.built_in(id).is_some() {
            fault(format!("`{id}` is a built-in rule; choose another id, or change a guard under [guards]"));
        }
        for name in rule.overrides.iter().take_while(|_| !top.has_given_up()) {
            match policy.rule(name) {
                Some(other) if other.locked => fault(format!("`{name}` is locked, so `{id}` cannot override it")),
                Some(_) => {}
                None => {
                    let known = guards::guards().map(|guard| guard.rule).chain(&policy.rules);
                    fault(unknown("rule", name, known.map(|rule| rule.id.as_str())));
                }
            }
        }
    }
}

fn redaction(top: &mut Section) -> Redaction {
    let Some(mut section) = top.section("redaction") else { return Redaction::default() };
    let mut count = 0;
    let patterns = section.list("patterns", |text| {
        count += 1;
        if count > MAX_SECRET_PATTERNS {
            return Err(format!("there may be {MAX_SECRET_PATTERNS} patterns, and this is one more"));
        }
        secret_pattern(text)
    });
    let redaction = Redaction {
        output: section.flag("output").unwrap_or(true),
        refuse_prompts: section.flag("refuse_prompts").unwrap_or(false),
        masker: Masker::new(patterns),
    };
    section.finish();
    redaction
}

fn secret_pattern(text: &str) -> Result<Regex, String> {
    // Unicode classes are a hundred times the size, so they are only for patterns that cannot do without: `.`, `[^x]`.
    let build = |unicode| RegexBuilder::new(text).unicode(unicode).size_limit(pattern::MAX_COMPILED_BYTES).build();
    let regex = build(false).or_else(|_| build(true)).map_err(|error| pattern::complaint(text, &error))?;
    if regex.is_match("") {
        Err(format!("`{text}` matches empty text, so it would match everywhere"))
    } else {
        Ok(regex)
    }
}
