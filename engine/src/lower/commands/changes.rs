//! Programs that delete files, destroy or edit their contents, or change their permissions.

use super::{asks_for_help, inside, verb};
use crate::lower::files::paths;
use crate::lower::glob::SOME;
use crate::lower::{Args, Command, Context, FileOp, Value, among};
use crate::{EffectKind, Reach};

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    let (op, valued) = match name {
        "rm" | "grm" | "srm" | "unlink" => (None, ""),
        "rimraf" | "del-cli" | "premove" => (Some(FileOp::DeleteTree), ""),
        "rmdir" if args.iter().any(|word| word.text.eq_ignore_ascii_case("/s")) => return false,
        "rmdir" => (Some(FileOp::Delete), ""),
        "trash" | "trash-put" => return trash(cx, args),
        "gio" if among("trash remove", verb(args).0) => return trash(cx, verb(args).1),
        "shred" | "gshred" | "wipe" => (Some(FileOp::Overwrite), "-n -s --iterations --size --random-source"),
        "touch" => (Some(FileOp::Attributes), "-d -r -t --date --reference"),
        "mkdir" | "mkfifo" => return make_folders(cx, args),
        "vi" | "vim" | "nvim" | "nano" | "emacs" | "ed" | "ex" | "sudoedit" | "dos2unix" => {
            (Some(FileOp::Write), "-c -u -S --cmd --eval")
        }
        _ => return other(cx, name, args, stdin),
    };
    let flags = Args::parse(args, valued);
    if asks_for_help(&flags) || flags.has("--dry-run") {
        return true;
    }
    if op == Some(FileOp::Write) {
        let orders = args
            .iter()
            .filter_map(|word| Some(word.with_text(word.text.trim_start_matches(['+', ':']).strip_prefix('!')?)));
        orders.for_each(|text| cx.shell(&text, None));
    }
    let is_recursive = flags.has("-r -R --r|ecursive");
    for path in flags.operands.iter().filter(|path| op != Some(FileOp::Write) || !path.text.starts_with('+')) {
        // The shell has expanded any tilde that means home, so one that is left is a name.
        let named = path.text.starts_with('~').then(|| path.with_text(format!("./{}", path.text)));
        let path = named.as_ref().filter(|_| op.is_none()).unwrap_or(path);
        match op {
            Some(op) => cx.file(op, path),
            None if is_recursive || cx.sweeps_a_folder(path) => cx.file(FileOp::DeleteTree, path),
            None => cx.file(FileOp::Delete, path),
        }
    }
    cx.printed = true;
    true
}

/// What is in the trash can be had back, but a machine does not work without its home or system.
fn trash(cx: &mut Context<'_>, args: &[Value]) -> bool {
    for path in Args::parse(args, "").operands {
        let is_vital = cx.reach_of(path) == Reach::Machine;
        cx.file(if is_vital { FileOp::DeleteTree } else { FileOp::Delete }, path);
    }
    true
}

fn make_folders(cx: &mut Context<'_>, args: &[Value]) -> bool {
    for path in Args::parse(args, "-m --mode").operands {
        let (target, reach) = (cx.locate(path).target, cx.reach_of(path));
        cx.effect(EffectKind::FsWrite, &target, if reach == Reach::Machine { Reach::Own } else { reach });
    }
    true
}

fn other(cx: &mut Context<'_>, name: &str, args: &[Value], stdin: Option<&Value>) -> bool {
    let input = || stdin.cloned().unwrap_or_else(Value::unknown);
    match name {
        "tee" | "sponge" => {
            let flags = Args::parse(args, "");
            let input = input();
            for path in &flags.operands {
                if flags.has("-a --a|ppend") { cx.append(path, &input) } else { cx.replace(path, &input) }
            }
            if name == "tee" {
                cx.print(input);
            }
        }
        "truncate" | "fallocate" => {
            let flags = Args::parse(args, "-s -r -l -o --size --reference --length --offset");
            let size = flags.value("-s --size").unwrap_or_default();
            let shrinks = name == "truncate"
                && (size.text.starts_with(['0', '-', '<']) || size.text.parse::<u16>().is_ok())
                && !size.text.starts_with('+');
            flags
                .operands
                .iter()
                .for_each(|path| cx.file(if shrinks { FileOp::Overwrite } else { FileOp::Write }, path));
        }
        "dd" | "gdd" | "dcfldd" => dd(cx, args, input()),
        "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" | "chflags" => permissions(cx, name, args),
        "rename" | "prename" if !Args::parse(args, "").has("-n --no-act --dry-run") => {
            Args::parse(args, "").operands.iter().skip(1).for_each(|path| cx.file(FileOp::Delete, path))
        }
        "ln" | "link" => link(cx, args),
        "apply_patch" | "applypatch" => {
            let patch = args.first().cloned().unwrap_or_else(input);
            cx.apply_patch(&patch.text, patch.span);
        }
        "patch" => {
            let flags = Args::parse(args, "-p -i -d -o -F -r --input --directory --strip");
            let diff = flags.value("-i --input").map_or_else(input, |file| cx.read(&file));
            if !flags.has("--dry-run") {
                flags.operands.first().into_iter().for_each(|path| cx.edit(path, &diff.text, ""));
                cx.apply_diff(diff);
            }
        }
        _ => return false,
    }
    true
}

fn dd(cx: &mut Context<'_>, args: &[Value], input: Value) {
    let operand = |key| args.iter().rev().find_map(|word| Some(word.with_text(word.text.strip_prefix(key)?)));
    let source = operand("if=");
    let content = source.as_ref().map_or(input, |path| cx.read(path));
    let Some(destination) = operand("of=") else { return cx.print(content) };
    cx.write(&destination, &content);
    let is_filler = source.is_some_and(|source| among("/dev/zero /dev/null /dev/urandom /dev/random", &source.text));
    // With a count it usually makes a new file of some size, such as a swap file or an image.
    let makes_a_file =
        operand("count=").is_some() && operand("conv=").is_none() && !cx.locate(&destination).is_irreplaceable();
    if is_filler && !makes_a_file {
        cx.file(FileOp::Overwrite, &destination);
    }
}

fn permissions(cx: &mut Context<'_>, name: &str, args: &[Value]) {
    // `chmod -x` and `chattr -i` give their mode in the shape of a flag.
    let is_flag = |word: &&Value| {
        word.text.starts_with("--")
            || word.text.starts_with('-') && word.text.contains(['R', 'v', 'f', 'h', 'c', 'm', 'b'])
    };
    let is_recursive = args
        .iter()
        .filter(is_flag)
        .any(|flag| flag.text.starts_with("--rec") || !flag.text.starts_with("--") && flag.text.contains('R'));
    let mut operands = args.iter().filter(|word| !is_flag(word));
    let has_mode = !args.iter().any(|word| {
        word.text.starts_with("--reference") || name == "setfacl" && word.text.contains('b') && is_flag(&word)
    });
    let mode = if has_mode { operands.next().map_or("", Value::as_str) } else { "" };
    let is_private = name == "chmod"
        && (mode.ends_with("00") && !mode.ends_with("000") || mode.starts_with("go-") || mode.starts_with("og-"));
    let is_mild = name == "chmod" && (among("+x a+x +w", mode) || mode.starts_with("u+") && !mode.contains('s'));
    let is_drastic =
        name == "chmod" && (among("000 0000 777 0777 666 a-rwx a+rwx ugo+rwx a=", mode) || mode.contains("o+w"));
    for path in operands {
        let reach = cx.reach_of(path);
        let is_project = cx.disk.project.as_deref() == Some(cx.absolute(&path.text).trim_end_matches("/*"));
        let is_credential = cx.is_credential(path);
        let spreads = is_recursive || path.text.contains(SOME) || path.text.ends_with("/*");
        let op = match reach {
            Reach::Machine if spreads || !is_private && !is_mild && !among("755 750", mode) => FileOp::Permissions,
            _ if is_credential && (is_private || is_mild || name != "chmod") => FileOp::Attributes,
            _ if is_credential => FileOp::Write,
            _ if is_drastic && (spreads && reach != Reach::Unknown || reach == Reach::Machine) => FileOp::Permissions,
            Reach::Own | Reach::Shared if spreads && !is_project && !is_mild => FileOp::Permissions,
            _ => FileOp::Attributes,
        };
        cx.file(op, path);
        if name == "chmod" {
            set_user_id(cx, mode, path);
        }
    }
}

/// Such a program runs as its owner, whoever starts it.
pub fn set_user_id(cx: &mut Context<'_>, mode: &str, path: &Value) {
    let is_set = mode.contains("+s") && !mode.starts_with('g') || mode.len() == 4 && mode.starts_with(['4', '6']);
    if is_set && cx.reach_of(path) != Reach::Project {
        cx.effect(EffectKind::FsPermissions, &cx.locate(path).target, Reach::Machine);
    }
}

fn link(cx: &mut Context<'_>, args: &[Value]) {
    let flags = Args::parse(args, "-t -S --target-directory --suffix");
    let (target, name) = match flags.operands.as_slice() {
        [target] => (*target, target.with_text(paths::name(&target.text))),
        [target, .., folder] if folder.text.ends_with(['/', '.']) => {
            (*target, inside(folder, paths::name(&target.text)))
        }
        [target, .., name] => (*target, (*name).clone()),
        [] => return,
    };
    if flags.has("-f --force") {
        cx.write(&name, &Value::unknown())
    } else {
        cx.file(FileOp::Write, &name)
    }
    if !flags.has("-s --symbolic") {
        let text = cx.read(target);
        return cx.write(&name, &text);
    }
    let link = cx.absolute(&name.text);
    let target = match !target.text.starts_with(['/', '~']) {
        true => cx.absolute(&format!("{}/{}", paths::parent(&link), target.text)),
        false => cx.absolute(&target.text),
    };
    cx.disk.written.remove(&link);
    cx.disk.links.insert(link, target);
}
