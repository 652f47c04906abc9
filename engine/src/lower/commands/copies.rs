//! Copying and moving, on this machine and to others.

use super::{asks_for_help, changes, inside, remote};
use crate::Reach;
use crate::lower::files::{credentials, paths};
use crate::lower::{Args, Command, Context, FileOp, Taint, Value, among};

const RSYNC_FLAGS: &str = "-e -f -T -B --rsh --exclude --include --filter --exclude-from --include-from --files-from --port \
    --chmod --chown --rsync-path --backup-dir --link-dest --bwlimit --timeout --log-file --password-file";

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let name = command.name;
    let valued = match name {
        "cp" | "mv" | "gcp" | "gmv" | "ditto" => "-t -S --t|arget-directory --suffix",
        "install" => "-t -S -m -o -g --target-directory --mode --owner --group",
        "scp" => "-c -F -i -J -l -o -P -S",
        "rsync" => RSYNC_FLAGS,
        _ => return false,
    };
    let flags = Args::parse(command.args, valued);
    let folder = flags.value("-t --t|arget-directory").filter(|_| !among("scp rsync", name));
    let (destination, sources) = match (&folder, flags.operands.split_last()) {
        _ if asks_for_help(&flags) || name == "rsync" && flags.has("-n --dry-run --list-only") => return true,
        (Some(folder), _) => (folder, flags.operands.as_slice()),
        (None, Some((destination, sources))) => (*destination, sources),
        (None, None) => return true,
    };
    if let Some(text) = flags.value("-e --rsh").filter(|_| name == "rsync") {
        cx.shell(&text, Some(&Value::default()));
    }
    flags.values("-m --mode").for_each(|mode| changes::set_user_id(cx, &mode.text, destination));
    let is_folder = folder.is_some() || sources.len() > 1;
    let crosses = |path: &'_ Value| among("scp rsync", name).then(|| on_another_host(path)).flatten();
    for source in sources {
        let content = match crosses(source) {
            Some((host, path)) => {
                cx.request(&host);
                cx.capture(|cx| {
                    remote::on_host(cx, &host.text, |cx| {
                        let text = cx.read(&path);
                        cx.print(Value::unknown().tainted(text.taint));
                    })
                })
            }
            None => cx.pack(source),
        };
        match crosses(destination) {
            Some((host, path)) => {
                cx.send(&host, &content);
                remote::on_host(cx, &host.text, |cx| deliver(cx, source, &path, is_folder, &Value::unknown()));
            }
            None if name != "mv" && is_env_copy(cx, source, destination, is_folder) => {}
            None => deliver(cx, source, destination, is_folder, &content),
        }
        if name.ends_with("mv") || flags.has("--remove-source-files") {
            move_away(cx, source, destination);
        }
        if name == "rsync"
            && flags
                .has("--del --delete --delete-after --delete-before --delete-during --delete-delay --delete-excluded")
        {
            match crosses(destination) {
                Some((host, path)) => remote::on_host(cx, &host.text, |cx| mirror(cx, source, &path)),
                None => mirror(cx, source, destination),
            }
        }
    }
    true
}

/// The host and path of `user@host:path`.
fn on_another_host(word: &Value) -> Option<(Value, Value)> {
    let (host, path) = match word.text.split_once("://") {
        Some((_, rest)) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => word.text.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = host.rsplit('@').next().unwrap_or(host);
    Some((Value::new(host), Value::pattern(if path.is_empty() { "." } else { path })))
}

/// Where `source` lands. The facts do not say what is a folder, so the spelling must.
fn landing(cx: &mut Context<'_>, source: &Value, destination: &Value, is_folder: bool) -> Value {
    let name = paths::name(&destination.text);
    let is_folder = is_folder
        || source.glob
        || destination.text.ends_with('/')
        || among(". .. .ssh .aws .kube .codex .claude .gemini .copilot .byleave hooks plugins bin tmp", name)
        || cx.reach_of(destination) == Reach::Machine;
    let source_name = paths::name(source.text.rsplit(':').next().unwrap_or_default());
    if is_folder {
        inside(destination, if among(". *", source_name) { "…" } else { source_name })
    } else {
        destination.clone()
    }
}

pub fn deliver(cx: &mut Context<'_>, source: &Value, destination: &Value, is_folder: bool, content: &Value) {
    let path = landing(cx, source, destination, is_folder);
    if among("/dev/null /dev/zero", &source.text) { cx.replace(&path, content) } else { cx.write(&path, content) }
}

/// Making `.env` from its sample, or a copy of it that is guarded just as well, gives nothing away.
fn is_env_copy(cx: &mut Context<'_>, source: &Value, destination: &Value, is_folder: bool) -> bool {
    let path = landing(cx, source, destination, is_folder);
    let is_routine = credentials::is_env_file(&source.text)
        && credentials::is_env_file(&path.text)
        && cx.is_credential(&path)
        && cx.reach_of(source) != Reach::Scratch
        && cx.reach_of(&path) != Reach::Scratch;
    if is_routine {
        cx.file(FileOp::Attributes, &path);
        let target = cx.locate(&path).target;
        cx.disk.written.insert(target, Value::unknown().tainted(Taint::SECRET));
    }
    is_routine
}

/// A move loses nothing, unless it takes a whole tree to where things vanish.
fn move_away(cx: &mut Context<'_>, source: &Value, destination: &Value) {
    let is_folder = !paths::name(&source.text).trim_start_matches('.').contains('.');
    let is_lost = match cx.reach_of(source) {
        _ if destination.text == "/dev/null" => true,
        Reach::Machine => true,
        Reach::Own | Reach::Shared => is_folder && cx.reach_of(&inside(destination, "moved")) == Reach::Scratch,
        _ => false,
    };
    cx.file(if is_lost { FileOp::DeleteTree } else { FileOp::Delete }, source);
}

/// `rsync --delete` removes whatever the source lacks.
fn mirror(cx: &mut Context<'_>, source: &Value, destination: &Value) {
    let copies_contents = source.text.ends_with(['/', '.']);
    let folder =
        if copies_contents { inside(destination, "*") } else { inside(destination, paths::name(&source.text)) };
    cx.file(FileOp::DeleteTree, &folder);
}
