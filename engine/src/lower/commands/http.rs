//! curl, wget and HTTPie: what they fetch, save, send and delete.

use super::{asks_for_help, inside};
use crate::lower::files::paths;
use crate::lower::network::Address;
use crate::lower::{Args, Command, Context, FileOp, Taint, Value, among};

const CURL_BODY: &str =
    "-d -F --data --data-raw --data-binary --data-ascii --data-urlencode --json --form --form-string --url-query";
const CURL_FLAGS: &str = "-d -F --data --data-raw --data-binary --data-ascii --data-urlencode --json --form --form-string \
    --url-query -A -b -c -C -D -e -E -H -K -m -o -P -Q -r -T -u -U -w -x -X -y -Y -z --url --request --header --output \
    --output-dir --upload-file --user --user-agent --cookie --cookie-jar --dump-header --referer --cert --key --cacert --capath \
    --config --max-time --connect-timeout --retry --retry-delay --retry-max-time --write-out --proxy --proto --resolve \
    --connect-to --unix-socket --limit-rate --max-redirs --range --netrc-file --oauth2-bearer --aws-sigv4 --interface \
    --noproxy --max-filesize --mail-from --mail-rcpt --socks5 --socks5-hostname --proxy-user --trace --stderr";
const WGET_FLAGS: &str = "-O -o -a -P -i -t -T -w -U -e -l -A -R -D --output-document --output-file --directory-prefix \
    --input-file --tries --timeout --user-agent --header --post-data --post-file --body-data --body-file --method --user --password";

#[derive(Default)]
struct Request {
    method: Option<Value>,
    urls: Vec<Value>,
    body: Value,
    /// Where the response is saved: a file, or with `keeps_name` a folder.
    saved: Option<Value>,
    keeps_name: bool,
}

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let valued = match command.name {
        "curl" | "curlie" => CURL_FLAGS,
        "wget" | "wget2" => WGET_FLAGS,
        "http" | "https" | "xh" | "xhs" => "-a -A -o --auth --auth-type --output --session --verify --timeout --raw",
        "lynx" | "w3m" | "links" | "lwp-request" => {
            for url in command.args.iter().filter(|word| word.text.contains("://")) {
                let page = cx.http("GET", url, &Value::default());
                cx.print(page);
            }
            return true;
        }
        "aria2c" | "fetch" | "axel" => "-o -d -x -s -n --out --dir",
        _ => return false,
    };
    let flags = Args::parse(command.args, valued);
    if asks_for_help(&flags) {
        return true;
    }
    cx.check_links(command.args);
    let mut request = match command.name {
        "curl" | "curlie" => curl(cx, &flags, command.stdin),
        "http" | "https" | "xh" | "xhs" => httpie(cx, &flags, command.stdin),
        _ => wget(cx, command.name, &flags),
    };
    let default_method = if request.body.text.is_empty() { "GET" } else { "POST" };
    if request.urls.is_empty() {
        request.urls.push(Value::unknown());
    }
    for url in &request.urls {
        let response = cx.http(request.method.as_ref().map_or(default_method, Value::as_str), url, &request.body);
        match &request.saved {
            Some(folder) if request.keeps_name => {
                let name = Some(paths::name(Address::parse(&url.text).path)).filter(|name| !name.is_empty());
                cx.write(&inside(folder, name.unwrap_or("index.html")), &response);
            }
            Some(file) if file.text != "-" => cx.write(file, &response),
            _ => cx.print(response),
        }
    }
    true
}

fn file_or_input(cx: &mut Context<'_>, path: &Value, stdin: Option<&Value>) -> Value {
    if among("- . /dev/stdin", &path.text) { stdin.cloned().unwrap_or_default() } else { cx.pack(path) }
}

/// A value, or with `@` or `<` before it a file's text.
fn field(cx: &mut Context<'_>, value: &Value, stdin: Option<&Value>) -> Value {
    let names_a_file = |(name, _): &(&str, &str)| {
        name.trim_end_matches([':', '=']).chars().all(|letter| letter.is_alphanumeric() || "_-[]".contains(letter))
    };
    match value.text.split_once('@').filter(names_a_file).or(value.text.split_once("=<").filter(names_a_file)) {
        Some((_, path)) => {
            file_or_input(cx, &value.with_text(path.split(';').next().unwrap_or(path)), stdin).tainted(value.taint)
        }
        None => value.clone(),
    }
}

fn curl(cx: &mut Context<'_>, flags: &Args<'_>, stdin: Option<&Value>) -> Request {
    let mut body = Value::default();
    flags.values(CURL_BODY).for_each(|value| body.push(&field(cx, &value, stdin)));
    flags.values("-T --upload-file").for_each(|path| body.push(&file_or_input(cx, &path, stdin)));
    body.taint |= in_headers(cx, flags, "-H --header -A --user-agent -e --referer -b --cookie -u --user", stdin);
    flags.values("-E -K --cert --key --config --netrc-file").for_each(|path| cx.file(FileOp::Use, &path));
    flags
        .values("-c -D --cookie-jar --dump-header")
        .filter(|path| path.text != "-")
        .for_each(|path| cx.file(FileOp::Write, &path));
    let keeps_name = flags.has("-O --remote-name --remote-name-all");
    let folder = flags.value("--output-dir");
    Request {
        method: overridden_method(flags).or(flags.value("-X --request")),
        urls: flags.operands.iter().map(|url| (*url).clone()).chain(flags.values("--url")).collect(),
        body,
        saved: match (flags.value("-o --output"), folder) {
            (Some(file), Some(folder)) => Some(inside(&folder, &file.text)),
            (None, folder) if keeps_name => folder.or(Some(Value::new("."))),
            (file, _) => file,
        },
        keeps_name: keeps_name && !flags.has("-o --output"),
    }
}

/// A credential in the header meant for it is being used, not sent away.
fn in_headers(cx: &mut Context<'_>, flags: &Args<'_>, names: &str, stdin: Option<&Value>) -> Taint {
    let logins: Vec<Value> = flags.values("-b --cookie -u --user").collect();
    let is_a_token = !cx.last_secret.contains("/.ssh/") && !cx.last_secret.ends_with("/credentials");
    let mut taint = Taint::NONE;
    for header in flags.values(names) {
        let name = header.text.split(':').next().unwrap_or_default().to_ascii_lowercase();
        let is_meant =
            logins.contains(&header) || ["auth", "token", "key", "cookie"].iter().any(|word| name.contains(word));
        if !is_a_token || !is_meant {
            taint |= field(cx, &header, stdin).taint;
        }
    }
    taint
}

fn overridden_method(flags: &Args<'_>) -> Option<Value> {
    flags.values("-H --header").find_map(|header| {
        let (name, method) = header.text.split_once(':')?;
        name.to_ascii_lowercase().ends_with("method-override").then(|| Value::new(method.trim()))
    })
}

fn wget(cx: &mut Context<'_>, name: &str, flags: &Args<'_>) -> Request {
    let mut body = Value::join(&flags.values("--post-data --body-data").collect::<Vec<_>>(), "&");
    flags.values("--post-file --body-file -i --input-file").for_each(|path| body.push(&cx.pack(&path)));
    body.taint |= in_headers(cx, flags, "--header -U --user-agent", None);
    let file = flags.value(if name.starts_with("wget") { "-O --output-document" } else { "-o --out" });
    let folder = flags.value("-P --directory-prefix --dir").unwrap_or_else(|| Value::new("."));
    Request {
        method: flags.value("--method"),
        urls: flags.operands.iter().map(|url| (*url).clone()).collect(),
        body,
        keeps_name: file.is_none(),
        saved: file.or(Some(folder)),
    }
}

fn httpie(cx: &mut Context<'_>, flags: &Args<'_>, stdin: Option<&Value>) -> Request {
    let mut operands = flags.operands.iter().map(|word| (*word).clone()).peekable();
    let method =
        operands.next_if(|word| among("GET POST PUT PATCH DELETE HEAD OPTIONS", &word.text.to_ascii_uppercase()));
    let urls = operands.next().into_iter().collect();
    let mut body = stdin.cloned().unwrap_or_default();
    for item in operands.filter(|item| !item.text.to_ascii_lowercase().starts_with("authorization:")) {
        body.push(&field(cx, &item, stdin));
    }
    body.taint = body.taint.without(Taint::SESSION);
    Request { method, urls, body, saved: flags.value("-o --output"), keeps_name: false }
}
