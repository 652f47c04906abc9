//! One lexer for the scripting languages. It tells code from strings and comments, and nests brackets.

use super::Language::{self, Awk, JavaScript, Perl, Php, Python, Ruby};

const MAX_DEPTH: usize = 40;
/// How far to look for the end of what may be a regular expression.
const MAX_REGEX_BYTES: usize = 1024;
const OPERATORS: [&str; 20] = [
    "===", "!==", "...", "==", "!=", "<=", ">=", "=>", "->", "::", "?.", "+=", ".=", ":=", "&&", "||", "=~", ">>",
    "|&", "<<",
];

#[derive(Debug)]
pub enum Token<'a> {
    /// A name or a number. A variable keeps its `$`.
    Name(&'a str),
    Text(Vec<Piece<'a>>),
    /// Text that is run by a shell, as in backticks.
    Command(Vec<Piece<'a>>),
    Regex,
    /// An operator or separator. A line's end is `\n`.
    Mark(&'a str),
    /// By its opening bracket. `:` is for all that follows Python's `def`, to the end of the body.
    Group(u8, Vec<Token<'a>>),
}

#[derive(Debug)]
pub enum Piece<'a> {
    Literal(String),
    Code(Vec<Token<'a>>),
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        matches!(self, Token::Name(own) | Token::Mark(own) if *own == text)
    }
}

/// `None` if the code nests too deeply.
pub fn tokenize(code: &str, language: Language) -> Option<Vec<Token<'_>>> {
    Lexer { rest: code.trim_start_matches('\u{feff}'), language, depth: 0, indent: 0, heredocs: None }.group(None)
}

struct Lexer<'a> {
    rest: &'a str,
    language: Language,
    depth: usize,
    /// That of the current line, in Python.
    indent: usize,
    /// The text from the end of this line on, and what follows the heredocs that the line has opened.
    heredocs: Option<(&'a str, &'a str)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Raw,
    Escapes,
    Interpolates,
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$' | '…')
}

/// For `<<~END` and its like: the name, whether the body is taken as written, and the text after the name.
fn heredoc_name(text: &str) -> Option<(&str, bool, &str)> {
    let marked = text.strip_prefix("<<")?;
    let marked = marked.trim_prefix(['<', '~', '-']);
    let unquoted = marked.strip_prefix(['"', '\'']);
    let named = unquoted.unwrap_or(marked);
    let (name, rest) = named.split_at(named.find(|c| !in_name(c)).unwrap_or(named.len()));
    let rest = rest.get(usize::from(unquoted.is_some())..)?;
    name.starts_with(|c: char| c.is_ascii_uppercase()).then_some((name, marked.starts_with('\''), rest))
}

fn closer(open: char) -> char {
    match open {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        same => same,
    }
}

impl<'a> Lexer<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()))
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.take(c.len_utf8());
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn group(&mut self, close: Option<char>) -> Option<Vec<Token<'a>>> {
        self.tokens(close, None)
    }

    /// Reads up to `close`, or to a line that is indented no more than `outer`.
    fn tokens(&mut self, close: Option<char>, outer: Option<usize>) -> Option<Vec<Token<'a>>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let mut tokens = Vec::new();
        while let Some(c) = self.rest.chars().next() {
            if let Some((_, after)) = self.heredocs.take_if(|(line_end, _)| std::ptr::eq(*line_end, self.rest)) {
                self.rest = after;
                continue;
            }
            if let Some(line) = self.rest.strip_prefix('\n').filter(|_| close.is_none()) {
                let code = line.trim_start_matches([' ', '\t']);
                self.indent = line.len() - code.len();
                if outer.is_some_and(|outer| self.indent <= outer) && !code.starts_with(['\n', '\r', '#']) {
                    break;
                }
            }
            if Some(c) == close {
                self.next_char();
                break;
            } else if c.is_whitespace() && (c != '\n' || matches!(close, Some(')' | ']'))) {
                self.next_char();
            } else if !self.eat("\\\n") && !self.skip_comment() {
                let token = self.token(c, tokens.last())?;
                tokens.push(token);
            }
        }
        self.depth -= 1;
        Some(tokens)
    }

    fn skip_comment(&mut self) -> bool {
        let slashes = matches!(self.language, JavaScript | Php);
        if (slashes && self.eat("//")) || self.eat(if self.language == JavaScript { "#!" } else { "#" }) {
            self.take_while(|c| c != '\n');
        } else if self.language == Perl
            && self.rest.starts_with("\n=")
            && self.rest.as_bytes().get(2).is_some_and(u8::is_ascii_alphabetic)
        {
            self.take(self.rest.find("\n=cut").map_or(self.rest.len(), |end| end + 5));
        } else if slashes && self.eat("/*") {
            self.take(self.rest.find("*/").map_or(self.rest.len(), |end| end + 2));
        } else {
            return false;
        }
        true
    }

    fn token(&mut self, c: char, before: Option<&Token>) -> Option<Token<'a>> {
        let starts_operand = match before {
            None | Some(Token::Mark(_)) => true,
            Some(Token::Name(word)) => matches!(*word, "return" | "if" | "unless" | "split" | "and" | "or" | "grep"),
            Some(Token::Group(open, _)) => *open == b'{',
            _ => false,
        };
        let language = self.language;
        match c {
            '(' | '[' | '{' => {
                self.next_char();
                return Some(Token::Group(c as u8, self.group(Some(closer(c)))?));
            }
            '"' | '\'' | '`' => return self.quoted(""),
            '/' if starts_operand && !matches!(language, Python | Php) && self.skip_regex() => {
                return Some(Token::Regex);
            }
            '<' if matches!(language, Ruby | Perl | Php) && heredoc_name(self.rest).is_some() => return self.heredoc(),
            '%' if language == Ruby => {
                let mut after = self.rest.chars().skip(1);
                if let (Some(kind @ ('x' | 'w' | 'q' | 'Q' | 'r')), Some('(' | '[' | '{' | '|' | '!')) =
                    (after.next(), after.next())
                {
                    self.take(2);
                    return self.quote_like(kind);
                }
            }
            '$' if language == Perl && (self.eat("$#") || self.eat("$\"") || self.eat("$'") || self.eat("$/")) => {
                return Some(Token::Name("$?"));
            }
            _ if in_name(c) => return self.name(before),
            _ => {}
        }
        let operator = OPERATORS.iter().find(|operator| self.rest.starts_with(**operator));
        Some(Token::Mark(self.take(operator.map_or(c.len_utf8(), |operator| operator.len()))))
    }

    fn name(&mut self, before: Option<&Token>) -> Option<Token<'a>> {
        let name = self.take_while(in_name);
        if self.language == Python && name == "def" {
            return Some(Token::Group(b':', self.tokens(None, Some(self.indent))?));
        }
        let is_prefix = name.len() <= 2 && name.chars().all(|c| "rRbBfFuU".contains(c));
        if self.language == Python && is_prefix && self.rest.starts_with(['"', '\'']) {
            return self.quoted(name);
        }
        let delimited = self.rest.starts_with(['/', '(', '{', '[', '|', '!', '#', '"', '\'', '~', '@', '%', '<']);
        if self.language != Perl
            || !delimited
            || before.is_some_and(|mark| ["->", "-", "%", "@"].iter().any(|m| mark.is(m)))
        {
            return Some(Token::Name(name));
        }
        match name {
            "q" => self.quote_like('q'),
            "qq" => self.quote_like('Q'),
            "qx" => self.quote_like('x'),
            "qw" => self.quote_like('w'),
            "m" | "qr" => self.quote_like('r'),
            "s" | "tr" | "y" => self.substitution(),
            _ => Some(Token::Name(name)),
        }
    }

    /// `None` if it has no end, in which case it may be no heredoc at all.
    fn heredoc(&mut self) -> Option<Token<'a>> {
        let (name, raw, rest) = heredoc_name(self.rest)?;
        self.rest = rest;
        let (line_end, text) = self.heredocs.or_else(|| rest.get(rest.find('\n')?..).map(|end| (end, end)))?;
        let ends = |after: &&str| !after.starts_with(in_name);
        let (start, after) = text.match_indices('\n').find_map(|(at, _)| {
            Some((at, text.get(at + 1..)?.trim_start_matches([' ', '\t']).strip_prefix(name).filter(ends)?))
        })?;
        self.heredocs = Some((line_end, after));
        let quoting = if raw { Quoting::Raw } else { Quoting::Interpolates };
        Lexer { rest: text.get(..start)?, ..*self }.pieces(None, "\0", quoting).map(Token::Text)
    }

    /// Perl's `s/a/b/`. With the `e` flag, `b` is code.
    fn substitution(&mut self) -> Option<Token<'a>> {
        let mut open = self.next_char().unwrap_or('/');
        self.delimited(open, Quoting::Raw)?;
        if closer(open) != open {
            self.take_while(char::is_whitespace);
            open = self.next_char().unwrap_or('/');
        }
        let start = self.rest;
        self.delimited(open, Quoting::Raw)?;
        let replacement = start.get(..(start.len() - self.rest.len()).saturating_sub(1)).unwrap_or_default();
        if !self.take_while(char::is_alphabetic).contains('e') {
            return Some(Token::Regex);
        }
        Some(Token::Group(b'(', Lexer { rest: replacement, ..*self }.group(None)?))
    }

    fn quote_like(&mut self, kind: char) -> Option<Token<'a>> {
        let open = self.next_char().unwrap_or('/');
        let pieces =
            self.delimited(open, if matches!(kind, 'Q' | 'x') { Quoting::Interpolates } else { Quoting::Raw })?;
        Some(match (kind, pieces.first()) {
            ('x', _) => Token::Command(pieces),
            ('r', _) => Token::Regex,
            ('w', Some(Piece::Literal(words))) => {
                let item = |word: &str| [Token::Text(vec![Piece::Literal(word.into())]), Token::Mark(",")];
                Token::Group(b'[', words.split_whitespace().flat_map(item).collect())
            }
            _ => Token::Text(pieces),
        })
    }

    fn skip_regex(&mut self) -> bool {
        let (mut escaped, mut in_class) = (false, false);
        for (at, byte) in self.rest.bytes().enumerate().take(MAX_REGEX_BYTES).skip(1) {
            match byte {
                _ if escaped => escaped = false,
                b'\n' => break,
                b'\\' => escaped = true,
                b'[' | b']' => in_class = byte == b'[',
                b'/' if !in_class => {
                    self.take(at + 1);
                    self.take_while(|c| c.is_ascii_lowercase());
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    /// `prefix` is Python's, such as `rb` or `f`.
    fn quoted(&mut self, prefix: &str) -> Option<Token<'a>> {
        let quote = self.rest.get(..1).unwrap_or_default();
        let quoting = match (self.language, quote) {
            (Python, _) if prefix.contains(['f', 'F']) => Quoting::Interpolates,
            (Python, _) if prefix.contains(['r', 'R']) => Quoting::Raw,
            (JavaScript, "`") | (Ruby | Perl | Php, "\"" | "`") => Quoting::Interpolates,
            (Ruby | Perl | Php, _) => Quoting::Raw,
            _ => Quoting::Escapes,
        };
        let triple = self.language == Python && (self.rest.starts_with("'''") || self.rest.starts_with("\"\"\""));
        let close = self.take(if triple { 3 } else { 1 });
        let pieces = self.pieces(None, close, quoting)?;
        let runs = quote == "`" && matches!(self.language, Ruby | Perl | Php);
        Some(if runs { Token::Command(pieces) } else { Token::Text(pieces) })
    }

    fn delimited(&mut self, open: char, quoting: Quoting) -> Option<Vec<Piece<'a>>> {
        let close = closer(open);
        self.pieces((close != open).then_some(open), close.encode_utf8(&mut [0; 4]), quoting)
    }

    fn pieces(&mut self, open: Option<char>, close: &str, quoting: Quoting) -> Option<Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        let mut literal = String::new();
        let mut nesting = 0;
        loop {
            if self.eat(close) {
                if nesting == 0 {
                    break;
                }
                nesting -= 1;
                literal.push_str(close);
                continue;
            }
            if quoting == Quoting::Interpolates && self.language == Python && self.eat("{{") {
                literal.push('{');
            } else if quoting == Quoting::Interpolates && self.starts_interpolation() {
                pieces.extend([Piece::Literal(std::mem::take(&mut literal)), Piece::Code(self.interpolation()?)]);
            } else {
                match self.next_char() {
                    None => break,
                    Some('\\') => self.escape(&mut literal, close, quoting),
                    Some(c) => {
                        nesting += usize::from(Some(c) == open);
                        literal.push(c);
                    }
                }
            }
        }
        pieces.push(Piece::Literal(literal));
        Some(pieces)
    }

    fn starts_interpolation(&self) -> bool {
        match self.language {
            Python => self.rest.starts_with('{'),
            JavaScript => self.rest.starts_with("${"),
            Ruby => self.rest.starts_with("#{"),
            Perl | Php => {
                let name = self.rest.strip_prefix("{$").or(self.rest.strip_prefix('$'));
                name.is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
            }
            Awk => false,
        }
    }

    fn interpolation(&mut self) -> Option<Vec<Token<'a>>> {
        if self.language == Python {
            // A format such as `{n:#x}` is not code, and a string must end where Python ends it.
            self.next_char();
            let rest = self.take_while(|c| c != '}' && c != '\n');
            self.eat("}");
            return Lexer { rest, ..*self }.group(None);
        }
        if self.eat("{") || self.eat("${") || self.eat("#{") {
            return self.group(Some('}'));
        }
        let name =
            self.take(1 + self.rest.bytes().skip(1).take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count());
        let mut tokens = vec![Token::Name(name)];
        if self.language == Perl && self.eat("{") {
            tokens.push(Token::Group(b'{', self.group(Some('}'))?));
        }
        Some(tokens)
    }

    fn escape(&mut self, literal: &mut String, close: &str, quoting: Quoting) {
        let Some(c) = self.next_char() else { return };
        let digits = match c {
            _ if quoting == Quoting::Raw => 0,
            'x' | '0'..='3' => 2,
            'u' => 4,
            _ => 0,
        };
        let (radix, high) = c.to_digit(8).map_or((16, 0), |digit| (8, digit * 64));
        let coded =
            self.rest.get(..digits).and_then(|low| char::from_u32(high + u32::from_str_radix(low, radix).ok()?));
        match (c, coded) {
            (_, Some(coded)) => {
                self.take(digits);
                literal.push(coded);
            }
            _ if c == '\\' || close.starts_with(c) => literal.push(c),
            _ if quoting == Quoting::Raw => literal.extend(['\\', c]),
            ('n', _) => literal.push('\n'),
            ('t', _) => literal.push('\t'),
            ('\n', _) => {}
            ('"' | '\'' | '$' | '/' | '@', _) => literal.push(c),
            _ => literal.extend(['\\', c]),
        }
    }
}
