//! A rule made from a recorded call, for an admin to finish.

use byleave_engine::{Decision, EffectKind, Form, Part, Record, Standing};
use serde_json::json;

use super::edit::RuleKeys;
use crate::clock::{DAY, now_ms};
use crate::error::{Error, Result};
use crate::events::Event;

const MAX_DAYS: u16 = 366;

/// Holds calls like this one. With `allow_days`, allows just this one, where it was made, for that long.
pub fn rule(event: &Event, allow_days: Option<u16>) -> Result<RuleKeys> {
    let record =
        event.record.as_deref().ok_or_else(|| Error::invalid("This event holds no call to make a rule from."))?;
    let Some(days) = allow_days else {
        let mut keys = condition(record, false);
        keys.insert("id".into(), format!("like-event-{}", event.seq).into());
        keys.insert("decision".into(), "hold".into());
        keys.insert("reason".into(), "Calls like this one need a second pair of eyes.".into());
        return Ok(keys);
    };
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Error::invalid(format!("An exception lasts from 1 to {MAX_DAYS} days.")));
    }
    let stopped = record.matches.iter().filter(|found| found.part == 0 && found.decision >= Decision::Hold);
    let mut overrides: Vec<_> =
        stopped.filter(|found| found.standing != Standing::Overridden).map(|found| &found.rule).collect();
    overrides.dedup();
    if overrides.is_empty() {
        return Err(Error::invalid("No rule stopped this call, so it needs no exception."));
    }
    overrides.retain(|rule| *rule != "default");
    let until = jiff::Timestamp::from_millisecond(now_ms() + i64::from(days) * DAY).map_err(Error::internal)?;
    let (scope, here) = match &record.facts.machine.repository {
        Some(repository) => ("repositories", repository),
        None => ("members", &event.by),
    };
    let mut keys = condition(record, true);
    keys.insert("id".into(), format!("allow-event-{}", event.seq).into());
    keys.insert("decision".into(), "allow".into());
    keys.insert("reason".into(), format!("An exception made from event {}.", event.seq).into());
    keys.insert(scope.into(), json!([here]));
    keys.insert("expires".into(), until.strftime("%Y-%m-%dT%H:%M:00Z").to_string().into());
    if !overrides.is_empty() {
        keys.insert("overrides".into(), json!(overrides));
    }
    Ok(keys)
}

/// What tells the call's leading part from others: all its words and targets if `exact`, else its program and verb.
fn condition(record: &Record, exact: bool) -> RuleKeys {
    let none = Part::default();
    let part = record.parts.first().unwrap_or(&none);
    let targets = |wanted: fn(EffectKind) -> bool| -> Vec<String> {
        let effects = part.effects.iter().filter(|effect| wanted(effect.kind) && !effect.target.is_empty());
        let mut targets: Vec<_> = effects.map(|effect| effect.target.clone()).collect();
        targets.dedup();
        targets
    };
    let mut keys = RuleKeys::new();
    let (key, value) = match record.form {
        Form::Shell(_) if exact && !part.argv.is_empty() => ("prefix", json!(part.argv)),
        Form::Shell(_) if !exact => ("prefix", json!(program_and_verb(part, &record.text))),
        Form::Fetch => ("host", json!(targets(|kind| kind == EffectKind::NetRequest))),
        Form::Mcp | Form::Other => ("tool", json!(format!("^{}$", literal(&record.tool)))),
        _ => ("path", json!(targets(|kind| kind.name().starts_with("fs.") || kind.name().starts_with("secret.")))),
    };
    keys.insert(key.into(), value);
    // A prefix alone would also allow the same words followed by another branch, table or folder.
    let named = targets(|_| true);
    if exact && matches!(key, "prefix" | "tool") && !named.is_empty() {
        keys.insert("target".into(), json!(named));
    }
    keys
}

/// An allowed command with no effect keeps no part, so its words come from its text.
fn program_and_verb<'a>(part: &'a Part, text: &'a str) -> Vec<&'a str> {
    let words: Vec<&str> = match &part.argv[..] {
        [] => text.split_whitespace().skip_while(|word| word.contains('=')).take(2).collect(),
        argv => argv.iter().map(String::as_str).skip_while(|word| *word == "sudo").take(2).collect(),
    };
    let is_verb =
        |word: &str| !word.starts_with('-') && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    words.into_iter().enumerate().filter(|(index, word)| *index == 0 || is_verb(word)).map(|(_, word)| word).collect()
}

/// As a regular expression that matches only itself.
fn literal(text: &str) -> String {
    text.chars()
        .flat_map(|letter| r"\.+*?()|[]{}^$".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}
