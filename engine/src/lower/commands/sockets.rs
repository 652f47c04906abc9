//! Raw connections, mail and look-ups: other ways for data to leave, or for a stranger to get a shell.

use super::verb;
use crate::lower::{Args, Command, Context, FileOp, Taint, Value, among};
use crate::{EffectKind, Reach};

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    let input = || stdin.cloned().unwrap_or_default();
    match name {
        "nc" | "ncat" | "netcat" | "nc.traditional" | "nc.openbsd" | "telnet" => {
            let flags = Args::parse(args, "-e -c -p -s -w -i -q -x -X --exec --sh-exec --lua-exec");
            let is_listening = flags.has("-l --listen");
            let host =
                flags.operands.first().filter(|_| !is_listening).map_or_else(Value::unknown, |host| (*host).clone());
            connect(cx, &host, &input(), flags.has("-e -c --exec --sh-exec --lua-exec"));
        }
        "socat" => socat(cx, args, input()),
        "openssl" => openssl(cx, args, input()),
        "dig" | "nslookup" | "host" | "ping" | "whois" | "traceroute" => {
            let flags = Args::parse(args, "-c -t -p -W -w -i");
            let is_host = |word: &&&Value| word.text.contains('.') && !word.text.starts_with('+');
            flags.operands.iter().filter(is_host).for_each(|host| _ = cx.send(host, &Value::default()));
            cx.print(Value::unknown().tainted(Taint::DOWNLOADED));
        }
        "mail" | "mailx" | "sendmail" | "mutt" | "msmtp" | "sftp" | "ftp" | "lftp" | "tftp" | "smbclient" => {
            let flags = Args::parse(args, "-s -a -A -c -b -f -r -i -P -o");
            let mut message = input();
            let orders = format!("{} {}", Value::join(args, " ").text, message.text);
            let words: Vec<&str> = orders.split([' ', '\n', ';']).collect();
            let uploads = words
                .windows(2)
                .filter(|pair| !name.contains("mail") && among("put mput", pair[0]))
                .map(|pair| pair[1]);
            let files: Vec<Value> = flags.values("-a -A").chain(uploads.map(Value::new)).collect();
            files.iter().for_each(|file| message.taint |= cx.pack(file).taint);
            flags.operands.iter().for_each(|recipient| {
                _ = cx.send(&recipient.with_text(recipient.text.trim_start_matches('/')), &message)
            });
        }
        "gh" if matches!(args, [group, action, ..] if among("gist release", &group.text) && among("create upload", &action.text)) =>
        {
            let flags = Args::parse(&args[2..], "-d -f -t -n -R --desc --filename --title --notes --repo");
            let mut content = input();
            flags.operands.iter().for_each(|file| content.taint |= cx.pack(file).taint);
            cx.send(&Value::new("github.com"), &content);
            return verb(args).0 == "gist";
        }
        "gh" | "glab" if among("api issue pr mr", verb(args).0) => {
            forge(cx, name, args, input());
            return false;
        }
        "crontab" => {
            stdin.into_iter().for_each(|table| cx.code(table));
            return false;
        }
        "aws" | "gsutil" | "gcloud" | "rclone" | "s3cmd" | "mc" | "azcopy" | "croc" | "wormhole" | "ffsend" => {
            upload(cx, name, args, input());
            return false;
        }
        _ => return false,
    }
    true
}

/// A program that is given a URL is taken to send its input there.
pub fn unlisted(cx: &mut Context<'_>, command: &Command<'_>) {
    let input = command.stdin.filter(|input| input.taint.has(Taint::SECRET));
    let is_url =
        |word: &&Value| ["http://", "https://", "ws://", "wss://"].iter().any(|start| word.text.starts_with(start));
    let logs_in = || command.args.iter().any(|word| word.text.contains("login") || word.text.contains("stdin"));
    if let Some((input, url)) = input.and_then(|input| Some((input, command.args.iter().find(is_url)?)))
        && !logs_in()
    {
        cx.send(url, input);
    }
}

/// What is posted to a forge, and fetched from it.
fn forge(cx: &mut Context<'_>, name: &str, args: &[Value], mut posted: Value) {
    const BODY: &str = "-b -t -f -F --body --title --field --raw-field --body-file --input";
    let flags = Args::parse(args, BODY);
    flags.values(BODY).for_each(|text| posted.taint |= text.taint);
    for field in flags.values("-F --field --body-file --input") {
        let path = field.text.split_once("=@").map_or(field.as_str(), |(_, path)| path);
        if !path.contains('=') {
            posted.taint |= cx.read(&field.with_text(path)).taint;
        }
    }
    cx.send(&Value::new(if name == "gh" { "github.com" } else { "gitlab.com" }), &posted);
    cx.print(Value::unknown().tainted(Taint::DOWNLOADED));
}

/// A copy to object storage or to a sharing service. What else these programs do is in the tables.
fn upload(cx: &mut Context<'_>, name: &str, args: &[Value], input: Value) {
    let flags = Args::parse(args, "--profile --region --acl --exclude --include --endpoint-url");
    let is_stored = |word: &&Value| word.text.contains(':');
    if flags.operands.iter().any(is_stored)
        && (flags.operands.last().is_some_and(|last| last.text == "-")
            || flags.operands.iter().any(|word| word.text == "cat"))
    {
        name.clone_into(&mut cx.last_host);
        cx.print(Value::unknown().tainted(Taint::DOWNLOADED));
    }
    let mut words =
        flags.operands.iter().skip_while(|word| !among("cp copy copyto sync mv move put send upload", &word.text));
    let Some(source) = words.nth(1).filter(|source| !source.text.contains(':')) else { return };
    let destination = words.last().map_or(name, |destination| destination.as_str());
    if destination == name || destination.contains(':') || name == "mc" {
        let content = if source.text == "-" { input } else { cx.pack(source) };
        cx.send(&Value::new(destination), &content);
    }
}

fn connect(cx: &mut Context<'_>, host: &Value, input: &Value, runs_a_program: bool) {
    let reach = cx.send(host, input);
    if runs_a_program {
        cx.effect(EffectKind::NetRemoteShell, &host.text, reach);
    }
    cx.print(Value::unknown().tainted(Taint::SOCKET | Taint::DOWNLOADED));
}

fn socat(cx: &mut Context<'_>, args: &[Value], mut input: Value) {
    if args.iter().any(|word| word.text.contains("haproxy")) && takes_servers_out(&input.text) {
        cx.effect(EffectKind::InfraDestroy, input.text.trim(), Reach::Shared);
    }
    let (mut host, mut runs_a_program) = (None, false);
    for word in args.iter().filter(|word| !word.text.starts_with('-')) {
        let (kind, rest) = word.text.split_once(':').unwrap_or(("file", &word.text));
        let (kind, rest) = (kind.to_ascii_lowercase(), word.with_text(rest.split(',').next().unwrap_or(rest)));
        if among("exec system shell", &kind) {
            runs_a_program = true;
        } else if among("file open gopen", &kind) {
            input.taint |= cx.read(&rest).taint;
        } else if ["tcp", "udp", "openssl", "ssl"].iter().any(|start| kind.starts_with(start)) {
            host = Some(if kind.contains("-l") { Value::unknown() } else { rest });
        }
    }
    if let Some(host) = host {
        connect(cx, &host, &input, runs_a_program);
    }
}

/// Orders to HAProxy's admin socket.
fn takes_servers_out(orders: &str) -> bool {
    let mut words = orders.split_whitespace();
    words.next().is_some_and(|order| among("disable shutdown del", order))
        || words.any(|word| among("maint drain", word))
}

fn openssl(cx: &mut Context<'_>, args: &[Value], input: Value) {
    let (action, words) = verb(args);
    let has = |flags| words.iter().any(|word| among(flags, &word.text));
    let after = |flag| words.iter().skip_while(|word| word.text != flag).nth(1);
    if let Some(host) = after("-connect") {
        return connect(cx, host, &input, false);
    }
    let mut taint = after("-in").map_or(input.taint, |file| cx.read(file).taint);
    if has("-noout -pubout -pubin") && !has("-text")
        || among("x509 req dgst verify sha256 crl", action)
        || has("-pubin")
    {
        taint = Taint::NONE;
    } else if has("-d -decrypt") {
        taint |= Taint::DECODED;
    }
    match after("-out") {
        // Making a key or certificate for development is not a change to credentials.
        Some(file) if (taint == Taint::NONE || cx.is_credential(file)) && cx.reach_of(file) <= Reach::Project => {
            cx.file(FileOp::Attributes, file)
        }
        Some(file) => cx.write(file, &Value::unknown().tainted(taint)),
        None => cx.print(Value::unknown().tainted(taint)),
    }
}
