//! What programs do. Nearly all of it is data, in `tables/`.

mod pattern;
pub(crate) mod reach;
mod rules;
mod shape;
mod table;
mod tools;
mod words;

pub(crate) use shape::names_destruction;
pub use tools::tool;
pub(crate) use words::listed;

use crate::languages;
use crate::lower::{Command, Context};
use table::Entry;

/// Lowers a program that is neither a shell, a wrapper nor a file tool.
pub fn lower(cx: &mut Context<'_>, command: &Command) {
    if languages::interpret(cx, command) || lower_known(cx, command) {
        return;
    }
    // The verbs of a script, or of a program under development, say nothing of what they reach.
    if !command.name.contains('.') && !cx.is_local_program() {
        rules::apply(cx, Entry::BY_SHAPE, command);
    }
}

/// Returns whether a table knows the program.
pub(crate) fn lower_known(cx: &mut Context<'_>, command: &Command) -> bool {
    Entry::find(command.name).map(|entry| rules::apply(cx, entry, command)).is_some()
}

/// `None` means that the tables do not say.
pub fn flag_takes_value(program: &str, flag: &str) -> Option<bool> {
    if Entry::find(program).is_some_and(|entry| entry.values.split(' ').any(|valued| valued == flag)) {
        return Some(true);
    }
    words::is_switch(flag.trim_start_matches('-')).then_some(false)
}

#[cfg(test)]
mod tests;
