use super::*;
use crate::{Action, Question};

const LEASE: &str =
    "id = 'lease', decision = 'rewrite', prefix = 'git push', replace = { --force = '--force-with-lease' }";

fn rewritten(verdict: &Verdict) -> Option<&str> {
    match verdict.rewritten.as_ref()? {
        Action::Shell { command, .. } => Some(command),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_strictest_part_decides_and_every_match_is_listed() {
    let policy =
        policy("", &["id = 'ok', decision = 'allow', prefix = 'git'", "id = 'no', decision = 'deny', prefix = 'make'"]);
    assert_outcomes(&policy, &[("git status", "allow ok"), ("git reset --hard", "hold git-discard-work")]);
    let verdict = decide(&policy, "git reset --hard; make");
    assert_eq!(outcome(&verdict), "deny no");
    let listed: Vec<_> = verdict.matches.iter().map(|it| (it.rule.as_str(), it.part)).collect();
    assert_eq!(listed, [("ok", 0), ("git-discard-work", 0), ("no", 1)]);
}

#[test]
fn an_allow_lifts_only_the_rules_it_names_and_only_where_it_matched() {
    let policy = policy(
        "",
        &[
            "id = 'reset', decision = 'allow', prefix = 'git reset', overrides = 'git-discard-work'",
            "id = 'old', decision = 'allow', path = '~/old', overrides = 'fs-destroy-outside'",
            "id = 'env', decision = 'allow', path = '.env', overrides = 'secret-read'",
        ],
    );
    assert_outcomes(
        &policy,
        &[
            ("git reset --hard", "allow reset"),
            ("git reset --hard; git clean -fdx", "hold git-discard-work"),
            ("rm -rf ~/old/a", "allow old"),
            ("rm -rf ~/old ~/Documents", "hold fs-destroy-outside"),
            ("rm -rf ~/old ~", "deny fs-wipe-machine"),
            ("cat .env", "allow env"),
            ("cat .env ~/.ssh/id_rsa", "hold secret-read"),
        ],
    );
    assert_eq!(decide(&policy, "git reset --hard").matches[1].standing, Standing::Overridden);
}

#[test]
fn default_takes_what_no_rule_of_the_organization_decides() {
    let policy = policy(
        "default = 'deny'",
        &[
            "id = 'ls', decision = 'allow', prefix = [['ls', 'npm']]",
            "id = 'ask', decision = 'hold', prefix = 'make'",
            "id = 'trial', decision = 'allow', prefix = 'pwd', shadow = true",
        ],
    );
    assert_outcomes(
        &policy,
        &[
            ("ls", "allow ls"),
            ("make", "hold ask"),
            ("npm publish", "hold package-publish"),
            ("git reset --hard", "deny default"),
            ("pwd", "deny default"),
        ],
    );
}

#[test]
fn a_rewrite_changes_one_word_and_only_its_result_is_judged() {
    let policy = policy("", &[LEASE]);
    let verdict = decide(&policy, "echo --force && git  push '--force' origin topic # --force");
    assert_eq!(outcome(&verdict), "rewrite lease");
    assert_eq!(rewritten(&verdict), Some("echo --force && git  push --force-with-lease origin topic # --force"));
    let main = decide(&policy, "git push --force origin main");
    assert_eq!(outcome(&main), "hold git-force-push-main");
    assert_eq!(rewritten(&main), Some("git push --force-with-lease origin main"));
    assert_outcomes(&policy, &[("git push origin topic", "allow"), ("F=--force; git push $F o topic", "deny lease")]);

    let mut facts = FactSheet::example();
    facts.learn(Question::Text, "/home/dev/project/a.sh", "git push --force origin topic");
    let in_script = policy.decide(&example_call("sh a.sh"), &facts, &Caller::default(), 0);
    assert_eq!((outcome(&in_script).as_str(), rewritten(&in_script)), ("deny lease", None));
}

#[test]
fn a_deny_or_a_locked_rule_comes_before_a_rewrite() {
    for (setting, expected) in [("'deny'", "deny"), ("{ locked = true }", "hold")] {
        let policy = policy(&format!("guards.git-force-push-feature = {setting}"), &[LEASE]);
        let verdict = decide(&policy, "git push --force origin topic");
        assert_eq!((outcome(&verdict), rewritten(&verdict)), (format!("{expected} git-force-push-feature"), None));
    }
}

#[test]
fn shadow_mode_records_and_enforces_only_locked_rules() {
    let one = policy("", &["id = 'r', decision = 'deny', prefix = 'npm', shadow = true"]);
    let verdict = decide(&one, "npm publish");
    assert_eq!((verdict.decision, verdict.shadow), (Decision::Hold, Some(Decision::Deny)));

    let all = policy(
        "shadow = true",
        &["id = 'r', decision = 'allow', prefix = 'npm', overrides = 'package-publish'", LEASE],
    );
    let foreseen = |example| (outcome(&decide(&all, example)), decide(&all, example).shadow);
    assert_eq!(foreseen("git reset --hard"), ("allow".into(), Some(Decision::Hold)));
    assert_eq!(foreseen("npm publish"), ("allow r".into(), None));
    assert_eq!(foreseen("byleave uninstall"), ("deny byleave-bypass".into(), None));
    assert_eq!(foreseen("git push --force origin topic"), ("allow".into(), Some(Decision::Rewrite)));
    assert_eq!(foreseen("git push --force origin main"), ("allow".into(), Some(Decision::Hold)));
}

#[test]
fn a_hold_that_the_developer_may_confirm_carries_no_other() {
    let policy = policy(
        "approvals = { approvers = 'role:Admin', open_for = '2h' }",
        &["id = 'dba', decision = 'hold', prefix = 'psql', approvers = ['team:dba', 'Ana@Acme.example'], quorum = 2, \
           open_for = '1d', escalate_after = '10m', escalate_to = 'role:owner'"],
    );
    assert!(policy.terms(&decide(&policy, "git reset --hard")).developer_confirms());
    let both = decide(&policy, "git reset --hard; npm publish");
    assert_eq!(outcome(&both), "hold package-publish");
    assert_eq!(policy.terms(&both).approvers, [Approver::Role("admin".into())]);
    let expected = Terms {
        approvers: vec![Approver::Team("dba".into()), Approver::Member("ana@acme.example".into())],
        quorum: 2,
        sign_in: true,
        expiry_ms: 7_200_000,
        escalation: Some(Escalation { after_ms: 600_000, to: vec![Approver::Role("owner".into())] }),
    };
    assert_eq!(policy.terms(&decide(&policy, "git reset --hard; psql -c 'drop table t'")), expected);
}

#[test]
fn commands_for_different_approvers_must_be_separate_calls() {
    let policy = policy(
        "",
        &[
            "id = 'dba', decision = 'hold', prefix = 'flyway', approvers = 'team:dba'",
            "id = 'sec', decision = 'hold', prefix = 'vault', approvers = 'team:sec', locked = true",
        ],
    );
    assert_outcomes(
        &policy,
        &[
            ("flyway migrate && vault write x", "deny mixed-approvers"),
            ("flyway migrate && npm publish", "deny mixed-approvers"),
            ("flyway info && flyway migrate && git reset --hard", "hold dba"),
            ("npm publish && terraform destroy", "hold package-publish"),
        ],
    );
}

#[test]
fn a_limited_rule_applies_once_its_limit_is_used_up() {
    let policy = policy("", &["id = 'pushes', decision = 'deny', effect = 'git.push', limit = '10/h'"]);
    let call = example_call("git push origin a; git push origin b");
    let over = |call: &Call, used_up| policy.decide_over(call, &FactSheet::example(), &Caller::default(), 0, used_up);
    assert_eq!(outcome(&over(&call, &[])), "allow");
    assert_eq!(policy.limits(&over(&call, &[])), [("pushes", Limit { count: 10, window_ms: 3_600_000 })]);
    assert_eq!(outcome(&over(&call, &["pushes"])), "deny pushes");
    assert!(policy.limits(&over(&Call { stage: Stage::Permission, ..call }, &[])).is_empty());
}

#[test]
fn only_a_rule_for_permission_requests_grants_and_a_call_notifies_once() {
    let policy = policy(
        "",
        &[
            "id = 'ask', decision = 'hold', stage = 'permission', prefix = 'curl'",
            "id = 'tell', decision = 'allow', prefix = 'npm', notify = 'desktop'",
        ],
    );
    let at = |stage, example| {
        let call = Call { stage, ..example_call(example) };
        let verdict = policy.decide(&call, &FactSheet::example(), &Caller::default(), 0);
        (verdict.decision, policy.grants(&verdict), policy.notifies(&call, &verdict, Channel::Desktop))
    };
    assert_eq!(at(Stage::Tool, "curl example.com"), (Decision::Allow, false, false));
    assert_eq!(at(Stage::Permission, "curl example.com"), (Decision::Hold, true, false));
    assert_eq!(at(Stage::Tool, "npm publish"), (Decision::Hold, false, true));
    assert_eq!(at(Stage::Permission, "npm publish"), (Decision::Hold, false, false));
}
