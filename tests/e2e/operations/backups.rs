//! `backup`, `restore` and `migrate-to`.

use std::os::unix::fs::PermissionsExt;

use byleave_tests::{Database, Postgres, Server};

use super::{Tenant, assert_fails, assert_intact, beside, everything};

const SECRET: &str = "a secret that several servers share";

fn on(database: Database) -> Server {
    Server::builder().database(database).set("BYLEAVE_SECRET", SECRET).prepare()
}

fn lived_in(database: Database) -> (Server, Tenant) {
    let mut server = on(database);
    server.resume();
    let acme = Tenant::on(&server, "acme");
    acme.live_a_little();
    server.org("other");
    (server, acme)
}

fn back_up(server: &Server) -> String {
    server.run(&["backup", "copy"]).success();
    beside(server, "copy").display().to_string()
}

#[track_caller]
fn assert_same(copy: &Server, original: &Server) {
    let (copy, original) = (everything(copy), everything(original));
    assert!(copy.keys().eq(original.keys()));
    original.iter().for_each(|(table, rows)| assert!(copy[table] == *rows, "{table} differs"));
}

/// The same tokens work, the open approval is open, and the log goes on.
fn assert_serves(server: &mut Server, acme: &Tenant) {
    server.resume();
    let org = byleave_tests::Org { api: acme.org.api.at(&server.url), ..acme.org.clone() };
    let moved = Tenant { org, device: acme.device.at(&server.url) };
    moved.answer(&moved.org.wait_for_approval(), "approve", "");
    assert_eq!([moved.call("ship more"), moved.call("sink it")], ["allow", "deny"]);
    assert_intact(server);
}

#[test]
fn a_backup_restores_every_row_into_either_database() {
    let (mut server, acme) = lived_in(Database::under_test());
    server.stop();
    let file = back_up(&server);
    assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    assert!(!std::fs::read_to_string(&file).unwrap().contains(SECRET));
    for database in [Database::Sqlite, Database::Postgres] {
        let mut restored = on(database);
        restored.run(&["restore", &file]).success();
        assert_same(&restored, &server);
        assert_serves(&mut restored, &acme);
    }
}

#[test]
fn a_backup_made_while_calls_arrive_is_of_one_moment() {
    let (server, acme) = lived_in(Database::under_test());
    let before = acme.last_seq();
    let file = std::thread::scope(|scope| {
        let backup = scope.spawn(|| back_up(&server));
        while !backup.is_finished() {
            acme.calls(1);
        }
        backup.join().unwrap()
    });
    let restored = on(Database::under_test());
    restored.run(&["restore", &file]).success();
    assert_intact(&restored);
    assert!(restored.sql("SELECT MAX(seq) FROM events;").parse::<i64>().unwrap() >= before);
}

#[test]
fn nothing_is_overwritten_and_a_damaged_backup_restores_nothing() {
    let (mut server, _) = lived_in(Database::under_test());
    server.stop();
    let (file, before) = (back_up(&server), everything(&server));
    assert_fails(&server.run(&["backup", "copy"]), "already exists");
    assert_fails(&server.run(&["restore", &file]), "already has organizations");
    assert!(everything(&server) == before);

    let (text, target) = (std::fs::read_to_string(file).unwrap(), on(Database::under_test()));
    let without_end = text.trim_end().rsplit_once('\n').unwrap().0;
    for (damaged, found) in [
        (without_end, "cut short"),
        (&text[..text.floor_char_boundary(text.len() / 2)], "cut short"),
        (&text.replace("ship more", "ship less"), "damaged"),
        (&text.replacen("\"schema\":", "\"schema\":9", 1), "restore it with that version"),
        ("SQLite format 3", "not a file that `byleave-server backup` wrote"),
    ] {
        std::fs::write(beside(&target, "damaged"), damaged).unwrap();
        assert_fails(&target.run(&["restore", "damaged"]), found);
        assert_eq!(target.sql("SELECT COUNT(*) FROM organizations;"), "0");
    }
    std::fs::write(beside(&target, "with-crlf"), text.replace('\n', "\r\n")).unwrap();
    target.run(&["restore", "with-crlf"]).success();
}

#[test]
fn migrating_to_postgresql_copies_every_row() {
    let (mut server, acme) = lived_in(Database::Sqlite);
    let url = Postgres::shared().create_database();
    assert_fails(&server.run(&["migrate-to", &url]), "stop the server first");
    server.stop();
    server.run(&["migrate-to", &url]).success();
    assert_fails(&server.run(&["migrate-to", &url]), "already has organizations");

    let mut moved = Server::builder().set("BYLEAVE_DATABASE_URL", &url).set("BYLEAVE_SECRET", SECRET).prepare();
    assert_same(&moved, &server);
    assert_serves(&mut moved, &acme);
}
