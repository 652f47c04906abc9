//! The precedence rule. Each part is judged alone, and the call gets the strictest result.

use std::cmp::Reverse;
use std::ops::Range;

use super::conditions::{Fit, Scene, Truth};
use super::{Approver, Policy, Rule, guards, prefix, rule};
use crate::secrets::splice;
use crate::{Action, Call, Decision, Facts, Match, Part, Stage, Standing, Verdict};

const UNSURE: &str = "Byleave could not work out all that this rule asks about (a variable, a wildcard, the branch or \
                      the repository), so the rule applies.";

/// A rule that matched a part.
struct Hit<'p> {
    rule: &'p Rule,
    part: usize,
    fit: Fit,
    /// The organization wrote it.
    is_own: bool,
    standing: Standing,
    /// It would be in force if nothing were in shadow.
    is_foreseen: bool,
}

pub(super) fn decide(policy: &Policy, scene: &Scene, facts: &dyn Facts, used_up: &[&str]) -> Verdict {
    let mut judge = Judge { policy, scene, used_up, known: vec![None; policy.rules.len()] };
    let parts = parts_of(scene.call, facts);
    let mut hits = judge.hits(&parts);
    match judge.rewrite(&parts, &hits, |hit| hit.is_in_force()) {
        Some(Ok(action)) => {
            let (parts, later) = judge.rewritten(&action, facts);
            hits.retain(Hit::rewrites);
            hits.iter_mut().for_each(|hit| hit.part = hit.part.min(parts.len() - 1));
            hits.extend(later);
            judge.verdict(hits, parts, Some(action))
        }
        Some(Err(stuck)) => judge.refuse_rewrite(hits, parts, stuck),
        None => {
            hits.iter_mut().filter(|hit| hit.rewrites()).for_each(Hit::set_aside);
            let foreseen = judge.rewrite(&parts, &hits, |hit| hit.is_foreseen).map(|result| match result {
                Ok(action) => foreseen(&judge.rewritten(&action, facts).1).max(Decision::Rewrite),
                Err(_) => Decision::Deny,
            });
            let verdict = judge.verdict(hits, parts, None);
            Verdict { shadow: foreseen.or(verdict.shadow).filter(|shadow| *shadow > verdict.decision), ..verdict }
        }
    }
}

fn foreseen(hits: &[Hit]) -> Decision {
    hits.iter().filter(|hit| hit.is_foreseen).map(|hit| hit.rule.decision).max().unwrap_or(Decision::Allow)
}

/// A call in which nothing is recognised is still one part, for rules about tools and for `default`.
pub(super) fn parts_of(call: &Call, facts: &dyn Facts) -> Vec<Part> {
    let mut parts = crate::lower::parts(call, facts);
    if parts.is_empty() {
        parts.push(Part::default());
    }
    parts
}

struct Judge<'p, 's> {
    policy: &'p Policy,
    scene: &'s Scene<'s>,
    used_up: &'s [&'s str],
    /// For each of the organization's rules, how the conditions on the whole call came out.
    known: Vec<Option<Truth>>,
}

impl<'p> Judge<'p, '_> {
    fn hits(&mut self, parts: &[Part]) -> Vec<Hit<'p>> {
        let (mut hits, mut switches) = (Vec::new(), Vec::new());
        for (at, part) in parts.iter().enumerate() {
            let first = hits.len();
            self.own_hits(at, part, &switches, &mut hits);
            switches.extend(part.circumstances.switches_to.as_deref());
            for guard in guards::about(&part.effects) {
                let guard = self.policy.changed_guards.iter().find(|it| it.id == guard.id).unwrap_or(guard);
                hits.extend(guard.subject.test_part(self.scene, part).map(|fit| self.hit(guard, at, fit, false)));
            }
            if self.policy.fallback.decision.stops() {
                hits.push(self.hit(&self.policy.fallback, at, Fit::ENTIRE, false));
            }
            self.lift(&mut hits, first, part);
        }
        if self.scene.is_spent() {
            hits.push(self.hit(self.policy.too_complex(), 0, Fit::ENTIRE, false));
        }
        if let Some(part) = self.part_for_other_approvers(&hits) {
            hits.push(self.hit(&rule::MIXED_APPROVERS, part, Fit::ENTIRE, false));
        }
        hits
    }

    /// A held part whose approvers are not those of an earlier one. What the developer may confirm, anyone may.
    fn part_for_other_approvers(&self, hits: &[Hit]) -> Option<usize> {
        let mut held = hits.chunk_by(|a, b| a.part == b.part).filter_map(|hits| {
            let holds = hits.iter().filter(|hit| hit.is_in_force() && hit.rule.decision == Decision::Hold);
            let strictest = holds.rev().max_by_key(|hit| self.demands(hit.rule))?;
            let terms = self.policy.terms_of(strictest.rule);
            (!terms.developer_confirms()).then_some((strictest.part, terms.approvers))
        });
        let (first_part, first) = held.next()?;
        let within = |some: &[Approver], all: &[Approver]| some.iter().all(|approver| all.contains(approver));
        let differs = |others: &[Approver]| !within(others, &first) || !within(&first, others);
        held.find(|(part, approvers)| *part != first_part && differs(approvers)).map(|(part, _)| part)
    }

    /// Greater for a hold that asks more, which then names the approvers.
    fn demands(&self, rule: &Rule) -> (bool, bool, bool, u32, bool) {
        let terms = self.policy.terms_of(rule);
        let is_named = !rule.terms.approvers.is_empty();
        (!terms.developer_confirms(), is_named, rule.locked, terms.quorum, terms.sign_in)
    }

    fn own_hits(&mut self, at: usize, part: &Part, switches: &[&str], hits: &mut Vec<Hit<'p>>) {
        if self.policy.rules.is_empty() || self.scene.is_spent() {
            return;
        }
        let scene = self.scene;
        for position in self.policy.index.candidates(scene, part).into_iter().map(usize::from) {
            let rule = &self.policy.rules[position];
            let whole = *self.known[position].get_or_insert_with(|| test_call(rule, scene));
            if !scene.afford(4) || whole == Truth::No || !scene.afford(rule.subject.cost(part)) {
                continue;
            }
            let Some(mut fit) = rule.subject.test_part(scene, part) else { continue };
            fit.truth = fit.truth.min(whole).min(rule.scope.test_place(scene, part, switches));
            // Each match is kept and recorded, which costs far more than finding it.
            if rule.is_matched(fit.truth) && scene.afford(400) {
                hits.push(self.hit(rule, at, fit, true));
            }
        }
    }

    fn hit(&self, rule: &'p Rule, part: usize, fit: Fit, is_own: bool) -> Hit<'p> {
        let standing = if rule.limit.is_some() && !self.used_up.contains(&rule.id.as_str()) {
            Standing::UnderLimit
        } else if rule.shadow || self.policy.shadow && !rule.locked && rule.decision != Decision::Allow {
            Standing::Shadow
        } else {
            Standing::InForce
        };
        Hit { rule, part, fit, is_own, standing, is_foreseen: standing != Standing::UnderLimit }
    }

    /// Applies the allow rules among the hits on one part, which start at `first`.
    fn lift(&self, hits: &mut Vec<Hit<'p>>, first: usize, part: &Part) {
        for at in first..hits.len() {
            let (hit, others) = (&hits[at], &hits[first..]);
            if hit.rule.locked || hit.rule.decision == Decision::Allow || !self.scene.afford(others.len() * 8) {
                continue;
            }
            let is_default = hit.is_default(self.policy);
            let is_lifted = |counts: fn(&Hit) -> bool| {
                let others = others.iter().filter(|other| other.is_own && counts(other) && other.vouches_for(part));
                if is_default { is_decided(part, others) } else { is_overridden(hit, part, others) }
            };
            let (now, foreseen) = (is_lifted(|other| other.is_in_force()), is_lifted(|other| other.is_foreseen));
            hits[at].is_foreseen &= !foreseen;
            if now {
                hits[at].set_aside();
            }
        }
        hits.pop_if(|last| last.is_default(self.policy) && last.standing == Standing::Overridden);
    }

    fn verdict(&self, hits: Vec<Hit>, parts: Vec<Part>, rewritten: Option<Action>) -> Verdict {
        let rank = |&(at, hit): &(usize, &Hit)| {
            let terms = (hit.rule.decision == Decision::Hold).then(|| self.demands(hit.rule));
            (hit.rule.decision, terms, hit.fit.truth > Truth::Unknown, !hit.is_default(self.policy), Reverse(at))
        };
        let winner = hits.iter().enumerate().filter(|(_, hit)| hit.is_in_force()).max_by_key(rank);
        let decision = winner.map_or(Decision::Allow, |(_, hit)| hit.rule.decision);
        let reason = winner.map_or_else(String::new, |(_, hit)| match hit.fit.truth {
            Truth::Unknown => format!("{} {UNSURE}", hit.rule.reason).trim().into(),
            _ => hit.rule.reason.clone(),
        });
        Verdict {
            decision,
            winner: winner.map(|(at, _)| at),
            reason,
            instead: winner.and_then(|(_, hit)| hit.rule.instead.clone()),
            matches: hits.iter().map(Hit::to_match).collect(),
            parts,
            rewritten,
            shadow: Some(foreseen(&hits)).filter(|shadow| *shadow > decision),
        }
    }

    /// The command with its words swapped, or which hit has a word that is not written in the command itself.
    /// `None` if no rewrite `counts`, or if a deny or a locked rule comes first.
    fn rewrite(&self, parts: &[Part], hits: &[Hit], counts: impl Fn(&Hit) -> bool) -> Option<Result<Action, usize>> {
        let Action::Shell { command, dialect } = &self.scene.call.action else { return None };
        let is_final = |rule: &Rule| rule.decision == Decision::Deny || rule.decision == Decision::Hold && rule.locked;
        if hits.iter().any(|hit| counts(hit) && is_final(hit.rule) && !hit.is_default(self.policy)) {
            return None;
        }
        let mut edits: Vec<(Range<usize>, &str)> = Vec::new();
        for (at, hit) in hits.iter().enumerate().filter(|(_, hit)| counts(hit)) {
            let part = &parts[hit.part];
            for (position, word) in part.argv.iter().enumerate().skip(hit.fit.program + 1) {
                let Some((_, new)) = hit.rule.subject.replace.iter().find(|(old, _)| old == word) else { continue };
                match part.word_spans.get(position).copied().flatten().map(|span| span.start..span.end) {
                    Some(range) if command.get(range.clone()).is_some() => edits.push((range, new)),
                    _ => return Some(Err(at)),
                }
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        edits.dedup_by(|(next, _), (kept, _)| next.start < kept.end);
        (!edits.is_empty()).then(|| Ok(Action::Shell { command: splice(command, edits).into(), dialect: *dialect }))
    }

    /// A rewrite's result is judged, and not rewritten again.
    fn rewritten(&mut self, action: &Action, facts: &dyn Facts) -> (Vec<Part>, Vec<Hit<'p>>) {
        let parts = parts_of(&Call { action: action.clone(), ..self.scene.call.clone() }, facts);
        let mut hits = self.hits(&parts);
        hits.retain(|hit| hit.rule.decision != Decision::Rewrite);
        (parts, hits)
    }

    /// The word must not run, and it is in a script or a variable, where it cannot be changed.
    fn refuse_rewrite(&self, hits: Vec<Hit>, parts: Vec<Part>, stuck: usize) -> Verdict {
        let rule = hits[stuck].rule;
        let swaps: Vec<_> =
            rule.subject.replace.iter().map(|(old, new)| format!("`{new}` in place of `{old}`")).collect();
        let mut verdict = self.verdict(hits, parts, None);
        verdict.matches[stuck].decision = Decision::Deny;
        Verdict {
            decision: Decision::Deny,
            winner: Some(stuck),
            reason: rule.reason.clone(),
            instead: Some(format!("Write {}; Byleave cannot change it where it stands.", swaps.join(", "))),
            shadow: None,
            ..verdict
        }
    }
}

fn test_call(rule: &Rule, scene: &Scene) -> Truth {
    let call = scene.call;
    let applies = rule.stage.is_none_or(|stage| stage == call.stage)
        && rule.expires_ms.is_none_or(|expiry| scene.now_ms < expiry)
        && (rule.limit.is_none() || rule.counts(call))
        && (rule.decision != Decision::Rewrite
            || call.stage == Stage::Tool && matches!(call.action, Action::Shell { .. }));
    match if applies { rule.scope.test(scene) } else { Truth::No } {
        Truth::No => Truth::No,
        scope => scope.min(rule.subject.test_tool(scene)),
    }
}

/// An exception for one path or host does not carry the part's other paths and hosts with it.
fn is_overridden<'a, 'p: 'a>(hit: &Hit, part: &Part, others: impl Iterator<Item = &'a Hit<'p>>) -> bool {
    let allows: Vec<&Hit> = others.filter(|other| other.rule.overrides.contains(&hit.rule.id)).collect();
    if hit.fit.effects.is_empty() {
        return allows.iter().any(|allow| allow.fit.is_whole);
    }
    hit.fit.effects.iter().all(|(effect, _)| allows.iter().any(|allow| allow.covers(part, *effect)))
}

/// Whether the organization's own rules allow or hold all that the part does, which leaves nothing to `default`.
fn is_decided<'a, 'p: 'a>(part: &Part, others: impl Iterator<Item = &'a Hit<'p>>) -> bool {
    let decides = |hit: &&Hit| {
        matches!(hit.rule.decision, Decision::Allow | Decision::Hold)
            && hit.rule.limit.is_none()
            && hit.fit.truth == Truth::Yes
    };
    let deciding: Vec<&Hit> = others.filter(decides).collect();
    let is_covered = |effect| deciding.iter().any(|hit| hit.covers(part, effect));
    let is_entire = |hit: &&Hit| hit.fit.is_whole && (hit.rule.subject.names_action() || hit.fit.effects.is_empty());
    deciding.iter().any(is_entire) && part.circumstances.redirections.iter().copied().all(is_covered)
        || !deciding.is_empty() && (0..part.effects.len()).all(is_covered)
}

impl Hit<'_> {
    fn is_in_force(&self) -> bool {
        self.standing == Standing::InForce
    }

    fn is_default(&self, policy: &Policy) -> bool {
        std::ptr::eq(self.rule, &policy.fallback)
    }

    fn allows_words(&self) -> bool {
        self.rule.decision == Decision::Allow && !self.rule.subject.prefix.is_empty()
    }

    /// To allow a command is not to allow it as root, or with other code loaded into it.
    fn vouches_for(&self, part: &Part) -> bool {
        !self.allows_words() || !prefix::is_empowered(part, self.fit.program)
    }

    /// To allow a command is not to allow writing its output anywhere.
    fn covers(&self, part: &Part, effect: usize) -> bool {
        if self.fit.effects.is_empty() {
            return !self.allows_words() || part.circumstances.redirections.binary_search(&effect).is_err();
        }
        self.fit.effects.binary_search(&(effect, Truth::Yes)).is_ok()
    }

    fn rewrites(&self) -> bool {
        self.is_in_force() && self.rule.decision == Decision::Rewrite
    }

    fn set_aside(&mut self) {
        self.standing = Standing::Overridden;
        self.is_foreseen = false;
    }

    fn to_match(&self) -> Match {
        Match { rule: self.rule.id.clone(), decision: self.rule.decision, part: self.part, standing: self.standing }
    }
}
