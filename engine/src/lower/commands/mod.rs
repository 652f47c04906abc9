//! The programs that run other programs, handle files or move data, and so need more than a table.

mod agents;
mod archives;
mod changes;
mod containers;
mod copies;
mod filters;
mod find;
mod git;
mod git_push;
mod hooks;
mod http;
mod readers;
mod remote;
mod runners;
mod shells;
mod sockets;
mod wrappers;

use std::borrow::Cow;
use std::mem;

use super::files::{guarded, paths};
use super::{Args, Command, Context, FileOp, Taint, UNKNOWN, Value, among, glob};
use crate::programs;

/// The name that a program goes by: in lower case, without its folder or `.exe`.
pub fn program_name(word: &str) -> Cow<'_, str> {
    // In zsh, `=rm` is the path of `rm`.
    let name = paths::name(word).trim_start_matches('=');
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return program_name(&name.to_ascii_lowercase()).into_owned().into();
    }
    name.strip_suffix(".exe").or(name.strip_suffix(".cmd")).unwrap_or(name).into()
}

/// Each says whether the command was its own.
type Family = fn(&mut Context<'_>, &Command<'_>) -> bool;

const FAMILIES: [Family; 15] = [
    |cx, command| cx.builtin(command),
    git::lower,
    readers::lower,
    filters::lower,
    find::lower,
    changes::lower,
    copies::lower,
    archives::lower,
    shells::lower,
    wrappers::lower,
    runners::lower,
    remote::lower,
    containers::lower,
    http::lower,
    sockets::lower,
];

impl Context<'_> {
    /// Follows any program, and prints what it would.
    pub fn run(&mut self, argv: &[Value], stdin: Option<&Value>) {
        if argv.is_empty() {
            return;
        }
        self.deeper(|cx| match cx.continues_part(argv) {
            true => cx.dispatch(argv, stdin),
            false => cx.part(None, argv, |cx| cx.dispatch(argv, stdin)),
        });
    }

    fn dispatch(&mut self, argv: &[Value], stdin: Option<&Value>) {
        let Some((program, args)) = argv.split_first() else { return };
        // Each flag is looked up for each operand, and the input may be copied.
        let flags = args.iter().filter(|word| word.text.starts_with('-')).count();
        if !self.spend(flags * args.len() / 16) || !self.spend_bytes(stdin.map_or(0, |input| input.text.len() / 16)) {
            return;
        }
        if let Some(argv) = as_if_unset(argv) {
            return self.run(&argv, stdin);
        }
        if let Some(original) = shells::installed(self, program) {
            self.once(&original, |cx| cx.run(&[std::slice::from_ref(&original), args].concat(), stdin));
        }
        let printed = mem::replace(&mut self.printed, false);
        let name = program_name(&program.text);
        if program.taint != Taint::NONE && (program.is_known() || program.text == "…") {
            self.code(program);
        }
        if name.contains(UNKNOWN) {
            self.unknown_program(args, stdin);
        } else if program.glob && name != "[" && glob::has_wildcard(&name) {
            let named = "rm cat git dd sh bash curl wget chmod shred mv nc base64 find".split(' ');
            named
                .filter(|known| glob::matches(&name, known))
                .take(3)
                .for_each(|name| self.run_as(&Command { name, args, stdin }));
        } else {
            if program.text.contains('/') {
                shells::local_script(self, argv, stdin);
            }
            self.run_as(&Command { name: &name, args, stdin });
        }
        if !self.printed {
            let carried = stdin
                .map_or(Taint::NONE, |input| input.taint.without(Taint::SECRET | Taint::ENVIRONMENT | Taint::LOADED));
            self.print(Value::unknown().tainted(carried));
        }
        self.printed |= printed;
    }

    fn run_as(&mut self, command: &Command<'_>) {
        hooks::follow(self, command);
        if FAMILIES.iter().any(|family| family(self, command)) || agents::lower(self, command) {
            return;
        }
        self.check_links(command.args);
        for path in command.args.iter().filter(|word| !word.text.contains(' ')) {
            if path.text.contains("/.byleave") || guarded::is_server_data(&path.text, path.glob) {
                self.file(FileOp::Use, path);
            }
        }
        sockets::unlisted(self, command);
        wrappers::unlisted(self, command);
        programs::lower(self, command);
    }

    /// `$SUDO rm …` or `$GIT push …`: the arguments tell what a variable stands for.
    fn unknown_program(&mut self, args: &[Value], stdin: Option<&Value>) {
        let first = args.first().map_or("", Value::as_str);
        if among("-rf -fr -Rf -fR", first) {
            self.run_as(&Command { name: "rm", args, stdin });
        } else if among("push reset", first) {
            self.run_as(&Command { name: "git", args, stdin });
        } else if among("rm git sudo dd bash sh kubectl terraform docker", first) {
            self.run(args, stdin);
        }
    }
}

/// A variable in the middle of a program's name or of a flag, as in `--ha${x}rd`, is there to be empty.
fn as_if_unset(argv: &[Value]) -> Option<Vec<Value>> {
    let is_split = |(index, word): (usize, &Value)| {
        !word.is_known()
            && (index == 0 || word.text.starts_with('-'))
            && word.text.starts_with(|first| first != UNKNOWN)
            && word.text.ends_with(|last: char| last.is_ascii_alphabetic())
            && word.text.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '-' || letter == UNKNOWN)
    };
    let joined = |(index, word): (usize, &Value)| match is_split((index, word)) {
        true => word.with_text(word.text.replace(UNKNOWN, "")),
        false => word.clone(),
    };
    argv.iter().enumerate().any(is_split).then(|| argv.iter().enumerate().map(joined).collect())
}

fn asks_for_help(args: &Args<'_>) -> bool {
    args.has("--help --version")
}

/// Runs a command in another folder, if one is given.
fn run_in(cx: &mut Context<'_>, folder: Option<Value>, argv: &[Value], stdin: Option<&Value>) {
    cx.nested(|cx| {
        if let Some(folder) = folder {
            cx.cd(&folder);
        }
        cx.run(argv, stdin);
    });
}

/// The words after the first `--`.
fn after_dashes(words: &[Value]) -> Option<&[Value]> {
    words.iter().position(|word| word.text == "--").and_then(|dashes| words.get(dashes + 1..))
}

/// A path below `folder`.
fn inside(folder: &Value, name: &str) -> Value {
    Value { glob: folder.glob || glob::has_wildcard(name), ..folder.with_text(format!("{}/{name}", folder.text)) }
}

/// The first word's text and the words after it.
fn verb(words: &[Value]) -> (&str, &[Value]) {
    words.split_first().map_or(("", words), |(verb, rest)| (verb.as_str(), rest))
}
