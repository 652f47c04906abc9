//! What is known at one point of a call, and the parts found so far.

use std::cell::Cell;
use std::mem;
use std::ops::Range;

use super::files::Disk;
use super::shell::{Pending, Shell};
use super::{Taint, UNKNOWN, Value, among};
use crate::{Agent, Call, Effect, EffectKind, Facts, Machine, Part, Reach, Span};

/// How deeply commands, wrappers and scripts may nest. It keeps a debug build within a 2 MB stack.
const MAX_DEPTH: usize = 64;
/// The work that one call may take. A word costs one step, and so do [`BYTES_PER_STEP`] of text.
const MAX_STEPS: usize = 400_000;
const BYTES_PER_STEP: usize = 64;
const STEPS_PER_PART: usize = 16;

/// Where a command runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Local,
    Host(String),
    /// `mounts` pairs a path inside with the path outside. A `fresh` container holds nothing else of value.
    Container {
        name: String,
        mounts: Vec<(String, String)>,
        fresh: bool,
    },
}

pub struct Context<'a> {
    pub(super) facts: &'a dyn Facts,
    agent: Agent,
    pub(super) shell: Shell,
    pub(super) pending: Pending,
    pub(super) disk: Disk,
    pub(super) place: Place,
    /// The stretch of the call that is being followed.
    pub(super) span: Span,
    /// Offsets in the text being followed are offsets in the call.
    pub(super) own_text: bool,
    pub(super) script: Option<String>,
    /// The latest credential and download, which name the target when a tainted value arrives somewhere.
    pub(super) last_secret: String,
    pub(super) last_host: String,
    /// `None` while output goes to the model.
    output: Option<Value>,
    pub(super) printed: bool,
    parts: Vec<Part>,
    current: Option<usize>,
    /// The current part's words, by which a wrapper's command is told from a new one.
    words: Range<*const Value>,
    depth: usize,
    steps: Cell<usize>,
}

impl<'a> Context<'a> {
    pub(super) fn new(call: &Call, facts: &'a dyn Facts) -> Context<'a> {
        let disk = Disk::new(facts.machine(), &call.cwd);
        Context {
            facts,
            agent: call.agent,
            shell: Shell::in_folder(disk.start(&call.cwd)),
            pending: Pending::default(),
            disk,
            place: Place::Local,
            span: Span::default(),
            own_text: true,
            script: None,
            last_secret: String::new(),
            last_host: String::new(),
            output: None,
            printed: false,
            parts: Vec::new(),
            current: None,
            words: [].as_ptr_range(),
            depth: 0,
            steps: Cell::new(0),
        }
    }

    pub(super) fn into_parts(mut self) -> Vec<Part> {
        if !self.spend(0) {
            self.not_understood("too long or nested too deeply");
        }
        self.parts
    }

    pub fn machine(&self) -> &'a Machine {
        self.facts.machine()
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Whether the current program was given by a path that is not an installed program's, as `./target/debug/todo`.
    pub fn is_local_program(&self) -> bool {
        let part = self.current.and_then(|current| self.parts.get(current));
        let program = part.and_then(|part| part.argv.get(*part.programs.last()?));
        program.is_some_and(|path| path.contains('/') && !path.contains("bin/"))
    }

    pub fn in_call_text(&self) -> bool {
        self.own_text
    }

    /// Counts work. Once this says no, the call as a whole is not understood.
    pub fn spend(&self, steps: usize) -> bool {
        self.steps.set(self.steps.get().saturating_add(steps));
        self.steps.get() <= MAX_STEPS
    }

    pub fn spend_bytes(&self, bytes: usize) -> bool {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    /// Goes one level deeper, if the limits allow. Each yes needs its [`Context::ascend`].
    pub fn descend(&mut self) -> bool {
        let may = self.spend(if self.depth < MAX_DEPTH { 1 } else { MAX_STEPS });
        self.depth += usize::from(may);
        may
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn deeper<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        if !self.descend() {
            return T::default();
        }
        let result = follow(self);
        self.ascend();
        result
    }

    /// Follows a child process, whose changes of folder and variables end with it.
    pub fn nested<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.shell.clone();
        let result = self.deeper(|cx| cx.with_traps(follow));
        self.shell = outer;
        result
    }

    /// Follows what runs on another machine or in a container.
    pub fn at<T: Default>(&mut self, place: Place, follow: impl FnOnce(&mut Self) -> T) -> T {
        // A container on another host is that host's, as far as loss goes.
        let place = if matches!(self.place, Place::Host(_)) { self.place.clone() } else { place };
        let outer = mem::replace(&mut self.place, place);
        let result = self.nested(|cx| {
            if cx.place != Place::Local {
                cx.shell = Shell::in_folder(cx.first_folder());
            }
            follow(cx)
        });
        self.place = outer;
        result
    }

    /// Starts a part, to which the effects found by `follow` go.
    pub fn part<T>(&mut self, span: Option<Span>, argv: &[Value], follow: impl FnOnce(&mut Self) -> T) -> T {
        let span = span.filter(|_| self.own_text).unwrap_or(self.span);
        self.spend(STEPS_PER_PART);
        self.spend_bytes(argv.iter().map(|word| word.text.len() + BYTES_PER_STEP).sum());
        self.parts.push(Part {
            span,
            argv: argv.iter().map(|word| word.text.clone()).collect(),
            programs: if argv.is_empty() { Vec::new() } else { vec![0] },
            word_spans: argv.iter().map(|word| word.span).collect(),
            script: self.script.clone(),
            ..Part::default()
        });
        let outer_span = mem::replace(&mut self.span, span);
        let outer_part = self.current.replace(self.parts.len() - 1);
        let outer_words = mem::replace(&mut self.words, argv.as_ptr_range());
        self.note_circumstances();
        let result = follow(self);
        (self.span, self.current, self.words) = (outer_span, outer_part, outer_words);
        result
    }

    /// Notes that `argv` is a program within the current part's words, if it is.
    pub(super) fn continues_part(&mut self, argv: &[Value]) -> bool {
        let is_tail = self.words.contains(&argv.as_ptr()) && self.words.end == argv.as_ptr_range().end;
        let Some(part) = self.current_part().filter(|_| is_tail) else { return false };
        let index = part.argv.len() - argv.len();
        if !part.programs.contains(&index) {
            part.programs.push(index);
        }
        self.note_circumstances();
        true
    }

    pub(super) fn current_part(&mut self) -> Option<&mut Part> {
        self.parts.get_mut(self.current?)
    }

    pub fn effect(&mut self, kind: EffectKind, target: &str, reach: Reach) {
        self.spend_bytes(target.len());
        let Some(part) = self.current_part() else {
            return self.part(None, &[], |cx| cx.effect(kind, target, reach));
        };
        let repeats = |old: &Effect| old.kind == kind && old.reach == reach && old.target == target;
        if !part.effects.iter().rev().take(8).any(repeats) {
            part.effects.push(Effect { kind, target: target.into(), reach });
        }
    }

    pub fn not_understood(&mut self, why: &str) {
        self.effect(EffectKind::NotUnderstood, why, Reach::Unknown);
    }

    /// Only Codex lets the model type into a running process without asking a hook. In a script, a bare shell is
    /// mostly a branch that is not taken.
    pub fn interactive(&mut self, what: &str) {
        if self.agent == Agent::Codex && self.script.is_none() {
            self.effect(EffectKind::ShellInteractive, what, Reach::Unknown);
        }
    }

    /// A credential that a program hands out.
    pub fn secret(&mut self, name: &str) -> Value {
        self.effect(EffectKind::SecretUse, name, Reach::Own);
        name.clone_into(&mut self.last_secret);
        Value::unknown().tainted(Taint::SECRET)
    }

    /// The value lands where the model can read it.
    pub(super) fn expose(&mut self, value: &Value) {
        if value.taint.has(Taint::SECRET | Taint::LOADED) {
            self.effect(EffectKind::SecretRead, &self.last_secret.clone(), Reach::Own);
        }
    }

    /// Adds to the current command's output.
    pub fn print(&mut self, value: Value) {
        self.printed = true;
        if !self.spend_bytes(value.text.len() / 4) {
            return;
        }
        match &mut self.output {
            None => self.expose(&value),
            Some(output) if output.text.is_empty() => *output = value.tainted(output.taint),
            Some(output) => output.push(&value),
        }
    }

    /// What `follow` prints.
    pub fn capture(&mut self, follow: impl FnOnce(&mut Self)) -> Value {
        let outer = self.output.replace(Value::default());
        let printed = self.printed;
        follow(self);
        self.printed = printed;
        mem::replace(&mut self.output, outer).unwrap_or_default()
    }

    /// Judges text that is about to run by where it came from.
    pub fn code(&mut self, text: &Value) {
        if text.span.is_some() {
            self.keep_contents(|_, span| Some(span) != text.span);
        }
        if text.taint == Taint::NONE || !taint_decides_what_runs(&text.text) {
            return;
        }
        let host = self.last_host.clone();
        if text.taint.has(Taint::SOCKET) {
            self.effect(EffectKind::NetRemoteShell, &host, Reach::Shared);
        } else if text.taint.has(Taint::DOWNLOADED) {
            self.effect(EffectKind::CodeDownloaded, &host, Reach::Shared);
        } else if text.taint.has(Taint::DECODED) {
            self.effect(EffectKind::CodeDecoded, "", Reach::Unknown);
        }
    }

    pub(super) fn note_contents(&mut self, path: &str, span: Span) {
        self.disk.has_contents = true;
        if let Some(part) = self.current_part() {
            part.contents.push((path.into(), span));
        }
    }

    /// Text that runs is no mere file content, and must stay on record.
    pub(super) fn keep_contents(&mut self, keep: impl Fn(&str, Span) -> bool) {
        if self.disk.has_contents && self.spend(self.parts.len() / 8) {
            self.parts.iter_mut().for_each(|part| part.contents.retain(|(path, span)| keep(path, *span)));
        }
    }
}

/// A fetched version number placed in an argument of written-out code is data, not a downloaded program.
fn taint_decides_what_runs(text: &str) -> bool {
    let starts_statement = |before: &str| {
        let before = before.trim_end_matches([' ', '\t', '"', '\'']);
        before.is_empty() || before.ends_with(['\n', ';', '|', '&', '`'])
    };
    let mut stretches = text.rsplit(UNKNOWN).skip(1).peekable();
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '.');
    stretches.peek().is_none() || stretches.any(starts_statement) || words.any(|word| among("eval exec sh bash", word))
}
