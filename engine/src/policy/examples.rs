//! Runs the `match` and `not_match` examples of rules.

use serde_json::Value;

use super::conditions::Scene;
use super::reader::Section;
use super::{Rule, judge};
use crate::{Action, Call, Caller, FactSheet};

const MAX_EXAMPLES: usize = 10_000;

/// The call that an example stands for: a patch, `mcp__SERVER__TOOL` and its JSON arguments, or a command.
pub fn example_call(text: &str) -> Call {
    let cwd = FactSheet::EXAMPLE_PROJECT;
    let text = text.trim();
    let (name, rest) = text.split_once(char::is_whitespace).unwrap_or((text, "{}"));
    match name.strip_prefix("mcp__").and_then(|name| name.split_once("__")) {
        Some((server, tool)) => {
            let arguments = serde_json::from_str(rest).unwrap_or_else(|_| Value::String(rest.into()));
            Call::new(name, Action::Mcp { server: server.into(), tool: tool.into(), arguments }, cwd)
        }
        None if text.starts_with("*** Begin Patch") => {
            Call::new("apply_patch", Action::Patch { text: text.into() }, cwd)
        }
        None => Call::shell(text, cwd),
    }
}

pub(super) fn run(rules: &[Rule], top: &Section) {
    let examples = rules.iter().flat_map(|rule| {
        let stops = rule.stops.iter().map(move |example| (rule, example, true));
        stops.chain(rule.passes.iter().map(move |example| (rule, example, false)))
    });
    for (count, (rule, example, should_match)) in examples.enumerate().take_while(|_| !top.has_given_up()) {
        if count == MAX_EXAMPLES {
            return top.fault(rule.offset, format!("a policy may have {MAX_EXAMPLES} examples"));
        }
        if matches(rule, example) != should_match {
            let (key, verb) = if should_match { ("match", "does not match") } else { ("not_match", "matches") };
            let offset = place(top, rule, key, example).unwrap_or(rule.offset);
            top.fault(offset, format!("rule `{}` {verb} its `{key}` example `{example}`", rule.id));
        }
    }
}

fn place(top: &Section, rule: &Rule, key: &str, example: &str) -> Option<usize> {
    let (_, rules) = top.entries().find(|(name, _)| name.get_ref() == "rule")?;
    let written = rules.get_ref().as_array()?.iter().find(|item| item.span().start == rule.offset)?;
    let examples = top.spread(key, written.get_ref().get(key)?);
    examples.iter().find(|item| item.get_ref().as_str() == Some(example)).map(|item| item.span().start)
}

/// Examples try what a rule matches, whoever makes the call and whenever.
pub(super) fn matches(rule: &Rule, example: &str) -> bool {
    let subject = &rule.subject;
    let (facts, caller) = (FactSheet::example(), Caller::default());
    let mut call = example_call(example);
    // For a rule about tools alone, one word is a tool's name.
    let is_about_tools = subject.tool.is_some() && subject.prefix.is_empty() && !subject.reads_effects();
    if is_about_tools && !example.contains(char::is_whitespace) {
        call.tool = example.into();
    }
    let scene = Scene::new(&call, &facts.machine, &caller, 0);
    let whole = subject.test_tool(&scene);
    let parts = judge::parts_of(&call, &facts);
    let affordable = parts.iter().take_while(|part| scene.afford(subject.cost(part)));
    affordable.filter_map(|part| subject.test_part(&scene, part)).any(|fit| rule.is_matched(fit.truth.min(whole)))
}
