use super::*;

/// Each example goes through the index, as a live call does.
#[track_caller]
fn assert_denies(conditions: &str, denied: &[&str], passed: &[&str]) {
    let policy = policy("", &[&format!("id = 'r', decision = 'deny', {conditions}")]);
    let cases = denied.iter().map(|it| (*it, "deny r")).chain(passed.iter().map(|it| (*it, "allow")));
    assert_outcomes(&policy, &cases.collect::<Vec<_>>());
}

#[track_caller]
fn assert_allows(conditions: &str, allowed: &[&str], refused: &[&str]) {
    let policy = policy("default = 'deny'", &[&format!("id = 'r', decision = 'allow', {conditions}")]);
    let cases = allowed.iter().map(|it| (*it, "allow r")).chain(refused.iter().map(|it| (*it, "deny default")));
    assert_outcomes(&policy, &cases.collect::<Vec<_>>());
}

#[test]
fn a_prefix_is_found_behind_wrappers_flags_and_folders() {
    assert_denies(
        "prefix = ['kubectl', ['apply', 'scale']]",
        &[
            "sudo kubectl -n shop scale deploy web",
            "A=1 env B=2 timeout 5 /opt/k/kubectl --context=prod apply -f x",
            "ls && bash -c 'kubectl \"ap\"ply'",
            "kubectl --never-heard-of x apply",
            "kubectl $VERB pods",
            "ssh web-1 kubectl apply",
        ],
        &["kubectl get pods", "kubectl -n apply get pods", "kubectl get apply", "echo kubectl apply", "kubectl get $X"],
    );
    assert_denies("prefix = 'helm repo add'", &["helm $ARGS", "helm repo $ARGS"], &["helm list $ARGS"]);
    assert_denies("prefix = 'git push'", &["git -C x push"], &["git commit -m push", "git --no-pager log push"]);
    assert_denies(
        "prefix = ['make', 'deploy']",
        &["make deploy", "make -j4 STAGE=prod deploy"],
        &["make test", "make"],
    );
}

#[test]
fn a_flag_in_a_prefix_counts_anywhere_and_in_any_bundle() {
    assert_denies("prefix = 'rm -rf'", &["rm -fr x", "rm -r -f x", "rm x -rfv"], &["rm -f x", "rm -- -rf"]);
    assert_denies("prefix = 'git commit --no-verify'", &["git commit -m x --no-verify"], &["git commit -m x"]);
}

#[test]
fn a_prefix_allows_only_what_it_surely_matches() {
    assert_allows(
        "prefix = ['git', ['status', 'log']]",
        &["git status", "/usr/bin/git log -3", "git -C x status", "git status | git log"],
        &["git -C status push", "git $VERB", "./bin/git status", "git status; make", "git log $(make)", "mcp__a__b"],
    );
    assert_allows("prefix = 'make -n'", &["make -n all"], &["make -f -n", "make all"]);
}

#[test]
fn an_allowed_command_carries_no_redirection_privilege_or_loaded_code() {
    assert_allows(
        "prefix = 'git status'",
        &["git status > /tmp/out 2> /dev/null", "LANG=C timeout 5 git status"],
        &[
            "git status > ~/.bashrc",
            "git status 2>> notes",
            "sudo git status",
            "LD_PRELOAD=x git status",
            "env PATH=. git status",
        ],
    );
    assert_allows("prefix = 'sudo git status'", &["sudo git status"], &["git status"]);
    let rules = ["id = 'r', decision = 'allow', prefix = 'git status'", "id = 'w', decision = 'allow', path = 'logs/'"];
    assert_outcomes(&policy("default = 'deny'", &rules), &[("git status > logs/a", "allow r")]);
}

#[test]
fn a_path_is_matched_once_resolved_whatever_the_tool() {
    assert_denies(
        "effect = 'fs.change', path = 'generated/'",
        &[
            "echo x > generated/x",
            "echo x > src/../generated/x",
            "cd generated && touch x",
            "sed -i s/a/b/ web/Generated/x.js",
            "rm -r generated",
            "rm gen*/x",
            "echo x > \"$OUT\"",
            "python3 -c \"open('generated/x', 'w')\"",
            "*** Begin Patch\n*** Add File: generated/x\n+x\n*** End Patch",
            "*** Begin Patch\n*** Update File: a\n*** Move to: generated/a\n@@\n-a\n+b\n*** End Patch",
        ],
        &["echo x > src/generated-helper.js", "cat generated/x", "echo x > generated/../x", "rm -r build", "rm *.log"],
    );
    assert_denies(
        "path = ['config/prod/**', '*.sqlite', '~/notes']",
        &["cat config/prod/a/b", "rm -r config", "touch data/app.sqlite", "cat ~/notes/a", "cat config/$STAGE/a"],
        &["cat web/config/prod/a", "cat config/dev/a", "cat notes/a", "cat *.md", "cat src/$NAME.rs"],
    );
}

#[test]
fn an_allowed_path_or_host_carries_no_other_with_it() {
    assert_allows(
        "path = 'docs/'",
        &["cp docs/a docs/b"],
        &["cp docs/a src/b", "cat /srv/docs/a", "cat docs/$NAME", "curl -o docs/a https://example.com"],
    );
    assert_allows(
        "prefix = 'curl', host = '*.example.com'",
        &["curl -o x https://api.example.com:8443/v1"],
        &["curl https://api.example.com https://example.org", "curl https://a.example.com.example.org", "curl $URL"],
    );
}

#[test]
fn hosts_effects_and_targets() {
    assert_denies(
        "host = ['example.org', '*.example.org']",
        &["curl https://EXAMPLE.org./x", "wget http://u@a.example.org:81", "curl \"$URL\""],
        &["curl https://notexample.org", "curl https://example.com/example.org", "echo example.org"],
    );
    assert_denies("effect = 'git.push', target = 'staging-*'", &["git push o staging-1"], &["git push o topic"]);
    assert_denies("effect = 'git.*', reach = 'shared'", &["git push o main", "git push o $B"], &["git push o topic"]);
}

#[test]
fn tools_servers_and_arguments() {
    assert_denies("tool = '^mcp__github__merge_'", &["mcp__github__merge_pr"], &["mcp__github__get_pr", "ls"]);
    assert_denies("tool = '^mcp__x__a|__(b|c)$'", &["mcp__x__a1", "mcp__y__c"], &["mcp__y__a", "mcp__y__c1"]);
    assert_denies("tool = 'erge_prs?'", &["mcp__github__merge_pr"], &["mcp__github__merge"]);
    assert_denies("mcp_server = 'pay-ments'", &["mcp__pay_ments__list"], &["mcp__pay__ments"]);
    assert_denies(
        "mcp_server = 'ci', arguments = { target.stage = '^prod', force = true }",
        &[r#"mcp__ci__run {"target": [{"stage": "dev"}, {"stage": "prod-1"}], "force": true}"#],
        &[r#"mcp__ci__run {"target": {"stage": "prod"}, "force": false}"#, r#"mcp__ci__run {"force": true}"#],
    );
    assert_allows(
        "arguments = { to = '@acme[.]example$' }",
        &[r#"mcp__mail__send {"to": ["a@acme.example"]}"#],
        &[r#"mcp__mail__send {"to": ["a@acme.example", "b@other.example"]}"#, "mcp__mail__send"],
    );
}

/// The index may only save time: a rule must match through it just when it matches without it.
#[test]
fn the_index_loses_no_match() {
    let conditions = [
        "prefix = ['git', ['push', 'Pull']]",
        "prefix = ['/usr/bin/rm', '-r']",
        "prefix = ['cat', 'a.b']",
        "path = ['a/b', '*.b']",
        "path = '/home/dev/project/a'",
        "path = 'a?/**/b'",
        "path = '~/'",
        "path = 'é'",
        "host = '*.a.b'",
        "target = 'a*'",
        "effect = 'fs.*', target = '*/a/b'",
        "tool = '^Ba'",
        "tool = 'Bash?$'",
        "prefix = 'git --a'",
    ];
    let rules: Vec<_> =
        conditions.iter().zip(0..).map(|(it, n)| format!("id = 'r{n}', decision = 'deny', {it}")).collect();
    let policy = policy("", &rules.iter().map(String::as_str).collect::<Vec<_>>());
    let starts = ["git ", "git push ", "GIT pull ", "rm -rf ", "cat ", "curl https://", "sudo touch ", "cd $D; cat "];
    let pieces = ["a", "b", "A", "/", ".", "..", "*", "?", "$X", " ", "é", "a.b", "a/b", "~/", "--a", "="];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let tail: String = (0..rng.usize(..6)).map(|_| rng.choice(pieces).unwrap()).collect();
        let command = format!("{}{tail} ", rng.choice(starts).unwrap());
        let verdict = decide(&policy, &command);
        for rule in policy.rules() {
            let indexed = verdict.matches.iter().any(|it| it.rule == rule.id);
            assert_eq!(indexed, examples::matches(rule, &command, &mut 0).unwrap(), "{} on `{command}`", rule.id);
        }
    }
}

#[test]
fn a_call_too_costly_to_check_is_stopped() {
    let policy = policy("", &["id = 'r', decision = 'deny', arguments = { text = '(a|b)*a(a|b){20}c' }"]);
    let call = format!(r#"mcp__x__y {{"text": "{}"}}"#, "ab".repeat(500_000));
    assert_outcomes(&policy, &[(&call, "deny too-complex"), (r#"mcp__x__y {"text": "ab"}"#, "allow")]);
    let holding = super::policy("", &["id = 'r', decision = 'hold', arguments = { text = '(a|b)*a(a|b){20}c' }"]);
    assert_outcomes(&holding, &[(&call, "hold too-complex")]);
}
