//! PowerShell's syntax, as far as it decides which commands run and with which arguments.

use crate::Span;

const MAX_DEPTH: usize = 40;
const KEYWORDS: &str = "if elseif else foreach for while do until switch try catch finally function filter trap begin \
    process end";

pub type Script = Vec<Statement>;

#[derive(Debug)]
pub struct Statement {
    /// The variable that is assigned, and whether the value is added to it.
    pub target: Option<(String, bool)>,
    pub stages: Vec<Stage>,
}

#[derive(Debug)]
pub struct Stage {
    /// A command and its arguments, as against an expression.
    pub is_command: bool,
    pub nodes: Vec<Node>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Node {
    Word(String),
    /// `-Name`, without its dash; and the value after a colon.
    Parameter(String, Option<Box<Node>>),
    Literal(String),
    /// An expandable string, or a word of several pieces.
    Joined(Vec<Node>),
    Variable(String),
    Type(String),
    /// `(…)`, `$(…)` and `@(…)`.
    Group(Script),
    Block(Script),
    Chain(Box<Node>, Vec<Access>),
    /// `,`, `+`, `>`, `>>` and the like.
    Operator(&'static str),
}

#[derive(Debug)]
pub enum Access {
    Member(String),
    Method(String, Script),
    Index(Script),
}

/// `None` if a string or bracket is left open, or they nest too deeply.
pub fn parse(text: &str) -> Option<Script> {
    Parser { text, at: text.len() - text.trim_start_matches('\u{feff}').len(), depth: 0 }.script(None)
}

pub fn is_keyword(word: &str) -> bool {
    crate::programs::listed(KEYWORDS, word)
}

/// Typographic quotes and dashes mean what the plain ones do.
fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' => '"',
        '–' | '—' | '―' => '-',
        c => c,
    }
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, ';' | '|' | '&' | '(' | ')' | '{' | '}' | ',')
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn peek(&self, ahead: usize) -> Option<char> {
        self.rest().chars().nth(ahead).map(plain)
    }

    fn bump(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let (taken, _) = rest.split_at(rest.find(|c| !keep(c)).unwrap_or(rest.len()));
        self.at += taken.len();
        taken
    }

    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, _) = self.rest().split_once(end)?;
        self.at += taken.len() + end.len();
        Some(taken)
    }

    fn skip_blanks(&mut self, newlines: bool) -> Option<()> {
        loop {
            self.take_while(|c| c.is_whitespace() && (newlines || !matches!(c, '\n' | '\r')));
            if self.eat("<#") {
                self.take_until("#>")?;
            } else if self.eat("#") {
                self.take_while(|c| !matches!(c, '\n' | '\r'));
            } else if !self.eat("`\n") && !self.eat("`\r\n") {
                return Some(());
            }
        }
    }

    fn script(&mut self, close: Option<char>) -> Option<Script> {
        self.depth += 1;
        let mut script = Vec::new();
        while self.depth <= MAX_DEPTH {
            self.skip_blanks(true)?;
            if self.peek(0) == close {
                self.bump();
                self.depth -= 1;
                return Some(script);
            }
            let before = self.at;
            if !self.eat(";") && !self.eat("&&") && !self.eat("||") {
                script.push(self.statement(close)?);
            }
            if self.at == before {
                break;
            }
        }
        None
    }

    fn statement(&mut self, close: Option<char>) -> Option<Statement> {
        let mut statement = Statement { target: None, stages: Vec::new() };
        loop {
            let stage = self.stage(close)?;
            let adds = !stage.is_command && self.eat("+=");
            if adds || (!stage.is_command && self.eat("=")) {
                statement.target = match stage.nodes.last() {
                    Some(Node::Variable(name) | Node::Word(name)) => Some((name.clone(), adds)),
                    _ => Some((String::new(), false)),
                };
                self.skip_blanks(true)?;
                continue;
            }
            statement.stages.push(stage);
            if self.rest().starts_with("||") || !self.eat("|") {
                return Some(statement);
            }
            self.skip_blanks(true)?;
        }
    }

    fn stage(&mut self, close: Option<char>) -> Option<Stage> {
        let start = self.at;
        let invoked = self.eat("&") || (matches!(self.peek(1), Some(' ' | '(' | '{')) && self.eat("."));
        let first = self.peek(0).unwrap_or(' ');
        let name = self.rest().split(|c| !in_name(c)).next().unwrap_or_default();
        let is_key = close == Some('}') && self.rest().get(name.len()..)?.trim_start_matches(' ').starts_with('=');
        let is_number = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit());
        let is_command = invoked || !(is_key || is_number || "$\"'([{@-+!,".contains(first));
        let mut nodes = Vec::new();
        loop {
            self.skip_blanks(matches!(nodes.last(), Some(Node::Operator("," | "+"))))?;
            let assigns = !is_command && (self.rest().starts_with('=') || self.rest().starts_with("+="));
            match self.peek(0) {
                None | Some('\n' | '\r' | ';' | '|' | '&' | ')' | '}') => break,
                next if assigns || (next == close && !is_command) => break,
                _ => {}
            }
            if is_command && self.eat("--%") {
                let verbatim = self.take_while(|c| c != '\n' && c != '|');
                nodes.extend(verbatim.split_whitespace().map(|word| Node::Literal(word.replace('"', ""))));
                continue;
            }
            let is_name = is_command && nodes.is_empty();
            nodes.extend(self.node(is_command, is_name)?);
            // A statement can follow `if (…) {…}` with no separator.
            if matches!(nodes.as_slice(), [Node::Word(word), .., Node::Block(_)] if is_keyword(word)) {
                break;
            }
        }
        Some(Stage { is_command, nodes, span: Span { start, end: self.at } })
    }

    /// The inner `None` is for what leaves no node, such as `2>&1`.
    fn node(&mut self, is_argument: bool, is_name: bool) -> Option<Option<Node>> {
        let stream = self.peek(0).filter(|c| (c.is_ascii_digit() || *c == '*') && self.peek(1) == Some('>'));
        self.at += usize::from(stream.is_some());
        if self.eat(">&1") || self.eat(">&2") {
            return Some(None);
        }
        if let Some(operator) = [">>", ">", ","].into_iter().find(|operator| self.eat(operator)) {
            return Some(Some(Node::Operator(if matches!(stream, None | Some('1' | '*')) { operator } else { "2>" })));
        }
        if !is_name && self.peek(0) == Some('-') && self.peek(1).is_some_and(|c| c.is_alphabetic() || c == '?') {
            self.bump();
            let name = self.take_while(|c| !ends_word(c) && !matches!(plain(c), ':' | '"' | '\'' | '$' | '`'));
            let attached = self.eat(":");
            let value = match self.peek(0) {
                _ if attached => Some(Box::new(self.skip_blanks(false).and_then(|()| self.operand(true))?)),
                Some(c) if is_argument && !ends_word(c) => {
                    return self.word(vec![Node::Literal(format!("-{name}"))]).map(Some);
                }
                _ => None,
            };
            return Some(Some(Node::Parameter(name.into(), value)));
        }
        self.operand(is_argument).map(Some)
    }

    fn operand(&mut self, is_argument: bool) -> Option<Node> {
        let primary = match (self.peek(0)?, self.peek(1)) {
            ('(', _) | ('$' | '@', Some('(')) => {
                self.take_until("(")?;
                Node::Group(self.script(Some(')'))?)
            }
            ('{', _) | ('@', Some('{')) => {
                self.take_until("{")?;
                Node::Block(self.script(Some('}'))?)
            }
            ('@', Some('\'' | '"')) => self.here_string()?,
            ('\'' | '"', _) => self.string()?,
            ('$' | '@', Some(next)) if in_name(next) || next == '{' => self.variable()?,
            ('[', _) if !is_argument => {
                self.bump();
                let name = self.take_until("]")?;
                self.take_while(|c| c == ']');
                Node::Type(name.to_ascii_lowercase().trim_start_matches("system.").into())
            }
            _ if is_argument => return self.word(Vec::new()),
            (c, _) if in_name(c) || c == '…' => Node::Word(self.take_while(|c| in_name(c) || c == '…').into()),
            _ => return self.bump().map(|c| Node::Operator(if c == '+' { "+" } else { "?" })),
        };
        let is_variable = matches!(primary, Node::Variable(_));
        let chain = self.accesses()?;
        if !chain.is_empty() {
            Some(Node::Chain(Box::new(primary), chain))
        } else if is_argument && is_variable && self.peek(0).is_some_and(|c| !ends_word(c)) {
            self.word(vec![primary])
        } else {
            Some(primary)
        }
    }

    fn accesses(&mut self) -> Option<Vec<Access>> {
        let mut chain = Vec::new();
        loop {
            if self.eat("[") {
                chain.push(Access::Index(self.script(Some(']'))?));
            } else if self.eat("::") || (self.peek(1).is_some_and(char::is_alphabetic) && self.eat(".")) {
                let name = self.take_while(in_name).to_ascii_lowercase();
                chain.push(if self.eat("(") {
                    Access::Method(name, self.script(Some(')'))?)
                } else {
                    Access::Member(name)
                });
            } else {
                return Some(chain);
            }
        }
    }

    fn variable(&mut self) -> Option<Node> {
        self.bump();
        let name = match self.eat("{") {
            true => self.take_until("}")?.to_ascii_lowercase(),
            false => {
                let mut name = self.take_while(in_name).to_ascii_lowercase();
                if self.peek(1).is_some_and(in_name) && self.eat(":") {
                    name = format!("{name}:{}", self.take_while(in_name).to_ascii_lowercase());
                }
                name
            }
        };
        Some(Node::Variable(name.trim_start_matches("script:").trim_start_matches("global:").into()))
    }

    /// A variable or `$(…)` inside a string or a word, if one starts here.
    fn expansion(&mut self) -> Option<Option<Node>> {
        Some(match (self.peek(0), self.peek(1)) {
            (Some('$'), Some('(')) => {
                self.at += 2;
                Some(Node::Group(self.script(Some(')'))?))
            }
            (Some('$'), Some(next)) if in_name(next) || next == '{' => Some(self.variable()?),
            _ => None,
        })
    }

    /// Adds the next character, or the one that a backtick escapes.
    fn letter(&mut self, pieces: &mut Vec<Node>) -> Option<()> {
        let letter = match self.bump()? {
            '`' => match self.bump().unwrap_or('`') {
                'n' => '\n',
                't' => '\t',
                other => other,
            },
            letter => letter,
        };
        match pieces.last_mut() {
            Some(Node::Literal(text)) => text.push(letter),
            _ => pieces.push(Node::Literal(letter.into())),
        }
        Some(())
    }

    fn word(&mut self, mut pieces: Vec<Node>) -> Option<Node> {
        while let Some(c) = self.peek(0).filter(|c| !ends_word(*c) && !self.rest().starts_with("`\n")) {
            match self.expansion()? {
                Some(node) => pieces.push(node),
                None if matches!(c, '"' | '\'') => pieces.push(self.string()?),
                None => self.letter(&mut pieces)?,
            }
        }
        Some(match pieces.as_mut_slice() {
            [Node::Literal(text)] => Node::Word(std::mem::take(text)),
            _ => Node::Joined(pieces),
        })
    }

    fn string(&mut self) -> Option<Node> {
        let quote = plain(self.bump()?);
        let mut pieces = Vec::new();
        loop {
            if self.peek(0)? == quote {
                self.bump();
                if self.peek(0) != Some(quote) {
                    return Some(Node::Joined(pieces));
                }
                self.letter(&mut pieces)?;
            } else if quote == '\'' {
                pieces.push(Node::Literal(self.take_while(|c| plain(c) != '\'').into()));
            } else if let Some(node) = self.expansion()? {
                pieces.push(node);
            } else {
                self.letter(&mut pieces)?;
            }
        }
    }

    fn here_string(&mut self) -> Option<Node> {
        let expands = self.peek(1) == Some('"');
        self.take_until("\n")?;
        if !expands {
            return Some(Node::Literal(if self.eat("'@") { "" } else { self.take_until("\n'@")? }.into()));
        }
        let mut pieces = Vec::new();
        while !(self.eat("\n\"@") || (pieces.is_empty() && self.eat("\"@"))) {
            match self.expansion()? {
                Some(node) => pieces.push(node),
                None => self.letter(&mut pieces)?,
            }
        }
        Some(Node::Joined(pieces))
    }
}
