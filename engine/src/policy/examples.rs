//! Runs the `match` and `not_match` examples of rules.

use serde_json::Value;

use super::conditions::{STEPS, Scene};
use super::reader::Section;
use super::{Rule, judge};
use crate::{Action, Call, Caller, EffectKind, FactSheet, Part};

/// The steps that all of a policy's examples may take: enough for some ten thousand ordinary ones.
const ALL_STEPS: usize = 8 * STEPS;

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
    let mut steps = 0;
    for (rule, example, should_match) in examples.take_while(|_| !top.has_given_up()) {
        let is_matched = match matches(rule, example, &mut steps) {
            Ok(is_matched) => is_matched,
            Err(message) => return top.fault(rule.offset, message),
        };
        if is_matched != should_match {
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

/// Whether the rule matches, whoever makes the call and whenever. `steps` counts the work of a whole document.
pub(super) fn matches(rule: &Rule, example: &str, steps: &mut usize) -> Result<bool, String> {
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
    let mut fits = parts.iter().take_while(|part| scene.afford(subject.cost(part)));
    let is_matched =
        fits.any(|part| subject.test_part(&scene, part).is_some_and(|fit| rule.is_matched(fit.truth.min(whole))));
    // A call that is not understood may have run into a limit.
    let is_costly = |part: &Part| part.effects.iter().any(|effect| effect.kind == EffectKind::NotUnderstood);
    let lowering = parts.iter().map(|part| if is_costly(part) { STEPS / 4 } else { 2000 + 100 * part.argv.len() });
    *steps += scene.spent() + lowering.sum::<usize>();
    let too_long = || "the examples up to here take too long to run; keep fewer or simpler ones".into();
    (*steps <= ALL_STEPS).then_some(is_matched).ok_or_else(too_long)
}
