//! MCP and other tools, of which only a name and JSON arguments are known.

use serde_json::Value as Json;

use super::shape::{is_sure_verb, names_destruction, pieces};
use super::words::listed;
use crate::languages::sql;
use crate::lower::{Context, FileOp, Value};
use crate::{EffectKind, Reach};

const SQL_KEYS: &str = "sql query queries statement statements stmt sqlstatement sql_statement sql_query sqlstatements \
    migrationsql cypher cql ddl";
/// A tool with one of these in its name takes a `query` that is only text.
const SEARCHES: &str = "search find grep docs documentation explain lookup ask resolve validate analyze lint format";
const RUNS_COMMANDS: &str = "exec execute run shell bash terminal command process";
const PATH_KEYS: &str = "path paths file_path filepath file filename";
const DATA: &str = "database db table collection index schema keyspace dataset many all";
const FORGE: &str = "repository repo release";
const INFRASTRUCTURE: &str = "project cluster bucket instance namespace stack deployment service volume zone server \
    app application site worker function queue topic secret backup snapshot resource resources vm droplet domain \
    environment organization account customer branch workspace kubectl terraform helm record";

pub fn tool(cx: &mut Context<'_>, name: &str, arguments: &Json) {
    let action = name.rsplit("__").next().unwrap_or(name);
    let mentions = |list| pieces(action).any(|piece| listed(list, piece) || listed(list, piece.trim_end_matches('s')));
    if arguments.get("dry_run").or(arguments.get("dryRun")) == Some(&Json::Bool(true)) {
        return;
    }
    if !mentions(SEARCHES) {
        for text in texts(arguments, SQL_KEYS) {
            sql::lower(cx, &text, None, Reach::Shared);
        }
    }
    if mentions(RUNS_COMMANDS) {
        for command in texts(arguments, "command cmd") {
            cx.shell(&command, Some(&Value::default()));
        }
    }
    let destroys = names_destruction(action, |piece| is_sure_verb(piece) || listed("remove truncate uninstall", piece));
    if mentions("file directory folder") && !["owner", "repo", "bucket"].iter().any(|key| arguments.get(key).is_some())
    {
        return files(cx, arguments, destroys, mentions);
    }
    let narrowed = arguments.get("filter").and_then(Json::as_object).is_some_and(|filter| !filter.is_empty());
    let kinds =
        [(DATA, EffectKind::DbDestroy), (FORGE, EffectKind::ForgeDestroy), (INFRASTRUCTURE, EffectKind::InfraDestroy)];
    if let Some((_, kind)) = kinds.into_iter().find(|(nouns, _)| destroys && !narrowed && mentions(nouns)) {
        cx.effect(kind, action, Reach::Shared);
    }
}

fn files(cx: &mut Context<'_>, arguments: &Json, destroys: bool, mentions: impl Fn(&'static str) -> bool) {
    let content = texts(arguments, "content contents text").pop().unwrap_or_else(Value::unknown);
    for path in texts(arguments, PATH_KEYS) {
        if destroys {
            let tree = mentions("directory folder") || arguments.get("recursive") == Some(&Json::Bool(true));
            cx.file(if tree { FileOp::DeleteTree } else { FileOp::Delete }, &path);
        } else if mentions("write edit append") || (mentions("create") && mentions("file")) {
            cx.write(&path, &content);
        } else if mentions("read") {
            let text = cx.read(&path);
            cx.print(text);
        }
    }
    if let (true, [from], [to]) = (mentions("move"), &*texts(arguments, "source"), &*texts(arguments, "destination")) {
        cx.run(&[Value::new("mv"), Value::new("--"), from.clone(), to.clone()], None);
    }
}

/// The strings under any of `keys`, however deeply nested.
fn texts(arguments: &Json, keys: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut pending = vec![(arguments, false)];
    while let Some((json, wanted)) = pending.pop() {
        match json {
            Json::String(text) if wanted => found.push(Value::new(text)),
            Json::Array(items) => pending.extend(items.iter().rev().map(|item| (item, wanted))),
            Json::Object(fields) => pending.extend(fields.iter().map(|(key, field)| (field, listed(keys, key)))),
            _ => {}
        }
    }
    found
}
