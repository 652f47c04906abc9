//! The syntax tree.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::Span;

pub type List = Vec<Pipeline>;

#[derive(Debug)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    pub link: Link,
    /// It follows `!`, or is the condition of `until`.
    pub negated: bool,
    pub background: bool,
}

/// What stands before a pipeline: `&&`, `||` or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Always,
    And,
    Or,
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    /// It ends in `;&` or `;;&`.
    pub falls_through: bool,
}

#[derive(Debug)]
pub struct Command {
    pub span: Span,
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub enum Kind {
    Simple {
        assignments: Vec<Word>,
        words: Vec<Word>,
    },
    Subshell(List),
    Group(List),
    /// Conditions with their bodies. The `else` branch has an empty condition.
    If(Vec<(List, List)>),
    /// `while`, `until` and the arithmetic `for`.
    Loop {
        condition: List,
        body: List,
    },
    /// `for` and `select`. Without words, over the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    /// `[[ … ]]` and `(( … ))`, which run nothing but what their words expand.
    Test(Vec<Word>),
    Function {
        name: String,
        body: Rc<Command>,
    },
    NotUnderstood(Problem),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("`{0}` is missing")]
    Missing(&'static str),
    #[error("unexpected text")]
    Unexpected,
    #[error("nested too deeply")]
    TooDeep,
    #[error("too long")]
    TooLong,
}

#[derive(Debug)]
pub struct Redirect {
    /// The descriptor, where one is written. `{name}>` gives one above 9.
    pub descriptor: Option<u32>,
    pub target: Target,
}

#[derive(Debug)]
pub enum Target {
    Read(Word),
    Write(Word),
    Append(Word),
    ReadWrite(Word),
    /// `>&`: another descriptor, or a file for both outputs.
    CopyOutput(Word),
    CopyInput(Word),
    HereString(Word),
    /// Filled in when the parser reaches the end of the line.
    Heredoc(Rc<OnceCell<Word>>),
}

#[derive(Debug, Default)]
pub struct Word {
    /// `None` within backticks or a heredoc, whose text is not the source's own.
    pub span: Option<Span>,
    pub pieces: Vec<Piece>,
}

#[derive(Debug)]
pub enum Piece {
    Text {
        text: String,
        quoted: bool,
    },
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Substitution {
        list: List,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` when `written`.
    Process {
        list: Rc<List>,
        written: bool,
    },
    Arithmetic(Word),
    /// The `(…)` of an array assignment.
    Array(Vec<Word>),
}

#[derive(Debug, Default)]
pub struct Parameter {
    /// `#` for a length, `!` for indirection.
    pub prefix: Option<u8>,
    pub name: String,
    pub index: Option<Word>,
    /// Such as `:-`, `##` or `//`. Empty for none.
    pub operator: &'static str,
    pub operand: Word,
    pub replacement: Word,
}

impl Word {
    /// The text of a word that has no quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Text { text, quoted: false }] => Some(text),
            _ => None,
        }
    }

    /// Whether it starts like `NAME=`, `NAME+=` or `NAME[…]=`.
    pub fn is_assignment(&self) -> bool {
        let Some(Piece::Text { text, quoted: false }) = self.pieces.first() else { return false };
        let Some(end) = text.find(['=', '[', '+']) else { return false };
        let (name, rest) = text.split_at(end);
        let closes = |piece: &Piece| matches!(piece, Piece::Text { text, quoted: false } if text.contains("]=") || text.contains("]+="));
        super::is_name(name)
            && (rest.starts_with('=')
                || rest.starts_with("+=")
                || rest.starts_with('[') && self.pieces.iter().any(closes))
    }

    pub(super) fn push_text(&mut self, more: &str, is_quoted: bool) {
        match self.pieces.last_mut() {
            Some(Piece::Text { text, quoted }) if *quoted == is_quoted => text.push_str(more),
            _ => self.pieces.push(Piece::Text { text: more.into(), quoted: is_quoted }),
        }
    }
}
