//! install.sh and install.ps1.

use std::io::Write;
use std::process::Stdio;

use byleave_tests::stub::{Reply, Stub};
use byleave_tests::{Machine, Ran, checkout, tool};

use super::{World, fails, succeeds, tree};

#[derive(Clone, Copy, Debug)]
enum Script {
    Sh,
    PowerShell,
}

impl Script {
    const BOTH: [Script; 2] = [Script::Sh, Script::PowerShell];

    fn text(self, server: &str) -> String {
        let name = ["install.sh", "install.ps1"][self as usize];
        std::fs::read_to_string(checkout().join("installer").join(name)).unwrap().replace("@BYLEAVE_URL@", server)
    }

    fn run(self, machine: &Machine, text: &str) -> Ran {
        match self {
            Script::Sh => Ran::of(&mut machine.command("sh"), text.as_bytes()),
            Script::PowerShell => powershell(machine, "[Console]::In.ReadToEnd() | iex", text),
        }
    }
}

fn powershell(machine: &Machine, line: &str, input: &str) -> Ran {
    let mut pwsh = machine.command(tool("pwsh"));
    pwsh.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("NO_COLOR", "1");
    Ran::of(pwsh.args(["-NoProfile", "-Command", &format!("$ErrorView = 'NormalView'; {line}")]), input.as_bytes())
}

fn has_left_nothing(machine: &Machine) -> bool {
    tree(&machine.home, &[]).keys().all(|path| !path.to_str().unwrap().contains("/.byleave"))
}

#[test]
fn powershell_installs_and_reports_a_failure() {
    let world = World::new();
    let line = |token: &str| {
        format!("& ([scriptblock]::Create((irm {}/install.ps1))) --token {token} --yes --agent codex", world.org.url)
    };
    fails(&powershell(&world.machine, &line("wrong"), ""), &["did not finish"]);
    succeeds(&powershell(&world.machine, &line(&world.org.enroll_token), ""), &["This device is protected"]);
    world.machine.ask("ls").assert_allowed();
}

#[test]
fn a_truncated_script_does_nothing() {
    let server = Stub::start(|request| panic!("a truncated script asked for {}", request.path));
    let machine = Machine::fresh();
    let text = Script::Sh.text(&server.url);
    let body = text.find("\n{").unwrap() + 2;
    for length in (body..text.rfind('}').unwrap()).step_by(23).chain(text.rfind('}')) {
        let ran = Script::Sh.run(&machine, &text[..length]);
        assert!(ran.status != Some(0) && !ran.stderr.contains("byleave:"), "{length}: {ran:?}");
    }
    let text = Script::PowerShell.text(&server.url);
    fails(&Script::PowerShell.run(&machine, &text[..text.rfind('}').unwrap()]), &["Missing closing"]);
    assert!(has_left_nothing(&machine));
}

#[test]
fn a_damaged_or_missing_download_is_never_run() {
    let machine = Machine::fresh();
    let program = "#!/bin/sh\ntouch ~/.byleave-ran\n";
    for (status, body, cause) in
        [(200, program, "does not match its SHA-256"), (404, "Ask for a build", "Ask for a build")]
    {
        let server = Stub::start(move |_| Reply { status, content_type: "text/plain", body: body.into() });
        for script in Script::BOTH {
            fails(&script.run(&machine, &script.text(&server.url)), &[cause]);
        }
    }
    assert!(has_left_nothing(&machine));
}

#[test]
fn plain_http_is_for_loopback_only() {
    byleave_tests::assert_loopback_only();
    let machine = Machine::fresh();
    for server in ["http://byleave.invalid", "http://127.0.0.1.invalid", "http://localhost@byleave.invalid"] {
        for script in Script::BOTH {
            fails(&script.run(&machine, &script.text(server)), &["plain http"]);
        }
    }
}

/// `script` gives the piped install line a terminal, as a person has.
#[test]
fn at_a_terminal_nothing_is_trusted_without_a_yes() {
    let world = World::new();
    let line =
        format!("curl -fsSL {}/install.sh | sh -s -- --token {} --agent codex", world.org.url, world.org.enroll_token);
    for (answer, status) in [("\n", 2), ("y\n", 0)] {
        let mut terminal = world.machine.command("script");
        terminal.args(["-qec", &line, "/dev/null"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut terminal = terminal.spawn().unwrap();
        let mut keyboard = terminal.stdin.take().unwrap();
        keyboard.write_all(answer.as_bytes()).unwrap();
        let output = terminal.wait_with_output().unwrap();
        let shown = String::from_utf8(output.stdout).unwrap();
        assert!(shown.contains("hook codex") && shown.contains("let Codex trust them? [y/N]"), "{shown}");
        assert_eq!((output.status.code(), world.path(".codex/config.toml").exists()), (Some(status), status == 0));
    }
}
