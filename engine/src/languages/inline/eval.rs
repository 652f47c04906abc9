//! Walks inline code once, from top to bottom, keeping what is known of each variable. Every branch and every
//! function's body counts as run. What it cannot read it steps over, so that later calls are still seen.

use std::collections::HashMap;

use super::Language::{self, Awk, JavaScript, Perl, Php, Python, Ruby};
use super::functions::Function;
use super::lexer::{Piece, Token};
use super::term::{Arguments, Shape, Term, taint_of};
use crate::Reach;
use crate::lower::{Context, Taint, Value};
use crate::programs::listed;

/// How deeply lists may hold lists.
const MAX_DEPTH: usize = 16;
const MAX_NAME_BYTES: usize = 200;

/// Words that stand before or between expressions.
const KEYWORDS: &str = "const let var my our local await new return yield async not if elif elsif else unless while \
    until do then end try with and or in of begin assert void";

pub type Tokens<'e> = &'e [Token<'e>];

pub struct Evaluator<'e, 'c> {
    pub cx: &'e mut Context<'c>,
    pub language: Language,
    pub variables: HashMap<String, Term>,
    pub stdin: Value,
    pub arguments: Vec<Term>,
    /// The reach of the database that was last connected to.
    pub database: Option<Reach>,
    /// The host of a raw connection, once one is open.
    pub socket: Option<Value>,
    pub started_shell: bool,
    pub forks: bool,
    /// What a callback's parameters are given: the receiver of the call that it is passed to.
    pub subject: Term,
    pub functions: Vec<Function<'e>>,
    /// How many defined functions are being followed, and what the innermost returns.
    pub calls: usize,
    pub returned: Option<Term>,
}

impl<'e, 'c> Evaluator<'e, 'c> {
    pub fn new(cx: &'e mut Context<'c>, language: Language) -> Self {
        Evaluator {
            cx,
            language,
            variables: HashMap::new(),
            stdin: Value::unknown(),
            arguments: Vec::new(),
            database: None,
            socket: None,
            started_shell: false,
            forks: false,
            subject: Term::unknown(Taint::NONE),
            functions: Vec::new(),
            calls: 0,
            returned: None,
        }
    }

    pub fn gave_up(&self) -> bool {
        !self.cx.spend(0)
    }

    /// Counts the cost of a value that was copied or built.
    pub fn charge(&mut self, term: Term) -> Term {
        self.cx.spend(term.size() / 64);
        if term.depth() > MAX_DEPTH { Term::unknown(term.value.taint) } else { term }
    }

    /// The value of each expression in `tokens`.
    pub fn sequence(&mut self, mut tokens: Tokens<'e>) -> Vec<Term> {
        let mut terms = Vec::new();
        while let Some(first) = tokens.first().filter(|_| self.cx.descend()) {
            let before = tokens.len();
            let is_statement = self.statement(&mut tokens);
            self.cx.ascend();
            if !is_statement && (!matches!(first, Token::Mark(_)) || first.is("<")) {
                terms.push(self.expression(&mut tokens));
            }
            if tokens.len() == before {
                tokens.split_off_first();
            }
        }
        terms
    }

    /// One value for `tokens`: the first expression's, with the taint of them all.
    pub fn single(&mut self, tokens: Tokens<'e>) -> Term {
        let terms = self.sequence(tokens);
        let taint = taint_of(&terms);
        let mut first = terms.into_iter().next().unwrap_or_else(|| Term::unknown(taint));
        first.value.taint |= taint;
        first
    }

    /// The comma-separated items between brackets.
    pub fn items(&mut self, tokens: Tokens<'e>) -> Vec<Term> {
        if let Some(at) = tokens.iter().position(|token| token.is("for")).filter(|_| self.language == Python) {
            let (element, clauses) = tokens.split_at(at);
            self.sequence(clauses);
            return vec![self.single(element)];
        }
        let mut items = Vec::new();
        for item in tokens.split(|token| token.is(",")) {
            let item = item.get(item.iter().take_while(|token| token.is("\n")).count()..).unwrap_or_default();
            let keyed = match (self.language, item) {
                (_, []) => continue,
                (Python | Ruby, [key @ Token::Name(_), Token::Mark("="), value @ ..])
                | (Ruby | Perl | Php, [key, Token::Mark("=>"), value @ ..])
                | (_, [key, Token::Mark(":"), value @ ..]) => Some((key, value)),
                _ => None,
            };
            items.push(match keyed {
                Some((key, value)) => Term { key: Some(self.key(key)), ..self.single(value) },
                None if item.first().is_some_and(|first| first.is("*") || first.is("...")) => {
                    let spread = self.single(item);
                    items.extend(if spread.shape == Shape::List { spread.items } else { vec![spread] });
                    continue;
                }
                None => Term { key: None, ..self.single(item) },
            });
        }
        items
    }

    fn key(&mut self, token: &'e Token<'e>) -> String {
        match token {
            Token::Name(name) => (*name).into(),
            other => self.single(std::slice::from_ref(other)).value.text,
        }
    }

    pub fn expression(&mut self, tokens: &mut Tokens<'e>) -> Term {
        if !self.cx.descend() {
            *tokens = &[];
            return Term::unknown(Taint::NONE);
        }

        let term = self.assignment(tokens).unwrap_or_else(|| self.operations(tokens));
        self.cx.ascend();
        term
    }

    fn operations(&mut self, tokens: &mut Tokens<'e>) -> Term {
        let mut left = self.operand(tokens);
        while let Some((next, after)) = tokens.split_first().filter(|_| !self.gave_up()) {
            let operator = match (self.language, next) {
                (_, Token::Mark(mark @ ("+" | "/" | "%"))) | (Perl | Php, Token::Mark(mark @ ".")) => *mark,
                (Python, Token::Text(_)) | (Awk, Token::Text(_) | Token::Name(_))
                    if !["in", "else", "print", "printf"].iter().any(|word| next.is(word)) =>
                {
                    ""
                }
                (Python, Token::Name("as")) => {
                    *tokens = after;
                    self.bind(tokens.split_off_first(), &left);
                    continue;
                }
                (Awk, Token::Mark("|" | "|&")) if after.first().is_some_and(|next| next.is("getline")) => {
                    *tokens = after;
                    return self.shell_out(&left, false);
                }
                _ => break,
            };
            if !operator.is_empty() {
                *tokens = after;
            }
            let right = self.operand(tokens);
            left = self.charge(match operator {
                "/" if left.is_path() || right.is_path() => left.join_path(&right).shaped(Shape::Path),
                "/" => Term::unknown(Taint::NONE),
                "%" => super::text::format(&left, &right.values()),
                _ => left.append(&right),
            });
        }
        left
    }

    fn operand(&mut self, tokens: &mut Tokens<'e>) -> Term {
        while tokens.first().is_some_and(|token| matches!(token, Token::Name(word) if is_keyword(word))) {
            tokens.split_off_first();
        }
        if let Some(term) = self.callback(tokens).or_else(|| self.assignment(tokens)) {
            return term;
        }
        let term = match *tokens {
            [Token::Mark("<"), Token::Name(handle), Token::Mark(">"), rest @ ..] => {
                *tokens = rest;
                return self.lookup(handle).element();
            }
            [] | [Token::Mark(_), ..] => return Term::unknown(Taint::NONE),
            [first, rest @ ..] => {
                *tokens = rest;
                self.primary(first)
            }
        };
        self.postfix(term, tokens)
    }

    fn primary(&mut self, token: &'e Token<'e>) -> Term {
        match token {
            Token::Name(name) => self.lookup(name),
            Token::Text(pieces) => self.text(pieces),
            Token::Command(pieces) => {
                let command = self.text(pieces);
                self.shell_out(&command, false)
            }
            Token::Group(b'(', inner) if !inner.is_empty() && !inner.iter().any(|token| token.is(",")) => {
                self.single(inner)
            }
            Token::Group(b'{', inner) if is_block(inner) => Term::unknown(taint_of(&self.sequence(inner))),
            Token::Group(_, inner) => Term::of(Shape::List, self.items(inner)),
            Token::Regex => Term::named("RegExp"),
            Token::Mark(_) => Term::unknown(Taint::NONE),
        }
    }

    fn text(&mut self, pieces: &'e [Piece<'e>]) -> Term {
        pieces.iter().fold(Term::text(""), |text, piece| match piece {
            _ if self.gave_up() => text,
            Piece::Literal(literal) => text.append(&Term::text(literal)),
            Piece::Code(code) => {
                let value = self.single(code);
                self.charge(text.append(&value))
            }
        })
    }

    pub fn lookup(&mut self, name: &str) -> Term {
        match self.variables.get(name).cloned() {
            Some(term) => self.charge(term),
            None if name.starts_with(|c: char| c.is_ascii_digit()) => Term::text(name),
            None => self.global(name),
        }
    }

    fn postfix(&mut self, mut term: Term, tokens: &mut Tokens<'e>) -> Term {
        let mut receiver = None;
        let dots = !matches!(self.language, Perl | Php | Awk);
        // Whether `term` is a name that has not been called, which in some languages needs no parentheses.
        let mut fresh = !term.name.is_empty() && term.shape == Shape::Single;
        while !self.gave_up() {
            let (arguments, rest) = match *tokens {
                [Token::Mark("\n"), rest @ ..] if dots && rest.first().is_some_and(|next| next.is(".")) => {
                    *tokens = rest;
                    continue;
                }
                [Token::Mark(mark @ ("." | "?." | "::" | "->")), Token::Name(member), rest @ ..]
                    if dots || *mark != "." =>
                {
                    if fresh && self.language == Ruby && receiver.is_some() && *mark == "." {
                        term = self.call(receiver.take(), &term, &Arguments(Vec::new()));
                    }
                    *tokens = rest;
                    let found = self.member(&term, member);
                    (receiver, fresh) = (Some(std::mem::replace(&mut term, found)), true);
                    continue;
                }
                [Token::Group(open @ (b'[' | b'{'), inner), rest @ ..]
                    if (*open == b'[' || term.name == "env")
                        && !(fresh && term.name != "env" && self.takes_bare_arguments(&term, tokens.first())) =>
                {
                    *tokens = rest;
                    let index = match inner.as_slice() {
                        // Text that is written backwards is hidden as surely as by an encoding.
                        [Token::Mark("::"), Token::Mark("-"), _] => {
                            term = Term::unknown(term.value.taint | Taint::DECODED);
                            continue;
                        }
                        [Token::Name(bare)] if *open == b'{' => Term::text(bare),
                        inner => self.single(inner),
                    };
                    let found = self.index(&term, &index);
                    (receiver, fresh) = (Some(std::mem::replace(&mut term, found)), false);
                    continue;
                }
                [Token::Group(b'(', inner), rest @ ..] => (inner.as_slice(), rest),
                [Token::Text(_), ..] if self.language == JavaScript => tokens.split_at(1),
                all if fresh && self.takes_bare_arguments(&term, all.first()) => {
                    all.split_at(all.iter().position(ends_bare_arguments).unwrap_or(all.len()))
                }
                all if fresh && (self.language == Ruby || (self.language == Perl && term.name == "fork")) => {
                    all.split_at(0)
                }
                _ => break,
            };
            *tokens = rest;
            let subject = self.subject_for(receiver.as_ref(), &term);
            let outer = std::mem::replace(&mut self.subject, subject);
            let arguments = Arguments(self.items(arguments));
            let result = self.call(receiver.take(), &term, &arguments);
            (term, fresh) = (self.charge(result), false);
            // A Ruby block comes after the call, and is given an open file or each of the receiver's items.
            if self.language != Ruby {
                self.subject = outer;
            } else if term.shape == Shape::File {
                self.subject = term.clone();
            }
        }
        term
    }

    fn takes_bare_arguments(&self, callee: &Term, next: Option<&Token>) -> bool {
        let starts_argument = match next {
            Some(Token::Name(word)) => !is_keyword(word) || *word == "my",
            Some(Token::Text(_) | Token::Command(_)) => true,
            Some(Token::Group(b'[', _) | Token::Mark("<" | "@")) => self.language == Perl,
            _ => false,
        };
        let allowed = match self.language {
            Ruby | Perl => !callee.name.starts_with('$'),
            Php | Python => listed("echo print exec include require include_once require_once", &callee.name),
            Awk | JavaScript => false,
        };
        starts_argument && allowed
    }

    fn member(&mut self, of: &Term, member: &str) -> Term {
        if of.name == "env" && !listed("get fetch copy items to_h", member) {
            return self.environment(member);
        }
        if let Some(field) = of.items.iter().find(|item| item.key.as_deref() == Some(member)) {
            return field.clone();
        }
        match member {
            "parent" if of.is_path() => return of.join_path(&Term::text("..")).shaped(Shape::Path),
            "length" | "status" | "status_code" | "size" => return Term::unknown(Taint::NONE),
            _ => {}
        }
        let owner = if of.name.len() + member.len() > MAX_NAME_BYTES { "" } else { of.name.as_str() };
        let mut term = self.global(&format!("{owner}.{member}"));
        term.value.taint |= of.value.taint;
        term
    }

    fn index(&mut self, of: &Term, index: &Term) -> Term {
        match (index.value.text.parse::<usize>(), index.value.known()) {
            _ if self.language == Ruby && of.name == "Dir" => super::text::wildcards(index),
            (Ok(at), _) if of.shape == Shape::List => of.items.get(at).cloned().unwrap_or_else(|| of.element()),
            (Err(_), Some(key)) => self.member(of, key),
            _ if of.shape == Shape::List => of.element(),
            _ => Term::unknown(of.value.taint),
        }
    }
}

pub fn is_keyword(word: &str) -> bool {
    word.len() <= 6 && KEYWORDS.split(' ').any(|keyword| keyword == word)
}

/// Braces that hold statements, as against a dictionary's entries.
fn is_block(inner: Tokens) -> bool {
    let mut words = inner.iter().filter(|token| !token.is("\n"));
    words.next().is_some() && !words.next().is_some_and(|second| second.is(":") || second.is("=>") || second.is(","))
}

fn ends_bare_arguments(token: &Token) -> bool {
    matches!(
        token,
        Token::Mark("\n" | ";") | Token::Name("if" | "unless" | "or" | "and" | "do" | "while" | "for" | "end")
    )
}
