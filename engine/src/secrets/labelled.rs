//! Secrets that are known only by what stands before them: a variable, a flag, a header, a keyword.

use std::ops::Range;

use super::run_end;

/// How the name of a secret ends, in lower case and without separators.
const PASSWORD_NAMES: &[&str] = &["password", "passwd", "passphrase", "sshpass", "storepass", "requirepass"];
const OTHER_NAMES: &[&str] = &[
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "accountkey",
    "encryptionkey",
    "secretstring",
    "secretkeybase",
    "credential",
    "credentials",
    "signature",
    "authorization",
    "cookie",
];
/// Too short to be endings, so they count only as a name's last word.
const LAST_WORDS: &[&str] = &["pass", "pwd", "pw", "auth", "sig", "pat"];

/// Programs, or their subcommands, and the flags by which they take a secret.
const SECRET_FLAGS: &[(&[&str], &[&str])] = &[
    (&["sshpass", "login", "mongo", "mongosh", "mongodump", "mongorestore", "cqlsh", "7z"], &["-p"]),
    (&["redis-cli", "valkey-cli"], &["-a"]),
    (&["sqlcmd", "bcp", "zip", "unzip"], &["-P"]),
    (&["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "add-generic-password"], &["-w"]),
    (&["secret", "put-parameter"], &["-b", "--body", "--value"]),
];

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut scan = Scan { text, ..Scan::default() };
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let end = run_end(text, at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'));
        if end == at {
            if matches!(byte, b';' | b'|' | b'&') || byte == b'\n' && !text[..at].ends_with('\\') {
                scan = Scan { text, echoed: scan.echoed.filter(|_| byte == b'|'), ..Scan::default() };
            }
            at += 1;
            continue;
        }
        let secret = scan.secret_after(at..end);
        scan.previous = &text[at..end];
        at = secret.as_ref().map_or(end, |range| range.end.max(end));
        found.extend(secret.filter(|range| !range.is_empty()));
    }
    found
}

/// What is known of the command being read.
#[derive(Default)]
struct Scan<'a> {
    text: &'a str,
    previous: &'a str,
    secret_flags: &'static [&'static str],
    is_mysql: bool,
    is_http_client: bool,
    /// Where the words of an `echo` start, if it feeds this command.
    echoed: Option<usize>,
}

impl Scan<'_> {
    fn secret_after(&mut self, word: Range<usize>) -> Option<Range<usize>> {
        let text = self.text;
        let name = &text[word.clone()];
        let next = run_end(text, word.end, |byte| byte == b' ');
        let spaced = next > word.end;
        if name.starts_with('-') {
            if let Some(secret) = self.flag_secret(word.clone(), next) {
                return Some(secret);
            }
        } else if spaced {
            self.note_program(name, next);
            if let Some(secret) = self.keyword_secret(name, next) {
                return Some(secret);
            }
        }
        // JSON closes the name's quote, escaped or not, before the colon.
        let sign = run_end(text, word.end, |byte| b" \"'\\".contains(&byte));
        let is_colon = match text.as_bytes()[sign..] {
            [b'=', b'=' | b'~', ..] => return None,
            [b'=', ..] => false,
            [b':', b' ' | b'"' | b'\'' | b'\\', ..] => true,
            [b':', ..] if name == "pass" || name.contains('-') && !name.starts_with('-') => true,
            _ => return None,
        };
        if !is_secret_name(name) {
            return None;
        }
        let opening = text[..word.start].bytes().next_back().filter(|byte| b"\"'".contains(byte) && sign == word.end);
        if !is_colon && !spaced {
            return value(text, sign + 1, opening);
        }
        let mut start = run_end(text, sign + 1, |byte| byte == b' ');
        let is_header = is_colon && (name.contains('-') || ends_as(name, "authorization") || ends_as(name, "cookie"));
        if is_header {
            let scheme = run_end(text, start, |byte| byte.is_ascii_alphabetic());
            if ends_as(name, "authorization") && text[scheme..].starts_with(' ') {
                start = scheme + 1;
            } else if let Some(quote) = opening {
                return cookies(text, start, quote);
            }
        }
        let secret = value(text, start, opening)?;
        // Prose and code have `token: expired` and `token = next()` too.
        let is_literal = secret.start > start || text[secret.clone()].bytes().any(|byte| byte.is_ascii_digit());
        (is_header || is_literal || is_colon && is_password_name(name)).then_some(secret)
    }

    fn note_program(&mut self, name: &str, arguments: usize) {
        self.is_mysql |= name.starts_with("mysql") || name.starts_with("mariadb");
        self.is_http_client |= matches!(name, "curl" | "curl.exe" | "http" | "https" | "xh");
        if matches!(name, "echo" | "printf") {
            self.echoed = Some(arguments);
        } else if let Some((_, flags)) = SECRET_FLAGS.iter().find(|(programs, _)| programs.contains(&name)) {
            self.secret_flags = flags;
        }
    }

    fn flag_secret(&mut self, word: Range<usize>, next: usize) -> Option<Range<usize>> {
        let text = self.text;
        let flag = &text[word.clone()];
        let operand = || value(text, next, None).filter(|_| next > word.end && !text[next..].starts_with('-'));
        if matches!(flag, "--password-stdin" | "--with-token") || flag == "-S" && self.previous == "sudo" {
            let mut start = self.echoed.take()?;
            if ["-n ", "%s ", "'%s", "\"%s"].iter().any(|lead| text[start..].starts_with(lead)) {
                start = run_end(text, start, |byte| byte != b' ') + 1;
            }
            return value(text, start, None);
        }
        if self.is_http_client && matches!(flag, "-u" | "-su" | "--user" | "--proxy-user" | "-a") {
            let login = value(text, next + usize::from(text[next..].starts_with('=')), None)?;
            let start = match text[login.clone()].split_once(':') {
                // Some APIs take the key as the user.
                Some((_, "")) => login.start,
                Some((user, password)) if !password.starts_with('$') => login.start + user.len() + 1,
                _ => login.end,
            };
            return Some(start..login.end);
        }
        let short = if self.is_mysql && flag.starts_with("-p") { Some("-p") } else { None };
        let listed = self.secret_flags.iter().find(|it| flag == **it || it.len() == 2 && flag.starts_with(**it));
        if let Some(short) = listed.copied().or(short) {
            // After `sshpass -p`, the same flag is the port of `ssh`.
            let is_listed = !std::mem::take(&mut self.secret_flags).is_empty();
            let glued = word.start + short.len();
            return match text.as_bytes().get(glued)? {
                b' ' => operand().filter(|_| is_listed),
                byte => value(text, glued + usize::from(*byte == b'='), None),
            };
        }
        // These name a secret, or take no value.
        let is_other = matches!(flag, "--secret" | "--credentials" | "--signature") || flag.starts_with("--no-");
        if is_other || !is_secret_name(flag) { None } else { operand() }
    }

    /// Secrets that follow a word and a space, as in SQL's `PASSWORD 'x'` and `aws configure set NAME VALUE`.
    fn keyword_secret(&self, name: &str, next: usize) -> Option<Range<usize>> {
        let is = |word: &str| name.eq_ignore_ascii_case(word);
        let quoted = is("password") || is("by") && self.previous.eq_ignore_ascii_case("identified");
        let bare = is("ConvertTo-SecureString") || self.previous == "set" && is_secret_name(name);
        if !quoted && !bare && !is("bearer") || self.text[next..].starts_with(['-', '=']) {
            return None;
        }
        let secret = value(self.text, next, None)?;
        (bare || if quoted { secret.start > next } else { secret.len() >= 16 }).then_some(secret)
    }
}

/// The literal value at `start`, without its quotes. It ends before anything that a shell would run.
/// `opening` is the quote that opened just before the value's name.
fn value(text: &str, start: usize, opening: Option<u8>) -> Option<Range<usize>> {
    let (start, quote) = match *text.as_bytes().get(start..)? {
        [quote @ (b'"' | b'\''), ..] if opening != Some(quote) => (start + 1, Some(quote)),
        [b'\\', b'"', ..] => (start + 2, Some(b'"')),
        [b'$', b'\'', ..] => (start + 2, Some(b'\'')),
        _ => (start, None),
    };
    let rest = &text[start..];
    let is_reference = rest.starts_with(['$', '~', '%']) && quote != Some(b'\'') || rest.starts_with(super::MASK);
    let is_path = ["./", "../", "/home/", "/etc/", "/run/", "/tmp/", "/var/"].iter().any(|top| rest.starts_with(top));
    if is_reference || is_path || rest.starts_with([';', '|', '&', ' ']) {
        return None;
    }
    let end = quote.or(opening).and_then(|closing| quoted_end(rest, closing, quote.is_some()));
    let end = start + end.unwrap_or_else(|| bare_end(rest));
    (!matches!(&text[start..end], "" | "true" | "false" | "null" | "None" | "{" | "[")).then_some(start..end)
}

/// Spaces and shell operators are each fine in a password, but together they look like a command.
fn quoted_end(rest: &str, quote: u8, may_have_spaces: bool) -> Option<usize> {
    const LONGEST: usize = 4096;
    let end = rest.bytes().take(LONGEST).position(|byte| byte == quote || byte == b'\n')?;
    let value = rest[..end].trim_end_matches('\\');
    let runs = value.contains('`') || value.contains("$(");
    let is_command = value.contains(' ') && (!may_have_spaces || value.contains([';', '|', '&', '<', '>']));
    (rest.as_bytes()[end] == quote && !runs && !is_command).then_some(value.len())
}

fn bare_end(rest: &str) -> usize {
    let mut end = 0;
    loop {
        end = run_end(rest, end, |byte| byte > b' ' && !b";|&<>()`\"'\\$".contains(&byte));
        match rest.as_bytes()[end..] {
            // An inner shell runs an escaped substitution.
            [b'\\', b'"' | b'`', ..] | [b'\\', b'$', b'(', ..] => return end,
            [b'\\', escaped, ..] if escaped.is_ascii_punctuation() => end += 2,
            [b'$', next, ..] if next.is_ascii_alphanumeric() || next == b'$' => end += 1,
            _ => return end,
        }
    }
}

/// A quoted header's whole value, if it is a list such as `a=1; b=2`.
fn cookies(text: &str, start: usize, quote: u8) -> Option<Range<usize>> {
    let mut whole = value(text, start, Some(quote))?;
    while text[whole.end..].starts_with("; ") {
        match value(text, whole.end + 2, Some(quote)) {
            Some(next) if text[next.clone()].contains('=') => whole.end = next.end,
            _ => break,
        }
    }
    Some(whole)
}

fn is_password_name(name: &str) -> bool {
    name == "pass" || PASSWORD_NAMES.iter().any(|ending| ends_as(name, ending))
}

fn is_secret_name(name: &str) -> bool {
    let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or(name);
    is_password_name(name)
        || OTHER_NAMES.iter().any(|ending| ends_as(name, ending))
        || name != "PWD" && LAST_WORDS.iter().any(|word| last_word.eq_ignore_ascii_case(word))
        || name.ends_with("_KEY")
}

fn ends_as(name: &str, ending: &str) -> bool {
    let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
    ending.bytes().rev().all(|wanted| letters.next().is_some_and(|letter| letter.to_ascii_lowercase() == wanted))
}
