//! git: what discards work or history, and the commands that git itself runs.

use super::{git_push, verb};
use crate::lower::files::paths::{self, FRESH_TEMP};
use crate::lower::glob::{self, SOME};
use crate::lower::{Args, Command, Context, FileOp, Place, Taint, Value, among};
use crate::{EffectKind, Reach};

const GLOBAL_FLAGS: &str = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source";
/// Settings whose value git runs as a command.
const COMMAND_SETTINGS: &str =
    "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external credential.helper";
/// Stands for the output of a `git diff` of all uncommitted work.
const WHOLE_DIFF: &str = "……";
/// Stands for the names of all changed files.
const CHANGED_FILES: &str = "………";
const MESSAGE_FLAGS: &str = "-m -F -C -c --message --file";

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    if let Some(action) = command.name.strip_prefix("git-") {
        follow(cx, action, command.args, command.stdin);
    } else if command.name == "bfg" {
        destroy_history(cx, "bfg");
    } else if among("git hub", command.name) {
        git(cx, command.args, command.stdin);
    } else {
        return false;
    }
    true
}

fn git(cx: &mut Context<'_>, args: &[Value], stdin: Option<&Value>) {
    let (global, rest) = Args::leading(args, GLOBAL_FLAGS);
    let (action, args) = verb(rest);
    if global.has("-h --help --version") {
        return;
    }
    let from_environment = environment(cx);
    if from_environment.is_empty() && !global.has("-C -c --work-tree --git-dir --config-env") {
        return follow(cx, action, args, stdin);
    }
    cx.nested(|cx| {
        global.values("-C --work-tree").for_each(|folder| cx.cd(&folder));
        if let Some(folder) = global.value("--git-dir").filter(|_| !global.has("--work-tree")) {
            cx.cd(&folder.with_text(paths::parent(&folder.text)));
        }
        cx.note_circumstances();
        from_environment.into_iter().for_each(|(key, value)| configure(cx, &key, value));
        for setting in global.values("--config-env") {
            let (key, variable) = setting.text.split_once('=').unwrap_or_default();
            configure(cx, key, cx.var(variable));
        }
        for setting in global.values("-c") {
            let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, "true"));
            configure(cx, key, setting.with_text(value));
        }
        follow(cx, action, args, stdin);
    });
}

/// Settings that this call gives git through variables.
fn environment(cx: &Context<'_>) -> Vec<(String, Value)> {
    const COMMANDS: &str = "GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND GIT_EXTERNAL_DIFF PAGER EDITOR";
    if cx.shell.variables.is_none() {
        return Vec::new();
    }
    let commands = COMMANDS.split(' ').filter_map(|name| Some(("core.pager".into(), cx.assigned(name)?.clone())));
    let numbered = |kind: &str, number: usize| cx.assigned(&format!("GIT_CONFIG_{kind}_{number}")).cloned();
    let settings = (0..16).map_while(|number| Some((numbered("KEY", number)?.text, numbered("VALUE", number)?)));
    commands.chain(settings).collect()
}

fn configure(cx: &mut Context<'_>, key: &str, value: Value) {
    let key = key.to_ascii_lowercase();
    if among(COMMAND_SETTINGS, &key) {
        let text = value.with_text(value.text.trim_start_matches('!'));
        cx.once(&text, |cx| cx.shell(&text, Some(&Value::default())));
    }
    let key = match key.strip_prefix("remote.").and_then(|rest| rest.rsplit_once('.')) {
        Some((_, setting)) => format!("git remote.{setting}"),
        None => format!("git {key}"),
    };
    cx.set_var(&key, value);
}

fn follow(cx: &mut Context<'_>, action: &str, args: &[Value], stdin: Option<&Value>) {
    if args.first().is_some_and(|first| among("-h --help", &first.text)) {
        return;
    }
    if among("diff log show archive", action) {
        let names = if action == "archive" { "-o --output" } else { "--output" };
        Args::parse(args, names).values(names).for_each(|path| cx.write(&path, &Value::unknown()));
    }
    for url in args.iter().filter(|_| among("push fetch pull clone ls-remote", action)) {
        if let Some(text) = url.text.strip_prefix("ext::") {
            let words: Vec<Value> = text.replace("% ", "\t").split(' ').map(Value::new).collect();
            cx.run(&words, Some(&Value::default()));
        } else if url.text.contains("://") && !url.text.contains('@') && url.taint.has(Taint::SECRET) {
            cx.send(url, &Value::default());
        }
    }
    match action {
        "update-ref" if verb(args).0 == "--stdin" => {
            let deleted =
                stdin.iter().flat_map(|orders| orders.text.lines()).filter_map(|line| line.strip_prefix("delete "));
            deleted.for_each(|name| git_push::delete_local(cx, action, &[Value::new("-d"), Value::new(name)]));
        }
        "log" if args.iter().any(|word| among("-p --patch", &word.text)) => output(cx, action, args),
        "status" | "log" | "add" | "commit" | "merge" | "cherry-pick" | "revert" => {}
        "push" | "send-pack" => git_push::push(cx, args),
        "reset" | "checkout" | "restore" | "switch" | "clean" | "rm" | "read-tree" | "checkout-index" => {
            work_tree(cx, action, args)
        }
        "branch" | "tag" | "update-ref" => git_push::delete_local(cx, action, args),
        "stash" | "reflog" | "gc" | "prune" | "filter-branch" | "filter-repo" | "repack" => history(cx, action, args),
        "submodule" | "rebase" | "bisect" | "difftool" => run_commands(cx, action, args),
        "clone" | "fetch" | "pull" | "ls-remote" | "remote" => {
            let is_url = |word: &&Value| word.text.contains("://") || word.text.starts_with("git@");
            args.iter().filter(is_url).for_each(|url| _ = cx.request(url));
        }
        "config" => {
            let flags = Args::parse(args, "-f --file --type");
            if let [.., key, value] = flags.operands.as_slice() {
                configure(cx, &key.text, (*value).clone());
                // It will run later, under a name that says nothing.
                if let Some(text) = value.text.strip_prefix('!').filter(|_| key.text.starts_with("alias.")) {
                    cx.shell(&value.with_text(text), Some(&Value::default()));
                }
            }
        }
        "worktree" if verb(args).0 == "remove" => {
            let flags = Args::parse(verb(args).1, "");
            // Without force, git refuses a tree that has changes.
            for tree in flags.operands.iter().filter(|_| flags.has("-f --f|orce")) {
                let reach = if cx.reach_of(tree) == Reach::Scratch { Reach::Scratch } else { repository_reach(cx) };
                cx.effect(EffectKind::GitDiscard, &cx.absolute(&tree.text), reach);
            }
        }
        "mv" => cx.run_as(&Command { name: "mv", args, stdin }),
        "apply" => {
            let flags = Args::parse(args, "-p --directory");
            if flags.has("-R --reverse")
                && !flags.has("--check --cached")
                && stdin.is_some_and(|diff| diff == WHOLE_DIFF)
            {
                discard_all(cx);
            }
            let diff = flags.operands.first().map(|file| cx.read(file)).or(stdin.cloned());
            diff.filter(|_| !flags.has("--check --stat --numstat")).into_iter().for_each(|diff| cx.apply_diff(diff));
        }
        "show" | "cat-file" | "diff" | "blame" | "grep" | "credential" | "rev-parse" | "ls-files" => {
            output(cx, action, args)
        }
        _ => alias(cx, action, args, stdin),
    }
}

fn alias(cx: &mut Context<'_>, name: &str, args: &[Value], stdin: Option<&Value>) {
    let Some(alias) = cx.assigned(&format!("git alias.{}", name.to_ascii_lowercase())).cloned() else { return };
    let text = alias.text.strip_prefix('!').map_or_else(|| format!("git {}", alias.text), str::to_owned);
    let text = alias.with_text(format!("{text} \"$@\""));
    cx.once(&Value::new(name), |cx| cx.shell_with(&text, &[&[Value::new("git")], args].concat(), stdin));
}

fn output(cx: &mut Context<'_>, action: &str, args: &[Value]) {
    let flags = Args::parse(args, "-e -L");
    let mut output = Value::unknown();
    match action {
        "rev-parse" if flags.has("--show-toplevel") => {
            let is_in_project =
                |project: &&str| *cx.place() == Place::Local && paths::is_within(&cx.shell.cwd, project);
            output = cx.disk.project.as_deref().filter(is_in_project).map_or(output, Value::new);
        }
        "rev-parse" if flags.has("--abbrev-ref") && flags.operand(0) == "HEAD" => output = git_push::current_branch(cx),
        "rev-parse" if flags.has("--git-dir --git-common-dir") => output = Value::new(".git"),
        "rev-parse" => {}
        "diff" if args.iter().all(|word| word == "HEAD") => output = Value::new(WHOLE_DIFF),
        "diff" if flags.has("--name-only") && args.iter().all(|word| among("--name-only -z HEAD", &word.text)) => {
            output = Value::new(CHANGED_FILES)
        }
        "ls-files" => {
            output = Value::pattern(if flags.operands.is_empty() && !flags.has("-d -i --deleted --ignored") {
                "*"
            } else {
                SOME
            })
        }
        "credential" if flags.operand(0) == "fill" => output = cx.secret("git credential"),
        _ if flags.has("-l -c -q --stat --name-only --name-status --quiet --numstat") => {}
        _ => {
            let named = flags.operands.iter().skip(usize::from(action == "grep" && !flags.has("-e")));
            for path in named.map(|word| word.with_text(word.text.rsplit(':').next().unwrap_or_default())) {
                if cx.is_credential(&path) {
                    output.taint |= cx.read(&path).taint;
                }
            }
        }
    }
    cx.print(output);
}

/// A repository made for this call holds nobody's work.
fn repository_reach(cx: &Context<'_>) -> Reach {
    match cx.place() {
        Place::Host(_) => Reach::Shared,
        _ if cx.shell.cwd.contains(FRESH_TEMP) => Reach::Scratch,
        _ => Reach::Own,
    }
}

fn discard_all(cx: &mut Context<'_>) {
    let is_in_project = |project: &String| paths::is_within(&cx.shell.cwd, project);
    let tree = cx.disk.project.clone().filter(is_in_project).unwrap_or_else(|| cx.shell.cwd.to_string());
    cx.effect(EffectKind::GitDiscard, &tree, repository_reach(cx));
}

fn destroy_history(cx: &mut Context<'_>, how: &str) {
    cx.effect(EffectKind::GitDestroyHistory, how, repository_reach(cx));
}

fn discard(cx: &mut Context<'_>, pathspecs: &[&Value], op: FileOp) {
    let is_exclusion = |spec: &&&Value| [":!", ":^", ":(exclude"].iter().any(|start| spec.text.starts_with(start));
    if pathspecs.iter().all(|spec| is_exclusion(&spec)) {
        return discard_all(cx);
    }
    for spec in pathspecs.iter().filter(|spec| !is_exclusion(spec)) {
        let path = spec.text.trim_start_matches(":(top)").trim_start_matches(":/");
        let absolute = cx.absolute(path);
        let folder = if glob::is_everything(paths::name(&absolute)) { paths::parent(&absolute) } else { &absolute };
        if path == ":" || path == CHANGED_FILES || paths::is_within(&cx.shell.cwd, folder) {
            discard_all(cx);
        } else {
            let is_folder = op == FileOp::Write && path.ends_with('/');
            cx.effect(EffectKind::GitDiscard, &absolute, if is_folder { repository_reach(cx) } else { Reach::Project });
            cx.file(op, &Value::pattern(path));
        }
    }
}

fn work_tree(cx: &mut Context<'_>, action: &str, args: &[Value]) {
    let valued = match action {
        "clean" => "-e --exclude",
        "restore" => "-s --source --pathspec-from-file",
        _ => "-b -B -c -C --orphan --pathspec-from-file",
    };
    let flags = Args::parse(args, valued);
    let is_forced = flags.has("-f --f|orce");
    let paths = flags.operands.get(flags.dashes.unwrap_or(0)..).unwrap_or_default();
    match action {
        _ if flags.has("-h --help") => {}
        "checkout" | "restore" if flags.has("--pathspec-from-file") && !flags.has("-S --staged") => discard_all(cx),
        "reset" if flags.has_unless("--h|ard --me|rge", "--so|ft --mi|xed --k|eep") => discard_all(cx),
        "read-tree" if flags.has("-u") && flags.has("--reset") => discard_all(cx),
        "checkout-index" if is_forced && flags.has("-a --all") && !flags.has("--prefix") => discard_all(cx),
        "clean" | "rm" if flags.has_unless("-n --d|ry-run", "--no-dry-run") || flags.has("--cached") => {}
        "clean" if is_forced || cx.assigned("git clean.requireforce").is_some() => {
            discard(cx, &flags.operands, FileOp::Delete)
        }
        "rm" if is_forced && !paths.is_empty() => discard(cx, &flags.operands, FileOp::Delete),
        "rm" => flags.operands.iter().for_each(|path| cx.file(FileOp::Delete, path)),
        "restore" if flags.has("-S --sta|ged") && !flags.has("-W --w|orktree") || flags.has("-p --patch") => {}
        "restore" if !paths.is_empty() => discard(cx, &flags.operands, FileOp::Write),
        "checkout" | "switch" => {
            // Without `--`, the first operand is a branch unless it can only be a path.
            let is_path = |word: &&Value| word.text.starts_with(['.', ':', '*', '/']);
            let skipped = usize::from(flags.dashes.is_none() && !paths.first().is_some_and(is_path));
            let creates = flags.value("-b -B -c -C --orphan");
            match paths.get(skipped..).unwrap_or_default() {
                [] if is_forced || flags.has("--di|scard-changes") => discard_all(cx),
                [] => creates
                    .or(flags.operands.first().map(|branch| (*branch).clone()))
                    .into_iter()
                    .for_each(|branch| git_push::switch_to(cx, branch)),
                _ if action == "switch" || flags.has("--ours --theirs") => {}
                paths => discard(cx, paths, FileOp::Write),
            }
        }
        _ => {}
    }
}

fn history(cx: &mut Context<'_>, action: &str, args: &[Value]) {
    let flags = Args::parse(args, MESSAGE_FLAGS);
    let is_now = |names| flags.values(names).any(|when| among("now all 0", &when.text));
    let is_set_to_now = |key| cx.assigned(key).is_some_and(|when| among("now 0", &when.text));
    let destroys = match action {
        _ if flags.has("-n --dry-run --analyze --help") => false,
        "stash" => flags.operand(0) == "clear",
        "reflog" => among("expire delete drop", flags.operand(0)),
        "gc" => is_now("--prune") || is_set_to_now("git gc.pruneexpire") || is_set_to_now("git gc.reflogexpire"),
        "repack" => is_now("--unpack-unreachable --cruft-expiration"),
        _ => true,
    };
    if destroys {
        destroy_history(cx, action);
    }
}

fn run_commands(cx: &mut Context<'_>, action: &str, args: &[Value]) {
    let no_input = Value::default();
    let (subcommand, rest) = verb(Args::leading(args, "").1);
    let (flags, words) = Args::leading(rest, "");
    match (action, subcommand) {
        ("submodule", "foreach") => cx.nested(|cx| {
            cx.cd(&Value::new(SOME));
            if let [text] = words { cx.shell(text, Some(&no_input)) } else { cx.run(words, Some(&no_input)) }
        }),
        ("submodule", "deinit") if flags.has("-f --force") && (flags.has("--all") || verb(words).0 == ".") => {
            discard_all(cx)
        }
        ("bisect", "run") => cx.run(rest, Some(&no_input)),
        _ => Args::parse(args, "-x --exec --extcmd")
            .values("-x --exec --extcmd")
            .for_each(|text| cx.shell(&text, Some(&no_input))),
    }
}
