//! Which files a patch changes: the `*** Begin Patch` format of Codex, and unified diffs.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Update,
    Delete,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Change<'a> {
    pub operation: Operation,
    pub path: &'a str,
    pub move_to: Option<&'a str>,
    /// From the file's header to its last line.
    pub span: Span,
    /// The lines after the headers.
    pub body: &'a str,
}

impl Change<'_> {
    /// The lines marked `+` or `-`, without the mark.
    pub fn marked(&self, mark: char) -> String {
        let mut marked = String::with_capacity(self.body.len());
        marked.extend(lines(self.body).filter_map(|line| line.strip_prefix(mark)));
        marked
    }
}

/// Each with its line break. `split_inclusive` does the same, but is much of a large patch's time.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end)..end]).filter(|line| !line.is_empty())
}

/// Each line that may be a header, and each stretch between two such lines as one piece.
fn marker_lines_and_gaps(mut rest: &str) -> impl Iterator<Item = &str> {
    let marker = memchr::memmem::Finder::new("*** ");
    std::iter::from_fn(move || {
        let end = marker.find(rest.as_bytes()).and_then(|at| rest[..at].rfind('\n').or_else(|| rest.find('\n')));
        let piece;
        (piece, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// Every header counts wherever it stands, since agents are lenient about what surrounds one.
pub fn parse(text: &str) -> Vec<Change<'_>> {
    const HEADERS: [(&str, Operation); 3] =
        [("Add File:", Operation::Add), ("Update File:", Operation::Update), ("Delete File:", Operation::Delete)];
    let mut changes = Vec::<Change>::new();
    let (mut end, mut body_start) = (0, 0);
    for line in marker_lines_and_gaps(text) {
        let start = end;
        end += line.len();
        let marker = line.trim_start().strip_prefix("*** ").unwrap_or_default();
        let header = HEADERS.iter().find_map(|(header, operation)| Some((marker.strip_prefix(header)?, *operation)));
        if let Some((path, operation)) = header {
            changes.push(Change { operation, path: path.trim(), move_to: None, span: Span { start, end }, body: "" });
            body_start = end;
        } else if let Some(change) = changes.last_mut().filter(|_| !marker.starts_with("End Patch")) {
            change.span.end = end;
            match marker.strip_prefix("Move to:") {
                Some(path) if change.move_to.is_none() => change.move_to = Some(path.trim()),
                _ => change.body = text.get(body_start..end).unwrap_or_default(),
            }
        }
    }
    changes
}

/// What `git apply` and `patch` take.
pub fn parse_unified(text: &str) -> Vec<Change<'_>> {
    let mut changes = Vec::<Change>::new();
    let (mut end, mut body_start, mut previous) = (0, 0, "");
    for line in lines(text) {
        end += line.len();
        if let (Some(old), Some(new)) = (unified_path(previous, "--- "), unified_path(line, "+++ ")) {
            let (operation, path) = match (old, new) {
                ("/dev/null", path) => (Operation::Add, path),
                (path, "/dev/null") => (Operation::Delete, path),
                (_, path) => (Operation::Update, path),
            };
            let span = Span { start: end - line.len() - previous.len(), end };
            changes.push(Change { operation, path, move_to: None, span, body: "" });
            body_start = end;
        } else if let Some(change) = changes.last_mut().filter(|_| !line.starts_with("--- ")) {
            change.span.end = end;
            change.body = text.get(body_start..end).unwrap_or_default();
        }
        previous = line;
    }
    changes
}

fn unified_path<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    let path = line.strip_prefix(mark)?.split('\t').next()?.trim();
    Some(path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path))
}
