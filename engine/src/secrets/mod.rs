//! Finds secrets. Masking, for what is stored, takes whatever may be one. Redaction, for what the model reads, takes
//! only what unmistakably is one. Neither builds anything at start-up, since the shim is a new process for every hook.

mod formats;
mod labelled;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;
use serde_json::Value;

/// Stands for a secret in what is stored.
pub const MASK: &str = "[masked]";
/// Starts what stands for a secret in tool output.
pub const PLACEHOLDER_PREFIX: &str = "[byleave:redacted";

struct Finding {
    range: Range<usize>,
    kind: &'static str,
    /// It is no sample, and nothing but a credential looks like it.
    unmistakable: bool,
}

/// The built-in knowledge of secrets, and an organization's own patterns.
#[derive(Clone, Debug, Default)]
pub struct Masker {
    patterns: Vec<Regex>,
}

impl Masker {
    pub(crate) fn new(patterns: Vec<Regex>) -> Masker {
        Masker { patterns }
    }

    /// `text` as it may be stored, mailed or logged.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        splice(text, self.find(text).into_iter().map(|range| (range, MASK)))
    }

    /// Where [`mask`](Self::mask) would mask, in order and without overlaps.
    pub(crate) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = self.credentials(text);
        found.extend(labelled::find(text).into_iter().map(|range| Finding { range, kind: "", unmistakable: false }));
        merged(found).into_iter().map(|finding| finding.range).collect()
    }

    /// `text` as the model may read it, and the kinds of secret taken out. `None` if it holds none.
    pub fn redact(&self, text: &str) -> Option<(String, Vec<&'static str>)> {
        let mut found = self.credentials(text);
        found.retain(|finding| finding.unmistakable);
        if found.is_empty() {
            return None;
        }
        let found = merged(found);
        let edits = found.iter().map(|it| (it.range.clone(), format!("{PLACEHOLDER_PREFIX} {}]", it.kind)));
        Some((splice(text, edits).into_owned(), distinct(found.iter().map(|finding| finding.kind).collect())))
    }

    /// Redacts every string in `value`, keeping its shape, and gives the kinds of secret taken out.
    pub fn redact_json(&self, value: &mut Value) -> Vec<&'static str> {
        let mut kinds = Vec::new();
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => {
                    if let Some((redacted, found)) = self.redact(text) {
                        *text = redacted;
                        kinds.extend(found);
                    }
                }
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.values_mut()),
                _ => {}
            }
        }
        distinct(kinds)
    }

    fn credentials(&self, text: &str) -> Vec<Finding> {
        let mut found = formats::find(text);
        for captures in self.patterns.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            let secret = captures.name("secret").unwrap_or_else(|| captures.get_match());
            if !secret.is_empty() {
                found.push(Finding { range: secret.range(), kind: "organization-secret", unmistakable: true });
            }
        }
        found
    }
}

/// Tells the model why a result has placeholders in it.
pub fn redaction_message(kinds: &[&str]) -> String {
    format!(
        "The call already ran, so do not repeat it. Byleave replaced credentials in its output ({}) with placeholders; \
         the rest is unchanged. Never write a placeholder into a file, and do not try to read the values another way.",
        kinds.join(", ")
    )
}

/// Tells the developer why a prompt was refused.
pub fn prompt_message(kinds: &[&str]) -> String {
    format!(
        "Byleave did not send this prompt, because it holds a credential ({}). Take it out, or name the variable or \
         file that holds it, and send the prompt again.",
        kinds.join(", ")
    )
}

/// Replaces ranges of `text`, which come in order and do not overlap.
pub(crate) fn splice<S: AsRef<str>>(text: &str, edits: impl IntoIterator<Item = (Range<usize>, S)>) -> Cow<'_, str> {
    let mut result = String::new();
    let mut copied = None;
    for (range, replacement) in edits {
        result.push_str(&text[copied.unwrap_or(0)..range.start]);
        result.push_str(replacement.as_ref());
        copied = Some(range.end);
    }
    copied.map_or(text.into(), |end| (result + &text[end..]).into())
}

fn merged(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by_key(|finding| finding.range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    found
}

fn distinct(mut kinds: Vec<&'static str>) -> Vec<&'static str> {
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}

/// Where the run of bytes that `fits`, starting at `start`, ends.
fn run_end(text: &str, start: usize, fits: impl Fn(u8) -> bool) -> usize {
    start + text.as_bytes().iter().skip(start).take_while(|&&byte| fits(byte)).count()
}
