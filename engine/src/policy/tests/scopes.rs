use super::*;
use crate::Agent;

fn in_repository(repository: Option<&str>, branch: Option<&str>) -> FactSheet {
    let mut facts = FactSheet::example();
    facts.machine.repository = repository.map(Into::into);
    facts.machine.branch = branch.map(Into::into);
    facts
}

#[test]
fn a_reset_is_allowed_in_one_repository_for_a_week() {
    let policy = policy(
        "",
        &["id = 'week', decision = 'allow', effect = 'git.discard', overrides = 'git-discard-work', \
           repositories = 'git@github.com:Acme/shop.git', expires = 2027-01-08"],
    );
    let decision = |command, repository, time: &str| {
        let now = time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
        policy.decide(&example_call(command), &in_repository(repository, None), &Caller::default(), now).decision
    };
    let (shop, in_time) = (Some("github.com/acme/shop"), "2027-01-08T23:59:59Z");
    assert_eq!(decision("git reset --hard", shop, in_time), Decision::Allow);
    assert_eq!(decision("git reset --hard", shop, "2027-01-09T00:00:00Z"), Decision::Hold);
    assert_eq!(decision("git reset --hard", Some("github.com/acme/shop-api"), in_time), Decision::Hold);
    assert_eq!(decision("git reset --hard", None, in_time), Decision::Hold);
    assert_eq!(decision("git -C ../other reset --hard", shop, in_time), Decision::Hold);
    assert_eq!(decision("cd ../other && git reset --hard", shop, in_time), Decision::Hold);
}

#[test]
fn leaving_the_project_or_its_branch_makes_the_scope_unknown() {
    let policy = policy(
        "",
        &[
            "id = 'main', decision = 'deny', prefix = 'git commit', branches = 'main'",
            "id = 'shop', decision = 'deny', prefix = 'make', repositories = 'github.com/acme/shop'",
            "id = 'lab', decision = 'allow', prefix = 'terraform', overrides = 'infra-destroy', repositories = '*/lab'",
        ],
    );
    let facts = in_repository(Some("github.com/acme/lab"), Some("topic"));
    for (command, expected) in [
        ("cd src && git commit && make", "allow"),
        ("git switch -c other && git commit", "allow"),
        ("git checkout main && git commit", "deny main"),
        ("git -C ../shop commit", "deny main"),
        ("cd ../shop && make", "deny shop"),
        ("cd infra && terraform destroy", "allow lab"),
        ("cd ../shop && terraform destroy", "hold infra-destroy"),
    ] {
        assert_eq!(
            outcome(&policy.decide(&example_call(command), &facts, &Caller::default(), 0)),
            expected,
            "{command}"
        );
    }
}

#[test]
fn a_subagent_may_not_push_and_the_main_agent_may() {
    let policy = policy("", &["id = 'r', decision = 'deny', prefix = 'git push', subagent = true"]);
    let call = Call { subagent: Some("agent-2".into()), ..example_call("git push origin topic") };
    assert_eq!(outcome(&policy.decide(&call, &FactSheet::example(), &Caller::default(), 0)), "deny r");
    assert_outcomes(&policy, &[("git push origin topic", "allow")]);
}

#[test]
fn each_scope_narrows_a_rule() {
    let caller = Caller { member: "ana@acme.example".into(), teams: vec!["Équipe".into()], ci: true };
    let call = Call { agent: Agent::Claude, ..example_call("make") };
    let facts = in_repository(Some("github.com/acme/shop"), Some("release/1.2"));
    for (key, inside, outside) in [
        ("members", "'Ana@acme.example'", "'bo@acme.example'"),
        ("members", "'*@acme.example'", "'*@other.example'"),
        ("teams", "['web', 'équipe']", "'web'"),
        ("repositories", "'https://github.com/acme/*'", "'github.com/other/*'"),
        ("branches", "'release/*'", "'main'"),
        ("agents", "'claude'", "['codex', 'gemini']"),
        ("ci", "true", "false"),
        ("subagent", "false", "true"),
    ] {
        for (value, expected) in [(inside, "deny r"), (outside, "allow")] {
            let policy = policy("", &[&format!("id = 'r', decision = 'deny', {key} = {value}")]);
            assert_eq!(outcome(&policy.decide(&call, &facts, &caller, 0)), expected, "{key} = {value}");
        }
    }
}

#[test]
fn an_unknown_branch_stops_and_says_why() {
    let verdict =
        decide(&policy("", &["id = 'r', decision = 'deny', prefix = 'git commit', branches = 'main'"]), "git commit");
    assert_eq!(outcome(&verdict), "deny r");
    assert!(verdict.reason.contains("could not work out"), "{}", verdict.reason);
}

#[test]
fn a_run_starts_with_the_organizations_text_and_the_repositorys_state() {
    let machine = in_repository(None, Some("topic")).machine;
    assert_eq!(Policy::default().session_context(&machine), None);
    let policy = policy("[session]\ncontext = 'Be brief.'\nrepository = true", &[]);
    assert_eq!(policy.session_context(&machine).unwrap(), "Be brief.\nProject: /home/dev/project\nBranch: topic");
}
