//! Two servers on one database. On SQLite, which sends no notifications, these also prove the polling behind them.

use byleave_tests::{Database, eventually, shell_event};
use serde_json::json;

use super::log::assert_gapless;
use super::*;

/// A second server, and the shop's device as it talks to each of the two.
fn replicate(shop: &Shop) -> (Server, [Client; 2]) {
    let mut replica = shop.server.replica();
    replica.resume();
    let devices = [shop.device.clone(), shop.device.at(&replica.url)];
    (replica, devices)
}

#[test]
fn a_call_waiting_on_one_replica_resumes_after_a_yes_on_the_other_and_one_mails_it() {
    let shop = Shop::with_mail("");
    let (_replica, [_, elsewhere]) = replicate(&shop);
    for n in 0..5 {
        let waiting = question(&format!("ship {n}"));
        let approval = held(&ask(&elsewhere, &waiting));
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| wait(&elsewhere, &approval, 25_000).json());
            shop.server.mailbox().wait_for(&shop.approver.email, &format!("ship {n}"));
            shop.approver.approve(&approval);
            assert_eq!(waiter.join().unwrap()["settled"], true);
        });
        assert_eq!(ask(&elsewhere, &waiting), "allow");
    }
    assert_eq!(shop.server.sql("SELECT MAX(attempts) FROM outbox;").trim(), "1");
    assert_eq!(shop.server.mailbox().all().iter().filter(|mail| mail.subject.starts_with("Approve?")).count(), 5);
}

#[test]
fn of_fifty_repeats_that_race_for_one_yes_one_runs() {
    let shop = Shop::new("");
    let (_replica, devices) = replicate(&shop);
    shop.approver.approve(&shop.hold(&question("ship it")));
    let outcomes = at_once(50, |n| ask(&devices[n % 2], &question("ship it")));
    assert_eq!(outcomes.iter().filter(|outcome| *outcome == "allow").count(), 1);
    assert_eq!(shop.org.pending().len(), 1, "the others share one new approval");
}

#[test]
fn a_yes_that_races_a_no_leaves_one_outcome() {
    let shop = Shop::new("");
    let (replica, devices) = replicate(&shop);
    let answers = [(shop.approver.api.clone(), "approve"), (shop.org.api.at(&replica.url), "deny")];
    for n in 0..10 {
        let waiting = question(&format!("ship {n}"));
        let approval = shop.hold(&waiting);
        let statuses = at_once(2, |i| {
            answers[i].0.post(&format!("/api/v1/approvals/{approval}/{}", answers[i].1), &json!({})).status
        });
        let outcome = ask(&devices[n % 2], &waiting);
        assert_eq!(statuses, if outcome == "allow" { [200, 409] } else { [409, 200] }, "{outcome}");
    }
    assert_eq!(shop.actions("approval").len(), 10);
}

#[test]
fn both_replicas_write_one_chain_and_record_a_question_sent_to_each_once() {
    let shop = Shop::new("");
    let (_replica, devices) = replicate(&shop);
    let questions: Vec<_> = (0..120).map(|n| question(&format!("echo {n}"))).collect();
    let (alone, together) = questions.split_at(20);
    for (n, question) in alone.iter().enumerate() {
        assert_eq!(ask(&devices[n / 2 % 2], question), "allow");
    }
    at_once(20, |n| {
        together[n / 2 * 10..][..10].iter().for_each(|question| assert_eq!(ask(&devices[n % 2], question), "allow"))
    });
    assert_eq!(assert_gapless(&shop.server, &shop.org).iter().filter(|event| event["kind"] == "call").count(), 120);
}

#[test]
fn a_rules_limit_a_new_policy_and_a_frozen_run_hold_on_both() {
    let shop = Shop::new(
        "[[rule]]\nid = \"pace\"\ndecision = \"deny\"\nreason = \"Slow down.\"\nprefix = [\"poke\"]\nlimit = \"5/1h\"",
    );
    let (_replica, devices) = replicate(&shop);
    let outcomes = at_once(20, |n| ask(&devices[n % 2], &question("poke")));
    assert_eq!(outcomes.iter().filter(|outcome| *outcome == "allow").count(), 5);

    let refused_elsewhere =
        |command| eventually("a refusal", || ask(&devices[1], &question(command)).get("deny").cloned());
    shop.org.publish(&POLICY.replace("[\"sink\"]", "[\"float\"]"));
    refused_elsewhere("float");
    answer(&shop.approver, &shop.hold(&question("ship it")), &[("answer", "deny"), ("freeze_run", "true")]).expect(303);
    refused_elsewhere("ls");
}

#[test]
fn a_devices_rate_is_counted_across_replicas() {
    let shop =
        Shop::on(Server::builder().database(Database::Postgres).set("BYLEAVE_DEVICE_RATE_LIMIT", "10").start(), "");
    let (_replica, devices) = replicate(&shop);
    assert_eq!(hook(&devices[0], "ls")["decision"], "allow");
    // The second is made to last, so that the count does not depend on this machine's speed.
    shop.server.sql("UPDATE counters SET ends_at = ends_at + 600000;");
    let statuses: Vec<_> = (1..12).map(|n| devices[n % 2].post(HOOK, &shell_event("ls")).status).collect();
    assert_eq!(statuses, [&[200; 9][..], &[429; 2]].concat());
}
