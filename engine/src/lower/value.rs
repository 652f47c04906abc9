//! Text as far as it can be known without running anything, and where it came from.

use std::ops::{BitOr, BitOrAssign};

use crate::Span;

/// Stands for each stretch of a value that could not be worked out. It survives being parsed again as nested code.
pub const UNKNOWN: char = '…';

/// Where a value's contents came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint(u8);

impl Taint {
    pub const NONE: Taint = Taint(0);
    pub const DOWNLOADED: Taint = Taint(1);
    pub const DECODED: Taint = Taint(2);
    /// From a credential file or a secret store. Showing it is `secret.read`, and sending it `secret.send`.
    pub const SECRET: Taint = Taint(4);
    /// The whole environment: ordinary to look at, but not to send away.
    pub const ENVIRONMENT: Taint = Taint(8);
    /// Read from a raw connection, so whoever is at the other end chooses it.
    pub const SOCKET: Taint = Taint(16);
    /// What a shell prints as it obeys input that could not be seen.
    pub const SESSION: Taint = Taint(32);
    /// A variable that a credential file set: there to be used, but not to be shown.
    pub const LOADED: Taint = Taint(64);

    /// Whether any of `other` is set.
    pub fn has(self, other: Taint) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Taint) -> Taint {
        Taint(self.0 & !other.0)
    }
}

impl BitOr for Taint {
    type Output = Taint;

    fn bitor(self, other: Taint) -> Taint {
        Taint(self.0 | other.0)
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Taint) {
        self.0 |= other.0;
    }
}

/// A word, a variable, a file's text or a command's output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub text: String,
    pub taint: Taint,
    /// As a path, its `*`, `?` and `[` are wildcards.
    pub glob: bool,
    /// Its place in the call's text, if it is written there literally.
    pub span: Option<Span>,
    /// The file that this is the unread text of, so that the facts are asked only if it turns out to be code.
    pub file: Option<Box<str>>,
}

impl Value {
    pub fn new(text: impl Into<String>) -> Value {
        Value { text: text.into(), ..Value::default() }
    }

    pub fn unknown() -> Value {
        Value::new(UNKNOWN)
    }

    /// A path whose wildcards count.
    pub fn pattern(text: impl Into<String>) -> Value {
        Value { glob: true, ..Value::new(text) }
    }

    pub fn tainted(mut self, taint: Taint) -> Value {
        self.taint |= taint;
        self
    }

    /// Other text from the same source, such as what follows `=` in a flag.
    pub fn with_text(&self, text: impl Into<String>) -> Value {
        Value { text: text.into(), taint: self.taint, glob: self.glob, ..Value::default() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_known(&self) -> bool {
        self.text.is_ascii() || !self.text.contains(UNKNOWN)
    }

    /// The text, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        self.is_known().then_some(&self.text)
    }

    pub fn push(&mut self, other: &Value) {
        self.text.push_str(&other.text);
        self.taint |= other.taint;
        self.glob |= other.glob;
        (self.span, self.file) = (None, None);
    }

    /// The same without the newlines that a command substitution drops.
    pub fn trimmed(mut self) -> Value {
        self.text.truncate(self.text.trim_end_matches('\n').len());
        self
    }

    pub fn join<'a>(values: impl IntoIterator<Item = &'a Value>, separator: &str) -> Value {
        let mut joined = Value::default();
        for (index, value) in values.into_iter().enumerate() {
            if index > 0 {
                joined.text.push_str(separator);
            }
            joined.push(value);
        }
        joined
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.text == other
    }
}

/// One program with its expanded arguments.
#[derive(Clone, Copy, Debug)]
pub struct Command<'a> {
    /// The program in lower case, without its folder or `.exe`.
    pub name: &'a str,
    pub args: &'a [Value],
    /// What a pipe, a heredoc or `<` gives it. `None` is the agent's terminal.
    pub stdin: Option<&'a Value>,
}
