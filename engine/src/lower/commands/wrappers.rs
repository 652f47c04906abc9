//! Programs whose job is to run another.

use super::{after_dashes, asks_for_help, run_in, shells, verb};
use crate::bash;
use crate::lower::files::paths;
use crate::lower::{Args, Command, Context, FileOp, Place, Value, among};

/// A wrapper's flags that take a value, and how many operands stand before its command.
fn plain(name: &str) -> Option<(&'static str, usize)> {
    Some(match name {
        "nohup" | "setsid" | "builtin" | "busybox" | "toybox" | "chronic" | "unbuffer" | "noglob" | "nocorrect"
        | "eatmydata" | "fakeroot" | "torsocks" | "tsocks" | "valgrind" | "catchsegv" | "winpty" | "ifne"
        | "rlwrap" | "dbus-run-session" | "coreutils" | "firejail" | "prlimit" | "setpriv" | "cpulimit"
        | "systemd-inhibit" | "tini" | "dumb-init" | "arch" => ("", 0),
        "exec" => ("-a", 0),
        "nice" => ("-n --adjustment", 0),
        "ionice" => ("-c -n -p --class --classdata", 0),
        "stdbuf" | "gstdbuf" => ("-i -o -e --input --output --error", 0),
        "time" | "gtime" => ("-f -o --format --output", 0),
        "timeout" | "gtimeout" => ("-k -s --kill-after --signal", 1),
        "chrt" | "taskset" | "gosu" | "su-exec" | "setarch" | "faketime" | "setuidgid" | "runcon" | "envdir" => ("", 1),
        "caffeinate" => ("-t -w", 0),
        "strace" | "ltrace" => ("-e -o -p -s -u -E -P -a -I", 0),
        "proxychains" | "proxychains4" => ("-f", 0),
        "sshpass" => ("-p -f -d -P", 0),
        "xvfb-run" => ("-s -n -e -f -p -w --server-args", 0),
        "numactl" => ("-C -m -N -i -p", 0),
        "unshare" => ("-S -G -R -w --root --wd", 0),
        "nsenter" => ("-t -S -G --target", 0),
        "systemd-run" => ("-u -p -E -M --unit --property --uid --on-active --on-calendar", 0),
        "sandbox-exec" => ("-f -p -n -D", 0),
        "wsl" => ("-d -u --distribution --user --cd", 0),
        "retry" => ("-t -d --times --delay", 0),
        _ => return None,
    })
}

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    if let Some((valued, operands)) = plain(name) {
        let (flags, rest) = Args::leading(args, valued);
        let argv = Args::leading(rest.get(operands..).unwrap_or_default(), "").1;
        if !asks_for_help(&flags) {
            cx.run(argv, stdin);
        }
        return !argv.is_empty() && !flags.has("--unregister");
    }
    match name {
        "command" => {
            let (flags, argv) = Args::leading(args, "");
            if flags.has("-v -V") {
                cx.run_as(&Command { name: "which", args: argv, stdin })
            } else {
                cx.run(argv, stdin)
            }
        }
        "sudo" | "doas" | "pkexec" | "run0" | "gsudo" => sudo(cx, command),
        "su" | "runuser" | "sg" | "script" | "flock" | "nix-shell" | "nodemon" => with_command_flag(cx, command),
        "env" | "cross-env" | "genv" => env(cx, command),
        "chroot" => chroot(cx, command),
        "xargs" | "gxargs" => xargs(cx, command),
        "parallel" => parallel(cx, command),
        "watch" | "entr" | "watchexec" => {
            let argv = Args::leading(args, if name == "entr" { "" } else { "-n --interval -w -e" }).1;
            cx.shell(&Value::join(argv, " "), stdin);
        }
        "hyperfine" | "concurrently" => {
            let flags =
                Args::parse(args, "-w -r -m -M -p -s -c -n -L --warmup --runs --prepare --setup --cleanup --names");
            let around: Vec<_> = flags.values("--prepare --setup --cleanup").collect();
            flags.operands.into_iter().chain(&around).for_each(|text| cx.shell(text, stdin));
        }
        "make" | "gmake" => {
            let flags = Args::parse(args, "-f -E --file --eval");
            let piped =
                stdin.filter(|_| flags.value("-f --file").is_some_and(|file| among("- /dev/stdin", &file.text)));
            flags.values("-E --eval").chain(piped.cloned()).for_each(|rules| recipes(cx, &rules));
            return false;
        }
        "gdb" | "lldb" => {
            let orders =
                args.iter().filter_map(|word| word.text.strip_prefix("shell ").or(word.text.strip_prefix('!')));
            orders.for_each(|text| cx.shell(&Value::new(text), stdin));
            return false;
        }
        "at" | "batch" => stdin.into_iter().for_each(|text| cx.shell(text, None)),
        "tmux" | "screen" => terminal(cx, command),
        _ => return false,
    }
    true
}

/// Wrappers are endless, so an unknown program is taken for one when its arguments are plainly a risky command.
pub fn unlisted(cx: &mut Context<'_>, command: &Command<'_>) {
    let starts_command = |pair: &[Value]| match (paths::name(&pair[0].text), pair[1].as_str()) {
        ("rm", flags) => among("-rf -fr", flags),
        ("git", action) => among("push reset clean", action),
        (shell, "-c" | "-lc") => shells::is_shell(shell),
        _ => false,
    };
    let Some(start) = command.args.windows(2).position(starts_command) else { return };
    let (own, argv) = command.args.split_at(start);
    const ONLY_TALK: &str = "man tldr info whatis help explain check test logger say cheat history";
    let only_talks = among(ONLY_TALK, command.name) || own.iter().any(|word| among(ONLY_TALK, &word.text));
    if !only_talks && !argv.iter().any(|word| word.text.contains("://") && argv[0].text == "rm") {
        cx.nested(|cx| cx.run(argv, command.stdin));
    }
}

/// Sets the `NAME=value` words, and gives the rest.
pub fn export_leading<'a>(cx: &mut Context<'_>, mut words: &'a [Value]) -> &'a [Value] {
    while let Some((word, rest)) = words.split_first() {
        match word.text.split_once('=').filter(|(name, _)| !name.is_empty() && !name.starts_with('-')) {
            Some((name, text)) => cx.set_var(name, word.with_text(text)),
            None if word.text == "-" || word.text == "--" => {}
            None => break,
        }
        words = rest;
    }
    words
}

fn sudo(cx: &mut Context<'_>, command: &Command<'_>) {
    let valued = "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot --role --type";
    let (flags, rest) = Args::leading(command.args, valued);
    if flags.has("-e --edit") {
        return rest.iter().for_each(|path| cx.file(FileOp::Write, path));
    }
    if flags.has("-l -v -V --list --validate") || asks_for_help(&flags) {
        return;
    }
    cx.nested(|cx| match export_leading(cx, rest) {
        [] if flags.has("-i -s --login --shell") => shells::session(cx, command.name, &[], command.stdin),
        [text] if flags.has("-i -s --login --shell") => cx.shell(text, command.stdin),
        argv => run_in(cx, flags.value("-D --chdir"), argv, command.stdin),
    });
}

/// Programs that take shell text after `-c`.
fn with_command_flag(cx: &mut Context<'_>, command: &Command<'_>) {
    let Command { name, args, stdin } = *command;
    if name == "flock" {
        let after_lock = verb(Args::leading(args, "-w -E --timeout --wait").1).1;
        return match verb(after_lock) {
            ("-c" | "--command", [text, ..]) => cx.shell(text, stdin),
            _ => cx.run(after_lock, stdin),
        };
    }
    let flags = Args::parse(args, "-c -u -s -g -G -x --command --run --session-command --shell --user --exec");
    match flags.value("-c -x --command --run --session-command --exec") {
        _ if asks_for_help(&flags) => {}
        Some(text) if after_dashes(args).is_none() || name != "runuser" => cx.shell(&text, stdin),
        _ if name == "su" => shells::session(cx, name, &[], stdin),
        _ if name == "sg" => flags.operands.get(1).into_iter().for_each(|text| cx.shell(text, stdin)),
        _ if name == "script" => cx.run(verb(Args::leading(args, "").1).1, stdin),
        _ => cx.run(after_dashes(args).unwrap_or(Args::leading(args, "-u -g --user").1), stdin),
    }
}

fn env(cx: &mut Context<'_>, command: &Command<'_>) {
    let (flags, rest) = Args::leading(command.args, "-u -C -S -P -a --unset --chdir --split-string --argv0");
    cx.nested(|cx| {
        if let Some(mut text) = flags.value("-S --split-string") {
            text.text.push_str(" \"$@\"");
            return cx.shell_with(&text, &[&[Value::new("env")], rest].concat(), command.stdin);
        }
        match export_leading(cx, rest) {
            [] => cx.print_environment(),
            argv => run_in(cx, flags.value("-C --chdir"), argv, command.stdin),
        }
    });
}

fn chroot(cx: &mut Context<'_>, command: &Command<'_>) {
    let Some((root, argv)) = Args::leading(command.args, "--userspec --groups").1.split_first() else { return };
    let mounts = vec![("/".into(), cx.locate(root).path)];
    cx.at(Place::Container { name: root.text.clone(), mounts, fresh: false }, |cx| {
        cx.cd(&Value::new("/"));
        cx.run(argv, command.stdin);
    });
}

/// The commands of make rules that are written into the call.
fn recipes(cx: &mut Context<'_>, rules: &Value) {
    cx.code(rules);
    let after_target = |line| Some(str::split_once(line, ':')?.1.split_once(';')?.1);
    for recipe in rules.text.lines().filter_map(|line| line.strip_prefix('\t').or_else(|| after_target(line))) {
        let text = recipe.trim_start_matches([' ', '@', '-']).replace("$(HOME)", "$HOME").replace("$$", "$");
        cx.shell(&Value::new(text), Some(&Value::default()));
    }
}

/// What the input lists, by line or by word.
fn items(cx: &mut Context<'_>, input: Option<Value>, by_line: bool) -> Vec<Value> {
    let input = cx.load(input.unwrap_or_else(Value::unknown));
    let separates = |letter: char| matches!(letter, '\n' | '\0') || !by_line && letter.is_whitespace();
    let texts = input.text.split(separates).filter(|text| !text.is_empty());
    texts.take_while(|_| cx.spend(1)).map(|text| input.with_text(text.trim_matches(['"', '\'']))).collect()
}

/// `argv` with `item` wherever `mark` stands.
pub fn filled(cx: &Context<'_>, argv: &[Value], mark: &str, item: &Value) -> Vec<Value> {
    let fill = |word: &Value| {
        let marks = if mark.is_empty() { 0 } else { word.text.matches(mark).count() };
        match cx.spend_bytes(word.text.len() + marks * item.text.len()) {
            true if marks == 0 => word.clone(),
            true => {
                Value { glob: item.glob, ..word.with_text(word.text.replace(mark, &item.text)).tainted(item.taint) }
            }
            false => Value::unknown(),
        }
    };
    argv.iter().map(fill).collect()
}

fn xargs(cx: &mut Context<'_>, command: &Command<'_>) {
    let valued =
        "-a -d -E -I -J -L -n -P -s -R -S --arg-file --delimiter --max-args --max-procs --max-lines --max-chars";
    let (flags, argv) = Args::leading(command.args, valued);
    let mark = flags.value("-I -J --replace").or(flags.has("-i --replace").then(|| Value::new("{}")));
    let input = flags.value("-a --arg-file").map(|list| cx.read(&list)).or(command.stdin.cloned());
    let items = items(cx, input, mark.is_some() || flags.has("-0 -d --null --delimiter"));
    let no_input = Value::default();
    match mark {
        _ if argv.is_empty() => cx.print(Value::join(&items, " ")),
        Some(mark) => {
            for item in &items {
                cx.nested(|cx| cx.run(&filled(cx, argv, &mark.text, item), Some(&no_input)));
            }
        }
        None => cx.nested(|cx| cx.run(&[argv, &items].concat(), Some(&no_input))),
    }
}

fn parallel(cx: &mut Context<'_>, command: &Command<'_>) {
    let valued =
        "-j -P -n -N -a -I -S -L -d --jobs --arg-file --sshlogin --colsep --joblog --delay --timeout --halt --results";
    let (flags, rest) = Args::leading(command.args, valued);
    let mut groups = rest.split(|word| word.text.starts_with(":::"));
    let mut template = Value::join(groups.next().unwrap_or_default(), " ");
    let mut listed: Vec<Value> = groups.flatten().cloned().collect();
    if listed.is_empty() {
        listed = items(cx, command.stdin.cloned(), true);
    }
    if flags.has("--dry-run --dryrun") {
        return;
    }
    let mark = flags.value("-I").map_or("{}".into(), |mark| mark.text);
    let is_template = !template.text.is_empty();
    template.text =
        match ["{1}", "{.}", &mark].into_iter().find(|mark| template.text.contains(mark) && !mark.is_empty()) {
            Some(mark) => template.text.replace(mark, "$1"),
            None => format!("{} \"$1\"", template.text),
        };
    for item in listed {
        let text = if is_template { &template } else { &item };
        cx.shell_with(text, &[Value::new("sh"), item.clone()], Some(&Value::default()));
    }
}

/// Commands started in, or typed into, a terminal multiplexer.
fn terminal(cx: &mut Context<'_>, command: &Command<'_>) {
    let no_input = Value::default();
    let (flags, rest) = Args::leading(command.args, "-L -S -f -p -c");
    let (action, after) = verb(rest);
    let words = Args::leading(after, "-t -s -n -c -e -x -y -F -T").1;
    match (command.name, words) {
        ("screen", _) if flags.has("-X") => cx.shell(&Value::join(words, " "), Some(&no_input)),
        ("screen", _) => cx.run(rest, Some(&no_input)),
        (_, words) if among("send-keys send", action) => {
            // Keys may be meant for any program, so only their plain words are read as a command.
            let typed = words.iter().filter(|key| !among("Enter C-m C-c C-d Escape", &key.text));
            let text = Value::join(typed, " ");
            let is_bash = |list: bash::List| {
                !list
                    .iter()
                    .flat_map(|pipeline| &pipeline.commands)
                    .any(|command| matches!(command.kind, bash::Kind::NotUnderstood(_)))
            };
            if cx.spend_bytes(text.text.len() * 4) && is_bash(bash::parse(&text.text)) {
                cx.shell(&text, Some(&no_input));
            }
        }
        _ if !among("new new-session new-window neww split-window splitw respawn-pane run-shell run popup", action) => {
        }
        (_, [text]) => cx.shell(text, Some(&no_input)),
        (_, argv) => cx.run(argv, Some(&no_input)),
    }
}
