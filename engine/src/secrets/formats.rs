//! Credentials that are known by their shape.

use std::ops::Range;

use memchr::memmem;

use super::{Finding, run_end};

struct Format {
    prefixes: &'static [&'static str],
    /// Allowed after the prefix, besides letters and digits.
    extra: &'static str,
    length: Range<usize>,
    kind: &'static str,
}

const fn format(
    kind: &'static str,
    prefixes: &'static [&'static str],
    extra: &'static str,
    length: Range<usize>,
) -> Format {
    Format { prefixes, extra, length, kind }
}

const LONGEST: usize = 4096;
const AWS_KEY_ID: &str = "aws-access-key";
const BYLEAVE_TOKEN: &str = "byleave-token";
const BYLEAVE_LINK: &str = "byleave-link";
const JWT: &str = "jwt";

const FORMATS: &[Format] = &[
    format(BYLEAVE_TOKEN, &["byl_"], "_-", 45..80),
    format(BYLEAVE_LINK, &["setup/", "invite/", "reset/"], "_-", 43..80),
    format(JWT, &["eyJ"], "_-.", 36..LONGEST),
    format(AWS_KEY_ID, &["AKIA", "ASIA"], "", 16..17),
    format("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "", 30..256),
    format("github-token", &["github_pat_"], "_", 50..256),
    format("gitlab-token", &["glpat-", "glptt-", "glrt-", "gldt-"], "_-.", 20..256),
    format("slack-token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], "-", 24..256),
    format("slack-webhook", &["hooks.slack.com/services/"], "/", 40..128),
    format("discord-webhook", &["discord.com/api/webhooks/"], "/_-", 70..128),
    format("anthropic-key", &["sk-ant-"], "_-", 32..256),
    format("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], "_-", 32..256),
    format("openrouter-key", &["sk-or-v1-"], "", 64..65),
    format("api-key", &["sk-"], "", 32..128),
    format("stripe-key", &["sk_live_", "rk_live_"], "", 20..256),
    format("webhook-secret", &["whsec_"], "+/=", 24..128),
    format("google-key", &["AIza"], "_-", 35..36),
    format("google-token", &["ya29."], "_-.", 50..LONGEST),
    format("google-secret", &["GOCSPX-"], "_-", 28..29),
    format("npm-token", &["npm_"], "", 36..37),
    format("pypi-token", &["pypi-AgE"], "_-", 50..LONGEST),
    format("rubygems-token", &["rubygems_"], "", 48..49),
    format("docker-token", &["dckr_pat_", "dckr_oat_"], "_-", 27..64),
    format("huggingface-token", &["hf_"], "", 34..41),
    format("groq-key", &["gsk_"], "", 52..53),
    format("xai-key", &["xai-"], "", 80..81),
    format("sendgrid-key", &["SG."], "_-.", 66..67),
    format("digitalocean-token", &["dop_v1_", "doo_v1_", "dor_v1_"], "", 64..65),
    format("shopify-token", &["shpat_", "shpss_", "shpca_", "shppa_"], "", 32..33),
    format("vault-token", &["hvs.", "hvb."], "_-", 24..LONGEST),
    format("doppler-token", &["dp.pt.", "dp.st.", "dp.sa."], "_-.", 40..128),
    format("grafana-token", &["glsa_", "glc_"], "_+/=", 40..512),
    format("sentry-token", &["sntrys_", "sntryu_"], "_+/=", 60..512),
    format("linear-key", &["lin_api_"], "", 40..41),
    format("notion-token", &["ntn_"], "", 46..47),
    format("supabase-token", &["sbp_", "sb_secret_"], "_-", 31..64),
    format("tailscale-key", &["tskey-"], "-", 30..128),
    format("atlassian-token", &["ATATT3"], "_-=", 100..512),
    format("pulumi-token", &["pul-"], "", 40..41),
    format("age-key", &["AGE-SECRET-KEY-1"], "", 58..59),
];

/// For each of a prefix's first three places and each byte, the formats that have it there, one bit a format.
static OPENINGS: [[u64; 256]; 3] = {
    let mut openings = [[0; 256]; 3];
    let mut index = 0;
    while index < FORMATS.len() {
        let mut prefixes = FORMATS[index].prefixes;
        while let [prefix, rest @ ..] = prefixes {
            openings[0][prefix.as_bytes()[0] as usize] |= 1 << index;
            openings[1][prefix.as_bytes()[1] as usize] |= 1 << index;
            openings[2][prefix.as_bytes()[2] as usize] |= 1 << index;
            prefixes = rest;
        }
        index += 1;
    }
    openings
};

pub(super) fn find(text: &str) -> Vec<Finding> {
    let mut found = Vec::new();
    tokens(text, &mut found);
    private_keys(text, &mut found);
    url_passwords(text, &mut found);
    cloud_keys(text, &mut found);
    found
}

fn tokens(text: &str, found: &mut Vec<Finding>) {
    let bytes = text.as_bytes();
    let mut resume = 0;
    for (at, opening) in bytes.array_windows::<3>().enumerate() {
        let [first, second, third] = opening.map(usize::from);
        let candidates = OPENINGS[0][first] & OPENINGS[1][second] & OPENINGS[2][third];
        if candidates == 0 || at < resume || !starts_word(&bytes[..at]) {
            continue;
        }
        for (_, format) in FORMATS.iter().enumerate().filter(|(index, _)| candidates >> index & 1 == 1) {
            let Some(prefix) = format.prefixes.iter().find(|prefix| text[at..].starts_with(**prefix)) else { continue };
            let start = at + prefix.len();
            let fits = |byte: &&u8| byte.is_ascii_alphanumeric() || format.extra.as_bytes().contains(byte);
            let run = bytes[start..].iter().take(format.length.end).take_while(fits).count();
            // Not reading a long run again keeps the scan linear.
            if run > 64 {
                resume = start + run;
            }
            let body = text[start..start + run].trim_end_matches('.');
            if let Some(finding) = token(format, &text[..at], prefix, body) {
                resume = finding.range.end;
                found.push(finding);
                break;
            }
        }
    }
}

/// In JSON, a URL or coloured output, a word may follow an escape that ends in a letter or digit.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'0'..=b'3', _] | [.., b'[' | b'0'..=b'9', b'm' | b'K'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

fn token(format: &Format, before: &str, prefix: &str, body: &str) -> Option<Finding> {
    let has = |class: fn(&u8) -> bool| body.as_bytes().iter().any(class);
    let is_link = format.kind == BYLEAVE_LINK || format.kind == JWT && before.ends_with("/a/");
    let shaped = match format.kind {
        _ if !format.length.contains(&body.len()) => false,
        JWT => body.split('.').count() == 3,
        AWS_KEY_ID => !has(u8::is_ascii_lowercase),
        BYLEAVE_LINK => before.ends_with('/') && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase),
        // Names in snake case or kebab case have neither.
        _ => has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase) || !body.contains(['_', '-']),
    };
    if !shaped {
        return None;
    }
    let end = before.len() + prefix.len() + body.len();
    let start = if prefix.ends_with('/') { end - body.len() } else { before.len() };
    // Agents handle the JWTs of the programs that they test, and some are public by design.
    let unmistakable = is_link || format.kind == BYLEAVE_TOKEN || format.kind != JWT && !is_sample(body);
    Some(Finding { range: start..end, kind: if is_link { BYLEAVE_LINK } else { format.kind }, unmistakable })
}

fn is_sample(secret: &str) -> bool {
    let secret = secret.to_ascii_lowercase();
    ["example", "xxxxxx", "00000000", "your_", "your-", "placeholder", "redacted", "changeme", "password"]
        .iter()
        .any(|sign| secret.contains(sign))
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Takes a key's lines one by one, so that whatever else stands between its markers stays in sight.
fn private_keys(text: &str, found: &mut Vec<Finding>) {
    const FULL_LINE: usize = 40;
    let mut resume = 0;
    for marker in memmem::find_iter(text.as_bytes(), "PRIVATE KEY") {
        let label = text[..marker].bytes().rev().take(24).take_while(|&b| b.is_ascii_uppercase() || b == b' ').count();
        if marker < resume || !text[marker - label..].starts_with("BEGIN ") {
            continue;
        }
        let mut at = run_end(text, marker, |byte| byte.is_ascii_uppercase() || byte == b' ');
        let mut lines: Vec<Range<usize>> = Vec::new();
        // Room for the headers of an encrypted key, and for what `grep` or `cat -n` puts before each line.
        let reach = |lines: &[Range<usize>]| lines.last().map_or(marker, |line| line.end) + 200;
        let mut last_word = None;
        while at < text.len().min(reach(&lines)) && !text.as_bytes()[at..].starts_with(b"-----END") {
            let end = run_end(text, at, is_base64);
            if end - at >= FULL_LINE {
                lines.push(at..end);
                last_word = None;
            } else if end > at && (end - at).is_multiple_of(4) && !text[at..end].bytes().all(|b| b.is_ascii_digit()) {
                last_word.get_or_insert(at..end);
            }
            at = if text.as_bytes()[at] == b'\\' { at + 2 } else { end.max(at + 1) };
        }
        resume = at;
        if !lines.is_empty() && text.get(at..).is_some_and(|rest| rest.starts_with("-----END")) {
            lines.extend(last_word);
        }
        lines.dedup_by(|next, kept| {
            let adjacent = matches!(text[kept.end..next.start].trim_matches(' '), "" | "\n" | "\r\n" | "\\n");
            if adjacent {
                kept.end = next.end;
            }
            adjacent
        });
        found.extend(lines.into_iter().map(|range| Finding { range, kind: "private-key", unmistakable: true }));
    }
}

fn url_passwords(text: &str, found: &mut Vec<Finding>) {
    for start in memmem::find_iter(text.as_bytes(), "://").map(|at| at + 3) {
        let end = run_end(text, start, |byte| byte > b' ' && !b"/\"'`\\<>(".contains(&byte));
        let Some((user_info, host)) = text[start..end].rsplit_once('@') else { continue };
        let (secret, is_password) = match user_info.split_once(':') {
            Some((user, password)) if user.len() < 32 => (password, true),
            _ => (user_info, false),
        };
        let random = secret.bytes().any(|b| b.is_ascii_digit()) && secret.bytes().any(|b| b.is_ascii_alphabetic());
        if secret.is_empty() || secret.starts_with(['$', '{', '[']) || !is_password && (secret.len() < 20 || !random) {
            continue;
        }
        let is_remote = host.contains('.') && !host.starts_with("127.");
        let unmistakable = is_password && random && secret.len() >= 12 && is_remote && !is_sample(secret);
        let end = start + user_info.len();
        found.push(Finding { range: end - secret.len()..end, kind: "url-password", unmistakable });
    }
}

/// Keys with no prefix of their own, known by their name and exact length together.
fn cloud_keys(text: &str, found: &mut Vec<Finding>) {
    let names = ["secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"];
    let keys = names.map(|name| (name, 40, "aws-secret-key")).into_iter().chain([("AccountKey", 88, "azure-key")]);
    for (name, length, kind) in keys.filter(|(_, length, _)| text.len() > *length) {
        for at in memmem::find_iter(text.as_bytes(), name) {
            let start = run_end(text, at + name.len(), |byte| b" \t=:\"'\\".contains(&byte));
            if text.as_bytes()[start..].iter().take(length + 1).take_while(|&&byte| is_base64(byte)).count() == length {
                let range = start..start + length;
                found.push(Finding { unmistakable: !is_sample(&text[range.clone()]), range, kind });
            }
        }
    }
}
