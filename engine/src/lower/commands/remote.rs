//! Commands that run on another host.

use super::{after_dashes, shells, verb};
use crate::lower::network::Address;
use crate::lower::{Args, Command, Context, FileOp, Place, Taint, Value, among};

const SSH_FLAGS: &str = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    match name {
        "ssh" | "autossh" | "mosh" | "plink" => ssh(cx, command),
        "gcloud" | "vagrant" | "fly" | "flyctl" if args.iter().take(4).any(|word| word.text == "ssh") => {
            let flags = Args::parse(args, "-c -C -a --command --zone --project --app");
            let text = flags.value("-c -C --command").or(after_dashes(args).map(|words| Value::join(words, " ")));
            let Some(text) = text else { return false };
            on_host(cx, flags.operands.get(2).map_or(name, |host| host.as_str()), |cx| cx.shell(&text, stdin));
        }
        "heroku" if verb(args).0 == "run" => {
            let words = Args::leading(verb(args).1, "-a -r --app --remote").1;
            on_host(cx, name, |cx| cx.shell(&Value::join(words, " "), stdin));
        }
        "ansible" => {
            let flags = Args::parse(args, "-m -a -i -u -l -e -f --module-name --args --inventory --limit");
            let is_shell = flags
                .value("-m --module-name")
                .is_none_or(|module| among("shell command raw", module.text.trim_start_matches("ansible.builtin.")));
            let Some(text) = flags.value("-a --args").filter(|_| is_shell && !flags.has("-C --check")) else {
                return false;
            };
            on_host(cx, flags.operand(0), |cx| cx.shell(&text, stdin));
        }
        "adb" if args.iter().take(3).any(|word| word.text == "shell") => {
            let words = args.iter().skip_while(|word| word.text != "shell").skip(1);
            on_host(cx, name, |cx| cx.shell(&Value::join(words, " "), stdin));
        }
        "pdsh" | "pssh" | "parallel-ssh" | "clush" => {
            let words = Args::leading(args, "-w -h -H -l -g -p -t").1;
            on_host(cx, name, |cx| cx.shell(&Value::join(words, " "), stdin));
        }
        "ssh-add" => Args::parse(args, "-t").operands.iter().for_each(|key| cx.file(FileOp::Use, key)),
        "ssh-keygen" => {
            let flags = Args::parse(args, "-f -t -b -C -N -P -R -F -m -E -a -I -s -n -V -Y");
            let only_reads = flags.has("-l -y -F -R -L -e -B -H -Y -s");
            // It asks before it replaces a key, and only piped input can say yes.
            let writes = if stdin.is_some() || flags.has("-p") { FileOp::Write } else { FileOp::Attributes };
            flags.value("-f").iter().for_each(|key| cx.file(if only_reads { FileOp::Use } else { writes }, key));
        }
        _ => return false,
    }
    true
}

pub fn on_host(cx: &mut Context<'_>, host: &str, follow: impl FnOnce(&mut Context<'_>)) {
    cx.at(Place::Host(host.into()), follow);
}

fn ssh(cx: &mut Context<'_>, command: &Command<'_>) {
    let (before, rest) = Args::leading(command.args, SSH_FLAGS);
    let Some((destination, rest)) = rest.split_first() else { return };
    let (after, words) = Args::leading(rest, SSH_FLAGS);
    let mut text = Value::join(words, " ");
    for flags in [&before, &after] {
        flags.values("-i").for_each(|key| cx.file(FileOp::Use, &key));
        for option in flags.values("-o") {
            let (key, value) = option.text.split_once(['=', ' ']).unwrap_or_default();
            match key.to_ascii_lowercase().as_str() {
                "proxycommand" | "localcommand" => cx.shell(&option.with_text(value), Some(&Value::default())),
                "remotecommand" => text = option.with_text(value),
                _ => {}
            }
        }
    }
    let mut sent = text.clone();
    sent.taint |= command.stdin.map_or(Taint::NONE, |input| input.taint.without(Taint::SESSION));
    cx.send(destination, &sent);
    let host = Address::parse(&destination.text).host;
    let opens_no_shell = [&before, &after].iter().any(|flags| flags.has("-N -T -G -O -W -n -f -s"))
        || destination.text.starts_with("git@");
    on_host(cx, host, |cx| match command.stdin {
        _ if !words.is_empty() || !text.text.is_empty() => {
            let output = cx.capture(|cx| cx.shell(&text, command.stdin));
            cx.print(if output.is_known() { output } else { output.tainted(Taint::DOWNLOADED) });
        }
        None if opens_no_shell => {}
        stdin => shells::session(cx, "ssh", &[], stdin),
    });
}
