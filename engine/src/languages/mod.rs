//! Readers for the languages that a command can carry.

mod cmd;
mod dialect;
pub(crate) mod inline;
mod powershell;
pub(crate) mod sql;
mod windows;

pub use dialect::dialect_of;

use crate::Dialect;
use crate::lower::{Command, Context, Value};

pub fn lower(cx: &mut Context<'_>, dialect: Dialect, text: &Value) {
    match dialect {
        Dialect::Bash => cx.shell(text, None),
        Dialect::Powershell => powershell::lower(cx, text, cx.in_call_text()),
        Dialect::Cmd => cmd::lower(cx, text, cx.in_call_text()),
    }
}

/// Follows the code that an interpreter is given. Returns whether the program is one.
pub(crate) fn interpret(cx: &mut Context<'_>, command: &Command) -> bool {
    match command.name {
        "pwsh" | "powershell" | "pwsh-preview" => powershell::launch(cx, command),
        "cmd" => cmd::launch(cx, command),
        _ => return inline::interpret(cx, command) || windows::tool(cx, command),
    }
    true
}

#[cfg(test)]
mod tests;
