//! Splits SQL into tokens. Dialects disagree on where a string or comment ends, which is where a statement can hide.

use super::Flavor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, number or bare name, dots included.
    Word(&'a str),
    /// A quoted name.
    Name(&'a str),
    /// A string's contents, escapes left as written.
    Text(&'a str),
    Mark(u8),
    /// A command to the client itself: its name and the rest of its line.
    Meta(&'a str, &'a str),
}

impl Token<'_> {
    pub fn is(self, keyword: &str) -> bool {
        matches!(self, Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    /// `keywords` are separated by spaces.
    pub fn among(self, keywords: &str) -> bool {
        matches!(self, Token::Word(_)) && keywords.split(' ').any(|keyword| self.is(keyword))
    }
}

pub fn tokenize(text: &str, flavor: Flavor) -> Vec<Token<'_>> {
    let mut scanner = Scanner { text: text.trim_start_matches('\u{feff}'), at: 0, flavor };
    let mut tokens = Vec::new();
    let mut line_start = true;
    while let Some(byte) = scanner.byte(0) {
        if byte.is_ascii_whitespace() {
            line_start |= byte == b'\n';
            scanner.at += 1;
        } else if !scanner.skip_comment() {
            let between = matches!(tokens.last(), None | Some(Token::Mark(b';') | Token::Meta(..)));
            let meta = scanner.meta(line_start, between);
            tokens.push(meta.unwrap_or_else(|| scanner.token(byte)));
            line_start = false;
        }
    }
    tokens
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    flavor: Flavor,
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'@') || byte >= 0x80
}

impl<'a> Scanner<'a> {
    fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().take_while(|&byte| keep(byte)).count();
        self.at += length;
        rest.get(..length).unwrap_or_default()
    }

    fn skip_comment(&mut self) -> bool {
        let rest = self.rest();
        let mysql = self.flavor == Flavor::Mysql;
        let dashes = rest.starts_with("--") && (!mysql || self.byte(2).is_none_or(|byte| byte.is_ascii_whitespace()));
        if dashes || (mysql && rest.starts_with('#')) {
            self.take_while(|byte| byte != b'\n' && (mysql || byte != b'\r'));
        } else if mysql && (rest.starts_with("/*!") || rest.starts_with("/*M!")) {
            // MySQL runs what such a comment holds.
            self.at += 3;
            self.take_while(|byte| byte == b'!' || byte.is_ascii_digit());
        } else if mysql && rest.starts_with("*/") {
            self.at += 2;
        } else if rest.starts_with("/*") {
            self.skip_block_comment();
        } else {
            return false;
        }
        true
    }

    fn skip_block_comment(&mut self) {
        let nests = matches!(self.flavor, Flavor::Postgres | Flavor::Mssql);
        let mut depth = 1;
        self.at += 2;
        while depth > 0 {
            match (self.byte(0), self.byte(1)) {
                (None, _) => return,
                (Some(b'*'), Some(b'/')) => (depth, self.at) = (depth - 1, self.at + 2),
                (Some(b'/'), Some(b'*')) if nests => (depth, self.at) = (depth + 1, self.at + 2),
                _ => self.at += 1,
            }
        }
    }

    fn meta(&mut self, line_start: bool, between_statements: bool) -> Option<Token<'a>> {
        let rest = self.rest();
        let first = self.byte(0)?;
        let name = if first == b'\\' || (line_start && (first == b':' || (first == b'.' && between_statements))) {
            self.at += 1;
            if matches!(self.byte(0), Some(b'!' | b'.')) {
                self.take_while(|byte| matches!(byte, b'!' | b'.'))
            } else {
                self.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_')
            }
        } else if first == b'!' && (between_statements || (line_start && rest.starts_with("!!"))) {
            self.take_while(|byte| byte == b'!')
        } else if between_statements {
            let (word, _) = rest.get(..7).unwrap_or(rest).split_once(' ')?;
            if !Token::Word(word).among("system source host") {
                return None;
            }
            self.at += word.len();
            word
        } else {
            return None;
        };
        // MySQL's one-letter commands, such as `\G`, leave the rest of the line to be SQL.
        if self.flavor == Flavor::Mysql && first == b'\\' && !matches!(name, "!" | ".") {
            return Some(Token::Meta(name, ""));
        }
        let whole_line = first != b'\\' || name == "!";
        Some(Token::Meta(name, self.take_while(|byte| byte != b'\n' && (whole_line || byte != b'\\')).trim()))
    }

    fn token(&mut self, first: u8) -> Token<'a> {
        let mysql = self.flavor == Flavor::Mysql;
        match first {
            b'\'' => Token::Text(self.quoted(b'\'', mysql)),
            b'"' if mysql => Token::Text(self.quoted(b'"', true)),
            b'"' | b'`' => Token::Name(self.quoted(first, false)),
            b'[' if matches!(self.flavor, Flavor::Mssql | Flavor::Sqlite) => Token::Name(self.quoted(b']', false)),
            b'e' | b'E' if self.flavor == Flavor::Postgres && self.byte(1) == Some(b'\'') => {
                self.at += 1;
                Token::Text(self.quoted(b'\'', true))
            }
            _ if in_word(first) => match self.dollar_quoted() {
                Some(body) => Token::Text(body),
                None => Token::Word(self.take_while(in_word)),
            },
            _ => {
                self.at += 1;
                Token::Mark(first)
            }
        }
    }

    fn quoted(&mut self, close: u8, backslashes: bool) -> &'a str {
        self.at += 1;
        let start = self.at;
        while let Some(byte) = self.byte(0) {
            if (backslashes && byte == b'\\') || (byte == close && self.byte(1) == Some(close)) {
                self.at += 2;
            } else if byte == close {
                self.at += 1;
                return self.text.get(start..self.at - 1).unwrap_or_default();
            } else {
                self.at += 1;
            }
        }
        self.text.get(start..).unwrap_or_default()
    }

    fn dollar_quoted(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let after = rest.strip_prefix('$').filter(|_| self.flavor == Flavor::Postgres)?;
        let length = after.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let tag = rest.get(..length + 2).filter(|tag| tag.ends_with('$'))?;
        let body = rest.get(tag.len()..)?;
        let end = body.find(tag).unwrap_or(body.len());
        self.at += 2 * tag.len() + end;
        body.get(..end)
    }
}
