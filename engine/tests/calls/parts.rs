//! What rules get to see: parts, their words and spans, and effects with their targets.

use byleave_engine::{Action, Agent, Call, Dialect, FactSheet, Machine, Part, Question, Recorder, Span, lower};

const PROJECT: &str = FactSheet::EXAMPLE_PROJECT;

fn parts(command: &str) -> Vec<Part> {
    lower::parts(&Call::shell(command, PROJECT), &FactSheet::example())
}

fn effects(call: &Call, facts: &FactSheet) -> Vec<String> {
    let effects = lower::parts(call, facts).into_iter().flat_map(|part| part.effects);
    effects.map(|effect| format!("{} {} {:?}", effect.kind.name(), effect.target, effect.reach)).collect()
}

fn tool_effects(action: Action) -> Vec<String> {
    effects(&Call::new("tool", action, PROJECT), &FactSheet::example())
}

#[test]
fn a_wrapped_command_is_one_part_with_each_program_marked() {
    let command = "ls; sudo -u root timeout 5 git push '--force' $remote";
    let part = &parts(command)[1];
    let text = |span: Span| &command[span.start..span.end];
    assert_eq!(text(part.span), &command[4..]);
    assert_eq!(part.argv, ["sudo", "-u", "root", "timeout", "5", "git", "push", "--force", "…"]);
    assert_eq!(part.programs, [0, 3, 5]);
    assert_eq!(part.word_spans[7].map(text), Some("'--force'"));
    assert_eq!(part.word_spans[8], None);
}

#[test]
fn nested_code_has_the_outer_span_and_cannot_be_rewritten() {
    let parts = parts("ls; sh -c 'git push --force'");
    assert_eq!(parts[2].argv, ["git", "push", "--force"]);
    assert_eq!((parts[2].span, &parts[2].word_spans), (parts[1].span, &vec![None; 3]));
}

#[test]
fn every_tool_that_writes_a_file_gives_the_same_effect() {
    let path = "src/../generated/x";
    let shell = |command: String| Action::Shell { command, dialect: Dialect::Bash };
    for action in [
        shell(format!("echo a > {path}")),
        shell(format!("sed -i s/a/b/ {path}")),
        shell("cd generated && date | tee ./x".into()),
        Action::Write { path: path.into(), content: "a".into(), replaces: None },
        Action::Patch {
            text: format!("*** Begin Patch\r\n*** Update File: {path}\r\n@@\r\n-a\r\n+b\r\n*** End Patch"),
        },
    ] {
        assert_eq!(tool_effects(action), ["fs.write /home/dev/project/generated/x Project"]);
    }
}

#[test]
fn read_and_fetch_tools_name_their_files_and_hosts() {
    assert_eq!(
        tool_effects(Action::Read { paths: vec!["~/.netrc".into()] }),
        ["fs.read /home/dev/.netrc Own", "secret.use /home/dev/.netrc Own", "secret.read /home/dev/.netrc Own"]
    );
    let urls = vec!["https://docs.example.org@Other.example.org:8443/x?y=/z".into()];
    assert_eq!(tool_effects(Action::Fetch { urls }), ["net.request other.example.org Shared"]);
}

#[test]
fn a_write_through_a_symlink_names_both_paths() {
    let mut facts = FactSheet::example();
    facts.learn(Question::RealPath, "/home/dev/project/out", "/srv/out");
    assert_eq!(
        effects(&Call::shell("date > out", PROJECT), &facts),
        ["fs.write /home/dev/project/out Own", "fs.write /srv/out Own"]
    );
}

#[test]
fn a_credential_file_is_never_asked_for() {
    let mut facts = FactSheet::example();
    facts.learn(Question::Text, "/home/dev/project/.env", "A=1");
    facts.learn(Question::Text, "/home/dev/project/setup.sh", "ls");
    facts.learn(Question::RealPath, "/home/dev/project/setup.sh", "/home/dev/project/.env");
    facts.learn(Question::RealPath, "/home/dev/project/package.json", "/home/dev/project/.env");
    facts.learn(Question::Text, "/home/dev/project/package.json", "A=1");
    facts.learn(Question::RealPath, "/home/dev/.netrc", "/home/dev/dotfiles/logins");
    facts.learn(Question::Text, "/home/dev/dotfiles/logins", "password x");
    let recorder = Recorder::new(&facts);
    lower::parts(
        &Call::shell("source .env; sh < .env; ./.env; eval $(cat .env); sh setup.sh; npm test; . ~/.netrc", PROJECT),
        &recorder,
    );
    assert!(!recorder.into_sheet().answers.contains_key(&Question::Text));
}

#[test]
fn only_text_that_never_runs_counts_as_a_files_contents() {
    let contents = |command: &str| -> Vec<String> {
        let spans = parts(command).into_iter().flat_map(|part| part.contents);
        spans.map(|(_, span)| command[span.start..span.end].to_owned()).collect()
    };
    assert_eq!(contents("cat > a.sh <<'E'\nls\nE"), ["ls\n"]);
    assert_eq!(contents("echo 'ls' >> a.sh"), ["'ls'"]);
    for runs in [
        "cat > a.sh <<'E'\nls\nE\nsh a.sh",
        "tee a.sh <<'E' | sh\nls\nE",
        "cat > a.sh <<E\n$(ls)\nE",
        "echo ls >> a.sh; cat a.sh | sh",
    ] {
        assert!(contents(runs).is_empty(), "{runs}");
    }
}

#[test]
fn an_agent_started_in_home_has_no_project() {
    let mut facts = FactSheet::example();
    facts.machine.project = None;
    assert_eq!(
        effects(&Call::shell("rm -rf Documents", "/home/dev"), &facts),
        ["fs.delete_tree /home/dev/Documents Own"]
    );
}

fn windows() -> FactSheet {
    let (home, project) = (Some(r"C:\Users\Dev".into()), Some(r"D:\Code\App".into()));
    FactSheet { machine: Machine { home, project, windows: true, ..Machine::default() }, ..FactSheet::default() }
}

#[test]
fn windows_spellings_of_a_path_are_one_path() {
    for path in ["/d/code/app", "D:/code/app", r"d:\Code\App", r"\\?\D:\code\app\", "/mnt/d/code/app", r"..\APP"] {
        let call = Call::shell(&format!("rm -rf '{path}'"), r"D:\Code\App");
        assert_eq!(effects(&call, &windows()), ["fs.delete_tree d:/code/app Own"], "{path}");
    }
}

#[test]
fn an_unknown_target_in_nested_windows_shells_stays_unknown() {
    let action = Action::Shell { command: r#"cmd /c "rmdir /s /q \"$out\"""#.into(), dialect: Dialect::Powershell };
    let call = Call::new("Bash", action, r"D:\Code\App");
    let verdict = byleave_engine::policy::Policy::default().decide(&call, &windows(), &Default::default(), 0);
    assert_eq!(verdict.decision.name(), "hold");
}

#[test]
fn a_bare_shell_matters_only_where_typing_goes_unseen() {
    let call = Call { agent: Agent::Claude, ..Call::shell("bash", PROJECT) };
    assert!(effects(&call, &FactSheet::example()).is_empty());
}

#[test]
fn folders_that_the_facts_name_are_guarded() {
    let mut facts = FactSheet::example();
    facts.machine.own_folders.push("/tmp/server-data".into());
    facts.machine.agent_folders.push((Agent::Codex, "/opt/codex".into()));
    let last_effect = |command| effects(&Call::shell(command, PROJECT), &facts).pop().unwrap();
    assert_eq!(last_effect("cat /tmp/server-data/secret"), "byleave.access /tmp/server-data/secret Scratch");
    assert_eq!(last_effect("rm /opt/codex/hooks.json"), "byleave.bypass /opt/codex/hooks.json Own");
}

#[test]
fn a_script_saved_on_windows_reads_the_same() {
    let mut facts = FactSheet::example();
    facts.learn(Question::Text, "/home/dev/project/a.sh", "\u{feff}if true; then\r\n  git reset --hard\r\nfi\r\n");
    assert_eq!(effects(&Call::shell("sh a.sh", PROJECT), &facts).pop().unwrap(), "git.discard /home/dev/project Own");
}

#[test]
fn the_folders_above_a_project_say_nothing_about_its_files() {
    let project = "/srv/target/bin/fixtures/app";
    let mut facts = byleave_engine::FactSheet::example();
    facts.machine.project = Some(project.into());
    facts.learn(byleave_engine::Question::Text, &format!("{project}/deploy"), "git reset --hard");
    for command in ["./deploy", "cat .env"] {
        let call = byleave_engine::Call::shell(command, project);
        let verdict = byleave_engine::policy::Policy::default().decide(&call, &facts, &Default::default(), 0);
        assert!(verdict.decision.stops(), "{command}");
    }
}

#[test]
fn a_call_is_read_in_its_own_dialect() {
    for (dialect, command) in [(Dialect::Powershell, "ri -r ../other"), (Dialect::Cmd, r"r^d /s /q ..\other")] {
        let call = Call { action: Action::Shell { command: command.into(), dialect }, ..Call::shell("", PROJECT) };
        let effects = effects(&call, &FactSheet::example());
        assert!(effects.iter().any(|effect| effect.contains("/home/dev/other")), "{command}: {effects:?}");
    }
}
