//! Functions that the code defines. A body is followed at each call, with that call's arguments; one that is never
//! called by name is followed at the end, with unknown ones.

use super::eval::{Evaluator, Tokens};
use super::lexer::Token;
use super::statements::take_until;
use super::term::{Arguments, Term};
use crate::lower::Taint;

/// Calls from within calls past this depth are left to the end.
const MAX_CALLS: usize = 4;
/// Marks a term's name as that of a defined function, whose number follows.
const DEFINED: &str = "#";

#[derive(Clone, Copy)]
pub struct Function<'e> {
    parameters: Tokens<'e>,
    body: Tokens<'e>,
    followed: bool,
}

impl<'e> Evaluator<'e, '_> {
    fn define(&mut self, parameters: &'e Token<'e>, body: Tokens<'e>) -> Term {
        let parameters = match parameters {
            Token::Group(_, list) => list,
            only => std::slice::from_ref(only),
        };
        // A function inside another is met again at each call of that one.
        self.cx.spend(self.functions.len() / 64);
        let known = self.functions.iter().position(|function| std::ptr::eq(function.body, body));
        let number = known.unwrap_or_else(|| {
            self.functions.push(Function { parameters, body, followed: false });
            self.functions.len() - 1
        });
        Term::named(&format!("{DEFINED}{number}"))
    }

    /// `def name(…): …` and `function name(…) {…}`.
    pub fn declaration(&mut self, tokens: &mut Tokens<'e>) -> bool {
        let (name, parameters, body, rest) = match *tokens {
            [Token::Group(b':', inner), rest @ ..] => match inner.as_slice() {
                [Token::Name(name), parameters, body @ ..] => (name, parameters, body, rest),
                _ => return false,
            },
            [Token::Name("function"), Token::Name(name), parameters, Token::Group(b'{', body), rest @ ..] => {
                (name, parameters, body.as_slice(), rest)
            }
            _ => return false,
        };
        let function = self.define(parameters, body);
        self.variables.insert((*name).into(), function);
        *tokens = rest;
        true
    }

    /// A function with no name, on the right of an assignment.
    pub fn literal(&mut self, tokens: &mut Tokens<'e>) -> Option<Term> {
        let start = usize::from(tokens.first()?.is("async"));
        let (parameters, mut rest) = self.function_head(tokens.get(start..)?)?;
        let body = match rest {
            [Token::Group(b'{', body), after @ ..] => {
                rest = after;
                body
            }
            _ => take_until(&mut rest, &["\n", ";", ","]),
        };
        *tokens = rest;
        Some(self.define(parameters, body))
    }

    /// Follows a call, if it is of a defined function.
    pub fn call_defined(&mut self, name: &str, arguments: &Arguments) -> Option<Term> {
        let number = name.strip_prefix(DEFINED)?.parse().ok()?;
        Some(if self.calls < MAX_CALLS {
            self.follow(number, Some(arguments))
        } else {
            Term::unknown(arguments.taint())
        })
    }

    pub fn follow_uncalled(&mut self) {
        // From the last, which is likelier to be the one that calls the others.
        while let Some(number) = self.functions.iter().rposition(|function| !function.followed) {
            if !self.cx.spend(1 + self.functions.len() / 64) {
                return;
            }
            self.follow(number, None);
        }
    }

    fn follow(&mut self, number: usize, arguments: Option<&Arguments>) -> Term {
        let Some(function) = self.functions.get_mut(number) else { return Term::unknown(Taint::NONE) };
        function.followed = true;
        let Function { parameters, body, .. } = *function;
        self.cx.spend((parameters.len() + body.len()) / 4);
        let mut hidden = Vec::new();
        for (at, parameter) in parameters.split(|token| token.is(",")).take(16).enumerate() {
            let term = match (parameter, arguments) {
                ([Token::Mark("*" | "..."), Token::Name(_)], Some(arguments)) => arguments.from(at),
                ([Token::Name(name), rest @ ..], Some(arguments)) => {
                    match arguments.keyword(name).or(arguments.get(at)) {
                        Some(given) => given.clone(),
                        None => self.single(rest.rsplit(|token| token.is("=")).next().unwrap_or_default()),
                    }
                }
                _ => Term::unknown(Taint::NONE),
            };
            let name = parameter.iter().find(|token| !matches!(token, Token::Mark(_)));
            if let Some(Token::Name(name)) = name {
                hidden.push((*name, self.variables.remove(*name)));
            }
            self.bind(name, &term);
        }
        self.calls += 1;
        let outer = self.returned.take();
        let last = self.sequence(body).pop();
        let result = std::mem::replace(&mut self.returned, outer).or(last);
        self.calls -= 1;
        for (name, term) in hidden {
            self.variables.insert(name.into(), term.unwrap_or_else(|| Term::named(name)));
        }
        result.unwrap_or_else(|| Term::unknown(Taint::NONE))
    }
}
