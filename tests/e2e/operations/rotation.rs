//! Replacing the server's secret.

use byleave_tests::{Database, Machine, Server};
use serde_json::json;

use super::webhooks::{self, Receiver};
use super::{POLICY, Tenant, assert_fails, assert_intact, beside, is_postgres, verify_offline};

/// A secret in the data folder is replaced there. One in the settings is the operator's to replace.
fn rotate(server: &mut Server, secret: &str) {
    server.stop();
    if is_postgres(server) {
        server.run(&["rotate-secret", "--new-secret", secret]).success();
        assert_fails(&server.run(&[]), "another secret");
        server.settings.insert("BYLEAVE_SECRET".into(), secret.into());
    } else {
        server.run(&["rotate-secret"]).success();
    }
    server.resume();
}

#[test]
fn shims_checkpoints_and_webhooks_outlast_two_rotations() {
    let mut server = webhooks::server();
    let acme = Tenant::on(&server, "acme");
    let (machine, receiver) = (Machine::enrolled(&acme.org), Receiver::of(&acme, json!({})));
    machine.ask("ls").assert_allowed();
    let (old_key, saved, old_export) = (acme.public_key(), acme.get("/audit/checkpoint").text, acme.export());
    rotate(&mut server, "the second secret of this server");
    rotate(&mut server, "the third secret of this server");

    assert_ne!(acme.public_key(), old_key);
    assert_eq!(acme.org.events()[0]["action"], "secret.rotated");
    std::fs::write(beside(&server, "saved.json"), &saved).unwrap();
    server.run(&["audit", "verify", "--checkpoint", "saved.json"]).success();
    verify_offline(&old_export, &old_key, &[&saved]).success();
    for key in [old_key, acme.public_key()] {
        verify_offline(&acme.export(), &key, &[&saved]).success();
    }
    acme.call("sink it");
    assert_eq!(receiver.wait_for(1)[0]["type"], "rule.matched");

    // Only a policy signed with the newest key has this rule.
    acme.org.publish(&POLICY.replace("[\"sink\"]", "[\"scuttle\"]"));
    machine.ask("ls").assert_allowed();
    server.kill();
    machine.ask("scuttle it").assert_refused("Nothing is sunk.");
    machine.ask("sink it").assert_allowed();
}

#[test]
fn a_server_is_never_left_serving_quietly_with_the_old_secret() {
    assert_fails(
        &Server::builder().database(Database::Sqlite).start().run(&["rotate-secret"]),
        "stop the server first",
    );

    let server = Server::builder().database(Database::Postgres).start();
    let acme = Tenant::on(&server, "acme");
    assert_fails(&server.run(&["rotate-secret"]), "set BYLEAVE_NEW_SECRET");
    assert_fails(&server.run(&["rotate-secret", "--new-secret", "short"]), "shorter than");
    assert_fails(
        &server.run(&["rotate-secret", "--new-secret", &server.settings["BYLEAVE_SECRET"]]),
        "used here before",
    );
    server.visitor().get("/readyz").expect(200);

    server.run(&["rotate-secret", "--new-secret", "the second secret of this server"]).success();
    assert!(server.visitor().get("/readyz").expect(503).text.contains("Restart this server"));
    acme.public_key();
    server.run(&["audit", "verify", "--secret", "the second secret of this server"]).success();
}

#[test]
fn a_database_whose_secret_is_lost_is_not_lost_with_it() {
    let mut server = Server::builder().database(Database::Sqlite).start();
    let acme = Tenant::on(&server, "acme");
    let machine = Machine::enrolled(&acme.org);
    server.stop();
    let secret = server.data_dir().join("byleave.secret");
    std::fs::remove_file(&secret).unwrap();
    assert_fails(&server.run(&[]), "another secret");
    assert!(!secret.exists());
    assert_fails(&server.run(&["rotate-secret"]), "another secret");
    server.run(&["rotate-secret", "--lost"]).success();
    server.resume();
    acme.calls(1);
    assert_intact(&server);
    let doctor = machine.byleave(&["doctor"]);
    assert!(doctor.status == Some(1) && doctor.stdout.contains("run `byleave uninstall`"), "{}", doctor.stdout);
}

#[test]
fn a_command_in_the_wrong_folder_makes_no_database() {
    let server = Server::builder().database(Database::Sqlite).prepare();
    for command in [&["org", "list"][..], &["reset-password", "ana@acme.example"], &["audit", "verify"]] {
        assert_fails(&server.run(command), "there is no database");
    }
    let made = server.run(&["org", "create", "Acme", "--owner", "ana@acme.example"]).success();
    assert!(made.stderr.contains("Making a new database"), "{}", made.stderr);
}
