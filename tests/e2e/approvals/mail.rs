//! The mail that a hold sends, the page that it links to, and a mail server that fails.

use std::net::TcpListener;

use byleave_tests::{Mail, Mailbox, eventually, free_port};
use serde_json::json;

use super::*;

/// Every approval mail, once the outbox has nothing left to send.
fn requests(server: &Server) -> Vec<Mail> {
    let unsent = "SELECT (SELECT COUNT(*) FROM outbox WHERE due_at IS NOT NULL) \
                  + (SELECT COUNT(*) FROM approval_members WHERE digest_at IS NOT NULL AND mailed_at IS NULL);";
    eventually("an empty outbox", || (server.sql(unsent).trim() == "0").then_some(()));
    server.mailbox().all().into_iter().filter(|mail| mail.subject.starts_with("Approve?")).collect()
}

/// The mail about a held command, and the page that it links to.
fn mail_and_page(shop: &Shop, command: &str) -> (Mail, String) {
    shop.hold(&question(command));
    let mail = requests(&shop.server).pop().unwrap();
    let page = shop.server.visitor().get(&mail.link("/a/")).expect(200).text;
    (mail, page)
}

#[test]
fn a_person_working_alone_approves_from_the_mail_and_a_scanner_does_not() {
    let server = Server::builder().with_mail().start();
    let org = server.org("solo");
    let (device, visitor, command) = (org.device("laptop"), server.visitor(), "git push --force origin main");
    assert_eq!(hook(&device, command)["decision"], "deny");
    let mail = server.mailbox().wait_for(&org.owner, command);
    assert_eq!(mail.subject, format!("Approve? {}: {command} in project", org.owner));
    let link = mail.link("/a/");
    assert_holds(&mail.html, &[&link, command]);

    let (head, page) = (visitor.send("HEAD", &link, "", b"").expect(200), visitor.get(&link).expect(200));
    visitor.get(&format!("{link}?answer=approve")).expect(200);
    assert_eq!(org.pending().len(), 1);
    let pressed = visitor.press(&link, &page, "Approve").expect(303);
    assert_eq!([&head, &page, &pressed].map(|response| response.header("set-cookie")), [None; 3]);
    assert_holds(&visitor.follow(pressed).text, &["confirmed their own call"]);
    assert_eq!([command; 2].map(|command| hook(&device, command)["decision"].take()), ["allow", "deny"]);

    visitor.press(&link, &page, "Approve").expect(303);
    assert_eq!(hook(&device, command)["decision"], "deny", "the old link does not answer the new approval");
}

#[test]
fn a_link_is_in_no_row_or_log_line_and_dies_with_its_member() {
    let shop = Shop::with_mail("");
    let link = mail_and_page(&shop, "ship it").0.link("/a/");
    let (visitor, signature) = (shop.server.visitor(), link.rsplit('.').next().unwrap());
    visitor.get(&link.replace(signature, &signature.chars().rev().collect::<String>())).expect(404);
    hook(&shop.device, &format!("curl -d answer=approve {link}"));
    assert!(!(shop.server.dump() + &shop.server.log()).contains(signature));

    shop.org.api.delete(&format!("/api/v1/members/{}", shop.approver.id)).success();
    visitor.get(&link).expect(404);
    visitor.form(&link, &[("answer", "approve")]).expect(404);
}

#[test]
fn a_rule_that_demands_sign_in_takes_no_yes_from_the_link() {
    let shop = Shop::with_mail("[approvals]\nsign_in = true");
    let (mail, page) = mail_and_page(&shop, "ship it");
    assert!(page.contains("Sign in to approve") && !page.contains(">Approve "), "{page}");
    shop.server.visitor().form(&mail.link("/a/"), &[("answer", "approve")]).expect(403);
    shop.approver.approve(&shop.org.wait_for_approval());
    assert_eq!(ask(&shop.device, &question("ship it")), "allow");
}

#[test]
fn a_hold_mails_the_approvers_else_the_admins_and_ones_own_loss_only_oneself() {
    let shop = Shop::with_mail("");
    let admin = shop.org.join("bo", "admin");
    shop.hold(&question("tidy-up"));
    shop.hold(&question("ship it"));
    held(&ask(&shop.approver.device("laptop"), &question("ship mine")));
    let mut sent: Vec<_> = requests(&shop.server)
        .iter()
        .map(|mail| (mail.to.clone(), mail.text.lines().next().unwrap().to_owned()))
        .collect();
    sent.sort();
    let expected = [
        (&shop.approver.email, "ship it"),
        (&admin.email, "ship mine"),
        (&shop.dev.email, "tidy-up"),
        (&shop.org.owner, "ship mine"),
    ];
    assert_eq!(sent, expected.map(|(to, command)| (to.clone(), format!("Runs {command}"))));
}

#[test]
fn thirty_identical_holds_are_one_approval_and_one_mail() {
    let shop = Shop::with_mail("");
    let approvals = at_once(30, |_| shop.hold(&question("ship it")));
    assert_eq!(approvals, vec![approvals[0].clone(); 30]);
    assert_eq!((shop.org.pending().len(), requests(&shop.server).len()), (1, 1));
}

#[test]
fn thirty_different_holds_are_a_few_mails_and_a_digest() {
    let shop = Shop::with_mail("");
    at_once(30, |n| shop.hold(&question(&format!("ship crate-{n}!"))));
    shop.server.sql("UPDATE approval_members SET digest_at = 1 WHERE digest_at IS NOT NULL AND mailed_at IS NULL;");
    let mails = requests(&shop.server);
    let digest = mails.iter().find(|mail| mail.subject.contains("more calls from dev@")).expect("a digest");
    assert!(mails.len() <= 5, "{} mails", mails.len());
    for n in 0..30 {
        assert_eq!(mails.iter().filter(|mail| mail.text.contains(&format!("crate-{n}!"))).count(), 1, "{n}");
    }
    shop.server.visitor().form(&digest.link("/a/"), &[("answer", "approve")]).expect(303);
    assert_eq!(shop.org.pending().len(), 29);
}

#[test]
fn an_approver_who_keeps_up_is_mailed_each_call_at_once() {
    let shop = Shop::with_mail("");
    for n in 0..6 {
        shop.approver.approve(&shop.hold(&question(&format!("ship {n}"))));
    }
    assert_eq!(requests(&shop.server).len(), 6);
}

#[test]
fn page_and_mail_lead_with_the_risky_line_and_show_what_came_before() {
    let shop = Shop::with_mail("");
    ask(&shop.device, &question("cat plan-of-attack.md"));
    let (mail, page) = mail_and_page(&shop, &format!("{}dropdb sales", "# harmless\n".repeat(60)));
    for shown in [&mail.text, &mail.html, &page] {
        assert!(shown.find("dropdb sales").unwrap() < shown.find("# harmless").unwrap(), "{shown}");
        assert_eq!(shown.matches("# harmless").count(), 60);
    }
    assert_holds(&mail.subject, &["dropdb sales"]);
    assert_holds(&page, &["cat plan-of-attack.md", "The agent is waiting"]);
}

#[test]
fn every_held_line_of_a_script_is_shown() {
    let shop = Shop::with_mail("");
    let script =
        json!({"text": {"/home/dev/project/deploy.sh": "#!/bin/sh\nship cargo\necho done\ntidy-up harbour\n"}});
    let approval = shop.hold(&changed(&question("./deploy.sh"), "/facts/answers", script));
    let mail = requests(&shop.server).pop().unwrap();
    for shown in [mail.text, mail.html, shop.approver.browser.get(&format!("/approvals/{approval}")).text] {
        assert_holds(&shown, &["./deploy.sh", "ship cargo", "tidy-up harbour"]);
    }
}

#[test]
fn invisible_characters_and_markup_are_shown_as_they_are() {
    let shop = Shop::with_mail("");
    let (mail, page) = mail_and_page(&shop, "ship '\u{202e}a\u{200b}b\u{1b}[2J<b>c\r\nBcc: x@example.com'");
    let list = shop.approver.browser.get("/approvals").text;
    let reason = ask(&shop.device, &question("ship '\u{202e}\u{200b}\u{1b}[2J'"))["hold"]["message"]
        .as_str()
        .unwrap()
        .to_owned();
    for shown in [&mail.subject, &mail.text, &mail.html, &page, &list, &reason] {
        assert!(!shown.contains(['\u{202e}', '\u{200b}', '\u{1b}']), "{shown}");
        assert_holds(&shown.to_uppercase(), &["202E", "200B"]);
    }
    assert!([&mail.html, &page, &list].iter().all(|html| !html.contains("<b>")));
}

#[test]
fn a_secret_in_an_approved_call_is_in_no_row_mail_page_or_log_line() {
    let shop = Shop::with_mail("");
    let command = "PGPASSWORD=fake-pw psql -c 'drop table t'";
    let (mail, page) = mail_and_page(&shop, command);
    shop.server.visitor().form(&mail.link("/a/"), &[("answer", "approve")]).expect(303);
    assert_eq!(ask(&shop.device, &question(command)), "allow");
    for kept in [format!("{mail:?}"), page, shop.server.dump()] {
        assert!(kept.contains("drop table t") && !kept.contains("fake-pw"), "{kept}");
    }
    assert!(!shop.server.log().contains("fake-pw"));
}

/// Waits until the admins can see that a mail failed, and gives the cause.
fn failure(org: &Org) -> String {
    eventually("a failed attempt", || {
        org.api.get("/api/v1/mail").items().iter().find_map(|mail| Some(mail["error"].as_str()?.to_owned()))
    })
}

#[test]
fn mail_is_retried_while_the_mail_server_is_down_or_hangs() {
    let port = free_port();
    let server = Server::builder().set("BYLEAVE_SMTP_URL", &format!("smtp://127.0.0.1:{port}")).start();
    let (down, hung) = (server.org("down"), server.org("hung"));
    let hold = |org: &Org| held(&ask(&org.device("laptop"), &question("git push --force origin main")));
    hold(&down);
    assert_holds(&failure(&down), &["refused"]);
    assert!(!server.dump().contains("/a/ey"), "a queued link is encrypted");
    assert_holds(&down.owner().browser.get("/approvals").text, &["Mail is not getting through"]);

    let silent = TcpListener::bind(("127.0.0.1", port)).unwrap();
    hold(&hung);
    assert_eq!(hook(&hung.device("desktop"), "ls")["decision"], "allow");
    assert_holds(&failure(&hung), &["no answer within"]);
    drop(silent);

    let mailbox = Mailbox::start_on(port);
    for org in [&down, &hung] {
        mailbox.wait_for(&org.owner, "git push --force");
    }
}

#[test]
fn admins_see_a_rejected_test_mail_and_its_later_delivery() {
    let server = Server::builder().with_mail().start();
    let (org, mailbox) = (server.org("acme"), server.mailbox());
    let reject = |percent: u8| {
        let chaos = json!({"Recipient": {"ErrorCode": 550, "Probability": percent}}).to_string();
        mailbox.api.send("PUT", "/api/v1/chaos", "application/json", chaos.as_bytes()).success();
    };
    let (admin, page) = (org.owner().browser, "/settings/mail");
    reject(100);
    admin.press(page, &admin.get(page), "Send a test mail").expect(303);
    assert_holds(&failure(&org), &["550"]);
    assert_holds(&admin.get(page).text, &["Retrying", "550"]);
    reject(0);
    mailbox.wait_for(&org.owner, "Mail works");
    eventually("the log to say so", || Some(()).filter(|()| !admin.get(page).text.contains("Retrying")));
    org.api.post("/api/v1/mail/test", &json!({})).expect(202);
}

#[test]
fn unusable_mail_settings_stop_the_server_without_showing_the_password() {
    for (url, from, named) in
        [("smtps://me:hunter2@", "a@example.com", "SMTP_URL"), ("smtp://127.0.0.1:1", "nobody", "MAIL_FROM")]
    {
        let ran = Server::builder().set("BYLEAVE_SMTP_URL", url).set("BYLEAVE_MAIL_FROM", from).prepare().run(&[]);
        assert!(ran.status == Some(1) && ran.stderr.contains(named) && !ran.stderr.contains("hunter2"), "{ran:?}");
    }
}
