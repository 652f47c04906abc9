//! Heredocs, whose bodies follow the line that announces them.

use std::cell::OnceCell;
use std::mem;
use std::rc::Rc;

use super::cursor::{Parsed, Parser};
use super::{Piece, Target, Word};
use crate::Span;

#[derive(Clone)]
pub(super) struct Pending {
    delimiter: Rc<str>,
    quoted: bool,
    strip_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// Reads what follows `<<`.
    pub(super) fn heredoc(&mut self) -> Parsed<Target> {
        let strip_tabs = self.eat("-");
        self.skip_blanks();
        let start = self.at;
        let word = self.required_word()?;
        let written = self.text.get(start..self.at).unwrap_or_default();
        let texts = word.pieces.iter().map(|piece| match piece {
            Piece::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        // A delimiter is never expanded.
        let mut delimiter = texts.collect::<Option<String>>().unwrap_or_else(|| written.replace(['"', '\'', '\\'], ""));
        if self.is_line_end_return(self.at) {
            delimiter.push('\r');
        }
        let quoted = written.replace("\\\n", "").contains(['"', '\'', '\\']);
        let body = Rc::new(OnceCell::new());
        self.heredocs.push(Pending { delimiter: delimiter.into(), quoted, strip_tabs, body: Rc::clone(&body) });
        Ok(Target::Heredoc(body))
    }

    pub(super) fn read_heredocs(&mut self) -> Parsed<()> {
        for heredoc in mem::take(&mut self.heredocs) {
            let start = self.at;
            let (text, end) = self.heredoc_text(&heredoc);
            let mut body = Word { span: self.origin.is_none().then_some(Span { start, end }), pieces: Vec::new() };
            if heredoc.quoted {
                body.pieces.push(Piece::Text { text, quoted: true });
            } else {
                self.spend(text.len() / 256)?;
                self.lifted(&text, start, |inner| {
                    if let Err(problem) = inner.expanding(&mut body, None) {
                        let list = vec![inner.not_understood(problem, None)];
                        body.pieces.push(Piece::Substitution { list, quoted: true });
                    }
                });
            }
            heredoc.body.get_or_init(|| body);
        }
        Ok(())
    }

    /// The body, and where it ends in the source.
    fn heredoc_text(&mut self, heredoc: &Pending) -> (String, usize) {
        let mut end = self.at;
        let mut text = String::new();
        let mut line_start = 0;
        for written in self.rest().split_inclusive('\n') {
            self.at += written.len();
            let mut line = written.trim_suffix('\n');
            if heredoc.strip_tabs && text.len() == line_start {
                line = line.trim_start_matches('\t');
            }
            text.push_str(line);
            if !heredoc.quoted && line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
                text.pop();
                continue;
            }
            let after = text.get(line_start..).and_then(|whole| whole.strip_prefix(&*heredoc.delimiter));
            // Bash also ends a heredoc at `EOF)` when that closes a substitution.
            if let Some(after) = after.filter(|after| after.is_empty() || self.in_substitution && after.contains(')')) {
                if !after.is_empty() {
                    self.at -= after.len().min(line.len()) + usize::from(written.ends_with('\n'));
                }
                text.truncate(line_start);
                break;
            }
            text.push('\n');
            (line_start, end) = (text.len(), self.at);
        }
        (text, end)
    }
}
