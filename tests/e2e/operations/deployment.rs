//! The files that we ship for running the server. No container is started: the compose file runs as plain processes.

use std::process::Command;

use byleave_tests::{Database, Mailbox, Postgres, Ran, Server, checkout, eventually, tool};
use serde_json::Value;

use super::{Tenant, assert_intact};

fn compose(variables: &[(&str, &str)]) -> Ran {
    let mut command = Command::new(tool("docker-compose"));
    command.args(["--env-file", "/dev/null", "config", "--format", "json"]).current_dir(checkout());
    Ran::of(command.env_clear().envs(variables.iter().copied()), &[])
}

#[test]
fn the_compose_file_has_no_secret_of_its_own_and_its_settings_give_a_working_server() {
    let variables = [("BYLEAVE_SECRET", "the secret from the .env file"), ("POSTGRES_PASSWORD", "chosen")];
    for left_out in 0..2 {
        let ran = compose(&[variables[1 - left_out]]);
        assert!(ran.status != Some(0) && ran.stderr.contains(variables[left_out].0), "{ran:?}");
    }
    let services = compose(&variables).success().stdout.parse::<Value>().unwrap()["services"].take();
    let mut ports = services.as_object().unwrap().values().filter_map(|service| service["ports"].as_array()).flatten();
    assert!(ports.all(|port| port["host_ip"] == "127.0.0.1"));

    let (mailbox, database) = (Mailbox::start(), Postgres::shared().create_database());
    let mut builder = Server::builder().database(Database::Sqlite);
    for (variable, value) in services["server"]["environment"].as_object().unwrap() {
        let value = value.as_str().unwrap().replace("postgres://byleave:chosen@postgres/byleave", &database);
        builder = builder.set(variable, &value.replace("smtp://mailpit:1025", &mailbox.smtp_url));
    }
    let mut server = builder.prepare();
    server.settings.insert("BYLEAVE_PUBLIC_URL".into(), server.url.clone());
    server.resume();
    server.visitor().get("/readyz").expect(200);
    let acme = Tenant::on(&server, "acme");
    acme.hold("ship it");
    let link = mailbox.wait_for(&acme.org.owner, "ship it").link(&server.url);
    server.visitor().press(&link, &server.visitor().get(&link), "Approve");
    eventually("the yes", || (acme.call("ship it") == "allow").then_some(()));
    assert_intact(&server);
    assert!(!server.data_dir().exists(), "the container's file system is read-only");
}

#[test]
fn the_manual_names_every_setting() {
    let manual = std::fs::read_to_string(checkout().join("docs/operations.md")).unwrap();
    let help = Server::builder().database(Database::Sqlite).prepare().run(&["--help"]).success().stdout;
    let variables: Vec<_> = help.split("[env: ").skip(1).filter_map(|rest| rest.split(['=', ']']).next()).collect();
    assert!(variables.len() > 10);
    assert_eq!(variables.iter().find(|variable| !manual.contains(&format!("| `{variable}` |"))), None);
}
