//! `${…}` and its operators.

use crate::bash::Parameter;
use crate::lower::glob::{self, SOME};
use crate::lower::{Context, Value};

/// Patterns are tried at every offset, so they are applied only to short values.
const MAX_MATCHED_BYTES: usize = 256;

impl Context<'_> {
    /// One value, or one for each item of `${list[@]}`.
    pub(super) fn parameter(&mut self, parameter: &Parameter, stdin: Option<&Value>) -> Vec<Value> {
        let index = parameter.index.as_ref().map(|index| self.text(index, stdin));
        let operand = self.text(&parameter.operand, stdin);
        let replacement = self.text(&parameter.replacement, stdin);
        let indirect = (parameter.prefix == Some(b'!')).then(|| self.var(&parameter.name));
        let name = indirect.as_ref().map_or(parameter.name.as_str(), Value::as_str);
        let found = self.select(name, index.as_ref().map(Value::as_str));
        self.spend_bytes(found.iter().flatten().map(|value| value.text.len() + 64).sum());
        let operator = parameter.operator;
        if parameter.prefix == Some(b'#') {
            return vec![Value::new("0…")];
        }
        // A variable that this call has not set is taken to be unset, so its default applies.
        let is_empty =
            |values: &Vec<Value>| operator.starts_with(':') && values.iter().all(|value| value.text.is_empty());
        let is_set = found.as_ref().is_some_and(|values| !is_empty(values));
        match (operator, found) {
            (":-" | "-", _) if !is_set && !operand.text.is_empty() => vec![operand],
            (":=" | "=", _) if !is_set => {
                self.set_items(name, vec![operand.clone()]);
                vec![operand]
            }
            (":+" | "+", Some(_)) if !is_set => Vec::new(),
            (":+" | "+", _) => vec![operand],
            (":" | "//" | "/", None) => vec![Value::unknown()],
            (_, None) => vec![self.inherited(name)],
            ("" | ":-" | "-" | ":=" | "=" | ":?" | "?", Some(values)) => values,
            (":", Some(values)) if name == "@" || index.is_some_and(|index| index.text == "@") => {
                let skipped = operand.text.trim().parse::<usize>().unwrap_or_default();
                values.into_iter().skip(skipped.saturating_sub(usize::from(name == "@"))).collect()
            }
            (_, Some(values)) => {
                let changed = |value: &Value| match self.spend(value.text.len().min(MAX_MATCHED_BYTES)) {
                    true => transform(value, operator, &operand, &replacement),
                    false => Value::unknown(),
                };
                values.iter().map(changed).collect()
            }
        }
    }

    fn select(&self, name: &str, index: Option<&str>) -> Option<Vec<Value>> {
        let item = |name, index: usize| Some(vec![self.items(name)?.get(index).cloned().unwrap_or_default()]);
        match (name, index) {
            ("@", _) => self.items("@").as_deref().cloned(),
            ("*", _) => Some(vec![Value::join(self.items("@")?.iter(), " ")]),
            (_, Some("*")) => Some(vec![Value::join(self.items(name)?.iter(), " ")]),
            (_, Some("0") | None) => match name.parse::<usize>() {
                // A script checks for a missing argument in ways that are not followed, so it is not taken as empty.
                Ok(position @ 1..) if self.script.is_some() && position > self.items("@")?.len() => None,
                Ok(position @ 1..) => item("@", position - 1),
                _ => self.lookup(name).map(|value| vec![value]),
            },
            (_, Some(index)) => match index.parse() {
                Ok(index) => item(name, index),
                Err(_) => self.items(name).as_deref().cloned(),
            },
        }
    }
}

fn transform(value: &Value, operator: &str, operand: &Value, replacement: &Value) -> Value {
    let text = value.as_str();
    if value.glob && glob::has_wildcard(text) {
        let folder = text.rfind('/').filter(|_| !operator.starts_with('#')).map_or("", |slash| &text[..=slash]);
        return value.with_text(format!("{folder}{SOME}"));
    }
    let is_plain = text.is_ascii()
        && text.len() <= MAX_MATCHED_BYTES
        && operand.is_known()
        && replacement.text.len() <= MAX_MATCHED_BYTES;
    let changed = is_plain.then(|| apply(text, operator, &operand.text, &replacement.text)).flatten();
    value.with_text(changed.unwrap_or_else(|| "…".into())).tainted(replacement.taint)
}

/// `text` is ASCII, so every offset is a character's.
fn apply(text: &str, operator: &str, pattern: &str, replacement: &str) -> Option<String> {
    let mut cuts = (0..=text.len()).map(|cut| text.split_at(cut));
    let starts = |(head, _): &(&str, &str)| glob::matches(pattern, head);
    let ends = |(_, tail): &(&str, &str)| glob::matches(pattern, tail);
    Some(match operator {
        "#" => cuts.find(starts).map_or(text, |(_, tail)| tail).into(),
        "##" | "/#" => cuts.rfind(starts).map_or(text.into(), |(_, tail)| format!("{replacement}{tail}")),
        "%" => cuts.rfind(ends).map_or(text, |(head, _)| head).into(),
        "%%" | "/%" => cuts.find(ends).map_or(text.into(), |(head, _)| format!("{head}{replacement}")),
        "/" | "//" if pattern.is_empty() || glob::has_wildcard(pattern) => return None,
        "/" => text.replacen(pattern, replacement, 1),
        "//" => text.replace(pattern, replacement),
        "^^" => text.to_uppercase(),
        ",," | "," => text.to_lowercase(),
        ":" => {
            let offset = |number: &str| number.trim().parse::<isize>().ok();
            let (start, length) =
                pattern.split_once(':').map_or((pattern, None), |(start, length)| (start, Some(length)));
            let start = if start.is_empty() { 0 } else { offset(start)? };
            let rest =
                text.get(if start < 0 { text.len().checked_add_signed(start)? } else { start.unsigned_abs() }..)?;
            let end = match length.map(offset) {
                None => rest.len(),
                Some(Some(length @ ..0)) => rest.len().checked_add_signed(length)?,
                Some(length) => length?.unsigned_abs().min(rest.len()),
            };
            rest.get(..end)?.into()
        }
        _ => return None,
    })
}
