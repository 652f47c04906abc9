//! What every target does with a call: all that the server would, with the checks that must hold for any input.

use std::sync::LazyLock;

use byleave_engine::policy::Policy;
use byleave_engine::{Action, Call, Caller, Dialect, FactSheet, Record, Situation};

/// Has a rule of each kind, so that matching is fuzzed along with parsing.
static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let rules = r#"rule = [
        { id = "a", decision = "rewrite", prefix = "git push", replace = { --force = "--force-with-lease" } },
        { id = "b", decision = "hold", prefix = ["kubectl", ["apply", "delete"], "-f"] },
        { id = "c", decision = "deny", effect = "fs.change", path = ["generated/", "src/**/*.sql"] },
        { id = "d", decision = "allow", path = "~/old", overrides = "fs-destroy-outside" },
        { id = "e", decision = "hold", host = "*.example.org", shadow = true },
    ]"#;
    Policy::parse(rules).unwrap()
});

pub fn decide(action: Action) {
    decide_by(&POLICY, &Call::new("Bash", action, FactSheet::EXAMPLE_PROJECT));
}

pub fn decide_command(command: &str, dialect: Dialect) {
    decide(Action::Shell { command: command.into(), dialect });
}

/// Gives `argument` to `program` as one word, so that it reaches that program's parser whole.
pub fn decide_argument(program: &str, argument: &str) {
    decide_command(&format!("{program} '{}'", argument.replace('\'', r"'\''")), Dialect::Bash);
}

pub fn decide_by(policy: &Policy, call: &Call) {
    let facts = FactSheet::example();
    let verdict = policy.decide(call, &facts, &Caller::default(), 0);
    assert_eq!(verdict.winning().is_some_and(|winner| winner.decision.stops()), verdict.decision.stops());
    assert!(verdict.matches.iter().all(|found| found.part < verdict.parts.len()));
    assert!(!verdict.message(Situation::Decided, policy.masker()).is_empty());

    let record = Record::new(call, &facts, &verdict, policy.masker());
    assert!(record.parts.iter().all(|part| record.text.get(part.span.start..part.span.end).is_some()));
    let mut uploaded: Record = serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap();
    uploaded.remask(policy.masker());
    assert!(!uploaded.headline().contains('\n'));
}
