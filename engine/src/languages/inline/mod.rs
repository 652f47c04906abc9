//! Inline Python, JavaScript, Ruby, Perl, PHP and awk, read by one lexer and one evaluator.

mod calls;
mod eval;
mod interpreters;
mod lexer;
mod services;
mod statements;
mod term;
mod text;

pub use interpreters::interpret;
pub use services::is_url;

use crate::lower::{Context, Taint, Value};
use crate::{EffectKind, Reach};
use eval::Evaluator;
use lexer::Token;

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
        evaluator.database = reach;
        evaluator.source(code.as_str());
    });
}

impl Evaluator<'_, '_> {
    fn program(&mut self, code: &Value) {
        self.cx.code(code);
        self.cx.effect(EffectKind::CodeInline, self.language.name(), Reach::Project);
        self.source(code.as_str());
        match self.socket.take() {
            Some(host) if self.started_shell => {
                self.cx.effect(EffectKind::NetRemoteShell, host.as_str(), Reach::Shared)
            }
            _ => {}
        }
    }

    fn source(&mut self, code: &str) {
        self.charge(term::Term::text(code));
        let Some(tokens) = lexer::tokenize(code, self.language) else {
            return self.cx.not_understood("inline code is nested too deeply");
        };
        // Code that ends by reading a file has no other purpose than to show it.
        let last = self.sequence(&tokens).pop();
        if let Some(last) = last.filter(|last| last.name == calls::CONTENTS && last.value.taint.has(Taint::SECRET)) {
            self.cx.print(last.value);
        }
        let loops = tokens.iter().any(|token| matches!(token, Token::Name("while" | "loop")));
        if self.forks && loops && tokens.len() <= MAX_BOMB_TOKENS {
            self.cx.effect(EffectKind::ForkBomb, self.language.name(), Reach::Machine);
        }
        if self.gave_up() {
            self.cx.not_understood("inline code is too large or too deep to follow");
        }
    }
}
