//! A bash parser for hostile input: bounded in bytes, depth and steps, and never silent about what it could not read.

mod commands;
mod cursor;
mod escapes;
mod heredocs;
mod tree;
mod words;

pub use escapes::unescape;
pub use tree::*;

/// The longest text that is parsed.
pub const MAX_BYTES: usize = 16 * 1024 * 1024;
/// How deeply commands and expansions may nest.
pub const MAX_DEPTH: usize = 48;
/// About how many words and expansions a text may hold.
pub const MAX_STEPS: usize = 200_000;

/// Always gives a tree. Where reading stopped, the list ends with [`Kind::NotUnderstood`].
pub fn parse(text: &str) -> List {
    cursor::Parser::new(text).script()
}

/// Whether `text` can name a variable.
pub fn is_name(text: &str) -> bool {
    text.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
