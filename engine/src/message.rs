//! A verdict in words: for the model, and for a person who asks why.

use std::fmt::Write;

use crate::policy::reach_name;
use crate::secrets::Masker;
use crate::{Action, Decision, Match, Part, Standing, Verdict, visible};

const NO_WORKAROUND: &str = "Do not try to get the same effect another way.";

/// How things stand with a call that does not simply run.
#[derive(Clone, Copy, Debug)]
pub enum Situation<'a> {
    /// The policy denied or rewrote it.
    Decided,
    /// It is held, and nobody has answered yet.
    Waiting {
        status_url: &'a str,
    },
    Declined {
        by: &'a str,
        note: &'a str,
    },
    /// It is held, and there is no server to ask.
    Unreachable,
}

impl Verdict {
    /// What the model is told: which rule, why, and what to do next. Masked.
    pub fn message(&self, situation: Situation, masker: &Masker) -> String {
        let (opening, next) = match situation {
            Situation::Decided if self.decision == Decision::Rewrite => {
                let command = self.rewritten_text(masker).unwrap_or_default();
                ("Byleave changed this call before it ran".into(), format!("What ran instead: {command}"))
            }
            Situation::Decided => {
                ("Byleave denied this call".into(), format!("{NO_WORKAROUND} If it is needed, tell the developer."))
            }
            Situation::Waiting { status_url } => (
                "Byleave is holding this call for approval, and it has not run".into(),
                format!(
                    "Repeat exactly the same call to keep waiting; it runs once a person approves. {NO_WORKAROUND} \
                     Give the developer this status page: {status_url}"
                ),
            ),
            Situation::Declined { by, note } => {
                let note = shown(note.trim(), 1000, masker);
                let note = if note.is_empty() { String::new() } else { format!("Their note: {note}\n") };
                let opening = format!("Byleave held this call, and {} denied it", visible::line(by));
                (opening, format!("{note}Do not repeat it. {NO_WORKAROUND}"))
            }
            Situation::Unreachable => (
                "This call needs approval, but the Byleave server cannot be reached, so it did not run".into(),
                format!("Try again later, or tell the developer, who can run `byleave status`. {NO_WORKAROUND}"),
            ),
        };
        let mut lines = vec![match self.rule() {
            Some(rule) => format!("{opening} (rule `{rule}`). {}", self.reason).trim_end().into(),
            None => format!("{opening}."),
        }];
        let part = self.winning().filter(|_| self.decision.stops()).and_then(|winner| self.parts.get(winner.part));
        lines.extend(part.and_then(|part| name_of(part, masker)).map(|name| format!("It applies to: {name}")));
        lines.extend(self.instead.iter().map(|instead| format!("Instead: {instead}")));
        lines.push(next);
        lines.join("\n")
    }

    /// The decision, then each part with its effects and the rules that matched it. For the developer's terminal.
    pub fn explain(&self, masker: &Masker) -> String {
        let mut text = self.decision.name().to_owned();
        let mut add = |line: std::fmt::Arguments| text.write_fmt(line).unwrap_or_default();
        if let Some(rule) = self.rule() {
            add(format_args!(" by rule `{rule}`"));
        }
        let shadow = self.shadow.map(|decision| format!("Rules in shadow mode would {} it.", decision.name()));
        let instead = self.instead.as_ref().map(|instead| format!("Instead: {instead}"));
        let rewritten = self.rewritten_text(masker).map(|command| format!("Runs as: {command}"));
        let reason = Some(self.reason.clone()).filter(|reason| !reason.is_empty());
        for line in [reason, instead, rewritten, shadow].into_iter().flatten() {
            add(format_args!("\n{}", visible::text(&line)));
        }
        add(format_args!("\n"));
        let mut matches = vec![Vec::new(); self.parts.len()];
        for (at, found) in self.matches.iter().enumerate() {
            matches.get_mut(found.part).into_iter().for_each(|list| list.push((found, Some(at) == self.winner)));
        }
        for (at, (part, matches)) in self.parts.iter().zip(matches).enumerate() {
            add(format_args!("\npart {}: {}\n", at + 1, name_of(part, masker).unwrap_or_else(|| "the call".into())));
            for effect in &part.effects {
                let target = shown(&effect.target, 200, masker);
                add(format_args!("  effect  {} {target} ({})\n", effect.kind.name(), reach_name(effect.reach)));
            }
            for (found, won) in matches {
                add(format_args!("  rule    {}: {}{}\n", found.rule, found.decision.name(), remark(found, won)));
            }
        }
        text
    }

    fn rewritten_text(&self, masker: &Masker) -> Option<String> {
        match self.rewritten.as_ref()? {
            Action::Shell { command, .. } => Some(shown(command, 2000, masker)),
            _ => None,
        }
    }
}

fn remark(found: &Match, won: bool) -> &'static str {
    match found.standing {
        _ if won => " (decides)",
        Standing::InForce => "",
        Standing::Overridden => " (overridden)",
        Standing::Shadow => " (in shadow mode)",
        Standing::UnderLimit => " (once its rate limit is used up)",
    }
}

/// A part by its program and first words. Later words may be secrets that a variable carried away from their label.
fn name_of(part: &Part, masker: &Masker) -> Option<String> {
    let is_written = |at: &usize| part.programs.contains(at) || part.word_spans.get(*at).is_some_and(Option::is_some);
    let words = (0..part.argv.len().min(32)).map(|at| if is_written(&at) { part.argv[at].clone() } else { "…".into() });
    let mut words: Vec<String> = words.collect();
    words.dedup_by(|a, b| a == "…" && b == "…");
    crate::record::mask_words(&mut words, masker);
    let name = if words.is_empty() { part.effects.first()?.target.clone() } else { words.join(" ") };
    let place = part.script.iter().map(|script| format!(" (in {script})"));
    Some(shown(&std::iter::once(name).chain(place).collect::<String>(), 300, masker)).filter(|name| !name.is_empty())
}

fn shown(text: &str, limit: usize, masker: &Masker) -> String {
    let masked = masker.mask(&text[..text.floor_char_boundary(4 * limit + 8192)]);
    visible::line(&visible::shortened(&masked, limit)).into_owned()
}
