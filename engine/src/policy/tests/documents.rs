use super::*;

const RULE: &str = "[[rule]]\nid = 'r'\ndecision = 'deny'\n";

fn errors(text: &str) -> Vec<String> {
    Policy::check(text).unwrap_err().iter().map(ToString::to_string).collect()
}

#[test]
fn an_empty_document_is_the_default_policy() {
    let policy = Policy::check("").unwrap();
    assert_eq!((policy.offline(), policy.wait_ms(), policy.shadow()), (Offline::Policy, 25_000, false));
    assert!(policy.redaction().output && !policy.redaction().refuse_prompts);
    assert_outcomes(&policy, &[("git status", "allow"), ("rm -rf ~", "deny fs-wipe-machine")]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = format!("offline = 'Deny'\n[approvals]\nwait = '1m 30s'\n{RULE}prefix = 'ls'\nreason = '''\na\nb'''\n");
    let saved = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let policy = Policy::check(&saved(&clean)).unwrap();
    assert_eq!(
        (policy.offline(), policy.wait_ms(), policy.rules()[0].reason.as_str()),
        (Offline::Deny, 90_000, "a\nb")
    );
    assert_eq!(errors(&saved("ofline = 1\nx = 2")), errors("ofline = 1\nx = 2"));
}

#[test]
fn a_fault_is_reported_with_its_place_and_what_was_meant() {
    for (text, expected) in [
        ("ofline = 'deny'", "line 1, column 1: unknown key `ofline`; did you mean `offline`?"),
        ("\n[[rules]]", "line 2, column 3: unknown key `rules`; did you mean `rule`?"),
        ("[rule]", "each rule starts with `[[rule]]`"),
        ("offline = “deny”", "curly quotes"),
        ("shadow = 'true'", "line 1, column 10: `shadow` is true or false"),
        ("[approvals]\nwait = '11m'", "line 2, column 8: `11m` is not a time from 0s to 10m"),
        ("[approvals]\noffline = 'deny'", "it goes at the top"),
        ("[guards]\ngit-force-push-man = 'deny'", "did you mean `git-force-push-main`?"),
        ("[redaction]\npatterns = 'a*'", "matches empty text"),
        ("[[rule]]\nid = 'r'\nprefix = 'ls'", "line 1, column 1: this rule has no `decision`"),
        ("[[rule]]\nid = 'secret-read'\ndecision = 'deny'\nci = true", "is a built-in rule"),
        ("[[rule]]\nid = 'r'\ndecision = 'rewrite'\nprefix = 'ls'\nreplace.a = 'b;c'", "may have only letters"),
        ("[[rule]]\nid = 'r'\ndecision = 'allow'\nci = true\noverrides = 'byleave-bypass'", "is locked"),
        ("[[rule]]\nid = 'r'\ndecision = 'allow'\nci = true\noverrides = 'secret-red'", "did you mean `secret-read`?"),
        ("[[rule]]\nid = 'r'\ndecision = 'hold'\nci = true\napprovers = 'developer'\nquorum = 2", "never be met"),
    ] {
        assert!(matches!(&errors(text)[..], [only] if only.contains(expected)), "{:?}", errors(text));
    }
    for (keys, expected) in [
        ("prefx = ['ls']", "line 4, column 1: unknown key `prefx`; did you mean `prefix`?"),
        ("", "would match every call"),
        ("effect = 'git.forcepush'", "did you mean `git.force_push`?"),
        ("tool = '('", "line 4, column 8: `(` is not a regular expression: unclosed group"),
        ("tool = '(a{100}){100}'", "is too large"),
        ("tool = \"\\d\"", "'single quotes'"),
        ("teams = []", "`teams` is empty"),
        ("prefix = ['git push']", "is several words"),
        ("path = '*.{pem,key}'", "write a list"),
        ("path = '*.[ch]'", "write a list"),
        ("host = 'https://example.com'", "is more than a host"),
        ("repositories = 'acme/shop'", "needs its host"),
        ("ci = true\nexpires = '01/02/2027'", "needs a date such as"),
        ("ci = true\nquorum = 2", "has no meaning with"),
        ("limit = '0/1h'", "is no limit"),
        (
            "prefix = 'ls'\nmatch = [\n'ls',\n'pwd']",
            "line 7, column 1: rule `r` does not match its `match` example `pwd`",
        ),
        ("prefix = 'ls'\nnot_match = 'sudo ls'", "rule `r` matches its `not_match` example"),
    ] {
        let errors = errors(&format!("{RULE}{keys}"));
        assert!(matches!(&errors[..], [only] if only.contains(expected)), "{errors:?}");
    }
}

#[test]
fn all_faults_come_at_once_and_only_checking_runs_examples() {
    assert_eq!(errors(&format!("offline = 'no'\n{RULE}ci = 1\n{RULE}ci = true")).len(), 3);
    assert!(Policy::parse(&format!("{RULE}prefix = 'ls'\nmatch = 'pwd'")).is_ok());
}

#[test]
fn a_document_past_a_limit_is_refused() {
    assert!(errors(&"#".repeat(MAX_POLICY_BYTES + 1))[0].contains("the limit is"));
    assert!(errors(&RULE.repeat(2001))[0].contains("may have 2000 rules"));
    let costly = format!("{RULE}prefix = 'ls'\nnot_match = [{}]", "'$(',".repeat(100));
    assert!(errors(&costly)[0].contains("take too long to run"));
    assert_eq!(errors(&format!("a = {}", "[".repeat(100_000))).len(), 1);
}

#[test]
fn redaction_is_read_without_the_rules() {
    let redaction =
        Redaction::read("[[rule]]\n[redaction]\noutput = false\nrefuse_prompts = true\npatterns = 'acme_.{4}'");
    assert!(!redaction.output && redaction.refuse_prompts);
    assert_eq!(redaction.masker.mask("an acme_1234 key"), "an [masked] key");
    assert!(Redaction::read("").output);
}
