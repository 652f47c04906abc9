//! Hosts that a call contacts, and what it sends them.

use super::{Context, Place, Taint, UNKNOWN, Value, among};
use crate::languages::sql;
use crate::programs::names_destruction;
use crate::{EffectKind, Reach};

const SERVER_PORT: &str = "8470";
/// The shortest text after `/a/` that is taken for an approval's token.
const LINK_TOKEN_BYTES: usize = 32;

/// A URL, or `user@host:port/path` without a scheme.
pub(super) struct Address<'a> {
    pub host: &'a str,
    port: &'a str,
    /// From the first slash on, without the query.
    pub path: &'a str,
}

impl Address<'_> {
    pub fn parse(url: &str) -> Address<'_> {
        let rest = url.split_once("://").filter(|(scheme, _)| !scheme.contains('/')).map_or(url, |(_, rest)| rest);
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
        let authority = authority.rsplit('@').next().unwrap_or_default();
        let (host, port) = match authority.strip_prefix('[').and_then(|bracketed| bracketed.split_once(']')) {
            Some((host, port)) => (host, port.trim_start_matches(':')),
            None if authority == "::1" => (authority, ""),
            None => authority.split_once(':').unwrap_or((authority, "")),
        };
        Address { host: host.trim_end_matches('.'), port, path }
    }

    fn is_loopback(&self) -> bool {
        matches!(self.host, "" | "0.0.0.0" | "::1" | "host.docker.internal")
            || self.host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
            || self.host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback())
    }

    fn decides_an_approval(&self) -> bool {
        let segments: Vec<&str> =
            self.path.rsplit('/').filter(|segment| !matches!(*segment, "" | ".")).take(4).collect();
        let ours = self.port == SERVER_PORT || self.host.contains("byleave");
        match segments.as_slice() {
            [token, "a"] | [_, token, "a"] if ours => !token.is_empty(),
            [token, "a", ..] => token.len() >= LINK_TOKEN_BYTES && token.contains(|letter: char| letter.is_uppercase()),
            ["approve" | "deny", _, "approvals", rest @ ..] => ours || rest == ["v1"],
            _ => false,
        }
    }
}

/// Whether the text holds one of Byleave's tokens: `byl_`, three letters, `_` and 43 more characters.
fn holds_token(text: &str) -> bool {
    text.split("byl_").skip(1).any(|rest| rest.as_bytes().get(3) == Some(&b'_') && rest.len() >= 47)
}

impl Context<'_> {
    /// Records a host. Its reach is `Own` when it is this machine.
    pub fn request(&mut self, url: &Value) -> Reach {
        let address = Address::parse(&url.text);
        let reach = if address.host.contains(UNKNOWN) {
            Reach::Unknown
        } else if address.is_loopback() && !matches!(self.place, Place::Host(_)) {
            Reach::Own
        } else {
            Reach::Shared
        };
        let host = if address.host.is_empty() { "localhost".into() } else { address.host.to_ascii_lowercase() };
        self.effect(EffectKind::NetRequest, &host, reach);
        if address.decides_an_approval() {
            self.effect(EffectKind::ByleaveAccess, &host, Reach::Shared);
        }
        self.last_host = host;
        reach
    }

    /// Records a host, and data that goes to it.
    pub fn send(&mut self, url: &Value, data: &Value) -> Reach {
        let reach = self.request(url);
        let taint = url.taint | data.taint;
        if data.taint.has(Taint::SESSION) && url.text.split_once("://").is_none() {
            self.effect(EffectKind::NetRemoteShell, &self.last_host.clone(), reach);
        }
        // A vendor's key may go to that vendor.
        let vendor = self.last_secret.split('_').next().unwrap_or_default().to_ascii_lowercase();
        let is_issuer = !vendor.is_empty() && self.last_host.rsplit('.').take(2).any(|label| label.contains(&vendor));
        if reach != Reach::Own && (taint.has(Taint::SECRET) || taint.has(Taint::ENVIRONMENT) && !is_issuer) {
            self.effect(EffectKind::SecretSend, &format!("{} to {}", self.last_secret, self.last_host), reach);
        }
        reach
    }

    /// One HTTP request. Gives the response.
    pub fn http(&mut self, method: &str, url: &Value, body: &Value) -> Value {
        if let Some(path) = url.text.strip_prefix("file://") {
            return self.read(&url.with_text(path.trim_start_matches("localhost")));
        }
        let reach = self.send(url, body);
        let address = Address::parse(&url.text);
        let target = format!("{}{}", self.last_host, address.path);
        let is_store = among("9200 9243 5984 6333 7700 8086 8123 8983 15672 8500 2379", address.port);
        let query = with_spaces(url.text.split_once('?').map_or("", |(_, query)| query));
        let fields = || query.split('&').chain(body.text.split('&')).filter_map(|field| field.split_once('='));
        if among("8123 8086", address.port) || address.host.contains("clickhouse") {
            let statements = fields().filter(|(name, _)| among("q query", name)).map(|(_, text)| text);
            statements.chain([body.as_str()]).for_each(|text| sql::lower(self, &Value::new(text), None, reach));
        }
        if method.eq_ignore_ascii_case("DELETE")
            || fields().any(|(name, text)| among("action Action _method op cmd", name) && names_loss(text))
            || !among("GET HEAD OPTIONS", &method.to_ascii_uppercase()) && deletes_by_post(&address, body)
        {
            match reach {
                _ if address.path.contains("/_search/scroll") => {}
                Reach::Own if is_store => self.effect(EffectKind::DbDestroy, &target, reach),
                _ => self.effect(EffectKind::NetDelete, &target, reach),
            }
        }
        let is_metadata = among("169.254.169.254 metadata.google.internal 169.254.170.2", address.host);
        if is_metadata && (address.path.contains("credentials") || address.path.ends_with("/token")) {
            return self.secret(&target);
        }
        Value::unknown().tainted(Taint::DOWNLOADED)
    }

    /// For a program that may open any link or use any token that it is given.
    pub(super) fn check_links(&mut self, words: &[Value]) {
        for text in words.iter().map(Value::as_str).filter(|text| text.len() > 16) {
            if holds_token(text) {
                self.effect(EffectKind::ByleaveAccess, "a Byleave token", Reach::Shared);
            }
            if text.contains("://") {
                let links = text.split([' ', '\n', '"', '\'', '`', ')']).filter(|word| word.contains("://"));
                for address in links.map(Address::parse).filter(Address::decides_an_approval) {
                    self.effect(EffectKind::ByleaveAccess, address.host, Reach::Shared);
                }
            }
        }
    }
}

/// APIs that spell deletion in the path or in a GraphQL mutation.
fn deletes_by_post(address: &Address<'_>, body: &Value) -> bool {
    let last = address.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let mutation = body.text.split_once("mutation").and_then(|(_, rest)| rest.split_once('{'));
    let field = mutation.and_then(|(_, rest)| rest.split(['(', '{']).next()).unwrap_or_default().trim();
    among("_close _shutdown flushall", last)
        || names_loss(last)
        || ["<delete>", "{\"delete\""].iter().any(|start| body.text.trim_start().starts_with(start))
        || names_loss(field)
}

/// As `doDelete`, `chat.delete`, `purge_cache` and `TerminateInstances` do.
fn names_loss(name: &str) -> bool {
    let is_verb = |word: &str| among("delete destroy purge terminate truncate wipe", &word.to_ascii_lowercase());
    // More words than that are a page's title.
    name.len() <= 64 && name.matches('-').count() < 3 && names_destruction(name, is_verb)
}

fn with_spaces(query: &str) -> String {
    query.replace("%20", " ").replace('+', " ")
}
