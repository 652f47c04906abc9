//! Shells, and scripts that are run by their path.

use super::{asks_for_help, program_name};
use crate::lower::files::paths;
use crate::lower::{Args, Command, Context, Taint, UNKNOWN, Value, among};
use crate::{EffectKind, Reach};

pub fn is_shell(name: &str) -> bool {
    matches!(
        name,
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "mksh" | "rbash" | "fish" | "csh" | "tcsh" | "yash" | "nu"
    )
}

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    if !is_shell(command.name) {
        return false;
    }
    if let Some(path) = cx.assigned("BASH_ENV").cloned() {
        let text = cx.script(&path);
        cx.once(&path, |cx| cx.shell(&text, None));
    }
    const VALUED: &str = "-o -O --rcfile --init-file";
    let mut words = command.args;
    let (mut has_text, mut reads_input, mut only_checks, mut echoes) = (false, false, false, false);
    loop {
        let (flags, rest) = Args::leading(words, VALUED);
        flags.values("--command --commands").for_each(|text| cx.shell(&text, command.stdin));
        has_text |= flags.has("-c --command --commands");
        echoes |= flags.has("-x -v --verbose");
        reads_input |= flags.has("-s");
        only_checks |= asks_for_help(&flags) || flags.has("-n") && !rest.iter().any(|word| word.text == "+n");
        words = rest;
        match rest.first().map(Value::as_str) {
            Some("+o" | "+O") => words = rest.get(2..).unwrap_or_default(),
            Some(flag) if flag == "-" || flag.starts_with('+') => words = &rest[1..],
            _ => break,
        }
    }
    match words.split_first() {
        _ if only_checks => {}
        Some((text, arguments)) if has_text => cx.shell_with(text, arguments, command.stdin),
        Some((path, _)) if echoes && cx.is_credential(path) => {
            let text = cx.read(path);
            cx.expose(&text);
        }
        Some((path, _)) if !reads_input => {
            if let Some(text) = cx.script_or_input(path, command) {
                cx.once(path, |cx| cx.shell_with(&text, words, command.stdin));
            }
        }
        _ if has_text => {}
        _ => session(cx, command.name, words, command.stdin),
    }
    true
}

/// A shell that takes its commands from its input.
pub fn session(cx: &mut Context<'_>, name: &str, arguments: &[Value], stdin: Option<&Value>) {
    let Some(text) = stdin else { return cx.interactive(name) };
    let arguments = [&[Value::new(name)], arguments].concat();
    cx.shell_with(text, &arguments, Some(&Value::default()));
    if text.text.trim().starts_with(UNKNOWN) {
        cx.print(Value::unknown().tainted(Taint::SESSION));
    }
}

/// Where a program that this call has put in place is, or what it is a copy of.
pub fn installed(cx: &Context<'_>, program: &Value) -> Option<Value> {
    if cx.disk.written.is_empty() && cx.disk.links.is_empty() || !cx.spend(cx.disk.written.len() / 8) {
        return None;
    }
    if !program.text.contains('/') {
        let tail = format!("/bin/{}", program.text);
        return cx.disk.written.keys().find(|path| path.ends_with(&tail)).map(Value::new);
    }
    let path = cx.absolute(&program.text);
    let original = cx.disk.links.get(&path).map(String::as_str).or_else(|| cx.disk.written.get(&path)?.file.as_deref());
    original.filter(|original| original.contains("/bin/")).map(Value::new)
}

/// A program given by its path may be a script.
pub fn local_script(cx: &mut Context<'_>, argv: &[Value], stdin: Option<&Value>) {
    let Some(path) = argv.first() else { return };
    let absolute = cx.absolute(&path.text);
    // The folders that a project or a home lies in say nothing about a file in it.
    let below = &absolute[cx.disk.base_of(&absolute)..];
    let in_project = cx.disk.project.as_ref().is_some_and(|project| paths::is_within(&absolute, project));
    let is_installed = ["/bin/", "/sbin/", "/.bin/"].iter().any(|folder| below.contains(folder))
        && !(in_project && below.starts_with("/bin/"));
    let is_built = below.contains("/target/") || below.ends_with(".exe");
    // Build tools' launchers are long, and do what the tool does.
    let is_launcher = among("gradlew mvnw configure", &program_name(&absolute));
    if (is_installed || is_built || is_launcher) && !below.ends_with(".sh") && !cx.disk.written.contains_key(&absolute)
    {
        return;
    }
    let text = cx.script(path);
    let first_line = text.text.lines().next().unwrap_or_default();
    let mut shebang = first_line.strip_prefix("#!").unwrap_or("sh").split_whitespace();
    let interpreter = shebang.find(|word| !word.ends_with("/env") && !word.starts_with('-')).unwrap_or("sh");
    if text.text.contains('\0') || text.text.trim() == "…" {
        cx.code(&text);
        if absolute.ends_with(".sh") {
            cx.effect(EffectKind::CodeUnread, &absolute, Reach::Unknown);
        }
    } else if is_shell(&program_name(interpreter)) {
        cx.once(path, |cx| cx.shell_with(&text, argv, stdin));
    } else {
        let name = program_name(interpreter);
        cx.once(path, |cx| cx.run_as(&Command { name: &name, args: argv, stdin }));
    }
}

impl Context<'_> {
    /// The text of the script at `path`. A credential file is only loaded, which shows nothing.
    pub(in crate::lower) fn script_or_input(&mut self, path: &Value, command: &Command<'_>) -> Option<Value> {
        if among("/dev/stdin /dev/fd/0 /proc/self/fd/0", &path.text) {
            return command.stdin.cloned();
        }
        let opened = path.text.strip_prefix("/dev/fd/").and_then(|number| self.assigned(&format!("&{number}")));
        let text = opened.cloned().unwrap_or_else(|| self.script(path));
        self.shell.has_secrets |= text.taint.has(Taint::SECRET);
        Some(text).filter(|text| !text.taint.has(Taint::SECRET))
    }

    /// Follows a script, but not round and round if it runs itself.
    pub(in crate::lower) fn once(&mut self, path: &Value, follow: impl FnOnce(&mut Self)) {
        let script = self.absolute(&path.text);
        if self.pending.running.iter().filter(|running| **running == script).count() < 2 {
            self.pending.running.push(script);
            follow(self);
            self.pending.running.pop();
        }
    }
}
