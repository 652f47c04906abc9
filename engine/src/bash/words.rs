//! Words: quoting and every kind of expansion.

use std::mem;

use super::cursor::{Parsed, Parser, ends_word};
use super::{List, Parameter, Piece, Problem, Word, unescape};

const OPERATORS: [&str; 22] = [
    ":-", ":=", ":?", ":+", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "?", "+", "#", "%", "/", "^", ",", ":",
    "@",
];

fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`')
}

impl Parser<'_> {
    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.word()?.ok_or(Problem::Unexpected)
    }

    pub(super) fn at_process(&self) -> bool {
        self.ahead("<(").or(self.ahead(">(")).is_some()
    }

    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        self.peek();
        let start = self.at;
        let mut word = Word::default();
        while let Some(byte) = self.peek() {
            self.spend(1)?;
            let last = match word.pieces.last() {
                Some(Piece::Text { text, quoted: false }) => text.bytes().last(),
                _ => None,
            };
            match byte {
                b'<' | b'>' if self.at_process() => self.process(&mut word)?,
                b'(' if last == Some(b'=') && word.pieces.len() == 1 && word.is_assignment() => {
                    word.pieces.push(self.deeper(Self::array)?)
                }
                b'(' if matches!(last, Some(b'?' | b'*' | b'+' | b'@' | b'!')) && self.ahead("()").is_none() => {
                    self.at += 1;
                    word.push_text("(", false);
                    self.enclosed(&mut word, Some(b'('), b")", false)?;
                    self.expect(")")?;
                    word.push_text(")", false);
                }
                _ if ends_word(byte) || self.is_line_end_return(self.at) => break,
                _ if is_special(byte) => self.special(&mut word, false)?,
                _ => word.push_text(self.run(|byte| ends_word(byte) || is_special(byte) || byte == b'\r'), false),
            }
        }
        word.span = self.origin.is_none().then(|| self.span_from(start));
        Ok((!word.pieces.is_empty()).then_some(word))
    }

    fn process(&mut self, word: &mut Word) -> Parsed<()> {
        let written = self.eat(">(") || !self.eat("<(");
        word.pieces.push(Piece::Process { list: self.substitution(")")?.into(), written });
        Ok(())
    }

    fn array(&mut self) -> Parsed<Piece> {
        self.expect("(")?;
        let mut items = Vec::new();
        self.skip_lines()?;
        while let Some(item) = self.word()? {
            items.push(item);
            self.skip_lines()?;
        }
        self.expect(")").map(|()| Piece::Array(items))
    }

    /// Reads the quote, escape or expansion that starts here.
    fn special(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        let start = self.at;
        self.at += 1;
        match self.byte(start) {
            Some(b'\\') if self.rest().is_empty() => word.push_text("\\", true),
            Some(b'\\') => word.push_text(self.run(|byte| byte & 0xC0 != 0x80), true),
            Some(b'\'') => {
                let (text, _) = self.rest().split_once('\'').ok_or(Problem::Missing("'"))?;
                self.at += text.len() + 1;
                if quoted {
                    // In `"${x:-'…'}"` single quotes hide a brace, but not an expansion.
                    self.lifted(text, start, |inner| inner.expanding(word, None))?;
                } else {
                    word.push_text(text, true);
                }
            }
            Some(b'"') => self.double_quoted(word)?,
            Some(b'`') => self.backticks(word, quoted)?,
            _ => self.dollar(word, quoted)?,
        }
        Ok(())
    }

    fn double_quoted(&mut self, word: &mut Word) -> Parsed<()> {
        if self.peek() == Some(b'"') {
            word.push_text("", true);
        }
        self.expanding(word, Some(b'"'))?;
        self.expect("\"")
    }

    /// The inside of double quotes or of a heredoc.
    pub(super) fn expanding(&mut self, word: &mut Word, close: Option<u8>) -> Parsed<()> {
        while let Some(byte) = self.peek().filter(|&byte| Some(byte) != close) {
            let next = self.byte(self.at + 1);
            if matches!(byte, b'$' | b'`')
                || byte == b'\\' && (matches!(next, Some(b'$' | b'`' | b'\\')) || next == close)
            {
                self.spend(1)?;
                self.special(word, true)?;
            } else {
                word.push_text(self.run(|byte| matches!(byte, b'$' | b'`' | b'\\') || Some(byte) == close), true);
            }
        }
        Ok(())
    }

    /// Reads up to one of `closers` that is outside quotes and outside any pair begun by `open`.
    fn enclosed(&mut self, word: &mut Word, open: Option<u8>, closers: &[u8], quoted: bool) -> Parsed<()> {
        let mut pairs = 0_usize;
        while let Some(byte) = self.peek() {
            self.spend(1)?;
            if is_special(byte) {
                self.special(word, quoted)?;
                continue;
            } else if !quoted && self.at_process() {
                self.process(word)?;
                continue;
            } else if closers.contains(&byte) {
                let Some(fewer) = pairs.checked_sub(1) else { break };
                pairs = fewer;
            } else if Some(byte) == open {
                pairs += 1;
            }
            let stop =
                |byte| is_special(byte) || matches!(byte, b'<' | b'>') || closers.contains(&byte) || Some(byte) == open;
            word.push_text(self.run(stop), quoted);
        }
        Ok(())
    }

    fn backticks(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        let start = self.at - 1;
        let mut code = String::new();
        while !self.eat("`") {
            let byte = self.peek().ok_or(Problem::Missing("`"))?;
            let next = self.byte(self.at + 1);
            if byte == b'\\' && (matches!(next, Some(b'$' | b'`' | b'\\')) || quoted && next == Some(b'"')) {
                self.at += 1;
            }
            code.push_str(self.run(|byte| matches!(byte, b'`' | b'\\')));
        }
        // Markdown quoted by mistake, as in "`a`|`b`": bash refuses the first character, and runs none of it.
        if code.starts_with(['|', ')', ';']) {
            code.clear();
        }
        let list = self.deeper(|parser| Ok(parser.lifted(&code, start, |inner| inner.script())))?;
        word.pieces.push(Piece::Substitution { list, quoted });
        Ok(())
    }

    /// A heredoc begun outside a substitution has its body after it, not at the first newline inside.
    fn substitution(&mut self, close: &'static str) -> Parsed<List> {
        let outer_heredocs = mem::take(&mut self.heredocs);
        let was_inside = mem::replace(&mut self.in_substitution, true);
        let list = self.list()?;
        self.in_substitution = was_inside;
        let inner_heredocs = mem::replace(&mut self.heredocs, outer_heredocs);
        self.heredocs.extend(inner_heredocs);
        self.expect(close).map(|()| list)
    }

    /// Reads `((…))`, unless the brackets turn out to be two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.ahead("((") else { return Ok(None) };
        let start = mem::replace(&mut self.at, inside);
        let heredocs = self.heredocs.clone();
        let mut expression = Word::default();
        let read = self.deeper(|parser| parser.enclosed(&mut expression, Some(b'('), b")", true));
        if let Err(limit @ (Problem::TooDeep | Problem::TooLong)) = read {
            return Err(limit);
        }
        let scanned = self.at - start;
        self.spend(heredocs.len())?;
        if read.is_ok() && self.eat("))") {
            return Ok(Some(expression));
        }
        // Text that is read twice is paid for, which keeps nested retries linear.
        self.spend(if read.is_ok() { scanned } else { self.text.len() - start } / 16)?;
        (self.at, self.heredocs) = (start, heredocs);
        Ok(None)
    }

    fn dollar(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        let piece = if let Some(expression) = self.arithmetic()? {
            Piece::Arithmetic(expression)
        } else if self.eat("(") {
            Piece::Substitution { list: self.substitution(")")?, quoted }
        } else if self.eat("{ ") || self.eat("{\n") || self.eat("{\t") || self.eat("{|") {
            Piece::Substitution { list: self.substitution("}")?, quoted }
        } else if self.eat("{") {
            Piece::Parameter { parameter: self.deeper(|parser| parser.parameter(quoted))?, quoted }
        } else if self.eat("[") {
            Piece::Arithmetic(self.deeper(Self::bracketed)?)
        } else if !quoted && self.eat("'") {
            return self.ansi_quoted(word);
        } else if !quoted && self.eat("\"") {
            return self.double_quoted(word);
        } else {
            let name = self.parameter_name(false);
            if name.is_empty() {
                word.push_text("$", quoted);
                return Ok(());
            }
            Piece::Parameter { parameter: Box::new(Parameter { name, ..Parameter::default() }), quoted }
        };
        word.pieces.push(piece);
        Ok(())
    }

    fn bracketed(&mut self) -> Parsed<Word> {
        let mut inside = Word::default();
        self.enclosed(&mut inside, Some(b'['), b"]", true)?;
        self.expect("]").map(|()| inside)
    }

    fn ansi_quoted(&mut self, word: &mut Word) -> Parsed<()> {
        let rest = self.rest();
        let mut escaped = false;
        let closes = |byte| {
            let closes = !escaped && byte == b'\'';
            escaped = !escaped && byte == b'\\';
            closes
        };
        let length = rest.bytes().position(closes).ok_or(Problem::Missing("'"))?;
        self.at += length + 1;
        let text = unescape(rest.get(..length).unwrap_or_default(), false);
        word.push_text(text.split('\0').next().unwrap_or_default(), true);
        Ok(())
    }

    fn parameter_name(&mut self, braced: bool) -> String {
        let mut name = String::new();
        while let Some(byte) = self.peek() {
            let in_name = byte.is_ascii_alphanumeric() || byte == b'_';
            if !(in_name || name.is_empty() && b"@*#?$!-".contains(&byte)) {
                break;
            }
            self.at += 1;
            name.push(byte.into());
            if !in_name || !braced && name.len() == 1 && byte.is_ascii_digit() {
                break;
            }
        }
        name
    }

    fn parameter(&mut self, quoted: bool) -> Parsed<Box<Parameter>> {
        let mut parameter = Box::<Parameter>::default();
        if matches!(self.peek(), Some(b'#' | b'!')) && self.byte(self.at + 1) != Some(b'}') {
            parameter.prefix = self.peek();
            self.at += 1;
        }
        if self.ahead("$(").or(self.ahead("${")).is_none() {
            parameter.name = self.parameter_name(true);
        }
        if self.eat("[") {
            parameter.index = Some(self.bracketed()?);
        }
        parameter.operator = OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        if parameter.operator.starts_with('/') {
            self.enclosed(&mut parameter.operand, None, b"/}", quoted)?;
            self.eat("/");
            self.enclosed(&mut parameter.replacement, None, b"}", quoted)?;
        } else {
            self.enclosed(&mut parameter.operand, None, b"}", quoted)?;
        }
        self.expect("}").map(|()| parameter)
    }
}
