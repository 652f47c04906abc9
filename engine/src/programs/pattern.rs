//! Matches a table's patterns against a command. All of a pattern's items must hold.
//!
//! | Item | Holds for |
//! |---|---|
//! | `rm\|delete-*` | The next operand, in any letter case. `*` and `?` are wildcards, and `…` is an unknown word |
//! | `..`, `$` | Any operands; no more operands |
//! | `%`, `%%` | The next operand, captured; the command that starts there, captured |
//! | `VERB`, `SURE-VERB` | Nouns and then a destructive verb (`shape.rs`) |
//! | `+-f\|--force`, `!-f` | A flag that is given, or is not; `+--flag=GLOBS` tests its value, `+--flag=%` captures it |
//! | `~GLOBS`, `!~GLOBS` | Any word; no word |
//! | `<` | Input from a pipe or a file |
//! | `$NAME=GLOBS` | A variable's value |
//!
//! An operand that may be an unknown flag's value is tried both ways, except in a pattern that ends the operands.

use super::shape;
use super::words::{Flag, Words};
use crate::lower::{Context, Value};

#[derive(Default)]
pub struct Match<'a> {
    pub captures: Vec<Value>,
    pub command: &'a [Value],
}

/// `patterns` are separated by `;`.
pub fn first_match<'a>(cx: &mut Context<'_>, patterns: &str, words: &Words<'a>) -> Option<Match<'a>> {
    patterns.split(';').find_map(|pattern| matches(cx, pattern, words))
}

/// One way of reading the operands so far.
#[derive(Clone, Copy)]
struct Reading {
    next: usize,
    captured: Option<usize>,
}

fn matches<'a>(cx: &mut Context<'_>, pattern: &str, words: &Words<'a>) -> Option<Match<'a>> {
    let mut found = Match::default();
    let start = [Reading { next: 0, captured: None }];
    let mut advanced: Option<Vec<Reading>> = None;
    let mut skip_any = false;
    for item in pattern.split_ascii_whitespace() {
        let readings = advanced.as_deref().unwrap_or(&start);
        let any_word = |globs| words.all.iter().any(|word| any_glob(globs, word.as_str()));
        let holds = match item.as_bytes() {
            b".." => {
                skip_any = true;
                true
            }
            b"$" => readings.iter().any(|reading| reading.next == words.operands.len()),
            b"<" => words.is_fed,
            b"VERB" => shape::destroys(words, shape::Program::Known),
            b"SURE-VERB" => shape::destroys(words, shape::Program::Unknown),
            b"%%" => {
                let first = words.operands.get(readings.first()?.next)?.index;
                let from = words.after_dashes.filter(|&after| after >= first).unwrap_or(first);
                found.command = words.all.get(from..)?;
                true
            }
            [b'+', b'-', ..] => has_flag(item.get(1..)?, words, &mut found.captures),
            [b'!', b'-', ..] => !has_flag(item.get(1..)?, words, &mut Vec::new()),
            [b'~', ..] => any_word(item.get(1..)?),
            [b'!', b'~', ..] => !any_word(item.get(2..)?),
            [b'$', ..] => {
                let (name, globs) = item.get(1..)?.split_once('=')?;
                any_glob(globs, cx.var(name).as_str())
            }
            _ => {
                let next = advance(readings, item, words, std::mem::take(&mut skip_any), pattern);
                !advanced.insert(next).is_empty()
            }
        };
        if !holds {
            return None;
        }
    }
    let captured = advanced.iter().flatten().filter_map(|reading| words.operand(reading.captured?));
    found.captures.extend(captured.cloned());
    Some(found)
}

/// Each operand is looked at once, however many readings reach it.
fn advance(readings: &[Reading], item: &str, words: &Words, skip_any: bool, pattern: &str) -> Vec<Reading> {
    let mut advanced = Vec::new();
    let mut seen = 0;
    for reading in readings {
        for (at, operand) in words.operands.iter().enumerate().skip(reading.next.max(seen)) {
            seen = at + 1;
            if item == "%" {
                advanced.push(Reading { next: seen, captured: Some(at) });
            } else if any_glob(item, operand.value.as_str()) {
                advanced.push(Reading { next: seen, ..*reading });
            }
            if !skip_any && (!operand.doubtful || pattern.split(' ').any(|item| item == "$")) {
                break;
            }
        }
    }
    advanced
}

fn has_flag(item: &str, words: &Words, captures: &mut Vec<Value>) -> bool {
    let (spellings, wanted) = item.split_once('=').unwrap_or((item, ""));
    let mut given = words.flags.iter().filter(|flag| spellings.split('|').any(|spelling| flag.is(spelling)));
    match wanted {
        "" => given.any(Flag::is_on),
        "%" => {
            captures.extend(given.filter_map(Flag::value));
            !captures.is_empty()
        }
        globs => given.filter_map(Flag::text).any(|value| any_glob(globs, value)),
    }
}

pub fn any_glob(globs: &str, text: &str) -> bool {
    globs.as_bytes().split(|&byte| byte == b'|').any(|pattern| glob(pattern, text.as_bytes()))
}

/// `pattern` is in lower case. `\*` is a plain star.
fn glob(pattern: &[u8], text: &[u8]) -> bool {
    let (mut p, mut t) = (0, 0);
    let mut retry = None;
    while let Some(byte) = text.get(t) {
        match pattern.get(p..).unwrap_or_default() {
            [b'*'] => return true,
            [b'*', ..] => (p, retry) = (p + 1, Some((p + 1, t + 1))),
            [b'\\', b'*', ..] if *byte == b'*' => (p, t) = (p + 2, t + 1),
            [wanted, ..] if *wanted == b'?' || *wanted == byte.to_ascii_lowercase() => (p, t) = (p + 1, t + 1),
            _ => match retry {
                Some((after_star, from)) => (p, t, retry) = (after_star, from, Some((after_star, from + 1))),
                None => return false,
            },
        }
    }
    pattern.iter().skip(p).all(|&byte| byte == b'*')
}
