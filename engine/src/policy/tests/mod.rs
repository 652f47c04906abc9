mod documents;
mod guards;
mod importing;
mod matching;
mod precedence;
mod scopes;

use super::*;
use crate::FactSheet;

/// A policy of rules written as inline tables, with `settings` before them.
fn policy(settings: &str, rules: &[&str]) -> Policy {
    let rules: Vec<_> = rules.iter().map(|rule| format!("{{ {rule} }}")).collect();
    Policy::check(&format!("rule = [{}]\n{settings}", rules.join(",\n"))).unwrap()
}

fn decide(policy: &Policy, example: &str) -> Verdict {
    policy.decide(&example_call(example), &FactSheet::example(), &Caller::default(), 0)
}

/// The decision and the winning rule, as in `deny no-merging`.
fn outcome(verdict: &Verdict) -> String {
    format!("{} {}", verdict.decision.name(), verdict.rule().unwrap_or_default()).trim().into()
}

#[track_caller]
fn assert_outcomes(policy: &Policy, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter(|(example, expected)| outcome(&decide(policy, example)) != *expected);
    let wrong = wrong.map(|(example, expected)| {
        format!("`{example}` should be `{expected}`: {}", decide(policy, example).explain(policy.masker()))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
