//! The console in Chromium. Each test sets the scene for a script in `tests/browser`.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use byleave_tests::stub::{Reply, Stub};
use byleave_tests::{CodexMode, Machine, PASSWORD, Process, Server, Step, browse, eventually, shell_event};
use serde_json::{Value, json};

use super::ask;

const MARKUP: &str = "<marquee>x</marquee>";
const SECTIONS: [&str; 17] = [
    "/approvals",
    "/activity",
    "/policy",
    "/policy/rules",
    "/policy/rule",
    "/policy/text",
    "/policy/try",
    "/policy/shadow",
    "/policy/versions",
    "/devices",
    "/members",
    "/teams",
    "/settings/account",
    "/settings/organization",
    "/settings/mail",
    "/settings/webhooks",
    "/settings/data",
];

fn word_after(text: &str, words: &str) -> String {
    text.split_once(words).and_then(|(_, rest)| rest.split_whitespace().next()).expect(words).to_owned()
}

#[test]
fn a_new_user_goes_from_the_set_up_link_to_approving_a_force_push() {
    let (server, machine) = (Server::start(), Machine::fresh());
    let remote = machine.project.join("remote.git").display().to_string();
    machine.git(&["init", "-q", "--bare", &remote]);
    machine.git(&["remote", "add", "origin", &remote]);
    machine.git(&["commit", "-q", "--allow-empty", "-m", "First"]);
    let (terminal, clipboard) = (machine.write("../terminal", ""), machine.write("../clipboard", ""));
    let setup_url = eventually("the set-up link", || {
        Some(server.log().split_whitespace().find(|word| word.contains("/setup/"))?.to_owned())
    });
    let given = json!({"url": server.url, "setup_url": setup_url, "password": PASSWORD, "terminal": terminal, "clipboard": clipboard});

    let browser = thread::spawn(move || browse("first-run.js", &given));
    while fs::read(&clipboard).unwrap().is_empty() && !browser.is_finished() {
        thread::sleep(Duration::from_millis(50));
    }
    let line = fs::read_to_string(&clipboard).unwrap();
    assert_eq!(line, format!("curl -fsSL {}/install.sh | sh", server.url));

    // `script` gives the installer a terminal to put its questions to.
    let mut shell = machine.command("script");
    shell.env("PATH", machine.path(&["codex"])).args(["-efc", &line]).arg(&terminal);
    let mut installer = Process::start(shell.stdin(Stdio::piped()).stdout(Stdio::null()));
    installer.0.stdin.as_ref().unwrap().write_all(b"y\ny\n").unwrap();
    let status = eventually("the installer", || installer.0.try_wait().unwrap());
    assert!(status.success(), "{}", fs::read_to_string(&terminal).unwrap());

    let run = machine.codex(CodexMode::Direct, &[Step::shell("git push --force origin main")]);
    browser.join().unwrap();
    assert_eq!(
        machine.git(&["-C", &remote, "rev-parse", "main"]),
        machine.git(&["rev-parse", "HEAD"]),
        "{:?}",
        run.results
    );
}

#[test]
fn an_admin_drafts_tries_replays_publishes_and_rolls_back() {
    let server = Server::start();
    let org = server.org("acme");
    org.publish("# Keep me\n");
    let device = org.device("laptop");
    for command in ["ls", "make deploy", "npm publish", "git push -f origin main"] {
        ask(&device, command);
    }
    browse(
        "policy.js",
        &json!({"url": server.url, "email": org.owner().email, "password": PASSWORD, "token": org.api_token}),
    );
}

#[test]
fn a_developer_follows_their_activity_and_reports_a_wrong_block() {
    let server = Server::start();
    let org = server.org("acme");
    let developer = org.join("dev", "developer");
    let given = json!({
        "url": server.url, "admin": org.owner().email, "developer": developer.email, "password": PASSWORD,
        "device": developer.device_token("laptop"), "event": shell_event(""),
    });
    browse("activity.js", &given);
}

#[test]
fn every_page_is_sound_when_empty() {
    let server = Server::start();
    let org = server.org("acme");
    let given = json!({
        "name": "empty", "url": server.url, "email": org.owner().email, "password": PASSWORD,
        "signed_out": ["/sign-in", "/sso", "/reset", "/nowhere"], "unlinked": ["/pair", "/policy/review"], "expected": SECTIONS,
    });
    browse("tour.js", &given);
}

#[test]
fn every_page_is_sound_when_full_of_markup_and_long_names() {
    let server = Server::builder().with_mail().set("BYLEAVE_PRIVATE_NETWORKS", "127.0.0.1").start();
    let org = server.org("acme");
    let name = format!("{MARKUP}{}", "W".repeat(40));
    org.api.json("PATCH", "/api/v1/organization", &json!({"name": name})).success();
    let (owner, developer) =
        (org.owner(), org.join("a.very.long.address.of.a.developer.in.the.platform.team", "developer"));
    developer.browser.form("/settings/account", &[("name", &name)]).expect(303);
    org.team("platform", &[&developer]);
    let receiver = Stub::start(|_| Reply { status: 500, content_type: "text/html", body: MARKUP.into() });
    org.api.post("/api/v1/webhooks", &json!({"url": receiver.url})).success();
    owner.token(&[("scopes", "read")]);
    let rule = format!("id = 'deploys'\ndecision = 'hold'\nreason = '{name}'\nprefix = ['make', 'deploy']");
    let policy = format!("# {name}\n[guards]\npackage-publish = 'shadow'\n\n[[rule]]\n{rule}\n");
    org.api
        .send(
            "PUT",
            &format!("/api/v1/policy?note={}", name.replace('<', "%3C").replace('>', "%3E")),
            "",
            policy.as_bytes(),
        )
        .success();
    let device = developer.device(&name);
    for command in ["npm publish --tag 'M'", "rm -rf ~ # M", "echo 'M\u{202e}\u{1b}'\nmake deploy 'M'"] {
        let mut event = shell_event(&command.replace('M', &name));
        for field in ["session_id", "cwd"] {
            event[field] = Value::from(format!("/{name}"));
        }
        device.post("/api/v1/hooks/codex", &event).expect(200);
    }

    let mailed = server.mailbox().wait_for(&owner.email, "/a/").link("/a/");
    let status = format!("/approvals/{}/status", org.wait_for_approval());
    let expected =
        [&SECTIONS[..], &["/activity/one", "/activity/run", "/approvals/one", "/policy/versions/one"]].concat();
    let invitation = org.invite("new@acme.example", "auditor").1;
    ask(&device, &format!("git push -f origin '{MARKUP}' main"));
    let given = json!({
        "name": "full", "url": server.url, "email": owner.email, "password": PASSWORD,
        "signed_out": [mailed, status, invitation], "unlinked": [], "expected": expected,
    });
    browse("tour.js", &given);
}

#[test]
fn the_demo_marks_its_samples_and_leaves_nothing_behind() {
    let server = Server::builder().prepare();
    let machine = Machine::fresh();
    let (printed, temp) = (machine.write("printed", ""), machine.home.join("temp"));
    fs::create_dir(&temp).unwrap();
    let mut demo =
        Process::start(server.command().arg("demo").env("TMPDIR", &temp).stdout(File::create(&printed).unwrap()));
    let printed =
        eventually("the demo", || fs::read_to_string(&printed).ok().filter(|text| text.contains("listening")));
    let given = json!({"url": server.url, "email": word_after(&printed, "/sign-in as"), "password": word_after(&printed, "password")});
    browse("demo.js", &given);
    demo.signal("TERM");
    assert!(demo.0.wait().unwrap().success());
    assert!(!server.data_dir().exists() && fs::read_dir(temp).unwrap().next().is_none());
}
