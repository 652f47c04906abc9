//! What PowerShell and cmd share: Windows's variables, and its tools that fetch, copy or take over files.

use super::inline::is_url;
use crate::lower::{Command, Context, FileOp, Taint, Value};
use crate::programs::listed;

/// Names are not case-sensitive, and the well-known folders are the same on every machine.
pub fn environment(cx: &Context<'_>, name: &str) -> Value {
    let name = name.to_ascii_uppercase();
    if let Some(value) = cx.assigned(&name) {
        return value.clone();
    }
    let in_home = |folder| Value::join([&cx.var("HOME"), &Value::new(folder)], "");
    match name.as_str() {
        "USERPROFILE" | "HOMEPATH" => in_home(""),
        "HOMEDRIVE" => Value::new("C:"),
        "APPDATA" => in_home("/AppData/Roaming"),
        "LOCALAPPDATA" => in_home("/AppData/Local"),
        "TEMP" | "TMP" => in_home("/AppData/Local/Temp"),
        "ONEDRIVE" => in_home("/OneDrive"),
        "SYSTEMDRIVE" => Value::new("C:"),
        "SYSTEMROOT" | "WINDIR" => Value::new("C:/Windows"),
        "PROGRAMFILES" | "PROGRAMFILES(X86)" => Value::new("C:/Program Files"),
        "PROGRAMDATA" | "ALLUSERSPROFILE" => Value::new("C:/ProgramData"),
        "PUBLIC" => Value::new("C:/Users/Public"),
        "COMSPEC" => Value::new("cmd.exe"),
        "CD" => cx.var("PWD"),
        name => cx.var(name),
    }
}

/// Both shells leave wildcards to the command, so quotes do not switch them off.
pub fn path(word: &Value) -> Value {
    let text = word.text.strip_prefix("C:/").filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(&word.text);
    Value { glob: true, ..word.with_text(text.replace('\\', "/")) }
}

/// Runs `cp` or `mv`, which know what a copy or a move does to its two ends.
pub fn transfer(cx: &mut Context<'_>, tool: &str, from: &Value, to: &Value) {
    cx.run(&[Value::new(tool), Value::new("--"), path(from), path(to)], None);
}

/// Returns whether the program is one of these tools.
pub fn tool(cx: &mut Context<'_>, command: &Command) -> bool {
    let is_switch = |word: &&Value| word.text.starts_with(['/', '-']) && word.text.rfind('/').is_none_or(|at| at == 0);
    let has =
        |names| command.args.iter().filter(is_switch).any(|word| listed(names, word.text.get(1..).unwrap_or_default()));
    let operands = || command.args.iter().filter(|word| !is_switch(word));
    match command.name {
        "robocopy" if has("mir purge") && !has("l") => {
            operands().skip(1).take(1).for_each(|to| cx.file(FileOp::Overwrite, &path(to)))
        }
        "takeown" | "icacls" | "cacls"
            if has("r t") && (command.name == "takeown" || has("grant grant:r deny reset setowner remove g p")) =>
        {
            operands().take(1).for_each(|tree| cx.file(FileOp::Permissions, &path(tree)));
        }
        "certutil" | "bitsadmin" => {
            let content = match operands().find(|word| is_url(word)) {
                Some(url) => cx.http("GET", url, &Value::default()),
                None if has("decode decodehex") => Value::unknown().tainted(Taint::DECODED),
                None => return true,
            };
            operands()
                .next_back()
                .filter(|last| !is_url(last))
                .into_iter()
                .for_each(|to| cx.write(&path(to), &content));
        }
        "mshta" | "regsvr32" | "msiexec" => {
            let urls = command.args.iter().map(|word| word.with_text(word.text.trim_start_matches("/i:")));
            for url in urls.filter(is_url) {
                let code = cx.http("GET", &url, &Value::default());
                cx.code(&code);
            }
        }
        _ => return false,
    }
    true
}
