//! A call as one text, and which stretches of it are the contents of files.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Form, WrittenFile};
use crate::patch::{self, Change};
use crate::{Action, Part, Span};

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
    /// In order. Empty for a stopped call, whose approver must see everything.
    pub contents: Vec<Range<usize>>,
    pub files: Vec<WrittenFile>,
    /// Contents were taken out of a tool's arguments.
    pub cut: bool,
}

impl<'a> Source<'a> {
    pub fn new(action: &'a Action, parts: &[Part], is_stopped: bool) -> Source<'a> {
        let plain = |form, text| Source { form, text, contents: Vec::new(), files: Vec::new(), cut: false };
        let mut source = match action {
            Action::Shell { command, dialect } => {
                let (contents, files) = contents_of(command, parts.iter().flat_map(|part| &part.contents), parts);
                Source { contents, files, ..plain(Form::Shell(*dialect), command.into()) }
            }
            Action::Patch { text } => {
                let body =
                    |it: &Change| (it.path.into(), Span { start: it.span.end - it.body.len(), end: it.span.end });
                let bodies: Vec<_> = patch::parse(text).iter().filter(|it| !it.body.is_empty()).map(body).collect();
                let (contents, files) = contents_of(text, &bodies, &[]);
                Source { contents, files, ..plain(Form::Patch, text.into()) }
            }
            Action::Write { path, content, replaces } => {
                let replaced = replaces.as_ref().map(|old| format!("{IN_PLACE_OF}{old}")).unwrap_or_default();
                let text = format!("{path}\n{content}{replaced}");
                let contents = Vec::from_iter(std::iter::once(path.len() + 1..text.len()));
                Source { contents, files: vec![written(path, [content.as_str()])], ..plain(Form::Write, text.into()) }
            }
            Action::Read { paths } => plain(Form::Read, paths.join("\n").into()),
            Action::Fetch { urls } => plain(Form::Fetch, urls.join("\n").into()),
            Action::Mcp { arguments, .. } | Action::Other { arguments } => {
                let form = if matches!(action, Action::Mcp { .. }) { Form::Mcp } else { Form::Other };
                let mut files = Vec::new();
                let text = if is_stopped { arguments.to_string() } else { emptied(arguments, &mut files).to_string() };
                Source { cut: !files.is_empty(), files, ..plain(form, text.into()) }
            }
        };
        source.contents.retain(|range| !is_stopped && !range.is_empty());
        source
    }
}

pub(super) fn is_contents(command: &str, span: Span) -> bool {
    let text = command.get(span.start..span.end);
    text.is_some_and(|text| text.len() > SHORT_LINE || text.contains('\n') || command[..span.start].ends_with('\n'))
}

fn contents_of<'a>(
    command: &str,
    writes: impl IntoIterator<Item = &'a (String, Span)>,
    parts: &[Part],
) -> (Vec<Range<usize>>, Vec<WrittenFile>) {
    let mut writes: Vec<_> = writes.into_iter().collect();
    writes.sort_by_key(|(_, span)| span.start);
    writes.dedup_by_key(|(_, span)| span.start);
    writes.retain(|(_, span)| is_contents(command, *span));
    if writes.is_empty() {
        return Default::default();
    }
    // A substitution in a heredoc runs, so it stays.
    let commands = parts.iter().filter(|part| !part.argv.is_empty());
    let mut commands: Vec<Span> = commands.map(|part| part.span).collect();
    commands.sort_by_key(|span| span.start);
    let (mut contents, mut files, mut done) = (Vec::new(), Vec::new(), 0);
    for (path, span) in writes {
        if span.start < done {
            continue;
        }
        let text = &command[span.start..span.end];
        // A patch's new file is hashed as it will be written, and a changed one by its hunks.
        let is_added = command[done..span.start].lines().next_back().is_some_and(|it| it.contains("*** Add File:"));
        let lines = text.split_inclusive('\n').map(|line| line.strip_prefix('+').filter(|_| is_added).unwrap_or(line));
        files.push(written(path, lines));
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
    (contents, files)
}

fn emptied(value: &Value, files: &mut Vec<WrittenFile>) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| emptied(item, files)).collect(),
        Value::Object(fields) => {
            let path = fields.iter().find(|(key, _)| key.to_ascii_lowercase().ends_with("path"));
            let path = path.and_then(|(_, path)| path.as_str()).unwrap_or_default();
            let field = |(key, value): (&String, &Value)| match value {
                Value::String(text) if CONTENT_KEYS.contains(&key.to_ascii_lowercase().replace('_', "").as_str()) => {
                    files.push(written(path, [text.as_str()]));
                    (key.clone(), super::excerpt::gap(text.len()).into())
                }
                _ => (key.clone(), emptied(value, files)),
            };
            Value::Object(fields.iter().map(field).collect())
        }
        _ => value.clone(),
    }
}

fn written<'a>(path: &str, pieces: impl IntoIterator<Item = &'a str>) -> WrittenFile {
    let (mut hash, mut bytes) = (Sha256::new(), 0);
    for piece in pieces {
        hash.update(piece);
        bytes += piece.len();
    }
    WrittenFile { path: path.into(), bytes, sha256: hex::encode(hash.finalize()) }
}
