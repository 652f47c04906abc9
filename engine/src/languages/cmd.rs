//! Windows's command prompt.

use super::windows::{self, path};
use crate::Span;
use crate::lower::{Command, Context, FileOp, Value, program_name};
use crate::programs::listed;

/// `cmd /c …`
pub fn launch(cx: &mut Context<'_>, command: &Command) {
    // Git Bash needs the slash doubled.
    let switch = |word: &Value| {
        let rest = word.text.strip_prefix("//").or(word.text.strip_prefix('/'))?;
        rest.strip_prefix(['c', 'C', 'k', 'K', 'r', 'R']).map(|attached| word.with_text(attached))
    };
    let Some((at, attached)) = command.args.iter().enumerate().find_map(|(at, word)| Some((at, switch(word)?))) else {
        return match cx.input(command) {
            Some(script) => cx.nested(|cx| lower(cx, &script, false)),
            None if command.args.is_empty() => cx.interactive("cmd"),
            None => {}
        };
    };
    let words = command.args.get(at + 1..).unwrap_or_default();
    let mut line = attached;
    for word in words {
        let quote = if words.len() > 1 && word.text.contains(' ') && !line.text.trim().is_empty() { "\"" } else { "" };
        line.push(&word.with_text(format!(" {quote}{}{quote}", word.text)));
    }
    cx.nested(|cx| lower(cx, &line, false));
}

#[derive(Default)]
struct Simple {
    words: Vec<String>,
    /// Whether it appends, and to which file.
    output: Option<(bool, String)>,
    input: Option<String>,
    pipes: bool,
    span: Span,
}

/// `own_text` says that offsets in `text` are offsets in the call.
pub fn lower(cx: &mut Context<'_>, text: &Value, own_text: bool) {
    cx.code(text);
    if !cx.spend(text.text.len() / 16) {
        return;
    }
    let mut piped: Option<Value> = None;
    for simple in split(text.as_str()) {
        bind_loop_variable(cx, &simple.words);
        let argv: Vec<Value> = simple.words.iter().map(|word| expand(cx, word)).collect();
        let file = |cx: &Context<'_>, word: &str| path(&expand(cx, word));
        piped = cx.part(own_text.then_some(simple.span), &argv, |cx| {
            let stdin = simple.input.as_ref().map(|input| cx.read(&file(cx, input))).or(piped.take());
            let output = cx.capture(|cx| run(cx, &argv, stdin.as_ref()));
            match &simple.output {
                Some((_, target)) if target.eq_ignore_ascii_case("nul") => {}
                Some((true, target)) => cx.append(&file(cx, target), &output),
                Some((false, target)) => cx.write(&file(cx, target), &output),
                None if simple.pipes => return Some(output),
                None => cx.print(output),
            }
            None
        });
    }
}

fn split(text: &str) -> Vec<Simple> {
    let mut commands = Vec::new();
    let mut simple = Simple::default();
    let mut word: Option<String> = None;
    let mut redirect = None;
    let (mut quoted, mut in_set) = (false, false);
    let mut letters = text.char_indices().chain([(text.len(), '\n')]).peekable();
    while let Some((at, letter)) = letters.next() {
        let first = simple.words.first().map_or("", String::as_str);
        let is_remark = first.eq_ignore_ascii_case("rem") || first.starts_with("::");
        match letter {
            _ if is_remark && letter != '\n' => continue,
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
                continue;
            }
            '^' if !quoted => {
                letters.next_if(|(_, next)| *next == '\r');
                let escaped = letters.next_if(|(next_at, _)| *next_at < text.len()).filter(|(_, next)| *next != '\n');
                escaped.into_iter().for_each(|(_, next)| word.get_or_insert_default().push(next));
                continue;
            }
            '\n' => quoted = false,
            '(' if !quoted && word.is_none() => {}
            ' ' | '\t' | '\r' | '&' | '|' | '<' | '>' | ')' if !quoted => {}
            _ => {
                word.get_or_insert_default().push(letter);
                continue;
            }
        }
        match (word.take().filter(|word| letter != '>' || !listed("1 2", word)), redirect) {
            (None, _) => {}
            (Some(word), None) => simple.words.push(word),
            (Some(file), Some('<')) => (simple.input, redirect) = (Some(file), None),
            (Some(file), Some(kind)) => (simple.output, redirect) = (Some((kind == '+', file)), None),
        }
        let mut then = |wanted| letters.next_if(|(_, next)| *next == wanted).is_some();
        match letter {
            '>' if then('&') => drop(then('1') || then('2')),
            '>' if then('>') => redirect = Some('+'),
            '>' | '<' => redirect = Some(letter),
            '(' if simple.words.last().is_some_and(|last| last.eq_ignore_ascii_case("in")) => in_set = true,
            ')' if in_set => in_set = false,
            '(' | ')' | '&' | '|' | '\n' => {
                simple.pipes = letter == '|' && !then('|');
                simple.span.end = at;
                let next = Simple { span: Span { start: at + 1, end: at + 1 }, ..Simple::default() };
                commands.push(std::mem::replace(&mut simple, next));
            }
            _ => {}
        }
    }
    commands.retain(|simple| !simple.words.is_empty() || simple.output.is_some());
    commands
}

/// Fills in `%NAME%` and a loop's `%x`.
fn expand(cx: &Context<'_>, word: &str) -> Value {
    let mut value = Value::default();
    let mut rest = word;
    while let Some((literal, after)) = rest.split_once('%') {
        value.text.push_str(literal);
        let after = after.trim_start_matches('%');
        let in_name = |c: char| c.is_ascii_alphanumeric() || "_()~".contains(c);
        let (name, tail) = after.split_at(after.find(|c| !in_name(c)).unwrap_or(after.len()));
        let filling = match name {
            // With no closing sign, only a loop's variable is filled in.
            _ if name.is_empty()
                || (name.len() == 1 && !tail.starts_with('%') && cx.assigned(&name.to_ascii_uppercase()).is_none()) =>
            {
                Value::new(format!("%{name}"))
            }
            "~dp0" => Value::new("./"),
            // Modifiers come before a loop variable's one letter.
            name if name.starts_with('~') => windows::environment(cx, name.get(name.len() - 1..).unwrap_or(name)),
            name => windows::environment(cx, name),
        };
        if !cx.spend_bytes(filling.text.len()) {
            return Value::unknown();
        }
        value.push(&filling);
        rest = tail.trim_prefix('%');
    }
    value.text.push_str(rest);
    value
}

/// Steps over `if`, `for`, `call` and the like, to the command that they run.
fn innermost(mut argv: &[Value]) -> &[Value] {
    while let Some((first, rest)) = argv.split_first() {
        let skipped = match first.text.trim_start_matches('@').to_ascii_lowercase().as_str() {
            "call" | "else" | "do" => 0,
            "start" => rest.iter().take_while(|word| word.text.starts_with('/') || word.text.is_empty()).count(),
            "if" => {
                let lead = rest.iter().take_while(|word| listed("not /i", word.as_str())).count();
                let word = |ahead: usize| rest.get(lead + ahead).map_or("", Value::as_str);
                lead + if listed("== equ neq lss leq gtr geq", word(1)) {
                    3
                } else {
                    2 - usize::from(word(0).contains("=="))
                }
            }
            "for" => rest.iter().position(|word| listed("do", word.as_str())).unwrap_or(rest.len()),
            _ => break,
        };
        argv = rest.get(skipped..).unwrap_or_default();
    }
    argv
}

/// In `for /d %x in (set) do …`, the variable stands for the set's first pattern.
fn bind_loop_variable(cx: &mut Context<'_>, words: &[String]) {
    let Some(at) = words.iter().position(|word| listed("in", word)) else { return };
    let ([first, options @ .., name], [_, set, ..]) = words.split_at(at) else { return };
    if listed("for @for", first) {
        let has = |option| options.iter().any(|given| listed(option, given));
        let root = options.iter().find(|option| !option.starts_with('/')).map_or(".", String::as_str);
        let pattern = if has("/r") { format!("{root}/**/{set}") } else { set.clone() };
        let item = if has("/f") { Value::unknown() } else { expand(cx, &pattern) };
        cx.set_var(&name.trim_start_matches('%').to_ascii_uppercase(), item);
    }
}

fn run(cx: &mut Context<'_>, whole: &[Value], stdin: Option<&Value>) {
    let argv = innermost(whole);
    let Some((program, args)) = argv.split_first() else { return };
    // `rd/s/q` needs no spaces.
    let (name, attached) =
        program.text.trim_start_matches('@').split_once('/').unwrap_or((program.text.trim_start_matches('@'), ""));
    let is_switch = |word: &&Value| {
        word.text.starts_with('/') && word.text.split('/').all(|part| part.len() < 2 || part.contains(':'))
    };
    let switches = || args.iter().filter(is_switch).flat_map(|word| word.text.split('/')).chain(attached.split('/'));
    let has = |switch: &str| switches().any(|given| given.eq_ignore_ascii_case(switch));

    let operands = args.iter().filter(|word| !is_switch(word)).map(path);
    let mut paths: Vec<Value> = operands.collect();
    // A `\"` meant as an escape leaves a lone backslash beside the rest of the path, and nobody can say what is meant.
    if paths.iter().any(|path| !path.is_known()) {
        paths.retain(|path| path != "/");
    }
    match (&*program_name(name), paths.as_slice()) {
        _ if has("?") => {}
        ("rem" | "title" | "dir" | "cls" | "exit" | "pause" | "goto" | "setlocal" | "md" | "mkdir", _) => {}
        (label, _) if label.starts_with(':') => {}
        ("echo" | "echo.", _) => cx.print(Value::join(args, " ")),
        ("set", _) => {
            let setting = Value::join(args.iter().filter(|word| !is_switch(word)), " ");
            if let Some((name, value)) = setting.text.split_once('=') {
                cx.set_var(
                    &name.to_ascii_uppercase(),
                    if has("p") { Value::unknown() } else { setting.with_text(value) },
                );
            }
        }
        ("cd" | "chdir" | "pushd", [folder, ..]) => cx.cd(folder),
        ("rd" | "rmdir", _) => {
            paths.iter().for_each(|path| cx.file(if has("s") { FileOp::DeleteTree } else { FileOp::Delete }, path))
        }
        ("del" | "erase" | "deltree", _) => {
            let tree = |path: &Value| has("s") || path.text.ends_with(['*', '/']);
            paths.iter().for_each(|path| cx.file(if tree(path) { FileOp::DeleteTree } else { FileOp::Delete }, path));
        }
        ("type" | "more", _) => paths.iter().for_each(|path| {
            let text = if path.text.eq_ignore_ascii_case("nul") { Value::default() } else { cx.read(path) };
            cx.print(text);
        }),
        ("copy" | "xcopy", [from, .., to]) => windows::transfer(cx, "cp", from, to),
        ("move", [from, .., to]) => windows::transfer(cx, "mv", from, to),
        ("ren" | "rename", [from, to]) => windows::transfer(cx, "mv", from, &Value::join([from, to], "/../")),
        (script, _) if script.ends_with(".bat") || program.text.to_ascii_lowercase().ends_with(".cmd") => {
            let text = cx.script(&path(program));
            cx.nested(|cx| lower(cx, &text, false));
            cx.run(argv, stdin);
        }
        _ => cx.run(argv, stdin),
    }
}
