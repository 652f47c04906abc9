//! A call as one text, and which stretches of it are the contents of files.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Form, WrittenFile};
use crate::patch::{self, Change};
use crate::{Action, EffectKind, Part, Span};

/// Stands between an edit's new text and its old.
pub(super) const IN_PLACE_OF: &str = "\n[in place of]\n";
/// What `echo` writes in a short line is a setting or a marker, and reads as part of the command.
const SHORT_LINE: usize = 200;
/// The arguments in which tools take a file's text, in lower case and without separators.
const CONTENT_KEYS: &[&str] = &[
    "content",
    "contents",
    "filetext",
    "newstring",
    "oldstring",
    "newstr",
    "oldstr",
    "newtext",
    "oldtext",
    "newsource",
    "patch",
    "diff",
];

pub(super) struct Source<'a> {
    pub form: Form,
    pub text: Cow<'a, str>,
    /// In order. Of a stopped call only those of credential files, since its approver must see the rest.
    pub contents: Vec<Range<usize>>,
    pub files: Vec<WrittenFile>,
    /// Contents were taken out of a tool's arguments.
    pub cut: bool,
}

impl<'a> Source<'a> {
    pub fn new(action: &'a Action, parts: &[Part], is_stopped: bool) -> Source<'a> {
        let plain = |form, text| Source { form, text, contents: Vec::new(), files: Vec::new(), cut: false };
        let is_secret = parts.iter().any(writes_secret);
        match action {
            Action::Shell { command, dialect } => {
                let (contents, files) = contents_of(command, shell_writes(command, parts, is_stopped), parts);
                Source { contents, files, ..plain(Form::Shell(*dialect), command.into()) }
            }
            Action::Patch { text } => {
                let secret_ends: HashSet<_> =
                    parts.iter().filter(|it| writes_secret(it)).map(|it| it.span.end).collect();
                let bodies = patch::parse(text).into_iter().map(|Change { path, span, body, .. }| Write {
                    path,
                    span: Span { start: span.end - body.len(), ..span },
                    is_secret: secret_ends.contains(&span.end),
                });
                let (contents, files) =
                    contents_of(text, bodies.filter(|it| it.is_secret || !is_stopped).collect(), &[]);
                Source { contents, files, ..plain(Form::Patch, text.into()) }
            }
            Action::Write { path, content, replaces } => {
                let replaced = replaces.as_ref().map_or_default(|old| format!("{IN_PLACE_OF}{old}"));
                let text = format!("{path}\n{content}{replaced}");
                let contents =
                    Some(path.len() + 1..text.len()).filter(|it| !it.is_empty() && (is_secret || !is_stopped));
                let files = vec![written(path, [content.as_str()], is_secret)];
                Source { contents: Vec::from_iter(contents), files, ..plain(Form::Write, text.into()) }
            }
            Action::Read { paths } => plain(Form::Read, paths.join("\n").into()),
            Action::Fetch { urls } => plain(Form::Fetch, urls.join("\n").into()),
            Action::Mcp { arguments, .. } | Action::Other { arguments } => {
                let form = if matches!(action, Action::Mcp { .. }) { Form::Mcp } else { Form::Other };
                let mut files = Vec::new();
                let text = match is_stopped && !is_secret {
                    true => arguments.to_string(),
                    false => emptied(arguments, is_secret, &mut files).to_string(),
                };
                Source { cut: !files.is_empty(), files, ..plain(form, text.into()) }
            }
        }
    }
}

/// Text in the call that goes into a file, and is to be left out.
struct Write<'a> {
    path: &'a str,
    span: Span,
    is_secret: bool,
}

fn secret_file(part: &Part) -> Option<&str> {
    part.effects.iter().find(|effect| effect.kind == EffectKind::SecretWrite).map(|effect| effect.target.as_str())
}

fn writes_secret(part: &Part) -> bool {
    secret_file(part).is_some()
}

fn shell_writes<'a>(command: &str, parts: &'a [Part], is_stopped: bool) -> Vec<Write<'a>> {
    let is_long = |span: &Span| {
        let text = command.get(span.start..span.end);
        text.is_some_and(|text| text.len() > SHORT_LINE || text.contains('\n') || command[..span.start].ends_with('\n'))
    };
    let mut writes = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let is_secret = writes_secret(part);
        let contents = part.contents.iter().filter(|(_, span)| is_secret || !is_stopped && is_long(span));
        writes.extend(contents.map(|(path, span)| Write { path, span: *span, is_secret }));
        // Values also reach a credential file through a format, a pipe to `tee`, or an edit in place.
        let Some(path) = secret_file(part).or_else(|| secret_file(parts.get(at + 1)?)) else { continue };
        let Some(program) = part.programs.last().copied().filter(|at| *at < part.argv.len()) else { continue };
        let is_value = |word: &str| match part.argv[program].as_str() {
            "echo" | "printf" => true,
            "sed" => is_secret && word.contains(['=', ':']),
            _ => false,
        };
        let words = part.argv.iter().zip(&part.word_spans).skip(program + 1).filter(|(word, _)| is_value(word));
        writes.extend(words.filter_map(|(_, span)| Some(Write { path, span: (*span)?, is_secret: true })));
    }
    writes
}

fn contents_of(command: &str, mut writes: Vec<Write>, parts: &[Part]) -> (Vec<Range<usize>>, Vec<WrittenFile>) {
    writes.retain(|Write { span, .. }| command.get(span.start..span.end).is_some_and(|text| !text.is_empty()));
    writes.sort_by_key(|write| write.span.start);
    if writes.is_empty() {
        return Default::default();
    }
    // A substitution in a heredoc runs, so it stays.
    let commands = parts.iter().filter(|part| !part.argv.is_empty());
    let mut commands: Vec<Span> = commands.map(|part| part.span).collect();
    commands.sort_by_key(|span| span.start);
    let (mut contents, mut files, mut done) = (Vec::new(), Vec::new(), 0);
    for Write { path, span, is_secret } in writes {
        if span.start < done {
            continue;
        }
        let text = &command[span.start..span.end];
        // A patch's new file is hashed as it will be written, and a changed one by its hunks.
        let is_added = command[done..span.start].lines().next_back().is_some_and(|it| it.contains("*** Add File:"));
        let lines = patch::lines(text).map(|line| line.strip_prefix('+').filter(|_| is_added).unwrap_or(line));
        files.push(written(path, lines, is_secret));
        let is_move = text.starts_with("*** Move to:");
        done = span.start + text.find('\n').filter(|_| is_move).map_or(0, |end| end + 1);
        let inside = &commands[commands.partition_point(|it| it.start <= span.start)..];
        for inner in inside.iter().take_while(|it| it.start < span.end).filter(|it| it.end <= span.end) {
            contents.push(done..inner.start);
            done = done.max(inner.end);
        }
        // The line break stays, so that a heredoc still ends.
        contents.push(done..span.end - usize::from(text.ends_with('\n')));
        done = span.end;
    }
    contents.retain(|range| !range.is_empty());
    files.dedup_by(|next, kept| kept.sha256.is_empty() && next.path == kept.path);
    (contents, files)
}

fn emptied(value: &Value, is_secret: bool, files: &mut Vec<WrittenFile>) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| emptied(item, is_secret, files)).collect(),
        Value::Object(fields) => {
            let path = fields.iter().find(|(key, _)| key.to_ascii_lowercase().ends_with("path"));
            let path = path.and_then(|(_, path)| path.as_str()).unwrap_or_default();
            let field = |(key, value): (&String, &Value)| match value {
                Value::String(text) if CONTENT_KEYS.contains(&key.to_ascii_lowercase().replace('_', "").as_str()) => {
                    files.push(written(path, [text.as_str()], is_secret));
                    (key.clone(), super::excerpt::gap(text.len()).into())
                }
                _ => (key.clone(), emptied(value, is_secret, files)),
            };
            Value::Object(fields.iter().map(field).collect())
        }
        _ => value.clone(),
    }
}

/// A short secret could be guessed from its hash, so it gets none.
fn written<'a>(path: &str, pieces: impl IntoIterator<Item = &'a str>, is_secret: bool) -> WrittenFile {
    let (mut hash, mut bytes) = (Sha256::new(), 0);
    for piece in pieces {
        hash.update(piece);
        bytes += piece.len();
    }
    WrittenFile {
        path: path.into(),
        bytes,
        sha256: if is_secret { String::new() } else { hex::encode(hash.finalize()) },
    }
}
