//! Inline Python, JavaScript, Ruby, Perl, PHP and awk, read by one lexer and one evaluator.

mod calls;
mod eval;
mod functions;
mod interpreters;
mod lexer;
mod services;
mod statements;
mod term;
mod text;

pub use interpreters::interpret;
pub use services::is_url;

use std::mem::take;

use crate::lower::{Context, Taint, Value};
use crate::{EffectKind, Reach};
use eval::{Evaluator, Tokens};
use lexer::Token;

/// Tokens take far more room than their text.
const BYTES_PER_STEP: usize = 16;
/// A fork bomb is an endless loop around a fork and next to nothing else.
const MAX_BOMB_TOKENS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Php,
    Awk,
}

impl Language {
    fn name(self) -> &'static str {
        match self {
            Language::Python => "python",
            Language::JavaScript => "javascript",
            Language::Ruby => "ruby",
            Language::Perl => "perl",
            Language::Php => "php",
            Language::Awk => "awk",
        }
    }
}

pub fn run(cx: &mut Context<'_>, language: Language, code: &Value) {
    cx.nested(|cx| Evaluator::new(cx, language).program(code));
}

/// JavaScript in a database's own shell.
pub fn run_in_database(cx: &mut Context<'_>, code: &Value, reach: Reach) {
    cx.nested(|cx| {
        let mut evaluator = Evaluator::new(cx, Language::JavaScript);
        evaluator.database = Some(reach);
        evaluator.source(code.as_str());
    });
}

impl Evaluator<'_, '_> {
    fn program(&mut self, code: &Value) {
        self.cx.code(code);
        self.cx.effect(EffectKind::CodeInline, self.language.name(), Reach::Project);
        self.source(code.as_str());
    }

    /// The functions that `code` defines live only as long as its tokens, so it gets an evaluator of its own.
    fn source(&mut self, code: &str) {
        if !self.cx.spend(code.len() / BYTES_PER_STEP) {
            return;
        }
        let Some(tokens) = lexer::tokenize(code, self.language) else {
            return self.cx.not_understood("inline code with an open heredoc, or nested too deeply");
        };
        let mut inner = Evaluator {
            variables: take(&mut self.variables),
            arguments: take(&mut self.arguments),
            stdin: take(&mut self.stdin),
            database: self.database,
            ..Evaluator::new(self.cx, self.language)
        };
        inner.run(&tokens);
        (self.variables, self.arguments, self.stdin) = (inner.variables, inner.arguments, inner.stdin);
    }
}

impl<'e> Evaluator<'e, '_> {
    fn run(&mut self, tokens: Tokens<'e>) {
        // Code that ends by reading a file has no other purpose than to show it.
        let last = self.sequence(tokens).pop();
        if let Some(last) = last.filter(|last| last.name == calls::CONTENTS && last.value.taint.has(Taint::SECRET)) {
            self.cx.print(last.value);
        }
        self.follow_uncalled();
        let loops = tokens.iter().any(|token| matches!(token, Token::Name("while" | "loop")));
        if self.forks && loops && tokens.len() <= MAX_BOMB_TOKENS {
            self.cx.effect(EffectKind::ForkBomb, self.language.name(), Reach::Machine);
        }
        if let Some(host) = self.socket.take().filter(|_| self.started_shell) {
            self.cx.effect(EffectKind::NetRemoteShell, host.as_str(), Reach::Shared);
        }
    }
}
