//! Works out whose server, cluster or disk a command is aimed at.

use super::pattern::any_glob;
use super::words::{Words, listed};
use crate::lower::{Context, Place, UNKNOWN, Value};
use crate::{EffectKind, Reach};

const HOST_FLAGS: &str = "h host hostname server bootstrap-server endpoints serverinstance";
const URL_FLAGS: &str = "url uri u d dbname database db-url database-url endpoint endpoint-url address";
const HOST_VARIABLES: [&str; 4] = ["PGHOST", "MYSQL_HOST", "DATABASE_URL", "DOCKER_HOST"];
const LOCAL_HOSTS: &str = "localhost|127.0.0.1|::1|0.0.0.0|.|(local)|(localdb)*|/*|";
const LOCAL_CLUSTERS: &str = "minikube|kind-*|k3d-*|docker-desktop|rancher-desktop|orbstack|colima";

pub fn named(name: &str) -> Option<Reach> {
    match name {
        "own" => Some(Reach::Own),
        "unknown" => Some(Reach::Unknown),
        _ => None,
    }
}

/// `usual` is the reach when the command does not say where it is aimed.
pub fn of(cx: &mut Context<'_>, kind: EffectKind, usual: Option<Reach>, words: &Words) -> Reach {
    let (remote, contained) = (matches!(cx.place(), Place::Host(_)), matches!(cx.place(), Place::Container { .. }));
    let reach = match kind {
        EffectKind::DiskWipe => return disk(words),
        EffectKind::DbDestroy => server(cx, words, true).or(contained.then_some(Reach::Own)),
        EffectKind::InfraDestroy | EffectKind::InfraApply => server(cx, words, false),
        EffectKind::ContainerDropData => server(cx, words, false).or(Some(Reach::Own)),
        EffectKind::SystemDisrupt if matches!(cx.place(), Place::Container { fresh: true, .. }) => Some(Reach::Scratch),
        EffectKind::SystemDisrupt | EffectKind::SecretWrite => Some(Reach::Own),
        _ => None,
    };
    if remote { Reach::Shared } else { reach.or(usual).unwrap_or(Reach::Shared) }
}

/// A database that is one file. With no name it lives in memory.
pub fn of_database_file(cx: &mut Context<'_>, path: Option<&Value>) -> Reach {
    match path.filter(|path| !path.text.is_empty() && !path.text.contains(":memory:")).map(|path| cx.reach_of(path)) {
        None => Reach::Scratch,
        Some(Reach::Project | Reach::Machine) => Reach::Own,
        Some(reach) => reach,
    }
}

/// Formatting an image file is part of many builds.
fn disk(words: &Words) -> Reach {
    let any = |globs| words.all.iter().any(|word| any_glob(globs, word.as_str()));
    if any(r"*/dev/*|\\.\*|?:|?:\|disk*") {
        Reach::Machine
    } else if any("*.img|*.raw|*.iso|*.qcow2|*.bin|*.ext?|*swap*|/tmp/*|./*") {
        Reach::Project
    } else if words.operands.iter().any(|operand| !operand.value.is_known()) {
        Reach::Unknown
    } else {
        Reach::Machine
    }
}

/// The widest reach among the servers that the command names.
fn server(cx: &mut Context<'_>, words: &Words, database: bool) -> Option<Reach> {
    let flags = words.flags.iter().filter_map(|flag| match (flag.name, flag.text()) {
        ("local", _) => Some(Reach::Own),
        ("remote" | "linked", _) => Some(Reach::Shared),
        ("context" | "kube-context", Some(name)) => {
            Some(if any_glob(LOCAL_CLUSTERS, name) { Reach::Own } else { Reach::Shared })
        }
        ("S", Some(host)) if database => Some(of_host(host)),
        (name, Some(host)) if listed(HOST_FLAGS, name) => of_address(host).or(Some(of_host(host))),
        (name, Some(address)) if listed(URL_FLAGS, name) => of_address(address),
        _ => None,
    });
    let operands = words.operands.iter().filter(|_| database).filter_map(|operand| match operand.value.as_str() {
        "…" => Some(Reach::Unknown),
        text => of_address(text),
    });
    let named = flags.chain(operands).max();
    // A variable can only widen the reach: the program may well ignore it.
    let mut variables = HOST_VARIABLES.iter().map(|name| cx.var(name));
    let elsewhere = variables.any(|value| {
        value.known().is_some_and(|text| of_address(text).unwrap_or_else(|| of_host(text)) == Reach::Shared)
    });
    named.or(elsewhere.then_some(Reach::Shared))
}

/// For a URL or a `host=… dbname=…` string.
pub fn of_address(text: &str) -> Option<Reach> {
    let is_setting = |piece: &str| piece.is_empty() || piece.contains('=');
    let settings = text.split([' ', ';', '?', '&']).filter_map(|piece| piece.strip_prefix("host="));
    let by_setting = settings.map(of_host).max();
    let Some((scheme, rest)) = text.split_once("://").filter(|_| !text.contains(' ')) else {
        return by_setting.filter(|_| text.split([' ', ';']).all(is_setting));
    };
    let authority = rest.split(['/', '?']).next().unwrap_or(rest);
    let hosts = authority.rsplit('@').next().unwrap_or(authority);
    let reach = if scheme == "unix" { Some(Reach::Own) } else { hosts.split(',').map(of_host).max() };
    reach.max(by_setting)
}

pub fn of_host(host: &str) -> Reach {
    let name = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None if host == "::1" => Some(host),
        None => host.split([':', '\\']).next(),
    };
    match name.unwrap_or(host) {
        name if name.contains(UNKNOWN) => Reach::Unknown,
        name if any_glob(LOCAL_HOSTS, name) => Reach::Own,
        _ => Reach::Shared,
    }
}
