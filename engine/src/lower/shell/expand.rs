//! From words to values: tildes, substitutions, splitting, and assignments.

use std::rc::Rc;

use super::braces::{self, Atom};
use super::state::Variable;
use crate::bash::{self, Piece, Word};
use crate::lower::{Context, Value, among, glob};

/// The values that words have given so far.
#[derive(Default)]
pub(super) struct Fields {
    done: Vec<Value>,
    open: Option<Value>,
    /// The word is one value whatever it holds, as in an assignment.
    unsplit: bool,
}

impl Fields {
    fn add(&mut self, value: Value) {
        match &mut self.open {
            Some(open) if !open.text.is_empty() => open.push(&value),
            open => *open = Some(value),
        }
    }

    fn add_bare(&mut self, text: &str) {
        self.add(Value { glob: !self.unsplit && glob::has_wildcard(text), ..Value::new(text) });
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }
}

impl Context<'_> {
    pub(super) fn fields(&mut self, words: &[Word], stdin: Option<&Value>) -> Vec<Value> {
        let mut fields = Fields { done: Vec::with_capacity(words.len()), ..Fields::default() };
        words.iter().for_each(|word| self.add_word(&mut fields, word, stdin));
        fields.done
    }

    /// A command's words. The assignments that `export` and its like take are made here, as they are not split.
    pub(super) fn arguments(&mut self, words: &[Word], stdin: Option<&Value>) -> Vec<Value> {
        let program = words.first().and_then(Word::bare).unwrap_or_default();
        if !among("export declare typeset local readonly", program) {
            return self.fields(words, stdin);
        }
        let mut fields = Fields::default();
        for word in words {
            if word.is_assignment() {
                let (name, old) = self.assign(word, stdin);
                let mut assignment = Value::new(format!("{name}="));
                assignment.push(&self.var(&name));
                fields.done.push(if self.shell.get(&name).is_some_and(|new| new.items.len() == 1) {
                    assignment
                } else {
                    Value::new(&name)
                });
                if program == "local" {
                    self.pending.hidden.push((name, old));
                }
            } else {
                self.add_word(&mut fields, word, stdin);
            }
        }
        fields.done
    }

    /// A word as one value.
    pub(super) fn text(&mut self, word: &Word, stdin: Option<&Value>) -> Value {
        let mut fields = Fields { unsplit: true, ..Fields::default() };
        self.add_pieces(&mut fields, word, stdin);
        fields.open.unwrap_or_default()
    }

    fn add_word(&mut self, fields: &mut Fields, word: &Word, stdin: Option<&Value>) {
        if !braces::has_braces(word) {
            self.add_pieces(fields, word, stdin);
            return fields.close();
        }
        for atoms in braces::expand(word, |steps| self.spend(steps)) {
            for (index, atom) in atoms.iter().enumerate() {
                match atom {
                    Atom::Bare(text) if index == 0 => {
                        let ends = !matches!(atoms.get(1), Some(Atom::Piece(_)));
                        self.add_start(fields, text, ends);
                    }
                    Atom::Bare(text) if self.spend_bytes(text.len()) => fields.add_bare(text),
                    Atom::Bare(_) => {}
                    Atom::Piece(piece) => self.add_piece(fields, piece, stdin),
                }
            }
            fields.close();
        }
    }

    fn add_pieces(&mut self, fields: &mut Fields, word: &Word, stdin: Option<&Value>) {
        for (index, piece) in word.pieces.iter().enumerate() {
            match piece {
                Piece::Text { text, quoted: false } if index == 0 => {
                    self.add_start(fields, text, word.pieces.len() == 1)
                }
                piece => self.add_piece(fields, piece, stdin),
            }
        }
        let is_literal = word.pieces.iter().all(|piece| matches!(piece, Piece::Text { .. }));
        if let Some(value) = fields.open.as_mut().filter(|_| is_literal && self.own_text) {
            value.span = word.span;
        }
    }

    /// A word's first unquoted text, where a tilde counts: at the start, or after `NAME=`.
    fn add_start(&mut self, fields: &mut Fields, text: &str, ends_word: bool) {
        if !self.spend_bytes(text.len()) {
            return;
        }
        let tilde = text
            .split_once('~')
            .filter(|(before, _)| before.is_empty() || before.strip_suffix('=').is_some_and(bash::is_name));
        let Some((before, after)) = tilde.filter(|(_, after)| ends_word || after.contains('/')) else {
            return fields.add_bare(text);
        };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        fields.add_bare(before);
        fields.add(match user {
            "" => self.var("HOME"),
            "+" => self.var("PWD"),
            "-" => self.var("OLDPWD"),
            "root" => Value::new("/root"),
            _ if bash::is_name(&user.replace(['-', '.'], "")) => Value::new(format!("/home/{user}")),
            _ => Value::pattern(format!("~{user}")),
        });
        fields.add_bare(rest);
    }

    fn add_piece(&mut self, fields: &mut Fields, piece: &Piece, stdin: Option<&Value>) {
        match piece {
            Piece::Text { text, .. } if !self.spend_bytes(text.len() / 4) => {}
            Piece::Text { text, quoted: true } => fields.add(Value::new(text)),
            Piece::Text { text, quoted: false } => fields.add_bare(text),
            Piece::Parameter { parameter, quoted } => {
                for (index, value) in self.deeper(|cx| cx.parameter(parameter, stdin)).into_iter().enumerate() {
                    match index {
                        0 => {}
                        _ if fields.unsplit => fields.add(Value::new(" ")),
                        _ => fields.close(),
                    }
                    self.add_expansion(fields, value, *quoted);
                }
            }
            Piece::Substitution { list, quoted } => {
                let output = self.capture(|cx| cx.subshell(list, stdin));
                self.add_expansion(fields, output.trimmed(), *quoted);
            }
            Piece::Process { list, written } => {
                let path = Value::new(format!("/dev/fd/{}", 62 + self.next_number()));
                if *written {
                    self.pending.readers.push((Rc::clone(list), path.clone()));
                } else {
                    let output = self.capture(|cx| cx.subshell(list, stdin));
                    self.write(&path, &Value { span: None, ..output });
                }
                fields.add(path);
            }
            Piece::Arithmetic(expression) => {
                self.deeper(|cx| cx.text(expression, stdin));
                self.unsettle();
                fields.add(Value::new("0…"));
            }
            Piece::Array(words) => drop(self.deeper(|cx| cx.fields(words, stdin))),
        }
    }

    fn add_expansion(&mut self, fields: &mut Fields, mut value: Value, quoted: bool) {
        value.span = None;
        if !self.spend_bytes(value.text.len()) {
            return;
        }
        if quoted || fields.unsplit || value.file.is_some() {
            return fields.add(value);
        }
        let separators = self.lookup("IFS").filter(|separators| separators.is_known() && separators.text.len() < 16);
        let separators = separators.as_ref().map_or(" \t\n", Value::as_str);
        for (index, text) in value.text.split(|letter| separators.contains(letter)).enumerate() {
            if index > 0 {
                fields.close();
            }
            if !text.is_empty() && self.spend(1) {
                fields.add(Value { glob: glob::has_wildcard(text), ..value.with_text(text) });
            }
        }
    }

    /// Makes an assignment. Gives the name, and what it held.
    pub(super) fn assign(&mut self, word: &Word, stdin: Option<&Value>) -> (String, Option<Variable>) {
        let sure = self.surely(word);
        let (whole, array) = match word.pieces.as_slice() {
            [Piece::Text { text, .. }, Piece::Array(items)] => (Value::new(text), Some(self.fields(items, stdin))),
            _ => (self.text(word, stdin), None),
        };
        let (target, text) = whole.text.split_once('=').unwrap_or_default();
        let name = target.split(['[', '+']).next().unwrap_or_default();
        let old = self.shell.get(name).cloned();
        let adds_items = target.contains('[') || target.ends_with('+') && array.is_some();
        let mut items = old.as_ref().filter(|_| adds_items).map_or_default(|old| old.items.to_vec());
        self.spend_bytes(items.iter().map(|item| item.text.len() + 64).sum());
        match array {
            Some(array) => items.extend(array.into_iter().map(|item| match item.text.split_once("]=") {
                Some((key, text)) if key.starts_with('[') => item.with_text(text),
                _ => item,
            })),
            None if target.ends_with('+') && !adds_items => {
                items.push(Value::join([&self.var(name), &whole.with_text(text)], ""))
            }
            None => items.push(whole.with_text(text)),
        }
        self.set_items(name, items);
        self.settle(name, sure.and_then(|text| Some(text.strip_prefix(name)?.strip_prefix('=')?.into())));
        (name.into(), old)
    }

    pub(super) fn export(&mut self, name: &str) {
        if let Some(variable) = self.shell.get(name).cloned() {
            self.put(name, Some(Variable { exported: true, ..variable }));
        }
    }
}
