//! Follows bash as bash would run it, except that every branch that may be taken is, and every loop ends.

mod braces;
mod branches;
mod builtins;
mod expand;
mod parameters;
mod redirects;
mod state;

use std::mem;
use std::rc::Rc;

pub(super) use state::Shell;
use state::{Function, Variable};

use super::{Context, Value};
use crate::bash::{self, Kind, List, Pipeline, Word};
use crate::{EffectKind, Reach, Span};

/// How often a function is followed within itself.
const MAX_RECURSION: usize = 2;

/// Work that an enclosing command or function must finish.
#[derive(Default)]
pub(super) struct Pending {
    traps: Vec<(Value, Span)>,
    /// Each `>(…)`, with the path through which it gets its input.
    readers: Vec<(Rc<List>, Value)>,
    /// What `local` has hidden.
    hidden: Vec<(String, Option<Variable>)>,
    /// The functions and scripts being followed.
    pub running: Vec<String>,
    numbers_given: usize,
    doubts: branches::Doubts,
    /// Where the current command's words end, if they are the same on every run.
    sure_words: Option<*const Value>,
}

impl Context<'_> {
    /// Follows the call's own command.
    pub(super) fn call_text(&mut self, text: &str, is_surely_bash: bool) {
        let mut list = bash::parse(text);
        if !is_surely_bash {
            drop_syntax_errors(&mut list);
        }
        self.with_traps(|cx| cx.list(&list, None));
    }

    /// Follows bash text in a child shell.
    pub fn shell(&mut self, text: &Value, stdin: Option<&Value>) {
        self.shell_with(text, &[], stdin);
    }

    /// `arguments` start with `$0`.
    pub(super) fn shell_with(&mut self, text: &Value, arguments: &[Value], stdin: Option<&Value>) {
        let doubts = mem::take(&mut self.pending.doubts);
        self.nested(|cx| {
            cx.forget_unexported();
            cx.shell.has_exited = false;
            if let Some((name, rest)) = arguments.split_first() {
                cx.set_items("0", vec![name.clone()]);
                cx.set_items("BASH_SOURCE", vec![name.clone()]);
                cx.set_items("@", rest.to_vec());
                let are_sure = cx.pending.sure_words == Some(rest.as_ptr_range().end);
                let is_sure = |word: &Value| (are_sure || word.span.is_some()) && !word.glob && word.is_known();
                cx.settle("@", rest.iter().all(is_sure).then(String::new));
            }
            cx.eval(text, stdin);
        });
        self.pending.doubts = doubts;
    }

    /// Follows bash text in this shell.
    pub(super) fn eval(&mut self, text: &Value, stdin: Option<&Value>) {
        let loaded = text.file.is_some().then(|| self.load(text.clone()));
        let text = loaded.as_ref().unwrap_or(text);
        self.code(text);
        self.printed = true;
        let mut list = if self.spend_bytes(text.text.len() * 4) { bash::parse(&text.text) } else { List::new() };
        // Where a script builds code from text that is not known, the fault is in the guess and not in the code.
        let is_misread =
            self.script.is_some() && !text.is_known() && text.file.is_none() && drop_syntax_errors(&mut list);
        if !text.is_known() {
            self.unsettle();
        }
        if is_misread {
            self.effect(EffectKind::CodeUnread, "", Reach::Unknown);
        } else if text.text.trim() == "…" {
            self.effect(EffectKind::CodeUnread, text.file.as_deref().unwrap_or_default(), Reach::Unknown);
            return self.print(Value::unknown());
        }
        let own_text = mem::replace(&mut self.own_text, false);
        let script = text.file.as_deref().map(|file| self.script.replace(file.into()));
        self.list(&list, stdin);
        self.own_text = own_text;
        if let Some(outer) = script {
            self.script = outer;
        }
    }

    /// Tells apart the temporary files and pipes that a call makes.
    pub(super) fn next_number(&mut self) -> usize {
        self.pending.numbers_given += 1;
        self.pending.numbers_given
    }

    /// Traps run last, when the variables and functions that they name are set.
    pub(super) fn with_traps<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.pending.traps.len();
        let result = follow(self);
        while let Some((text, span)) = (self.pending.traps.len() > outer).then(|| self.pending.traps.pop()).flatten() {
            let outer_span = mem::replace(&mut self.span, span);
            self.untimely(|cx| cx.eval(&text, None));
            self.span = outer_span;
        }
        result
    }

    fn pipeline(&mut self, pipeline: &Pipeline, stdin: Option<&Value>) {
        match pipeline.commands.as_slice() {
            [command] if pipeline.background => self.nested(|cx| cx.command(command, stdin)),
            [command] => self.command(command, stdin),
            commands => self.pipe(commands, stdin),
        }
    }

    fn subshell(&mut self, list: &[Pipeline], stdin: Option<&Value>) {
        self.nested(|cx| cx.list(list, stdin));
    }

    fn pipe(&mut self, commands: &[bash::Command], stdin: Option<&Value>) {
        let Some((last, earlier)) = commands.split_last() else { return };
        let mut piped = None;
        for command in earlier {
            piped = Some(self.capture(|cx| cx.nested(|cx| cx.command(command, piped.as_ref().or(stdin)))));
        }
        self.nested(|cx| cx.command(last, piped.as_ref()));
    }

    fn command(&mut self, command: &bash::Command, stdin: Option<&Value>) {
        if !self.spend(1) {
            return;
        }
        let outer_span = self.span;
        if self.own_text {
            self.span = command.span;
        }
        let readers = self.pending.readers.len();
        match &command.kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, &command.redirects, stdin),
            kind if command.redirects.is_empty() => self.compound(kind, stdin),
            kind => self
                .part(None, &[], |cx| cx.redirected(&command.redirects, stdin, |cx, stdin| cx.compound(kind, stdin))),
        }
        for (list, path) in self.pending.readers.split_off(readers) {
            let input = self.read(&path);
            self.subshell(&list, Some(&input));
        }
        self.span = outer_span;
    }

    fn compound(&mut self, kind: &Kind, stdin: Option<&Value>) {
        match kind {
            Kind::Simple { .. } => {}
            Kind::Subshell(list) => self.subshell(list, stdin),
            Kind::Group(list) => _ = self.list(list, stdin),
            Kind::If(branches) => self.choose(branches, stdin),
            Kind::Loop { condition, body } => self.repeat(condition, body, stdin),
            Kind::For { name, words, body } => self.for_each(name, words.as_deref(), body, stdin),
            Kind::Case { subject, arms } => self.case(subject, arms, stdin),
            Kind::Test(words) => {
                words.iter().for_each(|word| drop(self.text(word, stdin)));
                if words.len() == 1 {
                    self.unsettle();
                }
            }
            Kind::Function { name, body } => {
                if forks_itself(name, body) {
                    self.part(None, &[], |cx| cx.effect(EffectKind::ForkBomb, name, Reach::Machine));
                }
                self.define(name, body);
            }
            Kind::NotUnderstood(problem) => self.part(None, &[], |cx| cx.not_understood(&problem.to_string())),
        }
    }

    fn simple(&mut self, assignments: &[Word], words: &[Word], redirects: &[bash::Redirect], stdin: Option<&Value>) {
        let argv = self.arguments(words, stdin);
        let Some((program, args)) = argv.split_first() else {
            assignments.iter().for_each(|word| drop(self.assign(word, stdin)));
            if !redirects.is_empty() {
                // `$(< file)` is the file's text.
                let copy = |cx: &mut Self, input: Option<&Value>| cx.print(input.cloned().unwrap_or_default());
                self.part(None, &[], |cx| cx.redirected(redirects, None, copy));
            }
            return;
        };
        let hidden: Vec<_> = assignments.iter().map(|word| self.assign(word, stdin)).collect();
        hidden.iter().for_each(|(name, _)| self.export(name));
        let is_sure = self.is_deciding() && self.are_sure(words);
        let outer_words = mem::replace(&mut self.pending.sure_words, is_sure.then(|| argv.as_ptr_range().end));
        self.part(None, &argv, |cx| {
            cx.redirected(redirects, stdin, |cx, stdin| {
                if let Some(function) = cx.shell.function(&program.text).cloned() {
                    let are_sure = cx.are_sure(words) && args.iter().all(|word| !word.glob && word.is_known());
                    let call = |cx: &mut Self| cx.call_function(&program.text, &function, args, are_sure, stdin);
                    if cx.are_sure(&words[..1]) {
                        call(cx)
                    } else {
                        cx.skippable(call)
                    }
                    // A definition that bash never reached, or has unset, leaves the real program in place.
                    cx.capture(|cx| cx.run(&argv, stdin));
                } else if !cx.expand_alias(&program.text, args, stdin) {
                    cx.run(&argv, stdin);
                }
            });
        });
        self.pending.sure_words = outer_words;
        self.shell.has_exited |= words[0].bare() == Some("exit") && self.script.is_some() && self.is_sure_to_run();
        for (name, old) in hidden.into_iter().rev() {
            self.put(&name, old);
        }
    }

    fn call_function(
        &mut self,
        name: &str,
        function: &Function,
        args: &[Value],
        are_sure: bool,
        stdin: Option<&Value>,
    ) {
        if self.pending.running.iter().filter(|running| *running == name).count() >= MAX_RECURSION {
            return;
        }
        self.pending.running.push(name.into());
        let hidden = self.pending.hidden.len();
        self.hide("@");
        self.put(
            "@",
            Some(Variable { items: Rc::new(args.to_vec()), exported: false, sure: are_sure.then(String::new) }),
        );
        let doubts = self.pending.doubts;
        let own_text = mem::replace(&mut self.own_text, function.own_text);
        self.deeper(|cx| cx.with_traps(|cx| cx.command(&function.body, stdin)));
        (self.own_text, self.pending.doubts) = (own_text, doubts);
        for (name, old) in self.pending.hidden.split_off(hidden).into_iter().rev() {
            self.put(&name, old);
        }
        self.pending.running.pop();
    }

    /// Gives the name back its present value when the current function returns.
    fn hide(&mut self, name: &str) {
        self.pending.hidden.push((name.into(), self.shell.get(name).cloned()));
    }

    fn expand_alias(&mut self, name: &str, args: &[Value], stdin: Option<&Value>) -> bool {
        if self.shell.variables.is_none() {
            return false;
        }
        let key = format!("alias {name}");
        let Some(mut text) = self.assigned(&key).cloned() else { return false };
        text.push(&Value::new(" \"$@\""));
        let alias = self.put(&key, None);
        let arguments = self.put("@", Some(Variable { items: Rc::new(args.to_vec()), ..Variable::default() }));
        self.eval(&text, stdin);
        self.put("@", arguments);
        self.put(&key, alias);
        true
    }
}

/// Says whether there were any.
fn drop_syntax_errors(list: &mut List) -> bool {
    let is_error = |command: &bash::Command| {
        matches!(command.kind, Kind::NotUnderstood(bash::Problem::Unexpected | bash::Problem::Missing(_)))
    };
    list.extract_if(.., |pipeline| pipeline.commands.iter().any(is_error)).count() > 0
}

fn calls(pipeline: &Pipeline, name: &str) -> usize {
    let is_call = |command: &&bash::Command| match &command.kind {
        Kind::Simple { words, .. } => words.first().and_then(Word::bare) == Some(name),
        Kind::Subshell(list) | Kind::Group(list) => list.first().is_some_and(|first| calls(first, name) > 0),
        _ => false,
    };
    pipeline.commands.iter().filter(is_call).count()
}

/// A function that starts copies of itself side by side, with nothing to stop it.
fn forks_itself(name: &str, command: &bash::Command) -> bool {
    let (Kind::Group(list) | Kind::Subshell(list) | Kind::Loop { body: list, .. }) = &command.kind else {
        return false;
    };
    list.iter().any(|pipeline| {
        calls(pipeline, name) + usize::from(pipeline.background) >= 2
            || pipeline.commands.iter().any(|command| forks_itself(name, command))
    })
}
