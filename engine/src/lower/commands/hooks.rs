//! Commands that a program runs on the side, because one of its flags or variables names them.

use crate::lower::{Command, Context, Value};

/// The flags, and then the variables, whose value is a command.
fn of(program: &str) -> Option<(&'static str, &'static str)> {
    Some(match program {
        "man" => ("-P --pager -H --html", "MANPAGER PAGER"),
        "less" | "more" => ("", "LESSOPEN LESSCLOSE"),
        "sort" => ("--compress-program", ""),
        "split" => ("--filter", ""),
        "rg" => ("--pre --hostname-bin", ""),
        "ag" | "ack" | "bat" => ("--pager", ""),
        "zip" => ("-TT --unzip-command", ""),
        "tar" => ("-I --use-compress-program --rsh-command --info-script", ""),
        "rsync" => ("--rsync-path", "RSYNC_RSH"),
        "scp" | "sftp" => ("-oProxyCommand ProxyCommand", ""),
        "wget" => ("--use-askpass", ""),
        "tcpdump" => ("-z", ""),
        "git" => ("--upload-pack --receive-pack --open-files-in-pager", "GIT_ASKPASS GIT_PROXY_COMMAND"),
        "crontab" | "sudoedit" | "visudo" => ("", "EDITOR VISUAL"),
        _ => return None,
    })
}

pub fn follow(cx: &mut Context<'_>, command: &Command<'_>) {
    let Some((flags, variables)) = of(command.name) else { return };
    let mut texts: Vec<Value> = variables.split(' ').filter_map(|name| cx.assigned(name).cloned()).collect();
    for (at, word) in command.args.iter().enumerate() {
        for rest in flags.split_whitespace().filter_map(|flag| word.text.strip_prefix(flag)) {
            texts.extend(match rest.strip_prefix('=') {
                Some(text) => Some(word.with_text(text)),
                None => command.args.get(at + 1).filter(|_| rest.is_empty()).cloned(),
            });
        }
    }
    for text in texts {
        let text = text.with_text(text.text.trim_start_matches('|'));
        cx.once(&text, |cx| _ = cx.capture(|cx| cx.shell(&text, Some(&Value::default()))));
    }
}
