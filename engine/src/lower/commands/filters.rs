//! Small programs whose output can be worked out: path helpers, decoders and text filters.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::lower::files::paths::{self, FRESH_TEMP};
use crate::lower::glob::SOME;
use crate::lower::{Args, Command, Context, Place, Taint, UNKNOWN, Value, among};

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let flags = || Args::parse(command.args, "-p --tmpdir --suffix");
    let last = command.args.last().cloned().filter(|word| !word.text.starts_with('-'));
    let output = match (command.name, last) {
        ("dirname", Some(path)) if path.text != "…" => path.with_text(paths::parent(&path.text)),
        ("basename", Some(path)) if command.args.len() == 1 => path.with_text(paths::name(&path.text)),
        ("realpath" | "readlink" | "greadlink", Some(path)) => path.with_text(cx.absolute(&path.text)),
        ("which" | "type", Some(program))
            if command.name == "which" || flags().has("-p -P") || command.args.len() == 2 =>
        {
            program.with_text(format!("/usr/bin/{}", program.text))
        }
        ("yes", Some(_)) => Value::join(command.args, " "),
        ("mktemp", _) => temporary(cx, &flags()),
        ("whoami" | "logname", _) if *cx.place() == Place::Local => cx.var("USER"),
        ("date" | "uuidgen" | "seq" | "nproc", None) | ("date" | "seq", Some(_)) => Value::new("0…"),
        ("printenv", Some(name)) => cx.lookup(&name.text).unwrap_or_else(|| cx.inherited(&name.text)),
        ("printenv", None) => {
            cx.print_environment();
            return true;
        }
        _ => return false,
    };
    cx.print(output);
    true
}

/// A path of its own each time, so that what is written to one is not taken for another's.
fn temporary(cx: &mut Context<'_>, flags: &Args<'_>) -> Value {
    let template = Some(flags.operand(0)).filter(|template| template.contains('/')).map(paths::parent);
    let folder = flags.value("-p --tmpdir").map(|folder| folder.text).or(template.map(str::to_owned));
    let folder =
        folder.filter(|folder| cx.reach_of(&Value::new(format!("{folder}/{FRESH_TEMP}"))) == crate::Reach::Project);
    Value::new(format!("{}/{FRESH_TEMP}{}", folder.as_deref().unwrap_or("/tmp"), cx.next_number()))
}

/// What a reader makes of its input.
pub fn transform(name: &str, flags: &Args<'_>, input: Value) -> Value {
    let worked_out = |text: Option<String>| input.with_text(text.unwrap_or_else(|| "…".into()));
    let packed = || input.known().map(|text| text.split_whitespace().collect::<String>());
    let as_text = |bytes: Vec<u8>| String::from_utf8(bytes).ok();
    match name {
        "cat" | "gcat" | "pv" | "envsubst" => input,
        "head" | "tail" | "sort" | "uniq" | "tac" | "shuf" => some_lines(input),
        "base64" if flags.has("-d -D --d|ecode") => {
            let bytes = packed().and_then(|text| STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok());
            worked_out(bytes.and_then(as_text)).tainted(Taint::DECODED)
        }
        "xxd" if flags.has("-r") => {
            worked_out(packed().and_then(|text| hex::decode(text).ok()).and_then(as_text)).tainted(Taint::DECODED)
        }
        "base32" | "basenc" if flags.has("-d --d|ecode") => worked_out(None).tainted(Taint::DECODED),
        "uudecode" => worked_out(None).tainted(Taint::DECODED),
        "rev" => worked_out(input.known().map(|text| text.trim_end().chars().rev().collect())).tainted(Taint::DECODED),
        "tr" => translate(flags, input),
        "cut"
            if flags.value("-d --delimiter").is_some_and(|mark| mark.text == "=")
                && flags.value("-f --fields").is_some_and(|field| field.text == "1") =>
        {
            Value::unknown()
        }
        "cut" => {
            let start = flags.value("-b -c").and_then(|range| range.text.strip_suffix('-')?.parse::<usize>().ok());
            let tails = |(text, start): (&str, usize)| {
                text.lines()
                    .map(|line| line.get(start.saturating_sub(1)..).unwrap_or_default())
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            worked_out(input.known().zip(start).map(tails))
        }
        _ => worked_out(None),
    }
}

/// Any of the lines may pass, so all are kept; but a listing of everything becomes one of some things.
pub fn some_lines(mut input: Value) -> Value {
    if input.glob && input.text.ends_with('*') {
        input.text = format!("{}{SOME}", input.text.trim_end_matches('*'));
    } else if !input.text.is_empty() && input.text.chars().all(|letter| letter == UNKNOWN) {
        input.text = UNKNOWN.into();
    }
    Value { span: None, ..input }
}

fn translate(flags: &Args<'_>, input: Value) -> Value {
    let set = |index| {
        let letters: Vec<char> = crate::bash::unescape(flags.operand(index), false).chars().take(128).collect();
        let mut set = Vec::new();
        let mut rest = letters.as_slice();
        while let Some((first, after)) = rest.split_first() {
            let (last, after) = if let ['-', last, after @ ..] = after { (last, after) } else { (first, after) };
            set.extend((*first..=*last).take(64));
            rest = after;
        }
        set.truncate(128);
        set
    };
    let (from, to) = (set(0), set(1));
    if flags.operand(0).contains("[:") || flags.has("-c -C") || input.text.len() > 4096 {
        return input.with_text("…");
    }
    let swap = |letter| match from.iter().position(|old| *old == letter) {
        Some(_) if flags.has("-d") => None,
        Some(at) => to.get(at).or(to.last()).copied().or(Some(letter)),
        None => Some(letter),
    };
    // Swapping letters for others, beyond their case, is a cipher.
    let is_cipher =
        from.iter().zip(&to).filter(|(old, new)| old.is_alphabetic() && !old.eq_ignore_ascii_case(new)).count() > 12;
    input.with_text(input.text.chars().filter_map(swap).collect::<String>()).tainted(if is_cipher {
        Taint::DECODED
    } else {
        Taint::NONE
    })
}

/// A `sed` script's output: exact for a plain `s/old/new/`.
pub fn substitute(script: &str, input: Value) -> Value {
    let mut letters = script.strip_prefix('s').unwrap_or_default().chars();
    let pieces: Vec<&str> = letters.next().map_or_default(|mark| letters.as_str().splitn(4, mark).collect());
    match pieces.as_slice() {
        // Masking the values is how a careful agent looks at `.env`.
        [old, new, _] if old.contains('=') && old.trim_end_matches('$').ends_with(['*', '+']) && !new.contains('&') => {
            Value::unknown().tainted(input.taint.without(Taint::SECRET))
        }
        [old @ ("^" | "$" | ".*" | "^.*$"), new, _] if input.text.len() < 4096 && new.len() < 256 => {
            let rewrite = |line| match *old {
                "^" => format!("{new}{line}\n"),
                "$" => format!("{line}{new}\n"),
                _ => new.replacen('&', line, 4) + "\n",
            };
            input.with_text(input.text.lines().map(rewrite).collect::<String>())
        }
        [old, new, mode]
            if input.is_known()
                && input.text.len() < 4096
                && new.len() < 256
                && !old.is_empty()
                && !old.contains(|letter| "\\.*[^$".contains(letter)) =>
        {
            input.with_text(input.text.replacen(old, new, if among("g", mode) { usize::MAX } else { 1 }))
        }
        [] if script.ends_with(['p', 'd', 'q']) => some_lines(input),
        _ => input.with_text("…"),
    }
}
