use super::*;

#[test]
fn rules_keep_their_alternatives_reasons_and_examples() {
    let rules = "\u{FEFF}# Ours\r\nprefix_rule(\r\n  pattern = ['gh', \"pr\", ['merge', 'close']],  # why\r\n  \
        decision = 'prompt', justification = '''Ask \"first\".''',\r\n  match = ['gh pr merge 7', ['gh', 'pr', 'close', 'a b']],\r\n  \
        not_match = ['gh pr view', 'env gh pr merge'],\r\n)\r\nprefix_rule(['ls'])\r\nprefix_rule(['ls'], 'forbidden')";
    let existing = "[[rule]]\nid = 'codex-ls'\ndecision = 'allow'\nprefix = 'pwd'\n";
    let imported = import_codex_rules(rules, existing).unwrap();
    assert!(imported.contains("# Unlike Codex, Byleave also finds this prefix in: env gh pr merge"), "{imported}");
    let policy = Policy::check(&format!("{existing}{imported}")).unwrap();
    let merge = &policy.rules()[1];
    assert_eq!((merge.reason.as_str(), merge.setting()), ("Ask \"first\".", GuardSetting::Confirm));
    assert_eq!(merge.stops, ["gh pr merge 7", "gh pr close 'a b'"]);
    assert_outcomes(&policy, &[("gh pr close 7", "hold codex-gh-pr-merge-close"), ("ls", "deny codex-ls-3")]);
}

#[test]
fn other_starlark_is_refused_with_its_line() {
    for (text, expected) in [
        ("for x in y:", "only calls of `prefix_rule`"),
        ("names = ['a']", "only calls of `prefix_rule`"),
        ("prefix_rule(pattern = names)", "only calls of `prefix_rule`"),
        ("prefix_rule([f'{a}'])", "only calls of `prefix_rule`"),
        ("prefix_rule(['a'] + ['b'])", "expressions cannot be imported"),
        ("prefix_rule([[[['a']]]])", "only calls of `prefix_rule`"),
        ("prefix_rule(patern = ['a'])", "did you mean `pattern`?"),
        ("prefix_rule(['a'], 'forbid')", "did you mean `forbidden`?"),
        ("prefix_rule(['a'], match = ['b'])", "does not match"),
        ("prefix_rule([])", "needs 1 to 32 words"),
        ("prefix_rule(['a", "never ends"),
        ("network_rule(host = 'a')", "write a rule with `host`"),
    ] {
        let errors = import_codex_rules(&format!("prefix_rule(['ls'])\n{text}"), "").unwrap_err();
        assert!(errors[0].line == 2 && errors[0].message.contains(expected), "{text}: {errors:?}");
    }
}
