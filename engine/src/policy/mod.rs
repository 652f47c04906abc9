//! The policy language: rules, the built-in guards, and how they decide a call.

mod codex_rules;
mod conditions;
mod document;
mod examples;
mod glob;
mod guards;
mod index;
mod judge;
mod pattern;
mod prefix;
mod reader;
mod rule;
mod terms;
#[cfg(test)]
mod tests;

pub use codex_rules::import_codex_rules;
pub(crate) use conditions::reach_name;
pub use document::{MAX_POLICY_BYTES, Offline, Redaction};
pub use examples::example_call;
pub use guards::{Guard, GuardSetting, guards};
pub use reader::PolicyError;
pub use rule::{Channel, Limit, Rule};
pub use terms::{Approver, Escalation, Terms};

use crate::secrets::Masker;
use crate::{Call, Caller, Decision, Facts, Machine, Stage, Standing, Verdict};

/// A policy document, ready to decide. It holds only what differs from the default; the guards are shared.
#[derive(Clone, Debug)]
pub struct Policy {
    offline: Offline,
    shadow: bool,
    wait_ms: u64,
    terms: terms::Written,
    context: Option<String>,
    tells_repository: bool,
    redaction: Redaction,
    /// Stands for the `default` key.
    fallback: Rule,
    changed_guards: Vec<Rule>,
    rules: Vec<Rule>,
    index: index::Index,
}

impl Policy {
    /// Reads a policy without running its examples.
    pub fn parse(text: &str) -> Result<Policy, Vec<PolicyError>> {
        reader::read(text, document::policy)
    }

    /// Reads a policy and runs its `match` and `not_match` examples, as publishing does.
    pub fn check(text: &str) -> Result<Policy, Vec<PolicyError>> {
        reader::read(text, |top| {
            let policy = document::policy(top);
            if top.is_sound() {
                examples::run(&policy.rules, top);
            }
            policy
        })
    }

    pub fn decide(&self, call: &Call, facts: &dyn Facts, caller: &Caller, now_ms: i64) -> Verdict {
        self.decide_over(call, facts, caller, now_ms, &[])
    }

    /// Decides for a member who has used up the rate limits of the rules named in `used_up`.
    pub fn decide_over(
        &self,
        call: &Call,
        facts: &dyn Facts,
        caller: &Caller,
        now_ms: i64,
        used_up: &[&str],
    ) -> Verdict {
        judge::decide(self, &conditions::Scene::new(call, facts.machine(), caller, now_ms), facts, used_up)
    }

    pub fn offline(&self) -> Offline {
        self.offline
    }

    /// How long a held call waits in place.
    pub fn wait_ms(&self) -> u64 {
        self.wait_ms
    }

    /// Whether only locked rules are enforced.
    pub fn shadow(&self) -> bool {
        self.shadow
    }

    pub fn default_decision(&self) -> Decision {
        self.fallback.decision
    }

    pub fn redaction(&self) -> &Redaction {
        &self.redaction
    }

    pub fn masker(&self) -> &Masker {
        &self.redaction.masker
    }

    /// The organization's own rules, in the document's order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Any rule that a verdict can name. A guard comes as this policy has changed it.
    pub fn rule(&self, id: &str) -> Option<&Rule> {
        let written = self.index.position(id).and_then(|position| self.rules.get(position));
        written.or_else(|| self.built_in(id))
    }

    fn built_in(&self, id: &str) -> Option<&Rule> {
        let mut rules = self.changed_guards.iter().chain([&self.fallback, &rule::MIXED_APPROVERS]);
        let too_complex = || (id == rule::TOO_COMPLEX[0].id).then(|| self.too_complex());
        rules.find(|rule| rule.id == id).or_else(too_complex).or_else(|| guards::named(id))
    }

    fn too_complex(&self) -> &Rule {
        let denies = |rule: &Rule| rule.decision == Decision::Deny && !rule.shadow && (rule.locked || !self.shadow);
        &rule::TOO_COMPLEX[usize::from(self.rules.iter().any(denies))]
    }

    /// Who must approve a held call: the winner's approvers, on the strictest terms of all the rules that hold it.
    pub fn terms(&self, verdict: &Verdict) -> Terms {
        let winner = verdict.rule().and_then(|id| self.rule(id)).unwrap_or(&self.fallback);
        self.holding(verdict).map(|rule| self.terms_of(rule)).fold(self.terms_of(winner), Terms::tightened)
    }

    pub fn terms_of(&self, rule: &Rule) -> Terms {
        rule.terms.over(&self.terms)
    }

    /// Whether a rule written for permission requests holds the call, so that a yes also answers the agent's question.
    pub fn grants(&self, verdict: &Verdict) -> bool {
        verdict.decision == Decision::Hold && self.holding(verdict).any(|rule| rule.stage == Some(Stage::Permission))
    }

    /// Whether a matching rule asks for a notification. A call's second appearance raises no second one.
    pub fn notifies(&self, call: &Call, verdict: &Verdict, channel: Channel) -> bool {
        self.matching(verdict, Standing::InForce).any(|rule| rule.notify.contains(&channel) && rule.counts(call))
    }

    /// The rate limits that this call counts against, by rule.
    pub fn limits(&self, verdict: &Verdict) -> Vec<(&str, Limit)> {
        let rules = self.matching(verdict, Standing::UnderLimit);
        let mut limits: Vec<_> = rules.filter_map(|rule| Some((rule.id.as_str(), rule.limit?))).collect();
        limits.sort_unstable_by_key(|(id, _)| *id);
        limits.dedup();
        limits
    }

    /// What the model is told when a run starts.
    pub fn session_context(&self, machine: &Machine) -> Option<String> {
        let state = [("Project", &machine.project), ("Repository", &machine.repository), ("Branch", &machine.branch)];
        let state = state.into_iter().filter(|_| self.tells_repository);
        let state = state.filter_map(|(name, fact)| Some(format!("{name}: {}", crate::visible::line(fact.as_ref()?))));
        let lines: Vec<String> = self.context.iter().cloned().chain(state).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn matching(&self, verdict: &Verdict, standing: Standing) -> impl Iterator<Item = &Rule> {
        verdict.matches.iter().filter(move |it| it.standing == standing).filter_map(|it| self.rule(&it.rule))
    }

    fn holding(&self, verdict: &Verdict) -> impl Iterator<Item = &Rule> {
        self.matching(verdict, Standing::InForce).filter(|rule| rule.decision == Decision::Hold)
    }
}
