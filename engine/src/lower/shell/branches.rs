//! Which way a script goes. A branch is left out only where the script's arguments and constants rule it out, so
//! that `./dev.sh test` is not judged by what `./dev.sh reset` would do.

use std::mem;
use std::rc::Rc;

use super::calls;
use crate::bash::{Arm, Kind, Link, List, Piece, Pipeline, Word};
use crate::lower::{Context, Value, among, glob};

const MAX_SURE_BYTES: usize = 128;

/// Why what is being followed may not be what happens.
#[derive(Clone, Copy, Default)]
pub struct Doubts {
    /// It may not run.
    skippable: bool,
    /// A `return`, `break` or `continue` came before it.
    pub may_have_left: bool,
    /// It may run when the variables hold something else, as in a loop or a trap.
    untimely: bool,
}

impl Context<'_> {
    /// Gives whether the list succeeds, if that is sure.
    pub(super) fn list(&mut self, list: &[Pipeline], stdin: Option<&Value>) -> Option<bool> {
        self.deeper(|cx| {
            let mut status = None;
            for pipeline in list {
                if cx.shell.has_exited && cx.is_deciding() {
                    break;
                }
                let needed = (pipeline.link != Link::Always).then_some(pipeline.link == Link::And);
                if needed.is_some() && status.is_some() && status != needed {
                    continue;
                }
                let outcome = cx.outcome(pipeline);
                if needed.is_none() || status.is_some() {
                    cx.pipeline(pipeline, stdin);
                    status = outcome;
                    continue;
                }
                match pipeline.link {
                    Link::Or => cx.perhaps(|cx| cx.pipeline(pipeline, stdin)),
                    _ => cx.skippable(|cx| cx.pipeline(pipeline, stdin)),
                }
                status = outcome.filter(|_| outcome != needed);
            }
            status
        })
    }

    pub(super) fn skippable(&mut self, follow: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.pending.doubts.skippable, true);
        follow(self);
        self.pending.doubts.skippable = outer;
    }

    fn perhaps(&mut self, follow: impl FnOnce(&mut Self)) {
        self.skippable(|cx| cx.maybe(follow));
    }

    pub(super) fn untimely(&mut self, follow: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.pending.doubts.untimely, true);
        self.skippable(follow);
        self.pending.doubts.untimely = outer;
    }

    pub(super) fn choose(&mut self, branches: &[(List, List)], stdin: Option<&Value>) {
        let outer = self.pending.doubts.skippable;
        for (condition, body) in branches {
            let holds = if condition.is_empty() { Some(true) } else { self.list(condition, stdin) };
            if holds != Some(false) {
                self.pending.doubts.skippable |= holds.is_none();
                self.maybe(|cx| _ = cx.list(body, stdin));
            }
            if holds == Some(true) {
                break;
            }
        }
        self.pending.doubts.skippable = outer;
    }

    pub(super) fn case(&mut self, subject: &Word, arms: &[Arm], stdin: Option<&Value>) {
        let outer = self.pending.doubts.skippable;
        let sure = self.surely(subject).filter(|_| self.is_deciding() && arms.iter().all(|arm| !arm.falls_through));
        self.text(subject, stdin);
        for arm in arms {
            let holds = sure.as_ref().and_then(|text| {
                arm.patterns.iter().try_fold(false, |found, pattern| Some(found || self.fits(text, pattern)?))
            });
            self.fields(&arm.patterns, stdin);
            if holds != Some(false) {
                self.pending.doubts.skippable |= holds.is_none();
                self.maybe(|cx| _ = cx.list(&arm.body, stdin));
            }
            if holds == Some(true) {
                break;
            }
        }
        self.pending.doubts.skippable = outer;
    }

    pub(super) fn repeat(&mut self, condition: &[Pipeline], body: &[Pipeline], stdin: Option<&Value>) {
        // A loop that shifts its way through the arguments is followed exactly.
        let mut left = usize::MAX;
        while let ([only], Some(now)) = (condition, self.items("@").map(|items| items.len())) {
            match self.outcome(only) {
                Some(false) => return,
                Some(true) if now < mem::replace(&mut left, now) => self.list(body, stdin),
                _ => break,
            };
        }
        self.untimely(|cx| {
            cx.list(condition, stdin);
            cx.maybe(|cx| _ = cx.list(body, stdin));
            // `while read` goes round once for each further line of its input.
            let input = stdin.filter(|_| condition.iter().any(|pipeline| calls(pipeline, "read") > 0));
            for line in input.iter().flat_map(|input| input.text.lines().skip(1).map(|line| input.with_text(line))) {
                cx.list(condition, Some(&line));
                cx.list(body, Some(&line));
            }
        });
    }

    pub(super) fn for_each(&mut self, name: &str, words: Option<&[Word]>, body: &[Pipeline], stdin: Option<&Value>) {
        let is_sure = self.is_deciding() && words.map_or(self.has_sure_arguments(), |words| self.are_sure(words));
        let mut items = match words {
            Some(words) => self.fields(words, stdin),
            None => self.items("@").as_deref().cloned().unwrap_or_default(),
        };
        if is_sure && items.iter().all(|item| !item.glob && item.is_known()) {
            for item in items {
                let text = item.text.clone();
                self.set_items(name, vec![item]);
                self.settle(name, Some(text));
                self.list(body, stdin);
            }
            return;
        }
        if items.is_empty() {
            items.push(Value::unknown());
        }
        self.untimely(|cx| {
            for item in items {
                cx.set_items(name, vec![item]);
                cx.list(body, stdin);
            }
        });
    }

    /// The call's own text is always judged whole.
    pub(super) fn is_deciding(&self) -> bool {
        self.script.is_some() && !self.pending.doubts.untimely
    }

    /// Whether a test of sure words succeeds.
    fn outcome(&self, pipeline: &Pipeline) -> Option<bool> {
        let [command] = pipeline.commands.as_slice() else { return None };
        let words = match &command.kind {
            _ if !self.is_deciding() || pipeline.background => return None,
            Kind::Test(words) => words.as_slice(),
            Kind::Simple { words, .. } => match (words.first()?.bare()?, &words[1..]) {
                ("[", [words @ .., _]) | ("test", words) => words,
                ("getopts", [_, _]) if self.has_sure_arguments() => {
                    let has_flag = self.items("@")?.first().is_some_and(|first| first.text.starts_with('-'));
                    return (!has_flag).then_some(pipeline.negated);
                }
                _ => return None,
            },
            _ => return None,
        };
        let number = |word| self.surely(word)?.parse::<i64>().ok();
        let holds = match words {
            [operator, word] if operator.bare() == Some("-z") => self.surely(word)?.is_empty(),
            [operator, word] if operator.bare() == Some("-n") => !self.surely(word)?.is_empty(),
            [left, operator, right] => match operator.bare()? {
                "=" | "==" => self.fits(&self.surely(left)?, right)?,
                "!=" => !self.fits(&self.surely(left)?, right)?,
                "-eq" => number(left)? == number(right)?,
                "-ne" => number(left)? != number(right)?,
                "-gt" => number(left)? > number(right)?,
                "-ge" => number(left)? >= number(right)?,
                "-lt" => number(left)? < number(right)?,
                _ => return None,
            },
            _ => return None,
        };
        Some(holds != pipeline.negated)
    }

    fn fits(&self, text: &str, pattern: &Word) -> Option<bool> {
        match self.surely(pattern)? {
            plain if !glob::has_wildcard(&plain) => Some(plain == text),
            wild => (pattern.bare().is_some() && !wild.contains(['[', '('])).then(|| glob::matches(&wild, text)),
        }
    }

    /// The word's text, if it is the same on every run.
    pub(super) fn surely(&self, word: &Word) -> Option<String> {
        let mut whole = String::new();
        for piece in &word.pieces {
            match piece {
                Piece::Text { text, quoted } if text.len() <= MAX_SURE_BYTES => {
                    whole.push_str(Some(text).filter(|text| *quoted || !text.contains(['~', '{']))?)
                }
                Piece::Parameter { parameter, .. } if parameter.prefix.is_none() && parameter.index.is_none() => {
                    let text = self.sure_variable(&parameter.name)?;
                    match parameter.operator {
                        ":-" if text.is_empty() => whole.push_str(&self.surely(&parameter.operand)?),
                        operator if operator.is_empty() || among(":- :?", operator) => whole.push_str(&text),
                        _ => return None,
                    }
                }
                _ => return None,
            }
            if whole.len() > MAX_SURE_BYTES {
                return None;
            }
        }
        Some(whole).filter(|whole| !whole.contains(crate::lower::UNKNOWN))
    }

    fn sure_variable(&self, name: &str) -> Option<String> {
        let arguments = || self.items("@").filter(|items| self.has_sure_arguments() && self.spend(items.len() / 8));
        match (name, name.parse::<usize>()) {
            ("#", _) => Some(arguments()?.len().to_string()),
            ("@" | "*", _) => Some(Value::join(arguments()?.iter(), " ").text),
            (_, Ok(position @ 1..)) => Some(arguments()?.get(position - 1).cloned().unwrap_or_default().text),
            _ => self.shell.get(name)?.sure.clone(),
        }
    }

    pub(super) fn are_sure(&self, words: &[Word]) -> bool {
        words.iter().all(|word| self.surely(word).is_some())
    }

    pub(super) fn has_sure_arguments(&self) -> bool {
        self.shell.get("@").is_some_and(|arguments| arguments.sure.is_some())
    }

    pub(super) fn is_sure_to_run(&self) -> bool {
        !self.pending.doubts.skippable && !self.pending.doubts.may_have_left
    }

    /// Notes what a variable that has just been set is sure to hold, if setting it was sure to happen.
    pub(super) fn settle(&mut self, name: &str, text: Option<String>) {
        if text.is_some()
            && self.is_sure_to_run()
            && let Some(variable) = self.shell.variables.as_mut().and_then(|all| Rc::make_mut(all).get_mut(name))
        {
            variable.sure = text;
        }
    }

    /// Arithmetic, or code that cannot be read, may have set any variable.
    pub(super) fn unsettle(&mut self) {
        let count = self.shell.variables.as_ref().map_or(0, |all| all.len());
        if self.script.is_some() && self.spend(count / 8) {
            let variables = self.shell.variables.iter_mut().flat_map(|all| Rc::make_mut(all).iter_mut());
            variables.filter(|(name, _)| &***name != "@").for_each(|(_, variable)| variable.sure = None);
        }
    }
}
