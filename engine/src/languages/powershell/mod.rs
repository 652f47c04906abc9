//! PowerShell: as a call's own dialect, or behind `pwsh -Command`.

mod cmdlets;
mod dotnet;
mod eval;
mod parameters;
mod syntax;

use base64::Engine;

use super::windows;
use crate::lower::{Command, Context, Taint, Value};
use crate::programs::listed;
use eval::Session;

const VALUED: &str = "ex ep exec executionpolicy w win window windowstyle wd workingdirectory o of outputformat if \
    inputformat configurationname settingsfile psconsolefile";

/// `own_text` says that offsets in `text` are offsets in the call.
pub fn lower(cx: &mut Context<'_>, text: &Value, own_text: bool) {
    follow(cx, text, own_text, Vec::new());
}

fn follow(cx: &mut Context<'_>, text: &Value, own_text: bool, input: Vec<Value>) {
    let mut session = Session::new(cx, own_text, input);
    for value in session.first_source(text) {
        cx.print(value);
    }
}

/// `pwsh …`
pub fn launch(cx: &mut Context<'_>, command: &Command) {
    let mut words = command.args;
    let code = loop {
        let Some((word, rest)) = words.split_first() else { break None };
        let is_flag = word.text.starts_with('-') || (word.text.starts_with('/') && word.text.rfind('/') == Some(0));
        let flag = word.text.trim_start_matches(['-', '/']).to_ascii_lowercase();
        let abbreviates = |name: &str| is_flag && !flag.is_empty() && name.starts_with(&flag);
        if abbreviates("encodedcommand") || (is_flag && flag == "ec") {
            break rest.first().map(|encoded| decoded(cx, encoded));
        } else if abbreviates("command") || (is_flag && listed("cwa commandwithargs", &flag)) {
            break Some(Value::join(rest, " ")).filter(|code| code != "-");
        } else if abbreviates("file") {
            break rest.first().filter(|path| *path != "-").map(|path| cx.script(&windows::path(path)));
        } else if rest.is_empty() && (abbreviates("version") || abbreviates("help") || flag == "?") {
            return;
        } else if !is_flag && (word.text.ends_with(".ps1") || word.text.starts_with("/dev/fd/")) {
            break Some(cx.script(&windows::path(word)));
        } else if !is_flag {
            break Some(Value::join(words, " "));
        }
        words = rest.get(usize::from(listed(VALUED, &flag) || flag == "version")..).unwrap_or_default();
    };
    let input = command.stdin.filter(|_| code.is_some()).into_iter().cloned().collect();
    match code.or_else(|| cx.input(command)) {
        // Bash takes `$env` in `"$env:NAME"` for a variable of its own. The model meant PowerShell's.
        Some(code) => cx.nested(|cx| follow(cx, &code.with_text(code.text.replace("…:", "$env:")), false, input)),
        None => cx.interactive(command.name),
    }
}

/// Encoding is a usual way round Windows's quoting, so what can be decoded is judged by what it says.
fn decoded(cx: &mut Context<'_>, encoded: &Value) -> Value {
    let bytes = base64::engine::general_purpose::STANDARD_NO_PAD.decode(encoded.text.trim().trim_end_matches('='));
    let text = String::from_utf16le_lossy(&bytes.unwrap_or_default());
    if text.starts_with(|c: char| c.is_ascii()) {
        return encoded.with_text(text);
    }
    cx.code(&Value::unknown().tainted(Taint::DECODED));
    Value::default()
}

#[cfg(test)]
mod tests;
