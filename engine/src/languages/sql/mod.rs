//! Finds what a piece of SQL would destroy, and where it leaves SQL for a shell or a file.

mod condition;
mod tokens;

use std::collections::HashSet;

use crate::lower::{Context, FileOp, Value};
use crate::{EffectKind, Reach};
use tokens::{Token, tokenize};

/// How deep SQL inside strings (`DO`, `EXECUTE`) is followed.
const MAX_DEPTH: u8 = 4;

/// Tokens take far more room than their text.
const BYTES_PER_STEP: usize = 16;

/// Objects whose loss is a loss of data or access.
const HOLDS_DATA: &str = "table tables database schema keyspace tablespace user role login owned materialized \
    partition catalog warehouse stage share measurement series shard retention dataset namespace bucket graph \
    subscription publication stream pipe dictionary pluggable external foreign dynamic iceberg";

/// Objects that can be made again. `DROP … IF EXISTS` is the usual first step of that.
const IS_DEPENDED_ON: &str = "view function procedure sequence extension";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Postgres,
    Mysql,
    Sqlite,
    Mssql,
}

impl Flavor {
    pub fn named(name: &str) -> Option<Flavor> {
        match name {
            "postgres" => Some(Flavor::Postgres),
            "mysql" => Some(Flavor::Mysql),
            "sqlite" => Some(Flavor::Sqlite),
            "mssql" => Some(Flavor::Mssql),
            _ => None,
        }
    }
}

/// `reach` is that of the database.
pub fn lower(cx: &mut Context<'_>, text: &Value, flavor: Option<Flavor>, reach: Reach) {
    if !cx.spend(text.text.len() / BYTES_PER_STEP) {
        return;
    }
    for finding in read(text.as_str(), flavor) {
        match finding {
            Finding::Destroys(what) => cx.effect(EffectKind::DbDestroy, &what, reach),
            Finding::Shell(command) => cx.shell(&text.with_text(command), Some(&Value::default())),
            Finding::Writes(path) => cx.file(FileOp::Write, &Value::new(path)),
            Finding::TooDeep => cx.not_understood("SQL is nested too deeply"),
            Finding::Includes(path) => {
                let included = cx.script(&Value::new(path));
                cx.nested(|cx| lower(cx, &included, flavor, reach));
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Finding {
    /// Names the statement and its object, as in `DROP TABLE orders`.
    Destroys(String),
    Shell(String),
    /// Runs the statements in this file.
    Includes(String),
    Writes(String),
    /// Could not be followed to its end.
    TooDeep,
}

/// With no `flavor`, the text is read in both ways of ending strings and comments.
fn read(text: &str, flavor: Option<Flavor>) -> Vec<Finding> {
    let read_as = |flavor| {
        let mut reader = Reader { flavor, created: HashSet::new(), findings: Vec::new() };
        reader.script(text, 0);
        reader.findings
    };
    let findings = read_as(flavor.unwrap_or(Flavor::Postgres));
    if findings.is_empty() && flavor.is_none() && text.contains(['\\', '!', '#', '$']) {
        return read_as(Flavor::Mysql);
    }
    findings
}

struct Reader {
    flavor: Flavor,
    /// Tables that this same text made, and so may drop.
    created: HashSet<String>,
    findings: Vec<Finding>,
}

fn at<'a>(tokens: &[Token<'a>], index: usize) -> Token<'a> {
    tokens.get(index).copied().unwrap_or(Token::Mark(b';'))
}

/// The first name in `tokens`, and whether a list goes on after it.
fn object<'a>(tokens: &[Token<'a>]) -> Option<(&'a str, bool)> {
    let filler = "from table only if exists view ignore low_priority quick";
    let start = tokens.iter().take(6).position(|token| !token.among(filler))?;
    match at(tokens, start) {
        Token::Word(name) | Token::Name(name) | Token::Text(name) => {
            Some((name, at(tokens, start + 1) == Token::Mark(b',')))
        }
        // A placeholder that the caller fills in.
        Token::Mark(b'%' | b'{' | b':' | b'?' | b'[' | b'#') => Some(("", false)),
        _ => None,
    }
}

/// Whether the DELETE or UPDATE whose remainder is `tokens` reaches every row.
fn unbounded(tokens: &[Token]) -> bool {
    let mut depth = 0;
    let mut condition = None;
    let mut end = tokens.len();
    for (index, &token) in tokens.iter().enumerate() {
        depth += i32::from(token == Token::Mark(b'(')) - i32::from(token == Token::Mark(b')'));
        if depth == 0 && token.among("limit top join") && condition.is_none() {
            return false;
        }
        // Stopping at the next write keeps the whole reading linear.
        let next_write = token.among("delete update") && !at(tokens, index.wrapping_sub(1)).is("for");
        if depth < 0 || next_write || (depth == 0 && token.among("returning order select insert go end")) {
            end = index;
            break;
        }
        if depth == 0 && token.is("where") {
            condition = Some(index + 1);
        }
    }
    condition.is_none_or(|start| condition::always_true(tokens.get(start..end).unwrap_or_default()))
}

impl Reader {
    fn script(&mut self, text: &str, depth: u8) {
        if depth > MAX_DEPTH {
            return self.findings.push(Finding::TooDeep);
        }
        let tokens = tokenize(text, self.flavor);
        let mssql = self.flavor == Flavor::Mssql;
        let ends = |token: &Token| matches!(token, Token::Mark(b';') | Token::Meta(..)) || (mssql && token.is("go"));
        for piece in tokens.split_inclusive(ends) {
            let (statement, end) = match piece.split_last() {
                Some((last, statement)) if ends(last) => (statement, *last),
                _ => (piece, Token::Mark(b';')),
            };
            self.statement(statement, matches!(end, Token::Meta("gexec", _)), depth);
            if let Token::Meta(name, rest) = end {
                self.meta(name, rest, depth);
            }
        }
    }

    fn meta(&mut self, name: &str, rest: &str, depth: u8) {
        let argument = rest.trim_end_matches(';').trim_matches(['\'', '"']);
        if argument.is_empty() {
            return;
        }
        let name = name.to_ascii_lowercase();
        let piped = argument.strip_prefix('|').map(|command| Finding::Shell(command.into()));
        self.findings.push(match name.as_str() {
            "!" | "!!" | "shell" | "system" | "host" => Finding::Shell(rest.into()),
            "i" | "ir" | "include" | "include_relative" | "read" | "source" | "." | "r" => {
                piped.unwrap_or_else(|| Finding::Includes(argument.into()))
            }
            "o" | "out" | "output" | "once" | "g" | "w" => piped.unwrap_or_else(|| Finding::Writes(argument.into())),
            "restore" => Finding::Destroys(format!("RESTORE {argument}")),
            "copy" => return self.script(&format!("copy {rest}"), depth + 1),
            _ => match rest.split('`').nth(1) {
                Some(command) => Finding::Shell(command.into()),
                None => return,
            },
        });
    }

    fn statement(&mut self, tokens: &[Token], mut runs_strings: bool, depth: u8) {
        let first = at(tokens, 0);
        let head = tokens.get(..6).unwrap_or(tokens);
        let only_explains = first.among("explain describe") && !head.iter().any(|word| word.among("analyze analyse"));
        let defines =
            first.is("create") && head.iter().any(|word| word.among("trigger rule policy function procedure"));
        if only_explains || defines || (first.among("grant revoke show") && self.flavor != Flavor::Mssql) {
            return;
        }
        if first.is("match") {
            return self.graph_query(tokens);
        }
        let cascades = tokens.last().is_some_and(|last| last.is("cascade"));
        let mut altered = None;
        for (index, &token) in tokens.iter().enumerate() {
            let before = at(tokens, index.wrapping_sub(1));
            let rest = tokens.get(index + 1..).unwrap_or_default();
            let next = at(rest, 0);
            let word = match token {
                Token::Text(text) if before.among("program xp_cmdshell master..xp_cmdshell") => {
                    self.findings.push(Finding::Shell(text.replace("''", "'")));
                    continue;
                }
                Token::Text(path) if before.among("outfile dumpfile") || (first.is("copy") && before.is("to")) => {
                    self.findings.push(Finding::Writes(path.into()));
                    continue;
                }
                Token::Text(text) if runs_strings => {
                    // What is joined on to the string is unknown, and stands in as a name.
                    self.script(&format!("{} _", text.replace("''", "'")), depth + 1);
                    continue;
                }
                Token::Word(word) if word.len() <= 13 => word.to_ascii_lowercase(),
                _ => continue,
            };
            let is_event = before.among("on for before after of or do key commit") || before == Token::Mark(b'=');
            match word.as_str() {
                "do" | "execute" | "exec" | "prepare" | "sp_executesql" | "dblink_exec" => runs_strings = true,
                "alter" if next.is("table") => altered = object(rest).map(|(name, _)| name),
                "create" => self.create(rest),
                _ if is_event => {}
                "drop" => match altered {
                    Some(table) => self.alter_drop(table, next),
                    None if next.among(HOLDS_DATA)
                        || cascades
                        || (next.among(IS_DEPENDED_ON) && !at(rest, 1).is("if")) =>
                    {
                        self.destroys_object("DROP", rest)
                    }
                    None => {}
                },
                "truncate" if !next.among("as is in and") && !before.among("select as by") => {
                    self.destroys("TRUNCATE", rest);
                }
                "delete" if altered.is_some() && unbounded(rest) => self.destroys_named("DELETE FROM", altered),
                "delete" if !before.is("select") && !next.among("where as") && unbounded(rest) => {
                    self.destroys("DELETE FROM", rest);
                }
                "update" if !next.is("set") && rest.iter().take(8).any(|t| t.is("set")) && unbounded(rest) => {
                    self.destroys("UPDATE", rest);
                }
                "insert" if next.is("overwrite") => self.destroys_object("INSERT", rest),
                "reset" | "purge" if index == 0 && next.among("master binary") => self.destroys(&word, rest),
                "remove" if index == 0 => self.destroys_object("REMOVE", rest),
                _ => {}
            }
        }
    }

    fn create(&mut self, rest: &[Token]) {
        let Some(kind) = rest.iter().take(4).position(|token| token.among("table database schema")) else { return };
        let named = rest.get(kind + 1..).unwrap_or_default();
        if at(rest, 1).is("replace") && kind == 2 {
            self.destroys_object("REPLACE", rest.get(kind..).unwrap_or_default());
        } else if let Some((name, _)) = object(named).filter(|_| at(rest, kind).is("table") && !at(named, 0).is("if")) {
            self.created.insert(name.to_ascii_lowercase());
        }
    }

    fn alter_drop(&mut self, table: &str, dropped: Token) {
        if !dropped.among("constraint default not index key primary foreign check identity expression trigger") {
            self.destroys_named("ALTER TABLE … DROP in", Some(table));
        }
    }

    /// Cypher: a match with neither properties nor a condition selects every node.
    fn graph_query(&mut self, tokens: &[Token]) {
        let narrowed = tokens.iter().any(|token| token.among("where limit") || *token == Token::Mark(b'{'));
        if !narrowed && tokens.iter().any(|token| token.is("delete")) {
            self.destroys_named("MATCH … DELETE", Some(""));
        }
    }

    /// For a verb that is followed by the kind of its object.
    fn destroys_object(&mut self, verb: &str, rest: &[Token]) {
        let Some((Token::Word(kind), named)) = rest.split_first() else { return };
        let verb = format!("{verb} {}", kind.to_ascii_uppercase());
        if kind.eq_ignore_ascii_case("table") && object(named).is_some() {
            self.destroys(&verb, named);
        } else {
            self.destroys_named(&verb, Some(object(named).map_or("", |(name, _)| name)));
        }
    }

    fn destroys(&mut self, verb: &str, rest: &[Token]) {
        let existing = object(rest).filter(|(name, more)| *more || !self.created.contains(&name.to_ascii_lowercase()));
        self.destroys_named(verb, existing.map(|(name, _)| name));
    }

    fn destroys_named(&mut self, verb: &str, name: Option<&str>) {
        if let Some(name) = name {
            let name: String = name.chars().take(128).collect();
            self.findings.push(Finding::Destroys(format!("{verb} {name}").trim_end().into()));
        }
    }
}

#[cfg(test)]
mod tests;
