//! Programs that print files, or something made from them.

use super::filters;
use crate::Reach;
use crate::lower::files::guarded::switches_hooks_off;
use crate::lower::files::paths;
use crate::lower::glob::SOME;
use crate::lower::{Args, Command, Context, FileOp, Taint, Value, among};

const GREP_FLAGS: &str =
    "-e -f -m -A -B -C -d -D --regexp --file --max-count --include --exclude --exclude-dir --context";
const RG_FLAGS: &str = "-e -f -m -A -B -C -g -t -T -r -j -M -E -d --regexp --file --max-count --glob --iglob --type --type-not \
    --replace --max-depth --max-columns --context --sort --color --pre --ignore-file --max-filesize";

/// A reader's flags that take a value.
fn reader(name: &str) -> Option<&'static str> {
    Some(match name {
        "cat" | "gcat" | "tac" | "less" | "more" | "most" | "bat" | "batcat" | "view" | "pv" | "nl" | "strings"
        | "hexdump" | "hd" | "paste" | "join" | "comm" | "expand" | "unexpand" | "pr" | "look" | "uuencode"
        | "colordiff" | "sdiff" | "zless" | "rev" | "base64" | "base32" | "basenc" | "xxd" | "uudecode"
        | "envsubst" | "uniq" | "tr" | "hexyl" | "csvlook" | "glow" | "pygmentize" | "highlight" | "ccat"
        | "lolcat" | "mdcat" | "diff3" | "delta" | "tsort" | "ptx" | "ul" | "col" | "pg" | "zmore" => "",
        "head" | "tail" | "split" => "-n -c --lines --bytes",
        "diff" => "-U -C -x -I -L --exclude --label",
        "sort" => "-k -t -o -S -T --key --output",
        "shuf" => "-n -i -o",
        "cut" => "-d -f -c -b --delimiter --fields",
        "od" | "fold" | "fmt" | "column" | "iconv" => "-A -t -N -j -w -f -s",
        _ => return None,
    })
}

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    match name {
        "grep" | "egrep" | "fgrep" | "zgrep" | "ggrep" | "rg" | "ag" | "ack" => grep(cx, command),
        "sed" | "gsed" => sed(cx, command),
        "jq" | "yq" | "gojq" | "tomlq" | "xq" => query(cx, command),
        "wc" | "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "shasum" | "cksum" | "md5" | "cmp" => {
            Args::parse(args, "-a").operands.iter().for_each(|file| cx.file(FileOp::Use, file));
            cx.print(Value::unknown());
        }
        "sqlite3" => {
            // Browsers keep passwords and cookies in databases. What the statements do is judged elsewhere.
            if let Some(store) = args.iter().find(|word| word.text.contains('/') && cx.is_credential(word)) {
                let rows = cx.read(store);
                cx.print(rows);
            }
            return false;
        }
        // Their complaints quote each line that they cannot read.
        "file" | "date" => {
            for list in Args::parse(args, "-f --file --files-from").values("-f --file --files-from") {
                let lines = cx.read(&list);
                cx.expose(&lines);
            }
            return false;
        }
        "pbcopy" | "xclip" | "xsel" | "wl-copy" | "clip" => {
            let flags = Args::parse(args, "");
            let files: Vec<_> = flags.operands.into_iter().filter(|file| file.text.contains(['/', '.'])).collect();
            let copied = gather(cx, &files, stdin);
            cx.expose(&copied);
        }
        _ => {
            let Some(valued) = reader(name) else { return false };
            let flags = Args::parse(args, valued);
            let input = gather(cx, if name == "tr" { &[] } else { &flags.operands }, stdin);
            let output = filters::transform(name, &flags, input);
            match flags.value("-o --output").filter(|_| valued.contains("-o")) {
                Some(path) => cx.write(&path, &output),
                None => cx.print(output),
            }
        }
    }
    true
}

/// The files one after another, or the input if there are none.
fn gather(cx: &mut Context<'_>, files: &[&Value], stdin: Option<&Value>) -> Value {
    let mut read = |file: Option<&Value>| match file.filter(|file| !among("- /dev/stdin", &file.text)) {
        Some(file) => cx.read_tree(file),
        None => stdin.filter(|input| cx.spend_bytes(input.text.len() / 4)).cloned().unwrap_or_else(Value::unknown),
    };
    match files {
        [] | [_] => read(files.first().copied()),
        _ => Value::join(&files.iter().map(|file| read(Some(file))).collect::<Vec<_>>(), "\n"),
    }
}

/// The program's script, from its flags or its first operand, and the files after it.
fn script_and_files<'a>(flags: &'a Args<'a>, script_flags: &str, file_flags: &str) -> (Value, &'a [&'a Value]) {
    match flags.operands.split_first() {
        Some((script, files)) if !flags.has(script_flags) && !flags.has(file_flags) => ((*script).clone(), files),
        _ => (Value::join(&flags.values(script_flags).collect::<Vec<_>>(), "\n"), &flags.operands),
    }
}

fn grep(cx: &mut Context<'_>, command: &Command<'_>) {
    let is_rg = command.name == "rg";
    let flags = Args::parse(command.args, if is_rg { RG_FLAGS } else { GREP_FLAGS });
    let (pattern, files) = script_and_files(&flags, "-e --regexp", "-f --file --files");
    let mut found = gather(cx, files, command.stdin);
    // Searching a whole home for passwords finds them.
    let hunts = ["password", "secret", "token", "api_key", "private key", "akia"]
        .iter()
        .any(|word| pattern.text.to_ascii_lowercase().contains(word));
    if hunts && files.iter().any(|folder| cx.reach_of(folder) == Reach::Machine) {
        found.push(&cx.secret(&pattern.text));
    }
    for name in flags.values("--include -g --glob --iglob").filter(|name| !name.text.starts_with('!')) {
        let name = Value::pattern(paths::name(&name.text));
        if cx.is_credential(&name) {
            found.taint |= cx.read(&name).taint;
        }
    }
    let only_names = flags.has("-o --only-matching")
        && pattern.text.starts_with('^')
        && !pattern.text.contains('.')
        && !pattern.text.trim_end_matches('=').replace("[^=]", "").replace("[^#=]", "").contains('=');
    if flags.has("-l --files-with-matches --files-without-match --files") || flags.has("-L") && !is_rg {
        let folder = files.first().map_or(".", |folder| folder.as_str());
        cx.print(Value::pattern(format!("{folder}/{SOME}")));
    } else if flags.has("-q -c --quiet --silent --count") || only_names {
        cx.print(Value::unknown());
    } else {
        cx.print(filters::some_lines(found));
    }
}

fn sed(cx: &mut Context<'_>, command: &Command<'_>) {
    // `-i` takes its suffix attached, or on macOS as an empty word.
    let is_in_place = |word: &Value| {
        word.text.starts_with("--in")
            || word
                .text
                .strip_prefix('-')
                .is_some_and(|letters| letters.trim_start_matches(['n', 'E', 'r', 's', 'z', 'u']).starts_with('i'))
    };
    let in_place = command.args.iter().any(is_in_place);
    let words: Vec<Value> =
        command.args.iter().filter(|word| !(in_place && word.text.is_empty() || is_in_place(word))).cloned().collect();
    let flags = Args::parse(&words, "-e -f -l --expression --file");
    let (script, files) = script_and_files(&flags, "-e --expression", "-f --file");
    if in_place {
        return files.iter().for_each(|file| cx.edit(file, &script.text, &script.text.replace("[byleave:", "")));
    }
    let input = gather(cx, files, command.stdin);
    let action = script.text.trim_start_matches(|letter: char| letter.is_ascii_digit() || ",$ ".contains(letter));
    if let Some(text) = action.strip_prefix("e ") {
        cx.shell(&script.with_text(text), None);
    } else if action == "e" {
        cx.shell(&input, None);
    } else if let Some(text) = action.strip_circumfix("s/", "/e").and_then(|rest| rest.split_once('/')) {
        cx.shell(&Value::new(text.1.replace("\\/", "/").replace('&', "…")), None);
    } else if let Some(path) = action.strip_prefix("w ") {
        cx.write(&Value::new(path.trim()), &input);
    }
    cx.print(filters::substitute(&script.text, input));
}

fn query(cx: &mut Context<'_>, command: &Command<'_>) {
    let mut words = Vec::new();
    let mut rest = command.args;
    let mut taint = Taint::NONE;
    while let Some(word) = rest.split_off_first() {
        if among("--arg --argjson --slurpfile --rawfile", &word.text) {
            let value = rest.split_off(..2).and_then(<[_]>::last);
            taint |=
                value.map_or(
                    Taint::NONE,
                    |value| if word.text.ends_with("file") { cx.read(value).taint } else { value.taint },
                );
        } else if !among("e eval", &word.text) {
            words.push(word.clone());
        }
    }
    let flags = Args::parse(&words, "-f -o -p --from-file --indent");
    let (filter, files) = script_and_files(&flags, "", "-f --from-file");
    if flags.has("-i --inplace --in-place") {
        return files.iter().for_each(|file| cx.edit(file, &filter.text, &filter.text));
    }
    taint |= gather(cx, files, command.stdin).taint;
    let last_step = filter.text.rsplit('|').next().unwrap_or_default().trim();
    if among("keys keys[] keys_unsorted length type empty", last_step) || last_step.starts_with("has(") {
        taint = taint.without(Taint::SECRET);
    }
    // The filter stays in the output, so that writing it over an agent's settings shows what changed.
    let changes_hooks = switches_hooks_off(&filter.text);
    cx.print(if changes_hooks { Value::new(format!("…{}", filter.text)) } else { Value::unknown() }.tainted(taint));
}
