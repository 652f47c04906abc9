//! Several servers on one PostgreSQL.

use std::sync::atomic::{AtomicBool, Ordering};

use byleave_tests::{Database, Machine, Relay, Server, eventually, shell_event};
use serde_json::json;

use super::{HOOK, POLICY, Tenant, assert_fails, assert_intact};

fn unstarted() -> Server {
    Server::builder().database(Database::Postgres).prepare()
}

#[test]
fn replicas_that_start_together_migrate_once_and_one_with_another_secret_does_not_start() {
    let first = unstarted();
    let mut replicas = [first.replica(), first.replica(), first.replica(), first];
    std::thread::scope(|scope| replicas.iter_mut().for_each(|replica| drop(scope.spawn(|| replica.resume()))));
    replicas.iter().for_each(|replica| drop(replica.visitor().get("/readyz").expect(200)));
    let migrations = byleave_tests::checkout().join("migrations/postgres").read_dir().unwrap().count();
    assert_eq!(replicas[0].sql("SELECT COUNT(*) FROM _sqlx_migrations WHERE success"), migrations.to_string());

    let mut stranger = replicas[0].replica();
    stranger.settings.insert("BYLEAVE_SECRET".into(), "not the secret of the others".into());
    assert_fails(&stranger.run(&[]), "set up with another secret");
    stranger.settings.remove("BYLEAVE_SECRET");
    assert_fails(&stranger.run(&[]), "set up with another secret");
}

#[test]
fn a_policy_a_freeze_and_a_revocation_reach_every_replica_with_and_without_notifications() {
    let mut server = unstarted();
    let mut replica = server.replica();
    server.resume();
    replica.resume();
    for name in ["notified", "polling"] {
        let acme = Tenant::on(&server, name);
        let elsewhere = acme.device.at(&replica.url);
        let is_told = |text: &str| {
            eventually(text, || elsewhere.post(HOOK, &shell_event("scuttle it")).text.contains(text).then_some(()));
        };
        let device = format!("/api/v1/devices/{}", acme.get("/devices").items()[0]["id"].as_str().unwrap());
        is_told("allow");
        acme.org.publish(&POLICY.replace("[\"sink\"]", "[\"scuttle\"]"));
        is_told("Nothing is sunk.");
        acme.org.api.json("PUT", &format!("{device}/freeze"), &json!({"frozen": true, "reason": "Stolen."})).success();
        is_told("Stolen.");
        acme.org.api.delete(&device).success();
        is_told("revoked");
        if name == "notified" {
            server.sql("ALTER FUNCTION pg_catalog.pg_notify RENAME TO lost_notify");
            // Its connections still know the function.
            server.stop();
            server.resume();
        }
    }
    assert!(server.log().contains("pg_notify"), "notifications still went out");
}

#[test]
fn a_rolling_restart_fails_no_call_and_a_waiting_shim_gets_its_yes() {
    let first = unstarted();
    let mut replicas = [first.replica(), first];
    let balancer = Relay::balancer(replicas.iter().map(|replica| replica.url.replace("http://", "")).collect());
    let url = format!("http://{}", balancer.address);
    for replica in &mut replicas {
        replica.settings.insert("BYLEAVE_PUBLIC_URL".into(), url.clone());
        replica.resume();
    }
    let mut org = replicas[0].org("acme");
    org.publish(&format!("[approvals]\nwait = \"5m\"\n{POLICY}"));
    let approver = org.join("ana", "approver").api;
    org.url = url;
    let machine = Machine::enrolled(&org);
    let done = AtomicBool::new(false);

    let calls = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| machine.ask("ship it"));
        let approval = org.wait_for_approval();
        let calling = scope.spawn(|| {
            let numbers = (0..5000).take_while(|_| !done.load(Ordering::SeqCst));
            numbers.inspect(|n| machine.ask(&format!("ls {n}")).assert_allowed()).count()
        });
        for turn in 0..4 {
            replicas[turn % 2].stop();
            replicas[turn % 2].resume();
        }
        done.store(true, Ordering::SeqCst);
        approver.post(&format!("/api/v1/approvals/{approval}/approve"), &json!({})).success();
        waiting.join().unwrap().assert_allowed();
        calling.join().unwrap()
    });
    // A call that met a closing listener was decided on the device, and is uploaded with a later one.
    let logged = || org.events().iter().filter(|event| event["command"].as_str().unwrap().starts_with("ls ")).count();
    eventually("every call in the log", || {
        machine.ask("pwd").assert_allowed();
        (logged() >= calls).then_some(())
    });
    assert!(calls > 0 && logged() == calls);
    assert_intact(&replicas[0]);
}
