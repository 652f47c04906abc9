//! Lowers a call to its parts and their effects, by following it as far as it can be known without running it.

mod args;
mod circumstances;
mod commands;
mod context;
mod files;
mod glob;
mod network;
mod shell;
mod value;

pub use args::{Args, among};
pub use commands::program_name;
pub use context::{Context, Place};
pub use files::FileOp;
pub use value::{Command, Taint, UNKNOWN, Value};

use crate::{Action, Call, Dialect, Facts, Part, Span, languages, programs};

pub fn parts(call: &Call, facts: &dyn Facts) -> Vec<Part> {
    let mut context = Context::new(call, facts);
    let cx = &mut context;
    match &call.action {
        Action::Shell { command, dialect } => shell_call(cx, command, *dialect),
        Action::Patch { text } => {
            cx.span = Span { start: 0, end: text.len() };
            cx.apply_patch(text, Some(cx.span));
        }
        Action::Write { path, content, replaces } => cx.part(None, &[], |cx| match replaces {
            Some(old) => cx.edit(&Value::new(path), content, old),
            None => cx.write(&Value::new(path), &Value::new(content)),
        }),
        Action::Read { paths } => paths.iter().for_each(|path| {
            cx.part(None, &[], |cx| {
                let text = cx.read_tree(&Value::pattern(path));
                cx.print(text);
            });
        }),
        Action::Fetch { urls } => urls.iter().for_each(|url| {
            cx.part(None, &[], |cx| {
                let page = cx.http("GET", &Value::new(url), &Value::default());
                cx.print(page);
            });
        }),
        Action::Mcp { arguments, .. } | Action::Other { arguments } => {
            cx.own_text = false;
            cx.part(None, &[], |cx| programs::tool(cx, &call.tool, arguments));
        }
    }
    context.into_parts()
}

fn shell_call(cx: &mut Context<'_>, command: &str, dialect: Dialect) {
    cx.span = Span { start: 0, end: command.len() };
    let meant = if dialect == Dialect::Bash { languages::dialect_of(command) } else { dialect };
    if meant != Dialect::Bash {
        cx.nested(|cx| languages::lower(cx, meant, &Value::new(command)));
    }
    // Agents call their tool Bash whichever shell is behind it, so text that looks foreign is read both ways.
    if dialect == Dialect::Bash {
        cx.call_text(command, meant == Dialect::Bash);
    }
}
