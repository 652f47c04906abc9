//! Who may answer a held call, and what each sees.

use byleave_tests::eventually;
use serde_json::json;

use super::*;

const APPROVE: &[(&str, &str)] = &[("answer", "approve")];

fn by_api(client: &Client, approval: &str, verb: &str) -> Response {
    client.send("POST", &format!("/api/v1/approvals/{approval}/{verb}"), "", b"")
}

#[test]
fn nothing_that_a_device_holds_or_an_agent_is_shown_approves_and_each_attempt_is_logged() {
    let shop = Shop::new("");
    let reason = hook(&shop.device, "tidy-up classified")["reason"].as_str().unwrap().to_owned();
    let approval = shop.org.wait_for_approval();
    let urls: Vec<_> = reason.split_whitespace().filter(|word| word.starts_with("http")).collect();
    assert_eq!(urls.len(), 1, "{reason}");

    let status = shop.device.get(urls[0]).expect(200);
    assert_holds(&status.text, &["waiting for a person"]);
    for secret in ["classified", "acme", "laptop", "tidying", "<form"] {
        assert!(!status.text.contains(secret), "{secret}");
    }
    shop.device.form(urls[0], APPROVE).expect(403);
    by_api(&shop.device, &approval, "approve").expect(401);
    by_api(&shop.server.visitor(), &approval, "approve").expect(401);
    assert_eq!(shop.device.form(&format!("/approvals/{approval}"), APPROVE).header("location"), Some("/sign-in"));
    assert_holds(&by_api(&shop.dev.api, &approval, "approve").expect(403).text, &["never approved by API token"]);
    shop.server.visitor().form(&format!("/a/{approval}"), APPROVE).expect(404);

    assert_eq!(shop.state(&approval), "pending");
    assert_eq!(shop.actions("alert"), ["approval.attempt_refused"; 5]);
    assert_holds(shop.events("kind=alert")[3]["summary"].as_str().unwrap(), &["token of the device laptop"]);
    assert_eq!(shop.dev.browser.get(urls[0]).header("location"), Some(format!("/approvals/{approval}").as_str()));
}

#[test]
fn a_visitor_cannot_fill_the_log_with_attempts() {
    let shop = Shop::new("");
    let status = format!("/approvals/{}/status", shop.hold(&question("ship it")));
    at_once(40, |_| shop.server.visitor().form(&status, APPROVE).expect(403));
    assert_eq!(shop.actions("alert").len(), 30);
}

#[test]
fn a_member_confirms_their_own_call_only_where_the_rule_says_so() {
    let shop = Shop::new("");
    let (shared, own) = (shop.hold(&question("ship it")), shop.hold(&question("tidy-up")));
    let both = shop.hold(&question("tidy-up && ship it"));
    for approval in [&shared, &both] {
        assert!(!shop.dev.browser.get(&format!("/approvals/{approval}")).expect(200).text.contains("Approve once"));
        assert_holds(&answer(&shop.dev, approval, APPROVE).expect(403).text, &["another person"]);
    }
    answer(&shop.dev, &own, APPROVE).expect(303);
    assert_eq!(ask(&shop.device, &question("tidy-up")), "allow");
    assert_eq!(shop.actions("approval"), ["approval.self_confirmed"]);
    assert_holds(shop.events("decision=allow")[0]["note"].as_str().unwrap(), &["confirmed their own call"]);

    let owners = held(&ask(&shop.org.device("owner's"), &question("ship it")));
    answer(&shop.org.owner(), &owners, APPROVE).expect(403);
    by_api(&shop.dev.api, &shared, "deny").expect(200);
}

#[test]
fn a_person_working_alone_approves_in_the_browser_but_not_by_token() {
    let server = Server::start();
    let org = server.org("solo");
    let (device, owner) = (org.device("laptop"), org.owner());
    assert_eq!(hook(&device, "git push --force origin main")["decision"], "deny");
    let approval = org.wait_for_approval();
    by_api(&org.api, &approval, "approve").expect(403);
    let path = format!("/approvals/{approval}");
    assert_holds(
        &owner.browser.get("/approvals").expect(200).text,
        &["Mail is off", &path, "git push --force origin main"],
    );
    owner.browser.press(&path, &owner.browser.get(&path), "Approve").expect(303);
    assert_eq!(hook(&device, "git push --force origin main")["decision"], "allow");
}

#[test]
fn a_rule_chooses_its_approvers_and_others_cannot_answer_or_even_look() {
    let shop = Shop::new(
        "[[rule]]\nid = \"data\"\ndecision = \"hold\"\nreason = \"Data.\"\nprefix = [\"reindex\"]\napprovers = [\"team:DBA\"]",
    );
    let (dba, colleague, auditor) =
        (shop.org.join("dba", "developer"), shop.org.join("bo", "developer"), shop.org.join("cy", "auditor"));
    shop.org.team("dba", &[&dba]);
    let (approval, other) = (shop.hold(&question("reindex")), shop.hold(&question("ship it")));

    let listed = |person: &Person| person.api.get("/api/v1/approvals").items().len();
    assert_eq!([&dba, &colleague, &auditor, &shop.dev].map(listed), [1, 0, 2, 2]);
    colleague.browser.get(&format!("/approvals/{approval}")).expect(404);
    answer(&colleague, &approval, APPROVE).expect(404);
    answer(&dba, &other, APPROVE).expect(404);
    for verb in ["approve", "deny"] {
        by_api(&auditor.api, &approval, verb).expect(403);
        by_api(&shop.approver.api, &approval, verb).expect(403);
        by_api(&shop.server.org(&format!("rival-{verb}")).api, &approval, verb).expect(404);
    }
    assert_eq!(by_api(&dba.api, &approval, "approve").expect(200).json()["decided_by"], dba.email);
}

#[test]
fn a_quorum_takes_different_people_who_are_signed_in() {
    let shop = Shop::new("[approvals]\nquorum = 2");
    let (leaver, owner) = (shop.org.join("bo", "approver"), shop.org.owner());
    let approval = shop.hold(&question("ship it"));
    assert_holds(&by_api(&shop.approver.api, &approval, "approve").expect(403).text, &["signed in"]);
    answer(&leaver, &approval, APPROVE).expect(303);
    shop.org.api.delete(&format!("/api/v1/members/{}", leaver.id)).success();
    shop.approver.approve(&approval);
    shop.approver.approve(&approval);
    assert_eq!(shop.hold(&question("ship it")), approval);
    assert_holds(
        &owner.browser.get(&format!("/approvals/{approval}")).text,
        &[&format!("has that of {}", shop.approver.email)],
    );

    answer(&owner, &approval, &[("answer", "approve"), ("minutes", "60")]).expect(303);
    assert_eq!(ask(&shop.device, &question("ship it")), "allow");
    assert_ne!(shop.hold(&question("ship it")), approval, "one of the two approved it only once");
    let note = format!("{} and {} approved this call.", shop.approver.email, owner.email);
    assert_eq!(shop.events("decision=allow")[0]["note"], note);
}

#[test]
fn a_rule_escalates_to_others_after_its_delay() {
    let shop = Shop::with_mail("[approvals]\nescalate_after = \"10m\"\nescalate_to = [\"role:auditor\"]");
    let auditor = shop.org.join("cy", "auditor");
    let approval = shop.hold(&question("ship it"));
    answer(&auditor, &approval, APPROVE).expect(403);
    shop.pass_minutes(10);
    let link = shop.server.mailbox().wait_for(&auditor.email, "ship it").link("/a/");
    shop.server.visitor().form(&link, APPROVE).expect(303);
    assert_eq!(shop.actions("approval"), ["approval.escalated", "approval.approved"]);
    let mails = || shop.server.mailbox().all().iter().filter(|mail| mail.text.contains("ship it")).count();
    assert_eq!(eventually("both mails", || Some(mails()).filter(|count| *count > 1)), 2);
}

#[test]
fn whoever_comes_second_sees_who_decided_and_only_an_unspent_yes_can_be_revoked() {
    let shop = Shop::new("");
    let (spent, unspent) = (shop.hold(&question("ship it")), shop.hold(&question("ship more")));
    by_api(&shop.org.api, &spent, "revoke").expect(409);
    shop.approver.approve(&spent);
    shop.approver.approve(&unspent);
    let decided = format!("{} approved this call.", shop.approver.email);
    assert_holds(&by_api(&shop.org.api, &spent, "deny").expect(409).text, &[&decided]);
    let owner = shop.org.owner();
    assert_holds(&owner.browser.follow(answer(&owner, &spent, &[("answer", "deny")])).text, &[&decided]);

    assert_eq!(ask(&shop.device, &question("ship it")), "allow");
    assert_holds(&by_api(&shop.org.api, &spent, "revoke").expect(409).text, &["already used"]);
    by_api(&shop.org.api, &unspent, "revoke").expect(200);
    assert_denied(&ask(&shop.device, &question("ship more")), &shop.org.owner);

    let listed = |query: &str| shop.org.api.get(&format!("/api/v1/approvals?{query}")).expect(200).json();
    for (state, count) in [("pending", 0), ("approved", 0), ("used", 1), ("denied", 0), ("revoked", 1)] {
        assert_eq!(listed(&format!("state={state}"))["items"].as_array().unwrap().len(), count, "{state}");
    }
    let second_page = listed(&format!("limit=1&cursor={}", listed("limit=1")["next"].as_str().unwrap()));
    assert_eq!((&second_page["items"][0]["id"], &second_page["next"]), (&json!(spent), &json!(null)));
}

#[test]
fn a_no_can_freeze_that_one_agent_run() {
    let shop = Shop::new("");
    let approval = shop.hold(&question("ship it"));
    let deny = |details| shop.approver.api.post(&format!("/api/v1/approvals/{approval}/deny"), &details);
    for bad in [json!({"freeze": true}), json!({"note": "n".repeat(501)}), json!({"minutes": 1441})] {
        deny(bad).expect(400);
    }
    deny(json!({"freeze_run": true})).expect(200);
    assert_denied(&ask(&shop.device, &question("ls")), "has frozen this agent run");
    assert_eq!(ask(&shop.device, &changed(&question("ls"), "/call/run", json!("run-2"))), "allow");
    assert_eq!(ask(&shop.org.device("another's"), &question("ls")), "allow");

    by_api(&shop.dev.api, &approval, "unfreeze").expect(403);
    by_api(&shop.approver.api, &approval, "unfreeze").expect(200);
    assert_eq!(ask(&shop.device, &question("ls")), "allow");
    assert!(shop.actions("change").ends_with(&[json!("run.unfrozen")]));
}
