//! The forms that give a name its meaning: imports, assignments, loops and callbacks.

use super::Language::{Awk, JavaScript, Perl, Python, Ruby};
use super::eval::{Evaluator, Tokens, is_keyword};
use super::lexer::Token;
use super::term::{Shape, Term};
use crate::lower::{FileOp, Taint};

/// The most names that one loop or callback binds.
const MAX_NAMES: usize = 8;

/// Takes the rest of the statement.
fn take_line<'e>(tokens: &mut Tokens<'e>) -> Tokens<'e> {
    take_until(tokens, &["\n", ";"])
}

pub fn take_until<'e>(tokens: &mut Tokens<'e>, ends: &[&str]) -> Tokens<'e> {
    let end = tokens.iter().position(|token| ends.iter().any(|end| token.is(end))).unwrap_or(tokens.len());
    tokens.split_off(..end).unwrap_or_default()
}

fn dotted(tokens: Tokens) -> String {
    let parts = tokens.iter().take(16).map_while(|token| match token {
        Token::Name(part) | Token::Mark(part @ ".") if *part != "as" => Some(*part),
        _ => None,
    });
    parts.collect()
}

impl<'e> Evaluator<'e, '_> {
    /// Reads a statement that is no expression, if one starts here.
    pub fn statement(&mut self, tokens: &mut Tokens<'e>) -> bool {
        if self.declaration(tokens) {
            return true;
        }
        match (self.language, *tokens) {
            (Python, [Token::Name("import" | "from"), ..]) => self.python_import(take_line(tokens)),
            (JavaScript, [Token::Name("import"), Token::Name(_) | Token::Mark("*") | Token::Group(b'{', _), ..]) => {
                self.module_import(take_line(tokens));
            }
            (Perl, [Token::Name("use"), ..]) => drop(take_line(tokens)),
            (_, [Token::Name("def" | "function" | "sub" | "class"), Token::Name(name), rest @ ..]) => {
                self.variables.insert((*name).into(), Term::unknown(Taint::NONE));
                *tokens = rest;
                if let [parameters @ Token::Group(b'(', _), body @ ..] = rest {
                    self.bind(Some(parameters), &Term::unknown(Taint::NONE));
                    *tokens = body;
                }
            }
            (_, [Token::Name("for" | "foreach"), rest @ ..]) => {
                *tokens = rest;
                self.loop_head(tokens);
            }
            (Ruby, [Token::Mark("|"), name @ Token::Name(_), Token::Mark("|" | ","), rest @ ..]) => {
                self.bind(Some(name), &self.subject.clone());
                *tokens = rest;
            }
            (_, [Token::Name("return"), rest @ ..]) => {
                *tokens = rest;
                self.returned = Some(self.expression(tokens));
            }
            (Python, [name @ Token::Name(word), Token::Mark(":"), Token::Name(_), Token::Mark("="), rest @ ..])
                if !is_keyword(word) && *word != "finally" && *word != "except" =>
            {
                *tokens = rest;
                let term = self.expression(tokens);
                self.bind(Some(name), &term);
            }
            (
                _,
                [
                    Token::Name(list),
                    Token::Mark("."),
                    Token::Name(how @ ("append" | "push" | "extend")),
                    Token::Group(b'(', added),
                    rest @ ..,
                ],
            ) if self.variables.get(*list).is_some_and(|term| term.shape == Shape::List) => {
                *tokens = rest;
                let added =
                    if *how == "extend" { self.single(added) } else { Term::of(Shape::List, self.items(added)) };
                let grown = self.lookup(list).append(&added);
                self.variables.insert((*list).into(), grown);
            }
            (Awk, [Token::Name("getline"), name, Token::Mark("<"), file, rest @ ..]) => {
                *tokens = rest;
                let path = self.single(std::slice::from_ref(file));
                let line = Term::unknown(self.cx.read(&path.value).taint);
                self.bind(Some(name), &line);
            }
            (Awk, [Token::Name("print" | "printf"), ..]) => self.awk_print(take_line(tokens)),
            (_, [Token::Name(word), rest @ ..]) if is_keyword(word) => *tokens = rest,
            _ => return false,
        }
        true
    }

    fn python_import(&mut self, line: Tokens<'e>) {
        let Some(at) = line.iter().position(|token| token.is("import")) else {
            // `yield from` and `raise … from` are followed by an expression.
            return drop(self.sequence(line.get(1..).unwrap_or_default()));
        };
        let module = dotted(line.get(1..at).unwrap_or_default());
        let names = match line.get(at + 1..).unwrap_or_default() {
            [Token::Group(_, inner)] => inner,
            names => names,
        };
        self.import_names(&module, names);
    }

    fn import_names(&mut self, module: &str, names: Tokens) {
        for item in names.split(|token| token.is(",") || token.is("\n")) {
            let original = dotted(item);
            let full = if module.is_empty() { original.clone() } else { format!("{module}.{original}") };
            let local = match item {
                [.., Token::Name("as") | Token::Mark(":"), Token::Name(alias)] => (*alias).into(),
                _ => original,
            };
            let term = self.global(&full);
            let term = self.charge(term);
            self.variables.insert(local, term);
        }
    }

    fn module_import(&mut self, line: Tokens<'e>) {
        let Some(at) = line.iter().position(|token| token.is("from")) else { return };
        let (names, source) = line.split_at(at);
        let source = self.single(source.get(1..).unwrap_or_default());
        let module = self.module(&source.value);
        names.iter().skip(1).filter(|token| !token.is("as")).for_each(|name| self.bind(Some(name), &module));
    }

    /// `for a, b in items`, `for (const a of items)`, `for my $a (items)` and `foreach (items as $a)`.
    fn loop_head(&mut self, tokens: &mut Tokens<'e>) {
        let find = |tokens: Tokens| tokens.iter().take(MAX_NAMES * 2).position(|t| t.is("in") || t.is("of"));
        let (names, items) = match *tokens {
            [Token::Name("my"), name, list @ Token::Group(b'(', _), rest @ ..] => {
                *tokens = rest;
                (std::slice::from_ref(name), self.single(std::slice::from_ref(list)))
            }
            [Token::Group(b'(', head), rest @ ..] if self.language != Python => {
                *tokens = rest;
                match (find(head), head.iter().position(|token| token.is("as"))) {
                    (Some(at), _) => (head.split_at(at).0, self.single(head.split_at(at).1)),
                    (_, Some(at)) => (head.split_at(at).1, self.single(head.split_at(at).0)),
                    _ => (&[Token::Name("$_")][..], self.single(head)),
                }
            }
            head => {
                let Some(names) = find(head).and_then(|at| tokens.split_off(..at)) else { return };
                (names, self.expression(tokens))
            }
        };
        let element = items.element();
        names.iter().take(MAX_NAMES * 2).for_each(|name| self.bind(Some(name), &element));
    }

    /// `print x | "command"` and `print x > "file"`.
    fn awk_print(&mut self, line: Tokens<'e>) {
        let at = line.iter().position(|token| matches!(token, Token::Mark("|" | "|&" | ">" | ">>")));
        let (printed, redirect) = line.split_at(at.unwrap_or(line.len()));
        let printed = self.single(printed.get(1..).unwrap_or_default());
        let Some((operator, target)) = redirect.split_first() else { return self.cx.print(printed.value) };
        let target = self.single(target).value;
        if operator.is(">") || operator.is(">>") {
            self.cx.file(FileOp::Write, &target);
        } else if target.text.starts_with("/inet") {
            (self.socket, self.started_shell) = (Some(target), true);
        } else {
            self.cx.shell(&target, Some(&printed.value));
        }
    }

    pub fn bind(&mut self, target: Option<&Token>, term: &Term) {
        match target {
            Some(Token::Name(name)) if !is_keyword(name) => {
                let term = self.charge(Term { key: None, ..term.clone() });
                self.variables.insert((*name).into(), term);
            }
            Some(Token::Group(b'{', names)) if !term.name.is_empty() => self.import_names(&term.name, names),
            Some(Token::Group(_, names)) => {
                let names = names.split(|token| token.is(",")).take(MAX_NAMES);
                for (at, name) in names.enumerate() {
                    let item = term.items.get(at).filter(|_| term.shape == Shape::List);
                    self.bind(name.first(), item.unwrap_or(term));
                }
            }
            _ => {}
        }
    }

    pub fn assignment(&mut self, tokens: &mut Tokens<'e>) -> Option<Term> {
        let [
            target @ (Token::Name(_) | Token::Group(..)),
            Token::Mark(operator @ ("=" | ":=" | "+=" | ".=")),
            rest @ ..,
        ] = *tokens
        else {
            return None;
        };
        *tokens = rest;
        let mut term = self.literal(tokens).unwrap_or_else(|| self.expression(tokens));
        if let (Token::Name(name), "+=" | ".=") = (target, *operator) {
            term = self.lookup(name).append(&term);
        }
        self.bind(Some(target), &term);
        // An assignment shows nothing, even as the last statement.
        Some(Term { name: String::new(), ..term })
    }

    /// The parameters and what follows them, in `x => body`, `function (x) { body }` and `lambda x: body`.
    pub fn function_head(&self, tokens: Tokens<'e>) -> Option<(&'e Token<'e>, Tokens<'e>)> {
        match (self.language, tokens) {
            (JavaScript, [parameters, Token::Mark("=>"), body @ ..])
            | (_, [Token::Name("function"), parameters @ Token::Group(b'(', _), body @ ..])
            | (Python, [Token::Name("lambda"), parameters, Token::Mark(":"), body @ ..]) => Some((parameters, body)),
            _ => None,
        }
    }

    /// A function that is passed to another. The value is that of its body.
    pub fn callback(&mut self, tokens: &mut Tokens<'e>) -> Option<Term> {
        let (parameters, body) = self.function_head(tokens)?;
        *tokens = body;
        self.bind(Some(parameters), &self.subject.clone());
        Some(Term::unknown(self.expression(tokens).value.taint))
    }
}
