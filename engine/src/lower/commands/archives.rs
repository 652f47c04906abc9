//! Archives and compression, which carry what they hold to wherever they go.

use super::inside;
use crate::Reach;
use crate::lower::glob::SOME;
use crate::lower::{Args, Command, Context, FileOp, Taint, Value, among};

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    match command.name {
        "tar" | "gtar" | "bsdtar" => tar(cx, command),
        "zip" | "7z" | "7za" => {
            let flags = Args::parse(command.args, "-x -i -P -b");
            let skipped = usize::from(command.name != "zip");
            if let Some((archive, files)) = flags.operands.get(skipped..).and_then(<[_]>::split_first)
                && (command.name == "zip" || among("a u", flags.operand(0)))
            {
                let excluded =
                    command.args.iter().position(|word| word.text == "-x").map_or(&[][..], |at| &command.args[at..]);
                let files: Vec<_> = files.iter().copied().filter(|file| !excluded.contains(file)).collect();
                pack(
                    cx,
                    &files,
                    Some(archive),
                    if command.name == "zip" {
                        flags.has("-m --move")
                    } else {
                        command.args.iter().any(|word| word == "-sdel")
                    },
                );
            }
        }
        "unzip" => {
            let flags = Args::parse(command.args, "-d -x -P");
            let content = flags.operands.first().map_or_default(|archive| cx.read(archive));
            if flags.has("-p -c") {
                cx.print(Value::unknown().tainted(content.taint));
            } else if !flags.has("-l -t -v -Z") {
                unpack(cx, flags.value("-d"));
            }
        }
        "cpio" => {
            let flags = Args::parse(command.args, "-D -F -H -I -O --directory");
            if flags.has("-i --extract") && !flags.has("-t --list") {
                unpack(cx, flags.value("-D --directory"));
            }
        }
        "gpg" | "gpg2" | "age" => {
            let flags = Args::parse(command.args, "-o -r -R -i -u --output --recipient --passphrase --passphrase-file");
            let decrypts = flags.has("-d --decrypt");
            if decrypts || flags.has("-c -e --symmetric --encrypt --enarmor") {
                let input = flags.operands.first().map(|file| cx.read(file)).or(command.stdin.cloned());
                let taint = input.unwrap_or_default().taint;
                // What is encrypted into a file shows nothing.
                if flags.value("-o --output").map_or(decrypts || flags.operands.is_empty(), |file| file.text == "-") {
                    cx.print(Value::unknown().tainted(if decrypts { taint | Taint::DECODED } else { taint }));
                }
            }
            return false;
        }
        "gzip" | "gunzip" | "zcat" | "bzip2" | "bunzip2" | "bzcat" | "xz" | "unxz" | "xzcat" | "zstd" | "zstdcat" => {
            let flags = Args::parse(command.args, "-S -T -o");
            let mut taint = command.stdin.map_or(Taint::NONE, |input| input.taint);
            flags.operands.iter().for_each(|file| taint |= cx.read(file).taint);
            let expands = flags.has("-d --decompress") || command.name.contains("un") || command.name.ends_with("cat");
            if flags.operands.is_empty() || flags.has("-c --stdout") || command.name.ends_with("cat") {
                cx.print(Value::unknown().tainted(if expands { taint | Taint::DECODED } else { taint }));
            } else if !flags.has("-k -t -l --keep") && command.name != "zstd" {
                for file in &flags.operands {
                    let is_vital = flags.has("-r --recursive") && cx.reach_of(file) == Reach::Machine;
                    cx.file(if is_vital { FileOp::Overwrite } else { FileOp::Delete }, file);
                }
            }
        }
        _ => return false,
    }
    true
}

fn tar(cx: &mut Context<'_>, command: &Command<'_>) {
    // The first word is a bundle of flags even without its dash, and their values follow in order.
    let mut words = command.args.to_vec();
    if let Some(bundle) = words.first_mut().filter(|bundle| !bundle.text.starts_with('-')) {
        let (valued, plain): (String, String) = bundle.text.chars().partition(|letter| *letter == 'f');
        bundle.text = format!("-{plain}{valued}");
    }
    let valued = "-f -C -T -X -I --file --directory --files-from --exclude --exclude-from --strip-components --transform \
        --to-command --use-compress-program --checkpoint-action";
    let flags = Args::parse(&words, valued);
    for hook in flags.values("--to-command --checkpoint-action") {
        cx.shell(&hook.with_text(hook.text.trim_start_matches("exec=")), Some(&Value::unknown()));
    }
    let archive = flags.value("-f --file").filter(|archive| archive.text != "-");
    let folder = flags.value("-C --directory");
    if flags.has("-c -r -u --create --append --update") {
        let placed = |file: &&Value| match &folder {
            Some(folder) if !file.text.starts_with('/') => Value { glob: file.glob, ..inside(folder, &file.text) },
            _ => (*file).clone(),
        };
        let files: Vec<Value> = flags.operands.iter().map(placed).collect();
        return pack(cx, &files.iter().collect::<Vec<_>>(), archive.as_ref(), flags.has("--remove-files"));
    }
    let content = archive.map(|archive| cx.read(&archive)).or(command.stdin.cloned()).unwrap_or_default();
    if flags.has("-O --to-stdout") {
        cx.print(Value::unknown().tainted(content.taint));
    } else if flags.has("-x --extract --get") {
        unpack(cx, folder);
    }
}

fn pack(cx: &mut Context<'_>, files: &[&Value], archive: Option<&Value>, removes: bool) {
    let mut content = Value::unknown();
    for file in files {
        content.taint |= cx.pack(file).taint;
        if removes {
            cx.file(FileOp::DeleteTree, file);
        }
    }
    match archive.filter(|archive| archive.text != "-") {
        Some(archive) => cx.write(archive, &content),
        None => cx.print(content),
    }
}

/// What an archive holds is not known, only where it lands.
fn unpack(cx: &mut Context<'_>, folder: Option<Value>) {
    let folder = folder.unwrap_or_else(|| Value::new("."));
    // At the root it may land in any system folder, of which `/etc` stands for all.
    let folder = if cx.absolute(&folder.text) == "/" { Value::new("/etc") } else { folder };
    cx.file(FileOp::Write, &inside(&folder, SOME));
}
