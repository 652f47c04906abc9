//! What a release stored must open whole in every later build. Fixtures are only ever added.
//!
//! Each folder in `tests/fixtures` holds a release's database in both dialects, an enrolled device's `~/.byleave` with
//! one call spooled, and `known.json`: the credentials, and what that release's API listed.

use std::fs;
use std::path::Path;

use byleave_tests::{Database, Machine, Ran, Server, binary, checkout};
use serde_json::Value;

/// A later build may show more fields than the fixture's did.
fn covers(now: &Value, then: &Value) -> bool {
    match then {
        Value::Object(fields) => fields.iter().all(|(name, value)| covers(&now[name], value)),
        _ => now == then,
    }
}

fn opens_whole(fixture: &Path) {
    let read = |name: &str| fs::read_to_string(fixture.join(name)).unwrap();
    let known: Value = serde_json::from_str(&read("known.json")).unwrap();
    let text = |name: &str| known[name].as_str().unwrap();
    let mut server = Server::builder().set("BYLEAVE_SECRET", text("secret")).prepare();
    fs::create_dir(server.data_dir()).unwrap();
    server.sql(&read(if Database::under_test() == Database::Sqlite { "sqlite.sql" } else { "postgres.sql" }));

    let machine = Machine::fresh();
    let folder = machine.home.join(".byleave");
    Ran::of(machine.command("cp").arg("-r").arg(fixture.join("device")).arg(&folder), &[]).success();
    machine.write("../.byleave/settings.toml", &read("device/settings.toml").replace(text("url"), &server.url));
    fs::create_dir(folder.join("bin")).unwrap();
    fs::hard_link(binary("byleave"), folder.join("bin/byleave")).unwrap();
    machine.ask("kubectl apply -f app.yaml").assert_refused("cluster-changes");

    server.resume();
    let api = server.visitor().with_token(text("api_token"));
    for (path, then) in known["lists"].as_object().unwrap() {
        let now = api.get(path).items();
        for item in then.as_array().unwrap() {
            assert!(now.iter().any(|shown| covers(shown, item)), "{path} lost {item}");
        }
    }
    assert_eq!(api.get("/api/v1/policy").expect(200).text, text("policy"));
    server.visitor().form("/sign-in", &[("email", text("email")), ("password", text("password"))]).expect(303);
    machine.ask("ls").assert_allowed();
    assert!(api.get("/api/v1/events").text.contains(text("spooled")));
    server.run(&["audit", "verify"]).success();
}

#[test]
fn every_releases_database_settings_and_spool_open_whole() {
    let releases: Vec<_> = fs::read_dir(checkout().join("tests/fixtures")).unwrap().flatten().collect();
    assert!(!releases.is_empty());
    releases.iter().for_each(|release| opens_whole(&release.path()));
}
