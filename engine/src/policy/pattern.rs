//! Regular expressions of bounded size. Plain text, the usual case, is never compiled.

use regex::bytes::{Regex, RegexBuilder};

pub(super) const MAX_COMPILED_BYTES: usize = 64 * 1024;
const SMALL_COMPILED_BYTES: usize = 4 * 1024;
const MAX_SOURCE_BYTES: usize = 1000;
const SPECIAL: &[char] = &['\\', '.', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$'];

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// Text that every match starts with.
    pub head: String,
    from_start: bool,
    rest: Rest,
}

#[derive(Clone, Debug)]
enum Rest {
    Anything,
    End,
    Regex { regex: Regex, weight: usize },
}

impl Pattern {
    /// `allowance` is how many more expressions may be compiled.
    pub fn parse(text: &str, allowance: &mut usize) -> Result<Pattern, String> {
        if text.is_empty() || text.len() > MAX_SOURCE_BYTES {
            return Err(format!("a regular expression is 1 to {MAX_SOURCE_BYTES} bytes long"));
        }
        let from_start = text.starts_with('^');
        let body = &text[usize::from(from_start)..];
        let (head, tail) = body.split_at(body.find(SPECIAL).unwrap_or(body.len()));
        let mut head = head.to_owned();
        let rest = match tail {
            "" | ".*" => Rest::Anything,
            "$" => Rest::End,
            _ => {
                *allowance = allowance.checked_sub(1).ok_or("the policy has too many regular expressions")?;
                if may_branch(tail) {
                    head.clear();
                } else if tail.starts_with(['*', '?', '{']) {
                    head.pop();
                }
                compile(text)?
            }
        };
        Ok(Pattern { head, from_start, rest })
    }

    pub fn is_match(&self, text: &str) -> bool {
        match (&self.rest, self.from_start) {
            (Rest::Regex { regex, .. }, _) => regex.is_match(text.as_bytes()),
            (Rest::Anything, true) => text.starts_with(&self.head),
            (Rest::Anything, false) => text.contains(&self.head),
            (Rest::End, true) => text == self.head,
            (Rest::End, false) => text.ends_with(&self.head),
        }
    }

    /// The steps that matching `text` may take.
    pub fn cost(&self, text: &str) -> usize {
        match self.rest {
            Rest::Regex { weight, .. } => text.len().saturating_mul(weight),
            _ => text.len() / 16,
        }
    }
}

/// Whether a `|` may stand outside every group.
fn may_branch(tail: &str) -> bool {
    let mut depth = 0;
    let is_plain = !tail.contains(['\\', '[', '#']);
    tail.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '|' && (depth == 0 || !is_plain)
    })
}

fn compile(text: &str) -> Result<Rest, String> {
    let build = |limit, weight| {
        let regex = RegexBuilder::new(text).unicode(false).size_limit(limit).dfa_size_limit(limit * 2).build()?;
        Ok(Rest::Regex { regex, weight })
    };
    let small: Result<Rest, regex::Error> = build(SMALL_COMPILED_BYTES, 16);
    small.or_else(|_| build(MAX_COMPILED_BYTES, 256)).map_err(|error| complaint(text, &error))
}

pub(super) fn complaint(text: &str, error: &regex::Error) -> String {
    let text = crate::visible::shortened(text, 80);
    match error {
        regex::Error::CompiledTooBig(_) => format!("the regular expression `{text}` is too large; repeat less"),
        _ => {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is not a regular expression: {cause}")
        }
    }
}
