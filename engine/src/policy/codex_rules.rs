//! Turns a Codex `.rules` file into rules of ours. The file is Starlark; only literal calls are read, and nothing runs.

use std::collections::HashSet;

use toml::Value;

use super::document::MAX_RULES;
use super::reader::{normalized, unknown};
use super::{Policy, PolicyError, examples};

/// In the order in which they may be given without names.
const PARAMETERS: [&str; 6] = ["pattern", "decision", "match", "not_match", "justification", "canonical_matching"];
const MAX_DEPTH: usize = 2;

/// An offset in the file, and what is wrong there.
type Fault = (usize, String);

/// The TOML to append to `policy`, with ids that it does not use yet.
pub fn import_codex_rules(text: &str, policy: &str) -> Result<String, Vec<PolicyError>> {
    let text = normalized(text)?;
    let taken = Policy::parse(policy).map(|policy| policy.rules.into_iter().map(|rule| rule.id).collect());
    let mut taken = taken.unwrap_or_default();
    let mut cursor = Cursor { text: &text, at: 0 };
    let (mut rules, mut steps) = (Vec::new(), 0);
    while cursor.peek().is_some() {
        let start = cursor.at;
        if rules.len() == MAX_RULES {
            return Err(vec![PolicyError::at(&text, start, &format!("a policy may have {MAX_RULES} rules"))]);
        }
        let rule = cursor
            .call()
            .and_then(|arguments| rule(arguments, &mut taken, &mut steps).map_err(|message| (start, message)));
        rules.push(rule.map_err(|(offset, message)| vec![PolicyError::at(&text, offset, &message)])?);
    }
    if rules.is_empty() {
        return Err(vec![PolicyError::at(&text, 0, "the file has no `prefix_rule`")]);
    }
    Ok(rules.join("\n"))
}

fn rule(arguments: [Option<Value>; 6], taken: &mut HashSet<String>, steps: &mut usize) -> Result<String, String> {
    let [pattern, decision, stops, passes, justification, _] = arguments;
    let pattern = pattern.filter(Value::is_array).ok_or("`pattern` needs a list of words")?;
    let decision = match decision.as_ref().map_or(Some("allow"), Value::as_str) {
        Some("allow") => "allow",
        Some("prompt") => "hold",
        Some("forbidden") => "deny",
        other => return Err(unknown("decision", other.unwrap_or_default(), ["allow", "prompt", "forbidden"])),
    };
    let mut toml = format!("[[rule]]\nid = \"{}\"\ndecision = \"{decision}\"\n", fresh_id(&pattern, taken));
    if decision == "hold" {
        // Codex asks the developer.
        toml += "approvers = \"developer\"\n";
    }
    if let Some(reason) = justification {
        toml += &format!("reason = {reason}\n");
    }
    toml += &format!("prefix = {pattern}\n");
    let parsed = Policy::parse(&toml).map_err(|errors| errors.into_iter().map(|it| it.message).collect::<String>())?;
    for (key, written, should_match) in [("match", stops, true), ("not_match", passes, false)] {
        let (mut right, mut wrong) = (Vec::new(), Vec::new());
        for (rule, example) in parsed.rules.iter().cycle().zip(commands(key, written)?) {
            let is_right = examples::matches(rule, &example, steps)? == should_match;
            (if is_right { &mut right } else { &mut wrong }).push(example);
        }
        if !right.is_empty() {
            toml += &format!("{key} = {}\n", Value::from(right));
        }
        for example in wrong.iter().map(|example| crate::visible::line(example)) {
            if should_match {
                return Err(format!("this rule does not match its `match` example `{example}`"));
            }
            toml += &format!("# Unlike Codex, Byleave also finds this prefix in: {example}\n");
        }
    }
    Ok(toml)
}

fn fresh_id(pattern: &Value, taken: &mut HashSet<String>) -> String {
    let written = pattern.to_string().to_ascii_lowercase();
    let words = written.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (1..20).contains(&word.len()));
    let stem = std::iter::once("codex").chain(words.take(4)).collect::<Vec<_>>().join("-");
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.clone()).chain(numbered).find(|id| taken.insert(id.clone())).unwrap_or_default()
}

/// Examples are command lines, or lists of words.
fn commands(key: &str, examples: Option<Value>) -> Result<Vec<String>, String> {
    let quoted =
        |word: &str| match !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:".contains(c)) {
            true => word.to_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
    let command = |example: &Value| match example {
        Value::Array(words) => {
            Some(words.iter().map(|it| it.as_str().map(quoted)).collect::<Option<Vec<_>>>()?.join(" "))
        }
        other => other.as_str().map(Into::into),
    };
    let listed = examples.map_or(Some(Vec::new()), |examples| examples.as_array()?.iter().map(command).collect());
    listed.ok_or_else(|| format!("`{key}` needs a list of commands"))
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next character that is not space or comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.at = self.text.len() - self.rest().trim_start().len();
            match self.rest().chars().next()? {
                '#' => self.at += self.rest().find('\n').unwrap_or(self.rest().len()),
                other => return Some(other),
            }
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        let is_next = self.peek() == Some(wanted);
        self.at += usize::from(is_next);
        is_next
    }

    fn name(&mut self) -> &'a str {
        self.peek();
        let length = self.rest().bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    fn not_literal(&self) -> Fault {
        (self.at, "only calls of `prefix_rule` with plain strings and lists can be imported; write this out".into())
    }

    fn call(&mut self) -> Result<[Option<Value>; 6], Fault> {
        let elsewhere = self.not_literal();
        match self.name() {
            "prefix_rule" if self.eat('(') => {}
            "network_rule" => {
                return Err((elsewhere.0, "`network_rule` is not imported; write a rule with `host`".into()));
            }
            "host_executable" => return Err((elsewhere.0, "`host_executable` is not imported; remove it".into())),
            _ => return Err(elsewhere),
        }
        let mut arguments = [const { None }; 6];
        let mut position = 0;
        self.items(')', |cursor| {
            cursor.peek();
            let start = cursor.at;
            let name = cursor.name();
            if cursor.eat('=') {
                let known = PARAMETERS.iter().position(|it| *it == name);
                position = known.ok_or_else(|| (start, unknown("argument", name, PARAMETERS)))?;
            } else {
                cursor.at = start;
            }
            let place = arguments.get_mut(position).filter(|it| it.is_none());
            *place.ok_or((start, "this argument is one too many".into()))? = cursor.value(0)?;
            position += 1;
            Ok(())
        })?;
        self.eat(';');
        Ok(arguments)
    }

    fn items(&mut self, closing: char, mut item: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        let opened = self.at;
        while !self.eat(closing) {
            if self.peek().is_none() {
                return Err((opened, format!("this is never closed with `{closing}`")));
            }
            item(self)?;
            if !self.eat(',') && self.peek().is_some_and(|next| next != closing) {
                return Err((self.at, format!("expected `,` or `{closing}`; expressions cannot be imported")));
            }
        }
        Ok(())
    }

    fn value(&mut self, depth: usize) -> Result<Option<Value>, Fault> {
        if depth < MAX_DEPTH && self.eat('[') {
            let mut items = Vec::new();
            self.items(']', |cursor| cursor.value(depth + 1).map(|item| items.extend(item)))?;
            return Ok(Some(Value::Array(items)));
        }
        self.peek();
        let fault = self.not_literal();
        match (self.name(), self.rest().starts_with(['"', '\''])) {
            (mark @ ("" | "r"), true) => self.string(mark == "r").map(|text| Some(text.into())),
            (flag @ ("True" | "False"), _) if depth == 0 => Ok(Some((flag == "True").into())),
            ("None", _) if depth == 0 => Ok(None),
            _ => Err(fault),
        }
    }

    fn string(&mut self, is_raw: bool) -> Result<String, Fault> {
        let start = self.at;
        let is_long = self.rest().starts_with("\"\"\"") || self.rest().starts_with("'''");
        let (quote, body) = self.rest().split_at(if is_long { 3 } else { 1 });
        let mut chars = body.chars();
        let mut text = String::new();
        while !chars.as_str().starts_with(quote) {
            match chars.next().filter(|c| is_long || *c != '\n').ok_or((start, "this string never ends".into()))? {
                '\\' => match chars.next().unwrap_or_default() {
                    escaped @ ('"' | '\'') => text.push(escaped),
                    escaped if is_raw => text.extend(['\\', escaped]),
                    '\n' => {}
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    '\\' => text.push('\\'),
                    code @ ('a' | 'b' | 'f' | 'v' | 'x' | 'u' | 'U' | '0'..='7') => {
                        return Err((start, format!("write the character itself in place of the escape `\\{code}`")));
                    }
                    escaped => text.extend(['\\', escaped]),
                },
                plain => text.push(plain),
            }
        }
        self.at = self.text.len() - chars.as_str().len() + quote.len();
        Ok(text)
    }
}
