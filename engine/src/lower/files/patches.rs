//! The files that a patch changes.

use super::FileOp;
use crate::Span;
use crate::lower::{Context, Value};
use crate::patch::{self, Change, Operation};

impl Context<'_> {
    /// Each file is a part of its own.
    pub(in crate::lower) fn apply_patch(&mut self, text: &str, span: Option<Span>) {
        let changes = patch::parse(text);
        if changes.is_empty() {
            return self.not_understood("the patch names no file");
        }
        // Offsets hold only while the text is exactly what stands in the call.
        let start = span.filter(|span| span.end - span.start == text.len()).map(|span| span.start);
        for change in &changes {
            let span = start.map(|start| Span { start: start + change.span.start, end: start + change.span.end });
            if !self.spend(1) {
                break;
            }
            self.part(span, &[], |cx| {
                cx.change(change);
                if let Some(Span { end, .. }) = span.filter(|_| !change.body.is_empty()) {
                    let path = cx.absolute(change.move_to.unwrap_or(change.path));
                    cx.note_contents(&path, Span { start: end - change.body.len(), end });
                }
            });
        }
    }

    pub(in crate::lower) fn apply_diff(&mut self, text: Value) {
        let text = self.load(text);
        patch::parse_unified(&text.text).iter().for_each(|change| self.change(change));
    }

    fn change(&mut self, change: &Change<'_>) {
        let path = Value::new(change.path);
        match (change.operation, change.move_to) {
            (Operation::Delete, _) => self.file(FileOp::Delete, &path),
            (Operation::Add, _) => self.write(&path, &Value::new(change.marked('+'))),
            (Operation::Update, None) => self.edit(&path, &change.marked('+'), &change.marked('-')),
            (Operation::Update, Some(destination)) => {
                let mut moved = self.read(&path);
                moved.push(&Value::new(change.marked('+')));
                self.file(FileOp::Delete, &path);
                self.write(&Value::new(destination), &moved);
            }
        }
    }
}
