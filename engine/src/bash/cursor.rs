//! The parser's place in the text, and its limits. A backslash before a newline is invisible at this level, as in bash.

use super::heredocs::Pending;
use super::{MAX_DEPTH, MAX_STEPS, Problem};
use crate::Span;

pub(super) type Parsed<T> = Result<T, Problem>;

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub at: usize,
    pub heredocs: Vec<Pending>,
    pub in_substitution: bool,
    /// For text lifted out of backticks or a heredoc, where that stands in the source.
    pub origin: Option<Span>,
    depth: usize,
    steps: usize,
}

pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Parser<'a> {
        Parser { text, at: 0, heredocs: Vec::new(), in_substitution: false, origin: None, depth: 0, steps: 0 }
    }

    /// Reads other text, which stands for the source from `start` to here, within the same limits.
    pub fn lifted<T>(&mut self, text: &str, start: usize, read: impl FnOnce(&mut Parser<'_>) -> T) -> T {
        let origin = Some(self.span_from(start));
        let mut inner = Parser { origin, depth: self.depth, steps: self.steps, ..Parser::new(text) };
        let result = read(&mut inner);
        self.steps = inner.steps;
        result
    }

    pub fn spend(&mut self, steps: usize) -> Parsed<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err(Problem::TooLong) } else { Ok(()) }
    }

    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        self.spend(1)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn span_from(&self, start: usize) -> Span {
        let written = self.text.get(start..self.at).unwrap_or_default();
        self.origin.unwrap_or(Span { start, end: start + written.trim_end_matches("\\\n").len() })
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    fn past_continuations(&self, mut at: usize) -> usize {
        while self.byte(at) == Some(b'\\') && self.byte(at + 1) == Some(b'\n') {
            at += 2;
        }
        at
    }

    pub fn peek(&mut self) -> Option<u8> {
        self.at = self.past_continuations(self.at);
        self.byte(self.at)
    }

    /// Where `token` ends, if it comes next.
    pub fn ahead(&self, token: &str) -> Option<usize> {
        token.bytes().try_fold(self.at, |at, expected| {
            let at = self.past_continuations(at);
            (self.byte(at) == Some(expected)).then_some(at + 1)
        })
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.ahead(token).map(|end| self.at = end).is_some()
    }

    pub fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(Problem::Missing(token)) }
    }

    /// A carriage return that ends a line is a blank, so that a script saved on Windows reads the same.
    pub fn is_line_end_return(&self, at: usize) -> bool {
        self.byte(at) == Some(b'\r') && matches!(self.byte(at + 1), None | Some(b'\n'))
    }

    pub fn at_keyword(&self, keyword: &str) -> bool {
        self.ahead(keyword).is_some_and(|end| {
            let end = self.past_continuations(end);
            self.byte(end).is_none_or(ends_word) || self.is_line_end_return(end)
        })
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    pub fn expect_keyword(&mut self, keyword: &'static str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(Problem::Missing(keyword)) }
    }

    /// Takes one character, then all that follow until `stop` says so.
    pub fn run(&mut self, stop: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().skip(1).position(stop).map_or(rest.len(), |found| found + 1);
        self.at += length;
        rest.get(..length).unwrap_or_default()
    }

    pub fn skip_spaces(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) || self.is_line_end_return(self.at) {
            self.at += 1;
        }
    }

    /// Skips spaces and a comment, but not the newline.
    pub fn skip_blanks(&mut self) {
        self.skip_spaces();
        if self.peek() == Some(b'#') {
            self.run(|byte| byte == b'\n');
        }
    }

    pub fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_heredocs()?;
            self.skip_blanks();
        }
        Ok(())
    }
}
